package exporter

import (
	"cmp"
	"encoding/hex"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

var defaultTenantFilter = reader.MetaFilter{Tenants: []string{""}}

func collectTexts(t *testing.T) func([]reader.MetaEntry, error) []string {
	return func(entries []reader.MetaEntry, err error) (list []string) {
		t.Helper()
		require.NoError(t, err)
		for _, e := range entries {
			list = append(list, e.Text)
		}
		return list
	}
}

// scanSeries computes a lookup from the series, with SQL that shares nothing with the views.
func (s *testDatabase) scanSeries(text, textType, from string) (entries []reader.MetaEntry) {
	rows, err := s.openConn().Query(s.t.Context(), s.expandSQL("SELECT toString("+text+") AS t, "+textType+" AS y, uniqExact(series_id) FROM db.metric_series "+from+" GROUP BY t, y"))
	require.NoError(s.t, err)
	for rows.Next() {
		var e reader.MetaEntry
		require.NoError(s.t, rows.Scan(&e.Text, &e.Type, &e.Series))
		entries = append(entries, e)
	}
	require.NoError(s.t, rows.Err())
	return entries
}

func TestLookupsEqualASeriesScanAndReadNoPoints(t *testing.T) {
	db := newTestDatabase(t)
	shop := otlptest.Data{Metrics: []pmetric.Metrics{workload.New(1, workload.Options{Series: 300}).Metrics(900)}}
	db.start("").send(shop).send(otlptest.Data{Metrics: newRandomData(7, 10).Metrics}).stop()
	for _, table := range []string{"metric_points", "metric_histograms", "metric_exponential_histograms", "metric_summaries"} {
		db.exec("DROP TABLE db." + table)
	}
	requireEqualEntries := func(expected, actual []reader.MetaEntry, err error) {
		t.Helper()
		require.NoError(t, err)
		slices.SortFunc(expected, func(a, b reader.MetaEntry) int {
			return cmp.Or(cmp.Compare(a.Text, b.Text), cmp.Compare(a.Type, b.Type))
		})
		require.NotEmpty(t, expected)
		require.Equal(t, expected, actual)
	}
	r, ctx := db.newReader(), t.Context()
	names, err := r.ListMetricNames(ctx, defaultTenantFilter)
	requireEqualEntries(db.scanSeries("metric_name", "''", ""), names, err)

	const tags = `ARRAY JOIN arrayConcat(
		arrayMap(a -> (a.key, a.value, 'str'), str_attributes), arrayMap(a -> (a.key, toString(a.value), 'int'), int_attributes),
		arrayMap(a -> (a.key, toString(a.value), 'double'), double_attributes), arrayMap(a -> (a.key, toString(a.value), 'bool'), bool_attributes),
		arrayMap(a -> (a.key, a.text, 'complex'), complex_attributes)) AS tag`
	keys, err := r.ListTagKeys(ctx, defaultTenantFilter)
	requireEqualEntries(db.scanSeries("tag.1", "''", tags), keys, err)
	for _, key := range keys[:min(len(keys), 25)] {
		values, err := r.ListTagValues(ctx, defaultTenantFilter, key.Text)
		requireEqualEntries(db.scanSeries("tag.2", "tag.3", tags+" WHERE hex(tag.1) = upper('"+hex.EncodeToString([]byte(key.Text))+"')"), values, err)
	}
}

func TestLookupWeeksStartOnMonday(t *testing.T) {
	day := func(d int) time.Time { return time.Date(2026, 3, d, 0, 0, 0, 0, time.UTC) } // the 2nd is a Monday
	s := newSample()
	s.addGauge("sunday", toTimestamp(day(2))-1)
	s.addGauge("monday", toTimestamp(day(2)))
	s.addGauge("friday", toTimestamp(day(6))).Attributes().PutStr("", "an empty key")
	s.addGauge("next", toTimestamp(day(9)))
	s.addGauge("epoch", 0)
	s.addGauge("last", pcommon.Timestamp(1<<64-1))
	db := requireRoundTrip(t, s.Data)
	assert.Equal(t, "1969-12-29\n2026-02-23\n2026-03-02\n2026-03-09\n2262-04-07", db.queryText("SELECT DISTINCT week FROM db.metric_meta ORDER BY 1"))

	r, list := db.newReader(), collectTexts(t)
	listNamesBetween := func(from, to time.Time) []string {
		f := defaultTenantFilter
		f.From, f.To = from, to
		return list(r.ListMetricNames(t.Context(), f))
	}
	assert.Equal(t, []string{"friday", "monday"}, listNamesBetween(day(4), day(9)))
	assert.Equal(t, []string{"friday", "monday", "next"}, listNamesBetween(day(2), day(9).Add(1)))
	assert.Equal(t, []string{"epoch", "sunday"}, listNamesBetween(time.Unix(0, 0), day(2)))
	assert.Len(t, listNamesBetween(time.Date(1, 2, 3, 0, 0, 0, 0, time.UTC), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC)), 6)
	assert.Equal(t, []string{""}, list(r.ListTagKeys(t.Context(), defaultTenantFilter)))
}

func TestRecordMetaExcludesScopesAndNames(t *testing.T) {
	quiet, noisy := newSample(), newSample()
	for _, name := range []string{"kept", "debug.a.b", "debugXa"} {
		quiet.addGauge(name, noon).Attributes().PutStr("k", name)
	}
	noisy.Metrics[0].ResourceMetrics().At(0).ScopeMetrics().At(0).Scope().SetName("noisy/lib")
	noisy.addGauge("of.noisy", noon).Attributes().PutStr("k", "noise")
	data := concatData(quiet.Data, noisy.Data)

	for yaml, expected := range map[string][]string{
		"record_meta: {exclude_scopes: [noisy/*], exclude_metrics: [debug.*]}": {"debugXa", "kept"},
		"record_meta: false": nil,
	} {
		db := newTestDatabase(t)
		db.start(yaml).send(data).stop()
		db.requireStored(data)
		assert.Equal(t, expected, collectTexts(t)(db.newReader().ListMetricNames(t.Context(), defaultTenantFilter)))
		assert.Equal(t, expected, collectTexts(t)(db.newReader().ListTagValues(t.Context(), defaultTenantFilter, "k")))
	}
}
