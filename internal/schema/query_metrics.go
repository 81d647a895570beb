package schema

// QueryMetrics is the migration of the query extension.
var QueryMetrics = &Extension{Version: 7, Name: "query_metrics", Tables: []*ExtensionTable{QueryMetricUpdates}}

// QueryMetricUpdates has one row for each update of a query metric.
//
// The server sets `arrived`, so the order of updates depends on no collector's clock.
//
// A row copies `first_arrived` and `retention_days` from its query's existing rows,
// so all of them expire for readers at the same time, even after the TTL has deleted
// the first. The TTL counts from each row's own `arrived`, so that later rows can
// still copy the two values. Its extra day covers concurrent first updates, which
// could not copy from each other.
//
// `user`, `create_date` and `last_updated` duplicate fields of `body`, so that
// filters need not parse it.
var QueryMetricUpdates = &ExtensionTable{
	Name: "query_metric_updates",
	Columns: []ExtensionColumn{
		{Name: "query_id", Type: "String", Codec: defaultCodec},
		{Name: "arrived", Type: "DateTime64(9, 'UTC')", Default: "now64(9)", Codec: defaultCodec},
		{Name: "position", Type: "UInt32", Codec: smallIntegerCodec},
		{Name: "update_id", Type: "UInt64", Codec: uncompressedCodec},
		{Name: "first_arrived", Type: "Nullable(DateTime64(9, 'UTC'))", Codec: defaultCodec},
		{Name: "retention_days", Type: "UInt16", Codec: defaultCodec},
		{Name: "metric_type", Type: "Enum8('DISTRIBUTED' = 0, 'COMPLETE' = 1)", Codec: defaultCodec},
		{Name: "user", Type: "LowCardinality(Nullable(String))", Codec: defaultCodec},
		{Name: "create_date", Type: "Nullable(Int64)", Codec: defaultCodec},
		{Name: "last_updated", Type: "Nullable(Int64)", Codec: defaultCodec},
		{Name: "body", Type: "String", Codec: defaultCodec},
	},
	Indexes:      []string{"by_query_id query_id TYPE bloom_filter(0.001) GRANULARITY 1"},
	Engine:       "MergeTree",
	IsReplicable: true,
	Clauses: []string{
		"PARTITION BY (retention_days, if(retention_days BETWEEN 1 AND 14, toDate(arrived), toMonday(arrived)))",
		"ORDER BY (query_id, arrived)",
		"TTL " + ExpiringTable{expiry: queryMetricExpiry}.UnconditionalRule(),
		"SETTINGS index_granularity = 1024, " + dropPartsSetting + ", " + HorizontalTTLMergeSetting,
	},
}

const queryMetricExpiry = "toDateTime64(arrived, 0, 'UTC') + toIntervalDay(retention_days + 1)"
