# A table's series move between workers, so the rules about tables leave `instance` out.
groups:
  - name: stream-reduct
    rules:
      - alert: StreamReductNoWorker
        expr: absent(stream_reduct_alive)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No worker answers.

      - alert: StreamReductWorkerStuck
        # Over a window, because restarting a stuck worker makes it look well for a moment.
        expr: avg_over_time(stream_reduct_alive[4m]) < 0.5
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} makes no progress. Its /healthz says why."

      - alert: StreamReductFallingBehind
        expr: >
          sum by (job, topic) (stream_reduct_lag) > 100000
          and sum by (job, topic) (stream_reduct_lag)
            >= sum by (job, topic) (stream_reduct_lag offset 10m)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The lag on {{ $labels.topic }} is large and is not shrinking."

      - alert: StreamReductRejecting
        expr: >
          sum by (job, table) (rate(stream_reduct_rejected_total[5m]))
            > 0.05 * sum by (job, table) (rate(stream_reduct_messages_total[5m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} rejects over 5% of its input. See its dead letters."

      - alert: StreamReductTableWarning
        expr: max by (job, table) (stream_reduct_warnings) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} has a warning, such as a vanished field. See its page."

      - alert: StreamReductUnsteady
        expr: >
          max by (job, table) (stream_reduct_version)
            - max by (job, table) (stream_reduct_version offset 1h) > 20
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.table }} keeps changing its reduct. With noisy labels, use robust."

      - alert: StreamReductChanged
        expr: >
          max by (job, table) (stream_reduct_version)
            > max by (job, table) (stream_reduct_version offset 10m)
        labels: {severity: info}
        annotations:
          summary: "Other attributes now determine the label of {{ $labels.table }}."
