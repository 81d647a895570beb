package differential

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	otelexporter "go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/exporter"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

const rolloutDatabase = "fleet"

// rowIDColumns maps each table that dashboards read to the column that identifies a request.
var rowIDColumns = map[string]string{
	"otel_traces": "TraceId", "otel_traces_trace_id_ts": "TraceId", "otel_logs": "Body",
	"otel_metrics_gauge": "MetricName", "otel_metrics_sum": "MetricName", "otel_metrics_histogram": "MetricName",
	"otel_metrics_exponential_histogram": "MetricName", "otel_metrics_summary": "MetricName",
}

// fleet counts the requests of all its collectors. Each request adds one row to every table.
type fleet struct {
	t                               *testing.T
	server                          *chtest.Server
	startedCount, acknowledgedCount atomic.Uint64
	// checkCount is the number of queries whose results were verified.
	checkCount atomic.Uint64
}

// runUntilStopped calls iterate until stop is called. An error fails the test.
func (f *fleet) runUntilStopped(iterate func() error) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var loop sync.WaitGroup
	loop.Go(func() {
		for ctx.Err() == nil && assert.NoError(f.t, iterate()) {
		}
	})
	stop = func() { cancel(); loop.Wait() }
	f.t.Cleanup(stop)
	return stop
}

// startCollector sends requests until stop is called. It does not retry, so one failed insert fails the test.
func (f *fleet) startCollector(factory otelexporter.Factory, cfg component.Config) (stop func()) {
	t, ctx, settings := f.t, context.Background(), exportertest.NewNopSettings(factory.Type())
	traces, err := factory.CreateTraces(ctx, settings, cfg)
	require.NoError(t, err)
	metrics, err := factory.CreateMetrics(ctx, settings, cfg)
	require.NoError(t, err)
	logs, err := factory.CreateLogs(ctx, settings, cfg)
	require.NoError(t, err)
	for _, c := range []component.Component{traces, metrics, logs} {
		startExporter(t, c, cfg)
		t.Cleanup(func() { assert.NoError(t, c.Shutdown(ctx)) })
	}
	sendRequest := func() error {
		td, md, ld := newNumberedRequest(f.startedCount.Add(1))
		err := errors.Join(traces.ConsumeTraces(ctx, td), metrics.ConsumeMetrics(ctx, md), logs.ConsumeLogs(ctx, ld))
		f.acknowledgedCount.Add(1)
		return err
	}
	require.NoError(t, sendRequest())
	return f.runUntilStopped(sendRequest)
}

func newNumberedRequest(number uint64) (ptrace.Traces, pmetric.Metrics, plog.Logs) {
	td, md, ld := ptrace.NewTraces(), pmetric.NewMetrics(), plog.NewLogs()
	now, name := pcommon.NewTimestampFromTime(time.Now()), fmt.Sprint("request", number)
	var traceID pcommon.TraceID
	binary.BigEndian.PutUint64(traceID[:], number)
	span := td.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetTraceID(traceID)
	span.SetStartTimestamp(now)
	span.SetEndTimestamp(now)
	record := ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	record.SetTimestamp(now)
	record.Body().SetStr(name)
	metrics := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics()
	metrics.AppendEmpty().SetEmptyGauge().DataPoints().AppendEmpty().SetTimestamp(now)
	metrics.AppendEmpty().SetEmptySum().DataPoints().AppendEmpty().SetTimestamp(now)
	metrics.AppendEmpty().SetEmptyHistogram().DataPoints().AppendEmpty().SetTimestamp(now)
	metrics.AppendEmpty().SetEmptyExponentialHistogram().DataPoints().AppendEmpty().SetTimestamp(now)
	metrics.AppendEmpty().SetEmptySummary().DataPoints().AppendEmpty().SetTimestamp(now)
	for _, m := range metrics.All() {
		m.SetName(name)
	}
	return td, md, ld
}

// checkTable returns table's row count. It fails if the table has a duplicate or fewer than minRowCount rows.
func (f *fleet) checkTable(table string, minRowCount uint64) (rowCount uint64, err error) {
	result, err := f.server.Query(context.Background(), fmt.Sprintf("SELECT count(), uniqExact(%s) FROM %s.%s", rowIDColumns[table], rolloutDatabase, table))
	if err != nil {
		return 0, err
	}
	var distinctCount uint64
	if _, err := fmt.Sscan(result, &rowCount, &distinctCount); err != nil {
		return 0, err
	}
	if rowCount != distinctCount || rowCount < minRowCount {
		return 0, fmt.Errorf("%s has %d rows of %d requests, expected at least %d and no duplicate", table, rowCount, distinctCount, minRowCount)
	}
	f.checkCount.Add(1)
	return rowCount, nil
}

// readAliasKeys returns the keys that docs/rollout.md adds to contrib's exporter.
func readAliasKeys(t *testing.T) string {
	page, err := os.ReadFile("../../../docs/rollout.md")
	require.NoError(t, err)
	match := regexp.MustCompile("(?s)```yaml contrib\nexporters:\n  clickhouse:(\n.*?)```").FindSubmatch(page)
	require.NotNil(t, match)
	// newSynchronousConfig sets async_insert, and YAML rejects a duplicate key.
	return strings.NewReplacer("\n    async_insert: false", "", "\n    ", "\n").Replace(string(match[1]))
}

