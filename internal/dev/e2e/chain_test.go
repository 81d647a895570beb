package e2e

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func TestShippedChainSurvivesAnOutageOfEachHop(t *testing.T) {
	t.Parallel()
	server, proxy := startOutage(t)
	database := chtest.NewDatabaseName(t)
	gateway := startGateway(t, proxy.Addr(), database)
	agent := startShippedConfig(t, "agent.yaml", "GATEWAY_ADDR="+gateway.grpcAddr)
	sender := newRoundSender(t, agent.httpAddr)
	requireDelivered := func() {
		agent.WaitDrained()
		gateway.WaitDrained()
		require.Equal(t, exactlyOnce, sender.countErrors(t, server, database))
	}

	t.Log("ClickHouse is unavailable at startup")
	sender.sendRounds(t, 5)
	gateway.WaitForLog("connection refused")
	gateway.requireHealthy(t)
	proxy.StartListening()
	requireDelivered()

	t.Log("the agent is killed during a gateway outage")
	gateway.Stop()
	sender.sendRounds(t, 5)
	agent.WaitForLog("Will retry")
	agent.requireHealthy(t)
	agent.Kill()
	gateway.Restart()
	agent.Restart()
	requireDelivered()

	t.Log("the gateway is killed during a ClickHouse outage")
	proxy.StopListening()
	sender.sendRounds(t, 5)
	gateway.WaitForLog("connection refused")
	gateway.requireHealthy(t)
	agent.Stop()
	gateway.Kill()
	gateway.Restart()
	gateway.requireHealthy(t)
	agent.Restart()
	proxy.StartListening()
	requireDelivered()

	t.Log("a request exceeds gRPC's default limit of 4 MiB")
	largeLogs := plog.NewLogs()
	largeLogs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Body().SetStr(strings.Repeat("x", 6<<20))
	require.NoError(t, sender.SendWithRetry(t.Context(), otlptest.LogsRequest(largeLogs)))
	waitForQueryResult(t, server, "SELECT max(length(body)) FROM "+database+".logs", strconv.Itoa(6<<20))
	assert.NotContains(t, agent.Log(), "Dropping data")
}
