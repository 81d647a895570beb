package jaeger

import "go.opentelemetry.io/collector/pdata/ptrace"

// maxChunkBytes is well below the default 4 MiB receive limit of a gRPC client.
const maxChunkBytes = 2 << 20

// AppendChunks encodes trace as TracesData messages and appends them to chunks. It mutates
// trace. Splitting never produces an empty chunk, and only a single-span chunk can exceed maxChunkBytes.
func AppendChunks(chunks []Message, trace ptrace.Traces) ([]Message, error) {
	var marshaler ptrace.ProtoMarshaler
	if spanCount := trace.SpanCount(); spanCount > 1 && marshaler.TracesSize(trace) > maxChunkBytes {
		chunks, err := AppendChunks(chunks, extractSpans(trace, spanCount/2))
		if err != nil {
			return nil, err
		}
		return AppendChunks(chunks, trace)
	}
	encoded, err := marshaler.MarshalTraces(trace)
	return append(chunks, encoded), err
}

// extractSpans moves the first n spans of source into a new Traces.
func extractSpans(source ptrace.Traces, n int) ptrace.Traces {
	extracted := ptrace.NewTraces()
	source.ResourceSpans().RemoveIf(func(rs ptrace.ResourceSpans) bool {
		if n == 0 {
			return false
		}
		resource := extracted.ResourceSpans().AppendEmpty()
		rs.Resource().CopyTo(resource.Resource())
		resource.SetSchemaUrl(rs.SchemaUrl())
		rs.ScopeSpans().RemoveIf(func(ss ptrace.ScopeSpans) bool {
			if n == 0 {
				return false
			}
			scope := resource.ScopeSpans().AppendEmpty()
			ss.Scope().CopyTo(scope.Scope())
			scope.SetSchemaUrl(ss.SchemaUrl())
			ss.Spans().RemoveIf(func(span ptrace.Span) bool {
				if n == 0 {
					return false
				}
				span.MoveTo(scope.Spans().AppendEmpty())
				n--
				return true
			})
			return ss.Spans().Len() == 0
		})
		return rs.ScopeSpans().Len() == 0
	})
	return extracted
}
