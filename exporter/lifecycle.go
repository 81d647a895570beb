package exporter

import (
	"context"
	"errors"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/ingest"
	"github.com/typehouse/typehouse/internal/ingest/writer"
)

const (
	// volatileDrainTimeout is how long Shutdown waits without a successful INSERT when stopping loses data.
	volatileDrainTimeout = 20 * time.Second
	// durableDrainTimeout applies instead when stopping loses nothing.
	durableDrainTimeout = 2 * time.Second
	// maxDurableDrainTime keeps a large backlog from delaying a restart or a reload.
	maxDurableDrainTime = 20 * time.Second
)

// Start fails only for an error in the configuration, never because of the server.
func (e *signalExporter) Start(ctx context.Context, host component.Host) error {
	e.reporter.status.host = host
	target, err := e.config.Resolve(ctx)
	if err != nil {
		return err
	}
	for _, notice := range e.config.Notices() {
		e.reporter.WarnOnce(notice)
	}
	w, err := writer.New(writer.Options{
		Target: target, Layout: e.config.Layout(), Tables: e.tables, CreateSchema: e.config.CreateSchema,
		Timeout: e.config.Timeout, Connections: countConsumers(e.config), Observer: e.reporter, Logger: e.reporter.logger,
		RecordsScope: e.config.RecordMeta.CompileScopes(), InsertQuorum: e.config.InsertQuorum,
	})
	if err != nil {
		return err
	}
	q, err := e.openQueue(ctx, host)
	if err != nil {
		w.Close()
		return err
	}
	e.ingest = ingest.Start(ctx, ingest.Options{Queue: q, Writer: w, Consumers: countConsumers(e.config), Retry: e.config.Retry, Observer: e.reporter})
	return e.reporter.observeQueue(q, e.config.Queue.HasValue())
}

// Shutdown drains the queue for as long as inserts succeed.
func (e *signalExporter) Shutdown(ctx context.Context) error {
	if e.isStopped {
		return nil
	}
	e.isStopped = true
	e.registry.remove(e)
	e.reporter.status.stop()
	if e.ingest == nil {
		return e.reporter.close()
	}
	ctx, cancel := context.WithCancel(ctx)
	var watchdog sync.WaitGroup
	watchdog.Go(func() {
		defer cancel()
		e.waitForStall(ctx)
	})
	lostItems, err := e.ingest.Shutdown(ctx)
	cancel()
	watchdog.Wait()
	if lostItems > 0 {
		e.reporter.itemsDropped(causeShutdown, lostItems, "")
	}
	if size := e.ingest.Queue.Stats().Size; size > 0 {
		e.reporter.logger.Info("Data remains in the write-ahead log, and is sent after the next start.", zap.Int("queue_size", size))
	}
	return errors.Join(err, e.reporter.close())
}

// waitForStall returns when ctx ends, or when the drain has made no progress for its timeout.
func (e *signalExporter) waitForStall(ctx context.Context) {
	timeout := volatileDrainTimeout
	if q := e.ingest.Queue; q.IsDurable() || q.SendersWait() {
		timeout = durableDrainTimeout
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, maxDurableDrainTime)
		defer cancel()
	}
	select {
	case <-e.reporter.progress: // from before the shutdown
	default:
	}
	for {
		// A signal gets a short time of its own even if an earlier one has used the whole timeout.
		remaining, startedAt := max(timeout-time.Duration(e.shared.shutdownStall.Load()), timeout/10), time.Now()
		select {
		case <-e.reporter.progress:
			e.shared.shutdownStall.Store(0)
			continue
		case <-time.After(remaining):
		case <-ctx.Done():
		}
		e.shared.shutdownStall.Add(int64(time.Since(startedAt)))
		return
	}
}
