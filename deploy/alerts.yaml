# Prometheus rules. docs/operations.md says what to do about each.
groups:
  - name: comity
    rules:
      - alert: ComityPartitionUnowned
        # Each service reports a series for each partition that it works on: twice the default 4.
        expr: (count(comity_lag_records) or vector(0)) < 8
        for: 2m
      - alert: ComityNotReady
        expr: comity_ready == 0
        for: 2m
      - alert: ComityFallingBehind
        expr: comity_lag_records > 10000
        for: 5m
      - alert: ComityKeepsRecovering
        expr: increase(comity_recoveries_total[10m]) > 10
      - alert: ComityNegotiationFailed
        expr: increase(comity_outcomes_total{outcome="failed"}[10m]) > 0
      - alert: ComityDeadLetters
        expr: increase(comity_dead_letters_total[10m]) > 0
      - alert: ComityRefusing
        expr: increase(comity_refusals_total{code=~"busy|forbidden|misrouted"}[10m]) > 0
      - alert: ComityDeadlinesMissed
        expr: increase(comity_deadlines_total[10m]) > 0
      - alert: ComityGatewayNotScraped
        # The rules below are silent meanwhile.
        expr: up{job="comity-gateway"} == 0
        for: 5m
      - alert: ComityWebhookGivenUp
        expr: increase(comity_webhook_deliveries_total{result="given_up"}[1h]) > 0
      - alert: ComityWebhookGone
        expr: comity_webhook_deliveries_total{result="gone"} > 0
      - alert: ComityWebhookFailing
        # Long before anything is given up: attempts fail, and none is accepted.
        expr: >
          sum by (endpoint) (increase(comity_webhook_deliveries_total{result="failed"}[15m])) > 0
          unless sum by (endpoint) (increase(comity_webhook_deliveries_total{result="accepted"}[15m])) > 0
        for: 15m
