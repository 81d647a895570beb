package promqltest

import (
	"fmt"
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"github.com/prometheus/prometheus/storage"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

const (
	cumulative = pmetric.AggregationTemporalityCumulative
	delta      = pmetric.AggregationTemporalityDelta
)

// newAllTypes returns one metric of each type, with a value at 60 s and the flag NoRecordedValue at 120 s.
func newAllTypes(resourcePairs ...string) pmetric.Metrics {
	md := pmetric.NewMetrics()
	scope := addScope(md, append([]string{"service.namespace", "shop", "service.name", "cart", "service.instance.id", "i1", "host.name", "web1"}, resourcePairs...)...)
	addExemplar := func(exemplars pmetric.ExemplarSlice, value float64) {
		e := exemplars.AppendEmpty()
		e.SetTimestamp(toTimestamp(50))
		e.SetDoubleValue(value)
		e.SetTraceID(pcommon.TraceID{15: 1})
	}

	gauge := addMetric(scope, "cpu.utilization", "1").SetEmptyGauge().DataPoints()
	addNumber(gauge, 60, 0.5, "cpu.mode", "idle").Attributes().PutInt("cpu", 3)
	gauge.At(0).CopyTo(gauge.AppendEmpty())
	gauge.At(1).SetTimestamp(toTimestamp(120))
	gauge.At(1).SetFlags(noRecordedValue)

	counter := addCounter(scope, "app.requests", cumulative)
	addNumber(counter, 60, 0, "route", "home").SetIntValue(7)
	addExemplar(counter.At(0).Exemplars(), 1)
	addNumber(counter, 120, 0, "route", "home").SetFlags(noRecordedValue)

	m := addMetric(scope, "app.duration", "s")
	m.SetDescription("Request duration.")
	m.SetEmptyHistogram().SetAggregationTemporality(cumulative)
	h := m.Histogram().DataPoints().AppendEmpty()
	h.SetTimestamp(toTimestamp(60))
	h.SetCount(6)
	h.SetSum(9)
	h.ExplicitBounds().FromRaw([]float64{0.5, 2})
	h.BucketCounts().FromRaw([]uint64{1, 2, 3})
	addExemplar(h.Exemplars(), 1.5)
	h = m.Histogram().DataPoints().AppendEmpty()
	h.SetTimestamp(toTimestamp(120))
	h.SetFlags(noRecordedValue)

	exponential := addMetric(scope, "app.size", "By").SetEmptyExponentialHistogram()
	exponential.SetAggregationTemporality(cumulative)
	e := exponential.DataPoints().AppendEmpty()
	e.SetTimestamp(toTimestamp(60))
	e.SetCount(5)
	e.SetSum(20)
	e.Positive().SetOffset(1)
	e.Positive().BucketCounts().FromRaw([]uint64{2, 3})
	addExemplar(e.Exemplars(), 3)
	e = exponential.DataPoints().AppendEmpty()
	e.SetTimestamp(toTimestamp(120))
	e.SetFlags(noRecordedValue)

	summary := addMetric(scope, "gc.pause", "").SetEmptySummary().DataPoints()
	s := summary.AppendEmpty()
	s.SetTimestamp(toTimestamp(60))
	s.SetCount(4)
	s.SetSum(8)
	quantile := s.QuantileValues().AppendEmpty()
	quantile.SetQuantile(0.9)
	quantile.SetValue(3)
	s = summary.AppendEmpty()
	s.SetTimestamp(toTimestamp(120))
	s.SetFlags(noRecordedValue)
	return md
}

const (
	cartLabels     = `instance="i1", job="shop/cart"`
	cartTargetInfo = `{__name__="target_info", host_name="web1", ` + cartLabels + `} 1`
)

func assertAllTypes(t *testing.T, db *database) {
	t.Helper()
	assert.Equal(t, []string{
		`{__name__="app_duration_seconds_bucket", ` + cartLabels + `, le="+Inf"} 6`,
		`{__name__="app_duration_seconds_bucket", ` + cartLabels + `, le="0.5"} 1`,
		`{__name__="app_duration_seconds_bucket", ` + cartLabels + `, le="2"} 3`,
		`{__name__="app_duration_seconds_count", ` + cartLabels + `} 6`,
		`{__name__="app_duration_seconds_sum", ` + cartLabels + `} 9`,
		`{__name__="app_requests_total", ` + cartLabels + `, route="home"} 7`,
		`{__name__="app_size_bytes", ` + cartLabels + `} {count:5, sum:20, (2,4]:2, (4,8]:3}`,
		`{__name__="cpu_utilization_ratio", cpu="3", cpu_mode="idle", ` + cartLabels + `} 0.5`,
		`{__name__="gc_pause", ` + cartLabels + `, quantile="0.9"} 3`,
		`{__name__="gc_pause_count", ` + cartLabels + `} 4`,
		`{__name__="gc_pause_sum", ` + cartLabels + `} 8`,
		cartTargetInfo,
	}, db.query(`{job="shop/cart"}`, 90))
	assert.Equal(t, []string{cartTargetInfo}, db.query(`{job="shop/cart"}`, 130), "NoRecordedValue is a stale marker")
	assert.Empty(t, db.query(`{job="shop/cart"}`, 59))
	assert.Empty(t, db.query(`{job="shop/cart"}`, 421))
}

func TestAllMetricTypes(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, "").write(newAllTypes())
	assertAllTypes(t, db)

	for expr, expected := range map[string]string{
		`sum(app_duration_seconds_bucket{le="2"})`:                                                        `{} 3`,
		`sum(cpu_utilization_ratio{cpu="3", cpu_mode=~"idle|user", instance="i1"})`:                       `{} 0.5`,
		`histogram_quantile(0.5, sum by (le) (app_duration_seconds_bucket))`:                              `{} 2`,
		`sum by (host_name) (app_requests_total * on (job, instance) group_left (host_name) target_info)`: `{host_name="web1"} 7`,
		`absent(app_requests_total{route="it's \\ {p0:String}"}) * on () vector(1)`:                       `{} 1`,
	} {
		assert.Equal(t, []string{expected}, db.query(expr, 90), expr)
	}

	for strategy, expr := range map[otlptranslator.TranslationStrategyOption]string{
		otlptranslator.UnderscoreEscapingWithoutSuffixes: `cpu_utilization{cpu_mode="idle", host_name="web1"}`,
		otlptranslator.NoUTF8EscapingWithSuffixes:        `{"cpu.utilization_ratio", "cpu.mode"="idle", "host.name"="web1"}`,
		otlptranslator.NoTranslation:                     `{"cpu.utilization", "cpu.mode"="idle", "host.name"="web1"}`,
	} {
		db.options = promql.Options{TranslationStrategy: strategy, PromoteResourceAttributes: []string{"host.name"}}
		assert.Equal(t, []string{"{} 0.5"}, db.query("sum("+expr+")", 90), strategy)
	}
}

