package migrate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

type harness struct {
	t        *testing.T
	server   *chtest.Server
	conn     driver.Conn
	database string
}

func newHarness(t *testing.T) *harness {
	return connect(t, chtest.SharedServer(t), "default", chtest.NewDatabaseName(t))
}

func connect(t *testing.T, server *chtest.Server, userInfo, database string) *harness {
	config := chclient.Config{Endpoint: configopaque.String("tcp://" + userInfo + "@" + server.Addr()), Database: database}
	target, err := config.Resolve(t.Context())
	require.NoError(t, err)
	conn, err := target.Open(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return &harness{t: t, server: server, conn: conn, database: database}
}

func (h *harness) applyExtensions() {
	h.t.Helper()
	for _, e := range schema.Extensions {
		status, err := ApplyExtension(h.t.Context(), h.conn, h.database, e)
		require.NoError(h.t, err)
		require.Len(h.t, status.Tables, len(e.Tables))
	}
}

func (h *harness) startExporter(layout schema.Layout) *Snapshot {
	h.t.Helper()
	layout.Database = h.database
	require.NoError(h.t, UpAtStartup(h.t.Context(), h.conn, layout))
	snapshot, err := ReadSnapshot(h.t.Context(), h.conn, layout)
	require.NoError(h.t, err)
	require.NoError(h.t, snapshot.CheckTables(schema.TelemetryTables...))
	return snapshot
}

func (h *harness) dumpTables() string {
	return h.server.QueryText(h.t, fmt.Sprintf(`SELECT replaceOne(formatQuery(create_table_query), '%[1]s', 'otel')
		FROM system.tables WHERE database = '%[1]s' ORDER BY name FORMAT TSVRaw`, h.database))
}

func (h *harness) queryExtensionRecords() string {
	return h.server.QueryText(h.t, "SELECT version, name, state FROM "+h.database+".schema_migrations WHERE version IN (7, 8) ORDER BY version")
}

const expectedRecords = "7\tquery_metrics\tapplied\n8\treplicator_state\tapplied"

func TestMigrationVersionsAreUnique(t *testing.T) {
	names := map[uint32]string{}
	migrations := schema.Layout{}.Migrations()
	for _, e := range schema.Extensions {
		migrations = append(migrations, schema.Layout{}.BuildExtensionMigration(e))
	}
	for _, m := range migrations {
		assert.NotContains(t, names, m.Version, m.Name)
		names[m.Version] = m.Name
	}
}

func TestExtensionRecordsItsMigration(t *testing.T) {
	h := newHarness(t)
	assert.Empty(t, h.startExporter(schema.Layout{}).ExtensionMigrations(), "the exporter must create no extension table")
	assert.Empty(t, h.queryExtensionRecords())

	h.applyExtensions()
	assert.Equal(t, expectedRecords, h.queryExtensionRecords())
	snapshot := h.startExporter(schema.Layout{})
	assert.Equal(t, expectedRecords, h.queryExtensionRecords())
	assert.Empty(t, snapshot.UnknownMigrations())

	h.server.Exec(t, "DROP TABLE "+h.database+".replicator_polls")
	snapshot = h.startExporter(schema.Layout{})
	migrations := snapshot.ExtensionMigrations()
	require.Len(t, migrations, 2)
	assert.Equal(t, Applied, snapshot.State(migrations[0]))
	assert.Equal(t, Pending, snapshot.State(migrations[1]))
	h.applyExtensions()
	assert.Equal(t, 1, h.server.QueryInt(t, "EXISTS "+h.database+".replicator_polls"))
}

func TestConcurrentApplyExtensionSucceeds(t *testing.T) {
	h := newHarness(t)
	var group errgroup.Group
	for range 4 {
		group.Go(func() error {
			_, err := ApplyExtension(t.Context(), h.conn, h.database, schema.ReplicatorState)
			return err
		})
	}
	require.NoError(t, group.Wait())
	assert.Equal(t, 4, strings.Count(h.dumpTables(), "CREATE TABLE"))
}

func TestForeignExtensionTableIsRejected(t *testing.T) {
	h := newHarness(t)
	h.server.Exec(t, "CREATE DATABASE "+h.database)
	h.server.Exec(t, "CREATE TABLE "+h.database+".replicator_polls (x UInt8) ORDER BY x")
	expected := h.dumpTables()
	_, err := ApplyExtension(t.Context(), h.conn, h.database, schema.ReplicatorState)
	assert.Equal(t, &ForeignTableError{Database: h.database, Table: "replicator_polls"}, err)
	assert.Equal(t, expected, h.dumpTables())
}

func TestExtensionDoesNotWriteToForeignHistory(t *testing.T) {
	h := newHarness(t)
	h.startExporter(schema.Layout{})
	h.server.Exec(t, "ALTER TABLE "+h.database+".schema_migrations MODIFY COMMENT 'foreign'")
	h.applyExtensions()
	assert.Empty(t, h.queryExtensionRecords())
}

func TestExtensionsAndClusteredExporterStartInEitherOrder(t *testing.T) {
	port := chtest.FindFreePort(t)
	server := chtest.Start(t, devserver.Options{TCPPort: port, ConfigXML: fmt.Sprintf(
		"<remote_servers><main><shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard></main></remote_servers>", port)})
	layout := schema.Layout{Cluster: "main", EachNode: true}

	extensionsFirst := connect(t, server, "default", "extensions_first")
	extensionsFirst.applyExtensions()
	snapshot := extensionsFirst.startExporter(layout)
	assert.Equal(t, "Distributed", snapshot.Objects[schema.History.Name].Engine)
	assert.Equal(t, expectedRecords, extensionsFirst.queryExtensionRecords())

	exporterFirst := connect(t, server, "default", "exporter_first")
	exporterFirst.startExporter(layout)
	exporterFirst.applyExtensions()
	assert.Equal(t, expectedRecords, exporterFirst.queryExtensionRecords())
}

func TestExtensionTablesAreNodeLocal(t *testing.T) {
	clustered := schema.Layout{Database: "otel", Cluster: "main", EnginePrefix: "Replicated"}
	for _, e := range schema.Extensions {
		assert.Equal(t, schema.Layout{Database: "otel"}.BuildExtensionMigration(e), clustered.BuildExtensionMigration(e))
	}
}

func TestExtensionsNeedNoPrivilegeOnHistory(t *testing.T) {
	const grants = `<query>GRANT CREATE TABLE, SELECT, INSERT ON otel.replicator_*</query>
		<query>GRANT CREATE TABLE, SELECT, INSERT ON otel.query_metric_updates</query>
		<query>GRANT TABLE ENGINE ON MergeTree</query><query>GRANT TABLE ENGINE ON ReplacingMergeTree</query>`
	server := chtest.Start(t, devserver.Options{UsersXML: `<users>
		<minimal><password>x</password><grants>` + grants + `</grants></minimal>
		<reader><password>x</password><grants>` + grants + `<query>GRANT SELECT ON otel.*</query></grants></reader></users>`})
	for _, user := range []string{"minimal", "reader"} {
		admin := connect(t, server, "default", "otel")
		admin.startExporter(schema.Layout{})
		connect(t, server, user+":x", "otel").applyExtensions()
		assert.Empty(t, admin.queryExtensionRecords(), user)

		admin.startExporter(schema.Layout{})
		assert.Equal(t, expectedRecords, admin.queryExtensionRecords(), user)
		server.Exec(t, "DROP DATABASE otel SYNC")
	}
}
