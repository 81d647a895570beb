package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

// ddlTimeout exceeds ClickHouse's 3-minute timeout for ON CLUSTER.
const ddlTimeout = 10 * time.Minute

// RunSteps executes a plan for a database.
func RunSteps(ctx context.Context, conn driver.Conn, database string, steps []Step) error {
	for _, step := range steps {
		if err := runStep(ctx, conn, database, step); err != nil {
			return fmt.Errorf("migration %s: %w", cmp.Or(step.Migration, "setup"), err)
		}
	}
	return nil
}

func runStep(ctx context.Context, conn driver.Conn, database string, step Step) error {
	if step.Backfill {
		if err := waitForSeriesInserts(ctx, conn, database); err != nil {
			return err
		}
		return conn.Exec(ctx, step.SQL)
	}
	ctx, cancel := context.WithTimeout(ctx, ddlTimeout)
	defer cancel()
	err := execDDL(ctx, conn, step.SQL)
	// Concurrent CREATE OR REPLACE statements can both find the view absent, and one then fails.
	if chclient.HasCode(err, proto.ErrTableAlreadyExists) {
		return execDDL(ctx, conn, step.SQL)
	}
	return err
}

// execDDL runs sql, and again without each tuning setting of a table that the server rejects.
func execDDL(ctx context.Context, conn driver.Conn, sql string) error {
	for sql != "" {
		err := conn.Exec(ctx, sql)
		name := chclient.ParseRejectedTableSetting(err)
		if name == "" {
			return err
		}
		var isOmitted bool
		if sql, isOmitted = schema.OmitTuningSetting(sql, name); !isOmitted {
			return err
		}
	}
	return nil
}

// waitForSeriesInserts waits for the running inserts into the series table. The rows of
// an insert that started before a materialized view existed reach neither the view nor
// the backfill. An insert forwarded by another shard has the database only in its query text.
func waitForSeriesInserts(ctx context.Context, conn driver.Conn, database string) error {
	start := time.Now()
	for {
		var runningCount uint64
		err := conn.QueryRow(ctx, `SELECT count() FROM system.processes
			WHERE (current_database = {database:String} OR position(query, {database:String}) > 0)
			AND query_kind = 'Insert' AND (query LIKE {table:String} || 'VALUES%' OR query LIKE {table:String} || 'FORMAT Native%')
			AND elapsed > {seconds:Float64}`,
			clickhouse.Named("database", database),
			clickhouse.Named("table", "INSERT INTO %"+schema.Series.Name+"%"),
			clickhouse.Named("seconds", time.Since(start).Seconds())).Scan(&runningCount)
		// Without access to system.processes, an active series is rewritten within an hour, which fills the gap.
		if chclient.ClassifyError(err) == chclient.PermissionDenied {
			return nil
		}
		if err != nil || runningCount == 0 {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(100 * time.Millisecond):
		}
	}
}

// Up applies the migrations that shouldApply selects, and returns the resulting objects and history.
func Up(ctx context.Context, conn driver.Conn, layout schema.Layout, shouldApply func(schema.Migration, State) bool) (*Snapshot, error) {
	s, err := ReadSnapshot(ctx, conn, layout)
	if err != nil {
		return nil, err
	}
	steps, err := s.PlanUp(shouldApply)
	if err != nil || len(steps) == 0 {
		return s, err
	}
	if err := RunSteps(ctx, conn, layout.Database, steps); err != nil {
		return nil, err
	}
	if s, err = Inspect(ctx, conn, layout); err != nil {
		return nil, err
	}
	return s, s.ReadHistory(ctx, conn)
}

// MissingGrantError reports that the only migrations that failed are optional ones for which the user lacks a privilege.
type MissingGrantError struct{ Err error }

func (e *MissingGrantError) Error() string {
	return "An optional migration is skipped, and writes are not affected. Add the grant that the server names and restart, " +
		"or run `typehouse schema up` as another user: " + e.Err.Error()
}

func (e *MissingGrantError) Unwrap() error { return e.Err }

// UpAtStartup applies the exporter's pending migrations. All but the first are optional
// features, so one that fails does not prevent the later ones. It also records the
// extensions' migrations whose tables exist, but never creates those tables.
// A caller need not retry after a *MissingGrantError.
func UpAtStartup(ctx context.Context, conn driver.Conn, layout schema.Layout) error {
	if _, err := createMissingObjects(ctx, conn, layout); err != nil {
		return err
	}
	if s, err := Up(ctx, conn, layout, IsAppliedAtStartup); err == nil {
		s.recordAppliedExtensions(ctx, conn)
		return nil
	}
	var errs, grantErrs []error
	for _, migration := range layout.Migrations() {
		s, err := Up(ctx, conn, layout, func(m schema.Migration, state State) bool {
			return m.Name == migration.Name && IsAppliedAtStartup(m, state)
		})
		if migration.Name == schema.TablesMigration {
			if err != nil {
				return err
			}
			s.recordAppliedExtensions(ctx, conn)
		}
		// A migration that the configuration leaves disabled can be enabled by the state of the database.
		if (migration.IsOptional || migration.Disabled) && err != nil && chclient.ClassifyError(err) == chclient.PermissionDenied {
			grantErrs = append(grantErrs, err)
		} else if err != nil {
			errs = append(errs, err)
		}
	}
	if len(errs) == 0 && len(grantErrs) > 0 {
		return &MissingGrantError{errors.Join(grantErrs...)}
	}
	return errors.Join(errs...)
}

// ReadSnapshot calls Inspect, ReadDefinitions and ReadHistory.
func ReadSnapshot(ctx context.Context, conn driver.Conn, layout schema.Layout) (*Snapshot, error) {
	s, err := Inspect(ctx, conn, layout)
	if err == nil {
		err = s.ReadDefinitions(ctx, conn)
	}
	if err != nil {
		return nil, err
	}
	return s, s.ReadHistory(ctx, conn)
}
