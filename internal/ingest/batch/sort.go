package batch

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/schema"
)

// sortRows groups rows by block. It also sorts spans and logs by their table's
// ORDER BY key: the server then skips its own sort, which for such wide rows costs
// several times as much. If the two orders differ, only that saving is lost.
func (b Block) sortRows() []Row {
	if b.Table != schema.Spans && b.Table != schema.Logs {
		slices.SortFunc(b.Rows, func(x, y Row) int { return cmp.Compare(x.key, y.key) })
		return b.Rows
	}
	type sortKey struct {
		timestamp        uint64
		prefix, rowIndex int32
	}
	var (
		keys      = make([]sortKey, len(b.Rows))
		prefixes  []sortPrefix
		prefixIDs = map[sortPrefix]int32{}
	)
	for i := range b.Rows {
		prefix, timestamp := b.readSortKey(&b.Rows[i])
		id, ok := prefixIDs[prefix]
		if !ok {
			id = int32(len(prefixes))
			prefixIDs[prefix], prefixes = id, append(prefixes, prefix)
		}
		keys[i] = sortKey{timestamp, id, int32(i)}
	}

	slices.SortFunc(prefixes, b.comparePrefixes)
	ranks := make([]int32, len(prefixes))
	for i := 1; i < len(prefixes); i++ {
		ranks[prefixIDs[prefixes[i]]] = ranks[prefixIDs[prefixes[i-1]]] + int32(b.comparePrefixes(prefixes[i], prefixes[i-1]))
	}
	for i := range keys {
		keys[i].prefix = ranks[keys[i].prefix]
	}
	slices.SortFunc(keys, func(x, y sortKey) int {
		if x.prefix != y.prefix {
			return int(x.prefix - y.prefix)
		}
		return cmp.Compare(x.timestamp, y.timestamp)
	})
	sorted := make([]Row, len(keys))
	for i, key := range keys {
		sorted[i] = b.Rows[key.rowIndex]
	}
	return sorted
}

// sortPrefix is the part of the sort key that precedes the timestamp.
type sortPrefix struct {
	block           blockKey
	owner, resource int32
	timeBucket      uint64 // logs only
	spanName        string // spans only
}

func (b Block) readSortKey(r *Row) (prefix sortPrefix, timestamp uint64) {
	prefix = sortPrefix{block: r.key, owner: r.Shared[schema.OwnerPart], resource: r.Shared[schema.ResourcePart]}
	if timestamp = b.fields().time.Seek(r.Own).Uint64(); b.Table == schema.Logs {
		prefix.timeBucket = timestamp / uint64(5*time.Minute)
	} else {
		prefix.spanName = unsafeString(spanNameField.Seek(r.Own).Bytes())
	}
	return prefix, timestamp
}

func (b Block) comparePrefixes(x, y sortPrefix) int {
	compareStrings := func(field *rowbinary.Field, x, y int32) int {
		return bytes.Compare(field.Seek(b.Parts[x]).Bytes(), field.Seek(b.Parts[y]).Bytes())
	}
	return cmp.Or(
		cmp.Compare(x.block, y.block),
		compareStrings(&b.fields().tenant, x.owner, y.owner),
		cmp.Compare(x.timeBucket, y.timeBucket),
		compareStrings(&b.fields().serviceName, x.resource, y.resource),
		strings.Compare(x.spanName, y.spanName),
	)
}

// unsafeString aliases data without a copy, which is safe because entries are immutable.
func unsafeString(data []byte) string { return unsafe.String(unsafe.SliceData(data), len(data)) }
