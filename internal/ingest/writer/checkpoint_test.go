package writer

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/encode"
)

// These checkpoints are queue format version 2, which every later release must resume from.
func TestFrozenCheckpointsResumeUnderTheSameTokens(t *testing.T) {
	const nanosecondsPerDay = 24 * 60 * 60 * 1e9
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	for _, day := range []pcommon.Timestamp{1, 2, 2, 2, 2, 3, 3} {
		records.AppendEmpty().SetTimestamp(day * nanosecondsPerDay)
	}
	request, _ := encode.Logs(logs, keepAll)
	d := NewDelivery(Job{ID: "id", Requests: batch.Batch{request}, Checkpoints: [][]byte{
		[]byte(`[{"block":"logs/0/1/0","start":0,"end":4294967295,"ambiguous_end":4294967295}]`),
		[]byte(`[{"block":"logs/0/1/0","start":4294967295,"end":4294967295,"done":true},{"block":"logs/0/3/0","shard":2,"start":0,"end":6}]`),
		[]byte(`[{"block":"logs/0/2/0","start":2,"end":4,"ambiguous_end":4,"larger_attempt":true,` +
			`"ambiguous_since":"2027-01-08T00:00:00Z","address":"a:9000","shard_failed":true}]`),
	}})
	require.Len(t, d.items, 2)
	bisected, sharded := d.items[0], d.items[1]
	assert.Equal(t, "id/logs/0/2/0/2", bisected.token())
	assert.Equal(t, []uint32{2, 3}, bisected.currentRange().SortedIndexes())
	assert.Equal(t, "{4 true 2027-01-08 00:00:00 +0000 UTC a:9000 true}", fmt.Sprint(bisected.ambiguity))
	assert.Equal(t, "id/logs/0/3/0/0", sharded.token())
	assert.True(t, sharded.needsShardSplit)
}
