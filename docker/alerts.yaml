# Prometheus rules for mcdrop. Scrape each replica directly, and give each deployment a job of its own.
groups:
  - name: mcdrop-drift
    rules:
      # The mean uncertainty of the last half hour, where there were enough predictions to tell.
      - record: job:mcdrop_uncertainty:mean30m
        labels: {measure: predictive_entropy}
        expr: |
          sum by (job, model) (increase(mcdrop_predictive_entropy_nats_sum[30m]))
            / (sum by (job, model) (increase(mcdrop_predictive_entropy_nats_count[30m])) >= 500)
      - record: job:mcdrop_uncertainty:mean30m
        labels: {measure: mutual_information}
        expr: |
          sum by (job, model) (increase(mcdrop_mutual_information_nats_sum[30m]))
            / (sum by (job, model) (increase(mcdrop_mutual_information_nats_count[30m])) >= 500)
      - record: job:mcdrop_uncertainty:mean30m
        labels: {measure: regression_std}
        expr: |
          sum by (job, model) (increase(mcdrop_regression_std_sum[30m]))
            / (sum by (job, model) (increase(mcdrop_regression_std_count[30m])) >= 500)

      # The median of a week is the baseline, so a lasting drift takes days to become the norm.
      - alert: McdropInputDrift
        expr: |
          job:mcdrop_uncertainty:mean30m > 1.5 * quantile_over_time(0.5, job:mcdrop_uncertainty:mean30m[7d])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }}: {{ $labels.measure }} is over 1.5 times its usual level"
          description: The inputs have changed, or the model has. Look at recent inputs, and evaluate on them.

      # About 1% of ordinary inputs are flagged. This needs no history, so it catches a client that was always wrong.
      - alert: McdropOutOfDistribution
        expr: |
          sum by (job, model) (increase(mcdrop_out_of_distribution_total[30m]))
            / (sum by (job, model) (increase(mcdrop_ood_checks_total[30m])) >= 50) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }}: over 10% of inputs are unlike the calibration's or the training's rows"
          description: A client may have the wrong scale, unit or column order. Each flagged answer has an ood_reason.

  - name: mcdrop-service
    rules:
      - alert: McdropOverloaded
        expr: |
          sum by (job, model) (rate(mcdrop_requests_total{route=~".*(predict|infer|invocations)", status=~"503|504"}[5m]))
            / sum by (job, model) (rate(mcdrop_requests_total{route=~".*(predict|infer|invocations)"}[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.job }}: over 1% of predictions are refused or late"
          description: Add replicas. mcdrop_refusals_total says whether the queue, memory or time ran out.

      - alert: McdropQueueing
        expr: |
          histogram_quantile(0.99, sum by (job, le) (rate(mcdrop_queue_wait_seconds_bucket[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }}: requests wait over half a second for a compute thread"
          description: Refusals come next. Add replicas or CPUs.

      - alert: McdropReloadFailed
        expr: mcdrop_last_reload_successful == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not load its new model"
          description: The old model still serves, but a restart would fail. The log has the cause.

      - alert: McdropModelsDiffer
        expr: count by (job, model) (count by (job, model, version, calibration_version) (mcdrop_model_info)) > 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }}: the replicas serve different models or calibrations"
          description: A rollout is stuck, so an answer depends on the replica that gives it.
