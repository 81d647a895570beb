package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// migrationPlan is the list of migration steps that a command runs on one node.
type migrationPlan struct {
	steps []migrate.Step
	// outcome is printed with the name of each migration after its last step.
	outcome string
	// destructiveMigrations names the migrations whose steps delete data.
	destructiveMigrations []string
}

func newSchemaUpCommand(configSource *configLoader) *cobra.Command {
	cmd := newMigrationCommand(configSource, planUp, &cobra.Command{
		Use:   "up [NAME]",
		Short: "Apply the pending and the reversed migrations, or only NAME",
		Args:  cobra.MaximumNArgs(1),
	})
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error { return createMissingObjects(cmd, configSource) }
	return cmd
}

// createMissingObjects gives the new nodes of a cluster the objects that the other nodes have.
func createMissingObjects(cmd *cobra.Command, configSource *configLoader) error {
	dryRun, err := cmd.Flags().GetBool("dry-run")
	if err != nil || !configSource.hasConfig() {
		return err
	}
	return withNodes(cmd.Context(), configSource, distinctSchemasWithOptionalHistory, func(_ *config.Exporter, nodes []node) error {
		for _, n := range nodes {
			steps, err := n.PlanMissingObjects(cmd.Context(), n.conn)
			if err == nil && dryRun {
				printSteps(cmd, steps)
			} else if err == nil {
				err = (&migrationPlan{steps: steps, outcome: "created"}).runSteps(cmd, n)
			}
			if err != nil {
				return n.wrapError(err)
			}
		}
		return nil
	})
}

func newSchemaDownCommand(configSource *configLoader) *cobra.Command {
	return newMigrationCommand(configSource, planDown, &cobra.Command{
		Use:   "down NAME",
		Short: "Reverse a migration; reversing `tables` drops the entire schema",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return fmt.Errorf("specify one migration to reverse: %s", joinMigrationNames(schema.Layout{}))
			}
			return nil
		},
	})
}

// newMigrationCommand adds the shared flags to cmd, and makes it run the result of buildPlan on each node.
func newMigrationCommand(configSource *configLoader, buildPlan func(node, []string) (migrationPlan, error), cmd *cobra.Command) *cobra.Command {
	dryRun := cmd.Flags().Bool("dry-run", false, "print the SQL without running it")
	addYesFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return withNodes(cmd.Context(), configSource, distinctSchemas, func(_ *config.Exporter, nodes []node) (err error) {
			plans := make([]migrationPlan, len(nodes))
			var warnings []string
			for i, n := range nodes {
				if plans[i], err = buildPlan(n, args); err != nil {
					return n.wrapError(err)
				}
				if len(plans[i].destructiveMigrations) > 0 {
					warnings = append(warnings, fmt.Sprintf("Reversing %s permanently deletes data at %s.", strings.Join(plans[i].destructiveMigrations, " and "), n))
				}
			}
			if len(warnings) > 0 && !*dryRun {
				if err := requireConfirmation(cmd, strings.Join(warnings, "\n")); err != nil {
					return err
				}
			}
			for i, n := range nodes {
				switch steps := plans[i].steps; {
				case len(steps) == 0:
					printf(cmd, "%s", formatSQLComment(n.String()+": nothing to do"))
				case *dryRun:
					printf(cmd, "%s", formatSQLComment(n.String()))
					printSteps(cmd, steps)
				default:
					if err := plans[i].runSteps(cmd, n); err != nil {
						return n.wrapError(err)
					}
				}
			}
			return nil
		})
	}
	return cmd
}

func (p *migrationPlan) runSteps(cmd *cobra.Command, n node) error {
	steps := p.steps
	for i, step := range steps {
		if err := migrate.RunSteps(cmd.Context(), n.conn, n.Layout.Database, steps[i:i+1]); err != nil {
			return err
		}
		if step.Migration != "" && (i == len(steps)-1 || steps[i+1].Migration != step.Migration) {
			printf(cmd, "%s: %s %s\n", n, p.outcome, step.Migration)
		}
	}
	return nil
}

func planUp(n node, names []string) (migrationPlan, error) {
	var requested schema.Migration
	if len(names) > 0 {
		var err error
		if requested, err = findMigration(n.Layout, names[0]); err != nil {
			return migrationPlan{}, err
		}
		if requested.Disabled {
			return migrationPlan{}, fmt.Errorf("migration %s is disabled in the config: pass --config with the keys that enable it", requested.Name)
		}
	}
	steps, err := n.PlanUp(func(m schema.Migration, state migrate.State) bool {
		return state != migrate.Applied && (len(names) == 0 || m.Name == requested.Name || m.Name == schema.TablesMigration)
	})
	return migrationPlan{steps: steps, outcome: "applied"}, err
}

func planDown(n node, names []string) (migrationPlan, error) {
	requested, err := findMigration(n.Layout, names[0])
	if err != nil {
		return migrationPlan{}, err
	}
	var p migrationPlan
	if requested.Name == schema.TablesMigration {
		if p, err = planDropDependents(n); err != nil {
			return migrationPlan{}, err
		}
	}
	p.outcome = "reversed"
	// A migration that is recorded as reversed is reversed again, because that run may have been interrupted.
	if _, isRecorded := n.History[requested.Version]; isRecorded || n.hasAnyObject(requested.Objects) || !requested.Disabled && n.hasAnyObject(n.Layout.HistoryObjects()) {
		err = p.appendDownSteps(n, requested)
	}
	return p, err
}

// planDropDependents returns a plan that drops all objects that depend on the tables migration.
func planDropDependents(n node) (p migrationPlan, err error) {
	if unknownMigrations := n.UnknownMigrations(); len(unknownMigrations) > 0 {
		return p, fmt.Errorf("a later release has applied %s: use the typehouse command of that release", strings.Join(unknownMigrations, ", "))
	}
	for _, m := range slices.Backward(n.Layout.Migrations()) {
		// The promoted columns are dropped with their tables. Reversing them first would create the views again.
		if m.Name != schema.TablesMigration && m.Name != schema.PromotedMigration && (!m.IsOptional || len(m.Objects) > 0) && (n.State(m) == migrate.Applied || n.hasAnyObject(m.Objects)) {
			if err := p.appendDownSteps(n, m); err != nil {
				return p, err
			}
		}
	}
	for _, name := range n.findWorkTables() {
		p.steps = append(p.steps, migrate.Step{SQL: n.Layout.DropStatement(schema.Object{Name: name})})
	}
	return p, nil
}

func (p *migrationPlan) appendDownSteps(n node, m schema.Migration) error {
	steps, err := n.PlanDown(m)
	p.steps = append(p.steps, steps...)
	if m.DeletesData() {
		p.destructiveMigrations = append(p.destructiveMigrations, m.Name)
	}
	return err
}

func (n node) hasAnyObject(objects []schema.Object) bool {
	return slices.ContainsFunc(objects, func(o schema.Object) bool { return n.Objects[o.Name].IsOwned })
}

// findMigration accepts a version number or a case-insensitive name, in which - is equivalent to _.
func findMigration(layout schema.Layout, name string) (schema.Migration, error) {
	for _, m := range layout.Migrations() {
		if strings.EqualFold(strings.ReplaceAll(name, "-", "_"), m.Name) || name == fmt.Sprint(m.Version) {
			return m, nil
		}
	}
	return schema.Migration{}, fmt.Errorf("unknown migration %q; the migrations are %s", name, joinMigrationNames(layout))
}

func joinMigrationNames(layout schema.Layout) string {
	var names []string
	for _, m := range layout.Migrations() {
		names = append(names, m.Name)
	}
	return strings.Join(names, ", ")
}
