# A collector that receives OTLP on localhost, stores it in a local ClickHouse, and serves the read API.
# `make run` uses this file and sets the variables.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDR:-localhost:4317}
      http:
        endpoint: ${env:OTLP_HTTP_ADDR:-localhost:4318}

exporters:
  typehouse:
    endpoint: ${env:CLICKHOUSE_ADDR:-localhost:9000}
    database: otel
    wal:
      directory: ${env:QUEUE_DIR:-.data/queue}
    sending_queue:
      storage: file_storage # needed only to drain the queue after an upgrade from 0.1.0

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-.data/queue}
    create_directory: true
  typehouse_query:
    clickhouse:
      endpoint: ${env:CLICKHOUSE_ADDR:-localhost:9000}
      database: otel
    http:
      endpoint: ${env:QUERY_ADDR:-localhost:4380}
    grpc: # for Jaeger
      endpoint: ${env:JAEGER_STORAGE_ADDR:-localhost:17271}

service:
  extensions: [file_storage, typehouse_query]
  telemetry:
    metrics:
      level: none # so that this collector does not bind port 8888
  pipelines:
    traces:
      receivers: [otlp]
      exporters: [typehouse]
    metrics:
      receivers: [otlp]
      exporters: [typehouse]
    logs:
      receivers: [otlp]
      exporters: [typehouse]
