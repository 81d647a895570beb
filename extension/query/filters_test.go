package query

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/typehouse/typehouse/internal/query/jaeger"
)

// findNamesInAllSignals returns the sorted names of the addAllSignals items that match
// parameters. It asserts that traces, logs and metrics return the same names.
func (a apiClient) findNamesInAllSignals(parameters ...string) []string {
	a.t.Helper()
	sortNames := func(list []string) []string { return slices.Sorted(slices.Values(list)) }
	traces := sortNames(a.listFields("root_name", "traces", parameters...))
	assert.Equal(a.t, traces, sortNames(a.listFields("name", "logs", parameters...)), "logs %q", parameters)
	tags := []string{"metric_type=*"}
	for _, p := range parameters {
		if rest, ok := strings.CutPrefix(p, "attr"); ok {
			p = "tag" + rest
		}
		tags = append(tags, p)
	}
	assert.Equal(a.t, traces, sortNames(a.listFields("metric_key", "metrics", tags...)), "metrics %q", parameters)
	return traces
}

func TestAttributeFiltersAreTyped(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for name, value := range map[string]any{
		"9": 9, "11": 11, "9.0": 9.0, "9.5": 9.5, "s9": "9", "s100": "100", "word": "nine", "blank": "", "true": true,
		"2^53": int64(1 << 53), "2^53+1": int64(1<<53 + 1), "nan": math.NaN(), "list": []any{"a", 1},
	} {
		putAttribute(s.addAllSignals(name, noon), "k", value)
	}
	putAttribute(s.addAllSignals("missing", noon), "a=b", 1)
	a := db.writeFixture(s).startExtension()
	for query, expected := range map[string]string{
		"attr=k<10":               "9 9.0 9.5 s9",
		"attr_int=k<10":           "9",
		"attr=k > 9&attr=k <= 11": "11 9.5",
		"attr=k>=100":             "2^53 2^53+1 s100",
		"attr=k=9":                "9 9.0 s9",
		"attr_double=k=9":         "9.0",
		"attr_str=k=9":            "s9",
		"attr_str=k<9":            "blank s100",
		"attr=k=9007199254740993": "2^53+1",
		"attr_int=k!=9":           "11 2^53 2^53+1",
		"attr=k!=9":               "11 2^53 2^53+1 9.5 blank list nan s100 true word",
		"attr=k=":                 "blank",
		"attr=k=True":             "true",
		"attr_bool=k=false":       "",
		"attr_bool=k":             "true",
		"attr=k=NaN":              "nan",
		`attr=k=["a",1]`:          "list",
		`attr="a=b"`:              "missing",
		`attr="a=b"<2`:            "missing",
		"resource=k":              "",
	} {
		assert.Equal(t, expected, strings.Join(a.findNamesInAllSignals(strings.Split(query, "&")...), " "), query)
	}
}

func TestTimeBoundsAreExact(t *testing.T) {
	db, s, midnight := newTestDatabase(t), newFixture(), noon.Add(12*time.Hour)
	for i, name := range []string{"a", "b", "c"} {
		s.addAllSignals(name, midnight.Add(time.Duration(i-1)))
	}
	a := db.writeFixture(s).startExtension()
	assert.Equal(t, []string{"b"}, a.findNamesInAllSignals(formatTimeFrom(midnight), formatTimeTo(midnight.Add(1))))
	assert.Equal(t, []string{"a"}, a.findNamesInAllSignals(formatTimeTo(midnight), "service=shop"))
	assert.Equal(t, []string{"c"}, a.findNamesInAllSignals(formatTimeFrom(midnight.Add(1)), "service=shop"))
	assert.Empty(t, a.findNamesInAllSignals(formatTimeFrom(midnight), formatTimeTo(midnight)))
	assert.Empty(t, a.findNamesInAllSignals("time_to=0001-01-01"))
	assert.Len(t, a.findNamesInAllSignals("time_from=0001-01-01", "time_to=9999-12-31", "service=shop"), 3)
	// Jaeger's start_time_min is inclusive, and its start_time_max is exclusive.
	assert.Equal(t, []string{formatTraceID(newTraceID(2))}, a.findTraceIDs(jaeger.Message{}.AppendBytes(4, marshalTimestamp(midnight)).AppendBytes(5, marshalTimestamp(midnight.Add(1)))))
}
