# A gateway: receives OTLP from agents and stores it in ClickHouse.
# Run it with GOMEMLIMIT=1200MiB and 2 GiB of memory.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDR:-localhost:4317}
        max_recv_msg_size_mib: 32 # exceeds the agent's maximum request size, because the agent drops a rejected request
        keepalive:
          server_parameters:
            max_connection_age: 5m # so that agents discover new replicas
      http:
        endpoint: ${env:OTLP_HTTP_ADDR:-localhost:4318}

processors:
  memory_limiter:
    check_interval: 250ms
    limit_mib: 1500
    spike_limit_mib: 300

exporters:
  typehouse:
    endpoint: ${env:CLICKHOUSE_ADDR:-localhost:9000}
    database: ${env:CLICKHOUSE_DATABASE:-otel}
    username: ${env:CLICKHOUSE_USER:-}
    password: ${env:CLICKHOUSE_PASSWORD:-}
    wal:
      directory: ${env:QUEUE_DIR:-.data/gateway-queue}
      fsync: always # acknowledged requests also survive a power failure
    sending_queue:
      storage: file_storage # needed only to drain the queue after an upgrade from 0.1.0

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-.data/gateway-queue}
    create_directory: true
    fsync: true
  health_check: # reports only this process, so a downstream outage causes no restart
    endpoint: ${env:HEALTH_ADDR:-localhost:13133}

service:
  extensions: [file_storage, health_check]
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: ${env:METRICS_HOST:-localhost}
                port: ${env:METRICS_PORT:-8888}
                without_scope_info: true
                without_type_suffix: true
                without_units: true
  pipelines:
    traces:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [typehouse]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [typehouse]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [typehouse]
