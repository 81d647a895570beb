package state

import (
	"context"
	"fmt"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/replicator/staging"
	"github.com/typehouse/typehouse/internal/schema"
)

// ensureTables creates the state tables that are missing.
func ensureTables(ctx context.Context, client *db.Client) (staging.StateTables, error) {
	status, err := client.ApplyMigration(ctx, schema.ReplicatorState)
	if err != nil {
		return staging.StateTables{}, err
	}
	// The head tables' UUIDs derive from ID, so every release must take it from the same table.
	tables := staging.StateTables{ID: status.Tables[schema.ReplicatorCheckpoints.Name].UUID}
	for _, table := range schema.ReplicatorState.Tables {
		tables.Names = append(tables.Names, client.QualifyTable(table.Name))
	}
	return tables, nil
}

// buildInsertSQL returns an INSERT of rows into destination, which has the columns of table.
// It uses SELECT because the driver treats INSERT … VALUES as the start of a native block.
func buildInsertSQL(destination db.TableName, table *schema.ExtensionTable, rows []string) string {
	columns := table.InsertColumnNames()
	structure := sqltext.FormatList(columns, func(name string) string { return name + " String" })
	return fmt.Sprintf("INSERT INTO %s (%s) SELECT * FROM format(Values, '%s', %s)",
		destination.SQL(), strings.Join(columns, ", "), structure, schema.QuoteLiteral(strings.Join(rows, ",")))
}

// formatRow returns a VALUES tuple for buildInsertSQL. fields are the remaining
// insert columns of the state table, in their declared order.
func formatRow(target db.TableName, source string, fields ...string) string {
	return "(" + sqltext.QuoteLiterals(append([]string{target.String(), source}, fields...)) + ")"
}

func buildMappingPredicate(target db.TableName, source string) string {
	return fmt.Sprintf("target = %s AND source = %s", schema.QuoteLiteral(target.String()), schema.QuoteLiteral(source))
}
