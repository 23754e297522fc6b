# Prometheus rules for layby. Every ops replica reports the same subscriptions, hence `max`.
groups:
  - name: layby
    rules:
      - alert: LaybyOpsIsDown
        expr: absent(layby_ops_ready == 1)
        for: 2m
        annotations:
          summary: No ops replica is ready, so layby's own alerts have stopped
      - alert: LaybyOpsKeepsLosingTheLead
        expr: sum(increase(layby_ops_leaderships_lost_total[10m])) > 5
        annotations:
          summary: The deciding replica keeps losing its leadership, so actions and alerts stall
      - alert: LaybyAlertsAreStuck
        expr: max(layby_ops_alert_waiting_seconds) > 300
        annotations:
          summary: The webhook does not take layby's alerts
      - alert: LaybyKeysNeedAttention
        expr: max by (subscription, status) (layby_ops_parked_keys{status=~"exhausted|unrecoverable"}) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.subscription }} has {{ $value }} {{ $labels.status }} keys"
      - alert: LaybyServiceIsStopped
        expr: max by (subscription) (layby_ops_shards_stopped + layby_ops_shards_silent + layby_ops_shards_in_outage + layby_ops_shards_with_problem) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.subscription }} has shards that do not deliver"
      - alert: LaybyIsFallingBehind
        expr: sum by (subscription) (layby_lag_records) > 10000 and sum by (subscription) (deriv(layby_lag_records[10m])) > 0
        for: 10m
        annotations:
          summary: "{{ $labels.subscription }} is {{ $value }} records behind, and losing ground"
