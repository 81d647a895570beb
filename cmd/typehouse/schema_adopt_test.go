package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// createLegacyLogsTable creates a one-row table with fewer columns than the view, as an early
// release of contrib's exporter did. The differential tests cover its current release.
func (h *harness) createLegacyLogsTable(table string) *harness {
	h.runSQL("CREATE DATABASE IF NOT EXISTS " + h.database)
	h.runSQL("CREATE TABLE db." + table + " (Timestamp DateTime64(9), SeverityNumber Int32, Body String, " +
		"ResourceAttributes Map(String, String), LogAttributes Map(String, String)) ORDER BY Timestamp")
	h.runSQL("INSERT INTO db." + table + " SELECT now() - 3600, 9, 'old', map('k8s.pod.name', 'pod'), map()")
	return h
}

// mustAdopt skips the check for recent writes, because the test has just inserted its rows.
func (h *harness) mustAdopt(flags ...string) string {
	h.t.Helper()
	return h.mustRunCommand(append([]string{"adopt", "--min-idle-time", "0"}, flags...)...)
}

func TestAdoptAndUndo(t *testing.T) {
	h := newHarness(t, "logs_table_name: history").createLegacyLogsTable("history")
	queryBodies := func() string { return h.runSQL("SELECT arraySort(groupArray(Body)) FROM db.history") }
	definition := h.runSQL("SHOW CREATE db.history")
	c := h.startCollector().sendAllSignals("during", timestampDaysAgo(0), "ann")
	assert.Contains(t, h.mustRunCommand("status"), "run `typehouse schema adopt`")
	assert.Contains(t, h.mustRunCommand("adopt", "--dry-run"), "EXCHANGE TABLES")
	assert.Contains(t, h.mustRunCommand("adopt", "--undo"), "nothing to do")
	require.Equal(t, "['old']", queryBodies())

	h.mustAdopt()
	c.sendAllSignals("later", timestampDaysAgo(0), "ann")
	assert.Equal(t, "['during','later','old']", queryBodies())
	assert.Equal(t, "9\tpod\t1", h.runSQL("SELECT SeverityNumber, `__otel_materialized_k8s.pod.name`, tenant = '' FROM db.history WHERE Body = 'old'"))
	assert.Contains(t, h.mustAdopt(), "nothing to do")
	assert.Contains(t, h.mustRunCommand("status"), "No drift")

	h.mustRunCommand("adopt", "--undo")
	h.startCollector().sendAllSignals("undone", timestampDaysAgo(0), "ann")
	assert.Equal(t, definition, h.runSQL("SHOW CREATE db.history"))
	assert.Equal(t, "['old']", queryBodies())

	h.mustAdopt()
	assert.Equal(t, "['during','later','old','undone']", queryBodies())
	h.mustRunCommand("down", "tables", "--yes")
	h.mustRunCommand("adopt", "--undo")
	assert.Equal(t, "history", h.listTables())
	assert.Equal(t, "['old']", queryBodies())
}

func TestAdoptResumesAfterInterruptedRename(t *testing.T) {
	h := newHarness(t).createLegacyLogsTable("otel_logs")
	h.mustRunCommand("up")
	h.runSQL("RENAME TABLE db.otel_logs TO db.otel_logs_before_typehouse") // the first step in 0.1.0
	h.mustAdopt()
	assert.Equal(t, "old", h.runSQL("SELECT Body FROM db.otel_logs"))

	h.runSQL("DROP TABLE db.otel_logs_before_typehouse")
	h.mustRunCommand("up")
	assert.Equal(t, "0", h.runSQL("SELECT count() FROM db.otel_logs"), "the adopted table can be dropped")
}

func TestAdoptChangesNothingIfOneTableCannotBeAdopted(t *testing.T) {
	h := newHarness(t).createLegacyLogsTable("otel_logs")
	h.runSQL("CREATE TABLE db.otel_traces (x UInt8) ORDER BY x")
	tablesBefore := h.listTables()
	_, err := h.runCommand("adopt")
	assert.ErrorContains(t, err, "no column SpanName")

	h.runSQL("RENAME TABLE db.otel_traces TO db.otel_logs_before_typehouse")
	_, err = h.runCommand("adopt")
	assert.ErrorContains(t, err, "also exists")
	_, err = h.runCommand("adopt", "--undo")
	assert.ErrorContains(t, err, "cannot be renamed to its original name")
	_, err = h.writeConfig("create_views: false").runCommand("adopt")
	assert.ErrorContains(t, err, "create_views")
	h.runSQL("RENAME TABLE db.otel_logs_before_typehouse TO db.otel_traces")
	assert.Equal(t, tablesBefore, h.listTables())
}
