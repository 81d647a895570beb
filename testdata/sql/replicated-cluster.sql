CREATE DATABASE IF NOT EXISTS `my-db` ON CLUSTER `ch-cluster`;

CREATE TABLE IF NOT EXISTS `my-db`.`schema_migrations_local` ON CLUSTER `ch-cluster` (
    `version` UInt32 CODEC(ZSTD(1)),
    `name` String CODEC(ZSTD(1)),
    `state` Enum8('applied' = 0, 'reversed' = 1) CODEC(ZSTD(1)),
    `checksum` UInt64 CODEC(ZSTD(1)),
    `changed_at` DateTime64(9, 'UTC') CODEC(ZSTD(1))
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
ORDER BY (version, changed_at)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`schema_migrations` ON CLUSTER `ch-cluster` (
    `version` UInt32,
    `name` String,
    `state` Enum8('applied' = 0, 'reversed' = 1),
    `checksum` UInt64,
    `changed_at` DateTime64(9, 'UTC')
)
ENGINE = Distributed('ch-cluster', 'my-db', 'schema_migrations_local', version)
COMMENT 'typehouse';

-- Migration 1, tables: backward
-- 
-- DROP TABLE IF EXISTS `my-db`.`metrics` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metrics_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_rollup_hourly` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_meta_values` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_meta` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_summaries` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_exponential_histograms` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_histograms` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_points` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_series` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`logs` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`spans` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_meta_values_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_meta_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_series_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`logs_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`spans_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`schema_migrations` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`schema_migrations_local` ON CLUSTER `ch-cluster` SYNC

-- Migration 1, tables: forward
CREATE TABLE IF NOT EXISTS `my-db`.`spans_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `service_name` LowCardinality(String) CODEC(ZSTD(1)),
    `resource_str_attributes` Array(Tuple(key LowCardinality(String), value LowCardinality(String))) CODEC(ZSTD(3)),
    `resource_int_attributes` Array(Tuple(key LowCardinality(String), value Int64)) CODEC(ZSTD(3)),
    `resource_double_attributes` Array(Tuple(key LowCardinality(String), value Float64)) CODEC(ZSTD(3)),
    `resource_bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)) CODEC(ZSTD(3)),
    `resource_complex_attributes` Array(Tuple(key LowCardinality(String), text LowCardinality(String), value LowCardinality(String))) CODEC(ZSTD(1)),
    `resource_dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `resource_schema_url` LowCardinality(String) CODEC(ZSTD(1)),
    `resource_entity_refs` String CODEC(ZSTD(1)),
    `scope_name` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_version` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_attributes` String CODEC(ZSTD(1)),
    `scope_dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `scope_schema_url` LowCardinality(String) CODEC(ZSTD(1)),
    `timestamp` DateTime64(9, 'UTC') CODEC(GCD, Delta(8), ZSTD(1)),
    `span_name` LowCardinality(String) CODEC(ZSTD(1)),
    `duration_ns` UInt64 CODEC(GCD, T64, ZSTD(1)),
    `trace_id` FixedString(16) CODEC(ZSTD(1)),
    `span_id` FixedString(8) CODEC(NONE),
    `parent_span_id` FixedString(8) CODEC(ZSTD(1)),
    `trace_state` String CODEC(ZSTD(1)),
    `flags` UInt32 CODEC(ZSTD(1)),
    `kind` Int32 CODEC(ZSTD(1)),
    `status_code` Int32 CODEC(ZSTD(1)),
    `status_message` String CODEC(ZSTD(1)),
    `str_attributes` Array(Tuple(key LowCardinality(String), value String)) CODEC(ZSTD(3)),
    `int_attributes` Array(Tuple(key LowCardinality(String), value Int64)) CODEC(ZSTD(3)),
    `double_attributes` Array(Tuple(key LowCardinality(String), value Float64)) CODEC(ZSTD(3)),
    `bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)) CODEC(ZSTD(3)),
    `complex_attributes` Array(Tuple(key LowCardinality(String), text String, value String)) CODEC(ZSTD(1)),
    `dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `events` Array(Tuple(timestamp DateTime64(9, 'UTC'), name LowCardinality(String), dropped_attributes_count UInt32)) CODEC(Delta(8), ZSTD(1)),
    `event_str_attributes` Array(Array(Tuple(key LowCardinality(String), value String))) CODEC(ZSTD(3)),
    `event_int_attributes` Array(Array(Tuple(key LowCardinality(String), value Int64))) CODEC(ZSTD(3)),
    `event_double_attributes` Array(Array(Tuple(key LowCardinality(String), value Float64))) CODEC(ZSTD(3)),
    `event_bool_attributes` Array(Array(Tuple(key LowCardinality(String), value Bool))) CODEC(ZSTD(3)),
    `event_complex_attributes` Array(Array(Tuple(key LowCardinality(String), text String, value String))) CODEC(ZSTD(1)),
    `dropped_events_count` UInt32 CODEC(ZSTD(1)),
    `links` Array(Tuple(trace_id FixedString(16), span_id FixedString(8), trace_state String, flags UInt32, attributes String, dropped_attributes_count UInt32)) CODEC(ZSTD(1)),
    `dropped_links_count` UInt32 CODEC(ZSTD(1)),
    `exact_times` String CODEC(ZSTD(1)),
    `attr_str` ALIAS CAST(str_attributes, 'Map(LowCardinality(String), String)'),
    `attr_int` ALIAS CAST(int_attributes, 'Map(LowCardinality(String), Int64)'),
    `attr_double` ALIAS CAST(double_attributes, 'Map(LowCardinality(String), Float64)'),
    `attr_bool` ALIAS CAST(bool_attributes, 'Map(LowCardinality(String), Bool)'),
    `resource_str` ALIAS CAST(resource_str_attributes, 'Map(LowCardinality(String), LowCardinality(String))'),
    `resource_int` ALIAS CAST(resource_int_attributes, 'Map(LowCardinality(String), Int64)'),
    `resource_double` ALIAS CAST(resource_double_attributes, 'Map(LowCardinality(String), Float64)'),
    `resource_bool` ALIAS CAST(resource_bool_attributes, 'Map(LowCardinality(String), Bool)'),
    INDEX by_duration duration_ns TYPE minmax GRANULARITY 1,
    INDEX by_trace_id trace_id TYPE bloom_filter(0.025) GRANULARITY 1,
    INDEX by_trace_hex if(empty(trace_id), '', lower(hex(trace_id))) TYPE bloom_filter(0.025) GRANULARITY 1,
    INDEX by_attr_str mapValues(attr_str) TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_resource_str mapValues(resource_str) TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, toDate32(timestamp))
