# Prometheus alert rules for the Typehouse exporter. See ../monitoring.md.
# A counter has no series before its first increment, so `x unless x offset 10m` detects that increment.
groups:
  - name: typehouse
    rules:
      - alert: TypehouseWritesStopped
        expr: >-
          otelcol_typehouse_queue_oldest_item_age > 0
          and changes(otelcol_typehouse_last_insert_time[5m]) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has stored no {{ $labels.data_type }} for 5 minutes, and has data queued."
          description: Read the collector's log, or run `typehouse doctor`.
      - alert: TypehouseQueueLagging
        expr: otelcol_typehouse_queue_oldest_item_age > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The oldest queued {{ $labels.data_type }} of {{ $labels.instance }} arrived {{ $value | humanizeDuration }} ago."
          description: Check the insert latency and the retries. If inserts succeed, raise sending_queue::num_consumers or add capacity to ClickHouse.
      - alert: TypehouseQueueNearlyFull
        expr: otelcol_exporter_queue_size{exporter=~"typehouse.*"} / otelcol_exporter_queue_capacity > 0.8
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.data_type }} queue of {{ $labels.instance }} is {{ $value | humanizePercentage }} full."
          description: A full queue refuses requests. Restore writes, or raise sending_queue::queue_size.
      - alert: TypehouseRefusingRequests
        expr: >-
          increase(otelcol_exporter_enqueue_failed_spans{exporter=~"typehouse.*"}[5m]) > 0
          or increase(otelcol_exporter_enqueue_failed_metric_points{exporter=~"typehouse.*"}[5m]) > 0
          or increase(otelcol_exporter_enqueue_failed_log_records{exporter=~"typehouse.*"}[5m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses data, because its queue or its disk is full."
          description: Senders retry only until their own queues are full. Restore writes, or free disk space.
      - alert: TypehouseRetrying
        expr: increase(otelcol_typehouse_retries[2m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Inserts of {{ $labels.instance }} have been failing for 10 minutes, with the cause {{ $labels.cause }}."
          description: The collector's log has the error and its fix.
      - alert: TypehouseDroppingData
        expr: >-
          increase(otelcol_typehouse_dropped_items[10m]) > 0
          or (otelcol_typehouse_dropped_items unless otelcol_typehouse_dropped_items offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} dropped items, with the cause {{ $labels.cause }}."
          description: docs/monitoring.md explains each cause. The collector's log has an example item.
      - alert: TypehouseQueueCorrupt
        expr: >-
          increase(otelcol_typehouse_queue_corrupt_records[10m]) > 0
          or (otelcol_typehouse_queue_corrupt_records unless otelcol_typehouse_queue_corrupt_records offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.data_type }} queue of {{ $labels.instance }} had damaged records."
          description: The collector's log names the file. Check the disk, and set wal::fsync to always if power can fail.
      - alert: TypehousePossibleDuplicates
        expr: >-
          increase(otelcol_typehouse_possible_duplicates[10m]) > 0
          or (otelcol_typehouse_possible_duplicates unless otelcol_typehouse_possible_duplicates offset 10m)
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} resent {{ $labels.data_type }} that may already have been stored."
          description: This follows a failover, or a ClickHouse crash if the user lacks SELECT. The collector's log has the reason.
