package query

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func (a apiClient) getTrace(route string) []ptrace.Traces {
	a.t.Helper()
	r := a.getRoute(route)
	require.Equal(a.t, http.StatusOK, r.status, "%s", r.body)
	td, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(r.body)
	require.NoError(a.t, err)
	return []ptrace.Traces{td}
}

func TestGetTraceReturnsAllSpans(t *testing.T) {
	db, midnight := newTestDatabase(t), noon.Add(12*time.Hour)
	early, late, other := newFixture(), newFixture().startResource("cart", "db"), newFixture()
	for i := range 5000 {
		early.addSpan(0xab, "early", midnight.Add(-time.Duration(i+1)), time.Second).Attributes().PutStr("padding", strings.Repeat("x", 1000))
		late.addSpan(0xab, "late", midnight.Add(time.Duration(i)), time.Second) // reuses the span IDs of early
	}
	other.addSpan(2, "other", midnight, 0)
	sent := []ptrace.Traces{ptrace.NewTraces(), ptrace.NewTraces()}
	early.traces.CopyTo(sent[0])
	late.traces.CopyTo(sent[1])
	a := db.writeFixture(early).writeFixture(late).writeFixture(other).startExtension()

	require.NoError(t, otlptest.DiffTraces(sent, a.getTrace("traces/00000000000000AB")))
	chunks := a.mustCallJaeger(jaeger.TraceReader, "GetTraces", newGetTracesRequest(0xab, 3, 0xab))
	assert.Greater(t, len(chunks), 2)
	require.NoError(t, otlptest.DiffTraces(sent, a.parseChunks(chunks)))
	assert.Equal(t, "id", a.requireError(http.StatusNotFound, formatTraceRoute(3)).Parameter)
}

func TestGetTraceAvoidsFullScan(t *testing.T) {
	const spanCount = 30_000
	db, s := newTestDatabase(t), newFixture()
	s.addSpan(1, "target", noon.Add(-17*day), 0)
	db.writeFixture(s).execSQL(fmt.Sprintf(`INSERT INTO db.spans (trace_id, timestamp)
		SELECT MD5(toString(intDiv(number, 10))), toDateTime(%d) - intDiv(number * 30 * 86400, %[2]d) FROM numbers(%[2]d)`, noon.Unix(), spanCount))
	var progress reader.Progress
	actual, err := db.startExtension().service.reader.ReadTracesByID(reader.WithProgress(t.Context(), &progress), []string{""}, []pcommon.TraceID{newTraceID(1)})
	require.NoError(t, err)
	assert.Len(t, actual, 1)
	assert.Positive(t, progress.Rows.Load())
	assert.Less(t, progress.Rows.Load(), uint64(spanCount/5))
}

func TestTraceSearch(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addSpan(1, "alone", noon, time.Second).Status().SetCode(ptrace.StatusCodeOk)
	long := s.addSpan(2, "long", noon.Add(time.Minute), time.Hour)
	long.SetKind(ptrace.SpanKindServer)
	long.Attributes().PutStr("dish", "Crème BRÛLÉE")
	backwards := s.addSpan(3, "backwards", noon.Add(2*time.Minute), -time.Minute)
	backwards.Attributes().PutBool("error", true)
	backwards.Events().AppendEmpty().Attributes().PutInt("attempt", 3)
	s.startResource("cart", "db")
	putAttribute(s.resourceAttributes, "zone", "b")
	failed := s.addChildSpan(long, "query")
	failed.Status().SetCode(ptrace.StatusCodeError)
	failed.Status().SetMessage("Deadlock found")
	a := db.writeFixture(s).startExtension()

	assert.Equal(t, []string{
		`backwards 2026-03-04T12:02:00Z 2026-03-04T12:02:00Z 0 1 0 ["shop"]`,
		`long 2026-03-04T12:01:00Z 2026-03-04T13:01:00Z 3600000000000 2 1 ["cart","shop"]`,
		`alone 2026-03-04T12:00:00Z 2026-03-04T12:00:01Z 1000000000 1 0 ["shop"]`,
	}, a.listFields("root_name start_time end_time duration_ns span_count error_count services", "traces"))

	for query, expected := range map[string]string{
		"service=cart":                      "long",
		"service=cart&service=shop":         "backwards long alone",
		"name=query":                        "long",
		"service=shop&name=query":           "",
		"min_duration=1s":                   "long alone",
		"min_duration=1000000001ns":         "long",
		"min_duration=1s&max_duration=1 S":  "alone",
		"kind=SERVER,client":                "long",
		"status=ok&status=Error":            "long alone",
		"error=true":                        "long",
		"error=false":                       "backwards long alone",
		"error=false&service=cart":          "",
		"text=EADLOC":                       "long",
		"text=brûlée":                       "long",
		"text=ward":                         "backwards",
		"resource=zone=b":                   "long",
		"event=attempt>2":                   "backwards",
		"attr=attempt":                      "",
		"service=&name=&attr=&result_size=": "backwards long alone",
	} {
		assert.Equal(t, expected, strings.Join(a.listFields("root_name", "traces", strings.Split(query, "&")...), " "), query)
	}
	assert.Equal(t, []string{"cart", "shop"}, a.listAllPages(1, "", "services"))
	assert.Equal(t, []string{"shop"}, a.listFields("", "services", formatTimeTo(noon.Add(1))))
	assert.Empty(t, a.listFields("", "services", "signal=logs"))
	assert.Equal(t, []string{"alone unspecified", "backwards unspecified", "long server"}, a.listFields("name kind", "operations", "service=shop"))
	assert.Equal(t, []string{"long"}, a.listFields("name", "operations", "kind=server"))
}

