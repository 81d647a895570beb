package querymetric

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

func TestInstancesCombineInSendOrder(t *testing.T) {
	first := newHarness(t)
	instances := []*harness{first, first.newInstance(first.server.Addr(), 0)}
	random := rand.New(rand.NewPCG(7, 0))
	var updates []Update
	for i := range 12 {
		var metrics []Metric
		mode := newRandomUpdate(random).mode
		for range 1 + random.IntN(4) {
			u := newRandomUpdate(random).fields
			u["createDate"] = 1000 - i
			metrics = append(metrics, parseUpdate(t, string(toJSON(t, u)))...)
			updates = append(updates, Update{Metric: metrics[len(metrics)-1], Mode: mode})
		}
		require.NoError(t, instances[i%2].Append(t.Context(), metrics, mode, ""))
		require.Equal(t, Combine(slices.Values(updates)), instances[(i+1)%2].getMetric("q"))
	}
}

func TestConcurrentUpdatesAreBatched(t *testing.T) {
	h := newHarness(t)
	var writers errgroup.Group
	for range 200 {
		writers.Go(func() error { return h.tryAppend(`{"queryId":"q","nextCount":1}`) })
	}
	require.NoError(t, writers.Wait())
	assert.EqualValues(t, 200, h.getMetric("q").NextCount, "equal updates without a key are not duplicates")
	assert.LessOrEqual(t, h.server.QueryInt(t, "SELECT countIf(position = 0) FROM "+h.table), 10)
}

func TestRetriedUpdateIsDeduplicated(t *testing.T) {
	direct := newHarness(t)
	proxy := faultproxy.Start(t, direct.server.Addr())
	h := direct.newInstance(proxy.Addr(), 0)
	proxy.FailInserts(1, Table)
	proxy.DropReplies(4, Table)
	h.appendUpdate(`{"queryId":"q","nextCount":1}`)
	assert.Equal(t, 4, proxy.Counts().Dropped)
	assert.Equal(t, 5, h.countRows())
	assert.EqualValues(t, 1, h.getMetric("q").NextCount)

	twice := slices.Repeat(parseUpdate(t, `{"queryId":"q","nextCount":10}`), 2)
	for _, key := range []string{"a", "a", "b"} {
		require.NoError(t, h.Append(t.Context(), twice, Distributed, key))
	}
	assert.EqualValues(t, 41, h.getMetric("q").NextCount)
}

func TestStoreRecoversFromOutageAndDroppedDatabase(t *testing.T) {
	direct := newHarness(t)
	proxy := faultproxy.Start(t, direct.server.Addr())
	proxy.StopListening()
	h := direct.newInstance(proxy.Addr(), 0)
	err := h.tryAppend(`{"queryId":"q","nextCount":1}`)
	require.Error(t, err)
	assert.NotErrorIs(t, err, ErrUnconfirmed)
	_, err = h.Get(t.Context(), auditor, "q")
	require.Error(t, err)

	proxy.StartListening()
	assert.Empty(t, h.getMetrics(auditor, "q"))
	assert.Zero(t, h.server.QueryInt(t, "EXISTS DATABASE "+h.database), "a read creates nothing")
	h.appendUpdate(`{"queryId":"q","nextCount":2}`)
	assert.EqualValues(t, 2, h.getMetric("q").NextCount)

	h.server.Exec(t, "DROP DATABASE "+h.database)
	assert.Empty(t, h.getMetrics(auditor, "q"))
	h.appendUpdate(`{"queryId":"q","nextCount":4}`)
	assert.EqualValues(t, 4, h.getMetric("q").NextCount)
}

func TestForeignTableIsNotUsed(t *testing.T) {
	h := newHarness(t)
	h.appendUpdate(`{"queryId":"q"}`)
	h.server.Exec(t, "ALTER TABLE "+h.table+" MODIFY COMMENT 'foreign'")
	require.ErrorIs(t, h.tryAppend(`{"queryId":"q"}`), ErrForeignTable)
	_, err := h.Get(t.Context(), auditor, "q")
	require.ErrorIs(t, err, ErrForeignTable)
	assert.Equal(t, 1, h.countRows())
}

