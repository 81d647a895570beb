# Shards and replicas, with every migration enabled.
exporters:
  typehouse:
    endpoint: tcp://localhost:9000
    database: my-db
    cluster_name: ch-cluster
    table_engine:
      name: ReplicatedMergeTree
      params: "'/clickhouse/tables/{shard}/{database}/{table}', '{replica}'"
    retention_days: {rollup: 400}
    cold_storage: {policy: tiered, volume: cold, after_days: 7}
    promoted_attributes: [{key: http.response.status_code, type: int}]
