package main

import "github.com/spf13/cobra"

func newSchemaCommand() *cobra.Command {
	cmd := newGroupCommand("schema", "Review, apply and reverse migrations, and update the retention of stored rows")
	configSource := newConfigLoader(cmd)
	cmd.AddCommand(
		newSchemaSQLCommand(configSource),
		newSchemaStatusCommand(configSource),
		newSchemaUpCommand(configSource),
		newSchemaDownCommand(configSource),
		newSchemaRetentionCommand(configSource),
		newSchemaFillMetaCommand(configSource),
		newSchemaAdoptCommand(configSource),
	)
	return cmd
}
