package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const joinUseNulls = " SETTINGS join_use_nulls = 1"

func (h *harness) dumpDDL() string {
	return h.runSQL("SELECT formatQuery(create_table_query) FROM system.tables WHERE database = '" + h.database + "' ORDER BY name FORMAT TSVRaw")
}

func (h *harness) queryColumnKind(table, column string) string {
	return h.runSQL(fmt.Sprintf("SELECT default_kind FROM system.columns WHERE database = '%s' AND table = '%s' AND name = '%s'", h.database, table, column))
}

// restoreFrozenDump creates the database of release 0.1.0.
func (h *harness) restoreFrozenDump() {
	dump, err := os.ReadFile("../../testdata/schema-v1.sql")
	require.NoError(h.t, err)
	h.execScript(strings.NewReplacer("DATABASE otel", "DATABASE "+h.database, " otel.", " "+h.database+".").Replace(string(dump)))
}

// createFrozenSchema calls restoreFrozenDump, and applies that release's migrations for the config.
func (h *harness) createFrozenSchema() {
	h.restoreFrozenDump()
	h.mustRunCommand("up", "promoted_attributes") // the checksums depend on the database's name
	h.mustRunCommand("up", "contrib_views")
}

func TestFrozenSchemaIsUpgradedAndRestoredDuringInserts(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "create_schema: false", "retention_days: {rollup: 36500}", "promoted_attributes: [{key: http.response.status_code, type: int}]")
	h.createFrozenSchema()
	originalDDL := h.dumpDDL()
	stop := h.startCollector().sendAllSignals("before", timestampDaysAgo(0), "ann").startSendingPoints("bob")
	assert.Regexp(t, `(?s)alias_columns +pending.*metric_views +pending.*No drift`, h.mustRunCommand("status"))

	h.mustRunCommand("up")
	assert.Regexp(t, `(?s)alias_columns +applied.*metric_views +applied.*No drift`, h.mustRunCommand("status"))
	assert.Equal(t, "ann", h.runSQL("SELECT resource_text['tenant'] FROM db.spans WHERE trace_id_hex = ''"))
	assert.Equal(t, "before", h.runSQL("SELECT attr_text['host'] FROM db.metrics WHERE tenant = 'ann' AND metric_type = 'gauge'"+joinUseNulls))

	h.mustRunCommand("down", "alias_columns")
	h.mustRunCommand("down", "part_expiry")
	h.mustRunCommand("down", "metric_views")
	h.mustRunCommand("down", "span_log_views")
	assert.Equal(t, "0", h.runSQL("SELECT count() FROM system.mutations WHERE database = '"+h.database+"'"))
	h.mustRunCommand("down", "span_log_meta", "--yes")
	sentCount := fmt.Sprint(stop())
	assert.Equal(t, originalDDL, h.dumpDDL())
	assert.Equal(t, sentCount, h.runSQL("SELECT count() FROM db.metrics WHERE tenant = 'bob' AND metric_type = 'gauge'"))
	assert.Equal(t, sentCount, h.runSQL("SELECT uniqExact(metric_name) FROM db.metric_meta WHERE tenant = 'bob'"))

	h.writeConfig().startCollector().sendAllSignals("after", timestampDaysAgo(0), "ann")
	assert.Regexp(t, `(?s)alias_columns +reversed.*metric_views +reversed`, h.mustRunCommand("status"))
}

func TestAliasesKeepConflictingColumns(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "promoted_attributes: [{key: k, type: int, column: attr_number, signals: [logs]}]")
	h.mustRunCommand("up", "tables")
	h.runSQL("ALTER TABLE db.spans ADD COLUMN trace_id_hex String DEFAULT 'kept'")
	h.startCollector().sendValues("k", 7)
	assert.Regexp(t, "(?s)alias_columns +applied.*`spans` already has a column trace_id_hex.*`logs` already has a column attr_number", h.mustRunCommand("status"))
	assert.Equal(t, "7", h.runSQL("SELECT attr_number['k'] FROM db.spans"))

	h.writeConfig().mustRunCommand("down", "alias_columns")
	assert.Equal(t, "kept\t7", h.runSQL("SELECT trace_id_hex, (SELECT attr_number FROM db.logs) FROM db.spans"))
	assert.Empty(t, h.queryColumnKind("spans", "attr_number"))
}

func TestStoredMapsReplaceAliases(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.startCollector().sendValues("k", 7)
	h.writeConfig("store_view_maps: true").startCollector().sendValues("k", "7")
	assert.Equal(t, "MATERIALIZED", h.queryColumnKind("spans", "attr_text"))
	assert.Contains(t, h.mustRunCommand("status"), "No drift")
	assert.Equal(t, "2", h.runSQL("SELECT count() FROM db.otel_traces WHERE SpanAttributes['k'] = '7' "+
		"SETTINGS force_data_skipping_indices = 'promoted_attr_text'"))
	assert.Equal(t, "0", h.runSQL("SELECT count() FROM system.mutations WHERE database = '"+h.database+"'"))

	h.mustRunCommand("down", "alias_columns")
	assert.Equal(t, "MATERIALIZED", h.queryColumnKind("spans", "attr_text"))
	h.mustRunCommand("up")
	h.mustRunCommand("down", "promoted_attributes")
	assert.Regexp(t, `(?s)alias_columns +pending.*metric_views +applied`, h.mustRunCommand("status"))
	h.startCollector().sendValues("k", 7.0)
	assert.Equal(t, "ALIAS", h.queryColumnKind("spans", "attr_text"))
	assert.Equal(t, "3", h.runSQL("SELECT count() FROM db.spans WHERE attr_text['k'] = '7'"))
}

func TestMetricViewsAreRedefinedAfterTheyAreRecreated(t *testing.T) {
	t.Parallel()
	const query = "SELECT MetricName, Attributes['host'], ServiceName FROM db.otel_metrics_gauge" + joinUseNulls
	h := newHarness(t)
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")

	h.mustRunCommand("down", "contrib_views")
	assert.Regexp(t, `metric_views +applied`, h.mustRunCommand("status"))
	h.mustRunCommand("down", "metric_views")
	h.mustRunCommand("up", "metric_views")
	assert.NotContains(t, h.listTables(), "otel_")
	h.mustRunCommand("up", "contrib_views")
	assert.Equal(t, "a\ta", h.runSQL(query))

	// A collector of release 0.1.0 runs these statements when its config changes.
	for _, m := range h.loadExporterConfig().Layout().Migrations() {
		for _, o := range m.Objects {
			if o.Replace != "" {
				h.server.Exec(t, o.Replace)
			}
		}
	}
	assert.Regexp(t, `metric_views +pending`, h.mustRunCommand("status"))
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	assert.Equal(t, "a\ta", h.runSQL(query+", limit = 1"))
}

func TestRetentionRestoresWorkTableThatLacksAliases(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "create_schema: false")
	h.mustRunCommand("up", "tables")
	h.startCollector().sendValues("k", 7)
	h.runSQL("CREATE TABLE db.spans_restamp_old AS db.spans COMMENT 'typehouse'")
	h.runSQL("ALTER TABLE db.spans MOVE PARTITION ID '" + h.runSQL("SELECT _partition_id FROM db.spans") + "' TO TABLE db.spans_restamp_old")
	h.mustRunCommand("up")

	h.writeConfig("retention_days: {traces: 30}").mustRunCommand("retention", "--yes")
	assert.Equal(t, "30\t7", h.runSQL("SELECT retention_days, attr_number['k'] FROM db.spans"))
	assert.Contains(t, h.mustRunCommand("status"), "No drift")
}