func TestCreateSchemaOffCreatesNothing(t *testing.T) {
	h := newHarness(t)
	h.options.CreateSchema = false
	require.ErrorIs(t, h.tryAppend(`{"queryId":"q"}`), ErrNoTable)
	assert.Zero(t, h.server.QueryInt(t, "EXISTS DATABASE "+h.database))
}

func TestReplicatedDatabaseGetsReplicatedTable(t *testing.T) {
	ddl := schema.Layout{Database: "otel"}.WithDatabaseEngine("Replicated").BuildExtensionMigration(schema.QueryMetrics).Objects[0].Create
	assert.Contains(t, chtest.SharedServer(t).QueryText(t, "SELECT formatQuerySingleLine("+schema.QuoteLiteral(ddl)+")"), "ENGINE = ReplicatedMergeTree ")
}

func TestNoFailoverToAnotherTable(t *testing.T) {
	direct := newHarness(t)
	proxy, other := faultproxy.Start(t, direct.server.Addr()), chtest.Start(t, devserver.Options{})
	h := direct.newInstance(proxy.Addr()+","+other.Addr(), 0)
	h.appendUpdate(`{"queryId":"q"}`)
	proxy.StopListening()
	proxy.CloseConnections()
	require.Error(t, h.tryAppend(`{"queryId":"q"}`))
	_, err := h.Get(t.Context(), auditor, "q")
	require.Error(t, err)
	assert.Zero(t, other.QueryInt(t, "EXISTS DATABASE "+h.database))
	proxy.StartListening()
	h.appendUpdate(`{"queryId":"q"}`)
	assert.Equal(t, 2, h.countRows())
}

func TestReadOnlyUserReadsAndStopsRecording(t *testing.T) {
	server := chtest.Start(t, devserver.Options{UsersXML: `<profiles><ro><readonly>1</readonly></ro></profiles>
		<users><ro><password>x</password><profile>ro</profile></ro></users>`})
	base := &harness{t: t, server: server, database: "otel"}
	for _, hasTable := range []bool{false, true} {
		if hasTable {
			base.newInstance(server.Addr(), 0).appendUpdate(`{"queryId":"q"}`)
		}
		h := base.newInstance("tcp://ro:x@"+server.Addr(), 0)
		err := h.tryAppend(`{"queryId":"q"}`)
		assert.True(t, chclient.ClassifyError(err) == chclient.PermissionDenied, err)
		assert.Equal(t, hasTable, len(h.listIDs(auditor, ListOptions{Order: Latest, Limit: 9})) == 1)
		require.True(t, h.IsRecording())
		h.Record(NewMetric("read"))
		require.Eventually(t, func() bool { return !h.IsRecording() }, 20*time.Second, 10*time.Millisecond)
	}
}

func TestRecordDropsInsteadOfBlocking(t *testing.T) {
	direct := newHarness(t)
	proxy := faultproxy.Start(t, direct.server.Addr())
	h := direct.newInstance(proxy.Addr(), 0)
	proxy.StallReplies(1, Table)
	h.Record(NewMetric("first"))
	require.Eventually(t, func() bool { return proxy.Counts().Stalled == 1 }, 20*time.Second, 10*time.Millisecond)
	for i := range 20 {
		m := NewMetric(fmt.Sprint(i))
		m.Query = new(strings.Repeat("x", recordQueueBytes/8))
		h.Record(m)
	}
	assert.EqualValues(t, 12, h.droppedCount.Load())
	h.appendUpdate(`{"queryId":"update"}`) // Append uses a separate queue
	proxy.CloseConnections()
	require.Eventually(t, func() bool { return h.server.QueryInt(t, "SELECT uniqExact(query_id) FROM "+h.table) == 10 }, 20*time.Second, 20*time.Millisecond)
}

func TestCloseFlushesQueuedRecords(t *testing.T) {
	h := newHarness(t)
	h.Record(NewMetric("last"))
	require.NoError(t, h.Close(t.Context()))
	assert.Equal(t, 1, h.countRows())
	assert.ErrorIs(t, h.tryAppend(`{"queryId":"q"}`), ErrQueueFull)
}
