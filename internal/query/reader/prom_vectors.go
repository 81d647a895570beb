package reader

import (
	"context"
	"encoding/binary"
	"fmt"
	"math"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
)

// VectorField is a field of a point table that has a number for each bucket bound or quantile.
type VectorField struct {
	table *schema.Table
	// keysColumn is an Array(Float64). valuesColumn is an Array(UInt64) if hasBuckets is true, and otherwise an Array(Float64).
	keysColumn, valuesColumn string
	hasBuckets               bool
}

// The vector fields.
var (
	// HistogramBuckets maps each bound that has a bucket to the cumulative count. The last key is +Inf, with the total count.
	HistogramBuckets = VectorField{schema.Histograms, "explicit_bounds", "bucket_counts", true}
	// SummaryQuantiles maps each quantile to its value.
	SummaryQuantiles = VectorField{schema.Summaries, "quantiles.quantile", "quantiles.value", false}
)

// VectorPoint is the value of a VectorField.
type VectorPoint struct {
	PointHeader
	Keys, Values []float64
}

// vectorRowsPerBlock bounds the driver's buffers to a few MiB for common bucket counts.
const vectorRowsPerBlock = 8192

// ScanVectors calls handlePoint for each point, grouped by series and in time order, and reuses the VectorPoint.
// handlePoint must consume the budget for what it retains. If needsOnlyKeys is true, only one point is reported
// for each distinct list of keys of a series. Start is read only if needsStart is true.
func (r *Reader) ScanVectors(ctx context.Context, q PointQuery, field VectorField, needsOnlyKeys, needsStart bool, handlePoint func(*VectorPoint) error) error {
	var (
		p                    VectorPoint
		length, totalCount   uint64
		keyBytes, valueBytes string
	)
	// The driver decodes a string much faster than an array.
	lengthExpr := fmt.Sprintf("least(length(%s), length(%s))", field.keysColumn, field.valuesColumn)
	exprs := fmt.Sprintf("series_id, %s, toBool(%s), count, %s, reinterpretAsString(%s), reinterpretAsString(%s)",
		timeMillisExpr, isStaleExpr, lengthExpr, field.keysColumn, field.valuesColumn)
	targets := []any{&p.SeriesID, &p.Time, &p.IsStale, &totalCount, &length, &keyBytes, &valueBytes}
	if needsStart {
		exprs, targets = exprs+", "+startMillisExpr, append(targets, &p.Start)
	}
	scanRow := func(rows driver.Rows) error {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		p.Keys, p.Values = p.Keys[:0], p.Values[:0]
		var cumulativeCount uint64
		for i := range int(length) {
			p.Keys = append(p.Keys, math.Float64frombits(readArrayElement(keyBytes, i)))
			if element := readArrayElement(valueBytes, i); field.hasBuckets {
				cumulativeCount += element
				p.Values = append(p.Values, float64(cumulativeCount))
			} else {
				p.Values = append(p.Values, math.Float64frombits(element))
			}
		}
		if field.hasBuckets {
			p.Keys, p.Values = append(p.Keys, math.Inf(1)), append(p.Values, float64(totalCount))
		}
		return handlePoint(&p)
	}
	for _, w := range q.buildWheres() {
		sql := fmt.Sprintf("SELECT %s FROM %s %s%s", exprs, r.qualifiedName(field.table), w, pointOrder)
		if needsOnlyKeys {
			sql += fmt.Sprintf(" LIMIT 1 BY series_id, %s, %s", lengthExpr, field.keysColumn)
		}
		if err := r.runQueryInBlocks(ctx, sql, w.params, vectorRowsPerBlock, scanRow); err != nil {
			return err
		}
	}
	return nil
}

// readArrayElement returns an element of an array of 8-byte values that
// reinterpretAsString has converted. That function omits trailing zero bytes.
func readArrayElement(array string, index int) uint64 {
	if offset := 8 * index; offset+8 <= len(array) {
		return binary.LittleEndian.Uint64([]byte(array[offset : offset+8]))
	}
	var element [8]byte
	copy(element[:], array[min(8*index, len(array)):])
	return binary.LittleEndian.Uint64(element[:])
}
