package meta

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/schema"
)

func newSpanRecorder() *Recorder {
	return NewRecorder(schema.SpanMeta, func(string) bool { return true })
}

// recordSpan returns the state of a span that has one attribute.
func recordSpan(r *Recorder, name, key, value string) uint8 {
	traces := ptrace.NewTraces()
	span := traces.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans().AppendEmpty()
	span.SetName(name)
	span.Attributes().PutStr(key, value)
	request, _ := encode.Traces(traces, encode.Policy{Owner: func(pcommon.Resource) (encode.Owner, bool) { return encode.Owner{}, true }})
	return r.Record(batch.Batch{request}.ItemBlocks()[0], time.Now())[0]
}

// storeEntries returns the column `entry` of the pending rows.
func storeEntries(t *testing.T, r *Recorder) (entries []schema.MetaEntry) {
	field := rowbinary.LocateField(schema.SpanMeta.Table, "entry")
	require.NoError(t, r.StorePending(func(b batch.Block) error {
		for _, row := range b.Rows {
			entries = append(entries, schema.MetaEntry(field.Seek(row.Own).Byte()))
		}
		return nil
	}))
	return entries
}

func TestOnlyNewNamesAndTheFirstBufferedValueRequireAnInsert(t *testing.T) {
	r := newSpanRecorder()
	recordSpan(r, "op", "k", "a")
	require.True(t, r.IsInsertRequired())
	assert.ElementsMatch(t, []schema.MetaEntry{schema.ServiceEntry, schema.OperationEntry, schema.KeyEntry, schema.ValueEntry}, storeEntries(t, r))
	recordSpan(r, "op", "k", "a")
	assert.Empty(t, storeEntries(t, r))

	recordSpan(r, "op", "k", "b")
	require.True(t, r.IsInsertRequired())
	assert.Equal(t, []schema.MetaEntry{schema.ValueEntry, schema.BufferOpenedEntry}, storeEntries(t, r))
	recordSpan(r, "op", "k", "c")
	require.False(t, r.IsInsertRequired())
	r.RenewBuffers(time.Now())
	assert.Equal(t, []schema.MetaEntry{schema.ValueEntry, schema.BufferOpenedEntry}, storeEntries(t, r))
	r.RenewBuffers(time.Now())
	assert.Equal(t, []schema.MetaEntry{schema.BufferClosedEntry}, storeEntries(t, r))
	r.RenewBuffers(time.Now())
	assert.Empty(t, storeEntries(t, r))
}

func TestRowsStayPendingAfterAFailedInsert(t *testing.T) {
	r := newSpanRecorder()
	recordSpan(r, "op", "k", "a")
	require.Error(t, r.StorePending(func(batch.Block) error { return errors.New("connection reset") }))
	recordSpan(r, "op", "k", "a")
	assert.True(t, r.IsInsertRequired())
	assert.Len(t, storeEntries(t, r), 4)
}

func TestRowsThatExceedANameLimitAreUnrecorded(t *testing.T) {
	r, longName := newSpanRecorder(), strings.Repeat("x", maxNameLength+1)
	assert.Zero(t, recordSpan(r, longName, "0", "v"))
	assert.Zero(t, recordSpan(r, "0", longName, "v"))
	for i := range maxNames {
		require.EqualValues(t, schema.MetaStateRecorded, recordSpan(r, fmt.Sprint(i), fmt.Sprint(i), "v"))
	}
	assert.Zero(t, recordSpan(r, "new", "0", "v"))
	assert.Zero(t, recordSpan(r, "0", "new", "v"))
	assert.EqualValues(t, schema.MetaStateRecorded, recordSpan(r, "0", "0", "v"))
}
