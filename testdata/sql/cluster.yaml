# Shards with no replicas.
exporters:
  typehouse:
    endpoint: tcp://localhost:9000
    database: otel
    cluster_name: main
    create_views: false
