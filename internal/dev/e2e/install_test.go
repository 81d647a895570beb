//go:build install

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/mod/module"
	"golang.org/x/mod/zip"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

const modulePath = "github.com/typehouse/typehouse"

func runCommand(t *testing.T, dir string, env []string, command ...string) string {
	cmd := exec.CommandContext(t.Context(), command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%v: %s", command, output)
	return strings.TrimSpace(string(output))
}

// serveFromGit serves HEAD as the tag version of a local repository, and returns the environment that selects
// it.
func serveFromGit(t *testing.T, root, version string) []string {
	repository := t.TempDir()
	runCommand(t, repository, nil, "git", "clone", "--bare", root, ".")
	runCommand(t, repository, nil, "git", "tag", version)
	return []string{
		"GOPRIVATE=" + modulePath, "GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + repository + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
	}
}

// serveFromArchive serves HEAD as a module zip from a file:// proxy, and returns the environment that selects
// it.
func serveFromArchive(t *testing.T, root, version string) []string {
	proxy := t.TempDir()
	dir := filepath.Join(proxy, modulePath, "@v")
	require.NoError(t, os.MkdirAll(dir, 0o700))
	archive, err := os.Create(filepath.Join(dir, version+".zip"))
	require.NoError(t, err)
	require.NoError(t, zip.CreateFromVCS(archive, module.Version{Path: modulePath, Version: version}, root, "HEAD", ""))
	require.NoError(t, archive.Close())
	for name, text := range map[string]string{
		"list": version, version + ".info": fmt.Sprintf(`{"Version":%q}`, version), version + ".mod": runCommand(t, root, nil, "git", "show", "HEAD:go.mod"),
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text+"\n"), 0o600))
	}
	return []string{"GOPROXY=file://" + proxy + "," + runCommand(t, root, nil, "go", "env", "GOPROXY"), "GONOSUMDB=" + modulePath}
}

func TestInstallFromOutside(t *testing.T) {
	root, err := filepath.Abs(projectRoot)
	require.NoError(t, err)
	manifest := findCodeBlocks(readDocPages(t)[projectRoot+"/README.md"], "yaml")[0]
	for name, serve := range map[string]func(*testing.T, string, string) []string{"git": serveFromGit, "archive": serveFromArchive} {
		t.Run(name, func(t *testing.T) {
			// The module cache never refreshes a version, so each run uses a unique one.
			version, dir := fmt.Sprintf("v0.1.0-%s.%d", name, time.Now().Unix()), t.TempDir()
			env := append(serve(t, root, version), "GOBIN="+dir)
			require.NoError(t, os.WriteFile(filepath.Join(dir, "manifest.yaml"), []byte(strings.Replace(manifest, "v0.1.0", version, 1)), 0o600))
			// Compiling separately from ocb shares the build cache with the other tests.
			runCommand(t, dir, env, filepath.Join(root, "bin", "builder"), "--config", "manifest.yaml", "--skip-compilation")
			sourceDirectory := filepath.Join(dir, "otelcol")
			runCommand(t, sourceDirectory, env, "go", "build", "-o", "otelcol", ".")
			// Only the exporter's dependencies are checked, because the Collector's internal telemetry adds AWS packages to
			// every binary.
			assert.NotRegexp(t, `aws|kafka|franz-go|jaeger`, runCommand(t, sourceDirectory, env, "go", "list", "-deps", modulePath+"/exporter"))

			server, database, httpAddr := chtest.SharedServer(t), chtest.NewDatabaseName(t), collectortest.FindFreeAddr(t)
			config := buildConfig(collectortest.FindFreeAddr(t), httpAddr, fmt.Sprintf("endpoint: %q, database: %s", server.Addr(), database))
			collectortest.StartBinary(t, filepath.Join(sourceDirectory, "otelcol"), config)
			generator, sender := workload.New(1, workload.Options{}), otlptest.NewHTTPSender(httpAddr)
			defer func() { require.NoError(t, sender.Close()) }()
			var data otlptest.Data
			data.Traces, data.Metrics = append(data.Traces, generator.Traces(500)), append(data.Metrics, generator.Metrics(500))
			for _, request := range data.Requests() {
				require.NoError(t, sender.Send(t.Context(), request))
			}
			waitForItems(t, server, database, data.Requests())
			require.NoError(t, diffStoredData(t, server, database, data))

			runCommand(t, dir, env, "go", "install", modulePath+"/cmd/typehouse@"+version)
			assert.Contains(t, runCommand(t, dir, nil, "./typehouse", "--version"), version)
			assert.Contains(t, runCommand(t, dir, nil, "./typehouse", "schema", "status", "--dsn", server.Addr()+"/"+database), "applied")
		})
	}
}
