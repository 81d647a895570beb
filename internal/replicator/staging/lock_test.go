package staging

import (
	"context"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func TestOnlyAWriterThatHasHeldTheLoadLockWaitsBeyondTheTimeout(t *testing.T) {
	server := chtest.Start(t, devserver.Options{QueryLog: true})
	table := db.TableName{Database: chtest.NewDatabaseName(t), Table: "numbers"}
	server.Exec(t, "CREATE DATABASE "+table.Database)
	server.Exec(t, "CREATE TABLE "+table.SQL()+" (n UInt8) ENGINE = MergeTree ORDER BY n")
	client, err := db.Dial(context.Background(), &chclient.Config{Endpoint: configopaque.String(server.Addr()), Database: table.Database})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, client.Close()) })
	state := StateTables{ID: uuid.New()}
	openWriter := func() *Writer {
		w, err := Open(t.Context(), client, table, state)
		require.NoError(t, err)
		return w
	}
	startInsert := func(b *Batch, query string) <-chan error {
		result := make(chan error, 1)
		go func() { result <- b.Insert(t.Context(), "n", query, db.Settings{"max_block_size": 1}) }()
		return result
	}
	// Each listTables call is one query. A waiting writer makes one after each lock timeout.
	countListQueries := func() int {
		server.Exec(t, "SYSTEM FLUSH LOGS")
		return server.QueryInt(t, "SELECT count() FROM system.query_log WHERE type = 'QueryFinish' AND startsWith(query, 'SELECT name FROM system.tables')")
	}

	previousHolder, holder, newWriter := openWriter(), openWriter(), openWriter()
	require.NoError(t, previousHolder.Begin().Insert(t.Context(), "n", "SELECT 1", nil))
	holderResult := startInsert(holder.Begin(), "SELECT sleepEachRow(0.05) FROM system.numbers")
	holderQuery := "query_id = '" + holder.loadLockID() + "' AND query LIKE '%sleepEachRow%'"
	require.Eventually(t, func() bool {
		return server.QueryInt(t, "SELECT count() FROM system.processes WHERE "+holderQuery+" AND read_rows > 0") == 1
	}, time.Minute, 10*time.Millisecond)
	assert.ErrorIs(t, newWriter.Begin().Insert(t.Context(), "n", "SELECT 2", nil), ErrBusy)

	initialListCount := countListQueries()
	waitingBatch := previousHolder.Begin()
	waitingResult := startInsert(waitingBatch, "SELECT 3")
	require.Eventually(t, func() bool {
		return len(waitingResult) > 0 || countListQueries() >= initialListCount+2
	}, time.Minute, 50*time.Millisecond, "expected two lock timeouts")
	require.Empty(t, waitingResult, "Insert returned while another writer held the load lock")

	server.Exec(t, "KILL QUERY WHERE "+holderQuery)
	require.Error(t, <-holderResult)
	require.NoError(t, <-waitingResult)
	require.NoError(t, waitingBatch.Commit(t.Context()))
	assert.Equal(t, "3", server.QueryText(t, "SELECT n FROM "+table.SQL()))
}
