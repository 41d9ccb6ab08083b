# A Prometheus rule file. For the Prometheus Operator, this is the `spec` of a PrometheusRule.
#
# Other functions have the grpc_server_* series too, so rules keep those of targets that also have a series of ours.
groups:
  - name: function-kcl-wasm
    rules:
      - alert: FunctionKclAbsent
        expr: absent(function_kcl_memory_budget_bytes)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of the function is being scraped.
          description: If none is running, no XR that uses it reconciles. Look at the Function's pods.

      - alert: FunctionKclRefusingCalls
        expr: |
          sum by (job, grpc_code) (
            rate(grpc_server_handled_total{grpc_code!~"OK|Canceled"}[5m])
            and on (job, instance) function_kcl_memory_budget_bytes
          ) > 0
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: Calls keep ending in {{ $labels.grpc_code }}.
          description: The log's "refused a call" lines give the cause, and the flag if a limit is to blame.

      - alert: FunctionKclProgramsFailing
        expr: |
          sum by (job, tenant) (rate(function_kcl_calls_total{result="fatal"}[5m]))
          / sum by (job, tenant) (rate(function_kcl_calls_total[5m])) > 0.1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls of {{ $labels.tenant }} have a fatal result."
          description: Those XRs do not change until it is mended. The log names each XR and its error.

      - alert: FunctionKclLimitHit
        expr: sum by (job, tenant, limit) (rate(function_kcl_limit_hits_total[5m])) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Programs of {{ $labels.tenant }} keep passing the {{ $labels.limit }} limit.
          description: Mend the program, or raise the flag that the fatal result names.

      - alert: FunctionKclSlowCalls
        expr: |
          histogram_quantile(0.99, sum by (job, le) (
            rate(grpc_server_handling_seconds_bucket[5m])
            and on (job, instance) function_kcl_memory_budget_bytes
          )) > 2.5
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: One call in a hundred takes more than 2.5 s.
          description: Look for a tenant that uses much CPU, or a source that is slow to fetch.

      - alert: FunctionKclCallsWaiting
        expr: |
          sum by (job, tenant) (rate(function_kcl_queue_seconds_total[5m]))
          / sum by (job, tenant) (rate(function_kcl_calls_total[5m])) > 0.25
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: Calls of {{ $labels.tenant }} wait {{ $value | humanizeDuration }} for a worker, on average.
          description: If other tenants wait too, add CPU or replicas.

      - alert: FunctionKclMemoryNearBudget
        expr: |
          (function_kcl_instance_memory_bytes + function_kcl_request_memory_bytes
            + function_kcl_source_memory_bytes + function_kcl_cache_memory_bytes)
          / function_kcl_memory_budget_bytes > 0.9
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} holds {{ $value | humanizePercentage }} of its memory budget."
          description: Past the budget, the largest call is ended. Raise the pod's memory limit or --memory-budget.

      - alert: FunctionKclCacheTooSmall
        expr: |
          rate(function_kcl_cache_misses_total[10m]) > 0.25 * rate(function_kcl_cache_hits_total[10m])
          and rate(function_kcl_cache_evictions_total[10m]) > 0
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} keeps compiling programs that it has had to drop."
          description: The cache is a share of --memory-budget. Raise that, or the pod's memory limit.

      - alert: FunctionKclPolicyStale
        expr: function_kcl_policy_stale == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot load its policy, and serves the last good one."
          description: The log names the line and the cause. Until it is mended, a new pod does not start.
