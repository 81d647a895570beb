package retention

import (
	"context"
	"fmt"
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// workTables names a table and the work tables of its rewrite. This release creates only
// partCopy. The others can remain from an interrupted run of release 0.1.0:
//
//   - staging is an incomplete copy, and can always be dropped;
//   - backup has the parts moved out of target, which are authoritative unless committed exists;
//   - committed is a complete copy, whose parts replace those of backup.
type workTables struct{ target, partCopy, staging, backup, committed string }

func newWorkTables(l schema.Layout, t *schema.Table) workTables {
	name := l.LocalName(t.Name)
	return workTables{target: name, partCopy: name + "_restamp_part", staging: name + "_restamp_draft", backup: name + "_restamp_old", committed: name + "_restamp_ready"}
}

// ListWorkTables returns the names of all tables that can remain after an interrupted run.
func ListWorkTables(l schema.Layout) []string {
	var names []string
	for _, t := range schema.RetainedTables {
		tables := newWorkTables(l, t)
		names = append(names, tables.partCopy, tables.staging, tables.backup, tables.committed)
	}
	return names
}

// buildTableCondition selects the rows of a system table that describe table.
func (r *Rewriter) buildTableCondition(table string) string {
	return "database = " + schema.QuoteLiteral(r.layout.Database) + " AND table = " + schema.QuoteLiteral(table)
}

func (r *Rewriter) buildDropStatement(table string) string {
	return r.layout.DropStatement(schema.Object{Name: table})
}

// planMoves returns the statements that move every part of sourceTable to targetTable.
func (r *Rewriter) planMoves(ctx context.Context, sourceTable, targetTable string) ([]string, error) {
	partitionIDs, err := r.queryStrings(ctx, "SELECT DISTINCT partition_id FROM system.parts WHERE active AND rows > 0 AND "+r.buildTableCondition(sourceTable))
	var statements []string
	for _, partitionID := range partitionIDs {
		statements = append(statements, fmt.Sprintf("ALTER TABLE %s MOVE PARTITION ID %s TO TABLE %s",
			r.layout.QualifiedName(sourceTable), schema.QuoteLiteral(partitionID), r.layout.QualifiedName(targetTable)))
	}
	return statements, err
}

// moveParts moves every part of workTable to targetTable, which may have been migrated since workTable was created.
func (r *Rewriter) moveParts(ctx context.Context, workTable, targetTable string) error {
	moves, err := r.planMoves(ctx, workTable, targetTable)
	if err != nil || len(moves) == 0 {
		return err
	}
	statements, err := r.planMetaStateChange(ctx, workTable, targetTable)
	if err != nil {
		return err
	}
	return r.execStatements(ctx, append(statements, moves...)...)
}

// restoreFromWorkTable moves the parts of sourceTable to the target table, and drops the work
// tables. It drops committed last, because backup is authoritative whenever committed is absent.
func (r *Rewriter) restoreFromWorkTable(ctx context.Context, tables workTables, sourceTable string) error {
	if err := r.moveParts(ctx, sourceTable, tables.target); err != nil {
		return err
	}
	return r.execStatements(ctx, r.buildDropStatement(tables.staging), r.buildDropStatement(tables.backup), r.buildDropStatement(tables.committed))
}

// planMetaStateChange returns the statements that give workTable the schema.MetaStateColumn of targetTable, as MOVE
// PARTITION requires. The tables differ if that migration was applied or reversed after a run was interrupted.
func (r *Rewriter) planMetaStateChange(ctx context.Context, workTable, targetTable string) ([]string, error) {
	tablesWithColumn, err := r.queryStrings(ctx, fmt.Sprintf("SELECT table FROM system.columns WHERE (%s OR %s) AND name = %s",
		r.buildTableCondition(workTable), r.buildTableCondition(targetTable), schema.QuoteLiteral(schema.MetaStateColumn)))
	if err != nil || len(tablesWithColumn) != 1 {
		return nil, err
	}
	add, drop := r.layout.BuildMetaStateStatements(workTable)
	if tablesWithColumn[0] == targetTable {
		return add, nil
	}
	return drop, nil
}

// recoverRewrites completes or rolls back each interrupted rewrite.
func (r *Rewriter) recoverRewrites(ctx context.Context) error {
	if err := r.execStatements(ctx, "SELECT 1 FORMAT Null"); err != nil { // waits for the last statement of a killed run
		return err
	}
	existingTables, err := r.queryStrings(ctx, "SELECT name FROM system.tables WHERE database = "+schema.QuoteLiteral(r.layout.Database))
	if err != nil {
		return err
	}
	for _, t := range schema.RetainedTables {
		tables := newWorkTables(r.layout, t)
		switch {
		case slices.Contains(existingTables, tables.committed):
			err = r.restoreFromWorkTable(ctx, tables, tables.committed)
		case slices.Contains(existingTables, tables.backup), slices.Contains(existingTables, tables.staging):
			err = r.restoreFromWorkTable(ctx, tables, tables.backup)
		}
		if err == nil && slices.Contains(existingTables, tables.partCopy) {
			err = r.recoverSwap(ctx, tables)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", tables.target, err)
		}
	}
	return nil
}
