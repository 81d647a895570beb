package deletion

import (
	"context"
	"fmt"
	"regexp"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// keySeparatorPattern matches a character of a key that a recorded query can spell
// differently: PromQL replaces it with an underscore, and JSON can escape it.
var keySeparatorPattern = regexp.MustCompile(`[^\pL\pN]`)

// PlanRecordedQueries plans the deletion from schema.QueryMetricUpdates, which is local to each node.
func PlanRecordedQueries(ctx context.Context, conn driver.Conn, snapshot *migrate.Snapshot, s Selector) (Plan, error) {
	p, name := &planner{Selector: s, Snapshot: snapshot, conn: conn}, schema.QueryMetricUpdates.Name
	if !p.Objects[name].IsOwned {
		return p.Plan, nil
	}
	const parameters = "JSONExtract(body, 'parameters', 'Array(Tuple(name String, value String))')"
	condition := "1"
	if s.Attribute != nil {
		const texts = "arrayConcat(arrayMap(p -> p.2, arrayFilter(p -> p.1 NOT IN ('limit', 'offset', 'from', 'to', 'start', 'end', 'time', 'step'), " + parameters + ")), arrayMap(k -> JSONExtractString(body, k), ['query', 'queryName', 'plan', 'errorMessage', 'user', 'userDN'])," +
			" JSONExtract(body, 'positiveSelectors', 'Array(String)'), JSONExtract(body, 'negativeSelectors', 'Array(String)'))"
		hasValue := buildMatch("t", `(?:^|[^\pL\pN])`+regexp.QuoteMeta(s.Attribute.Value)+`(?:$|[^\pL\pN])`)
		hasKey := buildMatch("body", keySeparatorPattern.ReplaceAllLiteralString(s.Attribute.Key, ".{1,6}"))
		condition = fmt.Sprintf("(%s AND arrayExists(t -> %s, %s) OR arrayExists(t -> %[2]s, arrayMap(p -> p.2, arrayFilter(p -> p.1 = 'text', %[4]s))))", hasKey, hasValue, texts, parameters)
	} else if s.Tenant != nil {
		condition = fmt.Sprintf("arrayExists(p -> p.1 = 'tenant' AND p.2 = %s, %s)", schema.QuoteLiteral(*s.Tenant), parameters)
	}
	table := p.Layout.QualifiedName(name)
	conditions := p.queryHashConditions(ctx, "cityHash64(query_id)", fmt.Sprintf("SELECT DISTINCT cityHash64(query_id) FROM %s WHERE %s AND %s", table, condition, s.buildTimeCondition("arrived")))
	p.addStep(ctx, Step{Table: name, localTable: name}, table, " DELETE", conditions)
	return p.Plan, p.err
}