func TestNamesWhoseFirstTokenChanges(t *testing.T) {
	t.Parallel()
	md := pmetric.NewMetrics()
	scope := addScope(md)
	for _, name := range []string{"total.errors", ".hidden", "5xx", "日本.visits"} {
		addNumber(addCounter(scope, name, cumulative), 0, 1)
	}
	db := newDatabase(t, "").write(md)
	for _, name := range []string{"errors_total", "hidden_total", "_5xx_total", "visits_total"} {
		assert.Equal(t, []string{`{__name__="` + name + `"} 1`}, db.query(name, 0))
	}
}

func TestTwoShards(t *testing.T) {
	t.Parallel()
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
	topology := fmt.Sprintf("<remote_servers><two>"+shard+shard+"</two></remote_servers>", ports[0], ports[1])
	db := newDatabaseOn(t, "cluster_name: two\nmigrate_each_node: true",
		chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology}),
		chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology}))
	assertAllTypes(t, db.write(newAllTypes()))
	assertLookups(t, db)
	assertExemplars(t, db)

	// The selected series exceed the number of ids in one query.
	md := pmetric.NewMetrics()
	points := addGauge(addScope(md, "service.name", "many", "host.name", "web2"), "many")
	for i := range 2500 {
		addNumber(points, 60, float64(i), "index", strconv.Itoa(i))
	}
	db.write(md)
	require.Equal(t, 2, db.server.QueryInt(t, "SELECT uniqExact(_shard_num) FROM "+db.name+".metric_points"))
	assert.Equal(t, []string{"{} 2499"}, db.query(`count(many{index!="7"})`, 90))
	assert.Equal(t, []string{"{} 7"}, db.query(`sum(many) - sum(many{index!="7"})`, 90))
	assert.Equal(t, []string{"{} 2"}, db.query(`count(target_info)`, 90))
}

