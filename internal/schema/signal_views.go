package schema

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"
)

// With stored maps, the name of the traces or logs view belongs to a Merge table over two objects.
const (
	// innerViewSuffix names the view that returns the rows.
	innerViewSuffix = "_typehouse_view"
	// emptyTableSuffix names an empty table whose engine has no subcolumns. The server then does not rewrite
	// map[key] on the Merge table into a subcolumn read, which matches no index once it is inside a view.
	emptyTableSuffix = "_typehouse_empty"
)

// traceTextIndex finds a trace with one dictionary lookup per part, whereas the Bloom filter by_trace_hex
// reads a byte per span. It takes about 7 bytes per span, so it is added only together with the stored maps.
const traceTextIndex = "by_trace_text"

// PartColumns maps the virtual columns of a MergeTree table that the views expose to their types.
var PartColumns = map[string]string{"_part": lowCardinalitySQL, "_part_offset": "UInt64"}

// InnerObjectNames returns the names of the objects under the Merge table of view.
func InnerObjectNames(view string) []string {
	return []string{view + innerViewSuffix, view + emptyTableSuffix}
}

// buildSignalViewsMigration redefines the views of spans and logs, which ViewsMigration creates.
func (l Layout) buildSignalViewsMigration() Migration {
	m := Migration{Version: 12, Name: SignalViewsMigration, IsOptional: true}
	if l.Views == (ViewNames{}) {
		return m
	}
	if l.hasStoredMaps(Spans) {
		m.Alter = []string{l.buildAlterTable(l.LocalName(Spans.Name), "ADD INDEX IF NOT EXISTS "+traceTextIndex+" "+TraceHexExpr+" TYPE text(tokenizer = 'array')")}
		m.Revert = []string{l.buildAlterTable(l.LocalName(Spans.Name), "DROP INDEX IF EXISTS "+traceTextIndex)}
	}
	for _, pair := range [][2]contribView{
		{l.buildTracesView(), l.buildRedefinedTracesView()},
		{l.buildTraceTimesView(), l.buildRedefinedTraceTimesView()},
		{l.buildLogsView(), l.buildRedefinedLogsView()},
	} {
		if !l.Existing.ConflictingViews[pair[0].name] {
			m.Redefinitions = append(m.Redefinitions, l.buildSignalViewRedefinition(pair[0], pair[1]))
		}
	}
	return m
}

// buildSignalViewRedefinition puts a hash of the definition in the comment, so that the
// migration is pending again after an adoption or a change of the promoted columns.
func (l Layout) buildSignalViewRedefinition(original, redefined contribView) Redefinition {
	redefined.comment = fmt.Sprintf("%s:%016x", RedefinedViewComment, xxhash.Sum64String(strings.Join(l.buildSignalViewStatements(redefined), ";")))
	r := Redefinition{View: original.name, Comment: redefined.comment, Up: l.buildSignalViewStatements(redefined)}
	for _, o := range slices.Backward(l.buildViewObjects(original)) {
		r.Down = append(r.Down, o.Replace)
	}
	if l.isMergeTable(redefined) {
		r.InnerObjects = InnerObjectNames(original.name)
		for _, name := range r.InnerObjects {
			r.Down = append(r.Down, l.DropStatement(Object{Name: name}))
		}
	}
	return r
}

func (l Layout) isMergeTable(v contribView) bool { return l.hasStoredMaps(v.table) }

// buildSignalViewStatements replaces the object that has the view's name last.
func (l Layout) buildSignalViewStatements(v contribView) []string {
	var statements []string
	objects := l.buildViewObjects(v)
	if l.isMergeTable(v) {
		// On a cluster, the first object runs on each shard, where the query is optimized again.
		objects = slices.Concat(l.buildMergeObjects(objects[0].Name, v), objects[1:])
	}
	for _, o := range objects {
		statements = append(statements, o.Replace)
	}
	return statements
}

