# The Typehouse distribution. `make build` passes this file to the OpenTelemetry Collector Builder.
dist:
  name: otelcol-typehouse
  description: OpenTelemetry Collector with the Typehouse exporter
  version: 0.1.0
  output_path: ./.build

receivers:
  - gomod: go.opentelemetry.io/collector/receiver/otlpreceiver v0.166.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/receiver/kafkareceiver v0.165.1

processors:
  - gomod: go.opentelemetry.io/collector/processor/memorylimiterprocessor v0.166.0
  - gomod: go.opentelemetry.io/collector/processor/batchprocessor v0.166.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/filterprocessor v0.165.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/processor/transformprocessor v0.165.0

exporters:
  - gomod: github.com/typehouse/typehouse v0.0.0
    import: github.com/typehouse/typehouse/exporter
    name: typehouseexporter
    path: .
  - gomod: go.opentelemetry.io/collector/exporter/otlpexporter v0.166.0
  - gomod: go.opentelemetry.io/collector/exporter/debugexporter v0.166.0

extensions:
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/healthcheckextension v0.166.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/storage/filestorage v0.166.0
  - gomod: github.com/open-telemetry/opentelemetry-collector-contrib/extension/basicauthextension v0.166.0
  - gomod: github.com/typehouse/typehouse v0.0.0
    import: github.com/typehouse/typehouse/extension/metricjson
    path: .
  - gomod: github.com/typehouse/typehouse v0.0.0
    import: github.com/typehouse/typehouse/extension/replicator
    path: .
  - gomod: github.com/typehouse/typehouse v0.0.0
    import: github.com/typehouse/typehouse/extension/query
    path: .

providers:
  - gomod: go.opentelemetry.io/collector/confmap/provider/envprovider v1.72.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/fileprovider v1.72.0
  - gomod: go.opentelemetry.io/collector/confmap/provider/yamlprovider v1.72.0
