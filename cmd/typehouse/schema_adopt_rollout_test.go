package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func (h *harness) insertLegacyLog(table, body string) {
	h.t.Helper()
	h.runSQL("INSERT INTO db." + table + " (Timestamp, Body) SETTINGS distributed_foreground_insert = 1 VALUES (now(), '" + body + "')")
}

func (h *harness) queryLogBodies() string {
	h.t.Helper()
	return h.runSQL("SELECT arrayStringConcat(arraySort(groupArray(Body)), ' ') FROM db.otel_logs")
}

func TestAdoptRefusesWhileContribWrites(t *testing.T) {
	h := newHarness(t).createLegacyLogsTable("otel_logs")
	lastWrite := h.runSQL("SELECT formatDateTime(modification_time, '%FT%TZ', 'UTC') FROM system.parts WHERE database = '" + h.database + "'")
	h.runSQL("OPTIMIZE TABLE db.otel_logs FINAL")
	expectedMessage := "`otel_logs` was last written at " + lastWrite
	_, err := h.runCommand("adopt", "--yes")
	require.ErrorContains(t, err, expectedMessage)
	assert.Contains(t, h.mustRunCommand("adopt", "--dry-run"), expectedMessage)
	assert.Equal(t, "otel_logs", h.listTables())
	for _, invalid := range []string{"-1s", "9m"} {
		_, err = h.runCommand("adopt", "--min-idle-time="+invalid)
		assert.ErrorContains(t, err, "must be between 0 and 8m")
	}

	h.waitUntilResult("SELECT max(modification_time) < now() - 1 FROM system.parts WHERE database = '"+h.database+"'", "1")
	h.runSQL("OPTIMIZE TABLE db.otel_logs FINAL")
	h.runSQL("ALTER TABLE db.otel_logs UPDATE Body = 'mutated' WHERE 1 SETTINGS mutations_sync = 1")
	h.mustRunCommand("adopt", "--min-idle-time", "1s")
	assert.Equal(t, "mutated", h.queryLogBodies(), "neither a merge nor a mutation counts as a write")
}

func TestAdoptRefusesAliasWritesWithoutQueryLog(t *testing.T) {
	t.Parallel()
	h := newHarnessWithServer(t, chtest.Start(t, devserver.Options{})).createLegacyLogsTable("otel_logs")
	h.mustRunCommand("adopt", "--prepare")
	_, err := h.runCommand("adopt")
	assert.ErrorContains(t, err, "system.query_log")
}

func TestAdoptNamesMaterializedViewsAndRequiresConfirmation(t *testing.T) {
	h := newHarness(t).createLegacyLogsTable("otel_logs")
	otherDatabase := chtest.NewDatabaseName(t)
	h.runSQL("CREATE DATABASE " + otherDatabase)
	h.runSQL("CREATE MATERIALIZED VIEW " + otherDatabase + ".reader ORDER BY Body AS SELECT Body FROM db.otel_logs")
	h.runSQL("CREATE TABLE db.source (Body String) ENGINE = Null")
	h.runSQL("CREATE MATERIALIZED VIEW db.writer TO db.otel_logs AS SELECT Body FROM db.source")
	h.runSQL("CREATE VIEW db.unaffected AS SELECT Body FROM db.otel_logs")
	tablesBefore := h.listTables()

	_, err := h.runCommand("adopt", "--min-idle-time", "0")
	require.ErrorContains(t, err, otherDatabase+".reader selects from")
	assert.ErrorContains(t, err, h.database+".writer writes to")
	assert.ErrorContains(t, err, "--yes")
	assert.NotContains(t, err.Error(), "unaffected")
	assert.Equal(t, tablesBefore, h.listTables())
	assert.Contains(t, h.mustAdopt("--dry-run"), otherDatabase+".reader")

	// The procedure in docs/rollout.md: one materialized view for each exporter.
	h.mustRunCommand("up")
	h.mustRunCommand("adopt", "--prepare")
	h.runSQL("CREATE TABLE db.bodies (Body String) ORDER BY Body")
	h.runSQL("CREATE MATERIALIZED VIEW db.from_contrib TO db.bodies AS SELECT Body FROM db.otel_logs")
	h.insertLegacyLog("otel_logs_from_contrib", "a")
	h.runSQL("ALTER TABLE db.from_contrib MODIFY QUERY SELECT Body FROM db.otel_logs_from_contrib")
	h.runSQL("CREATE MATERIALIZED VIEW db.from_typehouse TO db.bodies AS SELECT body AS Body FROM db.logs")
	h.insertLegacyLog("otel_logs_from_contrib", "b")
	h.mustAdopt("--yes")
	h.insertLegacyLog("otel_logs_from_contrib", "c")
	h.startCollector().sendAllSignals("d", timestampDaysAgo(0), "ann")
	assert.Equal(t, "['a','b','c','d']", h.runSQL("SELECT arraySort(groupArray(Body)) FROM db.bodies"))
	assert.Equal(t, "a b c d old", h.runSQL("SELECT arrayStringConcat(arraySort(groupArray(Body)), ' ') FROM db.unaffected"))
}

