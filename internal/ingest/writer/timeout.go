package writer

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"
)

// adaptiveTimeout doubles when a query times out and halves again as queries
// become fast, so that the queue drains over a slow link.
type adaptiveTimeout struct {
	initial   time.Duration
	doublings atomic.Int32
}

const maxDoublings = 5

// run calls query under the current timeout.
func (t *adaptiveTimeout) run(ctx context.Context, query func(context.Context) error) error {
	if t.initial == 0 {
		return query(ctx)
	}
	doublings, start := t.doublings.Load(), time.Now()
	timeout := t.initial << doublings
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	err := query(ctx)
	switch elapsed := time.Since(start); {
	case err != nil && elapsed >= timeout:
		t.doublings.CompareAndSwap(doublings, min(doublings+1, maxDoublings))
		return fmt.Errorf("no reply within %s: %w", timeout, context.DeadlineExceeded)
	case err == nil && elapsed < timeout/8 && doublings > 0:
		t.doublings.CompareAndSwap(doublings, doublings-1)
	}
	return err
}
