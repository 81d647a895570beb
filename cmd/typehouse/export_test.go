package main

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/export"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// runRootCommand returns the standard output of a top-level command.
func (h *harness) runRootCommand(args ...string) (string, error) {
	var stdout bytes.Buffer
	root := newRootCommand()
	root.SetIn(strings.NewReader(""))
	root.SetOut(&stdout)
	root.SetErr(h.t.Output())
	root.SetArgs(append(args, "--config", h.configPath))
	err := root.ExecuteContext(h.t.Context())
	return stdout.String(), err
}

func (h *harness) mustRunRootCommand(args ...string) string {
	h.t.Helper()
	stdout, err := h.runRootCommand(args...)
	require.NoError(h.t, err)
	return stdout
}

// newSingleTenantHarness returns a harness whose exporter has no tenant source, and stores data.
func newSingleTenantHarness(t *testing.T, data otlptest.Data) *harness {
	h := newHarness(t)
	text, err := os.ReadFile(h.configPath)
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(h.configPath, bytes.Replace(text, []byte("from_resource: tenant"), nil, 1), 0o600))
	c := h.startCollector()
	for _, td := range data.Traces {
		require.NoError(t, c.traces.ConsumeTraces(t.Context(), td))
	}
	for _, md := range data.Metrics {
		require.NoError(t, c.metrics.ConsumeMetrics(t.Context(), md))
	}
	for _, ld := range data.Logs {
		require.NoError(t, c.logs.ConsumeLogs(t.Context(), ld))
	}
	return h
}

func requireExportRoundTrip(t *testing.T, data otlptest.Data) {
	source, lines := newSingleTenantHarness(t, data), ""
	for signal := range export.Signals {
		lines += source.mustRunRootCommand("export", "--signal", signal)
	}
	for line := range strings.Lines(lines) {
		require.LessOrEqual(t, len(line), export.MaxLineBytes)
	}
	path := filepath.Join(t.TempDir(), "export.jsonl")
	require.NoError(t, os.WriteFile(path, []byte(lines), 0o600))
	exported, err := otlptest.ReadFile(path)
	require.NoError(t, err)

	restored := newSingleTenantHarness(t, exported)
	r := reader.New(restored.openConn(), restored.database)
	td, err := r.ReadTraces(t.Context(), "")
	require.NoError(t, err)
	md, err := r.ReadMetrics(t.Context(), "")
	require.NoError(t, err)
	ld, err := r.ReadLogs(t.Context(), "")
	require.NoError(t, err)
	assert.NoError(t, otlptest.DiffTraces(data.Traces, append(data.Traces[:0:0], td)))
	assert.NoError(t, otlptest.DiffMetrics(data.Metrics, append(data.Metrics[:0:0], md)))
	assert.NoError(t, otlptest.DiffLogs(data.Logs, append(data.Logs[:0:0], ld)))
}

func TestExportRoundTrips(t *testing.T) {
	t.Parallel()
	var data otlptest.Data
	data.Traces, data.Metrics, data.Logs = append(data.Traces, otlptest.FullTraces()), append(data.Metrics, otlptest.FullMetrics()), append(data.Logs, otlptest.FullLogs())
	// Escaping makes these records exceed MaxLineBytes together, although they are one chunk.
	largeLogs := otlptest.FullLogs()
	resource := largeLogs.ResourceLogs().At(0)
	resource.Resource().Attributes().PutStr("padding", strings.Repeat("\x01", 60_000))
	for i := range 4 {
		duplicate := largeLogs.ResourceLogs().AppendEmpty()
		resource.CopyTo(duplicate)
		duplicate.Resource().Attributes().PutInt("instance", int64(i))
	}
	data.Logs = append(data.Logs, largeLogs)
	requireExportRoundTrip(t, data)
}

// clearNaNPayloads replaces the generator's special NaNs with math.NaN, because OTLP/JSON has only one NaN.
func clearNaNPayloads[T any](t *testing.T, request otlptest.Request, unmarshal func([]byte) (T, error)) T {
	for _, bits := range []uint64{0x7ff0000000000002, 0xfff8dead0000beef} {
		request.Body = bytes.ReplaceAll(request.Body, binary.LittleEndian.AppendUint64(nil, bits), binary.LittleEndian.AppendUint64(nil, math.Float64bits(math.NaN())))
	}
	data, err := unmarshal(request.Body)
	require.NoError(t, err)
	return data
}

func TestExportOfRandomDataRoundTrips(t *testing.T) {
	t.Parallel()
	var data otlptest.Data
	r := rand.New(rand.NewPCG(1, 0))
	for range 4 {
		data.Traces = append(data.Traces, clearNaNPayloads(t, otlptest.TracesRequest(otlptest.RandomTraces(r)), new(ptrace.ProtoUnmarshaler).UnmarshalTraces))
		data.Metrics = append(data.Metrics, clearNaNPayloads(t, otlptest.MetricsRequest(otlptest.RandomMetrics(r)), new(pmetric.ProtoUnmarshaler).UnmarshalMetrics))
		data.Logs = append(data.Logs, clearNaNPayloads(t, otlptest.LogsRequest(otlptest.RandomLogs(r)), new(plog.ProtoUnmarshaler).UnmarshalLogs))
	}
	requireExportRoundTrip(t, data)
}

func TestExportOfFilesRoundTrips(t *testing.T) {
	paths, err := filepath.Glob(os.Getenv("TYPEHOUSE_TEST_FILES"))
	require.NoError(t, err)
	if len(paths) == 0 {
		t.Skip("TYPEHOUSE_TEST_FILES matches no file")
	}
	for _, path := range paths {
		t.Run(path, func(t *testing.T) {
			t.Parallel()
			data, err := otlptest.ReadFile(path)
			require.NoError(t, err)
			requireExportRoundTrip(t, data)
		})
	}
}

func TestExportSeparatesTenantsAndFilters(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	h.startCollector().sendAllSignals("recent", timestampDaysAgo(0), "ann", "bob").sendAllSignals("earlier", timestampDaysAgo(3), "ann")
	for signal := range export.Signals {
		_, err := h.runRootCommand("export", "--signal", signal)
		assert.ErrorContains(t, err, "--tenant-attribute")
		lines := h.mustRunRootCommand("export", "--signal", signal, "--tenant", "ann", "--from", timestampDaysAgo(1).AsTime().Format("2006-01-02"))
		assert.Contains(t, lines, "recent")
		assert.NotRegexp(t, "earlier|bob", lines)
		assert.Contains(t, h.mustRunRootCommand("export", "--signal", signal, "--tenant-attribute", "owner"), `{"key":"owner","value":{"stringValue":"bob"}}`)
		assert.Empty(t, h.mustRunRootCommand("export", "--signal", signal, "--service", "absent"))
	}
}
