package dashboard

import (
	"fmt"
	"strings"
)

// A queryTemplate is a text/template over a generator. Its name starts with the tool's name.
type queryTemplate struct{ name, text string }

var templatesBySignal = map[string][]queryTemplate{"traces": traceTemplates, "logs": logTemplates, "metrics": metricTemplates}

const (
	fromTimeRange = " FROM $db.{{.Table}} WHERE {{.FilterTime .Timestamp}}"
	minuteBucket  = "toStartOfInterval(toDateTime({{.Timestamp}}), INTERVAL 1 minute) AS bucket"
	rowSearch     = "SELECT {{.DefaultSelect}}" + fromTimeRange
	orderByNewest = " ORDER BY {{.Timestamp}} DESC LIMIT 200"
	podFilter     = ` AND {{.FilterEqual .ResourceStringMap "k8s.pod.name" "$pod"}}`
	methodFilter  = ` AND {{.FilterEqual .StringMap "http.request.method" "POST"}}`
	// Every status code has three digits, so a text comparison selects the same rows.
	numericFilter    = ` AND {{.FilterAbove "http.response.status_code" "399"}}`
	groupByAttribute = "SELECT count(), {{.StringMap}}['http.request.method'] AS method, " + minuteBucket + fromTimeRange + " GROUP BY method, bucket"
	rowDetails       = `SELECT {{.SelectAll}}, {{.Normalize "mapSort" .Attributes}} AS __hdx_event_attributes,
		{{.Normalize "mapSort" .ResourceAttributes}} AS __hdx_resource_attributes
		{{- if .Events}}, {{printf "%[1]s.Attributes[indexOf(%[1]s.Name, 'exception')]" .Events | .Normalize "mapSort"}} AS __hdx_events_exception_attributes,
		{{.Normalize "length" .Events}} AS __hdx_span_events, {{.Normalize "length" .Links}} AS __hdx_span_links{{end}} FROM $db.{{.Table}}
		WHERE {{.Timestamp}} = fromUnixTimestamp64Nano($rowTime) AND {{.Service}} = '$rowService' LIMIT 1`
	grafanaKeys = "SELECT DISTINCT arrayJoin(mapKeys({{.Attributes}})) AS keys" + fromTimeRange + " LIMIT 1000"

	// Grafana quotes each configured name, so its fields must be columns.
	traceColumns = `"{{.TraceID}}" AS traceID, "{{.Service}}" AS serviceName, "{{.SpanName}}" AS operationName,
		multiply(toUnixTimestamp64Nano("{{.Timestamp}}"), 0.000001) AS startTime, multiply("{{.Duration}}", 0.000001) AS duration`
	traceSearch            = "SELECT " + traceColumns + fromTimeRange + " AND {{.ParentSpanID}} = '' AND {{.Duration}} > 0"
	orderByTimeAndDuration = " ORDER BY {{.Timestamp}} DESC, {{.Duration}} DESC LIMIT 1000"
	spanChart              = "SELECT count(), {{.StatusCode}}, " + minuteBucket + fromTimeRange
	groupByStatus          = " GROUP BY {{.StatusCode}}, bucket"
	slowSpanSample         = fromTimeRange + " AND {{.Duration}} > 100000000"
	orderBySpanHash        = " ORDER BY cityHash64({{.SpanID}}) DESC LIMIT 1000"
)

