package e2e

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// filesEnv names the variable with a glob of OTLP/JSON files to send in addition to the generated data.
const filesEnv = "TYPEHOUSE_TEST_FILES"

// diffStoredData reads all of database, and returns an error that describes any difference from expected.
func diffStoredData(t *testing.T, server *chtest.Server, database string, expected otlptest.Data) error {
	target, err := (&chclient.Config{Endpoint: configopaque.String(server.Addr())}).Resolve(t.Context())
	require.NoError(t, err)
	conn, err := target.Open(context.Background())
	require.NoError(t, err)
	defer func() { require.NoError(t, conn.Close()) }()
	r := reader.New(conn, database)
	td, err := r.ReadTraces(t.Context(), "")
	require.NoError(t, err)
	md, err := r.ReadMetrics(t.Context(), "")
	require.NoError(t, err)
	ld, err := r.ReadLogs(t.Context(), "")
	require.NoError(t, err)
	return errors.Join(otlptest.DiffTraces(expected.Traces, []ptrace.Traces{td}),
		otlptest.DiffMetrics(expected.Metrics, []pmetric.Metrics{md}), otlptest.DiffLogs(expected.Logs, []plog.Logs{ld}))
}

// waitForItems waits until database contains at least as many items as requests.
func waitForItems(t *testing.T, server *chtest.Server, database string, requests []otlptest.Request) {
	itemCount := 0
	for _, request := range requests {
		itemCount += request.Items
	}
	query := fmt.Sprintf("SELECT count() >= %d FROM merge('%s', '^(spans|logs|metric_(points|.*histograms|summaries))$')", itemCount, database)
	waitForQueryResult(t, server, query, "1")
}

func TestSentDataRoundTrips(t *testing.T) {
	r, generator := rand.New(rand.NewPCG(5, 6)), workload.New(1, workload.Options{})
	inputs := map[string]otlptest.Data{"generated": {
		Traces:  []ptrace.Traces{otlptest.FullTraces(), otlptest.RandomTraces(r), generator.Traces(3000)},
		Metrics: []pmetric.Metrics{otlptest.FullMetrics(), otlptest.RandomMetrics(r), generator.Metrics(3000)},
		Logs:    []plog.Logs{otlptest.FullLogs(), otlptest.RandomLogs(r), generator.Logs(3000)},
	}}
	if pattern := os.Getenv(filesEnv); pattern != "" {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files, "%s matches no file", filesEnv)
		for _, file := range files {
			inputs[file], err = otlptest.ReadFile(file)
			require.NoError(t, err)
		}
	}
	server := chtest.SharedServer(t)
	for name, data := range inputs {
		for _, transport := range []string{"grpc", "http"} {
			t.Run(name+" over "+transport, func(t *testing.T) {
				database, grpcAddr, httpAddr := chtest.NewDatabaseName(t), collectortest.FindFreeAddr(t), collectortest.FindFreeAddr(t)
				collectortest.Start(t, buildConfig(grpcAddr, httpAddr, fmt.Sprintf("endpoint: %q, database: %s", server.Addr(), database)))
				sender := otlptest.NewHTTPSender(httpAddr)
				if transport == "grpc" {
					var err error
					sender, err = otlptest.NewGRPCSender(grpcAddr)
					require.NoError(t, err)
				}
				defer func() { require.NoError(t, sender.Close()) }()
				requests := data.Requests()
				for _, request := range requests {
					require.NoError(t, sender.Send(t.Context(), request))
				}
				waitForItems(t, server, database, requests)
				require.NoError(t, diffStoredData(t, server, database, data))
			})
		}
	}
}

func TestInvalidConfigFailsStartup(t *testing.T) {
	for keys, expectedText := range map[string]string{
		"endpoint: 'tcp://u:hunter2@127.0.0.1:1', databse: x":             "databse",
		"endpoint: 'tcp://u:hunter2@127.0.0.1:1', timeout: soon":          "timeout",
		"endpoint: 'ftp://u:hunter2@127.0.0.1:1'":                         "endpoint",
		"endpoint: 'tcp://u:hunter2@127.0.0.1:1', tls: {ca_file: absent}": "tls",
	} {
		output := collectortest.RequireStartFailure(t, buildConfig(collectortest.FindFreeAddr(t), collectortest.FindFreeAddr(t), keys))
		assert.Contains(t, output, expectedText)
		assert.NotContains(t, output, "hunter2")
	}
}
