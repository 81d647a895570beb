// Package dashboard generates queries in the forms that Grafana's ClickHouse plugin and HyperDX
// send, with filter values from the generated workload. As in those tools, the SQL depends on the
// source settings and on the table's metadata.
package dashboard

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"text/template"
)

// Query is one dashboard query. In its statements, $db is a placeholder for the database.
type Query struct {
	Name, SQL string
	// ComparisonSQL is SQL without the output that may differ between schemas: the order of a Map's
	// keys, and the columns of SELECT *.
	ComparisonSQL string
}

// QueryFunc runs a statement and returns its rows as tab-separated text.
type QueryFunc func(ctx context.Context, sql string) (string, error)

// SortRows splits result into rows and sorts them, because the server's row order is nondeterministic.
// It removes trailing empty fields, which the last row of a trimmed result has lost already.
func SortRows(result string) []string {
	rows := strings.Split(result, "\n")
	for i, row := range rows {
		rows[i] = strings.TrimRight(row, "\t") + "\n"
	}
	slices.Sort(rows)
	return rows
}

// Parameters maps each placeholder of a signal's queries to its value.
type Parameters map[string]string

func buildRangeExpressions(timeColumn, table string) Parameters {
	return Parameters{
		"$from": fmt.Sprintf("toInt64(min(%s)) * 1000 FROM $db.%s", timeColumn, table),
		"$to":   fmt.Sprintf("toInt64(max(%s)) * 1000 + 1000 FROM $db.%s", timeColumn, table),
	}
}

// buildParameterExpressions maps each placeholder to the text after SELECT that reads its value from contrib's tables.
func buildParameterExpressions(signal string) Parameters {
	if signal == "metrics" {
		expressions := buildRangeExpressions("TimeUnix", "otel_metrics_gauge")
		expressions["$pod"] = "max(ResourceAttributes['k8s.pod.name']) FROM $db.otel_metrics_sum"
		return expressions
	}
	from := " FROM $db.otel_" + signal
	expressions := buildRangeExpressions("Timestamp", "otel_"+signal)
	expressions["$trace"] = "max(TraceId)" + from
	expressions["$pod"] = "max(ResourceAttributes['k8s.pod.name'])" + from
	expressions["$rowTime"] = "toUnixTimestamp64Nano(max(Timestamp))" + from
	expressions["$rowService"] = "argMax(ServiceName, Timestamp)" + from
	if signal == "traces" {
		expressions["$service"] = "maxIf(ServiceName, ParentSpanId = '')" + from
		expressions["$request"] = "max(SpanAttributes['http.request.header.x-request-id'])" + from
	}
	return expressions
}

// ReadParameters selects the filter values and the whole time range from contrib's tables in database.
func ReadParameters(ctx context.Context, runQuery QueryFunc, database, signal string) (Parameters, error) {
	parameters := Parameters{}
	for placeholder, expression := range buildParameterExpressions(signal) {
		value, err := runQuery(ctx, replaceDatabase("SELECT "+expression, database))
		if err != nil {
			return nil, err
		}
		parameters[placeholder] = value
	}
	return parameters, nil
}

// GenerateQueries returns the signal's queries for sources. The names and their order are equal for all sources.
func GenerateQueries(signal string, sources Sources, parameters Parameters) ([]Query, error) {
	var replacements []string
	for placeholder, value := range parameters {
		replacements = append(replacements, placeholder, value)
	}
	replacer := strings.NewReplacer(replacements...)
	var queries []Query
	for _, t := range templatesBySignal[signal] {
		parsed, err := template.New(t.name).Parse(t.text)
		if err != nil {
			return nil, err
		}
		source := sources.HyperDX
		if strings.HasPrefix(t.name, "Grafana") {
			source = sources.Grafana
		}
		q := Query{Name: t.name}
		for isComparison, target := range map[bool]*string{false: &q.SQL, true: &q.ComparisonSQL} {
			var sql strings.Builder
			if err := parsed.Execute(&sql, generator{source, isComparison}); err != nil {
				return nil, err
			}
			*target = replacer.Replace(sql.String())
		}
		queries = append(queries, q)
	}
	return queries, nil
}

// BuildQueries returns queries that have equal results on contrib's tables in database and on the views.
func BuildQueries(ctx context.Context, runQuery QueryFunc, database, signal string) ([]Query, error) {
	parameters, err := ReadParameters(ctx, runQuery, database, signal)
	if err != nil {
		return nil, err
	}
	queries, err := GenerateQueries(signal, NewContribSources(signal), parameters)
	for i := range queries {
		queries[i].SQL = queries[i].ComparisonSQL
	}
	return queries, err
}

// FormatSQL returns SQL with $db replaced by database.
func (q Query) FormatSQL(database string) string { return replaceDatabase(q.SQL, database) }

// FormatComparisonSQL returns ComparisonSQL with $db replaced by database.
func (q Query) FormatComparisonSQL(database string) string {
	return replaceDatabase(q.ComparisonSQL, database)
}

func replaceDatabase(sql, database string) string {
	return strings.ReplaceAll(sql, "$db", strconv.Quote(database))
}
