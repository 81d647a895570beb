package reader

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/schema"
)

// increaseLookback is how long before a chart's time range the predecessor of a cumulative
// point is searched. It is also the maximum age of a counter whose first point is counted from zero.
const increaseLookback = time.Hour

// buildIncreaseQuery returns a sample query in which the value of each point of samplesSQL is
// replaced by its increase. It omits the points before q.From, and those whose increase is unknown.
func (r *Reader) buildIncreaseQuery(w *whereClause, q MetricQuery, samplesSQL string) string {
	buildSeriesCondition := func(condition string) string {
		seriesWhere := &whereClause{params: w.params}
		seriesWhere.addTenants(q.Tenants)
		seriesWhere.addMetricName(q.Name)
		seriesWhere.addCondition("%s", condition)
		return fmt.Sprintf("(%s) GLOBAL IN (SELECT %[1]s FROM %s %s)", seriesKeyColumns, r.qualifiedName(schema.Series), seriesWhere)
	}
	isDelta := buildSeriesCondition(fmt.Sprintf("temporality = %d", pmetric.AggregationTemporalityDelta))
	canDecrease := buildSeriesCondition("metric_type = 'sum' AND NOT is_monotonic")
	// A start time that is zero or equal to the point's time is unknown.
	return fmt.Sprintf(`SELECT %[1]s, t, n, increase AS v, int_increase AS i, is_increase_exact AS exact FROM (
    WITH %[2]s OR if(has_previous,
        start > previous_start AND start >= previous_t AND start < t OR v < previous_v AND NOT (%[3]s),
        start > 0 AND start < t AND t - start <= %[4]d) AS is_from_zero
    SELECT %[1]s, t, n, if(is_from_zero, i, i - previous_i) AS int_increase, exact AND (is_from_zero OR previous_exact) AS is_increase_exact,
        multiIf(is_increase_exact, toFloat64(int_increase), is_from_zero, v, v - previous_v) AS increase
    FROM (
        SELECT *, row_number() OVER series > 1 AS has_previous, lagInFrame(t) OVER series AS previous_t, lagInFrame(start) OVER series AS previous_start,
            lagInFrame(v) OVER series AS previous_v, lagInFrame(i) OVER series AS previous_i, lagInFrame(exact) OVER series AS previous_exact
        FROM (%[5]s) WINDOW series AS (PARTITION BY %[1]s ORDER BY t, v ROWS BETWEEN 1 PRECEDING AND CURRENT ROW)
    ) WHERE (has_previous OR is_from_zero) AND t >= toUnixTimestamp64Nano(%[6]s)
)`, seriesKeyColumns, isDelta, canDecrease, increaseLookback, samplesSQL, w.bindTime(q.From))
}
