package exporter

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/typehouse/typehouse/internal/ingest/queue"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func formatWALConfig(directory string) string {
	return fmt.Sprintf("wal: {directory: %q}\n", directory)
}

func listSegmentFiles(t *testing.T, directory string) []string {
	paths, err := filepath.Glob(filepath.Join(directory, "*", "*.wal"))
	require.NoError(t, err)
	return paths
}

func TestShutdownDuringAnOutageKeepsTheData(t *testing.T) {
	db, directory, data := newTestDatabase(t), t.TempDir(), newNumberedSample("a", 25, noon).Data
	r, proxy := db.startProxied(formatWALConfig(directory))
	proxy.StopListening()
	r.send(data)
	startedAt := time.Now()
	r.shutdown(t.Context())
	assert.Less(t, time.Since(startedAt), durableDrainTimeout)
	assert.Zero(t, r.countDropped("shutdown"))
	assert.Len(t, listSegmentFiles(t, directory), 3)

	proxy.StartListening()
	db.startAt(proxy.Addr(), formatWALConfig(directory)).stop()
	db.requireStored(data)
	assert.Empty(t, listSegmentFiles(t, directory))
}

func TestShutdownDrainsToAHealthyServer(t *testing.T) {
	db, data := newTestDatabase(t), newNumberedSample("a", 25, noon).Data
	db.start("sending_queue: {batch: {flush_timeout: 1h}}").send(data).shutdown(t.Context())
	db.requireStored(data)
}

func TestShutdownDoesNotWaitForAStalledServer(t *testing.T) {
	t.Parallel()
	db, directory, data := newTestDatabase(t), t.TempDir(), newNumberedSample("a", 5, noon).Data
	r, proxy := db.startProxied(formatWALConfig(directory) + fastFlushConfig + "timeout: 1h\nretention_days: {rollup: 36500}")
	for _, table := range []string{"spans", "logs", "metric_points"} {
		proxy.StallReplies(1, "`"+table+"`")
	}
	r.send(data)
	waitUntil(t, "the stalled inserts", func() bool { return proxy.Counts().Stalled == 3 })
	startedAt := time.Now()
	r.shutdown(t.Context())
	assert.Less(t, time.Since(startedAt), 2*durableDrainTimeout, "the signals share one deadline")

	db.startAt(proxy.Addr(), formatWALConfig(directory)+"sending_queue: {batch: {max_size: 2}}\nretention_days: {rollup: 36500}").stop()
	db.requireStored(data)
	assert.Equal(t, "5", db.queryText("SELECT sum(count) FROM db.metric_rollup_hourly"))
}

func TestMemoryQueueHasOneShutdownDeadlineAndCountsTheLoss(t *testing.T) {
	db := newTestDatabase(t)
	proxy := faultproxy.Start(t, db.server.Addr())
	proxy.StopListening()
	db.runWithFakeClock(func(bubbled *testDatabase, _ func(func())) {
		r := bubbled.startAt(proxy.Addr(), "wal: {enabled: false}\nsending_queue: {batch: {max_size: 2}}").send(newNumberedSample("a", 25, noon).Data)
		startedAt := time.Now()
		r.shutdown(bubbled.t.Context())
		assert.GreaterOrEqual(bubbled.t, time.Since(startedAt), volatileDrainTimeout)
		assert.Less(bubbled.t, time.Since(startedAt), volatileDrainTimeout*5/4)
		assert.Equal(bubbled.t, 75, r.countDropped("shutdown"))
		assert.Contains(bubbled.t, r.logText(), "items:25")
	})
}

func TestCorruptRecordCostsOnlyItself(t *testing.T) {
	db, directory := newTestDatabase(t), t.TempDir()
	r, proxy := db.startProxied(formatWALConfig(directory) + "sending_queue: {batch: {flush_timeout: 1h}}")
	proxy.StopListening()
	var intact otlptest.Data
	for _, name := range []string{"first", "damaged", "last"} {
		data := otlptest.Data{Logs: newNumberedSample(name, 7, noon).Logs}
		if r.send(data); name != "damaged" {
			intact = concatData(intact, data)
		}
	}
	r.shutdown(t.Context())
	path := listSegmentFiles(t, directory)[0]
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(path, []byte(strings.Replace(string(content), "damaged3", "DAMAGED3", 1)), 0o600))

	proxy.StartListening()
	r = db.startAt(proxy.Addr(), formatWALConfig(directory))
	r.stop()
	db.requireStored(intact)
	assert.Equal(t, 7, r.countDropped("corrupt"))
	assert.Equal(t, 1, r.sumCounter("queue_corrupt_records", "data_type", "logs"))
	assert.Contains(t, r.logText(), path)
}

func TestLogIsNeverSentToAnotherDatabase(t *testing.T) {
	original, other, directory, data := newTestDatabase(t), newTestDatabase(t), t.TempDir(), newNumberedSample("a", 2, noon).Data
	r, proxy := original.startProxied(formatWALConfig(directory))
	proxy.StopListening()
	r.send(data).shutdown(t.Context())
	proxy.StartListening()

	r = other.startAt(proxy.Addr(), formatWALConfig(directory))
	r.stop()
	other.requireStored(otlptest.Data{})
	for _, path := range listSegmentFiles(t, directory) {
		assert.Equal(t, 1, strings.Count(r.logText(), filepath.Dir(path)+" holds data"))
	}

	r = original.startAt(proxy.Addr(), formatWALConfig(directory))
	r.stop()
	original.requireStored(data)
	assert.NotContains(t, r.logText(), "holds data")
}

