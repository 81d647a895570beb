package exporter

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

const rollupConfig = fastRetryConfig + "retention_days: {rollup: 400}\n"

// buildUserXML declares a user with the password x, and a profile of the same name.
func buildUserXML(name, profileXML string) (user, profile string) {
	return fmt.Sprintf("<%[1]s><password>x</password><profile>%[1]s</profile></%[1]s>", name), fmt.Sprintf("<%[1]s>%s</%[1]s>", name, profileXML)
}

// startServerWithProfile starts a server whose user "writer" has the given profile.
func startServerWithProfile(t *testing.T, profileXML string) *testDatabase {
	user, profile := buildUserXML("writer", profileXML)
	return &testDatabase{t, chtest.Start(t, devserver.Options{UsersXML: "<users>" + user + "</users><profiles>" + profile + "</profiles>"}), "otel"}
}

func TestProfileCannotDisableDeduplication(t *testing.T) {
	t.Parallel()
	db := startServerWithProfile(t, "<deduplicate_insert>disable</deduplicate_insert>")
	proxy := startProxy(t, db.server)
	proxy.DropReplies(2, "`spans`")
	db.startAt("writer:x@"+proxy.Addr(), fastRetryConfig).send(otlptest.Data{Traces: newNumberedSample("a", 3000, noon).Traces}).stop()
	require.Equal(t, 2, proxy.Counts().Dropped)
	assert.Equal(t, 3000, db.countRows("db.spans"))
}

var definerPattern = regexp.MustCompile(`DEFINER = \S+`)

// hostileSettings maps a case name to settings in URL query syntax.
var hostileSettings = map[string]string{
	"deduplication": "deduplicate_insert=disable&deduplicate_insert_select=force_enable&insert_deduplicate=0" +
		"&deduplicate_blocks_in_dependent_materialized_views=0&send_profile_events=0",
	"fixed_token":  "insert_deduplication_token=fixed",
	"async_insert": "async_insert=1&wait_for_async_insert=0&async_insert_use_adaptive_busy_timeout=0&async_insert_busy_timeout_ms=60000",
	"block_sizes": "use_strict_insert_block_limits=1&max_insert_block_size=3&max_block_size=2&min_insert_block_size_rows=1&min_insert_block_size_bytes=1" +
		"&min_insert_block_size_rows_for_materialized_views=1&min_insert_block_size_bytes_for_materialized_views=1" +
		"&group_by_two_level_threshold=1&max_insert_threads=4&parallel_view_processing=1",
	"truncation": "limit=1&offset=1&max_result_rows=100000&result_overflow_mode=break&additional_result_filter=0",
	"nullability": "join_use_nulls=1&group_by_use_nulls=1&transform_null_in=1&aggregate_functions_null_for_empty=1" +
		"&data_type_default_nullable=1&cast_keep_nullable=1",
	"semantics": "prefer_column_name_to_alias=1&empty_result_for_aggregation_by_empty_set=1&final=1&extremes=1&flatten_nested=0" +
		"&union_default_mode=DISTINCT&asterisk_include_alias_columns=1&asterisk_include_materialized_columns=1",
	"time": "session_timezone=Pacific/Kiritimati&enable_extended_results_for_datetime_functions=1&date_time_overflow_behavior=throw",
	"encoding": "low_cardinality_allow_in_native_format=0&input_format_native_decode_types_in_binary_format=1" +
		"&output_format_native_encode_types_in_binary_format=1&input_format_tsv_enum_as_number=1",
	"old_analyzer":  "enable_analyzer=0",
	"compatibility": "compatibility=22.3",
	"query_errors": "dialect=kusto&use_query_cache=1&implicit_transaction=1&force_primary_key=1&force_index_by_date=1&force_optimize_projection=1" +
		"&enforce_strict_identifier_format=1&make_distributed_plan=1&inject_random_order_for_select_without_order_by=1",
}

// writeWithLostReplies creates the schema and sends each request separately,
// losing two replies for each table.
func writeWithLostReplies(db *testDatabase, endpointFormat string, requests ...otlptest.Data) {
	proxy := startProxy(db.t, db.server)
	r := db.startAt(strings.Replace(endpointFormat, "ADDRESS", proxy.Addr(), 1), rollupConfig+noQueueConfig)
	for _, table := range []string{"spans", "logs", "metric_series", "metric_points"} {
		proxy.DropReplies(2, "INTO `"+db.database+"`.`"+table+"`")
	}
	for _, request := range requests {
		r.send(request)
	}
	r.stop()
	require.Equal(db.t, 8, proxy.Counts().Dropped)
}

// queryDerivedTables returns the contents of the materialized views' targets and the migration history.
func queryDerivedTables(db *testDatabase) []string {
	return []string{
		db.queryText("SELECT metric_name, hour, sum(count), sum(sum) FROM db.metric_rollup_hourly GROUP BY ALL ORDER BY ALL"),
		db.queryText("SELECT DISTINCT metric_name, week FROM db.metric_meta ORDER BY ALL"),
		db.queryText("SELECT DISTINCT metric_name, day FROM db.metric_series ORDER BY ALL"),
		db.queryText("SELECT version, state FROM db.schema_migrations ORDER BY ALL"),
	}
}

