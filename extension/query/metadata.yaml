type: typehouse_query
display_name: Typehouse Query Extension
description: Serves telemetry stored by Typehouse through an HTTP API and Jaeger's remote storage API.
github_project: typehouse/typehouse

status:
  class: extension
  disable_codecov_badge: true
  stability:
    beta: [extension]

tests:
  config:
    clickhouse:
      endpoint: 127.0.0.1:1
    http:
      endpoint: 127.0.0.1:0
