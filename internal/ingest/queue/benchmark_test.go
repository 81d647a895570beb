package queue

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"
)

func BenchmarkEnqueueSmallRequest(b *testing.B) {
	directory, err := CreateDirectory(b.TempDir(), testOwner)
	require.NoError(b, err)
	defer directory.Close()
	countItems := func(s Summary) int { return s.ItemCount }
	q := New(Options{Storage: directory, Capacity: math.MaxInt, QueueSizer: countItems, MinBatchSize: 20_000, BatchSizer: countItems, MaxBatchRequests: math.MaxInt})
	request := newRequest(10, 300, 'x')
	for b.Loop() {
		require.NoError(b, q.Enqueue(b.Context(), request))
		if len(q.sealed) > 0 {
			q.Complete(q.Next(b.Context()), nil)
		}
	}
}
