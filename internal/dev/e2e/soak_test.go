package e2e

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

var (
	soakTime = flag.Duration("soak.time", 0, "minimum time for which the soak injects faults; each kind of fault is injected at least once")
	soakSeed = flag.Uint64("soak.seed", 1, "seed of the order and timing of the soak's faults")
)

const (
	soakDatabase = "soak"
	// soakKeys and soakBatchKeys make retries and flushes frequent, so that many inserts meet a fault.
	soakKeys      = "timeout: 1s, retry_on_failure: {initial_interval: 50ms, max_interval: 200ms}, " + rollupKeys + ", "
	soakBatchKeys = "batch: {flush_timeout: 200ms}"
)

func TestSoak(t *testing.T) {
	t.Parallel()
	defaultQueueKeys := "sending_queue: {" + soakBatchKeys + "}, " + selectDefaultQueueKeys(t)
	for name, form := range map[string]struct {
		startServers func(*testing.T) []*chtest.Server
		keys         string
		isHTTP       bool
	}{
		"default queue": {startSingleServer, defaultQueueKeys, false},
		"file_storage":  {startSingleServer, queueForms["file_storage"].formatKeys(soakBatchKeys), false},
		"HTTP":          {startSingleServer, "compress: lz4, " + defaultQueueKeys, true},
		"two shards":    {startTwoShards, "cluster_name: shards, migrate_each_node: true, " + defaultQueueKeys, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			startSoak(t, form.startServers(t), soakKeys+form.keys, form.isHTTP).run()
		})
	}
}

func startSingleServer(t *testing.T) []*chtest.Server {
	return []*chtest.Server{chtest.Start(t, devserver.Options{})}
}

func startTwoShards(t *testing.T) (servers []*chtest.Server) {
	const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	topology := fmt.Sprintf("<remote_servers><shards>"+shard+shard+"</shards></remote_servers>", ports[0], ports[1])
	for _, port := range ports {
		servers = append(servers, chtest.Start(t, devserver.Options{TCPPort: port, ConfigXML: topology}))
	}
	return servers
}

type soak struct {
	t       *testing.T
	random  *rand.Rand
	servers []*chtest.Server
	// proxies has one proxy for each server.
	proxies   []*faultproxy.Proxy
	collector *otlpCollector
}

func startSoak(t *testing.T, servers []*chtest.Server, keys string, isHTTP bool) *soak {
	s := &soak{t: t, random: rand.New(rand.NewPCG(*soakSeed, 0)), servers: servers}
	var addrs []string
	scheme := "tcp://"
	for _, server := range servers {
		proxy := faultproxy.Start(t, server.Addr())
		if isHTTP {
			scheme = "http://"
			proxy.SwitchToHTTP(server.HTTPAddr())
		}
		s.proxies, addrs = append(s.proxies, proxy), append(addrs, proxy.Addr())
	}
	s.collector = startCollector(t, scheme+strings.Join(addrs, ","), soakDatabase, keys)
	return s
}

func (s *soak) run() {
	t, server := s.t, s.servers[0]
	sender := newRoundSender(t, s.collector.httpAddr)
	stopLoad := sender.startLoad(t, 30*time.Millisecond)
	faultCounts := s.injectFaults()
	stopLoad()
	s.forEachProxy((*faultproxy.Proxy).ClearFaults)
	s.collector.WaitDrained()
	s.collector.Stop()

	signalErrors, rollupErrors := sender.countErrors(t, server, soakDatabase), sender.countRollupErrors(t, server, soakDatabase)
	t.Logf("seed %d: %d items of each signal, %d unacknowledged requests\nfaults: %v\nresult: %+v, rollup: %+v",
		*soakSeed, sender.roundCount*itemsPerRequest, len(sender.unacknowledged), faultCounts, signalErrors, rollupErrors)
	assert.Equal(t, exactlyOnce, signalErrors)
	assert.Zero(t, rollupErrors)
	assert.Less(t, len(sender.unacknowledged), sender.roundCount, "most requests should be acknowledged")
	if len(s.servers) > 1 {
		for _, table := range []string{"spans", "logs", "metric_points"} {
			assert.Equal(t, len(s.servers), server.QueryInt(t, "SELECT uniqExact(_shard_num) FROM "+soakDatabase+"."+table), table)
		}
	}
}

