package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSchemaCommandsOverHTTP(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.endpoint = "http://" + h.server.HTTPAddr()
	h.writeConfig("retention_days: {metrics: 30, rollup: 400}").mustRunCommand("up")
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann", "bob")
	expectedDigest := h.computeDigest()

	h.writeConfig("retention_days: {metrics: 60, rollup: 500}").mustRunCommand("retention", "--yes")
	h.mustRunCommand("status")
	assert.Equal(t, "ann:60 bob:60", h.queryRetentions()["metric_points"])
	assert.Equal(t, expectedDigest, h.computeDigest())
}
