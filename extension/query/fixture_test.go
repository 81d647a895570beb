package query

import (
	"encoding/binary"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// noon is on a Wednesday.
var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

const day = 24 * time.Hour

func toTimestamp(t time.Time) pcommon.Timestamp { return pcommon.NewTimestampFromTime(t) }
func formatTimeFrom(t time.Time) string         { return "time_from=" + t.Format(time.RFC3339Nano) }
func formatTimeTo(t time.Time) string           { return "time_to=" + t.Format(time.RFC3339Nano) }

func newTraceID(n int) (id pcommon.TraceID) {
	binary.BigEndian.PutUint64(id[8:], uint64(n))
	return id
}

func formatTraceRoute(n int) string { return "traces/" + formatTraceID(newTraceID(n)) }

// fixture builds one request per signal. Items are added to the resource and scope of the last startResource call.
type fixture struct {
	traces  ptrace.Traces
	metrics pmetric.Metrics
	logs    plog.Logs

	resourceAttributes []pcommon.Map
	spans              ptrace.SpanSlice
	metricSlice        pmetric.MetricSlice
	records            plog.LogRecordSlice
	lastSpanID         uint64
}

func newFixture() *fixture {
	return (&fixture{traces: ptrace.NewTraces(), metrics: pmetric.NewMetrics(), logs: plog.NewLogs()}).startResource("shop", "lib")
}

func (s *fixture) startResource(service, scope string) *fixture {
	rs, rm, rl := s.traces.ResourceSpans().AppendEmpty(), s.metrics.ResourceMetrics().AppendEmpty(), s.logs.ResourceLogs().AppendEmpty()
	s.resourceAttributes = []pcommon.Map{rs.Resource().Attributes(), rm.Resource().Attributes(), rl.Resource().Attributes()}
	if service != "" {
		putAttribute(s.resourceAttributes, "service.name", service)
	}
	ss, sm, sl := rs.ScopeSpans().AppendEmpty(), rm.ScopeMetrics().AppendEmpty(), rl.ScopeLogs().AppendEmpty()
	for _, instrumentationScope := range []pcommon.InstrumentationScope{ss.Scope(), sm.Scope(), sl.Scope()} {
		instrumentationScope.SetName(scope)
	}
	s.spans, s.metricSlice, s.records = ss.Spans(), sm.Metrics(), sl.LogRecords()
	return s
}

func putAttribute(maps []pcommon.Map, key string, value any) {
	for _, m := range maps {
		if err := m.PutEmpty(key).FromRaw(value); err != nil {
			panic(err)
		}
	}
}

func (s *fixture) addSpan(traceNumber int, name string, timestamp time.Time, duration time.Duration) ptrace.Span {
	span := s.spans.AppendEmpty()
	s.lastSpanID++
	span.SetTraceID(newTraceID(traceNumber))
	span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, s.lastSpanID)))
	span.SetName(name)
	span.SetStartTimestamp(toTimestamp(timestamp))
	span.SetEndTimestamp(toTimestamp(timestamp.Add(duration)))
	return span
}

func (s *fixture) addChildSpan(parent ptrace.Span, name string) ptrace.Span {
	span := s.addSpan(0, name, parent.StartTimestamp().AsTime().Add(time.Millisecond), 0)
	span.SetTraceID(parent.TraceID())
	span.SetParentSpanID(parent.SpanID())
	return span
}

func (s *fixture) addMetric(name string) pmetric.Metric {
	m := s.metricSlice.AppendEmpty()
	m.SetName(name)
	return m
}

func (s *fixture) addGauge(name string, timestamp time.Time, value int64) pmetric.NumberDataPoint {
	p := s.addMetric(name).SetEmptyGauge().DataPoints().AppendEmpty()
	p.SetTimestamp(toTimestamp(timestamp))
	p.SetIntValue(value)
	return p
}

func (s *fixture) addHistogram(name string, timestamp time.Time, count uint64) pmetric.HistogramDataPoint {
	p := s.addMetric(name).SetEmptyHistogram().DataPoints().AppendEmpty()
	p.SetTimestamp(toTimestamp(timestamp))
	p.SetCount(count)
	return p
}

func (s *fixture) addLogRecord(body string, timestamp time.Time) plog.LogRecord {
	record := s.records.AppendEmpty()
	record.Body().SetStr(body)
	record.SetTimestamp(toTimestamp(timestamp))
	return record
}

// addAllSignals adds a trace, a gauge point and a log record, all named name, and returns their attribute maps.
func (s *fixture) addAllSignals(name string, timestamp time.Time) []pcommon.Map {
	record := s.addLogRecord(name, timestamp)
	record.SetEventName(name)
	return []pcommon.Map{s.addSpan(int(s.lastSpanID)+1, name, timestamp, 0).Attributes(), s.addGauge(name, timestamp, 1).Attributes(), record.Attributes()}
}