// buildMergeObjects returns a Merge table with the given name, after its inner objects. A Merge table directly
// over ALIAS columns would have total_rows, but it reads their subcolumns as zeros, which makes
// empty(column) true for every row. It also analyzes all aliases again for each selected column.
func (l Layout) buildMergeObjects(name string, v contribView) []Object {
	names, query := InnerObjectNames(v.name), l.buildLocalViewQuery(v)
	if l.Cluster == "" {
		query = l.appendAdoptedRows(v, query)
	}
	innerView := v
	innerView.aliasColumns = nil
	// The tenant column satisfies a row policy that is defined for the whole database.
	emptyTable := contribView{columns: []viewColumn{tenantColumn}, comment: v.comment}
	pattern := "^(" + regexp.QuoteMeta(names[0]) + "|" + regexp.QuoteMeta(names[1]) + ")$"
	return []Object{
		l.buildTypedView(names[0], innerView, query),
		l.buildReplaceableObject("TABLE", names[1], emptyTable, "ENGINE = Join(ANY, LEFT, tenant) SETTINGS persistent = 0"),
		l.buildReplaceableObject("TABLE", name, v, fmt.Sprintf("ENGINE = Merge(%s, %s)", QuoteLiteral(l.Database), QuoteLiteral(pattern))),
	}
}

func (l Layout) buildRedefinedTracesView() contribView {
	return addHiddenColumns(castLowCardinalityStrings(l.buildTracesView()), "SpanAttributes", viewColumn{"ScopeAttributes", stringMapSQL, buildMapFromJSON("scope_attributes")})
}

func (l Layout) buildRedefinedLogsView() contribView {
	return addHiddenColumns(castLowCardinalityStrings(l.buildLogsView()), "LogAttributes")
}

// isLowCardinalityString reports whether c is a LowCardinality column of t that its view declares as String. It needs a CAST:
// the server rewrites a comparison with the empty string into a read of the subcolumn size, which only a String has.
func isLowCardinalityString(t *Table, c viewColumn) bool {
	return c.sqlType == stringSQL && slices.ContainsFunc(t.Columns(), func(source Column) bool {
		return source.Name == c.expression && source.Type.Shape == Dictionary
	})
}

func castLowCardinalityStrings(v contribView) contribView {
	for i, c := range v.columns {
		if isLowCardinalityString(v.table, c) {
			v.columns[i].expression = newCaster(stringSQL)(c.expression)
		}
	}
	return v
}

// addHiddenColumns adds columns that SELECT * omits: hiddenColumns, PartColumns, and contrib v0.167's
// arrays of the key=value pairs of two maps. A promoted column keeps its name.
func addHiddenColumns(v contribView, recordMapName string, hiddenColumns ...viewColumn) contribView {
	hasName := func(c viewColumn) bool {
		return slices.ContainsFunc(v.columns, func(other viewColumn) bool { return other.name == c.name })
	}
	for _, mapName := range []string{"ResourceAttributes", recordMapName} {
		v.aliasColumns = append(v.aliasColumns, viewColumn{
			strings.TrimSuffix(mapName, "s") + "Items", formatArrayType(stringSQL),
			fmt.Sprintf("arrayMap(_i -> concat(_i.1, '=', _i.2), CAST(%s, %s))", mapName, stringPairsLiteral),
		})
	}
	for _, name := range []string{"_part", "_part_offset"} {
		hiddenColumns = append(hiddenColumns, viewColumn{name, PartColumns[name], name})
	}
	v.hiddenColumns, v.aliasColumns = slices.DeleteFunc(hiddenColumns, hasName), slices.DeleteFunc(v.aliasColumns, hasName)
	return v
}

// buildRedefinedTraceTimesView has a row for each second in which a span of the trace starts. A filter on an
// aggregate such as min(timestamp) could not skip partitions, nor could one on a value that least() clamps.
func (l Layout) buildRedefinedTraceTimesView() contribView {
	v := l.buildTraceTimesView()
	v.from = l.QualifiedLocalName(Spans.Name) + "\nWHERE notEmpty(trace_id)\nGROUP BY TraceId, Start, tenant"
	v.columns[1].expression = "toDateTime(timestamp, " + sessionTimezoneExpr + ")"
	v.settings = []string{"date_time_overflow_behavior = 'saturate'"}
	return v
}
