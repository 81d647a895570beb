package jaeger

import (
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// SpanCounts counts spans, and those of them whose status is Error.
type SpanCounts struct{ Spans, Errors uint64 }

// TraceSummary is a TraceSummary message.
type TraceSummary struct {
	ID                         pcommon.TraceID
	RootService, RootOperation string
	Start, End                 pcommon.Timestamp
	Total                      SpanCounts
	OrphanSpans                uint64
	CountsByService            map[string]SpanCounts
}

// AppendTraceSummary appends s to the last FindTraceSummariesResponse in chunks, or
// to a new one if the last would exceed maxChunkBytes.
func AppendTraceSummary(chunks []Message, s TraceSummary) []Message {
	summary := Message{}.AppendBytes(1, s.ID[:]).AppendString(2, s.RootService).AppendString(3, s.RootOperation).AppendFixed64(4, uint64(s.Start)).AppendFixed64(5, uint64(s.End)).
		AppendVarint(6, s.Total.Spans).AppendVarint(7, s.Total.Errors).AppendVarint(8, s.OrphanSpans)
	for _, service := range slices.Sorted(maps.Keys(s.CountsByService)) {
		counts := s.CountsByService[service]
		summary = summary.AppendBytes(9, Message{}.AppendString(1, service).AppendVarint(2, counts.Spans).AppendVarint(3, counts.Errors))
	}
	if len(chunks) == 0 || len(chunks[len(chunks)-1])+len(summary) > maxChunkBytes {
		chunks = append(chunks, nil)
	}
	chunks[len(chunks)-1] = chunks[len(chunks)-1].AppendBytes(1, summary)
	return chunks
}
