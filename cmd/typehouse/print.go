package main

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

// printf writes to standard output. Cobra's Printf writes to standard error.
func printf(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.OutOrStdout(), format, args...)
}

// printTable prints lines of tab-separated cells as aligned columns.
func printTable(cmd *cobra.Command, lines []string) {
	table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
	for _, line := range lines {
		fmt.Fprintln(table, line)
	}
	fmt.Fprintln(table)
	_ = table.Flush()
}

// formatSQLComment turns each line of text into an SQL comment.
func formatSQLComment(text string) string {
	return "-- " + strings.ReplaceAll(text, "\n", "\n-- ") + "\n"
}
