package chclient

import (
	"slices"

	"github.com/ClickHouse/ch-go"
)

// statementKind is a bit set of the statements that a pinned setting applies to.
type statementKind uint8

const (
	poolQuery    statementKind = 1 << iota // clickhouse-go: Query, QueryRow and Select
	poolWrite                              // clickhouse-go: Exec and PrepareBatch
	nativeQuery                            // ch-go: SELECT
	nativeInsert                           // ch-go: INSERT with a deduplication token

	allWrites          = poolWrite | nativeInsert
	exceptNativeInsert = poolQuery | poolWrite | nativeQuery
	allStatements      = exceptNativeInsert | nativeInsert
)

// enforcement says what happens if the server does not accept a pinned setting.
type enforcement uint8

const (
	// required fails the statement with the server's error, which names the setting.
	required enforcement = iota
	// optional is omitted after the server rejects it. Any other value
	// must be harmless or cause an error.
	optional
	// ifSupported is for a setting that ClickHouse 26.3 lacks. It is sent without
	// the Important flag, which only ch-go can do. Over HTTP it is omitted after the server rejects it.
	ifSupported
)

type pinnedSetting struct {
	name, value string
	statements  statementKind
	enforcement enforcement
}

// pinnedSettings override the user's profile and the DSN. They contain no resource
// limit. The server accepts an unchanged value from a readonly=1 user and for a
// const setting, so every poolQuery value is the default of all supported versions.
var pinnedSettings = []pinnedSetting{
	// A result is complete, or the statement fails.
	{"limit", "0", allStatements, required},
	{"offset", "0", allStatements, required},
	{"additional_result_filter", "", allStatements, required},
	{"read_overflow_mode", "throw", allStatements, required},
	{"read_overflow_mode_leaf", "throw", allStatements, required},
	{"group_by_overflow_mode", "throw", allStatements, required},
	{"sort_overflow_mode", "throw", allStatements, required},
	{"result_overflow_mode", "throw", allStatements, required},
	{"timeout_overflow_mode", "throw", allStatements, required},
	{"timeout_overflow_mode_leaf", "throw", allStatements, required},
	{"set_overflow_mode", "throw", allStatements, required},
	{"join_overflow_mode", "throw", allStatements, required},
	{"transfer_overflow_mode", "throw", allStatements, required},
	{"distinct_overflow_mode", "throw", allStatements, required},
	{"skip_unavailable_shards", "0", allStatements, required},
	{"distributed_group_by_no_merge", "0", allStatements, required},
	{"discard_query_data", "0", nativeQuery | nativeInsert, ifSupported},

	// SQL has its default semantics.
	{"dialect", "clickhouse", allStatements, required},
	{"aggregate_functions_null_for_empty", "0", allStatements, required},
	{"empty_result_for_aggregation_by_empty_set", "0", allStatements, required},
	{"prefer_column_name_to_alias", "0", allStatements, required},
	{"apply_deleted_mask", "1", allStatements, required},
	{"extremes", "0", allStatements, required},
	{"implicit_transaction", "0", allStatements, required},
	{"make_distributed_plan", "0", allStatements, required},
	{"inject_random_order_for_select_without_order_by", "0", allStatements, required},
	{"input_format_tsv_enum_as_number", "0", allStatements, required}, // also applies to string literals
	{"enforce_strict_identifier_format", "0", exceptNativeInsert, optional},
	{"allow_experimental_analyzer", "1", exceptNativeInsert, optional}, // the canonical name of enable_analyzer
	{"join_use_nulls", "0", poolQuery | nativeQuery, optional},
	{"transform_null_in", "0", exceptNativeInsert, optional},
	{"final", "0", exceptNativeInsert, optional},
	{"use_query_cache", "0", exceptNativeInsert, optional},
	{"force_primary_key", "0", exceptNativeInsert, optional},
	{"force_index_by_date", "0", exceptNativeInsert, optional},
	{"force_optimize_projection", "0", exceptNativeInsert, optional},
	{"force_optimize_skip_unused_shards", "0", exceptNativeInsert, optional},

	// Blocks have the encoding that the drivers implement.
	{"input_format_native_decode_types_in_binary_format", "0", allStatements, required},
	{"output_format_native_encode_types_in_binary_format", "0", allStatements, required},
	{"low_cardinality_allow_in_native_format", "1", nativeQuery | nativeInsert, required},

	// DDL creates the declared column types, and SELECT * returns the stored columns.
	{"join_use_nulls", "0", poolWrite, required},
	{"data_type_default_nullable", "0", poolWrite, required},
	{"asterisk_include_alias_columns", "0", exceptNativeInsert, optional},
	{"asterisk_include_materialized_columns", "0", exceptNativeInsert, optional},
	{"enable_full_text_index", "1", poolWrite, optional},

	// An acknowledged INSERT is stored, on its shard and in every view's target.
	{"async_insert", "0", allWrites, required},
	{"distributed_foreground_insert", "1", allWrites, required},
	{"insert_shard_id", "0", allWrites, required},
	{"materialized_views_ignore_errors", "0", allWrites, required},
	{"ignore_materialized_views_with_dropped_target_table", "0", allWrites, required},
	{"max_partitions_per_insert_block", "0", poolWrite, optional},

	// An INSERT without a token is not deduplicated.
	{"insert_deduplication_token", "", poolWrite, required},
	{"deduplicate_insert_select", "enable_when_possible", allWrites, required},
	{"deduplicate_insert", "disable", poolWrite, optional},
	{"insert_deduplicate", "0", poolWrite, optional},

	// A retried INSERT with a token is deduplicated, and the server reports it in
	// the profile event DuplicatedInsertedBlocks.
	{"deduplicate_insert", "enable", nativeInsert, required},
	{"insert_deduplicate", "1", nativeInsert, required},
	{"deduplicate_blocks_in_dependent_materialized_views", "1", nativeInsert, required},
	{"send_profile_events", "1", nativeInsert, required},

	// A deduplication id is the token and a block number, so every attempt must
	// produce the same blocks. These defaults squash a view's output into one block.
	{"min_insert_block_size_rows", "1048449", nativeInsert, required},
	{"min_insert_block_size_bytes", "268402944", nativeInsert, required},
	{"min_insert_block_size_rows_for_materialized_views", "0", nativeInsert, required},
	{"min_insert_block_size_bytes_for_materialized_views", "0", nativeInsert, required},
	{"use_strict_insert_block_limits", "0", nativeInsert, ifSupported},

	// A block holds each series once, and the views group their rows. Merging them
	// again on insert would be two thirds of the cost of a series.
	{"optimize_on_insert", "0", nativeInsert, optional},

	// A replica that is down executes DDL when it returns. One without a Keeper session receives no INSERT.
	{"distributed_ddl_output_mode", "throw_only_active", poolWrite, optional},
	{"distributed_insert_skip_read_only_replicas", "1", allWrites, optional},

	// Result rows are in the order of the external table's rows.
	{"max_threads", "1", nativeQuery, required},
	{"rewrite_in_to_join", "0", nativeQuery, required},
}

