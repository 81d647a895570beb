CREATE TABLE otel.query_metric_updates
(
    `query_id` String CODEC(ZSTD(1)),
    `arrived` DateTime64(9, 'UTC') DEFAULT now64(9) CODEC(ZSTD(1)),
    `position` UInt32 CODEC(T64, ZSTD(1)),
    `update_id` UInt64 CODEC(NONE),
    `first_arrived` Nullable(DateTime64(9, 'UTC')) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_type` Enum8('DISTRIBUTED' = 0, 'COMPLETE' = 1) CODEC(ZSTD(1)),
    `user` LowCardinality(Nullable(String)) CODEC(ZSTD(1)),
    `create_date` Nullable(Int64) CODEC(ZSTD(1)),
    `last_updated` Nullable(Int64) CODEC(ZSTD(1)),
    `body` String CODEC(ZSTD(1)),
    INDEX by_query_id query_id TYPE bloom_filter(0.001) GRANULARITY 1
)
ENGINE = MergeTree
PARTITION BY (retention_days, if((retention_days >= 1) AND (retention_days <= 14), toDate(arrived), toMonday(arrived)))
ORDER BY (query_id, arrived)
TTL toDateTime64(arrived, 0, 'UTC') + toIntervalDay(retention_days + 1) WHERE retention_days > 0
SETTINGS index_granularity = 1024, ttl_only_drop_parts = 1
COMMENT 'typehouse';

CREATE TABLE otel.replicator_checkpoints
(
    `target` String,
    `source` String,
    `time` DateTime64(6, 'UTC') DEFAULT now64(6),
    `position` String,
    `version` UInt64
)
ENGINE = ReplacingMergeTree(version)
ORDER BY (target, source)
SETTINGS index_granularity = 8192
COMMENT 'typehouse';

CREATE TABLE otel.replicator_errors
(
    `target` String,
    `source` String,
    `time` DateTime64(6, 'UTC') DEFAULT now64(6),
    `key` String,
    `state` LowCardinality(String),
    `cause` String,
    `content` String,
    `version` UInt64,
    `cleared` UInt8
)
ENGINE = ReplacingMergeTree(version, cleared)
ORDER BY (target, source, key)
SETTINGS index_granularity = 8192
COMMENT 'typehouse';

CREATE TABLE otel.replicator_objects
(
    `target` String,
    `source` String,
    `time` DateTime64(6, 'UTC') DEFAULT now64(6),
    `table_id` String,
    `bucket` String,
    `key` String,
    `etag` String
)
ENGINE = MergeTree
ORDER BY (target, table_id, bucket, key)
SETTINGS index_granularity = 1024
COMMENT 'typehouse';

CREATE TABLE otel.replicator_polls
(
    `target` String,
    `source` String,
    `time` DateTime64(6, 'UTC') DEFAULT now64(6),
    `failed` UInt8,
    `cause` String,
    `seconds` Float64
)
ENGINE = ReplacingMergeTree(time)
ORDER BY (target, source, failed)
SETTINGS index_granularity = 8192
COMMENT 'typehouse';
