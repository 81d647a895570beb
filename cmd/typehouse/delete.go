package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/deletion"
	"github.com/typehouse/typehouse/internal/ingest/meta"
	"github.com/typehouse/typehouse/internal/schema"
)

// unreachableLocations are the copies of the data that no deletion covers.
var unreachableLocations = []string{
	"collectors' queues and write-ahead logs, Kafka topics, and data that is sent later",
	"backups, exports, frozen and detached parts",
	"replaced parts, until ClickHouse removes them after old_parts_lifetime (8 minutes by default)",
	"ClickHouse's log files and system tables, such as query_log and mutations, which also record this command's statements",
	"your own tables and materialized views, and the replicator's tables",
}

// deletionReport is the output of --json.
type deletionReport struct {
	IsDryRun    bool           `json:"dry_run"`
	Steps       []deletionStep `json:"tables"`
	Unreachable []string       `json:"unreachable"`
}

type deletionStep struct {
	Address  string `json:"address"`
	Table    string `json:"table"`
	Action   string `json:"action"`
	RowCount uint64 `json:"rows"`
	step     deletion.Step
}

func newDeleteCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "delete", Short: "Delete the telemetry that matches all of --tenant, --attribute, --from and --to", Args: cobra.NoArgs}
	configSource, flags := newConfigLoader(cmd), cmd.Flags()
	tenants := flags.StringArray("tenant", nil, "delete only the data of the tenant `NAME`")
	attributes := flags.StringArray("attribute", nil, "delete only data with the attribute `KEY=VALUE`, of any type")
	isDryRun := flags.Bool("dry-run", false, "print the row counts, and change nothing")
	isJSON := addJSONFlag(cmd)
	addTimeRangeFlags(cmd)
	addYesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		selector, err := parseSelector(cmd, *tenants, *attributes)
		if err != nil {
			return err
		}
		return withNodes(cmd.Context(), configSource, allAddresses, func(_ *config.Exporter, nodes []node) error {
			if !*isDryRun {
				if err := waitForMetaBuffers(cmd, nodes, selector); err != nil {
					return err
				}
			}
			report, err := planDeletion(cmd.Context(), nodes, selector)
			if err != nil {
				return err
			}
			report.IsDryRun = *isDryRun
			if !*isJSON {
				printDeletionReport(cmd, report)
			}
			if !*isDryRun && len(report.Steps) > 0 {
				err = runDeletion(cmd, report.Steps)
			}
			// This also runs if no row matches, because an interrupted run may have deleted the last ones.
			for _, n := range nodes {
				if err == nil && !*isDryRun {
					err = n.wrapError(deletion.InvalidateCaches(cmd.Context(), n.conn, n.Snapshot))
				}
			}
			if err == nil && *isJSON {
				err = printJSON(cmd, report)
			}
			return err
		})
	}
	return cmd
}

func parseSelector(cmd *cobra.Command, tenants, attributes []string) (s deletion.Selector, err error) {
	timeRange, err := parseTimeRangeFlags(cmd)
	if err != nil {
		return s, err
	}
	s.From, s.To = timeRange.From, timeRange.To
	if len(tenants) > 1 || len(attributes) > 1 {
		return s, errors.New("--tenant and --attribute cannot be repeated: run the command once for each value")
	}
	if len(tenants) == 1 {
		s.Tenant = &tenants[0]
	}
	if len(attributes) == 1 {
		key, value, _ := strings.Cut(attributes[0], "=")
		if key == "" || value == "" || !utf8.ValidString(attributes[0]) {
			return s, fmt.Errorf("--attribute %q must be KEY=VALUE in UTF-8, with a non-empty key and value", attributes[0])
		}
		s.Attribute = &deletion.Attribute{Key: key, Value: value}
	}
	if s.Tenant != nil && *s.Tenant == "" && s.Attribute == nil && timeRange.From.IsZero() && timeRange.To.IsZero() {
		return s, errors.New("--tenant is empty, which selects all data without a tenant: if that is intended, also pass --from 1970-01-01")
	}
	if s == (deletion.Selector{}) {
		return s, errors.New("pass at least one of --tenant, --attribute, --from and --to")
	}
	return s, nil
}

