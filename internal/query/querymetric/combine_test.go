package querymetric

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The fields of each merge rule, by JSON name, so that these tests share no list with Combine.
var (
	firstWinsStrings       = []string{"queryType", "user", "userDN", "query", "queryName", "queryLogic", "queryAuthorizations", "columnVisibility", "host", "errorCode", "errorMessage"}
	firstWinsDates         = []string{"beginDate", "endDate"}
	firstWinsLists         = []string{"proxyServers", "positiveSelectors", "negativeSelectors"}
	timingFields           = []string{"setupTime", "createCallTime", "loginTime"}
	countFields            = []string{"sourceCount", "nextCount", "seekCount", "yieldCount", "docSize", "docRanges", "fiRanges", "rowsRead", "bytesRead"}
	pageFieldsDefaultZero  = []string{"pagesize", "pageRequested", "pageReturned"}
	pageFieldsDefaultUnset = []string{"returnTime", "callTime", "serializationTime", "bytesWritten", "loginTime"}
)

// jsonObject is an object as encoding/json decodes it.
type jsonObject = map[string]any

type testUpdate struct {
	fields jsonObject
	mode   Mode
}

// newRandomUpdate uses small value ranges, so that ties and matches are common.
func newRandomUpdate(r *rand.Rand) testUpdate {
	number := func() any { return float64(r.IntN(6)) }
	text := func() any { return []string{"", "a", "b", "c"}[r.IntN(4)] }
	setRandomly := func(target jsonObject, value func() any, names ...string) {
		for _, name := range names {
			switch r.IntN(4) {
			case 0:
				target[name] = nil
			case 1, 2:
				target[name] = value()
			}
		}
	}
	u := jsonObject{"queryId": "q"}
	setRandomly(u, text, append([]string{"plan"}, firstWinsStrings...)...)
	setRandomly(u, number, slices.Concat(firstWinsDates, timingFields, countFields, []string{"createDate", "lastUpdated"})...)
	setRandomly(u, func() any { return []any{text()}[:r.IntN(2)] }, firstWinsLists...)
	setRandomly(u, func() any { return []any{jsonObject{"name": text(), "value": text()}} }, "parameters")
	setRandomly(u, func() any { return []any{jsonObject{"name": text(), "prediction": number()}} }, "predictions")
	setRandomly(u, func() any { return lifecycleNames[r.IntN(1+r.IntN(len(lifecycleNames)))] }, "lifecycle")
	pages := []any{}
	for range r.IntN(3) {
		page := jsonObject{}
		setRandomly(page, number, slices.Concat(pageFieldsDefaultZero, pageFieldsDefaultUnset, []string{"pageNumber"})...)
		setRandomly(page, text, "host")
		setRandomly(page, func() any { return fmt.Sprint("uuid", r.IntN(4)) }, "pageUuid")
		pages = append(pages, page)
	}
	u["pageMetrics"] = pages
	return testUpdate{u, []Mode{Distributed, Distributed, Complete}[r.IntN(3)]}
}

func toJSON(t testing.TB, value any) []byte {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return text
}

func parseUpdate(t testing.TB, body string) []Metric {
	t.Helper()
	metrics, err := ParseOne([]byte(body))
	require.NoError(t, err)
	return metrics
}

const firstArrival = 3

func combineHistory(t *testing.T, history []testUpdate) (result jsonObject) {
	var updates []Update
	for i, s := range history {
		updates = append(updates, Update{parseUpdate(t, string(toJSON(t, s.fields)))[0], s.mode, Date(firstArrival + i)})
	}
	before := toJSON(t, updates)
	require.NoError(t, json.Unmarshal(toJSON(t, Combine(slices.Values(updates))), &result))
	require.Equal(t, before, toJSON(t, updates), "the updates were changed")
	return result
}

