package query

import (
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// listIncompleteReasons also checks that the field complete agrees with the reasons.
func (a apiClient) listIncompleteReasons(route string, parameters ...string) string {
	a.t.Helper()
	var body struct {
		Complete bool
		Reasons  []string `json:"incomplete_reasons"`
	}
	a.getJSON(&body, route, parameters...)
	assert.Equal(a.t, len(body.Reasons) == 0, body.Complete)
	return strings.Join(body.Reasons, " ")
}

func (a apiClient) runMetaMigration(buildSteps func(schema.Layout, schema.Migration) []migrate.Step) {
	layout := schema.Layout{Database: a.database}
	for _, m := range layout.Migrations() {
		if m.Name == schema.SignalMetaMigration {
			require.NoError(a.t, migrate.RunSteps(a.t.Context(), a.service.conn, a.database, buildSteps(layout, m)))
		}
	}
}

func (a apiClient) fillMetaTables() {
	fill := migrate.MetaFill{Conn: a.service.conn, Layout: schema.Layout{Database: a.database}, ReportProgress: func(string, string) {}}
	for _, m := range schema.SignalMetas {
		require.NoError(a.t, fill.Run(a.t.Context(), m))
	}
}

func TestAttributeRoutesListKeysAndValues(t *testing.T) {
	s := newFixture()
	putAttribute(s.resourceAttributes, "host", "web1")
	for _, value := range []any{200, "200", 1.5, true, []any{"a"}, "it's\t\\"} {
		putAttribute(s.addAllSignals("op", noon), "status", value)
	}
	putAttribute(s.addAllSignals("op", noon), "", "empty key")
	s.addSpan(1, "op", noon, 0).Attributes().PutStr("host", "db1")
	s.startResource("cart", "lib").addLogRecord("body", noon.Add(day)).Attributes().PutInt("size", 3)
	a := newTestDatabase(t).writeFixture(s).startExtension()

	for query, expected := range map[string]string{
		"attributes":                ` span ["str"]|host resource ["str"]|host span ["str"]|service.name resource ["str"]|status span ["bool","complex","double","int","str"]`,
		"attributes&scope=resource": `host resource ["str"]|service.name resource ["str"]`,
		"attributes&signal=logs&scope=log&prefix=si":                        `size log ["int"]`,
		"attributes&signal=logs&service=cart":                               `service.name resource ["str"]|size log ["int"]`,
		"attributes&signal=logs&" + formatTimeFrom(noon.Add(day+time.Hour)): `service.name resource ["str"]|size log ["int"]`,
		"attributes&" + formatTimeTo(noon.Add(-12*time.Hour)):               "",
		"attributes&start_from=1&result_size=1":                             `host resource ["str"]`,
		"attribute-values&key=status":                                       "1.5 double|200 int|200 str|[\"a\"] complex|it's\t\\ str|true bool",
		"attribute-values&key=status&signal=logs&prefix=2":                  "200 int|200 str",
		"attribute-values&key=host":                                         "db1 str|web1 str",
		"attribute-values&key=host&scope=span":                              "db1 str",
		"attribute-values&key=":                                             "empty key str",
	} {
		parts := strings.Split(query, "&")
		fields := map[string]string{"attributes": "key scope types", "attribute-values": "value type"}[parts[0]]
		assert.Equal(t, expected, strings.Join(a.listFields(fields, parts[0], parts[1:]...), "|"), query)
		assert.Empty(t, a.listIncompleteReasons(parts[0], parts[1:]...), query)
	}
	assert.Equal(t, "key", a.requireError(http.StatusBadRequest, "attribute-values").Parameter)
	assert.Equal(t, "scope", a.requireError(http.StatusBadRequest, "attributes", "scope=log").Parameter)
}

func TestAttributeListsStateWhyTheyAreIncomplete(t *testing.T) {
	s := newFixture()
	for i := range schema.MaxMetaValues + 1 {
		attributes := s.addSpan(1, "op", noon, 0).Attributes()
		attributes.PutInt("id", int64(i))
		attributes.PutInt("at_limit", int64(i%schema.MaxMetaValues))
		attributes.PutStr("statement", strings.Repeat("x", schema.MaxMetaValueLength+i%2))
	}
	s.startResource("noisy", "excluded.lib").addSpan(2, "hidden", noon, 0).Attributes().PutStr("secret", "v")
	db := newTestDatabase(t).writeFixture(s, "record_meta: {exclude_scopes: [excluded.*], exclude_metrics: ['*']}")
	a := db.startExtension()
	assertValueLimits := func() {
		t.Helper()
		for key, expected := range map[string]string{"id": "values_omitted", "statement": "values_omitted", "at_limit": ""} {
			assert.Equal(t, expected, a.listIncompleteReasons("attribute-values", "key="+key, "service=shop"), key)
		}
		assert.Len(t, a.listFields("value", "attribute-values", "key=id"), schema.MaxMetaValues)
		assert.Len(t, a.listFields("value", "attribute-values", "key=statement"), 1)
	}
	assertValueLimits()
	assert.Empty(t, a.listFields("key", "attributes", "service=noisy"))
	assert.Equal(t, "unrecorded_rows", a.listIncompleteReasons("attributes"))
	assert.Empty(t, a.listIncompleteReasons("attributes", "service=shop"))

	a.runMetaMigration(migrate.BuildDownSteps)
	assert.Equal(t, "no_meta_table", a.listIncompleteReasons("attributes"))
	assert.Equal(t, "no_meta_table", a.listIncompleteReasons("attribute-values", "key=id"))
	a.runMetaMigration(migrate.BuildUpSteps)
	assert.Equal(t, "unrecorded_rows", a.listIncompleteReasons("attributes", "service=shop"))
	a.fillMetaTables()
	assertValueLimits()
	assert.Empty(t, a.listIncompleteReasons("attributes"))

	// A killed collector leaves an open buffer, and a recorded row whose value is not in the meta table.
	db.execSQL("INSERT INTO db.span_meta (day, entry, name, renewed_at) SELECT '2026-03-04', 'buffer_opened', toString(number), now() - 600 * number FROM numbers(2)")
	db.execSQL("INSERT INTO db.spans (service_name, timestamp, str_attributes, " + schema.MetaStateColumn + ") VALUES ('noisy', '2026-03-04 12:00:00', [('secret', 'w')], 1)")
	assert.Equal(t, "values_lost", a.listIncompleteReasons("attribute-values", "key=secret"))
	a.fillMetaTables()
	assert.Empty(t, a.listIncompleteReasons("attribute-values", "key=secret"))
	assert.Equal(t, []string{"v", "w"}, a.listFields("value", "attribute-values", "key=secret"))
}

func TestServicesAndOperationsAreExactInEveryMetaState(t *testing.T) {
	recorded, disabled := newFixture(), newFixture()
	for i, offset := range []time.Duration{-day - time.Hour, -day + time.Hour, 0, day - time.Hour, day + time.Hour} {
		recorded.startResource(fmt.Sprint("s", i), "lib").addSpan(1, fmt.Sprint("op", i), noon.Add(offset), 0).SetKind(ptrace.SpanKindServer)
	}
	disabled.startResource("off", "lib").addSpan(1, "op2", noon, 0).SetKind(ptrace.SpanKindClient)
	db := newTestDatabase(t).writeFixture(recorded).writeFixture(disabled, "record_meta: false")
	// Release 0.1.0 omits the state column, as this INSERT does.
	db.execSQL("INSERT INTO db.spans (service_name, span_name, timestamp) VALUES ('old', 'legacy', '2026-03-04 12:00:00')")
	a := db.startExtension()
	assertLists := func() {
		t.Helper()
		assert.Equal(t, []string{"off", "old", "s0", "s1", "s2", "s3", "s4"}, a.listFields("", "services"))
		assert.Equal(t, []string{"off", "old", "s1", "s2", "s3"}, a.listFields("", "services", formatTimeFrom(noon.Add(-day)), formatTimeTo(noon.Add(day))))
		assert.Equal(t, []string{"s4"}, a.listFields("", "services", formatTimeFrom(noon.Add(day))))
		assert.Equal(t, []string{"s0"}, a.listFields("", "services", formatTimeTo(noon.Add(-day))))
		assert.Equal(t, []string{"legacy unspecified", "op2 server", "op2 client"}, a.listFields("name kind", "operations", "service=off", "service=old", "service=s2"))
		assert.Equal(t, []string{"op2 client"}, a.listFields("name kind", "operations", "kind=client"))
	}
	assertLists()
	a.runMetaMigration(migrate.BuildDownSteps)
	assertLists()
	a.runMetaMigration(migrate.BuildUpSteps)
	assertLists()
	a.fillMetaTables()
	assertLists()
}

func TestServicesAndOperationsDoNotReadRecordedSpans(t *testing.T) {
	const spanCount = 5000
	s := newFixture()
	for i := range spanCount {
		s.addSpan(i, fmt.Sprint("op", i%3), noon, 0)
	}
	a := newTestDatabase(t).writeFixture(s).startExtension("query_metrics: {record_reads: true}", authYAML).withUser("ann")
	for _, route := range []string{"services", "operations", "attributes"} {
		assert.Less(t, int(a.waitForQueryMetric(a.getRoute(route).queryID).RowsRead), spanCount/100, route)
	}
}

func TestFillDerivesTheSameRowsAsTheExporter(t *testing.T) {
	random, s := rand.New(rand.NewPCG(11, 0)), newFixture()
	generators := []func() any{
		func() any { return math.Float64frombits(random.Uint64()) },
		func() any { return float64(random.IntN(19)-9) * math.Pow10(random.IntN(36)-12) },
		func() any {
			return []any{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1e21, 1e-6, 1e-7, "", "\xff\x00", nil}[random.IntN(10)]
		},
		func() any { return int64(random.Uint64()) >> random.IntN(64) },
		func() any { return random.IntN(2) == 0 },
		func() any { return map[string]any{"n": random.IntN(3)} },
		func() any { return strings.Repeat("é", random.IntN(schema.MaxMetaValueLength)) },
	}
	for range 30 {
		s.startResource(fmt.Sprint("service", random.IntN(4)), "lib")
		putAttribute(s.resourceAttributes, fmt.Sprint("k", random.IntN(3)), generators[random.IntN(len(generators))]())
		for range 30 {
			maps := s.addAllSignals(fmt.Sprint("op", random.IntN(5)), noon.Add(time.Duration(random.IntN(2))*day))
			for range random.IntN(5) {
				putAttribute(maps, fmt.Sprint("k", random.IntN(5)), generators[random.IntN(len(generators))]())
			}
		}
	}
	db := newTestDatabase(t).writeFixture(s, "tenant: acme")
	a := db.startExtension()
	queryMetaRows := func() []string {
		return strings.Split(db.server.QueryText(t, "SELECT DISTINCT _table, * FROM merge('"+db.database+"', '^(span|log)_meta$') ORDER BY ALL"), "\n")
	}
	expected := queryMetaRows()
	require.Greater(t, len(expected), 1000)
	a.runMetaMigration(migrate.BuildDownSteps)
	a.runMetaMigration(migrate.BuildUpSteps)
	a.fillMetaTables()
	assert.Equal(t, expected, queryMetaRows())
}
