package schema

import (
	"fmt"
	"slices"
	"strings"
)

// ViewNames has the names of the views that emulate contrib's tables. The zero
// value disables the views.
type ViewNames struct {
	Traces, Logs                                         string
	Gauge, Sum, Histogram, ExponentialHistogram, Summary string
}

// DefaultViewNames are the default table names of contrib's exporter.
var DefaultViewNames = ViewNames{
	Traces: "otel_traces", Logs: "otel_logs",
	Gauge: "otel_metrics_gauge", Sum: "otel_metrics_sum", Histogram: "otel_metrics_histogram",
	ExponentialHistogram: "otel_metrics_exponential_histogram", Summary: "otel_metrics_summary",
}

// List returns the name of every view, including <traces>_trace_id_ts.
func (n ViewNames) List() []string {
	var names []string
	for _, v := range (Layout{Views: n}).buildContribViews() {
		names = append(names, v.name)
	}
	return names
}

// viewColumn is a column of a view. The view converts expression to sqlType.
type viewColumn struct{ name, sqlType, expression string }

// contribView is a view with the columns of one of contrib's tables.
type contribView struct {
	name    string
	columns []viewColumn
	// SELECT * omits hiddenColumns, and aliasColumns, whose expressions refer to the view's columns.
	hiddenColumns, aliasColumns []viewColumn
	// table is set if the view exposes that table's promoted columns.
	table *Table
	// from is the text of the query after FROM.
	from string
	// signatureColumn is a column that the table had in every release of contrib's exporter.
	signatureColumn string
	// settings follow viewSettings in the query's SETTINGS clause.
	settings []string
	// comment is OwnershipComment if empty.
	comment string
}

const (
	dateTime64SQL     = "DateTime64(9)"
	stringSQL         = "String"
	lowCardinalitySQL = "LowCardinality(String)"
)

var tenantColumn = viewColumn{"tenant", lowCardinalitySQL, "tenant"}

func formatArrayType(sqlType string) string { return "Array(" + sqlType + ")" }

// sessionTimezoneExpr replaces timezone(), which is not a constant in a distributed query.
const sessionTimezoneExpr = "timezoneOf(toDateTime(0))"

// convertToSessionTimezone makes time display as a column without a time zone does.
// The view's implicit conversion treats the two types as equal, and would keep UTC.
// In a UTC session the condition is constant-folded, so a descending ORDER BY can
// skip old granules. The converted time is the first branch, which sets the result type.
func convertToSessionTimezone(time string) string {
	return fmt.Sprintf("if(%[2]s != 'UTC', toTimeZone(%[1]s, %[2]s), %[1]s)", time, sessionTimezoneExpr)
}

// convertToDateTime clamps time to one second below the maximum DateTime, so that
// neither the value nor the second that Grafana adds overflows.
func convertToDateTime(time string) string {
	return "toDateTime(least(toUnixTimestamp64Second(" + time + "), 4294967294))"
}

func (l Layout) buildContribViews() []contribView {
	if l.Views == (ViewNames{}) {
		return nil
	}
	return append([]contribView{l.buildTracesView(), l.buildTraceTimesView(), l.buildLogsView()}, l.buildMetricViews()...)
}

func (l Layout) buildTracesView() contribView {
	return contribView{name: l.Views.Traces, signatureColumn: "SpanName", table: Spans, from: l.QualifiedLocalName(Spans.Name), columns: append([]viewColumn{
		{"Timestamp", dateTime64SQL, convertToSessionTimezone("timestamp")},
		{"TraceId", stringSQL, formatHexID("trace_id")},
		{"SpanId", stringSQL, formatHexID("span_id")},
		{"ParentSpanId", stringSQL, formatHexID("parent_span_id")},
		{"TraceState", stringSQL, "trace_state"},
		{"SpanName", lowCardinalitySQL, "span_name"},
		{"SpanKind", lowCardinalitySQL, formatEnum("toLowCardinality(kind)", kindNames...)},
		{"ServiceName", lowCardinalitySQL, "service_name"},
		{"ResourceAttributes", stringMapSQL, l.buildMapExpression(Spans, resourceMap)},
		{"ScopeName", stringSQL, "scope_name"},
		{"ScopeVersion", stringSQL, "scope_version"},
		{"SpanAttributes", stringMapSQL, l.buildMapExpression(Spans, recordMap)},
		{"Duration", "UInt64", "duration_ns"},
		{"StatusCode", lowCardinalitySQL, formatEnum("toLowCardinality(status_code)", statusNames...)},
		{"StatusMessage", stringSQL, "status_message"},
		{"Events.Timestamp", formatArrayType(dateTime64SQL), buildArrayMap(convertToSessionTimezone, "events.timestamp")},
		{"Events.Name", formatArrayType(lowCardinalitySQL), "events.name"},
		{"Events.Attributes", formatArrayType(stringMapSQL), buildEventMaps()},
		{"Links.TraceId", formatArrayType(stringSQL), buildArrayMap(formatHexID, "links.trace_id")},
		{"Links.SpanId", formatArrayType(stringSQL), buildArrayMap(formatHexID, "links.span_id")},
		{"Links.TraceState", formatArrayType(stringSQL), "links.trace_state"},
		{"Links.Attributes", formatArrayType(stringMapSQL), buildArrayMap(buildMapFromJSON, "links.attributes")},
		tenantColumn,
	}, l.buildPromotedViewColumns(Spans)...)}
}

