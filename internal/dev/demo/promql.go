package main

import (
	"fmt"
	"iter"
	"math/rand/v2"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

const (
	latencyBuckets = "http_server_request_duration_seconds_bucket"
	latencyQuery   = "histogram_quantile(0.95, sum by (job, le) (rate(" + latencyBuckets + "[1h])))"
)

func (d *demo) formatPrometheusURL() string {
	return "http://" + devserver.FormatLoopbackAddr(d.queryPort) + "/prometheus"
}

// formatPromQLExamples returns curl commands for the p95 latency of each service, and for exemplars.
func (d *demo) formatPromQLExamples() string {
	const format = "curl %s/api/v1/%s --data-urlencode 'query=%s'"
	return fmt.Sprintf(format+"\n  "+format, d.formatPrometheusURL(), "query", latencyQuery,
		d.formatPrometheusURL(), "query_exemplars", latencyBuckets+`{http_response_status_code="500"}`)
}

func getServiceName(resource pcommon.Resource) string {
	name, _ := resource.Attributes().Get("service.name")
	return name.AsString()
}

// linkExemplars replaces the random ids of each exemplar with those of a span of the
// same service. It removes the exemplars of a service that has no span.
func linkExemplars(metrics pmetric.Metrics, traces ptrace.Traces) {
	spansByService := map[string][]ptrace.Span{}
	for _, resourceSpans := range traces.ResourceSpans().All() {
		service := getServiceName(resourceSpans.Resource())
		for _, scopeSpans := range resourceSpans.ScopeSpans().All() {
			for _, span := range scopeSpans.Spans().All() {
				spansByService[service] = append(spansByService[service], span)
			}
		}
	}
	for _, resourceMetrics := range metrics.ResourceMetrics().All() {
		spans := spansByService[getServiceName(resourceMetrics.Resource())]
		for point := range iterateHistogramPoints(resourceMetrics) {
			point.Exemplars().RemoveIf(func(pmetric.Exemplar) bool { return len(spans) == 0 })
			for _, exemplar := range point.Exemplars().All() {
				span := spans[rand.IntN(len(spans))]
				exemplar.SetTraceID(span.TraceID())
				exemplar.SetSpanID(span.SpanID())
			}
		}
	}
}

// iterateHistogramPoints yields the only points for which the workload generates exemplars.
func iterateHistogramPoints(resourceMetrics pmetric.ResourceMetrics) iter.Seq[pmetric.HistogramDataPoint] {
	return func(yield func(pmetric.HistogramDataPoint) bool) {
		for _, scopeMetrics := range resourceMetrics.ScopeMetrics().All() {
			for _, metric := range scopeMetrics.Metrics().All() {
				if metric.Type() != pmetric.MetricTypeHistogram {
					continue
				}
				for _, point := range metric.Histogram().DataPoints().All() {
					if !yield(point) {
						return
					}
				}
			}
		}
	}
}
