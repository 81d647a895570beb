package reader

import (
	"fmt"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/schema"
)

// Grouping returns SQL for the text by which a row is grouped, which is NULL if the row has none.
type Grouping func(*whereClause) string

// SpanGroupings and LogGroupings map each name in the read API to its Grouping.
var (
	SpanGroupings = map[string]Grouping{
		"service": newColumnGrouping("service_name"),
		"name":    newColumnGrouping("span_name"),
		"kind":    newEnumGrouping("kind", ptrace.SpanKindConsumer),
		"status":  newEnumGrouping("status_code", ptrace.StatusCodeError),
	}
	LogGroupings = map[string]Grouping{
		"service":  newColumnGrouping("service_name"),
		"name":     newColumnGrouping("event_name"),
		"severity": (*whereClause).buildSeverityLevelExpr,
	}
)

func newColumnGrouping(column string) Grouping {
	return func(*whereClause) string { return column }
}

// newEnumGrouping groups by the lowercase name of a value from 0 to maxValue, and by the number of any other value.
func newEnumGrouping[E enum](column string, maxValue E) Grouping {
	var values []E
	var names []string
	for value := E(0); value <= maxValue; value++ {
		values, names = append(values, value), append(names, strings.ToLower(value.String()))
	}
	return func(w *whereClause) string {
		return fmt.Sprintf("transform(%[1]s, %[2]s, %[3]s, toString(%[1]s))", column, bindIntArray(w, "Int32", values), w.bindStringArray(names))
	}
}

// NewAttributeGrouping groups by the text of an attribute of any type, so 200 and "200" are one group.
// scope is RecordAttributes or ResourceAttributes.
func NewAttributeGrouping(scope AttributeScope, key string) Grouping {
	return func(w *whereClause) string {
		var branches []string
		placeholder := w.bindString(key)
		addBranch := func(attributeType string) {
			keys, values := scope.buildArrayExprs(attributeType)
			branches = append(branches, fmt.Sprintf("indexOf(%[1]s, %[2]s) > 0, toString(%[3]s[indexOf(%[1]s, %[2]s)])", keys, placeholder, values))
		}
		for _, t := range schema.ScalarTypes {
			addBranch(t.Name)
		}
		addBranch("complex")
		return "multiIf(" + strings.Join(branches, ", ") + ", NULL)"
	}
}
