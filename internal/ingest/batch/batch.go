// Package batch holds encoded rows between their arrival and their INSERT.
//
// A request is a sequence of entries: a schema.Part in one byte, a little-endian
// uint32 length, and that many bytes of RowBinary. A shared part applies to the
// rows after it. Each metric point directly follows its series.
package batch

import (
	"encoding/binary"
	"fmt"
	"iter"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/schema"
)

const entryHeaderSize = 5

// OpenEntry starts an entry and returns its offset, for CloseEntry.
func OpenEntry(b *rowbinary.Buffer, part schema.Part) (start int) {
	start = len(*b)
	*b = append(*b, byte(part), 0, 0, 0, 0)
	return start
}

// CloseEntry ends the entry at offset start and returns its length.
func CloseEntry(b rowbinary.Buffer, start int) int {
	size := len(b) - start - entryHeaderSize
	binary.LittleEndian.PutUint32(b[start+1:], uint32(size))
	return size
}

// Request is the encoded spans, log records or metric points of one OTLP request.
type Request struct {
	// Entries is immutable.
	Entries   []byte
	ItemCount int
	// FirstIndex is the index of the first item within the batch. The queue assigns it.
	FirstIndex int
	// Limit is the batch limit that applied when the request was queued.
	Limit Limit
}

// Batch is the requests that are inserted together.
type Batch []Request

// ItemCount returns the number of spans, log records and points.
func (b Batch) ItemCount() (count int) {
	for _, r := range b {
		count += r.ItemCount
	}
	return count
}

// ByteCount returns the encoded size of all requests.
func (b Batch) ByteCount() (count int) {
	for _, r := range b {
		count += len(r.Entries)
	}
	return count
}

func (r Request) entries() iter.Seq2[schema.Part, []byte] {
	return func(yield func(schema.Part, []byte) bool) {
		for rest := r.Entries; len(rest) > 0; {
			end := entryHeaderSize + int(binary.LittleEndian.Uint32(rest[1:]))
			if !yield(schema.Part(rest[0]), rest[entryHeaderSize:end:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}

func isItem(part schema.Part) bool { return part > schema.SeriesPart }

// tablesByPart maps each part that makes a row to its table.
var tablesByPart = func() (byPart [256]*schema.Table) {
	for _, t := range schema.InsertTables {
		byPart[t.RowPart()] = t
	}
	return byPart
}()

// ParseRequest validates stored entries and counts their items. The result aliases entries.
func ParseRequest(entries []byte) (Request, error) {
	request := Request{Entries: entries}
	for rest := entries; len(rest) > 0; {
		if len(rest) < entryHeaderSize {
			return Request{}, fmt.Errorf("truncated queue item: %d bytes remain for an entry header of %d", len(rest), entryHeaderSize)
		}
		part, length := schema.Part(rest[0]), int64(binary.LittleEndian.Uint32(rest[1:]))
		if rest = rest[entryHeaderSize:]; length > int64(len(rest)) {
			return Request{}, fmt.Errorf("truncated queue item: entry length %d exceeds %d remaining bytes", length, len(rest))
		}
		if part >= schema.SharedPartCount && tablesByPart[part] == nil {
			return Request{}, fmt.Errorf("queue item has the unknown part number %d", part)
		}
		if isItem(part) {
			request.ItemCount++
		}
		rest = rest[length:]
	}
	return request, nil
}
