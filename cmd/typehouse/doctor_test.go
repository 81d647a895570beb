package main

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// runReport runs a command with --json, and decodes its standard output.
func runReport[T any](t *testing.T, args ...string) (report T, err error) {
	t.Helper()
	var out bytes.Buffer
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs(append(args, "--json"))
	err = root.ExecuteContext(t.Context())
	require.NoError(t, json.Unmarshal(out.Bytes(), &report), "%v: %s", err, &out)
	return report, err
}

const pipelinesOverride = "yaml:service: {pipelines: {traces/a: {receivers: [otlp], exporters: [typehouse]}, logs: {exporters: [typehouse]}, metrics: {exporters: [debug]}}}"

// runDoctor merges exporterKeys, which is flow YAML, into the config. It returns "status: message -> fix" lines by check.
func (h *harness) runDoctor(exporterKeys string) (map[string]string, error) {
	report, err := runReport[diagnosis](h.t, "doctor", "--config", h.configPath, "--config", pipelinesOverride,
		"--config", "yaml:exporters: {typehouse: {timeout: 10s, "+exporterKeys+"}}")
	linesByCheck := map[string]string{}
	for _, f := range report.Findings {
		linesByCheck[f.Check] += fmt.Sprintf("%s: %s -> %s\n", f.Status, f.Message, f.Fix)
		assert.Equal(h.t, f.Status != checkPassed, f.Fix != "", "%+v", f)
	}
	return linesByCheck, err
}

func TestDoctorNamesEachFix(t *testing.T) {
	t.Parallel()
	server := chtest.Start(t, devserver.Options{UsersXML: `<users>
		<viewer><password>secret-1</password><grants><query>GRANT SELECT ON *.*</query></grants></viewer>
		<writer><password>secret-2</password><grants><query>GRANT INSERT ON *.*</query></grants></writer></users>`})
	h := newHarnessWithServer(t, server)
	expectFinding := func(exporterKeys, check, pattern string) {
		t.Helper()
		lines, err := h.runDoctor(exporterKeys)
		assert.Regexp(t, pattern, lines[check], "%s: %v", exporterKeys, lines)
		assert.Equal(t, strings.HasPrefix(pattern, "failed"), err != nil, "%s: %v", exporterKeys, lines)
		assert.NotContains(t, fmt.Sprint(lines), "secret-")
	}
	expectFinding("", "schema", "warning: The database .* does not exist.* -> .*start the collector")
	expectFinding("create_schema: false", "schema", "failed: .* -> .*typehouse schema up")
	expectFinding("username: writer, password: secret-2", "grants", "failed: writer lacks CREATE TABLE .* -> GRANT CREATE TABLE ON")

	collector := h.startCollector()
	collector.sendAllSignals("old", timestampDaysAgo(2), "ann")
	expectFinding("", "traces", "warning: the newest row is 4[789]h")
	collector.sendAllSignals("future", timestampDaysAgo(-2), "ann")
	expectFinding("", "logs", "warning: rows have times up to .*\nwarning: the newest row is 4[789]h")
	h.runSQL("TRUNCATE db.spans")
	expectFinding("", "traces", "warning: no rows are stored")
	h.runSQL("TRUNCATE db.logs")
	collector.sendAllSignals("new", timestampDaysAgo(0), "ann")
	lines, err := h.runDoctor("")
	require.NoError(t, err)
	assert.NotRegexp(t, "warning:|failed:", fmt.Sprint(lines))
	assert.Contains(t, lines, "logs")
	assert.NotContains(t, lines, "metrics", "no metrics pipeline has the exporter")

	expectFinding("ttl: 30d", "config", "failed: .*\\s*.*720h")
	expectFinding(fmt.Sprintf("endpoint: '127.0.0.1:%d'", chtest.FindFreePort(t)), "connection", "failed: .* -> check that ClickHouse is running")
	expectFinding("username: viewer, password: secret-wrong", "connection", "failed: (?s:.*) -> check username and password")
	expectFinding("username: viewer, password: secret-1", "grants", "failed: viewer lacks INSERT .* -> GRANT INSERT ON")
	expectFinding("username: writer, password: secret-2, create_schema: false", "grants", "warning: writer lacks SELECT")
	expectFinding("cold_storage: {policy: nope, volume: v, after_days: 1}", "storage policy", `failed: the server has no policy "nope" -> .*"default"`)
	expectFinding("cold_storage: {policy: default, volume: v, after_days: 1}", "storage policy", `failed: .* no volume "v" -> .*"default"`)
	expectFinding("sending_queue: {enabled: true, storage: file_storage}", "queue", "failed: .* -> add file_storage to service::extensions")
	expectFinding("sending_queue: {enabled: true}, wal: {directory: "+h.configPath+"/wal}", "queue", "failed: .* is not writable.* -> set wal::directory")

	root := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(root, "other"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(root, "other", "01900000-0000-7000-8000-000000000000.wal"), make([]byte, 2048), 0o600))
	expectFinding("sending_queue: {enabled: true}, wal: {directory: "+root+"}", "queue", "warning: .*other holds 2.0 KiB.* another exporter")

	h.runSQL("ALTER TABLE db.logs DROP COLUMN event_name")
	expectFinding("", "schema", "failed: .*lacks the column event_name .* -> add it back")
	report, err := runReport[diagnosis](t, "doctor", "--config", h.configPath)
	require.ErrorIs(t, err, errCheckFailed)
	assert.Equal(t, "no pipeline exports to typehouse", report.Findings[0].Message)
}

func TestStatusNamesMissingDatabaseAndBrokenView(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	out := h.mustRunCommand("status")
	assert.Contains(t, out, "The database "+h.database+" does not exist")
	assert.NotContains(t, out, "No drift")
	_, err := h.runCommand("status", "--check")
	require.ErrorIs(t, err, errIncomplete)

	h.mustRunCommand("up")
	report, err := runReport[map[string][]schemaStatus](t, "schema", "status", "--check", "--config", h.configPath)
	require.NoError(t, err)
	assert.True(t, report["nodes"][0].IsComplete)

	h.runSQL("CREATE TABLE db.dropped (n UInt8) ENGINE = Memory")
	h.runSQL("DROP TABLE db.otel_metrics_sum")
	h.runSQL("CREATE VIEW db.otel_metrics_sum AS (SELECT n FROM db.dropped) COMMENT 'typehouse'")
	h.runSQL("DROP TABLE db.dropped")
	out, err = h.runCommand("status")
	require.ErrorIs(t, err, errDrift)
	assert.Contains(t, out, "`otel_metrics_sum` cannot be read")
}

func TestVersionIsReported(t *testing.T) {
	report, err := runReport[map[string]string](t, "version")
	require.NoError(t, err)
	assert.Equal(t, resolveVersion(), report["version"])
	assert.Regexp(t, `^go1\.`, report["go"])
}
