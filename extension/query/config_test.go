package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestConfig(t *testing.T) {
	const connectionYAML = "clickhouse: {endpoint: localhost}"
	config := createDefaultConfig().(*Config)
	require.NoError(t, loadConfig(t, config, connectionYAML))
	assert.Equal(t, "localhost:4380", config.HTTP.NetAddr.Endpoint)
	assert.False(t, config.GRPC.HasValue())
	require.NoError(t, loadConfig(t, config, connectionYAML, "grpc:"))
	assert.Equal(t, "localhost:17271", config.GRPC.Get().NetAddr.Endpoint)
	for yaml, expectedMessage := range map[string]string{
		"roles: {Admin: [ann]}": "Admin", "limits: {max_answer_mib: 0}": "max_answer_mib", "limits: {max_memory_mib: -1}": "max_memory_mib",
		"limits: {timeout: 1h}": "write_timeout", `tenants: {"": [a]}`: "tenants",
	} {
		assert.ErrorContains(t, loadConfig(t, createDefaultConfig(), connectionYAML, yaml), expectedMessage)
	}
}
