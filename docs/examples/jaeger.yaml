# For Jaeger v2, not for the Typehouse collector: jaeger --config jaeger.yaml
# It serves Jaeger's UI and API from the traces that Typehouse has stored, and receives no spans.
extensions:
  jaeger_storage:
    backends:
      typehouse:
        grpc:
          endpoint: ${env:JAEGER_STORAGE_ADDR:-localhost:17271}
          tls: {insecure: true}
  jaeger_query:
    storage: {traces: typehouse}
    http:
      endpoint: ${env:JAEGER_HTTP_ADDR:-localhost:16686}
    grpc:
      endpoint: ${env:JAEGER_GRPC_ADDR:-localhost:16685}

receivers:
  nop:
exporters:
  nop:

service:
  extensions: [jaeger_storage, jaeger_query]
  telemetry:
    metrics:
      level: none # so that Jaeger does not bind port 8888
  pipelines:
    traces: {receivers: [nop], exporters: [nop]}
