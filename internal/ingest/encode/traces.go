package encode

import (
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// Traces encodes every span that can be stored, and counts the others.
func Traces(td ptrace.Traces, p Policy) (batch.Request, Drops) {
	return encodeRequest(td, p, (*encoder).writeTraces)
}

func (e *encoder) writeTraces(td ptrace.Traces) {
	for _, rs := range td.ResourceSpans().All() {
		_, rejection := e.writeResource(rs.Resource(), rs.SchemaUrl())
		for _, ss := range rs.ScopeSpans().All() {
			if _, cause := e.writeScopeIfAccepted(rejection, ss.Scope(), ss.SchemaUrl()); cause != accepted {
				e.drops.add(cause, ss.Spans().Len(), ss.Scope().Name())
				continue
			}
			for _, span := range ss.Spans().All() {
				e.countItem(e.writeSpan(span), span.Name())
			}
		}
	}
}

func (e *encoder) writeSpan(s ptrace.Span) Cause {
	begin, end := s.StartTimestamp(), s.EndTimestamp()
	if e.isExpired(begin) {
		return Expired
	}
	start := e.openEntry(schema.SpanPart)
	e.writeTime(begin)
	e.out.Text(s.Name())
	duration := max(begin, end) - begin
	e.out.Uint64(uint64(duration))
	e.times.record(end, clampTimestamp(begin)+duration)
	e.writeIDs(s.TraceID(), s.SpanID())
	parent := s.ParentSpanID()
	e.out.Raw(parent[:])
	e.out.Text(s.TraceState().AsRaw())
	e.out.Uint32(s.Flags())
	e.out.Int32(int32(s.Kind()))
	e.out.Int32(int32(s.Status().Code()))
	e.out.Text(s.Status().Message())
	e.writeTypedAttributes(s.Attributes())
	e.out.Uint32(s.DroppedAttributesCount())
	e.writeSpanEvents(s.Events())
	e.out.Uint32(s.DroppedEventsCount())
	e.writeSpanLinks(s.Links())
	e.out.Uint32(s.DroppedLinksCount())
	e.out.Bytes(e.times.list)
	return e.closeEntry(start, MaxRecordSize)
}

func (e *encoder) writeSpanEvents(events ptrace.SpanEventSlice) {
	e.out.Len(events.Len())
	if events.Len() == 0 {
		e.out = append(e.out, make([]byte, attributeColumns)...)
		return
	}
	for _, event := range events.All() {
		e.writeTime(event.Timestamp())
		e.out.Text(event.Name())
		e.out.Uint32(event.DroppedAttributesCount())
		e.groupByType(event.Attributes())
		for column := range e.events {
			e.attrs.writeColumn(&e.events[column], column)
		}
	}
	for column, arrays := range &e.events {
		e.out.Len(events.Len())
		e.out.Raw(arrays)
		e.events[column] = arrays[:0]
	}
}

func (e *encoder) writeSpanLinks(links ptrace.SpanLinkSlice) {
	e.out.Len(links.Len())
	for _, link := range links.All() {
		e.writeIDs(link.TraceID(), link.SpanID())
		e.out.Text(link.TraceState().AsRaw())
		e.out.Uint32(link.Flags())
		e.writeJSONAttributes(link.Attributes())
		e.out.Uint32(link.DroppedAttributesCount())
	}
}
