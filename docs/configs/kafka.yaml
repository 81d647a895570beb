# A collector that stores JSON metric messages from Kafka and serves them at /api/v1/metrics.
receivers:
  kafka:
    brokers: ["${env:KAFKA_BROKER:-localhost:9092}"]
    group_id: typehouse
    metrics:
      topics: ["${env:KAFKA_TOPIC:-ferris.metrics}"]
      encoding: metric_json_encoding
    initial_offset: earliest # a new consumer group reads the existing messages
    message_marking:
      after: true # an offset is committed only once the write-ahead log has the message
      on_error: false # retry the message while the queue is full
      on_permanent_error: true # skip a message that can never be stored
    error_backoff:
      enabled: true
      initial_interval: 200ms
      max_interval: 10s
      multiplier: 2
      max_elapsed_time: 0s # retry indefinitely

exporters:
  typehouse:
    endpoint: ${env:CLICKHOUSE_ADDR:-localhost:9000}
    database: ${env:CLICKHOUSE_DATABASE:-otel}
    wal:
      directory: ${env:QUEUE_DIR:-.data/kafka-queue}
      fsync: always # messages whose offsets are committed also survive a power failure
    sending_queue:
      storage: file_storage # needed only to drain the queue after an upgrade from 0.1.0

extensions:
  metric_json_encoding:
  file_storage:
    directory: ${env:QUEUE_DIR:-.data/kafka-queue}
    create_directory: true
    fsync: true
  typehouse_query:
    clickhouse:
      endpoint: ${env:CLICKHOUSE_ADDR:-localhost:9000}
      database: ${env:CLICKHOUSE_DATABASE:-otel}
    http:
      endpoint: ${env:QUERY_ADDR:-localhost:4380}

service:
  extensions: [metric_json_encoding, file_storage, typehouse_query]
  pipelines:
    metrics:
      receivers: [kafka]
      exporters: [typehouse]
