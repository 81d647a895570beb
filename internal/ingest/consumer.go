package ingest

import (
	"errors"
	"time"
	"uuid"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/collector/config/configretry"

	"github.com/typehouse/typehouse/internal/ingest/queue"
	"github.com/typehouse/typehouse/internal/ingest/writer"
)

const (
	// maxDrainDelay caps the delay between retries during shutdown.
	maxDrainDelay = time.Second
	// readRetryDelay applies to a segment that the storage failed to read.
	readRetryDelay = 10 * time.Second
)

func newBackOff(config configretry.BackOffConfig) *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: config.InitialInterval, MaxInterval: config.MaxInterval,
		Multiplier: config.Multiplier, RandomizationFactor: config.RandomizationFactor,
	}
}

func (p *Pipeline) consume() {
	delays := newBackOff(p.Retry)
	for segment := p.Queue.Next(p.running); segment != nil; segment = p.Queue.Next(p.running) {
		if segment.FirstAttemptAt.IsZero() {
			segment.FirstAttemptAt = time.Now()
			delays.Reset()
		}
		p.writeSegment(segment, delays)
	}
}

// writeSegment retries until the segment is completed or deferred. During
// shutdown it may instead leave the segment to Queue.Close.
func (p *Pipeline) writeSegment(segment *queue.Segment, delays *backoff.ExponentialBackOff) {
	delivery, itemCount, err := p.loadDelivery(segment)
	for err == nil {
		if !delivery.MayBePartiallyWritten() && p.Queue.RemoveWithdrawn(segment) {
			delivery, itemCount, err = p.loadDelivery(segment)
			continue
		}
		var writeErr error
		if delivery.RemainingItems() > 0 {
			if writeErr = p.Writer.Write(p.running, delivery); writeErr == nil {
				p.failures.set(uuid.Nil(), nil)
			}
		}
		segment.StoredItems = itemCount - delivery.RemainingItems()
		if !p.handleResult(segment, delivery.RemainingItems(), writeErr, delays) {
			return
		}
	}
	p.Observer.StorageFailed(err)
	if p.draining.Err() == nil {
		p.Queue.Defer(segment, readRetryDelay)
	}
}

func (p *Pipeline) loadDelivery(segment *queue.Segment) (delivery *writer.Delivery, itemCount int, err error) {
	contents, err := segment.Load()
	if err != nil {
		return nil, 0, err
	}
	if contents.Damage != (queue.Damage{}) {
		p.Observer.DamageFound(segment.Location(), contents.Damage)
	}
	return writer.NewDelivery(writer.Job{
		ID: segment.ID.String(), Requests: contents.Requests, Checkpoints: contents.Checkpoints,
		Journal: segment, ShouldYield: p.Queue.HasWaitingSegment,
	}), contents.Requests.ItemCount(), nil
}

// handleResult acts on the result of one attempt, and reports whether to make another now.
func (p *Pipeline) handleResult(segment *queue.Segment, remainingItems int, err error, delays *backoff.ExponentialBackOff) (retry bool) {
	switch {
	case err == nil:
		p.failures.set(segment.ID, nil)
		p.Observer.BatchFinished(segment.StoredItems, 0)
		p.Queue.Complete(segment, nil)
		return false
	case errors.Is(err, writer.ErrYielded):
		p.failures.set(segment.ID, nil)
		p.Queue.Defer(segment, 0)
		return false
	case p.running.Err() != nil:
		return false
	}

	delay, isDraining := delays.NextBackOff(), p.draining.Err() != nil
	if isDraining {
		delay = min(delay, maxDrainDelay)
	}
	isExhausted := !p.Retry.Enabled || p.Retry.MaxElapsedTime > 0 && time.Since(segment.FirstAttemptAt)+delay > p.Retry.MaxElapsedTime
	// Neither a durable batch nor one whose senders get the error is lost by stopping.
	canStop := isDraining && (segment.IsDurable() || p.Queue.SendersWait())
	if p.failures.set(segment.ID, err); !isExhausted && !canStop {
		p.Observer.Retrying(err)
	}
	switch {
	case canStop:
		if !writer.IsBlockError(err) && (p.Queue.IsDurable() || p.Queue.SendersWait()) {
			p.abort()
		}
		return false
	case isExhausted:
		p.failures.set(uuid.Nil(), err)
		p.failures.set(segment.ID, nil)
		if segment.IsDurable() || !p.Queue.SendersWait() {
			p.Observer.ItemsDiscarded(remainingItems, err)
		}
		p.Observer.BatchFinished(segment.StoredItems, remainingItems)
		p.Queue.Complete(segment, err)
		return false
	case writer.IsBlockError(err):
		p.Queue.Defer(segment, delay)
		return false
	case isDraining:
		return sleep(p.running, delay)
	}
	sleep(p.draining, delay) // shutdown triggers one more attempt at once
	return true
}