ORDER BY (tenant, service_name, span_name, timestamp)
TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`logs_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `service_name` LowCardinality(String) CODEC(ZSTD(1)),
    `resource_str_attributes` Array(Tuple(key LowCardinality(String), value LowCardinality(String))) CODEC(ZSTD(3)),
    `resource_int_attributes` Array(Tuple(key LowCardinality(String), value Int64)) CODEC(ZSTD(3)),
    `resource_double_attributes` Array(Tuple(key LowCardinality(String), value Float64)) CODEC(ZSTD(3)),
    `resource_bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)) CODEC(ZSTD(3)),
    `resource_complex_attributes` Array(Tuple(key LowCardinality(String), text LowCardinality(String), value LowCardinality(String))) CODEC(ZSTD(1)),
    `resource_dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `resource_schema_url` LowCardinality(String) CODEC(ZSTD(1)),
    `resource_entity_refs` String CODEC(ZSTD(1)),
    `scope_name` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_version` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_attributes` String CODEC(ZSTD(1)),
    `scope_dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `scope_schema_url` LowCardinality(String) CODEC(ZSTD(1)),
    `timestamp` DateTime64(9, 'UTC') CODEC(GCD, Delta(8), ZSTD(1)),
    `observed_timestamp` DateTime64(9, 'UTC') CODEC(Delta(8), ZSTD(1)),
    `trace_id` FixedString(16) CODEC(ZSTD(1)),
    `span_id` FixedString(8) CODEC(ZSTD(1)),
    `flags` UInt32 CODEC(ZSTD(1)),
    `severity_number` Int32 CODEC(T64, ZSTD(1)),
    `severity_text` LowCardinality(String) CODEC(ZSTD(1)),
    `event_name` LowCardinality(String) CODEC(ZSTD(1)),
    `body_type` Enum8('empty' = 0, 'str' = 1, 'int' = 2, 'double' = 3, 'bool' = 4, 'map' = 5, 'slice' = 6, 'bytes' = 7) CODEC(ZSTD(1)),
    `body` String CODEC(ZSTD(1)),
    `body_value` String CODEC(ZSTD(1)),
    `str_attributes` Array(Tuple(key LowCardinality(String), value String)) CODEC(ZSTD(3)),
    `int_attributes` Array(Tuple(key LowCardinality(String), value Int64)) CODEC(ZSTD(3)),
    `double_attributes` Array(Tuple(key LowCardinality(String), value Float64)) CODEC(ZSTD(3)),
    `bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)) CODEC(ZSTD(3)),
    `complex_attributes` Array(Tuple(key LowCardinality(String), text String, value String)) CODEC(ZSTD(1)),
    `dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `exact_times` String CODEC(ZSTD(1)),
    `attr_str` ALIAS CAST(str_attributes, 'Map(LowCardinality(String), String)'),
    `attr_int` ALIAS CAST(int_attributes, 'Map(LowCardinality(String), Int64)'),
    `attr_double` ALIAS CAST(double_attributes, 'Map(LowCardinality(String), Float64)'),
    `attr_bool` ALIAS CAST(bool_attributes, 'Map(LowCardinality(String), Bool)'),
    `resource_str` ALIAS CAST(resource_str_attributes, 'Map(LowCardinality(String), LowCardinality(String))'),
    `resource_int` ALIAS CAST(resource_int_attributes, 'Map(LowCardinality(String), Int64)'),
    `resource_double` ALIAS CAST(resource_double_attributes, 'Map(LowCardinality(String), Float64)'),
    `resource_bool` ALIAS CAST(resource_bool_attributes, 'Map(LowCardinality(String), Bool)'),
    INDEX by_time timestamp TYPE minmax GRANULARITY 1,
    INDEX by_token lower(body) TYPE text(tokenizer = 'splitByNonAlpha'),
    INDEX by_trace_id trace_id TYPE bloom_filter(0.025) GRANULARITY 1,
    INDEX by_trace_hex if(empty(trace_id), '', lower(hex(trace_id))) TYPE bloom_filter(0.025) GRANULARITY 1,
    INDEX by_attr_str mapValues(attr_str) TYPE bloom_filter(0.01) GRANULARITY 1,
    INDEX by_resource_str mapValues(resource_str) TYPE bloom_filter(0.01) GRANULARITY 1
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, toDate32(timestamp))
ORDER BY (tenant, intDiv(toUnixTimestamp64Second(timestamp), 300), service_name, timestamp)
TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_series_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `service_name` LowCardinality(String) CODEC(ZSTD(1)),
    `resource_str_attributes` Array(Tuple(key LowCardinality(String), value LowCardinality(String))) CODEC(ZSTD(3)),
    `resource_int_attributes` Array(Tuple(key LowCardinality(String), value Int64)) CODEC(ZSTD(3)),
    `resource_double_attributes` Array(Tuple(key LowCardinality(String), value Float64)) CODEC(ZSTD(3)),
    `resource_bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)) CODEC(ZSTD(3)),
    `resource_complex_attributes` Array(Tuple(key LowCardinality(String), text LowCardinality(String), value LowCardinality(String))) CODEC(ZSTD(1)),
    `resource_dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `resource_schema_url` LowCardinality(String) CODEC(ZSTD(1)),
    `resource_entity_refs` String CODEC(ZSTD(1)),
    `scope_name` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_version` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_attributes` String CODEC(ZSTD(1)),
    `scope_dropped_attributes_count` UInt32 CODEC(ZSTD(1)),
    `scope_schema_url` LowCardinality(String) CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `metric_type` Enum8('empty' = 0, 'gauge' = 1, 'sum' = 2, 'histogram' = 3, 'exponential_histogram' = 4, 'summary' = 5) CODEC(ZSTD(1)),
    `unit` LowCardinality(String) CODEC(ZSTD(1)),
    `description` LowCardinality(String) CODEC(ZSTD(1)),
    `temporality` Int32 CODEC(ZSTD(1)),
    `is_monotonic` Bool CODEC(ZSTD(1)),
    `metadata` String CODEC(ZSTD(1)),
    `record_meta` Bool CODEC(ZSTD(1)),
    `day` Date32 CODEC(ZSTD(1)),
    `series_id` UInt64 CODEC(ZSTD(1)),
    `str_attributes` Array(Tuple(key LowCardinality(String), value String)) CODEC(ZSTD(3)),
    `int_attributes` Array(Tuple(key LowCardinality(String), value Int64)) CODEC(ZSTD(3)),
    `double_attributes` Array(Tuple(key LowCardinality(String), value Float64)) CODEC(ZSTD(3)),
    `bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)) CODEC(ZSTD(3)),
    `complex_attributes` Array(Tuple(key LowCardinality(String), text String, value String)) CODEC(ZSTD(1)),
    `attr_str` ALIAS CAST(str_attributes, 'Map(LowCardinality(String), String)'),
    `attr_int` ALIAS CAST(int_attributes, 'Map(LowCardinality(String), Int64)'),
    `attr_double` ALIAS CAST(double_attributes, 'Map(LowCardinality(String), Float64)'),
    `attr_bool` ALIAS CAST(bool_attributes, 'Map(LowCardinality(String), Bool)'),
    `resource_str` ALIAS CAST(resource_str_attributes, 'Map(LowCardinality(String), LowCardinality(String))'),
    `resource_int` ALIAS CAST(resource_int_attributes, 'Map(LowCardinality(String), Int64)'),
    `resource_double` ALIAS CAST(resource_double_attributes, 'Map(LowCardinality(String), Float64)'),
    `resource_bool` ALIAS CAST(resource_bool_attributes, 'Map(LowCardinality(String), Bool)')
)
ENGINE = ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, (day - (toDayOfWeek(day) - 1)))
ORDER BY (tenant, metric_name, series_id, day)
TTL (day - (toDayOfWeek(day) - 1)) + 8 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `timestamp` DateTime64(9, 'UTC') CODEC(GCD, Delta(8), ZSTD(1)),
    `series_id` UInt64 CODEC(ZSTD(1)),
    `start_timestamp` DateTime64(9, 'UTC') CODEC(Delta(8), ZSTD(1)),
    `flags` UInt32 CODEC(ZSTD(1)),
    `value_type` Enum8('empty' = 0, 'int' = 1, 'double' = 2) CODEC(ZSTD(1)),
    `int_value` Int64 CODEC(Delta(8), ZSTD(1)),
    `double_value` Float64 CODEC(ZSTD(1)),
    `rollup_days` UInt16 CODEC(ZSTD(1)),
    `exemplars` Array(Tuple(timestamp DateTime64(9, 'UTC'), value_type Enum8('empty' = 0, 'int' = 1, 'double' = 2), int_value Int64, double_value Float64, trace_id FixedString(16), span_id FixedString(8), attributes String)) CODEC(ZSTD(1)),
    `exact_times` String CODEC(ZSTD(1)),
    `value` ALIAS multiIf(bitTest(flags, 0), NULL, value_type = 'int', toFloat64(int_value), value_type = 'double', double_value, NULL)
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, toDate32(timestamp))
ORDER BY (tenant, metric_name, series_id, timestamp)
TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 20,
    min_compress_block_size = 262144
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `timestamp` DateTime64(9, 'UTC') CODEC(GCD, Delta(8), ZSTD(1)),
    `series_id` UInt64 CODEC(ZSTD(1)),
    `start_timestamp` DateTime64(9, 'UTC') CODEC(Delta(8), ZSTD(1)),
    `flags` UInt32 CODEC(ZSTD(1)),
    `count` UInt64 CODEC(Delta(8), ZSTD(1)),
    `sum` Nullable(Float64) CODEC(ZSTD(1)),
    `min` Nullable(Float64) CODEC(ZSTD(1)),
    `max` Nullable(Float64) CODEC(ZSTD(1)),
    `bucket_counts` Array(UInt64) CODEC(ZSTD(1)),
    `explicit_bounds` Array(Float64) CODEC(ZSTD(1)),
    `exemplars` Array(Tuple(timestamp DateTime64(9, 'UTC'), value_type Enum8('empty' = 0, 'int' = 1, 'double' = 2), int_value Int64, double_value Float64, trace_id FixedString(16), span_id FixedString(8), attributes String)) CODEC(ZSTD(1)),
    `exact_times` String CODEC(ZSTD(1))
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, toDate32(timestamp))
ORDER BY (tenant, metric_name, series_id, timestamp)
TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 20,
    min_compress_block_size = 262144
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `timestamp` DateTime64(9, 'UTC') CODEC(GCD, Delta(8), ZSTD(1)),
    `series_id` UInt64 CODEC(ZSTD(1)),
    `start_timestamp` DateTime64(9, 'UTC') CODEC(Delta(8), ZSTD(1)),
    `flags` UInt32 CODEC(ZSTD(1)),
    `count` UInt64 CODEC(Delta(8), ZSTD(1)),
    `sum` Nullable(Float64) CODEC(ZSTD(1)),
    `min` Nullable(Float64) CODEC(ZSTD(1)),
    `max` Nullable(Float64) CODEC(ZSTD(1)),
    `scale` Int32 CODEC(ZSTD(1)),
    `zero_count` UInt64 CODEC(ZSTD(1)),
    `zero_threshold` Float64 CODEC(ZSTD(1)),
    `positive_offset` Int32 CODEC(ZSTD(1)),
    `positive_bucket_counts` Array(UInt64) CODEC(ZSTD(1)),
    `negative_offset` Int32 CODEC(ZSTD(1)),
    `negative_bucket_counts` Array(UInt64) CODEC(ZSTD(1)),
    `exemplars` Array(Tuple(timestamp DateTime64(9, 'UTC'), value_type Enum8('empty' = 0, 'int' = 1, 'double' = 2), int_value Int64, double_value Float64, trace_id FixedString(16), span_id FixedString(8), attributes String)) CODEC(ZSTD(1)),
    `exact_times` String CODEC(ZSTD(1))
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, toDate32(timestamp))
ORDER BY (tenant, metric_name, series_id, timestamp)
TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 20,
    min_compress_block_size = 262144
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `timestamp` DateTime64(9, 'UTC') CODEC(GCD, Delta(8), ZSTD(1)),
    `series_id` UInt64 CODEC(ZSTD(1)),
    `start_timestamp` DateTime64(9, 'UTC') CODEC(Delta(8), ZSTD(1)),
    `flags` UInt32 CODEC(ZSTD(1)),
    `count` UInt64 CODEC(Delta(8), ZSTD(1)),
    `sum` Float64 CODEC(ZSTD(1)),
    `quantiles` Array(Tuple(quantile Float64, value Float64)) CODEC(ZSTD(1)),
    `exact_times` String CODEC(ZSTD(1))
)
ENGINE = ReplicatedMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, toDate32(timestamp))
ORDER BY (tenant, metric_name, series_id, timestamp)
TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 20,
    min_compress_block_size = 262144
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_meta_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `tag_key` LowCardinality(String) CODEC(ZSTD(1)),
    `has_tag` Bool CODEC(ZSTD(1)),
    `service_name` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_name` LowCardinality(String) CODEC(ZSTD(1)),
    `week` Date32 CODEC(ZSTD(1)),
    `series` AggregateFunction(uniqCombined(14), UInt64) CODEC(ZSTD(1))
)
ENGINE = ReplicatedAggregatingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, week)
ORDER BY (tenant, `metric_name`, `tag_key`, `has_tag`, `service_name`, `scope_name`, `week`)
TTL week + 8 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10,
    index_granularity = 1024
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_meta_values_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `tag_key` LowCardinality(String) CODEC(ZSTD(1)),
    `tag_value` String CODEC(ZSTD(1)),
    `tag_type` LowCardinality(String) CODEC(ZSTD(1)),
    `service_name` LowCardinality(String) CODEC(ZSTD(1)),
    `scope_name` LowCardinality(String) CODEC(ZSTD(1)),
    `week` Date32 CODEC(ZSTD(1)),
    `series` AggregateFunction(uniqCombined(14), UInt64) CODEC(ZSTD(1))
)
ENGINE = ReplicatedAggregatingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, week)
ORDER BY (tenant, `metric_name`, `tag_key`, `tag_value`, `tag_type`, `service_name`, `scope_name`, `week`)
TTL week + 8 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10,
    index_granularity = 1024
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `metric_name` LowCardinality(String) CODEC(ZSTD(1)),
    `series_id` UInt64 CODEC(ZSTD(1)),
    `hour` DateTime64(9, 'UTC') CODEC(Delta(8), ZSTD(1)),
    `count` SimpleAggregateFunction(sum, UInt64) CODEC(ZSTD(1)),
    `sum` SimpleAggregateFunction(sum, Float64) CODEC(ZSTD(1)),
    `min` SimpleAggregateFunction(min, Float64) CODEC(ZSTD(1)),
    `max` SimpleAggregateFunction(max, Float64) CODEC(ZSTD(1)),
    `latest` SimpleAggregateFunction(max, Tuple(timestamp DateTime64(9, 'UTC'), value Float64)) CODEC(ZSTD(1)),
    `last` ALIAS tupleElement(latest, 2)
)
ENGINE = ReplicatedAggregatingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, toDate32(hour))
ORDER BY (tenant, metric_name, series_id, hour)
TTL toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`spans` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `service_name` LowCardinality(String),
    `resource_str_attributes` Array(Tuple(key LowCardinality(String), value LowCardinality(String))),
    `resource_int_attributes` Array(Tuple(key LowCardinality(String), value Int64)),
    `resource_double_attributes` Array(Tuple(key LowCardinality(String), value Float64)),
    `resource_bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)),
    `resource_complex_attributes` Array(Tuple(key LowCardinality(String), text LowCardinality(String), value LowCardinality(String))),
    `resource_dropped_attributes_count` UInt32,
    `resource_schema_url` LowCardinality(String),
    `resource_entity_refs` String,
    `scope_name` LowCardinality(String),
    `scope_version` LowCardinality(String),
    `scope_attributes` String,
    `scope_dropped_attributes_count` UInt32,
    `scope_schema_url` LowCardinality(String),
    `timestamp` DateTime64(9, 'UTC'),
    `span_name` LowCardinality(String),
    `duration_ns` UInt64,
    `trace_id` FixedString(16),
    `span_id` FixedString(8),
    `parent_span_id` FixedString(8),
    `trace_state` String,
    `flags` UInt32,
    `kind` Int32,
    `status_code` Int32,
    `status_message` String,
    `str_attributes` Array(Tuple(key LowCardinality(String), value String)),
    `int_attributes` Array(Tuple(key LowCardinality(String), value Int64)),
    `double_attributes` Array(Tuple(key LowCardinality(String), value Float64)),
    `bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)),
    `complex_attributes` Array(Tuple(key LowCardinality(String), text String, value String)),
    `dropped_attributes_count` UInt32,
    `events` Array(Tuple(timestamp DateTime64(9, 'UTC'), name LowCardinality(String), dropped_attributes_count UInt32)),
    `event_str_attributes` Array(Array(Tuple(key LowCardinality(String), value String))),
    `event_int_attributes` Array(Array(Tuple(key LowCardinality(String), value Int64))),
    `event_double_attributes` Array(Array(Tuple(key LowCardinality(String), value Float64))),
    `event_bool_attributes` Array(Array(Tuple(key LowCardinality(String), value Bool))),
    `event_complex_attributes` Array(Array(Tuple(key LowCardinality(String), text String, value String))),
    `dropped_events_count` UInt32,
    `links` Array(Tuple(trace_id FixedString(16), span_id FixedString(8), trace_state String, flags UInt32, attributes String, dropped_attributes_count UInt32)),
    `dropped_links_count` UInt32,
    `exact_times` String,
    `attr_str` ALIAS CAST(str_attributes, 'Map(LowCardinality(String), String)'),
    `attr_int` ALIAS CAST(int_attributes, 'Map(LowCardinality(String), Int64)'),
    `attr_double` ALIAS CAST(double_attributes, 'Map(LowCardinality(String), Float64)'),
    `attr_bool` ALIAS CAST(bool_attributes, 'Map(LowCardinality(String), Bool)'),
    `resource_str` ALIAS CAST(resource_str_attributes, 'Map(LowCardinality(String), LowCardinality(String))'),
    `resource_int` ALIAS CAST(resource_int_attributes, 'Map(LowCardinality(String), Int64)'),
    `resource_double` ALIAS CAST(resource_double_attributes, 'Map(LowCardinality(String), Float64)'),
    `resource_bool` ALIAS CAST(resource_bool_attributes, 'Map(LowCardinality(String), Bool)')
)
ENGINE = Distributed('ch-cluster', 'my-db', 'spans_local', cityHash64(trace_id))
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`logs` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `service_name` LowCardinality(String),
    `resource_str_attributes` Array(Tuple(key LowCardinality(String), value LowCardinality(String))),
    `resource_int_attributes` Array(Tuple(key LowCardinality(String), value Int64)),
    `resource_double_attributes` Array(Tuple(key LowCardinality(String), value Float64)),
    `resource_bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)),
    `resource_complex_attributes` Array(Tuple(key LowCardinality(String), text LowCardinality(String), value LowCardinality(String))),
    `resource_dropped_attributes_count` UInt32,
    `resource_schema_url` LowCardinality(String),
    `resource_entity_refs` String,
    `scope_name` LowCardinality(String),
    `scope_version` LowCardinality(String),
    `scope_attributes` String,
    `scope_dropped_attributes_count` UInt32,
    `scope_schema_url` LowCardinality(String),
    `timestamp` DateTime64(9, 'UTC'),
    `observed_timestamp` DateTime64(9, 'UTC'),
    `trace_id` FixedString(16),
    `span_id` FixedString(8),
    `flags` UInt32,
    `severity_number` Int32,
    `severity_text` LowCardinality(String),
    `event_name` LowCardinality(String),
    `body_type` Enum8('empty' = 0, 'str' = 1, 'int' = 2, 'double' = 3, 'bool' = 4, 'map' = 5, 'slice' = 6, 'bytes' = 7),
    `body` String,
    `body_value` String,
    `str_attributes` Array(Tuple(key LowCardinality(String), value String)),
    `int_attributes` Array(Tuple(key LowCardinality(String), value Int64)),
    `double_attributes` Array(Tuple(key LowCardinality(String), value Float64)),
    `bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)),
    `complex_attributes` Array(Tuple(key LowCardinality(String), text String, value String)),
    `dropped_attributes_count` UInt32,
    `exact_times` String,
    `attr_str` ALIAS CAST(str_attributes, 'Map(LowCardinality(String), String)'),
    `attr_int` ALIAS CAST(int_attributes, 'Map(LowCardinality(String), Int64)'),
    `attr_double` ALIAS CAST(double_attributes, 'Map(LowCardinality(String), Float64)'),
    `attr_bool` ALIAS CAST(bool_attributes, 'Map(LowCardinality(String), Bool)'),
    `resource_str` ALIAS CAST(resource_str_attributes, 'Map(LowCardinality(String), LowCardinality(String))'),
    `resource_int` ALIAS CAST(resource_int_attributes, 'Map(LowCardinality(String), Int64)'),
    `resource_double` ALIAS CAST(resource_double_attributes, 'Map(LowCardinality(String), Float64)'),
    `resource_bool` ALIAS CAST(resource_bool_attributes, 'Map(LowCardinality(String), Bool)')
)
ENGINE = Distributed('ch-cluster', 'my-db', 'logs_local', if(empty(trace_id), cityHash64(service_name, timestamp, body), cityHash64(trace_id)))
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_series` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `service_name` LowCardinality(String),
    `resource_str_attributes` Array(Tuple(key LowCardinality(String), value LowCardinality(String))),
    `resource_int_attributes` Array(Tuple(key LowCardinality(String), value Int64)),
    `resource_double_attributes` Array(Tuple(key LowCardinality(String), value Float64)),
    `resource_bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)),
    `resource_complex_attributes` Array(Tuple(key LowCardinality(String), text LowCardinality(String), value LowCardinality(String))),
    `resource_dropped_attributes_count` UInt32,
    `resource_schema_url` LowCardinality(String),
    `resource_entity_refs` String,
    `scope_name` LowCardinality(String),
    `scope_version` LowCardinality(String),
    `scope_attributes` String,
    `scope_dropped_attributes_count` UInt32,
    `scope_schema_url` LowCardinality(String),
    `metric_name` LowCardinality(String),
    `metric_type` Enum8('empty' = 0, 'gauge' = 1, 'sum' = 2, 'histogram' = 3, 'exponential_histogram' = 4, 'summary' = 5),
    `unit` LowCardinality(String),
    `description` LowCardinality(String),
    `temporality` Int32,
    `is_monotonic` Bool,
    `metadata` String,
    `record_meta` Bool,
    `day` Date32,
    `series_id` UInt64,
    `str_attributes` Array(Tuple(key LowCardinality(String), value String)),
    `int_attributes` Array(Tuple(key LowCardinality(String), value Int64)),
    `double_attributes` Array(Tuple(key LowCardinality(String), value Float64)),
    `bool_attributes` Array(Tuple(key LowCardinality(String), value Bool)),
    `complex_attributes` Array(Tuple(key LowCardinality(String), text String, value String)),
    `attr_str` ALIAS CAST(str_attributes, 'Map(LowCardinality(String), String)'),
    `attr_int` ALIAS CAST(int_attributes, 'Map(LowCardinality(String), Int64)'),
    `attr_double` ALIAS CAST(double_attributes, 'Map(LowCardinality(String), Float64)'),
    `attr_bool` ALIAS CAST(bool_attributes, 'Map(LowCardinality(String), Bool)'),
    `resource_str` ALIAS CAST(resource_str_attributes, 'Map(LowCardinality(String), LowCardinality(String))'),
    `resource_int` ALIAS CAST(resource_int_attributes, 'Map(LowCardinality(String), Int64)'),
    `resource_double` ALIAS CAST(resource_double_attributes, 'Map(LowCardinality(String), Float64)'),
    `resource_bool` ALIAS CAST(resource_bool_attributes, 'Map(LowCardinality(String), Bool)')
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_series_local', series_id)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_points` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `metric_name` LowCardinality(String),
    `timestamp` DateTime64(9, 'UTC'),
    `series_id` UInt64,
    `start_timestamp` DateTime64(9, 'UTC'),
    `flags` UInt32,
    `value_type` Enum8('empty' = 0, 'int' = 1, 'double' = 2),
    `int_value` Int64,
    `double_value` Float64,
    `rollup_days` UInt16,
    `exemplars` Array(Tuple(timestamp DateTime64(9, 'UTC'), value_type Enum8('empty' = 0, 'int' = 1, 'double' = 2), int_value Int64, double_value Float64, trace_id FixedString(16), span_id FixedString(8), attributes String)),
    `exact_times` String,
    `value` ALIAS multiIf(bitTest(flags, 0), NULL, value_type = 'int', toFloat64(int_value), value_type = 'double', double_value, NULL)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_points_local', series_id)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_histograms` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `metric_name` LowCardinality(String),
    `timestamp` DateTime64(9, 'UTC'),
    `series_id` UInt64,
    `start_timestamp` DateTime64(9, 'UTC'),
    `flags` UInt32,
    `count` UInt64,
    `sum` Nullable(Float64),
    `min` Nullable(Float64),
    `max` Nullable(Float64),
    `bucket_counts` Array(UInt64),
    `explicit_bounds` Array(Float64),
    `exemplars` Array(Tuple(timestamp DateTime64(9, 'UTC'), value_type Enum8('empty' = 0, 'int' = 1, 'double' = 2), int_value Int64, double_value Float64, trace_id FixedString(16), span_id FixedString(8), attributes String)),
    `exact_times` String
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_histograms_local', series_id)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_exponential_histograms` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `metric_name` LowCardinality(String),
    `timestamp` DateTime64(9, 'UTC'),
    `series_id` UInt64,
    `start_timestamp` DateTime64(9, 'UTC'),
    `flags` UInt32,
    `count` UInt64,
    `sum` Nullable(Float64),
    `min` Nullable(Float64),
    `max` Nullable(Float64),
    `scale` Int32,
    `zero_count` UInt64,
    `zero_threshold` Float64,
    `positive_offset` Int32,
    `positive_bucket_counts` Array(UInt64),
    `negative_offset` Int32,
    `negative_bucket_counts` Array(UInt64),
    `exemplars` Array(Tuple(timestamp DateTime64(9, 'UTC'), value_type Enum8('empty' = 0, 'int' = 1, 'double' = 2), int_value Int64, double_value Float64, trace_id FixedString(16), span_id FixedString(8), attributes String)),
    `exact_times` String
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_exponential_histograms_local', series_id)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_summaries` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `metric_name` LowCardinality(String),
    `timestamp` DateTime64(9, 'UTC'),
    `series_id` UInt64,
    `start_timestamp` DateTime64(9, 'UTC'),
    `flags` UInt32,
    `count` UInt64,
    `sum` Float64,
    `quantiles` Array(Tuple(quantile Float64, value Float64)),
    `exact_times` String
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_summaries_local', series_id)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_meta` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `metric_name` LowCardinality(String),
    `tag_key` LowCardinality(String),
    `has_tag` Bool,
    `service_name` LowCardinality(String),
    `scope_name` LowCardinality(String),
    `week` Date32,
    `series` AggregateFunction(uniqCombined(14), UInt64)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_meta_local', cityHash64(metric_name))
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_meta_values` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `metric_name` LowCardinality(String),
    `tag_key` LowCardinality(String),
    `tag_value` String,
    `tag_type` LowCardinality(String),
    `service_name` LowCardinality(String),
    `scope_name` LowCardinality(String),
    `week` Date32,
    `series` AggregateFunction(uniqCombined(14), UInt64)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_meta_values_local', cityHash64(metric_name))
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metric_rollup_hourly` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `metric_name` LowCardinality(String),
    `series_id` UInt64,
    `hour` DateTime64(9, 'UTC'),
    `count` SimpleAggregateFunction(sum, UInt64),
    `sum` SimpleAggregateFunction(sum, Float64),
    `min` SimpleAggregateFunction(min, Float64),
    `max` SimpleAggregateFunction(max, Float64),
    `latest` SimpleAggregateFunction(max, Tuple(timestamp DateTime64(9, 'UTC'), value Float64)),
    `last` ALIAS tupleElement(latest, 2)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'metric_rollup_hourly_local', series_id)
