package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/schema/retention"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func TestRetentionIsEnabledChangedAndDisabled(t *testing.T) {
	t.Parallel()
	const specialTenant = `o'b\?` // requires escaping in an SQL literal
	expandTenant := func(retentions string) string { return strings.ReplaceAll(retentions, "special", `o\'b\\?`) }
	buildExpected := func(spans, logs, points, rollup, series string) map[string]string {
		return buildExpectedRetentions(expandTenant(spans), expandTenant(logs), expandTenant(points), expandTenant(rollup), expandTenant(series))
	}
	h := newHarness(t)
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann", specialTenant)
	require.Equal(t, buildExpected("ann:0 special:0", "ann:0 special:0", "ann:0 special:0", "", "ann:0 special:0"), h.queryRetentions())

	h.writeConfig(fmt.Sprintf("retention_days: {traces: 7, logs: 14, metrics: 30, rollup: 400, tenants: {%q: {traces: 0, metrics: 500}}}", specialTenant))
	h.startCollector().sendAllSignals("b", timestampDaysAgo(0), "ann", specialTenant)
	expectedMixed := buildExpected("ann:0 ann:7 special:0", "ann:0 ann:14 special:0 special:14", "ann:0 ann:30 special:0 special:500", "ann:400 special:400", "ann:0 ann:400 special:0 special:500")
	assert.Regexp(t, `spans +1 +0 +1`, h.mustRunCommand("retention", "--dry-run"))
	require.Equal(t, expectedMixed, h.queryRetentions())

	h.runSQL("ALTER TABLE db.spans ADD COLUMN note String, ADD COLUMN random_value UInt64 MATERIALIZED rand64()")
	h.runSQL("ALTER TABLE db.spans UPDATE note = 'custom', trace_state = '' WHERE 1 SETTINGS mutations_sync = 1")
	h.runSQL("ALTER TABLE db.spans MATERIALIZE COLUMN random_value SETTINGS mutations_sync = 1")
	digest, randomSum, tables := h.computeDigest(), h.runSQL("SELECT sum(random_value) FROM db.spans"), h.listTables()
	for _, c := range []struct {
		retention string
		expected  map[string]string
	}{
		{"", buildExpected("ann:7 special:0", "ann:14 special:14", "ann:30 special:500", "ann:400 special:400", "ann:400 special:500")},
		// The rollup is disabled for ann, whose series must still be retained as long as the stored rollup rows.
		{"{traces: 3, metrics: 10, rollup: 90, tenants: {ann: {rollup: 0, logs: 5}}}",
			buildExpected("ann:3 special:3", "ann:5 special:0", "ann:10 special:10", "ann:400 special:90", "ann:400 special:90")},
		{"0", buildExpected("ann:0 special:0", "ann:0 special:0", "ann:0 special:0", "ann:400 special:90", "ann:0 special:0")},
	} {
		if c.retention != "" {
			h.writeConfig("retention_days: " + c.retention)
		}
		h.mustRunCommand("retention")
		assert.Equal(t, c.expected, h.queryRetentions())
		assert.Equal(t, digest, h.computeDigest())
		assert.Contains(t, h.mustRunCommand("retention"), "all rows have the configured retention")
	}
	assert.Equal(t, randomSum, h.runSQL("SELECT sum(random_value) FROM db.spans"))
	assert.Equal(t, tables, h.listTables())
}

func TestNewRowsUseChangedRetention(t *testing.T) {
	h := newHarness(t, "retention_days: {traces: 1, logs: 2, metrics: 3, rollup: 4}")
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	h.writeConfig("retention_days: {traces: 5, logs: 6, metrics: 7, rollup: 8}").startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	assert.Equal(t, buildExpectedRetentions("ann:1 ann:5", "ann:2 ann:6", "ann:3 ann:7", "ann:4 ann:8", "ann:4 ann:8"), h.queryRetentions())
}

func TestRetentionRequiresConfirmationToDeleteRows(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.startCollector().sendAllSignals("old", timestampDaysAgo(60), "ann").sendAllSignals("new", timestampDaysAgo(0), "ann")
	retentionsBefore := h.queryRetentions()
	_, err := h.writeConfig("retention_days: 30").runCommand("retention")
	assert.ErrorContains(t, err, "permanently deleted")
	assert.Equal(t, retentionsBefore, h.queryRetentions())

	h.mustRunCommand("retention", "--yes")
	assert.Equal(t, "new", h.runSQL("SELECT DISTINCT * FROM (SELECT span_name FROM db.spans UNION ALL SELECT body FROM db.logs "+
		"UNION ALL SELECT metric_name FROM merge('"+h.database+"', '^metric_(points|series|meta|meta_values|summaries)$'))"))
}

