package retention

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

// A part is rewritten by copying it to a work table, and then swapping it for the copy. The swap
// is one query, which the server completes even if the client is killed. Its first statement
// detaches the part, and fails if a merge or mutation has replaced that part since the copy.
//
// Only a server crash or error can end the swap early. The work table's comment then names
// the part, and system.detached_parts shows whether the copy must replace it.

// completeCopyPrefix precedes the name of the copied part in the comment of a work table whose copy is complete.
const completeCopyPrefix = schema.OwnershipComment + ":copy_of:"

// maxPartitionPasses limits how often the rewrite of a partition restarts because its parts were merged.
const maxPartitionPasses = 50

// errPartReplaced reports that a merge or a mutation replaced a part during its rewrite.
var errPartReplaced = errors.New("its parts are merged faster than they can be copied: run this command again")

// rewritePartition sets retention_days to daysExpr in one partition. MOVE PARTITION triggers no materialized view.
func (r *Rewriter) rewritePartition(ctx context.Context, t *schema.Table, partitionID, daysExpr string) error {
	for range maxPartitionPasses {
		partNames, err := r.queryStrings(ctx, fmt.Sprintf("SELECT DISTINCT CAST(_part, 'String') FROM %s WHERE _partition_id = %s AND retention_days != %s",
			r.layout.QualifiedLocalName(t.Name), schema.QuoteLiteral(partitionID), daysExpr))
		if err != nil {
			return err
		}
		isComplete := true
		for _, partName := range partNames {
			if err := r.rewritePart(ctx, t, partName, daysExpr); errors.Is(err, errPartReplaced) {
				isComplete = false
			} else if err != nil {
				return err
			}
		}
		if isComplete {
			return r.execStatements(ctx, r.buildDropStatement(newWorkTables(r.layout, t).partCopy))
		}
	}
	return errPartReplaced
}

func (r *Rewriter) rewritePart(ctx context.Context, t *schema.Table, partName, daysExpr string) error {
	tables := newWorkTables(r.layout, t)
	if err := r.copyPart(ctx, t, partName, daysExpr); err != nil {
		return err
	}
	moves, err := r.planMoves(ctx, tables.partCopy, tables.target)
	if err != nil {
		return err
	}
	if err := r.checkSwappable(ctx, tables.target, partName); err != nil {
		return err
	}
	if err := r.execStatements(ctx, "ALTER TABLE "+r.layout.QualifiedName(tables.partCopy)+" MODIFY COMMENT "+schema.QuoteLiteral(completeCopyPrefix+partName)); err != nil {
		return err
	}
	detach := "ALTER TABLE " + r.layout.QualifiedName(tables.target) + " DETACH PART " + schema.QuoteLiteral(partName)
	err = r.execSequence(context.WithoutCancel(ctx), append([]string{detach}, moves...))
	if chclient.HasCode(err, proto.ErrNoSuchDataPart) {
		return errors.Join(errPartReplaced, r.recoverSwap(ctx, tables))
	} else if err != nil {
		return err
	}
	return r.execStatements(ctx, r.buildDropDetachedStatement(tables.target, partName))
}

// copyPart recreates the work table with the unexpired rows of a part. It reads the
// column list from the server, so that columns added by a user keep their values.
func (r *Rewriter) copyPart(ctx context.Context, t *schema.Table, partName, daysExpr string) error {
	tables := newWorkTables(r.layout, t)
	columns, err := r.queryStrings(ctx, "SELECT name FROM system.columns WHERE "+r.buildTableCondition(tables.target)+
		" AND default_kind NOT IN ('ALIAS', 'EPHEMERAL') AND name != 'retention_days'")
	if err != nil {
		return err
	}
	for i, name := range columns {
		columns[i] = schema.QuoteIdentifier(name)
	}
	partCopy, target := r.layout.QualifiedName(tables.partCopy), r.layout.QualifiedName(tables.target)
	return r.execStatements(ctx,
		r.buildDropStatement(tables.partCopy),
		fmt.Sprintf("CREATE TABLE %s AS %s COMMENT %s", partCopy, target, schema.QuoteLiteral(schema.OwnershipComment)),
		// Identical blocks within a copy must not be deduplicated.
		"ALTER TABLE "+partCopy+" MODIFY SETTING non_replicated_deduplication_window = 0",
		fmt.Sprintf("INSERT INTO %s (retention_days, %s) SELECT %s, %[2]s FROM %[4]s WHERE _part = %s AND NOT %s",
			partCopy, strings.Join(columns, ", "), daysExpr, target, schema.QuoteLiteral(partName), buildExpiredPredicate(t, daysExpr, currentTimeExpr)))
}

