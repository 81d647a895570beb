package differential

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/typehouse/typehouse/exporter"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// The examples come from the contrib module version in go.mod. Only the address and password are
// replaced, with those of the test server.
func TestContribExampleConfigsStart(t *testing.T) {
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-m", "-f", "{{.Dir}}",
		"github.com/open-telemetry/opentelemetry-collector-contrib/exporter/clickhouseexporter").Output()
	require.NoError(t, err)
	readModuleFile := func(name string) string {
		text, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), name))
		require.NoError(t, err)
		return string(text)
	}
	examples := []string{readModuleFile("example/otel-collector-config.yml")}
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(readModuleFile("README.md"), -1) {
		examples = append(examples, block[1])
	}
	server := chtest.Start(t, devserver.Options{})
	addressPattern, startedCount := regexp.MustCompile(`\b(127\.0\.0\.1|localhost|clickhouse):9000`), 0
	for _, example := range examples {
		var document struct{ Exporters map[string]yaml.Node }
		require.NoError(t, yaml.Unmarshal([]byte(example), &document))
		for _, node := range document.Exporters {
			section, err := yaml.Marshal(&node)
			require.NoError(t, err)
			cfg, err := loadConfig(t, typehouseFactory, addressPattern.ReplaceAllString(string(section), server.Addr()))
			if !addressPattern.Match(section) {
				t.Logf("Skipping an example whose endpoint is a placeholder. Config load error: %v", err)
				continue
			}
			require.NoError(t, err, example)
			typehouseConfig := cfg.(*exporter.Config)
			typehouseConfig.Password = ""
			exportData(t, typehouseFactory, typehouseConfig, generateWorkload(1, 10))
			view := typehouseConfig.DatabaseName() + "." + typehouseConfig.Layout().Views.Logs
			require.Equal(t, 10, server.QueryInt(t, "SELECT count() FROM "+view), example)
			server.Exec(t, "TRUNCATE TABLE "+typehouseConfig.DatabaseName()+".logs")
			startedCount++
		}
	}
	require.GreaterOrEqual(t, startedCount, 3)
}
