package main

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/typehouse/typehouse/internal/schema"
)

func TestRunningCollectorSurvivesMetaReversalAndFillCompletesTheTables(t *testing.T) {
	t.Parallel()
	h, now := newHarness(t, "retention_days: 30"), timestampDaysAgo(0)
	const operationsSQL = "SELECT arrayStringConcat(arraySort(groupUniqArray(name)), ' ') FROM db.span_meta WHERE entry = 'operation'"
	unrecordedSQL := "SELECT arrayStringConcat(arraySort(groupArray(span_name)), ' ') FROM db.spans WHERE " + schema.UnrecordedCondition
	collector := h.startCollector().sendAllSignals("first", now, "ann")
	assert.Equal(t, "first", h.runSQL(operationsSQL))
	assert.Contains(t, h.mustRunCommand("fill-meta"), "nothing to do")

	h.mustRunCommand("down", schema.SignalMetaMigration, "--yes")
	collector.sendAllSignals("first", now, "ann").sendAllSignals("second", now, "ann")
	_, err := h.runCommand("fill-meta")
	assert.ErrorContains(t, err, "not applied")
	h.mustRunCommand("retention", "--yes")
	h.mustRunCommand("up")
	assert.Contains(t, h.mustRunCommand("status"), "No drift")

	h.runSQL("INSERT INTO db.spans (retention_days, scope_name, span_name, timestamp) VALUES (30, 'noisy.lib', 'excluded', now())")
	_, err = h.writeConfig("record_meta: false").runCommand("fill-meta")
	assert.ErrorContains(t, err, "record_meta is disabled")
	assert.Contains(t, h.writeConfig("record_meta: {exclude_scopes: [noisy.*]}").mustRunCommand("fill-meta"), "filled log_meta")
	assert.Equal(t, "first second", h.runSQL(operationsSQL))
	assert.Equal(t, "excluded", h.runSQL(unrecordedSQL))

	h.writeConfig("retention_days: {traces: 90, logs: 7}").mustRunCommand("retention", "--yes")
	assert.Equal(t, "[90]", h.runSQL("SELECT groupUniqArray(retention_days) FROM db.span_meta"))
	assert.Equal(t, "[7]", h.runSQL("SELECT groupUniqArray(retention_days) FROM db.log_meta"))
	assert.Equal(t, "excluded", h.runSQL(unrecordedSQL))
}
