package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/typehouse/typehouse/internal/schema"
)

type tableSize struct {
	Name  string `ch:"name" json:"name"`
	Rows  uint64 `ch:"rows" json:"rows"`
	Bytes uint64 `ch:"bytes" json:"bytes"`
}

// readTableSizes returns the tables of the database that store rows. systemTables is SQL for the source of system.tables.
func readTableSizes(ctx context.Context, n node, systemTables string) (tables []tableSize, err error) {
	err = n.conn.Select(ctx, &tables, `SELECT name, sum(ifNull(total_rows, 0)) AS rows, sum(ifNull(total_bytes, 0)) AS bytes FROM `+systemTables+`
		WHERE database = {database:String} AND engine LIKE '%MergeTree' GROUP BY name ORDER BY name`, clickhouse.Named("database", n.Layout.Database))
	return tables, err
}

// usageKey identifies rows of one table. A field is empty if the table has no such column.
type usageKey struct {
	Tenant  string `ch:"tenant" json:"tenant"`
	Service string `ch:"service" json:"service"`
	Metric  string `ch:"metric" json:"metric"`
}

// usagePart is the share of a table's size that the rows of one key have.
type usagePart struct {
	usageKey

	Table string `json:"table"`
	// IsAttributed is false for a table that has no tenants, which is one part.
	IsAttributed bool   `json:"attributed"`
	Rows         uint64 `ch:"rows" json:"rows"`
	Bytes        uint64 `json:"bytes"`
}

const (
	// sampledRowCount is the approximate number of rows of a table whose size is measured.
	sampledRowCount = 500_000
	granuleRowCount = 8192
)

// estimateUsage divides the size of each table of the database, on a cluster with one replica of each shard.
func estimateUsage(ctx context.Context, n node) (parts []usagePart, err error) {
	systemTables := "system.tables"
	if n.Layout.Cluster != "" {
		systemTables = fmt.Sprintf("cluster(%s, system.tables)", schema.QuoteLiteral(n.Layout.Cluster))
	}
	sizes, err := readTableSizes(ctx, n, systemTables)
	if err != nil {
		return nil, err
	}
	for _, size := range sizes {
		index := slices.IndexFunc(schema.RetainedTables, func(t *schema.Table) bool { return n.Layout.LocalName(t.Name) == size.Name })
		var tableParts []usagePart
		if index >= 0 && n.Objects[size.Name].IsOwned && size.Bytes > 0 {
			if tableParts, err = divideTable(ctx, n, schema.RetainedTables[index], size); err != nil {
				return nil, fmt.Errorf("table %s: %w", size.Name, err)
			}
		}
		if len(tableParts) == 0 && size.Bytes > 0 {
			tableParts = []usagePart{{Table: size.Name, Rows: size.Rows, Bytes: size.Bytes}}
		}
		parts = append(parts, tableParts...)
	}
	return parts, nil
}

// divideTable weights each key by its row count and the mean uncompressed size of its sampled rows.
func divideTable(ctx context.Context, n node, t *schema.Table, size tableSize) (parts []usagePart, err error) {
	table, columns := n.Layout.QualifiedName(t.Name), n.Objects[t.Name].Columns
	selectOrEmpty := func(column string) string {
		if columns[column] == "" {
			return "''"
		}
		return "toString(" + column + ")"
	}
	service, metric := selectOrEmpty("service_name"), selectOrEmpty("metric_name")
	keys := fmt.Sprintf("tenant, %s AS service, %s AS metric", service, metric)
	counts := fmt.Sprintf("SELECT %s, count() AS rows FROM %s GROUP BY ALL ORDER BY ALL", keys, table)
	isPointTable := columns["series_id"] != "" && columns["service_name"] == ""
	if isPointTable {
		counts = fmt.Sprintf(`SELECT tenant, toString(service_name) AS service, toString(metric_name) AS metric, sum(point_count) AS rows
FROM (SELECT tenant, metric_name, series_id, count() AS point_count FROM %s GROUP BY ALL) AS points
LEFT JOIN (SELECT series_id, any(service_name) AS service_name FROM %s GROUP BY ALL) AS series USING (series_id)
GROUP BY ALL ORDER BY ALL`, table, n.Layout.QualifiedName(schema.Series.Name))
	}
	if err := n.conn.Select(ctx, &parts, counts); err != nil {
		return nil, err
	}
	// The columns that rows share compress to almost nothing, so only the last group is measured.
	var measuredColumns []string
	for _, c := range t.Groups[len(t.Groups)-1].Columns {
		if !strings.Contains(c.Type.SQL, "AggregateFunction") {
			measuredColumns = append(measuredColumns, schema.QuoteIdentifier(c.Name))
		}
	}
	var samples []struct {
		usageKey

		RowBytes float64 `ch:"row_bytes"`
	}
	err = n.conn.Select(ctx, &samples, fmt.Sprintf("SELECT %s, avg(byteSize(%s)) AS row_bytes FROM %s PREWHERE intDiv(_part_offset, %d) %% %d = 0 GROUP BY ALL",
		keys, strings.Join(measuredColumns, ", "), table, granuleRowCount, size.Rows/sampledRowCount+1))
	if err != nil {
		return nil, err
	}
	rowBytesByKey, meanRowBytes := map[usageKey]float64{}, 0.0
	for _, sample := range samples {
		rowBytesByKey[sample.usageKey] = sample.RowBytes
		meanRowBytes += sample.RowBytes / float64(len(samples))
	}
	weights := make([]float64, len(parts))
	for i, part := range parts {
		key := part.usageKey
		if isPointTable {
			key.Service = ""
		}
		rowBytes, ok := rowBytesByKey[key]
		if !ok {
			rowBytes = max(1, meanRowBytes)
		}
		weights[i] = float64(part.Rows) * rowBytes
	}
	for i, byteCount := range apportion(size.Bytes, weights) {
		parts[i].Table, parts[i].IsAttributed, parts[i].Bytes = t.Name, true, byteCount
	}
	return parts, nil
}

// apportion divides total in proportion to weights, which must be positive. The shares add up to total exactly.
func apportion(total uint64, weights []float64) []uint64 {
	var weightSum, cumulativeWeight float64
	for _, weight := range weights {
		weightSum += weight
	}
	shares, assigned := make([]uint64, len(weights)), uint64(0)
	for i, weight := range weights {
		cumulativeWeight += weight
		shares[i] = uint64(math.Round(float64(total)*(cumulativeWeight/weightSum))) - assigned
		assigned += shares[i]
	}
	return shares
}
