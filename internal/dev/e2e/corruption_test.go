package e2e

import (
	"maps"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func truncateToHalf(t *testing.T, path string) {
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.NoError(t, os.Truncate(path, info.Size()/2))
}

// buildTraceLoss returns the result of countErrors when only spanCount spans are missing.
func buildTraceLoss(spanCount int) map[otlptest.Signal]deliveryErrors {
	counts := maps.Clone(exactlyOnce)
	counts[otlptest.Traces] = deliveryErrors{Lost: spanCount}
	return counts
}

func TestTruncatedSegmentLosesOnlyItsDamagedRecords(t *testing.T) {
	t.Parallel()
	// The requests have equal sizes, so the truncation tears the 11th of 21.
	const requestCount, damagedCount = 21, 11
	server, proxy := startOutage(t)
	database := chtest.NewDatabaseName(t)
	collector := startCollector(t, proxy.Addr(), database, directoryQueueKeys+", sending_queue: {batch: {flush_timeout: 1h}}")
	sender := newRoundSender(t, collector.httpAddr)
	sender.sendRounds(t, requestCount)
	collector.Kill()
	segments := collector.globQueue(t, "*_traces_*/*.wal")
	require.Len(t, segments, 1)
	truncateToHalf(t, segments[0])

	proxy.StartListening()
	collector.Restart()
	collector.WaitDrained()
	assert.Equal(t, buildTraceLoss(damagedCount*itemsPerRequest), sender.countErrors(t, server, database))
	assert.EqualValues(t, damagedCount*itemsPerRequest, collector.SumMetric(`otelcol_typehouse_dropped_items{cause="corrupt"`))
	assert.EqualValues(t, damagedCount, collector.SumMetric("otelcol_typehouse_queue_corrupt_records"))
	assert.Contains(t, collector.Log(), filepath.Base(segments[0]))
}

// A truncated file_storage file has no recoverable structure, so its whole backlog may be lost.
func TestTruncatedFileStorageDoesNotPreventStartup(t *testing.T) {
	t.Parallel()
	const fileName, roundCount = "exporter_typehouse__traces", 50
	server, proxy := startOutage(t)
	database := chtest.NewDatabaseName(t)
	collector := startCollector(t, proxy.Addr(), database, extensionQueueKeys)
	sender := newRoundSender(t, collector.httpAddr)
	sender.sendRounds(t, roundCount)
	collector.Stop()
	truncateToHalf(t, collector.globQueue(t, fileName)[0])

	proxy.StartListening()
	collector.Restart()
	collector.WaitForLog(fileName)
	collector.WaitDrained()
	lostSpanCount := sender.countErrors(t, server, database)[otlptest.Traces].Lost
	sender.sendRounds(t, 1)
	collector.WaitDrained()
	assert.Equal(t, buildTraceLoss(lostSpanCount), sender.countErrors(t, server, database), "new spans and the other signals should be stored")
}
