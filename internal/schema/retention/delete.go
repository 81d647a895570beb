package retention

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

// deleteSettings wait for the connected replica only, so that one that is down delays nothing.
var deleteSettings = clickhouse.Settings{"max_execution_time": 0, "mutations_sync": 1}

// DeleteExpiredRows deletes the rows that exceed their configured retention, and updates no other row.
// It uses only mutations, which every replica applies, and which continue if the client is killed.
func (r *Rewriter) DeleteExpiredRows(ctx context.Context, reportProgress ProgressFunc) error {
	maxRollupDays, err := r.queryMaxRollupDays(ctx)
	if err != nil {
		return err
	}
	// A mutation of a replicated table must be deterministic, so it cannot call now().
	var now time.Time
	if err := r.conn.QueryRow(ctx, "SELECT "+currentTimeExpr).Scan(&now); err != nil {
		return err
	}
	cutoffExpr := fmt.Sprintf("toDateTime64(%d, 0, 'UTC')", now.Unix())
	dataTables, describingTables := r.splitTables()
	for _, t := range slices.Concat(dataTables, describingTables) {
		table, isExpired := r.layout.QualifiedLocalName(t.Name), buildExpiredPredicate(t, r.policy.buildDaysExpr(t, maxRollupDays), cutoffExpr)
		partitionIDs, err := r.queryStrings(ctx, "SELECT DISTINCT CAST(_partition_id, 'String') FROM "+table+" WHERE "+isExpired)
		if err != nil {
			return err
		}
		for _, partitionID := range partitionIDs {
			sql := "ALTER TABLE " + table + " DELETE IN PARTITION ID " + schema.QuoteLiteral(partitionID) + " WHERE " + isExpired
			if err := r.conn.Exec(chclient.WithSettings(ctx, deleteSettings), sql); err != nil {
				return fmt.Errorf("%s, partition %s: %w", r.layout.LocalName(t.Name), partitionID, err)
			}
			reportProgress(r.layout.LocalName(t.Name), partitionID)
		}
	}
	return nil
}
