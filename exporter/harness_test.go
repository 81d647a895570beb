package exporter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/confmap/provider/envprovider"
	"go.opentelemetry.io/collector/confmap/provider/fileprovider"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/typehouse/typehouse/exporter/internal/metadata"
	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/queue"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// loadConfig reads YAML as the collector does.
func loadConfig(t testing.TB, yaml string) (*Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.yaml")
	require.NoError(t, os.WriteFile(path, []byte(yaml), 0o600))
	resolver, err := confmap.NewResolver(confmap.ResolverSettings{
		URIs:              []string{path},
		ProviderFactories: []confmap.ProviderFactory{fileprovider.NewFactory(), envprovider.NewFactory()},
	})
	require.NoError(t, err)
	conf, err := resolver.Resolve(t.Context())
	require.NoError(t, err)
	cfg := createDefaultConfig().(*Config)
	if err := conf.Unmarshal(cfg); err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

// testDatabase is a database that only one test uses.
type testDatabase struct {
	t        *testing.T
	server   *chtest.Server
	database string
}

func newTestDatabase(t *testing.T) *testDatabase {
	return &testDatabase{t, chtest.SharedServer(t), chtest.NewDatabaseName(t)}
}

// expandSQL expands each "db." of a statement to the test's database.
func (s *testDatabase) expandSQL(sql string) string {
	return strings.ReplaceAll(sql, "db.", "`"+s.database+"`.")
}

func (s *testDatabase) exec(sql string) { s.t.Helper(); s.server.Exec(s.t, s.expandSQL(sql)) }
func (s *testDatabase) queryText(sql string) string {
	s.t.Helper()
	return s.server.QueryText(s.t, s.expandSQL(sql))
}
func (s *testDatabase) countRows(from string) int {
	s.t.Helper()
	return s.server.QueryInt(s.t, s.expandSQL("SELECT count() FROM "+from))
}

func (s *testDatabase) newReader() *reader.Reader { return reader.New(s.openConn(), s.database) }

func (s *testDatabase) openConn() driver.Conn { return s.openConnAt(s.server.Addr()) }

func (s *testDatabase) openConnAt(endpoint string) driver.Conn {
	cfg := chclient.Config{Endpoint: configopaque.String(endpoint)}
	target, err := cfg.Resolve(s.t.Context())
	require.NoError(s.t, err)
	conn, err := target.Open(context.Background())
	require.NoError(s.t, err)
	s.t.Cleanup(func() { require.NoError(s.t, conn.Close()) })
	return conn
}

// requireStored checks that the empty tenant's rows read back as exactly expected.
func (s *testDatabase) requireStored(expected otlptest.Data) {
	s.t.Helper()
	r, ctx := s.newReader(), s.t.Context()
	traces, err := r.ReadTraces(ctx, "")
	require.NoError(s.t, err)
	require.NoError(s.t, otlptest.DiffTraces(expected.Traces, []ptrace.Traces{traces}))
	metrics, err := r.ReadMetrics(ctx, "")
	require.NoError(s.t, err)
	require.NoError(s.t, otlptest.DiffMetrics(expected.Metrics, []pmetric.Metrics{metrics}))
	logs, err := r.ReadLogs(ctx, "")
	require.NoError(s.t, err)
	require.NoError(s.t, otlptest.DiffLogs(expected.Logs, []plog.Logs{logs}))
}

// harness is the exporter for all three signals, in this process.
type harness struct {
	t         *testing.T
	traces    exporter.Traces
	metrics   exporter.Metrics
	logs      exporter.Logs
	telemetry *componenttest.Telemetry
	log       *observer.ObservedLogs
	host      *statusHost
}

// statusHost records the latest status of any of the harness's signals.
type statusHost struct {
	component.Host
	latest atomic.Pointer[componentstatus.Event]
}

func (h *statusHost) Report(event *componentstatus.Event) { h.latest.Store(event) }

// fastRetryConfig shortens the default retry delays.
const fastRetryConfig = "retry_on_failure: {initial_interval: 20ms, max_interval: 50ms}\n"

// defaultDirectory keeps wal::directory unset. A test that uses it must set STATE_DIRECTORY.
const defaultDirectory = "# wal::directory has its default\n"

// slowMigration is a YAML comment that makes start return while a migration is still running.
const slowMigration = "# slow migration\n"

func (s *testDatabase) start(yaml string) *harness {
	s.t.Helper()
	return s.startAt(selectAddr(s.t, s.server), yaml)
}

func (s *testDatabase) startAt(endpoint, yaml string) *harness {
	t := s.t
	t.Helper()
	cfg, err := loadConfig(t, fmt.Sprintf("endpoint: %q\ndatabase: %q\n%s", selectScheme(t, endpoint), s.database, yaml))
	require.NoError(t, err)
	// A test of the default directory sets the variable, so no test touches the user's own.
	if cfg.WAL.Directory == "" && !strings.Contains(yaml, defaultDirectory) {
		cfg.WAL.Directory = t.TempDir()
	}

	core, log := observer.New(zap.InfoLevel)
	r := &harness{t: t, telemetry: componenttest.NewTelemetry(), log: log, host: &statusHost{Host: componenttest.NewNopHost()}}
	set := exportertest.NewNopSettings(metadata.Type)
	set.ID = component.NewID(metadata.Type)
	set.TelemetrySettings = r.telemetry.NewTelemetrySettings()
	set.Logger = zap.New(core)
	factory := NewFactory()
	r.traces, err = factory.CreateTraces(t.Context(), set, cfg)
	require.NoError(t, err)
	r.metrics, err = factory.CreateMetrics(t.Context(), set, cfg)
	require.NoError(t, err)
	r.logs, err = factory.CreateLogs(t.Context(), set, cfg)
	require.NoError(t, err)
	t.Cleanup(func() {
		ended, cancel := context.WithCancel(context.Background())
		cancel()
		r.shutdown(ended)
		require.NoError(t, r.telemetry.Shutdown(context.Background()))
		if t.Failed() {
			t.Log(r.logText())
		}
	})
	for _, c := range r.components() {
		start := func() { require.NoError(t, c.Start(t.Context(), r.host)) }
		if strings.Contains(yaml, slowMigration) {
			start()
		} else {
			chtest.StartAndWaitForSchema(t, s.database, start)
		}
	}
	return r
}

func (r *harness) components() []component.Component {
	return []component.Component{r.traces, r.metrics, r.logs}
}

func (r *harness) shutdown(ctx context.Context) {
	for _, c := range r.components() {
		require.NoError(r.t, c.Shutdown(ctx))
	}
}

// stop returns once all that was sent is stored.
// Shutdown alone would leave a batch in the log after its first failed INSERT.
func (r *harness) stop() {
	r.t.Helper()
	for _, c := range r.components() {
		getQueue(c).Drain()
	}
	for _, c := range r.components() {
		waitUntil(r.t, "an empty queue", func() bool { return getQueue(c).Stats().Size == 0 })
	}
	r.shutdown(r.t.Context())
}

func (e *signalExporter) getQueue() *queue.Queue { return e.ingest.Queue }

func getQueue(c component.Component) *queue.Queue {
	return c.(interface{ getQueue() *queue.Queue }).getQueue()
}

func (r *harness) send(data otlptest.Data) *harness {
	r.t.Helper()
	return r.sendWithContext(r.t.Context(), data)
}

func (r *harness) sendWithContext(ctx context.Context, data otlptest.Data) *harness {
	r.t.Helper()
	for _, td := range data.Traces {
		require.NoError(r.t, r.traces.ConsumeTraces(ctx, td))
	}
	for _, md := range data.Metrics {
		require.NoError(r.t, r.metrics.ConsumeMetrics(ctx, md))
	}
	for _, ld := range data.Logs {
		require.NoError(r.t, r.logs.ConsumeLogs(ctx, ld))
	}
	return r
}

// sumCounter sums one of the exporter's own counters where a label has a value.
func (r *harness) sumCounter(name, label, value string) (sum int) {
	m, err := r.telemetry.GetMetric("otelcol_typehouse_" + name)
	if err != nil {
		return 0
	}
	for _, p := range m.Data.(metricdata.Sum[int64]).DataPoints {
		if v, _ := p.Attributes.Value(attribute.Key(label)); v.AsString() == value {
			sum += int(p.Value)
		}
	}
	return sum
}

// readGauge returns one of the exporter's own gauges for a signal.
func readGauge[N int64 | float64](r *harness, name, signal string) N {
	r.t.Helper()
	m, err := r.telemetry.GetMetric("otelcol_" + name)
	require.NoError(r.t, err)
	for _, p := range m.Data.(metricdata.Gauge[N]).DataPoints {
		if v, _ := p.Attributes.Value("data_type"); v.AsString() == signal {
			return p.Value
		}
	}
	require.Failf(r.t, "missing gauge", "%s has no point for %s", name, signal)
	return 0
}

func (r *harness) countDropped(cause string) int {
	return r.sumCounter("dropped_items", "cause", cause)
}

func (r *harness) logText() string {
	var text strings.Builder
	for _, entry := range r.log.All() {
		fmt.Fprintln(&text, entry.Message, entry.ContextMap())
	}
	return text.String()
}

func (r *harness) waitForLog(text string) {
	r.t.Helper()
	waitUntil(r.t, "the log message "+text, func() bool { return strings.Contains(r.logText(), text) })
}

// waitUntil polls on the test's own goroutine, so that done may use require.
func waitUntil(t *testing.T, description string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(90 * time.Second); !done(); time.Sleep(20 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "timed out waiting for %s", description)
	}
}

