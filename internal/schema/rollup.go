package schema

import "slices"

// Rollup has hourly aggregates of gauge and sum series. Its rows are partial
// until merged: aggregate them, or read with FINAL.
var Rollup = &Table{
	Name: "metric_rollup_hourly",
	Groups: []ColumnGroup{{Columns: slices.Concat(ownerColumns, metricNameGroup.Columns, []Column{
		seriesIDColumn,
		{Name: "hour", Type: dateTime64Type, Codec: deltaCodec},
		{Name: "count", Type: newSimpleAggregateType("sum", "UInt64")},
		{Name: "sum", Type: newSimpleAggregateType("sum", "Float64")},
		{Name: "min", Type: newSimpleAggregateType("min", "Float64")},
		{Name: "max", Type: newSimpleAggregateType("max", "Float64")},
		{Name: "latest", Type: newSimpleAggregateType("max", "Tuple(timestamp "+dateTime64Type.SQL+", value Float64)")},
	})}},
	Aliases:     []Column{{Name: "last", Alias: "tupleElement(latest, 2)"}},
	Variant:     "Aggregating",
	PartitionBy: "(retention_days, toDate32(hour))",
	OrderBy:     "(tenant, metric_name, series_id, hour)",
	ShardBy:     "series_id",
	TTLBaseExpr: "toDateTime64(hour, 0, 'UTC') + 3600",
}

func newSimpleAggregateType(function, argumentType string) Type {
	return Type{SQL: "SimpleAggregateFunction(" + function + ", " + argumentType + ")"}
}

// SkipRollupQueryIDPrefix is the query id prefix of an insert whose points are already in the rollup.
const SkipRollupQueryIDPrefix = "typehouse-rolled-up-"

func (l Layout) buildRollupView() Object {
	return l.buildMaterializedView(Rollup, Points, buildRollupQuery(l.QualifiedLocalName(Points.Name), "NOT startsWith(initialQueryID(), "+QuoteLiteral(SkipRollupQueryIDPrefix)+")"))
}

// buildRollupQuery excludes NaN and points without a value.
func buildRollupQuery(points, condition string) string {
	return `WITH if(value_type = 'int', toFloat64(int_value), double_value) AS v
SELECT tenant, rollup_days AS retention_days, metric_name, series_id,
    fromUnixTimestamp64Nano(intDiv(toUnixTimestamp64Second(timestamp), 3600) * 3600000000000, 'UTC') AS hour,
    count() AS count, sum(v) AS sum, min(v) AS min, max(v) AS max, (max(timestamp), argMax(v, timestamp)) AS latest
FROM ` + points + `
WHERE rollup_days > 0 AND value_type != 'empty' AND NOT bitTest(flags, 0) AND NOT isNaN(v) AND ` + condition + `
GROUP BY tenant, rollup_days, metric_name, series_id, hour`
}
