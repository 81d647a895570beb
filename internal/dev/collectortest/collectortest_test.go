package collectortest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

const forwarderConfig = `
receivers:
  otlp: {protocols: {http: {endpoint: "${env:RECEIVER_ADDR}"}}}
exporters:
  otlp_grpc: {endpoint: "${env:EXPORTER_ADDR}", tls: {insecure: true}}
service:
  pipelines:
    traces: {receivers: [otlp], exporters: [otlp_grpc]}
`

func TestLifecycle(t *testing.T) {
	addr := FindFreeAddr(t)
	c := Start(t, forwarderConfig, "RECEIVER_ADDR="+addr, "EXPORTER_ADDR="+FindFreeAddr(t))
	other := Start(t, forwarderConfig, "RECEIVER_ADDR="+FindFreeAddr(t), "EXPORTER_ADDR="+FindFreeAddr(t))

	sender := otlptest.NewHTTPSender(addr)
	defer sender.Close()
	request := otlptest.TracesRequest(workload.New(1, workload.Options{}).Traces(10))
	require.NoError(t, sender.Send(t.Context(), request))
	assert.Contains(t, c.Metrics(), "otelcol_receiver_accepted_spans{")
	assert.NotContains(t, other.Metrics(), "otelcol_receiver_accepted_spans{")

	pid := c.PID()
	c.Kill()
	assert.False(t, c.IsRunning())
	require.ErrorIs(t, sender.Send(t.Context(), request), otlptest.ErrRetryable)
	assert.NotContains(t, c.Log(), "Shutdown complete")

	c.Restart()
	assert.NotEqual(t, pid, c.PID())
	c.Stop()
	c.WaitForLog("Shutdown complete")
	assert.Equal(t, 2, strings.Count(c.Log(), "Everything is ready"))
}

func TestRequireStartFailureReturnsOutput(t *testing.T) {
	assert.Contains(t, RequireStartFailure(t, forwarderConfig+"no_such_key: 1\n"), "no_such_key")
}