// requireRoundTrip stores data under the default settings and requires that it reads back equal.
func requireRoundTrip(t *testing.T, data otlptest.Data) *testDatabase {
	t.Helper()
	s := newTestDatabase(t)
	s.start("").send(data).stop()
	s.requireStored(data)
	return s
}

func toTimestamp(t time.Time) pcommon.Timestamp { return pcommon.NewTimestampFromTime(t) }

// sample builds a request of each signal, with one resource and one scope.
type sample struct {
	otlptest.Data
	spans   ptrace.SpanSlice
	metrics pmetric.MetricSlice
	records plog.LogRecordSlice
}

func newSample() *sample {
	td, md, ld := ptrace.NewTraces(), pmetric.NewMetrics(), plog.NewLogs()
	return &sample{
		Traces: []ptrace.Traces{td}, Metrics: []pmetric.Metrics{md}, Logs: []plog.Logs{ld},
		spans:   td.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans(),
		metrics: md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics(),
		records: ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords(),
	}
}

func (s *sample) resourceAttributes() []pcommon.Map {
	return []pcommon.Map{
		s.Traces[0].ResourceSpans().At(0).Resource().Attributes(),
		s.Metrics[0].ResourceMetrics().At(0).Resource().Attributes(),
		s.Logs[0].ResourceLogs().At(0).Resource().Attributes(),
	}
}

