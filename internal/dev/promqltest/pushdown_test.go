package promqltest

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"sort"
	"strconv"
	"strings"
	"testing"
	"time"

	prometheus "github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/almost"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// generateIrregularMetrics returns two hours of points with gaps, repeated timestamps, resets, NaN and stale markers.
// Times are multiples of 5 s or one millisecond from one, so that many are at the boundary of a window.
// The metric u has no repeated timestamp, and the values of the metric huge overflow a sum.
func generateIrregularMetrics(random *rand.Rand) pmetric.Metrics {
	md := pmetric.NewMetrics()
	for i := range 12 {
		scope := addScope(md)
		scope.Scope().SetVersion(strconv.Itoa(i % 2))
		index := strconv.Itoa(max(i/2, i-3)) // the first three pairs of series merge
		attributes := []string{"index", index, "shard", strconv.Itoa(max(i/2, i-3) % 2)}
		gauges, counters, deltas := addGauge(scope, "g"), addCounter(scope, "c", cumulative), addCounter(scope, "d", delta)
		uniqueGauges, hugeGauges := addGauge(scope, "u"), addGauge(scope, "huge")
		histograms, summaries := addMetric(scope, "h", "").SetEmptyHistogram(), addMetric(scope, "s", "").SetEmptySummary()
		histograms.SetAggregationTemporality(cumulative)
		previousSeconds := -1
		for seconds := 5 * random.IntN(400); seconds < 7200-200*i; seconds += []int{0, 5, 5, 10, 15, 30, 60, 400}[random.IntN(8)] {
			timestamp := toTimestamp(seconds) + pcommon.Timestamp((random.IntN(3)-1)*int(time.Millisecond))
			var flags pmetric.DataPointFlags
			if random.IntN(10) == 0 {
				flags = noRecordedValue
			}
			addPoint := func(points pmetric.NumberDataPointSlice, value float64, flags pmetric.DataPointFlags) {
				p := addNumber(points, 0, value, attributes...)
				p.SetTimestamp(timestamp)
				p.SetFlags(flags)
			}
			gaugeValue := []float64{math.NaN(), math.Inf(-1), 0, random.NormFloat64(), random.Float64()}[random.IntN(5)]
			addPoint(gauges, gaugeValue, flags)
			if seconds != previousSeconds {
				addPoint(uniqueGauges, gaugeValue, flags)
			}
			previousSeconds = seconds
			addPoint(hugeGauges, math.MaxFloat64*(0.5+random.Float64()/2), 0)
			addPoint(counters, float64(seconds%1000+i)/3, flags)
			addPoint(deltas, float64(random.IntN(9)), 0)

			h := histograms.DataPoints().AppendEmpty()
			h.SetTimestamp(timestamp)
			h.SetFlags(flags)
			putAttributes(h.Attributes(), attributes...)
			h.SetCount(uint64(3 * seconds))
			h.ExplicitBounds().Append(float64(seconds/3600), 5) // the bounds change after an hour
			h.BucketCounts().Append(uint64(seconds), 0, uint64(2*seconds))
			s := summaries.DataPoints().AppendEmpty()
			s.SetTimestamp(timestamp)
			putAttributes(s.Attributes(), attributes...)
			s.QuantileValues().AppendEmpty().SetValue(float64(random.IntN(3)))
		}
	}
	return md
}

// formatResult returns the sorted annotations and series of a result, and separately the values of the series.
func formatResult(result *prometheus.Result) (lines []string, values []float64) {
	matrix, _ := result.Value.(prometheus.Matrix)
	if vector, ok := result.Value.(prometheus.Vector); ok {
		for _, sample := range vector {
			matrix = append(matrix, prometheus.Series{Metric: sample.Metric, Floats: []prometheus.FPoint{{T: sample.T, F: sample.F}}})
		}
	}
	sort.Sort(matrix)
	lines = slices.Sorted(maps.Keys(result.Warnings))
	if result.Err != nil {
		lines = []string{result.Err.Error()}
	}
	for _, series := range matrix {
		times := make([]int64, len(series.Floats))
		for i, point := range series.Floats {
			times[i], values = point.T, append(values, point.F)
		}
		lines = append(lines, fmt.Sprint(series.Metric, times))
	}
	return lines, values
}

