package workload

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

var start = time.Date(2026, time.May, 4, 9, 0, 0, 0, time.UTC)

func TestRequestsHaveRequestedSizeAndAreDeterministic(t *testing.T) {
	generate := func(seed uint64, n int) []otlptest.Request {
		g := New(seed, Options{Start: start})
		return []otlptest.Request{
			otlptest.TracesRequest(g.Traces(n)), otlptest.MetricsRequest(g.Metrics(n)), otlptest.LogsRequest(g.Logs(n)),
		}
	}
	for _, n := range []int{1, 2, 10, 777} {
		requests := generate(1, n)
		for _, request := range requests {
			assert.Equal(t, n, request.Items, request.Signal)
		}
		assert.Equal(t, requests, generate(1, n))
		assert.NotEqual(t, requests, generate(2, n))
	}
}

func TestTracesAreComplete(t *testing.T) {
	spans, restarts := map[pcommon.SpanID]ptrace.Span{}, map[int64]bool{}
	for _, resource := range New(1, Options{}).Traces(1000).ResourceSpans().All() {
		attributes := resource.Resource().Attributes()
		assert.InDelta(t, 15, attributes.Len(), 5)
		count, _ := attributes.Get("container.restart.count")
		restarts[count.Int()] = true
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				spans[span.SpanID()] = span
			}
		}
	}
	assert.Subset(t, restarts, map[int64]bool{9: true, 11: true, 100: true})
	roots := 0
	for _, span := range spans {
		if span.ParentSpanID().IsEmpty() {
			roots++
			continue
		}
		parent, ok := spans[span.ParentSpanID()]
		require.True(t, ok)
		require.Equal(t, parent.TraceID(), span.TraceID())
		require.GreaterOrEqual(t, span.StartTimestamp(), parent.StartTimestamp())
		require.LessOrEqual(t, span.EndTimestamp(), parent.EndTimestamp())
	}
	assert.InDelta(t, 100, roots, 15)
}

// collectSumTimestamps returns the timestamps of each Sum series, and the metric count by type.
func collectSumTimestamps(g *Generator, requests, size int) (map[string][]time.Time, map[pmetric.MetricType]int) {
	times, kinds := map[string][]time.Time{}, map[pmetric.MetricType]int{}
	for range requests {
		for _, resource := range g.Metrics(size).ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					if kinds[metric.Type()]++; metric.Type() != sum {
						continue
					}
					for _, p := range metric.Sum().DataPoints().All() {
						series := fmt.Sprint(resource.Resource().Attributes().AsRaw(), metric.Name(), p.Attributes().AsRaw())
						times[series] = append(times[series], p.Timestamp().AsTime())
					}
				}
			}
		}
	}
	return times, kinds
}

func TestEachSeriesReportsOncePerInterval(t *testing.T) {
	require.Len(t, seriesSlots, 100)
	times, kinds := collectSumTimestamps(New(1, Options{Start: start, Series: 4500}), 100, 90)
	assert.Len(t, kinds, 5)
	require.NotEmpty(t, times)
	for series, timestamps := range times {
		require.Len(t, timestamps, 2, series)
		require.WithinDuration(t, timestamps[0].Add(10*time.Second), timestamps[1], 2*time.Millisecond)
	}
}

func TestUniqueValuesCreateOneSeriesPerPoint(t *testing.T) {
	times, _ := collectSumTimestamps(New(1, Options{Series: 100, UniqueValues: true}), 3, 100)
	require.NotEmpty(t, times)
	for series, timestamps := range times {
		require.Len(t, timestamps, 1, series)
	}
}
