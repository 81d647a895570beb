package schema

import (
	"fmt"
	"strings"
)

// The functions in this file return SQL that formats stored values as contrib's exporter does.

const (
	stringMapSQL       = "Map(LowCardinality(String), String)"
	stringPairsLiteral = "'Array(Tuple(String, String))'"
)

// formatHexID formats an all-zero id as "". A filter on a view uses an index only if
// the column and the index have this exact expression.
func formatHexID(id string) string { return fmt.Sprintf("if(empty(%[1]s), '', lower(hex(%[1]s)))", id) }

// TraceHexExpr is the expression of the index by_trace_hex.
var TraceHexExpr = formatHexID("trace_id")

// formatDouble corrects the four cases in which toString differs from pdata's AsString.
func formatDouble(x string) string {
	return fmt.Sprintf("multiIf(abs(%[1]s) < 1e21, toString(%[1]s), isNaN(%[1]s), 'NaN', "+
		"isFinite(%[1]s), replaceOne(toString(%[1]s), 'e', 'e+'), %[1]s > 0, 'Infinity', '-Infinity')", x)
}

// buildSortedMap sorts pairs by key. Dashboards hash and group by entire maps, so
// equal attributes must produce equal maps regardless of their order and types.
func buildSortedMap(pairs string) string {
	return fmt.Sprintf("CAST(arraySort(_p -> _p.1, %s), '%s')", pairs, stringMapSQL)
}

// buildStringMap concatenates the five attribute arrays whose names start with prefix.
// Keys are Strings until the final cast, since concatenating LowCardinality arrays is slower.
func buildStringMap(prefix string) string {
	return buildSortedMap(fmt.Sprintf("arrayConcat(CAST(%[1]sstr_attributes, %[2]s), CAST(%[1]sint_attributes, %[2]s), CAST(%[1]sbool_attributes, %[2]s), "+
		"arrayMap(_d -> (CAST(_d.1, 'String'), %[3]s), %[1]sdouble_attributes), "+
		"arrayMap(_c -> (CAST(_c.1, 'String'), CAST(_c.2, 'String')), %[1]scomplex_attributes))", prefix, stringPairsLiteral, formatDouble("_d.2")))
}

// buildEventMaps applies buildStringMap to each event of a span.
func buildEventMaps() string {
	var parameters, columns []string
	for _, c := range newEventAttributeColumns() {
		parameters, columns = append(parameters, "_"+c.Name), append(columns, c.Name)
	}
	return fmt.Sprintf("arrayMap((%s) -> %s, %s)", strings.Join(parameters, ", "), buildStringMap("_event_"), strings.Join(columns, ", "))
}

// buildMapFromJSON parses an OTLP/JSON attribute list, in which each entry has a
// stringValue or a text field. The query requires lenientJSONSetting.
func buildMapFromJSON(list string) string {
	return buildSortedMap(fmt.Sprintf("arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), "+
		"JSONExtract(%s, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))", list))
}

// lenientJSONSetting selects the JSON parser that accepts invalid UTF-8.
const lenientJSONSetting = "allow_simdjson = 0"

var (
	kindNames   = []string{"Unspecified", "Internal", "Server", "Client", "Producer", "Consumer"}
	statusNames = []string{"Unset", "Ok", "Error"}
)

// formatEnum maps number to names[number], or to "" if it is out of range.
func formatEnum(number string, names ...string) string {
	numbers, literals := make([]string, len(names)), make([]string, len(names))
	for i, name := range names {
		numbers[i], literals[i] = fmt.Sprint(i), QuoteLiteral(name)
	}
	return fmt.Sprintf("transform(%s, [%s], [%s], '')", number, strings.Join(numbers, ", "), strings.Join(literals, ", "))
}