COMMENT 'typehouse';

CREATE OR REPLACE VIEW `my-db`.`metrics_local` ON CLUSTER `ch-cluster` SQL SECURITY INVOKER AS (
SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, value, int_value, count, sum,
    metric_type, unit, description, temporality, is_monotonic, service_name, scope_name, scope_version, attr_str, attr_int, attr_double, attr_bool, resource_str, resource_int, resource_double, resource_bool
FROM (
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, value, if(value_type = 'int' AND NOT bitTest(flags, 0), p.int_value, NULL) AS int_value, CAST(NULL, 'Nullable(UInt64)') AS count, CAST(NULL, 'Nullable(Float64)') AS sum FROM `my-db`.`metric_points_local` AS p
    UNION ALL
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_histograms_local` AS p
    UNION ALL
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_exponential_histograms_local` AS p
    UNION ALL
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_summaries_local` AS p
) AS points
ANY LEFT JOIN (SELECT tenant, metric_name, series_id, metric_type, unit, description, temporality, is_monotonic, service_name, scope_name, scope_version, attr_str, attr_int, attr_double, attr_bool, resource_str, resource_int, resource_double, resource_bool FROM `my-db`.`metric_series_local`) AS series
USING (tenant, metric_name, series_id)
) COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`metrics` ON CLUSTER `ch-cluster` AS `my-db`.`metrics_local`
ENGINE = Distributed('ch-cluster', 'my-db', 'metrics_local')
COMMENT 'typehouse';

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 1, 'tables', 'applied', 4422075933900063757, now64(9);

-- Migration 2, meta_views: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 2, 'meta_views', 'reversed', 8464108290258624709, now64(9)
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_meta_values_mv` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_meta_mv` ON CLUSTER `ch-cluster` SYNC

-- Migration 2, meta_views: forward
CREATE MATERIALIZED VIEW IF NOT EXISTS `my-db`.`metric_meta_mv` ON CLUSTER `ch-cluster` TO `my-db`.`metric_meta_local`
DEFINER = CURRENT_USER SQL SECURITY DEFINER AS (
SELECT tenant, retention_days, metric_name, tag_key, notEmpty(arrayConcat(str_attributes.key, int_attributes.key, double_attributes.key, bool_attributes.key, complex_attributes.key)) AS has_tag, service_name, scope_name,
    (day - (toDayOfWeek(day) - 1)) AS week, uniqCombinedState(14)(series_id) AS series
FROM `my-db`.`metric_series_local`
LEFT ARRAY JOIN arrayConcat(str_attributes.key, int_attributes.key, double_attributes.key, bool_attributes.key, complex_attributes.key) AS tag_key
WHERE record_meta
GROUP BY `tenant`, `retention_days`, `metric_name`, `tag_key`, `has_tag`, `service_name`, `scope_name`, `week`
) COMMENT 'typehouse';

CREATE MATERIALIZED VIEW IF NOT EXISTS `my-db`.`metric_meta_values_mv` ON CLUSTER `ch-cluster` TO `my-db`.`metric_meta_values_local`
DEFINER = CURRENT_USER SQL SECURITY DEFINER AS (
SELECT tenant, retention_days, metric_name, tag_key, tag_value, tag_type, service_name, scope_name,
    (day - (toDayOfWeek(day) - 1)) AS week, uniqCombinedState(14)(series_id) AS series
FROM `my-db`.`metric_series_local`
ARRAY JOIN arrayConcat(str_attributes.key, int_attributes.key, double_attributes.key, bool_attributes.key, complex_attributes.key) AS tag_key,
    arrayConcat(CAST(str_attributes.value, 'Array(String)'), CAST(int_attributes.value, 'Array(String)'), CAST(double_attributes.value, 'Array(String)'), CAST(bool_attributes.value, 'Array(String)'), CAST(complex_attributes.text, 'Array(String)')) AS tag_value,
    arrayConcat(arrayWithConstant(length(str_attributes.key), 'str'), arrayWithConstant(length(int_attributes.key), 'int'), arrayWithConstant(length(double_attributes.key), 'double'), arrayWithConstant(length(bool_attributes.key), 'bool'), arrayWithConstant(length(complex_attributes.key), 'complex')) AS tag_type
WHERE record_meta
GROUP BY `tenant`, `retention_days`, `metric_name`, `tag_key`, `tag_value`, `tag_type`, `service_name`, `scope_name`, `week`
) COMMENT 'typehouse';

INSERT INTO `my-db`.`metric_meta` (`tenant`, `retention_days`, `metric_name`, `tag_key`, `has_tag`, `service_name`, `scope_name`, `week`, `series`)
SETTINGS max_partitions_per_insert_block = 0, distributed_foreground_insert = 1
SELECT tenant, retention_days, metric_name, tag_key, notEmpty(arrayConcat(str_attributes.key, int_attributes.key, double_attributes.key, bool_attributes.key, complex_attributes.key)) AS has_tag, service_name, scope_name,
    (day - (toDayOfWeek(day) - 1)) AS week, uniqCombinedState(14)(series_id) AS series
FROM `my-db`.`metric_series`
LEFT ARRAY JOIN arrayConcat(str_attributes.key, int_attributes.key, double_attributes.key, bool_attributes.key, complex_attributes.key) AS tag_key
WHERE record_meta
GROUP BY `tenant`, `retention_days`, `metric_name`, `tag_key`, `has_tag`, `service_name`, `scope_name`, `week`;

INSERT INTO `my-db`.`metric_meta_values` (`tenant`, `retention_days`, `metric_name`, `tag_key`, `tag_value`, `tag_type`, `service_name`, `scope_name`, `week`, `series`)
SETTINGS max_partitions_per_insert_block = 0, distributed_foreground_insert = 1
SELECT tenant, retention_days, metric_name, tag_key, tag_value, tag_type, service_name, scope_name,
    (day - (toDayOfWeek(day) - 1)) AS week, uniqCombinedState(14)(series_id) AS series
FROM `my-db`.`metric_series`
ARRAY JOIN arrayConcat(str_attributes.key, int_attributes.key, double_attributes.key, bool_attributes.key, complex_attributes.key) AS tag_key,
    arrayConcat(CAST(str_attributes.value, 'Array(String)'), CAST(int_attributes.value, 'Array(String)'), CAST(double_attributes.value, 'Array(String)'), CAST(bool_attributes.value, 'Array(String)'), CAST(complex_attributes.text, 'Array(String)')) AS tag_value,
    arrayConcat(arrayWithConstant(length(str_attributes.key), 'str'), arrayWithConstant(length(int_attributes.key), 'int'), arrayWithConstant(length(double_attributes.key), 'double'), arrayWithConstant(length(bool_attributes.key), 'bool'), arrayWithConstant(length(complex_attributes.key), 'complex')) AS tag_type
WHERE record_meta
GROUP BY `tenant`, `retention_days`, `metric_name`, `tag_key`, `tag_value`, `tag_type`, `service_name`, `scope_name`, `week`;

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 2, 'meta_views', 'applied', 8464108290258624709, now64(9);

-- Migration 3, rollup_view: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 3, 'rollup_view', 'reversed', 9733654160344659833, now64(9)
-- 
-- DROP TABLE IF EXISTS `my-db`.`metric_rollup_hourly_mv` ON CLUSTER `ch-cluster` SYNC

-- Migration 3, rollup_view: forward
CREATE MATERIALIZED VIEW IF NOT EXISTS `my-db`.`metric_rollup_hourly_mv` ON CLUSTER `ch-cluster` TO `my-db`.`metric_rollup_hourly_local`
DEFINER = CURRENT_USER SQL SECURITY DEFINER AS (
WITH if(value_type = 'int', toFloat64(int_value), double_value) AS v
SELECT tenant, rollup_days AS retention_days, metric_name, series_id,
    fromUnixTimestamp64Nano(intDiv(toUnixTimestamp64Second(timestamp), 3600) * 3600000000000, 'UTC') AS hour,
    count() AS count, sum(v) AS sum, min(v) AS min, max(v) AS max, (max(timestamp), argMax(v, timestamp)) AS latest
FROM `my-db`.`metric_points_local`
WHERE rollup_days > 0 AND value_type != 'empty' AND NOT bitTest(flags, 0) AND NOT isNaN(v) AND NOT startsWith(initialQueryID(), 'typehouse-rolled-up-')
GROUP BY tenant, rollup_days, metric_name, series_id, hour
) COMMENT 'typehouse';

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 3, 'rollup_view', 'applied', 9733654160344659833, now64(9);

-- Migration 4, cold_storage: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 4, 'cold_storage', 'reversed', 3940682113385109683, now64(9)
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
-- 
-- ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
-- 
-- ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
-- 
-- ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
-- 
-- ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
-- 
-- ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0

-- Migration 4, cold_storage: forward
ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` MODIFY SETTING storage_policy = 'tiered';

ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0;

ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` MODIFY SETTING storage_policy = 'tiered';

ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0;

ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` MODIFY SETTING storage_policy = 'tiered';

ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0;

ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` MODIFY SETTING storage_policy = 'tiered';

ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0;

ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` MODIFY SETTING storage_policy = 'tiered';

ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0;

ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` MODIFY SETTING storage_policy = 'tiered';

ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0;

ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` MODIFY SETTING storage_policy = 'tiered';

ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0;

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 4, 'cold_storage', 'applied', 3940682113385109683, now64(9);

-- Migration 5, promoted_attributes: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 5, 'promoted_attributes', 'reversed', 8116734249551276011, now64(9)
-- 
-- ALTER TABLE `my-db`.`logs` ON CLUSTER `ch-cluster` DROP COLUMN IF EXISTS `http_response_status_code`
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` DROP INDEX IF EXISTS `promoted_http_response_status_code`, DROP COLUMN IF EXISTS `http_response_status_code`
-- 
-- ALTER TABLE `my-db`.`spans` ON CLUSTER `ch-cluster` DROP COLUMN IF EXISTS `http_response_status_code`
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` DROP INDEX IF EXISTS `promoted_http_response_status_code`, DROP COLUMN IF EXISTS `http_response_status_code`

-- Migration 5, promoted_attributes: forward
ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS `http_response_status_code` Nullable(Int64) MATERIALIZED accurateCastOrNull(toInt256OrNull(nullIf(extract(coalesce(arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', str_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', int_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', bool_attributes)), 1), arrayElementOrNull(arrayMap(_a -> multiIf(abs(_a.2) < 1e21, toString(_a.2), isNaN(_a.2), 'NaN', isFinite(_a.2), replaceOne(toString(_a.2), 'e', 'e+'), _a.2 > 0, 'Infinity', '-Infinity'), arrayFilter(_a -> _a.1 = 'http.response.status_code', double_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', complex_attributes)), 1), ''), '^\\s*([-+]?\\d{1,40})\\s*$'), '')), 'Int64') COMMENT 'typehouse:attribute:int:http.response.status_code' CODEC(ZSTD(1)),
    ADD INDEX IF NOT EXISTS `promoted_http_response_status_code` `http_response_status_code` TYPE minmax GRANULARITY 1;

ALTER TABLE `my-db`.`spans` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS `http_response_status_code` Nullable(Int64) MATERIALIZED accurateCastOrNull(toInt256OrNull(nullIf(extract(coalesce(arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', str_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', int_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', bool_attributes)), 1), arrayElementOrNull(arrayMap(_a -> multiIf(abs(_a.2) < 1e21, toString(_a.2), isNaN(_a.2), 'NaN', isFinite(_a.2), replaceOne(toString(_a.2), 'e', 'e+'), _a.2 > 0, 'Infinity', '-Infinity'), arrayFilter(_a -> _a.1 = 'http.response.status_code', double_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', complex_attributes)), 1), ''), '^\\s*([-+]?\\d{1,40})\\s*$'), '')), 'Int64') COMMENT 'typehouse:attribute:int:http.response.status_code';

ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS `http_response_status_code` Nullable(Int64) MATERIALIZED accurateCastOrNull(toInt256OrNull(nullIf(extract(coalesce(arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', str_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', int_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', bool_attributes)), 1), arrayElementOrNull(arrayMap(_a -> multiIf(abs(_a.2) < 1e21, toString(_a.2), isNaN(_a.2), 'NaN', isFinite(_a.2), replaceOne(toString(_a.2), 'e', 'e+'), _a.2 > 0, 'Infinity', '-Infinity'), arrayFilter(_a -> _a.1 = 'http.response.status_code', double_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', complex_attributes)), 1), ''), '^\\s*([-+]?\\d{1,40})\\s*$'), '')), 'Int64') COMMENT 'typehouse:attribute:int:http.response.status_code' CODEC(ZSTD(1)),
    ADD INDEX IF NOT EXISTS `promoted_http_response_status_code` `http_response_status_code` TYPE minmax GRANULARITY 1;

