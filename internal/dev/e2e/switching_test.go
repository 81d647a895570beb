package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// Unlike TestDocumentedConfigsAreValid, this test does not complete a fragment. It replaces only
// the addresses and the database.
func TestSwitchingSamplesAreCompleteAndStart(t *testing.T) {
	samples := findCodeBlocks(readDocPages(t)[projectRoot+"/docs/switching.md"], "yaml")
	require.NotEmpty(t, samples)
	for i, sample := range samples {
		t.Run(fmt.Sprint("sample ", i+1), func(t *testing.T) {
			server, database, httpAddr := chtest.SharedServer(t), chtest.NewDatabaseName(t), collectortest.FindFreeAddr(t)
			for original, replacement := range map[string]string{
				"localhost:9000": server.Addr(),
				"database: otel": "database: " + database,
				"grpc: {}":       fmt.Sprintf("grpc: {endpoint: %q}", collectortest.FindFreeAddr(t)),
				"http: {}":       fmt.Sprintf("http: {endpoint: %q}", httpAddr),
			} {
				require.Contains(t, sample, original)
				sample = strings.ReplaceAll(sample, original, replacement)
			}
			collectortest.Start(t, sample)
			generator, sender := workload.New(1, workload.Options{}), otlptest.NewHTTPSender(httpAddr)
			defer func() { require.NoError(t, sender.Close()) }()
			requests := []otlptest.Request{otlptest.TracesRequest(generator.Traces(10)), otlptest.MetricsRequest(generator.Metrics(10)), otlptest.LogsRequest(generator.Logs(10))}
			for _, request := range requests {
				require.NoError(t, sender.Send(t.Context(), request))
			}
			waitForItems(t, server, database, requests)
			waitForQueryResult(t, server, "SELECT count() FROM "+database+".otel_logs", "10")
		})
	}
}
