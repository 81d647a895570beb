package schema

import (
	"fmt"
	"slices"
	"strings"
)

var (
	metricNameGroup = ColumnGroup{MetricNamePart, []Column{{Name: "metric_name", Type: lowCardinalityType}}}
	seriesIDColumn  = Column{Name: "series_id", Type: uint64Type}
	valueTypeColumn = Column{Name: "value_type", Type: newEnumType("empty", "int", "double")}

	exemplarsColumn = Column{Name: "exemplars", Type: newTupleArrayType(
		Column{Name: "timestamp", Type: dateTime64Type},
		valueTypeColumn,
		Column{Name: "int_value", Type: int64Type},
		Column{Name: "double_value", Type: float64Type},
		Column{Name: "trace_id", Type: traceIDType},
		Column{Name: "span_id", Type: spanIDType},
		Column{Name: "attributes", Type: stringType},
	)}

	distributionColumns = []Column{
		{Name: "count", Type: uint64Type, Codec: deltaCodec},
		{Name: "sum", Type: nullableFloat64Type},
		{Name: "min", Type: nullableFloat64Type},
		{Name: "max", Type: nullableFloat64Type},
	}
)

// WeekStartExpr returns SQL for the Monday of a Date32's week. toMonday returns a
// Date, which overflows before 1970 and after 2149.
func WeekStartExpr(day string) string { return fmt.Sprintf("(%[1]s - (toDayOfWeek(%[1]s) - 1))", day) }

// buildWeekExpiryExpr returns SQL for one day after the end of monday's week. The TTL of
// series and meta rows starts then, so that they expire after every point of that week.
func buildWeekExpiryExpr(monday string) string { return monday + " + 8" }

// Series has the attributes and metadata of each series, in one row per day on which
// the series has a point.
var Series = &Table{
	Name: "metric_series",
	Groups: []ColumnGroup{{SeriesOwnerPart, ownerColumns}, resourceGroup, scopeGroup, metricNameGroup,
		{MetricPart, []Column{
			{Name: "metric_type", Type: newEnumType("empty", "gauge", "sum", "histogram", "exponential_histogram", "summary")},
			{Name: "unit", Type: lowCardinalityType},
			{Name: "description", Type: lowCardinalityType},
			{Name: "temporality", Type: int32Type},
			{Name: "is_monotonic", Type: boolType},
			{Name: "metadata", Type: stringType},
			{Name: "record_meta", Type: boolType},
		}},
		{SeriesPart, append([]Column{{Name: "day", Type: date32Type}, seriesIDColumn}, newAttributeColumns("", stringType)...)},
	},
	Aliases:      newAttributeMapAliases(),
	AddedAliases: newAddedAliases(),
	Variant:      "Replacing",
	PartitionBy:  "(retention_days, " + WeekStartExpr("day") + ")",
	OrderBy:      "(tenant, metric_name, series_id, day)",
	ShardBy:      "series_id",
	TTLBaseExpr:  buildWeekExpiryExpr(WeekStartExpr("day")),
}

// Points holds the points of gauges and sums.
var Points = newPointTable("metric_points", PointPart, []Column{
	valueTypeColumn,
	{Name: "int_value", Type: int64Type, Codec: deltaCodec},
	{Name: "double_value", Type: float64Type},
	{Name: "rollup_days", Type: uint16Type},
	exemplarsColumn,
}, Column{
	// Flag 1 is NoRecordedValue.
	Name:  "value",
	Alias: "multiIf(bitTest(flags, 0), NULL, value_type = 'int', toFloat64(int_value), value_type = 'double', double_value, NULL)",
})

// Histograms holds the points of explicit-bucket histograms.
var Histograms = newPointTable("metric_histograms", HistogramPart, slices.Concat(distributionColumns, []Column{
	{Name: "bucket_counts", Type: newArrayType(uint64Type)},
	{Name: "explicit_bounds", Type: newArrayType(float64Type)},
	exemplarsColumn,
}))

