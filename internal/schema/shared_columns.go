package schema

import (
	"fmt"
	"slices"
)

var ownerColumns = []Column{
	{Name: "tenant", Type: lowCardinalityType},
	{Name: "retention_days", Type: uint16Type},
}

var (
	ownerGroup = ColumnGroup{OwnerPart, ownerColumns}

	resourceGroup = ColumnGroup{ResourcePart, slices.Concat(
		[]Column{{Name: "service_name", Type: lowCardinalityType}},
		newAttributeColumns("resource_", lowCardinalityType),
		[]Column{
			{Name: "resource_dropped_attributes_count", Type: uint32Type},
			{Name: "resource_schema_url", Type: lowCardinalityType},
			{Name: "resource_entity_refs", Type: stringType},
		},
	)}

	scopeGroup = ColumnGroup{ScopePart, []Column{
		{Name: "scope_name", Type: lowCardinalityType},
		{Name: "scope_version", Type: lowCardinalityType},
		{Name: "scope_attributes", Type: stringType},
		{Name: "scope_dropped_attributes_count", Type: uint32Type},
		{Name: "scope_schema_url", Type: lowCardinalityType},
	}}

	timestampColumn = Column{Name: "timestamp", Type: dateTime64Type, Codec: timeCodec}

	// exactTimesColumn is empty unless a timestamp of the row is not representable in its
	// column. It then lists the row's timestamps in column order, as comma-separated
	// nanoseconds, with an empty field for each that its column stores exactly.
	exactTimesColumn = Column{Name: "exact_times", Type: stringType}
)

// AttributeType is a value type whose attributes have a separate array column.
type AttributeType struct {
	Name  string
	Value Type
}

// resolveValueType returns stringStorage if t is the string type, and otherwise t.Value.
func (t AttributeType) resolveValueType(stringStorage Type) Type {
	if t.Value.Shape == Text {
		return stringStorage
	}
	return t.Value
}

// ScalarTypes are the attribute types that have an ALIAS map. All other values
// are "complex".
var ScalarTypes = []AttributeType{{"str", stringType}, {"int", int64Type}, {"double", float64Type}, {"bool", boolType}}

// newAttributeColumns returns one array of keys and values per attribute type.
// Each is one column, not a Nested pair: an index over two columns would force a
// horizontal merge of both, which triples the cost of the merge.
// stringStorage is the type of string values. Only resource attributes repeat enough
// for LowCardinality: with ids and URLs, it slows merges and searches.
func newAttributeColumns(prefix string, stringStorage Type) []Column {
	key := Column{Name: "key", Type: lowCardinalityType}
	var columns []Column
	for _, t := range ScalarTypes {
		pairs := newTupleArrayType(key, Column{Name: "value", Type: t.resolveValueType(stringStorage)})
		columns = append(columns, Column{Name: prefix + t.Name + "_attributes", Type: pairs, Codec: attributeCodec})
	}
	return append(columns, Column{
		Name: prefix + "complex_attributes",
		Type: newTupleArrayType(key, Column{Name: "text", Type: stringStorage}, Column{Name: "value", Type: stringStorage}),
	})
}

// newEventAttributeColumns returns attribute columns with one element per span event.
func newEventAttributeColumns() []Column {
	columns := newAttributeColumns("event_", stringType)
	for i := range columns {
		columns[i].Type = newArrayType(columns[i].Type)
	}
	return columns
}

// newAttributeMapAliases returns the aliases attr_str … resource_bool. They declare no
// type, because the server would not use an index on an alias that has one.
func newAttributeMapAliases() []Column {
	var aliases []Column
	add := func(name, prefix string, stringStorage Type) {
		for _, t := range ScalarTypes {
			aliases = append(aliases, Column{
				Name:  name + t.Name,
				Alias: fmt.Sprintf("CAST(%s_attributes, 'Map(%s, %s)')", prefix+t.Name, lowCardinalityType.SQL, t.resolveValueType(stringStorage).SQL),
			})
		}
	}
	add("attr_", "", stringType)
	add("resource_", "resource_", lowCardinalityType)
	return aliases
}

// searchIndexes serve lookups of spans and logs by trace id and string value.
// The trace id has two, since filters on the views compare its hex form.
// A false positive reads 16 bytes per row and the filter itself 1 byte, so this
// false-positive rate approximately minimizes the bytes that a lookup reads.
var searchIndexes = []string{
	"by_trace_id trace_id TYPE bloom_filter(0.025) GRANULARITY 1",
	"by_trace_hex " + formatHexID("trace_id") + " TYPE bloom_filter(0.025) GRANULARITY 1",
	"by_attr_str mapValues(attr_str) TYPE bloom_filter(0.01) GRANULARITY 1",
	"by_resource_str mapValues(resource_str) TYPE bloom_filter(0.01) GRANULARITY 1",
}
