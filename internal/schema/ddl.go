package schema

import (
	"cmp"
	"fmt"
	"strings"
)

// OwnershipComment is the comment on every table and view that Typehouse creates.
// An object without it is foreign, and is never altered or written to.
const OwnershipComment = "typehouse"

// Object is a table or a view that a migration creates.
type Object struct {
	Name   string
	Create string
	// Replace, if set, runs instead of Create when the existing object has OwnershipComment.
	Replace string
	// Table is set if the object has the columns of a declared table.
	Table *Table
	// Source is set for a materialized view: the table whose inserts it reads.
	Source *Table
	// HoldsRows is set if dropping the object deletes data.
	HoldsRows bool
}

// buildTableObjects returns the local table and, on a cluster, the Distributed table over it.
func (l Layout) buildTableObjects(t *Table) []Object {
	definitions := buildColumnDefinitions(t, true)
	for _, index := range t.Indexes {
		definitions = append(definitions, "INDEX "+index)
	}
	clauses := []string{fmt.Sprintf("ENGINE = %s%sMergeTree(%s)", l.EnginePrefix, t.Variant, l.buildEngineArguments())}
	if t.PartitionBy != "" {
		clauses = append(clauses, "PARTITION BY "+t.PartitionBy)
	}
	clauses = append(clauses, "ORDER BY "+t.OrderBy)
	if t.TTLBaseExpr != "" {
		clauses = append(clauses, "TTL "+l.newExpiringTable(t).ConditionalRule(), "SETTINGS "+strings.Join(buildTableSettings(t), ",\n    "))
	}
	local := l.LocalName(t.Name)
	objects := []Object{{Name: local, Create: l.buildCreateTable(local, definitions, clauses...), Table: t, HoldsRows: true}}
	if l.Cluster != "" {
		create := l.buildCreateTable(t.Name, buildColumnDefinitions(t, false), l.buildDistributedEngine(t.Name, t.ShardBy))
		objects = append(objects, Object{Name: t.Name, Create: create, Table: t})
	}
	return objects
}

func buildColumnDefinitions(t *Table, includeCodecs bool) []string {
	var definitions []string
	for _, c := range t.Columns() {
		definition := QuoteIdentifier(c.Name) + " " + c.Type.SQL
		if includeCodecs {
			definition += " CODEC(" + cmp.Or(c.Codec, defaultCodec) + ")"
		}
		definitions = append(definitions, definition)
	}
	for _, c := range t.Aliases {
		definitions = append(definitions, QuoteIdentifier(c.Name)+" ALIAS "+c.Alias)
	}
	return definitions
}

func (l Layout) buildCreateTable(name string, definitions []string, clauses ...string) string {
	return fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s (\n    %s\n)\n%s\nCOMMENT %s",
		l.QualifiedName(name), l.OnCluster(), strings.Join(definitions, ",\n    "), strings.Join(clauses, "\n"), QuoteLiteral(OwnershipComment))
}

// AppendDefinitions returns statement with definitions after its last element. It
// returns false if statement is not the CREATE TABLE of the MergeTree table name.
func (l Layout) AppendDefinitions(statement, name string, definitions []string) (string, bool) {
	const listEnd = "\n)\nENGINE = "
	elements, clauses, _ := strings.Cut(statement, listEnd)
	if !strings.HasPrefix(statement, "CREATE TABLE IF NOT EXISTS "+l.QualifiedName(name)+" (") {
		return statement, false
	}
	return strings.Join(append([]string{elements}, definitions...), ",\n    ") + listEnd + clauses, true
}

func (l Layout) buildDistributedEngine(name string, shardBy ...string) string {
	arguments := append([]string{QuoteLiteral(l.Cluster), QuoteLiteral(l.Database), QuoteLiteral(l.LocalName(name))}, shardBy...)
	return "ENGINE = Distributed(" + strings.Join(arguments, ", ") + ")"
}

// buildView uses SQL SECURITY INVOKER, so that the reader's row policies apply.
func (l Layout) buildView(name, query, comment string) Object {
	return Object{Name: name, Create: fmt.Sprintf("CREATE OR REPLACE VIEW %s%s SQL SECURITY INVOKER AS (\n%s\n) COMMENT %s",
		l.QualifiedName(name), l.OnCluster(), query, QuoteLiteral(comment))}
}

// buildShardView returns a view over local tables. On a cluster it runs on each shard,
// under a Distributed table, so that its joins are shard-local.
func (l Layout) buildShardView(name, query string) []Object {
	objects := []Object{l.buildView(l.LocalName(name), query, OwnershipComment)}
	if l.Cluster != "" {
		objects = append(objects, Object{Name: name, Create: fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s AS %s\n%s\nCOMMENT %s",
			l.QualifiedName(name), l.OnCluster(), l.QualifiedLocalName(name), l.buildDistributedEngine(name), QuoteLiteral(OwnershipComment))})
	}
	return objects
}

// MaterializedViewName returns the name of the materialized view that populates t.
func MaterializedViewName(t *Table) string { return t.Name + "_mv" }

// buildMaterializedView uses SQL SECURITY DEFINER, so that a writer needs no SELECT privilege.
func (l Layout) buildMaterializedView(t, source *Table, query string) Object {
	return Object{Name: MaterializedViewName(t), Source: source, Create: fmt.Sprintf("CREATE MATERIALIZED VIEW IF NOT EXISTS %s%s TO %s\nDEFINER = CURRENT_USER SQL SECURITY DEFINER AS (\n%s\n) COMMENT %s",
		l.QualifiedName(MaterializedViewName(t)), l.OnCluster(), l.QualifiedLocalName(t.Name), query, QuoteLiteral(OwnershipComment))}
}

// DropStatement returns the DDL that drops o.
func (l Layout) DropStatement(o Object) string {
	return "DROP TABLE IF EXISTS " + l.QualifiedName(o.Name) + l.OnCluster() + " SYNC"
}
