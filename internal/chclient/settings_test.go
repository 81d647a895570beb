package chclient

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// startServerWithProfiles declares a user with the password x for each profile's XML.
func startServerWithProfiles(t *testing.T, profiles map[string]string) *chtest.Server {
	var usersXML, profilesXML strings.Builder
	for name, profile := range profiles {
		fmt.Fprintf(&usersXML, "<%[1]s><password>x</password><profile>%[1]s</profile></%[1]s>", name)
		fmt.Fprintf(&profilesXML, "<%[1]s>%s</%[1]s>", name, profile)
	}
	return chtest.Start(t, devserver.Options{UsersXML: "<users>" + usersXML.String() + "</users><profiles>" + profilesXML.String() + "</profiles>"})
}

func resolveEndpoint(t *testing.T, endpoint string) Target {
	target, err := (&Config{Endpoint: configopaque.String(endpoint)}).Resolve(t.Context())
	require.NoError(t, err)
	return target
}

func openPool(t *testing.T, endpoint string) driver.Conn {
	pool, err := resolveEndpoint(t, endpoint).Open(context.Background())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, pool.Close()) })
	return pool
}

func selectNumbers(ctx context.Context, pool driver.Conn) (rowCount int, err error) {
	var rows []struct {
		Number uint64 `ch:"number"`
	}
	err = pool.Select(ctx, &rows, "SELECT number FROM numbers(200000) GROUP BY number")
	return len(rows), err
}

func TestPinnedSettingsAreCompatibleWithTheOldestServer(t *testing.T) {
	server := chtest.SharedServer(t)
	for _, s := range pinnedSettings {
		// system.settings_changes lists a version that added a setting or changed its default.
		changedAfterOldest := server.QueryInt(t, fmt.Sprintf(`SELECT count() FROM system.settings_changes ARRAY JOIN changes AS change
			WHERE change.1 = '%s' AND CAST(splitByChar('.', version), 'Array(UInt32)') > [26, 3]`, s.name)) > 0
		assert.Equal(t, s.enforcement == ifSupported, changedAfterOldest, s.name)
		if s.enforcement == ifSupported {
			assert.Zero(t, s.statements&(poolQuery|poolWrite), "clickhouse-go sends %s as Important", s.name)
			continue
		}
		defaultValue := server.QueryText(t, "SELECT any(default) FROM system.settings WHERE name = '"+s.name+"' AND alias_for = '' HAVING throwIf(count() = 0) = 0")
		if s.statements&poolQuery != 0 {
			assert.Equal(t, defaultValue, s.value, s.name)
		}
	}
}

func TestQueryReturnsAllRowsOrAnError(t *testing.T) {
	const readOnly = "<readonly>1</readonly>"
	const breakResult = "<max_result_rows>10</max_result_rows><result_overflow_mode>break</result_overflow_mode>"
	cases := map[string]struct{ profile, dsnQuery, expectedError string }{
		"profile_limit":      {profile: "<limit>1</limit><offset>1</offset><extremes>1</extremes>"},
		"dsn_limit":          {dsnQuery: "limit=1&offset=1&extremes=1"},
		"read_only":          {profile: readOnly},
		"read_only_harmless": {profile: readOnly + "<final>1</final><join_use_nulls>1</join_use_nulls><compatibility>22.3</compatibility>"},
		"const_default":      {profile: "<constraints><limit><const/></limit></constraints>"},
		"const_harmless":     {profile: "<final>1</final><constraints><final><const/></final></constraints>"},
		"read_only_break":    {profile: readOnly + breakResult, expectedError: "locks the setting result_overflow_mode"},
		"const_limit":        {profile: "<limit>1</limit><constraints><limit><const/></limit></constraints>", expectedError: "locks the setting limit"},
		"result_break":       {profile: breakResult, expectedError: "Limit for result exceeded"},
		"read_break":         {dsnQuery: "max_rows_to_read=10&read_overflow_mode=break", expectedError: "max_rows_to_read"},
		"group_by_any":       {dsnQuery: "max_rows_to_group_by=10&group_by_overflow_mode=any", expectedError: "Limit for rows to GROUP BY exceeded"},
		"memory_limit":       {profile: "<max_memory_usage>1000</max_memory_usage>", expectedError: "memory limit exceeded"},
	}
	profiles := map[string]string{}
	for name, c := range cases {
		profiles[name] = c.profile
	}
	server := startServerWithProfiles(t, profiles)
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			rowCount, err := selectNumbers(t.Context(), openPool(t, "tcp://"+name+":x@"+server.Addr()+"?"+c.dsnQuery))
			if c.expectedError != "" {
				require.ErrorContains(t, AddAdvice(err), c.expectedError)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, 200000, rowCount)
		})
	}
}

func TestRejectedOptionalSettingIsSentOnce(t *testing.T) {
	server := startServerWithProfiles(t, map[string]string{"viewer": "<readonly>1</readonly><final>1</final>"})
	pool := openPool(t, "viewer:x@"+server.Addr())
	countRejections := func() int {
		return server.QueryInt(t, "SELECT sum(value) FROM system.errors WHERE name = 'READONLY'")
	}
	var value uint8
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT 1").Scan(&value))
	rejectionCount := countRejections()
	require.Positive(t, rejectionCount)
	require.NoError(t, pool.QueryRow(t.Context(), "SELECT 1").Scan(&value))
	assert.Equal(t, rejectionCount, countRejections())
}

