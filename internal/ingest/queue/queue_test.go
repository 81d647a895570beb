package queue

import (
	"bytes"
	"cmp"
	"context"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

func newRequest(itemCount, itemBytes int, fill byte) batch.Request {
	var entries rowbinary.Buffer
	for range itemCount {
		start := batch.OpenEntry(&entries, schema.LogPart)
		entries.Raw(bytes.Repeat([]byte{fill}, itemBytes))
		batch.CloseEntry(entries, start)
	}
	return batch.Request{Entries: entries, ItemCount: itemCount}
}

// newTestQueue measures in items, and leaves unset limits unlimited.
func newTestQueue(t *testing.T, options Options) *Queue {
	options.QueueSizer = func(s Summary) int { return s.ItemCount }
	options.BatchSizer = options.QueueSizer
	options.Capacity, options.MaxBatchRequests = cmp.Or(options.Capacity, math.MaxInt), math.MaxInt
	q := New(options)
	if options.Storage != nil {
		require.NoError(t, q.Recover(options.Storage))
	}
	return q
}

func TestBatchIsDueAtMinSizeOrFlushTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q, startedAt := newTestQueue(t, Options{MinBatchSize: 5, FlushTimeout: time.Second}), time.Now()
		for range 4 {
			require.NoError(t, q.Enqueue(t.Context(), newRequest(2, 1, 0)))
		}
		assert.Equal(t, 6, q.Next(t.Context()).ItemCount)
		assert.Zero(t, time.Since(startedAt))
		assert.Equal(t, 2, q.Next(t.Context()).ItemCount)
		assert.Equal(t, time.Second, time.Since(startedAt))
	})
}

func TestBacklogHasFewSegmentsHoweverSmallItsRequests(t *testing.T) {
	q := newTestQueue(t, Options{MinBatchSize: 1, BatchLimit: batch.Limit{Items: 1000}})
	for range 10_000 {
		require.NoError(t, q.Enqueue(t.Context(), newRequest(1, 1, 0)))
	}
	assert.Len(t, q.segments, maxSmallSegments+10)
}

func TestCapacityIsFreedWhenASegmentCompletes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refusing := newTestQueue(t, Options{Capacity: 3})
		require.NoError(t, refusing.Enqueue(t.Context(), newRequest(5, 1, 0)), "an empty queue accepts an oversized request")
		require.ErrorIs(t, refusing.Enqueue(t.Context(), newRequest(1, 1, 0)), exporterhelper.ErrQueueIsFull)

		blocking := newTestQueue(t, Options{Capacity: 3, BlockOnOverflow: true, MinBatchSize: 3, FlushTimeout: time.Hour})
		require.NoError(t, blocking.Enqueue(t.Context(), newRequest(2, 1, 0)))
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		require.ErrorIs(t, blocking.Enqueue(ctx, newRequest(2, 1, 0)), context.DeadlineExceeded)

		startedAt := time.Now()
		go func() { blocking.Complete(blocking.Next(t.Context()), nil) }()
		require.NoError(t, blocking.Enqueue(t.Context(), newRequest(2, 1, 0)))
		assert.Zero(t, time.Since(startedAt), "a blocked sender triggers the flush")
	})
}

func TestDeferredSegmentsAlternateWithNewOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := newTestQueue(t, Options{})
		for itemCount := 1; itemCount <= 3; itemCount++ {
			require.NoError(t, q.Enqueue(t.Context(), newRequest(itemCount, 1, 0)))
		}
		first := q.Next(t.Context())
		q.Defer(first, 0)
		assert.Equal(t, 2, q.Next(t.Context()).ItemCount)
		assert.Same(t, first, q.Next(t.Context()))
		q.Defer(first, time.Minute)
		startedAt := time.Now()
		assert.Equal(t, 3, q.Next(t.Context()).ItemCount)
		assert.Same(t, first, q.Next(t.Context()))
		assert.Equal(t, time.Minute, time.Since(startedAt))
	})
}
