package reader

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/schema"
)

// maxChunkBytes limits the encoded rows of a Chunk, without their resources and scopes.
const maxChunkBytes = 128 << 10

// ExportQuery selects the rows of one tenant. An empty Service does not filter.
type ExportQuery struct {
	Tenant, Service string
	TimeRange
}

// Chunk is a batch of undecoded rows of one table and one tenant. Chunks can be decoded concurrently.
type Chunk struct {
	table *schema.Table
	rows  []encodedRow
	// series has the row of schema.Series for each point in rows.
	series map[seriesKey]*encodedRow
}

// Len returns the number of spans, log records or points.
func (c Chunk) Len() int { return len(c.rows) }

// Split returns the two halves of c.
func (c Chunk) Split() (first, second Chunk) {
	middle := len(c.rows) / 2
	return Chunk{c.table, c.rows[:middle], c.series}, Chunk{c.table, c.rows[middle:], c.series}
}

// DecodeTraces decodes a chunk of schema.Spans.
func (c Chunk) DecodeTraces() (ptrace.Traces, error) {
	builder := newTracesBuilder()
	for i := range c.rows {
		if err := builder.appendSpan(&c.rows[i]); err != nil {
			return builder.traces, err
		}
	}
	return builder.traces, nil
}

// DecodeLogs decodes a chunk of schema.Logs.
func (c Chunk) DecodeLogs() (plog.Logs, error) {
	ld := plog.NewLogs()
	scopes := newScopeIndex(ld.ResourceLogs().AppendEmpty, func(rl plog.ResourceLogs) plog.ScopeLogs { return rl.ScopeLogs().AppendEmpty() })
	for i := range c.rows {
		scope, err := scopes.getOrCreate(&c.rows[i])
		if err == nil {
			err = decodeLogRecord(c.rows[i].rowPart, scope.LogRecords().AppendEmpty())
		}
		if err != nil {
			return ld, err
		}
	}
	return ld, nil
}

// DecodeMetrics decodes a chunk of one of schema.PointTables, with one metric per series.
func (c Chunk) DecodeMetrics() (pmetric.Metrics, error) {
	var seriesRows []*encodedRow
	pointParts := map[*encodedRow][]string{}
	for i := range c.rows {
		seriesRow := c.series[c.rows[i].readSeriesKey(c.table)]
		if pointParts[seriesRow] == nil {
			seriesRows = append(seriesRows, seriesRow)
		}
		pointParts[seriesRow] = append(pointParts[seriesRow], c.rows[i].rowPart)
	}
	md := pmetric.NewMetrics()
	scopes := newScopeIndex(md.ResourceMetrics().AppendEmpty, func(rm pmetric.ResourceMetrics) pmetric.ScopeMetrics { return rm.ScopeMetrics().AppendEmpty() })
	for _, seriesRow := range seriesRows {
		scope, err := scopes.getOrCreate(seriesRow)
		if err == nil {
			err = decodeSeriesWithPoints(seriesRow, pointParts[seriesRow], scope.Metrics().AppendEmpty())
		}
		if err != nil {
			return md, err
		}
	}
	return md, nil
}

func (r *Reader) buildExportClause(t *schema.Table, q ExportQuery) *whereClause {
	w := newWhereClause([]string{q.Tenant})
	if q.Service != "" && slices.Contains(schema.PointTables, t) {
		seriesClause := w.clone()
		seriesClause.addEqual("service_name", q.Service)
		w.addCondition("series_id GLOBAL IN (SELECT series_id FROM %s %s)", r.qualifiedName(schema.Series), seriesClause)
	} else {
		w.addEqual("service_name", q.Service)
	}
	w.addTimeRange("timestamp", q.TimeRange)
	return w
}

// CountRowsByTenant counts the rows of tables that match q, whose Tenant may be AnyTenant.
func (r *Reader) CountRowsByTenant(ctx context.Context, tables []*schema.Table, q ExportQuery) (map[string]uint64, error) {
	type tenantCount struct {
		tenant   string
		rowCount uint64
	}
	rowCounts := map[string]uint64{}
	for _, t := range tables {
		w := r.buildExportClause(t, q)
		counts, err := collectRows(ctx, r, fmt.Sprintf("SELECT tenant, count() FROM %s %s GROUP BY tenant", r.qualifiedName(t), w), w,
			func(c *tenantCount) []any { return []any{&c.tenant, &c.rowCount} })
		if err != nil {
			return nil, err
		}
		for _, c := range counts {
			rowCounts[c.tenant] += c.rowCount
		}
	}
	return rowCounts, nil
}

// ScanChunks streams the rows of t that match q, in no order. t is schema.Spans, schema.Logs or
// one of schema.PointTables. Points without a series are skipped, and reported as
// ErrSeriesMissing after all other rows were handled.
func (r *Reader) ScanChunks(ctx context.Context, t *schema.Table, q ExportQuery, handleChunk func(Chunk) error) error {
	var (
		rows                   []encodedRow
		byteCount, orphanCount int
	)
	flush := func() error {
		chunk := Chunk{table: t, rows: rows}
		rows, byteCount = make([]encodedRow, 0, len(rows)), 0
		if slices.Contains(schema.PointTables, t) {
			pointCount := chunk.Len()
			if err := r.loadChunkSeries(ctx, q.Tenant, &chunk); err != nil {
				return err
			}
			orphanCount += pointCount - chunk.Len()
		}
		if chunk.Len() == 0 {
			return nil
		}
		return handleChunk(chunk)
	}
	w := r.buildExportClause(t, q)
	err := r.selectRows(ctx, t, w.String(), w.params, func(row *encodedRow) error {
		rows = append(rows, *row)
		if byteCount += len(row.rowPart); byteCount < maxChunkBytes {
			return nil
		}
		return flush()
	})
	if err == nil {
		err = flush()
	}
	if err == nil && orphanCount > 0 {
		err = errors.Join(fmt.Errorf("%d points of %s were not exported", orphanCount, t.Name), ErrSeriesMissing)
	}
	return err
}

// loadChunkSeries sets c.series, and removes the points whose series is not stored.
func (r *Reader) loadChunkSeries(ctx context.Context, tenant string, c *Chunk) error {
	c.series = map[seriesKey]*encodedRow{}
	for i := range c.rows {
		c.series[c.rows[i].readSeriesKey(c.table)] = nil
	}
	for keys := range slices.Chunk(slices.Collect(maps.Keys(c.series)), maxIDsPerQuery) {
		ids, names := make([]uint64, len(keys)), map[string]bool{}
		for i, key := range keys {
			ids[i], names[key.metricName] = key.seriesID, true
		}
		w := newWhereClause([]string{tenant})
		w.addCondition("metric_name IN %s AND series_id IN %s", w.bindStringArray(slices.Collect(maps.Keys(names))), bindIntArray(w, "UInt64", ids))
		err := r.selectRows(ctx, schema.Series, w.String()+" LIMIT 1 BY metric_name, series_id", w.params, func(row *encodedRow) error {
			c.series[row.readSeriesKey(schema.Series)] = new(*row)
			return nil
		})
		if err != nil {
			return err
		}
	}
	c.rows = slices.DeleteFunc(c.rows, func(row encodedRow) bool { return c.series[row.readSeriesKey(c.table)] == nil })
	return nil
}