func TestPoolStoresIdenticalInserts(t *testing.T) {
	server, database := chtest.SharedServer(t), chtest.NewDatabaseName(t)
	pool := openPool(t, "tcp://"+server.Addr()+"?insert_deduplication_token=fixed&deduplicate_insert_select=enable_even_for_bad_queries"+
		"&data_type_default_nullable=1&async_insert=1&wait_for_async_insert=0&max_partitions_per_insert_block=1")
	table := database + ".numbers"
	require.NoError(t, pool.Exec(t.Context(), "CREATE DATABASE "+database))
	require.NoError(t, pool.Exec(t.Context(), "CREATE TABLE "+table+" (n UInt64) ENGINE = MergeTree PARTITION BY n ORDER BY n SETTINGS non_replicated_deduplication_window = 100"))
	for range 2 {
		require.NoError(t, pool.Exec(t.Context(), "INSERT INTO "+table+" SELECT number FROM numbers(3) ORDER BY ALL"))
		batch, err := pool.PrepareBatch(t.Context(), "INSERT INTO "+table)
		require.NoError(t, err)
		require.NoError(t, batch.Append(uint64(7)))
		require.NoError(t, batch.Send())
	}
	assert.Equal(t, 8, server.QueryInt(t, "SELECT count() FROM "+table))
}

func TestStatementWithoutPinnedSettingsUsesTheDSN(t *testing.T) {
	pool := openPool(t, "tcp://"+chtest.SharedServer(t).Addr()+"?limit=1")
	rowCount, err := selectNumbers(WithoutPinnedSettings(t.Context()), pool)
	require.NoError(t, err)
	assert.Equal(t, 1, rowCount)
}

func dialNative(t *testing.T, endpoint string) *ch.Client {
	client, err := ch.Dial(t.Context(), resolveEndpoint(t, endpoint).NativeOptions())
	require.NoError(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func TestQuerySettingsPreserveRowOrder(t *testing.T) {
	client := dialNative(t, "tcp://"+chtest.SharedServer(t).Addr()+"?limit=5&offset=1&extremes=1&max_threads=8&max_block_size=7&discard_query_data=1"+
		"&inject_random_order_for_select_without_order_by=1&rewrite_in_to_join=1&use_query_cache=1")
	for _, firstValue := range []uint32{0, 1} {
		var input, block proto.ColUInt32
		var expected, actual []uint32
		for i := range uint32(1000) {
			input.Append(firstValue + i)
			expected = append(expected, (firstValue+i)%2)
		}
		require.NoError(t, client.Do(t.Context(), ch.Query{
			Body:          "SELECT toUInt32(n IN (SELECT toUInt32(number * 2 + 1) FROM numbers(1000))) FROM _data",
			ExternalTable: "_data",
			ExternalData:  []proto.InputColumn{{Name: "n", Data: &input}},
			Settings:      QuerySettings(),
			Result:        proto.Results{{Data: &block}},
			OnResult: func(context.Context, proto.Block) error {
				actual = append(actual, block...)
				return nil
			},
		}))
		assert.Equal(t, expected, actual)
	}
}

func TestInsertSettingsReportDuplicatesAndViewErrors(t *testing.T) {
	server, database := chtest.SharedServer(t), chtest.NewDatabaseName(t)
	server.Exec(t, "CREATE DATABASE "+database)
	server.Exec(t, "CREATE TABLE "+database+".source (n UInt32) ENGINE = MergeTree ORDER BY n SETTINGS non_replicated_deduplication_window = 100")
	server.Exec(t, "CREATE MATERIALIZED VIEW "+database+".view ENGINE = Null AS SELECT throwIf(n = 0, 'view error') AS n FROM "+database+".source")
	client := dialNative(t, "tcp://"+server.Addr()+"?send_profile_events=0&deduplicate_insert=disable&materialized_views_ignore_errors=1")
	insertValue := func(token string, value uint32) (isDuplicate bool, err error) {
		err = client.Do(t.Context(), ch.Query{
			Body:     "INSERT INTO " + database + ".source VALUES",
			Input:    proto.Input{{Name: "n", Data: &proto.ColUInt32{value}}},
			Settings: InsertSettings(token),
			OnProfileEvents: func(_ context.Context, events []ch.ProfileEvent) error {
				for _, event := range events {
					isDuplicate = isDuplicate || event.Name == "DuplicatedInsertedBlocks" && event.Value > 0
				}
				return nil
			},
		})
		return isDuplicate, err
	}
	for _, expected := range []bool{false, true} {
		isDuplicate, err := insertValue("first", 1)
		require.NoError(t, err)
		assert.Equal(t, expected, isDuplicate)
	}
	_, err := insertValue("second", 0)
	assert.ErrorContains(t, err, "view error")
}