func TestDeltaAccumulation(t *testing.T) {
	t.Parallel()
	md := pmetric.NewMetrics()
	scope := addScope(md)
	steady, sparse := addCounter(scope, "steady", delta), addCounter(scope, "sparse", delta)
	explicit := addMetric(scope, "explicit", "").SetEmptyHistogram()
	explicit.SetAggregationTemporality(delta)
	exponential := addMetric(scope, "exponential", "").SetEmptyExponentialHistogram()
	exponential.SetAggregationTemporality(delta)
	for seconds := 10; seconds <= 1200; seconds += 10 {
		addNumber(steady, seconds, 30).SetStartTimestamp(toTimestamp(seconds - 10))
		h := explicit.DataPoints().AppendEmpty()
		h.SetTimestamp(toTimestamp(seconds))
		h.SetCount(20)
		h.SetSum(50)
		h.ExplicitBounds().FromRaw([]float64{1})
		h.BucketCounts().FromRaw([]uint64{5, 15})
		e := exponential.DataPoints().AppendEmpty()
		e.SetTimestamp(toTimestamp(seconds))
		e.SetStartTimestamp(toTimestamp(seconds - 10))
		e.SetScale(int32(seconds / 10 % 2)) // SDKs choose the scale of each delta point independently
		e.SetCount(10)
		e.Positive().BucketCounts().FromRaw([]uint64{10})
	}
	addNumber(sparse, 100, 200).SetStartTimestamp(toTimestamp(90))
	addNumber(sparse, 400, 16).SetStartTimestamp(toTimestamp(390))
	db := newDatabase(t, "").write(md)

	for expr, expected := range map[string]string{
		`rate(steady_total[1m])`:                            `{} 3`,
		`increase(steady_total[10m])`:                       `{} 1800`,
		`resets(steady_total[1h])`:                          `{} 0`,
		`rate(explicit_bucket{le="1"}[5m])`:                 `{le="1"} 0.5`,
		`rate(explicit_sum[5m]) / rate(explicit_count[5m])`: `{} 2.5`,
		`histogram_count(rate(exponential[5m]))`:            `{} 1`,
		`histogram_fraction(1, 2, rate(exponential[5m]))`:   `{} 1`,
	} {
		assert.Equal(t, []string{expected}, db.query(expr, 900), expr)
	}
	assert.Equal(t, []string{"{} 216"}, db.query(`increase(sparse_total[1h])`, 505), "points after a gap are counted")
	assert.Equal(t, []string{"{} 0"}, db.query(`increase(sparse_total[1m])`, 300), "a gap has no increase")
}

