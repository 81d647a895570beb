package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"strings"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func init() {
	registerBenchmark("search", benchmark{"latency of equivalent SQL queries on Typehouse's and contrib's schemas", defineSearch})
}

// A searchQuery is one search in the idiomatic SQL of each schema. $value is replaced by the result
// of valueSQL, which runs on contrib's tables.
type searchQuery struct {
	name                               string
	minSpeedup                         float64
	typehouseSQL, contribSQL, valueSQL string
}

const (
	typehouseSpansSQL = "SELECT count(), sum(duration_ns) FROM otel.spans WHERE "
	contribSpansSQL   = "SELECT count(), sum(Duration) FROM otel.otel_traces WHERE "
	typehouseLogsSQL  = "SELECT count(), sum(severity_number) FROM otel.logs WHERE "
	contribLogsSQL    = "SELECT count(), sum(SeverityNumber) FROM otel.otel_logs WHERE "

	contribPointTables = "merge(otel, '^otel_metrics_')"
	// largestMetricSQL selects the metric with the most points.
	largestMetricSQL = "SELECT MetricName FROM otel.otel_metrics_sum WHERE notEmpty(Attributes) GROUP BY ALL ORDER BY count() DESC, MetricName LIMIT 1"
)

func newSpanAttributeQuery(name, key, value, valueSQL string) searchQuery {
	predicate := fmt.Sprintf("['%s'] = '%s'", key, value)
	return searchQuery{name, 1, typehouseSpansSQL + "attr_str" + predicate, contribSpansSQL + "SpanAttributes" + predicate, valueSQL}
}

func newLogTokenQuery(name, token, valueSQL string) searchQuery {
	return searchQuery{name, 1, typehouseLogsSQL + "hasToken(lower(body), '" + token + "')", contribLogsSQL + "hasToken(lower(Body), '" + token + "')", valueSQL}
}

var searchQueries = map[otlptest.Signal][]searchQuery{
	otlptest.Traces: {
		{
			"numeric attribute", 4, typehouseSpansSQL + "attr_int['http.response.status_code'] >= 500",
			contribSpansSQL + "toInt64OrZero(SpanAttributes['http.response.status_code']) >= 500", "",
		},
		{
			"trace by id", 1,
			"SELECT timestamp, lower(hex(span_id)), service_name, span_name, attr_str['url.path'], duration_ns FROM otel.spans WHERE trace_id = unhex('$value')",
			"SELECT Timestamp, SpanId, ServiceName, SpanName, SpanAttributes['url.path'], Duration FROM otel.otel_traces WHERE TraceId = '$value'",
			"SELECT argMin(TraceId, cityHash64(TraceId)) FROM otel.otel_traces",
		},
		newSpanAttributeQuery("common string attribute", "http.request.method", "POST", ""),
		newSpanAttributeQuery("rare string attribute", "http.request.header.x-request-id", "$value",
			"SELECT max(SpanAttributes['http.request.header.x-request-id']) FROM otel.otel_traces"),
		{
			"resource attribute", 1, typehouseSpansSQL + "resource_str['k8s.pod.name'] = '$value'", contribSpansSQL + "ResourceAttributes['k8s.pod.name'] = '$value'",
			"SELECT max(ResourceAttributes['k8s.pod.name']) FROM otel.otel_traces",
		},
	},
	otlptest.Logs: {
		newLogTokenQuery("common word in logs", "kettle", ""),
		newLogTokenQuery("rare word in logs", "$value", `SELECT max(extract(Body, '-([0-9a-f]{12}) placed')) FROM otel.otel_logs`),
	},
	otlptest.Metrics: {
		{"metric names", 10, "SELECT DISTINCT metric_name FROM otel.metric_meta", "SELECT DISTINCT MetricName FROM " + contribPointTables, ""},
		{
			"tag keys of a metric", 10, "SELECT DISTINCT tag_key FROM otel.metric_meta WHERE has_tag AND metric_name = '$value'",
			"SELECT DISTINCT arrayJoin(mapKeys(Attributes)) FROM otel.otel_metrics_sum WHERE MetricName = '$value'", largestMetricSQL,
		},
		{
			"values of a tag", 10, "SELECT DISTINCT tag_value FROM otel.metric_meta_values WHERE (metric_name, tag_key) = $value",
			"SELECT DISTINCT Attributes[$value.2] FROM otel.otel_metrics_sum WHERE MetricName = $value.1 AND mapContains(Attributes, $value.2)",
			"SELECT (any(MetricName), max(mapKeys(Attributes)[1])) FROM otel.otel_metrics_sum WHERE MetricName = (" + largestMetricSQL + ")",
		},
	},
}

func defineSearch(flags *flag.FlagSet) func(context.Context) error {
	b := newQueryBenchmark(flags, "10M spans, 40M points and 10M log records")
	return func(ctx context.Context) error {
		printMarkdownRow(os.Stdout, []string{"Query", "Items", "Typehouse, ms", "Contrib, ms", "Speedup", "Target"})
		fmt.Println("|---|---|---|---|---|---|")
		defaultItemCounts := map[otlptest.Signal]int{otlptest.Traces: 10_000_000, otlptest.Metrics: 40_000_000, otlptest.Logs: 10_000_000}
		return b.forEachSignal(ctx, defaultItemCounts, func(ctx context.Context) error {
			for _, q := range searchQueries[b.base.signal] {
				if err := q.measureLatency(ctx, b); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func (q searchQuery) measureLatency(ctx context.Context, b *queryBenchmark) (err error) {
	var value string
	if q.valueSQL != "" {
		if value, err = b.testbeds[contrib].server.Query(ctx, q.valueSQL); err != nil {
			return err
		}
	}
	substituteValue := strings.NewReplacer("$value", value).Replace
	typehouseMillis, contribMillis, err := b.compareQuery(ctx, q.name, substituteValue(q.typehouseSQL), substituteValue(q.contribSQL))
	if err == nil {
		printMarkdownRow(os.Stdout, []string{
			q.name, fmt.Sprint(b.base.itemCount), fmt.Sprintf("%.1f", typehouseMillis), fmt.Sprintf("%.1f", contribMillis),
			fmt.Sprintf("%.2f", contribMillis/typehouseMillis), fmt.Sprintf("%g, %s", q.minSpeedup, formatTargetStatus(contribMillis/typehouseMillis >= q.minSpeedup)),
		})
	}
	return err
}