func TestPushdownEqualsEngine(t *testing.T) {
	t.Parallel()
	seed := rand.Uint64()
	random := rand.New(rand.NewPCG(seed, 0))
	db := newDatabase(t, "").write(generateIrregularMetrics(random))
	pickDuration := func(seconds ...int) time.Duration {
		return time.Duration(seconds[random.IntN(len(seconds))]) * time.Second
	}
	pickText := func(list string) string {
		items := strings.Split(list, "|")
		return items[random.IntN(len(items))]
	}
	formats := []string{
		"g MODIFIER", "timestamp(g MODIFIER)", "topk(20, h_count MODIFIER)", "h_bucket MODIFIER", "d_total MODIFIER",
		"AGGREGATE (SELECTOR MODIFIER)", "AGGREGATE (SELECTOR MODIFIER)", "avg(huge MODIFIER)",
		"FUNCTION(SELECTOR[RANGE] MODIFIER)", "FUNCTION(SELECTOR[RANGE] MODIFIER)", "rate(SELECTOR[RANGE] MODIFIER)",
		"AGGREGATE (FUNCTION(SELECTOR[RANGE] MODIFIER))", "AGGREGATE ((increase(SELECTOR[RANGE] MODIFIER)))",
		"min_over_time(u[RANGE] MODIFIER)", "AGGREGATE (max_over_time(u[RANGE] MODIFIER))",
		"histogram_quantile(0.2, rate(h_bucket[RANGE] MODIFIER))", "max_over_time(sum(c_total)[RANGE:70s] MODIFIER)",
		"-sum(rate(c_total[RANGE] MODIFIER)) / (count(g) + 1)", `absent(sum(g{index="1"} MODIFIER))`, "timestamp(sum(g MODIFIER))",
	}
	nonEmptyCount := 0
	const queryCount = 160
	for i := range queryCount {
		expr := strings.NewReplacer(
			"MODIFIER", pickText(fmt.Sprintf("||||offset 35s|offset -1m|@ %d|@ end()", toTime(3000).Unix())),
			"RANGE", pickDuration(20, 60, 300, 900).String(),
			"AGGREGATE", pickText("sum|sum|avg|min|max|count|group")+pickText("| by (shard)| by (le, __name__)| without (index)"),
			"FUNCTION", pickText("rate|increase|delta|irate|idelta|deriv|changes|resets|avg_over_time|sum_over_time|count_over_time|stddev_over_time|present_over_time"),
			"SELECTOR", pickText(`g|c_total|c_total{shard="1"}|d_total|h_bucket|h_bucket{le!="5"}|h_count|s|{__name__=~"g.*", index!="2"}|{__name__=~"[gu]"}`),
		).Replace(formats[i%len(formats)])
		start, step := toTime(5*random.IntN(1000)), pickDuration(0, 15, 60, 95, 120, 300, 600)
		end := start.Add(pickDuration(0, 50, 1000, 3600))
		opts := prometheus.NewPrometheusQueryOpts(false, pickDuration(0, 0, 30), nil)
		evaluate := func(q storage.Queryable) ([]string, []float64) {
			query, err := engine.NewInstantQuery(t.Context(), q, opts, expr, start)
			if step > 0 {
				query, err = engine.NewRangeQuery(t.Context(), q, opts, expr, start, end, step)
			}
			require.NoError(t, err)
			result := query.Exec(t.Context())
			require.NotErrorAs(t, result.Err, new(promql.ReadError), expr)
			return formatResult(result)
		}
		s := db.newStorage()
		expectedLines, expectedValues := evaluate(storage.QueryableFunc(s.Querier)) // the wrapper disables the pushdown
		lines, values := evaluate(s)
		description := fmt.Sprintf("seed %d: %s from %s to %s by %s", seed, expr, start, end, step)
		require.Equal(t, expectedLines, lines, description)
		for i, expected := range expectedValues {
			// The order of the terms of a sum differs.
			if !almost.Equal(expected, values[i], 1e-13) {
				require.Failf(t, "values differ", "%s: value %d is %v, expected %v", description, i, values[i], expected)
			}
		}
		if len(values) > 0 {
			nonEmptyCount++
		}
	}
	require.Greater(t, nonEmptyCount, queryCount/2)
}

func TestPushdownRetainsFewerSamples(t *testing.T) {
	t.Parallel()
	const seriesCount, pointCount = 40, 1800
	md := pmetric.NewMetrics()
	scope := addScope(md)
	points, histograms := addGauge(scope, "g"), addMetric(scope, "h", "").SetEmptyHistogram()
	histograms.SetAggregationTemporality(delta)
	for i := range seriesCount * pointCount {
		addNumber(points, i/seriesCount, 1, "index", strconv.Itoa(i%seriesCount))
		h := histograms.DataPoints().AppendEmpty()
		h.SetTimestamp(toTimestamp(i / seriesCount))
		h.Attributes().PutInt("index", int64(i%seriesCount))
	}
	db := newDatabase(t, "").write(md)
	for expr, step := range map[string]time.Duration{
		"g": time.Minute, "sum(g)": time.Second, "quantile_over_time(0.5, g[30s])": 10 * time.Minute, "rate(g[5m])": time.Minute,
		"histogram_quantile(0.9, sum by (le) (rate(h_bucket[5m])))": 5 * time.Second,
	} {
		execute := func(wrap func(*promql.Storage) storage.Queryable) error {
			s := promql.NewStorage(reader.New(db.conn, db.name).WithBudget(seriesCount*pointCount*reader.SampleSize/10), db.tenants, db.options, new(promql.Cache))
			query, err := engine.NewRangeQuery(t.Context(), wrap(s), nil, expr, toTime(0), toTime(pointCount), step)
			require.NoError(t, err)
			return query.Exec(t.Context()).Err
		}
		require.NoError(t, execute(func(s *promql.Storage) storage.Queryable { return s }), expr)
		require.ErrorIs(t, execute(func(s *promql.Storage) storage.Queryable { return storage.QueryableFunc(s.Querier) }), reader.ErrTooLarge, expr)
	}
}

func TestIntermediateSamplesAreReserved(t *testing.T) {
	t.Parallel()
	const seriesCount, stepCount = 50, 3000
	md := pmetric.NewMetrics()
	points := addGauge(addScope(md), "g")
	for i := range seriesCount {
		addNumber(points, 0, 1, "index", strconv.Itoa(i))
	}
	db := newDatabase(t, "").write(md)
	for expr, minSampleCount := range map[string]int{
		"count_over_time(sum(abs(g))[5m:100ms])": seriesCount * stepCount,
		"count_over_time(vector(1)[5m:1ms])":     100 * stepCount,
	} {
		reservedBytes := 0
		limited := reader.New(db.conn, db.name).WithMemoryLimit(func(byteCount int) error {
			reservedBytes += byteCount
			return nil
		})
		query, err := engine.NewInstantQuery(t.Context(), promql.NewStorage(limited, db.tenants, db.options, new(promql.Cache)), nil, expr, toTime(299))
		require.NoError(t, err)
		require.NoError(t, query.Exec(t.Context()).Err)
		require.GreaterOrEqual(t, reservedBytes, minSampleCount*promql.FloatPointSize, expr)
	}
}
