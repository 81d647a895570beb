type: metric_json_encoding
display_name: Metric JSON Encoding Extension
description: Turns JSON messages with a metric_key, a metric_value and an update_time into gauge points.
scope_name: github.com/typehouse/typehouse/extension/metricjson
github_project: typehouse/typehouse

status:
  class: extension
  disable_codecov_badge: true
  stability:
    beta: [extension]

attributes:
  cause:
    description: Why the message was skipped.
    type: string

telemetry:
  metrics:
    metric_json_bad_messages:
      enabled: true
      stability: beta
      description: Messages that were skipped. Each element of an array counts as one.
      unit: "{message}"
      attributes: [cause]
      sum:
        value_type: int
        monotonic: true
