package query

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

var noRecordedValue = pmetric.DefaultDataPointFlags.WithNoRecordedValue(true)

func TestMetricTypeWildcard(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for _, name := range []string{"dpr.record_counts", "dpr.record_counts.a", "dpr.record_counts.a.b", "dpr.recordXcounts.a", "dprXrecord_counts.a", "100%.x", "100ab.x"} {
		s.addGauge(name, noon, 1)
	}
	a := db.writeFixture(s).startExtension()
	for pattern, expected := range map[string]string{
		"dpr.record_counts.*": "dpr.record_counts.a dpr.record_counts.a.b",
		"dpr.record_counts":   "dpr.record_counts",
		"dpr.*.b":             "dpr.record_counts.a.b",
		"100%*":               "100%.x",
		"%":                   "",
		"DPR.*":               "",
	} {
		assert.Equal(t, expected, strings.Join(a.listFields("metric_key", "metrics", "metric_type="+pattern), " "), pattern)
		assert.Equal(t, expected, strings.Join(a.listFields("name", "metrics/names", "metric_type="+pattern), " "), pattern)
	}
}

func TestPointValuesRoundTrip(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addGauge("g", noon, 1<<53+1).Attributes().PutInt("shard", 2)
	for i, f := range []float64{1, 0.1, math.NaN(), math.Inf(-1)} {
		s.addGauge("f", noon.Add(time.Duration(i)*time.Millisecond), 0).SetDoubleValue(f)
	}
	s.addGauge("f", noon.Add(time.Second), 0).SetFlags(noRecordedValue)
	h := s.addHistogram("h", noon, 3)
	h.SetSum(7.5)
	h.ExplicitBounds().FromRaw([]float64{5})
	h.BucketCounts().FromRaw([]uint64{2, 1})
	e := s.addMetric("e").SetEmptyExponentialHistogram().DataPoints().AppendEmpty()
	e.SetCount(6)
	e.SetScale(-1)
	e.SetZeroCount(2)
	e.Positive().SetOffset(1)
	e.Positive().BucketCounts().Append(3)
	e.Negative().BucketCounts().Append(1)
	summary := s.addMetric("s").SetEmptySummary().DataPoints().AppendEmpty()
	summary.SetCount(4)
	summary.SetSum(2)
	summary.QuantileValues().AppendEmpty().SetQuantile(0.5)
	a := db.writeFixture(s).startExtension()

	assert.Equal(t, `{"has_more":false,"metrics":[{"metric_key":"g","metric_value":9007199254740993,"update_time":"2026-03-04T12:00:00Z","tags":{"shard":2},`+
		`"type":"gauge","service":"shop","use_case":"lib","resource":{"service.name":"shop"}}],"partial":false,"result_size":1000,"start_from":0}`+"\n",
		string(a.getRoute("metrics", "metric_type=g").body))
	assert.Equal(t, []string{
		"1.0 2026-03-04T12:00:00Z", "0.1 2026-03-04T12:00:00.001Z", "NaN 2026-03-04T12:00:00.002Z", "-Infinity 2026-03-04T12:00:00.003Z", "null 2026-03-04T12:00:01Z",
	}, a.listFields("metric_value update_time", "metrics", "metric_type=f"))
	assert.Equal(t, []string{`3 7.5 [{"lower":"-Infinity","upper":5.0,"count":2},{"lower":5.0,"upper":"Infinity","count":1}]`}, a.listFields("count sum buckets", "metrics", "metric_type=h"))
	assert.Equal(t, []string{`6  [{"lower":-4.0,"upper":-1.0,"count":1},{"lower":0.0,"upper":0.0,"count":2},{"lower":4.0,"upper":16.0,"count":3}]`}, a.listFields("count sum buckets", "metrics", "metric_type=e"))
	assert.Equal(t, []string{`4 2.0 [{"quantile":0.5,"value":0.0}]`}, a.listFields("count sum quantiles", "metrics", "metric_type=s"))
	assert.Empty(t, a.listFields("metric_key", "metrics", "metric_type=*", "use_case=other"))

	db.execSQL("TRUNCATE TABLE db.metric_series")
	assert.Contains(t, a.requireError(http.StatusServiceUnavailable, "metrics", "metric_type=g").Message, "series are missing")
}

