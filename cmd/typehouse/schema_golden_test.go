package main

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// goldenDirectory has configs whose SQL the test server cannot run, and the expected SQL of each.
const goldenDirectory = "../../testdata/sql"

var update = flag.Bool("update", false, "regenerate the SQL files in "+goldenDirectory)

func requireValidSyntax(t *testing.T, statement string) {
	t.Helper()
	chtest.SharedServer(t).Exec(t, "SELECT formatQuery("+schema.QuoteLiteral(statement)+") FORMAT Null")
}

func TestGeneratedSQLMatchesGoldenFilesAndParses(t *testing.T) {
	configs, err := filepath.Glob(goldenDirectory + "/*.yaml")
	require.NoError(t, err)
	require.NotEmpty(t, configs)
	for _, config := range configs {
		t.Run(filepath.Base(config), func(t *testing.T) {
			forward, err := runSchemaCommand(t, "sql", "--config", config)
			require.NoError(t, err)
			backward, err := runSchemaCommand(t, "sql", "--backward", "--config", config)
			require.NoError(t, err)
			for _, statement := range splitStatements(forward + backward) {
				requireValidSyntax(t, statement)
			}
			path := strings.TrimSuffix(config, ".yaml") + ".sql"
			if *update {
				require.NoError(t, os.WriteFile(path, []byte(forward), 0o644))
			}
			golden, err := os.ReadFile(path)
			require.NoError(t, err)
			assert.True(t, string(golden) == forward, "run `go test ./cmd/typehouse -run Golden -update`, and review the change to %s", path)
		})
	}
}

func TestAdoptSQLForClusterParses(t *testing.T) {
	layout := schema.Layout{Database: "my-db", Cluster: "ch-cluster", Views: schema.DefaultViewNames}
	layout.Existing.ConflictingViews = map[string]bool{"otel_logs": true}
	legacyTable := migrate.TableInfo{Engine: "Distributed", Columns: map[string]string{"Body": "String"}}
	steps, err := (&migrate.Snapshot{Layout: layout, Objects: map[string]migrate.TableInfo{"otel_logs": legacyTable}}).PlanAdopt()
	require.NoError(t, err)
	var script string
	for _, step := range steps {
		requireValidSyntax(t, step.SQL)
		script += step.SQL
	}
	assert.Contains(t, script, "EXCHANGE TABLES `my-db`.`otel_logs` AND `my-db`.`otel_logs_before_typehouse` ON CLUSTER `ch-cluster`")
}