func TestCollisions(t *testing.T) {
	t.Parallel()
	md := pmetric.NewMetrics()
	for i, pid := range []string{"1", "2"} {
		addNumber(addGauge(addScope(md, "service.name", "a", "process.pid", pid), "no_instance"), 0, 1)
		scope := addScope(md, "service.name", "a", "service.instance.id", "same", "process.pid", pid)
		addNumber(addGauge(scope, "used"), 0, float64(i+1))
		addNumber(addGauge(scope, "limit"), 0, 4)

		scope = addScope(md, "service.name", "a")
		scope.Scope().SetVersion(pid)
		addNumber(addGauge(scope, "upgraded"), i*10, 1)
		scope.Metrics().At(0).SetDescription(pid)

		scope = addScope(md)
		scope.Scope().SetName(pid)
		addNumber(addGauge(scope, "two_scopes"), 0, 1)
	}
	scope := addScope(md, "service.name", "a")
	addNumber(addGauge(scope, "two.names"), 0, 1)
	addNumber(addGauge(scope, "two_names"), 0, 1)
	addNumber(addGauge(scope, "two_keys"), 0, 1, "a.b", "x")
	addNumber(addGauge(scope, "two_keys"), 0, 1, "a_b", "x")
	addNumber(addGauge(scope, "two_jobs"), 0, 1, "job", "x")
	addNumber(addGauge(scope, "two_jobs"), 0, 1, "job", "y")
	addNumber(addGauge(scope, "joined"), 0, 1, "a_b", "y", "a.b", "x", "", "no key")
	db := newDatabase(t, "").write(md)

	assert.Equal(t, []string{"{} 2"}, db.query(`count(count by (instance) (no_instance{typehouse_series=""}))`, 10))
	assert.Equal(t, []string{"{} 2"}, db.query(`count(no_instance * on (job, instance) target_info{instance!="same"})`, 10))
	assert.Equal(t, []string{"{} 0.75"}, db.query(`sum(used / limit)`, 10))
	assert.Equal(t, []string{`{job="a"} 2`}, db.query(`count_over_time(upgraded[1m])`, 10))
	assert.Equal(t, []string{`{__name__="joined", a_b="x;y", job="a"} 1`}, db.query(`joined{a_b="x;y"}`, 10))
	for _, name := range []string{"two_scopes", "two_names", "two_keys", "two_jobs"} {
		assert.Equal(t, []string{"{} 2"}, db.query("count(count_over_time("+name+"[1m]) == 1)", 10), name)
	}
	values := listValues(t, db, promql.SeriesLabel, "used")
	require.Len(t, values, 2)
	assert.Len(t, db.query(`used{typehouse_series="`+values[0]+`"}`, 10), 1)
}

func TestTenants(t *testing.T) {
	t.Parallel()
	db := newDatabase(t, "tenant: {from_header: "+tenantHeader+"}")
	for _, tenant := range []string{"a", "b", "c"} {
		require.NoError(t, db.exporter.ConsumeMetrics(withTenant(t.Context(), tenant), newAllTypes()))
	}
	md := pmetric.NewMetrics()
	addNumber(addGauge(addScope(md, "service.name", "secret", "secret", "secret"), "secret"), 60, 1, "secret", "secret", "route", "secret")
	require.NoError(t, db.exporter.ConsumeMetrics(withTenant(t.Context(), "c"), md))

	db.tenants = []string{"a"}
	assertAllTypes(t, db)
	assertLookups(t, db)
	assertExemplars(t, db)
	db.tenants = []string{"a", "b"}
	assert.Equal(t, []string{`{typehouse_tenant="a"} 12`, `{typehouse_tenant="b"} 12`}, db.query(`count by (typehouse_tenant, typehouse_series) ({job!=""})`, 90))
	assert.Equal(t, []string{`{} 7`}, db.query(`sum(app_requests_total{typehouse_tenant="b"})`, 90))
	assert.Equal(t, []string{"a", "b"}, listValues(t, db, promql.TenantLabel, ""))
	db.tenants = nil
	assert.Empty(t, db.query(`{job!=""}`, 90))
	assert.Empty(t, listValues(t, db, "__name__", ""))
}

func parseSelector(t *testing.T, selector string) []*labels.Matcher {
	t.Helper()
	if selector == "" {
		return nil
	}
	matchers, err := promql.NewParser().ParseMetricSelector(selector)
	require.NoError(t, err)
	return matchers
}

func newUnboundedQuerier(t *testing.T, db *database) storage.Querier {
	t.Helper()
	q, err := db.newStorage().Querier(math.MinInt64, math.MaxInt64)
	require.NoError(t, err)
	return q
}

