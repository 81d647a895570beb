package exporter

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

const (
	day = pcommon.Timestamp(24 * time.Hour)
	// noQueueConfig makes each send return once it is stored.
	noQueueConfig = "sending_queue: {enabled: false}\n"
	// fastFlushConfig changes only the flush timeout.
	fastFlushConfig = "sending_queue: {batch: {flush_timeout: 20ms}}\n"
)

func newDedicatedDatabase(t *testing.T, options devserver.Options) *testDatabase {
	return &testDatabase{t, chtest.Start(t, options), "otel"}
}

func (s *testDatabase) startProxied(yaml string) (*harness, *faultproxy.Proxy) {
	proxy := startProxy(s.t, s.server)
	return s.startAt(proxy.Addr(), fastRetryConfig+yaml), proxy
}

// newNumberedSample returns n items of each signal, named prefix0, prefix1 and so on.
func newNumberedSample(prefix string, n int, timestamp pcommon.Timestamp) *sample {
	s := newSample()
	for i := range n {
		s.addItems(fmt.Sprint(prefix, i), timestamp+pcommon.Timestamp(i))
	}
	return s
}

func TestLostRepliesLeaveOneCopy(t *testing.T) {
	db, data := newTestDatabase(t), newNumberedSample("a", 10, toTimestamp(time.Now())).Data
	r, proxy := db.startProxied("retention_days: {rollup: 400}")
	for _, table := range []string{"spans", "logs", "metric_series", "metric_points"} {
		proxy.DropReplies(2, "`"+table+"`")
	}
	r.send(data).stop()
	require.Equal(t, 8, proxy.Counts().Dropped)
	db.requireStored(data)
	assert.Equal(t, 10, db.countRows("db.metric_series FINAL"))
	assert.Equal(t, "10\t10", db.queryText("SELECT sum(count), sum(sum) FROM db.metric_rollup_hourly"))
	assert.Equal(t, 8, r.sumCounter("retries", "cause", "network"))
	assert.Equal(t, 10, r.sumCounter("inserted_rows", "table", "spans"))
	assert.Positive(t, r.sumCounter("inserted_bytes", "table", "spans"))
}

func TestOneTableFailingRepeatsNoOther(t *testing.T) {
	db, s := newTestDatabase(t), newNumberedSample("a", 3, noon)
	s.addMetric("h").SetEmptyHistogram().DataPoints().AppendEmpty().SetTimestamp(noon)
	r, proxy := db.startProxied("")
	proxy.FailInserts(6, "metric_histograms")
	r.send(s.Data).stop()
	require.Equal(t, 6, proxy.Counts().Failed)
	db.requireStored(s.Data)
}

func TestEqualRequestsAreBothStored(t *testing.T) {
	db, data := newTestDatabase(t), newNumberedSample("a", 3, noon).Data
	r := db.start(noQueueConfig).send(data).send(data)
	db.requireStored(concatData(data, data))
	assert.Equal(t, 3, r.sumCounter("series_cache_lookups", "result", "miss"))
	assert.Equal(t, 3, r.sumCounter("series_cache_lookups", "result", "hit"))
}

func TestExtremeTimestampsFailNoOtherRow(t *testing.T) {
	t.Parallel()
	now := toTimestamp(time.Now())
	s := newNumberedSample("now", 1000, now)
	for i := range pcommon.Timestamp(400) {
		s.addSpan("past", now-(i+1)*day)
	}
	for _, timestamp := range []pcommon.Timestamp{1, toTimestamp(time.Date(2200, 1, 2, 0, 0, 0, 0, time.UTC)), math.MaxUint64} {
		s.addItems("odd", timestamp)
	}
	db := requireRoundTrip(t, s.Data)
	assert.Equal(t, "(0,'1970-01-01')\n(0,'2200-01-02')\n(0,'2262-04-11')",
		db.queryText("SELECT DISTINCT _partition_value FROM db.spans WHERE span_name = 'odd' ORDER BY 1"))
}

func TestInvalidRecordsAreCountedAndOthersStored(t *testing.T) {
	now := toTimestamp(time.Now())
	good, all := newNumberedSample("good", 2, now), newNumberedSample("good", 2, now)
	all.addMetric("untyped")
	all.addItems("old", now-8*day)
	for _, m := range all.addItems("large", now) {
		m.PutStr("k", strings.Repeat("x", 17<<20))
	}
	for _, m := range all.addItems("deep", now) {
		v := m.PutEmpty("k")
		for range 100_000 {
			v = v.SetEmptySlice().AppendEmpty()
		}
	}
	db := newTestDatabase(t)
	r := db.start("retention_days: 7").send(all.Data)
	r.stop()
	db.requireStored(good.Data)
	assert.Equal(t, 2, db.countRows("db.metric_series"))
	for cause, items := range map[string]int{"no_type": 1, "expired": 3, "too_large": 3, "too_deep": 3} {
		assert.Equal(t, items, r.countDropped(cause), cause)
		assert.Contains(t, r.logText(), "cause:"+cause)
	}
}

func TestRequestWithNothingToStoreIsRefused(t *testing.T) {
	s := newNumberedSample("a", 2, noon)
	s.resourceAttributes()[0].PutStr("k", strings.Repeat("x", 2<<20))
	r := newTestDatabase(t).start("")
	err := r.traces.ConsumeTraces(t.Context(), s.Traces[0])
	require.ErrorContains(t, err, "1 MiB")
	assert.True(t, consumererror.IsPermanent(err))
	assert.Equal(t, 2, r.countDropped("too_large"))
	r.send(newSample().Data)
}

