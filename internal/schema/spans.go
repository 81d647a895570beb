package schema

import "slices"

// Spans has one row per span, including its resource and scope.
var Spans = &Table{
	Name: "spans",
	Groups: []ColumnGroup{ownerGroup, resourceGroup, scopeGroup, {SpanPart, slices.Concat(
		[]Column{
			timestampColumn,
			{Name: "span_name", Type: lowCardinalityType},
			{Name: "duration_ns", Type: uint64Type, Codec: "GCD, T64, ZSTD(1)"},
			{Name: "trace_id", Type: traceIDType},
			{Name: "span_id", Type: spanIDType, Codec: uncompressedCodec},
			{Name: "parent_span_id", Type: spanIDType},
			{Name: "trace_state", Type: stringType},
			{Name: "flags", Type: uint32Type},
			{Name: "kind", Type: int32Type},
			{Name: "status_code", Type: int32Type},
			{Name: "status_message", Type: stringType},
		},
		newAttributeColumns("", stringType),
		[]Column{
			{Name: "dropped_attributes_count", Type: uint32Type},
			{Name: "events", Codec: deltaCodec, Type: newTupleArrayType(
				Column{Name: "timestamp", Type: dateTime64Type},
				Column{Name: "name", Type: lowCardinalityType},
				Column{Name: "dropped_attributes_count", Type: uint32Type},
			)},
		},
		newEventAttributeColumns(),
		[]Column{
			{Name: "dropped_events_count", Type: uint32Type},
			{Name: "links", Type: newTupleArrayType(
				Column{Name: "trace_id", Type: traceIDType},
				Column{Name: "span_id", Type: spanIDType},
				Column{Name: "trace_state", Type: stringType},
				Column{Name: "flags", Type: uint32Type},
				Column{Name: "attributes", Type: stringType},
				Column{Name: "dropped_attributes_count", Type: uint32Type},
			)},
			{Name: "dropped_links_count", Type: uint32Type},
			exactTimesColumn,
		},
	)}},
	Aliases: newAttributeMapAliases(),
	AddedAliases: append(newAddedAliases("trace_id", "span_id", "parent_span_id"),
		// As LowCardinality, these would take twice as long to compute.
		Column{Name: "kind_name", Type: stringType, Alias: formatEnum("kind", kindNames...)},
		Column{Name: "status_name", Type: stringType, Alias: formatEnum("status_code", statusNames...)},
		eventsTextAlias, linksTextAlias,
	),
	Indexes:     append([]string{"by_duration duration_ns TYPE minmax GRANULARITY 1"}, searchIndexes...),
	PartitionBy: dailyPartitionKey,
	OrderBy:     "(tenant, service_name, span_name, timestamp)",
	ShardBy:     "cityHash64(trace_id)",
	TTLBaseExpr: timestampTTLBase,
}
