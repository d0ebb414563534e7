# For `promtool test rules`. Each alert has a time or a job for which it must stay silent.
rule_files: [../../docker/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: uncertainty triples after five hours, on a busy job and on one too quiet to judge
    interval: 1m
    input_series:
      - {series: 'mcdrop_predictive_entropy_nats_count{job="busy"}', values: 0+100x420}
      - {series: 'mcdrop_predictive_entropy_nats_sum{job="busy"}', values: 0+20x300 6060+60x119}
      - {series: 'mcdrop_mutual_information_nats_count{job="busy"}', values: 0+100x420}
      - {series: 'mcdrop_mutual_information_nats_sum{job="busy"}', values: 0+10x300 3030+30x119}
      - {series: 'mcdrop_regression_std_count{job="prices"}', values: 0+100x420}
      - {series: 'mcdrop_regression_std_sum{job="prices"}', values: 0+10x300 3030+30x119}
      - {series: 'mcdrop_predictive_entropy_nats_count{job="quiet"}', values: 0+1x420}
      - {series: 'mcdrop_predictive_entropy_nats_sum{job="quiet"}', values: 0+0.2x300 61+1x119}
    promql_expr_test:
      - {eval_time: 300m, expr: ALERTS, exp_samples: []}
      - eval_time: 400m
        expr: count by (alertname, job, measure) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="McdropInputDrift", job="busy", measure="predictive_entropy"}', value: 1}
          - {labels: '{alertname="McdropInputDrift", job="busy", measure="mutual_information"}', value: 1}
          - {labels: '{alertname="McdropInputDrift", job="prices", measure="regression_std"}', value: 1}

  - name: overload after twenty minutes, while failing readiness probes count for nothing
    interval: 1m
    input_series:
      - {series: 'mcdrop_requests_total{job="a", route="/predict", status="200"}', values: 0+1000x40}
      - {series: 'mcdrop_requests_total{job="a", route="/predict", status="503"}', values: 0+0x20 50+50x19}
      - {series: 'mcdrop_requests_total{job="a", route="/ready", status="503"}', values: 0+100x40}
      - {series: 'mcdrop_queue_wait_seconds_bucket{job="a", le="0.1"}', values: 0+1000x20 20500+500x19}
      - {series: 'mcdrop_queue_wait_seconds_bucket{job="a", le="1"}', values: 0+1000x40}
      - {series: 'mcdrop_queue_wait_seconds_bucket{job="a", le="+Inf"}', values: 0+1000x40}
    promql_expr_test:
      - {eval_time: 20m, expr: ALERTS, exp_samples: []}
      - eval_time: 40m
        expr: count by (alertname) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="McdropOverloaded"}', value: 1}
          - {labels: '{alertname="McdropQueueing"}', value: 1}

  - name: one replica of two fails to reload after ten minutes
    interval: 1m
    input_series:
      - {series: 'mcdrop_last_reload_successful{job="a", instance="1"}', values: 1+0x10 0+0x29}
      - {series: 'mcdrop_last_reload_successful{job="a", instance="2"}', values: 1+0x40}
      - {series: 'mcdrop_model_info{job="a", instance="1", version="old"}', values: 1+0x40}
      - {series: 'mcdrop_model_info{job="a", instance="2", version="old"}', values: 1+0x10 stale}
      - {series: 'mcdrop_model_info{job="a", instance="2", version="new"}', values: _x11 1+0x29}
    promql_expr_test:
      - {eval_time: 10m, expr: ALERTS, exp_samples: []}
      - eval_time: 40m
        expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="McdropReloadFailed", instance="1"}', value: 1}
          - {labels: '{alertname="McdropModelsDiffer"}', value: 1}

  - name: one model's client is wrong from the start, and another's is not
    interval: 1m
    input_series:
      - {series: 'mcdrop_ood_checks_total{job="a", model="wrong"}', values: 0+20x30}
      - {series: 'mcdrop_out_of_distribution_total{job="a", model="wrong"}', values: 0+8x30}
      - {series: 'mcdrop_ood_checks_total{job="a", model="right"}', values: 0+1000x30}
      - {series: 'mcdrop_out_of_distribution_total{job="a", model="right"}', values: 0+12x30}
    promql_expr_test:
      - eval_time: 20m
        expr: count by (alertname, model) (ALERTS{alertstate="firing"})
        exp_samples:
          - {labels: '{alertname="McdropOutOfDistribution", model="wrong"}', value: 1}
