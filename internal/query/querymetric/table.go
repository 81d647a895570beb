package querymetric

import (
	"context"
	"errors"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// Table is the name of the table that has one row per update.
var Table = schema.QueryMetricUpdates.Name

// SQL expressions over a query's rows.
const (
	// updateOrderKey is a total order, so every instance combines to the same result.
	updateOrderKey   = "(arrived, position, update_id)"
	firstArrivalExpr = "min(ifNull(first_arrived, arrived))"
	// retentionDaysExpr is the shortest non-zero retention, or 0. Only concurrent first updates can differ in it.
	retentionDaysExpr = "minIf(retention_days, retention_days > 0)"
)

var (
	// ErrForeignTable reports that Table exists without the ownership comment.
	ErrForeignTable = errors.New("the table " + Table + " was not created by Typehouse and is not used: rename it, or use another database")
	// ErrNoTable reports that the table does not exist and Options.CreateSchema is false.
	ErrNoTable = errors.New("the table " + Table + " does not exist, and create_schema is false")
)

// tableLocation is a connection pool and the state of Table on its server.
type tableLocation struct {
	conn           driver.Conn
	databaseEngine string
	// tableEngine is empty if there is no table.
	tableEngine string
}

func (s *Store) inspectTable(ctx context.Context, conn driver.Conn) (tableLocation, error) {
	status, err := migrate.InspectExtension(ctx, conn, s.layout.Database, schema.QueryMetrics)
	return tableLocation{conn: conn, databaseEngine: status.DatabaseEngine, tableEngine: status.Tables[Table].Engine}, translateError(err)
}

// translateError replaces migrate's error with the one that API clients receive.
func translateError(err error) error {
	if _, ok := errors.AsType[*migrate.ForeignTableError](err); ok {
		return ErrForeignTable
	}
	return err
}

func (location tableLocation) isReplicated() bool {
	return location.databaseEngine == "Replicated" || strings.HasPrefix(location.tableEngine, "Replicated") || strings.HasPrefix(location.tableEngine, "Shared")
}

// locateTable fails over only if the table is replicated. An independent table on
// another host would have only some of a query's updates, and yield wrong metrics.
func (s *Store) locateTable(ctx context.Context) (tableLocation, error) {
	location, err := s.inspectTable(ctx, s.anyHost)
	if err == nil && s.firstHost != s.anyHost && !location.isReplicated() {
		location, err = s.inspectTable(ctx, s.firstHost)
	}
	if err == nil && location.tableEngine != "" {
		s.cachedLocation.Store(&location)
	} else {
		s.cachedLocation.Store(nil)
	}
	return location, err
}

// ensureTable ignores cachedLocation, since the table may have been dropped or replaced.
func (s *Store) ensureTable(ctx context.Context) (driver.Conn, error) {
	location, err := s.locateTable(ctx)
	if err != nil || location.tableEngine != "" {
		return location.conn, err
	}
	if !s.options.CreateSchema {
		return nil, ErrNoTable
	}
	_, err = migrate.ApplyExtension(ctx, location.conn, s.layout.Database, schema.QueryMetrics)
	return location.conn, translateError(err)
}
