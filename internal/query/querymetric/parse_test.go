package querymetric

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
)

func TestEquivalentEncodingsParseEqually(t *testing.T) {
	const canonical = `{"queryId":"q","createDate":1598528829000,"docSize":1200,"lifecycle":"CLOSED","parameters":[{"name":"n","value":"5"}]}`
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(canonical)
	require.NoError(t, err)
	bodies := []string{utf16, "\uFEFF" + canonical + "\r\n"}
	for old, variants := range map[string][]string{
		`1598528829000`: {
			`"1598528829000"`, `1.598528829E12`, `"2020-08-27T11:47:09Z"`, `"2020-08-27t11:47:09.0004z"`, `"2020-08-27T13:47:09+02:00"`,
			`"2020-08-27T11:47:09.000+0000"`, `"2020-08-27 13:47:09+02"`, `" 2020-08-27 11:47:09 "`,
		},
		`1200`:      {`"1200"`, `1200.0`, `1.2e3`, `1200,"numPages":7,"unknown":{"a":[1]},"plan":null,"pageMetrics":null,"setupTime":null`},
		`"CLOSED"`:  {`" closed "`},
		`"5"`:       {`5`},
		`"queryId"`: {`"QueryID"`},
	} {
		for _, variant := range variants {
			bodies = append(bodies, strings.Replace(canonical, old, variant, 1))
		}
	}
	for _, body := range bodies {
		assert.Equal(t, parseUpdate(t, canonical), parseUpdate(t, body), body)
	}
}

func buildJSONArray(item string, n int) string {
	return "[" + strings.Join(slices.Repeat([]string{item}, n), ",") + "]"
}

func TestValidationErrorsNameItemAndField(t *testing.T) {
	for item, expected := range map[string]string{
		`{}`:                           `[1].queryId: is required`,
		`{"queryId":" "}`:              `[1].queryId: is required`,
		`{"queryId":7}`:                `[1].queryId: must be a string, not number`,
		`{"queryId":{}}`:               `[1].queryId: must be a string, not object`,
		`null`:                         `[1]: must be a JSON object, not null`,
		`"q"`:                          `[1]: must be a JSON object, not string`,
		`{"queryId":"q",}`:             `the body is not JSON`,
		"{\"query\":\"\xff\"}":         `the body is not UTF-8`,
		`{"queryId":"q","docSize":-1}`: `[1].docSize: must be an integer from 0`,
		`{"queryId":"q","docSize":9223372036854775808}`:           `[1].docSize: must be an integer from 0`,
		`{"queryId":"q","setupTime":1.5}`:                         `[1].setupTime: must be an integer`,
		`{"queryId":"q","endDate":"01/02/2024"}`:                  `[1].endDate: must be integer epoch milliseconds or an RFC 3339 time`,
		`{"queryId":"q","endDate":1598528829000000000}`:           `[1].endDate: must be integer epoch milliseconds`,
		`{"queryId":"q","lifecycle":"DONE"}`:                      `[1].lifecycle: must be one of NONE, DEFINED`,
		`{"queryId":"q","pageMetrics":{}}`:                        `[1].pageMetrics: must be a JSON array`,
		`{"queryId":"q","pageMetrics":[{},{"pagesize":true}]}`:    `[1].pageMetrics[1].pagesize: must be an integer`,
		`{"queryId":"q","predictions":[{"prediction":"NaN"}]}`:    `[1].predictions[0].prediction: must be a finite number`,
		`{"queryId":"` + strings.Repeat("x", MaxIDBytes+1) + `"}`: `[1].queryId: is longer than the limit of 256 bytes`,
		strings.Repeat("[", 20_000):                               `exceeded max depth`,
	} {
		metrics, err := ParseMany([]byte(`[{"queryId":"valid"},` + item + `]`))
		assert.ErrorContains(t, err, expected)
		assert.Empty(t, metrics)
	}
	for body, expected := range map[string]string{"": "is empty", "[]": "to updateMetrics", "<metric/>": "XML", "null": "queryId: is required", `{} {}`: "not JSON"} {
		_, err := ParseOne([]byte(body))
		assert.ErrorContains(t, err, expected)
	}
	_, err := ParseMany([]byte(`{"queryId":"q"}`))
	assert.ErrorContains(t, err, "must be a JSON array")
}

func TestLimitsAreExact(t *testing.T) {
	withPages := func(n int) string { return `{"queryId":"q","pageMetrics":` + buildJSONArray("{}", n) + `}` }
	for expected, body := range map[string]func(excess int) string{
		"the body has more than the limit of 10000 items":         func(excess int) string { return buildJSONArray(`{"queryId":"q"}`, MaxListLength+excess) },
		"[0].pageMetrics: has more than the limit of 10000 items": func(excess int) string { return buildJSONArray(withPages(MaxListLength+excess), 1) },
		"[10].pageMetrics: exceeds the limit of 100000 pages per request": func(excess int) string {
			return buildJSONArray(withPages(MaxListLength), MaxPages/MaxListLength+excess)
		},
	} {
		_, err := ParseMany([]byte(body(0)))
		require.NoError(t, err)
		_, err = ParseMany([]byte(body(1)))
		var validationErr *ValidationError
		require.ErrorAs(t, err, &validationErr)
		assert.EqualError(t, err, expected)
		assert.True(t, validationErr.TooLarge)
	}
}

// Every accepted metric must round-trip through its stored form.
func FuzzParse(f *testing.F) {
	r := rand.New(rand.NewPCG(1, 0))
	for range 5 {
		f.Add(toJSON(f, newRandomUpdate(r).fields))
		f.Add(toJSON(f, []jsonObject{newRandomUpdate(r).fields, {"queryId": "é", "endDate": "2020-08-27T11:47:09.5+02:00"}}))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, parse := range []func([]byte) ([]Metric, error){ParseOne, ParseMany} {
			metrics, err := parse(body)
			if err != nil {
				require.ErrorAs(t, err, new(*ValidationError))
			}
			for _, m := range metrics {
				stored, err := decodeMetric(toJSON(t, m))
				require.NoError(t, err)
				require.Equal(t, m, stored)
				twice := Combine(slices.Values([]Update{{Metric: m}, {Metric: m, Mode: Distributed}}))
				require.GreaterOrEqual(t, twice.NumPages, len(m.PageMetrics))
			}
		}
	})
}
