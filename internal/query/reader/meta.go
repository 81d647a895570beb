package reader

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/schema"
)

// MetaFilter restricts a metadata lookup. Except for Tenants, a field with its zero value does not filter.
type MetaFilter struct {
	Tenants []string
	Service string
	// Scope is the name of the instrumentation scope, which the read API calls the use case.
	Scope string
	// Metric is a metric name in which * is a wildcard.
	Metric string
	// From is inclusive and To is exclusive. The range is extended to week boundaries.
	From, To time.Time
	// Prefix is a required prefix of the listed name, key or value.
	Prefix        string
	Offset, Limit int
}

// MetaEntry is one result of a metadata lookup.
type MetaEntry struct {
	Text string
	// Type is set for tag values: str, int, double, bool or complex.
	Type string
	// Series is the estimated number of distinct series with this entry.
	Series uint64
}

// ListMetricNames returns the sorted metric names. Like the other metadata lookups, it reads no point table.
func (r *Reader) ListMetricNames(ctx context.Context, f MetaFilter) ([]MetaEntry, error) {
	return r.listMetaEntries(ctx, schema.Meta, f, f.buildWhere(), "metric_name", "''")
}

// ListTagKeys returns the sorted keys of the points' attributes.
func (r *Reader) ListTagKeys(ctx context.Context, f MetaFilter) ([]MetaEntry, error) {
	w := f.buildWhere()
	w.addCondition("has_tag")
	return r.listMetaEntries(ctx, schema.Meta, f, w, "tag_key", "''")
}

// ListTagValues returns the values of key, sorted by their text.
func (r *Reader) ListTagValues(ctx context.Context, f MetaFilter, key string) ([]MetaEntry, error) {
	w := f.buildWhere()
	w.addCondition("tag_key = %s", w.bindString(key))
	return r.listMetaEntries(ctx, schema.MetaValues, f, w, "tag_value", "tag_type")
}

func (f MetaFilter) buildWhere() *whereClause {
	w := newWhereClause(f.Tenants)
	w.addEqual("service_name", f.Service)
	w.addEqual("scope_name", f.Scope)
	w.addMetricName(f.Metric)
	if !f.From.IsZero() {
		w.addCondition("week > %s", w.bindDate(f.From.UTC().AddDate(0, 0, -7)))
	}
	if !f.To.IsZero() {
		w.addCondition("week <= %s", w.bindDate(f.To.Add(-time.Nanosecond)))
	}
	return w
}

// listMetaEntries queries the meta table t. If no view populates t, it derives the rows of t from schema.Series.
func (r *Reader) listMetaEntries(ctx context.Context, t *schema.Table, f MetaFilter, w *whereClause, textColumn, typeExpr string) ([]MetaEntry, error) {
	if f.Prefix != "" {
		w.addCondition("startsWith(%s, %s)", textColumn, w.bindString(f.Prefix))
	}
	queryEntries := func(from string) ([]MetaEntry, error) {
		sql := fmt.Sprintf("SELECT %s AS text, %s AS type, %sMerge%s(series) FROM %s %s GROUP BY text, type ORDER BY text, type %s",
			textColumn, typeExpr, schema.SeriesCounter, schema.SeriesCounterPrecision, from, w, Page{f.Offset, f.Limit}.buildLimitClause())
		return collectRows(ctx, r, sql, w, func(e *MetaEntry) []any { return []any{&e.Text, &e.Type, &e.Series} })
	}
	// The views almost always exist, so t is queried concurrently with the check.
	var hasViews bool
	var group errgroup.Group
	group.Go(func() (err error) {
		hasViews, err = r.hasMetaViews(ctx)
		return err
	})
	entries, err := queryEntries(r.qualifiedName(t))
	if checkErr := group.Wait(); checkErr != nil || hasViews {
		return entries, cmp.Or(checkErr, err)
	}
	return queryEntries("(" + schema.BuildMetaQuery(t, r.qualifiedName(schema.Series)) + ")")
}

// hasMetaViews reports whether the migration that creates the meta tables' materialized views is applied.
func (r *Reader) hasMetaViews(ctx context.Context) (isApplied bool, err error) {
	sql := "SELECT toBool(count() > 0 AND argMax(state, changed_at) = 'applied') FROM " + r.qualifiedName(schema.History) + " WHERE name = {name:String}"
	err = r.runQuery(ctx, sql, clickhouse.Parameters{"name": schema.MetaViewsMigration}, func(rows driver.Rows) error { return rows.Scan(&isApplied) })
	return isApplied, err
}
