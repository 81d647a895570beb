package reader

import (
	"context"
	"fmt"

	"github.com/typehouse/typehouse/internal/schema"
)

// PointHeader holds the fields that all points have. Its times are Unix milliseconds.
type PointHeader struct {
	SeriesID    uint64
	Time, Start int64
	// IsStale is the flag NoRecordedValue.
	IsStale bool
}

// scanPoints reads the header and valueExprs of each point, in no order. suffix follows the WHERE clause.
func (r *Reader) scanPoints(ctx context.Context, q PointQuery, t *schema.Table, valueExprs, suffix string, readValues func(PointHeader, *decoder) error) error {
	exprs := fmt.Sprintf("series_id, %s, %s, %s, %s", timeMillisExpr, startMillisExpr, isStaleExpr, valueExprs)
	for _, w := range q.buildWheres() {
		// Encoding a row is slow, so a subquery applies suffix first.
		from := fmt.Sprintf("(SELECT * FROM %s %s%s)", r.qualifiedName(t), w, suffix)
		err := r.decodeRows(ctx, exprs, from, w, func(d *decoder) error {
			return readValues(PointHeader{d.Uint64(), d.Int64(), d.Int64(), d.Bool()}, d)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// readArray reads an array into the capacity of buffer.
func readArray[T any](d *decoder, buffer []T, readElement func() T) []T {
	buffer = buffer[:0]
	for range d.Len() {
		buffer = append(buffer, readElement())
	}
	return buffer
}

// ExponentialBuckets are the buckets of one sign.
type ExponentialBuckets struct {
	Offset int32
	Counts []uint64
}

// ExponentialPoint is a point of an exponential histogram. An absent Sum is 0.
type ExponentialPoint struct {
	PointHeader
	Count, ZeroCount   uint64
	Sum, ZeroThreshold float64
	Scale              int32
	Positive, Negative ExponentialBuckets
}

// ScanExponentialPoints calls handlePoint for each point, and reuses the ExponentialPoint.
// handlePoint must consume the budget for what it retains.
func (r *Reader) ScanExponentialPoints(ctx context.Context, q PointQuery, handlePoint func(*ExponentialPoint) error) error {
	const exprs = "count, zero_count, ifNull(sum, 0), zero_threshold, scale, positive_offset, positive_bucket_counts, negative_offset, negative_bucket_counts"
	var p ExponentialPoint
	return r.scanPoints(ctx, q, schema.ExponentialHistograms, exprs, "", func(header PointHeader, d *decoder) error {
		p = ExponentialPoint{header, d.Uint64(), d.Uint64(), d.Float64(), d.Float64(), d.Int32(),
			ExponentialBuckets{d.Int32(), readArray(d, p.Positive.Counts, d.Uint64)},
			ExponentialBuckets{d.Int32(), readArray(d, p.Negative.Counts, d.Uint64)}}
		return handlePoint(&p)
	})
}
