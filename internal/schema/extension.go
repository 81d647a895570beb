package schema

import (
	"fmt"
	"strings"
)

// Extension is a migration that a collector extension applies on first use, and
// the exporter never does. Its tables are node-local: they have no ON CLUSTER
// clause and no Distributed table, whatever the exporter's Layout is.
type Extension struct {
	// Version shares its number space with Layout.Migrations.
	Version uint32
	Name    string
	Tables  []*ExtensionTable
}

// ExtensionTable is a MergeTree table of an Extension. Unlike a Table, it is not
// written through the exporter's queue and has no implicit codecs or settings.
type ExtensionTable struct {
	Name    string
	Columns []ExtensionColumn
	Indexes []string
	Engine  string
	// IsReplicable is set if Engine gets the prefix Replicated in a Replicated database.
	IsReplicable bool
	// Clauses follow ENGINE in the DDL.
	Clauses []string
}

// ExtensionColumn is a column of an ExtensionTable. Default and Codec are optional.
type ExtensionColumn struct{ Name, Type, Default, Codec string }

// Extensions lists the extensions' migrations in version order.
var Extensions = []*Extension{QueryMetrics, ReplicatorState}

// InsertColumnNames returns the columns that an INSERT lists: those without a
// DEFAULT, in table order.
func (t *ExtensionTable) InsertColumnNames() []string {
	var names []string
	for _, c := range t.Columns {
		if c.Default == "" {
			names = append(names, c.Name)
		}
	}
	return names
}

// BuildExtensionMigration returns e's migration. Of l, it uses only Database and ReplicatedDatabase.
func (l Layout) BuildExtensionMigration(e *Extension) Migration {
	nodeLocal := Layout{Database: l.Database}
	m := Migration{Version: e.Version, Name: e.Name, IsExtension: true}
	for _, t := range e.Tables {
		engine := t.Engine
		if t.IsReplicable && l.ReplicatedDatabase {
			engine = "Replicated" + engine
		}
		create := nodeLocal.buildCreateTable(t.Name, t.buildDefinitions(), "ENGINE = "+engine, strings.Join(t.Clauses, "\n"))
		m.Objects = append(m.Objects, Object{Name: t.Name, Create: create, HoldsRows: true})
	}
	return m
}

func (t *ExtensionTable) buildDefinitions() []string {
	var definitions []string
	for _, c := range t.Columns {
		definition := QuoteIdentifier(c.Name) + " " + c.Type
		if c.Default != "" {
			definition += " DEFAULT " + c.Default
		}
		if c.Codec != "" {
			definition += fmt.Sprintf(" CODEC(%s)", c.Codec)
		}
		definitions = append(definitions, definition)
	}
	for _, index := range t.Indexes {
		definitions = append(definitions, "INDEX "+index)
	}
	return definitions
}