// Each iteration runs one more statement of the plan before the simulated interruption.
func TestInterruptedAdoptionKeepsEveryRowAndResumes(t *testing.T) {
	t.Parallel()
	h := newHarness(t).createLegacyLogsTable("otel_logs")
	h.mustRunCommand("up")
	h.mustRunCommand("adopt", "--prepare")
	bodies := []string{"old"}
	interruptAndResume := func(statementCount int, flags ...string) (isComplete bool) {
		statements := splitStatements(h.mustAdopt(append(flags, "--dry-run")...))
		lastIndex := slices.IndexFunc(statements, func(sql string) bool { return strings.HasPrefix(strings.TrimSpace(sql), "OPTIMIZE") }) + 1
		require.Positive(t, lastIndex)
		for _, statement := range statements[:min(statementCount, len(statements))] {
			h.server.Exec(t, statement)
		}
		require.Equal(t, strings.Join(bodies, " "), h.queryLogBodies(), "after %d statements of adopt %v", statementCount, flags)
		bodies = append(bodies, fmt.Sprintf("row%02d", len(bodies)))
		h.insertLegacyLog("otel_logs_from_contrib", bodies[len(bodies)-1])
		if strings.Contains(h.listTables(), "_buffer") {
			for _, otherFlags := range [][]string{{"--prepare"}, {"--prepare", "--undo"}, {"--undo=" + fmt.Sprint(len(flags) == 0)}} {
				_, err := h.runCommand(append([]string{"adopt", "--min-idle-time", "0"}, otherFlags...)...)
				require.ErrorContains(t, err, "was interrupted", otherFlags)
			}
		}
		h.mustAdopt(flags...)
		require.Equal(t, strings.Join(bodies, " "), h.queryLogBodies(), "after resuming at statement %d of adopt %v", statementCount, flags)
		require.NotRegexp(t, "_buffer|_next", h.listTables())
		return statementCount > lastIndex
	}
	for statementCount, isComplete := 1, false; !isComplete; statementCount++ {
		isComplete = interruptAndResume(statementCount)
		require.Equal(t, "0", h.runSQL("SELECT count() FROM db.otel_logs WHERE tenant != ''"), "the view has replaced the placeholder")
		interruptAndResume(statementCount, "--undo")
		require.NotContains(t, h.listTables(), "before_typehouse")
	}
}

func TestPrepareAndItsUndo(t *testing.T) {
	h := newHarness(t)
	_, err := h.runCommand("adopt", "--prepare")
	require.ErrorContains(t, err, "has no table of contrib's exporter")

	h.createLegacyLogsTable("otel_logs").createLegacyLogsTable("otel_logs_from_contrib")
	_, err = h.runCommand("adopt", "--prepare")
	require.ErrorContains(t, err, "`otel_logs_from_contrib` is a MergeTree table")
	h.runSQL("DROP TABLE db.otel_logs_from_contrib")

	h.mustAdopt()
	h.mustRunCommand("adopt", "--prepare")
	h.insertLegacyLog("otel_logs_from_contrib", "switched_back")
	_, err = h.runCommand("adopt", "--prepare", "--undo")
	require.ErrorContains(t, err, "`otel_logs_from_contrib` was last written at")
	_, err = h.writeConfig("logs_table_name: otel_logs_from_contrib").runCommand("adopt")
	require.ErrorContains(t, err, "remove the suffix")

	h.writeConfig().mustAdopt("--prepare", "--undo")
	assert.NotContains(t, h.listTables(), "from_contrib")
	assert.Equal(t, "old switched_back", h.queryLogBodies())
}

func TestAdoptShardedTable(t *testing.T) {
	t.Parallel()
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	const shard = "<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>"
	topology := fmt.Sprintf("<remote_servers><pair>"+shard+shard+"</pair></remote_servers>", ports[0], ports[1])
	h := newHarnessWithServer(t, chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology}))
	secondShard := *h
	secondShard.server = chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology})
	h.endpoint += "," + secondShard.server.Addr()
	h.writeConfig("cluster_name: pair", "migrate_each_node: true")
	nodes := []*harness{h, &secondShard}
	for _, node := range nodes {
		node.createLegacyLogsTable("otel_logs_local")
		node.runSQL("CREATE TABLE db.otel_logs AS db.otel_logs_local ENGINE = Distributed(pair, " + h.database + ", otel_logs_local, rand())")
	}
	h.runSQL("TRUNCATE TABLE db.otel_logs_local")
	secondShard.runSQL("CREATE MATERIALIZED VIEW db.on_second_shard ORDER BY Body AS SELECT Body FROM db.otel_logs_local")
	_, err := h.runCommand("adopt")
	require.ErrorContains(t, err, "`otel_logs` was last written at")
	_, err = h.runCommand("adopt", "--min-idle-time", "0")
	require.ErrorContains(t, err, "on_second_shard")

	h.mustRunCommand("adopt", "--prepare")
	for _, flag := range []string{"--yes", "--undo", "--yes"} {
		commandErr := make(chan error, 1)
		go func() {
			_, err := h.runCommand("adopt", "--min-idle-time", "0", flag)
			commandErr <- err
		}()
		for i := 0; len(commandErr) == 0; i++ {
			require.Equal(t, "old", nodes[i%2].queryLogBodies(), "during adopt %s", flag)
		}
		require.NoError(t, <-commandErr)
	}
	secondShard.insertLegacyLog("otel_logs_from_contrib", "contrib")
	h.startCollector().sendAllSignals("typehouse", timestampDaysAgo(0), "ann")
	for _, node := range nodes {
		assert.Equal(t, "contrib old typehouse", node.queryLogBodies())
	}
}
