package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/exporter"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// harness is a test database and the config file that its collectors and the command share.
type harness struct {
	t                              *testing.T
	server                         *chtest.Server
	endpoint, database, configPath string
}

func newHarness(t *testing.T, keys ...string) *harness {
	return newHarnessWithServer(t, chtest.SharedServer(t), keys...)
}

func newHarnessWithServer(t *testing.T, server *chtest.Server, keys ...string) *harness {
	h := &harness{t, server, server.Addr(), chtest.NewDatabaseName(t), filepath.Join(t.TempDir(), "collector.yaml")}
	return h.writeConfig(keys...)
}

// writeConfig replaces the exporter's optional keys. The queue is disabled, so a send returns after its rows are stored.
func (h *harness) writeConfig(keys ...string) *harness {
	keys = append(keys, "endpoint: "+h.endpoint, "database: "+h.database, "tenant: {from_resource: tenant}",
		"sending_queue: {enabled: false}", "retry_on_failure: {initial_interval: 20ms, max_interval: 50ms}")
	require.NoError(h.t, os.WriteFile(h.configPath, []byte("exporters:\n  typehouse:\n    "+strings.Join(keys, "\n    ")), 0o600))
	return h
}

func (h *harness) loadExporterConfig() *exporter.Config {
	cfg, err := (&configLoader{cmd: newRootCommand(), configURIs: []string{h.configPath}}).exporter(h.t.Context())
	require.NoError(h.t, err)
	return cfg
}

func (h *harness) openConn() driver.Conn {
	target, err := h.loadExporterConfig().Resolve(h.t.Context())
	require.NoError(h.t, err)
	conn, err := target.Open(h.t.Context())
	require.NoError(h.t, err)
	h.t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func runSchemaCommand(t *testing.T, args ...string) (string, error) {
	var out bytes.Buffer
	root := newRootCommand()
	root.SetIn(strings.NewReader("y\n"))
	root.SetOut(&out)
	root.SetErr(&out)
	root.SetArgs(append([]string{"schema"}, args...))
	err := root.ExecuteContext(t.Context())
	return out.String(), err
}

func (h *harness) runCommand(args ...string) (string, error) {
	return runSchemaCommand(h.t, append(args, "--config", h.configPath)...)
}

func (h *harness) mustRunCommand(args ...string) string {
	h.t.Helper()
	out, err := h.runCommand(args...)
	require.NoError(h.t, err, out)
	return out
}

// runSQL returns the result of statement as text. "db." is a placeholder for the test database.
func (h *harness) runSQL(statement string) string {
	h.t.Helper()
	return h.server.QueryText(h.t, strings.ReplaceAll(statement, "db.", h.database+"."))
}

// waitUntilResult polls query until it returns expected, and fails the test after one minute.
func (h *harness) waitUntilResult(query, expected string) {
	h.t.Helper()
	for deadline := time.Now().Add(time.Minute); h.runSQL(query) != expected && time.Now().Before(deadline); {
		time.Sleep(100 * time.Millisecond)
	}
	require.Equal(h.t, expected, h.runSQL(query))
}

func (h *harness) listTables() string {
	return h.runSQL("SELECT name FROM system.tables WHERE database = '" + h.database + "' ORDER BY name")
}

// queryRetentions returns the distinct tenant:retention_days pairs of each table, such as "ann:30 bob:0".
func (h *harness) queryRetentions() map[string]string {
	byTable := map[string]string{}
	for _, t := range schema.TelemetryTables {
		byTable[t.Name] = h.runSQL("SELECT arrayStringConcat(arraySort(groupUniqArray(concat(tenant, ':', retention_days))), ' ') FROM db." + t.Name)
	}
	return byTable
}

func buildExpectedRetentions(spans, logs, points, rollup, series string) map[string]string {
	expected := map[string]string{schema.Spans.Name: spans, schema.Logs.Name: logs, schema.Rollup.Name: rollup,
		schema.Series.Name: series, schema.Meta.Name: series, schema.MetaValues.Name: series}
	for _, t := range schema.PointTables {
		expected[t.Name] = points
	}
	return expected
}

// computeDigest returns a value that changes if a row is lost, duplicated, or modified in any column except retention_days.
func (h *harness) computeDigest() string {
	queries := []string{"SELECT 'rollup', sum(count), toUInt64(sum(sum)) FROM db.metric_rollup_hourly"}
	for _, t := range []*schema.Table{schema.Meta, schema.MetaValues} {
		queries = append(queries, fmt.Sprintf("SELECT '%[1]s', uniqExact(tenant, metric_name, tag_key, week), %sMerge%s(series) FROM db.%[1]s",
			t.Name, schema.SeriesCounter, schema.SeriesCounterPrecision))
	}
	for _, t := range schema.InsertTables {
		distinct := ""
		if t == schema.Series {
			distinct = "DISTINCT"
		}
		queries = append(queries, fmt.Sprintf("SELECT '%[1]s', count(), sum(cityHash64(formatRow('RowBinary', *))) FROM (SELECT %s * EXCEPT retention_days FROM db.%[1]s)", t.Name, distinct))
	}
	return h.runSQL("SELECT * FROM (" + strings.Join(queries, " UNION ALL ") + ") ORDER BY 1")
}

// testCollector is an in-process exporter that uses the config of a harness.
type testCollector struct {
	t       *testing.T
	traces  consumer.Traces
	metrics consumer.Metrics
	logs    consumer.Logs
}

func (h *harness) startCollector() *testCollector {
	t, factory, cfg := h.t, exporter.NewFactory(), h.loadExporterConfig()
	cfg.WAL.Enabled = false
	settings := exportertest.NewNopSettings(factory.Type())
	traces, err := factory.CreateTraces(t.Context(), settings, cfg)
	require.NoError(t, err)
	metrics, err := factory.CreateMetrics(t.Context(), settings, cfg)
	require.NoError(t, err)
	logs, err := factory.CreateLogs(t.Context(), settings, cfg)
	require.NoError(t, err)
	for _, c := range []component.Component{traces, metrics, logs} {
		chtest.StartAndWaitForSchema(t, h.database, func() { require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost())) })
		t.Cleanup(func() { require.NoError(t, c.Shutdown(context.Background())) })
	}
	return &testCollector{t, traces, metrics, logs}
}

