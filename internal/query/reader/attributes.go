package reader

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// AttributeQuery selects the attributes of spans or logs. Except for Meta and Tenants, a field with its zero value does not filter.
type AttributeQuery struct {
	Meta              *schema.SignalMeta
	Tenants, Services []string
	// TimeRange is extended to whole UTC days.
	TimeRange
	// Scope is schema.ResourceScope or Meta.RecordScope.
	Scope string
	// Prefix is a required prefix of the listed key or value.
	Prefix string
}

// IncompleteReason is why a list may lack entries.
type IncompleteReason string

// The reasons, as the read API returns them.
const (
	// NoMetaTable means that the migration is not applied, or that the meta table is not granted.
	NoMetaTable IncompleteReason = "no_meta_table"
	// UnrecordedRows means that some matching rows are not described by the meta table.
	UnrecordedRows IncompleteReason = "unrecorded_rows"
	// ValuesOmitted means that the key has too many values, or one that is too long.
	ValuesOmitted IncompleteReason = "values_omitted"
	// ValuesLost means that a collector stopped before it stored its buffered values.
	ValuesLost IncompleteReason = "values_lost"
)

// AttributeList is a page of keys or values. It is complete if IncompleteReasons is empty.
type AttributeList[T any] struct {
	Items             []T
	IncompleteReasons []IncompleteReason
}

// AttributeKey is a key in one scope, and the sorted names of its types.
type AttributeKey struct {
	Key, Scope string
	Types      []string
}

// AttributeValue is the text of a value, and the name of its type.
type AttributeValue struct{ Value, Type string }

// ListAttributeKeys returns the keys, sorted by key and scope.
func (r *Reader) ListAttributeKeys(ctx context.Context, q AttributeQuery, page Page) (AttributeList[AttributeKey], error) {
	base := newWhereClause(q.Tenants)
	w := q.buildEntryWhere(base, schema.KeyEntry)
	w.addCondition("startsWith(name, %s)", w.bindString(q.Prefix))
	sql := fmt.Sprintf("SELECT name, scope, arraySort(groupUniqArray(type)) FROM %s %s GROUP BY name, scope ORDER BY name, scope %s", r.qualifiedName(q.Meta.Table), w, page.buildLimitClause())
	checks := []string{r.buildUnrecordedCheck(q, base)}
	return collectAttributeList(ctx, r, q.Meta, sql, checks, base, func(k *AttributeKey) []any { return []any{&k.Key, &k.Scope, &k.Types} })
}

// ListAttributeValues returns the values of key, sorted by text and type.
func (r *Reader) ListAttributeValues(ctx context.Context, q AttributeQuery, key string, page Page) (AttributeList[AttributeValue], error) {
	base, table := newWhereClause(q.Tenants), r.qualifiedName(q.Meta.Table)
	values, omissions, buffers := q.buildEntryWhere(base, schema.ValueEntry), q.buildEntryWhere(base, schema.ValuesOmittedEntry), base.clone()
	values.addCondition("name = %s AND startsWith(value, %s)", base.bindString(key), base.bindString(q.Prefix))
	omissions.addCondition("name = %s", base.bindString(key))
	buffers.addDayRange(q.TimeRange)
	sql := fmt.Sprintf("SELECT value, type FROM %s %s GROUP BY value, type ORDER BY value, type %s", table, values, page.buildLimitClause())
	checks := []string{
		r.buildUnrecordedCheck(q, base),
		buildReasonCheck(ValuesOmitted, fmt.Sprint(table, " ", omissions)),
		buildReasonCheck(ValuesLost, "("+schema.BuildLostBuffersQuery(fmt.Sprint(table, " ", buffers))+")"),
	}
	return collectAttributeList(ctx, r, q.Meta, sql, checks, base, func(v *AttributeValue) []any { return []any{&v.Value, &v.Type} })
}

func (q AttributeQuery) buildServiceWhere(base *whereClause) *whereClause {
	w := base.clone()
	if len(q.Services) > 0 {
		w.addCondition("service_name IN %s", w.bindStringArray(q.Services))
	}
	return w
}

func (q AttributeQuery) buildEntryWhere(base *whereClause, entry schema.MetaEntry) *whereClause {
	w := q.buildServiceWhere(base)
	w.addCondition("entry = %s", entry.SQL())
	w.addEqual("scope", q.Scope)
	w.addDayRange(q.TimeRange)
	return w
}

// buildReasonCheck returns a query that yields reason if from has a row.
func buildReasonCheck(reason IncompleteReason, from string) string {
	return fmt.Sprintf("(SELECT %s AS reason FROM %s LIMIT 1)", schema.QuoteLiteral(string(reason)), from)
}

func (r *Reader) buildUnrecordedCheck(q AttributeQuery, base *whereClause) string {
	w := q.buildServiceWhere(base)
	w.addTimeRange("timestamp", q.TimeRange)
	w.addCondition("%s", schema.UnrecordedCondition)
	return buildReasonCheck(UnrecordedRows, fmt.Sprint(r.qualifiedName(q.Meta.Source), " ", w))
}

// collectAttributeList runs the checks first, so that a fill that finishes in between cannot make a partial list appear complete.
func collectAttributeList[T any](ctx context.Context, r *Reader, meta *schema.SignalMeta, sql string, checks []string, w *whereClause, bindColumns func(*T) []any) (list AttributeList[T], err error) {
	reasons, err := collectRows(ctx, r, strings.Join(checks, " UNION ALL "), w, func(reason *IncompleteReason) []any { return []any{(*string)(reason)} })
	if err == nil {
		list.IncompleteReasons = slices.Sorted(slices.Values(reasons))
		list.Items, err = collectRows(ctx, r, sql, w, bindColumns)
	}
	if isMetaUnavailable(err) {
		// If the spans or logs are unavailable too, that is an error, as for every other read.
		_, err = collectRows(ctx, r, "SELECT 1 FROM "+r.qualifiedName(meta.Source)+" LIMIT 0", w, bindSingleColumn[uint8])
		return AttributeList[T]{IncompleteReasons: []IncompleteReason{NoMetaTable}}, err
	}
	return list, err
}
