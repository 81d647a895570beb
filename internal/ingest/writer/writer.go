// Package writer inserts batches as Native blocks, so that each row is stored exactly once.
package writer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/meta"
	"github.com/typehouse/typehouse/internal/schema"
)

// Observer receives the writer's events. Its methods are called concurrently.
type Observer interface {
	RowsInserted(table string, rowCount, byteCount int, duration time.Duration)
	// ItemsRejected reports items that the server will never accept. example describes the first.
	ItemsRejected(itemCount int, example string, err error)
	// ItemsResent reports items that are sent under a new token although they may already be stored.
	ItemsResent(itemCount int, reason string)
	SeriesLookedUp(hits, misses int)
	// MigrationFinished reports each run of the pending migrations that reached the server.
	MigrationFinished(err error)
	// WarnOnce reports something about the server's schema that an operator should know.
	WarnOnce(message string)
}

// Options configure a Writer.
type Options struct {
	Target chclient.Target
	Layout schema.Layout
	// Tables are the tables of this writer's signal.
	Tables       []*schema.Table
	CreateSchema bool
	// Timeout is the initial timeout of each INSERT; 0 is unlimited.
	Timeout time.Duration
	// InsertQuorum is the value of insert_quorum, or "" for the user's default.
	InsertQuorum string
	// Connections is the maximum number of concurrent queries for each address.
	Connections int
	Observer    Observer
	Logger      *zap.Logger
	// RecordsScope selects the spans and log records that the meta tables describe. If it is nil, none are.
	RecordsScope func(scopeName string) bool
}

// Writer sends to one address until it fails, and then to the next.
type Writer struct {
	Options
	hosts       []*host
	currentHost atomic.Int32
	timeout     adaptiveTimeout

	// lifetime bounds the migrations, which outlast the call that starts them.
	lifetime   context.Context
	cancel     context.CancelFunc
	migrations sync.WaitGroup
}

// New opens no connection.
func New(options Options) (*Writer, error) {
	w := &Writer{Options: options, timeout: adaptiveTimeout{initial: options.Timeout}}
	w.lifetime, w.cancel = context.WithCancel(context.Background())
	for _, address := range options.Target.Addresses {
		h, err := newHost(options.Target.WithAddress(address), options.Connections)
		if err != nil {
			w.Close()
			return nil, err
		}
		h.meta = newMetaWriter(options)
		w.hosts = append(w.hosts, h)
	}
	return w, nil
}

// Close cancels the migrations and closes every connection. No other call may be running.
func (w *Writer) Close() {
	w.cancel()
	w.migrations.Wait()
	for _, h := range w.hosts {
		h.transport.Close()
	}
}

// Prepare makes an address ready for inserts, creating the schema if configured.
func (w *Writer) Prepare(ctx context.Context) error {
	return w.runWithFailover(ctx, &Delivery{}, func(*host, *tableStatus) error { return nil })
}

// Write stores the remaining rows of d. After an error, call it again with the
// same d, or with a new Delivery of the same batch and its checkpoints.
func (w *Writer) Write(ctx context.Context, d *Delivery) error {
	defer d.flushProgress()
	return w.runWithFailover(ctx, d, func(h *host, tables *tableStatus) error { return w.deliver(ctx, h, tables, d) })
}

// runWithFailover tries each address in turn, but only one while d has an ambiguous block there.
func (w *Writer) runWithFailover(ctx context.Context, d *Delivery, write func(*host, *tableStatus) error) error {
	if w.Layout.EachNode && w.CreateSchema {
		if err := w.prepareEachNode(ctx); err != nil {
			return err
		}
	}
	current := int(w.currentHost.Load())
	first := current
	if pinned := w.findPinnedHost(d); pinned >= 0 {
		first = pinned
	}
	var errs []error
	for offset := range w.hosts {
		index := (first + offset) % len(w.hosts)
		h := w.hosts[index]
		tables, err := w.prepareHost(ctx, h)
		if err == nil {
			err = write(h, tables)
		}
		if err == nil || errors.Is(err, ErrYielded) {
			if offset > 0 && index != current && w.currentHost.CompareAndSwap(int32(current), int32(index)) {
				w.Logger.Info("Writing to another address", zap.String("address", h.address))
			}
			return err
		}
		errs = append(errs, h.wrapError(err))
		if d.findAmbiguousAddress() == h.address {
			d.ambiguousAttempts++
		}
		if ctx.Err() != nil || w.findPinnedHost(d) >= 0 || tables != nil && !FindCause(err).allowsFailover() {
			break
		}
	}
	return errors.Join(errs...)
}

// maxAmbiguousAttempts is how often a block that may be stored is tried on the same
// address before failover. Only a replica of that address would know its token.
const maxAmbiguousAttempts = 4

// findPinnedHost returns the index of the host that d must stay on, or -1.
func (w *Writer) findPinnedHost(d *Delivery) int {
	if d.ambiguousAttempts >= maxAmbiguousAttempts {
		return -1
	}
	address := d.findAmbiguousAddress()
	return slices.IndexFunc(w.hosts, func(h *host) bool { return h.address == address })
}

// MaintenanceInterval is how often Maintain should be called.
const MaintenanceInterval = 10 * time.Second

// Maintain retries failed migrations, migrates new nodes, rewrites series that the server has lost, and stores buffered attribute values.
// A step that fails is repeated by the next call.
func (w *Writer) Maintain(ctx context.Context) {
	for _, h := range w.hosts {
		w.retryMigration(h)
		w.checkForNewNodes(h)
		w.flushMeta(ctx, h, meta.FlushInterval, (*meta.Recorder).RenewBuffers)
	}
	w.verifySeries(ctx)
}

// Flush completes the work that Write has deferred. Call it after the last Write.
func (w *Writer) Flush(ctx context.Context) {
	for _, h := range w.hosts {
		w.flushMeta(ctx, h, 0, (*meta.Recorder).CloseBuffers)
	}
	w.verifySeries(ctx)
}

// verifySeries rewrites the series of recent points if the server has lost them.
func (w *Writer) verifySeries(ctx context.Context) {
	for _, h := range w.hosts {
		if tables := h.tables.Load(); tables != nil {
			w.verifyCachedSeries(ctx, h, tables)
		}
	}
}

func (h *host) wrapError(err error) error {
	return fmt.Errorf("%s: %w", h.address, chclient.AddAdvice(err))
}
