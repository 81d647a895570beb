package e2e

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// A released sample is never rewritten: a new format gets a new directory.
const (
	// queueV1Sample has the file_storage files of release 0.1.0, and the requests in them.
	queueV1Sample = projectRoot + "/testdata/queue-v1"
	// queueV2Sample has the same requests in each of queueForms, and the tokens that they are inserted under.
	queueV2Sample = projectRoot + "/testdata/queue-v2"
)

var rewriteQueue = flag.Bool("rewrite-queue", false, "rewrite "+queueV2Sample+" with this build")

func readSampleRequest[T any](t *testing.T, signal otlptest.Signal, unmarshal func([]byte) (T, error)) []T {
	body, err := os.ReadFile(filepath.Join(queueV1Sample, string(signal)+".pb"))
	require.NoError(t, err)
	require.NotEmpty(t, body)
	data, err := unmarshal(body)
	require.NoError(t, err)
	return []T{data}
}

func readSampleData(t *testing.T) otlptest.Data {
	return otlptest.Data{
		Traces:  readSampleRequest(t, otlptest.Traces, new(ptrace.ProtoUnmarshaler).UnmarshalTraces),
		Metrics: readSampleRequest(t, otlptest.Metrics, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics),
		Logs:    readSampleRequest(t, otlptest.Logs, new(plog.ProtoUnmarshaler).UnmarshalLogs),
	}
}

func copyFiles(t *testing.T, pattern, targetDirectory string) {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	require.NoError(t, os.MkdirAll(targetDirectory, 0o755))
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(targetDirectory, filepath.Base(path)), content, 0o644))
	}
}

// drainSample restarts the stopped collector, and requires that database then has exactly the sample's data.
func drainSample(t *testing.T, collector *otlpCollector, database string) {
	// The second start must find nothing to insert.
	for range 2 {
		collector.Restart()
		collector.WaitDrained()
		collector.Stop()
		require.NoError(t, diffStoredData(t, chtest.SharedServer(t), database, readSampleData(t)))
	}
}

func TestQueueV1SampleIsStored(t *testing.T) {
	t.Parallel()
	endpoint := chtest.SharedServer(t).Addr()
	for name, start := range map[string]func(t *testing.T, database string) *otlpCollector{
		"file_storage": func(t *testing.T, database string) *otlpCollector {
			return startCollector(t, endpoint, database, extensionQueueKeys)
		},
		"shipped gateway": func(t *testing.T, database string) *otlpCollector { return startGateway(t, endpoint, database) },
	} {
		t.Run(name, func(t *testing.T) {
			database := chtest.NewDatabaseName(t)
			collector := start(t, database)
			collector.Stop()
			copyFiles(t, filepath.Join(queueV1Sample, "queue", "*"), filepath.Join(collector.Dir(), queueDirectory))
			drainSample(t, collector, database)
		})
	}
}

// mapSampleDirectories maps each directory of a sample to the matching directory of collector's queue.
func mapSampleDirectories(t *testing.T, sampleDirectory string, form queueForm, collector *otlpCollector) map[string]string {
	if form.isExtension {
		return map[string]string{sampleDirectory: filepath.Join(collector.Dir(), queueDirectory)}
	}
	// The subdirectory names contain a hash of the destination, which differs in each test.
	directories := map[string]string{}
	for _, signal := range signals {
		paths := collector.globQueue(t, "typehouse_"+string(signal)+"_*")
		require.Len(t, paths, 1)
		directories[filepath.Join(sampleDirectory, string(signal))] = paths[0]
	}
	return directories
}

func writeQueueV2Sample(t *testing.T, sampleDirectory string, form queueForm) {
	_, proxy := startOutage(t)
	// The sample is loaded without max_size, so its tokens also pin that the log stores this limit.
	collector := startCollector(t, proxy.Addr(), "unused", form.formatKeys("batch: {sizer: items, max_size: 6}"))
	sender := newRoundSender(t, collector.httpAddr)
	for _, request := range readSampleData(t).Requests() {
		require.NoError(t, sender.Send(t.Context(), request))
	}
	collector.Stop()
	require.NoError(t, os.RemoveAll(sampleDirectory))
	for target, source := range mapSampleDirectories(t, sampleDirectory, form, collector) {
		copyFiles(t, filepath.Join(source, filepath.Base(form.dataFilePattern)), target)
	}
}

// queryInsertTokens lists the table, the deduplication token and the row count of each insert of
// items. Series are excluded: their rows are idempotent, and their tokens are random.
func queryInsertTokens(t *testing.T, database string) string {
	server := chtest.SharedServer(t)
	server.Exec(t, "SYSTEM FLUSH LOGS")
	return server.QueryText(t, fmt.Sprintf(`SELECT extract(query, '%[1]s.[.].(\\w+)') AS table, Settings['insert_deduplication_token'] AS token, written_rows
		FROM system.query_log WHERE type = 'QueryFinish' AND query_kind = 'Insert' AND token != '' AND table NOT IN ('', 'metric_series', 'span_meta', 'log_meta')
		ORDER BY table, token`, database)) + "\n"
}

// A release that split a queued batch into different blocks, or changed their tokens, would duplicate
// or lose the blocks that the previous release had inserted before it was killed.
func TestQueueV2SampleIsStoredUnderItsTokens(t *testing.T) {
	t.Parallel()
	for name, form := range queueForms {
		t.Run(name, func(t *testing.T) {
			sampleDirectory, tokensPath := filepath.Join(queueV2Sample, name), filepath.Join(queueV2Sample, name+"-tokens.tsv")
			if *rewriteQueue {
				writeQueueV2Sample(t, sampleDirectory, form)
			}
			database := chtest.NewDatabaseName(t)
			collector := startCollector(t, chtest.SharedServer(t).Addr(), database, form.formatKeys(""))
			collector.Stop()
			for source, target := range mapSampleDirectories(t, sampleDirectory, form, collector) {
				copyFiles(t, filepath.Join(source, "*"), target)
			}
			drainSample(t, collector, database)

			tokens := queryInsertTokens(t, database)
			require.Regexp(t, `(?ms)^logs\t.*^metric_points\t.*^spans\t`, tokens)
			if *rewriteQueue {
				require.NoError(t, os.WriteFile(tokensPath, []byte(tokens), 0o644))
			}
			expectedTokens, err := os.ReadFile(tokensPath)
			require.NoError(t, err)
			assert.Equal(t, string(expectedTokens), tokens)
		})
	}
}
