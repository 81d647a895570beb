package exporter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// These tests check that no input and no broken feature delays other traffic. They
// compare amounts of work, not times, so that they hold on a loaded machine.

const inserterXML = `<users><inserter><password>x</password><grants><query>GRANT INSERT ON *.*</query></grants></inserter></users>`

func TestThousandsOfPartitionsDelayNoOtherRow(t *testing.T) {
	t.Parallel()
	const days = 2000
	db, now := newDedicatedDatabase(t, devserver.Options{}), toTimestamp(time.Now())
	// Each request is a batch of its own, so the four occupy every consumer.
	r := db.start("sending_queue: {batch: {min_size: 1}}")
	for request := range 4 {
		s := newSample()
		for i := range pcommon.Timestamp(days) {
			s.addItems("scattered", now+(i-days/2)*3*day+2*day)
		}
		s.addItems(fmt.Sprint("current", request), now)
		r.send(otlptest.Data{Traces: s.Traces, Metrics: s.Metrics})
	}
	r.send(newNumberedSample("later", 10, now).Data)
	waitUntil(t, "the other rows", func() bool {
		return db.countRows("db.spans WHERE timestamp > now() - 600 AND timestamp < now() + 600") == 14 &&
			db.countRows("db.metrics WHERE metric_type = 'gauge' AND timestamp > now() - 600 AND timestamp < now() + 600") == 14
	})
	assert.Less(t, r.sumCounter("inserted_rows", "table", "spans"), days/2)
	assert.Less(t, r.sumCounter("inserted_rows", "table", "metric_points"), days/2)
}

func TestYieldingBatchesStoreEachRowOnce(t *testing.T) {
	t.Parallel()
	db, now := newTestDatabase(t), toTimestamp(time.Now())
	r, proxy := db.startProxied("sending_queue: {num_consumers: 1, batch: {min_size: 1}}\nrecord_meta: false")
	insertsBefore := proxy.Counts().Inserts
	var sent otlptest.Data
	for range 3 {
		s := newSample()
		for i := range pcommon.Timestamp(40) {
			s.addSpan("scattered", now-i*day)
		}
		sent.Traces = append(sent.Traces, s.Traces...)
	}
	r.send(sent).stop()
	db.requireStored(sent)
	assert.Equal(t, 120, proxy.Counts().Inserts-insertsBefore, "a resumed batch repeats no INSERT")
}

func TestConstraintThatRejectsManyRowsTakesFewInserts(t *testing.T) {
	t.Parallel()
	db := newDedicatedDatabase(t, devserver.Options{UsersXML: inserterXML})
	db.start("promoted_attributes: [{key: n, type: int, column: promoted}]").stop()
	db.exec("ALTER TABLE db.spans ADD CONSTRAINT on_name CHECK span_name NOT LIKE '%00'")
	db.exec("ALTER TABLE db.spans ADD CONSTRAINT on_computed CHECK promoted % 1000 != 1")
	db.exec("ALTER TABLE db.metric_series ADD CONSTRAINT c CHECK metric_name NOT LIKE '%00'")
	proxy := faultproxy.Start(t, db.server.Addr())
	r, s := db.startAt("inserter:x@"+proxy.Addr(), "create_schema: false"), newNumberedSample("a", 50_000, noon)
	for i, span := range s.spans.All() {
		span.Attributes().PutInt("n", int64(i))
	}
	r.send(otlptest.Data{Traces: s.Traces, Metrics: s.Metrics}).stop()
	assert.Equal(t, "49451\t49451", db.queryText("SELECT count(), uniqExact(span_name) FROM db.spans"))
	assert.Equal(t, "49501\t49501", db.queryText("SELECT count(), countIf(metric_type = 'gauge') FROM db.metrics"))
	assert.Equal(t, 499+50+499, r.countDropped("refused"))
	assert.Less(t, proxy.Counts().Inserts, 10)
}

func TestHugeResourceIsRefusedAndOtherResourcesStored(t *testing.T) {
	db, huge, other := newTestDatabase(t), newSample(), newNumberedSample("a", 3, noon)
	huge.resourceAttributes()[0].PutStr("k", strings.Repeat("x", 900<<10))
	for range 20_000 {
		huge.addSpan("huge", noon)
	}
	r := db.start("")
	err := r.traces.ConsumeTraces(t.Context(), huge.Traces[0])
	require.ErrorContains(t, err, "1 GiB")
	assert.True(t, consumererror.IsPermanent(err))

	other.Traces[0].ResourceSpans().At(0).CopyTo(huge.Traces[0].ResourceSpans().AppendEmpty())
	r.send(otlptest.Data{Traces: huge.Traces}).stop()
	db.requireStored(otlptest.Data{Traces: other.Traces})
	assert.Equal(t, 40_000, r.countDropped("too_large"))
}