ALTER TABLE `my-db`.`logs` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS `http_response_status_code` Nullable(Int64) MATERIALIZED accurateCastOrNull(toInt256OrNull(nullIf(extract(coalesce(arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', str_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', int_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', bool_attributes)), 1), arrayElementOrNull(arrayMap(_a -> multiIf(abs(_a.2) < 1e21, toString(_a.2), isNaN(_a.2), 'NaN', isFinite(_a.2), replaceOne(toString(_a.2), 'e', 'e+'), _a.2 > 0, 'Infinity', '-Infinity'), arrayFilter(_a -> _a.1 = 'http.response.status_code', double_attributes)), 1), arrayElementOrNull(arrayMap(_a -> CAST(_a.2, 'String'), arrayFilter(_a -> _a.1 = 'http.response.status_code', complex_attributes)), 1), ''), '^\\s*([-+]?\\d{1,40})\\s*$'), '')), 'Int64') COMMENT 'typehouse:attribute:int:http.response.status_code';

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 5, 'promoted_attributes', 'applied', 8116734249551276011, now64(9);

-- Migration 6, contrib_views: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 6, 'contrib_views', 'reversed', 12112758779780434588, now64(9)
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_summary` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_summary_on_shard` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_exponential_histogram` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_exponential_histogram_on_shard` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_histogram` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_histogram_on_shard` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_sum` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_sum_on_shard` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_gauge` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_metrics_gauge_on_shard` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_logs` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_logs_on_shard` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_traces_trace_id_ts` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_traces_trace_id_ts_on_shard` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_traces` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`otel_traces_on_shard` ON CLUSTER `ch-cluster` SYNC

-- Migration 6, contrib_views: forward
CREATE VIEW IF NOT EXISTS `my-db`.`otel_traces_on_shard` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `ParentSpanId` String,
    `TraceState` String,
    `SpanName` LowCardinality(String),
    `SpanKind` LowCardinality(String),
    `ServiceName` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeName` String,
    `ScopeVersion` String,
    `SpanAttributes` Map(LowCardinality(String), String),
    `Duration` UInt64,
    `StatusCode` LowCardinality(String),
    `StatusMessage` String,
    `Events.Timestamp` Array(DateTime64(9)),
    `Events.Name` Array(LowCardinality(String)),
    `Events.Attributes` Array(Map(LowCardinality(String), String)),
    `Links.TraceId` Array(String),
    `Links.SpanId` Array(String),
    `Links.TraceState` Array(String),
    `Links.Attributes` Array(Map(LowCardinality(String), String)),
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64)
)
SQL SECURITY INVOKER AS (
SELECT
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `Timestamp`,
    if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
    if(empty(span_id), '', lower(hex(span_id))) AS `SpanId`,
    if(empty(parent_span_id), '', lower(hex(parent_span_id))) AS `ParentSpanId`,
    trace_state AS `TraceState`,
    span_name AS `SpanName`,
    transform(toLowCardinality(kind), [0, 1, 2, 3, 4, 5], ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer'], '') AS `SpanKind`,
    service_name AS `ServiceName`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    scope_name AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS `SpanAttributes`,
    duration_ns AS `Duration`,
    transform(toLowCardinality(status_code), [0, 1, 2], ['Unset', 'Ok', 'Error'], '') AS `StatusCode`,
    status_message AS `StatusMessage`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), events.timestamp) AS `Events.Timestamp`,
    events.name AS `Events.Name`,
    arrayMap((_event_str_attributes, _event_int_attributes, _event_double_attributes, _event_bool_attributes, _event_complex_attributes) -> CAST(arraySort(_p -> _p.1, arrayConcat(CAST(_event_str_attributes, 'Array(Tuple(String, String))'), CAST(_event_int_attributes, 'Array(Tuple(String, String))'), CAST(_event_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), _event_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), _event_complex_attributes))), 'Map(LowCardinality(String), String)'), event_str_attributes, event_int_attributes, event_double_attributes, event_bool_attributes, event_complex_attributes) AS `Events.Attributes`,
    arrayMap(_e -> if(empty(_e), '', lower(hex(_e))), links.trace_id) AS `Links.TraceId`,
    arrayMap(_e -> if(empty(_e), '', lower(hex(_e))), links.span_id) AS `Links.SpanId`,
    links.trace_state AS `Links.TraceState`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), links.attributes) AS `Links.Attributes`,
    tenant,
    `http_response_status_code` AS `http_response_status_code`
FROM `my-db`.`spans_local`
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_traces` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `ParentSpanId` String,
    `TraceState` String,
    `SpanName` LowCardinality(String),
    `SpanKind` LowCardinality(String),
    `ServiceName` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeName` String,
    `ScopeVersion` String,
    `SpanAttributes` Map(LowCardinality(String), String),
    `Duration` UInt64,
    `StatusCode` LowCardinality(String),
    `StatusMessage` String,
    `Events.Timestamp` Array(DateTime64(9)),
    `Events.Name` Array(LowCardinality(String)),
    `Events.Attributes` Array(Map(LowCardinality(String), String)),
    `Links.TraceId` Array(String),
    `Links.SpanId` Array(String),
    `Links.TraceState` Array(String),
    `Links.Attributes` Array(Map(LowCardinality(String), String)),
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_traces_on_shard')
COMMENT 'typehouse';

CREATE VIEW IF NOT EXISTS `my-db`.`otel_traces_trace_id_ts_on_shard` ON CLUSTER `ch-cluster` (
    `TraceId` String,
    `Start` DateTime,
    `End` DateTime,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
    toDateTime(least(toUnixTimestamp64Second(min(timestamp)), 4294967294)) AS `Start`,
    toDateTime(least(toUnixTimestamp64Second(max(timestamp)), 4294967294)) AS `End`,
    tenant
FROM `my-db`.`spans_local`
WHERE notEmpty(trace_id)
GROUP BY TraceId, tenant
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_traces_trace_id_ts` ON CLUSTER `ch-cluster` (
    `TraceId` String,
    `Start` DateTime,
    `End` DateTime,
    `tenant` LowCardinality(String)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_traces_trace_id_ts_on_shard')
COMMENT 'typehouse';

CREATE VIEW IF NOT EXISTS `my-db`.`otel_logs_on_shard` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `TraceFlags` UInt8,
    `SeverityText` LowCardinality(String),
    `SeverityNumber` UInt8,
    `ServiceName` LowCardinality(String),
    `Body` String,
    `ResourceSchemaUrl` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeSchemaUrl` LowCardinality(String),
    `ScopeName` String,
    `ScopeVersion` LowCardinality(String),
    `ScopeAttributes` Map(LowCardinality(String), String),
    `LogAttributes` Map(LowCardinality(String), String),
    `EventName` String,
    `__otel_materialized_k8s.cluster.name` LowCardinality(String),
    `__otel_materialized_k8s.container.name` LowCardinality(String),
    `__otel_materialized_k8s.deployment.name` LowCardinality(String),
    `__otel_materialized_k8s.namespace.name` LowCardinality(String),
    `__otel_materialized_k8s.node.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.uid` LowCardinality(String),
    `__otel_materialized_deployment.environment.name` LowCardinality(String),
    `TimestampTime` DateTime,
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64)
)
SQL SECURITY INVOKER AS (
SELECT
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `Timestamp`,
    if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
    if(empty(span_id), '', lower(hex(span_id))) AS `SpanId`,
    toUInt8(flags) AS `TraceFlags`,
    severity_text AS `SeverityText`,
    toUInt8(severity_number) AS `SeverityNumber`,
    service_name AS `ServiceName`,
    body AS `Body`,
    resource_schema_url AS `ResourceSchemaUrl`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    scope_schema_url AS `ScopeSchemaUrl`,
    scope_name AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS `LogAttributes`,
    event_name AS `EventName`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.cluster.name'), ResourceAttributes['k8s.cluster.name'], resource_str['k8s.cluster.name']) AS `__otel_materialized_k8s.cluster.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.container.name'), ResourceAttributes['k8s.container.name'], resource_str['k8s.container.name']) AS `__otel_materialized_k8s.container.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.deployment.name'), ResourceAttributes['k8s.deployment.name'], resource_str['k8s.deployment.name']) AS `__otel_materialized_k8s.deployment.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.namespace.name'), ResourceAttributes['k8s.namespace.name'], resource_str['k8s.namespace.name']) AS `__otel_materialized_k8s.namespace.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.node.name'), ResourceAttributes['k8s.node.name'], resource_str['k8s.node.name']) AS `__otel_materialized_k8s.node.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.pod.name'), ResourceAttributes['k8s.pod.name'], resource_str['k8s.pod.name']) AS `__otel_materialized_k8s.pod.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.pod.uid'), ResourceAttributes['k8s.pod.uid'], resource_str['k8s.pod.uid']) AS `__otel_materialized_k8s.pod.uid`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'deployment.environment.name'), ResourceAttributes['deployment.environment.name'], resource_str['deployment.environment.name']) AS `__otel_materialized_deployment.environment.name`,
    toDateTime(timestamp, timezoneOf(toDateTime(0))) AS `TimestampTime`,
    tenant,
    `http_response_status_code` AS `http_response_status_code`
FROM `my-db`.`logs_local`
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_logs` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `TraceFlags` UInt8,
    `SeverityText` LowCardinality(String),
    `SeverityNumber` UInt8,
    `ServiceName` LowCardinality(String),
    `Body` String,
    `ResourceSchemaUrl` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeSchemaUrl` LowCardinality(String),
    `ScopeName` String,
    `ScopeVersion` LowCardinality(String),
    `ScopeAttributes` Map(LowCardinality(String), String),
    `LogAttributes` Map(LowCardinality(String), String),
    `EventName` String,
    `__otel_materialized_k8s.cluster.name` LowCardinality(String),
    `__otel_materialized_k8s.container.name` LowCardinality(String),
    `__otel_materialized_k8s.deployment.name` LowCardinality(String),
    `__otel_materialized_k8s.namespace.name` LowCardinality(String),
    `__otel_materialized_k8s.node.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.uid` LowCardinality(String),
    `__otel_materialized_deployment.environment.name` LowCardinality(String),
    `TimestampTime` DateTime,
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_logs_on_shard')
COMMENT 'typehouse';

CREATE VIEW IF NOT EXISTS `my-db`.`otel_metrics_gauge_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Value` Float64,
    `Flags` UInt32,
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    resource_map AS `ResourceAttributes`,
    resource_schema_url AS `ResourceSchemaUrl`,
    scope_name AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    scope_map AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    scope_schema_url AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    description AS `MetricDescription`,
    unit AS `MetricUnit`,
    point_map AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    if(value_type = 'int', toFloat64(int_value), double_value) AS `Value`,
    flags AS `Flags`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    tenant
FROM `my-db`.`metric_points_local` AS points
SEMI LEFT JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'gauge'
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_metrics_gauge` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Value` Float64,
    `Flags` UInt32,
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `tenant` LowCardinality(String)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_metrics_gauge_on_shard')
COMMENT 'typehouse';

CREATE VIEW IF NOT EXISTS `my-db`.`otel_metrics_sum_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Value` Float64,
    `Flags` UInt32,
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `AggregationTemporality` Int32,
    `IsMonotonic` Bool,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    resource_map AS `ResourceAttributes`,
    resource_schema_url AS `ResourceSchemaUrl`,
    scope_name AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    scope_map AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    scope_schema_url AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    description AS `MetricDescription`,
    unit AS `MetricUnit`,
    point_map AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    if(value_type = 'int', toFloat64(int_value), double_value) AS `Value`,
    flags AS `Flags`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    temporality AS `AggregationTemporality`,
    is_monotonic AS `IsMonotonic`,
    tenant
FROM `my-db`.`metric_points_local` AS points
SEMI LEFT JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'sum'
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_metrics_sum` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Value` Float64,
    `Flags` UInt32,
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `AggregationTemporality` Int32,
    `IsMonotonic` Bool,
    `tenant` LowCardinality(String)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_metrics_sum_on_shard')
COMMENT 'typehouse';

CREATE VIEW IF NOT EXISTS `my-db`.`otel_metrics_histogram_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `BucketCounts` Array(UInt64),
    `ExplicitBounds` Array(Float64),
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `Flags` UInt32,
    `Min` Float64,
    `Max` Float64,
    `AggregationTemporality` Int32,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    resource_map AS `ResourceAttributes`,
    resource_schema_url AS `ResourceSchemaUrl`,
    scope_name AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    scope_map AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    scope_schema_url AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    description AS `MetricDescription`,
    unit AS `MetricUnit`,
    point_map AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    count AS `Count`,
    ifNull(sum, 0) AS `Sum`,
    bucket_counts AS `BucketCounts`,
    explicit_bounds AS `ExplicitBounds`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    flags AS `Flags`,
    ifNull(min, 0) AS `Min`,
    ifNull(max, 0) AS `Max`,
    temporality AS `AggregationTemporality`,
    tenant
FROM `my-db`.`metric_histograms_local` AS points
SEMI LEFT JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'histogram'
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_metrics_histogram` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `BucketCounts` Array(UInt64),
    `ExplicitBounds` Array(Float64),
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `Flags` UInt32,
    `Min` Float64,
    `Max` Float64,
    `AggregationTemporality` Int32,
    `tenant` LowCardinality(String)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_metrics_histogram_on_shard')
COMMENT 'typehouse';

CREATE VIEW IF NOT EXISTS `my-db`.`otel_metrics_exponential_histogram_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `Scale` Int32,
    `ZeroCount` UInt64,
    `PositiveOffset` Int32,
    `PositiveBucketCounts` Array(UInt64),
    `NegativeOffset` Int32,
    `NegativeBucketCounts` Array(UInt64),
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `Flags` UInt32,
    `Min` Float64,
    `Max` Float64,
    `AggregationTemporality` Int32,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    resource_map AS `ResourceAttributes`,
    resource_schema_url AS `ResourceSchemaUrl`,
    scope_name AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    scope_map AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    scope_schema_url AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    description AS `MetricDescription`,
    unit AS `MetricUnit`,
    point_map AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    count AS `Count`,
    ifNull(sum, 0) AS `Sum`,
    scale AS `Scale`,
    zero_count AS `ZeroCount`,
    positive_offset AS `PositiveOffset`,
    positive_bucket_counts AS `PositiveBucketCounts`,
    negative_offset AS `NegativeOffset`,
    negative_bucket_counts AS `NegativeBucketCounts`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    flags AS `Flags`,
    ifNull(min, 0) AS `Min`,
    ifNull(max, 0) AS `Max`,
    temporality AS `AggregationTemporality`,
    tenant
FROM `my-db`.`metric_exponential_histograms_local` AS points
SEMI LEFT JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'exponential_histogram'
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_metrics_exponential_histogram` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `Scale` Int32,
    `ZeroCount` UInt64,
    `PositiveOffset` Int32,
    `PositiveBucketCounts` Array(UInt64),
    `NegativeOffset` Int32,
    `NegativeBucketCounts` Array(UInt64),
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `Flags` UInt32,
    `Min` Float64,
    `Max` Float64,
    `AggregationTemporality` Int32,
    `tenant` LowCardinality(String)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_metrics_exponential_histogram_on_shard')
COMMENT 'typehouse';

