package reader

import (
	"context"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/schema"
)

// SpanQuery selects the spans that satisfy all of its fields. Except for Tenants, a field with its
// zero value does not filter. Filters and Tags are combined with AND, and the elements of other slices with OR.
type SpanQuery struct {
	Tenants  []string
	Services []string
	Name     string
	// TimeRange applies to the span's start time.
	TimeRange
	// MinDuration and MaxDuration are inclusive.
	MinDuration, MaxDuration *time.Duration
	Kinds                    []ptrace.SpanKind
	Statuses                 []ptrace.StatusCode
	// Failed selects spans whose status is Error if true, and all other spans if false.
	Failed *bool
	// Text is a case-insensitive substring of the name, the status message or a string attribute.
	Text    string
	Filters []Filter
	Tags    []SpanTag
	// Order applies to FindTraceIDs and FindTraces.
	Order TraceOrder
}

func (q SpanQuery) buildWhere() *whereClause {
	w := newWhereClause(q.Tenants)
	if len(q.Services) > 0 {
		w.addCondition("service_name IN %s", w.bindStringArray(q.Services))
	}
	w.addEqual("span_name", q.Name)
	w.addTimeRange("timestamp", q.TimeRange)
	if q.MinDuration != nil {
		w.addCondition("duration_ns >= %s", w.bindInt(int64(*q.MinDuration)))
	}
	if q.MaxDuration != nil {
		w.addCondition("duration_ns <= %s", w.bindInt(int64(*q.MaxDuration)))
	}
	if len(q.Kinds) > 0 {
		w.addCondition("kind IN %s", bindIntArray(w, "Int32", q.Kinds))
	}
	if len(q.Statuses) > 0 {
		w.addCondition("status_code IN %s", bindIntArray(w, "Int32", q.Statuses))
	}
	if q.Failed != nil {
		w.addCondition("(status_code = %d) = %t", ptrace.StatusCodeError, *q.Failed)
	}
	if q.Text != "" {
		w.addCondition("%s OR %s OR arrayExists(v -> %s, str_attributes.value)",
			w.buildSubstringCondition("span_name", q.Text), w.buildSubstringCondition("status_message", q.Text), w.buildSubstringCondition("v", q.Text))
	}
	w.addFilters(q.Filters)
	w.addSpanTags(q.Tags)
	return w
}

// TraceSummary summarizes all spans of a trace.
type TraceSummary struct {
	ID pcommon.TraceID
	// Start is the minimum start time of the spans, and End is the maximum end time.
	Start, End pcommon.Timestamp
	// MatchedDuration is the duration of the longest matching span in nanoseconds, or nil unless the order is Slowest.
	MatchedDuration *uint64
	// The root is the earliest span without a parent, or the earliest span if all have one.
	RootService, RootName string
	Spans, Errors         uint64
	// OrphanSpans is the number of spans whose parent is not stored.
	OrphanSpans uint64
	// Services is sorted. ServiceSpans and ServiceErrors have one count for each service.
	Services                    []string
	ServiceSpans, ServiceErrors []uint64
}

// FindTraces returns a summary of each trace that FindTraceIDs returns.
func (r *Reader) FindTraces(ctx context.Context, q SpanQuery, page Page) ([]TraceSummary, error) {
	matches, err := r.findTraceMatches(ctx, q, page)
	if err != nil {
		return nil, err
	}
	var summaries []TraceSummary
	for chunk := range slices.Chunk(collectTraceIDs(matches), maxIDsPerQuery) {
		w := newWhereClause(q.Tenants)
		idsPlaceholder := w.addTraceIDs(chunk)
		sql := fmt.Sprintf(`WITH toUInt64(toUnixTimestamp64Nano(timestamp)) AS start, (notEmpty(parent_span_id), timestamp, span_id) AS precedence,
    sumMap([CAST(service_name, 'String')], [toUInt64(1)], [toUInt64(status_code = %[1]d)]) AS service_counts
SELECT trace_id, min(start), max(start + duration_ns), argMin(service_name, precedence), argMin(span_name, precedence),
    count(), countIf(status_code = %[1]d), length(arrayExcept(groupArrayIf(parent_span_id, notEmpty(parent_span_id)), groupArray(span_id))),
    service_counts.1, service_counts.2, service_counts.3
FROM %[2]s %[3]s GROUP BY trace_id ORDER BY indexOf(%[4]s, trace_id)`, ptrace.StatusCodeError, r.qualifiedName(schema.Spans), w, idsPlaceholder)
		chunkSummaries, err := collectRows(ctx, r, sql, w, func(s *TraceSummary) []any {
			return []any{
				(*[16]byte)(&s.ID), (*uint64)(&s.Start), (*uint64)(&s.End), &s.RootService, &s.RootName,
				&s.Spans, &s.Errors, &s.OrphanSpans, &s.Services, &s.ServiceSpans, &s.ServiceErrors,
			}
		})
		if err != nil {
			return nil, err
		}
		summaries = append(summaries, chunkSummaries...)
	}
	if q.Order == Slowest {
		durationsByID := map[pcommon.TraceID]*uint64{}
		for _, m := range matches {
			durationsByID[m.id] = &m.sortKey
		}
		for i := range summaries {
			summaries[i].MatchedDuration = durationsByID[summaries[i].ID]
		}
	}
	return summaries, nil
}
