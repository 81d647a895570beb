package main

import (
	"crypto/subtle"
	"encoding/binary"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// rewriteForNextPass shifts data's timestamps by its duration (at most one day) plus one second, and
// replaces its ids. References between spans are preserved, and zero timestamps and ids stay zero.
func rewriteForNextPass(data otlptest.Data, random *rand.Rand) {
	first, last := pcommon.Timestamp(math.MaxUint64), pcommon.Timestamp(0)
	rewriter{observe: func(timestamp pcommon.Timestamp) {
		if timestamp != 0 {
			first, last = min(first, timestamp), max(last, timestamp)
		}
	}}.rewrite(data)
	next := rewriter{shift: min(last-first, pcommon.Timestamp(24*time.Hour)) + pcommon.Timestamp(time.Second), observe: func(pcommon.Timestamp) {}}
	binary.LittleEndian.PutUint64(next.mask[:8], random.Uint64())
	binary.LittleEndian.PutUint64(next.mask[8:], random.Uint64())
	next.rewrite(data)
}

type rewriter struct {
	shift pcommon.Timestamp
	mask  [16]byte
	// observe is called with each item's timestamp before it is shifted.
	observe func(timestamp pcommon.Timestamp)
}

func (w rewriter) shiftTimestamp(timestamp pcommon.Timestamp) pcommon.Timestamp {
	if timestamp == 0 {
		return 0
	}
	return timestamp + w.shift
}

func (w rewriter) maskSpanID(id pcommon.SpanID) pcommon.SpanID {
	if !id.IsEmpty() {
		subtle.XORBytes(id[:], id[:], w.mask[:])
	}
	return id
}

type traceContextCarrier interface {
	TraceID() pcommon.TraceID
	SetTraceID(id pcommon.TraceID)
	SpanID() pcommon.SpanID
	SetSpanID(id pcommon.SpanID)
}

func (w rewriter) maskIDs(item traceContextCarrier) {
	if id := item.TraceID(); !id.IsEmpty() {
		subtle.XORBytes(id[:], id[:], w.mask[:])
		item.SetTraceID(id)
	}
	item.SetSpanID(w.maskSpanID(item.SpanID()))
}

func (w rewriter) rewrite(data otlptest.Data) {
	for _, traces := range data.Traces {
		for _, resource := range traces.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					w.rewriteSpan(span)
				}
			}
		}
	}
	for _, metrics := range data.Metrics {
		for _, resource := range metrics.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, metric := range scope.Metrics().All() {
					w.rewriteMetric(metric)
				}
			}
		}
	}
	for _, logs := range data.Logs {
		for _, resource := range logs.ResourceLogs().All() {
			for _, scope := range resource.ScopeLogs().All() {
				for _, record := range scope.LogRecords().All() {
					w.observe(max(record.Timestamp(), record.ObservedTimestamp()))
					w.maskIDs(record)
					record.SetTimestamp(w.shiftTimestamp(record.Timestamp()))
					record.SetObservedTimestamp(w.shiftTimestamp(record.ObservedTimestamp()))
				}
			}
		}
	}
}

func (w rewriter) rewriteSpan(rewriteSpan ptrace.Span) {
	w.observe(rewriteSpan.StartTimestamp())
	w.maskIDs(rewriteSpan)
	rewriteSpan.SetParentSpanID(w.maskSpanID(rewriteSpan.ParentSpanID()))
	rewriteSpan.SetStartTimestamp(w.shiftTimestamp(rewriteSpan.StartTimestamp()))
	rewriteSpan.SetEndTimestamp(w.shiftTimestamp(rewriteSpan.EndTimestamp()))
	for _, event := range rewriteSpan.Events().All() {
		event.SetTimestamp(w.shiftTimestamp(event.Timestamp()))
	}
	for _, link := range rewriteSpan.Links().All() {
		w.maskIDs(link)
	}
}

func (w rewriter) rewriteMetric(rewriteMetric pmetric.Metric) {
	switch rewriteMetric.Type() {
	case pmetric.MetricTypeGauge:
		rewritePoints(w, rewriteMetric.Gauge().DataPoints().All())
	case pmetric.MetricTypeSum:
		rewritePoints(w, rewriteMetric.Sum().DataPoints().All())
	case pmetric.MetricTypeHistogram:
		rewritePoints(w, rewriteMetric.Histogram().DataPoints().All())
	case pmetric.MetricTypeExponentialHistogram:
		rewritePoints(w, rewriteMetric.ExponentialHistogram().DataPoints().All())
	case pmetric.MetricTypeSummary:
		rewritePoints(w, rewriteMetric.Summary().DataPoints().All())
	case pmetric.MetricTypeEmpty:
	}
}

type dataPoint interface {
	Timestamp() pcommon.Timestamp
	SetTimestamp(timestamp pcommon.Timestamp)
	StartTimestamp() pcommon.Timestamp
	SetStartTimestamp(timestamp pcommon.Timestamp)
}

func rewritePoints[P dataPoint](w rewriter, points iter.Seq2[int, P]) {
	for _, p := range points {
		w.observe(p.Timestamp())
		p.SetTimestamp(w.shiftTimestamp(p.Timestamp()))
		p.SetStartTimestamp(w.shiftTimestamp(p.StartTimestamp()))
		if withExemplars, ok := dataPoint(p).(interface{ Exemplars() pmetric.ExemplarSlice }); ok {
			for _, exemplar := range withExemplars.Exemplars().All() {
				w.maskIDs(exemplar)
				exemplar.SetTimestamp(w.shiftTimestamp(exemplar.Timestamp()))
			}
		}
	}
}
