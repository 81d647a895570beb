package reader

import "fmt"

// Reduction is an aggregation in ClickHouse that leaves one sample for each series and interval.
type Reduction uint8

// The reductions. KeepMin and KeepMax ignore stale markers, and return NaN only if an interval has no other value.
const (
	KeepAll Reduction = iota
	KeepLast
	KeepMin
	KeepMax
)

// Grid describes the windows of an evaluation, in milliseconds. The windows end at FirstEnd, FirstEnd + Step
// and so on, and each includes its end but not its start. The zero Grid selects all points.
type Grid struct {
	FirstEnd, Step, Window int64
	Reduction              Reduction
	// Interval is the length of the intervals of Reduction, one of which ends at FirstEnd. 0 is the whole time range.
	Interval int64
}

// addWindowCondition excludes the points between windows.
func (g Grid) addWindowCondition(w *whereClause) {
	if g.Window < g.Step {
		w.addCondition("positiveModulo(%s - %s, %s) < %s", w.bindInt(g.FirstEnd), timeMillisExpr, w.bindInt(g.Step), w.bindInt(g.Window))
	}
}

// buildReducedQuery applies g.Reduction to a query with the columns series_id, t and v.
func (g Grid) buildReducedQuery(samplesQuery string, w *whereClause) string {
	groupKeys := "series_id"
	if g.Interval > 0 {
		// origin is the first millisecond of an interval, and precedes every window.
		origin := g.FirstEnd - (g.Window/g.Interval+1)*g.Interval + 1
		groupKeys += fmt.Sprintf(", intDiv(t - %s, %s)", w.bindInt(origin), w.bindInt(g.Interval))
	}
	if g.Reduction == KeepLast {
		// Of the samples of one millisecond, this selects the one with the greatest difference, modulo 2^64, between
		// its bits and the stale marker's. One 128-bit integer is much faster to aggregate than a tuple.
		return fmt.Sprintf(`SELECT series_id, toInt64(bitShiftRight(packed, 64)) AS t, reinterpretAsFloat64(toUInt64(packed) + %[1]s) AS v FROM (
    SELECT series_id, max(bitOr(bitShiftLeft(toUInt128(t), 64), toUInt128(toUInt64(reinterpretAsUInt64(v) - %[1]s)))) AS packed FROM (%[2]s) GROUP BY %[3]s
)`, staleBitsExpr, samplesQuery, groupKeys)
	}
	function := map[Reduction]string{KeepMin: "min", KeepMax: "max"}[g.Reduction]
	return fmt.Sprintf(`SELECT series_id, last_time AS t, ifNull(extreme, nan) AS v FROM (
    SELECT series_id, max(t) AS last_time, %sOrNullIf(v, NOT isNaN(v)) AS extreme FROM (%s) WHERE reinterpretAsUInt64(v) != %s GROUP BY %s
)`, function, samplesQuery, staleBitsExpr, groupKeys)
}
