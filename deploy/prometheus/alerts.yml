# The Helm chart ships this file too. It rewrites the job in each selector, and the start of each link.
groups:
  - name: stream-al-service
    rules:
      - alert: StreamALDown
        expr: |
          max by (namespace, job) (stream_al_ready{job="stream-al"}) == 0
          or absent(stream_al_ready{job="stream-al"})
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No instance of stream-al is working.
          runbook_url: docs/guides/monitoring.md#streamaldown

      - alert: StreamALInstanceDown
        expr: |
          (up{job="stream-al"} == 0 or stream_al_ready{job="stream-al"} == 0)
          and on () stream_al_ready{job="stream-al"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is down or not ready, while other instances work."
          runbook_url: docs/guides/monitoring.md#streamalinstancedown

      # A stream is tried again every ten minutes. The alert outlasts a try that fails.
      - alert: StreamALStreamSetAside
        expr: max by (namespace, job, stream) (max_over_time(stream_al_set_aside{job="stream-al"}[15m])) == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.stream }} is set aside after faults, and gets no predictions."
          runbook_url: docs/guides/monitoring.md#streamalstreamsetaside

      # A backlog that shrinks is being dealt with, however large it is.
      - alert: StreamALLagGrowing
        expr: |
          sum by (namespace, job) (stream_al_consumer_lag{job="stream-al"}) > 1000
          and sum by (namespace, job) (stream_al_consumer_lag{job="stream-al"})
            > sum by (namespace, job) (stream_al_consumer_lag{job="stream-al"} offset 10m)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value | humanize }} records wait, and their number is growing."
          runbook_url: docs/guides/monitoring.md#streamallaggrowing

      # The second clause of these two sees what a new instance counted before its first scrape.
      - alert: StreamALRecordsLost
        expr: |
          sum by (namespace, job) (
            increase(stream_al_lost_records_total{job="stream-al"}[1h]) > 0
            or (stream_al_lost_records_total{job="stream-al"} > 0
              unless stream_al_lost_records_total{job="stream-al"} offset 1h)
          )
        labels:
          severity: critical
        annotations:
          summary: Kafka deleted records before stream-al had read them.
          runbook_url: docs/guides/monitoring.md#streamalrecordslost

      - alert: StreamALDeadLetters
        expr: |
          sum by (namespace, job, reason) (
            increase(stream_al_dead_letters_total{job="stream-al"}[1h]) > 0
            or (stream_al_dead_letters_total{job="stream-al"} > 0
              unless stream_al_dead_letters_total{job="stream-al"} offset 1h)
          )
        labels:
          severity: warning
        annotations:
          summary: "Records were refused in the last hour, for the reason {{ $labels.reason }}."
          runbook_url: docs/guides/monitoring.md#streamaldeadletters

      # While the whole feed is silent, its machines raise no alerts of their own.
      - alert: StreamALFeedSilent
        expr: max by (namespace, job, stream) (stream_al_feed_silent{job="stream-al"}) == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No machine of {{ $labels.stream }} is heard, so its time is not counted."
          runbook_url: docs/guides/monitoring.md#streamalfeedsilent

      - alert: StreamALMachineSilent
        expr: |
          max by (namespace, job, stream, machine) (stream_al_machine_silent{job="stream-al"}) == 1
          unless on (namespace, job, stream) stream_al_feed_silent{job="stream-al"} == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "There is no data of {{ $labels.machine }} on {{ $labels.stream }}."
          runbook_url: docs/guides/monitoring.md#streamalmachinesilent

  # These group by stream, so that an alert outlasts its stream's move to another instance.
  - name: stream-al-learning
    rules:
      # Open requests alone say nothing: they stay open while a line stands over the weekend.
      - alert: StreamALOracleSilent
        expr: |
          sum by (namespace, job, stream) (increase(stream_al_label_requests_total{job="stream-al"}[4h])) > 0
          unless sum by (namespace, job, stream) (increase(stream_al_labels_total{job="stream-al"}[4h])) > 0
        for: 4h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.stream }} keeps asking, and nobody has answered for hours."
          runbook_url: docs/guides/monitoring.md#streamaloraclesilent

      - alert: StreamALAccuracyLow
        expr: |
          max by (namespace, job, stream) (stream_al_estimated_accuracy_high{job="stream-al"}) < 0.7
          and max by (namespace, job, stream) (stream_al_labelled_cases{job="stream-al"}) >= 50
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.stream }} is right in at most {{ $value | humanizePercentage }} of its recent cases."
          runbook_url: docs/guides/monitoring.md#streamalaccuracylow

      # The level falls with each answer after an alarm, so its peak counts, however short.
      - alert: StreamALDrift
        expr: |
          max by (namespace, job, stream) (max_over_time(stream_al_drift{job="stream-al"}[1h])) >= 0.9
          and max by (namespace, job, stream) (stream_al_labelled_cases{job="stream-al"}) >= 50
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.stream }} may have changed: its model is wrong more often than it expects."
          runbook_url: docs/guides/monitoring.md#streamaldrift

      # A spent budget alone is normal: the selector aims to use all of it.
      - alert: StreamALBudgetStarved
        expr: |
          max by (namespace, job, stream) (avg_over_time(stream_al_budget_use_ratio{job="stream-al"}[8h])) > 0.75
          and sum by (namespace, job, stream) (increase(stream_al_cases_total{job="stream-al"}[8h]))
            > 50 * (1 + sum by (namespace, job, stream) (increase(stream_al_label_requests_total{job="stream-al"}[8h])))
          and max by (namespace, job, stream) (stream_al_estimated_accuracy_low{job="stream-al"}) < 0.7
          unless max by (namespace, job, stream) (
            stream_al_saturated{job="stream-al"} + stream_al_frozen{job="stream-al"}
          ) > 0
        for: 8h
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.stream }} needs more labels than its budget allows."
          runbook_url: docs/guides/monitoring.md#streamalbudgetstarved
