// Package queue is the exporter's write-ahead log and batcher.
//
// The log is a set of segments, and each segment is one batch. Requests are
// appended to the open segment until it is sealed; a consumer then inserts it
// and deletes it. Deduplication tokens derive from the segment's id, so a
// segment that is replayed after a crash is stored exactly once.
package queue

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
	"uuid"

	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// maxSmallSegments is the backlog, in segments, above which MinBatchSize no
// longer seals a segment. An outage then leaves few large files, not many small ones.
const maxSmallSegments = 64

var (
	// ErrClosed is returned for a request that arrives or still waits during shutdown.
	ErrClosed = errors.New("the exporter is shutting down")
	// ErrStorage wraps the failure of a Storage to accept a request.
	ErrStorage = errors.New("cannot write to the write-ahead log")
)

// Sizer returns the size of a segment or request in one unit: requests, items or bytes.
type Sizer func(Summary) int

// Options configure a Queue.
type Options struct {
	// Storage receives new requests. If it is nil, they are only in memory.
	Storage Storage
	// SyncAlways syncs Storage before each acknowledgement.
	SyncAlways bool
	// WaitForResult makes Enqueue return only when the request's segment is completed. It requires a nil Storage.
	WaitForResult bool

	// Capacity bounds the requests that are waiting or being inserted, as QueueSizer measures them.
	Capacity   int
	QueueSizer Sizer
	// BlockOnOverflow makes Enqueue wait for capacity instead of failing.
	BlockOnOverflow bool

	// A segment is sealed when it reaches MinBatchSize, as BatchSizer measures it,
	// or when it is FlushTimeout old and a consumer is idle.
	MinBatchSize int
	BatchSizer   Sizer
	FlushTimeout time.Duration
	// A segment stays within BatchLimit and MaxBatchRequests, unless it has a single request.
	BatchLimit       batch.Limit
	MaxBatchRequests int
}

// Queue is safe for concurrent use.
type Queue struct {
	options Options

	mutex sync.Mutex
	// hasWork and hasCapacity use mutex.
	hasWork, hasCapacity sync.Cond
	// segments has every segment: open, sealed, deferred or with a consumer.
	segments map[uuid.UUID]*Segment
	size     int
	open     *Segment
	sealed   []*Segment
	// deferred segments were returned unfinished. None is taken before deferredUntil.
	deferred      []*Segment
	deferredUntil time.Time
	// prefersDeferred alternates, so that neither sealed nor deferred segments starve.
	prefersDeferred bool
	idleConsumers   int
	blockedSenders  int
	isDraining      bool
	storages        []Storage
	// undeleted segments are completed, but Storage.Delete failed.
	undeleted []*Segment
}

// New returns an empty queue. Pass options.Storage to Recover as well.
func New(options Options) *Queue {
	q := &Queue{options: options, segments: map[uuid.UUID]*Segment{}}
	q.hasWork.L, q.hasCapacity.L = &q.mutex, &q.mutex
	return q
}

// Recover takes ownership of storage, and queues the segments that an earlier
// process left in it. It must be called before any other method.
func (q *Queue) Recover(storage Storage) error {
	q.storages = append(q.storages, storage)
	summaries, err := storage.List()
	for _, summary := range summaries {
		if q.segments[summary.ID] != nil { // a copy of a file; the next start replays it under the same tokens
			continue
		}
		segment := &Segment{Summary: summary, storage: storage, isEvicted: true, openedAt: summary.CreatedAt(), done: make(chan struct{})}
		q.segments[summary.ID], q.sealed = segment, append(q.sealed, segment)
		q.size += q.options.QueueSizer(summary)
	}
	slices.SortFunc(q.sealed, func(a, b *Segment) int { return a.ID.Compare(b.ID) })
	return err
}

// Enqueue returns nil when request may be acknowledged. Every error is retryable.
func (q *Queue) Enqueue(ctx context.Context, request batch.Request) error {
	request.Limit = q.options.BatchLimit
	size := request.Size()

	q.mutex.Lock()
	err := q.waitForCapacity(ctx, q.options.QueueSizer(Summary{}.add(Record{Request: request})))
	var segment *Segment
	if err == nil {
		segment, err = q.appendRequest(&request, size)
	}
	q.mutex.Unlock()

	switch {
	case err != nil:
		return err
	case q.options.WaitForResult:
		return q.waitForResult(ctx, segment, request.FirstIndex)
	case q.options.SyncAlways && segment.IsDurable():
		if err := segment.storage.Sync(); err != nil {
			return fmt.Errorf("%w: %w", ErrStorage, err)
		}
	}
	return nil
}

