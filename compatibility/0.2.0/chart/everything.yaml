# Turns on every part of the chart that can be on at once.
image: {registry: example.test/gpu, pullSecrets: [pull]}
database: {url: "jdbc:postgresql://postgres:5432/postgres?sslmode=disable", existingSecret: database}
tls: {existingSecret: certificate, caConfigMap: authority}
coordinator:
  replicas: 2
  env: [{name: GPUPLACE_COORDINATOR_OPTS, value: "-Xmx256m -XX:TieredStopAtLevel=1"}]
  volumes: [{name: more, emptyDir: {}}]
  volumeMounts: [{name: more, mountPath: /more}]
  podAnnotations: {team: "gpu: ops"}
  podLabels: {team: gpu}
  nodeSelector: {kubernetes.io/os: linux}
agent: {interval: 1s, runtimeClassName: nvidia, priorityClassName: system-node-critical}
nodeHealth: {enabled: true}
service: {annotations: {team: gpu}}
ingress: {enabled: true, host: gpuplace.example.test, className: web, tlsSecret: web}
networkPolicy: {enabled: true, from: [{namespaceSelector: {matchLabels: {team: gpu}}}]}
serviceMonitor: {enabled: true, shards: 2, labels: {release: monitoring}}
prometheusRule: {enabled: true, docsUrl: "https://example.test/gpuplace/docs/"}
dashboards: {enabled: true}
