package state

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// v1CommonColumns and v1Tables are the DDL of release 0.1.0. Never edit them.
const v1CommonColumns = "target String, source String, time DateTime64(6, 'UTC') DEFAULT now64(6)"

var v1Tables = map[string]string{
	"replicator_objects":     "(%s, table_id String, bucket String, key String, etag String) ENGINE = MergeTree ORDER BY (target, table_id, bucket, key) SETTINGS index_granularity = 1024",
	"replicator_errors":      "(%s, key String, state LowCardinality(String), cause String, content String, version UInt64, cleared UInt8) ENGINE = ReplacingMergeTree(version, cleared) ORDER BY (target, source, key)",
	"replicator_checkpoints": "(%s, position String, version UInt64) ENGINE = ReplacingMergeTree(version) ORDER BY (target, source)",
	"replicator_polls":       "(%s, failed UInt8, cause String, seconds Float64) ENGINE = ReplacingMergeTree(time) ORDER BY (target, source, failed)",
}

func createOwnedTable(t *testing.T, name, definition string) {
	chtest.SharedServer(t).Exec(t, fmt.Sprintf("CREATE TABLE %s %s COMMENT %s", name, definition, schema.QuoteLiteral(schema.OwnershipComment)))
}

func createV1Tables(t *testing.T, database string) {
	for name, definition := range v1Tables {
		createOwnedTable(t, database+"."+name, fmt.Sprintf(definition, v1CommonColumns))
	}
}

func TestMigrationCreatesTheV1Tables(t *testing.T) {
	server := chtest.SharedServer(t)
	v1Database, migratedDatabase := chtest.NewDatabaseName(t), chtest.NewDatabaseName(t)
	server.Exec(t, "CREATE DATABASE "+v1Database)
	createV1Tables(t, v1Database)
	_, err := ensureTables(t.Context(), dialClient(t, server.Addr(), migratedDatabase))
	require.NoError(t, err)

	readDDL := func(database string) string {
		return strings.ReplaceAll(server.QueryText(t, "SELECT create_table_query FROM system.tables WHERE database = '"+database+"' ORDER BY name"), database, "db")
	}
	assert.Equal(t, readDDL(v1Database), readDDL(migratedDatabase))
}

func TestWriterResumesFromV1StateWithAnUnpublishedBatch(t *testing.T) {
	server, table := chtest.SharedServer(t), createTarget(t)
	database, target := table.Database, schema.QuoteLiteral(table.String())
	createV1Tables(t, database)
	server.Exec(t, fmt.Sprintf("INSERT INTO %s.replicator_objects (target, source, table_id, bucket, key, etag) SELECT %s, 'test', toString(uuid), 'bucket', 'loaded.json', 'etag' FROM system.tables WHERE %s",
		database, target, table.BuildPredicate("name")))
	server.Exec(t, fmt.Sprintf("INSERT INTO %s.replicator_errors (target, source, key, state, cause, content, version, cleared) SELECT %s, 'test', 'invalid.json', 'failed', 'cause', 'etag', 6, 0", database, target))

	// Batch 7 was committed, and the process was killed before it moved any partition.
	hashName := func(name string) string { return server.QueryText(t, "SELECT xxHash64("+schema.QuoteLiteral(name)+")") }
	batchPrefix := database + ".replicator_" + hashName(table.String()) + "_7_ABCDEFGHIJKL_"
	stagedRows, stagedCheckpoint := batchPrefix+"0_"+hashName(table.String()), batchPrefix+"1_"+hashName(database+".replicator_checkpoints")
	createOwnedTable(t, batchPrefix+"head", "(unused UInt8) ENGINE = Null")
	createOwnedTable(t, stagedRows, "AS "+table.SQL())
	createOwnedTable(t, stagedCheckpoint, "AS "+database+".replicator_checkpoints")
	server.Exec(t, "INSERT INTO "+stagedRows+" SELECT 1")
	server.Exec(t, fmt.Sprintf("INSERT INTO %s (target, source, position, version) SELECT %s, 'test', 'v1', 7", stagedCheckpoint, target))

	w := openTestWriter(t, server.Addr(), table)
	checkpoint, err := w.ReadCheckpoint(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "v1", checkpoint)
	etags, err := w.ReadLoadedETags(t.Context(), "bucket", []string{"loaded.json", "new.json"})
	require.NoError(t, err)
	assert.Equal(t, map[string]string{"loaded.json": "etag"}, etags)
	failures, err := w.ListFailures(t.Context())
	require.NoError(t, err)
	assert.Equal(t, map[string]Failure{"invalid.json": {Key: "invalid.json", State: Failed, Cause: "cause", Content: "etag", Version: 6}}, failures)

	batch := w.Begin()
	require.NoError(t, batch.Insert(t.Context(), "n", "SELECT 2", nil))
	batch.ClearFailure("invalid.json")
	require.NoError(t, batch.Commit(t.Context()))
	assert.Equal(t, "1\n2", server.QueryText(t, "SELECT n FROM "+table.SQL()+" ORDER BY n"))
	failures, err = w.ListFailures(t.Context())
	require.NoError(t, err)
	assert.Empty(t, failures)
}
