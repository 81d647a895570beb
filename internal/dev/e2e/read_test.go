package e2e

import (
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// readHarness is a collector that has stored traces under the tenant acme, which only the user ann may read.
type readHarness struct{ database, otlpAddr, apiAddr, storageAddr string }

func startReadHarness(t *testing.T, traces []ptrace.Traces) readHarness {
	h, server := readHarness{chtest.NewDatabaseName(t), collectortest.FindFreeAddr(t), collectortest.FindFreeAddr(t), collectortest.FindFreeAddr(t)}, chtest.SharedServer(t)
	collectortest.Start(t, fmt.Sprintf(`
extensions:
  basic_auth: {htpasswd: {inline: "ann:pw\nbob:pw"}}
  typehouse_query:
    clickhouse: {endpoint: %q, database: %s}
    http: {endpoint: %q, auth: {authenticator: basic_auth}}
    grpc: {endpoint: %q, auth: {authenticator: basic_auth}}
    tenants: {ann: [acme]}
receivers:
  otlp: {protocols: {grpc: {endpoint: %q}}}
exporters:
  typehouse: {endpoint: %[1]q, database: %[2]s, tenant: acme}
service:
  extensions: [basic_auth, typehouse_query]
  pipelines:
    traces: {receivers: [otlp], exporters: [typehouse]}
`, server.Addr(), h.database, h.apiAddr, h.storageAddr, h.otlpAddr))
	sender, err := otlptest.NewGRPCSender(h.otlpAddr)
	require.NoError(t, err)
	defer func() { require.NoError(t, sender.Close()) }()
	requests := otlptest.Data{Traces: traces}.Requests()
	for _, request := range requests {
		require.NoError(t, sender.Send(t.Context(), request))
	}
	waitForItems(t, server, h.database, requests)
	return h
}

func getBody(t *testing.T, url string, expectedStatus int) []byte {
	t.Helper()
	response, err := http.Get(url)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, expectedStatus, response.StatusCode, "%s: %.500s", url, body)
	return body
}

func forEachSpan(traces []ptrace.Traces, visit func(pcommon.Resource, ptrace.Span)) {
	for _, td := range traces {
		for _, rs := range td.ResourceSpans().All() {
			for _, ss := range rs.ScopeSpans().All() {
				for _, span := range ss.Spans().All() {
					visit(rs.Resource(), span)
				}
			}
		}
	}
}

func TestEachTraceIsReadableByID(t *testing.T) {
	t.Parallel()
	inputs := map[string][]ptrace.Traces{
		"generated": {otlptest.FullTraces(), otlptest.RandomTraces(rand.New(rand.NewPCG(5, 6))), workload.New(1, workload.Options{}).Traces(300)},
	}
	files, err := filepath.Glob(os.Getenv(filesEnv))
	require.NoError(t, err)
	for _, file := range files {
		data, err := otlptest.ReadFile(file)
		require.NoError(t, err)
		if len(data.Traces) > 0 {
			inputs[file] = data.Traces
		}
	}
	for name, sent := range inputs {
		t.Run(name, func(t *testing.T) {
			h, ids := startReadHarness(t, sent), map[pcommon.TraceID]bool{}
			buildURL := func(credentials string, id pcommon.TraceID) string {
				return fmt.Sprintf("http://%s@%s/api/v1/traces/%x", credentials, h.apiAddr, id[:])
			}
			forEachSpan(sent, func(_ pcommon.Resource, span ptrace.Span) { ids[span.TraceID()] = true })
			var actual []ptrace.Traces
			for id := range ids {
				if actual == nil {
					getBody(t, buildURL("bob:pw", id), http.StatusNotFound)
					getBody(t, buildURL("ann:wrong", id), http.StatusUnauthorized)
				}
				td, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(getBody(t, buildURL("ann:pw", id), http.StatusOK))
				require.NoError(t, err)
				forEachSpan([]ptrace.Traces{td}, func(_ pcommon.Resource, span ptrace.Span) { require.Equal(t, id, span.TraceID()) })
				actual = append(actual, td)
			}
			require.NoError(t, otlptest.DiffTraces(sent, actual))
			t.Logf("%d traces", len(ids))
		})
	}
}
