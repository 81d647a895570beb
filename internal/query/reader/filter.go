package reader

import (
	"fmt"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// AttributeScope selects the attributes that a Filter tests. Its value is the prefix of their column names.
type AttributeScope string

// EventAttributes applies to spans only.
const (
	RecordAttributes   AttributeScope = ""
	ResourceAttributes AttributeScope = "resource_"
	EventAttributes    AttributeScope = "event_"
)

// Operator is the SQL comparison operator of a Filter.
type Operator string

// Every operator, including NotEqual, matches only if the key exists.
const (
	Exists         Operator = ""
	Equal          Operator = "="
	NotEqual       Operator = "!="
	Less           Operator = "<"
	LessOrEqual    Operator = "<="
	Greater        Operator = ">"
	GreaterOrEqual Operator = ">="
)

// Filter is a condition on an attribute.
type Filter struct {
	// Scopes are combined with OR.
	Scopes []AttributeScope
	// Type is the name of one of schema.ScalarTypes. If it is empty, Value is compared as
	// every type that it parses as, because senders can use different types for one key.
	Type     string
	Key      string
	Operator Operator
	Value    string
}

// Validate returns an error if Operator and Value cannot match any attribute of the filter's Type.
func (f Filter) Validate() error {
	if len(f.buildValueConditions(newWhereClause(nil), f.Operator)) > 0 {
		return nil
	}
	if f.Type == "bool" {
		return fmt.Errorf("a bool filter requires = or != with true or false, not %s %q", f.Operator, f.Value)
	}
	return fmt.Errorf("%q is not a number", f.Value)
}

func (w *whereClause) addFilters(filters []Filter) {
	var notEqualGroups [][]Filter
	for _, f := range filters {
		if f.Operator != NotEqual {
			w.addCondition("%s", f.buildCondition(w, f.Operator))
			continue
		}
		i := slices.IndexFunc(notEqualGroups, func(group []Filter) bool { return group[0].Type == f.Type && slices.Equal(group[0].Scopes, f.Scopes) })
		if i < 0 {
			i, notEqualGroups = len(notEqualGroups), append(notEqualGroups, nil)
		}
		notEqualGroups[i] = append(notEqualGroups[i], f)
	}
	for _, group := range notEqualGroups {
		w.addNotEqualFilters(group)
	}
}

// valueCondition is SQL that tests v, a value in the attribute column of attributeType.
type valueCondition struct {
	attributeType, sql string
	// canonicalText is the filter's value as buildCanonicalTextExpr formats it, or nil if attributeType cannot represent it.
	canonicalText *string
}

// buildValueConditions returns a condition for each attribute type that the filter can match.
func (f Filter) buildValueConditions(w *whereClause, op Operator) []valueCondition {
	var conditions []valueCondition
	addCondition := func(condition valueCondition) {
		if f.Type == "" || f.Type == condition.attributeType {
			conditions = append(conditions, condition)
		}
	}
	if op == Exists {
		for _, t := range schema.ScalarTypes {
			addCondition(valueCondition{attributeType: t.Name})
		}
		addCondition(valueCondition{attributeType: "complex"})
		return conditions
	}
	isRangeOperator, normalized := op != Equal && op != NotEqual, strings.ToLower(strings.TrimSpace(f.Value))
	number, isNumber := parseNumber(normalized)
	switch {
	case !isRangeOperator || f.Type == "str":
		addCondition(valueCondition{"str", fmt.Sprintf("v %s %s", op, w.bindString(f.Value)), &f.Value})
	case isNumber:
		addCondition(valueCondition{"str", fmt.Sprintf("ifNull(toFloat64OrNull(v) %s %s, 0)", op, number.bind(w)), nil})
	}
	switch {
	case isNumber:
		addCondition(number.buildIntCondition(w, op))
		addCondition(number.buildDoubleCondition(w, op))
	case isRangeOperator:
	case normalized == "nan":
		addCondition(valueCondition{"double", "isNaN(v)", &normalized})
	case normalized == "true" || normalized == "false":
		addCondition(valueCondition{"bool", "v = " + normalized, &normalized})
	case normalized == "" || normalized[0] == '[' || normalized[0] == '{':
		addCondition(valueCondition{"complex", "v = " + w.bindString(f.Value), &f.Value})
	}
	return conditions
}

// buildArrayExprs returns SQL for the keys and the values of the scope's attributes of attributeType.
func (scope AttributeScope) buildArrayExprs(attributeType string) (keys, values string) {
	column := string(scope) + attributeType + "_attributes."
	keys, values = column+"key", column+"value"
	if attributeType == "complex" {
		values = column + "text"
	}
	if scope == EventAttributes {
		return "arrayFlatten(" + keys + ")", "arrayFlatten(" + values + ")"
	}
	return keys, values
}

// indexedMapColumns names the ALIAS maps of string attributes, which have a skip index.
var indexedMapColumns = map[AttributeScope]string{RecordAttributes: "attr_str", ResourceAttributes: "resource_str"}

// buildCondition returns the disjunction over the filter's scopes and attribute types.
func (f Filter) buildCondition(w *whereClause, op Operator) string {
	var disjuncts []string
	key := w.bindString(f.Key)
	for _, condition := range f.buildValueConditions(w, op) {
		for _, scope := range f.Scopes {
			keys, values := scope.buildArrayExprs(condition.attributeType)
			sql := fmt.Sprintf("arrayExists((k, v) -> k = %s AND %s, %s, %s)", key, condition.sql, keys, values)
			switch {
			case op == Exists:
				sql = fmt.Sprintf("has(%s, %s)", keys, key)
			case op == Equal && condition.attributeType == "str" && scope != EventAttributes && f.Value != "": // a map returns '' for a missing key
				sql = fmt.Sprintf("%s[%s] = %s", indexedMapColumns[scope], key, w.bindString(f.Value))
			}
			disjuncts = append(disjuncts, sql)
		}
	}
	if len(disjuncts) == 0 {
		return "0"
	}
	return strings.Join(disjuncts, " OR ")
}