func buildArrayMap(convert func(string) string, array string) string {
	return "arrayMap(_e -> " + convert("_e") + ", " + array + ")"
}

// buildTraceTimesView sets End to the start of the trace's last span, as contrib does.
func (l Layout) buildTraceTimesView() contribView {
	return contribView{
		name: l.Views.Traces + "_trace_id_ts", signatureColumn: "Start",
		from: l.QualifiedLocalName(Spans.Name) + "\nWHERE notEmpty(trace_id)\nGROUP BY TraceId, tenant",
		columns: []viewColumn{
			{"TraceId", stringSQL, formatHexID("trace_id")},
			{"Start", "DateTime", convertToDateTime("min(timestamp)")},
			{"End", "DateTime", convertToDateTime("max(timestamp)")},
			tenantColumn,
		},
	}
}

func (l Layout) buildLogsView() contribView {
	resources := l.buildMapExpression(Logs, resourceMap)
	columns := []viewColumn{
		{"Timestamp", dateTime64SQL, convertToSessionTimezone("timestamp")},
		{"TraceId", stringSQL, formatHexID("trace_id")},
		{"SpanId", stringSQL, formatHexID("span_id")},
		{"TraceFlags", "UInt8", "toUInt8(flags)"},
		{"SeverityText", lowCardinalitySQL, "severity_text"},
		{"SeverityNumber", "UInt8", "toUInt8(severity_number)"},
		{"ServiceName", lowCardinalitySQL, "service_name"},
		{"Body", stringSQL, "body"},
		{"ResourceSchemaUrl", lowCardinalitySQL, "resource_schema_url"},
		{"ResourceAttributes", stringMapSQL, resources},
		{"ScopeSchemaUrl", lowCardinalitySQL, "scope_schema_url"},
		{"ScopeName", stringSQL, "scope_name"},
		{"ScopeVersion", lowCardinalitySQL, "scope_version"},
		{"ScopeAttributes", stringMapSQL, buildMapFromJSON("scope_attributes")},
		{"LogAttributes", stringMapSQL, l.buildMapExpression(Logs, recordMap)},
		{"EventName", stringSQL, "event_name"},
	}
	for _, key := range []string{
		"k8s.cluster.name", "k8s.container.name", "k8s.deployment.name", "k8s.namespace.name",
		"k8s.node.name", "k8s.pod.name", "k8s.pod.uid", "deployment.environment.name",
	} {
		columns = append(columns, viewColumn{materializedPrefix + key, lowCardinalitySQL, formatResourceAttribute(key)})
	}
	// Dashboards for earlier releases of contrib's exporter filter on TimestampTime.
	columns = append(columns, viewColumn{timestampTimeColumn, "DateTime", "toDateTime(timestamp, " + sessionTimezoneExpr + ")"}, tenantColumn)
	return contribView{name: l.Views.Logs, signatureColumn: "Body", table: Logs, from: l.QualifiedLocalName(Logs.Name), columns: append(columns, l.buildPromotedViewColumns(Logs)...)}
}

// formatResourceAttribute builds the view's map only for a non-string value. It avoids
// formatAttribute, which costs 1 ms of planning per column in every query of the view.
func formatResourceAttribute(key string) string {
	const otherKeys = "arrayConcat(resource_int_attributes.key, resource_double_attributes.key, resource_bool_attributes.key, resource_complex_attributes.key)"
	return fmt.Sprintf("if(has(%s, %[2]s), ResourceAttributes[%[2]s], resource_str[%[2]s])", otherKeys, QuoteLiteral(key))
}

const (
	materializedPrefix  = "__otel_materialized_"
	timestampTimeColumn = "TimestampTime"
)

