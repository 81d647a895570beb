package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/deletion"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// dumpRows returns the distinct rows of every MergeTree table that system.columns lists, as text with the table's name.
func (h *harness) dumpRows() []string {
	queries := h.runSQL(`SELECT concat('SELECT DISTINCT concat(''', table, ' '', hex(cityHash64(formatRow(''TSV'', ', c, '))), toValidUTF8(formatRow(''TSV'', ', c, '))) FROM db.', table)
FROM (SELECT table, arrayStringConcat(groupArray(concat('"', name, '"')), ', ') AS c FROM system.columns
WHERE database = '` + h.database + `' AND default_kind != 'ALIAS' AND type NOT LIKE 'AggregateFunction%' AND name != 'renewed_at'
AND table IN (SELECT name FROM system.tables WHERE database = '` + h.database + `' AND engine LIKE '%MergeTree') GROUP BY table) FORMAT TSVRaw`)
	return strings.Split(h.runSQL(strings.ReplaceAll(queries, "\n", " UNION ALL ")), "\n")
}

// sendAttribute stores one item for each location of an attribute. putAttribute writes the attribute.
func (c *testCollector) sendAttribute(putAttribute func(pcommon.Map)) {
	now, td, ld := timestampDaysAgo(0), ptrace.NewTraces(), plog.NewLogs()
	for location := range 5 {
		resource := td.ResourceSpans().AppendEmpty()
		resource.Resource().Attributes().PutStr("tenant", "ann")
		scope := resource.ScopeSpans().AppendEmpty()
		span := scope.Spans().AppendEmpty()
		span.SetStartTimestamp(now)
		putAttribute([]pcommon.Map{resource.Resource().Attributes(), scope.Scope().Attributes(), span.Attributes(),
			span.Events().AppendEmpty().Attributes(), span.Links().AppendEmpty().Attributes()}[location])
	}
	resource := ld.ResourceLogs().AppendEmpty()
	resource.Resource().Attributes().PutStr("tenant", "ann")
	records := resource.ScopeLogs().AppendEmpty().LogRecords()
	putAttribute(records.AppendEmpty().Attributes())
	putAttribute(records.AppendEmpty().Body().SetEmptyMap())
	md, metrics := newTenantMetrics("ann")
	point := addGauge(metrics, "by_user", now)
	point.SetIntValue(1)
	putAttribute(point.Attributes())
	putAttribute(addGauge(metrics, "with_exemplar", now).Exemplars().AppendEmpty().FilteredAttributes())
	require.NoError(c.t, c.traces.ConsumeTraces(c.t.Context(), td))
	require.NoError(c.t, c.logs.ConsumeLogs(c.t.Context(), ld))
	require.NoError(c.t, c.metrics.ConsumeMetrics(c.t.Context(), md))
}

