package main

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/schema"
)

// applyTTL forces the merges that delete expired rows.
func (h *harness) applyTTL() {
	for _, t := range schema.TelemetryTables {
		h.runSQL("OPTIMIZE TABLE db." + t.Name + " FINAL")
	}
}

func TestRollupRemainsAfterPartsExpire(t *testing.T) {
	h := newHarness(t, "retention_days: {traces: 1, logs: 1, metrics: 1, rollup: 400, tenants: {bob: {traces: 0, logs: 0, metrics: 0}}}")
	c := h.startCollector()
	expiresAt := time.Now().Add(15 * time.Second)
	c.sendAllSignals("a", pcommon.NewTimestampFromTime(expiresAt.Add(-24*time.Hour)), "ann", "bob")
	require.Equal(t, "2", h.runSQL("SELECT sum(count) FROM db.metric_rollup_hourly"))
	t.Parallel() // other tests run while the rows reach their TTL
	h.waitUntilResult(fmt.Sprintf("SELECT toUnixTimestamp(now()) > %d", expiresAt.Unix()), "1")
	h.applyTTL()
	assert.Equal(t, buildExpectedRetentions("bob:0", "bob:0", "bob:0", "ann:400 bob:400", "ann:400 bob:0"), h.queryRetentions())
}

func TestSeriesMetaAndRollupRowsExpire(t *testing.T) {
	h := newHarness(t)
	h.mustRunCommand("up")
	h.runSQL("INSERT INTO db.metric_series (tenant, retention_days, day, record_meta, str_attributes) SELECT 'ann', arrayJoin([0, 30, 60]), today() - 50, true, [('k', 'v')]")
	h.runSQL("INSERT INTO db.metric_rollup_hourly (tenant, retention_days, hour, count) SELECT 'ann', arrayJoin([0, 30, 60]), now() - INTERVAL 50 DAY, 1")
	h.applyTTL()
	assert.Equal(t, buildExpectedRetentions("", "", "", "ann:0 ann:60", "ann:0 ann:60"), h.queryRetentions())
}

func TestFarFutureRowsNeverExpire(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "retention_days: {traces: 1, logs: 1, metrics: 1, rollup: 1}")
	h.startCollector().sendAllSignals("2200", pcommon.NewTimestampFromTime(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC)), "ann").sendAllSignals("2554", math.MaxUint64, "ann")
	digest := h.computeDigest()
	h.applyTTL()
	for _, table := range []string{"spans", "logs", "metric_points", "metric_rollup_hourly", "metric_meta_values"} {
		assert.Equal(t, "2", h.runSQL("SELECT count() FROM db."+table), table)
	}
	h.writeConfig("retention_days: {traces: 36500, logs: 36500, metrics: 36500, rollup: 36500}").mustRunCommand("retention")
	h.applyTTL()
	assert.Equal(t, digest, h.computeDigest())
}

func TestRollup(t *testing.T) {
	hour := time.Now().Add(-3 * time.Hour).Truncate(time.Hour)
	atMinute := func(minute int) pcommon.Timestamp {
		return pcommon.NewTimestampFromTime(hour.Add(time.Duration(minute) * time.Minute))
	}
	sendPoints := func(h *harness, tenant string) {
		c := h.startCollector()
		md, metrics := newTenantMetrics(tenant)
		addGauge(metrics, "g", atMinute(30)).SetDoubleValue(7)
		addGauge(metrics, "g", atMinute(40)).SetDoubleValue(math.NaN())
		stale := addGauge(metrics, "g", atMinute(50))
		stale.SetIntValue(0)
		stale.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
		addGauge(metrics, "g", atMinute(55))
		addGauge(metrics, "g", atMinute(60)).SetIntValue(-1)
		require.NoError(t, c.metrics.ConsumeMetrics(t.Context(), md))
		md, metrics = newTenantMetrics(tenant) // out-of-order points
		addGauge(metrics, "g", atMinute(0)).SetIntValue(5)
		addGauge(metrics, "g", atMinute(10)).SetDoubleValue(9.5)
		require.NoError(t, c.metrics.ConsumeMetrics(t.Context(), md))
	}
	h := newHarness(t)
	sendPoints(h, "ann")
	assert.NotContains(t, h.listTables(), schema.MaterializedViewName(schema.Rollup))
	assert.Equal(t, "0", h.runSQL("SELECT count() FROM db.metric_rollup_hourly"))

	h.writeConfig("retention_days: {tenants: {bob: {rollup: 400}}}")
	sendPoints(h, "ann")
	sendPoints(h, "bob")
	assert.Equal(t, fmt.Sprintf("bob\t%d\t3\t21.5\t5\t9.5\t7\nbob\t%d\t1\t-1\t-1\t-1\t-1", hour.Unix(), hour.Unix()+3600),
		h.runSQL("SELECT tenant, toUnixTimestamp(hour), count, sum, min, max, last FROM db.metric_rollup_hourly FINAL ORDER BY hour"))
}

func TestColdStorage(t *testing.T) {
	t.Parallel()
	server := startTieredServer(t)
	h := newHarnessWithServer(t, server, "retention_days: {rollup: 400}")
	waitUntilColdRowCount := func(rowCount int) {
		t.Helper()
		query := "SELECT DISTINCT sumIf(rows, disk_name = 'slow'), sumIf(rows, disk_name = 'default') FROM system.parts WHERE active AND database = '" +
			h.database + "' AND match(table, 'spans|logs|points|histograms|summaries|rollup') GROUP BY table"
		h.waitUntilResult(query, fmt.Sprintf("%d\t1", rowCount))
	}
	h.startCollector().sendAllSignals("old", timestampDaysAgo(10), "ann").sendAllSignals("new", timestampDaysAgo(0), "ann")
	digest := h.computeDigest()
	assert.Contains(t, h.writeConfig(coldStorageKey, "retention_days: {rollup: 400}").mustRunCommand("up"), "applied cold_storage")
	waitUntilColdRowCount(1)
	assert.Equal(t, digest, h.computeDigest())

	h.startCollector().sendAllSignals("late", timestampDaysAgo(20), "ann")
	waitUntilColdRowCount(2)
	h.writeConfig(coldStorageKey, "retention_days: {traces: 90, logs: 90, metrics: 90, rollup: 500}").mustRunCommand("retention")
	waitUntilColdRowCount(2)

	h.mustRunCommand("down", "cold_storage")
	assert.NotContains(t, h.runSQL("SHOW CREATE db.spans"), "TO VOLUME")
	assert.Contains(t, h.runSQL("SHOW CREATE db.spans"), "toIntervalDay(retention_days)")
}