func TestHostileSettingsChangeNeitherSchemaNorData(t *testing.T) {
	t.Parallel()
	var users, profiles strings.Builder
	for name, query := range hostileSettings {
		settings, err := url.ParseQuery(query)
		require.NoError(t, err)
		var profileXML strings.Builder
		for key := range settings {
			fmt.Fprintf(&profileXML, "<%[1]s>%s</%[1]s>", key, settings.Get(key))
		}
		user, profile := buildUserXML(name, profileXML.String())
		users.WriteString(user)
		profiles.WriteString(profile)
	}
	server := chtest.Start(t, devserver.Options{UsersXML: "<users>" + users.String() + "</users><profiles>" + profiles.String() + "</profiles>"})
	// 23:00 UTC on a Sunday is in the next day and week in the session time zone.
	timestamp := toTimestamp(time.Now().Truncate(7 * 24 * time.Hour).Add(-time.Hour))
	first, second := newNumberedSample("a", 20, timestamp).Data, newNumberedSample("b", 20, timestamp).Data
	expected := &testDatabase{t, server, "expected_db"}
	writeWithLostReplies(expected, "ADDRESS", first, second)
	require.Equal(t, "40", expected.queryText("SELECT sum(count) FROM db.metric_rollup_hourly"))

	for name, query := range hostileSettings {
		for source, endpointFormat := range map[string]string{"profile": name + ":x@ADDRESS", "dsn": "tcp://ADDRESS?" + query} {
			// Both sources are overridden in the same way, so the DSN is tested with the groups that could lose rows.
			if source == "dsn" && !slices.Contains([]string{"deduplication", "fixed_token", "async_insert", "truncation"}, name) {
				continue
			}
			t.Run(name+"/"+source, func(t *testing.T) {
				db := &testDatabase{t, server, name + "_" + source}
				writeWithLostReplies(db, endpointFormat, first, second)
				db.requireStored(concatData(first, second))
				assert.Equal(t, definerPattern.ReplaceAllString(expected.dumpDDL(), ""), definerPattern.ReplaceAllString(db.dumpDDL(), ""))
				assert.Equal(t, queryDerivedTables(expected), queryDerivedTables(db))
			})
		}
	}
}

func TestHostileSettingsOnTwoShards(t *testing.T) {
	t.Parallel()
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	topology := fmt.Sprintf(`<remote_servers><pair>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
	</pair></remote_servers>`, ports[0], ports[1])
	db := &testDatabase{t, chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology}), "otel"}
	secondShard := chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology})
	const dsnQuery = "?insert_shard_id=1&insert_distributed_sync=0&deduplicate_insert=disable&skip_unavailable_shards=1&distributed_group_by_no_merge=1"
	proxy := startProxy(t, db.server)
	proxy.DropReplies(2, "INTO `otel`.`metric_points`")
	data := newNumberedSample("a", 100, toTimestamp(time.Now())).Data
	db.startAt(proxy.Addr()+","+selectAddr(t, secondShard)+dsnQuery, rollupConfig+"cluster_name: pair\nmigrate_each_node: true").send(data).stop()
	require.Equal(t, 2, proxy.Counts().Dropped)
	db.requireStored(data)
	assert.Equal(t, "100\t2", db.queryText("SELECT sum(count), uniqExact(_shard_num) FROM db.metric_rollup_hourly"))

	require.NoError(t, secondShard.Kill())
	_, err := reader.New(db.openConnAt(db.server.Addr()+dsnQuery), db.database).ReadTraces(t.Context(), "")
	assert.ErrorContains(t, err, "All connection tries failed")
}

func TestConstSettingsWithHarmlessValuesAllowWrites(t *testing.T) {
	t.Parallel()
	db := startServerWithProfile(t, `<final>1</final><constraints><final><const/></final><limit><const/></limit>
		<deduplicate_insert><const/></deduplicate_insert><insert_deduplicate><const/></insert_deduplicate></constraints>`)
	data := newNumberedSample("a", 3, toTimestamp(time.Now())).Data
	writeWithLostReplies(db, "writer:x@ADDRESS", data)
	db.requireStored(data)
}

func TestConstSettingThatDisablesDeduplicationIsLogged(t *testing.T) {
	t.Parallel()
	db := startServerWithProfile(t, "<deduplicate_insert>disable</deduplicate_insert><constraints><deduplicate_insert><const/></deduplicate_insert></constraints>")
	r := db.startAt("writer:x@"+selectAddr(t, db.server), fastRetryConfig+fastFlushConfig).send(newNumberedSample("a", 3, noon).Data)
	r.waitForLog("locks the setting deduplicate_insert")
	assert.Zero(t, db.countRows("db.spans"))
	assert.NotContains(t, r.logText(), "ropped")
}