// waitForMetaBuffers blocks until running collectors have stored the meta values that they buffer now.
func waitForMetaBuffers(cmd *cobra.Command, nodes []node, selector deletion.Selector) error {
	const timeout, pollInterval = 3 * meta.FlushInterval, time.Second
	start, printWaiting := time.Now(), sync.OnceFunc(func() { cmd.PrintErrln("Waiting for collectors to store their buffered attribute values.") })
	for _, n := range nodes {
		for {
			bufferCount, err := deletion.CountUnflushedBuffers(cmd.Context(), n.conn, n.Snapshot, selector, start)
			if err != nil {
				return n.wrapError(err)
			}
			if bufferCount == 0 {
				break
			}
			if time.Since(start) > timeout {
				cmd.PrintErrf("Warning: %d buffers were not stored within %s. If their collectors are running, repeat this command later.\n", bufferCount, timeout)
				break
			}
			printWaiting()
			time.Sleep(pollInterval)
		}
	}
	return nil
}

func planDeletion(ctx context.Context, nodes []node, selector deletion.Selector) (deletionReport, error) {
	report := deletionReport{Steps: []deletionStep{}, Unreachable: slices.Clone(unreachableLocations)}
	for i, n := range nodes {
		if !n.Objects[schema.Spans.Name].IsOwned && !n.Objects[schema.QueryMetricUpdates.Name].IsOwned {
			return report, fmt.Errorf("%s has no Typehouse tables: check the database name and the user's grants", n)
		}
		plan, err := deletion.PlanRecordedQueries(ctx, n.conn, n.Snapshot, selector)
		if err == nil && n.Objects[schema.Spans.Name].IsOwned && (i == 0 || !propagatesDDL(n.Layout)) {
			querySteps := plan.Steps
			plan, err = deletion.PlanTelemetry(ctx, n.conn, n.Snapshot, selector)
			plan.Steps = append(plan.Steps, querySteps...)
		}
		if err != nil {
			return report, n.wrapError(err)
		}
		report.Unreachable = append(report.Unreachable, plan.Skipped...)
		for _, step := range plan.Steps {
			action := "delete"
			if step.IsUpdate {
				action = "clear_exemplar_attributes"
			}
			report.Steps = append(report.Steps, deletionStep{n.address, step.Table, action, step.RowCount, step})
		}
	}
	if nodes[0].Layout.Cluster != "" {
		report.Unreachable = append(report.Unreachable, "on nodes that the endpoint does not list: recorded queries, and with migrate_each_node all data")
	}
	slices.SortStableFunc(report.Steps, func(a, b deletionStep) int { return cmp.Compare(a.step.Phase, b.step.Phase) })
	return report, nil
}

func printDeletionReport(cmd *cobra.Command, report deletionReport) {
	lines := []string{"ADDRESS\tTABLE\tACTION\tROWS"}
	for _, s := range report.Steps {
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s\t%d", s.Address, s.Table, s.Action, s.RowCount))
	}
	if len(report.Steps) == 0 {
		lines = []string{"No rows match."}
	}
	printTable(cmd, lines)
	printf(cmd, "This command cannot reach:\n- %s\n", strings.Join(report.Unreachable, "\n- "))
}

func runDeletion(cmd *cobra.Command, steps []deletionStep) error {
	var rowCount uint64
	for _, s := range steps {
		rowCount += s.RowCount
	}
	if err := requireConfirmation(cmd, fmt.Sprintf("This permanently deletes or changes %d rows.", rowCount)); err != nil {
		return err
	}
	for i, s := range steps {
		cmd.PrintErrf("[%d/%d] %s: %s, %s, %d rows\n", i+1, len(steps), s.Address, s.Table, s.Action, s.RowCount)
		stopProgress := startProgressTicker(cmd.Context(), func() {
			if partCount, err := s.step.CountPendingParts(cmd.Context()); err == nil {
				cmd.PrintErrf("  %d parts remaining\n", partCount)
			}
		})
		err := s.step.Run(cmd.Context())
		if stopProgress(); err != nil {
			return fmt.Errorf("%s: the deletion is incomplete, so run the command again: %w", s.Address, err)
		}
	}
	cmd.PrintErrln("Deletion complete.")
	return nil
}
