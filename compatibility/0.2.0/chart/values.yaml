# README.md explains each value. values.schema.json refuses any other.

image:
  # Where you pushed gpuplace-coordinator and gpuplace-agent: a host, with a path if need be.
  registry: ""
  # Default: the chart's appVersion.
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets.
  pullSecrets: []

# With none of these, the chart makes a signing secret, keeps it over upgrades, and signs the tokens with it.
# Argo CD and 'helm template' can't see the secret of last time: there, set secret or existingSecret.
auth:
  secret: ""
  # Its tokens still count, while you hand out new ones.
  previousSecret: ""
  # A Secret with the keys 'secret' and 'previous-secret', which may be empty.
  existingSecret: ""
  # Secrets with the key 'token', for the agents and for Prometheus.
  existingNodeToken: ""
  existingReadToken: ""

database:
  # jdbc:postgresql://HOST:5432/NAME. Without it, SQLite on the volume below.
  url: ""
  # A Secret with the keys 'username' and 'password'.
  existingSecret: ""

persistence:
  size: 10Gi
  # Block storage or a local disk, not NFS.
  storageClass: ""
  existingClaim: ""

tls:
  # A Secret with tls.crt and tls.key for SERVICE.NAMESPACE.svc. The coordinator then serves only HTTPS.
  existingSecret: ""
  # A ConfigMap with ca.crt, which the agents and Prometheus trust.
  caConfigMap: ""

coordinator:
  # More than one needs database.url.
  replicas: 1
  retention: 30d
  # Such as 5GB: beyond it, the oldest history is deleted early. Empty for no limit.
  maxSize: ""
  # A token that names a user reads only that user's jobs.
  privateJobs: false
  # A whole reference, such as one with a digest, instead of image.registry and image.tag.
  image: ""
  resources:
    requests: {cpu: 250m, memory: 1Gi}
    limits: {memory: 2Gi}
  podSecurityContext:
    runAsNonRoot: true
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  nodeSelector: {}
  affinity: {}
  tolerations: []

agent:
  enabled: true
  interval: 10s
  # Usually 'nvidia', unless NVIDIA's runtime is the nodes' default.
  runtimeClassName: ""
  # For MIG, for AMD, and for a container toolkit that shows GPUs only to privileged containers.
  privileged: false
  # The kubelet's --root-dir, where its socket says which pod holds which GPU. Empty to ask nothing about pods.
  kubeletDirectory: /var/lib/kubelet
  # Lets the agents get pods, to learn which job each is part of. Without it, each pod is a job of its own.
  readPods: true
  image: ""
  resources:
    requests: {cpu: 10m, memory: 128Mi}
    limits: {memory: 384Mi}
  podSecurityContext:
    runAsUser: 0
    runAsGroup: 0
    seccompProfile: {type: RuntimeDefault}
  env: []
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  podLabels: {}
  priorityClassName: ""
  # With neither of these two, agents run on the nodes that are labelled as having an NVIDIA GPU.
  nodeSelector: {}
  affinity: {}
  # A node that is tainted for its GPUs, or for a fault, is one to watch.
  tolerations:
    - operator: Exists

# Has the coordinator give each node a condition and events for its GPUs' health.
nodeHealth:
  enabled: false
  # Also a taint, which keeps new pods off a node that is unhealthy or has a cordoned GPU.
  taint: true
  # Of the nodes, at most this share is tainted as unhealthy; but always one.
  maxTaintedPercent: 25

service:
  type: ClusterIP
  annotations: {}

ingress:
  enabled: false
  host: ""
  className: ""
  tlsSecret: ""
  annotations: {}

networkPolicy:
  enabled: false
  # Who may reach the coordinator besides the agents, as NetworkPolicy peers.
  from: []

serviceMonitor:
  enabled: false
  interval: 30s
  # The number of scrapes into which the GPUs' series are split.
  shards: 1
  labels: {}

prometheusRule:
  enabled: false
  # Where your people can read gpuplace's docs folder. Each alert links to its remedy there.
  docsUrl: ""
  labels: {}

dashboards:
  enabled: false
  labels:
    grafana_dashboard: "1"
  annotations: {}
