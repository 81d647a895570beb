package staging

import (
	"context"
	"errors"
	"time"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/replicator/db"
)

const lockTimeout = 300 * time.Millisecond

// execExclusive runs sql with queryID as a lock. It returns ErrBusy after lockTimeout.
func (w *Writer) execExclusive(ctx context.Context, queryID, sql string, settings db.Settings) error {
	err := chclient.RunExclusive(ctx, queryID, lockTimeout, func(ctx context.Context) error { return w.client.Exec(ctx, sql, settings) })
	if errors.Is(err, chclient.ErrQueryIDInUse) {
		return ErrBusy
	}
	return err
}

func (w *Writer) loadLockID() string { return w.tablePrefix() + "load" }

// execWithLoadLock runs the first insert of a batch under the target's load lock.
// Without the lock, two replicators could livelock: each would invalidate the
// other's long load by committing a small batch.
func (w *Writer) execWithLoadLock(ctx context.Context, sql string, settings db.Settings) error {
	for {
		err := w.execExclusive(ctx, w.loadLockID(), sql, settings)
		if !errors.Is(err, ErrBusy) {
			w.hasHeldLock = true
			return err
		}
		// Isolating an invalid input takes several batches. If a writer returned
		// ErrBusy between them, two writers could force each other to restart indefinitely.
		if !w.hasHeldLock || w.HasCommitConflict(ctx) {
			return err
		}
	}
}
