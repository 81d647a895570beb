package batch_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/column"
	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

var policy = encode.Policy{
	Owner:      func(pcommon.Resource) (encode.Owner, bool) { return encode.Owner{Tenant: "acme"}, true },
	RecordMeta: func(string, string) bool { return true },
}

// formatRows maps each row's index to its table and its content, with its shared parts.
func formatRows(blocks []batch.Block) map[uint32]string {
	rows := map[uint32]string{}
	for _, b := range blocks {
		for _, row := range b.Rows {
			rows[row.Index] += fmt.Sprintf("%s %x", b.Table.Name, row.Own)
			for _, index := range row.Shared {
				rows[row.Index] += fmt.Sprintf(" %x", b.Parts[index])
			}
		}
	}
	return rows
}

func mapRowsToBlockIDs(blocks []batch.Block) map[uint32]string {
	ids := map[uint32]string{}
	for _, b := range blocks {
		for _, row := range b.Rows {
			ids[row.Index] = b.ID()
		}
	}
	return ids
}

func TestLimitDividesARequestAndKeepsEveryRow(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 200 {
		request, _ := encode.Metrics(otlptest.RandomMetrics(random), policy)
		expected := formatRows(batch.Batch{request}.ItemBlocks())
		require.Len(t, expected, request.ItemCount)

		request.Limit = batch.Limit{Items: 1 + random.IntN(5)}
		if random.IntN(2) == 0 {
			request.Limit = batch.Limit{Bytes: 1 + random.IntN(5000)}
		}
		blocks, ids := batch.Batch{request}.ItemBlocks(), map[string]bool{}
		require.Equal(t, expected, formatRows(blocks))
		for _, block := range blocks {
			require.False(t, ids[block.ID()], "block ids must be unique")
			ids[block.ID()] = true
			size := batch.Size{Items: len(block.Rows)}
			for _, row := range block.Rows {
				size.Bytes += len(row.Own)
			}
			require.True(t, size.Items == 1 || request.Limit.Allows(size))
		}
	}
}

func TestMissingRequestMovesNoOtherRow(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100 {
		var requests batch.Batch
		for range 4 {
			request, _ := encode.Metrics(otlptest.RandomMetrics(random), policy)
			request.FirstIndex, request.Limit = requests.ItemCount(), batch.Limit{Items: 1 + random.IntN(20)}
			requests = append(requests, request)
		}
		expected, missing := mapRowsToBlockIDs(requests.ItemBlocks()), random.IntN(len(requests))
		for offset := range requests[missing].ItemCount {
			delete(expected, uint32(requests[missing].FirstIndex+offset))
		}
		require.Equal(t, expected, mapRowsToBlockIDs(slices.Delete(requests, missing, missing+1).ItemBlocks()))
	}
}

// Version 1 items have no checksum. A corrupt one may lose rows, but must not crash the collector.
func FuzzParseRequest(f *testing.F) {
	traces, _ := encode.Traces(otlptest.FullTraces(), policy)
	metrics, _ := encode.Metrics(otlptest.FullMetrics(), policy)
	f.Add(traces.Entries)
	f.Add(metrics.Entries)
	f.Add([]byte{19, 0, 0, 0, 0})
	f.Fuzz(func(t *testing.T, entries []byte) {
		request, err := batch.ParseRequest(entries)
		if err != nil {
			return
		}
		request.Limit = batch.Limit{Items: 3, Bytes: 500}
		b := batch.Batch{request}
		require.Len(t, formatRows(b.ItemBlocks()), request.ItemCount)
		for _, block := range append(b.SeriesBlocks(func(batch.SeriesKey) bool { return false }), b.ItemBlocks()...) {
			columns := column.Build(block)
			require.NoError(t, proto.Block{Rows: len(block.Rows)}.EncodeRawBlock(new(proto.Buffer), proto.Version, columns.Input))
		}
	})
}