func listValues(t *testing.T, db *database, name, selector string) []string {
	t.Helper()
	values, _, err := newUnboundedQuerier(t, db).LabelValues(t.Context(), name, nil, parseSelector(t, selector)...)
	require.NoError(t, err)
	return values
}

// assertLookups checks a database that has the metrics of newAllTypes.
func assertLookups(t *testing.T, db *database) {
	t.Helper()
	for selector, expected := range map[string][]string{
		"":                   {"__name__", "cpu", "cpu_mode", "host_name", "instance", "job", "le", "quantile", "route"},
		"app_requests_total": {"__name__", "instance", "job", "route"},
		`{cpu="3"}`:          {"__name__", "cpu", "cpu_mode", "instance", "job"},
		"unknown":            nil,
	} {
		names, _, err := newUnboundedQuerier(t, db).LabelNames(t.Context(), nil, parseSelector(t, selector)...)
		require.NoError(t, err)
		assert.Equal(t, expected, names, selector)
	}
	for name, expected := range map[string][]string{
		"__name__": {
			"app_duration_seconds_bucket", "app_duration_seconds_count", "app_duration_seconds_sum", "app_requests_total",
			"app_size_bytes", "cpu_utilization_ratio", "gc_pause", "gc_pause_count", "gc_pause_sum", "target_info",
		},
		"cpu": {"3"}, "route": {"home"}, "job": {"shop/cart"}, "host_name": {"web1"}, "le": {"+Inf", "0.5", "2"}, "quantile": {"0.9"}, "secret": nil,
	} {
		assert.Equal(t, expected, listValues(t, db, name, ""), name)
	}
	assert.Empty(t, listValues(t, db, "route", "gc_pause"))
	assert.Equal(t, []string{"app_requests_total"}, listValues(t, db, "__name__", `{route="home"}`))

	list, err := collectSeries(newUnboundedQuerier(t, db).Select(t.Context(), true, &storage.SelectHints{End: math.MaxInt64, Func: "series", Limit: 2}, parseSelector(t, `{le!=""}`)...))
	require.NoError(t, err)
	require.Len(t, list, 2)
	assert.Equal(t, "0.5", list[1].Labels().Get("le"))

	families, err := db.newStorage().ListMetadata(t.Context(), "")
	require.NoError(t, err)
	assert.Len(t, families, 5)
	families, err = db.newStorage().ListMetadata(t.Context(), "app_duration_seconds")
	require.NoError(t, err)
	assert.Equal(t, map[string][]metadata.Metadata{"app_duration_seconds": {{Type: "histogram", Unit: "seconds", Help: "Request duration."}}}, families)

	cardinality, err := db.newStorage().ComputeCardinality(t.Context(), math.MinInt64, math.MaxInt64, 1)
	require.NoError(t, err)
	assert.EqualValues(t, 12, cardinality.SeriesCount)
	assert.Equal(t, []promql.Statistic{{Name: "app_duration_seconds_bucket", Value: 3}}, cardinality.SeriesCountByMetricName)
	assert.Equal(t, []promql.Statistic{{Name: "__name__", Value: 10}}, cardinality.LabelValueCountByLabelName)
}

// assertExemplars checks a database that has the metrics of newAllTypes.
func assertExemplars(t *testing.T, db *database) {
	t.Helper()
	q, err := db.newStorage().ExemplarQuerier(t.Context())
	require.NoError(t, err)
	// The range contains the exemplars but not their points.
	results, err := q.Select(toTime(45).UnixMilli(), toTime(55).UnixMilli(), parseSelector(t, `{job!=""}`), parseSelector(t, "app_requests_total"))
	require.NoError(t, err)
	var lines []string
	for _, result := range results {
		for _, e := range result.Exemplars {
			assert.Equal(t, toTime(50).UnixMilli(), e.Ts)
			assert.Equal(t, pcommon.TraceID{15: 1}.String(), e.Labels.Get("trace_id"))
			lines = append(lines, fmt.Sprintf("%s le=%s %v", result.SeriesLabels.Get("__name__"), result.SeriesLabels.Get("le"), e.Value))
		}
	}
	assert.Equal(t, []string{"app_duration_seconds_bucket le=2 1.5", "app_requests_total le= 1", "app_size_bytes le= 3"}, lines)
	results, err = q.Select(toTime(51).UnixMilli(), toTime(200).UnixMilli(), parseSelector(t, `{job!=""}`))
	require.NoError(t, err)
	assert.Empty(t, results)
}

