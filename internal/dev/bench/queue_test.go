package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func TestQueueFlagsRenderExporterConfig(t *testing.T) {
	const (
		walDisabled = `wal: {enabled: false}`
		walDefault  = `wal: {directory: /run/queue}`
		fileStorage = `sending_queue: {storage: file_storage}`
	)
	for _, test := range []struct {
		variant  *variant
		args     string
		override queueMode
		expected string
	}{
		{typehouse, "-queue memory", "", walDisabled},
		{typehouse, "-queue disk", "", walDefault},
		{typehouse, "-defaults", "", walDefault},
		{typehouse, "", queueWAL, walDefault},
		{typehouse, "", queueWALFsync, `wal: {directory: /run/queue, fsync: always}`},
		{typehouse, "", queueFileStorage, fileStorage},
		{typehouse, "-defaults", queueSynchronous, ""},
		{contrib, "-queue memory", "", ""},
		{contrib, "-queue disk", "", fileStorage},
		{contrib, "-defaults -queue disk", "", ""},
	} {
		t.Run(fmt.Sprint(test.variant.name, " ", test.args, " ", test.override), func(t *testing.T) {
			s := parseScenario(t, strings.Fields(test.args)...)
			s.queueOverride = test.override
			config, err := (&testbed{variant: test.variant, scenario: s}).buildConfig(&harness{}, "/run")
			require.NoError(t, err)
			// Batch 0 omits the batching keys, which do not depend on the queue mode.
			config.Server, config.Batch = "tcp://server", 0
			var rendered strings.Builder
			require.NoError(t, templates.ExecuteTemplate(&rendered, "collector.yaml.tmpl", config))

			_, exporters, _ := strings.Cut(rendered.String(), "\nexporters:")
			exporters, _, _ = strings.Cut(exporters, "\nextensions:")
			assert.YAMLEq(t, fmt.Sprintf(`%s: {endpoint: "tcp://server", database: otel, %s}`, test.variant.exporter, test.expected), exporters)
		})
	}
}

func TestCollectorCommandOverridesStateDirectory(t *testing.T) {
	inheritedDirectory, runDirectory := t.TempDir(), t.TempDir()
	t.Setenv("STATE_DIRECTORY", inheritedDirectory)
	stateDirectory, err := prepareStateDirectory(runDirectory, queueWAL)
	require.NoError(t, err)
	environment := newCollectorCommand("collector", "collector.yaml", stateDirectory).Environ()
	assert.Contains(t, environment, "STATE_DIRECTORY="+runDirectory)
	assert.NotContains(t, environment, "STATE_DIRECTORY="+inheritedDirectory)
}

func TestSynchronousStateDirectoryIsNotWritable(t *testing.T) {
	runDirectory := t.TempDir()
	stateDirectory, err := prepareStateDirectory(runDirectory, queueSynchronous)
	require.NoError(t, err)
	assert.Equal(t, runDirectory, filepath.Dir(stateDirectory))
	assert.ErrorContains(t, os.MkdirAll(filepath.Join(stateDirectory, "typehouse"), 0o700), "not a directory")
}

func TestExpandQueueScenarios(t *testing.T) {
	for args, expected := range map[string][]string{
		"":                         {"traces 10", "traces 8000", "metrics 10", "metrics 8000", "logs 10", "logs 8000"},
		"-signal logs":             {"logs 10", "logs 8000"},
		"-signal logs -request 50": {"logs 50"},
	} {
		scenarios, err := expandQueueScenarios(parseScenario(t, strings.Fields(args)...))
		require.NoError(t, err)
		var actual []string
		for _, s := range scenarios {
			actual = append(actual, fmt.Sprint(s.signal, " ", s.requestSize))
		}
		assert.Equal(t, expected, actual, args)
	}
	_, err := expandQueueScenarios(parseScenario(t, "-signal", "profiles"))
	assert.ErrorContains(t, err, `-signal "profiles"`)
}

func TestSynchronousScenarioLimitsItemCount(t *testing.T) {
	for _, test := range []struct {
		args                           string
		senderCount, expectedItemCount int
	}{
		{"-request 10", 1, 3000},
		{"-request 10", 64, 192_000},
		{"-request 8000", 64, 960_000},
		{"-request 10 -items 1000000", 1, 3000},
		{"-request 10 -items 500", 64, 500},
	} {
		s := newSynchronousScenario(parseScenario(t, strings.Fields(test.args)...), test.senderCount)
		assert.Equal(t, test.expectedItemCount, s.computeItemCount(), test.args)
		assert.Equal(t, test.senderCount, s.senderCount)
	}
}

func TestFormatCPURowReportsMedianRangeAndOverhead(t *testing.T) {
	s := scenario{signal: otlptest.Logs, requestSize: 10}
	results := map[queueMode][]result{
		queueMemory:   {{collectorCPU: 9, serverCPU: 6}, {collectorCPU: 4, serverCPU: 6}, {collectorCPU: 3, serverCPU: 5}},
		queueWAL:      {{collectorCPU: 5, serverCPU: 6}, {collectorCPU: 4, serverCPU: 6}},
		queueWALFsync: {{collectorCPU: 7, serverCPU: 6}},
	}
	assert.Equal(t, []string{"logs", "10", "memory", "4.00 (3.00–9.00)", "6.00 (5.00–6.00)", "10.00 (8.00–15.00)", "-", "-"},
		formatCPURow(s, queueMemory, results))
	assert.Equal(t, []string{"10.50 (10.00–11.00)", "+5.0%", "met"}, formatCPURow(s, queueWAL, results)[5:])
	assert.Equal(t, []string{"+30.0%", "-"}, formatCPURow(s, queueWALFsync, results)[6:])

	results[queueWAL] = []result{{collectorCPU: 5.1, serverCPU: 6}}
	assert.Equal(t, []string{"+11.0%", "MISSED"}, formatCPURow(s, queueWAL, results)[6:])
}
