package querymetric

import (
	"errors"
	"sync"
	"time"
)

// ErrQueueFull reports a queue that is full or closed.
var ErrQueueFull = errors.New("too many updates are waiting for ClickHouse")

// batch is the rows of one insert. err is set before done is closed.
type batch struct {
	rows      []row
	byteCount int
	done      chan struct{}
	err       error
}

// queue runs one insert at a time while it accumulates the next batch. It holds at
// most two batches, each of at most maxBatchBytes plus one request.
type queue struct {
	maxBatchBytes int
	// batchStarted has one element from the creation of pending until the worker receives it.
	batchStarted chan struct{}
	stopped      chan struct{}

	mu       sync.Mutex
	pending  *batch
	isClosed bool
}

// startQueue starts the worker, which delays each batch by linger to accumulate more rows.
func startQueue(linger time.Duration, maxBatchBytes int, insert func([]row) error) *queue {
	q := &queue{maxBatchBytes: maxBatchBytes, batchStarted: make(chan struct{}, 1), stopped: make(chan struct{})}
	go func() {
		defer close(q.stopped)
		for range q.batchStarted {
			time.Sleep(linger)
			b := q.takePending()
			b.err = insert(b.rows)
			close(b.done)
		}
	}()
	return q
}

// add never blocks on an insert.
func (q *queue) add(rows []row) (*batch, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.isClosed || q.pending != nil && q.pending.byteCount >= q.maxBatchBytes {
		return nil, ErrQueueFull
	}
	if q.pending == nil {
		q.pending = &batch{done: make(chan struct{})}
		q.batchStarted <- struct{}{}
	}
	q.pending.rows = append(q.pending.rows, rows...)
	for i := range rows {
		q.pending.byteCount += len(rows[i].body)
	}
	return q.pending, nil
}

func (q *queue) takePending() *batch {
	q.mu.Lock()
	defer q.mu.Unlock()
	b := q.pending
	q.pending = nil
	return b
}

// close returns after every batch's insert has finished.
func (q *queue) close() {
	q.mu.Lock()
	if !q.isClosed {
		q.isClosed = true
		close(q.batchStarted)
	}
	q.mu.Unlock()
	<-q.stopped
}
