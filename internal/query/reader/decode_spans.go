package reader

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

func decodeSpan(rowPart string, s ptrace.Span) error {
	return decodePart(rowPart, func(d *decoder) { d.readSpan(s) })
}

func (d *decoder) readSpan(s ptrace.Span) {
	d.readTimestamp(s.SetStartTimestamp)
	s.SetName(d.Text())
	d.readRelativeTimestamp(s.StartTimestamp(), s.SetEndTimestamp)
	s.SetTraceID(d.readTraceID())
	s.SetSpanID(d.readSpanID())
	s.SetParentSpanID(d.readSpanID())
	s.TraceState().FromRaw(d.Text())
	s.SetFlags(d.Uint32())
	s.SetKind(ptrace.SpanKind(d.Int32()))
	s.Status().SetCode(ptrace.StatusCode(d.Int32()))
	s.Status().SetMessage(d.Text())
	d.readTypedAttributes(s.Attributes())
	s.SetDroppedAttributesCount(d.Uint32())

	eventAttributes := make([]pcommon.Map, d.Len())
	for i := range eventAttributes {
		event := s.Events().AppendEmpty()
		d.readTimestamp(event.SetTimestamp)
		event.SetName(d.Text())
		event.SetDroppedAttributesCount(d.Uint32())
		eventAttributes[i] = event.Attributes()
	}
	d.readAttributeColumns(eventAttributes, func() { d.Len() })
	s.SetDroppedEventsCount(d.Uint32())

	for range d.Len() {
		link := s.Links().AppendEmpty()
		link.SetTraceID(d.readTraceID())
		link.SetSpanID(d.readSpanID())
		link.TraceState().FromRaw(d.Text())
		link.SetFlags(d.Uint32())
		d.readJSONAttributes(link.Attributes())
		link.SetDroppedAttributesCount(d.Uint32())
	}
	s.SetDroppedLinksCount(d.Uint32())
	d.readExactTimes()
}
