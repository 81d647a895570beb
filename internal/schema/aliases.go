package schema

import (
	"fmt"
	"slices"
	"strings"
)

// AliasComment is the comment of each column that AliasesMigration adds. A column
// without it is never altered or dropped by that migration.
const AliasComment = OwnershipComment + ":alias"

// ColumnRef identifies a column of a declared table, and of its Distributed table.
type ColumnRef struct{ Table, Column string }

// AliasedTables lists the tables that have AddedAliases.
var AliasedTables = []*Table{Spans, Logs, Series}

var (
	textMapType   = Type{SQL: stringMapSQL}
	numberMapType = Type{SQL: "Map(LowCardinality(String), Float64)"}

	// anyTypeMapAliases cover the attributes of every value type. The text maps have the
	// names and values of StoredMaps, which replace them if both are enabled.
	anyTypeMapAliases = []Column{
		{Name: recordMap.Column, Type: textMapType, Alias: recordMap.buildExpression()},
		{Name: resourceMap.Column, Type: textMapType, Alias: resourceMap.buildExpression()},
		{Name: "attr_number", Type: numberMapType, Alias: buildNumberMap("")},
		{Name: "resource_number", Type: numberMapType, Alias: buildNumberMap("resource_")},
	}
)

// buildNumberMap returns SQL for the integers, doubles and numeric strings in the attribute
// arrays whose names start with prefix. The strings "nan" and "inf" are not numeric.
func buildNumberMap(prefix string) string {
	return fmt.Sprintf("CAST(arrayConcat(CAST(%[1]sint_attributes, %[2]s), CAST(%[1]sdouble_attributes, %[2]s), arrayFilter(_n -> isFinite(_n.2), "+
		"arrayMap(_s -> (CAST(_s.1, 'String'), ifNull(toFloat64OrNull(trimBoth(CAST(_s.2, 'String'))), nan)), %[1]sstr_attributes))), '%[3]s')",
		prefix, "'Array(Tuple(String, Float64))'", numberMapType.SQL)
}

// newAddedAliases returns a hex alias for each of idColumns, and anyTypeMapAliases. A hex
// alias has exactly the type and expression of the index by_trace_hex, so filters use it.
func newAddedAliases(idColumns ...string) []Column {
	var aliases []Column
	for _, id := range idColumns {
		aliases = append(aliases, Column{Name: id + "_hex", Type: stringType, Alias: formatHexID(id)})
	}
	return append(aliases, anyTypeMapAliases...)
}

// ListAddedAliases returns t.AddedAliases, except those whose name a promoted column or a user's column has.
func (l Layout) ListAddedAliases(t *Table) []Column {
	return slices.DeleteFunc(slices.Clone(t.AddedAliases), func(c Column) bool {
		isPromoted := slices.ContainsFunc(l.listVisiblePromoted(t), func(p Promoted) bool { return p.Column == c.Name })
		return isPromoted || l.Existing.ConflictingAliases[ColumnRef{t.Name, c.Name}]
	})
}

// buildAliasesMigration changes only metadata: an ALIAS column has no files.
func (l Layout) buildAliasesMigration() Migration {
	m := Migration{Version: 9, Name: AliasesMigration, IsOptional: true}
	for _, t := range AliasedTables {
		aliases := l.ListAddedAliases(t)
		if len(aliases) == 0 {
			continue
		}
		formatSuffix := func(c Column) string { return " ALIAS " + c.Alias + " COMMENT " + QuoteLiteral(AliasComment) }
		addition := Addition{Table: l.LocalName(t.Name), Statement: l.buildAddColumns(l.LocalName(t.Name), aliases, formatSuffix)}
		for _, c := range aliases {
			addition.Definitions = append(addition.Definitions, QuoteIdentifier(c.Name)+" "+c.Type.SQL+formatSuffix(c))
		}
		m.Additions = append(m.Additions, addition)
		for _, name := range slices.Compact([]string{l.LocalName(t.Name), t.Name}) {
			m.Alter = append(m.Alter, l.buildAddColumns(name, aliases, formatSuffix))
			m.Revert = slices.Insert(m.Revert, 0, l.buildDropColumns(name, aliases))
		}
	}
	return m
}

// BuildAliasReplacementStatements returns the DDL that turns the alias named p.Column
// into the stored map p. Queries that use the column work throughout.
func (l Layout) BuildAliasReplacementStatements(p Promoted) []string {
	modify := fmt.Sprintf("MODIFY COLUMN IF EXISTS %s %s MATERIALIZED %s COMMENT %s",
		QuoteIdentifier(p.Column), promotedTypes[p.Type], p.buildExpression(), QuoteLiteral(p.buildComment()))
	var statements []string
	// The local table is last, because its comment marks the replacement as complete.
	if l.Cluster != "" {
		statements = append(statements, l.buildAlterTable(p.Table.Name, modify))
	}
	return append(statements, l.buildAlterTable(l.LocalName(p.Table.Name), modify))
}

func (l Layout) buildAddColumns(table string, columns []Column, formatSuffix func(Column) string) string {
	var actions []string
	for _, c := range columns {
		actions = append(actions, "ADD COLUMN IF NOT EXISTS "+QuoteIdentifier(c.Name)+" "+c.Type.SQL+formatSuffix(c))
	}
	return l.buildAlterTable(table, actions...)
}

func (l Layout) buildDropColumns(table string, columns []Column) string {
	var actions []string
	for _, c := range columns {
		actions = append(actions, "DROP COLUMN IF EXISTS "+QuoteIdentifier(c.Name))
	}
	return l.buildAlterTable(table, actions...)
}

func (l Layout) buildAlterTable(table string, actions ...string) string {
	return "ALTER TABLE " + l.QualifiedName(table) + l.OnCluster() + "\n    " + strings.Join(actions, ",\n    ")
}
