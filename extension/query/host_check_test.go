package query

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestLoopbackServerRejectsUnknownHost(t *testing.T) {
	db := newTestDatabase(t).writeFixture(newMarkedFixture("mark"))
	// getStatus connects to a.httpAddr, and uses host only as the value of the Host header.
	getStatus := func(a apiClient, host string) int {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+a.httpAddr+"/api/v1/services", nil)
		require.NoError(t, err)
		request.Host = host
		request.Header.Set(userHeader, "ann")
		response, err := httpClient.Do(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	a := db.startExtension("allowed_hosts: [Proxy.example]")
	for _, host := range []string{"rebound.example", "rebound.example:4380", "localhost.rebound.example", "127.0.0.1.rebound.example"} {
		assert.Equal(t, http.StatusForbidden, getStatus(a, host), host)
	}
	for _, host := range []string{"localhost", "LOCALHOST.:9999", "api.localhost", "127.0.0.1:4380", "[::1]:4380", "[::1]", "proxy.example:443"} {
		assert.Equal(t, http.StatusOK, getStatus(a, host), host)
	}
	assert.Equal(t, http.StatusOK, getStatus(db.startExtension(authYAML), "rebound.example"))
}
