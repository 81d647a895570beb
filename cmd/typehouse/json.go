package main

import (
	"encoding/json/jsontext"
	"encoding/json/v2"

	"github.com/spf13/cobra"
)

func addJSONFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("json", false, "print the report as JSON")
}

// printJSON writes report to standard output. It replaces invalid UTF-8, which stored names can contain.
func printJSON[T any](cmd *cobra.Command, report T) error {
	err := json.MarshalWrite(cmd.OutOrStdout(), report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true), json.Deterministic(true))
	printf(cmd, "\n")
	return err
}
