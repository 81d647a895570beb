// Package collectortest runs the built collector for end-to-end tests.
//
// The go test cache does not track the collector's sources, so run such tests with
// -count=1, as `make test` does.
package collectortest

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// telemetryConfig is the collector's default internal telemetry config with a different port. A
// test's YAML is merged over it.
const telemetryConfig = `service:
  telemetry:
    metrics:
      readers:
        - pull:
            exporter:
              prometheus:
                host: 127.0.0.1
                port: %d
                without_scope_info: true
                without_type_suffix: true
                without_units: true
`

const (
	waitTimeout  = 90 * time.Second
	pollInterval = 20 * time.Millisecond
	// logTailBytes is the length of the collector log suffix that a failed test prints.
	logTailBytes = 16 << 10
)

var buildOnce = sync.OnceValues(func() (string, error) {
	var output strings.Builder
	path, err := devcollector.Build(context.Background(), &output)
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, &output)
	}
	return path, nil
})

// BuildBinary returns the path of the collector, after building it if it is stale.
func BuildBinary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	require.NoError(t, err)
	return path
}

// FindFreeAddr returns a free loopback host:port, for a receiver to listen on.
func FindFreeAddr(t testing.TB) string {
	t.Helper()
	return devserver.FormatLoopbackAddr(chtest.FindFreePort(t))
}

// Collector is a collector process and its configuration. It is killed when the test ends. Only
// the test's goroutine may call its methods.
type Collector struct {
	t           testing.TB
	binary, dir string
	env         []string
	metricsPort int
	processes   []*child.Process
}

// Start runs a collector with the YAML config and returns once it is ready. Each env entry is
// NAME=value. Its working directory is temporary, so relative paths in config are safe. The log
// must stay on stderr at info level or below.
func Start(t testing.TB, config string, env ...string) *Collector {
	t.Helper()
	return StartBinary(t, BuildBinary(t), config, env...)
}

// StartBinary is Start for a collector that the test built itself.
func StartBinary(t testing.TB, binary, config string, env ...string) *Collector {
	t.Helper()
	c := newCollector(t, binary, config, env)
	require.NoError(t, c.TryStart())
	return c
}

// RequireStartFailure requires that the collector exits with an error instead of starting, and returns
// its output.
func RequireStartFailure(t testing.TB, config string, env ...string) string {
	t.Helper()
	c := newCollector(t, BuildBinary(t), config, env)
	require.ErrorIs(t, c.TryStart(), devcollector.ErrExited, "expected a startup failure")
	require.Positive(t, c.currentProcess().ExitCode())
	return c.Log()
}

func newCollector(t testing.TB, binary, config string, env []string) *Collector {
	c := &Collector{t: t, binary: binary, dir: t.TempDir(), env: env, metricsPort: chtest.FindFreePort(t)}
	c.writeFile("telemetry.yaml", fmt.Sprintf(telemetryConfig, c.metricsPort))
	c.Configure(config)
	t.Cleanup(func() {
		for _, process := range c.processes {
			process.Kill()
		}
		if log := c.Log(); t.Failed() {
			t.Logf("tail of the collector log:\n%s", log[max(0, len(log)-logTailBytes):])
		}
	})
	return c
}

func (c *Collector) writeFile(name, content string) {
	require.NoError(c.t, os.WriteFile(filepath.Join(c.dir, name), []byte(content), 0o600))
}

// Launch starts a new process in the same directory, and does not wait until it is ready.
func (c *Collector) Launch() {
	c.t.Helper()
	cmd := exec.Command(c.binary, "--config", "telemetry.yaml", "--config", "config.yaml")
	cmd.Dir = c.dir
	// STATE_DIRECTORY keeps the default write-ahead log out of the user's home directory.
	// METRICS_PORT is read by the configs in docs/configs, which replace telemetry.yaml's reader.
	cmd.Env = slices.Concat(cmd.Environ(), []string{
		"AWS_EC2_METADATA_DISABLED=true", "STATE_DIRECTORY=" + c.dir, "METRICS_PORT=" + strconv.Itoa(c.metricsPort),
	}, c.env)
	proc, err := child.Start(cmd, filepath.Join(c.dir, fmt.Sprintf("run%d.log", len(c.processes))))
	require.NoError(c.t, err)
	c.processes = append(c.processes, proc)
}

