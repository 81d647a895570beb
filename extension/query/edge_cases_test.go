package query

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

func TestMinSeverityFallsBackToSeverityText(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for _, text := range []string{"ERROR", "error3", "Warning", "INFO ", "CRITICAL", "unknown", ""} {
		s.addLogRecord(strings.TrimSpace(text), noon).SetSeverityText(text)
	}
	numbered := s.addLogRecord("numbered", noon)
	numbered.SetSeverityText("ERROR")
	numbered.SetSeverityNumber(plog.SeverityNumberDebug)
	a := db.writeFixture(s).startExtension()
	for severity, expected := range map[string]string{
		"error": "CRITICAL ERROR error3", "18": "CRITICAL error3", "warn": "CRITICAL ERROR Warning error3",
		"trace": "CRITICAL ERROR INFO Warning error3 numbered", "24": "",
	} {
		assert.Equal(t, expected, strings.Join(a.listFields("body", "logs", "min_severity="+severity), " "), severity)
	}
}

func TestTextSearchFoldsUnicodeCase(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for _, name := range []string{"ΟΔΟΣ", "οδος", "\xffПРИВЕТ [1.5]", "STRAẞE", "5 µs"} {
		s.addAllSignals(name, noon)
	}
	a := db.writeFixture(s).startExtension()
	for text, expectedCount := range map[string]int{
		"οδος": 2, "οδοσ": 2, "ΟΔΟΣ": 2, "οδο.": 0, "привет [1.5]": 1, "привет [1x5]": 0, "straße": 1, "5 Μs": 1, `é\`: 0, "^é]": 0,
	} {
		assert.Len(t, a.listFields("body", "logs", "text="+text), expectedCount, text)
		assert.Len(t, a.listFields("root_name", "traces", "text="+text), expectedCount, text)
	}
}

func TestLogsWithEqualTimestampsHaveStableOrder(t *testing.T) {
	db, batches := newTestDatabase(t), []*fixture{newFixture(), newFixture()}
	var expected []string
	for i := range 20 {
		expected = slices.Insert(expected, 0, fmt.Sprint("observed ", i))
		batches[i%2].addLogRecord(expected[0], noon).SetObservedTimestamp(toTimestamp(noon.Add(time.Duration(i))))
	}
	for i, body := range []string{"a", "b", "c", "d", "e"} {
		expected = append(expected, body)
		batches[i%2].addLogRecord(body, noon)
	}
	a := db.writeFixture(batches[0]).writeFixture(batches[1]).startExtension()
	assert.Equal(t, expected, a.listAllPages(7, "body", "logs"))
	db.execSQL("OPTIMIZE TABLE db.logs FINAL")
	assert.Equal(t, expected, a.listFields("body", "logs"))
}

func TestPointsIncludeExemplars(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	exponential := s.addMetric("exponential").SetEmptyExponentialHistogram().DataPoints().AppendEmpty()
	exponential.SetTimestamp(toTimestamp(noon))
	for _, exemplars := range []pmetric.ExemplarSlice{s.addGauge("gauge", noon, 1).Exemplars(), s.addHistogram("histogram", noon, 1).Exemplars(), exponential.Exemplars()} {
		e := exemplars.AppendEmpty()
		e.SetTimestamp(toTimestamp(noon))
		e.SetDoubleValue(2)
		e.SetTraceID(newTraceID(7))
		e.SetSpanID(pcommon.SpanID{7: 1})
		e.FilteredAttributes().PutInt("user", 42)
		exemplars.AppendEmpty().SetIntValue(math.MaxInt64)
	}
	s.addGauge("plain", noon, 1)
	const expected = `[{"time":"2026-03-04T12:00:00Z","value":2.0,"trace_id":"00000000000000000000000000000007","span_id":"0000000000000001","attributes":{"user":42}},` +
		`{"time":"1970-01-01T00:00:00Z","value":9223372036854775807,"attributes":{}}]`
	assert.Equal(t, []string{"gauge " + expected, "plain ", "histogram " + expected, "exponential " + expected},
		db.writeFixture(s).startExtension().listFields("metric_key exemplars", "metrics", "metric_type=*"))
}

func TestFilterNumbersAreNotRounded(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for name, value := range map[string]any{"min": int64(math.MinInt64), "max": int64(math.MaxInt64), "one": 1, "-0.0": math.Copysign(0, -1), "2^53": float64(1 << 53)} {
		putAttribute(s.addAllSignals(name, noon), "k", value)
	}
	a := db.writeFixture(s).startExtension()
	for query, expected := range map[string]string{
		"attr_int=k=-9223372036854775809":  "",
		"attr=k=-9223372036854775809":      "",
		"attr_int=k<=-9223372036854775809": "",
		"attr_int=k>-9223372036854775809":  "max min one",
		"attr_int=k!=-9223372036854775809": "max min one",
		"attr_int=k=-9223372036854775808":  "min",
		"attr_int=k=9223372036854775808":   "",
		"attr_int=k=9223372036854775807.0": "max",
		"attr_int=k<1.0000000000000000001": "min one",
		"attr_int=k<1e30":                  "max min one",
		"attr=k!=1.0":                      "-0.0 2^53 max min",
		"attr_double=k!=0":                 "2^53",
		"attr_double=k!=9007199254740992":  "-0.0",
		"attr_double=k!=9007199254740993":  "-0.0 2^53",
	} {
		assert.Equal(t, expected, strings.Join(a.findNamesInAllSignals(query), " "), query)
	}
}

func TestTimeBoundsBeyondColumnRange(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addAllSignals("2026", noon)
	s.addAllSignals("2554", noon)
	s.spans.At(1).SetStartTimestamp(math.MaxUint64)
	s.records.At(1).SetTimestamp(math.MaxUint64)
	s.metricSlice.At(1).Gauge().DataPoints().At(0).SetTimestamp(math.MaxUint64)
	a := db.writeFixture(s).startExtension()
	for query, expected := range map[string]string{
		"time_from=9999-12-31": "", "time_from=2555-01-01": "", "time_from=2300-01-01": "2554", "time_to=2300-01-01": "2026", "time_to=9999-12-31": "2026 2554",
	} {
		assert.Equal(t, expected, strings.Join(a.findNamesInAllSignals(query, "service=shop"), " "), query)
		assert.Equal(t, expected, strings.Join(a.listFields("metric_key", "metrics", "metric_type=*", "step=1h", query), " "), query)
	}
}

// This test is not parallel, because it measures latency.
func TestChartWithManyNotEqualFiltersIsFast(t *testing.T) {
	db, s := &testDatabase{t, chtest.SharedServer(t), chtest.NewDatabaseName(t)}, newFixture()
	parameters := []string{"metric_type=g", "step=1h", "aggregate=count"}
	for i := range maxFilters {
		parameters = append(parameters, fmt.Sprintf("tag=k%d!=%d", i, i))
	}
	for point := range 12 {
		attributes := s.addGauge("g", noon.Add(time.Duration(point)), 1).Attributes()
		for i := range maxFilters {
			attributes.PutInt(fmt.Sprint("k", i), int64(i+1))
		}
		if point == 0 {
			attributes.PutStr("k63", "63")
		}
	}
	a := db.writeFixture(s).startExtension()
	minLatency := time.Hour
	for attempt := 0; attempt < 5 && minLatency >= time.Second; attempt++ {
		start := time.Now()
		assert.Equal(t, []string{"11"}, a.listFields("metric_value", "metrics", parameters...))
		minLatency = min(minLatency, time.Since(start))
	}
	t.Log("latency:", minLatency)
	assert.Less(t, minLatency, time.Second)
}

func TestNotEqualFiltersOnAllTypesAndScopes(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for name, value := range map[string]any{"true": true, "nan": math.NaN(), "list": []any{"a"}, "quote": "'\\\t\n"} {
		putAttribute(s.addAllSignals(name, noon), "k", value)
		s.spans.At(s.spans.Len()-1).Events().AppendEmpty().Attributes().PutStr("e", name)
	}
	a := db.writeFixture(s).startExtension()
	assert.Equal(t, []string{"list", "quote"}, a.findNamesInAllSignals("attr=k!=TRUE", "attr=k!=NaN", "resource=service.name!=cart"))
	assert.Equal(t, []string{"nan", "true"}, a.findNamesInAllSignals(`attr=k!=["a"]`, "attr=k!='\\\t\n"))
	assert.Empty(t, a.findNamesInAllSignals("attr=k!=1", "attr=missing!=1"))
	assert.ElementsMatch(t, []string{"true", "quote"}, a.listFields("root_name", "traces", "event=e!=nan", "event=e!=list"))
}
