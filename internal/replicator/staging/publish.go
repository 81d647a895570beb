package staging

import (
	"context"
	"errors"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// publishAndDrop publishes and drops the staging tables of the head batch, and
// drops those of batches that can no longer be committed.
func (w *Writer) publishAndDrop(ctx context.Context, stagingTables []stagingTable) error {
	var incompatible []stagingTable
	for _, s := range stagingTables {
		if s.batch.sequence > w.head.sequence {
			continue
		}
		var err error
		if s.batch == w.head {
			err = w.movePartitions(ctx, s)
		}
		if chclient.HasCode(err, proto.ErrIncompatibleColumns, proto.ErrBadArguments) {
			incompatible = append(incompatible, s)
			continue
		}
		if err == nil {
			err = w.dropTable(ctx, s.name)
		}
		if err != nil {
			return err
		}
	}
	if len(incompatible) > 0 {
		return w.restageTables(ctx, incompatible)
	}
	return nil
}

// findDestination resolves the destination hash of s. If the destination was
// dropped, found is false and the staged rows are to be discarded.
func (w *Writer) findDestination(ctx context.Context, s stagingTable) (name db.TableName, found bool, err error) {
	for _, known := range append([]db.TableName{w.Table.Name}, w.stateTables...) {
		if hashTableName(known) == s.destinationHash {
			return known, true, nil
		}
	}
	if s.destinationHash == noDestination {
		return name, false, nil
	}
	names, err := db.QueryRows(ctx, w.client, "SELECT database, name FROM system.tables WHERE toString(xxHash64(concat(database, '.', name))) = "+schema.QuoteLiteral(s.destinationHash),
		nil, func(n *db.TableName) []any { return []any{&n.Database, &n.Table} })
	if len(names) == 0 {
		return name, false, err
	}
	return names[0], true, err
}

func (w *Writer) movePartitions(ctx context.Context, s stagingTable) error {
	destination, found, err := w.findDestination(ctx, s)
	if !found {
		return err
	}
	partitions, err := db.QueryColumn[string](ctx, w.client, "SELECT DISTINCT partition_id FROM system.parts WHERE active AND rows > 0 AND "+s.name.BuildPredicate("table"), nil)
	if err != nil || len(partitions) == 0 {
		return err
	}
	moves := sqltext.FormatList(partitions, func(id string) string {
		return "MOVE PARTITION ID " + schema.QuoteLiteral(id) + " TO TABLE " + destination.SQL()
	})
	err = w.execExclusive(ctx, s.name.Table, "ALTER TABLE "+s.name.SQL()+" "+moves, nil)
	if chclient.HasCode(err, proto.ErrUnknownTable, proto.ErrTableIsDropped) {
		// Another replicator may have published the staging table and dropped it.
		if _, inspectErr := w.client.InspectTable(ctx, s.name); errors.Is(inspectErr, db.ErrTableNotFound) {
			return nil
		}
	}
	return err
}

// restageTables handles staging tables whose destinations were altered after they
// were created: it copies their rows to a new batch with the current definitions.
func (w *Writer) restageTables(ctx context.Context, incompatible []stagingTable) error {
	b := w.Begin()
	defer b.Discard(ctx)
	for _, s := range incompatible {
		destinationName, _, err := w.findDestination(ctx, s)
		if err != nil {
			return err
		}
		destination, err := w.client.InspectTable(ctx, destinationName)
		if err != nil {
			return err
		}
		staged, err := w.client.InspectTable(ctx, s.name)
		if err != nil {
			return err
		}
		if err := b.stageCopy(ctx, destination, s.name, staged.Columns); err != nil {
			return err
		}
	}
	if err := b.renameHead(ctx); err != nil {
		return err
	}
	// publishAndDrop alone would restage indefinitely if the move fails for another reason.
	for _, s := range b.stagingTables {
		if err := w.movePartitions(ctx, s); err != nil {
			return err
		}
	}
	return w.publishAndDrop(ctx, append(incompatible, b.stagingTables...))
}
