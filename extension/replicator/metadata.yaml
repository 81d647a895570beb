type: typehouse_replicator
display_name: Typehouse Replicator Extension
description: Loads custom ClickHouse tables from S3 and DynamoDB.
scope_name: github.com/typehouse/typehouse/extension/replicator
github_project: typehouse/typehouse

status:
  class: extension
  disable_codecov_badge: true
  stability:
    beta: [extension]

attributes:
  source:
    description: The mapping's source, as s3://bucket/prefix or dynamodb://table.
    type: string
  state:
    description: The state of the failure, which is failed, retrying or overwritten.
    type: string
  table:
    description: The mapping's target table, as database.table.
    type: string

telemetry:
  metrics:
    replicator_failed_polls:
      enabled: true
      stability: beta
      description: Polls that failed before they had loaded all new input.
      unit: "{poll}"
      attributes: [source, table]
      sum:
        value_type: int
        monotonic: true
    replicator_failures:
      enabled: true
      stability: beta
      description: Objects and items written to the errors table.
      unit: "{failure}"
      attributes: [source, state, table]
      sum:
        value_type: int
        monotonic: true
    replicator_lag:
      enabled: true
      stability: beta
      description: Time since the start of this collector's last successful poll, or since the collector started if none has succeeded.
      unit: s
      attributes: [source, table]
      gauge:
        value_type: double
        async: true
    replicator_rows:
      enabled: true
      stability: beta
      description: Rows committed, including those that mark an item as deleted.
      unit: "{row}"
      attributes: [source, table]
      sum:
        value_type: int
        monotonic: true

tests:
  config:
    clickhouse:
      endpoint: 127.0.0.1:1
    aws:
      endpoint: http://127.0.0.1:1
      access_key_id: id
      secret_access_key: secret
    s3:
      - {bucket: ci, table: runs}
