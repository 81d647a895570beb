package schema

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Promoted is a column that the server computes from a row's attributes.
type Promoted struct {
	// Table is Spans or Logs.
	Table  *Table
	Column string
	// Resource is set for a resource attribute, and unset for a span or log attribute.
	Resource bool
	// Type is the name of one of ScalarTypes, or storedMapType.
	Type string
	Key  string
}

// storedMapType is the Type of a column that stores one of a view's maps.
const storedMapType = "map"

// PromotableTables lists the tables that can have promoted columns.
var PromotableTables = []*Table{Spans, Logs}

var (
	recordMap   = Promoted{Column: "attr_text", Type: storedMapType}
	resourceMap = Promoted{Column: "resource_text", Type: storedMapType, Resource: true}

	// Numbers are Nullable, so that a missing attribute does not match a filter such as x < 10.
	promotedTypes = map[string]string{
		"str": stringSQL, "int": "Nullable(Int64)", "double": "Nullable(Float64)", "bool": "Nullable(Bool)", storedMapType: stringMapSQL,
	}
)

// StoredMaps returns the columns that materialize the views' maps, which are otherwise built on each read.
func StoredMaps() []Promoted {
	var columns []Promoted
	for _, t := range PromotableTables {
		for _, p := range []Promoted{recordMap, resourceMap} {
			p.Table = t
			columns = append(columns, p)
		}
	}
	return columns
}

// ListStoredMaps returns the elements of StoredMaps that belong to t.
func ListStoredMaps(t *Table) []Promoted {
	return slices.DeleteFunc(StoredMaps(), func(p Promoted) bool { return p.Table != t })
}

func (l Layout) hasStoredMaps(t *Table) bool {
	return slices.ContainsFunc(l.listVisiblePromoted(t), func(p Promoted) bool { return p.Type == storedMapType })
}

// FirstSourceColumn returns the first of the attribute arrays from which p is computed.
func (p Promoted) FirstSourceColumn() string { return p.columnPrefix() + "str_attributes" }

// TypeSQL returns the type of the column.
func (p Promoted) TypeSQL() string { return promotedTypes[p.Type] }

// IsColumnNameReserved reports whether t or its view has a column of this name without any promotion.
func IsColumnNameReserved(t *Table, name string) bool {
	l := Layout{Views: DefaultViewNames}
	view := l.buildTracesView()
	if t == Logs {
		view = l.buildLogsView()
	}
	return name == recordMap.Column || name == resourceMap.Column ||
		slices.ContainsFunc(append(t.Columns(), t.Aliases...), func(c Column) bool { return c.Name == name }) ||
		slices.ContainsFunc(view.columns, func(c viewColumn) bool {
			nested, _, _ := strings.Cut(c.name, ".")
			return nested == name
		})
}

func (p Promoted) columnPrefix() string {
	if p.Resource {
		return "resource_"
	}
	return ""
}

// buildComment encodes the column's ownership and definition. ParsePromoted decodes it.
func (p Promoted) buildComment() string {
	return strings.Join([]string{OwnershipComment, p.columnPrefix() + "attribute", p.Type, p.Key}, ":")
}

// ParsePromoted decodes a column comment, and reports whether the column is promoted.
func ParsePromoted(t *Table, column, comment string) (Promoted, bool) {
	fields := strings.SplitN(comment, ":", 4)
	if len(fields) < 4 {
		return Promoted{}, false
	}
	p := Promoted{Table: t, Column: column, Resource: fields[1] != "attribute", Type: fields[2], Key: fields[3]}
	return p, promotedTypes[p.Type] != "" && p.buildComment() == comment
}

// buildAttributeLookup returns SQL for the first attribute with key in one array, or NULL.
func buildAttributeLookup(prefix, kind, key string, field func(element string) string) string {
	return fmt.Sprintf("arrayElementOrNull(arrayMap(_a -> %s, arrayFilter(_a -> _a.1 = %s, %s%s_attributes)), 1)", field("_a.2"), QuoteLiteral(key), prefix, kind)
}

func newCaster(sqlType string) func(string) string {
	return func(x string) string { return "CAST(" + x + ", '" + sqlType + "')" }
}

// formatAttribute returns SQL for the value that a view's map has for key.
func formatAttribute(prefix, key string) string {
	text := newCaster(stringSQL)
	return "coalesce(" + strings.Join([]string{
		buildAttributeLookup(prefix, "str", key, text), buildAttributeLookup(prefix, "int", key, text), buildAttributeLookup(prefix, "bool", key, text),
		buildAttributeLookup(prefix, "double", key, formatDouble), buildAttributeLookup(prefix, "complex", key, text),
	}, ", ") + ", '')"
}

