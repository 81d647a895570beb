package exporter

import (
	"testing"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func TestOneRejectedRowAmongTenThousand(t *testing.T) {
	t.Parallel()
	db := newTestDatabase(t)
	r := db.start("")
	db.exec("ALTER TABLE db.spans ADD CONSTRAINT c CHECK span_name != 'a6789'")
	db.exec("ALTER TABLE db.logs ADD COLUMN n UInt8 MATERIALIZED throwIf(body = 'a0')")
	db.exec("ALTER TABLE db.metric_series ADD CONSTRAINT c CHECK metric_name != 'a9999'")
	r.send(newNumberedSample("a", 10_000, noon).Data).stop()
	assert.Equal(t, "9999\t9999", db.queryText("SELECT count(), uniqExact(span_name) FROM db.spans"))
	assert.Equal(t, "9999\t9999", db.queryText("SELECT count(), uniqExact(body) FROM db.logs"))
	assert.Equal(t, "9999\t9999", db.queryText("SELECT count(), countIf(metric_type = 'gauge') FROM db.metrics"))
	assert.Equal(t, 3, r.countDropped("refused"))
	assert.Contains(t, r.logText(), `span "a6789"`)
	assert.Contains(t, r.logText(), `metric "a9999"`)
}

// A rejection after an attempt whose outcome is unknown must not lead to new tokens
// for rows that the attempt stored, nor to the loss of rows that it did not.
func TestRejectionAfterAnAmbiguousAttempt(t *testing.T) {
	const tooLarge = "Query memory limit exceeded"
	for _, firstAttempt := range []string{"stored", "truncated"} {
		t.Run(firstAttempt, func(t *testing.T) {
			db, data := newTestDatabase(t), otlptest.Data{Traces: newNumberedSample("a", 50, noon).Traces}
			r, proxy := db.startProxied(noQueueConfig)
			if firstAttempt == "stored" {
				proxy.DropReplies(1, "`spans`")
			} else {
				proxy.TruncateInserts(1, "`spans`")
			}
			proxy.RejectInserts(1, "`spans`", proto.ErrMemoryLimitExceeded, tooLarge)
			r.send(data)
			counts := proxy.Counts()
			require.Equal(t, []int{1, 1}, []int{counts.Dropped + counts.Truncated, counts.Rejected})
			db.requireStored(data)
		})
	}
}

func TestBlockOverTheMemoryLimitIsBisected(t *testing.T) {
	db, s := newTestDatabase(t), newSample()
	for range 60 {
		s.addSpan("large", noon).Attributes().PutStr("k", string(make([]byte, 500_000)))
	}
	r := db.start(fastRetryConfig + "connection_params: {max_memory_usage: '40000000'}")
	r.send(s.Data).stop()
	assert.Equal(t, 60, db.countRows("db.spans"))
	assert.Greater(t, db.countRows("system.parts WHERE table = 'spans' AND level = 0 AND database = '"+db.database+"'"), 1)
}

func TestFailingViewDelaysTheBlockUntilItIsFixed(t *testing.T) {
	db, data := newTestDatabase(t), newNumberedSample("a", 20, noon).Data
	r := db.start(fastRetryConfig + fastFlushConfig)
	db.exec("CREATE MATERIALIZED VIEW db.theirs ENGINE = Null AS SELECT throwIf(CAST(span_name, 'String') = 'a7') AS x FROM db.spans")
	r.send(data).waitForLog("theirs")
	db.exec("DROP VIEW db.theirs")
	r.stop()
	db.requireStored(data)
}
