package reader

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/schema"
)

// Aggregate is a function that reduces the points of a step to one value.
type Aggregate struct {
	// rollupColumn is the column of schema.Rollup that replaces the values of an hour's points.
	rollupColumn string
	// floatExpr and integerExpr aggregate the columns that sampleExprs describes.
	// integerExpr takes precedence unless it is NULL.
	floatExpr, integerExpr string
	// isIncrease is set if the input is each point's increase, which the rollup does not have.
	isIncrease bool
	// isPerSecond is set if floatExpr is divided by the duration of a step.
	isPerSecond bool
}

// Aggregates maps each name in the read API to its Aggregate.
var Aggregates = map[string]Aggregate{
	"avg":   {rollupColumn: "sum", floatExpr: "sum(v) / sum(n)", integerExpr: "NULL"},
	"sum":   {rollupColumn: "sum", floatExpr: "sum(v)", integerExpr: "if(min(exact), sum(i), NULL)"},
	"min":   {rollupColumn: "min", floatExpr: "min(v)", integerExpr: "if(min(exact), min(i), NULL)"},
	"max":   {rollupColumn: "max", floatExpr: "max(v)", integerExpr: "if(min(exact), max(i), NULL)"},
	"last":  {rollupColumn: "last", floatExpr: "argMax(v, (t, v))", integerExpr: "if(min(exact), argMax(i, (t, i)), NULL)"},
	"count": {rollupColumn: "sum", floatExpr: "toFloat64(sum(n))", integerExpr: "sum(n)"},

	"increase": {isIncrease: true, floatExpr: "sum(v)", integerExpr: "if(min(exact), sum(i), NULL)"},
	"rate":     {isIncrease: true, isPerSecond: true, floatExpr: "sum(v)", integerExpr: "NULL"},
}

// DistributionField is the field of histogram and summary points that a Chart aggregates.
type DistributionField string

// If Chart.Field is empty, a query that matches a histogram or a summary returns a DistributionError.
const (
	FieldCount DistributionField = "count"
	FieldSum   DistributionField = "sum"
)

// DistributionError reports a metric whose points have no scalar value.
type DistributionError struct{ Metric string }

func (e *DistributionError) Error() string {
	return fmt.Sprintf("%q is a histogram or a summary", e.Metric)
}

// Chart specifies how points are downsampled. Steps are aligned to the Unix epoch.
type Chart struct {
	Step      time.Duration
	Aggregate Aggregate
	Field     DistributionField
}

// Step is the aggregated value of a series in one time interval.
type Step struct {
	Series *Series
	Start  pcommon.Timestamp
	// Integer is the exact decimal value if the aggregate is an integer, and otherwise empty.
	Integer string
	Float   float64
	key     seriesKey
}

