package schema

import "fmt"

// These aliases have a span's events and links with the field names that HyperDX and Grafana's
// plugin require. The plugin accepts only a column, and cannot display a trace without both.
//
// The server analyzes every alias in every query of spans. The views' expressions would double that
// cost, so these Maps are unsorted and have ClickHouse's format for doubles.
var (
	eventsTextAlias = Column{
		Name: "events_text",
		Type: Type{SQL: "Array(Tuple(Timestamp DateTime64(9, 'UTC'), Name String, Attributes Map(String, String)))"},
		Alias: fmt.Sprintf("arrayZip(events.timestamp, events.name, arrayMap((_s, _i, _d, _b, _c) -> arrayConcat(_s, _i, _d, _b, _c), "+
			"CAST(event_str_attributes, %[1]s), CAST(event_int_attributes, %[1]s), CAST(event_double_attributes, %[1]s), CAST(event_bool_attributes, %[1]s), "+
			"CAST(event_complex_attributes, 'Array(Array(Tuple(key String, text String)))')))", "'Array(Array(Tuple(String, String)))'"),
	}
	linksTextAlias = Column{
		Name: "links_text",
		Type: Type{SQL: "Array(Tuple(TraceId String, SpanId String, TraceState String, Attributes Map(String, String)))"},
		Alias: fmt.Sprintf("arrayMap(_l -> (%s, %s, _l.trace_state, %s), links)",
			formatHexID("_l.trace_id"), formatHexID("_l.span_id"), buildPairsFromJSON("_l.attributes")),
	}
)

// buildPairsFromJSON is buildMapFromJSON without the sort and the conversion to a Map.
func buildPairsFromJSON(list string) string {
	return fmt.Sprintf("arrayMap(_j -> (_j.1, concat(_j.2.1, _j.3)), JSONExtract(%s, 'Array(Tuple(key String, value Tuple(stringValue String), text String))'))", list)
}
