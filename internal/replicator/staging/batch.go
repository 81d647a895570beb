package staging

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/replicator/db"
)

// Batch is a set of rows, for one or more tables, that is committed atomically.
type Batch struct {
	// OnCommit, if set, is called after the commit and before the rows are visible.
	// rowCount counts the rows that were passed to Insert.
	OnCommit func(rowCount uint64)

	writer        *Writer
	id            batchID
	stagingTables []stagingTable
	rowCount      uint64
	hasInserted   bool
	// mayBeCommitted is set unless the head table is known not to have been renamed.
	mayBeCommitted bool
}

// InsertBuilder returns an INSERT statement for the given staging table.
type InsertBuilder func(stagingName db.TableName) string

// Begin starts a batch. The caller must defer Discard.
func (w *Writer) Begin() *Batch {
	// The clock keeps the sequence increasing even if the head table is lost.
	sequence := max(w.head.sequence+1, uint64(time.Now().UnixMicro()))
	return &Batch{writer: w, id: batchID{sequence, rand.Text()[:12]}}
}

// Version is greater than the version of every batch that was committed to the target earlier.
func (b *Batch) Version() uint64 { return b.id.sequence }

// Insert stages the result of query for the given columns of the target. After an
// error the batch may hold some of the rows, and must be discarded.
func (b *Batch) Insert(ctx context.Context, columns, query string, settings db.Settings) error {
	client := b.writer.client
	// A materialized view may have been added since Open.
	table, err := client.InspectTable(ctx, b.writer.Table.Name)
	if err != nil {
		return err
	}
	inserted, err := b.stageWithViews(ctx, table, func(stagingName db.TableName) string {
		return fmt.Sprintf("INSERT INTO %s (%s) %s", stagingName.SQL(), columns, query)
	}, settings)
	if err != nil {
		return err
	}
	counts, err := db.QueryColumn[uint64](ctx, client, "SELECT count() FROM "+inserted.SQL(), nil)
	if err == nil {
		b.rowCount += counts[0]
	}
	return err
}

// InsertState stages rows for a state table, which must not be replicated.
func (b *Batch) InsertState(ctx context.Context, table db.TableName, buildInsert InsertBuilder) error {
	stagingName, err := b.createStagingTable(ctx, &db.Table{Name: table})
	if err != nil {
		return err
	}
	return b.execInsert(ctx, buildInsert(stagingName), nil)
}

func (b *Batch) execInsert(ctx context.Context, sql string, settings db.Settings) error {
	if b.hasInserted {
		return b.writer.client.Exec(ctx, sql, settings)
	}
	b.hasInserted = true
	return b.writer.execWithLoadLock(ctx, sql, settings)
}

// registerStagingTable adds a staging table to the batch, and returns the name to create it under.
func (b *Batch) registerStagingTable(destinationHash string) db.TableName {
	index := len(b.stagingTables)
	name := b.writer.formatTableName(b.id, fmt.Sprintf("%d_%s", index, destinationHash))
	b.stagingTables = append(b.stagingTables, stagingTable{name, b.id, index, destinationHash})
	return name
}

func (b *Batch) createStagingTable(ctx context.Context, destination *db.Table) (db.TableName, error) {
	name := b.registerStagingTable(hashTableName(destination.Name))
	return name, b.writer.createTable(ctx, name, buildStagingDDL(destination, name))
}

// stageCopy stages the rows of source for destination, without running its materialized views.
func (b *Batch) stageCopy(ctx context.Context, destination *db.Table, source db.TableName, sourceColumns []db.Column) error {
	stagingName, err := b.createStagingTable(ctx, destination)
	if err != nil {
		return err
	}
	return b.execInsert(ctx, buildCopySQL(destination, stagingName, source.SQL(), sourceColumns), nil)
}

// Commit commits and publishes the batch. After an error the batch may still have
// been committed, in which case the next Open publishes it.
func (b *Batch) Commit(ctx context.Context) error {
	if len(b.stagingTables) == 0 {
		return nil
	}
	if err := b.renameHead(ctx); err != nil {
		return err
	}
	if b.OnCommit != nil {
		b.OnCommit(b.rowCount)
	}
	return b.writer.publishAndDrop(ctx, b.stagingTables)
}

// renameHead is the commit point. It returns ErrBusy if another batch was committed first.
func (b *Batch) renameHead(ctx context.Context) error {
	w := b.writer
	b.mayBeCommitted = true
	err := w.client.Exec(ctx, fmt.Sprintf("RENAME TABLE %s TO %s", w.formatTableName(w.head, headSuffix).SQL(), w.formatTableName(b.id, headSuffix).SQL()), nil)
	if chclient.HasCode(err, proto.ErrUnknownTable) {
		b.mayBeCommitted = false
		return ErrBusy
	}
	if err == nil {
		w.head = b.id
	}
	return err
}

// Discard drops the staging tables, unless the batch may have been committed.
func (b *Batch) Discard(ctx context.Context) {
	if b.mayBeCommitted {
		return
	}
	for _, s := range b.stagingTables {
		_ = b.writer.dropTable(ctx, s.name) // on failure, the first Open after the next commit drops it
	}
	b.stagingTables, b.rowCount = nil, 0
}