// partState is what determines whether a copy may replace a part.
type partState struct {
	IsActive   bool `ch:"is_active"`
	IsDetached bool `ch:"is_detached"`
	// RowCount is the number of rows that a complete SELECT must return, or 0 if a lightweight delete makes it unknown.
	RowCount uint64 `ch:"row_count"`
}

func (r *Rewriter) queryPartState(ctx context.Context, table, partName string) (state partState, err error) {
	err = r.conn.QueryRow(ctx, fmt.Sprintf(`SELECT toBool(count() > 0) AS is_active, sumIf(rows, NOT has_lightweight_delete) AS row_count,
		toBool(assumeNotNull((SELECT count() FROM system.detached_parts WHERE %[1]s AND name = %[2]s)) > 0) AS is_detached
		FROM system.parts WHERE active AND %[1]s AND name = %[2]s`, r.buildTableCondition(table), schema.QuoteLiteral(partName))).ScanStruct(&state)
	return state, err
}

// checkSwappable returns an error unless the copy of a part can replace it.
func (r *Rewriter) checkSwappable(ctx context.Context, table, partName string) error {
	var visibleRowCount uint64
	err := r.conn.QueryRow(ctx, "SELECT count() FROM "+r.layout.QualifiedName(table)+" WHERE _part = "+schema.QuoteLiteral(partName)).Scan(&visibleRowCount)
	if err != nil {
		return err
	}
	// A part that is active now has been active since before the copy and the count.
	switch state, err := r.queryPartState(ctx, table, partName); {
	case err != nil:
		return err
	case !state.IsActive:
		return errPartReplaced
	case state.IsDetached:
		return fmt.Errorf("a detached part is also named %s: attach or drop it", partName)
	case visibleRowCount < state.RowCount:
		return errors.New("a row policy hides rows from this user, so the rewrite would lose them: run as a user who can read all rows")
	}
	// A pending mutation would not be applied to the copy.
	mutationIDs, err := r.queryStrings(ctx, "SELECT mutation_id FROM system.mutations WHERE NOT is_done AND "+r.buildTableCondition(table))
	if len(mutationIDs) > 0 {
		return fmt.Errorf("the table has unfinished mutations (%s): run this command again after they finish", strings.Join(mutationIDs, ", "))
	}
	return err
}

// recoverSwap completes a swap that has detached its part, and drops the work table.
func (r *Rewriter) recoverSwap(ctx context.Context, tables workTables) error {
	comments, err := r.queryStrings(ctx, "SELECT comment FROM system.tables WHERE "+r.buildTableCondition(tables.partCopy))
	if err != nil || len(comments) == 0 {
		return err
	}
	if partName, isComplete := strings.CutPrefix(comments[0], completeCopyPrefix); isComplete {
		state, err := r.queryPartState(ctx, tables.target, partName)
		if err == nil && state.IsDetached && !state.IsActive {
			err = r.moveParts(ctx, tables.partCopy, tables.target)
		}
		if err == nil && state.IsDetached {
			err = r.execStatements(ctx, r.buildDropDetachedStatement(tables.target, partName))
		}
		if err != nil {
			return err
		}
	}
	return r.execStatements(ctx, r.buildDropStatement(tables.partCopy))
}

func (r *Rewriter) buildDropDetachedStatement(table, partName string) string {
	return "ALTER TABLE " + r.layout.QualifiedName(table) + " DROP DETACHED PART " + schema.QuoteLiteral(partName)
}
