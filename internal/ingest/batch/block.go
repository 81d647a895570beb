package batch

import (
	"fmt"
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// Row is one row of a table.
type Row struct {
	Own []byte
	// Shared indexes Block.Parts, for each shared part that the table has.
	Shared [schema.SharedPartCount]int32
	// Index identifies the row within its batch, whatever the order of the block.
	Index uint32
	key   blockKey
}

// blockKey packs the slice, the retention in days and the day since 1970 that the rows of a block have in common.
type blockKey uint64

const dayBits, retentionBits = 18, 16

func newBlockKey(slice int, retentionDays uint16, day uint64) blockKey {
	return blockKey((uint64(slice)<<retentionBits|uint64(retentionDays))<<dayBits | day&(1<<dayBits-1))
}

func (k blockKey) day() int           { return int(k & (1<<dayBits - 1)) }
func (k blockKey) retentionDays() int { return int(uint16(k >> dayBits)) }
func (k blockKey) slice() int         { return int(k >> (dayBits + retentionBits)) }

// Block is rows of one table and one partition, so that the server stores all
// of them or none.
type Block struct {
	Table *schema.Table
	Rows  []Row
	// Parts holds each distinct shared part of the batch once.
	Parts [][]byte
	key   blockKey
}

// ID identifies a block of items within its batch. It is part of the deduplication token.
func (b Block) ID() string {
	return fmt.Sprintf("%s/%d/%d/%d", b.Table.Name, b.key.retentionDays(), b.key.day(), b.key.slice())
}

// Day returns the day of the rows, counted from 1970-01-01.
func (b Block) Day() int { return b.key.day() }

// With returns the same block with other rows.
func (b Block) With(rows []Row) Block {
	b.Rows = rows
	return b
}

// Partition returns the rows for which matches is true and the other rows, each in their original order.
func (b Block) Partition(matches func(index int, row *Row) bool) (matching, other Block) {
	matching, other = b.With(nil), b.With(nil)
	for i := range b.Rows {
		if matches(i, &b.Rows[i]) {
			matching.Rows = append(matching.Rows, b.Rows[i])
		} else {
			other.Rows = append(other.Rows, b.Rows[i])
		}
	}
	return matching, other
}

// SortedIndexes returns the Index of each row, in ascending order.
func (b Block) SortedIndexes() []uint32 {
	indexes := make([]uint32, len(b.Rows))
	for i := range b.Rows {
		indexes[i] = b.Rows[i].Index
	}
	slices.Sort(indexes)
	return indexes
}

// ExpandedBytes returns the size of the rows, each counted with its shared parts.
func (b Block) ExpandedBytes() (size int) {
	for i := range b.Rows {
		size += b.measureRow(&b.Rows[i])
	}
	return size
}

func (b Block) measureRow(r *Row) int {
	size := len(r.Own)
	for _, index := range r.Shared {
		size += len(b.Parts[index])
	}
	return size
}

// SeriesID returns the series_id of a row of series or points.
func (b Block) SeriesID(r *Row) uint64 { return b.fields().seriesID.Seek(r.Own).Uint64() }

// Tenant returns the tenant of a row.
func (b Block) Tenant(r *Row) string { return string(b.readSharedString(r, &b.fields().tenant)) }

// MetricName returns the metric_name of a row of series or points.
func (b Block) MetricName(r *Row) string {
	return string(b.readSharedString(r, &b.fields().metricName))
}

// Describe identifies a row in a log message.
func (b Block) Describe(r *Row) string {
	service, timestamp := b.readSharedString(r, &b.fields().serviceName), b.fields().time.Seek(r.Own).Int64()
	switch b.Table {
	case schema.Spans:
		return fmt.Sprintf("span %.100q (trace %x, span %x) of service %.100q at %d", spanNameField.Seek(r.Own).Bytes(),
			traceIDField.Seek(r.Own).Raw(16), spanIDField.Seek(r.Own).Raw(8), service, timestamp)
	case schema.Logs:
		return fmt.Sprintf("log record of service %.100q at %d", service, timestamp)
	case schema.Series:
		return fmt.Sprintf("series of metric %.100q of service %.100q", b.MetricName(r), service)
	}
	return fmt.Sprintf("point of metric %.100q at %d", b.MetricName(r), timestamp)
}
