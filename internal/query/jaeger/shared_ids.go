package jaeger

import (
	"encoding/binary"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// separateSharedSpanIDs makes span IDs unique in a Zipkin-style trace, where a server span reuses
// the ID of its client span. The server span gets an unused ID and becomes the client span's child.
// A child of the shared ID moves to the server span, unless it belongs to the client span's service.
func separateSharedSpanIDs(spans []jsonSpan) {
	clientServices, usedIDs := map[pcommon.SpanID]string{}, map[pcommon.SpanID]bool{}
	for _, s := range spans {
		id := s.span.SpanID()
		usedIDs[id], usedIDs[s.span.ParentSpanID()] = true, true
		if s.span.Kind() == ptrace.SpanKindClient && !id.IsEmpty() {
			clientServices[id] = s.service
		}
	}
	type serverSpan struct {
		id      pcommon.SpanID
		service string
	}
	serversBySharedID := map[pcommon.SpanID]serverSpan{}
	var otherSpans []jsonSpan
	var lastID uint64
	for _, s := range spans {
		sharedID := s.span.SpanID()
		if _, isShared := clientServices[sharedID]; !isShared || s.span.Kind() != ptrace.SpanKindServer {
			otherSpans = append(otherSpans, s)
			continue
		}
		newID := sharedID
		for usedIDs[newID] {
			lastID++
			binary.BigEndian.PutUint64(newID[:], lastID)
		}
		usedIDs[newID], serversBySharedID[sharedID] = true, serverSpan{newID, s.service}
		s.span.SetSpanID(newID)
		s.span.SetParentSpanID(sharedID)
	}
	for _, s := range otherSpans {
		parentID := s.span.ParentSpanID()
		if server, isShared := serversBySharedID[parentID]; isShared && (s.service == server.service || s.service != clientServices[parentID]) {
			s.span.SetParentSpanID(server.id)
		}
	}
}
