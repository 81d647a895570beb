package differential

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/exporter"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// applyPlan calls plan on a snapshot of the schema and runs the resulting steps. It returns the
// notices of a new snapshot, and plan's error.
func applyPlan(t *testing.T, cfg *exporter.Config, plan func(*migrate.Snapshot) ([]migrate.Step, error)) ([]string, error) {
	t.Helper()
	target, err := cfg.Resolve(t.Context())
	require.NoError(t, err)
	conn, err := target.Open(t.Context())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	snapshot, err := migrate.ReadSnapshot(t.Context(), conn, cfg.Layout())
	require.NoError(t, err)
	steps, planErr := plan(snapshot)
	if planErr == nil {
		require.NoError(t, migrate.RunSteps(t.Context(), conn, target.Database, steps))
	}
	snapshot, err = migrate.ReadSnapshot(t.Context(), conn, cfg.Layout())
	require.NoError(t, err)
	return snapshot.Notices(), planErr
}

func planNoSteps(*migrate.Snapshot) ([]migrate.Step, error) { return nil, nil }

func TestAdoptExposesOldAndNewRowsAndIsReversible(t *testing.T) {
	server := chtest.Start(t, devserver.Options{})
	beforeSwitch := concatData(generateWorkload(1, 500), newFullyPopulatedData())
	afterSwitch, afterUnadopt := generateWorkload(2, 2500), generateWorkload(3, 100)
	p := databasePair{server, "migrated", "reference"}
	const promoted = "promoted_attributes: [{key: http.response.status_code, type: int, column: status}]"
	contribConfig := newSynchronousConfig(t, contribFactory, server, p.typehouseDatabase, "")
	typehouseConfig := newSynchronousConfig(t, typehouseFactory, server, p.typehouseDatabase, promoted).(*exporter.Config)
	queryDefinitions := func() string {
		return server.QueryText(t, "SELECT create_table_query, total_rows FROM system.tables WHERE database = 'migrated' AND name LIKE 'otel%' ORDER BY name")
	}
	exportData(t, contribFactory, contribConfig, beforeSwitch)
	exportData(t, contribFactory, newSynchronousConfig(t, contribFactory, server, p.contribDatabase, ""), concatData(beforeSwitch, afterSwitch))
	originalDefinitions := queryDefinitions()

	exportData(t, typehouseFactory, typehouseConfig, afterSwitch)
	require.Equal(t, originalDefinitions, queryDefinitions())
	notices, _ := applyPlan(t, typehouseConfig, planNoSteps)
	require.Len(t, notices, 8)
	assert.Contains(t, notices[0], "typehouse schema adopt")

	for range 2 {
		notices, err := applyPlan(t, typehouseConfig, (*migrate.Snapshot).PlanAdopt)
		require.NoError(t, err)
		require.Empty(t, notices)
	}
	// The old rows remain visible after a server restart and an exporter restart.
	require.NoError(t, server.Restart(t.Context()))
	exportData(t, typehouseFactory, typehouseConfig, concatData())
	p.requireEqual(t)
	p.requireEqualDashboardResults(t)
	assert.Equal(t, server.QueryText(t, "SELECT count() FROM reference.otel_traces WHERE SpanAttributes['http.response.status_code'] = '200'"),
		server.QueryText(t, "SELECT count() FROM migrated.otel_traces WHERE status = 200"))

	_, err := applyPlan(t, typehouseConfig, (*migrate.Snapshot).PlanUnadopt)
	require.NoError(t, err)
	require.Equal(t, originalDefinitions, queryDefinitions())
	exportData(t, contribFactory, contribConfig, afterUnadopt)
	assert.Equal(t, server.QueryText(t, "SELECT uniqExact(TraceId) FROM migrated.otel_traces WHERE TraceId != ''"),
		server.QueryText(t, "SELECT uniqExact(TraceId) FROM migrated.otel_traces_trace_id_ts"), "contrib's materialized view works again")
}

func TestJSONTablesAreNotAdopted(t *testing.T) {
	server, database := chtest.SharedServer(t), chtest.NewDatabaseName(t)
	exportData(t, contribFactory, newSynchronousConfig(t, contribFactory, server, database, "json: true"), generateWorkload(1, 10))
	typehouseConfig := newSynchronousConfig(t, typehouseFactory, server, database, "json: true").(*exporter.Config)
	exportData(t, typehouseFactory, typehouseConfig, generateWorkload(2, 10))
	notices, err := applyPlan(t, typehouseConfig, (*migrate.Snapshot).PlanAdopt)
	require.ErrorContains(t, err, "JSON")
	assert.Contains(t, strings.Join(notices, "\n"), "cannot be adopted")
	assert.Zero(t, server.QueryInt(t, "SELECT count() FROM system.tables WHERE database = '"+database+"' AND name LIKE '%before_typehouse'"))
}
