package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
	"go.opentelemetry.io/collector/confmap"

	"github.com/typehouse/typehouse/internal/replicator"
	"github.com/typehouse/typehouse/internal/replicator/db"
)

// tableConfigSource loads the replicator's configuration for the table commands.
type tableConfigSource struct {
	*configLoader
	extensionID string
}

// tableHandler implements a table subcommand.
type tableHandler func(cmd *cobra.Command, args []string, config *replicator.Config, client *db.Client) error

func newTableCommand() *cobra.Command {
	cmd := newGroupCommand("table", "Infer, check, create and monitor custom tables that are loaded from S3 and DynamoDB")
	configSource := &tableConfigSource{configLoader: newConfigLoader(cmd)}
	cmd.PersistentFlags().StringVar(&configSource.extensionID, "extension", "", "the replicator's `ID`, such as typehouse_replicator/eu, if the config has several")
	cmd.AddCommand(newTableInfer(configSource), newTableCheck(configSource), newTableApply(configSource), newTableStatus(configSource), newTableRetry(configSource))
	return cmd
}

// loadConfig returns the replicator's configuration. If there is none, it returns
// one with the connection of the exporter or the DSN, and no mappings.
func (s *tableConfigSource) loadConfig(ctx context.Context) (*replicator.Config, error) {
	config := replicator.DefaultConfig()
	if s.hasConfig() || s.extensionID != "" {
		section, err := s.extension(ctx, "typehouse_replicator", s.extensionID)
		if err == nil {
			if err := section.Unmarshal(config); err != nil {
				return nil, err
			}
			return config, confmap.Validate(config)
		}
		if !errors.Is(err, errNoComponent) || s.extensionID != "" {
			return nil, err
		}
	}
	exporter, err := s.exporter(ctx)
	if err != nil {
		return nil, err
	}
	config.ClickHouse = exporter.Connection
	return config, nil
}

// wrapHandler returns a cobra RunE function that calls handler with the configuration and a client.
func (s *tableConfigSource) wrapHandler(handler tableHandler) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		config, err := s.loadConfig(cmd.Context())
		if err != nil {
			return err
		}
		// The connections stay open after SIGINT, so that ddl.DryRun can drop its temporary database.
		client, err := db.Dial(context.WithoutCancel(cmd.Context()), &config.ClickHouse)
		if err != nil {
			return err
		}
		defer client.Close()
		return handler(cmd, args, config, client)
	}
}
