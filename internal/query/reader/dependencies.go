package reader

import (
	"context"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/schema"
)

// Dependency counts the spans of service Child whose parent span belongs to service Parent.
type Dependency struct {
	Parent, Child string
	Calls         uint64
}

// DependencyQuery selects the calls whose child span starts in TimeRange.
type DependencyQuery struct {
	Tenants []string
	// Services, unless it is empty, must contain the parent or the child.
	Services []string
	TimeRange
}

// parentSearchMargin extends both sides of the time range in which parent spans are searched.
const parentSearchMargin = time.Hour

var (
	isClientCondition = fmt.Sprintf("(kind = %d)", ptrace.SpanKindClient)
	isServerCondition = fmt.Sprintf("(kind = %d)", ptrace.SpanKindServer)
)

// ListDependencies counts the calls between different services, sorted by parent and child.
//
// In a Zipkin-style trace, a server span reuses the id of its client span. The client span is
// then its parent, regardless of parent_span_id. A child of the shared id belongs to the server
// span, unless it is in the client span's service.
func (r *Reader) ListDependencies(ctx context.Context, q DependencyQuery, page Page) ([]Dependency, error) {
	childWhere := newWhereClause(q.Tenants)
	parentWhere := childWhere.clone()
	childWhere.addTimeRange("timestamp", q.TimeRange)
	if !q.From.IsZero() {
		q.From = q.From.Add(-parentSearchMargin)
	}
	if !q.To.IsZero() {
		q.To = q.To.Add(parentSearchMargin)
	}
	parentWhere.addTimeRange("timestamp", q.TimeRange)
	parentWhere.addCondition("notEmpty(span_id)")

	hasSharedIDs, err := r.hasSharedSpanIDs(ctx, parentWhere)
	if err != nil {
		return nil, err
	}

	table := r.qualifiedName(schema.Spans)
	// The service column is Nullable, so it is NULL without a match for either value of join_use_nulls.
	buildJoin := func(alias, childKey, kindCondition string) string {
		return fmt.Sprintf(`
ANY LEFT JOIN (SELECT cityHash64(tenant, trace_id, span_id) AS %[1]s_key, toNullable(service_name) AS %[1]s_service
    FROM %[2]s %[3]s AND %[4]s) AS %[1]s ON %[5]s = %[1]s_key`, alias, table, parentWhere, kindCondition, childKey)
	}
	var parentExpr, joins string
	if hasSharedIDs {
		childWhere.addCondition("notEmpty(parent_span_id) OR %s", isServerCondition)
		parentExpr = "shared_client_service, if(other_parent_service = child, child, server_parent_service), other_parent_service"
		joins = buildJoin("shared_client", "server_key", isClientCondition) +
			buildJoin("server_parent", "parent_key", isServerCondition) +
			buildJoin("other_parent", "parent_key", "NOT "+isServerCondition)
	} else {
		childWhere.addCondition("notEmpty(parent_span_id)")
		parentExpr, joins = "any_parent_service", buildJoin("any_parent", "parent_key", "true")
	}
	having := "parent != child"
	if len(q.Services) > 0 {
		having += fmt.Sprintf(" AND (parent IN %[1]s OR child IN %[1]s)", childWhere.bindStringArray(q.Services))
	}
	sql := fmt.Sprintf(`SELECT coalesce(%s, child) AS parent, child, count()
FROM (SELECT if(%s, cityHash64(tenant, trace_id, span_id), 0) AS server_key, cityHash64(tenant, trace_id, parent_span_id) AS parent_key, service_name AS child
    FROM %s %s) AS children%s
GROUP BY parent, child HAVING %s ORDER BY parent, child %s`, parentExpr, isServerCondition, table, childWhere, joins, having, page.buildLimitClause())
	return collectRows(ctx, r, sql, childWhere, func(d *Dependency) []any { return []any{&d.Parent, &d.Child, &d.Calls} })
}

// hasSharedSpanIDs reports whether a server span and a span of another kind have the same id. If none do,
// one join replaces three. It does not read trace ids, because a false positive only costs time.
func (r *Reader) hasSharedSpanIDs(ctx context.Context, w *whereClause) (bool, error) {
	sql := fmt.Sprintf(`SELECT true FROM %[1]s %[2]s AND NOT %[3]s
AND reinterpretAsUInt64(span_id) GLOBAL IN (SELECT reinterpretAsUInt64(span_id) FROM %[1]s %[2]s AND %[3]s) LIMIT 1`, r.qualifiedName(schema.Spans), w, isServerCondition)
	rows, err := collectRows(ctx, r, sql, w, bindSingleColumn[bool])
	return len(rows) > 0, err
}
