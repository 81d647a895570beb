package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

var (
	errDrift      = errors.New("the schema has harmful drift")
	errIncomplete = errors.New("the schema is incomplete: run `typehouse schema up`")
)

// schemaStatus is the report of one node.
type schemaStatus struct {
	Address     string `json:"address"`
	Database    string `json:"database"`
	HasDatabase bool   `json:"database_exists"`
	// IsComplete is set if no migration is pending and there is no harmful drift.
	IsComplete    bool              `json:"complete"`
	Migrations    []migrationStatus `json:"migrations"`
	Tables        []tableSize       `json:"tables"`
	HarmfulDrift  []string          `json:"harmful_drift"`
	HarmlessDrift []string          `json:"harmless_drift"`
}

type migrationStatus struct {
	Version   uint32        `json:"version"`
	Name      string        `json:"name"`
	State     migrate.State `json:"state"`
	ChangedAt time.Time     `json:"changed_at,omitzero"`
}

func newSchemaStatusCommand(configSource *configLoader) *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show each migration's state, each table's size, and drift", Args: cobra.NoArgs}
	requiresComplete := cmd.Flags().Bool("check", false, "exit with status 1 unless the schema is complete")
	printsJSON := addJSONFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withNodes(cmd.Context(), configSource, distinctSchemas, func(_ *config.Exporter, nodes []node) (statusErr error) {
			var statuses []schemaStatus
			for _, n := range nodes {
				status, err := readSchemaStatus(cmd.Context(), n)
				if err != nil {
					return n.wrapError(err)
				}
				if statuses = append(statuses, status); len(status.HarmfulDrift) > 0 {
					statusErr = errDrift
				} else if *requiresComplete && !status.IsComplete && statusErr == nil {
					statusErr = errIncomplete
				}
				if !*printsJSON {
					status.print(cmd, n)
				}
			}
			if *printsJSON {
				return errors.Join(statusErr, printJSON(cmd, map[string][]schemaStatus{"nodes": statuses}))
			}
			return statusErr
		})
	}
	return cmd
}

func readSchemaStatus(ctx context.Context, n node) (status schemaStatus, err error) {
	status = schemaStatus{Address: n.address, Database: n.Layout.Database, HasDatabase: n.HasDatabase}
	for _, m := range append(n.Layout.Migrations(), n.ExtensionMigrations()...) {
		status.Migrations = append(status.Migrations, migrationStatus{m.Version, m.Name, n.State(m), n.History[m.Version].ChangedAt.UTC()})
	}
	if status.Tables, err = readTableSizes(ctx, n, "system.tables"); err != nil {
		return status, err
	}
	status.Tables = slices.DeleteFunc(status.Tables, func(t tableSize) bool { return !n.Objects[t.Name].IsOwned })
	d, err := findDrift(ctx, n)
	status.HarmfulDrift, status.HarmlessDrift = d.harmful, d.harmless
	status.IsComplete = len(d.harmful) == 0 && len(listPendingMigrations(n)) == 0
	return status, err
}

func listPendingMigrations(n node) (names []string) {
	for _, m := range n.Layout.Migrations() {
		if n.State(m) == migrate.Pending {
			names = append(names, m.Name)
		}
	}
	return names
}

func (s schemaStatus) print(cmd *cobra.Command, n node) {
	printf(cmd, "%s\n\n", n)
	lines := []string{"VERSION\tMIGRATION\tSTATE\tCHANGED"}
	for _, m := range s.Migrations {
		changedAt := "-"
		if !m.ChangedAt.IsZero() {
			changedAt = m.ChangedAt.Format(time.RFC3339)
		}
		lines = append(lines, fmt.Sprintf("%d\t%s\t%s\t%s", m.Version, m.Name, m.State, changedAt))
	}
	printTable(cmd, lines)
	printTableSizes(cmd, n.Layout, s.Tables)
	if !s.HasDatabase {
		printf(cmd, "%s\n", describeMissingDatabase(n))
		return
	}
	(&drift{s.HarmfulDrift, s.HarmlessDrift}).printReport(cmd)
}

func describeMissingDatabase(n node) string {
	return fmt.Sprintf("The database %s does not exist, or the user has no privilege on it.", n.Layout.Database)
}

func printTableSizes(cmd *cobra.Command, layout schema.Layout, tables []tableSize) {
	if len(tables) == 0 {
		return
	}
	lines := []string{"TABLE\tROWS\tBYTES"}
	bytesByTable := map[string]uint64{}
	for _, t := range tables {
		lines, bytesByTable[t.Name] = append(lines, fmt.Sprintf("%s\t%d\t%d", t.Name, t.Rows, t.Bytes)), t.Bytes
	}
	printTable(cmd, lines)
	sumBytes := func(tables ...*schema.Table) (total float64) {
		for _, t := range tables {
			total += float64(bytesByTable[layout.LocalName(t.Name)])
		}
		return total
	}
	metaBytes := sumBytes(schema.Meta, schema.MetaValues)
	if metricBytes := metaBytes + sumBytes(schema.Series, schema.Rollup) + sumBytes(schema.PointTables...); metricBytes > 0 {
		printf(cmd, "The meta tables use %.1f%% of the metric tables' bytes.\n", 100*metaBytes/metricBytes)
	}
}
