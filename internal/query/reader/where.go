package reader

import (
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/ClickHouse/clickhouse-go/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/schema"
)

// whereClause builds a conjunction of conditions. Values are sent as query
// parameters, and never interpolated into the SQL.
type whereClause struct {
	conditions []string
	params     clickhouse.Parameters
}

// newWhereClause returns the tenant condition that every query has. If tenants is empty, no row matches.
func newWhereClause(tenants []string) *whereClause {
	w := &whereClause{params: clickhouse.Parameters{}}
	w.addTenants(tenants)
	return w
}

// AnyTenant is an element of a list of tenants that matches every tenant. It is random, so that it is no tenant's name.
var AnyTenant = rand.Text()

func (w *whereClause) addTenants(tenants []string) {
	if slices.Contains(tenants, AnyTenant) {
		w.addCondition("true")
	} else {
		w.addCondition("tenant IN %s", w.bindStringArray(tenants))
	}
}

func (w *whereClause) String() string { return "WHERE " + strings.Join(w.conditions, " AND ") }

// clone copies the conditions and shares the parameters, so that one query can contain both clauses.
func (w *whereClause) clone() *whereClause {
	return &whereClause{conditions: slices.Clone(w.conditions), params: w.params}
}

func (w *whereClause) addCondition(format string, placeholders ...any) {
	w.conditions = append(w.conditions, "("+fmt.Sprintf(format, placeholders...)+")")
}

// addEqual adds no condition if value is empty.
func (w *whereClause) addEqual(column, value string) {
	if value != "" {
		w.addCondition("%s = %s", column, w.bindString(value))
	}
}

// maxIDsPerQuery bounds a list of ids, because max_query_size applies to the
// query that a Distributed table sends to its shards.
const maxIDsPerQuery = 1000

// addTraceIDs returns the placeholder of the array of ids. The condition uses both
// trace id indexes, because few granules are false positives of both.
func (w *whereClause) addTraceIDs(ids []pcommon.TraceID) string {
	literals, hexIDs := make([]string, len(ids)), make([]string, len(ids))
	for i, id := range ids {
		var escaped strings.Builder
		for _, b := range id {
			fmt.Fprintf(&escaped, `\x%02x`, b)
		}
		literals[i], hexIDs[i] = "'"+escaped.String()+"'", id.String()
	}
	placeholder := w.bindArray("FixedString(16)", literals)
	w.addCondition("trace_id IN %s AND %s IN %s", placeholder, schema.TraceHexExpr, w.bindStringArray(hexIDs))
	return placeholder
}

var likeEscaper = strings.NewReplacer(`\`, `\\`, "%", `\%`, "_", `\_`)

// addMetricName matches metric_name against pattern, whose only wildcard is *.
// An empty pattern matches every name.
func (w *whereClause) addMetricName(pattern string) {
	if strings.Contains(pattern, "*") {
		w.addCondition("metric_name LIKE %s", w.bindString(strings.ReplaceAll(likeEscaper.Replace(pattern), "*", "%")))
	} else {
		w.addEqual("metric_name", pattern)
	}
}

// buildSubstringCondition returns a case-insensitive test that expression contains substring.
func (w *whereClause) buildSubstringCondition(expression, substring string) string {
	if strings.ContainsFunc(substring, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return fmt.Sprintf("match(%s, %s)", expression, w.bindString(buildCaseFoldingPattern(substring)))
	}
	// The text index on log bodies supports this form.
	return fmt.Sprintf("lower(%s) LIKE %s", expression, w.bindString("%"+likeEscaper.Replace(strings.ToLower(substring))+"%"))
}

// buildCaseFoldingPattern returns a regular expression that matches text under Unicode simple case folding.
func buildCaseFoldingPattern(text string) string {
	var pattern strings.Builder
	for _, first := range text {
		pattern.WriteByte('[')
		for r := first; ; {
			if r < utf8.RuneSelf {
				fmt.Fprintf(&pattern, `\x%02x`, r)
			} else {
				pattern.WriteRune(r)
			}
			if r = unicode.SimpleFold(r); r == first {
				break
			}
		}
		pattern.WriteByte(']')
	}
	return pattern.String()
}

// TimeRange is the half-open interval [From, To). A zero time means that the side is unbounded.
type TimeRange struct{ From, To time.Time }

// maxTimestamp is the maximum value of a DateTime64(9).
var maxTimestamp = time.Unix(0, math.MaxInt64)

// maxOTLPTimestamp is the maximum value of an OTLP timestamp, in the year 2554.
var maxOTLPTimestamp = time.Unix(math.MaxUint64/1_000_000_000, math.MaxUint64%1_000_000_000)

// overflowTimeExpr is the time of a row whose timestamp column is clamped to maxTimestamp. It
// skips a log record's timestamp of zero, for which the column holds the observed timestamp.
const overflowTimeExpr = "toUInt64OrZero(arrayFirst(entry -> entry != '0', splitByChar(',', exact_times)))"

func (w *whereClause) addTimeRange(column string, r TimeRange) {
	// buildOverflowCondition returns a test that a row's time is at least t, which is after maxTimestamp.
	buildOverflowCondition := func(t time.Time) string {
		if column != "timestamp" || t.After(maxOTLPTimestamp) {
			return "false"
		}
		nanoseconds := w.bindParam("UInt64", strconv.FormatUint(uint64(t.Unix())*1e9+uint64(t.Nanosecond()), 10))
		return fmt.Sprintf("timestamp = %s AND %s >= %s", w.bindTime(maxTimestamp), overflowTimeExpr, nanoseconds)
	}
	if r.From.After(maxTimestamp) {
		w.addCondition("%s", buildOverflowCondition(r.From))
	} else if !r.From.IsZero() {
		w.addCondition("%s >= %s", column, w.bindTime(r.From))
	}
	if r.To.After(maxTimestamp) {
		w.addCondition("NOT (%s)", buildOverflowCondition(r.To))
	} else if !r.To.IsZero() {
		w.addCondition("%s < %s", column, w.bindTime(r.To))
	}
}
