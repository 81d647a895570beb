package migrate

import (
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// chDB cannot execute ON CLUSTER, so these tests check the clause's syntax, and run the rest of each statement on the new node.
const onClusterClause = " ON CLUSTER `{cluster}`"

func (h *harness) planMissingObjects(layout schema.Layout) ([]Step, error) {
	layout.Database = h.database
	snapshot, err := Inspect(h.t.Context(), h.conn, layout)
	require.NoError(h.t, err)
	return snapshot.PlanMissingObjects(h.t.Context(), h.conn)
}

// runOnNode runs an ON CLUSTER plan on h's node.
func (h *harness) runOnNode(steps []Step) error {
	for _, step := range steps {
		require.Contains(h.t, step.SQL, onClusterClause)
		h.server.Exec(h.t, "SELECT formatQuery("+schema.QuoteLiteral(step.SQL)+") FORMAT Null")
		step.SQL = strings.Replace(step.SQL, onClusterClause, "", 1)
		if err := RunSteps(h.t.Context(), h.conn, h.database, []Step{step}); err != nil {
			return err
		}
	}
	return nil
}

func (h *harness) queryKeeperPaths() string {
	return h.server.QueryText(h.t, "SELECT table, zookeeper_path FROM system.replicas WHERE database = '"+h.database+"' ORDER BY table")
}

func TestNewNodeGetsEveryObjectAtItsCurrentDefinition(t *testing.T) {
	t.Parallel()
	nodes := chtest.StartCluster(t, devserver.Options{}, 2, 1)
	existing, added := connect(t, nodes[0], "default", "otel"), connect(t, nodes[2], "default", "otel")
	require.NoError(t, nodes[1].Kill())
	layout := schema.Layout{Cluster: "{cluster}", EachNode: true, Rollup: true, Views: schema.DefaultViewNames,
		Promoted: []schema.Promoted{{Table: schema.Spans, Column: "status", Type: "int", Key: "http.status"}}}
	existing.startExporter(layout)
	nodes[0].Exec(t, "ALTER TABLE otel.logs_local ADD COLUMN note String DEFAULT 'a ? {b:c}'")
	expected := existing.dumpTables()
	existing.applyExtensions()

	layout.EachNode = false
	steps, err := existing.planMissingObjects(layout)
	require.NoError(t, err)
	require.NoError(t, added.runOnNode(steps))
	assert.Equal(t, expected, added.dumpTables())
	steps, err = existing.planMissingObjects(layout)
	require.NoError(t, err)
	assert.Empty(t, steps)

	nodes[2].Exec(t, "DROP DATABASE otel SYNC")
	layout.Database, layout.EachNode = "otel", true
	require.NoError(t, UpOnNewNodes(t.Context(), added.conn, layout))
	assert.Equal(t, expected, added.dumpTables())
}

func TestReplicasShareKeeperPaths(t *testing.T) {
	t.Parallel()
	nodes := chtest.StartCluster(t, devserver.Options{
		ConfigXML: chtest.StartZooKeeper(t),
		UsersXML:  "<users><local><password/><grants><query>GRANT ALL ON restricted.*</query></grants></local></users>",
	}, 2, 1)
	layout := schema.Layout{Cluster: "{cluster}", EnginePrefix: "Replicated"}
	connectAll := func(t *testing.T, database string) (first, replica, otherShard *harness) {
		return connect(t, nodes[0], "default", database), connect(t, nodes[1], "default", database), connect(t, nodes[2], "default", database)
	}
	// chDB's replicated tables are read-only, so only the CREATE statements can run.
	createTables := func(h *harness, layout schema.Layout, editSQL func(string) string) error {
		layout.Database = h.database
		snapshot, err := Inspect(h.t.Context(), h.conn, layout)
		require.NoError(h.t, err)
		steps, err := snapshot.PlanUp(IsAppliedAtStartup)
		require.NoError(h.t, err)
		var creations []Step
		for _, step := range steps {
			if strings.HasPrefix(step.SQL, "CREATE DATABASE") || strings.Contains(step.SQL, "\nENGINE = Replicated") {
				creations = append(creations, Step{SQL: editSQL(step.SQL)})
			}
		}
		return h.runOnNode(creations)
	}
	keepSQL := func(sql string) string { return sql }

	t.Run("the default path is explicit", func(t *testing.T) {
		first, replica, otherShard := connectAll(t, "explicit")
		for _, h := range []*harness{first, replica, otherShard} {
			require.NoError(t, createTables(h, layout, keepSQL))
		}
		assert.Contains(t, first.queryKeeperPaths(), "spans_local\t/clickhouse/typehouse/main/s1/explicit/spans_local")
		assert.Equal(t, first.queryKeeperPaths(), replica.queryKeeperPaths())
		assert.Equal(t, strings.ReplaceAll(first.queryKeeperPaths(), "/s1/", "/s2/"), otherShard.queryKeeperPaths())
	})
	t.Run("a new replica of a changed table matches Keeper's metadata", func(t *testing.T) {
		first, replica, _ := connectAll(t, "changed")
		require.NoError(t, createTables(first, layout, func(sql string) string {
			return strings.Replace(sql, "`trace_state` String", "`promoted` UInt8 MATERIALIZED 1, `trace_state` String", 1)
		}))
		require.ErrorContains(t, createTables(replica, layout, keepSQL), "ZooKeeper")
		steps, err := first.planMissingObjects(layout)
		require.NoError(t, err)
		require.NoError(t, replica.runOnNode(steps))
		assert.Equal(t, first.dumpTables(), replica.dumpTables())
	})
	t.Run("a new replica keeps the UUID path of its shard", func(t *testing.T) {
		first, replica, otherShard := connectAll(t, "released")
		for _, h := range []*harness{otherShard, replica} {
			require.NoError(t, createTables(h, layout, func(sql string) string {
				// As ON CLUSTER does for release 0.1.0, which omits the engine's arguments.
				sql = strings.Replace(sql, "'/clickhouse/typehouse/{cluster}/{shard}/{database}/{table}', '{replica}'", "", 1)
				return strings.Replace(sql, onClusterClause+" (", " UUID '"+uuid.NewString()+"'"+onClusterClause+" (", 1)
			}))
		}
		steps, err := otherShard.planMissingObjects(layout)
		require.NoError(t, err)
		require.NoError(t, first.runOnNode(steps))
		assert.Regexp(t, "spans_local\t/clickhouse/tables/[-0-9a-f]{36}/s1", first.queryKeeperPaths())
		assert.Equal(t, replica.queryKeeperPaths(), first.queryKeeperPaths())
		require.NoError(t, replica.runOnNode(steps), "ON CLUSTER also runs on the nodes that have the tables")
	})
	t.Run("no table is created if the other nodes' paths cannot be read", func(t *testing.T) {
		restricted := layout
		restricted.Database = "restricted"
		assert.ErrorContains(t, UpAtStartup(t.Context(), connect(t, nodes[0], "local", "restricted").conn, restricted), "read the Keeper paths")
	})
	t.Run("a UUID path without ON CLUSTER gets advice", func(t *testing.T) {
		err := UpAtStartup(t.Context(), connect(t, nodes[0], "default", "single").conn, schema.Layout{Database: "single", EnginePrefix: "Replicated", EngineArguments: "'/t/{uuid}', 'r'"})
		assert.ErrorContains(t, chclient.AddAdvice(err), "remove table_engine::params")
	})
}