// ReadSteps returns a page of steps, ordered by tenant, metric name, series id and time. It ignores
// NaN and points without a value, and omits a step that has no other points. If c.Step is a multiple of
// an hour, the rollup replaces expired points. expired spans the expired points that were not replaced.
func (r *Reader) ReadSteps(ctx context.Context, q MetricQuery, c Chart, page Page) (steps []Step, expired ExpiredRange, err error) {
	comparison := r.newRollupComparison(q)
	if expired, err = comparison.findExpiredRange(ctx); err != nil {
		return nil, expired, err
	}
	w, sampleQuery := comparison.seriesWhere.clone(), q
	if c.Aggregate.isIncrease && !q.From.IsZero() {
		sampleQuery.From = q.From.Add(-increaseLookback)
		w = r.buildSeriesWhere(sampleQuery)
	}
	w.addTimeRange("timestamp", sampleQuery.TimeRange)
	subqueries, err := r.buildDistributionQueries(ctx, w, c.Field)
	if err != nil {
		return nil, expired, err
	}
	if !expired.IsZero() && c.Step%time.Hour == 0 && !c.Aggregate.isIncrease {
		var rollupRange TimeRange
		rollupRange, expired = expired.splitByRange(q.TimeRange)
		subqueries = append(subqueries, r.buildSampleQuery(schema.Rollup, comparison.buildRollupWhere(rollupRange),
			sampleExprs{timestamp: "tupleElement(latest, 1)", pointCount: "count", floatValue: c.Aggregate.rollupColumn, intValue: "0", isInt: "0"}))
		w.addCondition("NOT (%s AND timestamp >= %s AND timestamp < %s)",
			comparison.buildInRollupCondition(), w.bindTime(rollupRange.From), w.bindTime(rollupRange.To))
	}
	w.addCondition(hasValueCondition)
	subqueries = append(subqueries, r.buildSampleQuery(schema.Points, w,
		sampleExprs{timestamp: "timestamp", pointCount: "1", floatValue: "value", intValue: "int_value", isInt: "value_type = 'int'"}))

	samplesSQL, floatExpr := strings.Join(subqueries, "\nUNION ALL\n"), c.Aggregate.floatExpr
	if c.Aggregate.isIncrease {
		samplesSQL = r.buildIncreaseQuery(w, q, samplesSQL)
	}
	if c.Aggregate.isPerSecond {
		floatExpr += " / " + w.bindFloat(c.Step.Seconds())
	}
	sql := fmt.Sprintf(`SELECT %[1]s, toUInt64(intDiv(t, %[2]s) * %[2]s) AS step, ifNull(toString(%[3]s), ''), %[4]s
FROM (%[5]s) GROUP BY %[1]s, step ORDER BY %[1]s, step %[6]s`, seriesKeyColumns, w.bindInt(int64(c.Step)),
		c.Aggregate.integerExpr, floatExpr, samplesSQL, page.buildLimitClause())
	steps, err = collectRows(ctx, r, sql, w, func(s *Step) []any {
		return []any{&s.key.tenant, &s.key.metricName, &s.key.seriesID, (*uint64)(&s.Start), &s.Integer, &s.Float}
	})
	if err != nil {
		return nil, expired, err
	}
	keys := make([]seriesKey, len(steps))
	for i, s := range steps {
		keys[i] = s.key
	}
	seriesByKey, err := r.readSeries(ctx, q.Tenants, slices.Compact(keys))
	for i := range steps {
		steps[i].Series = seriesByKey[steps[i].key]
	}
	return steps, expired, err
}

// sampleExprs holds the SQL expression for each input column of an Aggregate.
type sampleExprs struct {
	timestamp  string // t
	pointCount string // n: the number of points that the row represents
	floatValue string // v
	intValue   string // i
	isInt      string // exact: whether i is valid
}

// buildSampleQuery returns a SELECT that maps rows of t to the input columns of an Aggregate.
func (r *Reader) buildSampleQuery(t *schema.Table, w *whereClause, e sampleExprs) string {
	startExpr := "start_timestamp"
	if t == schema.Rollup {
		startExpr = e.timestamp
	}
	return fmt.Sprintf(`SELECT %s, toUnixTimestamp64Nano(%s) AS start, toUnixTimestamp64Nano(%s) AS t, toUInt64(%s) AS n,
    toFloat64(assumeNotNull(%s)) AS v, toInt128(%s) AS i, toUInt8(%s) AS exact FROM %s %s`,
		seriesKeyColumns, startExpr, e.timestamp, e.pointCount, e.floatValue, e.intValue, e.isInt, r.qualifiedName(t), w)
}

// buildDistributionQueries returns a sample query for each histogram and summary table. If field
// is empty, it instead queries those tables, and returns a DistributionError if a point matches.
func (r *Reader) buildDistributionQueries(ctx context.Context, pointsWhere *whereClause, field DistributionField) ([]string, error) {
	var subqueries, probeQueries []string
	for _, t := range schema.PointTables {
		if t == schema.Points {
			continue
		}
		w := pointsWhere.clone()
		w.addCondition("NOT bitTest(flags, 0)")
		switch field {
		case FieldCount:
			subqueries = append(subqueries, r.buildSampleQuery(t, w,
				sampleExprs{timestamp: "timestamp", pointCount: "1", floatValue: "count", intValue: "count", isInt: "1"}))
		case FieldSum:
			w.addCondition("NOT isNaN(sum)") // also excludes NULL
			subqueries = append(subqueries, r.buildSampleQuery(t, w,
				sampleExprs{timestamp: "timestamp", pointCount: "1", floatValue: "sum", intValue: "0", isInt: "0"}))
		default:
			probeQueries = append(probeQueries, fmt.Sprintf("(SELECT metric_name FROM %s %s LIMIT 1)", r.qualifiedName(t), w))
		}
	}
	if len(probeQueries) == 0 {
		return subqueries, nil
	}
	metricNames, err := collectRows(ctx, r, strings.Join(probeQueries, " UNION ALL "), pointsWhere, bindSingleColumn[string])
	if len(metricNames) > 0 {
		return nil, &DistributionError{slices.Min(metricNames)}
	}
	return nil, err
}
