package reader

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/schema"
)

// SeriesQuery selects a superset of the series that have points in a time range. The caller filters the result.
type SeriesQuery struct {
	Tenants []string
	TimeRange
	// MetricNames selects every metric if it is empty.
	MetricNames []string
	// NamePattern, unless it is empty, is a regular expression that each name in valid UTF-8 must match.
	NamePattern string
	// FirstTokens, unless it is empty, keeps a name that starts with a letter or digit only if it starts with one of these tokens.
	FirstTokens []string
	// ValueSets keeps a series if, for each set, a string attribute of the series or its resource
	// has a value in the set. It also keeps every series that has a complex attribute.
	ValueSets [][]string
}

func (q SeriesQuery) buildWhere() *whereClause {
	w := newWhereClause(q.Tenants)
	w.addMetricNames(q.MetricNames)
	if q.NamePattern != "" {
		w.addCondition("match(metric_name, %s) OR NOT isValidUTF8(metric_name)", w.bindString(q.NamePattern))
	}
	if len(q.FirstTokens) > 0 { // the primary index serves this condition
		condition := "metric_name < '0' OR metric_name >= ':' AND metric_name < 'A' OR metric_name >= '[' AND metric_name < 'a' OR metric_name >= '{'"
		for _, token := range q.FirstTokens {
			condition += " OR startsWith(metric_name, " + w.bindString(token) + ")"
		}
		w.addCondition("%s", condition)
	}
	if !q.From.IsZero() {
		w.addCondition("day >= %s", w.bindDate(q.From))
	}
	if !q.To.IsZero() {
		w.addCondition("day <= %s", w.bindDate(q.To.Add(-time.Nanosecond)))
	}
	for _, values := range q.ValueSets {
		w.addCondition("hasAny(str_attributes.value, %s) OR hasAny(resource_str_attributes.value, %[1]s)"+
			" OR notEmpty(complex_attributes) OR notEmpty(resource_complex_attributes)", w.bindStringArray(values))
	}
	return w
}

// addMetricNames adds no condition if names is empty or too long for one query.
func (w *whereClause) addMetricNames(names []string) {
	if len(names) > 0 && len(names) <= maxIDsPerQuery {
		w.addCondition("metric_name IN %s", w.bindStringArray(names))
	}
}

// ReadFingerprint returns a hash of the rows of q. It reads only their keys, since a series id is a hash of the other columns.
func (r *Reader) ReadFingerprint(ctx context.Context, q SeriesQuery) (fingerprint uint64, err error) {
	w := q.buildWhere()
	sql := fmt.Sprintf("SELECT sum(cityHash64(series_id, record_meta)) FROM %s %s", r.qualifiedName(schema.Series), w)
	err = r.runQuery(ctx, sql, w.params, func(rows driver.Rows) error { return rows.Scan(&fingerprint) })
	return fingerprint, err
}

// MetricDescriptor holds the fields that determine the Prometheus name and type of a metric.
type MetricDescriptor struct {
	Name, Unit           string
	Type                 pmetric.MetricType
	IsMonotonic, IsDelta bool
}

var descriptorExprs = fmt.Sprintf("metric_name, unit, metric_type, is_monotonic, temporality = %d", pmetric.AggregationTemporalityDelta)

func (d *decoder) readDescriptor() MetricDescriptor {
	return MetricDescriptor{Name: d.Text(), Unit: d.Text(), Type: pmetric.MetricType(d.Byte()), IsMonotonic: d.Bool(), IsDelta: d.Bool()}
}

// CatalogEntry is a distinct combination of a descriptor and a description.
type CatalogEntry struct {
	MetricDescriptor
	Description string
	// RecordsMeta is false if record_meta excludes any series of the entry.
	RecordsMeta bool
}

// ReadCatalog returns the metrics of q.
func (r *Reader) ReadCatalog(ctx context.Context, q SeriesQuery) (entries []CatalogEntry, err error) {
	w := q.buildWhere()
	from := fmt.Sprintf("%s %s GROUP BY metric_name, unit, metric_type, is_monotonic, temporality, description", r.qualifiedName(schema.Series), w)
	err = r.decodeRows(ctx, descriptorExprs+", description, min(record_meta)", from, w, func(d *decoder) error {
		byteCount := len(d.Remaining())
		entries = append(entries, CatalogEntry{d.readDescriptor(), d.Text(), d.Bool()})
		return r.ConsumeBudget(byteCount + decodedRowOverhead)
	})
	return entries, err
}

// decodedRowOverhead estimates the bytes that a decoded row occupies in addition to its encoded size.
const decodedRowOverhead = 128

// decodeRows selects exprs as one RowBinary string per row. readRow must consume the budget for what it retains.
func (r *Reader) decodeRows(ctx context.Context, exprs, from string, w *whereClause, readRow func(*decoder) error) error {
	var row string
	return r.runQuery(ctx, "SELECT formatRow('RowBinary', "+exprs+") FROM "+from, w.params, func(rows driver.Rows) error {
		if err := rows.Scan(&row); err != nil {
			return err
		}
		var readErr error // takes precedence, because readRow stops at it and leaves trailing bytes
		err := decodePart(row, func(d *decoder) { readErr = readRow(d) })
		return cmp.Or(readErr, err)
	})
}

func joinAttributeColumns(prefix string) (columns string) {
	for _, t := range schema.ScalarTypes {
		columns += prefix + t.Name + "_attributes, "
	}
	return columns + prefix + "complex_attributes"
}

