package reader

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/schema"
)

const (
	timeMillisExpr  = "toUnixTimestamp64Milli(timestamp)"
	startMillisExpr = "toUnixTimestamp64Milli(start_timestamp)"
	// isStaleExpr tests the flag NoRecordedValue.
	isStaleExpr = "bitTest(flags, 0)"
	// staleBitsExpr is the bits of Prometheus's stale marker, which is a NaN.
	staleBitsExpr = "toUInt64(0x7ff0000000000002)"
)

// PointQuery selects the points of known series.
type PointQuery struct {
	Tenants []string
	TimeRange
	// MetricNameByID has an entry for each series.
	MetricNameByID map[uint64]string
	// IsWholeMetric omits the condition on series ids, so other series of the metrics can be reported.
	IsWholeMetric bool
	// Grid omits points that an evaluation does not use.
	Grid Grid
}

// buildWheres returns one clause for each query that is needed to read all series.
func (q PointQuery) buildWheres() (wheres []*whereClause) {
	idsByName := map[string][]uint64{}
	for id, name := range q.MetricNameByID {
		idsByName[name] = append(idsByName[name], id)
	}
	allNames := slices.Sorted(maps.Keys(idsByName))
	addWhere := func(names []string) *whereClause {
		w := newWhereClause(q.Tenants)
		w.addMetricNames(names)
		w.addTimeRange("timestamp", q.TimeRange)
		q.Grid.addWindowCondition(w)
		wheres = append(wheres, w)
		return w
	}
	if q.IsWholeMetric {
		for names := range slices.Chunk(allNames, maxIDsPerQuery) {
			addWhere(names)
		}
		return wheres
	}
	var ids []uint64
	for _, name := range allNames {
		slices.Sort(idsByName[name])
		ids = append(ids, idsByName[name]...)
	}
	for chunk := range slices.Chunk(ids, maxIDsPerQuery) {
		names := make([]string, len(chunk))
		for i, id := range chunk {
			names[i] = q.MetricNameByID[id]
		}
		w := addWhere(slices.Compact(names))
		w.addCondition("series_id IN %s", bindIntArray(w, "UInt64", chunk))
	}
	return wheres
}

// Sample is one value of a series. Its times are Unix milliseconds, and Start is 0 if it is unknown.
type Sample struct {
	Time, Start int64
	Value       float64
}

// SampleSize is the size of a Sample in bytes.
const SampleSize = 24

// ScalarField is a field of a point table that has one number per point.
type ScalarField struct {
	table *schema.Table
	// expr is a Float64, which is valid if isPresentExpr is true.
	expr, isPresentExpr string
}

// The scalar fields. Exponential histograms have none.
var (
	NumberValue    = ScalarField{schema.Points, "if(value_type = 'int', toFloat64(int_value), double_value)", "value_type != 'empty'"}
	HistogramCount = ScalarField{schema.Histograms, "toFloat64(count)", "1"}
	HistogramSum   = ScalarField{schema.Histograms, "assumeNotNull(sum)", "isNotNull(sum)"}
	SummaryCount   = ScalarField{schema.Summaries, "toFloat64(count)", "1"}
	SummarySum     = ScalarField{schema.Summaries, "sum", "1"}
)

// buildSelect returns a query with the columns series_id, t, v and, if needsStart is true, the start time.
// The stale marker is an integer in the SQL, because a NaN constant loses its bits in the query text for a shard.
func (f ScalarField) buildSelect(r *Reader, w *whereClause, needsStart bool) string {
	var startColumn string
	if needsStart {
		startColumn = ", " + startMillisExpr
	}
	return fmt.Sprintf("SELECT series_id, %s AS t, reinterpretAsFloat64(if(%s, %s, reinterpretAsUInt64(%s))) AS v%s FROM %s %s AND (%s OR %[2]s)",
		timeMillisExpr, isStaleExpr, staleBitsExpr, f.expr, startColumn, r.qualifiedName(f.table), w, f.isPresentExpr)
}

// pointOrder is the sorting key of the point tables, so ClickHouse streams the rows without sorting them.
const pointOrder = " ORDER BY tenant, metric_name, series_id, timestamp"