func TestStartsBeforeTheServerAndSurvivesItsCrash(t *testing.T) {
	t.Parallel()
	db := newDedicatedDatabase(t, devserver.Options{})
	require.NoError(t, db.server.Stop())
	early, late := newNumberedSample("early", 5, noon).Data, newNumberedSample("late", 5, noon).Data
	r := db.start(fastRetryConfig + fastFlushConfig).send(early)
	r.waitForLog("check that ClickHouse is running")
	waitUntil(t, "many retries", func() bool { return r.sumCounter("retries", "cause", "network") > 50 })
	assert.LessOrEqual(t, r.log.Len(), 3, "a line for each signal")

	require.NoError(t, db.server.Restart(t.Context()))
	waitUntil(t, "the first rows", func() bool { return r.sumCounter("inserted_rows", "table", "metric_points") == 5 })
	require.NoError(t, db.server.Kill())
	r.send(late)
	require.NoError(t, db.server.Restart(t.Context()))
	r.stop()
	db.requireStored(concatData(early, late))
}

func TestStallsAndTooManyPartsLoseNothing(t *testing.T) {
	t.Parallel()
	db, data := newTestDatabase(t), newNumberedSample("a", 5, noon).Data
	r, proxy := db.startProxied("timeout: 500ms")
	proxy.StallReplies(1, "`spans`")
	proxy.RejectInserts(3, "`logs`", proto.ErrTooManyParts, "Too many parts")
	proxy.RejectInserts(3, "`metric_points`", proto.ErrMemoryLimitExceeded, "(total) memory limit exceeded")
	r.send(data).stop()
	assert.Equal(t, []int{1, 6}, []int{proxy.Counts().Stalled, proxy.Counts().Rejected})
	assert.Positive(t, r.sumCounter("retries", "cause", "timeout"))
	db.requireStored(data)
}

func TestSlowLinkStillDrains(t *testing.T) {
	t.Parallel()
	db, s := newTestDatabase(t), newSample()
	for range 200 {
		s.addLogRecord(strings.Repeat("x", 1000), noon)
	}
	r, proxy := db.startProxied("timeout: 500ms")
	proxy.Throttle(200_000)
	r.send(s.Data).stop()
	assert.Positive(t, r.sumCounter("retries", "cause", "timeout"))
	db.requireStored(s.Data)
}

func TestFullQueueRefusesRequestsByByteSize(t *testing.T) {
	db := newTestDatabase(t)
	r, proxy := db.startProxied("")
	proxy.StopListening()
	s := newSample()
	s.addLogRecord(strings.Repeat("x", 1<<20), noon)
	accepted := 0
	for ; accepted < 300; accepted++ {
		if err := r.logs.ConsumeLogs(t.Context(), s.Logs[0]); err != nil {
			require.ErrorIs(t, err, exporterhelper.ErrQueueIsFull)
			require.False(t, consumererror.IsPermanent(err))
			break
		}
	}
	assert.Equal(t, 255, accepted)
	proxy.StartListening()
	r.stop()
	assert.Equal(t, accepted, db.countRows("db.logs"))
}

func TestExhaustedRetriesAreCounted(t *testing.T) {
	db := newTestDatabase(t)
	proxy := startProxy(t, db.server)
	r := db.startAt(proxy.Addr(), fastFlushConfig+"retry_on_failure: {initial_interval: 10ms, max_interval: 10ms, max_elapsed_time: 100ms}")
	proxy.StopListening()
	r.send(newNumberedSample("a", 2, noon).Data)
	waitUntil(t, "the drops", func() bool { return r.countDropped("gave_up") == 6 })
}

func TestSeriesAcrossMidnightIsFoundFromEitherDay(t *testing.T) {
	s := newSample()
	s.addGauge("m", noon+day/2-1)
	s.addGauge("m", noon+day/2)
	assert.Equal(t, "['2026-03-04','2026-03-05']", requireRoundTrip(t, s.Data).queryText("SELECT arraySort(groupArray(day)) FROM db.metric_series GROUP BY series_id"))
}

func TestDroppedDatabaseIsRecreatedWithItsSeries(t *testing.T) {
	db, data := newTestDatabase(t), otlptest.Data{Metrics: newNumberedSample("a", 3, noon).Metrics}
	r := db.start(fastRetryConfig + noQueueConfig).send(data)
	db.exec("DROP DATABASE " + db.database + " SYNC")
	r.send(data)
	db.requireStored(data)
}

func TestFailoverToAnotherAddress(t *testing.T) {
	t.Parallel()
	first, second := newDedicatedDatabase(t, devserver.Options{}), newDedicatedDatabase(t, devserver.Options{})
	before, after := newNumberedSample("a", 3, noon).Data, newNumberedSample("a", 3, noon+100).Data
	proxy := startProxy(t, first.server)
	r := first.startAt(proxy.Addr()+","+selectAddr(t, second.server), fastRetryConfig+noQueueConfig)
	proxy.DropReplies(2, "`spans`") // too few failures for a failover
	r.send(before)
	require.Equal(t, 2, proxy.Counts().Dropped)
	first.requireStored(before)
	require.NoError(t, first.server.Kill())
	r.send(after)
	second.requireStored(after)
}