CREATE VIEW IF NOT EXISTS `my-db`.`otel_metrics_summary_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `ValueAtQuantiles.Quantile` Array(Float64),
    `ValueAtQuantiles.Value` Array(Float64),
    `Flags` UInt32,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    resource_map AS `ResourceAttributes`,
    resource_schema_url AS `ResourceSchemaUrl`,
    scope_name AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    scope_map AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    scope_schema_url AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    description AS `MetricDescription`,
    unit AS `MetricUnit`,
    point_map AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    count AS `Count`,
    ifNull(sum, 0) AS `Sum`,
    quantiles.quantile AS `ValueAtQuantiles.Quantile`,
    quantiles.value AS `ValueAtQuantiles.Value`,
    flags AS `Flags`,
    tenant
FROM `my-db`.`metric_summaries_local` AS points
SEMI LEFT JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'summary'
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`otel_metrics_summary` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `ValueAtQuantiles.Quantile` Array(Float64),
    `ValueAtQuantiles.Value` Array(Float64),
    `Flags` UInt32,
    `tenant` LowCardinality(String)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_metrics_summary_on_shard')
COMMENT 'typehouse';

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 6, 'contrib_views', 'applied', 12112758779780434588, now64(9);

-- Migration 9, alias_columns: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 9, 'alias_columns', 'reversed', 17038121455499843537, now64(9)
-- 
-- ALTER TABLE `my-db`.`metric_series` ON CLUSTER `ch-cluster`
--     DROP COLUMN IF EXISTS `attr_text`,
--     DROP COLUMN IF EXISTS `resource_text`,
--     DROP COLUMN IF EXISTS `attr_number`,
--     DROP COLUMN IF EXISTS `resource_number`
-- 
-- ALTER TABLE `my-db`.`metric_series_local` ON CLUSTER `ch-cluster`
--     DROP COLUMN IF EXISTS `attr_text`,
--     DROP COLUMN IF EXISTS `resource_text`,
--     DROP COLUMN IF EXISTS `attr_number`,
--     DROP COLUMN IF EXISTS `resource_number`
-- 
-- ALTER TABLE `my-db`.`logs` ON CLUSTER `ch-cluster`
--     DROP COLUMN IF EXISTS `trace_id_hex`,
--     DROP COLUMN IF EXISTS `span_id_hex`,
--     DROP COLUMN IF EXISTS `attr_text`,
--     DROP COLUMN IF EXISTS `resource_text`,
--     DROP COLUMN IF EXISTS `attr_number`,
--     DROP COLUMN IF EXISTS `resource_number`
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster`
--     DROP COLUMN IF EXISTS `trace_id_hex`,
--     DROP COLUMN IF EXISTS `span_id_hex`,
--     DROP COLUMN IF EXISTS `attr_text`,
--     DROP COLUMN IF EXISTS `resource_text`,
--     DROP COLUMN IF EXISTS `attr_number`,
--     DROP COLUMN IF EXISTS `resource_number`
-- 
-- ALTER TABLE `my-db`.`spans` ON CLUSTER `ch-cluster`
--     DROP COLUMN IF EXISTS `trace_id_hex`,
--     DROP COLUMN IF EXISTS `span_id_hex`,
--     DROP COLUMN IF EXISTS `parent_span_id_hex`,
--     DROP COLUMN IF EXISTS `attr_text`,
--     DROP COLUMN IF EXISTS `resource_text`,
--     DROP COLUMN IF EXISTS `attr_number`,
--     DROP COLUMN IF EXISTS `resource_number`,
--     DROP COLUMN IF EXISTS `kind_name`,
--     DROP COLUMN IF EXISTS `status_name`,
--     DROP COLUMN IF EXISTS `events_text`,
--     DROP COLUMN IF EXISTS `links_text`
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster`
--     DROP COLUMN IF EXISTS `trace_id_hex`,
--     DROP COLUMN IF EXISTS `span_id_hex`,
--     DROP COLUMN IF EXISTS `parent_span_id_hex`,
--     DROP COLUMN IF EXISTS `attr_text`,
--     DROP COLUMN IF EXISTS `resource_text`,
--     DROP COLUMN IF EXISTS `attr_number`,
--     DROP COLUMN IF EXISTS `resource_number`,
--     DROP COLUMN IF EXISTS `kind_name`,
--     DROP COLUMN IF EXISTS `status_name`,
--     DROP COLUMN IF EXISTS `events_text`,
--     DROP COLUMN IF EXISTS `links_text`

-- Migration 9, alias_columns: forward
ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster`
    ADD COLUMN IF NOT EXISTS `trace_id_hex` String ALIAS if(empty(trace_id), '', lower(hex(trace_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `span_id_hex` String ALIAS if(empty(span_id), '', lower(hex(span_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `parent_span_id_hex` String ALIAS if(empty(parent_span_id), '', lower(hex(parent_span_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(int_attributes, 'Array(Tuple(String, Float64))'), CAST(double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(resource_int_attributes, 'Array(Tuple(String, Float64))'), CAST(resource_double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), resource_str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `kind_name` String ALIAS transform(kind, [0, 1, 2, 3, 4, 5], ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer'], '') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `status_name` String ALIAS transform(status_code, [0, 1, 2], ['Unset', 'Ok', 'Error'], '') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `events_text` Array(Tuple(Timestamp DateTime64(9, 'UTC'), Name String, Attributes Map(String, String))) ALIAS arrayZip(events.timestamp, events.name, arrayMap((_s, _i, _d, _b, _c) -> arrayConcat(_s, _i, _d, _b, _c), CAST(event_str_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_int_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_double_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_bool_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_complex_attributes, 'Array(Array(Tuple(key String, text String)))'))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `links_text` Array(Tuple(TraceId String, SpanId String, TraceState String, Attributes Map(String, String))) ALIAS arrayMap(_l -> (if(empty(_l.trace_id), '', lower(hex(_l.trace_id))), if(empty(_l.span_id), '', lower(hex(_l.span_id))), _l.trace_state, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_l.attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), links) COMMENT 'typehouse:alias';

ALTER TABLE `my-db`.`spans` ON CLUSTER `ch-cluster`
    ADD COLUMN IF NOT EXISTS `trace_id_hex` String ALIAS if(empty(trace_id), '', lower(hex(trace_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `span_id_hex` String ALIAS if(empty(span_id), '', lower(hex(span_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `parent_span_id_hex` String ALIAS if(empty(parent_span_id), '', lower(hex(parent_span_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(int_attributes, 'Array(Tuple(String, Float64))'), CAST(double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(resource_int_attributes, 'Array(Tuple(String, Float64))'), CAST(resource_double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), resource_str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `kind_name` String ALIAS transform(kind, [0, 1, 2, 3, 4, 5], ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer'], '') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `status_name` String ALIAS transform(status_code, [0, 1, 2], ['Unset', 'Ok', 'Error'], '') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `events_text` Array(Tuple(Timestamp DateTime64(9, 'UTC'), Name String, Attributes Map(String, String))) ALIAS arrayZip(events.timestamp, events.name, arrayMap((_s, _i, _d, _b, _c) -> arrayConcat(_s, _i, _d, _b, _c), CAST(event_str_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_int_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_double_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_bool_attributes, 'Array(Array(Tuple(String, String)))'), CAST(event_complex_attributes, 'Array(Array(Tuple(key String, text String)))'))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `links_text` Array(Tuple(TraceId String, SpanId String, TraceState String, Attributes Map(String, String))) ALIAS arrayMap(_l -> (if(empty(_l.trace_id), '', lower(hex(_l.trace_id))), if(empty(_l.span_id), '', lower(hex(_l.span_id))), _l.trace_state, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_l.attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), links) COMMENT 'typehouse:alias';

ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster`
    ADD COLUMN IF NOT EXISTS `trace_id_hex` String ALIAS if(empty(trace_id), '', lower(hex(trace_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `span_id_hex` String ALIAS if(empty(span_id), '', lower(hex(span_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(int_attributes, 'Array(Tuple(String, Float64))'), CAST(double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(resource_int_attributes, 'Array(Tuple(String, Float64))'), CAST(resource_double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), resource_str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias';

ALTER TABLE `my-db`.`logs` ON CLUSTER `ch-cluster`
    ADD COLUMN IF NOT EXISTS `trace_id_hex` String ALIAS if(empty(trace_id), '', lower(hex(trace_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `span_id_hex` String ALIAS if(empty(span_id), '', lower(hex(span_id))) COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(int_attributes, 'Array(Tuple(String, Float64))'), CAST(double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(resource_int_attributes, 'Array(Tuple(String, Float64))'), CAST(resource_double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), resource_str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias';

ALTER TABLE `my-db`.`metric_series_local` ON CLUSTER `ch-cluster`
    ADD COLUMN IF NOT EXISTS `attr_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(int_attributes, 'Array(Tuple(String, Float64))'), CAST(double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(resource_int_attributes, 'Array(Tuple(String, Float64))'), CAST(resource_double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), resource_str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias';

ALTER TABLE `my-db`.`metric_series` ON CLUSTER `ch-cluster`
    ADD COLUMN IF NOT EXISTS `attr_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_text` Map(LowCardinality(String), String) ALIAS CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `attr_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(int_attributes, 'Array(Tuple(String, Float64))'), CAST(double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias',
    ADD COLUMN IF NOT EXISTS `resource_number` Map(LowCardinality(String), Float64) ALIAS CAST(arrayConcat(CAST(resource_int_attributes, 'Array(Tuple(String, Float64))'), CAST(resource_double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), resource_str_attributes))), 'Map(LowCardinality(String), Float64)') COMMENT 'typehouse:alias';

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 9, 'alias_columns', 'applied', 17038121455499843537, now64(9);

-- Migration 10, metric_views: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 10, 'metric_views', 'reversed', 14201701051566726125, now64(9)
-- 
-- ALTER TABLE `my-db`.`metrics` ON CLUSTER `ch-cluster`
--     DROP COLUMN IF EXISTS `attr_text`,
--     DROP COLUMN IF EXISTS `resource_text`,
--     DROP COLUMN IF EXISTS `attr_number`,
--     DROP COLUMN IF EXISTS `resource_number`
-- 
-- CREATE OR REPLACE VIEW `my-db`.`metrics_local` ON CLUSTER `ch-cluster` SQL SECURITY INVOKER AS (
-- SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, value, int_value, count, sum,
--     metric_type, unit, description, temporality, is_monotonic, service_name, scope_name, scope_version, attr_str, attr_int, attr_double, attr_bool, resource_str, resource_int, resource_double, resource_bool
-- FROM (
--     SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, value, if(value_type = 'int' AND NOT bitTest(flags, 0), p.int_value, NULL) AS int_value, CAST(NULL, 'Nullable(UInt64)') AS count, CAST(NULL, 'Nullable(Float64)') AS sum FROM `my-db`.`metric_points_local` AS p
--     UNION ALL
--     SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_histograms_local` AS p
--     UNION ALL
--     SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_exponential_histograms_local` AS p
--     UNION ALL
--     SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_summaries_local` AS p
-- ) AS points
-- ANY LEFT JOIN (SELECT tenant, metric_name, series_id, metric_type, unit, description, temporality, is_monotonic, service_name, scope_name, scope_version, attr_str, attr_int, attr_double, attr_bool, resource_str, resource_int, resource_double, resource_bool FROM `my-db`.`metric_series_local`) AS series
-- USING (tenant, metric_name, series_id)
-- ) COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_metrics_gauge_on_shard` ON CLUSTER `ch-cluster` (
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ResourceSchemaUrl` String,
--     `ScopeName` String,
--     `ScopeVersion` String,
--     `ScopeAttributes` Map(LowCardinality(String), String),
--     `ScopeDroppedAttrCount` UInt32,
--     `ScopeSchemaUrl` String,
--     `ServiceName` LowCardinality(String),
--     `MetricName` LowCardinality(String),
--     `MetricDescription` String,
--     `MetricUnit` String,
--     `Attributes` Map(LowCardinality(String), String),
--     `StartTimeUnix` DateTime64(9),
--     `TimeUnix` DateTime64(9),
--     `Value` Float64,
--     `Flags` UInt32,
--     `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
--     `Exemplars.TimeUnix` Array(DateTime64(9)),
--     `Exemplars.Value` Array(Float64),
--     `Exemplars.SpanId` Array(String),
--     `Exemplars.TraceId` Array(String),
--     `tenant` LowCardinality(String)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     resource_map AS `ResourceAttributes`,
--     resource_schema_url AS `ResourceSchemaUrl`,
--     scope_name AS `ScopeName`,
--     scope_version AS `ScopeVersion`,
--     scope_map AS `ScopeAttributes`,
--     scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
--     scope_schema_url AS `ScopeSchemaUrl`,
--     service_name AS `ServiceName`,
--     metric_name AS `MetricName`,
--     description AS `MetricDescription`,
--     unit AS `MetricUnit`,
--     point_map AS `Attributes`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
--     if(value_type = 'int', toFloat64(int_value), double_value) AS `Value`,
--     flags AS `Flags`,
--     arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
--     arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
--     arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
--     tenant
-- FROM `my-db`.`metric_points_local` AS points
-- SEMI LEFT JOIN (
--     SELECT tenant, metric_name, series_id,
--         resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
--         service_name, description, unit, temporality, is_monotonic,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
--         CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
--     FROM `my-db`.`metric_series_local` WHERE metric_type = 'gauge'
-- ) AS series USING (tenant, metric_name, series_id)
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_metrics_sum_on_shard` ON CLUSTER `ch-cluster` (
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ResourceSchemaUrl` String,
--     `ScopeName` String,
--     `ScopeVersion` String,
--     `ScopeAttributes` Map(LowCardinality(String), String),
--     `ScopeDroppedAttrCount` UInt32,
--     `ScopeSchemaUrl` String,
--     `ServiceName` LowCardinality(String),
--     `MetricName` LowCardinality(String),
--     `MetricDescription` String,
--     `MetricUnit` String,
--     `Attributes` Map(LowCardinality(String), String),
--     `StartTimeUnix` DateTime64(9),
--     `TimeUnix` DateTime64(9),
--     `Value` Float64,
--     `Flags` UInt32,
--     `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
--     `Exemplars.TimeUnix` Array(DateTime64(9)),
--     `Exemplars.Value` Array(Float64),
--     `Exemplars.SpanId` Array(String),
--     `Exemplars.TraceId` Array(String),
--     `AggregationTemporality` Int32,
--     `IsMonotonic` Bool,
--     `tenant` LowCardinality(String)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     resource_map AS `ResourceAttributes`,
--     resource_schema_url AS `ResourceSchemaUrl`,
--     scope_name AS `ScopeName`,
--     scope_version AS `ScopeVersion`,
--     scope_map AS `ScopeAttributes`,
--     scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
--     scope_schema_url AS `ScopeSchemaUrl`,
--     service_name AS `ServiceName`,
--     metric_name AS `MetricName`,
--     description AS `MetricDescription`,
--     unit AS `MetricUnit`,
--     point_map AS `Attributes`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
--     if(value_type = 'int', toFloat64(int_value), double_value) AS `Value`,
--     flags AS `Flags`,
--     arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
--     arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
--     arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
--     temporality AS `AggregationTemporality`,
--     is_monotonic AS `IsMonotonic`,
--     tenant
-- FROM `my-db`.`metric_points_local` AS points
-- SEMI LEFT JOIN (
--     SELECT tenant, metric_name, series_id,
--         resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
--         service_name, description, unit, temporality, is_monotonic,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
--         CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
--     FROM `my-db`.`metric_series_local` WHERE metric_type = 'sum'
-- ) AS series USING (tenant, metric_name, series_id)
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_metrics_histogram_on_shard` ON CLUSTER `ch-cluster` (
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ResourceSchemaUrl` String,
--     `ScopeName` String,
--     `ScopeVersion` String,
--     `ScopeAttributes` Map(LowCardinality(String), String),
--     `ScopeDroppedAttrCount` UInt32,
--     `ScopeSchemaUrl` String,
--     `ServiceName` LowCardinality(String),
--     `MetricName` LowCardinality(String),
--     `MetricDescription` String,
--     `MetricUnit` String,
--     `Attributes` Map(LowCardinality(String), String),
--     `StartTimeUnix` DateTime64(9),
--     `TimeUnix` DateTime64(9),
--     `Count` UInt64,
--     `Sum` Float64,
--     `BucketCounts` Array(UInt64),
--     `ExplicitBounds` Array(Float64),
--     `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
--     `Exemplars.TimeUnix` Array(DateTime64(9)),
--     `Exemplars.Value` Array(Float64),
--     `Exemplars.SpanId` Array(String),
--     `Exemplars.TraceId` Array(String),
--     `Flags` UInt32,
--     `Min` Float64,
--     `Max` Float64,
--     `AggregationTemporality` Int32,
--     `tenant` LowCardinality(String)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     resource_map AS `ResourceAttributes`,
--     resource_schema_url AS `ResourceSchemaUrl`,
--     scope_name AS `ScopeName`,
--     scope_version AS `ScopeVersion`,
--     scope_map AS `ScopeAttributes`,
--     scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
--     scope_schema_url AS `ScopeSchemaUrl`,
--     service_name AS `ServiceName`,
--     metric_name AS `MetricName`,
--     description AS `MetricDescription`,
--     unit AS `MetricUnit`,
--     point_map AS `Attributes`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
--     count AS `Count`,
--     ifNull(sum, 0) AS `Sum`,
--     bucket_counts AS `BucketCounts`,
--     explicit_bounds AS `ExplicitBounds`,
--     arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
--     arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
--     arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
--     flags AS `Flags`,
--     ifNull(min, 0) AS `Min`,
--     ifNull(max, 0) AS `Max`,
--     temporality AS `AggregationTemporality`,
--     tenant
-- FROM `my-db`.`metric_histograms_local` AS points
-- SEMI LEFT JOIN (
--     SELECT tenant, metric_name, series_id,
--         resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
--         service_name, description, unit, temporality, is_monotonic,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
--         CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
--     FROM `my-db`.`metric_series_local` WHERE metric_type = 'histogram'
-- ) AS series USING (tenant, metric_name, series_id)
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_metrics_exponential_histogram_on_shard` ON CLUSTER `ch-cluster` (
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ResourceSchemaUrl` String,
--     `ScopeName` String,
--     `ScopeVersion` String,
--     `ScopeAttributes` Map(LowCardinality(String), String),
--     `ScopeDroppedAttrCount` UInt32,
--     `ScopeSchemaUrl` String,
--     `ServiceName` LowCardinality(String),
--     `MetricName` LowCardinality(String),
--     `MetricDescription` String,
--     `MetricUnit` String,
--     `Attributes` Map(LowCardinality(String), String),
--     `StartTimeUnix` DateTime64(9),
--     `TimeUnix` DateTime64(9),
--     `Count` UInt64,
--     `Sum` Float64,
--     `Scale` Int32,
--     `ZeroCount` UInt64,
--     `PositiveOffset` Int32,
--     `PositiveBucketCounts` Array(UInt64),
--     `NegativeOffset` Int32,
--     `NegativeBucketCounts` Array(UInt64),
--     `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
--     `Exemplars.TimeUnix` Array(DateTime64(9)),
--     `Exemplars.Value` Array(Float64),
--     `Exemplars.SpanId` Array(String),
--     `Exemplars.TraceId` Array(String),
--     `Flags` UInt32,
--     `Min` Float64,
--     `Max` Float64,
--     `AggregationTemporality` Int32,
--     `tenant` LowCardinality(String)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     resource_map AS `ResourceAttributes`,
--     resource_schema_url AS `ResourceSchemaUrl`,
--     scope_name AS `ScopeName`,
--     scope_version AS `ScopeVersion`,
--     scope_map AS `ScopeAttributes`,
--     scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
--     scope_schema_url AS `ScopeSchemaUrl`,
--     service_name AS `ServiceName`,
--     metric_name AS `MetricName`,
--     description AS `MetricDescription`,
--     unit AS `MetricUnit`,
--     point_map AS `Attributes`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
--     count AS `Count`,
--     ifNull(sum, 0) AS `Sum`,
--     scale AS `Scale`,
--     zero_count AS `ZeroCount`,
--     positive_offset AS `PositiveOffset`,
--     positive_bucket_counts AS `PositiveBucketCounts`,
--     negative_offset AS `NegativeOffset`,
--     negative_bucket_counts AS `NegativeBucketCounts`,
--     arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
--     arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
--     arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
--     arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
--     flags AS `Flags`,
--     ifNull(min, 0) AS `Min`,
--     ifNull(max, 0) AS `Max`,
--     temporality AS `AggregationTemporality`,
--     tenant
-- FROM `my-db`.`metric_exponential_histograms_local` AS points
-- SEMI LEFT JOIN (
--     SELECT tenant, metric_name, series_id,
--         resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
--         service_name, description, unit, temporality, is_monotonic,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
--         CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
--     FROM `my-db`.`metric_series_local` WHERE metric_type = 'exponential_histogram'
-- ) AS series USING (tenant, metric_name, series_id)
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_metrics_summary_on_shard` ON CLUSTER `ch-cluster` (
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ResourceSchemaUrl` String,
--     `ScopeName` String,
--     `ScopeVersion` String,
--     `ScopeAttributes` Map(LowCardinality(String), String),
--     `ScopeDroppedAttrCount` UInt32,
--     `ScopeSchemaUrl` String,
--     `ServiceName` LowCardinality(String),
--     `MetricName` LowCardinality(String),
--     `MetricDescription` String,
--     `MetricUnit` String,
--     `Attributes` Map(LowCardinality(String), String),
--     `StartTimeUnix` DateTime64(9),
--     `TimeUnix` DateTime64(9),
--     `Count` UInt64,
--     `Sum` Float64,
--     `ValueAtQuantiles.Quantile` Array(Float64),
--     `ValueAtQuantiles.Value` Array(Float64),
--     `Flags` UInt32,
--     `tenant` LowCardinality(String)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     resource_map AS `ResourceAttributes`,
--     resource_schema_url AS `ResourceSchemaUrl`,
--     scope_name AS `ScopeName`,
--     scope_version AS `ScopeVersion`,
--     scope_map AS `ScopeAttributes`,
--     scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
--     scope_schema_url AS `ScopeSchemaUrl`,
--     service_name AS `ServiceName`,
--     metric_name AS `MetricName`,
--     description AS `MetricDescription`,
--     unit AS `MetricUnit`,
--     point_map AS `Attributes`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
--     count AS `Count`,
--     ifNull(sum, 0) AS `Sum`,
--     quantiles.quantile AS `ValueAtQuantiles.Quantile`,
--     quantiles.value AS `ValueAtQuantiles.Value`,
--     flags AS `Flags`,
--     tenant
-- FROM `my-db`.`metric_summaries_local` AS points
-- SEMI LEFT JOIN (
--     SELECT tenant, metric_name, series_id,
--         resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
--         service_name, description, unit, temporality, is_monotonic,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_map,
--         CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS scope_map,
--         CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS point_map
--     FROM `my-db`.`metric_series_local` WHERE metric_type = 'summary'
-- ) AS series USING (tenant, metric_name, series_id)
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'

-- Migration 10, metric_views: forward
CREATE OR REPLACE VIEW `my-db`.`metrics_local` ON CLUSTER `ch-cluster` SQL SECURITY INVOKER AS (
SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, value, int_value, count, sum,
    metric_type, unit, description, temporality, is_monotonic, service_name, scope_name, scope_version, attr_str, attr_int, attr_double, attr_bool, resource_str, resource_int, resource_double, resource_bool, attr_text, resource_text, attr_number, resource_number
FROM (
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, value, if(value_type = 'int' AND NOT bitTest(flags, 0), p.int_value, NULL) AS int_value, CAST(NULL, 'Nullable(UInt64)') AS count, CAST(NULL, 'Nullable(Float64)') AS sum FROM `my-db`.`metric_points_local` AS p
    UNION ALL
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_histograms_local` AS p
    UNION ALL
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_exponential_histograms_local` AS p
    UNION ALL
    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, CAST(NULL, 'Nullable(Float64)') AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum FROM `my-db`.`metric_summaries_local` AS p
) AS points
ANY LEFT JOIN (SELECT tenant, metric_name, series_id, metric_type, unit, description, temporality, is_monotonic, service_name, scope_name, scope_version, attr_str, attr_int, attr_double, attr_bool, resource_str, resource_int, resource_double, resource_bool, CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS attr_text, CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS resource_text, CAST(arrayConcat(CAST(int_attributes, 'Array(Tuple(String, Float64))'), CAST(double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), str_attributes))), 'Map(LowCardinality(String), Float64)') AS attr_number, CAST(arrayConcat(CAST(resource_int_attributes, 'Array(Tuple(String, Float64))'), CAST(resource_double_attributes, 'Array(Tuple(String, Float64))'), arrayFilter(_n -> isFinite(_n.2), arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), resource_str_attributes))), 'Map(LowCardinality(String), Float64)') AS resource_number FROM `my-db`.`metric_series_local`) AS series
USING (tenant, metric_name, series_id)
SETTINGS join_use_nulls = 0, join_algorithm = 'direct,parallel_hash,hash'
) COMMENT 'typehouse:v2';

ALTER TABLE `my-db`.`metrics` ON CLUSTER `ch-cluster`
    ADD COLUMN IF NOT EXISTS `attr_text` Map(LowCardinality(String), String),
    ADD COLUMN IF NOT EXISTS `resource_text` Map(LowCardinality(String), String),
    ADD COLUMN IF NOT EXISTS `attr_number` Map(LowCardinality(String), Float64),
    ADD COLUMN IF NOT EXISTS `resource_number` Map(LowCardinality(String), Float64);

CREATE OR REPLACE VIEW `my-db`.`otel_metrics_gauge_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Value` Float64,
    `Flags` UInt32,
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    CAST(resource_map, 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    CAST(resource_schema_url, 'String') AS `ResourceSchemaUrl`,
    CAST(scope_name, 'String') AS `ScopeName`,
    CAST(scope_version, 'String') AS `ScopeVersion`,
    CAST(scope_map, 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    CAST(scope_schema_url, 'String') AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    CAST(description, 'String') AS `MetricDescription`,
    CAST(unit, 'String') AS `MetricUnit`,
    CAST(point_map, 'Map(LowCardinality(String), String)') AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    if(value_type = 'int', toFloat64(int_value), double_value) AS `Value`,
    flags AS `Flags`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    tenant
FROM `my-db`.`metric_points_local` AS points
ALL INNER JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(String, String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(String, String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(String, String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'gauge' LIMIT 1 BY tenant, metric_name, series_id
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0, join_use_nulls = 0, join_algorithm = 'direct,parallel_hash,hash'
)
COMMENT 'typehouse:v2';

CREATE OR REPLACE VIEW `my-db`.`otel_metrics_sum_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Value` Float64,
    `Flags` UInt32,
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `AggregationTemporality` Int32,
    `IsMonotonic` Bool,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    CAST(resource_map, 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    CAST(resource_schema_url, 'String') AS `ResourceSchemaUrl`,
    CAST(scope_name, 'String') AS `ScopeName`,
    CAST(scope_version, 'String') AS `ScopeVersion`,
    CAST(scope_map, 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    CAST(scope_schema_url, 'String') AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    CAST(description, 'String') AS `MetricDescription`,
    CAST(unit, 'String') AS `MetricUnit`,
    CAST(point_map, 'Map(LowCardinality(String), String)') AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    if(value_type = 'int', toFloat64(int_value), double_value) AS `Value`,
    flags AS `Flags`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    temporality AS `AggregationTemporality`,
    is_monotonic AS `IsMonotonic`,
    tenant
FROM `my-db`.`metric_points_local` AS points
ALL INNER JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(String, String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(String, String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(String, String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'sum' LIMIT 1 BY tenant, metric_name, series_id
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0, join_use_nulls = 0, join_algorithm = 'direct,parallel_hash,hash'
)
COMMENT 'typehouse:v2';

CREATE OR REPLACE VIEW `my-db`.`otel_metrics_histogram_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `BucketCounts` Array(UInt64),
    `ExplicitBounds` Array(Float64),
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `Flags` UInt32,
    `Min` Float64,
    `Max` Float64,
    `AggregationTemporality` Int32,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    CAST(resource_map, 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    CAST(resource_schema_url, 'String') AS `ResourceSchemaUrl`,
    CAST(scope_name, 'String') AS `ScopeName`,
    CAST(scope_version, 'String') AS `ScopeVersion`,
    CAST(scope_map, 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    CAST(scope_schema_url, 'String') AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    CAST(description, 'String') AS `MetricDescription`,
    CAST(unit, 'String') AS `MetricUnit`,
    CAST(point_map, 'Map(LowCardinality(String), String)') AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    count AS `Count`,
    ifNull(sum, 0) AS `Sum`,
    bucket_counts AS `BucketCounts`,
    explicit_bounds AS `ExplicitBounds`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    flags AS `Flags`,
    ifNull(min, 0) AS `Min`,
    ifNull(max, 0) AS `Max`,
    temporality AS `AggregationTemporality`,
    tenant
FROM `my-db`.`metric_histograms_local` AS points
ALL INNER JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(String, String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(String, String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(String, String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'histogram' LIMIT 1 BY tenant, metric_name, series_id
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0, join_use_nulls = 0, join_algorithm = 'direct,parallel_hash,hash'
)
COMMENT 'typehouse:v2';

CREATE OR REPLACE VIEW `my-db`.`otel_metrics_exponential_histogram_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `Scale` Int32,
    `ZeroCount` UInt64,
    `PositiveOffset` Int32,
    `PositiveBucketCounts` Array(UInt64),
    `NegativeOffset` Int32,
    `NegativeBucketCounts` Array(UInt64),
    `Exemplars.FilteredAttributes` Array(Map(LowCardinality(String), String)),
    `Exemplars.TimeUnix` Array(DateTime64(9)),
    `Exemplars.Value` Array(Float64),
    `Exemplars.SpanId` Array(String),
    `Exemplars.TraceId` Array(String),
    `Flags` UInt32,
    `Min` Float64,
    `Max` Float64,
    `AggregationTemporality` Int32,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    CAST(resource_map, 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    CAST(resource_schema_url, 'String') AS `ResourceSchemaUrl`,
    CAST(scope_name, 'String') AS `ScopeName`,
    CAST(scope_version, 'String') AS `ScopeVersion`,
    CAST(scope_map, 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    CAST(scope_schema_url, 'String') AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    CAST(description, 'String') AS `MetricDescription`,
    CAST(unit, 'String') AS `MetricUnit`,
    CAST(point_map, 'Map(LowCardinality(String), String)') AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    count AS `Count`,
    ifNull(sum, 0) AS `Sum`,
    scale AS `Scale`,
    zero_count AS `ZeroCount`,
    positive_offset AS `PositiveOffset`,
    positive_bucket_counts AS `PositiveBucketCounts`,
    negative_offset AS `NegativeOffset`,
    negative_bucket_counts AS `NegativeBucketCounts`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), exemplars.attributes) AS `Exemplars.FilteredAttributes`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), exemplars.timestamp) AS `Exemplars.TimeUnix`,
    arrayMap((_t, _i, _d) -> if(_t = 'int', toFloat64(_i), _d), exemplars.value_type, exemplars.int_value, exemplars.double_value) AS `Exemplars.Value`,
    arrayMap(_e -> lower(hex(_e)), exemplars.span_id) AS `Exemplars.SpanId`,
    arrayMap(_e -> lower(hex(_e)), exemplars.trace_id) AS `Exemplars.TraceId`,
    flags AS `Flags`,
    ifNull(min, 0) AS `Min`,
    ifNull(max, 0) AS `Max`,
    temporality AS `AggregationTemporality`,
    tenant
FROM `my-db`.`metric_exponential_histograms_local` AS points
ALL INNER JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(String, String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(String, String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(String, String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'exponential_histogram' LIMIT 1 BY tenant, metric_name, series_id
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0, join_use_nulls = 0, join_algorithm = 'direct,parallel_hash,hash'
)
COMMENT 'typehouse:v2';

CREATE OR REPLACE VIEW `my-db`.`otel_metrics_summary_on_shard` ON CLUSTER `ch-cluster` (
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ResourceSchemaUrl` String,
    `ScopeName` String,
    `ScopeVersion` String,
    `ScopeAttributes` Map(LowCardinality(String), String),
    `ScopeDroppedAttrCount` UInt32,
    `ScopeSchemaUrl` String,
    `ServiceName` LowCardinality(String),
    `MetricName` LowCardinality(String),
    `MetricDescription` String,
    `MetricUnit` String,
    `Attributes` Map(LowCardinality(String), String),
    `StartTimeUnix` DateTime64(9),
    `TimeUnix` DateTime64(9),
    `Count` UInt64,
    `Sum` Float64,
    `ValueAtQuantiles.Quantile` Array(Float64),
    `ValueAtQuantiles.Value` Array(Float64),
    `Flags` UInt32,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    CAST(resource_map, 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    CAST(resource_schema_url, 'String') AS `ResourceSchemaUrl`,
    CAST(scope_name, 'String') AS `ScopeName`,
    CAST(scope_version, 'String') AS `ScopeVersion`,
    CAST(scope_map, 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    scope_dropped_attributes_count AS `ScopeDroppedAttrCount`,
    CAST(scope_schema_url, 'String') AS `ScopeSchemaUrl`,
    service_name AS `ServiceName`,
    metric_name AS `MetricName`,
    CAST(description, 'String') AS `MetricDescription`,
    CAST(unit, 'String') AS `MetricUnit`,
    CAST(point_map, 'Map(LowCardinality(String), String)') AS `Attributes`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(start_timestamp, timezoneOf(toDateTime(0))), start_timestamp) AS `StartTimeUnix`,
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `TimeUnix`,
    count AS `Count`,
    ifNull(sum, 0) AS `Sum`,
    quantiles.quantile AS `ValueAtQuantiles.Quantile`,
    quantiles.value AS `ValueAtQuantiles.Value`,
    flags AS `Flags`,
    tenant
FROM `my-db`.`metric_summaries_local` AS points
ALL INNER JOIN (
    SELECT tenant, metric_name, series_id,
        resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url,
        service_name, description, unit, temporality, is_monotonic,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(String, String)') AS resource_map,
        CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(String, String)') AS scope_map,
        CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(String, String)') AS point_map
    FROM `my-db`.`metric_series_local` WHERE metric_type = 'summary' LIMIT 1 BY tenant, metric_name, series_id
) AS series USING (tenant, metric_name, series_id)
SETTINGS allow_simdjson = 0, join_use_nulls = 0, join_algorithm = 'direct,parallel_hash,hash'
)
COMMENT 'typehouse:v2';

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 10, 'metric_views', 'applied', 14201701051566726125, now64(9);

-- Migration 11, span_log_meta: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 11, 'span_log_meta', 'reversed', 16421559005730642231, now64(9)
-- 
-- ALTER TABLE `my-db`.`spans` ON CLUSTER `ch-cluster` DROP COLUMN IF EXISTS typehouse_meta_state
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` DROP INDEX IF EXISTS by_meta_state
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` DROP COLUMN IF EXISTS typehouse_meta_state
-- 
-- ALTER TABLE `my-db`.`logs` ON CLUSTER `ch-cluster` DROP COLUMN IF EXISTS typehouse_meta_state
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` DROP INDEX IF EXISTS by_meta_state
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` DROP COLUMN IF EXISTS typehouse_meta_state
-- 
-- DROP TABLE IF EXISTS `my-db`.`log_meta` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`log_meta_local` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`span_meta` ON CLUSTER `ch-cluster` SYNC
-- 
-- DROP TABLE IF EXISTS `my-db`.`span_meta_local` ON CLUSTER `ch-cluster` SYNC

-- Migration 11, span_log_meta: forward
CREATE TABLE IF NOT EXISTS `my-db`.`span_meta_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `day` Date32 CODEC(ZSTD(1)),
    `service_name` LowCardinality(String) CODEC(ZSTD(1)),
    `entry` Enum8('service' = 0, 'operation' = 1, 'key' = 2, 'value' = 3, 'values_omitted' = 4, 'buffer_opened' = 5, 'buffer_closed' = 6) CODEC(ZSTD(1)),
    `name` String CODEC(ZSTD(1)),
    `kind` Int32 CODEC(ZSTD(1)),
    `scope` LowCardinality(String) CODEC(ZSTD(1)),
    `type` LowCardinality(String) CODEC(ZSTD(1)),
    `value` String CODEC(ZSTD(1)),
    `renewed_at` DateTime64(9, 'UTC') CODEC(ZSTD(1))
)
ENGINE = ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, day)
ORDER BY (tenant, entry, service_name, name, kind, scope, type, value)
TTL day + 1 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10,
    index_granularity = 1024
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`span_meta` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `day` Date32,
    `service_name` LowCardinality(String),
    `entry` Enum8('service' = 0, 'operation' = 1, 'key' = 2, 'value' = 3, 'values_omitted' = 4, 'buffer_opened' = 5, 'buffer_closed' = 6),
    `name` String,
    `kind` Int32,
    `scope` LowCardinality(String),
    `type` LowCardinality(String),
    `value` String,
    `renewed_at` DateTime64(9, 'UTC')
)
ENGINE = Distributed('ch-cluster', 'my-db', 'span_meta_local', cityHash64(service_name))
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`log_meta_local` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String) CODEC(ZSTD(1)),
    `retention_days` UInt16 CODEC(ZSTD(1)),
    `day` Date32 CODEC(ZSTD(1)),
    `service_name` LowCardinality(String) CODEC(ZSTD(1)),
    `entry` Enum8('service' = 0, 'operation' = 1, 'key' = 2, 'value' = 3, 'values_omitted' = 4, 'buffer_opened' = 5, 'buffer_closed' = 6) CODEC(ZSTD(1)),
    `name` String CODEC(ZSTD(1)),
    `kind` Int32 CODEC(ZSTD(1)),
    `scope` LowCardinality(String) CODEC(ZSTD(1)),
    `type` LowCardinality(String) CODEC(ZSTD(1)),
    `value` String CODEC(ZSTD(1)),
    `renewed_at` DateTime64(9, 'UTC') CODEC(ZSTD(1))
)
ENGINE = ReplicatedReplacingMergeTree('/clickhouse/tables/{shard}/{database}/{table}', '{replica}')
PARTITION BY (retention_days, day)
ORDER BY (tenant, entry, service_name, name, kind, scope, type, value)
TTL day + 1 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0
SETTINGS ttl_only_drop_parts = 1,
    string_serialization_version = 'single_stream',
    auto_statistics_types = '',
    materialize_ttl_recalculate_only = 1,
    non_replicated_deduplication_window = 50000,
    replicated_deduplication_window = 50000,
    replicated_deduplication_window_seconds = 604800,
    vertical_merge_algorithm_min_rows_to_activate = 1,
    vertical_merge_algorithm_min_columns_to_activate = 1,
    min_level_for_wide_part = 1,
    min_bytes_for_wide_part = 1048576,
    merge_selector_base = 10,
    index_granularity = 1024
COMMENT 'typehouse';

CREATE TABLE IF NOT EXISTS `my-db`.`log_meta` ON CLUSTER `ch-cluster` (
    `tenant` LowCardinality(String),
    `retention_days` UInt16,
    `day` Date32,
    `service_name` LowCardinality(String),
    `entry` Enum8('service' = 0, 'operation' = 1, 'key' = 2, 'value' = 3, 'values_omitted' = 4, 'buffer_opened' = 5, 'buffer_closed' = 6),
    `name` String,
    `kind` Int32,
    `scope` LowCardinality(String),
    `type` LowCardinality(String),
    `value` String,
    `renewed_at` DateTime64(9, 'UTC')
)
ENGINE = Distributed('ch-cluster', 'my-db', 'log_meta_local', cityHash64(service_name))
COMMENT 'typehouse';

ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS typehouse_meta_state UInt8 CODEC(ZSTD(1)),
    ADD INDEX IF NOT EXISTS by_meta_state typehouse_meta_state TYPE minmax GRANULARITY 16;

ALTER TABLE `my-db`.`spans` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS typehouse_meta_state UInt8;

ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS typehouse_meta_state UInt8 CODEC(ZSTD(1)),
    ADD INDEX IF NOT EXISTS by_meta_state typehouse_meta_state TYPE minmax GRANULARITY 16;

ALTER TABLE `my-db`.`logs` ON CLUSTER `ch-cluster` ADD COLUMN IF NOT EXISTS typehouse_meta_state UInt8;

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 11, 'span_log_meta', 'applied', 16421559005730642231, now64(9);

-- Migration 12, span_log_views: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 12, 'span_log_views', 'reversed', 5125640429409930417, now64(9)
-- 
-- CREATE OR REPLACE TABLE `my-db`.`otel_traces` ON CLUSTER `ch-cluster` (
--     `Timestamp` DateTime64(9),
--     `TraceId` String,
--     `SpanId` String,
--     `ParentSpanId` String,
--     `TraceState` String,
--     `SpanName` LowCardinality(String),
--     `SpanKind` LowCardinality(String),
--     `ServiceName` LowCardinality(String),
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ScopeName` String,
--     `ScopeVersion` String,
--     `SpanAttributes` Map(LowCardinality(String), String),
--     `Duration` UInt64,
--     `StatusCode` LowCardinality(String),
--     `StatusMessage` String,
--     `Events.Timestamp` Array(DateTime64(9)),
--     `Events.Name` Array(LowCardinality(String)),
--     `Events.Attributes` Array(Map(LowCardinality(String), String)),
--     `Links.TraceId` Array(String),
--     `Links.SpanId` Array(String),
--     `Links.TraceState` Array(String),
--     `Links.Attributes` Array(Map(LowCardinality(String), String)),
--     `tenant` LowCardinality(String),
--     `http_response_status_code` Nullable(Int64)
-- )
-- ENGINE = Distributed('ch-cluster', 'my-db', 'otel_traces_on_shard')
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_traces_on_shard` ON CLUSTER `ch-cluster` (
--     `Timestamp` DateTime64(9),
--     `TraceId` String,
--     `SpanId` String,
--     `ParentSpanId` String,
--     `TraceState` String,
--     `SpanName` LowCardinality(String),
--     `SpanKind` LowCardinality(String),
--     `ServiceName` LowCardinality(String),
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ScopeName` String,
--     `ScopeVersion` String,
--     `SpanAttributes` Map(LowCardinality(String), String),
--     `Duration` UInt64,
--     `StatusCode` LowCardinality(String),
--     `StatusMessage` String,
--     `Events.Timestamp` Array(DateTime64(9)),
--     `Events.Name` Array(LowCardinality(String)),
--     `Events.Attributes` Array(Map(LowCardinality(String), String)),
--     `Links.TraceId` Array(String),
--     `Links.SpanId` Array(String),
--     `Links.TraceState` Array(String),
--     `Links.Attributes` Array(Map(LowCardinality(String), String)),
--     `tenant` LowCardinality(String),
--     `http_response_status_code` Nullable(Int64)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `Timestamp`,
--     if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
--     if(empty(span_id), '', lower(hex(span_id))) AS `SpanId`,
--     if(empty(parent_span_id), '', lower(hex(parent_span_id))) AS `ParentSpanId`,
--     trace_state AS `TraceState`,
--     span_name AS `SpanName`,
--     transform(toLowCardinality(kind), [0, 1, 2, 3, 4, 5], ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer'], '') AS `SpanKind`,
--     service_name AS `ServiceName`,
--     CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
--     scope_name AS `ScopeName`,
--     scope_version AS `ScopeVersion`,
--     CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS `SpanAttributes`,
--     duration_ns AS `Duration`,
--     transform(toLowCardinality(status_code), [0, 1, 2], ['Unset', 'Ok', 'Error'], '') AS `StatusCode`,
--     status_message AS `StatusMessage`,
--     arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), events.timestamp) AS `Events.Timestamp`,
--     events.name AS `Events.Name`,
--     arrayMap((_event_str_attributes, _event_int_attributes, _event_double_attributes, _event_bool_attributes, _event_complex_attributes) -> CAST(arraySort(_p -> _p.1, arrayConcat(CAST(_event_str_attributes, 'Array(Tuple(String, String))'), CAST(_event_int_attributes, 'Array(Tuple(String, String))'), CAST(_event_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), _event_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), _event_complex_attributes))), 'Map(LowCardinality(String), String)'), event_str_attributes, event_int_attributes, event_double_attributes, event_bool_attributes, event_complex_attributes) AS `Events.Attributes`,
--     arrayMap(_e -> if(empty(_e), '', lower(hex(_e))), links.trace_id) AS `Links.TraceId`,
--     arrayMap(_e -> if(empty(_e), '', lower(hex(_e))), links.span_id) AS `Links.SpanId`,
--     links.trace_state AS `Links.TraceState`,
--     arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), links.attributes) AS `Links.Attributes`,
--     tenant,
--     `http_response_status_code` AS `http_response_status_code`
-- FROM `my-db`.`spans_local`
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE TABLE `my-db`.`otel_traces_trace_id_ts` ON CLUSTER `ch-cluster` (
--     `TraceId` String,
--     `Start` DateTime,
--     `End` DateTime,
--     `tenant` LowCardinality(String)
-- )
-- ENGINE = Distributed('ch-cluster', 'my-db', 'otel_traces_trace_id_ts_on_shard')
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_traces_trace_id_ts_on_shard` ON CLUSTER `ch-cluster` (
--     `TraceId` String,
--     `Start` DateTime,
--     `End` DateTime,
--     `tenant` LowCardinality(String)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
--     toDateTime(least(toUnixTimestamp64Second(min(timestamp)), 4294967294)) AS `Start`,
--     toDateTime(least(toUnixTimestamp64Second(max(timestamp)), 4294967294)) AS `End`,
--     tenant
-- FROM `my-db`.`spans_local`
-- WHERE notEmpty(trace_id)
-- GROUP BY TraceId, tenant
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE TABLE `my-db`.`otel_logs` ON CLUSTER `ch-cluster` (
--     `Timestamp` DateTime64(9),
--     `TraceId` String,
--     `SpanId` String,
--     `TraceFlags` UInt8,
--     `SeverityText` LowCardinality(String),
--     `SeverityNumber` UInt8,
--     `ServiceName` LowCardinality(String),
--     `Body` String,
--     `ResourceSchemaUrl` LowCardinality(String),
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ScopeSchemaUrl` LowCardinality(String),
--     `ScopeName` String,
--     `ScopeVersion` LowCardinality(String),
--     `ScopeAttributes` Map(LowCardinality(String), String),
--     `LogAttributes` Map(LowCardinality(String), String),
--     `EventName` String,
--     `__otel_materialized_k8s.cluster.name` LowCardinality(String),
--     `__otel_materialized_k8s.container.name` LowCardinality(String),
--     `__otel_materialized_k8s.deployment.name` LowCardinality(String),
--     `__otel_materialized_k8s.namespace.name` LowCardinality(String),
--     `__otel_materialized_k8s.node.name` LowCardinality(String),
--     `__otel_materialized_k8s.pod.name` LowCardinality(String),
--     `__otel_materialized_k8s.pod.uid` LowCardinality(String),
--     `__otel_materialized_deployment.environment.name` LowCardinality(String),
--     `TimestampTime` DateTime,
--     `tenant` LowCardinality(String),
--     `http_response_status_code` Nullable(Int64)
-- )
-- ENGINE = Distributed('ch-cluster', 'my-db', 'otel_logs_on_shard')
-- COMMENT 'typehouse'
-- 
-- CREATE OR REPLACE VIEW `my-db`.`otel_logs_on_shard` ON CLUSTER `ch-cluster` (
--     `Timestamp` DateTime64(9),
--     `TraceId` String,
--     `SpanId` String,
--     `TraceFlags` UInt8,
--     `SeverityText` LowCardinality(String),
--     `SeverityNumber` UInt8,
--     `ServiceName` LowCardinality(String),
--     `Body` String,
--     `ResourceSchemaUrl` LowCardinality(String),
--     `ResourceAttributes` Map(LowCardinality(String), String),
--     `ScopeSchemaUrl` LowCardinality(String),
--     `ScopeName` String,
--     `ScopeVersion` LowCardinality(String),
--     `ScopeAttributes` Map(LowCardinality(String), String),
--     `LogAttributes` Map(LowCardinality(String), String),
--     `EventName` String,
--     `__otel_materialized_k8s.cluster.name` LowCardinality(String),
--     `__otel_materialized_k8s.container.name` LowCardinality(String),
--     `__otel_materialized_k8s.deployment.name` LowCardinality(String),
--     `__otel_materialized_k8s.namespace.name` LowCardinality(String),
--     `__otel_materialized_k8s.node.name` LowCardinality(String),
--     `__otel_materialized_k8s.pod.name` LowCardinality(String),
--     `__otel_materialized_k8s.pod.uid` LowCardinality(String),
--     `__otel_materialized_deployment.environment.name` LowCardinality(String),
--     `TimestampTime` DateTime,
--     `tenant` LowCardinality(String),
--     `http_response_status_code` Nullable(Int64)
-- )
-- SQL SECURITY INVOKER AS (
-- SELECT
--     if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `Timestamp`,
--     if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
--     if(empty(span_id), '', lower(hex(span_id))) AS `SpanId`,
--     toUInt8(flags) AS `TraceFlags`,
--     severity_text AS `SeverityText`,
--     toUInt8(severity_number) AS `SeverityNumber`,
--     service_name AS `ServiceName`,
--     body AS `Body`,
--     resource_schema_url AS `ResourceSchemaUrl`,
--     CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
--     scope_schema_url AS `ScopeSchemaUrl`,
--     scope_name AS `ScopeName`,
--     scope_version AS `ScopeVersion`,
--     CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
--     CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS `LogAttributes`,
--     event_name AS `EventName`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.cluster.name'), ResourceAttributes['k8s.cluster.name'], resource_str['k8s.cluster.name']) AS `__otel_materialized_k8s.cluster.name`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.container.name'), ResourceAttributes['k8s.container.name'], resource_str['k8s.container.name']) AS `__otel_materialized_k8s.container.name`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.deployment.name'), ResourceAttributes['k8s.deployment.name'], resource_str['k8s.deployment.name']) AS `__otel_materialized_k8s.deployment.name`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.namespace.name'), ResourceAttributes['k8s.namespace.name'], resource_str['k8s.namespace.name']) AS `__otel_materialized_k8s.namespace.name`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.node.name'), ResourceAttributes['k8s.node.name'], resource_str['k8s.node.name']) AS `__otel_materialized_k8s.node.name`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.pod.name'), ResourceAttributes['k8s.pod.name'], resource_str['k8s.pod.name']) AS `__otel_materialized_k8s.pod.name`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.pod.uid'), ResourceAttributes['k8s.pod.uid'], resource_str['k8s.pod.uid']) AS `__otel_materialized_k8s.pod.uid`,
--     if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'deployment.environment.name'), ResourceAttributes['deployment.environment.name'], resource_str['deployment.environment.name']) AS `__otel_materialized_deployment.environment.name`,
--     toDateTime(timestamp, timezoneOf(toDateTime(0))) AS `TimestampTime`,
--     tenant,
--     `http_response_status_code` AS `http_response_status_code`
-- FROM `my-db`.`logs_local`
-- SETTINGS allow_simdjson = 0
-- )
-- COMMENT 'typehouse'

-- Migration 12, span_log_views: forward
CREATE OR REPLACE VIEW `my-db`.`otel_traces_on_shard` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `ParentSpanId` String,
    `TraceState` String,
    `SpanName` LowCardinality(String),
    `SpanKind` LowCardinality(String),
    `ServiceName` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeName` String,
    `ScopeVersion` String,
    `SpanAttributes` Map(LowCardinality(String), String),
    `Duration` UInt64,
    `StatusCode` LowCardinality(String),
    `StatusMessage` String,
    `Events.Timestamp` Array(DateTime64(9)),
    `Events.Name` Array(LowCardinality(String)),
    `Events.Attributes` Array(Map(LowCardinality(String), String)),
    `Links.TraceId` Array(String),
    `Links.SpanId` Array(String),
    `Links.TraceState` Array(String),
    `Links.Attributes` Array(Map(LowCardinality(String), String)),
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64),
    `ScopeAttributes` Map(LowCardinality(String), String) MATERIALIZED defaultValueOfTypeName('Map(LowCardinality(String), String)'),
    `_part` LowCardinality(String) MATERIALIZED defaultValueOfTypeName('LowCardinality(String)'),
    `_part_offset` UInt64 MATERIALIZED defaultValueOfTypeName('UInt64'),
    `ResourceAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(ResourceAttributes, 'Array(Tuple(String, String))')),
    `SpanAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(SpanAttributes, 'Array(Tuple(String, String))'))
)
SQL SECURITY INVOKER AS (
SELECT
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `Timestamp`,
    if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
    if(empty(span_id), '', lower(hex(span_id))) AS `SpanId`,
    if(empty(parent_span_id), '', lower(hex(parent_span_id))) AS `ParentSpanId`,
    trace_state AS `TraceState`,
    span_name AS `SpanName`,
    transform(toLowCardinality(kind), [0, 1, 2, 3, 4, 5], ['Unspecified', 'Internal', 'Server', 'Client', 'Producer', 'Consumer'], '') AS `SpanKind`,
    service_name AS `ServiceName`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    CAST(scope_name, 'String') AS `ScopeName`,
    CAST(scope_version, 'String') AS `ScopeVersion`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS `SpanAttributes`,
    duration_ns AS `Duration`,
    transform(toLowCardinality(status_code), [0, 1, 2], ['Unset', 'Ok', 'Error'], '') AS `StatusCode`,
    status_message AS `StatusMessage`,
    arrayMap(_e -> if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(_e, timezoneOf(toDateTime(0))), _e), events.timestamp) AS `Events.Timestamp`,
    events.name AS `Events.Name`,
    arrayMap((_event_str_attributes, _event_int_attributes, _event_double_attributes, _event_bool_attributes, _event_complex_attributes) -> CAST(arraySort(_p -> _p.1, arrayConcat(CAST(_event_str_attributes, 'Array(Tuple(String, String))'), CAST(_event_int_attributes, 'Array(Tuple(String, String))'), CAST(_event_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), _event_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), _event_complex_attributes))), 'Map(LowCardinality(String), String)'), event_str_attributes, event_int_attributes, event_double_attributes, event_bool_attributes, event_complex_attributes) AS `Events.Attributes`,
    arrayMap(_e -> if(empty(_e), '', lower(hex(_e))), links.trace_id) AS `Links.TraceId`,
    arrayMap(_e -> if(empty(_e), '', lower(hex(_e))), links.span_id) AS `Links.SpanId`,
    links.trace_state AS `Links.TraceState`,
    arrayMap(_e -> CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(_e, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)'), links.attributes) AS `Links.Attributes`,
    tenant,
    `http_response_status_code` AS `http_response_status_code`,
    CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    _part,
    _part_offset
FROM `my-db`.`spans_local`
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse:v2:e1fc454710d58b82';

CREATE OR REPLACE TABLE `my-db`.`otel_traces` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `ParentSpanId` String,
    `TraceState` String,
    `SpanName` LowCardinality(String),
    `SpanKind` LowCardinality(String),
    `ServiceName` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeName` String,
    `ScopeVersion` String,
    `SpanAttributes` Map(LowCardinality(String), String),
    `Duration` UInt64,
    `StatusCode` LowCardinality(String),
    `StatusMessage` String,
    `Events.Timestamp` Array(DateTime64(9)),
    `Events.Name` Array(LowCardinality(String)),
    `Events.Attributes` Array(Map(LowCardinality(String), String)),
    `Links.TraceId` Array(String),
    `Links.SpanId` Array(String),
    `Links.TraceState` Array(String),
    `Links.Attributes` Array(Map(LowCardinality(String), String)),
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64),
    `ScopeAttributes` Map(LowCardinality(String), String) MATERIALIZED defaultValueOfTypeName('Map(LowCardinality(String), String)'),
    `_part` LowCardinality(String) MATERIALIZED defaultValueOfTypeName('LowCardinality(String)'),
    `_part_offset` UInt64 MATERIALIZED defaultValueOfTypeName('UInt64'),
    `ResourceAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(ResourceAttributes, 'Array(Tuple(String, String))')),
    `SpanAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(SpanAttributes, 'Array(Tuple(String, String))'))
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_traces_on_shard')
COMMENT 'typehouse:v2:e1fc454710d58b82';

CREATE OR REPLACE VIEW `my-db`.`otel_traces_trace_id_ts_on_shard` ON CLUSTER `ch-cluster` (
    `TraceId` String,
    `Start` DateTime,
    `End` DateTime,
    `tenant` LowCardinality(String)
)
SQL SECURITY INVOKER AS (
SELECT
    if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
    toDateTime(timestamp, timezoneOf(toDateTime(0))) AS `Start`,
    toDateTime(least(toUnixTimestamp64Second(max(timestamp)), 4294967294)) AS `End`,
    tenant
FROM `my-db`.`spans_local`
WHERE notEmpty(trace_id)
GROUP BY TraceId, Start, tenant
SETTINGS allow_simdjson = 0, date_time_overflow_behavior = 'saturate'
)
COMMENT 'typehouse:v2:228b68d1580efcec';

CREATE OR REPLACE TABLE `my-db`.`otel_traces_trace_id_ts` ON CLUSTER `ch-cluster` (
    `TraceId` String,
    `Start` DateTime,
    `End` DateTime,
    `tenant` LowCardinality(String)
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_traces_trace_id_ts_on_shard')
COMMENT 'typehouse:v2:228b68d1580efcec';

CREATE OR REPLACE VIEW `my-db`.`otel_logs_on_shard` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `TraceFlags` UInt8,
    `SeverityText` LowCardinality(String),
    `SeverityNumber` UInt8,
    `ServiceName` LowCardinality(String),
    `Body` String,
    `ResourceSchemaUrl` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeSchemaUrl` LowCardinality(String),
    `ScopeName` String,
    `ScopeVersion` LowCardinality(String),
    `ScopeAttributes` Map(LowCardinality(String), String),
    `LogAttributes` Map(LowCardinality(String), String),
    `EventName` String,
    `__otel_materialized_k8s.cluster.name` LowCardinality(String),
    `__otel_materialized_k8s.container.name` LowCardinality(String),
    `__otel_materialized_k8s.deployment.name` LowCardinality(String),
    `__otel_materialized_k8s.namespace.name` LowCardinality(String),
    `__otel_materialized_k8s.node.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.uid` LowCardinality(String),
    `__otel_materialized_deployment.environment.name` LowCardinality(String),
    `TimestampTime` DateTime,
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64),
    `_part` LowCardinality(String) MATERIALIZED defaultValueOfTypeName('LowCardinality(String)'),
    `_part_offset` UInt64 MATERIALIZED defaultValueOfTypeName('UInt64'),
    `ResourceAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(ResourceAttributes, 'Array(Tuple(String, String))')),
    `LogAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(LogAttributes, 'Array(Tuple(String, String))'))
)
SQL SECURITY INVOKER AS (
SELECT
    if(timezoneOf(toDateTime(0)) != 'UTC', toTimeZone(timestamp, timezoneOf(toDateTime(0))), timestamp) AS `Timestamp`,
    if(empty(trace_id), '', lower(hex(trace_id))) AS `TraceId`,
    if(empty(span_id), '', lower(hex(span_id))) AS `SpanId`,
    toUInt8(flags) AS `TraceFlags`,
    severity_text AS `SeverityText`,
    toUInt8(severity_number) AS `SeverityNumber`,
    service_name AS `ServiceName`,
    body AS `Body`,
    resource_schema_url AS `ResourceSchemaUrl`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(resource_str_attributes, 'Array(Tuple(String, String))'), CAST(resource_int_attributes, 'Array(Tuple(String, String))'), CAST(resource_bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), resource_double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), resource_complex_attributes))), 'Map(LowCardinality(String), String)') AS `ResourceAttributes`,
    scope_schema_url AS `ScopeSchemaUrl`,
    CAST(scope_name, 'String') AS `ScopeName`,
    scope_version AS `ScopeVersion`,
    CAST(arraySort(_p -> _p.1, arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(scope_attributes, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))), 'Map(LowCardinality(String), String)') AS `ScopeAttributes`,
    CAST(arraySort(_p -> _p.1, arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))'), CAST(bool_attributes, 'Array(Tuple(String, String))'), arrayMap(_d -> (CAST(_d.1, 'String'), multiIf(abs(_d.2) < 1e21, toString(_d.2), isNaN(_d.2), 'NaN', isFinite(_d.2), replaceOne(toString(_d.2), 'e', 'e+'), _d.2 > 0, 'Infinity', '-Infinity')), double_attributes), arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), complex_attributes))), 'Map(LowCardinality(String), String)') AS `LogAttributes`,
    CAST(event_name, 'String') AS `EventName`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.cluster.name'), ResourceAttributes['k8s.cluster.name'], resource_str['k8s.cluster.name']) AS `__otel_materialized_k8s.cluster.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.container.name'), ResourceAttributes['k8s.container.name'], resource_str['k8s.container.name']) AS `__otel_materialized_k8s.container.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.deployment.name'), ResourceAttributes['k8s.deployment.name'], resource_str['k8s.deployment.name']) AS `__otel_materialized_k8s.deployment.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.namespace.name'), ResourceAttributes['k8s.namespace.name'], resource_str['k8s.namespace.name']) AS `__otel_materialized_k8s.namespace.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.node.name'), ResourceAttributes['k8s.node.name'], resource_str['k8s.node.name']) AS `__otel_materialized_k8s.node.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.pod.name'), ResourceAttributes['k8s.pod.name'], resource_str['k8s.pod.name']) AS `__otel_materialized_k8s.pod.name`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'k8s.pod.uid'), ResourceAttributes['k8s.pod.uid'], resource_str['k8s.pod.uid']) AS `__otel_materialized_k8s.pod.uid`,
    if(has(arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key), 'deployment.environment.name'), ResourceAttributes['deployment.environment.name'], resource_str['deployment.environment.name']) AS `__otel_materialized_deployment.environment.name`,
    toDateTime(timestamp, timezoneOf(toDateTime(0))) AS `TimestampTime`,
    tenant,
    `http_response_status_code` AS `http_response_status_code`,
    _part,
    _part_offset
FROM `my-db`.`logs_local`
SETTINGS allow_simdjson = 0
)
COMMENT 'typehouse:v2:089e1cbdce182495';

CREATE OR REPLACE TABLE `my-db`.`otel_logs` ON CLUSTER `ch-cluster` (
    `Timestamp` DateTime64(9),
    `TraceId` String,
    `SpanId` String,
    `TraceFlags` UInt8,
    `SeverityText` LowCardinality(String),
    `SeverityNumber` UInt8,
    `ServiceName` LowCardinality(String),
    `Body` String,
    `ResourceSchemaUrl` LowCardinality(String),
    `ResourceAttributes` Map(LowCardinality(String), String),
    `ScopeSchemaUrl` LowCardinality(String),
    `ScopeName` String,
    `ScopeVersion` LowCardinality(String),
    `ScopeAttributes` Map(LowCardinality(String), String),
    `LogAttributes` Map(LowCardinality(String), String),
    `EventName` String,
    `__otel_materialized_k8s.cluster.name` LowCardinality(String),
    `__otel_materialized_k8s.container.name` LowCardinality(String),
    `__otel_materialized_k8s.deployment.name` LowCardinality(String),
    `__otel_materialized_k8s.namespace.name` LowCardinality(String),
    `__otel_materialized_k8s.node.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.name` LowCardinality(String),
    `__otel_materialized_k8s.pod.uid` LowCardinality(String),
    `__otel_materialized_deployment.environment.name` LowCardinality(String),
    `TimestampTime` DateTime,
    `tenant` LowCardinality(String),
    `http_response_status_code` Nullable(Int64),
    `_part` LowCardinality(String) MATERIALIZED defaultValueOfTypeName('LowCardinality(String)'),
    `_part_offset` UInt64 MATERIALIZED defaultValueOfTypeName('UInt64'),
    `ResourceAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(ResourceAttributes, 'Array(Tuple(String, String))')),
    `LogAttributeItems` Array(String) ALIAS arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(LogAttributes, 'Array(Tuple(String, String))'))
)
ENGINE = Distributed('ch-cluster', 'my-db', 'otel_logs_on_shard')
COMMENT 'typehouse:v2:089e1cbdce182495';

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 12, 'span_log_views', 'applied', 5125640429409930417, now64(9);

-- Migration 13, part_expiry: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 13, 'part_expiry', 'reversed', 11500582560030888836, now64(9)
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_series_local` ON CLUSTER `ch-cluster` MODIFY TTL (day - (toDayOfWeek(day) - 1)) + 8 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_series_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_meta_local` ON CLUSTER `ch-cluster` MODIFY TTL week + 8 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_meta_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_meta_values_local` ON CLUSTER `ch-cluster` MODIFY TTL week + 8 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_meta_values_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(7) TO VOLUME 'cold', toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`span_meta_local` ON CLUSTER `ch-cluster` MODIFY TTL day + 1 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`span_meta_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete
-- 
-- ALTER TABLE `my-db`.`log_meta_local` ON CLUSTER `ch-cluster` MODIFY TTL day + 1 + toIntervalDay(retention_days) DELETE WHERE retention_days > 0 SETTINGS materialize_ttl_after_modify = 0
-- 
-- ALTER TABLE `my-db`.`log_meta_local` ON CLUSTER `ch-cluster` RESET SETTING vertical_merge_optimize_ttl_delete

-- Migration 13, part_expiry: forward
ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', if(retention_days = 0, toDate32('2242-01-01'), toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', if(retention_days = 0, toDate32('2242-01-01'), toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_series_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_series_local` ON CLUSTER `ch-cluster` MODIFY TTL if(retention_days = 0, toDate32('2242-01-01'), (day - (toDayOfWeek(day) - 1)) + 8 + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', if(retention_days = 0, toDate32('2242-01-01'), toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', if(retention_days = 0, toDate32('2242-01-01'), toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', if(retention_days = 0, toDate32('2242-01-01'), toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', if(retention_days = 0, toDate32('2242-01-01'), toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_meta_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_meta_local` ON CLUSTER `ch-cluster` MODIFY TTL if(retention_days = 0, toDate32('2242-01-01'), week + 8 + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_meta_values_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_meta_values_local` ON CLUSTER `ch-cluster` MODIFY TTL if(retention_days = 0, toDate32('2242-01-01'), week + 8 + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` MODIFY TTL toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(7) TO VOLUME 'cold', if(retention_days = 0, toDate32('2242-01-01'), toDateTime64(hour, 0, 'UTC') + 3600 + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`span_meta_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`span_meta_local` ON CLUSTER `ch-cluster` MODIFY TTL if(retention_days = 0, toDate32('2242-01-01'), day + 1 + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

ALTER TABLE `my-db`.`log_meta_local` ON CLUSTER `ch-cluster` MODIFY SETTING vertical_merge_optimize_ttl_delete = 0;

ALTER TABLE `my-db`.`log_meta_local` ON CLUSTER `ch-cluster` MODIFY TTL if(retention_days = 0, toDate32('2242-01-01'), day + 1 + toIntervalDay(retention_days)) SETTINGS materialize_ttl_after_modify = 0;

INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
SELECT 13, 'part_expiry', 'applied', 11500582560030888836, now64(9);

-- Migration 14, deduplication_window: backward
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 14, 'deduplication_window', 'reversed', 17241709254077376921, now64(9)
-- 
-- ALTER TABLE `my-db`.`spans_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`logs_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_series_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_points_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_histograms_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_exponential_histograms_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_summaries_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_meta_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_meta_values_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000
-- 
-- ALTER TABLE `my-db`.`metric_rollup_hourly_local` ON CLUSTER `ch-cluster` MODIFY SETTING replicated_deduplication_window = 50000

-- Migration 14, deduplication_window: forward (disabled in the config)
-- 
-- INSERT INTO `my-db`.`schema_migrations` (`version`, `name`, `state`, `checksum`, `changed_at`) SETTINGS async_insert = 0, distributed_foreground_insert = 1
-- SELECT 14, 'deduplication_window', 'applied', 17241709254077376921, now64(9)

