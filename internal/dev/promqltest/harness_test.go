package promqltest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	prometheus "github.com/prometheus/prometheus/promql"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/confmap"
	otelexporter "go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/exporter"
	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// database is a database with an exporter that inserts each request before it returns.
type database struct {
	t        *testing.T
	name     string
	server   *chtest.Server
	conn     driver.Conn
	exporter otelexporter.Metrics
	// tenants and options are the arguments of promql.NewStorage.
	tenants []string
	options promql.Options
}

func newDatabase(t *testing.T, extraYAML string) *database {
	return newDatabaseOn(t, extraYAML, chtest.SharedServer(t))
}

func newDatabaseOn(t *testing.T, extraYAML string, servers ...*chtest.Server) *database {
	t.Helper()
	db := &database{t: t, name: chtest.NewDatabaseName(t), server: servers[0], tenants: []string{""}}
	var addresses []string
	for _, server := range servers {
		addresses = append(addresses, server.Addr())
	}
	retrieved, err := confmap.NewRetrievedFromYAML(fmt.Appendf(nil,
		"endpoint: %q\ndatabase: %s\ntimeout: 1m\ncreate_views: false\nsending_queue: {enabled: false}\nretry_on_failure: {enabled: false}\n%s",
		strings.Join(addresses, ","), db.name, extraYAML))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	factory := exporter.NewFactory()
	cfg := factory.CreateDefaultConfig()
	require.NoError(t, conf.Unmarshal(cfg))
	require.NoError(t, confmap.Validate(cfg))
	db.exporter, err = factory.CreateMetrics(t.Context(), exportertest.NewNopSettings(factory.Type()), cfg)
	require.NoError(t, err)
	chtest.StartAndWaitForSchema(t, db.name, func() { require.NoError(t, db.exporter.Start(t.Context(), componenttest.NewNopHost())) })
	t.Cleanup(func() { require.NoError(t, db.exporter.Shutdown(context.Background())) })

	clientConfig := chclient.Config{Endpoint: configopaque.String(db.server.Addr())}
	target, err := clientConfig.Resolve(t.Context())
	require.NoError(t, err)
	db.conn, err = target.Open(context.Background())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.conn.Close()) })
	return db
}

func (db *database) write(md pmetric.Metrics) *database {
	db.t.Helper()
	require.NoError(db.t, db.exporter.ConsumeMetrics(db.t.Context(), md))
	return db
}

func (db *database) newStorage() *promql.Storage {
	return promql.NewStorage(reader.New(db.conn, db.name).WithBudget(256<<20), db.tenants, db.options, new(promql.Cache))
}

var engine = promql.NewEngine(promql.EngineOptions{})

// baseTime is recent, so that it is within every retention of the tests.
var baseTime = time.Now().UTC().Truncate(24 * time.Hour).Add(-60 * time.Hour)

func toTime(seconds int) time.Time { return baseTime.Add(time.Duration(seconds) * time.Second) }

func toTimestamp(seconds int) pcommon.Timestamp { return pcommon.NewTimestampFromTime(toTime(seconds)) }

func (db *database) evaluate(expr string, seconds int) *prometheus.Result {
	db.t.Helper()
	q, err := engine.NewInstantQuery(db.t.Context(), db.newStorage(), nil, expr, toTime(seconds))
	require.NoError(db.t, err)
	result := q.Exec(db.t.Context())
	require.NoError(db.t, result.Err, expr)
	return result
}

// query returns the labels and the value of each sample of an instant vector, sorted.
func (db *database) query(expr string, seconds int) (lines []string) {
	db.t.Helper()
	vector, err := db.evaluate(expr, seconds).Vector()
	require.NoError(db.t, err)
	for _, sample := range vector {
		value := fmt.Sprintf("%.6g", sample.F)
		if sample.H != nil {
			value = sample.H.String()
		}
		lines = append(lines, sample.Metric.String()+" "+value)
	}
	slices.Sort(lines)
	return lines
}

// putAttributes sets string attributes from alternating keys and values.
func putAttributes(dest pcommon.Map, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		dest.PutStr(pair[0], pair[1])
	}
}

// addScope appends a resource that has one scope.
func addScope(md pmetric.Metrics, resourcePairs ...string) pmetric.ScopeMetrics {
	rm := md.ResourceMetrics().AppendEmpty()
	putAttributes(rm.Resource().Attributes(), resourcePairs...)
	return rm.ScopeMetrics().AppendEmpty()
}

func addMetric(scope pmetric.ScopeMetrics, name, unit string) pmetric.Metric {
	m := scope.Metrics().AppendEmpty()
	m.SetName(name)
	m.SetUnit(unit)
	return m
}

func addCounter(scope pmetric.ScopeMetrics, name string, temporality pmetric.AggregationTemporality) pmetric.NumberDataPointSlice {
	sum := addMetric(scope, name, "").SetEmptySum()
	sum.SetIsMonotonic(true)
	sum.SetAggregationTemporality(temporality)
	return sum.DataPoints()
}

func addGauge(scope pmetric.ScopeMetrics, name string) pmetric.NumberDataPointSlice {
	return addMetric(scope, name, "").SetEmptyGauge().DataPoints()
}

func addNumber(points pmetric.NumberDataPointSlice, seconds int, value float64, pairs ...string) pmetric.NumberDataPoint {
	p := points.AppendEmpty()
	p.SetTimestamp(toTimestamp(seconds))
	p.SetDoubleValue(value)
	putAttributes(p.Attributes(), pairs...)
	return p
}

var noRecordedValue = pmetric.DefaultDataPointFlags.WithNoRecordedValue(true)
