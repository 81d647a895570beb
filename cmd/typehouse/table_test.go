package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

const runsTableDDL = "CREATE TABLE runs (n Int8, _meta Tuple(bucket String, key String)) ENGINE = MergeTree ORDER BY n"

// tableHarness runs table commands with a temporary directory and a dedicated database.
type tableHarness struct {
	t             *testing.T
	dir, database string
	mappings      string
}

func newTableHarness(t *testing.T, files map[string]string) *tableHarness {
	t.Parallel()
	h := &tableHarness{t: t, dir: t.TempDir(), database: chtest.NewDatabaseName(t)}
	for name, content := range files {
		h.writeFile(name, content)
	}
	return h
}

func (h *tableHarness) writeFile(name, content string) string {
	path := filepath.Join(h.dir, name)
	require.NoError(h.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func (h *tableHarness) runCommand(args ...string) (string, error) {
	config := fmt.Sprintf("yaml:extensions::typehouse_replicator: {clickhouse: {endpoint: %q, database: %s}, aws: {endpoint: 'http://127.0.0.1:1', access_key_id: a, secret_access_key: b}, %s}",
		chtest.SharedServer(h.t).Addr(), h.database, h.mappings)
	var output strings.Builder
	root := newRootCommand()
	root.SetOut(&output)
	root.SetArgs(append([]string{"table", "--config", config}, args...))
	err := root.ExecuteContext(h.t.Context())
	return output.String(), err
}

func (h *tableHarness) mustRunCommand(args ...string) string {
	h.t.Helper()
	output, err := h.runCommand(args...)
	require.NoError(h.t, err)
	return output
}

func TestTableInferMergesItsSamples(t *testing.T) {
	h := newTableHarness(t, nil)
	inferredDDL := h.mustRunCommand("infer", "--delimiter", ";", h.writeFile("runs.json", `{"id":1,"at":"2024-01-02T03:04:05Z","it's":["a"],"score":1}`), h.writeFile("more.CSV", "ID;score\n2;0.5\n"))
	for _, line := range []string{"CREATE TABLE `runs`", "`id` Int64,", "`at` DateTime64(9),", "`it's` Array(String),", "`score` Float64,", "ORDER BY `at`;"} {
		assert.Contains(t, inferredDDL, line)
	}
	h.writeFile("runs.sql", inferredDDL)
	h.mappings = "s3: [{bucket: ci, table: runs}]"
	assert.Contains(t, h.mustRunCommand("check", h.dir), "No errors")
	_, err := h.runCommand("infer", filepath.Join(h.dir, "more.CSV"))
	assert.ErrorContains(t, err, "set the delimiter")
}

func TestTableApplyCreatesAndNeverAlters(t *testing.T) {
	otherDatabase := chtest.NewDatabaseName(t)
	h := newTableHarness(t, map[string]string{"a.SQL": "\uFEFF-- runs; it's a comment\r\n" + strings.Replace(runsTableDDL, "CREATE TABLE", "create table if not exists", 1) + ";\r\n" +
		"CREATE TABLE " + otherDatabase + `."odd; name" (s String DEFAULT ';', steps Nested(a Int8)) ENGINE = ReplacingMergeTree() ORDER BY s; -- the end`})
	h.mustRunCommand("check", h.dir)
	require.Equal(t, "0", chtest.SharedServer(t).QueryText(t, "EXISTS DATABASE "+h.database))
	expectedOutput := fmt.Sprintf("Created %s.runs\nCreated %s.odd; name\n", h.database, otherDatabase)
	assert.Equal(t, expectedOutput, h.mustRunCommand("apply", h.dir))
	assert.Equal(t, strings.ReplaceAll(expectedOutput, "Created", "Unchanged"), h.mustRunCommand("apply", h.dir))

	h.writeFile("a.SQL", strings.Replace(runsTableDDL, "n Int8", "n Int8, m String", 1))
	_, err := h.runCommand("apply", h.dir)
	require.ErrorContains(t, err, "differs from the file")
	chtest.SharedServer(t).Exec(t, strings.Split(err.Error(), "\n")[1])
	assert.Contains(t, h.mustRunCommand("apply", h.dir), "Unchanged")

	chtest.SharedServer(t).Exec(t, "ALTER TABLE "+h.database+".runs MODIFY COLUMN m Nullable(String)")
	_, err = h.runCommand("apply", h.dir)
	assert.ErrorContains(t, err, "from Nullable(String) to String can lose data")
}

func TestTableCheckReportsEveryError(t *testing.T) {
	h := newTableHarness(t, map[string]string{
		"a.sql": runsTableDDL, "twice.sql": runsTableDDL, "syntax.sql": "CREATE TABLE (", "drop.sql": "DROP TABLE runs",
		"type.sql":   "CREATE TABLE t (n Intt) ENGINE = MergeTree ORDER BY n",
		"engine.sql": "CREATE TABLE e (n Int8) ENGINE = Memory COMMENT ' ENGINE = MergeTree'",
		"select.sql": "CREATE TABLE s (n Int8) ENGINE = MergeTree ORDER BY n AS SELECT 1 AS n",
	})
	for _, command := range []string{"check", "apply"} {
		_, err := h.runCommand(command, h.dir)
		require.Error(t, err)
		for _, expectedError := range []string{"twice.sql: .*also declared in .*a.sql", "syntax.sql: Syntax error", "drop.sql: only CREATE TABLE", "type.sql: .*Intt", "engine.sql: .*MergeTree family", "select.sql: only"} {
			assert.Regexp(t, expectedError, err.Error())
		}
	}
	assert.Equal(t, "0", chtest.SharedServer(t).QueryText(t, "EXISTS DATABASE "+h.database))
}

func TestTableCheckValidatesTheMappings(t *testing.T) {
	h := newTableHarness(t, map[string]string{"a.sql": runsTableDDL + `; CREATE TABLE bare (n Int8) ENGINE = MergeTree ORDER BY n;
		CREATE TABLE jobs ON CLUSTER c (id String, v UInt64, d UInt8) ENGINE = ReplicatedReplacingMergeTree('/t/{shard}', '{replica}', v, d) ORDER BY id`})
	for mappings, expectedError := range map[string]string{
		"s3: [{bucket: ci, table: bare}]":                                        "ADD COLUMN _meta Tuple(bucket String, key String)",
		"s3: [{bucket: ci, table: rusn}]":                                        "rusn is neither in the files nor on the server",
		"s3: [{bucket: ci, table: runs}, {bucket: ci, table: bare}]":             "s3://ci/ is mapped twice",
		"s3: [{bucket: 's3://ci', table: runs}]":                                 "without s3://",
		"s3: [{bucket: ci, table: runs, format: xml}]":                           "format",
		"s3: [{bucket: ci, table: runs, prefx: a}]":                              "prefx",
		"dynamodb: [{source: jobs, table: runs}]":                                "ReplacingMergeTree(_version, _deleted)",
		"dynamodb: [{source: jobs, table: jobs}, {source: others, table: jobs}]": "cannot also be the target",
		"poll_interval: 30":                                                      "poll_interval",
	} {
		h.mappings = mappings
		_, err := h.runCommand("check", h.dir)
		assert.ErrorContains(t, err, expectedError)
	}
	h.mappings = "s3: [{bucket: ci, table: runs}], dynamodb: [{source: jobs, table: jobs}]"
	assert.Equal(t, "No errors. Tables: 3. Mappings: 2.\n", h.mustRunCommand("check", h.dir))
	assert.Regexp(t, `dynamodb://jobs .* not started +never caught up +0`, h.mustRunCommand("status", "jobs"))
	assert.JSONEq(t, `[{"source":"dynamodb://jobs","table":"`+h.database+`.jobs","progress":"not started","object_count":0,"lag_seconds":null,
		"last_poll_error":"","failure_count":0,"recent_failures":[]}]`, h.mustRunCommand("status", "--json", "jobs"))
}
