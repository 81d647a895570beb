package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

// queueDirectory is relative to the collector's working directory.
const queueDirectory = "queue"

// Exporter keys, in flow YAML, that select where the queue is stored.
const (
	directoryQueueKeys = "wal: {directory: " + queueDirectory + "}"
	extensionQueueKeys = "sending_queue: {storage: file_storage}"
)

// queueForm is a kind of storage for the write-ahead log.
type queueForm struct {
	isExtension bool
	// dataFilePattern matches the files in queueDirectory that contain requests.
	dataFilePattern string
}

var queueForms = map[string]queueForm{
	"directory":    {dataFilePattern: "*/*.wal"},
	"file_storage": {isExtension: true, dataFilePattern: "exporter_typehouse__*"},
}

// formatKeys returns the exporter keys that select f, with sendingQueueKeys under sending_queue.
func (f queueForm) formatKeys(sendingQueueKeys string) string {
	if f.isExtension {
		return "sending_queue: {storage: file_storage, " + sendingQueueKeys + "}"
	}
	return directoryQueueKeys + ", sending_queue: {" + sendingQueueKeys + "}"
}

// buildConfig returns a config with a pipeline for each signal. exporterKeys is flow YAML.
// The file_storage extension is declared only if exporterKeys refers to it.
func buildConfig(grpcAddr, httpAddr, exporterKeys string) string {
	var extensionConfig, extensionID string
	if strings.Contains(exporterKeys, "file_storage") {
		extensionConfig, extensionID = "file_storage: {directory: '${env:QUEUE_DIR:-"+queueDirectory+"}', create_directory: true}", "file_storage"
	}
	return fmt.Sprintf(`
extensions: {%s}
receivers:
  otlp: {protocols: {grpc: {endpoint: %q}, http: {endpoint: %q}}}
exporters:
  typehouse: {%s}
service:
  extensions: [%s]
  pipelines:
    traces: {receivers: [otlp], exporters: [typehouse]}
    metrics: {receivers: [otlp], exporters: [typehouse]}
    logs: {receivers: [otlp], exporters: [typehouse]}
`, extensionConfig, grpcAddr, httpAddr, exporterKeys, extensionID)
}

// otlpCollector is a collector with an OTLP receiver.
type otlpCollector struct {
	*collectortest.Collector
	// healthAddr is set only for a shipped config.
	grpcAddr, httpAddr, healthAddr string
}

func formatExporterKeys(endpoint, database, otherKeys string) string {
	return fmt.Sprintf("endpoint: %q, database: %s, %s", endpoint, database, otherKeys)
}

// startCollector runs the config of buildConfig.
func startCollector(t *testing.T, endpoint, database, otherKeys string, env ...string) *otlpCollector {
	c := &otlpCollector{grpcAddr: collectortest.FindFreeAddr(t), httpAddr: collectortest.FindFreeAddr(t)}
	c.Collector = collectortest.Start(t, buildConfig(c.grpcAddr, c.httpAddr, formatExporterKeys(endpoint, database, otherKeys)), env...)
	return c
}

// startShippedConfig runs a file of docs/configs unchanged. QUEUE_DIR defaults to queueDirectory.
func startShippedConfig(t *testing.T, fileName string, env ...string) *otlpCollector {
	c := &otlpCollector{grpcAddr: collectortest.FindFreeAddr(t), httpAddr: collectortest.FindFreeAddr(t), healthAddr: collectortest.FindFreeAddr(t)}
	c.Collector = collectortest.Start(t, readDocsFile(t, "configs/"+fileName), append([]string{
		"OTLP_GRPC_ADDR=" + c.grpcAddr, "OTLP_HTTP_ADDR=" + c.httpAddr, "HEALTH_ADDR=" + c.healthAddr, "QUEUE_DIR=" + queueDirectory,
	}, env...)...)
	return c
}

func startGateway(t *testing.T, endpoint, database string, env ...string) *otlpCollector {
	return startShippedConfig(t, "gateway.yaml", append(env, "CLICKHOUSE_ADDR="+endpoint, "CLICKHOUSE_DATABASE="+database)...)
}

// globQueue returns the paths in queueDirectory that match pattern.
func (c *otlpCollector) globQueue(t *testing.T, pattern string) []string {
	paths, err := filepath.Glob(filepath.Join(c.Dir(), queueDirectory, pattern))
	require.NoError(t, err)
	return paths
}

func (c *otlpCollector) requireHealthy(t *testing.T) {
	t.Helper()
	response, err := http.Get("http://" + c.healthAddr + "/")
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	require.Equal(t, http.StatusOK, response.StatusCode)
}

// startOutage returns the shared server, and a proxy to it that refuses connections until StartListening.
func startOutage(t *testing.T) (*chtest.Server, *faultproxy.Proxy) {
	server := chtest.SharedServer(t)
	proxy := faultproxy.Start(t, server.Addr())
	proxy.StopListening()
	return server, proxy
}

// readDocsFile reads path, which is relative to the docs directory.
func readDocsFile(t *testing.T, path string) string {
	text, err := os.ReadFile(filepath.Join(projectRoot, "docs", path))
	require.NoError(t, err)
	return string(text)
}
