package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

const projectRoot = "../../.."

// readDocPages returns the content of each documentation page, by path.
func readDocPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob(projectRoot + "/docs/*.md")
	require.NoError(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, projectRoot+"/README.md", projectRoot+"/CHANGELOG.md") {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		pages[path] = string(text)
	}
	return pages
}

// findCodeBlocks returns the fenced code blocks of page whose info string equals language.
func findCodeBlocks(page, language string) (blocks []string) {
	for _, match := range regexp.MustCompile("(?ms)^```"+language+"\n(.*?)^```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

func TestDocumentedConfigsAreValid(t *testing.T) {
	var (
		configPattern      = regexp.MustCompile(`(?m)^(receivers|processors|exporters|extensions):`)
		envVariablePattern = regexp.MustCompile(`\$\{env:(\w+)\}`)
		configs            = map[string]string{}
	)
	for path, page := range readDocPages(t) {
		for i, block := range findCodeBlocks(page, "yaml") {
			if configPattern.MatchString(block) && !strings.Contains(block, "gomod:") {
				configs[fmt.Sprintf("%s block %d", filepath.Base(path), i+1)] = block
			}
		}
	}
	files, err := filepath.Glob(projectRoot + "/docs/configs/*.yaml")
	require.NoError(t, err)
	for _, file := range files {
		text, err := os.ReadFile(file)
		require.NoError(t, err)
		configs[filepath.Base(file)] = string(text)
	}
	require.Greater(t, len(configs), len(files))

	for name, config := range configs {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			require.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), []byte(config), 0o600))
			args := []string{"validate", "--config", "config.yaml"}
			if !strings.Contains(config, "pipelines:") { // a fragment, which is merged into a complete config
				args = append([]string{"validate", "--config", "yaml:" + buildConfig("localhost:4317", "localhost:4318", "endpoint: localhost")}, args[1:]...)
			}
			validate := exec.CommandContext(t.Context(), collectortest.BuildBinary(t), args...)
			validate.Dir = dir
			for _, match := range envVariablePattern.FindAllStringSubmatch(config, -1) {
				validate.Env = append(validate.Environ(), match[1]+"=localhost:1")
			}
			output, err := validate.CombinedOutput()
			assert.NoError(t, err, "%s", output)
		})
	}
}

func TestDocumentedSQLRuns(t *testing.T) {
	server, httpAddr := chtest.Start(t, devserver.Options{}), collectortest.FindFreeAddr(t)
	collectortest.Start(t, buildConfig(collectortest.FindFreeAddr(t), httpAddr, fmt.Sprintf("endpoint: %q, database: otel", server.Addr())))
	generator, sender := workload.New(1, workload.Options{}), otlptest.NewHTTPSender(httpAddr)
	defer func() { require.NoError(t, sender.Close()) }()
	requests := []otlptest.Request{otlptest.TracesRequest(generator.Traces(2000)), otlptest.MetricsRequest(generator.Metrics(2000)), otlptest.LogsRequest(generator.Logs(2000))}
	for _, request := range requests {
		require.NoError(t, sender.Send(t.Context(), request))
	}
	waitForItems(t, server, "otel", requests)

	statementCount := 0
	for path, page := range readDocPages(t) {
		for _, block := range findCodeBlocks(page, "sql") {
			for statement := range strings.SplitSeq(block, ";\n") {
				if strings.TrimSpace(statement) != "" {
					_, err := server.Query(t.Context(), statement)
					assert.NoError(t, err, "%s: %s", path, statement)
					statementCount++
				}
			}
		}
	}
	assert.Positive(t, statementCount)
}

func TestDocumentationLinksResolve(t *testing.T) {
	linkPattern := regexp.MustCompile(`\]\(([^):# ]+)(#[^)]*)?\)`)
	for path, page := range readDocPages(t) {
		for _, match := range linkPattern.FindAllStringSubmatch(page, -1) {
			_, err := os.Stat(filepath.Join(filepath.Dir(path), match[1]))
			assert.NoError(t, err, path)
		}
	}
}
