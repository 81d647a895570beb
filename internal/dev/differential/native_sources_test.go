package differential

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/dashboard"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func TestDocumentedSourcesReturnContribRows(t *testing.T) {
	t.Parallel()
	server := chtest.Start(t, devserver.Options{Timezone: "UTC"})
	p := newDatabasePair(t, server, generateWorkload(3, 3000), "")
	for _, signal := range []string{"traces", "logs"} {
		parameters, err := dashboard.ReadParameters(t.Context(), server.Query, p.contribDatabase, signal)
		require.NoError(t, err)
		generateQueries := func(sources dashboard.Sources, database string) []dashboard.Query {
			sources, err := sources.ReadMetadata(t.Context(), server.Query, database)
			require.NoError(t, err)
			queries, err := dashboard.GenerateQueries(signal, sources, parameters)
			require.NoError(t, err)
			return queries
		}
		nativeSources, err := dashboard.LoadNativeSources(signal)
		require.NoError(t, err)
		contribQueries := generateQueries(dashboard.NewContribSources(signal), p.contribDatabase)
		for i, q := range generateQueries(nativeSources, p.typehouseDatabase) {
			t.Run(q.Name, func(t *testing.T) {
				require.NotContains(t, q.SQL, "otel_")
				expected := server.QueryText(t, contribQueries[i].FormatComparisonSQL(p.contribDatabase))
				require.NotEmpty(t, expected)
				assert.Equal(t, dashboard.SortRows(expected), dashboard.SortRows(server.QueryText(t, q.FormatComparisonSQL(p.typehouseDatabase))))
				assert.NotEmpty(t, server.QueryText(t, q.FormatSQL(p.typehouseDatabase)))
			})
		}
	}

	t.Run("events and links", func(t *testing.T) {
		p := newDatabasePair(t, server, concatData(newFullyPopulatedData(), generateWorkload(4, 300)), "")
		const query = `SELECT %[1]s, %[2]s.Timestamp, %[2]s.Name, arrayMap(m -> mapSort(m), %[2]s.Attributes),
			%[3]s.TraceId, %[3]s.SpanId, %[3]s.TraceState, arrayMap(m -> mapSort(m), %[3]s.Attributes)
			FROM %[4]s WHERE notEmpty(%[2]s.Name) OR notEmpty(%[3]s.SpanId)`
		expected := server.QueryText(t, fmt.Sprintf(query, "SpanId", "Events", "Links", p.contribDatabase+".otel_traces"))
		actual := server.QueryText(t, fmt.Sprintf(query, "span_id_hex", "events_text", "links_text", p.typehouseDatabase+".spans"))
		require.NotEmpty(t, expected)
		assert.Equal(t, dashboard.SortRows(expected), dashboard.SortRows(actual))
	})
}
