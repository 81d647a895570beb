package migrate

import (
	"context"
	"os"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema"
)

// frozenTablesPath is the server's dump of the extension tables that release 0.1.0
// created in the database otel. It is never regenerated.
const frozenTablesPath = "testdata/extension-tables-v1.sql"

func (h *harness) createFrozenTables() {
	dump, err := os.ReadFile(frozenTablesPath)
	require.NoError(h.t, err)
	h.server.Exec(h.t, "CREATE DATABASE "+h.database)
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(dump), ";\n"), ";\n") {
		h.server.Exec(h.t, strings.Replace(statement, " otel.", " "+h.database+".", 1))
	}
}

// readOnlyConn counts queries. Any other method panics, since the embedded interface is nil.
type readOnlyConn struct {
	driver.Conn
	delegate   driver.Conn
	queryCount int
}

func (c *readOnlyConn) QueryRow(ctx context.Context, query string, args ...any) driver.Row {
	c.queryCount++
	return c.delegate.QueryRow(ctx, query, args...)
}

func TestExtensionTablesEqualMigratedFrozenDump(t *testing.T) {
	frozen, current := newHarness(t), newHarness(t)
	frozen.createFrozenTables()
	snapshot, err := ReadSnapshot(t.Context(), frozen.conn, schema.Layout{Database: frozen.database})
	require.NoError(t, err)
	for _, sql := range snapshot.resolveExpiryStatements(snapshot.findMigration(schema.ExpiryMigration), nil).Alter {
		frozen.server.Exec(t, sql)
	}
	current.applyExtensions()
	assert.Equal(t, 5, strings.Count(frozen.dumpTables(), "CREATE TABLE"))
	assert.Equal(t, frozen.dumpTables(), current.dumpTables())
}

func TestFrozenTablesAreAcceptedWithOneQuery(t *testing.T) {
	h := newHarness(t)
	h.createFrozenTables()
	conn := &readOnlyConn{delegate: h.conn}
	h.conn = conn
	h.applyExtensions()
	assert.Equal(t, len(schema.Extensions), conn.queryCount)
}