var errKilled = errors.New("killed")

// interceptingConn calls beforeExec before each Exec, and fails the Exec if it returns an error.
type interceptingConn struct {
	driver.Conn
	beforeExec func(sql string) error
}

func (c interceptingConn) Exec(ctx context.Context, sql string, args ...any) error {
	if err := c.beforeExec(sql); err != nil {
		return err
	}
	return c.Conn.Exec(ctx, sql, args...)
}

func (h *harness) runRewriter(beforeExec func(sql string) error) error {
	return h.newRewriter(beforeExec).Run(h.t.Context(), func(string, string) {})
}

func (h *harness) newRewriter(beforeExec func(sql string) error) *retention.Rewriter {
	conn, cfg := h.openConn(), h.loadExporterConfig()
	snapshot, err := migrate.ReadSnapshot(h.t.Context(), conn, cfg.Layout())
	require.NoError(h.t, err)
	rewriter, err := retention.NewRewriter(interceptingConn{conn, beforeExec}, snapshot, newRetentionPolicy(cfg.Retention))
	require.NoError(h.t, err)
	return rewriter
}

// runRewriterWithKill simulates a kill after maxStatements statements, and reports whether the run was interrupted.
func (h *harness) runRewriterWithKill(maxStatements int) bool {
	err := h.runRewriter(func(string) error {
		if maxStatements--; maxStatements < 0 {
			return errKilled
		}
		return nil
	})
	if !errors.Is(err, errKilled) {
		require.NoError(h.t, err)
	}
	return err != nil
}

func TestRetentionKilledAtEachStep(t *testing.T) {
	t.Parallel()
	// Runs alternate between splitting a partition and merging two.
	cases := []struct{ config, expected string }{
		{"retention_days: {metrics: 60, rollup: 400, tenants: {bob: {metrics: 90}}}", "ann\t60\nann\t60\nbob\t90"},
		{"retention_days: {metrics: 30, rollup: 400}", "ann\t30\nann\t30\nbob\t30"},
	}
	h := newHarness(t, cases[1].config)
	c := h.startCollector()
	for _, tenant := range []string{"ann", "ann", "bob"} { // identical rows must not be deduplicated
		md, metrics := newTenantMetrics(tenant)
		addGauge(metrics, "a", timestampDaysAgo(0)/1e12*1e12).SetIntValue(1)
		require.NoError(t, c.metrics.ConsumeMetrics(t.Context(), md))
	}
	digest, tables := h.computeDigest(), h.listTables()
	killCount := 0
	for ; h.writeConfig(cases[killCount%2].config).runRewriterWithKill(killCount); killCount++ {
		require.Equal(t, digest, h.computeDigest(), "killed after %d", killCount)
		if h.listTables() != tables {
			_, err := h.runCommand("status")
			require.ErrorIs(t, err, errDrift)
		}
		h.runRewriterWithKill(2) // also interrupt the recovery
		require.False(t, h.runRewriterWithKill(1000))
		require.Equal(t, cases[killCount%2].expected, h.runSQL("SELECT tenant, retention_days FROM db.metric_points ORDER BY ALL"), "killed after %d", killCount)
		require.Equal(t, digest, h.computeDigest(), "killed after %d", killCount)
		require.Equal(t, tables, h.listTables())
	}
	assert.Greater(t, killCount, 8)
}

func TestSeriesRetentionCoversPointsAfterEachKill(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "retention_days: {metrics: 30, rollup: 40}")
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann", "bob")
	digest := h.computeDigest()
	h.writeConfig("retention_days: {metrics: 10, rollup: 20, tenants: {bob: {metrics: 50, rollup: 60}}}")
	for run := 0; h.runRewriterWithKill(20 + run%7); run++ {
		require.Less(t, run, 100)
		require.Equal(t, "1\n1", h.runSQL(`SELECT minIf(retention_days, match(_table, 'series|meta')) >= maxIf(retention_days, NOT match(_table, 'series|meta'))
			FROM merge('`+h.database+`', '^metric_(series|meta|meta_values|points|summaries|rollup_hourly)$')
			GROUP BY tenant`))
	}
	assert.Equal(t, buildExpectedRetentions("ann:0 bob:0", "ann:0 bob:0", "ann:10 bob:50", "ann:20 bob:60", "ann:20 bob:60"), h.queryRetentions())
	assert.Equal(t, digest, h.computeDigest())
}

