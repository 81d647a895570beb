package exporter

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// crashAfterLoggingTokens leaves the tables as a crash does after the server
// has logged their blocks' tokens and before it has committed the blocks.
func (s *testDatabase) crashAfterLoggingTokens(tables ...string) {
	paths := strings.Fields(s.queryText(fmt.Sprintf("SELECT path FROM system.parts WHERE database = '%s' AND table IN ('%s')", s.database, strings.Join(tables, "', '"))))
	require.Len(s.t, paths, len(tables))
	require.NoError(s.t, s.server.Kill())
	for _, path := range paths {
		require.NoError(s.t, os.RemoveAll(path))
	}
	require.NoError(s.t, s.server.Restart(s.t.Context()))
}

// sendAcrossCrash calls crash while the INSERT into each table is committed and its reply is stalled.
func (r *harness) sendAcrossCrash(crash func(), proxy *faultproxy.Proxy, data otlptest.Data, tables ...string) {
	for _, table := range tables {
		proxy.StallReplies(1, "`"+table+"`")
	}
	r.send(data)
	waitUntil(r.t, "the inserts", func() bool { return proxy.Counts().Stalled == len(tables) })
	crash()
	proxy.CloseConnections()
	r.stop()
}

func TestServerCrashAfterLoggingATokenLosesNothing(t *testing.T) {
	t.Parallel()
	server := newDedicatedDatabase(t, devserver.Options{}).server
	for name, c := range map[string]struct{ stalledTables, lost []string }{
		"rows":    {[]string{"spans", "logs", "metric_points"}, []string{"spans", "logs", "metric_points"}},
		"rollup":  {[]string{"metric_points"}, []string{"metric_rollup_hourly"}},
		"series":  {[]string{"metric_series"}, []string{"metric_series", "metric_meta"}},
		"nothing": {[]string{"spans", "logs", "metric_points"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			db, data := &testDatabase{t, server, name}, newNumberedSample("a", 10, toTimestamp(time.Now().Truncate(time.Hour))).Data
			r, proxy := db.startProxied(fastFlushConfig + "retention_days: {rollup: 400}")
			r.sendAcrossCrash(func() { db.crashAfterLoggingTokens(c.lost...) }, proxy, data, c.stalledTables...)
			db.requireStored(data)
			assert.Equal(t, "10\t10", db.queryText("SELECT sum(count), sum(sum) FROM db.metric_rollup_hourly"))
			assert.Len(t, collectTexts(t)(db.newReader().ListMetricNames(t.Context(), defaultTenantFilter)), 10)
			assert.NotContains(t, r.logText(), "may already be stored")
		})
	}
}

func TestEveryKindOfRowIsFoundAfterARestart(t *testing.T) {
	t.Parallel()
	db, data := newDedicatedDatabase(t, devserver.Options{}), otlptest.Data{}
	data.Traces, data.Metrics, data.Logs = append(data.Traces, otlptest.FullTraces()), append(data.Metrics, otlptest.FullMetrics()), append(data.Logs, otlptest.FullLogs())
	r, proxy := db.startProxied(fastFlushConfig)
	r.sendAcrossCrash(func() { db.crashAfterLoggingTokens() }, proxy, data, "spans", "logs", "metric_histograms")
	db.requireStored(data)
	assert.NotContains(t, r.logText(), "may already be stored")
}

func TestVerificationThatHitsAServerLimitIsRetried(t *testing.T) {
	t.Parallel()
	db, now := newDedicatedDatabase(t, devserver.Options{}), toTimestamp(time.Now())
	data := otlptest.Data{Traces: newNumberedSample("a", 10, now).Traces}
	r, proxy := db.startProxied(fastFlushConfig)
	proxy.StallReplies(1, "`spans`")
	r.send(data)
	waitUntil(t, "the INSERT", func() bool { return proxy.Counts().Stalled == 1 })
	proxy.StopListening()
	db.crashAfterLoggingTokens("spans")

	// This limit fails the verification and not the INSERT, and unlike a memory or concurrency limit it is deterministic.
	db.start("retention_days: 30").send(data).stop()
	db.start("retention_days: 60").send(data).stop()
	db.exec("ALTER TABLE db.spans MODIFY SETTING max_partitions_to_read = 1")
	proxy.StartListening()
	r.waitForLog("verify the rows after a server restart")
	db.exec("ALTER TABLE db.spans RESET SETTING max_partitions_to_read")
	r.stop()
	db.requireStored(concatData(data, data, data))
}

func TestWriterWithoutSelectResendsAfterAServerCrash(t *testing.T) {
	t.Parallel()
	db, data := newDedicatedDatabase(t, devserver.Options{UsersXML: inserterXML}), newNumberedSample("a", 10, toTimestamp(time.Now())).Data
	db.start("").stop()
	proxy := startProxy(t, db.server)
	r := db.startAt("inserter:x@"+proxy.Addr(), fastRetryConfig+fastFlushConfig+"create_schema: false")
	r.sendAcrossCrash(func() { db.crashAfterLoggingTokens("spans") }, proxy, data, "spans", "logs")
	assert.Equal(t, 10, db.countRows("db.spans"), "the lost block is stored")
	assert.Equal(t, 20, db.countRows("db.logs"), "the stored block cannot be told from a lost one")
	assert.Equal(t, 10, r.sumCounter("possible_duplicates", "data_type", "traces"))
	assert.Equal(t, 10, r.sumCounter("possible_duplicates", "data_type", "logs"))
}

func TestAmbiguousBlockStaysOnItsAddress(t *testing.T) {
	t.Parallel()
	first, second := newDedicatedDatabase(t, devserver.Options{}), newDedicatedDatabase(t, devserver.Options{})
	ambiguous, other := otlptest.Data{Traces: newNumberedSample("a", 3, noon).Traces}, otlptest.Data{Traces: newNumberedSample("b", 3, noon).Traces}
	proxy := startProxy(t, first.server)
	r := first.startAt(proxy.Addr()+","+selectAddr(t, second.server), fastRetryConfig+"timeout: 1h\nsending_queue: {batch: {min_size: 1}}")
	proxy.StallReplies(1, "`spans`")
	r.send(ambiguous)
	waitUntil(t, "the first INSERT", func() bool { return proxy.Counts().Stalled == 1 })
	proxy.FailInserts(faultproxy.Always, "`spans`")
	r.send(other).waitForLog("Writing to another address")
	proxy.ClearFaults()
	proxy.CloseConnections()
	r.stop()
	first.requireStored(ambiguous)
	second.requireStored(other)
}