func TestTraceLimitReturnsNewestInStableOrder(t *testing.T) {
	db, r := newTestDatabase(t), rand.New(rand.NewPCG(1, 2))
	const traces = 60
	batches, expected := []*fixture{newFixture(), newFixture()}, make([]string, traces)
	for _, n := range r.Perm(traces) {
		expected[n] = formatTraceID(newTraceID(n + 1))
		for range 1 + 2000/(n*n+1) { // the newest traces' spans alone reach the first query's row limit
			batches[r.IntN(2)].addSpan(n+1, fmt.Sprint("op", r.IntN(3)), noon.Add(-time.Duration(n/7)*5*time.Hour), 0)
		}
	}
	a := db.writeFixture(batches[0]).writeFixture(batches[1]).startExtension()
	assert.Equal(t, expected[:20], a.listFields("trace_id", "traces"))
	assert.Equal(t, expected[:3], a.listFields("trace_id", "traces", "result_size=3"))
	assert.Equal(t, expected, a.listAllPages(9, "trace_id", "traces"))
	assert.Equal(t, expected[:10], a.findTraceIDs(jaeger.Message{}.AppendVarint(8, 10)))

	for size, expectedHasMore := range map[int]bool{0: true, traces - 1: true, traces: false} {
		var page struct {
			HasMore bool `json:"has_more"`
		}
		a.getJSON(&page, "traces", fmt.Sprint("result_size=", size))
		assert.Equal(t, expectedHasMore, page.HasMore, size)
	}
}

func TestSlowestTracesArePagedByLongestMatchingSpan(t *testing.T) {
	db, s, random := newTestDatabase(t), newFixture(), rand.New(rand.NewPCG(3, 4))
	durationsByTrace := map[int]time.Duration{}
	addMatchingSpan := func(traceNumber int, duration time.Duration) {
		s.addSpan(traceNumber, "match", noon.Add(time.Duration(random.IntN(72))*time.Hour), duration)
		durationsByTrace[traceNumber] = max(durationsByTrace[traceNumber], duration)
	}
	for range 150 {
		addMatchingSpan(1+random.IntN(50), time.Duration(random.IntN(12))*time.Second)
		s.addSpan(1+random.IntN(60), "other", noon, time.Hour)
	}
	for range 1000 { // this trace's spans alone reach the first query's row limit
		addMatchingSpan(7, time.Minute)
	}
	var expected []string
	for _, n := range slices.SortedFunc(maps.Keys(durationsByTrace), func(a, b int) int {
		return cmp.Or(cmp.Compare(durationsByTrace[b], durationsByTrace[a]), cmp.Compare(a, b))
	}) {
		expected = append(expected, fmt.Sprint(formatTraceID(newTraceID(n)), " ", int64(durationsByTrace[n])))
	}
	a := db.writeFixture(s).startExtension()
	const fields = "trace_id matched_duration_ns"
	assert.Equal(t, expected, a.listAllPages(9, fields, "traces", "name=match", "order=Slowest"))
	assert.Equal(t, expected[:1], a.listFields(fields, "traces", "order=slowest", "min_duration=1m", "max_duration=59m"))
	assert.Equal(t, []string{""}, a.listFields("matched_duration_ns", "traces", "result_size=1"))
}

func TestTagSearchMergesFieldAndAttributeMatches(t *testing.T) {
	db, s, random := newTestDatabase(t), newFixture(), rand.New(rand.NewPCG(5, 6))
	var expected []pcommon.TraceID
	for n := 1; n <= 40; n++ {
		// Both orders sort by n, with ties.
		span := s.addSpan(n, "op", noon.Add(-time.Duration(n/3)), time.Second-time.Duration(n/3))
		switch random.IntN(4) {
		case 0:
			span.Status().SetCode(ptrace.StatusCodeError)
		case 1:
			span.Attributes().PutBool("error", true)
		case 2:
			span.Events().AppendEmpty().Attributes().PutStr("error", "true")
		default:
			continue
		}
		expected = append(expected, newTraceID(n))
	}
	a := db.writeFixture(s).startExtension()
	for _, order := range []reader.TraceOrder{reader.Latest, reader.Slowest} {
		q := reader.SpanQuery{Tenants: []string{""}, Tags: []reader.SpanTag{{Key: "error", Value: "true"}}, Order: order}
		for _, page := range []reader.Page{{Limit: 1}, {Limit: 5}, {Offset: 3, Limit: 4}, {Limit: len(expected)}} {
			actual, err := a.service.reader.FindTraceIDs(t.Context(), q, page)
			require.NoError(t, err)
			assert.Equal(t, expected[page.Offset:][:page.Limit], actual, "order %d, page %v", order, page)
		}
	}
}
