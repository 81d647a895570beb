// Package ingest is the write path. Its subpackages are the stages:
//
//	pdata → encode → queue → batch → column → writer → ClickHouse
//
// This package runs the consumers that move batches from the queue to the writer.
package ingest

import (
	"context"
	"sync"
	"time"
	"uuid"

	"go.opentelemetry.io/collector/config/configretry"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/ingest/queue"
	"github.com/typehouse/typehouse/internal/ingest/writer"
)

const (
	// startTimeout is how long Start waits for the schema. Its creation continues in the background.
	startTimeout = 5 * time.Second
	// syncInterval bounds the acknowledged data that a power failure can lose.
	syncInterval = time.Second
)

// Observer receives the pipeline's events. Its methods are called concurrently.
type Observer interface {
	// Retrying reports a failed attempt to write to ClickHouse that another attempt follows.
	Retrying(err error)
	// WriteStatusChanged reports a current error of any batch, or nil when none is failing.
	WriteStatusChanged(err error)
	// BatchFinished reports a batch that left the queue.
	BatchFinished(sentItems, failedItems int)
	// ItemsDiscarded reports acknowledged items that retry_on_failure gave up on.
	ItemsDiscarded(itemCount int, err error)
	DamageFound(location string, damage queue.Damage)
	// StorageFailed reports an error in reading, syncing or deleting from the log.
	StorageFailed(err error)
}

// Options configure a Pipeline.
type Options struct {
	Queue     *queue.Queue
	Writer    *writer.Writer
	Consumers int
	Retry     configretry.BackOffConfig
	Observer  Observer
}

// Pipeline owns a queue, a writer and the goroutines between them.
type Pipeline struct {
	Options
	// draining ends when shutdown begins, and running when the consumers must stop.
	draining, running context.Context
	startDrain, abort context.CancelFunc

	consumers, background sync.WaitGroup
	failures              failureSet
}

// Start starts the consumers. It returns when the first attempt to prepare the
// schema has finished, after startTimeout, or when ctx ends.
func Start(ctx context.Context, options Options) *Pipeline {
	p := &Pipeline{Options: options, failures: failureSet{onChange: options.Observer.WriteStatusChanged, ids: map[uuid.UUID]struct{}{}}}
	p.running, p.abort = context.WithCancel(context.WithoutCancel(ctx))
	p.draining, p.startDrain = context.WithCancel(p.running)
	attempted := make(chan struct{})
	p.background.Go(func() { p.prepareSchema(sync.OnceFunc(func() { close(attempted) })) })
	p.background.Go(func() { p.repeat(syncInterval, p.syncQueue) })
	p.background.Go(func() { p.repeat(writer.MaintenanceInterval, func() { p.Writer.Maintain(p.running) }) })
	for range options.Consumers {
		p.consumers.Go(p.consume)
	}
	select {
	case <-attempted:
	case <-time.After(startTimeout):
	case <-ctx.Done():
	}
	return p
}

// prepareSchema retries whatever retry_on_failure says, so that the schema appears without any data.
func (p *Pipeline) prepareSchema(onAttempt func()) {
	defer onAttempt()
	delays := newBackOff(config.NewDefaultRetry())
	for {
		err := p.Writer.Prepare(p.draining)
		if p.draining.Err() != nil {
			return
		}
		if p.failures.set(uuid.Nil(), err); err != nil {
			p.Observer.Retrying(err)
		}
		if onAttempt(); err == nil || !sleep(p.draining, delays.NextBackOff()) {
			return
		}
	}
}

func (p *Pipeline) repeat(interval time.Duration, task func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			task()
		case <-p.running.Done():
			return
		}
	}
}

func (p *Pipeline) syncQueue() {
	if err := p.Queue.Sync(); err != nil {
		p.Observer.StorageFailed(err)
	}
}

// Shutdown drains the queue until it is empty, ctx ends, or an INSERT of a durable
// batch fails. It returns the number of acknowledged items that were only in memory.
func (p *Pipeline) Shutdown(ctx context.Context) (lostItems int, err error) {
	p.Queue.Drain()
	p.startDrain()
	defer context.AfterFunc(ctx, p.abort)()
	p.consumers.Wait()
	p.Writer.Flush(p.running)
	p.abort()
	p.background.Wait()
	p.Writer.Close()
	return p.Queue.Close()
}

// sleep returns false if ctx ends first.
func sleep(ctx context.Context, delay time.Duration) bool {
	select {
	case <-time.After(delay):
		return true
	case <-ctx.Done():
		return false
	}
}
