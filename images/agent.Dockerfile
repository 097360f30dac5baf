# scripts/build --no-archive
# docker build -f images/agent.Dockerfile -t gpuplace-agent:VERSION target

# Debian or Ubuntu, or any base with glibc, bash and hwloc's lstopo. The container runtime adds the GPU driver.
ARG BASE=debian:13-slim
FROM ${BASE}

LABEL org.opencontainers.image.title="gpuplace agent" org.opencontainers.image.licenses="Apache-2.0"
RUN command -v lstopo-no-graphics || command -v lstopo || { \
      apt-get update -qq && \
      apt-get install -y -qq --no-install-recommends hwloc-nox && \
      apt-get clean && rm -rf /var/lib/apt/lists/*; }
ENV PATH=/opt/gpuplace/bin:/usr/local/bin:/usr/bin:/bin

# It stays root: a container runtime gives capabilities to no other user, and reading others' processes needs two.
ENTRYPOINT ["/opt/gpuplace/bin/gpuplace"]
CMD ["agent"]

COPY gpuplace-agent/ /opt/gpuplace/
