package promqltest

import (
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/query/reader"
)

func TestCachedSeriesFollowTheStoredRows(t *testing.T) {
	t.Parallel()
	db, cache := newDatabase(t, ""), new(promql.Cache)
	writeSeries := func(index string) {
		md := pmetric.NewMetrics()
		addNumber(addGauge(addScope(md), "g"), 0, 1, "index", index)
		db.write(md)
	}
	countSeries := func(tenant string) (seriesCount, consumedBytes int) {
		limited := reader.New(db.conn, db.name).WithBudget(1 << 20)
		query, err := engine.NewInstantQuery(t.Context(), promql.NewStorage(limited, []string{tenant}, db.options, cache), nil, "g", toTime(0))
		require.NoError(t, err)
		vector, err := query.Exec(t.Context()).Vector()
		require.NoError(t, err)
		return len(vector), limited.ConsumedBytes()
	}
	writeSeries("a")
	_, missBytes := countSeries("")
	seriesCount, hitBytes := countSeries("")
	require.Equal(t, 1, seriesCount)
	require.Less(t, hitBytes, missBytes, "the second query must read no series")

	seriesCount, _ = countSeries("other")
	require.Zero(t, seriesCount)

	writeSeries("b")
	seriesCount, _ = countSeries("")
	require.Equal(t, 2, seriesCount)

	require.NoError(t, db.conn.Exec(t.Context(), "DELETE FROM "+db.name+".metric_series WHERE attr_str['index'] = 'a'"))
	seriesCount, _ = countSeries("")
	require.Equal(t, 1, seriesCount)
}
