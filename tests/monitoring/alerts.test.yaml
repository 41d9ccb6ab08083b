# For `promtool test rules`. Each alert fires for the target `sick`, and for neither `well` nor another function.
rule_files: [../../package/monitoring/alerts.yaml]
tests:
  - name: nothing is scraped
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 10m
        exp_samples: [{labels: '{alertname="FunctionKclAbsent"}', value: 1}]

  - name: one replica is sick
    interval: 1m
    input_series:
      - {series: 'function_kcl_memory_budget_bytes{job="well", instance="well"}', values: 1000x60}
      - {series: 'function_kcl_memory_budget_bytes{job="sick", instance="sick"}', values: 1000x60}
      - {series: 'function_kcl_instance_memory_bytes{job="well", instance="well"}', values: 200x60}
      - {series: 'function_kcl_instance_memory_bytes{job="sick", instance="sick"}', values: 240x60}
      - {series: 'function_kcl_request_memory_bytes{job="well", instance="well"}', values: 200x60}
      - {series: 'function_kcl_request_memory_bytes{job="sick", instance="sick"}', values: 240x60}
      - {series: 'function_kcl_source_memory_bytes{job="well", instance="well"}', values: 200x60}
      - {series: 'function_kcl_source_memory_bytes{job="sick", instance="sick"}', values: 240x60}
      - {series: 'function_kcl_cache_memory_bytes{job="well", instance="well"}', values: 200x60}
      - {series: 'function_kcl_cache_memory_bytes{job="sick", instance="sick"}', values: 240x60}
      - {series: 'grpc_server_handled_total{job="well", instance="well", grpc_code="OK"}', values: 0+600x60}
      - {series: 'grpc_server_handled_total{job="well", instance="well", grpc_code="InvalidArgument"}', values: 3x60}
      - {series: 'grpc_server_handled_total{job="sick", instance="sick", grpc_code="InvalidArgument"}', values: 0+6x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="well", instance="well", le="2.5"}', values: 0+600x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="sick", instance="sick", le="2.5"}', values: 0+500x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="well", instance="well", le="10.0"}', values: 0+600x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="sick", instance="sick", le="10.0"}', values: 0+600x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="well", instance="well", le="+Inf"}', values: 0+600x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="sick", instance="sick", le="+Inf"}', values: 0+600x60}
      - {series: 'function_kcl_calls_total{job="well", instance="well", tenant="team", result="ok"}', values: 0+570x60}
      - {series: 'function_kcl_calls_total{job="sick", instance="sick", tenant="team", result="ok"}', values: 0+450x60}
      - {series: 'function_kcl_calls_total{job="well", instance="well", tenant="team", result="fatal"}', values: 0+30x60}
      - {series: 'function_kcl_calls_total{job="sick", instance="sick", tenant="team", result="fatal"}', values: 0+150x60}
      - {series: 'function_kcl_limit_hits_total{job="well", instance="well", tenant="team", limit="cpu_time"}', values: 1x60}
      - {series: 'function_kcl_limit_hits_total{job="sick", instance="sick", tenant="team", limit="cpu_time"}', values: 0+2x60}
      - {series: 'function_kcl_queue_seconds_total{job="well", instance="well", tenant="team"}', values: 0+6x60}
      - {series: 'function_kcl_queue_seconds_total{job="sick", instance="sick", tenant="team"}', values: 0+300x60}
      - {series: 'function_kcl_cache_hits_total{job="well", instance="well"}', values: 0+300x60}
      - {series: 'function_kcl_cache_hits_total{job="sick", instance="sick"}', values: 0+300x60}
      - {series: 'function_kcl_cache_misses_total{job="well", instance="well"}', values: 0+300x60}
      - {series: 'function_kcl_cache_misses_total{job="sick", instance="sick"}', values: 0+300x60}
      - {series: 'function_kcl_cache_evictions_total{job="well", instance="well"}', values: 0x60}
      - {series: 'function_kcl_cache_evictions_total{job="sick", instance="sick"}', values: 0+300x60}
      - {series: 'function_kcl_policy_stale{job="well", instance="well"}', values: 0x60}
      - {series: 'function_kcl_policy_stale{job="sick", instance="sick"}', values: 1x60}
      - {series: 'grpc_server_handled_total{job="other", instance="other", grpc_code="InvalidArgument"}', values: 0+6x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="other", instance="other", le="10.0"}', values: 0x60}
      - {series: 'grpc_server_handling_seconds_bucket{job="other", instance="other", le="+Inf"}', values: 0+6x60}
    promql_expr_test:
      - expr: count by (alertname, job) (ALERTS{alertstate="firing"})
        eval_time: 50m
        exp_samples:
          - {labels: '{alertname="FunctionKclRefusingCalls", job="sick"}', value: 1}
          - {labels: '{alertname="FunctionKclProgramsFailing", job="sick"}', value: 1}
          - {labels: '{alertname="FunctionKclLimitHit", job="sick"}', value: 1}
          - {labels: '{alertname="FunctionKclSlowCalls", job="sick"}', value: 1}
          - {labels: '{alertname="FunctionKclCallsWaiting", job="sick"}', value: 1}
          - {labels: '{alertname="FunctionKclMemoryNearBudget", job="sick"}', value: 1}
          - {labels: '{alertname="FunctionKclCacheTooSmall", job="sick"}', value: 1}
          - {labels: '{alertname="FunctionKclPolicyStale", job="sick"}', value: 1}
    alert_rule_test:
      - alertname: FunctionKclProgramsFailing
        eval_time: 50m
        exp_alerts:
          - exp_labels: {job: sick, tenant: team, severity: warning}
            exp_annotations:
              summary: 25% of the calls of team have a fatal result.
              description: Those XRs do not change until it is mended. The log names each XR and its error.
