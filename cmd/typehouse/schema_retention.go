package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/schema/retention"
)

type retentionCommand struct {
	*cobra.Command
	dryRun, deleteOnly bool
}

func newSchemaRetentionCommand(configSource *configLoader) *cobra.Command {
	c := &retentionCommand{Command: &cobra.Command{
		Use:   "retention",
		Short: "Apply the configured retention_days to stored rows",
		Args:  cobra.NoArgs,
	}}
	c.Flags().BoolVar(&c.dryRun, "dry-run", false, "count the rows that would be updated, without updating them")
	c.Flags().BoolVar(&c.deleteOnly, "delete-only", false, "delete the rows that exceed the configured retention, and update no others; works on replicated tables")
	addYesFlag(c.Command)
	c.RunE = func(cmd *cobra.Command, _ []string) error {
		if !configSource.hasConfig() {
			return errors.New("a DSN does not specify the retention: pass --config FILE")
		}
		return withNodes(cmd.Context(), configSource, allAddresses, c.run)
	}
	return c.Command
}

func (c *retentionCommand) run(cfg *config.Exporter, nodes []node) (err error) {
	rewriters := make([]*retention.Rewriter, len(nodes))
	var expiredRowCount uint64
	for i, n := range nodes {
		if rewriters[i], err = retention.NewRewriter(n.conn, n.Snapshot, newRetentionPolicy(cfg.Retention)); err != nil {
			return n.wrapError(err)
		}
		tablePlans, err := c.planNode(n, rewriters[i])
		if err != nil {
			return n.wrapError(err)
		}
		for _, tablePlan := range tablePlans {
			expiredRowCount += tablePlan.ExpiredRowCount
		}
	}
	if err := c.warnOfUnlistedNodes(nodes); err != nil || c.dryRun {
		return err
	}
	if expiredRowCount > 0 {
		if err := requireConfirmation(c.Command, fmt.Sprintf("%d rows exceed their new retention, and will be permanently deleted.", expiredRowCount)); err != nil {
			return err
		}
	}
	for i, n := range nodes {
		applyPolicy, outcome := rewriters[i].Run, "rewrote"
		if c.deleteOnly {
			applyPolicy, outcome = rewriters[i].DeleteExpiredRows, "deleted expired rows from"
		}
		err := applyPolicy(c.Context(), func(table, partitionID string) {
			printf(c.Command, "%s: %s %s, partition %s\n", n, outcome, table, partitionID)
		})
		if err != nil {
			return n.wrapError(err)
		}
	}
	return nil
}

// planNode prints and returns the plans for n. Except in a dry run, it first recovers an interrupted run.
func (c *retentionCommand) planNode(n node, rewriter *retention.Rewriter) ([]retention.TablePlan, error) {
	if err := rewriter.CheckRewritable(); err != nil && !c.deleteOnly {
		return nil, err
	}
	if !c.dryRun {
		if err := rewriter.RestorePartitions(c.Context()); err != nil {
			return nil, err
		}
	} else if len(n.findWorkTables()) > 0 {
		printf(c.Command, "%s: rows in the work tables of another run are not counted\n", n)
	}
	tablePlans, err := rewriter.Plan(c.Context())
	if err != nil {
		return nil, err
	}
	if len(tablePlans) == 0 {
		printf(c.Command, "%s: all rows have the configured retention\n", n)
		return nil, nil
	}
	printf(c.Command, "%s\n\n", n)
	lines := []string{"TABLE\tROWS AFFECTED\tROWS TO DELETE\tPARTITIONS"}
	for _, tablePlan := range tablePlans {
		lines = append(lines, fmt.Sprintf("%s\t%d\t%d\t%d", tablePlan.Table, tablePlan.RowCount, tablePlan.ExpiredRowCount, len(tablePlan.PartitionIDs)))
	}
	printTable(c.Command, lines)
	return tablePlans, nil
}

// warnOfUnlistedNodes prints a warning if the endpoint lists fewer nodes than the command must run on.
func (c *retentionCommand) warnOfUnlistedNodes(nodes []node) error {
	first := nodes[0]
	if first.Layout.Cluster == "" {
		return nil
	}
	countExpr, unit := "count()", "nodes"
	if first.Layout.EnginePrefix != "" {
		countExpr, unit = "uniqExact(shard_num)", "shards"
	}
	var requiredCount uint64
	err := first.conn.QueryRow(c.Context(), "SELECT "+countExpr+" FROM system.clusters WHERE cluster = "+first.Layout.ClusterNameExpr()).Scan(&requiredCount)
	if requiredCount > uint64(len(nodes)) {
		c.PrintErrf("The cluster has %d %s and the endpoint lists %d: also run this command with the addresses of the other %[2]s.\n", requiredCount, unit, len(nodes))
	}
	return first.wrapError(err)
}

func newRetentionPolicy(cfg config.RetentionConfig) retention.Policy {
	newTenantPolicy := func(cfg config.RetentionConfig, tenant string) retention.TenantPolicy {
		return func(signal pipeline.Signal) encode.Owner { return cfg.Owner(signal, tenant) }
	}
	policy := retention.Policy{Default: newTenantPolicy(config.RetentionConfig{RetentionDays: cfg.RetentionDays}, ""), Tenants: map[string]retention.TenantPolicy{}}
	for tenant := range cfg.Tenants {
		policy.Tenants[tenant] = newTenantPolicy(cfg, tenant)
	}
	return policy
}
