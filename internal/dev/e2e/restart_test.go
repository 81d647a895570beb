package e2e

import (
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/ingest/queue"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

// loadInterval between rounds produces 10,000 items a second for each signal.
const loadInterval = 10 * time.Millisecond

// selectDefaultQueueKeys returns no keys, unless the temporary directory is on a file
// system where the exporter does not create its default write-ahead log.
func selectDefaultQueueKeys(t *testing.T) string {
	if err := queue.CheckDurable(t.TempDir()); err != nil {
		t.Logf("setting wal.directory: %v", err)
		return directoryQueueKeys
	}
	return ""
}

// killTest kills a collector under load.
type killTest struct {
	server   *chtest.Server
	database string
	// credentials is empty, or user:password@.
	credentials string
	env         []string
	// runKeys has the exporter keys of successive processes, and repeats.
	runKeys []string
}

// run alternates between a kill at an arbitrary time, and a kill after ClickHouse has
// committed an insert of each signal that the collector has not seen confirmed.
func (k killTest) run(t *testing.T) *roundSender {
	const killCount = 4
	proxy := faultproxy.Start(t, k.server.Addr())
	endpoint := k.credentials + proxy.Addr()
	collector := startCollector(t, endpoint, k.database, k.runKeys[0], k.env...)
	sender := newRoundSender(t, collector.httpAddr)
	stopLoad := sender.startLoad(t, loadInterval)
	for kill := range killCount {
		time.Sleep(300 * time.Millisecond)
		if kill%2 == 0 {
			expectedStalls := proxy.Counts().Stalled + len(signals)
			for _, table := range []string{"`spans`", "`metric_points`", "`logs`"} {
				proxy.StallReplies(1, table)
			}
			require.Eventually(t, func() bool { return proxy.Counts().Stalled == expectedStalls }, deliveryTimeout, 5*time.Millisecond)
		}
		collector.Kill()
		keys := k.runKeys[(kill+1)%len(k.runKeys)]
		collector.Configure(buildConfig(collector.grpcAddr, collector.httpAddr, formatExporterKeys(endpoint, k.database, keys)))
		collector.Restart()
	}
	stopLoad()
	collector.WaitDrained()
	assert.Less(t, len(sender.unacknowledged), len(signals)*sender.roundCount, "some requests should be acknowledged")
	assert.Equal(t, exactlyOnce, sender.countErrors(t, k.server, k.database))
	return sender
}

func TestKillUnderLoadStoresEachItemOnce(t *testing.T) {
	t.Parallel()
	const (
		largeBatchKeys = "batch: {flush_timeout: 300ms}"
		smallBatchKeys = "num_consumers: 3, batch: {sizer: items, min_size: 700, max_size: 750}"
	)
	for name, test := range map[string]killTest{
		"default queue":                {runKeys: []string{selectDefaultQueueKeys(t)}},
		"file_storage":                 {runKeys: []string{extensionQueueKeys}},
		"unwritable default directory": {runKeys: []string{"timeout: 1s"}, env: []string{"STATE_DIRECTORY=config.yaml"}},
		"batch settings change": {runKeys: []string{
			queueForms["directory"].formatKeys(largeBatchKeys),
			queueForms["directory"].formatKeys(smallBatchKeys),
		}},
		"batch settings change with file_storage": {runKeys: []string{
			queueForms["file_storage"].formatKeys(smallBatchKeys),
			queueForms["file_storage"].formatKeys(largeBatchKeys),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test.server, test.database = chtest.SharedServer(t), chtest.NewDatabaseName(t)
			test.run(t)
		})
	}
}

func TestKillUnderLoadStoresEachItemOnceForAnInsertOnlyUser(t *testing.T) {
	t.Parallel()
	server := chtest.Start(t, devserver.Options{UsersXML: "<users>" + formatUserXML("writer", "otel", readDocumentedGrants(t)["otel_writer"]) + "</users>"})
	for name, form := range queueForms {
		t.Run(name, func(t *testing.T) {
			server.Exec(t, "DROP DATABASE IF EXISTS otel SYNC")
			owner := startCollector(t, server.Addr(), "otel", directoryQueueKeys+", "+rollupKeys)
			waitForQueryResult(t, server, "SELECT count() FROM otel.metric_rollup_hourly", "0")
			owner.Stop()

			keys := form.formatKeys("") + ", create_schema: false, " + rollupKeys
			sender := killTest{server: server, database: "otel", credentials: "writer:0123@", runKeys: []string{keys}}.run(t)
			assert.Zero(t, sender.countRollupErrors(t, server, "otel"))
		})
	}
}

func TestRestartDuringAnOutageLosesNothing(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]string{"default queue": selectDefaultQueueKeys(t), "file_storage": extensionQueueKeys} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, proxy := startOutage(t)
			database := chtest.NewDatabaseName(t)
			collector := startCollector(t, proxy.Addr(), database, keys)
			sender := newRoundSender(t, collector.httpAddr)
			for _, restart := range []func(){
				collector.Restart, // SIGTERM
				collector.Reload,  // SIGHUP
				func() {
					collector.Kill()
					collector.Restart()
				},
			} {
				sender.sendRounds(t, 70)
				restart()
			}
			if keys == "" {
				segments, err := filepath.Glob(filepath.Join(collector.Dir(), "typehouse", "typehouse_traces_*_0", "*.wal"))
				require.NoError(t, err)
				assert.NotEmpty(t, segments, "the log should be under STATE_DIRECTORY")
			}
			proxy.StartListening()
			collector.WaitDrained()
			assert.Equal(t, exactlyOnce, sender.countErrors(t, server, database))
		})
	}
}

