# A database that replicates DDL, so no statement has ON CLUSTER.
exporters:
  typehouse:
    endpoint: tcp://localhost:9000
    database: otel
    database_engine:
      name: Replicated
      params: "'/clickhouse/databases/otel', '{shard}', '{replica}'"
    create_views: false
