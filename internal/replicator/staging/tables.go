package staging

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// The head table and the staging tables of a target are named
//
//	replicator_TARGET_SEQUENCE_NONCE_head
//	replicator_TARGET_SEQUENCE_NONCE_INDEX_DESTINATION
//
// where TARGET and DESTINATION are hashes of table names, and NONCE is random.
const (
	headSuffix = "head"
	// noDestination is the DESTINATION of a staging table that is only the input of others.
	noDestination = "0"
)

type batchID struct {
	// sequence increases with each commit to a target.
	sequence uint64
	nonce    string
}

type stagingTable struct {
	name            db.TableName
	batch           batchID
	index           int
	destinationHash string
}

func hashTableName(name db.TableName) string {
	return strconv.FormatUint(xxhash.Sum64String(name.String()), 10)
}

func (w *Writer) tablePrefix() string { return "replicator_" + hashTableName(w.Table.Name) + "_" }

func (w *Writer) formatTableName(id batchID, suffix string) db.TableName {
	return w.client.QualifyTable(fmt.Sprintf("%s%d_%s_%s", w.tablePrefix(), id.sequence, id.nonce, suffix))
}

// listTables returns the target's head tables, and its staging tables sorted by index.
func (w *Writer) listTables(ctx context.Context) (heads []batchID, stagingTables []stagingTable, err error) {
	names, err := db.QueryColumn[string](ctx, w.client, fmt.Sprintf("SELECT name FROM system.tables WHERE database = %s AND startsWith(name, '%s') AND comment = %s",
		schema.QuoteLiteral(w.client.Database()), w.tablePrefix(), schema.QuoteLiteral(schema.OwnershipComment)), nil)
	for _, name := range names {
		parts := strings.Split(strings.TrimPrefix(name, w.tablePrefix()), "_")
		sequence, _ := strconv.ParseUint(parts[0], 10, 64)
		switch len(parts) {
		case 3:
			heads = append(heads, batchID{sequence, parts[1]})
		case 4:
			index, _ := strconv.Atoi(parts[2])
			stagingTables = append(stagingTables, stagingTable{w.client.QualifyTable(name), batchID{sequence, parts[1]}, index, parts[3]})
		}
	}
	slices.SortFunc(stagingTables, func(a, b stagingTable) int { return cmp.Compare(a.index, b.index) })
	return heads, stagingTables, err
}

// createTable does not wrap the server's exception, so that loaderror.Classify
// never attributes it to the input.
func (w *Writer) createTable(ctx context.Context, name db.TableName, definition string) error {
	sql := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s %s COMMENT %s", name.SQL(), definition, schema.QuoteLiteral(schema.OwnershipComment))
	if err := w.client.Exec(ctx, sql, nil); err != nil {
		return fmt.Errorf("create %s: %s", name, loaderror.Redact(err))
	}
	return nil
}

func (w *Writer) dropTable(ctx context.Context, name db.TableName) error {
	// Without SYNC, the table's files remain on disk for minutes.
	return w.client.Exec(ctx, "DROP TABLE IF EXISTS "+name.SQL()+" SYNC", db.Settings{"max_table_size_to_drop": 0})
}

// buildStagingDDL defines a table whose partitions can be moved to destination.
// If destination is replicated, the table needs a distinct Keeper path.
func buildStagingDDL(destination *db.Table, name db.TableName) string {
	definition := "AS " + destination.Name.SQL()
	if engine, isReplaced := sqltext.ReplaceKeeperPath(destination.EngineFull, "/clickhouse/typehouse/"+name.Table, "stage"); isReplaced {
		definition += " ENGINE = " + engine
	}
	return definition
}

// buildIntermediateDDL defines a table with the columns of t that neither collapses rows nor has a TTL.
func buildIntermediateDDL(t *db.Table) string {
	return "(" + sqltext.FormatList(t.Columns, db.Column.Definition) + ") ENGINE = MergeTree ORDER BY tuple()"
}

// buildCopySQL returns an INSERT into stagingName of the stored columns of
// destination that are also in sourceColumns. source is a table or a subquery.
func buildCopySQL(destination *db.Table, stagingName db.TableName, source string, sourceColumns []db.Column) string {
	shared := slices.DeleteFunc(slices.Clone(destination.Columns), func(c db.Column) bool {
		return !c.IsStored() || !slices.ContainsFunc(sourceColumns, func(other db.Column) bool { return other.Name == c.Name })
	})
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT %[2]s FROM %s", stagingName.SQL(), db.QuoteColumnNames(shared), source)
}
