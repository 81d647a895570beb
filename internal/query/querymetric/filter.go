package querymetric

import (
	"fmt"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
)

// Filter selects queries by the fields of their combined metric. A field with its zero value does not filter.
type Filter struct {
	User, QueryType, QueryLogic string
	// Lifecycles are combined with OR.
	Lifecycles []Lifecycle
	// HasError selects the queries with an errorCode or an errorMessage if true, and all others if false.
	HasError *bool
	// MinElapsedTime is inclusive.
	MinElapsedTime time.Duration
}

// buildFirstValueExpr returns SQL for the first non-null value of a string field of the updates.
func buildFirstValueExpr(fieldName string) string {
	return "argMin(JSONExtract(body, '" + fieldName + "', 'Nullable(String)'), " + updateOrderKey + ")"
}

// lifecycleExpr computes Combined.Lifecycle in SQL: the first terminal state, or else the maximum.
var lifecycleExpr = func() string {
	state := "(indexOf(['" + strings.Join(lifecycleNames, "', '") + "'], JSONExtractString(body, 'lifecycle')) - 1)"
	return fmt.Sprintf("if(max(%[1]s) < %[2]d, max(%[1]s), argMinIf(%[1]s, %[3]s, %[1]s >= %[2]d))", state, Closed, updateOrderKey)
}()

// buildPredicate returns a HAVING condition on a query's rows, and its parameters.
func (f Filter) buildPredicate() (predicate string, parameters []any) {
	conditions := []string{"true"}
	addEqual := func(expression, parameterName, value string) {
		if value != "" {
			conditions = append(conditions, expression+" = {"+parameterName+":String}")
			parameters = append(parameters, clickhouse.Named(parameterName, value))
		}
	}
	addEqual(userExpr, "user", f.User)
	addEqual(buildFirstValueExpr("queryType"), "query_type", f.QueryType)
	addEqual(buildFirstValueExpr("queryLogic"), "query_logic", f.QueryLogic)
	if len(f.Lifecycles) > 0 {
		var stateMask uint64
		for _, state := range f.Lifecycles {
			stateMask |= 1 << state
		}
		conditions = append(conditions, fmt.Sprintf("bitTest(toUInt64(%d), %s)", stateMask, lifecycleExpr))
	}
	if f.HasError != nil {
		conditions = append(conditions, fmt.Sprintf("max(JSONHas(body, 'errorCode') OR JSONHas(body, 'errorMessage')) = %t", *f.HasError))
	}
	if f.MinElapsedTime > 0 {
		// Elapsed times are whole milliseconds, so this rounds the bound up.
		conditions = append(conditions, fmt.Sprintf("%s > %d", elapsedTimeExpr, (f.MinElapsedTime-1).Milliseconds()))
	}
	return strings.Join(conditions, " AND "), parameters
}