func (s *sample) addSpan(name string, timestamp pcommon.Timestamp) ptrace.Span {
	span := s.spans.AppendEmpty()
	span.SetName(name)
	span.SetTraceID(pcommon.TraceID{1, byte(s.spans.Len()), byte(s.spans.Len() >> 8)})
	span.SetStartTimestamp(timestamp)
	span.SetEndTimestamp(timestamp)
	return span
}

func (s *sample) addMetric(name string) pmetric.Metric {
	m := s.metrics.AppendEmpty()
	m.SetName(name)
	return m
}

func (s *sample) addGauge(name string, timestamp pcommon.Timestamp) pmetric.NumberDataPoint {
	p := s.addMetric(name).SetEmptyGauge().DataPoints().AppendEmpty()
	p.SetTimestamp(timestamp)
	return p
}

func (s *sample) addLogRecord(body string, timestamp pcommon.Timestamp) plog.LogRecord {
	record := s.records.AppendEmpty()
	record.Body().SetStr(body)
	record.SetTimestamp(timestamp)
	return record
}

// addItems adds a span, a point and a log record, and returns their attributes.
func (s *sample) addItems(name string, timestamp pcommon.Timestamp) []pcommon.Map {
	point := s.addGauge(name, timestamp)
	point.SetIntValue(1)
	return []pcommon.Map{s.addSpan(name, timestamp).Attributes(), point.Attributes(), s.addLogRecord(name, timestamp).Attributes()}
}

func concatData(all ...otlptest.Data) (joined otlptest.Data) {
	for _, d := range all {
		joined.Traces = append(joined.Traces, d.Traces...)
		joined.Metrics = append(joined.Metrics, d.Metrics...)
		joined.Logs = append(joined.Logs, d.Logs...)
	}
	return joined
}
