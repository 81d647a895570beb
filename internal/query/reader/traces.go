package reader

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/schema"
)

// ReadTraces returns all spans of the tenants.
func (r *Reader) ReadTraces(ctx context.Context, tenants ...string) (ptrace.Traces, error) {
	w, builder := newWhereClause(tenants), newTracesBuilder()
	return builder.traces, r.selectRows(ctx, schema.Spans, w.String(), w.params, builder.appendSpan)
}

// ReadTracesByID returns complete traces in the order of ids. It omits an id that has no stored span.
func (r *Reader) ReadTracesByID(ctx context.Context, tenants []string, ids []pcommon.TraceID) ([]ptrace.Traces, error) {
	var distinctIDs []pcommon.TraceID
	builders := map[pcommon.TraceID]*tracesBuilder{}
	for _, id := range ids {
		if builders[id] == nil {
			builders[id], distinctIDs = newTracesBuilder(), append(distinctIDs, id)
		}
	}
	for chunk := range slices.Chunk(distinctIDs, maxIDsPerQuery) {
		w := newWhereClause(tenants)
		w.addTraceIDs(chunk)
		err := r.selectRows(ctx, schema.Spans, w.String()+" ORDER BY timestamp, span_id", w.params, func(row *encodedRow) error {
			builder := builders[row.readSpanTraceID()]
			if builder == nil {
				return errSchemaMismatch
			}
			return builder.appendSpan(row)
		})
		if err != nil {
			return nil, err
		}
	}
	var traces []ptrace.Traces
	for _, id := range distinctIDs {
		if td := builders[id].traces; td.ResourceSpans().Len() > 0 {
			traces = append(traces, td)
		}
	}
	return traces, nil
}

// tracesBuilder decodes rows of schema.Spans into one ptrace.Traces.
type tracesBuilder struct {
	traces ptrace.Traces
	scopes *scopeIndex[ptrace.ResourceSpans, ptrace.ScopeSpans]
}

func newTracesBuilder() *tracesBuilder {
	td := ptrace.NewTraces()
	return &tracesBuilder{td, newScopeIndex(td.ResourceSpans().AppendEmpty, func(rs ptrace.ResourceSpans) ptrace.ScopeSpans {
		return rs.ScopeSpans().AppendEmpty()
	})}
}

func (b *tracesBuilder) appendSpan(row *encodedRow) error {
	scope, err := b.scopes.getOrCreate(row)
	if err != nil {
		return err
	}
	return decodeSpan(row.rowPart, scope.Spans().AppendEmpty())
}
