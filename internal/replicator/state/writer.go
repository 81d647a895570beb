// Package state reads and writes the replicator's state tables: loaded objects,
// checkpoints, failures and poll results. A change of state is committed in the
// same staging batch as the rows that it describes.
package state

import (
	"context"
	"fmt"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/staging"
	"github.com/typehouse/typehouse/internal/schema"
)

// Writer commits the rows of one source to one target table, together with their state.
type Writer struct {
	*staging.Writer
	// OnCommit, if set, is called after each commit and before its rows are visible.
	OnCommit func(rowCount uint64, failures []Failure)

	source string
}

// OpenWriter creates any missing state table and publishes the last committed
// batch of target. source identifies the input in the state tables.
func OpenWriter(ctx context.Context, client *db.Client, target db.TableName, source string) (*Writer, error) {
	tables, err := ensureTables(ctx, client)
	if err != nil {
		return nil, err
	}
	w, err := staging.Open(ctx, client, target, tables)
	if err != nil {
		return nil, err
	}
	return &Writer{Writer: w, source: source}, nil
}

// Batch is a staging batch that also changes state.
type Batch struct {
	*staging.Batch

	writer *Writer
	// stateRows holds the VALUES tuples for each state table until Commit stages them.
	stateRows map[*schema.ExtensionTable][]string
	failures  []Failure
}

// Begin starts a batch. The caller must defer Discard.
func (w *Writer) Begin() *Batch {
	b := &Batch{Batch: w.Writer.Begin(), writer: w, stateRows: map[*schema.ExtensionTable][]string{}}
	if w.OnCommit != nil {
		b.OnCommit = func(rowCount uint64) { w.OnCommit(rowCount, b.failures) }
	}
	return b
}

func (b *Batch) appendStateRow(table *schema.ExtensionTable, fields ...string) {
	b.stateRows[table] = append(b.stateRows[table], formatRow(b.writer.Table.Name, b.writer.source, fields...))
}

// Commit stages the state rows, and commits them with the rest of the batch. After
// an error the batch may still have been committed, in which case the next
// OpenWriter publishes it.
func (b *Batch) Commit(ctx context.Context) error {
	for table, rows := range b.stateRows {
		err := b.InsertState(ctx, b.writer.Client().QualifyTable(table.Name), func(stagingName db.TableName) string {
			return buildInsertSQL(stagingName, table, rows)
		})
		if err != nil {
			return err
		}
	}
	return b.Batch.Commit(ctx)
}

// SetCheckpoint records how far the source has been read.
func (b *Batch) SetCheckpoint(position string) {
	b.appendStateRow(schema.ReplicatorCheckpoints, position, fmt.Sprint(b.Version()))
}

// ReadCheckpoint returns the last committed position, or "" if there is none.
func (w *Writer) ReadCheckpoint(ctx context.Context) (string, error) {
	positions, err := db.QueryColumn[string](ctx, w.Client(), fmt.Sprintf("SELECT argMax(position, version) FROM %s WHERE %s",
		w.Client().QualifyTable(schema.ReplicatorCheckpoints.Name).SQL(), buildMappingPredicate(w.Table.Name, w.source)), nil)
	if err != nil {
		return "", err
	}
	return positions[0], nil
}