func TestTwoCollectorsOnOneHostUseSeparateLogs(t *testing.T) {
	db, directory := newTestDatabase(t), t.TempDir()
	first, proxy := db.startProxied(formatWALConfig(directory))
	second := db.startAt(proxy.Addr(), formatWALConfig(directory))
	proxy.StopListening()
	a, b := newNumberedSample("a", 2, noon).Data, newNumberedSample("b", 2, noon).Data
	first.send(a).shutdown(t.Context())
	second.send(b).shutdown(t.Context())
	subdirectories, err := os.ReadDir(directory)
	require.NoError(t, err)
	assert.Len(t, subdirectories, 6)

	// One collector drains both, although it no longer has a queue.
	proxy.StartListening()
	db.startAt(proxy.Addr(), formatWALConfig(directory)+noQueueConfig).stop()
	db.requireStored(concatData(a, b))
}

func TestWithoutADurableDirectoryTheAcknowledgementWaitsForClickHouse(t *testing.T) {
	notADirectory := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(notADirectory, nil, 0o600))
	t.Setenv("STATE_DIRECTORY", notADirectory)
	db, data := newTestDatabase(t), newNumberedSample("a", 3, noon).Data
	r, proxy := db.startProxied(defaultDirectory + "sending_queue: {batch: {flush_timeout: 1h}}")
	assert.Equal(t, 1, strings.Count(r.logText(), "no durable directory"))
	r.send(data)
	db.requireStored(data)

	// A sender that times out resends its request, so its earlier attempts must not be stored.
	proxy.StopListening()
	late := otlptest.Data{Traces: newNumberedSample("late", 3, noon).Traces}
	for range 10 {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Millisecond)
		err := r.traces.ConsumeTraces(ctx, late.Traces[0])
		cancel()
		require.Error(t, err)
		require.False(t, consumererror.IsPermanent(err))
	}
	waitUntil(t, "the withdrawn requests to leave the queue", func() bool { return getQueue(r.traces).Stats().Size == 0 })
	proxy.StartListening()
	r.send(late).stop()
	db.requireStored(concatData(data, late))
}

func TestDefaultDirectoryIsUsedOnlyIfDurable(t *testing.T) {
	state := t.TempDir()
	t.Setenv("STATE_DIRECTORY", state)
	r := newTestDatabase(t).start(defaultDirectory)
	assert.Equal(t, queue.CheckDurable(state) == nil, getQueue(r.traces).IsDurable())
	assert.Equal(t, !getQueue(r.traces).IsDurable(), getQueue(r.traces).SendersWait())
}

func TestDropsOfARetriedRequestAreCountedOnce(t *testing.T) {
	db, now := newTestDatabase(t), toTimestamp(time.Now())
	r, proxy := db.startProxied("retention_days: 7\nsending_queue: {queue_size: 1}")
	proxy.StopListening()
	r.send(otlptest.Data{Traces: newNumberedSample("filler", 1, now).Traces})
	s := newNumberedSample("expired", 10, now-8*day)
	s.addSpan("current", now)
	for range 20 {
		require.ErrorIs(t, r.traces.ConsumeTraces(t.Context(), s.Traces[0]), exporterhelper.ErrQueueIsFull)
	}
	proxy.StartListening()
	waitUntil(t, "capacity", func() bool { return r.traces.ConsumeTraces(t.Context(), s.Traces[0]) == nil })
	assert.Equal(t, 10, r.countDropped("expired"))
}

func TestLagAndStatusFollowAnOutage(t *testing.T) {
	db := newTestDatabase(t)
	proxy := faultproxy.Start(t, db.server.Addr())
	db.runWithFakeClock(func(bubbled *testDatabase, runOutsideBubble func(func())) {
		t, data := bubbled.t, otlptest.Data{Traces: newNumberedSample("a", 3, noon).Traces}
		r := bubbled.startAt(proxy.Addr(), "sending_queue: {sizer: items}")
		assert.Zero(t, readGauge[float64](r, "typehouse_last_insert_time", "traces"))
		runOutsideBubble(proxy.StopListening)
		r.send(data)
		time.Sleep(time.Minute)
		assert.InDelta(t, 60, readGauge[float64](r, "typehouse_queue_oldest_item_age", "traces"), 0.01)
		assert.EqualValues(t, 3, readGauge[int64](r, "exporter_queue_size", "traces"))
		assert.EqualValues(t, 1_000_000, readGauge[int64](r, "exporter_queue_capacity", "traces"))
		assert.Equal(t, componentstatus.StatusRecoverableError, r.host.latest.Load().Status())
		assert.ErrorContains(t, r.host.latest.Load().Err(), "connection refused")

		runOutsideBubble(proxy.StartListening)
		time.Sleep(time.Minute)
		assert.Zero(t, readGauge[float64](r, "typehouse_queue_oldest_item_age", "traces"))
		assert.InDelta(t, time.Now().Add(-50*time.Second).Unix(), readGauge[float64](r, "typehouse_last_insert_time", "traces"), 11)
		assert.Equal(t, componentstatus.StatusOK, r.host.latest.Load().Status())
	})
}

func TestMaxSizeBoundsEachInsert(t *testing.T) {
	db, data := newTestDatabase(t), otlptest.Data{Traces: newNumberedSample("a", 25, noon).Traces}
	r, proxy := db.startProxied("sending_queue: {batch: {max_size: 10}}\nrecord_meta: false")
	insertsBefore := proxy.Counts().Inserts
	r.send(data).stop()
	db.requireStored(data)
	assert.Equal(t, 3, proxy.Counts().Inserts-insertsBefore)
}