func forEachHistory(t *testing.T, check func(r *rand.Rand, history []testUpdate)) {
	for seed := uint64(0); seed < 400 && !t.Failed(); seed++ {
		r := rand.New(rand.NewPCG(seed, 0))
		history := make([]testUpdate, 1+r.IntN(7))
		for i := range history {
			history[i] = newRandomUpdate(r)
		}
		if check(r, history); t.Failed() {
			t.Logf("seed %d: %v", seed, history)
		}
	}
}

func getNumberOrDefault(value any, unset float64) float64 {
	if n, ok := value.(float64); ok {
		return n
	}
	return unset
}

func TestFirstValueWins(t *testing.T) {
	forEachHistory(t, func(_ *rand.Rand, history []testUpdate) {
		actual := combineHistory(t, history)
		for _, name := range slices.Concat(firstWinsStrings, firstWinsDates, firstWinsLists) {
			var expected any
			if i := slices.IndexFunc(history, func(s testUpdate) bool { return s.fields[name] != nil }); i >= 0 {
				expected = history[i].fields[name]
			}
			assert.Equal(t, expected, actual[name], name)
		}
		first := history[0].fields
		assert.Equal(t, first["parameters"], actual["parameters"])
		assert.Equal(t, first["predictions"], actual["predictions"])
		assert.Equal(t, getNumberOrDefault(first["createDate"], firstArrival), actual["createDate"])
	})
}

func TestTimesTakeMaximumAndCountsAddOrOverwrite(t *testing.T) {
	forEachHistory(t, func(_ *rand.Rand, history []testUpdate) {
		actual := combineHistory(t, history)
		for _, name := range append([]string{"lastUpdated"}, timingFields...) {
			expected := -1.0
			for _, s := range history {
				expected = max(expected, getNumberOrDefault(s.fields[name], -1))
			}
			assert.Equal(t, expected, getNumberOrDefault(actual[name], -1), name)
		}
		for _, name := range countFields {
			expected := 0.0
			for _, s := range slices.Backward(history) {
				if expected += getNumberOrDefault(s.fields[name], 0); s.mode == Complete {
					break
				}
			}
			assert.Equal(t, expected, actual[name], name)
		}
		assert.Equal(t, max(0, getNumberOrDefault(actual["lastUpdated"], 0)-getNumberOrDefault(actual["createDate"], 0)), actual["elapsedTime"])
	})
}

// forEachLastUpdate passes check the results before and after each history's last update.
func forEachLastUpdate(t *testing.T, check func(before jsonObject, update testUpdate, after jsonObject)) {
	forEachHistory(t, func(_ *rand.Rand, history []testUpdate) {
		if last := len(history) - 1; last > 0 {
			check(combineHistory(t, history[:last]), history[last], combineHistory(t, history))
		}
	})
}

func TestPlanFollowsLastUpdated(t *testing.T) {
	forEachLastUpdate(t, func(before jsonObject, update testUpdate, after jsonObject) {
		expected, u := before["plan"], update.fields
		isNewer := getNumberOrDefault(u["lastUpdated"], math.Inf(1)) > getNumberOrDefault(before["lastUpdated"], math.Inf(-1))
		if u["plan"] != nil && (isNewer || expected == nil) {
			expected = u["plan"]
		}
		assert.Equal(t, expected, after["plan"])
	})
}

func TestLifecycleAdvancesUntilTerminalState(t *testing.T) {
	stages := []any{nil, "NONE", "DEFINED", "INITIALIZED", "RESULTS", "CLOSED", "CANCELLED", "MAXRESULTS", "NEXTTIMEOUT", "TIMEOUT", "SHUTDOWN", "MAXWORK"}
	forEachLastUpdate(t, func(before jsonObject, update testUpdate, after jsonObject) {
		expected := slices.Index(stages, before["lifecycle"])
		if expected < slices.Index(stages, "CLOSED") {
			expected = max(expected, slices.Index(stages, update.fields["lifecycle"]))
		}
		assert.Equal(t, stages[expected], after["lifecycle"])
	})
}

