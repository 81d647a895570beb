package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/replicator"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/ddl"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
)

func newTableCheck(configSource *tableConfigSource) *cobra.Command {
	var checkSources bool
	cmd := &cobra.Command{
		Use:   "check DIRECTORY...",
		Short: "Validate the .sql files in a temporary database, and check the mappings against them",
		Args:  cobra.MinimumNArgs(1),
		RunE: configSource.wrapHandler(func(cmd *cobra.Command, paths []string, config *replicator.Config, client *db.Client) error {
			statements, tables, err := dryRunTables(cmd.Context(), client, paths)
			if err == nil {
				err = checkMappings(cmd.Context(), config, tables, checkSources, client.InspectTable)
			}
			if err == nil {
				printf(cmd, "No errors. Tables: %d. Mappings: %d.\n", len(statements), len(config.S3)+len(config.DynamoDB))
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&checkSources, "sources", false, "also list each bucket, and check each DynamoDB table's key and stream")
	return cmd
}

func newTableApply(configSource *tableConfigSource) *cobra.Command {
	return &cobra.Command{
		Use:   "apply DIRECTORY...",
		Short: "Create the tables of the .sql files, and their databases; existing tables are never altered",
		Args:  cobra.MinimumNArgs(1),
		RunE: configSource.wrapHandler(func(cmd *cobra.Command, paths []string, config *replicator.Config, client *db.Client) error {
			statements, tables, err := dryRunTables(cmd.Context(), client, paths)
			if err == nil {
				err = checkMappings(cmd.Context(), config, tables, false, nil)
			}
			if err != nil {
				return err
			}
			var errs []error
			for _, s := range statements {
				switch created, err := s.Apply(cmd.Context(), client, tables[s.Name]); {
				case err != nil:
					errs = append(errs, err)
				case created:
					printf(cmd, "Created %s\n", s.Name)
				default:
					printf(cmd, "Unchanged %s\n", s.Name)
				}
			}
			return errors.Join(errs...)
		}),
	}
}

func dryRunTables(ctx context.Context, client *db.Client, paths []string) ([]ddl.Statement, map[db.TableName]*db.Table, error) {
	statements, readErr := ddl.ReadStatements(ctx, client, paths)
	if len(statements) == 0 {
		return nil, nil, readErr
	}
	tables, err := ddl.DryRun(ctx, client, statements)
	return statements, tables, errors.Join(readErr, err)
}

// checkMappings calls inspectTable for a mapping whose table is not in tables.
// If inspectTable is nil, it skips such a mapping.
func checkMappings(ctx context.Context, config *replicator.Config, tables map[db.TableName]*db.Table, checkSources bool,
	inspectTable func(context.Context, db.TableName) (*db.Table, error),
) error {
	pollers, err := config.NewPollers(ctx)
	errs := []error{err}
	for _, poller := range pollers {
		var err error
		table := tables[poller.Table]
		if table == nil && inspectTable == nil {
			continue
		}
		if table == nil {
			if table, err = inspectTable(ctx, poller.Table); errors.Is(err, db.ErrTableNotFound) {
				err = fmt.Errorf("table %s is neither in the files nor on the server", poller.Table)
			}
		}
		if err == nil {
			err = poller.CheckTable(table)
		}
		if err == nil && checkSources {
			err = poller.CheckSource(ctx, table)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %s", poller.Source, loaderror.Redact(err)))
		}
	}
	return errors.Join(errs...)
}
