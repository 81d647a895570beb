package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// sendValues stores a span and a log record for each value, with ascending timestamps. A nil value omits the attribute.
func (c *testCollector) sendValues(key string, values ...any) {
	td, ld := ptrace.NewTraces(), plog.NewLogs()
	spans, records := td.ResourceSpans().AppendEmpty(), ld.ResourceLogs().AppendEmpty()
	spans.Resource().Attributes().PutStr("tenant", "ann")
	records.Resource().Attributes().PutStr("tenant", "ann")
	timestamp := timestampDaysAgo(0)
	for _, value := range values {
		timestamp++
		span, record := spans.ScopeSpans().AppendEmpty().Spans().AppendEmpty(), records.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		span.SetStartTimestamp(timestamp)
		record.SetTimestamp(timestamp)
		if value != nil {
			require.NoError(c.t, span.Attributes().PutEmpty(key).FromRaw(value))
			require.NoError(c.t, record.Attributes().PutEmpty(key).FromRaw(value))
		}
	}
	require.NoError(c.t, c.traces.ConsumeTraces(c.t.Context(), td))
	require.NoError(c.t, c.logs.ConsumeLogs(c.t.Context(), ld))
}

func TestPromotedAttributesApplyToExistingAndNewRows(t *testing.T) {
	t.Parallel()
	const key = `it's\?`
	values := []any{200, 200.0, " 200 ", 1<<53 + 1, "99999999999999999999", 1.5, "TRUE", false, nil}
	h := newHarness(t)
	unpromotedCollector := h.startCollector()
	unpromotedCollector.sendValues(key, values...)
	h.writeConfig(`promoted_attributes: [{key: "it's\\?", type: int, column: i}, {key: "it's\\?", type: Double, column: d},
      {key: "it's\\?", type: bool, column: b}, {key: "it's\\?", type: string, column: s}, {key: tenant, type: string, resource: true, column: owner}]`)
	h.startCollector()
	unpromotedCollector.sendValues(key, values...) // the columns are also populated for a collector without promoted_attributes

	for _, from := range []string{"spans ORDER BY timestamp", "logs ORDER BY timestamp", "otel_traces ORDER BY Timestamp", "otel_logs ORDER BY Timestamp"} {
		for _, limitClause := range []string{" LIMIT 9", " LIMIT 9 OFFSET 9"} {
			assert.Equal(t, "200 200 NULL 200 ann|200 200 NULL 200 ann|200 200 NULL  200  ann|9007199254740993 9007199254740992 NULL 9007199254740993 ann|"+
				"NULL 100000000000000000000 NULL 99999999999999999999 ann|NULL 1.5 NULL 1.5 ann|NULL NULL true TRUE ann|NULL NULL false false ann|NULL NULL NULL  ann",
				h.runSQL(`SELECT arrayStringConcat(groupArray(concatWithSeparator(' ', ifNull(toString(i), 'NULL'), ifNull(toString(d), 'NULL'),
					ifNull(toString(b), 'NULL'), s, owner)), '|') FROM (SELECT i, d, b, s, owner FROM db.`+from+limitClause+")"), from+limitClause)
		}
	}
	assert.Equal(t, "6", h.runSQL("SELECT count() FROM db.otel_traces WHERE i < 300 SETTINGS force_data_skipping_indices = 'promoted_i'"))
	assert.Equal(t, "2", h.runSQL("SELECT count() FROM db.otel_logs WHERE s = 'TRUE' SETTINGS force_data_skipping_indices = 'promoted_s'"))
	assert.Contains(t, h.mustRunCommand("status"), "No drift")

	h.mustRunCommand("down", "promoted_attributes")
	h.startCollector().sendValues(key, 1)
	assert.Equal(t, "0", h.runSQL("SELECT count() FROM system.columns WHERE name = 'owner' AND database = '"+h.database+"'"))
	assert.Equal(t, "19", h.runSQL("SELECT count() FROM (SELECT * FROM db.otel_logs) WHERE NOT ignore(*)"))
	h.mustRunCommand("up")
	assert.Equal(t, "1", h.runSQL("SELECT count() FROM db.otel_logs WHERE i = 1"))
}

func TestPromotionSkipsConflictingColumn(t *testing.T) {
	h := newHarness(t, "promoted_attributes: [{key: a.b, type: int, signals: [logs]}]")
	h.mustRunCommand("up")
	h.runSQL("ALTER TABLE db.spans ADD COLUMN custom String DEFAULT 'kept'")
	h.writeConfig("promoted_attributes: [{key: a.b, type: bool, signals: [logs]}, {key: custom, type: int, signals: [traces]}]").startCollector().sendValues("a.b", 7)
	assert.Equal(t, "7\tkept", h.runSQL("SELECT a_b, (SELECT custom FROM db.spans) FROM db.otel_logs"))
	assert.Regexp(t, `(?s)"a.b" is not promoted.*"custom" is not promoted`, h.mustRunCommand("status"))
}