func TestPaginationReturnsEachPointOnce(t *testing.T) {
	db, r := newTestDatabase(t), rand.New(rand.NewPCG(3, 4))
	batches := []*fixture{newFixture(), newFixture()}
	var expected []string
	for n := range 80 { // few series and timestamps, so that most points have equal sort keys
		s, timestamp := batches[r.IntN(2)], noon.Add(time.Duration(r.IntN(2))*day)
		if r.IntN(2) == 0 {
			s.addGauge("m.gauge", timestamp, int64(n)).Attributes().PutInt("k", r.Int64N(2))
			expected = append(expected, fmt.Sprint(n, " "))
		} else {
			s.addHistogram("m.histogram", timestamp, uint64(n)) // sum is NULL
			expected = append(expected, fmt.Sprint("null ", n))
		}
	}
	a := db.writeFixture(batches[0]).writeFixture(batches[1]).startExtension()
	singlePage := a.listFields("metric_value count", "metrics", "metric_type=m.*")
	assert.ElementsMatch(t, expected, singlePage)
	assert.Equal(t, singlePage, a.listAllPages(7, "metric_value count", "metrics", "metric_type=m.*"))

	// The order depends on the points' values, not on their physical row order.
	db.execSQL("CREATE TABLE db.copy ENGINE = Memory AS SELECT * FROM db.metric_histograms ORDER BY count DESC")
	db.execSQL("TRUNCATE TABLE db.metric_histograms")
	db.execSQL("INSERT INTO db.metric_histograms SELECT * FROM db.copy")
	assert.Equal(t, singlePage, a.listAllPages(31, "metric_value count", "metrics", "metric_type=m.*"))
}

func TestPageWithThousandsOfSeriesOrTraces(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for n := range 2500 {
		putAttribute(s.addAllSignals("m", noon.Add(time.Duration(n)*time.Minute)), "n", n)
	}
	a := db.writeFixture(s).startExtension()
	singlePage := a.listFields("tags", "metrics", "metric_type=m", "tag=n>=100", "result_size=2500")
	assert.Len(t, singlePage, 2400)
	assert.Equal(t, singlePage, a.listAllPages(900, "tags", "metrics", "metric_type=m", "tag=n>=100"))
	assert.Len(t, a.listFields("trace_id", "traces", "result_size=2500"), 2500)
}

func TestRoutesServeRandomData(t *testing.T) {
	db, s, r := newTestDatabase(t), newFixture(), rand.New(rand.NewPCG(5, 6))
	s.traces, s.metrics, s.logs = otlptest.FullTraces(), otlptest.FullMetrics(), otlptest.FullLogs()
	for range 10 {
		otlptest.RandomTraces(r).ResourceSpans().MoveAndAppendTo(s.traces.ResourceSpans())
		otlptest.RandomMetrics(r).ResourceMetrics().MoveAndAppendTo(s.metrics.ResourceMetrics())
		otlptest.RandomLogs(r).ResourceLogs().MoveAndAppendTo(s.logs.ResourceLogs())
	}
	points, records := s.metrics.DataPointCount(), s.logs.LogRecordCount()
	a := db.writeFixture(s).startExtension()
	assert.Len(t, a.listAllPages(points/3, "metric_key", "metrics", "metric_type=*"), points)
	assert.Len(t, a.listAllPages(records/3, "time", "logs"), records)
	assert.NotEmpty(t, a.listFields("metric_key", "metrics", "metric_type=*", "step=7d", "field=sum"))
	for _, id := range a.listFields("trace_id", "traces") {
		a.getTrace("traces/" + id)
	}
}