func TestLookups(t *testing.T) {
	t.Parallel()
	t.Run("meta tables", func(t *testing.T) {
		db := newDatabase(t, "").write(newAllTypes())
		assertLookups(t, db)
		assertExemplars(t, db)
		db.server.Exec(t, "TRUNCATE TABLE "+db.name+".metric_meta_values")
		assert.Empty(t, listValues(t, db, "route", ""), "the values are read from the meta table")
	})
	for _, yaml := range []string{"record_meta: false", "record_meta: {exclude_metrics: [app.requests]}"} {
		t.Run(yaml, func(t *testing.T) {
			db := newDatabase(t, yaml).write(newAllTypes())
			require.Zero(t, db.server.QueryInt(t, "SELECT count() FROM "+db.name+".metric_meta WHERE tag_key = 'route'"))
			assertLookups(t, db)
			assertAllTypes(t, db)
		})
	}
	t.Run("meta views reversed", func(t *testing.T) {
		md := newAllTypes()
		md.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().RemoveIf(func(m pmetric.Metric) bool { return m.Name() != "gc.pause" })
		db := newDatabase(t, "").write(md)
		layout := schema.Layout{Database: db.name}
		for _, m := range layout.Migrations() {
			if m.Name == schema.MetaViewsMigration {
				require.NoError(t, migrate.RunSteps(t.Context(), db.conn, db.name, migrate.BuildDownSteps(layout, m)))
			}
		}
		db.write(newAllTypes())
		require.Zero(t, db.server.QueryInt(t, "SELECT count() FROM "+db.name+".metric_meta WHERE tag_key = 'route'"))
		assertLookups(t, db)
	})
}

func TestExpiredPointsWarning(t *testing.T) {
	t.Parallel()
	md := pmetric.NewMetrics()
	scope := addScope(md)
	addNumber(addGauge(scope, "expired"), 0, 1)
	addNumber(addGauge(scope, "retained"), 86400, 1)
	db := newDatabase(t, "retention_days: {metrics: 10, rollup: 100}").write(md)
	assert.Empty(t, db.evaluate("expired", 10).Warnings)
	// Dropping the partition simulates TTL expiry.
	db.server.Exec(t, fmt.Sprintf("ALTER TABLE %s.metric_points DROP PARTITION (10, '%s')", db.name, baseTime.Format(time.DateOnly)))
	warnings, _ := db.evaluate("expired", 10).Warnings.AsStrings("", 0, 0)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], baseTime.Format(time.RFC3339)+" to "+baseTime.Add(time.Hour).Format(time.RFC3339))
	assert.Empty(t, db.evaluate("count_over_time(retained[2d])", 86400).Warnings)
}

func TestBudgetAndProgress(t *testing.T) {
	t.Parallel()
	const pointCount = 5000
	md := pmetric.NewMetrics()
	points := addGauge(addScope(md), "g")
	for i := range pointCount {
		addNumber(points, i, 1)
	}
	db := newDatabase(t, "").write(md)
	for budget, expected := range map[int]error{pointCount * reader.SampleSize / 2: reader.ErrTooLarge, pointCount * reader.SampleSize * 2: nil} {
		var progress reader.Progress
		ctx := reader.WithProgress(t.Context(), &progress)
		s := promql.NewStorage(reader.New(db.conn, db.name).WithBudget(budget), db.tenants, db.options, new(promql.Cache))
		q, err := engine.NewInstantQuery(ctx, s, nil, "g[1d]", toTime(pointCount))
		require.NoError(t, err)
		require.ErrorIs(t, q.Exec(ctx).Err, expected)
		if expected == nil {
			assert.GreaterOrEqual(t, progress.Rows.Load(), uint64(pointCount))
		}
	}
}
