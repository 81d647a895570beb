package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

const (
	spanCount, pointCount, logCount = 5000, 10000, 2000
	// workloadAge offsets the first timestamp into the past, so that the last points are not in the future.
	workloadAge  = time.Minute
	storeTimeout = 2 * time.Minute
)

var exampleQueries = []string{
	"SELECT timestamp, service_name, span_name, duration_ns FROM otel.spans WHERE resource_int['container.restart.count'] > 10 ORDER BY timestamp DESC LIMIT 20",
	"SELECT timestamp, metric_name, service_name, value, attr_str FROM otel.metrics ORDER BY timestamp DESC LIMIT 20",
	"SELECT DISTINCT metric_name, tag_key FROM otel.metric_meta ORDER BY metric_name, tag_key",
}

type rowCounts struct{ spans, points, logs int }

// countRows returns zero counts until the collector has created the schema.
func (d *demo) countRows(ctx context.Context) (rowCounts, error) {
	var counts rowCounts
	text, err := d.server.Query(ctx, "SELECT (SELECT count() FROM otel.spans), (SELECT count() FROM otel.metrics), (SELECT count() FROM otel.logs)")
	if err != nil {
		if message := err.Error(); strings.Contains(message, "UNKNOWN_TABLE") || strings.Contains(message, "UNKNOWN_DATABASE") {
			err = nil
		}
		return counts, err
	}
	_, err = fmt.Sscan(text, &counts.spans, &counts.points, &counts.logs)
	return counts, err
}

// sendWorkload returns once the data can be queried.
func (d *demo) sendWorkload(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, storeTimeout, errors.New("the demo data did not reach ClickHouse"))
	defer cancel()
	before, err := d.countRows(ctx)
	if err != nil {
		return err
	}
	if before.spans > 0 {
		d.printLine("Found %d spans from earlier runs.", before.spans)
	}

	// A random seed avoids collisions with the trace ids of earlier runs.
	generator := workload.New(rand.Uint64(), workload.Options{Start: time.Now().Add(-workloadAge)})
	spans, points := generator.Traces(spanCount), generator.Metrics(pointCount)
	linkExemplars(points, spans)
	d.traceID = spans.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).TraceID().String()
	traces, metrics, logs := otlptest.TracesRequest(spans), otlptest.MetricsRequest(points), otlptest.LogsRequest(generator.Logs(logCount))
	d.printLine("Sending %d spans, %d metric points and %d log records from a simulated online store.", traces.Items, metrics.Items, logs.Items)
	sender := otlptest.NewHTTPSender(devserver.FormatLoopbackAddr(d.otlpHTTPPort))
	defer sender.Close()
	if err := errors.Join(sender.SendWithRetry(ctx, traces), sender.SendWithRetry(ctx, metrics), sender.SendWithRetry(ctx, logs)); err != nil {
		return fmt.Errorf("send the demo data: %w", err)
	}
	for {
		if err := d.pollProcesses(ctx); err != nil {
			return err
		}
		current, err := d.countRows(ctx)
		if err != nil || current.spans >= before.spans+traces.Items && current.points >= before.points+metrics.Items && current.logs >= before.logs+logs.Items {
			return err
		}
	}
}

// buildExampleURLs returns read API requests that match the sample data.
func (d *demo) buildExampleURLs() []string {
	urls := []string{
		"traces?error=true&resource=container.restart.count>10&result_size=3",
		"traces/" + d.traceID,
		"logs?text=failed&result_size=3",
		"metrics?metric_type=process.cpu.*&result_size=3",
		"metrics/tag-values?tag_key=http.route",
	}
	for i, route := range urls {
		urls[i] = "http://" + devserver.FormatLoopbackAddr(d.queryPort) + "/api/v1/" + route
	}
	return urls
}

func (d *demo) printUsage() {
	d.printLine(`
Typehouse is running.

  OTLP/gRPC    %s
  OTLP/HTTP    http://%s
  Read API     http://%s/api/v1/openapi.yaml
  Prometheus   %s (the URL for Grafana's data source)
  Jaeger gRPC  %s (see docs/jaeger.md)
  ClickHouse   tcp://%s (database otel, user default, no password)
  SQL console  http://%s/play

Example read API requests:

  curl '%s'

PromQL, for the p95 latency of each service and for exemplars with trace ids:

  %s

Example queries for the SQL console:

  %s

Ctrl-C stops everything and keeps the data.`,
		devserver.FormatLoopbackAddr(d.otlpGRPCPort), devserver.FormatLoopbackAddr(d.otlpHTTPPort),
		devserver.FormatLoopbackAddr(d.queryPort), d.formatPrometheusURL(), devserver.FormatLoopbackAddr(d.jaegerPort),
		d.server.Addr(), d.server.HTTPAddr(), strings.Join(d.buildExampleURLs(), "'\n  curl '"), d.formatPromQLExamples(), strings.Join(exampleQueries, "\n\n  "))
}
