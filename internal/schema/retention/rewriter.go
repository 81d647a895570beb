// Package retention applies the configured retention to stored rows. retention_days is
// in the partition key, so each part that has a row to update is rewritten.
// A run can be killed at any point, and every row stays visible.
package retention

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// Rewriter updates the retention of the rows on one server.
type Rewriter struct {
	conn   driver.Conn
	layout schema.Layout
	policy Policy
	// tables omits the tables of a migration that is not applied.
	tables []*schema.Table
	// engineErr is set if the engine of a table permits only DeleteExpiredRows.
	engineErr error
}

// NewRewriter returns an error if the tables in snapshot differ from their declarations.
// conn must connect to a single server.
func NewRewriter(conn driver.Conn, snapshot *migrate.Snapshot, policy Policy) (*Rewriter, error) {
	layout := snapshot.Layout
	layout.EachNode = true // work tables are local to this node
	tables := slices.DeleteFunc(slices.Clone(schema.RetainedTables), func(t *schema.Table) bool {
		return !slices.Contains(schema.TelemetryTables, t) && !snapshot.Objects[t.Name].IsOwned
	})
	if err := snapshot.CheckTables(tables...); err != nil {
		return nil, err
	}
	var engineErr error
	for _, t := range tables {
		// The swap of a part is local to one replica, and its state is in that replica's tables.
		if engine := snapshot.Objects[layout.LocalName(t.Name)].Engine; engine != t.Variant+"MergeTree" && engineErr == nil {
			engineErr = fmt.Errorf("%s has the engine %q, and only unreplicated tables can be rewritten: "+
				"pass --delete-only to delete the rows that exceed the configured retention", layout.QualifiedLocalName(t.Name), engine)
		}
	}
	for _, name := range ListWorkTables(layout) {
		if info, ok := snapshot.Objects[name]; ok && !info.IsOwned {
			return nil, fmt.Errorf("%s exists, and Typehouse did not create it: rename that table", layout.QualifiedName(name))
		}
	}
	return &Rewriter{conn: conn, layout: layout, policy: policy, tables: tables, engineErr: engineErr}, nil
}

// CheckRewritable returns an error if Run cannot work on the tables' engines.
func (r *Rewriter) CheckRewritable() error { return r.engineErr }

// TablePlan describes the changes that Run would make to a table.
type TablePlan struct {
	Table string
	// RowCount is the number of rows whose retention changes.
	RowCount uint64
	// ExpiredRowCount is the number of those rows that exceed their new retention, which Run deletes.
	ExpiredRowCount uint64
	PartitionIDs    []string
}

// ProgressFunc is called after each rewritten partition.
type ProgressFunc func(table, partitionID string)

// Plan returns a plan for each table that has rows to update. It is read-only, and does not
// count the rows that an interrupted run left in work tables: call RestorePartitions first.
func (r *Rewriter) Plan(ctx context.Context) ([]TablePlan, error) {
	maxRollupDays, err := r.queryMaxRollupDays(ctx)
	if err != nil {
		return nil, err
	}
	var plans []TablePlan
	for _, t := range r.tables {
		plan, err := r.planTable(ctx, t, r.policy.buildDaysExpr(t, maxRollupDays))
		if err != nil {
			return nil, err
		}
		if plan.RowCount > 0 {
			plans = append(plans, plan)
		}
	}
	return plans, nil
}

func (r *Rewriter) planTable(ctx context.Context, t *schema.Table, daysExpr string) (TablePlan, error) {
	plan := TablePlan{Table: r.layout.LocalName(t.Name)}
	err := r.conn.QueryRow(ctx, fmt.Sprintf("SELECT count(), countIf(%s), arraySort(groupUniqArray(CAST(_partition_id, 'String'))) FROM %s WHERE retention_days != %s",
		buildExpiredPredicate(t, daysExpr, currentTimeExpr), r.layout.QualifiedLocalName(t.Name), daysExpr)).Scan(&plan.RowCount, &plan.ExpiredRowCount, &plan.PartitionIDs)
	return plan, err
}

func (r *Rewriter) queryMaxRollupDays(ctx context.Context) (daysByTenant map[string]uint16, err error) {
	err = r.conn.QueryRow(ctx, "SELECT maxMap(map(CAST(tenant, 'String'), retention_days)) FROM "+r.layout.QualifiedLocalName(schema.Rollup.Name)).Scan(&daysByTenant)
	return daysByTenant, err
}

// RestorePartitions moves the rows that an interrupted run left in work tables back to their tables.
func (r *Rewriter) RestorePartitions(ctx context.Context) error {
	ctx, release, err := r.acquireLock(ctx)
	if err != nil {
		return err
	}
	defer release()
	return r.recoverRewrites(ctx)
}

// cleanupTimeout bounds the recovery after a failed or canceled run.
const cleanupTimeout = time.Minute

// Run applies the policy to every telemetry table. It removes its work tables even if ctx is canceled.
func (r *Rewriter) Run(ctx context.Context, reportProgress ProgressFunc) error {
	if r.engineErr != nil {
		return r.engineErr
	}
	lockCtx, release, err := r.acquireLock(ctx)
	if err != nil {
		return err
	}
	if err = r.recoverRewrites(lockCtx); err == nil {
		err = r.rewriteTables(lockCtx, reportProgress)
	}
	release()
	if err == nil {
		return nil
	}
	cleanupCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanupTimeout)
	defer cancel()
	if r.RestorePartitions(cleanupCtx) != nil {
		return errors.Join(err, errors.New("a work table remains: run `typehouse schema retention` again"))
	}
	return err
}

// splitTables separates the metadataTables from the tables that they describe.
func (r *Rewriter) splitTables() (dataTables, describingTables []*schema.Table) {
	for _, t := range r.tables {
		if slices.Contains(metadataTables, t) {
			describingTables = append(describingTables, t)
		} else {
			dataTables = append(dataTables, t)
		}
	}
	return dataTables, describingTables
}

// rewriteTables extends the retention of metadataTables first and shortens it last. At every
// step, series and meta rows therefore expire no earlier than the rows that they describe.
func (r *Rewriter) rewriteTables(ctx context.Context, reportProgress ProgressFunc) error {
	maxRollupDays, err := r.queryMaxRollupDays(ctx)
	if err != nil {
		return err
	}
	dataTables, describingTables := r.splitTables()
	for _, t := range describingTables {
		if err := r.rewriteTable(ctx, t, buildExtendOnlyExpr(r.policy.buildDaysExpr(t, maxRollupDays)), reportProgress); err != nil {
			return err
		}
	}
	for _, t := range append(dataTables, describingTables...) {
		if err := r.rewriteTable(ctx, t, r.policy.buildDaysExpr(t, maxRollupDays), reportProgress); err != nil {
			return err
		}
	}
	return nil
}

func (r *Rewriter) rewriteTable(ctx context.Context, t *schema.Table, daysExpr string, reportProgress ProgressFunc) error {
	plan, err := r.planTable(ctx, t, daysExpr)
	if err != nil {
		return err
	}
	for _, partitionID := range plan.PartitionIDs {
		if err := r.rewritePartition(ctx, t, partitionID, daysExpr); err != nil {
			return fmt.Errorf("%s, partition %s: %w", plan.Table, partitionID, err)
		}
		reportProgress(plan.Table, partitionID)
	}
	return nil
}
