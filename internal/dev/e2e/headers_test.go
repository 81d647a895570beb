package e2e

import (
	"encoding/base64"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

const authenticatedConfig = `
extensions:
  file_storage: {directory: queue, create_directory: true}
  basic_auth: {htpasswd: {inline: "%s:%s"}}
receivers:
  otlp: {protocols: {http: {endpoint: %q, include_metadata: true, auth: {authenticator: basic_auth}}}}
exporters:
  typehouse: {tenant: {from_auth: username}, %s}
service:
  extensions: [file_storage, basic_auth]
  pipelines:
    traces: {receivers: [otlp], exporters: [typehouse]}
    metrics: {receivers: [otlp], exporters: [typehouse]}
    logs: {receivers: [otlp], exporters: [typehouse]}
`

func TestQueueFilesContainNoRequestHeaders(t *testing.T) {
	t.Parallel()
	const tenant, password, token = "tenant-ann", "password-of-ann", "token-of-ann"
	credentials := base64.StdEncoding.EncodeToString([]byte(tenant + ":" + password))
	for name, form := range queueForms {
		t.Run(name, func(t *testing.T) {
			server, proxy := startOutage(t)
			database, collector := chtest.NewDatabaseName(t), &otlpCollector{httpAddr: collectortest.FindFreeAddr(t)}
			collector.Collector = collectortest.Start(t,
				fmt.Sprintf(authenticatedConfig, tenant, password, collector.httpAddr, formatExporterKeys(proxy.Addr(), database, form.formatKeys(""))))
			sender := newRoundSender(t, collector.httpAddr)
			sender.Header.Set("Authorization", "Basic "+credentials)
			sender.Header.Set("X-Api-Token", token)
			sender.sendRounds(t, 1)
			collector.Kill()

			paths := collector.globQueue(t, form.dataFilePattern)
			require.Len(t, paths, len(signals))
			for _, path := range paths {
				content, err := os.ReadFile(path)
				require.NoError(t, err)
				text := strings.ToLower(string(content))
				require.True(t, strings.Contains(text, tenant), "%s should contain uncompressed rows", path)
				for _, secret := range []string{password, credentials, token, "authorization", "x-api-token"} {
					assert.False(t, strings.Contains(text, strings.ToLower(secret)), "%s contains %s", path, secret)
				}
			}

			proxy.StartListening()
			collector.Restart()
			collector.WaitDrained()
			assert.Equal(t, fmt.Sprintf("%s\t%d", tenant, len(signals)*itemsPerRequest),
				server.QueryText(t, "SELECT tenant, count() FROM merge('"+database+"', '^(spans|logs|metric_points)$') GROUP BY tenant"))
		})
	}
}
