package schema

import (
	"fmt"
	"slices"
	"strings"
)

// seriesMapColumns are the Maps that a metric view builds once for each series.
var seriesMapColumns = []string{"resource_map", "scope_map", "point_map"}

// rewriteMetricJoin returns v, a view of migration 6, with a faster join and the same rows.
//
// The server pushes a filter on a series' attributes below an INNER join, but not below a SEMI join,
// so LIMIT BY removes the rows of a series' other days instead. The Maps have String keys until
// after the join, which copies a LowCardinality array several times more slowly.
func (l Layout) rewriteMetricJoin(v contribView) contribView {
	const key = "tenant, metric_name, series_id"
	source := l.mapMetricViewSources()[v.name]
	columns := []string{
		key, "resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url",
		"service_name, description, unit, temporality, is_monotonic",
	}
	for i, expression := range []string{buildStringMap("resource_"), buildMapFromJSON("scope_attributes"), buildStringMap("")} {
		columns = append(columns, strings.Replace(expression, stringMapSQL, "Map(String, String)", 1)+" AS "+seriesMapColumns[i])
	}
	v.from = fmt.Sprintf("%s AS points\nALL INNER JOIN (\n    SELECT %s\n    FROM %s WHERE metric_type = '%s' LIMIT 1 BY %s\n) AS series USING (%[5]s)",
		l.QualifiedLocalName(source.points.Name), strings.Join(columns, ",\n        "), l.QualifiedLocalName(Series.Name), source.metricType, key)
	v.columns = slices.Clone(v.columns)
	for i, c := range v.columns {
		if slices.Contains(seriesMapColumns, c.expression) || isLowCardinalityString(Series, c) {
			v.columns[i].expression = "CAST(" + c.expression + ", " + QuoteLiteral(c.sqlType) + ")"
		}
	}
	return v
}

// metricViewSource is the metric_type and the point table of a metric view.
type metricViewSource struct {
	metricType string
	points     *Table
}

func (l Layout) mapMetricViewSources() map[string]metricViewSource {
	return map[string]metricViewSource{
		l.Views.Gauge:                {"gauge", Points},
		l.Views.Sum:                  {"sum", Points},
		l.Views.Histogram:            {"histogram", Histograms},
		l.Views.ExponentialHistogram: {"exponential_histogram", ExponentialHistograms},
		l.Views.Summary:              {"summary", Summaries},
	}
}
