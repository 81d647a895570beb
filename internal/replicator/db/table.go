package db

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// ErrTableNotFound is wrapped by InspectTable when the table does not exist.
var ErrTableNotFound = errors.New("does not exist")

// TableName is a table name with its database.
type TableName struct{ Database, Table string }

// ParseTableName parses `table` or `database.table`.
func ParseTableName(name, defaultDatabase string) TableName {
	if database, table, found := strings.Cut(name, "."); found {
		return TableName{database, table}
	}
	return TableName{defaultDatabase, name}
}

func (n TableName) String() string { return n.Database + "." + n.Table }

// SQL returns the quoted name.
func (n TableName) SQL() string {
	return schema.QuoteIdentifier(n.Database) + "." + schema.QuoteIdentifier(n.Table)
}

// BuildPredicate returns a condition that selects the table in a system table,
// whose tableColumn holds table names.
func (n TableName) BuildPredicate(tableColumn string) string {
	return fmt.Sprintf("database = %s AND %s = %s", schema.QuoteLiteral(n.Database), tableColumn, schema.QuoteLiteral(n.Table))
}

// Column is a row of system.columns.
type Column struct {
	Name, Type string
	// Kind is empty, DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL, and Default is its expression.
	Kind, Default string
}

// IsInsertable reports whether an INSERT can supply the column's value.
func (c Column) IsInsertable() bool { return c.Kind != "MATERIALIZED" && c.Kind != "ALIAS" }

// IsStored reports whether the column is written to disk.
func (c Column) IsStored() bool { return c.Kind != "EPHEMERAL" && c.Kind != "ALIAS" }

// Definition returns the column's declaration in DDL.
func (c Column) Definition() string {
	return strings.TrimSpace(fmt.Sprint(schema.QuoteIdentifier(c.Name), " ", c.Type, " ", c.Kind, " ", c.Default))
}

// QuoteColumnNames returns the quoted names of columns, separated by commas.
func QuoteColumnNames(columns []Column) string {
	return sqltext.FormatList(columns, func(c Column) string { return schema.QuoteIdentifier(c.Name) })
}

// Table is a row of system.tables, with its columns.
type Table struct {
	Name TableName
	// ID is the table's UUID. It changes when the table is recreated or exchanged with another.
	ID string
	// Engine is the engine's name. EngineFull includes its arguments and clauses.
	Engine, EngineFull string
	SortingKey         string
	Columns            []Column
	// Views are the materialized views that select from the table.
	Views []TableName
}

// InspectTable reads a table's definition from the system tables.
func (c *Client) InspectTable(ctx context.Context, name TableName) (*Table, error) {
	var viewDatabases, viewNames []string
	tables, err := QueryRows(ctx, c, `SELECT toString(uuid), engine, engine_full, sorting_key, dependencies_database, dependencies_table
		FROM system.tables WHERE `+name.BuildPredicate("name"), nil, func(t *Table) []any {
		return []any{&t.ID, &t.Engine, &t.EngineFull, &t.SortingKey, &viewDatabases, &viewNames}
	})
	if err != nil {
		return nil, err
	}
	if len(tables) == 0 {
		return nil, fmt.Errorf("table %s %w: create it with `typehouse table apply`", name, ErrTableNotFound)
	}
	t := &tables[0]
	t.Name = name
	for i, view := range viewNames {
		t.Views = append(t.Views, TableName{viewDatabases[i], view})
	}
	t.Columns, err = QueryRows(ctx, c, "SELECT name, type, default_kind, default_expression FROM system.columns WHERE "+name.BuildPredicate("table")+" ORDER BY position",
		nil, func(column *Column) []any { return []any{&column.Name, &column.Type, &column.Kind, &column.Default} })
	return t, err
}

// FindColumn returns the column with the given case-sensitive name.
func (t *Table) FindColumn(name string) (Column, bool) {
	if i := slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name }); i >= 0 {
		return t.Columns[i], true
	}
	return Column{}, false
}

// InsertableColumns returns the insertable columns, without those in excludedNames.
func (t *Table) InsertableColumns(excludedNames ...string) []Column {
	return slices.DeleteFunc(slices.Clone(t.Columns), func(c Column) bool { return !c.IsInsertable() || slices.Contains(excludedNames, c.Name) })
}

// CheckEngine returns an error unless the engine supports MOVE PARTITION.
func (t *Table) CheckEngine() error {
	if !strings.HasSuffix(t.Engine, "MergeTree") {
		return fmt.Errorf("table %s has the engine %s, but exactly-once loading requires the MergeTree family", t.Name, t.Engine)
	}
	return nil
}

// FormatCreateTable returns a CREATE TABLE with one column on each line, for a
// user to edit. table is `table` or `database.table`.
func FormatCreateTable(table string, columns []Column, engine, sortingKey string) string {
	name := schema.QuoteIdentifier(table)
	if parsed := ParseTableName(table, ""); parsed.Database != "" {
		name = parsed.SQL()
	}
	lines := make([]string, len(columns))
	for i, c := range columns {
		lines[i] = "    " + c.Definition()
	}
	return fmt.Sprintf("CREATE TABLE %s\n(\n%s\n)\nENGINE = %s\nORDER BY %s;\n", name, strings.Join(lines, ",\n"), engine, sortingKey)
}
