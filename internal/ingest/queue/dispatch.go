package queue

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// Next blocks until a segment is ready, and hands it to the caller, who passes it
// to Complete or Defer, or leaves it for the next start. It returns nil when ctx
// ends, or when the queue is draining and has nothing left.
func (q *Queue) Next(ctx context.Context) *Segment {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.idleConsumers++
	defer func() { q.idleConsumers-- }()
	for ctx.Err() == nil {
		if len(q.sealed) == 0 && q.isOpenSegmentDue() {
			q.sealOpenSegment()
		}
		if q.isDeferredSegmentDue() && (q.prefersDeferred || len(q.sealed) == 0) {
			q.prefersDeferred = false
			return takeFirst(&q.deferred)
		}
		if len(q.sealed) > 0 {
			q.prefersDeferred = true
			return takeFirst(&q.sealed)
		}
		if q.isDraining && len(q.deferred) == 0 {
			return nil
		}
		q.wait(ctx, &q.hasWork, q.findNextDeadline())
	}
	return nil
}

func takeFirst(segments *[]*Segment) *Segment {
	first := (*segments)[0]
	(*segments)[0], *segments = nil, (*segments)[1:]
	first.isDispatched = true
	return first
}

func (q *Queue) isOpenSegmentDue() bool {
	return q.open != nil && (q.isDraining || q.blockedSenders > 0 && len(q.segments) == 1 ||
		q.hasMinBatchSize(q.open) || time.Since(q.open.openedAt) >= q.options.FlushTimeout)
}

func (q *Queue) isDeferredSegmentDue() bool {
	return len(q.deferred) > 0 && !time.Now().Before(q.deferredUntil)
}

// findNextDeadline returns when a segment becomes due, or zero if none will.
func (q *Queue) findNextDeadline() time.Time {
	var deadlines []time.Time
	if q.open != nil {
		deadlines = append(deadlines, q.open.openedAt.Add(q.options.FlushTimeout))
	}
	if len(q.deferred) > 0 {
		deadlines = append(deadlines, q.deferredUntil)
	}
	if len(deadlines) == 0 {
		return time.Time{}
	}
	return slices.MinFunc(deadlines, time.Time.Compare)
}

// HasWaitingSegment reports whether a new segment is ready while every consumer is busy.
func (q *Queue) HasWaitingSegment() bool {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	return q.idleConsumers == 0 && (len(q.sealed) > 0 || q.isOpenSegmentDue())
}

// Defer returns an unfinished segment, so that its consumer can take another. No
// deferred segment is taken for delay, which bounds their total retry rate.
func (q *Queue) Defer(segment *Segment, delay time.Duration) {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	segment.evict()
	q.deferred, q.prefersDeferred = append(q.deferred, segment), false
	if delay > 0 && !time.Now().Before(q.deferredUntil) {
		q.deferredUntil = time.Now().Add(delay)
	}
	q.hasWork.Broadcast()
}

// Complete removes a segment from the queue, and passes result to the senders that
// wait for it. If the storage cannot delete it, Sync retries and reports that.
func (q *Queue) Complete(segment *Segment, result error) {
	if segment.IsDurable() {
		_ = q.deleteSegment(segment)
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.removeSegment(segment, result)
}

func (q *Queue) deleteSegment(segment *Segment) error {
	err := segment.storage.Delete(segment.Summary)
	if err == nil {
		return nil
	}
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.undeleted = append(q.undeleted, segment)
	return fmt.Errorf("delete %s: %w", segment.Location(), err)
}

func (q *Queue) removeSegment(segment *Segment, result error) {
	delete(q.segments, segment.ID)
	q.size -= q.options.QueueSizer(segment.Summary)
	segment.requests, segment.checkpoints, segment.result = nil, nil, result
	close(segment.done)
	q.hasCapacity.Broadcast()
}

// Drain rejects further requests, and makes every segment due.
func (q *Queue) Drain() {
	q.mutex.Lock()
	defer q.mutex.Unlock()
	q.isDraining, q.deferredUntil = true, time.Time{}
	q.hasWork.Broadcast()
	q.hasCapacity.Broadcast()
}
