package e2e

import (
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// agentChain is the shipped agent, which forwards to the shipped gateway.
type agentChain struct {
	server         *chtest.Server
	database       string
	agent, gateway *otlpCollector
	sender         *roundSender
}

func startAgentChain(t *testing.T, agentEnv ...string) *agentChain {
	c := &agentChain{server: chtest.SharedServer(t), database: chtest.NewDatabaseName(t)}
	c.gateway = startGateway(t, c.server.Addr(), c.database)
	c.agent = startShippedConfig(t, "agent.yaml", append(agentEnv, "GATEWAY_ADDR="+c.gateway.grpcAddr)...)
	c.sender = newRoundSender(t, c.agent.httpAddr)
	return c
}

// assertErrorsAtMost drains both queues. limit is in requests for each signal.
func (c *agentChain) assertErrorsAtMost(t *testing.T, limit deliveryErrors) {
	t.Helper()
	c.agent.WaitDrained()
	c.gateway.WaitDrained()
	for signal, counts := range c.sender.countErrors(t, c.server, c.database) {
		assert.LessOrEqual(t, counts.Lost, limit.Lost*itemsPerRequest, "lost %s", signal)
		assert.LessOrEqual(t, counts.Duplicated, limit.Duplicated*itemsPerRequest, "duplicated %s", signal)
	}
}

func TestAgentKilledUnderLoadDuplicatesAtMostOneRequest(t *testing.T) {
	t.Parallel()
	const killCount = 3
	c := startAgentChain(t)
	stopLoad := c.sender.startLoad(t, loadInterval)
	for range killCount {
		time.Sleep(300 * time.Millisecond)
		c.agent.Kill()
		c.agent.Restart()
	}
	stopLoad()
	c.assertErrorsAtMost(t, deliveryErrors{Duplicated: killCount})
}

func TestAgentRestartedDuringAnOutageLosesNothing(t *testing.T) {
	t.Parallel()
	c := startAgentChain(t)
	c.gateway.Stop()
	c.sender.sendRounds(t, backlogRounds)
	c.agent.Reload()
	c.agent.Restart()
	c.agent.Kill()
	c.gateway.Restart()
	c.agent.Restart()
	c.assertErrorsAtMost(t, deliveryErrors{})

	// An interrupted startup can lose the requests that were in flight, so their number is the bound.
	// It is one, except that a consumer can take a few more while the exporter shuts down.
	matches := regexp.MustCompile(`Fetching items left for dispatch.*"numberOfItems": (\d+)`).FindAllStringSubmatch(c.agent.Log(), -1)
	require.NotEmpty(t, matches)
	for _, match := range matches {
		inFlightCount, err := strconv.Atoi(match[1])
		require.NoError(t, err)
		assert.Less(t, inFlightCount, backlogRounds/4)
	}
}

func TestAgentInterruptedDuringStartupLosesAtMostOneRequest(t *testing.T) {
	t.Parallel()
	c := startAgentChain(t)
	c.gateway.Stop()
	c.sender.sendRounds(t, backlogRounds)
	c.agent.Stop()
	interruptionCount := interruptStartups(c.agent.Collector)
	c.gateway.Restart()
	c.agent.Restart()
	c.assertErrorsAtMost(t, deliveryErrors{Lost: interruptionCount})
}

// This is the recovery procedure in docs/deploy.md for a queue file that crashes the agent at startup.
func TestAgentRecoversAfterRemovingOneQueueFile(t *testing.T) {
	t.Parallel()
	const roundCount = 5
	c := startAgentChain(t)
	c.gateway.Stop()
	c.sender.sendRounds(t, roundCount)
	c.agent.Stop()
	require.NoError(t, os.Remove(c.agent.globQueue(t, "exporter_otlp_grpc__traces")[0]))
	c.gateway.Restart()
	c.agent.Restart()
	c.sender.sendRounds(t, 1)
	c.agent.WaitDrained()
	c.gateway.WaitDrained()
	assert.Equal(t, buildTraceLoss(roundCount*itemsPerRequest), c.sender.countErrors(t, c.server, c.database))
}