// waitForCapacity admits a request that exceeds the whole capacity once the queue is empty.
func (q *Queue) waitForCapacity(ctx context.Context, size int) error {
	for !q.isDraining && q.size > 0 && q.size+size > q.options.Capacity {
		if !q.options.BlockOnOverflow {
			return exporterhelper.ErrQueueIsFull
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// The open segment cannot grow, so FlushTimeout must not delay it if nothing else frees capacity.
		q.blockedSenders++
		q.hasWork.Signal()
		q.wait(ctx, &q.hasCapacity, time.Time{})
		q.blockedSenders--
	}
	if q.isDraining {
		return ErrClosed
	}
	return nil
}

// wait is cond.Wait that also returns when ctx ends, or at a non-zero deadline.
func (q *Queue) wait(ctx context.Context, cond *sync.Cond, deadline time.Time) {
	wake := func() {
		q.mutex.Lock()
		defer q.mutex.Unlock()
		cond.Broadcast()
	}
	defer context.AfterFunc(ctx, wake)()
	if !deadline.IsZero() {
		defer time.AfterFunc(time.Until(deadline), wake).Stop()
	}
	cond.Wait()
}

// appendRequest adds request to the open segment, and sets its FirstIndex.
func (q *Queue) appendRequest(request *batch.Request, size batch.Size) (*Segment, error) {
	if q.open != nil && (!q.options.BatchLimit.Allows(q.open.size.Add(size)) || q.open.RequestCount >= q.options.MaxBatchRequests) {
		q.sealOpenSegment()
	}
	segment := q.open
	if segment == nil {
		segment = &Segment{ID: uuid.NewV7(), storage: q.options.Storage, openedAt: time.Now(), done: make(chan struct{})}
	}
	request.FirstIndex = segment.size.Items
	record := Record{Request: *request}
	summary := segment.add(record)
	if segment.IsDurable() {
		if err := segment.storage.Append(summary, record); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrStorage, err)
		}
	}
	q.size += q.options.QueueSizer(summary) - q.options.QueueSizer(segment.Summary)
	segment.Summary, segment.size, segment.requests = summary, segment.size.Add(size), append(segment.requests, *request)
	if q.open == nil {
		q.open, q.segments[segment.ID] = segment, segment
		q.hasWork.Broadcast()
	}
	if q.hasMinBatchSize(segment) && len(q.sealed) < maxSmallSegments || !q.options.BatchLimit.Allows(segment.size) {
		q.sealOpenSegment()
	}
	return segment, nil
}

func (q *Queue) hasMinBatchSize(segment *Segment) bool {
	return q.options.BatchSizer(segment.Summary) >= q.options.MinBatchSize
}

func (q *Queue) sealOpenSegment() {
	// Only the segments that are about to be inserted stay in memory.
	if len(q.sealed) > q.idleConsumers {
		q.open.evict()
	}
	q.sealed, q.open = append(q.sealed, q.open), nil
	q.hasWork.Broadcast()
}

// waitForResult withdraws the request if its sender stops waiting, because the sender will resend it.
func (q *Queue) waitForResult(ctx context.Context, segment *Segment, firstIndex int) error {
	select {
	case <-segment.done:
		return segment.result
	case <-ctx.Done():
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	if q.segments[segment.ID] == nil {
		return segment.result
	}
	segment.withdrawn = append(segment.withdrawn, firstIndex)
	if !segment.isDispatched {
		q.removeWithdrawn(segment)
	}
	return ctx.Err()
}

// RemoveWithdrawn removes the requests whose senders stopped waiting, and reports
// whether there were any. The consumer calls it only while no row can have been stored.
func (q *Queue) RemoveWithdrawn(segment *Segment) bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.removeWithdrawn(segment)
}

func (q *Queue) removeWithdrawn(segment *Segment) bool {
	sizeBefore := q.options.QueueSizer(segment.Summary)
	if !segment.removeWithdrawn() {
		return false
	}
	q.size -= sizeBefore - q.options.QueueSizer(segment.Summary)
	q.hasCapacity.Broadcast()
	return true
}

// IsDurable reports whether new requests are written to a Storage.
func (q *Queue) IsDurable() bool { return q.options.Storage != nil }

// SendersWait reports whether the sender of a new request receives the result of its INSERT.
func (q *Queue) SendersWait() bool { return q.options.WaitForResult }

// Stats is a snapshot of a queue.
type Stats struct {
	Size, Capacity int
	// OldestAge is the time since the oldest request arrived, or 0 if the queue is empty.
	OldestAge time.Duration
}

// Stats returns the queue's current size and lag.
func (q *Queue) Stats() Stats {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	stats := Stats{Size: q.size, Capacity: q.options.Capacity}
	for _, segment := range q.segments {
		if segment.RequestCount > 0 {
			stats.OldestAge = max(stats.OldestAge, time.Since(segment.openedAt))
		}
	}
	return stats
}

// Sync syncs every storage, and retries the deletions that failed.
func (q *Queue) Sync() error {
	q.mutex.Lock()
	undeleted := q.undeleted
	q.undeleted = nil
	q.mutex.Unlock()
	var errs []error
	for _, segment := range undeleted {
		errs = append(errs, q.deleteSegment(segment))
	}
	for _, storage := range q.storages {
		errs = append(errs, storage.Sync())
	}
	return errors.Join(errs...)
}

// Close closes every storage, and fails the senders that still wait. It returns
// the number of acknowledged items that were only in memory. No consumer may be running.
func (q *Queue) Close() (lostItems int, err error) {
	q.Drain()
	errs := []error{q.Sync()}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	for _, segment := range q.segments {
		if segment.IsDurable() {
			continue
		}
		if !q.options.WaitForResult {
			lostItems += segment.ItemCount - segment.StoredItems
		}
		q.removeSegment(segment, ErrClosed)
	}
	q.open, q.sealed, q.deferred = nil, nil, nil
	for _, storage := range q.storages {
		errs = append(errs, storage.Close())
	}
	return lostItems, errors.Join(errs...)
}