func TestDeleteByAttributeLeavesNoTrace(t *testing.T) {
	t.Parallel()
	const id = 7_654_321_987
	h := newHarness(t, "retention_days: {rollup: 400}", "store_view_maps: true", "promoted_attributes: [{key: user.id, type: int}]").createLegacyLogsTable("otel_logs")
	c := h.startCollector().sendAllSignals("kept", timestampDaysAgo(0), "ann", "bob")
	h.mustRunCommand("adopt", "--min-idle-time", "0")
	for _, statement := range (schema.Layout{Database: h.database}).BuildExtensionMigration(schema.QueryMetrics).UpStatements() {
		h.runSQL(statement)
	}
	insertOtherRows := func(value int64) {
		h.runSQL(fmt.Sprintf(`INSERT INTO db.query_metric_updates (query_id, body) VALUES ('%d', '{"parameters":[{"name":"attr","value":"user.id=%[1]d"},{"name":"limit","value":"7"}]}')`, value))
		h.runSQL(fmt.Sprintf("INSERT INTO db.otel_logs_before_typehouse (LogAttributes) SELECT map('user.id', '%d')", value))
	}
	insertOtherRows(7)
	c.sendAttribute(func(m pcommon.Map) { m.PutInt("user.id", 7) })
	keptRows := h.dumpRows()

	insertOtherRows(id)
	c.sendAttribute(func(m pcommon.Map) { m.PutInt("user.id", id); m.PutStr("user.email", "deleted@example.com") })
	c.sendAttribute(func(m pcommon.Map) { m.PutStr("user.id", fmt.Sprint(id)) })
	c.sendAttribute(func(m pcommon.Map) { m.PutDouble("user.id", id) })
	c.sendAttribute(func(m pcommon.Map) { m.PutEmptyMap("request").PutInt("user.id", id) })
	c.sendAttribute(func(m pcommon.Map) { require.NoError(t, m.PutEmptySlice("user.id").FromRaw([]any{"a", id})) })
	// These rows have a new value but no new key, so the collector buffers the value.
	c.sendAttribute(func(m pcommon.Map) { m.PutInt("user.id", id); m.PutStr("user.email", "deleted@example.org") })
	args := []string{"delete", "--attribute", fmt.Sprint("user.id=", id)}
	assert.Contains(t, h.mustRunRootCommand(append(args, "--dry-run", "--json")...), `"table": "spans",
      "action": "delete",
      "rows": 30`)

	h.mustRunRootCommand(append(args, "--yes")...)
	c.shutdown() // stores any buffered meta values
	remainingRows := h.dumpRows()
	for _, row := range remainingRows {
		assert.NotRegexp(t, fmt.Sprint(id, "|deleted@"), row)
	}
	assert.Subset(t, remainingRows, keptRows)
	assert.Contains(t, h.mustRunRootCommand(args...), "No rows match")
	assert.Contains(t, h.mustRunCommand("status"), "No drift")
}

// shutdown stops the exporters before the end of the test.
func (c *testCollector) shutdown() {
	for _, e := range []any{c.traces, c.metrics, c.logs} {
		require.NoError(c.t, e.(component.Component).Shutdown(c.t.Context()))
	}
}

func TestDeleteResumesAfterEachStep(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "retention_days: {rollup: 400}")
	c := h.startCollector().sendAllSignals("kept", timestampDaysAgo(0), "bob")
	c.sendAttribute(func(m pcommon.Map) { m.PutBool("opted_out", true) })
	c.shutdown()
	selector := deletion.Selector{Attribute: &deletion.Attribute{Key: "opted_out", Value: "true"}}
	err := withNodes(t.Context(), &configLoader{cmd: newRootCommand(), configURIs: []string{h.configPath}}, allAddresses, func(_ *config.Exporter, nodes []node) error {
		for {
			report, err := planDeletion(t.Context(), nodes, selector)
			if err != nil || len(report.Steps) == 0 {
				return err
			}
			require.NoError(t, report.Steps[0].step.Run(t.Context()))
		}
	})
	require.NoError(t, err)
	assert.NotRegexp(t, "opted_out|by_user", strings.Join(h.dumpRows(), "\n"))
}

func TestDeleteRejectsUnsafeInput(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	_, err := h.runRootCommand("delete", "--tenant", "ann")
	assert.ErrorContains(t, err, "no Typehouse tables")
	h.startCollector().sendAllSignals("kept", timestampDaysAgo(0), "ann").shutdown()
	for expected, args := range map[string][]string{
		"--yes":              {"--tenant", "ann"},
		"at least one":       {"--yes"},
		"--tenant is empty":  {"--yes", "--tenant", ""},
		"KEY=VALUE":          {"--yes", "--attribute", "user.id="},
		"is not a time":      {"--yes", "--tenant", "ann", "--to", ""},
		"earlier than":       {"--yes", "--from", "2026-02-01", "--to", "2026-01-01"},
		"cannot be repeated": {"--yes", "--tenant", "ann", "--tenant", "bob"},
	} {
		_, err := h.runRootCommand(append([]string{"delete"}, args...)...)
		assert.ErrorContains(t, err, expected)
	}
	for _, args := range [][]string{{"--tenant", "' OR 1 = 1 --"}, {"--attribute", `{a:String}?$1=.*'"\\@b%s`}, {"--attribute", "tenant=an"}, {"--to", "1960-01-01"}, {"--from", "9999-01-01"}} {
		assert.Contains(t, h.mustRunRootCommand(append([]string{"delete", "--dry-run"}, args...)...), "No rows match", args)
	}
	h.runSQL("CREATE TABLE db.spans_restamp_old AS db.spans")
	_, err = h.runRootCommand("delete", "--tenant", "ann", "--yes")
	assert.ErrorContains(t, err, "schema retention")
	assert.Equal(t, "1", h.runSQL("SELECT count() FROM db.spans"))
}

