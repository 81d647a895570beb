package querymetric

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestQueryIsVisibleOnlyToCombinedUser(t *testing.T) {
	h := newHarness(t)
	h.appendUpdate(`{"queryId":"ann's"}`)
	h.appendUpdate(`{"queryId":"ann's","user":"ann"}`)
	h.appendUpdate(`{"queryId":"ann's","user":"bob"}`)
	h.appendUpdate(`{"queryId":"anonymous"}`)
	h.appendUpdate(`{"queryId":"blank","user":""}`)
	for viewer, expected := range map[Viewer][]string{
		auditor: {"blank", "anonymous", "ann's"}, {User: "ann"}: {"ann's"}, {User: "bob"}: nil, {User: "ANN"}: nil, {User: "%"}: nil, {}: nil,
	} {
		assert.Equal(t, expected, h.listIDs(viewer, ListOptions{Order: Latest, Limit: 9}), viewer)
		assert.Equal(t, expected, h.listIDs(viewer, ListOptions{Order: Slowest, Limit: 9}), viewer)
		assert.Equal(t, slices.Contains(expected, "ann's"), len(h.listIDs(viewer, ListOptions{Filter: Filter{User: "ann"}, Order: Latest, Limit: 9})) == 1, viewer)
		for _, id := range []string{"ann's", "anonymous", "blank"} {
			assert.Equal(t, slices.Contains(expected, id), len(h.getMetrics(viewer, id)) == 1, "%v reads %s", viewer, id)
		}
	}
}

func TestSpecialCharactersInIDsAndUsersRoundTrip(t *testing.T) {
	h := newHarness(t)
	for _, text := range []string{`'`, `\`, `\'`, `a','b`, `a`, `\N`, `\n`, "x\n\t\x00", `{ids:String}`, `?$1@x`, `%`, `é😀`, `NULL`} {
		for range 2 {
			h.appendUpdate(`{"queryId":%s,"user":%[1]s,"queryLogic":%[1]s,"nextCount":1}`, toJSON(t, text))
		}
		metrics := h.getMetrics(Viewer{User: text}, text)
		require.Len(t, metrics, 1, text)
		assert.EqualValues(t, 2, metrics[0].NextCount, text)
		assert.Equal(t, []string{text}, h.listIDs(auditor, ListOptions{Filter: Filter{User: text, QueryLogic: text}, Order: Slowest, Limit: 9}))
	}
}

func TestUpdatesOfQueryExpireTogether(t *testing.T) {
	unlimited := newHarness(t)
	weekly := unlimited.newInstance(unlimited.server.Addr(), 7)
	weekly.appendUpdate(`{"queryId":"expiring","createDate":0,"nextCount":1}`)
	unlimited.appendUpdate(`{"queryId":"unlimited","nextCount":1}`)
	appendToBoth := func() {
		unlimited.appendUpdate(`{"queryId":"expiring","nextCount":1}`)
		weekly.appendUpdate(`{"queryId":"unlimited","nextCount":1}`)
	}
	weekly.ageRows(6)
	appendToBoth()
	assert.EqualValues(t, 2, weekly.getMetric("expiring").NextCount, "retention counts from arrival, not createDate")

	// New updates continue to arrive while the TTL deletes the earlier ones.
	for range 4 {
		weekly.ageRows(5)
		appendToBoth()
		assert.Empty(t, weekly.getMetrics(auditor, "expiring"))
		assert.Equal(t, []string{"unlimited"}, weekly.listIDs(auditor, ListOptions{Order: Latest, Limit: 9}))
	}
	assert.Equal(t, 2, weekly.server.QueryInt(t, "SELECT countIf(query_id = 'expiring') FROM "+weekly.table))
	weekly.ageRows(9)
	assert.Equal(t, 6, weekly.countRows())
	assert.EqualValues(t, 6, weekly.getMetric("unlimited").NextCount)
}

func TestLatestSortsByFirstUpdate(t *testing.T) {
	h := newHarness(t)
	h.appendUpdate(`{"queryId":"old"}`)
	h.ageRows(100)
	h.appendUpdate(`{"queryId":"recent"}`)
	h.ageRows(2)
	h.appendUpdate(`{"queryId":"new"}`)
	h.appendUpdate(`{"queryId":"old"}`)
	all := []string{"new", "recent", "old"}
	for i, id := range all {
		assert.Equal(t, []string{id}, h.listIDs(auditor, ListOptions{Order: Latest, Offset: i, Limit: 1}))
	}
	weekAgo := DateFromTime(time.Now().AddDate(0, 0, -7))
	assert.Equal(t, all[:2], h.listIDs(auditor, ListOptions{Order: Latest, From: &weekAgo, Limit: 9}))
	assert.Equal(t, all[2:], h.listIDs(auditor, ListOptions{Order: Latest, To: &weekAgo, Limit: 9}))
	assert.Equal(t, all, h.listIDs(auditor, ListOptions{Order: Latest, From: new(minDate), To: new(maxDate), Limit: 9}))
	assert.Empty(t, h.listIDs(auditor, ListOptions{Order: Latest, From: new(maxDate), Limit: 9}))

	firstArrived := h.getMetric("recent").CreateDate
	assert.Equal(t, all[1:2], h.listIDs(auditor, ListOptions{Order: Latest, From: firstArrived, To: new(*firstArrived + 1), Limit: 9}))
	assert.Equal(t, all[2:], h.listIDs(auditor, ListOptions{Order: Latest, To: firstArrived, Limit: 9}))
}

// The server sorts by elapsedTimeExpr, which must agree with Combine.
func TestSlowestPagesFollowElapsedTime(t *testing.T) {
	h, random := newHarness(t), rand.New(rand.NewPCG(3, 0))
	var metrics []Metric
	for i := range 300 {
		u := newRandomUpdate(random).fields
		u["queryId"] = fmt.Sprint(i % 100)
		metrics = append(metrics, parseUpdate(t, string(toJSON(t, u)))...)
	}
	require.NoError(t, h.Append(t.Context(), metrics, Distributed, ""))
	var times []int64
	seen := map[string]bool{}
	for offset := 0; offset < 120; offset += 30 {
		page, err := h.List(t.Context(), auditor, ListOptions{Order: Slowest, Offset: offset, Limit: 30})
		require.NoError(t, err)
		for _, m := range page {
			times, seen[m.QueryID] = append(times, -m.ElapsedTime), true
		}
	}
	assert.Len(t, seen, 100)
	assert.Len(t, times, 100)
	assert.True(t, slices.IsSorted(times), times)
	assert.Negative(t, times[0])
}
