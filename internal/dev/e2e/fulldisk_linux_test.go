package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

const volumeSizeBytes = 96 << 20

// sendUntilRejected sends rounds until each signal has been rejected, and returns the rejected requests.
func (s *roundSender) sendUntilRejected(t *testing.T) (rejected []otlptest.Request) {
	const maxRounds = 100
	isSignalRejected := map[otlptest.Signal]bool{}
	for lastRound := s.roundCount + maxRounds; len(isSignalRejected) < len(signals); s.roundCount++ {
		require.Less(t, s.roundCount, lastRound, "a full disk should cause rejections")
		for _, request := range buildRound(s.roundCount) {
			if err := s.Send(t.Context(), request); err != nil {
				require.True(t, isRejected(err), "expected a retryable status, actual: %v", err)
				rejected, isSignalRejected[request.Signal] = append(rejected, request), true
			}
		}
	}
	return rejected
}

func TestGatewayWithAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	volume := collectortest.MountVolume(t, volumeSizeBytes)
	server, proxy := startOutage(t)
	database := chtest.NewDatabaseName(t)
	gateway := startGateway(t, proxy.Addr(), database, "QUEUE_DIR="+volume.Path)
	sender := newRoundSender(t, gateway.httpAddr)
	sender.sendRounds(t, backlogRounds)
	volume.Fill()
	rejected := sender.sendUntilRejected(t)
	gateway.Kill()

	volume.Fill()
	gateway.Restart()
	require.NoError(t, sender.Close())
	rejected = append(rejected, sender.sendUntilRejected(t)...)
	gateway.requireHealthy(t)

	// The filler file stays: draining must need no free space, and must free some for the retries.
	proxy.StartListening()
	gateway.WaitDrained()
	for _, request := range rejected {
		require.NoError(t, sender.Send(t.Context(), request))
	}
	gateway.WaitDrained()
	assert.Equal(t, exactlyOnce, sender.countErrors(t, server, database))
}

func TestFileStorageWithAFullDiskLosesNothing(t *testing.T) {
	t.Parallel()
	volume := collectortest.MountVolume(t, volumeSizeBytes)
	server, proxy := startOutage(t)
	database := chtest.NewDatabaseName(t)
	collector := startCollector(t, proxy.Addr(), database, extensionQueueKeys, "QUEUE_DIR="+volume.Path)
	sender := newRoundSender(t, collector.httpAddr)
	sender.sendRounds(t, backlogRounds)
	volume.Fill()
	rejected := sender.sendUntilRejected(t)
	collector.Kill()

	volume.Fill()
	proxy.StartListening()
	collector.Restart()
	volume.Free()
	for _, request := range rejected {
		require.NoError(t, sender.SendWithRetry(t.Context(), request))
	}
	collector.WaitDrained()
	assert.Equal(t, exactlyOnce, sender.countErrors(t, server, database))
}

func TestAgentRestartedWithAFullDiskLosesAtMostOneRequest(t *testing.T) {
	t.Parallel()
	volume := collectortest.MountVolume(t, volumeSizeBytes)
	c := startAgentChain(t, "QUEUE_DIR="+volume.Path)
	c.gateway.Stop()
	c.sender.sendRounds(t, backlogRounds)
	volume.Fill()
	rejected := c.sender.sendUntilRejected(t)
	c.agent.Stop()
	c.gateway.Restart()
	c.agent.Restart()
	c.agent.WaitDrained()
	for _, request := range rejected {
		require.NoError(t, c.sender.SendWithRetry(t.Context(), request))
	}
	c.assertErrorsAtMost(t, deliveryErrors{Lost: 1})
}