// buildExpression converts through the string form, since producers differ in a key's
// type: 200, 200.0 and "200" are all the integer 200.
func (p Promoted) buildExpression() string {
	if p.Type == storedMapType {
		return buildStringMap(p.columnPrefix())
	}
	return p.buildConversion(formatAttribute(p.columnPrefix(), p.Key))
}

func (p Promoted) buildConversion(text string) string {
	switch p.Type {
	case "int":
		// toInt64OrNull would wrap a number that is out of range.
		return "accurateCastOrNull(toInt256OrNull(nullIf(extract(" + text + ", '^\\\\s*([-+]?\\\\d{1,40})\\\\s*$'), '')), 'Int64')"
	case "double":
		return "toFloat64OrNull(trimBoth(" + text + "))"
	case "bool":
		return "CAST(transform(lower(trimBoth(" + text + ")), ['false', 'true'], [0, 1], NULL), 'Nullable(Bool)')"
	}
	return text
}

// buildContribExpression computes p for a row of contrib's table.
func (p Promoted) buildContribExpression() string {
	source := "SpanAttributes"
	if p.Resource {
		source = "ResourceAttributes"
	} else if p.Table == Logs {
		source = "LogAttributes"
	}
	return p.buildConversion("old." + source + "[" + QuoteLiteral(p.Key) + "]")
}

// buildIndexDefinition uses minmax for range filters on numbers, and a Bloom filter for equality on strings.
func (p Promoted) buildIndexDefinition() string {
	column := QuoteIdentifier(p.Column)
	switch p.Type {
	case storedMapType:
		return "mapValues(" + column + ") TYPE bloom_filter(0.01)"
	case "str":
		return column + " TYPE bloom_filter(0.01)"
	}
	return column + " TYPE minmax"
}

// IndexName returns the quoted name of the column's index.
func (p Promoted) IndexName() string { return QuoteIdentifier("promoted_" + p.Column) }

// listAllPromoted includes the columns that other configurations promoted, so that
// collectors with different configurations do not remove each other's columns from the views.
func (l Layout) listAllPromoted() []Promoted {
	all := slices.Concat(l.Promoted, l.Existing.Promoted)
	slices.SortFunc(all, func(a, b Promoted) int {
		return cmp.Or(cmp.Compare(a.Table.Name, b.Table.Name), cmp.Compare(a.Column, b.Column))
	})
	return slices.Compact(all)
}

func (l Layout) listVisiblePromoted(t *Table) []Promoted {
	return slices.DeleteFunc(l.listAllPromoted(), func(p Promoted) bool { return l.Existing.HidePromoted || p.Table != t })
}

func (l Layout) buildPromotedViewColumns(t *Table) []viewColumn {
	var columns []viewColumn
	for _, p := range l.listVisiblePromoted(t) {
		if p.Type != storedMapType {
			columns = append(columns, viewColumn{p.Column, promotedTypes[p.Type], QuoteIdentifier(p.Column)})
		}
	}
	return columns
}

func (l Layout) buildMapExpression(t *Table, p Promoted) string {
	if p.Table = t; slices.Contains(l.listVisiblePromoted(t), p) {
		return p.Column
	}
	return p.buildExpression()
}

// buildPromotedMigration rewrites no part: the server computes a missing column at read time.
func (l Layout) buildPromotedMigration() Migration {
	m := Migration{Version: 5, Name: PromotedMigration, Disabled: len(l.Promoted) == 0, DependsOnConfig: true}
	alter := func(table string) string { return "ALTER TABLE " + table + l.OnCluster() + " " }
	for _, p := range l.Promoted {
		add := fmt.Sprintf("ADD COLUMN IF NOT EXISTS %s %s MATERIALIZED %s COMMENT %s",
			QuoteIdentifier(p.Column), promotedTypes[p.Type], p.buildExpression(), QuoteLiteral(p.buildComment()))
		m.Alter = append(m.Alter, fmt.Sprintf("%s%s CODEC(%s),\n    ADD INDEX IF NOT EXISTS %s %s GRANULARITY 1",
			alter(l.QualifiedLocalName(p.Table.Name)), add, defaultCodec, p.IndexName(), p.buildIndexDefinition()))
		if l.Cluster != "" {
			m.Alter = append(m.Alter, alter(l.QualifiedName(p.Table.Name))+add)
		}
	}
	for _, p := range l.listAllPromoted() {
		drop := "DROP COLUMN IF EXISTS " + QuoteIdentifier(p.Column)
		if l.Cluster != "" {
			m.Revert = append(m.Revert, alter(l.QualifiedName(p.Table.Name))+drop)
		}
		m.Revert = append(m.Revert, alter(l.QualifiedLocalName(p.Table.Name))+"DROP INDEX IF EXISTS "+p.IndexName()+", "+drop)
	}
	return m
}
