package reader

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/schema"
)

// TraceOrder is the descending sort order of a trace search. Ties are sorted by trace id.
type TraceOrder int

const (
	// Latest sorts by the start time of a trace's latest matching span.
	Latest TraceOrder = iota
	// Slowest sorts by the duration of a trace's longest matching span.
	Slowest
)

// traceMatch is a trace that has a matching span.
type traceMatch struct {
	id pcommon.TraceID
	// sortKey is a Unix time or a duration, in nanoseconds.
	sortKey uint64
	// totalSpanCount is the number of spans that were grouped, over all traces.
	totalSpanCount uint64
}

// FindTraceIDs returns a page of the traces that have a matching span, in q.Order. page.Limit must be positive.
func (r *Reader) FindTraceIDs(ctx context.Context, q SpanQuery, page Page) ([]pcommon.TraceID, error) {
	matches, err := r.findTraceMatches(ctx, q, page)
	return collectTraceIDs(matches), err
}

func collectTraceIDs(matches []traceMatch) (ids []pcommon.TraceID) {
	for _, m := range matches {
		ids = append(ids, m.id)
	}
	return ids
}

func (r *Reader) findTraceMatches(ctx context.Context, q SpanQuery, page Page) ([]traceMatch, error) {
	w, traceLimit := q.buildWhere(), page.Offset+page.Limit
	// A tag such as error=true matches a span field or any attribute, and the attributes are slow to read. The spans
	// that match by field are a subset, so their last trace is a lower bound on the sort key of the result.
	if len(q.Tags) > 0 && !slices.ContainsFunc(q.Tags, SpanTag.isAttributeOnly) {
		untagged := q
		untagged.Tags = nil
		fieldWhere := untagged.buildWhere()
		fieldWhere.addSpanTagFields(q.Tags)
		subset, err := r.selectTopTraces(ctx, fieldWhere, q.Order, traceLimit)
		if err != nil {
			return nil, err
		}
		if len(subset) == traceLimit {
			w.addMinSortKey(q.Order, subset[traceLimit-1].sortKey)
		}
	}
	matches, err := r.selectTopTraces(ctx, w, q.Order, traceLimit)
	return matches[min(page.Offset, len(matches)):], err
}

func (w *whereClause) addMinSortKey(order TraceOrder, sortKey uint64) {
	if order == Slowest {
		w.addCondition("duration_ns >= %s", w.bindParam("UInt64", strconv.FormatUint(sortKey, 10)))
	} else {
		w.addTimeRange("timestamp", TimeRange{From: time.Unix(0, int64(sortKey))})
	}
}

// selectTopTraces returns the first traceLimit traces that have a span in w.
func (r *Reader) selectTopTraces(ctx context.Context, w *whereClause, order TraceOrder, traceLimit int) ([]traceMatch, error) {
	column, sortKeyExpr := "timestamp", "toUInt64(toUnixTimestamp64Nano(max(timestamp)))"
	if order == Slowest {
		column, sortKeyExpr = "duration_ns", "max(duration_ns)"
	}
	// Grouping only the first spanLimit spans makes the server's memory use proportional to the
	// page size. If they belong to too few traces, the query is repeated with a higher limit.
	const growthFactor = 32
	for spanLimit := uint64(traceLimit) * growthFactor; ; spanLimit *= growthFactor {
		sql := fmt.Sprintf(`SELECT trace_id, %[1]s, sum(count()) OVER ()
FROM (SELECT %[2]s, trace_id FROM %[3]s %[4]s ORDER BY %[2]s DESC, trace_id LIMIT %[5]d)
GROUP BY trace_id ORDER BY max(%[2]s) DESC, trace_id LIMIT %[6]d`, sortKeyExpr, column, r.qualifiedName(schema.Spans), w, spanLimit, traceLimit)
		matches, err := collectRows(ctx, r, sql, w, func(m *traceMatch) []any { return []any{(*[16]byte)(&m.id), &m.sortKey, &m.totalSpanCount} })
		if err != nil || len(matches) == 0 {
			return nil, err
		}
		if len(matches) == traceLimit || matches[0].totalSpanCount < spanLimit {
			return matches, nil
		}
	}
}
