// Package memory limits the memory that concurrent read requests hold in total.
package memory

import (
	"context"
	"errors"
	"sync"
)

// ErrLimitExceeded is returned when one reservation needs more than three quarters of its pool.
var ErrLimitExceeded = errors.New("the request exceeds the memory limit")

// smallReservationBytes is the maximum size of a reservation that may use the last eighth
// of the shared capacity, so that large responses do not block small ones.
const smallReservationBytes = 2 << 20

// Pool divides a capacity among reservations that grow incrementally.
//
// All reservations share a quarter of the capacity. The remainder is exclusive: the first
// reservation that does not fit in the shared capacity acquires it. That reservation never
// waits, so reservations cannot deadlock.
type Pool struct {
	sharedCapacity, exclusiveCapacity int

	mu             sync.Mutex
	sharedBytes    int
	exclusiveOwner *Reservation
	waiterCount    int
	// released is closed and replaced when capacity becomes available to a waiter.
	released chan struct{}
}

// NewPool returns a Pool whose reservations total at most capacityBytes.
func NewPool(capacityBytes int) *Pool {
	return &Pool{sharedCapacity: capacityBytes / 4, exclusiveCapacity: capacityBytes - capacityBytes/4, released: make(chan struct{})}
}

// HasWaiters reports whether a call of Grow is blocked.
func (p *Pool) HasWaiters() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.waiterCount > 0
}

// Reservation is the memory of one request. It is safe for concurrent use.
type Reservation struct {
	pool      *Pool
	byteCount int
}

// NewReservation returns an empty Reservation. The caller must call Release.
func (p *Pool) NewReservation() *Reservation { return &Reservation{pool: p} }

// Grow adds byteCount to the reservation. It waits until the memory is available or ctx is done.
func (r *Reservation) Grow(ctx context.Context, byteCount int) error {
	p := r.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if byteCount > p.exclusiveCapacity-r.byteCount {
			return ErrLimitExceeded
		}
		if r.tryResize(r.byteCount + byteCount) {
			return nil
		}
		released := p.released
		p.waiterCount++
		p.mu.Unlock()
		select {
		case <-released:
		case <-ctx.Done():
		}
		p.mu.Lock()
		p.waiterCount--
		if err := ctx.Err(); err != nil {
			return err
		}
	}
}

// ShrinkTo reduces the reservation to at most byteCount.
func (r *Reservation) ShrinkTo(byteCount int) {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	r.tryResize(min(byteCount, r.byteCount))
}

// Release returns all of the reservation's memory to the pool.
func (r *Reservation) Release() { r.ShrinkTo(0) }

// tryResize always succeeds if byteCount does not exceed the current size. The caller holds pool.mu.
func (r *Reservation) tryResize(byteCount int) bool {
	p := r.pool
	wasExclusive, previousSharedBytes := p.exclusiveOwner == r, p.sharedBytes
	otherSharedBytes := p.sharedBytes
	if !wasExclusive {
		otherSharedBytes -= r.byteCount
	}
	sharedLimit := p.sharedCapacity
	if byteCount > smallReservationBytes {
		sharedLimit -= p.sharedCapacity / 8
	}
	switch {
	case wasExclusive && byteCount > r.byteCount: // a growing owner remains the owner, so that it finishes first
	case otherSharedBytes+byteCount <= sharedLimit, !wasExclusive && byteCount <= r.byteCount:
		p.sharedBytes = otherSharedBytes + byteCount
		if wasExclusive {
			p.exclusiveOwner = nil
		}
	case wasExclusive, p.exclusiveOwner == nil:
		p.sharedBytes, p.exclusiveOwner = otherSharedBytes, r
	default:
		return false
	}
	r.byteCount = byteCount
	if p.waiterCount > 0 && (p.sharedBytes < previousSharedBytes || wasExclusive && p.exclusiveOwner == nil) {
		close(p.released)
		p.released = make(chan struct{})
	}
	return true
}