// ScanSamples calls handleSeries once for each series that has a value of field, with its samples in time order.
// It reuses samples, so handleSeries must copy what it retains and consume the budget for it. A point with the
// flag NoRecordedValue has Prometheus's stale marker as its value. Start is read only if needsStart is true.
//
// The rows are streamed, because that costs the server half the CPU of groupArray or timeSeriesRateToGrid.
func (r *Reader) ScanSamples(ctx context.Context, q PointQuery, field ScalarField, needsStart bool, handleSeries func(id uint64, samples []Sample) error) error {
	var (
		id, previousID uint64
		sample         Sample
		samples        []Sample
	)
	targets, charge := []any{&id, &sample.Time, &sample.Value}, r.NewBufferCharge()
	if needsStart {
		targets = append(targets, &sample.Start)
	}
	flushSeries := func() error {
		complete := samples
		if samples = samples[:0]; len(complete) == 0 {
			return nil
		}
		return handleSeries(previousID, complete)
	}
	scanRow := func(rows driver.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		if id != previousID {
			if err := flushSeries(); err != nil {
				return err
			}
			previousID = id
		}
		if len(samples) == cap(samples) {
			samples = slices.Grow(samples, 1)
			if err := charge.Update(cap(samples) * SampleSize); err != nil {
				return err
			}
		}
		samples = append(samples, sample)
		return nil
	}
	for _, w := range q.buildWheres() {
		sql := field.buildSelect(r, w, needsStart)
		if q.Grid.Reduction != KeepAll && !needsStart {
			sql = q.Grid.buildReducedQuery(sql, w) + " ORDER BY series_id, t"
		} else {
			sql += pointOrder
		}
		if err := r.runQuery(ctx, sql, w.params, scanRow); err != nil {
			return err
		}
	}
	return flushSeries()
}

// FindExpiredSamples is FindExpiredRange for the series of q.
func (r *Reader) FindExpiredSamples(ctx context.Context, q PointQuery) (expired ExpiredRange, err error) {
	now := time.Now()
	if q.From.Truncate(time.Hour).After(now.Add(-minRetention)) {
		return expired, nil
	}
	timeRange := q.TimeRange
	q.TimeRange, q.Grid = TimeRange{}, Grid{} // the comparison adds its own time conditions
	for _, w := range q.buildWheres() {
		found, err := rollupComparison{r, timeRange, w, now}.findExpiredRange(ctx)
		if err != nil {
			return expired, err
		}
		if found.IsZero() {
			continue
		}
		if expired.IsZero() || found.From.Before(expired.From) {
			expired.From = found.From
		}
		if found.To.After(expired.To) {
			expired.To = found.To
		}
	}
	return expired, nil
}

// ExemplarPoint holds the exemplars of one point.
type ExemplarPoint struct {
	PointHeader
	// Bounds is empty except for an explicit histogram.
	Bounds    []float64
	Exemplars pmetric.ExemplarSlice
}

// ScanExemplars calls handlePoint for each point of type metricType that has exemplars.
func (r *Reader) ScanExemplars(ctx context.Context, q PointQuery, metricType pmetric.MetricType, handlePoint func(ExemplarPoint)) error {
	t, boundsExpr := schema.Points, "emptyArrayFloat64()"
	switch metricType {
	case pmetric.MetricTypeHistogram:
		t, boundsExpr = schema.Histograms, "explicit_bounds"
	case pmetric.MetricTypeExponentialHistogram:
		t = schema.ExponentialHistograms
	case pmetric.MetricTypeSummary:
		return nil
	}
	return r.scanPoints(ctx, q, t, boundsExpr+", exemplars", " AND notEmpty(exemplars)", func(header PointHeader, d *decoder) error {
		byteCount := len(d.Remaining())
		p := ExemplarPoint{header, readArray(d, nil, d.Float64), pmetric.NewExemplarSlice()}
		d.readExemplars(p.Exemplars)
		handlePoint(p)
		return r.ConsumeBudget(byteCount + decodedRowOverhead)
	})
}
