# scripts/build --no-archive
# docker build -f images/coordinator.Dockerfile -t gpuplace-coordinator:VERSION target

# Any base with glibc and bash will do: the tree has its own Java.
ARG BASE=debian:13-slim
FROM ${BASE}

LABEL org.opencontainers.image.title="gpuplace coordinator" org.opencontainers.image.licenses="Apache-2.0"
RUN mkdir -p /var/lib/gpuplace && chown 10001:10001 /var/lib/gpuplace
ENV PATH=/opt/gpuplace/bin:/usr/local/bin:/usr/bin:/bin XDG_STATE_HOME=/var/lib

# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8750
ENTRYPOINT ["/opt/gpuplace/bin/gpuplace"]
CMD ["coordinator", "--bind=0.0.0.0"]

COPY gpuplace/ /opt/gpuplace/
