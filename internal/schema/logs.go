package schema

import "slices"

// Logs has one row per log record, including its resource and scope.
var Logs = &Table{
	Name: "logs",
	Groups: []ColumnGroup{ownerGroup, resourceGroup, scopeGroup, {LogPart, slices.Concat(
		[]Column{
			timestampColumn,
			{Name: "observed_timestamp", Type: dateTime64Type, Codec: deltaCodec},
			{Name: "trace_id", Type: traceIDType},
			{Name: "span_id", Type: spanIDType},
			{Name: "flags", Type: uint32Type},
			{Name: "severity_number", Type: int32Type, Codec: smallIntegerCodec},
			{Name: "severity_text", Type: lowCardinalityType},
			{Name: "event_name", Type: lowCardinalityType},
			{Name: "body_type", Type: newEnumType("empty", "str", "int", "double", "bool", "map", "slice", "bytes")},
			{Name: "body", Type: stringType},
			{Name: "body_value", Type: stringType},
		},
		newAttributeColumns("", stringType),
		[]Column{{Name: "dropped_attributes_count", Type: uint32Type}, exactTimesColumn},
	)}},
	Aliases:      newAttributeMapAliases(),
	AddedAliases: newAddedAliases("trace_id", "span_id"),
	Indexes: append([]string{
		"by_time timestamp TYPE minmax GRANULARITY 1",
		"by_token lower(body) TYPE text(tokenizer = 'splitByNonAlpha')",
	}, searchIndexes...),
	PartitionBy: dailyPartitionKey,
	// toStartOfFiveMinutes would overflow after 2106.
	OrderBy:     "(tenant, intDiv(toUnixTimestamp64Second(timestamp), 300), service_name, timestamp)",
	ShardBy:     "if(empty(trace_id), cityHash64(service_name, timestamp, body), cityHash64(trace_id))",
	TTLBaseExpr: timestampTTLBase,
}
