package state

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/staging"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// createTarget creates a partitioned table, whose name needs quoting, in a new database.
func createTarget(t *testing.T) db.TableName {
	server := chtest.SharedServer(t)
	table := db.TableName{Database: chtest.NewDatabaseName(t), Table: "it's a `table`"}
	server.Exec(t, "CREATE DATABASE "+table.Database)
	server.Exec(t, "CREATE TABLE "+table.SQL()+" (n UInt8) ENGINE = MergeTree PARTITION BY n ORDER BY n")
	return table
}

func dialClient(t *testing.T, endpoint, database string) *db.Client {
	client, err := db.Dial(context.Background(), &chclient.Config{Endpoint: configopaque.String(endpoint), Database: database})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	return client
}

func openTestWriter(t *testing.T, endpoint string, table db.TableName) *Writer {
	w, err := OpenWriter(t.Context(), dialClient(t, endpoint, table.Database), table, "test")
	require.NoError(t, err)
	return w
}

func TestOnlyOneOfTwoConcurrentBatchesCommits(t *testing.T) {
	server, table := chtest.SharedServer(t), createTarget(t)
	first, second := openTestWriter(t, server.Addr(), table), openTestWriter(t, server.Addr(), table)
	firstBatch, secondBatch := first.Begin(), second.Begin()
	require.NoError(t, firstBatch.Insert(t.Context(), "n", "SELECT arrayJoin([1, 2])", nil))
	require.NoError(t, secondBatch.Insert(t.Context(), "n", "SELECT 3", nil))
	firstBatch.SetCheckpoint("first")
	secondBatch.SetCheckpoint("second")
	require.NoError(t, firstBatch.Commit(t.Context()))
	require.ErrorIs(t, secondBatch.Commit(t.Context()), staging.ErrBusy)
	assert.True(t, second.HasCommitConflict(t.Context()))

	checkpoint, err := openTestWriter(t, server.Addr(), table).ReadCheckpoint(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "first", checkpoint)
	assert.Equal(t, "1\n2", server.QueryText(t, "SELECT n FROM "+table.SQL()+" ORDER BY n"))
}

func TestBatchOverridesDSNSettings(t *testing.T) {
	server, table := chtest.SharedServer(t), createTarget(t)
	server.Exec(t, "ALTER TABLE "+table.SQL()+" MODIFY SETTING non_replicated_deduplication_window = 100")
	dsn := "tcp://" + server.Addr() + "?limit=1&offset=1&insert_deduplication_token=fixed&deduplicate_insert_select=enable_even_for_bad_queries" +
		"&aggregate_functions_null_for_empty=1&data_type_default_nullable=1&max_partitions_per_insert_block=1&use_query_cache=1"
	batch := openTestWriter(t, dsn, table).Begin()
	for range 2 {
		require.NoError(t, batch.Insert(t.Context(), "n", "SELECT number FROM numbers(3) ORDER BY ALL", nil))
	}
	batch.SetCheckpoint("committed")
	require.NoError(t, batch.Commit(t.Context()))

	checkpoint, err := openTestWriter(t, dsn, table).ReadCheckpoint(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "committed", checkpoint)
	assert.Equal(t, 6, server.QueryInt(t, "SELECT count() FROM "+table.SQL()))
}