func TestCharts(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for second, value := range map[int]int64{0: 5, 10: 1 << 53, 59: 2, 60: 7} {
		s.addGauge("g", noon.Add(time.Duration(second)*time.Second), value)
	}
	s.addGauge("g", noon.Add(20*time.Second), 0).SetFlags(noRecordedValue)
	s.addGauge("g", noon.Add(2*time.Minute), 0).SetDoubleValue(math.NaN())
	s.addGauge("f", noon, 1).Attributes().PutStr("k", "a")
	half := s.addGauge("f", noon.Add(1), 0)
	half.SetDoubleValue(0.5)
	half.Attributes().PutStr("k", "a")
	s.addGauge("f", noon, 9).Attributes().PutStr("k", "b")
	s.addHistogram("h", noon, 3).SetSum(1.5)
	s.addHistogram("h", noon.Add(1), 4)
	a := db.writeFixture(s).startExtension()

	for aggregate, expected := range map[string][]string{
		"sum": {"9007199254740999", "7"}, "min": {"2", "7"}, "max": {"9007199254740992", "7"}, "last": {"2", "7"}, "count": {"3", "1"},
	} {
		assert.Equal(t, expected, a.listFields("metric_value", "metrics", "metric_type=g", "step=1m", "aggregate="+aggregate), aggregate)
	}
	assert.Equal(t, []string{"2026-03-04T12:00:00Z", "2026-03-04T12:01:00Z"}, a.listAllPages(1, "update_time", "metrics", "metric_type=g", "step=1m"))
	assert.ElementsMatch(t, []string{`{"k":"a"} 0.75`, `{"k":"b"} 9.0`}, a.listFields("tags metric_value", "metrics", "metric_type=f", "step=1d"))
	assert.Equal(t, []string{"1.5"}, a.listFields("metric_value", "metrics", "metric_type=f", "step=1h", "aggregate=sum", "tag=k=a"))
	assert.Equal(t, []string{"7"}, a.listFields("metric_value", "metrics", "metric_type=h", "step=1h", "aggregate=sum", "field=count"))
	assert.Equal(t, []string{"1.5"}, a.listFields("metric_value", "metrics", "metric_type=h", "step=1h", "field=sum"))
	assert.Equal(t, "field", a.requireError(http.StatusBadRequest, "metrics", "metric_type=*", "step=1h").Parameter)
}

func TestRollupReplacesExpiredPoints(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	today := time.Now().UTC().Truncate(day)
	old, recent := today.Add(-5*day), today.Add(-3*day)
	for _, start := range []time.Time{old, recent} {
		for i, value := range []int64{4, 8, 6} {
			s.addGauge("g", start.Add(time.Duration(i)*10*time.Minute), value)
		}
		s.addGauge("g", start.Add(time.Hour), 1)
	}
	a := db.writeFixture(s, "retention_days: {metrics: 10, rollup: 100}").startExtension()
	getWarning := func(parameters ...string) string {
		var response struct {
			Partial bool
			Warning string
		}
		a.getJSON(&response, "metrics", append(parameters, "metric_type=g")...)
		assert.Equal(t, response.Partial, response.Warning != "")
		return response.Warning
	}
	assert.Empty(t, getWarning())
	// Simulate TTL expiry by dropping the partition.
	db.execSQL(fmt.Sprintf("ALTER TABLE db.metric_points DROP PARTITION (10, '%s')", old.Format(time.DateOnly)))

	assert.Len(t, a.listFields("metric_value", "metrics", "metric_type=g"), 4)
	assert.Contains(t, getWarning(), old.Format(time.RFC3339)+" and "+old.Add(2*time.Hour).Format(time.RFC3339))
	assert.NotEmpty(t, getWarning("step=30m"))
	assert.NotEmpty(t, getWarning("step=1h", formatTimeFrom(old.Add(5*time.Minute))))
	assert.NotEmpty(t, getWarning("step=1h", formatTimeFrom(old.Add(5*time.Minute)), formatTimeTo(old.Add(15*time.Minute))))
	assert.Empty(t, getWarning(formatTimeFrom(recent)))
	assert.Empty(t, getWarning("step=1h"))
	for aggregate, expected := range map[string]string{
		"avg": "6.0 1.0 6.0 1.0", "sum": "18.0 1.0 18 1", "min": "4.0 1.0 4 1", "max": "8.0 1.0 8 1", "last": "6.0 1.0 6 1", "count": "3 1 3 1",
	} {
		assert.Equal(t, expected, strings.Join(a.listFields("metric_value", "metrics", "metric_type=g", "service=shop", "step=1h", "aggregate="+aggregate), " "), aggregate)
	}
	assert.Equal(t, []string{"4.75"}, a.listFields("metric_value", "metrics", "metric_type=g", "step=1d", formatTimeTo(recent)))
}
