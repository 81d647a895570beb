package reader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/schema"
)

// MetricQuery selects points. Except for Tenants, a field with its zero value does not filter.
type MetricQuery struct {
	Tenants []string
	// Name is a metric name in which * is a wildcard.
	Name           string
	Service, Scope string
	Filters        []Filter
	TimeRange
}

// buildSeriesWhere returns conditions that select the series of q in any table with a series_id column.
func (r *Reader) buildSeriesWhere(q MetricQuery) *whereClause {
	w := newWhereClause(q.Tenants)
	w.addMetricName(q.Name)
	if q.Service == "" && q.Scope == "" && len(q.Filters) == 0 {
		return w
	}
	subquery := w.clone()
	subquery.addEqual("service_name", q.Service)
	subquery.addEqual("scope_name", q.Scope)
	subquery.addFilters(q.Filters)
	if q.From.After(maxTimestamp) {
		q.From = maxTimestamp
	}
	if !q.From.IsZero() {
		subquery.addCondition("day >= %s", w.bindDate(q.From))
	}
	if !q.To.IsZero() {
		subquery.addCondition("day <= %s", w.bindDate(q.To.Add(-time.Nanosecond)))
	}
	w.addCondition("series_id GLOBAL IN (SELECT series_id FROM %s %s)", r.qualifiedName(schema.Series), subquery)
	return w
}

// Series is a decoded row of schema.Series.
type Series struct {
	Tenant   string
	Resource pcommon.Resource
	Scope    pcommon.InstrumentationScope
	// Metric holds the points that ReadPoints read. Their attributes are in Tags only.
	Metric pmetric.Metric
	Tags   pcommon.Map
}

// seriesKeyColumns, followed by the time column, is the sorting key of the series
// and point tables. A page in that order needs no sort.
const seriesKeyColumns = "tenant, metric_name, series_id"

// ReadPoints returns a page of points, grouped by series. page.Limit must be positive. Points are
// ordered by table, as in schema.PointTables, then by tenant, metric name, series id and timestamp.
func (r *Reader) ReadPoints(ctx context.Context, q MetricQuery, page Page) ([]*Series, error) {
	w := r.buildSeriesWhere(q)
	w.addTimeRange("timestamp", q.TimeRange)
	var keys []seriesKey
	pointParts := map[seriesKey][]string{}
	for _, t := range schema.PointTables {
		rows, err := r.readPointPage(ctx, t, q.Tenants, w, page)
		if err != nil {
			return nil, err
		}
		for i := range rows {
			key := rows[i].readSeriesKey(t)
			if pointParts[key] == nil {
				keys = append(keys, key)
			}
			pointParts[key] = append(pointParts[key], rows[i].rowPart)
		}
		if page.Limit -= len(rows); page.Limit == 0 {
			break
		}
		if len(rows) > 0 || page.Offset == 0 {
			page.Offset = 0
			continue
		}
		skippedCount, err := collectRows(ctx, r, fmt.Sprintf("SELECT count() FROM %s %s", r.qualifiedName(t), w), w, bindSingleColumn[uint64])
		if err != nil {
			return nil, err
		}
		page.Offset = max(0, page.Offset-int(skippedCount[0]))
	}
	seriesByKey, err := r.readSeries(ctx, q.Tenants, keys)
	if err != nil {
		return nil, err
	}
	series := make([]*Series, len(keys))
	for i, key := range keys {
		series[i] = seriesByKey[key]
		for _, part := range pointParts[key] {
			if err := decodePart(part, func(d *decoder) { d.readPoint(series[i].Metric) }); err != nil {
				return nil, err
			}
		}
	}
	return series, nil
}

// readSeries returns the series of each key, or ErrSeriesMissing if a key has none.
func (r *Reader) readSeries(ctx context.Context, tenants []string, keys []seriesKey) (map[seriesKey]*Series, error) {
	seriesByKey := make(map[seriesKey]*Series, len(keys))
	for chunk := range slices.Chunk(keys, maxIDsPerQuery) {
		ids := make([]uint64, len(chunk))
		minName, maxName := chunk[0].metricName, chunk[0].metricName
		for i, key := range chunk {
			ids[i], minName, maxName = key.seriesID, min(minName, key.metricName), max(maxName, key.metricName)
		}
		w := newWhereClause(tenants)
		w.addCondition("metric_name BETWEEN %s AND %s", w.bindString(minName), w.bindString(maxName))
		w.addCondition("series_id IN %s", bindIntArray(w, "UInt64", ids))
		from := fmt.Sprintf("(SELECT %s FROM %s %s LIMIT 1 BY %s LIMIT %d)",
			schema.JoinColumnNames(schema.Series.Columns()), r.qualifiedName(schema.Series), w, seriesKeyColumns, len(chunk))
		err := r.selectFrom(ctx, schema.Series, from, len(chunk), w.params, func(row *encodedRow) error {
			key := row.readSeriesKey(schema.Series)
			s := &Series{key.tenant, pcommon.NewResource(), pcommon.NewInstrumentationScope(), pmetric.NewMetric(), pcommon.NewMap()}
			seriesByKey[key] = s
			return errors.Join(decodeResourceAndScope(row, s.Resource, s.Scope), decodeSeries(row, s.Metric, s.Tags))
		})
		if err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(keys, func(key seriesKey) bool { return seriesByKey[key] == nil }) {
		return nil, ErrSeriesMissing
	}
	return seriesByKey, nil
}
