package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

func newSchemaFillMetaCommand(configSource *configLoader) *cobra.Command {
	return &cobra.Command{
		Use:   "fill-meta",
		Short: "Add the stored spans and log records that span_meta and log_meta do not describe yet",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return withNodes(cmd.Context(), configSource, distinctSchemas, func(cfg *config.Exporter, nodes []node) error {
				if !cfg.RecordMeta.Enabled {
					return errors.New("record_meta is disabled in the config: enable it to fill the meta tables")
				}
				for _, n := range nodes {
					if err := fillMetaTables(cmd, n, cfg.RecordMeta.ExcludeScopes); err != nil {
						return n.wrapError(err)
					}
				}
				return nil
			})
		},
	}
}

func fillMetaTables(cmd *cobra.Command, n node, excludedScopes []string) error {
	if err := n.CheckMetaFill(); err != nil {
		return err
	}
	dayCount := 0
	fill := migrate.MetaFill{Conn: n.conn, Layout: n.Layout, ReportProgress: func(table, day string) {
		dayCount++
		printf(cmd, "%s: filled %s for %s\n", n, table, day)
	}}
	if len(excludedScopes) > 0 {
		fill.ExcludedScopes = config.FormatPatterns(excludedScopes)
	}
	for _, m := range schema.SignalMetas {
		if err := fill.Run(cmd.Context(), m); err != nil {
			return err
		}
	}
	if dayCount == 0 {
		printf(cmd, "%s: nothing to do\n", n)
	}
	return nil
}
