package exporter

import (
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// runWithFakeClock runs a collector under synctest's fake clock, against the real server.
// Calls that start longer-lived goroutines, such as a query's idle connection, must use runOutsideBubble.
func (s *testDatabase) runWithFakeClock(run func(bubbled *testDatabase, runOutsideBubble func(func()))) {
	jobs, done := make(chan func()), make(chan struct{})
	defer close(jobs)
	go func() {
		for job := range jobs {
			func() {
				defer func() { done <- struct{}{} }()
				job()
			}()
		}
	}()
	synctest.Test(s.t, func(t *testing.T) {
		run(&testDatabase{t, s.server, s.database}, func(job func()) { jobs <- job; <-done })
	})
}

func TestOutageOfAnHourLosesNothing(t *testing.T) {
	db, data := newTestDatabase(t), newNumberedSample("a", 5, noon).Data
	proxy := faultproxy.Start(t, db.server.Addr())
	db.runWithFakeClock(func(bubbled *testDatabase, runOutsideBubble func(func())) {
		r := bubbled.startAt(proxy.Addr(), "")
		runOutsideBubble(proxy.StopListening)
		r.send(data)
		time.Sleep(time.Hour)
		assert.Greater(bubbled.t, r.sumCounter("retries", "cause", "network"), 3*200, "each signal retries about every 10 s")
		runOutsideBubble(proxy.StartListening)
		r.stop()
	})
	db.requireStored(data)
}

func TestTruncatedSeriesAreRewrittenWithinAMinute(t *testing.T) {
	server := chtest.Start(t, devserver.Options{UsersXML: inserterXML})
	for _, credentials := range []string{"", "inserter:x@"} {
		db, data := &testDatabase{t, server, "truncated" + strconv.Itoa(len(credentials))}, otlptest.Data{Metrics: newNumberedSample("a", 30, noon).Metrics}
		db.start("").stop()
		db.runWithFakeClock(func(bubbled *testDatabase, runOutsideBubble func(func())) {
			r := bubbled.startAt(credentials+server.Addr(), noQueueConfig+"create_schema: false").send(data).send(data)
			time.Sleep(time.Minute)
			assert.Equal(bubbled.t, 30, r.sumCounter("inserted_rows", "table", "metric_series"), "an intact table is not rewritten")
			runOutsideBubble(func() { db.exec("TRUNCATE TABLE db.metric_series") })
			r.send(data)
			time.Sleep(time.Minute)
			runOutsideBubble(func() { assert.Equal(t, 90, db.countRows("db.metrics WHERE metric_type = 'gauge'"), credentials) })
		})
	}
}

func measureHeapMiB() int {
	runtime.GC()
	runtime.GC() // empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc >> 20)
}

func TestLargeLogsTakeBoundedMemory(t *testing.T) {
	// Each of four consumers has columns for a batch of 32 MiB, with spare capacity.
	const queue, columns = 256, 4 * 48
	db := newTestDatabase(t)
	r, proxy := db.startProxied("")
	before := measureHeapMiB()
	for round := 1; round <= 2; round++ {
		proxy.StopListening()
		for range 200 {
			s := newSample()
			s.addLogRecord(strings.Repeat("x", 1<<20), noon)
			r.send(otlptest.Data{Logs: s.Logs})
		}
		assert.Less(t, measureHeapMiB()-before, queue+columns)
		proxy.StartListening()
		waitUntil(t, "the rows", func() bool { return r.sumCounter("inserted_rows", "table", "logs") == 200*round })
	}
	r.stop()
	assert.Less(t, measureHeapMiB()-before, columns)
	assert.Equal(t, 400, db.countRows("db.logs"))
}

func TestAMillionSeriesTakeBoundedMemory(t *testing.T) {
	const requests, seriesPerRequest = 20, 50_000
	db := newTestDatabase(t)
	r, before := db.start(noQueueConfig+"record_meta: false"), measureHeapMiB()
	for request := range requests {
		s := newSample()
		points := s.addMetric("m").SetEmptyGauge().DataPoints()
		for i := range seriesPerRequest {
			point := points.AppendEmpty()
			point.SetTimestamp(noon)
			point.Attributes().PutInt("id", int64(request*seriesPerRequest+i))
		}
		r.send(otlptest.Data{Metrics: []pmetric.Metrics{s.Metrics[0]}})
	}
	assert.Less(t, measureHeapMiB()-before, 80)
	assert.Equal(t, "1000000", db.queryText("SELECT uniqExact(series_id) FROM db.metric_series"))
}

// Go reads the system's zones first, and a test cannot hide those.
func TestTimeZonesAreBuiltIn(t *testing.T) {
	packages, err := exec.CommandContext(t.Context(), "go", "list", "-deps", ".").Output()
	require.NoError(t, err)
	assert.Contains(t, strings.Fields(string(packages)), "time/tzdata")
}
