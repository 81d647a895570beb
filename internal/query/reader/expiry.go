package reader

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	// hasValueCondition selects the points that the rollup aggregates.
	hasValueCondition = "value_type != 'empty' AND NOT bitTest(flags, 0) AND NOT isNaN(double_value)"
	// pointHourExpr is the start of a point's hour, in Unix seconds.
	pointHourExpr = "intDiv(toUnixTimestamp64Second(timestamp), 3600) * 3600"
	// minRetention is the minimum age of an expired point.
	minRetention = 24 * time.Hour
)

// ExpiredRange spans the hours in which the rollup counts more points than are still stored.
type ExpiredRange TimeRange

// IsZero reports whether no point is known to have expired.
func (e ExpiredRange) IsZero() bool { return e.To.IsZero() }

// splitByRange returns the hours of e that r fully contains, and a range that spans the other hours.
func (e ExpiredRange) splitByRange(r TimeRange) (contained TimeRange, remainder ExpiredRange) {
	contained = TimeRange(e)
	if e.From.Before(r.From) {
		contained.From = e.From.Add(time.Hour)
		remainder = ExpiredRange{e.From, contained.From}
	}
	if !r.To.IsZero() && e.To.After(r.To) {
		contained.To = e.To.Add(-time.Hour)
		if remainder.IsZero() {
			remainder.From = contained.To
		}
		remainder.To = e.To
	}
	return contained, remainder
}

// FindExpiredRange returns the hours of the query's time range in which points have expired.
// It detects only points that the rollup has counted.
func (r *Reader) FindExpiredRange(ctx context.Context, q MetricQuery) (ExpiredRange, error) {
	return r.newRollupComparison(q).findExpiredRange(ctx)
}

// rollupComparison compares the points of a query with their rollup at a fixed time. On both
// sides it selects only hours whose rollup rows are still within their retention. The selected
// points are therefore a subset of those that the rollup counted, for any mix of retentions.
type rollupComparison struct {
	*Reader
	timeRange   TimeRange
	seriesWhere *whereClause
	now         time.Time
}

func (r *Reader) newRollupComparison(q MetricQuery) rollupComparison {
	return rollupComparison{r, q.TimeRange, r.buildSeriesWhere(q), time.Now()}
}

// buildRetainedCondition returns a test that the hour is within a rollup retention of daysColumn days.
func (c rollupComparison) buildRetainedCondition(hourExpr, daysColumn string) string {
	return fmt.Sprintf("%s > 0 AND %s + 3600 + %[1]s * 86400 > %[3]s", daysColumn, hourExpr, c.seriesWhere.bindInt(c.now.Unix()))
}

// buildInRollupCondition returns a test that a point is counted in a rollup row that is within its retention.
func (c rollupComparison) buildInRollupCondition() string {
	return c.buildRetainedCondition(pointHourExpr, "rollup_days")
}

// buildRollupWhere selects the rollup rows in timeRange that are within their retention.
func (c rollupComparison) buildRollupWhere(timeRange TimeRange) *whereClause {
	w := c.seriesWhere.clone()
	w.addTimeRange("hour", timeRange)
	w.addCondition("%s", c.buildRetainedCondition("toUnixTimestamp64Second(hour)", "retention_days"))
	return w
}

func (c rollupComparison) findExpiredRange(ctx context.Context) (ExpiredRange, error) {
	end := c.now.Add(-minRetention)
	if !c.timeRange.To.IsZero() && c.timeRange.To.Before(end) {
		end = c.timeRange.To
	}
	candidateRange := TimeRange{c.timeRange.From.Truncate(time.Hour), end.Add(time.Hour - 1).Truncate(time.Hour)}
	if !candidateRange.From.Before(candidateRange.To) {
		return ExpiredRange{}, nil
	}
	rollupWhere := c.buildRollupWhere(candidateRange)
	probeSQL := fmt.Sprintf("SELECT 1 FROM %s %s LIMIT 1", c.qualifiedName(schema.Rollup), rollupWhere)
	rollupRows, err := collectRows(ctx, c.Reader, probeSQL, rollupWhere, bindSingleColumn[uint8])
	if chclient.HasCode(err, proto.ErrUnknownTable) {
		return ExpiredRange{}, nil
	}
	if err != nil || len(rollupRows) == 0 {
		return ExpiredRange{}, err
	}
	pointsWhere := c.seriesWhere.clone()
	pointsWhere.addTimeRange("timestamp", candidateRange)
	pointsWhere.addCondition("%s AND %s", c.buildInRollupCondition(), hasValueCondition)
	sql := fmt.Sprintf(`SELECT toDateTime64(min(h), 0, 'UTC'), toDateTime64(max(h) + 3600, 0, 'UTC') FROM (
    SELECT h FROM (
        SELECT toUnixTimestamp64Second(hour) AS h, toInt64(sum(count)) AS n FROM %s %s GROUP BY h
        UNION ALL
        SELECT %s AS h, -toInt64(count()) AS n FROM %s %s GROUP BY h
    ) GROUP BY h HAVING sum(n) > 0
) HAVING count() > 0`, c.qualifiedName(schema.Rollup), rollupWhere, pointHourExpr, c.qualifiedName(schema.Points), pointsWhere)
	ranges, err := collectRows(ctx, c.Reader, sql, pointsWhere, func(e *ExpiredRange) []any { return []any{&e.From, &e.To} })
	if len(ranges) == 0 {
		return ExpiredRange{}, err
	}
	return ranges[0], err
}