func TestRetentionWhileCollectorsWrite(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "retention_days: {metrics: 30, rollup: 400}")
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	// The rows of bob remain in the partitions from which the rows of ann are moved.
	c := h.writeConfig("retention_days: {metrics: 30, rollup: 400, tenants: {ann: {metrics: 60, rollup: 500}}}").startCollector()
	stop := c.startSendingPoints("bob")
	injectedCount := 0
	require.NoError(t, h.runRewriter(func(sql string) error {
		if !strings.Contains(sql, "MOVE PARTITION") {
			return nil
		}
		md, metrics := newTenantMetrics("bob")
		addGauge(metrics, fmt.Sprint("injected", injectedCount), timestampDaysAgo(0)).SetIntValue(1)
		injectedCount++
		return c.metrics.ConsumeMetrics(t.Context(), md)
	}))
	expected := fmt.Sprint(1 + injectedCount + stop())
	assert.Equal(t, "ann:60 bob:30", h.queryRetentions()["metric_points"])
	for _, query := range []string{"count() FROM db.metric_points", "sum(count) FROM db.metric_rollup_hourly", "uniqExact(metric_name) FROM db.metric_points",
		"uniqExact(metric_name) FROM db.metric_series", "uniqExact(metric_name) FROM db.metric_meta_values"} {
		assert.Equal(t, expected, h.runSQL("SELECT "+query), query)
	}
}

func TestConcurrentRetentionRunIsRejected(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	h.writeConfig("retention_days: {logs: 30}")
	var concurrentErr error
	require.NoError(t, h.runRewriter(func(sql string) error {
		if strings.Contains(sql, swapKeyword) && concurrentErr == nil {
			_, concurrentErr = h.runCommand("retention")
		}
		return nil
	}))
	assert.ErrorIs(t, concurrentErr, retention.ErrLocked)
	assert.Equal(t, "30", h.runSQL("SELECT retention_days FROM db.logs"))
}

func TestCommandsApplyToEveryShard(t *testing.T) {
	t.Parallel()
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
	topology := fmt.Sprintf("<remote_servers><pair>"+shard+shard+"</pair></remote_servers>", ports[0], ports[1])
	h := newHarnessWithServer(t, chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology}))
	secondShard := *h
	secondShard.server = chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology})
	h.endpoint += "," + secondShard.server.Addr()
	h.writeConfig("cluster_name: pair", "migrate_each_node: true", "create_schema: false", "retention_days: {rollup: 400}").mustRunCommand("up")
	h.mustRunCommand("down", "meta_views")
	c := h.startCollector()
	for i := range 8 {
		c.sendAllSignals(fmt.Sprint("m", i), timestampDaysAgo(0), "ann")
	}
	h.mustRunCommand("up")
	assert.Equal(t, "8", h.runSQL("SELECT uniqExact(metric_name) FROM db.metric_meta"))
	for _, node := range []*harness{h, &secondShard} {
		require.NotEqual(t, "0", node.runSQL("SELECT count() FROM db.metric_points_local"))
	}
	usage, err := runReport[map[string][]usageReport](t, "usage", "--config", h.configPath)
	require.NoError(t, err)
	assert.True(t, slices.ContainsFunc(usage["nodes"][0].Parts, func(p usagePart) bool { return p.Table == "spans" && p.Tenant == "ann" && p.Rows == 8 }))
	_, err = runSchemaCommand(t, "down", "tables", "--yes", "--dsn", h.server.Addr()+"/"+h.database)
	assert.ErrorContains(t, err, "cluster_name")

	digest := h.computeDigest()
	h.writeConfig("cluster_name: pair", "migrate_each_node: true", "retention_days: {traces: 1, logs: 2, metrics: 3, rollup: 4}").mustRunCommand("retention")
	assert.Equal(t, buildExpectedRetentions("ann:1", "ann:2", "ann:3", "ann:4", "ann:4"), h.queryRetentions())
	assert.Equal(t, digest, h.computeDigest())
	assert.Equal(t, 2, strings.Count(h.mustRunCommand("status"), "No drift"))
	h.mustRunCommand("down", "tables", "--yes")
	assert.Empty(t, h.listTables()+secondShard.listTables())
}
