package query

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func TestResultOverflowModeBreakDoesNotTruncateResponses(t *testing.T) {
	t.Parallel()
	server := chtest.Start(t, devserver.Options{UsersXML: `<profiles><truncating>
		<max_block_size>10</max_block_size><max_result_rows>10</max_result_rows><result_overflow_mode>break</result_overflow_mode>
	</truncating></profiles><users><truncating><password>x</password><profile>truncating</profile></truncating></users>`})
	a := (&testDatabase{t, server, "otel"}).writeFixture(newLargeFixture()).startExtension(formatEndpointYAML("tcp://truncating:x@" + server.Addr()))
	assert.Len(t, a.listFields("body", "logs", "result_size=5"), 5)
	assert.Contains(t, a.requireError(http.StatusBadGateway, "logs").Message, "396")
	assert.Contains(t, a.requireError(http.StatusBadGateway, formatTraceRoute(1)).Message, "396")
}

func TestServerSettingsDoNotChangeResponses(t *testing.T) {
	t.Parallel()
	const optionalSettingsXML = `<join_use_nulls>1</join_use_nulls><transform_null_in>1</transform_null_in><final>1</final>
		<asterisk_include_alias_columns>1</asterisk_include_alias_columns><session_timezone>Pacific/Kiritimati</session_timezone>`
	server := chtest.Start(t, devserver.Options{UsersXML: `<profiles>
		<overrides>` + optionalSettingsXML + `<limit>1</limit><offset>1</offset><extremes>1</extremes><dialect>kusto</dialect>
			<prefer_column_name_to_alias>1</prefer_column_name_to_alias><aggregate_functions_null_for_empty>1</aggregate_functions_null_for_empty>
			<empty_result_for_aggregation_by_empty_set>1</empty_result_for_aggregation_by_empty_set><force_index_by_date>1</force_index_by_date></overrides>
		<read_only>` + optionalSettingsXML + `<readonly>1</readonly></read_only>
		<old><compatibility>22.3</compatibility><readonly>1</readonly></old>
	</profiles><users>
		<overrides><password>x</password><profile>overrides</profile></overrides>
		<read_only><password>x</password><profile>read_only</profile></read_only>
		<old><password>x</password><profile>old</profile></old>
	</users>`})
	db := (&testDatabase{t, server, "otel"}).writeFixture(newMarkedFixture("mark"))
	expectedCalls := db.startExtension(formatEndpointYAML(server.Addr())).callAllRoutes()
	for name, dsn := range map[string]string{
		"profile":                 "tcp://overrides:x@" + server.Addr(),
		"read-only profile":       "tcp://read_only:x@" + server.Addr(),
		"read-only compatibility": "tcp://old:x@" + server.Addr(),
		"HTTP profile":            "http://overrides:x@" + server.HTTPAddr(),
		"HTTP read-only profile":  "http://read_only:x@" + server.HTTPAddr(),
		"dsn":                     "tcp://" + server.Addr() + "?limit=1&offset=1&extremes=1&compatibility=22.3&prefer_column_name_to_alias=1",
	} {
		expectedBodies, actualBodies := map[string][]string{}, map[string][]string{}
		for _, call := range expectedCalls {
			require.True(t, call.ok, "%s: %s", call.route, call.body)
			expectedBodies[call.route] = append(expectedBodies[call.route], string(call.body))
		}
		for _, call := range db.startExtension(formatEndpointYAML(dsn)).callAllRoutes() {
			actualBodies[call.route] = append(actualBodies[call.route], string(call.body))
		}
		assert.Equal(t, expectedBodies, actualBodies, name)
	}
}
