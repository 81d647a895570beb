package exporter

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// A round trip cannot detect two columns that are swapped in both the encoder and the decoder, so this test uses SQL.
func TestEachFieldIsInTheColumnOfItsName(t *testing.T) {
	data := newFullData()
	db := requireRoundTrip(t, data)
	// assertRowExists requires a row where each column, by name, holds the value after it.
	assertRowExists := func(table string, pairs ...any) {
		t.Helper()
		var conditions []string
		for i := 0; i < len(pairs); i += 2 {
			column := pairs[i].(string)
			switch {
			case strings.Contains(column, "timestamp"):
				column = "toUnixTimestamp64Nano(" + column + ")"
				pairs[i+1] = fmt.Sprintf("%d", pairs[i+1])
			case strings.Contains(column, "_id"):
				column = "lower(hex(" + column + "))"
			}
			conditions = append(conditions, fmt.Sprintf("%s = '%v'", column, pairs[i+1]))
			if !assert.Positive(t, db.countRows("db."+table+" WHERE "+strings.Join(conditions, " AND ")), "%s.%s", table, column) {
				return
			}
		}
	}

	rs := data.Traces[0].ResourceSpans().At(0)
	ss := rs.ScopeSpans().At(0)
	span := ss.Spans().At(0)
	event, link := span.Events().At(0), span.Links().At(0)
	assertRowExists("spans", "span_id", span.SpanID(), "trace_id", span.TraceID(), "parent_span_id", span.ParentSpanID(),
		"timestamp", span.StartTimestamp(), "span_name", span.Name(), "trace_state", span.TraceState().AsRaw(),
		"flags", span.Flags(), "kind", int32(span.Kind()), "status_code", int32(span.Status().Code()), "status_message", span.Status().Message(),
		"dropped_attributes_count", span.DroppedAttributesCount(), "dropped_events_count", span.DroppedEventsCount(),
		"dropped_links_count", span.DroppedLinksCount(), "events.name[1]", event.Name(), "events.timestamp[1]", event.Timestamp(),
		"links.span_id[1]", link.SpanID(), "links.flags[1]", link.Flags(), "links.trace_state[1]", link.TraceState().AsRaw(),
		"resource_schema_url", rs.SchemaUrl(), "resource_dropped_attributes_count", rs.Resource().DroppedAttributesCount(),
		"scope_name", ss.Scope().Name(), "scope_version", ss.Scope().Version(), "scope_schema_url", ss.SchemaUrl())

	record := data.Logs[0].ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
	assertRowExists("logs", "span_id", record.SpanID(), "timestamp", record.Timestamp(), "observed_timestamp", record.ObservedTimestamp(),
		"flags", uint32(record.Flags()), "severity_number", int32(record.SeverityNumber()), "severity_text", record.SeverityText(),
		"event_name", record.EventName())

	for _, m := range data.Metrics[0].ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
		assertRowExists("metric_series", "metric_name", m.Name(), "unit", m.Unit(), "description", m.Description(),
			"replace(toString(metric_type), '_', '')", strings.ToLower(m.Type().String()))
		switch m.Type() {
		case pmetric.MetricTypeHistogram:
			p := m.Histogram().DataPoints().At(0)
			assertRowExists("metric_histograms", "timestamp", p.Timestamp(), "start_timestamp", p.StartTimestamp(),
				"count", p.Count(), "sum", p.Sum(), "min", p.Min(), "max", p.Max())
		case pmetric.MetricTypeExponentialHistogram:
			p := m.ExponentialHistogram().DataPoints().At(0)
			assertRowExists("metric_exponential_histograms", "scale", p.Scale(), "zero_count", p.ZeroCount(), "zero_threshold", p.ZeroThreshold(),
				"positive_offset", p.Positive().Offset(), "negative_bucket_counts[1]", p.Negative().BucketCounts().At(0))
		case pmetric.MetricTypeSummary:
			q := m.Summary().DataPoints().At(0).QuantileValues().At(0)
			assertRowExists("metric_summaries", "quantiles.quantile[1]", q.Quantile(), "quantiles.value[1]", q.Value())
		}
	}
}
