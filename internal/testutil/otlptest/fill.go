package otlptest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"
)

// valueSource supplies field values. The random and the full generators share one traversal of pdata's
// fields, so the test that the full data covers every field also applies to the random data.
type valueSource interface {
	// nextVariants returns one variant index in [0, variants) for each element of a repeated field.
	nextVariants(variants int) []int
	// isPresent reports whether the next optional field is set.
	isPresent() bool
	// shouldRepeat reports whether the next element has the same identity as the previous one.
	shouldRepeat() bool
	nextString() string
	nextUint32() uint32
	nextInt32() int32
	nextUint64() uint64
	nextInt64() int64
	nextFloat64() float64
	// nextEnum returns a value for an enum whose highest defined value is maxValue.
	nextEnum(maxValue int32) int32
	nextTimestamp() pcommon.Timestamp
	fillID(destination []byte)
	fillValue(destination pcommon.Value)
	fillAttributes(destination pcommon.Map)
}

type filler struct{ valueSource }

func (f filler) nextTraceID() (id pcommon.TraceID) {
	f.fillID(id[:])
	return id
}

func (f filler) nextSpanID() (id pcommon.SpanID) {
	f.fillID(id[:])
	return id
}

type attributeHolder interface {
	Attributes() pcommon.Map
	SetDroppedAttributesCount(count uint32)
}

func (f filler) fillAttributeHolder(item attributeHolder) {
	f.fillAttributes(item.Attributes())
	item.SetDroppedAttributesCount(f.nextUint32())
}

type resourceGroup interface {
	Resource() pcommon.Resource
	SetSchemaUrl(url string)
}

type scopeGroup interface {
	Scope() pcommon.InstrumentationScope
	SetSchemaUrl(url string)
}

// fillResource fills group, possibly with a copy of the previous resource, and updates previous.
func (f filler) fillResource(group resourceGroup, previous pcommon.Resource) {
	group.SetSchemaUrl(f.nextString())
	resource := group.Resource()
	if f.shouldRepeat() {
		previous.CopyTo(resource)
		return
	}
	f.fillAttributeHolder(resource)
	for range f.nextVariants(1) {
		ref := entity.ResourceEntityRefs(resource).AppendEmpty()
		ref.SetSchemaUrl(f.nextString())
		ref.SetType(f.nextString())
		ref.IdKeys().FromRaw(generateSlice(f, f.nextString))
		ref.DescriptionKeys().FromRaw(generateSlice(f, f.nextString))
	}
	resource.CopyTo(previous)
}

func (f filler) fillScope(group scopeGroup) {
	group.SetSchemaUrl(f.nextString())
	group.Scope().SetName(f.nextString())
	group.Scope().SetVersion(f.nextString())
	f.fillAttributeHolder(group.Scope())
}

func generateSlice[T any](s valueSource, next func() T) []T {
	var values []T
	for range s.nextVariants(1) {
		values = append(values, next())
	}
	return values
}

func (f filler) generateTraces() ptrace.Traces {
	traces, previous := ptrace.NewTraces(), pcommon.NewResource()
	for range f.nextVariants(1) {
		resource := traces.ResourceSpans().AppendEmpty()
		f.fillResource(resource, previous)
		for range f.nextVariants(1) {
			scope := resource.ScopeSpans().AppendEmpty()
			f.fillScope(scope)
			for range f.nextVariants(1) {
				f.fillSpan(scope.Spans().AppendEmpty())
			}
		}
	}
	return traces
}

func (f filler) fillSpan(span ptrace.Span) {
	span.SetTraceID(f.nextTraceID())
	span.SetSpanID(f.nextSpanID())
	span.SetParentSpanID(f.nextSpanID())
	span.TraceState().FromRaw(f.nextString())
	span.SetFlags(f.nextUint32())
	span.SetName(f.nextString())
	span.SetKind(ptrace.SpanKind(f.nextEnum(int32(ptrace.SpanKindConsumer))))
	span.SetStartTimestamp(f.nextTimestamp())
	span.SetEndTimestamp(f.nextTimestamp())
	span.Status().SetCode(ptrace.StatusCode(f.nextEnum(int32(ptrace.StatusCodeError))))
	span.Status().SetMessage(f.nextString())
	span.SetDroppedEventsCount(f.nextUint32())
	span.SetDroppedLinksCount(f.nextUint32())
	f.fillAttributeHolder(span)
	for range f.nextVariants(1) {
		event := span.Events().AppendEmpty()
		event.SetName(f.nextString())
		event.SetTimestamp(f.nextTimestamp())
		f.fillAttributeHolder(event)
	}
	for range f.nextVariants(1) {
		link := span.Links().AppendEmpty()
		link.SetTraceID(f.nextTraceID())
		link.SetSpanID(f.nextSpanID())
		link.TraceState().FromRaw(f.nextString())
		link.SetFlags(f.nextUint32())
		f.fillAttributeHolder(link)
	}
}

func (f filler) generateLogs() plog.Logs {
	logs, previous := plog.NewLogs(), pcommon.NewResource()
	for range f.nextVariants(1) {
		resource := logs.ResourceLogs().AppendEmpty()
		f.fillResource(resource, previous)
		for range f.nextVariants(1) {
			scope := resource.ScopeLogs().AppendEmpty()
			f.fillScope(scope)
			for range f.nextVariants(1) {
				f.fillLogRecord(scope.LogRecords().AppendEmpty())
			}
		}
	}
	return logs
}

func (f filler) fillLogRecord(record plog.LogRecord) {
	record.SetTimestamp(f.nextTimestamp())
	record.SetObservedTimestamp(f.nextTimestamp())
	record.SetTraceID(f.nextTraceID())
	record.SetSpanID(f.nextSpanID())
	record.SetFlags(plog.LogRecordFlags(f.nextUint32()))
	record.SetSeverityNumber(plog.SeverityNumber(f.nextEnum(int32(plog.SeverityNumberFatal4))))
	record.SetSeverityText(f.nextString())
	record.SetEventName(f.nextString())
	f.fillValue(record.Body())
	f.fillAttributeHolder(record)
}

func (f filler) generateMetrics() pmetric.Metrics {
	metrics, previous := pmetric.NewMetrics(), pcommon.NewResource()
	for range f.nextVariants(1) {
		resource := metrics.ResourceMetrics().AppendEmpty()
		f.fillResource(resource, previous)
		for range f.nextVariants(1) {
			scope := resource.ScopeMetrics().AppendEmpty()
			f.fillScope(scope)
			for _, variant := range f.nextVariants(len(metricTypes)) {
				f.fillMetric(scope.Metrics().AppendEmpty(), metricTypes[variant])
			}
		}
	}
	return metrics
}
