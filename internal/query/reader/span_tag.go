package reader

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// SpanTag is a condition on a tag in Jaeger's data model. It matches an attribute of the span, its
// resource or one of its events, and also the span field that Jaeger displays under Key, if any.
type SpanTag struct{ Key, Value string }

// stringColumnsByTagKey lists the tags whose value is the content of a string column.
var stringColumnsByTagKey = map[string]string{
	"otel.scope.name":         "scope_name",
	"otel.scope.version":      "scope_version",
	"otel.status_description": "status_message",
	"w3c.tracestate":          "trace_state",
}

func (w *whereClause) addSpanTags(tags []SpanTag) {
	for _, tag := range tags {
		filter := Filter{Scopes: []AttributeScope{RecordAttributes, ResourceAttributes, EventAttributes}, Key: tag.Key, Value: tag.Value}
		disjuncts := slices.Concat(tag.buildFieldConditions(w), []string{filter.buildCondition(w, Equal)}, tag.buildBytesConditions(w))
		w.addCondition("%s", strings.Join(disjuncts, " OR "))
	}
}

// addSpanTagFields is addSpanTags without the attributes. No tag may be attribute-only.
func (w *whereClause) addSpanTagFields(tags []SpanTag) {
	for _, tag := range tags {
		w.addCondition("%s", strings.Join(tag.buildFieldConditions(w), " OR "))
	}
}

// isAttributeOnly reports whether no span field can match t.
func (t SpanTag) isAttributeOnly() bool { return len(t.buildFieldConditions(newWhereClause(nil))) == 0 }

// buildFieldConditions returns no condition if Key is not a span field or Value is invalid for that field.
func (t SpanTag) buildFieldConditions(w *whereClause) []string {
	if column, ok := stringColumnsByTagKey[t.Key]; ok {
		return []string{column + " = " + w.bindString(t.Value)}
	}
	switch t.Key {
	case "event":
		return []string{"has(events.name, " + w.bindString(t.Value) + ")"}
	case "span.kind":
		return buildEnumConditions("kind", t.Value, ptrace.SpanKindConsumer)
	case "otel.status_code":
		return buildEnumConditions("status_code", t.Value, ptrace.StatusCodeError)
	case "error":
		if operator, ok := map[string]Operator{"true": Equal, "false": NotEqual}[strings.ToLower(t.Value)]; ok {
			return []string{fmt.Sprintf("status_code %s %d", operator, ptrace.StatusCodeError)}
		}
	}
	return nil
}

// enum is a pdata enumeration, such as ptrace.SpanKind.
type enum interface {
	~int32
	fmt.Stringer
}

// buildEnumConditions matches the enum value from 0 to maxValue whose name equals name, ignoring case.
func buildEnumConditions[E enum](column, name string, maxValue E) []string {
	for value := E(0); value <= maxValue; value++ {
		if strings.EqualFold(value.String(), name) {
			return []string{fmt.Sprintf("%s = %d", column, int32(value))}
		}
	}
	return nil
}

// buildBytesConditions matches attributes of type bytes, which Jaeger displays as base64.
func (t SpanTag) buildBytesConditions(w *whereClause) (conditions []string) {
	if _, err := base64.StdEncoding.DecodeString(t.Value); err != nil {
		return nil
	}
	key, value := w.bindString(t.Key), w.bindString(t.Value)
	for _, attributes := range []string{"complex_attributes", "resource_complex_attributes", "arrayFlatten(event_complex_attributes)"} {
		conditions = append(conditions, fmt.Sprintf("arrayExists(a -> a.1 = %s AND a.2 = %s, %s)", key, value, attributes))
	}
	return conditions
}
