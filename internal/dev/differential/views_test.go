package differential

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/dashboard"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// filesEnv names the environment variable with a glob of OTLP/JSON files to compare in addition to the generated data.
const filesEnv = "TYPEHOUSE_TEST_FILES"

// intentionalDifferences lists the columns that differ by design, each with its type in the view and an
// expression that normalizes both schemas' values.
var intentionalDifferences = map[string]struct{ viewType, expression string }{
	// Typehouse stores point timestamps with nanosecond precision.
	"TimeUnix":           {"DateTime64(9)", "toDateTime(TimeUnix)"},
	"StartTimeUnix":      {"DateTime64(9)", "toDateTime(StartTimeUnix)"},
	"Exemplars.TimeUnix": {"Array(DateTime64(9))", "arrayMap(t -> toDateTime(t), `Exemplars.TimeUnix`)"},
	// If a span ends before it starts, Typehouse stores 0; contrib's value underflows to about 584 years.
	"Duration": {"UInt64", "if(Duration > 18e18, 0, Duration)"},
}

// requireEqual compares every column of contrib's tables with the views and returns the number of rows compared.
func (p databasePair) requireEqual(t *testing.T) (rowCount int) {
	t.Helper()
	queryColumns := func(database, table string) []string {
		return strings.Split(p.server.QueryText(t, fmt.Sprintf(
			"SELECT name, type FROM system.columns WHERE database = '%s' AND table = '%s' ORDER BY position FORMAT TSVRaw", database, table)), "\n")
	}
	for _, table := range schema.DefaultViewNames.List() {
		var names, selected, expectedColumns []string
		for _, column := range queryColumns(p.contribDatabase, table) {
			name, sqlType, _ := strings.Cut(column, "\t")
			expression := schema.QuoteIdentifier(name)
			if d, ok := intentionalDifferences[name]; ok {
				sqlType, expression = d.viewType, d.expression
			}
			names, selected, expectedColumns = append(names, name), append(selected, expression), append(expectedColumns, name+"\t"+sqlType)
		}
		actualColumns := queryColumns(p.typehouseDatabase, table)
		require.Equal(t, expectedColumns, actualColumns[:min(len(actualColumns), len(expectedColumns))], "columns of %s", table)
		require.Contains(t, actualColumns, "tenant\tLowCardinality(String)")

		query := "SELECT " + strings.Join(selected, ", ") + " FROM %s." + table
		if strings.HasSuffix(table, "_trace_id_ts") {
			query = "SELECT TraceId, min(Start), max(End) FROM %s." + table + " GROUP BY TraceId"
		}
		// The sentinel columns prevent empty leading and trailing fields from being trimmed.
		query = "SELECT '<', *, '>' FROM (" + query + ")"
		expected := dashboard.SortRows(p.server.QueryText(t, fmt.Sprintf(query, p.contribDatabase)))
		actual := dashboard.SortRows(p.server.QueryText(t, fmt.Sprintf(query, p.typehouseDatabase)))
		require.Equal(t, len(expected), len(actual), "row count of %s", table) //nolint:testifylint // Len would print every row
		for i := range expected {
			if expected[i] == actual[i] {
				continue
			}
			expectedFields, actualFields := strings.Split(expected[i], "\t"), strings.Split(actual[i], "\t")
			require.Len(t, actualFields, len(expectedFields), table)
			for j, name := range names {
				require.Equal(t, expectedFields[j+1], actualFields[j+1], "%s.%s", table, name)
			}
		}
		rowCount += p.server.QueryInt(t, "SELECT count() FROM "+p.contribDatabase+"."+table)
	}
	return rowCount
}

func TestViewsEqualContribTables(t *testing.T) {
	inputs := map[string]otlptest.Data{"every field": newFullyPopulatedData(), "workload": generateWorkload(1, 3000), "edge cases": generateEdgeCaseData()}
	if pattern := os.Getenv(filesEnv); pattern != "" {
		files, err := filepath.Glob(pattern)
		require.NoError(t, err)
		require.NotEmpty(t, files, "%s matches no file", filesEnv)
		for _, file := range files {
			inputs[file], err = otlptest.ReadFile(file)
			require.NoError(t, err)
		}
	}
	// Typehouse stores timestamps in UTC and contrib in the server's time zone. The views must use the server's time zone.
	server := chtest.Start(t, devserver.Options{Timezone: "Asia/Kathmandu"})
	for name, data := range inputs {
		t.Run(name, func(t *testing.T) {
			rowCount := newDatabasePair(t, server, data, "").requireEqual(t)
			require.Positive(t, rowCount)
			t.Log(rowCount, "rows are equal")
		})
	}
	t.Run("stored maps", func(t *testing.T) {
		newDatabasePair(t, server, generateEdgeCaseData(), "store_view_maps: true").requireEqual(t)
	})
	t.Run("dashboards", func(t *testing.T) {
		newDatabasePair(t, server, generateWorkload(2, 3000), "").requireEqualDashboardResults(t)
	})
}

func (p databasePair) requireEqualDashboardResults(t *testing.T) {
	t.Helper()
	queries := []dashboard.Query{
		{Name: "events", SQL: "SELECT SpanId, e.Name, e.Attributes, toHour(e.Timestamp) FROM $db.otel_traces ARRAY JOIN Events AS e"},
		{Name: "local days", SQL: "SELECT toString(Timestamp), toStartOfDay(Timestamp) FROM $db.otel_logs WHERE Timestamp > '2020-01-01 00:00:00'"},
	}
	for _, c := range []struct{ table, timeColumn string }{
		{"otel_traces", "Timestamp"}, {"otel_logs", "Timestamp"}, {"otel_traces_trace_id_ts", "Start"}, {"otel_metrics_sum", "TimeUnix"},
	} {
		// A string literal is parsed in the server's time zone.
		minTime := p.server.QueryText(t, fmt.Sprintf("SELECT toDateTime(min(%s)) FROM %s.%s", c.timeColumn, p.contribDatabase, c.table))
		queries = append(queries, dashboard.Query{
			Name: "string literal bound on " + c.table, SQL: fmt.Sprintf("SELECT toDateTime(min(%[1]s)) FROM $db.%[2]s WHERE %[1]s >= '%[3]s'", c.timeColumn, c.table, minTime),
		})
	}
	for _, signal := range []string{"traces", "logs", "metrics"} {
		signalQueries, err := dashboard.BuildQueries(t.Context(), p.server.Query, p.contribDatabase, signal)
		require.NoError(t, err)
		queries = append(queries, signalQueries...)
	}
	for _, q := range queries {
		expected := p.server.QueryText(t, q.FormatSQL(p.contribDatabase))
		require.NotEmpty(t, expected, q.Name)
		actual, err := p.server.Query(t.Context(), q.FormatSQL(p.typehouseDatabase))
		if assert.NoError(t, err, q.Name) {
			assert.Equal(t, dashboard.SortRows(expected), dashboard.SortRows(actual), q.Name)
		}
	}
}
