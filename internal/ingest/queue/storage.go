package queue

import (
	"encoding/binary"
	"time"
	"uuid"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// Storage persists segments. Its methods are safe for concurrent use, but calls
// for one segment must not overlap.
type Storage interface {
	// List returns the segments that an earlier process left. It reads only their summaries.
	List() ([]Summary, error)
	// Append adds a record to a segment, which it creates if necessary. summary
	// includes the record. After an error, the segment is unchanged.
	Append(summary Summary, record Record) error
	// Read returns the intact records of a segment. Damage is not an error.
	Read(summary Summary) (Contents, error)
	// Sync makes all appended records survive a power failure.
	Sync() error
	Delete(summary Summary) error
	// Describe names the location of a segment, for log messages.
	Describe(id uuid.UUID) string
	Close() error
}

// Summary identifies a segment and counts what has been appended to it.
type Summary struct {
	// ID is a version 7 UUID. It is never reused, so neither is a deduplication token.
	ID uuid.UUID
	// RecordCount includes checkpoints.
	RecordCount, RequestCount, ItemCount, ByteCount int
}

// CreatedAt returns the time at which the segment's first request arrived.
func (s Summary) CreatedAt() time.Time {
	return time.UnixMilli(int64(binary.BigEndian.Uint64(s.ID[:]) >> 16))
}

func (s Summary) add(record Record) Summary {
	s.RecordCount++
	if record.Checkpoint == nil {
		s.RequestCount++
		s.ItemCount += record.Request.ItemCount
		s.ByteCount += len(record.Request.Entries)
	}
	return s
}

// Record is a checkpoint if Checkpoint is set, and otherwise a request.
type Record struct {
	Request batch.Request
	// Checkpoint is the writer's progress, which the queue does not interpret.
	Checkpoint []byte
}

// Contents is what could be read of a segment.
type Contents struct {
	Requests    batch.Batch
	Checkpoints [][]byte
	Damage
}

// Damage is what could not be read of a segment.
type Damage struct {
	// CorruptRecords counts the records that are torn, missing, or fail their checksum.
	CorruptRecords int
	// LostItems counts the acknowledged items in those records.
	LostItems int
	// UnreadableRequests counts the version 1 items that do not parse. They have no item count.
	UnreadableRequests int
}

// countDamage compares the intact records with the segment's summary.
func (c *Contents) countDamage(expected Summary) {
	c.CorruptRecords = max(c.CorruptRecords, expected.RecordCount-len(c.Requests)-len(c.Checkpoints))
	c.LostItems = max(0, expected.ItemCount-c.Requests.ItemCount())
}

// summarize rebuilds a damaged summary from the intact records.
func (c *Contents) summarize(id uuid.UUID) Summary {
	summary := Summary{ID: id, RecordCount: len(c.Requests) + len(c.Checkpoints), RequestCount: len(c.Requests), ByteCount: c.Requests.ByteCount()}
	for _, request := range c.Requests {
		summary.ItemCount = max(summary.ItemCount, request.FirstIndex+request.ItemCount)
	}
	return summary
}
