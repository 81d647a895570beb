package reader

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

const dayDuration = 24 * time.Hour

// ListServices returns the sorted names of the services that have rows in t, which is schema.Spans or schema.Logs.
func (r *Reader) ListServices(ctx context.Context, t *schema.Table, tenants []string, timeRange TimeRange, page Page) ([]string, error) {
	list := distinctList{schema.FindSignalMeta(t), schema.ServiceEntry, "service_name", "service_name", newWhereClause(tenants), timeRange, page}
	return collectDistinct(ctx, r, list, bindSingleColumn[string])
}

// OperationQuery selects operations. Except for Tenants, a field with its zero value does not filter.
type OperationQuery struct {
	Tenants, Services []string
	Kinds             []ptrace.SpanKind
	TimeRange
}

// Operation is a span's name and kind.
type Operation struct {
	Name string
	Kind ptrace.SpanKind
}

// ListOperations returns the distinct operations of the matching spans, sorted by name and kind.
func (r *Reader) ListOperations(ctx context.Context, q OperationQuery, page Page) ([]Operation, error) {
	w := SpanQuery{Tenants: q.Tenants, Services: q.Services, Kinds: q.Kinds}.buildWhere()
	list := distinctList{schema.SpanMeta, schema.OperationEntry, "span_name, kind", "name, kind", w, q.TimeRange, page}
	return collectDistinct(ctx, r, list, func(o *Operation) []any { return []any{&o.Name, (*int32)(&o.Kind)} })
}

// distinctList is a query for the distinct values of some columns of spans or logs.
type distinctList struct {
	meta  *schema.SignalMeta
	entry schema.MetaEntry
	// sourceColumns and metaColumns name the same values in the two tables. where is valid for both.
	sourceColumns, metaColumns string
	where                      *whereClause
	timeRange                  TimeRange
	page                       Page
}

// collectDistinct reads the meta table for the whole days of the time range. It reads the source table
// only for partial days, for unrecorded rows, and if the meta table is unavailable.
func collectDistinct[T any](ctx context.Context, r *Reader, list distinctList, bindColumns func(*T) []any) ([]T, error) {
	buildScan := func(timeRange TimeRange, condition string) string {
		w := list.where.clone()
		w.addTimeRange("timestamp", timeRange)
		return fmt.Sprintf("SELECT %s FROM %s %s AND %s GROUP BY %[1]s", list.sourceColumns, r.qualifiedName(list.meta.Source), w, condition)
	}
	collect := func(queries ...string) ([]T, error) {
		sql := fmt.Sprintf("SELECT DISTINCT %s FROM (%s) ORDER BY %[1]s %[3]s", list.sourceColumns, strings.Join(queries, "\nUNION ALL "), list.page.buildLimitClause())
		return collectRows(ctx, r, sql, list.where, bindColumns)
	}
	if days, ok := list.timeRange.findWholeDays(); ok {
		w := list.where.clone()
		w.addDayRange(days)
		queries := []string{
			buildScan(days, schema.UnrecordedCondition),
			fmt.Sprintf("SELECT DISTINCT %s FROM %s %s AND entry = %s", list.metaColumns, r.qualifiedName(list.meta.Table), w, list.entry.SQL()),
		}
		for _, partialDay := range []TimeRange{{list.timeRange.From, days.From}, {days.To, list.timeRange.To}} {
			if partialDay.From.Before(partialDay.To) {
				queries = append(queries, buildScan(partialDay, "true"))
			}
		}
		if items, err := collect(queries...); !isMetaUnavailable(err) {
			return items, err
		}
	}
	return collect(buildScan(list.timeRange, "true"))
}

// isMetaUnavailable reports whether err can result from a meta table or schema.MetaStateColumn that is absent, or not granted.
func isMetaUnavailable(err error) bool {
	if err == nil {
		return false
	}
	class := chclient.ClassifyError(err)
	return class == chclient.MissingTable || class == chclient.MissingColumn || class == chclient.PermissionDenied || chclient.HasCode(err, proto.ErrUnknownIdentifier)
}

// findWholeDays returns the UTC days that r contains entirely. Rows after maxTimestamp
// share its day, so a range with a bound on or after that day has none.
func (r TimeRange) findWholeDays() (days TimeRange, ok bool) {
	days = TimeRange{r.From.Add(dayDuration - 1).Truncate(dayDuration), r.To.Truncate(dayDuration)}
	lastDay := maxTimestamp.Truncate(dayDuration)
	return days, r.From.Before(lastDay) && r.To.Before(lastDay) && (r.To.IsZero() || days.From.Before(days.To))
}

// addDayRange selects the meta rows of the days that overlap r.
func (w *whereClause) addDayRange(r TimeRange) {
	if !r.From.IsZero() {
		w.addCondition("day >= %s", w.bindDate(r.From))
	}
	if !r.To.IsZero() {
		w.addCondition("day <= %s", w.bindDate(r.To.Add(-time.Nanosecond)))
	}
}
