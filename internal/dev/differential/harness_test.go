package differential

import (
	"context"
	"fmt"
	"testing"

	"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/clickhouseexporter"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	otelexporter "go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/exporter"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

var (
	contribFactory   = clickhouseexporter.NewFactory()
	typehouseFactory = exporter.NewFactory()
)

func loadConfig(t *testing.T, factory otelexporter.Factory, yaml string) (component.Config, error) {
	t.Helper()
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(yaml))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	cfg := factory.CreateDefaultConfig()
	if err := conf.Unmarshal(cfg); err != nil {
		return nil, err
	}
	return cfg, confmap.Validate(cfg)
}

// newSynchronousConfig returns a config without queue or retries, so that each Consume call inserts
// its request or returns an error.
func newSynchronousConfig(t *testing.T, factory otelexporter.Factory, server *chtest.Server, database, extraYAML string) component.Config {
	t.Helper()
	cfg, err := loadConfig(t, factory, fmt.Sprintf(`
endpoint: tcp://%s
database: %s
timeout: 2m
async_insert: false
sending_queue: {enabled: false}
retry_on_failure: {enabled: false}
%s`, server.Addr(), database, extraYAML))
	require.NoError(t, err)
	return cfg
}

// startExporter starts c, whose config is cfg, and returns once its migrations have finished.
func startExporter(t *testing.T, c component.Component, cfg component.Config) {
	t.Helper()
	conf := confmap.New()
	require.NoError(t, conf.Marshal(cfg))
	database, ok := conf.Get("database").(string)
	require.True(t, ok, "the config has no key database")
	chtest.StartAndWaitForSchema(t, database, func() { require.NoError(t, c.Start(t.Context(), componenttest.NewNopHost())) })
}

// exportData starts an exporter for each signal, sends it the data, and stops it.
func exportData(t *testing.T, factory otelexporter.Factory, cfg component.Config, data otlptest.Data) {
	t.Helper()
	ctx, settings := t.Context(), exportertest.NewNopSettings(factory.Type())
	traces, err := factory.CreateTraces(ctx, settings, cfg)
	require.NoError(t, err)
	metrics, err := factory.CreateMetrics(ctx, settings, cfg)
	require.NoError(t, err)
	logs, err := factory.CreateLogs(ctx, settings, cfg)
	require.NoError(t, err)
	for _, c := range []component.Component{traces, metrics, logs} {
		startExporter(t, c, cfg)
		defer func() { require.NoError(t, c.Shutdown(context.Background())) }()
	}
	// One merged request per signal is faster than a file's many small requests.
	td, md, ld := ptrace.NewTraces(), pmetric.NewMetrics(), plog.NewLogs()
	for _, request := range data.Traces {
		for _, resource := range request.ResourceSpans().All() {
			resource.CopyTo(td.ResourceSpans().AppendEmpty())
		}
	}
	for _, request := range data.Metrics {
		for _, resource := range request.ResourceMetrics().All() {
			resource.CopyTo(md.ResourceMetrics().AppendEmpty())
		}
	}
	for _, request := range data.Logs {
		for _, resource := range request.ResourceLogs().All() {
			resource.CopyTo(ld.ResourceLogs().AppendEmpty())
		}
	}
	require.NoError(t, traces.ConsumeTraces(ctx, td))
	require.NoError(t, metrics.ConsumeMetrics(ctx, md))
	require.NoError(t, logs.ConsumeLogs(ctx, ld))
}

// databasePair is a Typehouse database and a contrib database that received the same data.
type databasePair struct {
	server                             *chtest.Server
	typehouseDatabase, contribDatabase string
}

func newDatabasePair(t *testing.T, server *chtest.Server, data otlptest.Data, extraYAML string) databasePair {
	t.Helper()
	p := databasePair{server, chtest.NewDatabaseName(t), chtest.NewDatabaseName(t)}
	exportData(t, typehouseFactory, newSynchronousConfig(t, typehouseFactory, server, p.typehouseDatabase, extraYAML), data)
	exportData(t, contribFactory, newSynchronousConfig(t, contribFactory, server, p.contribDatabase, ""), data)
	return p
}

func generateWorkload(seed uint64, itemCount int) otlptest.Data {
	g := workload.New(seed, workload.Options{Series: 300})
	return otlptest.Data{Traces: []ptrace.Traces{g.Traces(itemCount)}, Metrics: []pmetric.Metrics{g.Metrics(itemCount)}, Logs: []plog.Logs{g.Logs(itemCount)}}
}

func newFullyPopulatedData() otlptest.Data {
	return otlptest.Data{
		Traces: []ptrace.Traces{otlptest.FullTraces()}, Metrics: []pmetric.Metrics{otlptest.FullMetrics()}, Logs: []plog.Logs{otlptest.FullLogs()},
	}
}

func concatData(inputs ...otlptest.Data) (joined otlptest.Data) {
	for _, d := range inputs {
		joined.Traces = append(joined.Traces, d.Traces...)
		joined.Metrics = append(joined.Metrics, d.Metrics...)
		joined.Logs = append(joined.Logs, d.Logs...)
	}
	return joined
}