func (s *soak) forEachProxy(apply func(*faultproxy.Proxy)) {
	for _, proxy := range s.proxies {
		apply(proxy)
	}
}

func (s *soak) sleepBetween(minDuration, maxDuration time.Duration) {
	time.Sleep(minDuration + time.Duration(s.random.Int64N(int64(maxDuration-minDuration))))
}

func (s *soak) sleepBetweenFaults() { s.sleepBetween(200*time.Millisecond, 1200*time.Millisecond) }

func (s *soak) killCollector() {
	s.collector.Kill()
	s.collector.Restart()
}

// listTimedFaults returns the faults that are injected at random times. The proxies inject others into single inserts.
func (s *soak) listTimedFaults() map[string]func() {
	buildOutage := func(duringOutage func()) func() {
		return func() {
			s.forEachProxy((*faultproxy.Proxy).StopListening)
			s.sleepBetweenFaults()
			duringOutage()
			s.forEachProxy((*faultproxy.Proxy).StartListening)
		}
	}
	faults := map[string]func(){
		"connection resets": func() { s.forEachProxy((*faultproxy.Proxy).CloseConnections) },
		"overloads": func() {
			s.forEachProxy(func(proxy *faultproxy.Proxy) { proxy.RejectInserts(2, "", proto.ErrTooManyParts, "Too many parts") })
		},
		"outages":                          buildOutage(func() {}),
		"collector kills":                  s.killCollector,
		"collector kills during an outage": buildOutage(s.killCollector),
		"collector kills during startup": func() {
			s.collector.Kill()
			s.collector.Launch()
			s.sleepBetween(10*time.Millisecond, 200*time.Millisecond)
			s.collector.Terminate(syscall.SIGKILL)
			s.collector.Restart()
		},
	}
	for index, server := range s.servers {
		faults[fmt.Sprintf("server %d kills", index+1)] = func() {
			require.NoError(s.t, server.Kill())
			require.NoError(s.t, server.Restart(s.t.Context()))
		}
	}
	return faults
}

func (s *soak) countProxyFaults() map[string]int {
	counts := map[string]int{}
	s.forEachProxy(func(proxy *faultproxy.Proxy) {
		c := proxy.Counts()
		counts["closed connections"] += c.ClosedConnections
		counts["dropped replies"] += c.Dropped
		counts["stalled replies"] += c.Stalled
		counts["failed inserts"] += c.Failed
		counts["rejected inserts"] += c.Rejected
		counts["truncated inserts"] += c.Truncated
	})
	return counts
}

// injectFaults returns the count of each fault, once soakTime has passed and none is zero.
func (s *soak) injectFaults() map[string]int {
	s.forEachProxy(func(proxy *faultproxy.Proxy) {
		proxy.InjectRandomFaults(*soakSeed, faultproxy.Probabilities{Drop: 0.15, Stall: 0.02, Fail: 0.05, Truncate: 0.05})
		proxy.StallReplies(1, "")
	})
	faults, counts := s.listTimedFaults(), map[string]int{}
	names := slices.Sorted(maps.Keys(faults))
	for start := time.Now(); ; {
		s.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		for _, name := range names {
			s.sleepBetweenFaults()
			faults[name]()
			counts[name]++
		}
		maps.Copy(counts, s.countProxyFaults())
		if time.Since(start) > *soakTime && slices.Min(slices.Collect(maps.Values(counts))) > 0 {
			return counts
		}
		require.Less(s.t, time.Since(start), *soakTime+deliveryTimeout, "some faults were never injected: %v", counts)
	}
}