func timestampDaysAgo(days int) pcommon.Timestamp {
	return pcommon.NewTimestampFromTime(time.Now().AddDate(0, 0, -days))
}

func newTenantMetrics(tenant string) (pmetric.Metrics, pmetric.MetricSlice) {
	md := pmetric.NewMetrics()
	resource := md.ResourceMetrics().AppendEmpty()
	resource.Resource().Attributes().PutStr("tenant", tenant)
	return md, resource.ScopeMetrics().AppendEmpty().Metrics()
}

func addGauge(metrics pmetric.MetricSlice, name string, timestamp pcommon.Timestamp) pmetric.NumberDataPoint {
	m := metrics.AppendEmpty()
	m.SetName(name)
	p := m.SetEmptyGauge().DataPoints().AppendEmpty()
	p.SetTimestamp(timestamp)
	p.Attributes().PutStr("host", name)
	return p
}

// sendAllSignals stores a row in every table, for each tenant.
func (c *testCollector) sendAllSignals(name string, timestamp pcommon.Timestamp, tenants ...string) *testCollector {
	for _, tenant := range tenants {
		td, ld := ptrace.NewTraces(), plog.NewLogs()
		spans, records := td.ResourceSpans().AppendEmpty(), ld.ResourceLogs().AppendEmpty()
		spans.Resource().Attributes().PutStr("tenant", tenant)
		records.Resource().Attributes().PutStr("tenant", tenant)
		span := spans.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		span.SetName(name)
		span.SetStartTimestamp(timestamp)
		span.SetEndTimestamp(timestamp)
		record := records.ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
		record.Body().SetStr(name)
		record.SetTimestamp(timestamp)
		md, metrics := newTenantMetrics(tenant)
		addGauge(metrics, name, timestamp).SetIntValue(3)
		metrics.AppendEmpty().SetEmptyHistogram().DataPoints().AppendEmpty().SetTimestamp(timestamp)
		metrics.AppendEmpty().SetEmptyExponentialHistogram().DataPoints().AppendEmpty().SetTimestamp(timestamp)
		metrics.AppendEmpty().SetEmptySummary().DataPoints().AppendEmpty().SetTimestamp(timestamp)
		for _, m := range metrics.All() {
			m.SetName(name)
		}
		require.NoError(c.t, c.traces.ConsumeTraces(c.t.Context(), td))
		require.NoError(c.t, c.logs.ConsumeLogs(c.t.Context(), ld))
		require.NoError(c.t, c.metrics.ConsumeMetrics(c.t.Context(), md))
	}
	return c
}

// startSendingPoints stores one point per new metric in a loop. stop ends the loop and returns the number of points.
func (c *testCollector) startSendingPoints(tenant string) (stop func() int) {
	loopCtx, cancel := context.WithCancel(c.t.Context())
	var (
		sender    sync.WaitGroup
		sentCount int
		err       error
	)
	sender.Go(func() {
		for ; err == nil && (loopCtx.Err() == nil || sentCount == 0); sentCount++ {
			md, metrics := newTenantMetrics(tenant)
			addGauge(metrics, fmt.Sprint("live", sentCount), timestampDaysAgo(0)).SetIntValue(1)
			err = c.metrics.ConsumeMetrics(c.t.Context(), md)
		}
	})
	return func() int {
		cancel()
		sender.Wait()
		require.NoError(c.t, err)
		return sentCount
	}
}