// ExponentialHistograms holds the points of exponential histograms.
var ExponentialHistograms = newPointTable("metric_exponential_histograms", ExponentialHistogramPart, slices.Concat(distributionColumns, []Column{
	{Name: "scale", Type: int32Type},
	{Name: "zero_count", Type: uint64Type},
	{Name: "zero_threshold", Type: float64Type},
	{Name: "positive_offset", Type: int32Type},
	{Name: "positive_bucket_counts", Type: newArrayType(uint64Type)},
	{Name: "negative_offset", Type: int32Type},
	{Name: "negative_bucket_counts", Type: newArrayType(uint64Type)},
	exemplarsColumn,
}))

// Summaries holds the points of summaries.
var Summaries = newPointTable("metric_summaries", SummaryPart, []Column{
	{Name: "count", Type: uint64Type, Codec: deltaCodec},
	{Name: "sum", Type: float64Type},
	{Name: "quantiles", Type: newTupleArrayType(Column{Name: "quantile", Type: float64Type}, Column{Name: "value", Type: float64Type})},
})

func newPointTable(name string, rowPart Part, values []Column, aliases ...Column) *Table {
	commonColumns := []Column{
		timestampColumn,
		seriesIDColumn,
		{Name: "start_timestamp", Type: dateTime64Type, Codec: deltaCodec},
		{Name: "flags", Type: uint32Type},
	}
	return &Table{
		Name:        name,
		Groups:      []ColumnGroup{ownerGroup, metricNameGroup, {rowPart, slices.Concat(commonColumns, values, []Column{exactTimesColumn})}},
		Aliases:     aliases,
		PartitionBy: dailyPartitionKey,
		OrderBy:     "(tenant, metric_name, series_id, timestamp)",
		ShardBy:     "series_id",
		TTLBaseExpr: timestampTTLBase,
		// Parts of points are so small that every merge includes the largest.
		MergeSelectorBase: 20,
		// Series from one scrape have equal timestamps in different granules, which a larger block compresses.
		Settings: []string{"min_compress_block_size = 262144"},
	}
}

// MetricsView is the name of the view that joins each point to its series.
const MetricsView = "metrics"

// buildMetricsViewQuery joins with ANY because a series has a row for each day. The view
// evaluates each of computedColumns on the series side of the join.
func (l Layout) buildMetricsViewQuery(computedColumns ...Column) string {
	const nullFloat = "CAST(NULL, 'Nullable(Float64)')"
	var points []string
	for _, t := range PointTables {
		values := nullFloat + " AS value, CAST(NULL, 'Nullable(Int64)') AS int_value, " +
			"if(bitTest(flags, 0), NULL, p.count) AS count, if(bitTest(flags, 0), NULL, p.sum) AS sum"
		if t == Points {
			values = "value, if(value_type = 'int' AND NOT bitTest(flags, 0), p.int_value, NULL) AS int_value, " +
				"CAST(NULL, 'Nullable(UInt64)') AS count, " + nullFloat + " AS sum"
		}
		points = append(points, fmt.Sprintf("    SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, %s FROM %s AS p",
			values, l.QualifiedLocalName(t.Name)))
	}
	series := []string{"metric_type", "unit", "description", "temporality", "is_monotonic", "service_name", "scope_name", "scope_version"}
	for _, alias := range Series.Aliases {
		series = append(series, alias.Name)
	}
	seriesExpressions := slices.Clone(series)
	for _, c := range computedColumns {
		series, seriesExpressions = append(series, c.Name), append(seriesExpressions, c.Alias+" AS "+c.Name)
	}
	return fmt.Sprintf(`SELECT tenant, metric_name, series_id, timestamp, start_timestamp, flags, value, int_value, count, sum,
    %[1]s
FROM (
%[2]s
) AS points
ANY LEFT JOIN (SELECT tenant, metric_name, series_id, %[4]s FROM %[3]s) AS series
USING (tenant, metric_name, series_id)`, strings.Join(series, ", "), strings.Join(points, "\n    UNION ALL\n"), l.QualifiedLocalName(Series.Name), strings.Join(seriesExpressions, ", "))
}
