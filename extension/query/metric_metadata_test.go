package query

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

func TestMetricMetadataWithAndWithoutMetaViews(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addGauge("bare", noon, 1)
	s.addGauge("late", noon.Add(-14*day), 1).Attributes().PutStr("era", "past")
	for _, host := range []string{"web1", "web2", "db1"} {
		s.addGauge("cpu", noon, 1).Attributes().PutStr("host", host)
	}
	s.startResource("cart", "jvm").addGauge("heap", noon, 1).Attributes().PutInt("host", 1)
	a := db.writeFixture(s).startExtension()
	assertListings := func() {
		t.Helper()
		for query, expected := range map[string]string{
			"names":                                         "bare 1,cpu 3,heap 1,late 1",
			"names&service=cart":                            "heap 1",
			"names&use_case=lib&prefix=c":                   "cpu 3",
			"names&time_from=2026-03-08":                    "bare 1,cpu 3,heap 1",
			"names&time_to=2026-03-02":                      "late 1",
			"names&time_from=2026-03-09&time_to=2026-03-16": "",
			"names&start_from=1&result_size=2":              "cpu 3,heap 1",
			"tags":                                          "era 1,host 4",
			"tags&metric_type=c*":                           "host 3",
			"tag-values&tag_key=host":                       "1 int 1,db1 str 1,web1 str 1,web2 str 1",
			"tag-values&tag_key=host&prefix=web":            "web1 str 1,web2 str 1",
			"tag-values&tag_key=host&metric_type=heap":      "1 int 1",
		} {
			parts := strings.Split(query, "&")
			fields := map[string]string{"names": "name series", "tags": "key series", "tag-values": "value type series"}[parts[0]]
			assert.Equal(t, expected, strings.Join(a.listFields(fields, "metrics/"+parts[0], parts[1:]...), ","), query)
		}
	}
	assertListings()

	layout := schema.Layout{Database: db.database}
	for _, m := range layout.Migrations() {
		if m.Name == schema.MetaViewsMigration {
			require.NoError(t, migrate.RunSteps(t.Context(), a.service.conn, db.database, migrate.BuildDownSteps(layout, m)))
		}
	}
	assertListings()
	s = newFixture()
	s.addGauge("since", noon, 1).Attributes().PutStr("new", "value")
	db.writeFixture(s)
	require.Zero(t, db.server.QueryInt(t, "SELECT count() FROM "+db.database+".metric_meta WHERE metric_name = 'since'"))
	assert.Equal(t, []string{"since"}, a.listFields("name", "metrics/names", "prefix=s"))
	assert.Equal(t, []string{"new"}, a.listFields("key", "metrics/tags", "metric_type=since"))
	assert.Equal(t, []string{"value"}, a.listFields("value", "metrics/tag-values", "tag_key=new"))
}

func TestMetricMetadataWithHighCardinalityMetric(t *testing.T) {
	const valueCount = 100_000
	db, s := newTestDatabase(t), newFixture()
	s.addGauge("rare", noon, 1).Attributes().PutStr("url", "/")
	db.writeFixture(s).execSQL(fmt.Sprintf(`INSERT INTO db.metric_series (metric_name, record_meta, day, series_id, str_attributes)
		SELECT 'huge', true, '2026-03-04', number, [('url', concat('/', toString(number), '/', repeat('x', 200)))] FROM numbers(%d)`, valueCount))
	a := db.startExtension("query_metrics: {record_reads: true}", authYAML).withUser("ann")

	var names struct{ Names []struct{ Series int } }
	a.getJSON(&names, "metrics/names")
	require.Len(t, names.Names, 2)
	assert.InEpsilon(t, valueCount, names.Names[0].Series, 0.03)
	assert.Equal(t, 1, names.Names[1].Series)
	assert.Len(t, a.listFields("value", "metrics/tag-values", "tag_key=url"), defaultPageSize)
	assert.Len(t, a.listFields("value", "metrics/tag-values", "tag_key=url", "prefix=/4242"), 11)
	for _, r := range []httpResponse{
		a.getRoute("metrics/names"), a.getRoute("metrics/tags"),
		a.getRoute("metrics/tag-values", "tag_key=url", "metric_type=rare"), a.getRoute("metrics/tag-values", "tag_key=url", "metric_type=huge", "prefix=/4242"),
	} {
		assert.Less(t, int(a.waitForQueryMetric(r.queryID).RowsRead), valueCount/20, "%.100s", r.body)
	}
}