func (l Layout) buildMetricViews() []contribView {
	buildNumber := func(kind, integer, double string) string {
		return fmt.Sprintf("if(%s = 'int', toFloat64(%s), %s)", kind, integer, double)
	}
	// Contrib formats an all-zero id as zeros in an exemplar, but as "" in a span.
	formatHex := func(id string) string { return "lower(hex(" + id + "))" }
	var (
		flags           = []viewColumn{{"Flags", "UInt32", "flags"}}
		value           = []viewColumn{{"Value", "Float64", buildNumber("value_type", "int_value", "double_value")}}
		countAndSum     = []viewColumn{{"Count", "UInt64", "count"}, {"Sum", "Float64", "ifNull(sum, 0)"}}
		minAndMax       = []viewColumn{{"Min", "Float64", "ifNull(min, 0)"}, {"Max", "Float64", "ifNull(max, 0)"}}
		temporality     = []viewColumn{{"AggregationTemporality", "Int32", "temporality"}}
		exemplarColumns = []viewColumn{
			{"Exemplars.FilteredAttributes", formatArrayType(stringMapSQL), buildArrayMap(buildMapFromJSON, "exemplars.attributes")},
			{"Exemplars.TimeUnix", formatArrayType(dateTime64SQL), buildArrayMap(convertToSessionTimezone, "exemplars.timestamp")},
			{"Exemplars.Value", formatArrayType("Float64"),
				"arrayMap((_t, _i, _d) -> " + buildNumber("_t", "_i", "_d") + ", exemplars.value_type, exemplars.int_value, exemplars.double_value)"},
			{"Exemplars.SpanId", formatArrayType(stringSQL), buildArrayMap(formatHex, "exemplars.span_id")},
			{"Exemplars.TraceId", formatArrayType(stringSQL), buildArrayMap(formatHex, "exemplars.trace_id")},
		}
	)
	return []contribView{
		l.buildMetricView(l.Views.Gauge, "gauge", Points, value, flags, exemplarColumns),
		l.buildMetricView(l.Views.Sum, "sum", Points, value, flags, exemplarColumns, temporality, []viewColumn{{"IsMonotonic", "Bool", "is_monotonic"}}),
		l.buildMetricView(l.Views.Histogram, "histogram", Histograms, countAndSum, []viewColumn{
			{"BucketCounts", formatArrayType("UInt64"), "bucket_counts"},
			{"ExplicitBounds", formatArrayType("Float64"), "explicit_bounds"},
		}, exemplarColumns, flags, minAndMax, temporality),
		l.buildMetricView(l.Views.ExponentialHistogram, "exponential_histogram", ExponentialHistograms, countAndSum, []viewColumn{
			{"Scale", "Int32", "scale"},
			{"ZeroCount", "UInt64", "zero_count"},
			{"PositiveOffset", "Int32", "positive_offset"},
			{"PositiveBucketCounts", formatArrayType("UInt64"), "positive_bucket_counts"},
			{"NegativeOffset", "Int32", "negative_offset"},
			{"NegativeBucketCounts", formatArrayType("UInt64"), "negative_bucket_counts"},
		}, exemplarColumns, flags, minAndMax, temporality),
		l.buildMetricView(l.Views.Summary, "summary", Summaries, countAndSum, []viewColumn{
			{"ValueAtQuantiles.Quantile", formatArrayType("Float64"), "quantiles.quantile"},
			{"ValueAtQuantiles.Value", formatArrayType("Float64"), "quantiles.value"},
		}, flags),
	}
}

// buildMetricView builds maps once per series, not per point. The join is SEMI
// because a series has one row per day, and gauges and sums share a table.
func (l Layout) buildMetricView(name, metricType string, points *Table, typeColumns ...[]viewColumn) contribView {
	const key = "tenant, metric_name, series_id"
	series := strings.Join([]string{
		key, "resource_schema_url, scope_name, scope_version, scope_dropped_attributes_count, scope_schema_url",
		"service_name, description, unit, temporality, is_monotonic",
		buildStringMap("resource_") + " AS resource_map", buildMapFromJSON("scope_attributes") + " AS scope_map", buildStringMap("") + " AS point_map",
	}, ",\n        ")
	return contribView{
		name: name, signatureColumn: "MetricName",
		from: fmt.Sprintf("%s AS points\nSEMI LEFT JOIN (\n    SELECT %s\n    FROM %s WHERE metric_type = '%s'\n) AS series USING (%s)",
			l.QualifiedLocalName(points.Name), series, l.QualifiedLocalName(Series.Name), metricType, key),
		columns: slices.Concat([]viewColumn{
			{"ResourceAttributes", stringMapSQL, "resource_map"},
			{"ResourceSchemaUrl", stringSQL, "resource_schema_url"},
			{"ScopeName", stringSQL, "scope_name"},
			{"ScopeVersion", stringSQL, "scope_version"},
			{"ScopeAttributes", stringMapSQL, "scope_map"},
			{"ScopeDroppedAttrCount", "UInt32", "scope_dropped_attributes_count"},
			{"ScopeSchemaUrl", stringSQL, "scope_schema_url"},
			{"ServiceName", lowCardinalitySQL, "service_name"},
			{"MetricName", lowCardinalitySQL, "metric_name"},
			{"MetricDescription", stringSQL, "description"},
			{"MetricUnit", stringSQL, "unit"},
			{"Attributes", stringMapSQL, "point_map"},
			{"StartTimeUnix", dateTime64SQL, convertToSessionTimezone("start_timestamp")},
			{"TimeUnix", dateTime64SQL, convertToSessionTimezone("timestamp")},
		}, slices.Concat(typeColumns...), []viewColumn{tenantColumn}),
	}
}