// httpSettings are added to every HTTP request. Each is omitted after the server rejects it.
var httpSettings = []ch.Setting{
	// The end of a compressed response proves that it is complete, even if a proxy has rewritten its framing.
	{Key: "enable_http_compression", Value: "1"},
	// Progress would be sent as an unbounded number of headers, after a premature 200 status.
	{Key: "send_progress_in_http_headers", Value: "0"},
	// Results are streamed, which a query that holds a lock depends on.
	{Key: "http_wait_end_of_query", Value: "0"},
	{Key: "http_response_buffer_size", Value: "0"},
}

// httpQuerySettings make the server cancel a query whose client has disconnected, as the native protocol does.
var httpQuerySettings = []ch.Setting{
	{Key: "readonly", Value: "2"},
	{Key: "cancel_http_readonly_queries_on_client_close", Value: "1"},
}

// httpInsertSettings stop the server from converting a block to the table's types, which could truncate values.
var httpInsertSettings = []ch.Setting{{Key: "input_format_native_allow_types_conversion", Value: "0", Important: true}}

// InsertSettings returns the settings of a ch-go INSERT that is deduplicated by token.
func InsertSettings(token string) []ch.Setting {
	return append(buildNativeSettings(nativeInsert), ch.Setting{Key: "insert_deduplication_token", Value: token, Important: true})
}

// QuerySettings returns the settings of a ch-go SELECT whose result must be
// complete and in the row order of its external table.
func QuerySettings() []ch.Setting { return buildNativeSettings(nativeQuery) }

// RunWithQuerySettings calls query with QuerySettings, and again without each optional setting that the server rejects.
func RunWithQuerySettings(query func([]ch.Setting) error) error {
	for settings := QuerySettings(); ; {
		err := query(settings)
		name := parseRejectedSetting(err)
		index := slices.IndexFunc(settings, func(s ch.Setting) bool { return s.Key == name })
		if !isOptionalSetting(name, nativeQuery) || index < 0 {
			return err
		}
		settings = slices.Delete(settings, index, index+1)
	}
}

func isOptionalSetting(name string, kind statementKind) bool {
	return slices.ContainsFunc(pinnedSettings, func(s pinnedSetting) bool {
		return s.name == name && s.statements&kind != 0 && s.enforcement == optional
	})
}

func buildNativeSettings(kind statementKind) []ch.Setting {
	var settings []ch.Setting
	for _, s := range pinnedSettings {
		if s.statements&kind != 0 {
			settings = append(settings, ch.Setting{Key: s.name, Value: s.value, Important: s.enforcement != ifSupported})
		}
	}
	return settings
}
