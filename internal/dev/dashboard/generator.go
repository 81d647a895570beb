package dashboard

import "fmt"

// A generator is the data of a query template. Its methods return the SQL fragments that depend on the schema.
type generator struct {
	Source

	// IsComparison selects Query.ComparisonSQL.
	IsComparison bool
}

// FilterTime returns the condition for the dashboard's time range.
func (generator) FilterTime(column string) string {
	return fmt.Sprintf("(%[1]s >= fromUnixTimestamp64Milli($from) AND %[1]s <= fromUnixTimestamp64Milli($to))", column)
}

// FilterEqual returns HyperDX's condition for the search term mapColumn.key:"value".
func (g generator) FilterEqual(mapColumn, key, value string) string {
	if items := g.metadata.findItemsColumn(mapColumn); items != "" {
		return fmt.Sprintf("has(%s, concat('%s', '=', '%s'))", items, key, value)
	}
	return formatMapFilter(mapColumn, key, "=", value)
}

// FilterAbove returns HyperDX's condition for the search term IntegerMap.key:>bound. On a Map of strings it compares text.
func (g generator) FilterAbove(key, bound string) string {
	return formatMapFilter(g.IntegerMap, key, ">", bound)
}

func formatMapFilter(mapColumn, key, operator, value string) string {
	return fmt.Sprintf("(%[1]s['%[2]s'] %[3]s '%[4]s' AND indexHint(mapContains(%[1]s, '%[2]s')))", mapColumn, key, operator, value)
}

// SelectKeys returns HyperDX's query for the keys of mapColumn.
func (g generator) SelectKeys(mapColumn string) string {
	if index := g.metadata.textIndexes["mapKeys("+mapColumn+")"]; index != "" {
		return fmt.Sprintf("SELECT token AS key FROM mergeTreeTextIndex($db, '%s', '%s') GROUP BY key HAVING key != '' LIMIT 1000", g.Table, index)
	}
	return fmt.Sprintf(`WITH sampled AS (SELECT getSubcolumn(%s, 'keys') AS keys FROM $db.%s WHERE %s LIMIT 3000000)
		SELECT DISTINCT lowCardinalityKeys(arrayJoin(keys)) AS key FROM sampled LIMIT 1000`, mapColumn, g.Table, g.FilterTime(g.Timestamp))
}

// UsesPartOffsets reports whether HyperDX selects a sample's rows by _part and _part_offset.
func (g generator) UsesPartOffsets() bool { return g.metadata.usesPartOffsets }

// HasTimestampTime reports whether Grafana selects its legacy log schema.
func (g generator) HasTimestampTime() bool { return g.metadata.hasTimestampTime }

// Normalize applies function to expression in ComparisonSQL only.
func (g generator) Normalize(function, expression string) string {
	if g.IsComparison {
		return function + "(" + expression + ")"
	}
	return expression
}

// FormatTags returns Grafana's conversion of mapExpression to a list of keys and values.
func (g generator) FormatTags(mapExpression string) string {
	return fmt.Sprintf("arrayMap(key -> map('key', key, 'value', %s[key]), %s)", mapExpression, g.Normalize("arraySort", "mapKeys("+mapExpression+")"))
}

// SelectAll returns *, or in ComparisonSQL the fields that identify a row.
func (g generator) SelectAll() string {
	if g.IsComparison {
		return g.Timestamp + ", " + g.SpanID
	}
	return "*"
}