var (
	pointAttributeColumns    = joinAttributeColumns("")
	resourceAttributeColumns = joinAttributeColumns("resource_")
	// resourceKeyExpr depends on the order of the attributes, so one resource can have several keys.
	resourceKeyExpr = "cityHash64(tenant, " + resourceAttributeColumns + ")"
)

// SeriesRow holds the columns of schema.Series that identify a series.
type SeriesRow struct {
	ID uint64
	MetricDescriptor
	ScopeName                   string
	ScopeAttributes, Attributes pcommon.Map
}

// ScanSeries calls handleResource for each resource of q, and then handleRow for each series of that resource.
func (r *Reader) ScanSeries(ctx context.Context, q SeriesQuery, handleResource func(ResourceRow), handleRow func(SeriesRow)) error {
	w := q.buildWhere()
	// One query with a row for each resource has half the latency of one for resources and one for series.
	from := fmt.Sprintf(`(SELECT resource_key, any(resource) AS resource, groupArray(series) AS series_list FROM (
    SELECT %s AS resource_key, (tenant, %s) AS resource, (series_id, %s, scope_name, scope_attributes, %s) AS series FROM %s %s LIMIT 1 BY series_id%s
) GROUP BY resource_key)`, resourceKeyExpr, resourceAttributeColumns, descriptorExprs, pointAttributeColumns,
		r.qualifiedName(schema.Series), w, r.buildBudgetLimit(decodedRowOverhead))
	return r.decodeRows(ctx, "resource_key, resource, series_list", from, w, func(d *decoder) error {
		byteCount := len(d.Remaining())
		handleResource(d.readResourceRow())
		seriesCount := d.Len()
		if err := r.ConsumeBudget(byteCount + (1+seriesCount)*decodedRowOverhead); err != nil {
			return err
		}
		for range seriesCount {
			row := SeriesRow{d.Uint64(), d.readDescriptor(), d.Text(), pcommon.NewMap(), pcommon.NewMap()}
			d.readJSONAttributes(row.ScopeAttributes)
			d.readTypedAttributes(row.Attributes)
			handleRow(row)
		}
		return nil
	})
}

// buildBudgetLimit returns a LIMIT clause that admits one row of rowSize bytes more than the budget.
// It bounds a result block, which the driver receives in full before any of its rows consumes the budget.
func (r *Reader) buildBudgetLimit(rowSize int) string {
	if r.remainingBytes == nil {
		return ""
	}
	return fmt.Sprintf(" LIMIT %d", max(0, *r.remainingBytes)/rowSize+1)
}

// ResourceRow is a resource of a tenant.
type ResourceRow struct {
	Key        uint64
	Tenant     string
	Attributes pcommon.Map
}

func (d *decoder) readResourceRow() ResourceRow {
	row := ResourceRow{d.Uint64(), d.Text(), pcommon.NewMap()}
	d.readTypedAttributes(row.Attributes)
	return row
}

// ListResources returns the resources of the series of q.
func (r *Reader) ListResources(ctx context.Context, q SeriesQuery) (resources []ResourceRow, err error) {
	w := q.buildWhere()
	from := fmt.Sprintf("(SELECT %s AS resource_key, tenant, %s FROM %s %s LIMIT 1 BY resource_key)",
		resourceKeyExpr, resourceAttributeColumns, r.qualifiedName(schema.Series), w)
	err = r.decodeRows(ctx, "resource_key, tenant, "+resourceAttributeColumns, from, w, func(d *decoder) error {
		byteCount := len(d.Remaining())
		resources = append(resources, d.readResourceRow())
		return r.ConsumeBudget(byteCount + decodedRowOverhead)
	})
	return resources, err
}

// ScanResourceActivity reports the first and the last point of each resource in each minute of
// the time range, in Unix milliseconds and in no order. It can report resources that are not in keys.
func (r *Reader) ScanResourceActivity(ctx context.Context, tenants []string, timeRange TimeRange, keys []uint64, handleMinute func(key uint64, first, last int64)) error {
	seriesWhere := SeriesQuery{Tenants: tenants, TimeRange: timeRange}.buildWhere()
	pointsWhere := &whereClause{conditions: slices.Clone(seriesWhere.conditions[:1]), params: seriesWhere.params} // the tenant condition
	pointsWhere.addTimeRange("timestamp", timeRange)
	if len(keys) <= maxIDsPerQuery {
		seriesWhere.addCondition("%s IN %s", resourceKeyExpr, bindIntArray(seriesWhere, "UInt64", keys))
		pointsWhere.addCondition("series_id GLOBAL IN (SELECT series_id FROM %s %s)", r.qualifiedName(schema.Series), seriesWhere)
	}
	var points string
	for i, t := range schema.PointTables {
		if i > 0 {
			points += " UNION ALL "
		}
		points += fmt.Sprintf("SELECT series_id, %s AS t FROM %s %s", timeMillisExpr, r.qualifiedName(t), pointsWhere)
	}
	from := fmt.Sprintf("(%s) AS points INNER JOIN (SELECT DISTINCT series_id, %s AS resource_key FROM %s %s) AS series USING (series_id)"+
		" GROUP BY resource_key, intDiv(t, 60000)", points, resourceKeyExpr, r.qualifiedName(schema.Series), seriesWhere)
	return r.decodeRows(ctx, "resource_key, min(t), max(t)", from, seriesWhere, func(d *decoder) error {
		handleMinute(d.Uint64(), d.Int64(), d.Int64())
		return r.ConsumeBudget(2 * SampleSize)
	})
}