// TryStart starts a new process and waits until it is ready. It returns
// devcollector.ErrExited if the process exits first.
func (c *Collector) TryStart() error {
	c.t.Helper()
	c.Launch()
	return devcollector.WaitReady(c.t.Context(), c.currentProcess())
}

func (c *Collector) currentProcess() *child.Process { return c.processes[len(c.processes)-1] }

// Configure replaces the YAML config for the next Restart.
func (c *Collector) Configure(config string) { c.writeFile("config.yaml", config) }

// Dir returns the collector's working directory and its STATE_DIRECTORY.
func (c *Collector) Dir() string { return c.dir }

// PID returns the id of the latest process.
func (c *Collector) PID() int { return c.currentProcess().PID() }

// IsRunning reports whether the latest process is alive.
func (c *Collector) IsRunning() bool { return !c.currentProcess().Exited() }

// Stop sends SIGTERM and requires a clean exit.
func (c *Collector) Stop() {
	c.t.Helper()
	require.NoError(c.t, devcollector.Stop(c.currentProcess()))
}

// Kill sends SIGKILL and waits for the process to exit.
func (c *Collector) Kill() { c.currentProcess().Kill() }

// Terminate sends signal and waits for the process to exit, with any status. A collector
// installs its signal handlers only once it is ready.
func (c *Collector) Terminate(signal syscall.Signal) {
	c.t.Helper()
	c.currentProcess().Signal(signal)
	require.True(c.t, c.currentProcess().Wait(waitTimeout), "the collector did not exit within %s of signal %d", waitTimeout, signal)
}

// Reload sends SIGHUP and waits until the components have restarted.
func (c *Collector) Reload() {
	c.t.Helper()
	process := c.currentProcess()
	countStarts := func() int { return strings.Count(process.Output(), devcollector.ReadyLine) }
	startCount := countStarts()
	process.Signal(syscall.SIGHUP)
	require.Eventually(c.t, func() bool { return countStarts() > startCount }, waitTimeout, pollInterval, "the collector did not reload")
}

// Restart stops the collector if it is running, then starts it in the same directory.
func (c *Collector) Restart() {
	c.t.Helper()
	if c.IsRunning() {
		c.Stop()
	}
	require.NoError(c.t, c.TryStart())
}

// Log returns the concatenated output of all processes.
func (c *Collector) Log() string {
	var log strings.Builder
	for _, process := range c.processes {
		log.WriteString(process.Output())
	}
	return log.String()
}

// WaitForLog waits until the latest process has logged text.
func (c *Collector) WaitForLog(text string) {
	c.t.Helper()
	process := c.currentProcess()
	require.Eventually(c.t, func() bool { return strings.Contains(process.Output(), text) },
		waitTimeout, pollInterval, "the collector did not log %q", text)
}

// Metrics returns the collector's internal metrics in the Prometheus text format.
func (c *Collector) Metrics() string {
	c.t.Helper()
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}, Timeout: time.Minute}
	resp, err := client.Get("http://" + devserver.FormatLoopbackAddr(c.metricsPort) + "/metrics")
	require.NoError(c.t, err)
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	require.NoError(c.t, err)
	require.Equal(c.t, http.StatusOK, resp.StatusCode, string(body))
	return string(body)
}

// SumMetric sums the series whose name and labels start with prefix. It fails the test if none matches.
func (c *Collector) SumMetric(prefix string) float64 {
	c.t.Helper()
	sum, seriesCount := 0.0, 0
	for line := range strings.Lines(c.Metrics()) {
		if strings.HasPrefix(line, prefix) {
			value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
			require.NoError(c.t, err)
			sum, seriesCount = sum+value, seriesCount+1
		}
	}
	require.Positive(c.t, seriesCount, "no series starts with %s", prefix)
	return sum
}

// WaitDrained waits until the queues of all exporters are empty.
func (c *Collector) WaitDrained() {
	c.t.Helper()
	for deadline := time.Now().Add(waitTimeout); c.SumMetric("otelcol_exporter_queue_size{") > 0; time.Sleep(5 * pollInterval) {
		require.True(c.t, time.Now().Before(deadline), "the queues did not drain within %s", waitTimeout)
	}
}
