package schema_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema"
)

var update = flag.Bool("update", false, "regenerate docs/tables.md from the table declarations")

const (
	tablesPagePath = "../../docs/tables.md"
	updateCommand  = "go test ./internal/schema -run TablesPage -update"

	tablesPageHeader = `# Tables

<!-- Generated from the declarations in internal/schema. Do not edit; run: ` + updateCommand + ` -->

This page lists each table's columns, keys and indexes. [Schema](schema.md) explains what the columns mean and how to query them, and
[Switching](switching.md#differences-in-the-views) describes the contrib-compatible views. [Promoted attributes](promoted-attributes.md) add
further columns. The sharding keys apply only on a [cluster](clusters.md#sharding). The aliases that are listed without an expression are from
the migration [alias_columns](command.md#alias-columns).
`
)

func TestTablesPageMatchesDeclarations(t *testing.T) {
	expected := renderTablesPage()
	if *update {
		require.NoError(t, os.WriteFile(tablesPagePath, []byte(expected), 0o600))
	}
	actual, err := os.ReadFile(tablesPagePath)
	require.NoError(t, err)
	require.Equal(t, expected, string(actual), "docs/tables.md is stale; run: %s", updateCommand)
}

func renderTablesPage() string {
	var page markdownPage
	page.WriteString(tablesPageHeader)
	for _, table := range schema.RetainedTables {
		page.writeTableSection(table)
	}
	page.writeTableSection(schema.History)
	for _, extension := range schema.Extensions {
		for _, table := range extension.Tables {
			page.writeExtensionTableSection(extension, table)
		}
	}
	return page.String()
}

type markdownPage struct{ strings.Builder }

func (p *markdownPage) writeTableSection(table *schema.Table) {
	p.writeHeading(table.Name)
	p.writeProperty("Engine", table.Variant+"MergeTree")
	p.writeProperty("Partition key", table.PartitionBy)
	p.writeProperty("Sorting key", table.OrderBy)
	p.writeProperty("Sharding key", table.ShardBy)
	for _, index := range table.Indexes {
		p.writeProperty("Index", index)
	}
	p.writeColumnHeader()
	for _, column := range table.Columns() {
		p.writeColumn(column.Name, column.Type.SQL)
	}
	for _, column := range table.Aliases {
		p.writeColumn(column.Name, "ALIAS "+column.Alias)
	}
	for _, column := range table.AddedAliases {
		p.writeColumn(column.Name, column.Type.SQL+" ALIAS")
	}
	if meta := schema.FindSignalMeta(table); meta != nil && meta.Source == table {
		p.writeColumn(schema.MetaStateColumn, "UInt8")
	}
}

func (p *markdownPage) writeExtensionTableSection(extension *schema.Extension, table *schema.ExtensionTable) {
	p.writeHeading(table.Name)
	p.writeProperty("Extension migration", extension.Name)
	p.writeProperty("Engine", table.Engine)
	for _, clause := range table.Clauses {
		p.writeProperty("Clause", clause)
	}
	for _, index := range table.Indexes {
		p.writeProperty("Index", index)
	}
	p.writeColumnHeader()
	for _, column := range table.Columns {
		definition := column.Type
		if column.Default != "" {
			definition += " DEFAULT " + column.Default
		}
		p.writeColumn(column.Name, definition)
	}
}

func (p *markdownPage) writeHeading(tableName string) {
	fmt.Fprintf(p, "\n## `%s`\n\n", tableName)
}

// writeProperty writes nothing if sql is empty.
func (p *markdownPage) writeProperty(name, sql string) {
	if sql != "" {
		fmt.Fprintf(p, "- %s: `%s`\n", name, sql)
	}
}

func (p *markdownPage) writeColumnHeader() {
	fmt.Fprint(p, "\n| Column | Definition |\n|---|---|\n")
}

func (p *markdownPage) writeColumn(name, definition string) {
	fmt.Fprintf(p, "| `%s` | `%s` |\n", name, definition)
}
