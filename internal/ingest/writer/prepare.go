package writer

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

const (
	// migrationWait is how long a running migration delays writes to tables that
	// exist. It is enough to create the materialized views that should see the rows.
	migrationWait = 5 * time.Second
	// migrationRetryInterval applies to a failed migration that does not prevent writes.
	migrationRetryInterval = 30 * time.Second
	// tableRecheckInterval limits how often a writer with a broken table inspects the schema.
	tableRecheckInterval = time.Second
)

// tableStatus is the result of checking the schema on one host.
type tableStatus struct {
	snapshot  *migrate.Snapshot
	checkedAt time.Time
	// errs has the reason why each broken table cannot be written to.
	errs map[*schema.Table]error
	// isUnreplicated is set if the tables are plain MergeTrees.
	isUnreplicated bool
	// lacksSelect is set once the server has denied a SELECT on the series table.
	lacksSelect atomic.Bool
}

func (s *tableStatus) joinErrors() error {
	var errs []error
	for _, t := range schema.InsertTables {
		errs = append(errs, s.errs[t])
	}
	return errors.Join(errs...)
}

func (s *tableStatus) isCurrent() bool {
	return s != nil && (len(s.errs) == 0 || time.Since(s.checkedAt) < tableRecheckInterval)
}

// migrationRun is one background run of the pending migrations. err and finishedAt are valid once done is closed.
type migrationRun struct {
	done       chan struct{}
	err        error
	finishedAt time.Time
}

func (r *migrationRun) isFinished() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

// prepareHost fails unless at least one table accepts writes. The INSERT timeout does not apply to it.
func (w *Writer) prepareHost(ctx context.Context, h *host) (*tableStatus, error) {
	if status := h.tables.Load(); status.isCurrent() {
		return status, nil
	}
	select {
	case h.inspectionLock <- struct{}{}:
		defer func() { <-h.inspectionLock }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	previous := h.tables.Load()
	if previous.isCurrent() {
		return previous, nil
	}
	status, err := w.inspectTables(ctx, h)
	// Writes that already succeed do not wait for a migration, which Maintain retries.
	if err == nil && w.CreateSchema && (previous == nil || !w.isWritable(status)) {
		status, err = w.migrateTables(ctx, h, status)
	} else if err == nil && w.CreateSchema {
		w.startMigration(h)
	}
	if err != nil {
		return nil, err
	}
	if !w.isWritable(status) {
		return nil, status.joinErrors()
	}
	if err := status.joinErrors(); err != nil {
		w.Observer.WarnOnce("Some tables do not accept writes, and their rows wait in the queue: " + err.Error())
	}
	if newer := status.snapshot.UnknownMigrations(); len(newer) > 0 {
		w.Observer.WarnOnce(fmt.Sprintf("The schema has migrations that this collector does not know: %q. Writes continue. Upgrade the collector.", newer))
	}
	for _, notice := range status.snapshot.Notices() {
		w.Observer.WarnOnce(notice)
	}
	h.tables.Store(status)
	return status, nil
}

// isWritable reports whether any item can be stored. Points require their series.
func (w *Writer) isWritable(status *tableStatus) bool {
	return len(status.errs) < len(w.Tables) && status.errs[schema.Series] == nil
}

func (w *Writer) inspectTables(ctx context.Context, h *host) (*tableStatus, error) {
	conn, err := h.target.Open(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	snapshot, err := migrate.Inspect(ctx, conn, w.Layout)
	if err != nil {
		return nil, err
	}
	_ = snapshot.ReadHistory(ctx, conn) // denied to a user who may only insert
	status := &tableStatus{snapshot: snapshot, checkedAt: time.Now(), errs: map[*schema.Table]error{}}
	for _, t := range w.Tables {
		if err := snapshot.CheckTables(t); err != nil {
			status.errs[t] = schemaError{err}
		}
		status.isUnreplicated = status.isUnreplicated || snapshot.Objects[w.Layout.LocalName(t.Name)].Engine == "MergeTree"
	}
	return status, nil
}

// migrateTables returns when the migrations finish, or when the tables have been
// writable for migrationWait. It fails only if they are not writable.
func (w *Writer) migrateTables(ctx context.Context, h *host, status *tableStatus) (*tableStatus, error) {
	run := w.startMigration(h)
	for {
		wasWritable := w.isWritable(status)
		select {
		case <-run.done:
		case <-time.After(migrationWait):
		case <-ctx.Done():
			return nil, ctx.Err()
		}
		isFinished := run.isFinished()
		var err error
		switch status, err = w.inspectTables(ctx, h); {
		case err != nil:
			return nil, err
		case isFinished && run.err != nil && (!w.isWritable(status) || chclient.ClassifyError(run.err).IsConnectionError()):
			return nil, run.err
		case isFinished:
			return status, nil
		case wasWritable && w.isWritable(status):
			w.Observer.WarnOnce("A schema migration is still running. Writes to the existing tables continue.")
			return status, nil
		}
	}
}

// startMigration returns the run that is in progress, or starts one.
func (w *Writer) startMigration(h *host) *migrationRun {
	return w.startMigrationRun(h, migrate.UpAtStartup)
}

// migrationFunc is migrate.UpAtStartup or migrate.UpOnNewNodes.
type migrationFunc func(context.Context, driver.Conn, schema.Layout) error

func (w *Writer) startMigrationRun(h *host, applyMigrations migrationFunc) *migrationRun {
	h.migrationMutex.Lock()
	defer h.migrationMutex.Unlock()
	if h.migration != nil && !h.migration.isFinished() {
		return h.migration
	}
	run := &migrationRun{done: make(chan struct{})}
	h.migration = run
	w.migrations.Go(func() {
		defer close(run.done)
		run.err, run.finishedAt = w.runMigrations(h, applyMigrations), time.Now()
		switch {
		case run.err == nil:
			w.Observer.MigrationFinished(nil)
		case w.lifetime.Err() == nil && !chclient.ClassifyError(run.err).IsConnectionError():
			w.Observer.MigrationFinished(h.wrapError(run.err))
		}
	})
	return run
}

func (w *Writer) runMigrations(h *host, applyMigrations migrationFunc) error {
	conn, err := h.target.Open(w.lifetime)
	if err != nil {
		return err
	}
	defer conn.Close()
	err = applyMigrations(w.lifetime, conn, w.Layout)
	if skipped, ok := errors.AsType[*migrate.MissingGrantError](err); ok {
		w.Observer.WarnOnce(skipped.Error())
		return nil
	}
	return err
}

func (w *Writer) retryMigration(h *host) {
	if run := h.getFinishedMigration(); run != nil && run.err != nil && time.Since(run.finishedAt) >= migrationRetryInterval {
		w.startMigration(h)
	}
}
