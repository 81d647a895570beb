package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// adoptOptions are the flags of `schema adopt`.
type adoptOptions struct {
	prepare, undo, dryRun bool
	minIdleTime           time.Duration
}

// adoptionPlan is what `schema adopt` does on one node.
type adoptionPlan struct {
	node    node
	steps   []migrate.Step
	outcome string
	// activeWritesErr is set if the steps would make the inserts of a running exporter fail.
	activeWritesErr error
	// warnings require confirmation.
	warnings []string
}

func newSchemaAdoptCommand(configSource *configLoader) *cobra.Command {
	var options adoptOptions
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Rename contrib's tables, and replace them with views over both existing and new rows",
		Long: "Rename contrib's tables, and replace them with views over both existing and new rows.\n" +
			"First stop contrib's exporter, or make it write through the aliases that --prepare creates.\n" +
			"No row is copied, changed or deleted.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if options.minIdleTime < 0 || options.minIdleTime > migrate.MaxIdleTime {
				return fmt.Errorf("--min-idle-time is %s, but must be between 0 and %s", options.minIdleTime, migrate.MaxIdleTime)
			}
			return withNodes(cmd.Context(), configSource, distinctSchemas, func(_ *config.Exporter, nodes []node) error {
				return options.runAdoption(cmd, nodes)
			})
		},
	}
	flags := cmd.Flags()
	flags.BoolVar(&options.prepare, "prepare", false, "only create the <table>_from_contrib aliases, through which contrib's exporter can write before and after adoption")
	flags.BoolVar(&options.undo, "undo", false, "drop the views, and restore the names of contrib's tables; with --prepare, only drop the aliases")
	flags.BoolVar(&options.dryRun, "dry-run", false, "print the SQL without running it")
	flags.DurationVar(&options.minIdleTime, "min-idle-time", 2*time.Minute, "refuse if a name that would stop accepting inserts was written within this time; 0 disables the check")
	flags.BoolP("yes", "y", false, "disconnect materialized views without prompting for confirmation")
	return cmd
}

func (o adoptOptions) buildPlan(ctx context.Context, n node) (p adoptionPlan, err error) {
	p.node = n
	switch {
	case o.prepare && o.undo:
		p.outcome = "dropped the aliases of contrib's tables"
		if p.steps, err = n.PlanDropWriteAliases(); err == nil && o.minIdleTime > 0 {
			p.activeWritesErr = o.appendAdvice(n.CheckAliasWrites(ctx, n.conn, o.minIdleTime), "Stop each contrib exporter that uses the aliases")
		}
	case o.prepare:
		p.outcome = "created the aliases of contrib's tables; in contrib's exporter, set create_schema: false and append _from_contrib to each table name"
		p.steps, err = n.PlanWriteAliases()
	case o.undo:
		p.outcome = "restored contrib's tables, which do not have the rows that Typehouse stored"
		p.steps, err = n.PlanUnadopt()
	default:
		p.outcome = "applied contrib_views"
		if p.steps, err = n.PlanAdopt(); err != nil {
			return p, err
		}
		if o.minIdleTime > 0 {
			p.activeWritesErr = o.appendAdvice(n.CheckDirectWrites(ctx, n.conn, o.minIdleTime), "Stop each contrib exporter, or make it write through the aliases that --prepare creates")
		}
		p.warnings, err = n.DescribeDependentViews(ctx, n.conn)
	}
	return p, err
}

// appendAdvice returns nil if activeWritesErr is nil.
func (o adoptOptions) appendAdvice(activeWritesErr error, advice string) error {
	if activeWritesErr == nil {
		return nil
	}
	return fmt.Errorf("contrib's exporter may still be writing, and would lose its data:\n%w\n%s. Retry %s after its last write, or pass --min-idle-time 0 to skip this check",
		activeWritesErr, advice, o.minIdleTime)
}

// runAdoption checks every node before it changes any.
func (o adoptOptions) runAdoption(cmd *cobra.Command, nodes []node) error {
	var plans []adoptionPlan
	for _, n := range nodes {
		p, err := o.buildPlan(cmd.Context(), n)
		if err != nil {
			return n.wrapError(err)
		}
		if len(p.steps) == 0 {
			printf(cmd, "%s", formatSQLComment(n.String()+": nothing to do"))
			continue
		}
		plans = append(plans, p)
	}
	if o.dryRun {
		for _, p := range plans {
			p.printDryRun(cmd)
		}
		return nil
	}
	var errs []error
	var warnings []string
	for _, p := range plans {
		errs = append(errs, p.node.wrapError(p.activeWritesErr))
		for _, warning := range p.warnings {
			warnings = append(warnings, p.node.address+": "+warning)
		}
	}
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if len(warnings) > 0 {
		if err := requireConfirmation(cmd, strings.Join(warnings, "\n")); err != nil {
			return err
		}
	}
	return runInLockstep(cmd, plans)
}

func (p adoptionPlan) printDryRun(cmd *cobra.Command) {
	comments := append([]string{p.node.String()}, p.warnings...)
	if p.activeWritesErr != nil {
		comments = append(comments, strings.Split(p.activeWritesErr.Error(), "\n")...)
	}
	for _, comment := range comments {
		printf(cmd, "%s", formatSQLComment(comment))
	}
	printSteps(cmd, p.steps)
}

// runInLockstep runs each step on all nodes before the next, as ON CLUSTER does, because a
// node's view reads objects on the other nodes. Plans are aligned at their last step,
// since only some nodes may need the initial migrations.
func runInLockstep(cmd *cobra.Command, plans []adoptionPlan) error {
	maxStepCount := 0
	for _, p := range plans {
		maxStepCount = max(maxStepCount, len(p.steps))
	}
	for remainingCount := maxStepCount; remainingCount > 0; remainingCount-- {
		for _, p := range plans {
			if i := len(p.steps) - remainingCount; i >= 0 {
				if err := migrate.RunSteps(cmd.Context(), p.node.conn, p.node.Layout.Database, p.steps[i:i+1]); err != nil {
					return p.node.wrapError(fmt.Errorf("%w\nThe remaining steps did not run: fix the cause, and run the command again", err))
				}
			}
		}
	}
	for _, p := range plans {
		printf(cmd, "%s: %s\n", p.node, p.outcome)
	}
	return nil
}