// computeExpectedPages is a reference implementation of the page rules, using linear search.
func computeExpectedPages(history []testUpdate) []any {
	unset := jsonObject{"host": nil, "pageUuid": nil, "pageNumber": -1.0}
	for _, name := range pageFieldsDefaultZero {
		unset[name] = 0.0
	}
	for _, name := range pageFieldsDefaultUnset {
		unset[name] = -1.0
	}
	pages := []any{}
	find := func(name string, value any) int {
		return slices.IndexFunc(pages, func(p any) bool { return value != nil && p.(jsonObject)[name] == value })
	}
	for i, s := range history {
		for _, item := range s.fields["pageMetrics"].([]any) {
			page := item.(jsonObject)
			pageIndex := find("pageUuid", page["pageUuid"])
			if pageIndex < 0 && s.mode == Complete {
				pageIndex = find("pageNumber", page["pageNumber"])
			}
			if pageIndex < 0 || i == 0 {
				added, highest := jsonObject{}, 0.0
				for _, p := range pages {
					highest = max(highest, p.(jsonObject)["pageNumber"].(float64))
				}
				if i > 0 && s.mode == Distributed {
					added["pageNumber"] = highest + 1
				}
				pageIndex, pages = len(pages), append(pages, added)
			}
			target := pages[pageIndex].(jsonObject)
			for name, unsetValue := range unset {
				for _, value := range []any{unsetValue, page[name]} {
					if value != nil && (target[name] == nil || target[name] == unsetValue) {
						target[name] = value
					}
				}
			}
		}
	}
	slices.SortStableFunc(pages, func(a, b any) int {
		return int(a.(jsonObject)["pageNumber"].(float64) - b.(jsonObject)["pageNumber"].(float64))
	})
	return pages
}

func TestPagesAreMergedOrAppended(t *testing.T) {
	forEachHistory(t, func(_ *rand.Rand, history []testUpdate) {
		actual, expected, results := combineHistory(t, history), computeExpectedPages(history), 0.0
		for _, page := range expected {
			results += page.(jsonObject)["pagesize"].(float64)
		}
		assert.Equal(t, expected, actual["pageMetrics"])
		assert.EqualValues(t, len(expected), actual["numPages"])
		assert.Equal(t, results, actual["numResults"])
	})
}

// These do not depend on update order: maxima, DISTRIBUTED counts and page totals, a
// lifecycle with one terminal state, and a plan whose updates differ in lastUpdated.
func TestOrderIndependentRules(t *testing.T) {
	forEachHistory(t, func(r *rand.Rand, history []testUpdate) {
		for i := range history {
			u := history[i].fields
			history[i].mode, u["lastUpdated"], u["plan"] = Distributed, i, fmt.Sprint("plan ", i)
			u["lifecycle"] = []string{"NONE", "DEFINED", "INITIALIZED", "RESULTS", "TIMEOUT"}[r.IntN(5)]
			for j, page := range u["pageMetrics"].([]any) {
				page.(jsonObject)["pageUuid"] = fmt.Sprint(i, "-", j)
			}
		}
		expected := combineHistory(t, history)
		r.Shuffle(len(history), func(i, j int) { history[i], history[j] = history[j], history[i] })
		actual := combineHistory(t, history)
		for _, name := range slices.Concat(timingFields, countFields, []string{"lastUpdated", "plan", "lifecycle", "numPages", "numResults"}) {
			assert.Equal(t, expected[name], actual[name], name)
		}
	})
}

func TestSumsSaturateAtMaxInt64(t *testing.T) {
	u := Update{Metric: parseUpdate(t, `{"queryId":"q","docSize":9223372036854775806,"pageMetrics":[{"pagesize":9223372036854775806}]}`)[0], Mode: Distributed}
	actual := Combine(slices.Values([]Update{u, u}))
	assert.EqualValues(t, math.MaxInt64, actual.DocSize)
	assert.EqualValues(t, math.MaxInt64, actual.NumResults)
}
