# promtool test rules system-tests/src/test/prometheus/alerts-test.yml
rule_files: [../../../../helm/prometheus/alerts.yml]

tests:
  - name: A silent node alerts once, though two replicas tell of it, and until it is back
    interval: 1m
    input_series:
      - series: 'gpuplace_node_status{node="n1", status="silent", instance="a"}'
        values: 1x7 stale
      - series: 'gpuplace_node_status{node="n1", status="silent", instance="b"}'
        values: 1x7 stale
      - series: 'gpuplace_node_status{node="n2", status="healthy", instance="a"}'
        values: 1x10
    alert_rule_test:
      - {alertname: GpuplaceNodeSilent, eval_time: 4m, exp_alerts: []}
      - alertname: GpuplaceNodeSilent
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1}
            exp_annotations:
              summary: "n1 has stopped reporting."
              runbook_url: docs/monitoring.md#gpuplacenodesilent
      - {alertname: GpuplaceNodeSilent, eval_time: 9m, exp_alerts: []}

  - name: A node's own fault alerts as the node's, and a GPU's does not
    interval: 1m
    input_series:
      - series: 'gpuplace_node_findings{node="n1", code="driver-missing", severity="critical"}'
        values: 1x10
      - series: 'gpuplace_fault_info{node="n1", code="driver-missing", severity="critical", cause="No driver."}'
        values: 1x10
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-a", code="gpu-missing", severity="critical"}'
        values: 1x10
      - series: 'gpuplace_node_findings{node="n1", code="state-unwritable", severity="warning"}'
        values: 1x10
    alert_rule_test:
      - {alertname: GpuplaceNodeUnhealthy, eval_time: 4m, exp_alerts: []}
      - alertname: GpuplaceNodeUnhealthy
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, node: n1, code: driver-missing}
            exp_annotations:
              summary: "n1 is unhealthy: driver-missing."
              description: "No driver. Jobs on it in the last 10 minutes: none."
              runbook_url: docs/monitoring.md#gpuplacenodeunhealthy

  - name: An unhealthy card alerts, and neither its slices nor a degraded neighbour do
    interval: 1m
    input_series:
      - series: 'gpuplace_gpu_health{node="n1", uuid="GPU-a"}'
        values: 0 2 2 2 0
      - series: 'gpuplace_gpu_info{node="n1", uuid="GPU-a"}'
        values: 1x4
      - series: 'gpuplace_gpu_health{node="n1", uuid="MIG-a"}'
        values: 0 2 2 2 0
      - series: 'gpuplace_gpu_info{node="n1", uuid="MIG-a", parent="GPU-a"}'
        values: 1x4
      - series: 'gpuplace_fault_info{node="n1", uuid="GPU-a", code="xid-hardware", severity="critical", cause="Xid 79."}'
        values: _ 1 1 1 stale
      - series: 'gpuplace_rank_info{node="n1", uuid="MIG-a", job_id="killed", rank="0", user="ann"}'
        values: 1 stale
      - series: 'gpuplace_rank_info{node="n1", uuid="GPU-b", job_id="spared", rank="0", user="bob"}'
        values: 1x4
      - series: 'gpuplace_gpu_health{node="n1", uuid="GPU-b"}'
        values: 1x4
    alert_rule_test:
      - {alertname: GpuplaceGpuUnhealthy, eval_time: 1m, exp_alerts: []}
      - alertname: GpuplaceGpuUnhealthy
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, node: n1, uuid: GPU-a}
            exp_annotations:
              summary: "GPU-a on n1 is unhealthy."
              description: "Xid 79. Jobs on it in the last 5 minutes: killed (ann)."
              runbook_url: docs/monitoring.md#gpuplacegpuunhealthy
      - {alertname: GpuplaceGpuUnhealthy, eval_time: 4m, exp_alerts: []}

  - name: The hardware's warnings degrade a GPU, and a job's do not
    interval: 1m
    input_series:
      - series: 'gpuplace_fault_info{node="n1", uuid="GPU-a", code="pcie-narrow", severity="warning", cause="8 lanes."}'
        values: 1x17 stale
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-b", code="stray-context", severity="warning"}'
        values: 1x30
    alert_rule_test:
      - {alertname: GpuplaceGpuDegraded, eval_time: 14m, exp_alerts: []}
      - alertname: GpuplaceGpuDegraded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, uuid: GPU-a, code: pcie-narrow}
            exp_annotations:
              summary: "GPU-a on n1 is degraded: pcie-narrow."
              description: "8 lanes. Jobs on it in the last 5 minutes: none."
              runbook_url: docs/monitoring.md#gpuplacegpudegraded
      - {alertname: GpuplaceGpuDegraded, eval_time: 19m, exp_alerts: []}

  - name: Two slow NICs are one alert, which names both
    interval: 1m
    input_series:
      - series: 'gpuplace_fault_info{node="n1", code="nic-slow", severity="warning", cause="mlx5_0 is slow."}'
        values: 1x17 stale
      - series: 'gpuplace_fault_info{node="n1", code="nic-slow", severity="warning", cause="mlx5_1 is slow."}'
        values: _x5 1x12 stale
      - series: 'gpuplace_rank_info{node="n1", uuid="GPU-b", job_id="7.0", rank="0", user="bob"}'
        values: 1x20
    alert_rule_test:
      - {alertname: GpuplaceNodeDegraded, eval_time: 14m, exp_alerts: []}
      - alertname: GpuplaceNodeDegraded
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, code: nic-slow}
            exp_annotations:
              summary: "n1 is degraded: nic-slow."
              description: "mlx5_0 is slow. mlx5_1 is slow. Jobs on it in the last 5 minutes: 7.0 (bob)."
              runbook_url: docs/monitoring.md#gpuplacenodedegraded

  - name: Sharing alerts only while another GPU is free
    interval: 1m
    input_series:
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-a", code="gpu-shared", severity="warning"}'
        values: 1x12 stale
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-b", code="gpu-shared", severity="info"}'
        values: 1x30
    alert_rule_test:
      - {alertname: GpuplaceGpuShared, eval_time: 9m, exp_alerts: []}
      - alertname: GpuplaceGpuShared
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, uuid: GPU-a, code: gpu-shared}
            exp_annotations:
              summary: "Ranks share GPU-a on n1 while another GPU is free."
              runbook_url: docs/monitoring.md#gpuplacegpushared
      - {alertname: GpuplaceGpuShared, eval_time: 14m, exp_alerts: []}

  - name: A held GPU that rests
    interval: 1m
    input_series:
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-a", code="gpu-idle", severity="info"}'
        values: 1x7 stale
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-b", code="gpu-cordoned", severity="info"}'
        values: 1x30
    alert_rule_test:
      - {alertname: GpuplaceGpuIdle, eval_time: 4m, exp_alerts: []}
      - alertname: GpuplaceGpuIdle
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: info, node: n1, uuid: GPU-a, code: gpu-idle}
            exp_annotations:
              summary: "A job holds GPU-a on n1 and does not use it."
              runbook_url: docs/monitoring.md#gpuplacegpuidle
      - {alertname: GpuplaceGpuIdle, eval_time: 9m, exp_alerts: []}

  - name: Jobs that hang are counted once by two replicas, and those that wait for a checkpoint not at all
    interval: 1m
    input_series:
      - {series: 'gpuplace_jobs_stalled{state="hung", instance="a"}', values: 0 0 2 2 0}
      - {series: 'gpuplace_jobs_stalled{state="hung", instance="b"}', values: 0 0 2 2 0}
      - {series: 'gpuplace_jobs_stalled{state="waiting", instance="a"}', values: 3x4}
    alert_rule_test:
      - {alertname: GpuplaceJobHung, eval_time: 2m, exp_alerts: []}
      - alertname: GpuplaceJobHung
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Hung jobs hold GPUs: 2."
              runbook_url: docs/monitoring.md#gpuplacejobhung
      - {alertname: GpuplaceJobHung, eval_time: 4m, exp_alerts: []}

  - name: Memory that outlasts its job
    interval: 1m
    input_series:
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-a", code="leftover-memory", severity="warning"}'
        values: 1x12 stale
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-b", code="memory-nearly-full", severity="info"}'
        values: 1x30
    alert_rule_test:
      - {alertname: GpuplaceMemoryLeftOver, eval_time: 9m, exp_alerts: []}
      - alertname: GpuplaceMemoryLeftOver
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, node: n1, uuid: GPU-a, code: leftover-memory}
            exp_annotations:
              summary: "GPU-a on n1 has memory in use that no running job owns."
              runbook_url: docs/monitoring.md#gpuplacememoryleftover
      - {alertname: GpuplaceMemoryLeftOver, eval_time: 14m, exp_alerts: []}

  - name: Memory that stays nearly full
    interval: 1m
    input_series:
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-a", code="memory-nearly-full", severity="info"}'
        values: 1x17 stale
      - series: 'gpuplace_node_findings{node="n1", uuid="GPU-b", code="leftover-memory", severity="warning"}'
        values: 1x30
    alert_rule_test:
      - {alertname: GpuplaceMemoryNearlyFull, eval_time: 14m, exp_alerts: []}
      - alertname: GpuplaceMemoryNearlyFull
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, node: n1, uuid: GPU-a, code: memory-nearly-full}
            exp_annotations:
              summary: "The memory of GPU-a on n1 is nearly full."
              runbook_url: docs/monitoring.md#gpuplacememorynearlyfull
      - {alertname: GpuplaceMemoryNearlyFull, eval_time: 19m, exp_alerts: []}

  - name: The coordinator is down only once its last replica is
    interval: 1m
    input_series:
      - series: 'gpuplace_database_up{instance="a"}'
        values: 1 stale
      - series: 'gpuplace_database_up{instance="b"}'
        values: 1x9 stale
    alert_rule_test:
      - {alertname: GpuplaceCoordinatorDown, eval_time: 14m, exp_alerts: []}
      - alertname: GpuplaceCoordinatorDown
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No gpuplace coordinator can be scraped, so no other alert of gpuplace's can fire."
              runbook_url: docs/monitoring.md#gpuplacecoordinatordown

  - name: A replica that has lost its database is named
    interval: 1m
    input_series:
      - series: 'gpuplace_database_up{instance="a"}'
        values: 1 0 0 0 1
      - series: 'gpuplace_database_up{instance="b"}'
        values: 1x4
    alert_rule_test:
      - {alertname: GpuplaceDatabaseDown, eval_time: 2m, exp_alerts: []}
      - alertname: GpuplaceDatabaseDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations:
              summary: "The gpuplace coordinator at a can't write to its database."
              runbook_url: docs/monitoring.md#gpuplacedatabasedown
      - {alertname: GpuplaceDatabaseDown, eval_time: 4m, exp_alerts: []}

  - name: One shard fails, and later the other
    interval: 1m
    input_series:
      - series: 'gpuplace_nodes{status="healthy", instance="a"}'
        values: 2x40
      - series: 'gpuplace_nodes{status="healthy", instance="b"}'
        values: 2x40
      - series: 'gpuplace_node_status{node="n1", status="healthy"}'
        values: 1x14 stale
      - series: 'gpuplace_node_status{node="n2", status="healthy"}'
        values: 1x29 stale
    alert_rule_test:
      - {alertname: GpuplaceNodesNotScraped, eval_time: 24m, exp_alerts: []}
      - alertname: GpuplaceNodesNotScraped
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Prometheus lacks the series of 1 of the nodes, whose alerts can't fire."
              runbook_url: docs/monitoring.md#gpuplacenodesnotscraped
      - alertname: GpuplaceNodesNotScraped
        eval_time: 31m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Prometheus lacks the series of 2 of the nodes, whose alerts can't fire."
              runbook_url: docs/monitoring.md#gpuplacenodesnotscraped

  - name: A cluster without nodes lacks nothing
    interval: 1m
    input_series:
      - series: 'gpuplace_nodes{status="healthy"}'
        values: 0x20
    alert_rule_test:
      - {alertname: GpuplaceNodesNotScraped, eval_time: 20m, exp_alerts: []}
