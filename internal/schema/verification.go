package schema

import (
	"fmt"
	"strings"
)

// RowHashExpr returns SQL for a hash of all stored columns of t.
func RowHashExpr(t *Table) string {
	var values []string
	for _, c := range t.Columns() {
		value := QuoteIdentifier(c.Name)
		if c.Type.Shape == Optional { // one NULL would make the hash NULL
			value = fmt.Sprintf("isNull(%[1]s), ifNull(%[1]s, 0)", value)
		}
		values = append(values, value)
	}
	return "cityHash64(" + strings.Join(values, ", ") + ")"
}

// BuildPresenceQuery returns a query that yields, for each row of block, 1 if t contains it and 0 otherwise.
func (l Layout) BuildPresenceQuery(t *Table, block string) string {
	key := t.OrderBy[1 : len(t.OrderBy)-1]
	return fmt.Sprintf("SELECT toUInt32(%[1]s IN (SELECT %[1]s FROM %[2]s WHERE (%[3]s) GLOBAL IN (SELECT %[3]s FROM %[4]s))) FROM %[4]s",
		RowHashExpr(t), l.QualifiedName(t.Name), key, block)
}

// BuildMissingRollupQuery returns a query that aggregates a block of stored points. It yields
// only the hours whose count in the rollup is too low to include the block's points.
func (l Layout) BuildMissingRollupQuery(block string) string {
	buildRelatedRowsQuery := func(t *Table, time string) string {
		return fmt.Sprintf(`(SELECT * FROM %s WHERE (tenant, metric_name, series_id) GLOBAL IN (SELECT tenant, metric_name, series_id FROM %s)
    AND %s BETWEEN (SELECT min(timestamp) FROM %[2]s) - INTERVAL 1 HOUR AND (SELECT max(timestamp) FROM %[2]s) + INTERVAL 1 HOUR)`,
			l.QualifiedName(t.Name), block, time)
	}
	return fmt.Sprintf(`SELECT * FROM (%[1]s) WHERE (series_id, hour) IN (
SELECT series_id, hour FROM (
    SELECT series_id, hour, toInt64(count) AS n FROM (%[2]s)
    UNION ALL SELECT series_id, hour, -toInt64(count) FROM %[3]s
    UNION ALL SELECT series_id, hour, -toInt64(count) FROM (%[1]s)
) GROUP BY series_id, hour HAVING sum(n) >= 0)`, buildRollupQuery(block, "1"), buildRollupQuery(buildRelatedRowsQuery(Points, "timestamp"), "1"), buildRelatedRowsQuery(Rollup, "hour"))
}
