# A whole configuration for Prometheus, or the parts to add to yours. Relative paths start at this file's folder.
# The token is from: gpuplace token --role read --ttl never
# For a coordinator without a secret, leave out 'authorization'. For one with a certificate, add 'scheme: https'.
global:
  scrape_interval: 30s
  evaluation_interval: 30s

rule_files: [alerts.yml]

scrape_configs:
  # List every replica.
  - job_name: gpuplace
    authorization: {credentials_file: gpuplace-token}
    static_configs:
      - targets: [127.0.0.1:8750]

  # List one replica, or the load balancer in front of them all.
  - job_name: gpuplace-gpus
    metrics_path: /metrics/gpus
    authorization: {credentials_file: gpuplace-token}
    static_configs:
      - targets: [127.0.0.1:8750]
