package differential

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/dev/dashboard"
	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// A series has a row for each day, and a gauge and a sum can share a name.
func TestMetricViewsReturnEachPointOnce(t *testing.T) {
	t.Parallel()
	metrics, start := pmetric.NewMetrics(), time.Now().Add(-72*time.Hour)
	scope := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty()
	gauge, sum := scope.Metrics().AppendEmpty(), scope.Metrics().AppendEmpty()
	gauge.SetName("queue.length")
	sum.SetName("queue.length")
	for typeIndex, points := range []pmetric.NumberDataPointSlice{gauge.SetEmptyGauge().DataPoints(), sum.SetEmptySum().DataPoints()} {
		for i := range 6 {
			point := points.AppendEmpty()
			point.SetTimestamp(pcommon.NewTimestampFromTime(start.Add(time.Duration(i/2) * 24 * time.Hour)))
			point.SetIntValue(int64(10*typeIndex + i))
			point.Attributes().PutInt("shard", int64(i%2))
		}
	}
	p := newDatabasePair(t, chtest.SharedServer(t), otlptest.Data{Metrics: []pmetric.Metrics{metrics}}, "")
	for view, expected := range map[string]string{"otel_metrics_gauge": "[1,3,5]", "otel_metrics_sum": "[11,13,15]"} {
		query := fmt.Sprintf("SELECT arraySort(groupArray(Value)) FROM %s.%s WHERE MetricName = 'queue.length' AND Attributes['shard'] = '1'", p.typehouseDatabase, view)
		assert.Equal(t, expected, p.server.QueryText(t, query), view)

		plan := p.server.QueryText(t, "EXPLAIN actions = 1 "+query)
		require.Contains(t, plan, "Join")
		assert.Greater(t, strings.Index(plan, "shard"), strings.Index(plan, "Join"), "the attribute filter of %s must run below the join:\n%s", view, plan)
	}
}

func TestDocumentedTimeUnixRewritesReturnContribRows(t *testing.T) {
	t.Parallel()
	root, err := devcollector.FindRepositoryRoot()
	require.NoError(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "dashboards.md"))
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(page), "## Metric timestamps")
	rewrites := regexp.MustCompile("(?m)^\\| `(.+)` \\| `(.+)` \\|$").FindAllStringSubmatch(section, -1)
	require.Len(t, rewrites, 2)

	p := newDatabasePair(t, chtest.SharedServer(t), generateWorkload(5, 3000), "")
	formatQuery := func(expression, database string) string {
		// deltaSumTimestamp depends on the order of the rows.
		return fmt.Sprintf(`SELECT %s FROM (SELECT Value, TimeUnix FROM %s.otel_metrics_sum WHERE MetricName = 'http.server.requests'
			ORDER BY TimeUnix, Value LIMIT 10000)`, expression, database)
	}
	for _, rewrite := range rewrites {
		original, rewritten := rewrite[1], rewrite[2]
		_, err := p.server.Query(t.Context(), formatQuery(original, p.typehouseDatabase))
		require.ErrorContains(t, err, "DateTime64", original)

		expected := p.server.QueryText(t, formatQuery(original, p.contribDatabase))
		require.NotContains(t, []string{"", "0"}, expected, original)
		for _, database := range []string{p.contribDatabase, p.typehouseDatabase} {
			assert.Equal(t, dashboard.SortRows(expected), dashboard.SortRows(p.server.QueryText(t, formatQuery(rewritten, database))), rewritten)
		}
	}
}
