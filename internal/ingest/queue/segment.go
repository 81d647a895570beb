package queue

import (
	"fmt"
	"slices"
	"time"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// Segment is one batch: the requests that are inserted together, followed by the
// writer's checkpoints. It accepts requests until it is sealed, and never after a
// restart, so every attempt to insert it sees the same requests.
//
// Its exported methods and fields are for the consumer that took it from Next.
type Segment struct {
	Summary
	// FirstAttemptAt is when this process first tried to insert the segment.
	FirstAttemptAt time.Time
	// StoredItems counts the items that were finished before the segment was deferred.
	StoredItems int

	// storage is nil for a segment that is only in memory.
	storage Storage
	// requests is nil if isEvicted. checkpoints is complete once isLoaded.
	requests            batch.Batch
	checkpoints         [][]byte
	isEvicted, isLoaded bool

	// size includes the requests that were withdrawn, so that item indexes stay unique.
	size     batch.Size
	openedAt time.Time
	// isDispatched is set once a consumer has taken the segment.
	isDispatched bool
	// withdrawn lists the FirstIndex of each request whose sender stopped waiting.
	withdrawn []int
	// done is closed when the segment leaves the queue, with result set.
	done   chan struct{}
	result error
}

// IsDurable reports whether the segment survives the process.
func (s *Segment) IsDurable() bool { return s.storage != nil }

// Location names where a durable segment is stored.
func (s *Segment) Location() string { return s.storage.Describe(s.ID) }

// Load returns the segment's records. It reports damage only on the first call that reads the storage.
func (s *Segment) Load() (Contents, error) {
	var damage Damage
	if s.isEvicted {
		contents, err := s.storage.Read(s.Summary)
		if err != nil {
			return Contents{}, fmt.Errorf("read %s: %w", s.Location(), err)
		}
		// Memory may hold checkpoints that the storage rejected.
		if s.checkpoints == nil {
			s.checkpoints = contents.Checkpoints
		}
		if !s.isLoaded {
			damage = contents.Damage
		}
		s.requests, s.isEvicted, s.isLoaded = contents.Requests, false, true
	}
	return Contents{Requests: s.requests, Checkpoints: s.checkpoints, Damage: damage}, nil
}

// evict frees the requests of a durable segment. Load reads them again.
func (s *Segment) evict() {
	if s.IsDurable() {
		s.requests, s.isEvicted = nil, true
	}
}

// AppendCheckpoint records the writer's progress. If sync is set, it also survives a power failure.
func (s *Segment) AppendCheckpoint(checkpoint []byte, sync bool) error {
	if !s.IsDurable() {
		s.checkpoints = append(s.checkpoints, checkpoint)
		return nil
	}
	record := Record{Checkpoint: checkpoint}
	summary := s.add(record)
	err := s.storage.Append(summary, record)
	if err == nil {
		s.RecordCount = summary.RecordCount
		if sync {
			err = s.storage.Sync()
		}
	}
	if err == nil || !sync {
		s.checkpoints = append(s.checkpoints, checkpoint)
	}
	if err != nil {
		return fmt.Errorf("append a checkpoint to %s: %w", s.Location(), err)
	}
	return nil
}

// removeWithdrawn removes the withdrawn requests, and reports whether there were any.
func (s *Segment) removeWithdrawn() bool {
	if len(s.withdrawn) == 0 {
		return false
	}
	s.requests = slices.DeleteFunc(slices.Clone(s.requests), func(r batch.Request) bool { return slices.Contains(s.withdrawn, r.FirstIndex) })
	s.RequestCount, s.ItemCount, s.ByteCount = len(s.requests), s.requests.ItemCount(), s.requests.ByteCount()
	s.withdrawn = nil
	return true
}
