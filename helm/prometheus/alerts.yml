# The rules name no scrape job, and give one alert however many replicas are scraped.
# The cause and the jobs are looked up for the description, so that an alert stays the same one when they change.
groups:
  - name: gpuplace-nodes
    rules:
      - alert: GpuplaceNodeSilent
        expr: max without (instance, pod, status) (gpuplace_node_status{status="silent"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} has stopped reporting."
          runbook_url: docs/monitoring.md#gpuplacenodesilent

      - alert: GpuplaceNodeUnhealthy
        expr: max without (instance, pod, severity) (gpuplace_node_findings{severity="critical", uuid=""})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.node }} is unhealthy: {{ $labels.code }}."
          description: >-
            {{ range printf "group by (cause) (gpuplace_fault_info{node=%q, uuid=%q, code=%q})"
            $labels.node $labels.uuid $labels.code | query | sortByLabel "cause" }}{{ .Labels.cause }} {{ end -}}
            Jobs on it in the last 10 minutes:
            {{- range printf "group by (job_id, user) (last_over_time(gpuplace_rank_info{node=%q}[10m]))"
            $labels.node | query | sortByLabel "job_id" }} {{ .Labels.job_id }} ({{ .Labels.user }}){{ else }} none{{ end }}.
          runbook_url: docs/monitoring.md#gpuplacenodeunhealthy

      # A MIG slice has the health of its card, which alerts for them all.
      - alert: GpuplaceGpuUnhealthy
        expr: >-
          max without (instance, pod) (gpuplace_gpu_health) == 2
          unless on (node, uuid) gpuplace_gpu_info{parent!=""}
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.uuid }} on {{ $labels.node }} is unhealthy."
          description: >-
            {{ range printf "group by (cause) (gpuplace_fault_info{node=%q, uuid=%q, severity='critical'})"
            $labels.node $labels.uuid | query | sortByLabel "cause" }}{{ .Labels.cause }} {{ end -}}
            Jobs on it in the last 5 minutes:
            {{- range printf "group by (job_id, user) (last_over_time(gpuplace_rank_info{node=%q}[5m])
            and on (uuid) (gpuplace_gpu_info{uuid=%q} or gpuplace_gpu_info{parent=%q}))"
            $labels.node $labels.uuid $labels.uuid | query | sortByLabel "job_id" }} {{ .Labels.job_id }} ({{ .Labels.user }}){{ else }} none{{ end }}.
          runbook_url: docs/monitoring.md#gpuplacegpuunhealthy

      - alert: GpuplaceGpuDegraded
        expr: max without (instance, pod, severity, cause) (gpuplace_fault_info{severity="warning", uuid!=""})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.uuid }} on {{ $labels.node }} is degraded: {{ $labels.code }}."
          description: >-
            {{ range printf "group by (cause) (gpuplace_fault_info{node=%q, uuid=%q, code=%q})"
            $labels.node $labels.uuid $labels.code | query | sortByLabel "cause" }}{{ .Labels.cause }} {{ end -}}
            Jobs on it in the last 5 minutes:
            {{- range printf "group by (job_id, user) (last_over_time(gpuplace_rank_info{node=%q}[5m])
            and on (uuid) (gpuplace_gpu_info{uuid=%q} or gpuplace_gpu_info{parent=%q}))"
            $labels.node $labels.uuid $labels.uuid | query | sortByLabel "job_id" }} {{ .Labels.job_id }} ({{ .Labels.user }}){{ else }} none{{ end }}.
          runbook_url: docs/monitoring.md#gpuplacegpudegraded

      - alert: GpuplaceNodeDegraded
        expr: max without (instance, pod, severity, cause) (gpuplace_fault_info{severity="warning", uuid=""})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.node }} is degraded: {{ $labels.code }}."
          description: >-
            {{ range printf "group by (cause) (gpuplace_fault_info{node=%q, uuid=%q, code=%q})"
            $labels.node $labels.uuid $labels.code | query | sortByLabel "cause" }}{{ .Labels.cause }} {{ end -}}
            Jobs on it in the last 5 minutes:
            {{- range printf "group by (job_id, user) (last_over_time(gpuplace_rank_info{node=%q}[5m]))"
            $labels.node | query | sortByLabel "job_id" }} {{ .Labels.job_id }} ({{ .Labels.user }}){{ else }} none{{ end }}.
          runbook_url: docs/monitoring.md#gpuplacenodedegraded

  - name: gpuplace-jobs
    rules:
      # Sharing on a node that has no GPU free is only info, and may well be meant.
      - alert: GpuplaceGpuShared
        expr: max without (instance, pod, severity) (gpuplace_node_findings{code="gpu-shared", severity="warning"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Ranks share {{ $labels.uuid }} on {{ $labels.node }} while another GPU is free."
          runbook_url: docs/monitoring.md#gpuplacegpushared

      # The agents have already waited for --stall-after, and PyTorch gives up after ten minutes.
      - alert: GpuplaceJobHung
        expr: max without (instance, pod, state) (gpuplace_jobs_stalled{state="hung"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Hung jobs hold GPUs: {{ $value }}."
          runbook_url: docs/monitoring.md#gpuplacejobhung

      # The agent has already waited for --idle-after.
      - alert: GpuplaceGpuIdle
        expr: max without (instance, pod, severity) (gpuplace_node_findings{code="gpu-idle"})
        for: 5m
        labels: {severity: info}
        annotations:
          summary: "A job holds {{ $labels.uuid }} on {{ $labels.node }} and does not use it."
          runbook_url: docs/monitoring.md#gpuplacegpuidle

      - alert: GpuplaceMemoryLeftOver
        expr: max without (instance, pod, severity) (gpuplace_node_findings{code="leftover-memory"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.uuid }} on {{ $labels.node }} has memory in use that no running job owns."
          runbook_url: docs/monitoring.md#gpuplacememoryleftover

      - alert: GpuplaceMemoryNearlyFull
        expr: max without (instance, pod, severity) (gpuplace_node_findings{code="memory-nearly-full"})
        for: 15m
        labels: {severity: info}
        annotations:
          summary: "The memory of {{ $labels.uuid }} on {{ $labels.node }} is nearly full."
          runbook_url: docs/monitoring.md#gpuplacememorynearlyfull

  - name: gpuplace-coordinator
    rules:
      - alert: GpuplaceCoordinatorDown
        expr: absent(gpuplace_database_up)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No gpuplace coordinator can be scraped, so no other alert of gpuplace's can fire.
          runbook_url: docs/monitoring.md#gpuplacecoordinatordown

      - alert: GpuplaceDatabaseDown
        expr: gpuplace_database_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The gpuplace coordinator at {{ $labels.instance }} can't write to its database."
          runbook_url: docs/monitoring.md#gpuplacedatabasedown

      # Counted, so that one shard that fails is noticed too.
      - alert: GpuplaceNodesNotScraped
        expr: >-
          sum(max by (status) (gpuplace_nodes))
          - (count(count by (node) (gpuplace_node_status)) or vector(0)) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Prometheus lacks the series of {{ $value }} of the nodes, whose alerts can't fire."
          runbook_url: docs/monitoring.md#gpuplacenodesnotscraped