var traceTemplates = []queryTemplate{
	{"Grafana: search root spans", traceSearch + orderByTimeAndDuration},
	{"Grafana: search a service", traceSearch + " AND {{.Service}} = '$service'" + orderByTimeAndDuration},
	{"Grafana: search by attribute", traceSearch + " AND {{.StringMap}}['http.request.method'] = 'POST'" + orderByTimeAndDuration},
	{"Grafana: trace by id", `{{with .TraceTimesTable}}WITH '$trace' AS __gf_trace_id,
		(SELECT min(Start) FROM $db.{{.}} WHERE TraceId = __gf_trace_id) AS __gf_trace_start,
		(SELECT max(End) + 1 FROM $db.{{.}} WHERE TraceId = __gf_trace_id) AS __gf_trace_end {{end}}
		SELECT ` + traceColumns + `, "{{.SpanID}}" AS spanID, "{{.ParentSpanID}}" AS parentSpanID,
		{{.FormatTags .Attributes}} AS tags, {{.FormatTags .ResourceAttributes}} AS serviceTags,
		arrayMap((name, timestamp, attributes) -> tuple(name, toString(toUnixTimestamp64Milli(timestamp)), {{.FormatTags "attributes"}})
		::Tuple(name String, timestamp String, fields Array(Map(String, String))), "{{.Events}}".Name, "{{.Events}}".Timestamp, "{{.Events}}".Attributes) AS logs,
		arrayMap((traceID, spanID, attributes) -> tuple(traceID, spanID, {{.FormatTags "attributes"}})
		::Tuple(traceID String, spanID String, tags Array(Map(String, String))), "{{.Links}}".TraceId, "{{.Links}}".SpanId, "{{.Links}}".Attributes) AS references,
		"{{.ScopeName}}" AS instrumentationLibraryName, "{{.ScopeVersion}}" AS instrumentationLibraryVersion, "{{.TraceState}}" AS traceState,
		if("{{.StatusCode}}" IN ('Error', 'STATUS_CODE_ERROR'), 2, 0) AS statusCode, "{{.Kind}}" AS kind,
		"{{.StatusMessage}}" AS statusMessage FROM $db.{{.Table}}
		WHERE {{if .TraceTimesTable}}traceID = __gf_trace_id AND "{{.Timestamp}}" >= __gf_trace_start AND "{{.Timestamp}}" <= __gf_trace_end
		{{else}}traceID = '$trace'{{end}}`},
	{"Grafana: span attribute keys", grafanaKeys},
	{"HyperDX: newest spans", rowSearch + orderByNewest},
	{"HyperDX: spans by minute", spanChart + groupByStatus},
	{"HyperDX: trace by id", `SELECT {{.SpanName}}, {{.Timestamp}}, {{.Duration}}, {{.SpanID}}, {{.ParentSpanID}}, {{.StatusCode}}, {{.Kind}},
		{{.Normalize "mapSort" .Attributes}}` + fromTimeRange + " AND {{.TraceID}} = '$trace'"},
	{"HyperDX: span details", rowDetails},
	{"HyperDX: spans by rare attribute", rowSearch + ` AND {{.FilterEqual .StringMap "http.request.header.x-request-id" "$request"}}` + orderByNewest},
	{"HyperDX: spans by minute, by attribute", spanChart + methodFilter + groupByStatus},
	{"HyperDX: spans by minute, by numeric attribute", spanChart + numericFilter + groupByStatus},
	{"HyperDX: spans by minute, by pod", spanChart + podFilter + groupByStatus},
	{"HyperDX: spans grouped by attribute", groupByAttribute},
	{"HyperDX: Event Deltas", "{{if .UsesPartOffsets}}WITH PartIds AS (SELECT tuple(_part, _part_offset)" + slowSpanSample + orderBySpanHash + ") {{end}}" +
		"SELECT {{.SelectAll}}" + slowSpanSample + "{{if .UsesPartOffsets}} AND indexHint((_part, _part_offset) IN PartIds){{end}}" + orderBySpanHash},
	{"HyperDX: span attribute keys", "{{.SelectKeys .Attributes}}"},
}

const (
	logPanel = `SELECT "{{.Timestamp}}" AS "timestamp", "{{.Body}}" AS "body", "{{.Severity}}" AS "level",
		{{printf "%q" .Attributes | .Normalize "mapSort"}} AS "labels", "{{.TraceID}}" AS "traceID" FROM $db.{{.Table}}
		WHERE {{if .HasTimestampTime}}{{.FilterTime "TimestampTime"}}{{else}}{{.FilterTime "timestamp"}}{{end}}`
	orderLogPanel   = " ORDER BY {{if .HasTimestampTime}}TimestampTime DESC, {{end}}timestamp DESC LIMIT 1000"
	logChart        = "SELECT count(), {{.Severity}}, " + minuteBucket + fromTimeRange
	groupBySeverity = " GROUP BY {{.Severity}}, bucket"
	wordFilter      = " AND hasToken(lower({{.Body}}), lower('Kettle'))"
)

var logTemplates = []queryTemplate{
	{"Grafana: newest logs", logPanel + orderLogPanel},
	{"Grafana: logs that contain a text", logPanel + " AND body LIKE '%kettle%'" + orderLogPanel},
	{"Grafana: logs of a trace", logPanel + " AND traceID = '$trace'" + orderLogPanel},
	{"Grafana: log attribute keys", grafanaKeys},
	{"HyperDX: newest logs", rowSearch + orderByNewest},
	{"HyperDX: log details", rowDetails},
	{"HyperDX: logs by minute", logChart + groupBySeverity},
	{"HyperDX: logs by word", rowSearch + wordFilter + orderByNewest},
	{"HyperDX: logs by minute, by word", logChart + wordFilter + groupBySeverity},
	{"HyperDX: logs by attribute", rowSearch + methodFilter + orderByNewest},
	{"HyperDX: logs by minute, by attribute", logChart + methodFilter + groupBySeverity},
	{"HyperDX: logs by minute, by numeric attribute", logChart + numericFilter + groupBySeverity},
	{"HyperDX: logs by minute, by pod", logChart + podFilter + groupBySeverity},
	{"HyperDX: logs grouped by attribute", groupByAttribute},
	{"HyperDX: log attribute keys", "{{.SelectKeys .Attributes}}"},
}

