package main

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/confmap"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

func newSchemaSQLCommand(configSource *configLoader) *cobra.Command {
	var (
		database string
		backward bool
	)
	cmd := &cobra.Command{
		Use:   "sql",
		Short: "Print each migration's SQL, without connecting to a server",
		Long: "Print each migration's SQL, without connecting to a server. Backward statements and migrations that are\n" +
			"disabled in the config are printed as comments, so the output can be piped into clickhouse-client.",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := configSource.exporter(cmd.Context())
			if errors.Is(err, errNoSource) {
				cfg, err = parseExporterConfig(confmap.NewFromStringMap(map[string]any{"endpoint": "unused"}))
			}
			if err != nil {
				return err
			}
			layout := cfg.Layout()
			if database != "" {
				layout.Database = database
			}
			if backward {
				printBackwardSQL(cmd, layout)
			} else {
				printForwardSQL(cmd, layout)
			}
			return nil
		},
	}
	cmd.Flags().StringVar(&database, "database", "", "the database's `NAME` (default: as configured, otherwise \"default\")")
	cmd.Flags().BoolVar(&backward, "backward", false, "print only the statements that drop the schema and its data")
	return cmd
}

func printForwardSQL(cmd *cobra.Command, layout schema.Layout) {
	setupSteps := []migrate.Step{{SQL: layout.CreateDatabaseStatement()}}
	for _, o := range layout.HistoryObjects() {
		setupSteps = append(setupSteps, migrate.Step{SQL: o.Create})
	}
	printSteps(cmd, setupSteps)
	for _, m := range layout.Migrations() {
		printStepsAsComment(cmd, formatHeading(m, "backward"), migrate.BuildDownSteps(layout, m))
		if m.Disabled {
			printStepsAsComment(cmd, formatHeading(m, "forward (disabled in the config)"), migrate.BuildUpSteps(layout, m))
			continue
		}
		printf(cmd, "%s", formatSQLComment(formatHeading(m, "forward")))
		printSteps(cmd, migrate.BuildUpSteps(layout, m))
	}
}

func printBackwardSQL(cmd *cobra.Command, layout schema.Layout) {
	for _, m := range slices.Backward(layout.Migrations()) {
		if !m.Disabled {
			printf(cmd, "%s", formatSQLComment(formatHeading(m, "backward")))
			printSteps(cmd, migrate.BuildDownSteps(layout, m))
		}
	}
}

func formatHeading(m schema.Migration, direction string) string {
	return fmt.Sprintf("Migration %d, %s: %s", m.Version, m.Name, direction)
}

func printSteps(cmd *cobra.Command, steps []migrate.Step) {
	for _, step := range steps {
		printf(cmd, "%s;\n\n", step.SQL)
	}
}

func printStepsAsComment(cmd *cobra.Command, text string, steps []migrate.Step) {
	for _, step := range steps {
		text += "\n\n" + step.SQL
	}
	printf(cmd, "%s\n", formatSQLComment(text))
}
