package reader

import (
	"context"
	"fmt"

	"github.com/typehouse/typehouse/internal/schema"
)

// CanUseMeta reports whether the meta tables are maintained and one query can filter them by q.MetricNames.
func (r *Reader) CanUseMeta(ctx context.Context, q SeriesQuery) (bool, error) {
	if len(q.MetricNames) > maxIDsPerQuery {
		return false, nil
	}
	return r.hasMetaViews(ctx)
}

func (q SeriesQuery) buildMetaWhere() *whereClause {
	w := MetaFilter{Tenants: q.Tenants, From: q.From, To: q.To}.buildWhere()
	w.addMetricNames(q.MetricNames)
	return w
}

// ListMetaKeys returns the attribute keys that schema.Meta has for the metrics and weeks of q.
func (r *Reader) ListMetaKeys(ctx context.Context, q SeriesQuery) ([]string, error) {
	w := q.buildMetaWhere()
	w.addCondition("has_tag")
	return collectRows(ctx, r, fmt.Sprintf("SELECT DISTINCT tag_key FROM %s %s", r.qualifiedName(schema.Meta), w), w, bindSingleColumn[string])
}

// ListMetaValues returns the values of key that schema.MetaValues has for the metrics and weeks of q, without series counts.
func (r *Reader) ListMetaValues(ctx context.Context, q SeriesQuery, key string) ([]MetaEntry, error) {
	w := q.buildMetaWhere()
	w.addCondition("tag_key = %s", w.bindString(key))
	sql := fmt.Sprintf("SELECT DISTINCT tag_value, tag_type FROM %s %s", r.qualifiedName(schema.MetaValues), w)
	return collectRows(ctx, r, sql, w, func(e *MetaEntry) []any { return []any{&e.Text, &e.Type} })
}
