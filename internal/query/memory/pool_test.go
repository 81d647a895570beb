package memory

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const mebibyte = 1 << 20

func TestConcurrentReservationsFinishWithinCapacity(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // synctest fails the test on a deadlock
		const capacityMiB = 64
		pool := NewPool(capacityMiB * mebibyte)
		var totalMiB atomic.Int64
		var requests sync.WaitGroup
		for sizeMiB := range int64(capacityMiB*3/4 + 1) {
			requests.Go(func() {
				reservation := pool.NewReservation()
				defer reservation.Release()
				for range sizeMiB {
					assert.NoError(t, reservation.Grow(t.Context(), mebibyte))
					assert.LessOrEqual(t, totalMiB.Add(1), int64(capacityMiB))
					runtime.Gosched()
				}
				for remainingMiB := sizeMiB - 1; remainingMiB >= 0; remainingMiB-- {
					totalMiB.Add(-1)
					reservation.ShrinkTo(int(remainingMiB) * mebibyte)
					runtime.Gosched()
				}
			})
		}
		requests.Wait()
		assert.Zero(t, pool.sharedBytes)
		assert.Nil(t, pool.exclusiveOwner)
	})
}

func TestFullPoolBlocksOnlyLargeReservations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		pool := NewPool(128 * mebibyte)
		largest := pool.NewReservation()
		require.NoError(t, largest.Grow(ctx, 96*mebibyte))
		require.ErrorIs(t, largest.Grow(ctx, 1), ErrLimitExceeded)
		require.NoError(t, pool.NewReservation().Grow(ctx, 28*mebibyte))
		require.NoError(t, pool.NewReservation().Grow(ctx, mebibyte))
		require.ErrorIs(t, pool.NewReservation().Grow(ctx, 3*mebibyte), context.DeadlineExceeded)
		assert.False(t, pool.HasWaiters())
	})
}
