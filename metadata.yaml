type: typehouse
display_name: Typehouse Exporter
description: Stores traces, metrics and logs in ClickHouse with every type and field intact.
scope_name: github.com/typehouse/typehouse/exporter
github_project: typehouse/typehouse

status:
  class: exporter
  disable_codecov_badge: true
  stability:
    beta: [traces, metrics, logs]

sending_queue:
  support: has_overrides
  overrides:
    enabled: true
    sizer: bytes
    queue_size: 268435456
    num_consumers: 4
    batch:
      enabled: true
      flush_timeout: 1s
      sizer: items
      min_size: 50000

attributes:
  cause:
    description: Why an INSERT was retried, or why items were dropped.
    type: string
  data_type:
    description: The signal, which is traces, metrics or logs.
    type: string
  exporter:
    description: The exporter's id in the configuration.
    type: string
  result:
    description: Whether the series was in the cache of stored series.
    type: string
    enum: [hit, miss]
  table:
    description: The table that was written to.
    type: string

telemetry:
  metrics:
    typehouse_dropped_items:
      enabled: true
      stability: beta
      description: Spans, points and log records that will never be stored.
      unit: "{item}"
      attributes: [cause, exporter]
      sum:
        value_type: int
        monotonic: true
    typehouse_insert_duration:
      enabled: true
      stability: beta
      description: Duration of each successful INSERT.
      unit: s
      attributes: [exporter, table]
      histogram:
        value_type: double
        bucket_boundaries: [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60]
    typehouse_inserted_bytes:
      enabled: true
      stability: beta
      description: Size of the stored rows before compression, each with its resource and scope.
      unit: By
      attributes: [exporter, table]
      sum:
        value_type: int
        monotonic: true
    typehouse_inserted_rows:
      enabled: true
      stability: beta
      description: Rows that ClickHouse confirmed.
      unit: "{row}"
      attributes: [exporter, table]
      sum:
        value_type: int
        monotonic: true
    typehouse_last_insert_time:
      enabled: true
      stability: beta
      description: Unix time of the latest INSERT that ClickHouse confirmed, or 0 if there has been none since the start.
      unit: s
      attributes: [data_type, exporter]
      gauge:
        value_type: double
        async: true
    typehouse_possible_duplicates:
      enabled: true
      stability: beta
      description: Items that were sent under a new deduplication token although they may already be stored.
      unit: "{item}"
      attributes: [data_type, exporter]
      sum:
        value_type: int
        monotonic: true
    typehouse_queue_corrupt_records:
      enabled: true
      stability: beta
      description: Records of the write-ahead log that were torn, missing or corrupt.
      unit: "{record}"
      attributes: [data_type, exporter]
      sum:
        value_type: int
        monotonic: true
    typehouse_queue_oldest_item_age:
      enabled: true
      stability: beta
      description: Time since the oldest item in the queue arrived, or 0 if the queue is empty.
      unit: s
      attributes: [data_type, exporter]
      gauge:
        value_type: double
        async: true
    typehouse_retries:
      enabled: true
      stability: beta
      description: Failed attempts that were retried.
      unit: "{attempt}"
      attributes: [cause, exporter]
      sum:
        value_type: int
        monotonic: true
    typehouse_series_cache_lookups:
      enabled: true
      stability: beta
      description: Points whose series was cached (hit), and series that had to be written (miss).
      unit: "{lookup}"
      attributes: [exporter, result]
      sum:
        value_type: int
        monotonic: true

tests:
  config:
    # No server listens here: the exporter must start and stop without a server.
    endpoint: tcp://127.0.0.1:1
    retry_on_failure:
      enabled: false
    wal:
      enabled: false
