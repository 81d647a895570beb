package exporter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func TestTwoShards(t *testing.T) {
	t.Parallel()
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	topology := fmt.Sprintf(`<remote_servers><ch-cluster>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
		<shard><weight>2</weight><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
	</ch-cluster></remote_servers>`, ports[0], ports[1])
	servers := []*chtest.Server{
		chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology}),
		chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology}),
	}
	// start writes through a proxy to the first shard, and migrates both.
	start := func(t *testing.T, database string) (one, two *testDatabase, r *harness, proxy *faultproxy.Proxy) {
		one, two, proxy = &testDatabase{t, servers[0], database}, &testDatabase{t, servers[1], database}, faultproxy.Start(t, servers[0].Addr())
		keys := "cluster_name: ch-cluster\nmigrate_each_node: true\nretention_days: {rollup: 400}\n"
		return one, two, one.startAt(proxy.Addr()+","+servers[1].Addr(), fastRetryConfig+keys), proxy
	}
	now := toTimestamp(time.Now())

	t.Run("a retry is stored once on each shard", func(t *testing.T) {
		one, two, r, proxy := start(t, "my-db")
		s := newNumberedSample("a", 300, now)
		for i, span := range s.spans.All() {
			span.SetTraceID(pcommon.TraceID{byte(i / 3), 1})
		}
		for _, table := range []string{"spans", "logs", "metric_series", "metric_points"} {
			proxy.DropReplies(1, "`"+table+"`")
		}
		r.send(s.Data).stop()
		require.Equal(t, 4, proxy.Counts().Dropped)
		two.requireStored(s.Data)
		// A server in its first second looks like one that has restarted, and is sent its series again.
		for _, table := range []string{"spans", "logs", "metric_points", "metric_meta FINAL", "metric_rollup_hourly"} {
			assert.Equal(t, "300\t2", one.queryText("SELECT count(), uniqExact(_shard_num) FROM db."+table), table)
		}
		assert.Equal(t, "1", one.queryText("SELECT max(shards) FROM (SELECT uniqExact(_shard_num) AS shards FROM db.spans GROUP BY trace_id)"))
		assert.Equal(t, "300\t300", one.queryText("SELECT countIf(metric_type = 'gauge'), sum(value) FROM db.metrics"))
		assert.Len(t, collectTexts(t)(two.newReader().ListMetricNames(t.Context(), defaultTenantFilter)), 300)
		assert.Equal(t, 300, one.countRows("db.otel_traces"))
		assert.Equal(t, 300, two.countRows("db.otel_metrics_gauge WHERE MetricName != ''"))
	})
	t.Run("a shard that keeps a token without its rows loses nothing", func(t *testing.T) {
		one, two, r, proxy := start(t, "crashed")
		data := newNumberedSample("a", 100, toTimestamp(time.Now().Truncate(time.Hour))).Data
		r.sendAcrossCrash(func() { one.crashAfterLoggingTokens("spans_local", "metric_points_local") }, proxy, data, "spans", "metric_points")
		two.requireStored(data)
		assert.Equal(t, "100", two.queryText("SELECT sum(count) FROM db.metric_rollup_hourly"))
	})
	t.Run("a shard's rollup is repaired", func(t *testing.T) {
		one, two, r, proxy := start(t, "rollup")
		data := newNumberedSample("a", 100, toTimestamp(time.Now().Truncate(time.Hour))).Data
		r.sendAcrossCrash(func() { one.crashAfterLoggingTokens("metric_rollup_hourly_local") }, proxy, data, "metric_points")
		assert.Equal(t, "100", two.queryText("SELECT sum(count) FROM db.metric_rollup_hourly"), r.logText())
	})
	t.Run("the meta tables cover both shards", func(t *testing.T) {
		one, two, r, proxy := start(t, "meta")
		proxy.DropReplies(1, "`span_meta`")
		r.send(otlptest.Data{Traces: newNumberedSample("a", 50, now).Traces}).stop()
		require.Equal(t, 1, proxy.Counts().Dropped)
		two.exec("INSERT INTO db.spans_local (span_name, timestamp) VALUES ('unrecorded', now())")
		assertLists := func(expectedReasons ...reader.IncompleteReason) {
			operations, err := one.newReader().ListOperations(t.Context(), reader.OperationQuery{Tenants: []string{""}}, reader.Page{})
			require.NoError(t, err)
			assert.Len(t, operations, 51)
			values, err := one.newReader().ListAttributeValues(t.Context(), reader.AttributeQuery{Meta: schema.SpanMeta, Tenants: []string{""}}, "k", reader.Page{})
			require.NoError(t, err)
			assert.Equal(t, expectedReasons, values.IncompleteReasons)
		}
		assertLists(reader.UnrecordedRows)
		for _, db := range []*testDatabase{one, two} {
			fill := migrate.MetaFill{Conn: db.openConn(), Layout: schema.Layout{Database: "meta", Cluster: "ch-cluster", EachNode: true}, ReportProgress: func(string, string) {}}
			require.NoError(t, fill.Run(t.Context(), schema.SpanMeta))
		}
		assertLists()
		assert.Equal(t, 51, one.countRows("(SELECT DISTINCT name FROM db.span_meta WHERE entry = 'operation')"))
	})
	t.Run("random data round-trips", func(t *testing.T) {
		one, _, r, _ := start(t, "hostile")
		data := newRandomData(9, 3)
		r.send(data).stop()
		one.requireStored(data)
	})
	t.Run("a row that one shard rejects duplicates nothing on the other", func(t *testing.T) {
		one, two, r, _ := start(t, "refusing")
		two.exec("ALTER TABLE db.spans_local ADD CONSTRAINT c CHECK span_name NOT LIKE 'a1_'")
		r.send(otlptest.Data{Traces: newNumberedSample("a", 200, now).Traces}).stop()
		refused := r.countDropped("refused")
		assert.Equal(t, 10, refused+one.countRows("db.spans_local WHERE span_name LIKE 'a1_'"))
		assert.Positive(t, refused)
		assert.Equal(t, fmt.Sprintf("%[1]d\t%[1]d", 200-refused), one.queryText("SELECT count(), uniqExact(span_name) FROM db.spans"))
	})
}