// interruptStartups starts the stopped collector several times, and signals it after increasing
// delays, up to 300 ms. It returns the number of starts.
func interruptStartups(collector *collectortest.Collector) int {
	delaysMillis := []int{20, 30, 40, 50, 60, 80, 100, 150, 200, 300}
	for index, delayMillis := range delaysMillis {
		collector.Launch()
		time.Sleep(time.Duration(delayMillis) * time.Millisecond)
		collector.Terminate([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM}[index%2])
	}
	return len(delaysMillis)
}

func TestGatewayInterruptedDuringStartupLosesNothing(t *testing.T) {
	t.Parallel()
	server, proxy := startOutage(t)
	database := chtest.NewDatabaseName(t)
	gateway := startGateway(t, proxy.Addr(), database)
	sender := newRoundSender(t, gateway.httpAddr)
	sender.sendRounds(t, backlogRounds)
	gateway.Stop()
	interruptStartups(gateway.Collector)
	proxy.StartListening()
	interruptStartups(gateway.Collector)
	gateway.Restart()
	gateway.WaitDrained()
	assert.Equal(t, exactlyOnce, sender.countErrors(t, server, database))
	assert.Empty(t, gateway.globQueue(t, "*/*.wal"), "stored batches should be deleted")
}

func TestShutdownTimeDuringAnOutage(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		keys                     string
		minDuration, maxDuration time.Duration
	}{
		"directory":    {directoryQueueKeys, 0, 2 * time.Second},
		"file_storage": {extensionQueueKeys, 0, 2 * time.Second},
		// The three signals share one timeout of 20 s, after which each of the last two gets 2 s.
		"memory": {"wal: {enabled: false}", 19 * time.Second, 28 * time.Second},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, proxy := startOutage(t)
			collector := startCollector(t, proxy.Addr(), "unused", test.keys)
			newRoundSender(t, collector.httpAddr).sendRounds(t, 10)
			collector.WaitForLog("connection refused")
			start := time.Now()
			collector.Stop()
			assert.WithinRange(t, time.Now(), start.Add(test.minDuration), start.Add(test.maxDuration))
		})
	}
}

func TestShutdownTimeWithAnUnresponsiveServer(t *testing.T) {
	t.Parallel()
	server, database := chtest.SharedServer(t), chtest.NewDatabaseName(t)
	proxy := faultproxy.Start(t, server.Addr())
	collector := startCollector(t, proxy.Addr(), database, directoryQueueKeys)
	sender := newRoundSender(t, collector.httpAddr)
	sender.sendRounds(t, 1)
	collector.WaitDrained()
	proxy.StallReplies(faultproxy.Always, "")
	sender.sendRounds(t, 10)
	start := time.Now()
	collector.Stop()
	assert.Less(t, time.Since(start), 5*time.Second, "the three signals should share one timeout of 2 s")
	assert.Positive(t, proxy.Counts().Stalled)

	proxy.ClearFaults()
	collector.Restart()
	collector.WaitDrained()
	assert.Equal(t, exactlyOnce, sender.countErrors(t, server, database))
}

func TestShutdownDrainsWhileInsertsSucceed(t *testing.T) {
	t.Parallel()
	server, database := chtest.SharedServer(t), chtest.NewDatabaseName(t)
	collector := startCollector(t, server.Addr(), database, directoryQueueKeys+", sending_queue: {batch: {flush_timeout: 1h}}")
	waitForQueryResult(t, server, "SELECT count() FROM "+database+".metrics", "0")
	sender := newRoundSender(t, collector.httpAddr)
	sender.sendRounds(t, 10)
	require.Len(t, collector.globQueue(t, "*/*.wal"), len(signals))
	collector.Stop()
	assert.Equal(t, exactlyOnce, sender.countErrors(t, server, database))
	assert.Empty(t, collector.globQueue(t, "*/*.wal"))
}