const (
	pointRange  = `{{.FilterTime "TimeUnix"}}`
	pointBucket = "toStartOfInterval(toDateTime(TimeUnix), INTERVAL 5 minute) AS bucket"
	seriesHash  = "cityHash64(mapConcat(ScopeAttributes, ResourceAttributes, Attributes)) AS AttributesHash"
	routeFilter = ` AND {{.FilterEqual "Attributes" "http.route" "/api/search"}}`
)

// buildGaugeChart averages the last value of each series in each bucket.
func buildGaugeChart(filter, group string) string {
	return `WITH Source AS (SELECT *, ` + seriesHash + ` FROM $db.otel_metrics_gauge WHERE MetricName = 'http.server.active_requests' AND ` + pointRange + filter + `),
		Bucketed AS (SELECT ` + pointBucket + `, AttributesHash, argMax(Value, TimeUnix) AS LastValue, any(ResourceAttributes) AS ResourceAttributes,
		any(Attributes) AS Attributes, any(ServiceName) AS ServiceName FROM Source GROUP BY AttributesHash, bucket)
		SELECT avg(LastValue), ` + group + ` AS series, bucket FROM Bucketed GROUP BY series, bucket`
}

// buildSumChart adds the increases of each series of a counter.
func buildSumChart(filter, group string) string {
	return `WITH Source AS (SELECT *, ` + seriesHash + `, greatest(Value - lagInFrame(toNullable(Value)) OVER (PARTITION BY AttributesHash ORDER BY TimeUnix), 0) AS Rate
		FROM $db.otel_metrics_sum WHERE MetricName = 'http.server.requests' AND ` + pointRange + filter + `),
		Bucketed AS (SELECT ` + pointBucket + `, AttributesHash, sum(Rate) AS Increase, any(ResourceAttributes) AS ResourceAttributes,
		any(Attributes) AS Attributes, any(ServiceName) AS ServiceName FROM Source GROUP BY AttributesHash, bucket)
		SELECT sum(Increase), ` + group + ` AS series, bucket FROM Bucketed GROUP BY series, bucket`
}

func buildMetricNamesQuery() string {
	var selects []string
	for _, metricType := range []string{"gauge", "sum", "histogram", "exponential_histogram", "summary"} {
		selects = append(selects, fmt.Sprintf("SELECT MetricName, '%[1]s' FROM $db.otel_metrics_%[1]s WHERE %[2]s GROUP BY MetricName", metricType, pointRange))
	}
	return "SELECT * FROM (" + strings.Join(selects, " UNION ALL ") + ")"
}

var metricTemplates = []queryTemplate{
	{"Grafana: metric names", buildMetricNamesQuery()},
	{"Grafana: attribute keys of a metric", `SELECT {{.Normalize "arraySort" "groupUniqArrayArray(mapKeys(Attributes))"}}
		FROM $db.otel_metrics_sum WHERE MetricName = 'http.server.requests' AND ` + pointRange},
	{"Grafana: gauge by attribute", "SELECT " + pointBucket + `, Attributes['http.route'] AS route, avg(Value)
		FROM $db.otel_metrics_gauge WHERE MetricName = 'http.server.active_requests' AND ` + pointRange + " GROUP BY bucket, route"},
	{"HyperDX: metric names", "SELECT DISTINCT MetricName FROM $db.otel_metrics_sum WHERE " + pointRange},
	{"HyperDX: attribute keys of a metric", `WITH sampled AS (SELECT getSubcolumn(Attributes, 'keys') AS keys FROM $db.otel_metrics_sum
		WHERE MetricName = 'http.server.requests' AND ` + pointRange + ` LIMIT 3000000)
		SELECT DISTINCT lowCardinalityKeys(arrayJoin(keys)) AS key FROM sampled LIMIT 1000`},
	{"HyperDX: gauge", buildGaugeChart("", "ServiceName")},
	{"HyperDX: gauge, last 15 minutes", buildGaugeChart(" AND TimeUnix >= fromUnixTimestamp64Milli($to - 900000)", "ServiceName")},
	{"HyperDX: gauge by attribute", buildGaugeChart(routeFilter, "Attributes['http.request.method']")},
	{"HyperDX: gauge by pod", buildGaugeChart(` AND {{.FilterEqual "ResourceAttributes" "k8s.pod.name" "$pod"}}`, "Attributes['http.route']")},
	{"HyperDX: counter by attribute", buildSumChart(routeFilter, "Attributes['http.response.status_code']")},
	{"HyperDX: histogram by attribute", "SELECT " + pointBucket + `, Attributes['http.request.method'] AS method, ExplicitBounds, sumForEach(BucketCounts)
		FROM $db.otel_metrics_histogram WHERE MetricName = 'http.server.request.duration' AND ` + pointRange + " GROUP BY bucket, method, ExplicitBounds"},
}