func TestLargeResourceWithinTheLimitDelaysNoOtherRow(t *testing.T) {
	t.Parallel()
	const spanCount = 600
	db, large := newTestDatabase(t), newSample()
	large.resourceAttributes()[0].PutStr("k", strings.Repeat("x", 900<<10))
	for range spanCount {
		large.addSpan("large", noon)
	}
	r := db.start("sending_queue: {num_consumers: 1, batch: {min_size: 1}}")
	r.send(otlptest.Data{Traces: large.Traces}).send(otlptest.Data{Traces: newNumberedSample("a", 1, noon).Traces}).stop()
	assert.Equal(t, spanCount+1, db.countRows("db.spans"))
	assert.Less(t, db.server.QueryInt(t, db.expandSQL("SELECT toUInt64(splitByChar('_', _part)[2]) FROM db.spans WHERE span_name = 'a0'")), 5, "the block number of the small request")
}

func TestFailedOptionalMigrationStopsNoWrite(t *testing.T) {
	const brokenKey = "cold_storage: {policy: nope, volume: cold, after_days: 7}"
	for _, hasSchema := range []bool{true, false} {
		db, data := newTestDatabase(t), newNumberedSample("a", 3, noon).Data
		if hasSchema {
			db.start("").stop()
		}
		r := db.start(brokenKey).send(data)
		assert.Equal(t, componentstatus.StatusRecoverableError, r.host.latest.Load().Status())
		assert.ErrorContains(t, r.host.latest.Load().Err(), "nope")
		r.stop()
		db.requireStored(data)
		assert.Contains(t, r.logText(), "migration cold_storage")
		assert.Equal(t, 3, db.countRows("db.otel_traces"), "later migrations still apply")
	}
}

func TestRunningMigrationStopsNoWrite(t *testing.T) {
	t.Parallel()
	db, data := newTestDatabase(t), otlptest.Data{Traces: newNumberedSample("a", 3, noon).Traces}
	db.start("").send(otlptest.Data{Metrics: newNumberedSample("a", 300, noon).Metrics}).stop()
	db.exec("DROP VIEW db.metric_meta_mv")
	// The backfill inserts into this table, which now takes a minute.
	db.exec("ALTER TABLE db.metric_meta ADD CONSTRAINT slow CHECK sleepEachRow(0.2) = 0")
	t.Cleanup(func() { db.exec("KILL QUERY WHERE query LIKE 'INSERT INTO `" + db.database + "`%' SYNC") })
	r := db.start(slowMigration + "connection_params: {function_sleep_max_microseconds_per_block: '0'}").send(data)
	r.stop()
	assert.Equal(t, 3, db.countRows("db.spans"))
	assert.Contains(t, r.logText(), "migration is still running")
}

func TestBrokenTableStopsNoOtherTable(t *testing.T) {
	db := newTestDatabase(t)
	db.start("").stop()
	db.exec("ALTER TABLE db.metric_summaries DROP COLUMN quantiles")
	r := db.start(fastRetryConfig + "sending_queue: {batch: {min_size: 1}}")
	var sent otlptest.Data
	for request := range 10 {
		s := newNumberedSample(fmt.Sprint("r", request), 1, noon)
		s.addMetric("summary").SetEmptySummary().DataPoints().AppendEmpty().SetTimestamp(noon)
		sent.Metrics = append(sent.Metrics, s.Metrics...)
	}
	r.send(sent)
	waitUntil(t, "the gauges", func() bool { return db.countRows("db.metric_points") == 10 })
	r.waitForLog("lacks the column quantiles")

	db.exec("ALTER TABLE db.metric_summaries ADD COLUMN quantiles Array(Tuple(quantile Float64, value Float64))")
	r.stop()
	db.requireStored(sent)
}

func TestRowsThatFailAViewStopNoOtherBatch(t *testing.T) {
	db := newTestDatabase(t)
	r := db.start(fastRetryConfig + "sending_queue: {batch: {min_size: 1}}")
	db.exec("CREATE MATERIALIZED VIEW db.theirs ENGINE = Null AS SELECT throwIf(startsWith(CAST(span_name, 'String'), 'bad')) AS x FROM db.spans")
	var sent otlptest.Data
	for request := range 8 {
		sent.Traces = append(sent.Traces, newNumberedSample(fmt.Sprint("bad", request), 1, noon).Traces...)
	}
	sent.Traces = append(sent.Traces, newNumberedSample("good", 1, noon).Traces...)
	r.send(sent)
	waitUntil(t, "the other batch", func() bool { return db.countRows("db.spans WHERE span_name = 'good0'") == 1 })
	db.exec("DROP VIEW db.theirs")
	r.stop()
	db.requireStored(sent)
}
