// Command typehouse manages, diagnoses, exports and deletes what Typehouse stores.
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/chclient"
)

func newRootCommand() *cobra.Command {
	root := &cobra.Command{Use: "typehouse", Short: "Manage Typehouse's tables in ClickHouse", Version: resolveVersion(), SilenceUsage: true, SilenceErrors: true}
	root.AddCommand(newDeleteCommand(), newDoctorCommand(), newExportCommand(), newSchemaCommand(), newTableCommand(), newUsageCommand(), newVersionCommand())
	return root
}

// newGroupCommand returns a command that only has subcommands.
func newGroupCommand(name, summary string) *cobra.Command {
	return &cobra.Command{
		Use:   name,
		Short: summary,
		// Without Args and RunE, an unknown subcommand exits with status 0.
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := newRootCommand().ExecuteContext(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "typehouse:", chclient.AddAdvice(err))
		os.Exit(1)
	}
}
