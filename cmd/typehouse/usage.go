package main

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/config"
)

// usageReport is the usage of one node, or of a cluster.
type usageReport struct {
	Address  string      `json:"address"`
	Database string      `json:"database"`
	Bytes    uint64      `json:"bytes"`
	Parts    []usagePart `json:"parts"`
}

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "usage", Short: "Estimate the disk usage by tenant, service and metric", Args: cobra.NoArgs}
	configSource, printsJSON := newConfigLoader(cmd), addJSONFlag(cmd)
	limit := cmd.Flags().Uint("limit", 20, "the lines of each breakdown, after which the rest is summed; 0 is no limit")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return withNodes(cmd.Context(), configSource, distinctSchemas, func(cfg *config.Exporter, nodes []node) error {
			if cfg.ClusterName != "" {
				nodes = nodes[:1]
			}
			var reports []usageReport
			for _, n := range nodes {
				if !n.HasDatabase {
					return n.wrapError(errors.New(describeMissingDatabase(n)))
				}
				parts, err := estimateUsage(cmd.Context(), n)
				if err != nil {
					return n.wrapError(err)
				}
				report := usageReport{Address: n.address, Database: n.Layout.Database, Parts: parts}
				for _, part := range parts {
					report.Bytes += part.Bytes
				}
				if reports = append(reports, report); !*printsJSON {
					printf(cmd, "%s: %s\n\n", n, formatBytes(report.Bytes))
					report.print(cmd, int(*limit))
				}
			}
			if *printsJSON {
				return printJSON(cmd, map[string][]usageReport{"nodes": reports})
			}
			return nil
		})
	}
	return cmd
}

func (r usageReport) print(cmd *cobra.Command, limit int) {
	r.printBreakdown(cmd, "TABLE", limit, func(p usagePart) string { return p.Table })
	r.printBreakdown(cmd, "TENANT", limit, func(p usagePart) string { return p.formatName(p.Tenant, "(default tenant)") })
	r.printBreakdown(cmd, "SERVICE", limit, func(p usagePart) string { return p.formatName(p.Service, "(no service)") })
	r.printBreakdown(cmd, "METRIC", limit, func(p usagePart) string { return p.formatName(p.Metric, "("+p.Table+")") })
}

// formatName escapes a stored name, so that it cannot control the terminal.
func (p usagePart) formatName(name, placeholder string) string {
	if !p.IsAttributed {
		return "(other tables)"
	}
	quoted := strconv.Quote(name)
	return cmp.Or(quoted[1:len(quoted)-1], placeholder)
}

func (r usageReport) printBreakdown(cmd *cobra.Command, title string, limit int, getName func(usagePart) string) {
	bytesByName := map[string]uint64{}
	for _, part := range r.Parts {
		bytesByName[getName(part)] += part.Bytes
	}
	names := slices.SortedFunc(maps.Keys(bytesByName), func(a, b string) int {
		return cmp.Or(cmp.Compare(bytesByName[b], bytesByName[a]), strings.Compare(a, b))
	})
	lines, remainingBytes := []string{title + "\tBYTES\tSIZE\tSHARE"}, r.Bytes
	addLine := func(name string, byteCount uint64) {
		lines = append(lines, fmt.Sprintf("%s\t%d\t%s\t%.1f%%", name, byteCount, formatBytes(byteCount), 100*float64(byteCount)/float64(r.Bytes)))
		remainingBytes -= byteCount
	}
	for i, name := range names {
		if i == limit && limit > 0 {
			addLine(fmt.Sprintf("(%d more)", len(names)-limit), remainingBytes)
			break
		}
		addLine(name, bytesByName[name])
	}
	printTable(cmd, lines)
}

func formatBytes(byteCount uint64) string {
	size, units := float64(byteCount)/1024, "KMGTP"
	for ; size >= 1024 && len(units) > 1; size /= 1024 {
		units = units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", size, units[0])
}
