package schema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Existing is the server state that the migrations' SQL depends on.
type Existing struct {
	// ConflictingViews is the set of view names that a foreign table uses.
	ConflictingViews map[string]bool
	// Adopted maps a view's name to the column names and types of its backup table.
	Adopted map[string]map[string]string
	// Promoted lists the columns that this or another configuration has added.
	Promoted []Promoted
	// HidePromoted excludes promoted columns from the views.
	HidePromoted bool
	// ConflictingAliases is the set of AddedAliases whose name another column has.
	ConflictingAliases map[ColumnRef]bool
}

// BackupTableName returns the name that adoption gives to contrib's table.
func BackupTableName(view string) string { return view + "_before_typehouse" }

// On a cluster, these suffixes name the view that runs on each shard, and the
// Distributed table over it if a UNION view needs the plain name. "_local" is avoided
// because users who shard contrib's tables commonly use it.
const (
	shardSuffix     = "_on_shard"
	allShardsSuffix = "_on_all_shards"
)

func (l Layout) buildViewsMigration() Migration {
	m := Migration{Version: 6, Name: ViewsMigration, Disabled: l.Views == ViewNames{}, DependsOnConfig: true}
	for _, v := range l.buildContribViews() {
		if !l.Existing.ConflictingViews[v.name] {
			m.Objects = append(m.Objects, l.buildViewObjects(v)...)
		}
	}
	return m
}

// buildViewObjects reads an adopted table only on the initiating node, as queries did
// before adoption. Reading a replicated or Distributed table on every shard would duplicate rows.
func (l Layout) buildViewObjects(v contribView) []Object {
	query := l.buildLocalViewQuery(v)
	_, isAdopted := l.Existing.Adopted[v.name]
	var objects []Object
	if l.Cluster != "" {
		shard, allShards := v.name+shardSuffix, v.name
		if isAdopted {
			allShards += allShardsSuffix
		}
		objects = append(objects, l.buildTypedView(shard, v, query), l.buildReplaceableObject("TABLE", allShards, v,
			fmt.Sprintf("ENGINE = Distributed(%s, %s, %s)", QuoteLiteral(l.Cluster), QuoteLiteral(l.Database), QuoteLiteral(shard))))
		if !isAdopted {
			return objects
		}
		query = "SELECT *"
		for _, c := range v.hiddenColumns {
			query += ", " + QuoteIdentifier(c.name)
		}
		query += " FROM " + l.QualifiedName(allShards)
	}
	return append(objects, l.buildTypedView(v.name, v, l.appendAdoptedRows(v, query)))
}

func (l Layout) buildLocalViewQuery(v contribView) string {
	return v.buildSelect(func(c viewColumn) string { return c.expression }) + "\nFROM " + v.from + "\nSETTINGS " + strings.Join(append([]string{viewSettings}, v.settings...), ", ")
}

// appendAdoptedRows returns the union of query and v's backup table, or query if there is none.
func (l Layout) appendAdoptedRows(v contribView, query string) string {
	adoptedColumns, isAdopted := l.Existing.Adopted[v.name]
	if !isAdopted {
		return query
	}
	return fmt.Sprintf("(%s)\nUNION ALL\n(%s\nFROM %s AS old)", query,
		v.buildSelect(func(c viewColumn) string {
			return buildAdoptedColumn(c, adoptedColumns, l.listVisiblePromoted(v.table))
		}), l.QualifiedName(BackupTableName(v.name)))
}

const viewSettings = lenientJSONSetting

func (v contribView) buildSelect(expression func(viewColumn) string) string {
	columns := slices.Concat(v.columns, v.hiddenColumns)
	list := make([]string, len(columns))
	for i, c := range columns {
		if list[i] = expression(c); list[i] != c.name {
			list[i] += " AS " + QuoteIdentifier(c.name)
		}
	}
	return "SELECT\n    " + strings.Join(list, ",\n    ")
}

