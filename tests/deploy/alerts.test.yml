# promtool test rules tests/deploy/alerts.test.yml
# A series has one value a minute. `fired` lists every alert that has fired up to `eval_time`.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 5m

tests:
  - name: a healthy young line, with few labels, a wide interval and a spent budget
    interval: 1m
    input_series:
      - &ready
        series: stream_al_ready{job="stream-al", instance="a"}
        values: 0 1x1440
      - series: up{job="stream-al", instance="a"}
        values: 1x1440
      - series: stream_al_consumer_lag{job="stream-al", instance="a"}
        values: 0+1x600 0x840
      - series: stream_al_lost_records_total{job="stream-al", instance="a"}
        values: 0x1440
      - series: stream_al_dead_letters_total{job="stream-al", instance="a", reason="invalid"}
        values: 0x1440
      - series: stream_al_cases_total{job="stream-al", instance="a", stream="line-1"}
        values: 0+0.1x1440
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="line-1"}
        values: 0+0.1x100 10+0.03x1340
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="line-1"}
        values: 0x180 10+0.03x1260
      - series: stream_al_labelled_cases{job="stream-al", instance="a", stream="line-1"}
        values: 0x180 10+0.03x1260
      - series: stream_al_estimated_accuracy_low{job="stream-al", instance="a", stream="line-1"}
        values: 0x180 0.1+0.0003x1260
      - series: stream_al_estimated_accuracy_high{job="stream-al", instance="a", stream="line-1"}
        values: 1x180 0.6+0.0002x1260
      - series: stream_al_drift{job="stream-al", instance="a", stream="line-1"}
        values: 0x180 0.9x60 0x1200
      - series: stream_al_budget_use_ratio{job="stream-al", instance="a", stream="line-1", budget="30%"}
        values: 0.98x1440
      - series: stream_al_saturated{job="stream-al", instance="a", stream="line-1"}
        values: 0x1440
      - series: stream_al_frozen{job="stream-al", instance="a", stream="line-1"}
        values: 0x1440
    promql_expr_test:
      - expr: &fired group by (alertname, stream, reason) (last_over_time(ALERTS{alertstate="firing"}[1d]))
        eval_time: 24h
        exp_samples: []

  - name: Prometheus finds no instance
    interval: 1m
    input_series: []
    promql_expr_test:
      - expr: *fired
        eval_time: 4m
        exp_samples: []
      - expr: *fired
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="StreamALDown"}', value: 1 }
    alert_rule_test:
      - eval_time: 6m
        alertname: StreamALDown
        exp_alerts:
          - exp_labels: { job: stream-al, severity: critical }
            exp_annotations:
              summary: No instance of stream-al is working.
              runbook_url: docs/guides/monitoring.md#streamaldown

  - name: the only instance dies
    interval: 1m
    input_series:
      - series: up{job="stream-al", instance="a"}
        values: 1x10 0x60
      - series: stream_al_ready{job="stream-al", instance="a"}
        values: 1x10 stale
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples: []
      - expr: *fired
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="StreamALDown"}', value: 1 }

  - name: every instance waits for Kafka
    interval: 1m
    input_series:
      - series: stream_al_ready{job="stream-al", instance="a"}
        values: 1x10 0x60
      - series: stream_al_ready{job="stream-al", instance="b"}
        values: 1x10 0x60
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples: []
      - expr: *fired
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="StreamALDown"}', value: 1 }

  - name: a stream is set aside
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_set_aside{job="stream-al", instance="a", stream="oven"}
        values: _x20 1x9 stale
    promql_expr_test:
      - expr: *fired
        eval_time: 15m
        exp_samples: []
      - expr: *fired
        eval_time: 25m
        exp_samples:
          - { labels: '{alertname="StreamALStreamSetAside", stream="oven"}', value: 1 }
    alert_rule_test:
      - eval_time: 1h
        alertname: StreamALStreamSetAside
        exp_alerts: []

  - name: a gateway blinks, then dies with all its machines, and later one machine stays silent
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_feed_silent{job="stream-al", instance="a", stream="line-1"}
        values: 0x9 1x2 0x16 1x29 0x60
      - series: stream_al_machine_silent{job="stream-al", instance="a", stream="line-1", machine="wash"}
        values: 0x9 1x2 0x16 1x90
    promql_expr_test:
      - expr: *fired
        eval_time: 25m
        exp_samples: []
      - expr: *fired
        eval_time: 55m
        exp_samples:
          - { labels: '{alertname="StreamALFeedSilent", stream="line-1"}', value: 1 }
      - expr: ALERTS{alertstate="firing"}
        eval_time: 80m
        exp_samples:
          - labels: 'ALERTS{alertname="StreamALMachineSilent", alertstate="firing", job="stream-al", machine="wash", severity="warning", stream="line-1"}'
            value: 1

  - name: a restart
    interval: 1m
    input_series:
      - series: up{job="stream-al", instance="a"}
        values: 1x13 0 0 1x60
      - series: stream_al_ready{job="stream-al", instance="a"}
        values: 1x13 stale _ 0 1x60
    promql_expr_test:
      - expr: *fired
        eval_time: 1h
        exp_samples: []

  - name: one of two instances dies
    interval: 1m
    input_series:
      - *ready
      - series: up{job="stream-al", instance="b"}
        values: 1x10 0x60
    promql_expr_test:
      - expr: *fired
        eval_time: 25m
        exp_samples: []
      - expr: *fired
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="StreamALInstanceDown"}', value: 1 }
    alert_rule_test:
      - eval_time: 1h
        alertname: StreamALInstanceDown
        exp_alerts:
          - exp_labels: { job: stream-al, severity: warning, instance: b }
            exp_annotations:
              summary: b is down or not ready, while other instances work.
              runbook_url: docs/guides/monitoring.md#streamalinstancedown

  - name: one of two instances never gets ready
    interval: 1m
    input_series:
      - *ready
      - series: up{job="stream-al", instance="b"}
        values: 1x60
      - series: stream_al_ready{job="stream-al", instance="b"}
        values: 0x60
    promql_expr_test:
      - expr: *fired
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="StreamALInstanceDown"}', value: 1 }

  - name: the lag grows
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_consumer_lag{job="stream-al", instance="a", partition="0"}
        values: 0+50x60
      - series: stream_al_consumer_lag{job="stream-al", instance="a", partition="1"}
        values: 0+50x60
    promql_expr_test:
      - expr: *fired
        eval_time: 25m
        exp_samples: []
      - expr: *fired
        eval_time: 30m
        exp_samples:
          - { labels: '{alertname="StreamALLagGrowing"}', value: 1 }
    alert_rule_test:
      - eval_time: 30m
        alertname: StreamALLagGrowing
        exp_alerts:
          - exp_labels: { job: stream-al, severity: warning }
            exp_annotations:
              summary: 3k records wait, and their number is growing.
              runbook_url: docs/guides/monitoring.md#streamallaggrowing

  - name: a large backlog comes at once, and shrinks
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_consumer_lag{job="stream-al", instance="a"}
        values: 0x20 900000-10000x90
    promql_expr_test:
      - expr: *fired
        eval_time: 110m
        exp_samples: []

  - name: records are lost
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_lost_records_total{job="stream-al", instance="a"}
        values: 0x90 70x30
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: []
      - expr: *fired
        eval_time: 100m
        exp_samples:
          - { labels: '{alertname="StreamALRecordsLost"}', value: 1 }

  - name: records are lost and refused before the first scrape
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_lost_records_total{job="stream-al", instance="a"}
        values: 70x30
      - series: stream_al_dead_letters_total{job="stream-al", instance="a", reason="invalid"}
        values: 2x30
    promql_expr_test:
      - expr: *fired
        eval_time: 1m
        exp_samples:
          - { labels: '{alertname="StreamALRecordsLost"}', value: 1 }
          - { labels: '{alertname="StreamALDeadLetters", reason="invalid"}', value: 1 }

  - name: one record is refused, and the alert ends an hour later
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_dead_letters_total{job="stream-al", instance="a", reason="malformed"}
        values: 0x90 1x90
      - series: stream_al_dead_letters_total{job="stream-al", instance="a", reason="invalid"}
        values: 0x180
    promql_expr_test:
      - expr: *fired
        eval_time: 90m
        exp_samples: []
      - expr: *fired
        eval_time: 100m
        exp_samples:
          - { labels: '{alertname="StreamALDeadLetters", reason="malformed"}', value: 1 }
      - expr: ALERTS
        eval_time: 155m
        exp_samples: []

  - name: the operator of one line stops answering, and the line moves to another instance
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="line-1"}
        values: 0+0.1x400 stale
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="line-1"}
        values: 0+0.1x60 6x339 stale
      - series: stream_al_label_requests_total{job="stream-al", instance="b", stream="line-1"}
        values: _x400 0+0.1x300
      - series: stream_al_labels_total{job="stream-al", instance="b", stream="line-1"}
        values: _x400 0x300
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="line-2"}
        values: 0+0.1x700
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="line-2"}
        values: 0+0.1x700
    promql_expr_test:
      - expr: *fired
        eval_time: 8h
        exp_samples: []
      - expr: *fired
        eval_time: 10h
        exp_samples:
          - { labels: '{alertname="StreamALOracleSilent", stream="line-1"}', value: 1 }

  - name: a line stands still with requests open
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="line-1"}
        values: 0+0.1x120 12x1320
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="line-1"}
        values: 0+0.1x60 6x1380
    promql_expr_test:
      - expr: *fired
        eval_time: 24h
        exp_samples: []

  - name: one line is surely poor, and another only might be
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_estimated_accuracy_high{job="stream-al", instance="a", stream="line-1"}
        values: 0.65x60
      - series: stream_al_labelled_cases{job="stream-al", instance="a", stream="line-1"}
        values: 80x60
      - series: stream_al_estimated_accuracy_low{job="stream-al", instance="a", stream="line-2"}
        values: 0.4x60
      - series: stream_al_estimated_accuracy_high{job="stream-al", instance="a", stream="line-2"}
        values: 0.85x60
      - series: stream_al_labelled_cases{job="stream-al", instance="a", stream="line-2"}
        values: 80x60
    promql_expr_test:
      - expr: *fired
        eval_time: 29m
        exp_samples: []
      - expr: *fired
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="StreamALAccuracyLow", stream="line-1"}', value: 1 }
    alert_rule_test:
      - eval_time: 1h
        alertname: StreamALAccuracyLow
        exp_alerts:
          - exp_labels: { job: stream-al, severity: warning, stream: line-1 }
            exp_annotations:
              summary: line-1 is right in at most 65% of its recent cases.
              runbook_url: docs/guides/monitoring.md#streamalaccuracylow

  - name: one line drifts, and another has a few bad minutes
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_drift{job="stream-al", instance="a", stream="line-1"}
        values: 0x11 1 0.9 0.7x50
      - series: stream_al_labelled_cases{job="stream-al", instance="a", stream="line-1"}
        values: 80x60
      - series: stream_al_drift{job="stream-al", instance="a", stream="line-2"}
        values: 0x10 0.7x10 0.5x40
      - series: stream_al_labelled_cases{job="stream-al", instance="a", stream="line-2"}
        values: 80x60
    promql_expr_test:
      - expr: *fired
        eval_time: 10m
        exp_samples: []
      - expr: *fired
        eval_time: 1h
        exp_samples:
          - { labels: '{alertname="StreamALDrift", stream="line-1"}', value: 1 }

  - name: a fast stream outruns its budget
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_cases_total{job="stream-al", instance="a", stream="oven"}
        values: 0+60x600
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_budget_use_ratio{job="stream-al", instance="a", stream="oven", budget="12/h"}
        values: 0.92x600
      - series: stream_al_estimated_accuracy_low{job="stream-al", instance="a", stream="oven"}
        values: 0.55x600
      - series: stream_al_saturated{job="stream-al", instance="a", stream="oven"}
        values: 0x600
      - series: stream_al_frozen{job="stream-al", instance="a", stream="oven"}
        values: 0x600
    promql_expr_test:
      - expr: *fired
        eval_time: 8h
        exp_samples: []
      - expr: *fired
        eval_time: 9h
        exp_samples:
          - { labels: '{alertname="StreamALBudgetStarved", stream="oven"}', value: 1 }

  - name: a fast stream is known well enough
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_cases_total{job="stream-al", instance="a", stream="oven"}
        values: 0+60x600
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_budget_use_ratio{job="stream-al", instance="a", stream="oven", budget="12/h"}
        values: 0.92x600
      - series: stream_al_estimated_accuracy_low{job="stream-al", instance="a", stream="oven"}
        values: 0.85x600
      - series: stream_al_saturated{job="stream-al", instance="a", stream="oven"}
        values: 0x600
      - series: stream_al_frozen{job="stream-al", instance="a", stream="oven"}
        values: 0x600
    promql_expr_test:
      - expr: *fired
        eval_time: 10h
        exp_samples: []

  - name: a fast stream would gain nothing from more labels
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_cases_total{job="stream-al", instance="a", stream="oven"}
        values: 0+60x600
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_budget_use_ratio{job="stream-al", instance="a", stream="oven", budget="12/h"}
        values: 0.92x600
      - series: stream_al_estimated_accuracy_low{job="stream-al", instance="a", stream="oven"}
        values: 0.55x600
      - series: stream_al_saturated{job="stream-al", instance="a", stream="oven"}
        values: 1x600
      - series: stream_al_frozen{job="stream-al", instance="a", stream="oven"}
        values: 0x600
    promql_expr_test:
      - expr: *fired
        eval_time: 10h
        exp_samples: []

  - name: a fast stream is frozen
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_cases_total{job="stream-al", instance="a", stream="oven"}
        values: 0+60x600
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_budget_use_ratio{job="stream-al", instance="a", stream="oven", budget="12/h"}
        values: 0.92x600
      - series: stream_al_estimated_accuracy_low{job="stream-al", instance="a", stream="oven"}
        values: 0.55x600
      - series: stream_al_saturated{job="stream-al", instance="a", stream="oven"}
        values: 0x600
      - series: stream_al_frozen{job="stream-al", instance="a", stream="oven"}
        values: 1x600
    promql_expr_test:
      - expr: *fired
        eval_time: 10h
        exp_samples: []

  - name: a fast stream leaves its budget unused
    interval: 1m
    input_series:
      - *ready
      - series: stream_al_cases_total{job="stream-al", instance="a", stream="oven"}
        values: 0+60x600
      - series: stream_al_label_requests_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_labels_total{job="stream-al", instance="a", stream="oven"}
        values: 0+0.2x600
      - series: stream_al_budget_use_ratio{job="stream-al", instance="a", stream="oven", budget="12/h"}
        values: 0.3x600
      - series: stream_al_estimated_accuracy_low{job="stream-al", instance="a", stream="oven"}
        values: 0.55x600
      - series: stream_al_saturated{job="stream-al", instance="a", stream="oven"}
        values: 0x600
      - series: stream_al_frozen{job="stream-al", instance="a", stream="oven"}
        values: 0x600
    promql_expr_test:
      - expr: *fired
        eval_time: 10h
        exp_samples: []
