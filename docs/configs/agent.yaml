# An agent: receives OTLP from the applications on its host and forwards it to the gateway.
# Run it with GOMEMLIMIT=320MiB and 512 MiB of memory.
receivers:
  otlp:
    protocols:
      grpc:
        endpoint: ${env:OTLP_GRPC_ADDR:-localhost:4317}
      http:
        endpoint: ${env:OTLP_HTTP_ADDR:-localhost:4318}

processors:
  memory_limiter:
    check_interval: 250ms
    limit_mib: 400
    spike_limit_mib: 80

exporters:
  otlp_grpc:
    endpoint: ${env:GATEWAY_ADDR:-typehouse-gateway:4317}
    tls:
      insecure: true # for a private network; docs/deploy.md shows TLS
    timeout: 1m # a request that times out is resent, and may be stored twice
    retry_on_failure:
      initial_interval: 1s
      max_interval: 10s
      max_elapsed_time: 0s # retry indefinitely
    sending_queue:
      storage: file_storage
      sizer: bytes
      queue_size: 268435456 # 256 MiB per signal
      # At startup this queue deletes its in-flight requests before it re-enqueues them. With one
      # consumer and no batch, only one request for each signal is at risk. See docs/deploy.md.
      num_consumers: 1

extensions:
  file_storage:
    directory: ${env:QUEUE_DIR:-.data/agent-queue}
    create_directory: true
    fsync: true # acknowledged requests also survive a power failure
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
      exporters: [otlp_grpc]
    metrics:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc]
    logs:
      receivers: [otlp]
      processors: [memory_limiter]
      exporters: [otlp_grpc]