// buildAdoptedColumn returns the expression for c in a table of any release of contrib's exporter.
func buildAdoptedColumn(c viewColumn, adoptedColumns map[string]string, visiblePromoted []Promoted) string {
	value := "defaultValueOfTypeName(" + QuoteLiteral(c.sqlType) + ")"
	key, isMaterialized := strings.CutPrefix(c.name, materializedPrefix)
	promotedIndex := slices.IndexFunc(visiblePromoted, func(p Promoted) bool { return p.Column == c.name })
	switch {
	case promotedIndex >= 0:
		value = visiblePromoted[promotedIndex].buildContribExpression()
	case adoptedColumns[c.name] == c.sqlType:
		return "old." + QuoteIdentifier(c.name)
	case adoptedColumns[c.name] != "":
		value = "old." + QuoteIdentifier(c.name)
	case isMaterialized:
		value = "old.ResourceAttributes[" + QuoteLiteral(key) + "]"
	case c.name == timestampTimeColumn:
		value = "old.Timestamp"
	}
	return "CAST(" + value + ", " + QuoteLiteral(c.sqlType) + ")"
}

func (l Layout) buildTypedView(name string, v contribView, query string) Object {
	return l.buildReplaceableObject("VIEW", name, v, "SQL SECURITY INVOKER AS (\n"+query+"\n)")
}

// buildReplaceableObject returns an Object whose Create keeps an existing object, and whose Replace overwrites it.
func (l Layout) buildReplaceableObject(kind, name string, v contribView, definition string) Object {
	columns := make([]string, len(v.columns))
	for i, c := range v.columns {
		columns[i] = QuoteIdentifier(c.name) + " " + c.sqlType
	}
	// The expression is never evaluated: the engine supplies the values.
	for _, c := range v.hiddenColumns {
		columns = append(columns, fmt.Sprintf("%s %s MATERIALIZED defaultValueOfTypeName(%s)", QuoteIdentifier(c.name), c.sqlType, QuoteLiteral(c.sqlType)))
	}
	for _, c := range v.aliasColumns {
		columns = append(columns, QuoteIdentifier(c.name)+" "+c.sqlType+" ALIAS "+c.expression)
	}
	suffix := fmt.Sprintf(" %s%s (\n    %s\n)\n%s\nCOMMENT %s", l.QualifiedName(name), l.OnCluster(), strings.Join(columns, ",\n    "), definition, QuoteLiteral(cmp.Or(v.comment, OwnershipComment)))
	return Object{Name: name, Create: "CREATE " + kind + " IF NOT EXISTS" + suffix, Replace: "CREATE OR REPLACE " + kind + suffix}
}

// CheckAdoptable returns an error if view cannot read a table with these columns and types.
func (l Layout) CheckAdoptable(view string, columns map[string]string) error {
	for _, v := range l.buildContribViews() {
		if v.name != view {
			continue
		}
		if columns[v.signatureColumn] == "" {
			return fmt.Errorf("it has no column %s, so it is not a table of contrib's exporter", v.signatureColumn)
		}
		for _, name := range slices.Sorted(maps.Keys(columns)) {
			isInView := slices.ContainsFunc(v.columns, func(c viewColumn) bool { return c.name == name })
			if isInView && strings.Contains(columns[name], "JSON") {
				return fmt.Errorf("its column %s has the type %s, but the view requires a Map", name, columns[name])
			}
		}
	}
	return nil
}

// IdentifyView assigns name to the view for which SELECT * returns exactly these columns and types, if any.
func (l *Layout) IdentifyView(name string, columns map[string]string) {
	if strings.HasSuffix(name, innerViewSuffix) {
		return
	}
	n, views := &l.Views, l.buildContribViews()
	for _, field := range []*string{&n.Traces, &n.Logs, &n.Gauge, &n.Sum, &n.Histogram, &n.ExponentialHistogram, &n.Summary} {
		if slices.ContainsFunc(views, func(v contribView) bool { return v.name == *field && v.matchesColumns(columns) }) {
			*field = name
			return
		}
	}
}

func (v contribView) matchesColumns(columns map[string]string) bool {
	return len(columns) == len(v.columns) && !slices.ContainsFunc(v.columns, func(c viewColumn) bool { return columns[c.name] != c.sqlType })
}

// ViewObjectNames returns every name that a view uses in any layout, starting with view.
func ViewObjectNames(view string) []string {
	return append([]string{view, view + shardSuffix, view + allShardsSuffix}, InnerObjectNames(view)...)
}

// ReservedNames returns the names of the exporter's tables and internal views in any layout.
func ReservedNames() []string {
	l := Layout{Cluster: "any"}
	objects := l.HistoryObjects()
	for _, m := range l.Migrations() {
		objects = append(objects, m.Objects...)
	}
	names := make([]string, len(objects))
	for i, o := range objects {
		names[i] = o.Name
	}
	return names
}
