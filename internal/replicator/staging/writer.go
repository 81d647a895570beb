// Package staging commits batches of rows to ClickHouse tables exactly once.
//
// A batch is built in staging tables: one for the target's rows, one for the
// output of each materialized view, and one for each other table that it writes.
// Every target has one head table, an empty table whose name identifies the last
// committed batch. Renaming the head table commits a batch. That is a
// compare-and-swap: a name is never reused, so the rename fails if another batch
// was committed since the writer was opened. The next writer that sees the head
// table publishes the batch: it moves the staged partitions to their destinations,
// which empties the staging tables and is therefore idempotent.
package staging

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/typehouse/typehouse/internal/replicator/db"
)

// ErrBusy reports that another replicator is loading the target. It is not a failure.
var ErrBusy = errors.New("another replicator is loading this table")

// Writer commits batches to one target table. State that is read after Open
// remains current for as long as the writer's commits succeed. After an error
// from Commit, open a new Writer.
type Writer struct {
	// Table is the target's definition at the time of Open.
	Table *db.Table

	client      *db.Client
	stateTables []db.TableName
	head        batchID
	// hasHeldLock is set once one of the writer's batches has acquired the load lock.
	hasHeldLock bool
}

// StateTables describes the tables, other than the target and its views, that batches write to.
type StateTables struct {
	// ID must be the same for all writers, and change when the tables are recreated.
	ID    uuid.UUID
	Names []db.TableName
}

// Open creates the head table of target if it is missing, and publishes the last committed batch.
func Open(ctx context.Context, client *db.Client, target db.TableName, state StateTables) (*Writer, error) {
	table, err := client.InspectTable(ctx, target)
	if err != nil {
		return nil, err
	}
	w := &Writer{Table: table, client: client, stateTables: state.Names}
	heads, stagingTables, err := w.listTables(ctx)
	if err == nil && len(heads) == 0 {
		// A table keeps its UUID when it is renamed, so the server rejects a second head table.
		headUUID := uuid.NewSHA1(state.ID, []byte(target.String()))
		createErr := w.createTable(ctx, w.formatTableName(batchID{0, "0"}, headSuffix), fmt.Sprintf("UUID '%s' (unused UInt8) ENGINE = Null", headUUID))
		if heads, stagingTables, err = w.listTables(ctx); len(heads) == 0 {
			err = cmp.Or(err, createErr, ErrBusy)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(heads) > 1 {
		return nil, fmt.Errorf("found %d tables named %s…%s, expected 1: drop all but the newest", len(heads), w.tablePrefix(), headSuffix)
	}
	w.head = heads[0]
	return w, w.publishAndDrop(ctx, stagingTables)
}

// Client returns the client, for queries outside a batch.
func (w *Writer) Client() *db.Client { return w.client }

// HasCommitConflict reports whether another replicator has committed since this
// writer last did. That replicator drops this writer's staging tables, which can
// cause any error in a batch.
func (w *Writer) HasCommitConflict(ctx context.Context) bool {
	heads, _, err := w.listTables(ctx)
	return err == nil && len(heads) == 1 && heads[0] != w.head
}
