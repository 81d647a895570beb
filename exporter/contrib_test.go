package exporter

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func TestTTLIsRoundedUpAndOverriddenByRetentionDays(t *testing.T) {
	for yaml, expected := range map[string][2]uint16{
		"ttl: 0": {0, 0}, "ttl: 30m": {1, 1}, "ttl: 72h": {3, 3}, "ttl: 73h": {4, 4}, "ttl: 72h\nretention_days: {logs: 0}": {3, 0},
	} {
		cfg, err := loadConfig(t, endpointConfig+yaml)
		require.NoError(t, err)
		actual := [2]uint16{cfg.Retention.Owner(pipeline.SignalTraces, "").RetentionDays, cfg.Retention.Owner(pipeline.SignalLogs, "").RetentionDays}
		assert.Equal(t, expected, actual, yaml)
	}
}

func TestInvalidViewOrPromotedAttributeIsReported(t *testing.T) {
	for yaml, expectedText := range map[string]string{
		"ttl: 72":                         "unit",
		"ttl: -1h":                        "ttl",
		"logs_table_name: logs":           "own tables",
		"logs_table_name: otel_traces":    "two views",
		"promoted_attributes: [{key: a}]": "type",
		"promoted_attributes: [{key: body, type: string}]":                    "already has a column body",
		"promoted_attributes: [{key: a, type: int, column: 'x`y'}]":           "cannot name a column",
		"promoted_attributes: [{key: a, type: int, signals: [metrics]}]":      "signals",
		"promoted_attributes: [{key: a.b, type: int}, {key: a_b, type: int}]": "two columns a_b",
	} {
		_, err := loadConfig(t, endpointConfig+yaml)
		assert.ErrorContains(t, err, expectedText, yaml)
	}
}

func TestTraceByIDThroughTheViewsReadsOneDayOfMany(t *testing.T) {
	const days, spansPerDay = 20, 50
	s := newSample()
	for i := range days * spansPerDay {
		timestamp := noon - day*pcommon.Timestamp(i%days)
		s.addLogRecord("r", timestamp).SetTraceID(s.addSpan("s", timestamp).TraceID())
	}
	db := newTestDatabase(t)
	db.start("").send(otlptest.Data{Traces: s.Traces, Logs: s.Logs}).stop()
	for _, view := range []string{"otel_traces", "otel_traces_trace_id_ts", "otel_logs"} {
		// The limit allows for the index's false positives.
		assert.Equal(t, 1, db.countRows("db."+view+" WHERE TraceId = '"+s.spans.At(7).TraceID().String()+"' SETTINGS max_rows_to_read = 250"), view)
	}
}

func TestRowPoliciesApplyToTheViews(t *testing.T) {
	t.Parallel()
	var filters strings.Builder
	for _, table := range schema.TelemetryTables {
		filters.WriteString("<" + table.Name + "><filter>tenant = 'ann'</filter></" + table.Name + ">")
	}
	db := &testDatabase{t, chtest.Start(t, devserver.Options{
		UsersXML: "<users><ann><password>x</password><databases><otel>" + filters.String() + "</otel></databases></ann></users>",
	}), "otel"}
	for _, tenant := range []string{"ann", "bob"} {
		db.start("tenant: " + tenant).send(newFullData()).stop()
	}
	ann := db.openConnAt("ann:x@" + db.server.Addr())
	for _, view := range append(schema.DefaultViewNames.List(), schema.MetricsView) {
		query := "SELECT arrayStringConcat(arraySort(groupUniqArray(tenant)), ' ') FROM otel." + view
		var tenants string
		require.NoError(t, ann.QueryRow(t.Context(), query).Scan(&tenants))
		assert.Equal(t, "ann", tenants, view)
		assert.Equal(t, "ann bob", db.queryText(query), view)
	}
}
