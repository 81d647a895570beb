package reader

import (
	"maps"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// addNotEqualFilters adds NotEqual filters that have the same Scopes and Type. It sends their
// keys and values as sets, because the server's planning time grows with the size of the SQL.
func (w *whereClause) addNotEqualFilters(filters []Filter) {
	var keys, keyArrays []string
	pairsByType := map[string][]string{}
	for _, f := range filters {
		keys = append(keys, f.Key)
		for _, condition := range f.buildValueConditions(newWhereClause(nil), Equal) {
			if condition.canonicalText != nil {
				pair := "(" + schema.QuoteLiteral(f.Key) + "," + schema.QuoteLiteral(*condition.canonicalText) + ")"
				pairsByType[condition.attributeType] = append(pairsByType[condition.attributeType], pair)
			}
		}
	}
	scopes := filters[0].Scopes
	for _, condition := range filters[0].buildValueConditions(w, Exists) {
		for _, scope := range scopes {
			keyArray, _ := scope.buildArrayExprs(condition.attributeType)
			keyArrays = append(keyArrays, keyArray)
		}
	}
	w.addCondition("hasAll(arrayConcat(%s), %s)", strings.Join(keyArrays, ", "), w.bindStringArray(keys))
	for _, attributeType := range slices.Sorted(maps.Keys(pairsByType)) {
		pairs := w.bindArray("Tuple(String, String)", pairsByType[attributeType])
		for _, scope := range scopes {
			keyArray, valueArray := scope.buildArrayExprs(attributeType)
			w.addCondition("NOT arrayExists((k, v) -> (toString(k), %s) IN %s, %s, %s)", buildCanonicalTextExpr(attributeType), pairs, keyArray, valueArray)
		}
	}
}

// buildCanonicalTextExpr returns SQL for a text that is the same for equal values v. A double is represented by its bits.
func buildCanonicalTextExpr(attributeType string) string {
	if attributeType == "double" {
		return "multiIf(isNaN(v), 'nan', v = 0, '0', toString(reinterpretAsUInt64(v)))"
	}
	return "toString(v)"
}
