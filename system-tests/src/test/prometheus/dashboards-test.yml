# The value of every query in helm/dashboards. DashboardsTest puts each query in the place of its name,
# DASHBOARD/PANEL or DASHBOARD/PANEL/B, for the job 4711.0, the node n1 and a time range of 30 minutes.
# "5x20" is 5 from minute 0 to minute 20.
tests:
  - name: a job is not blamed for the time before it began
    interval: 1m
    input_series:
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="A"}', values: 0x18 0.9x1}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="0", node="n1", uuid="A", user="ann"}', values: _x19 1x1}
    promql_expr_test:
      - expr: 'cluster/Jobs that use their GPUs least'
        eval_time: 20m
        exp_samples:
          - {labels: '{job_id="4711.0", user="ann"}', value: 0.9}
      - {expr: 'job/Mean utilisation', eval_time: 20m, exp_samples: [{value: 0.9}]}
      - {expr: 'job/Utilisation of its GPUs', eval_time: 18m, exp_samples: []}

  - name: nor is it credited with the work of the job before it
    interval: 1m
    input_series:
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="A"}', values: 1x15 0.1x4}
      - {series: 'gpuplace_rank_info{job_id="4710.0", rank="0", node="n1", uuid="A", user="bob"}', values: 1x15 stale}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="0", node="n1", uuid="A", user="ann"}', values: _x16 1x4}
    promql_expr_test:
      - expr: 'cluster/Jobs that use their GPUs least'
        eval_time: 20m
        exp_samples:
          - {labels: '{job_id="4711.0", user="ann"}', value: 0.1}
      - {expr: 'job/Mean utilisation', eval_time: 20m, exp_samples: [{value: 0.1}]}

  - name: a job that has ended keeps its figures, which are those of its whole run
    interval: 1m
    input_series:
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="A"}', values: 0x4 0.2x4 0.8x4 0x5}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="0", node="n1", uuid="A", user="ann", simulated="true"}', values: _x5 1x9 stale}
      - {series: 'gpuplace_rank_memory_peak_bytes{job_id="4711.0", rank="0", node="n1"}', values: _x5 100+100x9 stale}
      - {series: 'gpuplace_gpus_busy{}', values: 0x20}
    promql_expr_test:
      - {expr: 'job/Mean utilisation', eval_time: 20m, exp_samples: [{value: 0.5}]}
      - {expr: 'job/Ranks', eval_time: 20m, exp_samples: [{value: 1}]}
      - {expr: 'job/Nodes', eval_time: 20m, exp_samples: [{value: 1}]}
      - {expr: 'job/GPUs', eval_time: 20m, exp_samples: [{value: 1}]}
      - {expr: 'job/Simulated GPUs', eval_time: 20m, exp_samples: [{value: 1}]}
      - {expr: 'job/Largest peak of a rank', eval_time: 20m, exp_samples: [{value: 1000}]}
      - expr: 'job/Ranks and their GPUs'
        eval_time: 20m
        exp_samples:
          - {labels: '{rank="0", node="n1", uuid="A", user="ann"}', value: 1}
      - {expr: 'cluster/Jobs that use their GPUs least', eval_time: 20m, exp_samples: []}
      - {expr: 'cluster/Running jobs', eval_time: 20m, exp_samples: [{value: 0}]}

  - name: a GPU counts once, however many ranks, steps and scrapes have it
    interval: 1m
    input_series:
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="0", node="n1", uuid="A", user="ann"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="0", node="n1", uuid="A", user="ann", job="again"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="1", node="n1", uuid="A", user="ann"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="2", node="n2", uuid="B", user="ann"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="4711.extern", rank="0", node="n1", uuid="A", user="ann"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="4711.extern", rank="0", node="n1", uuid="C", user="ann"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="4711.extern", rank="1", node="n2", uuid="B", user="ann"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="train", rank="0", node="n1", uuid="D", user="bob"}', values: 1x20}
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="A"}', values: 1x20}
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="A", job="again"}', values: 1x20}
      - {series: 'gpuplace_gpu_utilization_ratio{node="n2", uuid="B"}', values: 0.5x20}
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="C"}', values: 0x20}
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="D"}', values: 0.2x20}
      - {series: 'gpuplace_gpu_power_watts{node="n1", uuid="A"}', values: 600x20}
      - {series: 'gpuplace_gpu_power_watts{node="n1", uuid="A", job="again"}', values: 600x20}
      - {series: 'gpuplace_gpu_power_watts{node="n2", uuid="B"}', values: 300x20}
      - {series: 'gpuplace_gpu_power_watts{node="n1", uuid="C"}', values: 70x20}
      - {series: 'gpuplace_gpu_temperature_celsius{node="n1", uuid="A"}', values: 71x20}
      - {series: 'gpuplace_gpu_temperature_celsius{node="n1", uuid="C"}', values: 30x20}
      - {series: 'gpuplace_gpu_info{node="n1", uuid="A", model="H200"}', values: 1x20}
      - {series: 'gpuplace_rank_memory_used_bytes{job_id="4711.0", rank="1", node="n1"}', values: 700x20}
      - {series: 'gpuplace_rank_memory_used_bytes{job_id="train", rank="0", node="n1"}', values: 900x20}
      - {series: 'gpuplace_node_findings{node="n1", uuid="A", code="gpu-shared", severity="warning"}', values: 1x20}
      - {series: 'gpuplace_node_findings{node="n1", uuid="C", code="gpu-idle", severity="info"}', values: 1x20}
    promql_expr_test:
      - {expr: 'cluster/Running jobs', eval_time: 20m, exp_samples: [{value: 2}]}
      - expr: 'cluster/Largest jobs'
        eval_time: 20m
        exp_samples:
          - {labels: '{job_id="4711.extern", user="ann"}', value: 3}
          - {labels: '{job_id="train", user="bob"}', value: 1}
      - expr: 'cluster/Jobs that use their GPUs least'
        eval_time: 20m
        exp_samples:
          - {labels: '{job_id="4711.0", user="ann"}', value: 0.75}
          - {labels: '{job_id="4711.extern", user="ann"}', value: 0.5}
          - {labels: '{job_id="train", user="bob"}', value: 0.2}
      - expr: 'cluster/Open warnings and critical findings'
        eval_time: 20m
        exp_samples:
          - {labels: '{node="n1", uuid="A", code="gpu-shared", severity="warning"}', value: 1}
      - {expr: 'job/Ranks', eval_time: 20m, exp_samples: [{value: 3}]}
      - {expr: 'job/Nodes', eval_time: 20m, exp_samples: [{value: 2}]}
      - {expr: 'job/GPUs', eval_time: 20m, exp_samples: [{value: 2}]}
      - {expr: 'job/Simulated GPUs', eval_time: 20m, exp_samples: [{value: 0}]}
      - {expr: 'job/Mean utilisation', eval_time: 20m, exp_samples: [{value: 0.75}]}
      - expr: 'job/Ranks and their GPUs'
        eval_time: 20m
        exp_samples:
          - {labels: '{rank="0", node="n1", uuid="A", user="ann", model="H200"}', value: 1}
          - {labels: '{rank="1", node="n1", uuid="A", user="ann", model="H200"}', value: 1}
          - {labels: '{rank="2", node="n2", uuid="B", user="ann"}', value: 1}
      - expr: 'job/Findings on its GPUs'
        eval_time: 20m
        exp_samples:
          - {labels: '{node="n1", uuid="A", code="gpu-shared", severity="warning"}', value: 1}
      - {expr: 'job/Memory by rank', eval_time: 20m, exp_samples: [{labels: '{rank="1", node="n1"}', value: 700}]}
      - expr: 'job/Utilisation of its GPUs'
        eval_time: 20m
        exp_samples:
          - {labels: '{node="n1", uuid="A"}', value: 1}
          - {labels: '{node="n2", uuid="B"}', value: 0.5}
      - expr: 'job/Temperature of its GPUs'
        eval_time: 20m
        exp_samples:
          - {labels: '{node="n1", uuid="A"}', value: 71}
      - {expr: 'job/Power of its GPUs', eval_time: 20m, exp_samples: [{value: 900}]}

  - name: a Kubernetes job counts once, with its pods and its launch
    interval: 1m
    input_series:
      - {series: 'gpuplace_rank_info{job_id="team.train", rank="0", node="n1", uuid="A", user="team"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="team.train.extern", rank="0", node="n1", uuid="A", user="team"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="team.train.extern", rank="0", node="n2", uuid="B", user="team"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="team.serve.extern", rank="0", node="n2", uuid="C", user="team"}', values: 1x20}
    promql_expr_test:
      - {expr: 'cluster/Running jobs', eval_time: 20m, exp_samples: [{value: 2}]}
      - expr: 'cluster/Largest jobs'
        eval_time: 20m
        exp_samples:
          - {labels: '{job_id="team.train.extern", user="team"}', value: 2}
          - {labels: '{job_id="team.serve.extern", user="team"}', value: 1}

  - name: replicas that were scraped on either side of a change do not add up
    interval: 1m
    input_series:
      - {series: 'gpuplace_nodes{status="healthy", job="g", instance="a"}', values: 3x20}
      - {series: 'gpuplace_nodes{status="silent", job="g", instance="a"}', values: 0x20}
      - {series: 'gpuplace_nodes{status="healthy", job="g", instance="b"}', values: 2x20}
      - {series: 'gpuplace_nodes{status="silent", job="g", instance="b"}', values: 1x20}
      - {series: 'gpuplace_gpus{health="healthy", job="g", instance="a"}', values: 24x20}
      - {series: 'gpuplace_gpus{health="unhealthy", job="g", instance="a"}', values: 0x20}
      - {series: 'gpuplace_gpus{health="healthy", job="g", instance="b"}', values: 22x20}
      - {series: 'gpuplace_gpus{health="unhealthy", job="g", instance="b"}', values: 2x20}
      - {series: 'gpuplace_nodes_simulated{job="g", instance="a"}', values: 2x20}
      - {series: 'gpuplace_nodes_simulated{job="g", instance="b"}', values: 2x20}
      - {series: 'gpuplace_gpus_cordoned{job="g", instance="a"}', values: 4x20}
      - {series: 'gpuplace_gpus_cordoned{job="g", instance="b"}', values: 4x20}
      - {series: 'gpuplace_gpus_busy{job="g", instance="a"}', values: 9x20}
      - {series: 'gpuplace_gpus_busy{job="g", instance="b"}', values: 9x20}
      - {series: 'gpuplace_jobs{state="lost", job="g", instance="a"}', values: 5x20}
      - {series: 'gpuplace_jobs{state="lost", job="g", instance="b"}', values: 5x20}
      - {series: 'gpuplace_cluster_memory_used_bytes{job="g", instance="a"}', values: 300x20}
      - {series: 'gpuplace_cluster_memory_used_bytes{job="g", instance="b"}', values: 300x20}
      - {series: 'gpuplace_cluster_memory_total_bytes{job="g", instance="a"}', values: 800x20}
      - {series: 'gpuplace_cluster_memory_total_bytes{job="g", instance="b"}', values: 800x20}
      - {series: 'gpuplace_findings{code="gpu-idle", severity="info", job="g", instance="a"}', values: 6x20}
      - {series: 'gpuplace_findings{code="gpu-idle", severity="info", job="g", instance="b"}', values: 6x20}
      - {series: 'gpuplace_jobs{state="running", job="g", instance="a"}', values: 7x20}
    promql_expr_test:
      - {expr: 'cluster/Nodes', eval_time: 20m, exp_samples: [{value: 3}]}
      - {expr: 'cluster/Silent nodes', eval_time: 20m, exp_samples: [{value: 1}]}
      - {expr: 'cluster/Simulated nodes', eval_time: 20m, exp_samples: [{value: 2}]}
      - {expr: 'cluster/GPUs', eval_time: 20m, exp_samples: [{value: 24}]}
      - {expr: 'cluster/Unhealthy GPUs', eval_time: 20m, exp_samples: [{value: 2}]}
      - {expr: 'cluster/Cordoned GPUs', eval_time: 20m, exp_samples: [{value: 4}]}
      - {expr: 'cluster/Lost jobs', eval_time: 20m, exp_samples: [{value: 5}]}
      - {expr: 'cluster/GPUs in use', eval_time: 20m, exp_samples: [{value: 9}]}
      - {expr: 'cluster/GPUs in use/B', eval_time: 20m, exp_samples: [{value: 24}]}
      - {expr: 'cluster/GPU memory', eval_time: 20m, exp_samples: [{value: 300}]}
      - {expr: 'cluster/GPU memory/B', eval_time: 20m, exp_samples: [{value: 800}]}
      - expr: 'cluster/GPUs that are not healthy'
        eval_time: 20m
        exp_samples:
          - {labels: '{health="unhealthy"}', value: 2}
      - expr: 'cluster/Findings'
        eval_time: 20m
        exp_samples:
          - {labels: '{code="gpu-idle", severity="info"}', value: 6}

  - name: the replicas' own work adds up, without another service's or a second scrape's
    interval: 1m
    input_series:
      - {series: 'gpuplace_database_up{job="g", instance="a"}', values: 1x20}
      - {series: 'gpuplace_database_up{job="again", instance="a"}', values: 1x20}
      - {series: 'gpuplace_database_up{job="g", instance="b"}', values: 1x20}
      - {series: 'http_server_requests_seconds_count{status="200", job="g", instance="a"}', values: 0+120x20}
      - {series: 'http_server_requests_seconds_count{status="200", job="again", instance="a"}', values: 0+120x20}
      - {series: 'http_server_requests_seconds_count{status="200", job="g", instance="b"}', values: 0+60x20}
      - {series: 'http_server_requests_seconds_count{status="200", job="other", instance="c"}', values: 0+600x20}
      - {series: 'http_server_requests_seconds_bucket{le="0.1", method="PUT", uri="/api/v1/nodes/{name}", job="g", instance="a"}', values: 0+90x20}
      - {series: 'http_server_requests_seconds_bucket{le="0.2", method="PUT", uri="/api/v1/nodes/{name}", job="g", instance="a"}', values: 0+100x20}
      - {series: 'http_server_requests_seconds_bucket{le="+Inf", method="PUT", uri="/api/v1/nodes/{name}", job="g", instance="a"}', values: 0+100x20}
      - {series: 'gpuplace_writes_waiting{job="g", instance="a"}', values: 3x20}
      - {series: 'jvm_memory_used_bytes{area="heap", id="eden", job="g", instance="a"}', values: 10x20}
      - {series: 'jvm_memory_used_bytes{area="heap", id="old", job="g", instance="a"}', values: 20x20}
      - {series: 'jvm_memory_used_bytes{area="heap", id="old", job="again", instance="a"}', values: 20x20}
      - {series: 'jvm_memory_used_bytes{area="nonheap", id="code", job="g", instance="a"}', values: 40x20}
      - {series: 'jvm_memory_used_bytes{area="heap", id="old", job="other", instance="c"}', values: 80x20}
    promql_expr_test:
      - {expr: 'cluster/Coordinator: requests', eval_time: 20m, exp_samples: [{labels: '{status="200"}', value: 3}]}
      - {expr: 'cluster/Coordinator: time to take a report', eval_time: 20m, exp_samples: [{value: 0.19}]}
      - expr: 'cluster/Coordinator: writes waiting'
        eval_time: 20m
        exp_samples:
          - {labels: '{job="g", instance="a"}', value: 3}
      - {expr: 'cluster/Coordinator: heap', eval_time: 20m, exp_samples: [{labels: '{instance="a"}', value: 30}]}

  - name: a node shows its own cards, and a MIG slice is no further card
    interval: 1m
    input_series:
      - {series: 'gpuplace_node_status{node="n1", status="degraded"}', values: 1x20}
      - {series: 'gpuplace_node_status{node="n2", status="healthy"}', values: 1x20}
      - {series: 'gpuplace_node_last_report_timestamp_seconds{node="n1"}', values: 1188x20}
      - {series: 'gpuplace_gpu_info{node="n1", uuid="A", index="0", model="H200", simulated="true"}', values: 1x20}
      - {series: 'gpuplace_gpu_info{node="n1", uuid="M", index="0", parent="A", simulated="true"}', values: 1x20}
      - {series: 'gpuplace_gpu_info{node="n2", uuid="B", index="0"}', values: 1x20}
      - {series: 'gpuplace_gpu_health{node="n1", uuid="A"}', values: 1x20}
      - {series: 'gpuplace_gpu_health{node="n1", uuid="M"}', values: 1x20}
      - {series: 'gpuplace_gpu_cordoned{node="n1", uuid="A"}', values: 1x20}
      - {series: 'gpuplace_gpu_cordoned{node="n1", uuid="M"}', values: 1x20}
      - {series: 'gpuplace_gpu_cordoned{node="n2", uuid="B"}', values: 1x20}
      - {series: 'gpuplace_gpu_memory_used_bytes{node="n1", uuid="A"}', values: 500x20}
      - {series: 'gpuplace_gpu_memory_used_bytes{node="n1", uuid="M"}', values: 400x20}
      - {series: 'gpuplace_gpu_utilization_ratio{node="n1", uuid="A"}', values: 0.9x20}
      - {series: 'gpuplace_gpu_utilization_ratio{node="n2", uuid="B"}', values: 0.1x20}
      - {series: 'gpuplace_gpu_temperature_celsius{node="n1", uuid="A"}', values: 71x20}
      - {series: 'gpuplace_gpu_power_watts{node="n1", uuid="A"}', values: 600x20}
      - {series: 'gpuplace_gpu_ecc_uncorrected_errors_total{node="n1", uuid="A"}', values: 2x20}
      - {series: 'gpuplace_gpu_ecc_corrected_errors_total{node="n1", uuid="A"}', values: 33x20}
      - {series: 'gpuplace_gpu_pcie_lanes{node="n1", uuid="A"}', values: 8x20}
      - {series: 'gpuplace_gpu_nvlinks_active{node="n1", uuid="A"}', values: 18x20}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="0", node="n1", uuid="M", user="ann"}', values: 1x20}
      - {series: 'gpuplace_rank_info{job_id="4711.0", rank="1", node="n2", uuid="B", user="ann"}', values: 1x20}
      - {series: 'gpuplace_node_findings{node="n1", uuid="A", code="pcie-narrow", severity="warning"}', values: 1x20}
    promql_expr_test:
      - {expr: 'node/Status', eval_time: 20m, exp_samples: [{labels: '{status="degraded"}', value: 1}]}
      - {expr: 'node/Since its last report', eval_time: 20m, exp_samples: [{value: 12}]}
      - {expr: 'node/Cordoned GPUs', eval_time: 20m, exp_samples: [{value: 1}]}
      - {expr: 'node/Simulated GPUs', eval_time: 20m, exp_samples: [{value: 1}]}
      - expr: 'node/GPUs'
        eval_time: 20m
        exp_samples:
          - {labels: '{uuid="A", index="0", model="H200"}', value: 1}
          - {labels: '{uuid="M", index="0", parent="A"}', value: 1}
      - expr: 'node/Ranks'
        eval_time: 20m
        exp_samples:
          - {labels: '{job_id="4711.0", rank="0", user="ann", uuid="M"}', value: 1}
      - expr: 'node/Open findings'
        eval_time: 20m
        exp_samples:
          - {labels: '{uuid="A", code="pcie-narrow", severity="warning"}', value: 1}
      - {expr: 'node/Memory in use', eval_time: 20m, exp_samples: [{labels: '{uuid="A", index="0"}', value: 500}]}
      - {expr: 'node/Utilisation', eval_time: 20m, exp_samples: [{labels: '{uuid="A", index="0"}', value: 0.9}]}
      - {expr: 'node/Temperature', eval_time: 20m, exp_samples: [{labels: '{uuid="A", index="0"}', value: 71}]}
      - {expr: 'node/Power', eval_time: 20m, exp_samples: [{labels: '{uuid="A", index="0"}', value: 600}]}
      - expr: 'node/Memory errors since the driver was loaded'
        eval_time: 20m
        exp_samples:
          - {labels: '{uuid="A", index="0"}', value: 2}
      - expr: 'node/Memory errors since the driver was loaded/B'
        eval_time: 20m
        exp_samples:
          - {labels: '{uuid="A", index="0"}', value: 33}
      - {expr: 'node/PCIe lanes', eval_time: 20m, exp_samples: [{labels: '{uuid="A", index="0"}', value: 8}]}
      - {expr: 'node/Active NVLinks', eval_time: 20m, exp_samples: [{labels: '{uuid="A", index="0"}', value: 18}]}

  - name: what a silent node has is unknown, not zero
    interval: 1m
    input_series:
      - {series: 'gpuplace_gpu_info{node="n1", uuid="A", index="0"}', values: 1x10 stale}
    promql_expr_test:
      - {expr: 'node/Cordoned GPUs', eval_time: 10m, exp_samples: [{value: 0}]}
      - {expr: 'node/Cordoned GPUs', eval_time: 20m, exp_samples: []}
      - {expr: 'node/Simulated GPUs', eval_time: 20m, exp_samples: []}