func TestDeleteByTenantAndTimeInvalidatesSeriesCaches(t *testing.T) {
	t.Parallel()
	// Without span_meta, the command does not wait for a flush.
	h, noon := newHarness(t, "record_meta: false"), time.Now().UTC().Truncate(24*time.Hour).Add(-12*time.Hour)
	before, after := pcommon.NewTimestampFromTime(noon.Add(-time.Hour)), pcommon.NewTimestampFromTime(noon.Add(time.Hour))
	// These series fill the cache's samples, so that no sample is deleted.
	c := h.startCollector().sendAllSignals("kept", after, "bob", "cat", "dan")
	c.sendAllSignals("both", before, "ann").sendAllSignals("both", after, "ann").sendAllSignals("early", before, "ann")
	const countsSQL = "SELECT (SELECT count() FROM db.spans), (SELECT count() FROM db.metric_points), (SELECT uniqExact(series_id) FROM db.metric_series WHERE tenant = 'ann')"

	h.mustRunRootCommand("delete", "--tenant", "ann", "--to", noon.Format(time.RFC3339), "--yes")
	assert.Equal(t, "4\t4\t4", h.runSQL(countsSQL))
	assert.NotContains(t, strings.Join(h.dumpRows(), "\n"), "early")

	h.mustRunRootCommand("delete", "--tenant", "ann", "--yes")
	assert.NotRegexp(t, `ann\\t`, strings.Join(h.dumpRows(), "\n"))
	c.sendAllSignals("both", after, "ann")
	h.waitUntilResult(countsSQL, "4\t4\t4")
}

func TestDeleteAndExportOnTwoShards(t *testing.T) {
	t.Parallel()
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	topology := fmt.Sprintf(`<remote_servers><main><shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard></main></remote_servers>`, ports[0], ports[1])
	first := chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology})
	second := chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology})
	h := newHarnessWithServer(t, first)
	h.endpoint = first.Addr() + "," + second.Addr()
	c := h.writeConfig("cluster_name: main", "migrate_each_node: true").startCollector().sendAllSignals("kept", timestampDaysAgo(0), "ann")
	for i := range 4 {
		c.sendAttribute(func(m pcommon.Map) { m.PutStr("user.id", "deleted-user"); m.PutInt("index", int64(i)) })
	}
	// These series need more than one statement.
	md, metrics := newTenantMetrics("ann")
	md.ResourceMetrics().At(0).Resource().Attributes().PutStr("user.id", "deleted-user")
	for i := range 6000 {
		addGauge(metrics, "many", timestampDaysAgo(0)).Attributes().PutInt("index", int64(i))
	}
	require.NoError(t, c.metrics.ConsumeMetrics(t.Context(), md))
	c.shutdown()
	h.mustRunRootCommand("delete", "--attribute", "user.id=deleted-user", "--from", "2020-01-01T00:30:00Z", "--yes")
	for _, h.server = range []*chtest.Server{first, second} {
		assert.NotRegexp(t, "deleted-user|many", strings.Join(h.dumpRows(), "\n"))
	}
	assert.Contains(t, h.mustRunRootCommand("export", "--signal", "metrics"), "kept")
}
