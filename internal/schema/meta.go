package schema

import (
	"fmt"
	"slices"
	"strings"
)

// SeriesCounter is the aggregate function that counts distinct series. It is exact up
// to a few hundred and within about 1% above that, and it ignores duplicates.
const SeriesCounter = "uniqCombined"

// SeriesCounterPrecision is the parameter of SeriesCounter.
const SeriesCounterPrecision = "(14)"

// Meta has one row per metric, tag key and week. A series without tags is counted
// in a row whose has_tag is false, since the empty string is a valid key.
var Meta = newMetaTable("metric_meta", Column{Name: "has_tag", Type: boolType})

// MetaValues has one row per tag value and week.
var MetaValues = newMetaTable("metric_meta_values", Column{Name: "tag_value", Type: stringType}, Column{Name: "tag_type", Type: lowCardinalityType})

func newMetaTable(name string, tag ...Column) *Table {
	key := slices.Concat(
		[]Column{{Name: "metric_name", Type: lowCardinalityType}, {Name: "tag_key", Type: lowCardinalityType}},
		tag,
		[]Column{{Name: "service_name", Type: lowCardinalityType}, {Name: "scope_name", Type: lowCardinalityType}, {Name: "week", Type: date32Type}},
	)
	series := Column{Name: "series", Type: Type{SQL: "AggregateFunction(" + SeriesCounter + SeriesCounterPrecision + ", UInt64)"}}
	return &Table{
		Name:        name,
		Groups:      []ColumnGroup{{Columns: slices.Concat(ownerColumns, key, []Column{series})}},
		Variant:     "Aggregating",
		PartitionBy: "(retention_days, week)",
		OrderBy:     "(tenant, " + JoinColumnNames(key) + ")",
		ShardBy:     "cityHash64(metric_name)",
		TTLBaseExpr: buildWeekExpiryExpr("week"),
		Settings:    []string{"index_granularity = 1024"},
	}
}

// BuildMetaQuery returns the SELECT that computes the rows of Meta or MetaValues from
// the table series. It defines their materialized views and their backfill, and
// readers use it instead of the tables while that migration is reversed.
func BuildMetaQuery(t *Table, series string) string {
	allKeys, allValues, allTypes := buildAttributeArrays("")
	tag, join := "notEmpty("+allKeys+") AS has_tag", "LEFT ARRAY JOIN "+allKeys+" AS tag_key"
	if t == MetaValues {
		tag = "tag_value, tag_type"
		join = fmt.Sprintf("ARRAY JOIN %s AS tag_key,\n    %s AS tag_value,\n    %s AS tag_type", allKeys, allValues, allTypes)
	}
	columns := t.Columns()
	return fmt.Sprintf(`SELECT tenant, retention_days, metric_name, tag_key, %s, service_name, scope_name,
    %s AS week, %sState%s(series_id) AS series
FROM %s
%s
WHERE record_meta
GROUP BY %s`, tag, WeekStartExpr("day"), SeriesCounter, SeriesCounterPrecision, series, join, JoinColumnNames(columns[:len(columns)-1]))
}

// buildAttributeArrays returns SQL for the keys, the values as text, and the type names of the attributes whose columns have prefix.
func buildAttributeArrays(prefix string) (allKeys, allValues, allTypes string) {
	var keys, values, types []string
	for _, typeName := range AttributeTypeNames {
		column, field := prefix+typeName+"_attributes", "value"
		if typeName == "complex" {
			field = "text"
		}
		keys = append(keys, column+".key")
		values = append(values, fmt.Sprintf("CAST(%s.%s, 'Array(String)')", column, field))
		types = append(types, fmt.Sprintf("arrayWithConstant(length(%s.key), '%s')", column, typeName))
	}
	concat := func(arrays []string) string { return "arrayConcat(" + strings.Join(arrays, ", ") + ")" }
	return concat(keys), concat(values), concat(types)
}
