# Prometheus alert rules. Each runbook is a section of docs/operations.md.
groups:
  - name: headgate
    rules:
      - alert: HeadgateDown
        expr: up{job="headgate"} == 0
        for: 1m
        labels: {severity: page}
        annotations: {summary: "The gateway does not answer", runbook: "After a crash or a power cut"}
      - alert: HeadgateRefusing
        expr: headgate_accepting == 0
        for: 30s
        labels: {severity: page}
        annotations: {summary: "The log takes no events: it is full, or a sync failed", runbook: "Senders get 503"}
      - alert: HeadgateLogFillingUp
        expr: headgate_log_full_in_seconds < 4 * 3600
        for: 5m
        labels: {severity: page}
        annotations: {summary: "A backlog will fill the log within four hours", runbook: "A topology is waiting"}
      - alert: HeadgateTopologyStopped
        expr: headgate_topology_running == 0
        for: 5m
        labels: {severity: page}
        annotations: {summary: "Topology {{ $labels.topology }} has met an outage or damage, or is paused or removed", runbook: "A topology is waiting"}
      - alert: HeadgateBehind
        expr: headgate_backlog_seconds > 300
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Topology {{ $labels.topology }} is over five minutes behind", runbook: "A topology is waiting"}
      - alert: HeadgateDeadLetters
        expr: delta(headgate_dead_letters_kept[15m]) > 0
        labels: {severity: ticket}
        annotations: {summary: "Topology {{ $labels.topology }} has new dead letters", runbook: "There are dead letters"}
      - alert: HeadgateOverloaded
        expr: sum by (instance) (rate(headgate_refused_total{status=~"429|503"}[5m])) > 1
        for: 5m
        labels: {severity: ticket}
        annotations: {summary: "Senders are being turned away", runbook: "Senders get 503"}
      - alert: HeadgateSlowDisk
        expr: histogram_quantile(0.99, rate(headgate_sync_seconds_bucket[5m])) > 0.5
        for: 10m
        labels: {severity: ticket}
        annotations: {summary: "Syncs take over half a second", runbook: "Senders get 503"}
