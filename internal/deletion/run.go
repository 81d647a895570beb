package deletion

import (
	"context"
	"fmt"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/typehouse/typehouse/internal/chclient"
)

// mutationSettings make a statement wait without a timeout until every replica has rewritten its parts.
var mutationSettings = clickhouse.Settings{"mutations_sync": 2, "max_execution_time": 0, "distributed_ddl_task_timeout": -1}

// Run executes the step's mutations. A mutation continues on the server if ctx is canceled.
func (s Step) Run(ctx context.Context) error {
	for _, sql := range s.statements {
		if err := s.conn.Exec(chclient.WithSettings(ctx, mutationSettings), sql); err != nil {
			return fmt.Errorf("mutate %s: %w", s.Table, err)
		}
	}
	return nil
}

// CountPendingParts returns the number of the table's parts that the node has yet to mutate.
func (s Step) CountPendingParts(ctx context.Context) (partCount int64, err error) {
	err = s.conn.QueryRow(ctx, "SELECT toInt64(max(parts_to_do)) FROM system.mutations WHERE database = {database:String} AND table = {table:String}",
		clickhouse.Named("database", s.database), clickhouse.Named("table", s.localTable)).Scan(&partCount)
	return partCount, err
}
