package dynamodb

import (
	"context"
	"time"
)

const (
	// describeStreamInterval uses half of DescribeStream's limit of 10 calls per second, because a stream can have two readers.
	describeStreamInterval = 200 * time.Millisecond
	// defaultScanCapacity is in read capacity units per second. It is about 4 MB/s of consistent reads.
	defaultScanCapacity = 1000
)

// rateLimiter delays a request by the cost of the previous one. It is not safe for concurrent use.
type rateLimiter struct{ lastStart, nextStart time.Time }

// waitForRequest blocks until the next request may start.
func (l *rateLimiter) waitForRequest(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(time.Until(l.nextStart)):
		l.lastStart = time.Now()
		return nil
	}
}

// recordCost sets the minimum interval between the starts of the last request and the next.
func (l *rateLimiter) recordCost(interval time.Duration) { l.nextStart = l.lastStart.Add(interval) }
