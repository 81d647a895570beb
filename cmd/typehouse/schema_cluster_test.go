package main

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func TestClusterIsMigratedRepairedAndShortened(t *testing.T) {
	t.Parallel()
	cluster := chtest.OpenCluster(t)
	h := (&harness{t, cluster.Nodes[0], cluster.Endpoint(), cluster.Database, filepath.Join(t.TempDir(), "collector.yaml")}).writeConfig(cluster.Keys...)
	h.mustRunCommand("up")
	cluster.Nodes[len(cluster.Nodes)-1].Exec(t, "DROP DATABASE "+h.database+" SYNC")
	assert.Contains(t, h.mustRunCommand("up"), "created missing_objects")
	assert.Contains(t, h.mustRunCommand("status"), "No drift")

	c := h.startCollector()
	for i := range 4 {
		c.sendAllSignals(fmt.Sprint("old", i), timestampDaysAgo(60), "ann", "bob").sendAllSignals(fmt.Sprint("new", i), timestampDaysAgo(0), "ann")
	}
	cluster.SyncReplicas(t)
	h.writeConfig(append(cluster.Keys, "retention_days: {tenants: {ann: {traces: 30, logs: 30, metrics: 30}}}")...)
	_, err := h.runCommand("retention", "--delete-only")
	require.ErrorContains(t, err, "permanently deleted")
	h.mustRunCommand("retention", "--delete-only", "--yes")
	cluster.SyncReplicas(t)
	for table, column := range map[string]string{"spans": "span_name", "logs": "body", "metric_points": "metric_name", "metric_series": "metric_name", "metric_meta": "metric_name"} {
		assert.Equal(t, "ann\tnew\t4\nbob\told\t4", h.runSQL(fmt.Sprintf("SELECT tenant, left(%s, 3), uniqExact(%[1]s) FROM db.%s GROUP BY ALL ORDER BY ALL", column, table)), table)
	}
	h.mustRunCommand("down", "tables", "--yes")
	assert.Empty(t, h.listTables())
}

func TestReplicatedTablesPermitOnlyDeletion(t *testing.T) {
	t.Parallel()
	server := chtest.StartCluster(t, devserver.Options{ConfigXML: chtest.StartZooKeeper(t)}, 1)[0]
	h := newHarnessWithServer(t, server, "table_engine: {name: ReplicatedMergeTree}", "retention_days: 30")
	for _, statement := range splitStatements(h.mustRunCommand("sql")) {
		// chDB's replicated tables are read-only.
		if strings.Contains(statement, "\nENGINE = Replicated") || strings.HasPrefix(statement, "CREATE DATABASE") {
			server.Exec(t, statement)
		}
	}
	_, err := h.runCommand("retention")
	assert.ErrorContains(t, err, "pass --delete-only")
	h.mustRunCommand("retention", "--delete-only")
}