// The test follows docs/rollout.md with two collectors, while a reader queries every table.
func TestFleetRolloutNeverMissesOrDuplicatesARow(t *testing.T) {
	server := chtest.Start(t, devserver.Options{QueryLog: true})
	f := &fleet{t: t, server: server}
	directConfig := newSynchronousConfig(t, contribFactory, server, rolloutDatabase, "")
	aliasConfig := newSynchronousConfig(t, contribFactory, server, rolloutDatabase, readAliasKeys(t))
	typehouseConfig := newSynchronousConfig(t, typehouseFactory, server, rolloutDatabase, "").(*exporter.Config)
	target, err := typehouseConfig.Resolve(t.Context())
	require.NoError(t, err)
	stopCollectors := []func(){f.startCollector(contribFactory, directConfig), f.startCollector(contribFactory, directConfig)}
	conn, err := target.Open(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	readSnapshot := func() *migrate.Snapshot {
		snapshot, err := migrate.ReadSnapshot(t.Context(), conn, typehouseConfig.Layout())
		require.NoError(t, err)
		return snapshot
	}

	// A row that was visible must stay visible. An acknowledged row must be visible, except while
	// the tables are renamed: bufferedSince is then the acknowledged count at the start.
	var bufferedSince atomic.Uint64
	checkAllTables := func(previousCounts map[string]uint64) (err error) {
		for table := range rowIDColumns {
			minRowCount := f.acknowledgedCount.Load()
			if limit := bufferedSince.Load(); limit > 0 {
				minRowCount = min(minRowCount, limit)
			}
			if previousCounts[table], err = f.checkTable(table, max(minRowCount, previousCounts[table])); err != nil {
				return err
			}
		}
		return nil
	}
	readerCounts := map[string]uint64{}
	stopReader := f.runUntilStopped(func() error { return checkAllTables(readerCounts) })
	runPlan := func(plan func(*migrate.Snapshot) ([]migrate.Step, error)) {
		steps, err := plan(readSnapshot())
		require.NoError(t, err)
		bufferedSince.Store(f.acknowledgedCount.Load())
		for i, step := range steps {
			require.NoError(t, migrate.RunSteps(t.Context(), conn, rolloutDatabase, steps[i:i+1]))
			if strings.HasPrefix(step.SQL, "EXCHANGE") && !strings.Contains(step.SQL, "_from_contrib") {
				require.NoError(t, checkAllTables(map[string]uint64{}), "after %s", step.SQL)
			}
		}
		bufferedSince.Store(0)
		require.NoError(t, checkAllTables(map[string]uint64{}))
	}
	switchCollector := func(index int, factory otelexporter.Factory, cfg component.Config) {
		stopCollectors[index]()
		stopCollectors[index] = f.startCollector(factory, cfg)
		require.NoError(t, checkAllTables(map[string]uint64{}))
	}

	assert.ErrorContains(t, readSnapshot().CheckDirectWrites(t.Context(), conn, time.Minute), "`otel_metrics_summary` was last written at")
	runPlan((*migrate.Snapshot).PlanWriteAliases)
	switchCollector(0, contribFactory, aliasConfig)
	err = readSnapshot().CheckDirectWrites(t.Context(), conn, time.Minute)
	require.Error(t, err, "collector 1 still uses the original names")
	assert.Equal(t, 7, strings.Count(err.Error(), "by user default from "), err)
	assert.ErrorContains(t, readSnapshot().CheckAliasWrites(t.Context(), conn, time.Minute), "`otel_logs_from_contrib` was last written at")
	switchCollector(1, contribFactory, aliasConfig)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.NoError(c, readSnapshot().CheckDirectWrites(t.Context(), conn, 2*time.Second))
	}, time.Minute, 500*time.Millisecond)
	dependents, err := readSnapshot().DescribeDependentViews(t.Context(), conn)
	require.NoError(t, err)
	assert.Empty(t, dependents, "contrib's own materialized view needs no confirmation")

	runPlan((*migrate.Snapshot).PlanAdopt)
	runPlan((*migrate.Snapshot).PlanUnadopt) // hides no row, because Typehouse has stored none
	runPlan((*migrate.Snapshot).PlanAdopt)
	switchCollector(0, typehouseFactory, typehouseConfig)
	switchCollector(1, typehouseFactory, typehouseConfig)
	switchCollector(0, contribFactory, aliasConfig)
	switchCollector(1, contribFactory, aliasConfig)
	switchCollector(0, typehouseFactory, typehouseConfig)
	switchCollector(1, typehouseFactory, typehouseConfig)
	runPlan((*migrate.Snapshot).PlanDropWriteAliases)

	for _, stop := range append(stopCollectors, stopReader) {
		stop()
	}
	for table := range rowIDColumns {
		rowCount, err := f.checkTable(table, 0)
		require.NoError(t, err)
		assert.Equal(t, f.startedCount.Load(), rowCount, table)
	}
	t.Logf("%d requests, %d verified queries", f.startedCount.Load(), f.checkCount.Load())
}
