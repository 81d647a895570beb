package retention

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
)

// lockTimeout gives the server time to detect the closed connection of a killed run.
const lockTimeout = 3 * time.Second

// ErrLocked is returned when another run holds the lock on the node's database.
var ErrLocked = errors.New("another `typehouse schema retention` is running on this database")

// stepSettings let a step copy a part of any size with its MATERIALIZED columns, and drop the original.
var stepSettings = clickhouse.Settings{
	"max_execution_time":                0,
	"insert_allow_materialized_columns": 1,
	"max_table_size_to_drop":            0,
	"max_partition_size_to_drop":        0,
	"allow_drop_detached":               1,
}

// sequenceSettings make PARALLEL WITH run its statements in order, and stop at the first error.
var sequenceSettings = clickhouse.Settings{"max_threads": 1, "max_execution_time": 0, "max_partition_size_to_drop": 0}

// lockSettings exempt the lock query, which runs until it is canceled, from the user's timeout.
var lockSettings = clickhouse.Settings{"max_execution_time": 0, "max_block_size": 1}

// acquireLock excludes other runs until release is called. ClickHouse rejects a query whose id
// is in use, and cancels a SELECT whose client has disconnected. An unbounded SELECT is therefore
// a lock that is released if the process is killed. lockCtx is canceled if the lock is lost.
func (r *Rewriter) acquireLock(ctx context.Context) (lockCtx context.Context, release func(), err error) {
	lockCtx, cancel := context.WithCancelCause(ctx)
	var rows driver.Rows
	err = chclient.RunExclusive(lockCtx, r.formatQueryID("lock"), lockTimeout, func(ctx context.Context) (err error) {
		rows, err = r.conn.Query(chclient.WithSettings(ctx, lockSettings), "SELECT sleep(0.05) FROM system.numbers")
		return err
	})
	if errors.Is(err, chclient.ErrQueryIDInUse) {
		err = ErrLocked
	}
	if err != nil {
		cancel(nil)
		return nil, nil, err
	}
	queryDone := make(chan struct{})
	go func() {
		defer close(queryDone)
		for rows.Next() {
			continue
		}
		cancel(errors.Join(errors.New("the lock on the database was lost"), rows.Close()))
	}()
	return lockCtx, func() { cancel(nil); <-queryDone }, nil
}

func (r *Rewriter) formatQueryID(role string) string {
	return fmt.Sprintf("typehouse-retention-%s-%s", role, r.layout.Database)
}

// execStatements runs statements in order, all with one query id. The last statement of a
// killed run can continue on the server, and the first statement of the next run then waits for it.
func (r *Rewriter) execStatements(ctx context.Context, statements ...string) error {
	for _, sql := range statements {
		if err := r.execStep(ctx, sql, stepSettings); err != nil {
			return err
		}
	}
	return nil
}

// execSequence runs ALTER statements in order as one query, which does not depend on the client once it has started.
func (r *Rewriter) execSequence(ctx context.Context, statements []string) error {
	return r.execStep(ctx, strings.Join(statements, " PARALLEL WITH "), sequenceSettings)
}

func (r *Rewriter) execStep(ctx context.Context, sql string, settings clickhouse.Settings) error {
	return chclient.RunExclusive(ctx, r.formatQueryID("step"), 0, func(ctx context.Context) error {
		return r.conn.Exec(chclient.WithSettings(ctx, settings), sql)
	})
}

// queryStrings returns the result of a query that selects one String column.
func (r *Rewriter) queryStrings(ctx context.Context, sql string) (values []string, err error) {
	err = r.conn.QueryRow(ctx, "SELECT groupArray(*) FROM ("+sql+")").Scan(&values)
	return values, err
}
