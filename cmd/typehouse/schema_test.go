package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// splitStatements returns the statements of script, each with its preceding comments.
func splitStatements(script string) []string {
	statements := strings.Split(script, ";\n")
	return statements[:len(statements)-1]
}

func (h *harness) execScript(script string) {
	for _, statement := range splitStatements(script) {
		h.server.Exec(h.t, statement)
	}
}

func TestVersion(t *testing.T) {
	version = "1.2.3"
	t.Cleanup(func() { version = "" })
	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs([]string{"--version"})
	require.NoError(t, root.Execute())
	assert.Equal(t, "typehouse version 1.2.3\n", out.String())
}

func TestStatusWithDSN(t *testing.T) {
	h := newHarness(t, "retention_days: {rollup: 400}", "logs_table_name: custom", "metrics_tables: {gauge: {name: z}, sum: {name: a}}",
		"promoted_attributes: [{key: k, type: int}]")
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	out, err := runSchemaCommand(t, "status", "--dsn", "tcp://"+h.endpoint+"/"+h.database)
	require.NoError(t, err, out)
	assert.Regexp(t, `(?s)tables +applied.*rollup_view +applied.*promoted_attributes +applied.*contrib_views +applied.*logs +1 .*No drift`, out)

	_, err = runSchemaCommand(t, "status", "--dsn", "tcp://nobody:hunter2@"+h.endpoint)
	require.ErrorContains(t, err, h.endpoint)
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestPrintedSQLCreatesAndDropsSchema(t *testing.T) {
	t.Setenv(dsnVariable, "")
	h := newHarness(t, "create_schema: false")
	script, err := runSchemaCommand(t, "sql", "--database", h.database)
	require.NoError(t, err)
	assert.Contains(t, script, "-- DROP TABLE IF EXISTS `"+h.database+"`.`spans`")
	h.execScript(script)

	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	assert.Equal(t, buildExpectedRetentions("ann:0", "ann:0", "ann:0", "", "ann:0"), h.queryRetentions())
	assert.Contains(t, h.mustRunCommand("status"), "No drift")
	assert.Contains(t, h.mustRunCommand("up"), "nothing to do")

	h.execScript(h.mustRunCommand("sql", "--backward"))
	assert.Empty(t, h.listTables())
}

func TestConfigResolutionMatchesCollector(t *testing.T) {
	t.Setenv(dsnVariable, "tcp://ann:hunter2@127.0.0.1:1/from_dsn")
	t.Setenv("EU_DATABASE", "from_env")
	config := filepath.Join(t.TempDir(), "collector.yaml")
	require.NoError(t, os.WriteFile(config, []byte("exporters:\r\n  debug:\r\n  typehouse: {endpoint: 127.0.0.1:1}\r\n"+
		"  typehouse/eu:\r\n    endpoint: 127.0.0.1:1\r\n    database: ${EU_DATABASE}\r\n"), 0o600))
	for expected, args := range map[string][]string{
		"`from_dsn`":  {},
		"`from_flag`": {"--dsn", "127.0.0.1:1/from_flag"},
		"`from_env`":  {"--config", config, "--exporter", "typehouse/eu"},
		"`merged`":    {"--config", config, "--config", "yaml:exporters::typehouse::database: merged", "--exporter", "typehouse"},
	} {
		out, err := runSchemaCommand(t, append(args, "sql")...)
		require.NoError(t, err)
		assert.Contains(t, out, "CREATE DATABASE IF NOT EXISTS "+expected)
	}
	for expected, args := range map[string][]string{
		"typehouse, typehouse/eu": {"sql", "--config", config},
		"no such component":       {"sql", "--config", "yaml:exporters::debug:"},
		"databse":                 {"sql", "--config", "yaml:exporters::typehouse: {endpoint: 127.0.0.1:1, databse: x}"},
		"pass --config":           {"retention"},
		"meta_views":              {"down"},
		"unknown command":         {"stats"},
	} {
		_, err := runSchemaCommand(t, args...)
		assert.ErrorContains(t, err, expected)
	}
}

func TestOnlyYesConfirms(t *testing.T) {
	for input, expected := range map[string]error{"y\n": nil, " YES\r\n": nil, "\n": errDeclined, "no\n": errDeclined, "": errDeclined} {
		cmd := newRootCommand()
		cmd.SetContext(t.Context())
		cmd.SetIn(strings.NewReader(input))
		cmd.SetErr(t.Output())
		assert.Equal(t, expected, promptForConfirmation(cmd, "Rows will be deleted."), "%q", input)
	}
}

func TestUpAndDown(t *testing.T) {
	h := newHarness(t, "retention_days: {rollup: 400}")
	assert.Regexp(t, `tables +pending`, h.mustRunCommand("status"))
	assert.Contains(t, h.mustRunCommand("up", "--dry-run"), "CREATE TABLE")
	assert.Contains(t, h.mustRunCommand("down", "meta_views"), "nothing to do")
	require.Empty(t, h.listTables())

	assert.Contains(t, h.mustRunCommand("up"), "applied rollup_view")
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann")
	assert.Regexp(t, `(?s)tables +applied.*cold_storage +off.*spans +1 +\d+.*meta tables use \d`, h.mustRunCommand("status"))
	_, err := h.runCommand("up", "cold_storage")
	assert.ErrorContains(t, err, "is disabled in the config")

	digestBefore := h.computeDigest()
	assert.Contains(t, h.mustRunCommand("down", "tables", "--dry-run"), "DROP TABLE")
	_, err = h.runCommand("down", "tables")
	assert.ErrorContains(t, err, "--yes")
	assert.Equal(t, digestBefore, h.computeDigest())
	assert.Regexp(t, `meta_views +applied`, h.mustRunCommand("status"))

	// A DSN does not enable the rollup, but its view must still be dropped.
	h.runSQL("CREATE TABLE db.custom (x UInt8) ORDER BY x")
	out, err := runSchemaCommand(t, "down", "tables", "--yes", "--dsn", h.endpoint+"/"+h.database)
	require.NoError(t, err)
	assert.Regexp(t, `(?s)reversed rollup_view.*reversed meta_views.*reversed tables`, out)
	assert.Equal(t, "custom", h.listTables())
	assert.Contains(t, h.mustRunCommand("down", "tables"), "nothing to do")
}

func TestStatusDistinguishesHarmfulFromHarmlessDrift(t *testing.T) {
	h := newHarness(t)
	h.mustRunCommand("up")
	h.runSQL("ALTER TABLE db.spans ADD COLUMN note String, DROP INDEX by_duration")
	h.runSQL("INSERT INTO db.schema_migrations VALUES (999, 'future', 'applied', 0, now())")
	assert.Regexp(t, `(?s)extra column note String.*lacks the index by_duration.*999 future`, h.mustRunCommand("status"))
	_, err := h.runCommand("down", "tables", "--yes")
	assert.ErrorContains(t, err, "later release")

	h.runSQL("ALTER TABLE db.spans DROP COLUMN trace_state, MODIFY COLUMN kind Int64")
	h.runSQL("DROP TABLE db.metric_meta_mv")
	out, err := h.runCommand("status")
	assert.ErrorIs(t, err, errDrift)
	assert.Regexp(t, `(?s)lacks the column trace_state.*column kind .* is Int64.*metric_meta_mv. is missing`, out)
}

func TestMetaViewsAreReversedAndReappliedDuringInserts(t *testing.T) {
	h := newHarness(t)
	metaReader := reader.New(h.openConn(), h.database)
	requireNameCount := func(expectedCount int) {
		t.Helper()
		names, err := metaReader.ListMetricNames(t.Context(), reader.MetaFilter{Tenants: []string{"ann"}})
		require.NoError(t, err)
		require.Len(t, names, expectedCount)
		values, err := metaReader.ListTagValues(t.Context(), reader.MetaFilter{Tenants: []string{"ann"}}, "host")
		require.NoError(t, err)
		require.Len(t, values, expectedCount)
	}
	stop := h.startCollector().sendAllSignals("before", timestampDaysAgo(0), "ann").startSendingPoints("ann")
	h.mustRunCommand("down", "Meta-Views")
	sentCount := stop()

	restarted := h.startCollector().sendAllSignals("missed", timestampDaysAgo(0), "ann")
	assert.Regexp(t, `meta_views +reversed`, h.mustRunCommand("status"))
	assert.Equal(t, "0", h.runSQL("SELECT count() FROM db.metric_meta WHERE metric_name = 'missed'"))
	requireNameCount(sentCount + 2)

	stop = restarted.startSendingPoints("bob")
	h.mustRunCommand("up")
	laterCount := stop()
	requireNameCount(sentCount + 2)
	for _, table := range []string{"metric_points", "metric_meta", "metric_meta_values"} {
		assert.Equal(t, fmt.Sprint(sentCount+2+laterCount), h.runSQL("SELECT uniqExact(tenant, metric_name) FROM db."+table), table)
	}
	assert.Equal(t, fmt.Sprint(sentCount+2+laterCount), h.runSQL("SELECT count() FROM db.metric_points"))
}
