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

func TestFiltersAgreeWithCombine(t *testing.T) {
	h, random := newHarness(t), rand.New(rand.NewPCG(4, 0))
	var updates []Metric
	for range 300 {
		u := newRandomUpdate(random).fields
		u["queryId"] = fmt.Sprint(random.IntN(100))
		updates = append(updates, parseUpdate(t, string(toJSON(t, u)))...)
	}
	require.NoError(t, h.Append(t.Context(), updates, Distributed, ""))
	all, err := h.List(t.Context(), auditor, ListOptions{Order: Slowest, Limit: 100})
	require.NoError(t, err)

	isEqual := func(field *string, value string) bool { return field != nil && *field == value }
	hasError := func(m Combined) bool { return m.ErrorCode != nil || m.ErrorMessage != nil }
	states := []Lifecycle{None, Initialized, Closed, MaxResults}
	for i, c := range []struct {
		filter  Filter
		isMatch func(Combined) bool
	}{
		{Filter{User: "a"}, func(m Combined) bool { return isEqual(m.User, "a") }},
		{Filter{QueryType: "b"}, func(m Combined) bool { return isEqual(m.QueryType, "b") }},
		{Filter{QueryLogic: "c", HasError: new(true)}, func(m Combined) bool { return isEqual(m.QueryLogic, "c") && hasError(m) }},
		{Filter{HasError: new(false)}, func(m Combined) bool { return !hasError(m) }},
		{Filter{Lifecycles: states}, func(m Combined) bool { return slices.Contains(states, m.Lifecycle) }},
		{Filter{MinElapsedTime: 2 * time.Millisecond}, func(m Combined) bool { return m.ElapsedTime >= 2 }},
		{Filter{MinElapsedTime: 2*time.Millisecond + 1}, func(m Combined) bool { return m.ElapsedTime >= 3 }},
	} {
		var expected []string
		for _, m := range all {
			if c.isMatch(m) {
				expected = append(expected, m.QueryID)
			}
		}
		require.NotEmpty(t, expected, i)
		assert.Equal(t, expected, h.listIDs(auditor, ListOptions{Filter: c.filter, Order: Slowest, Limit: 100}), i)
		assert.Equal(t, expected[1:], h.listIDs(auditor, ListOptions{Filter: c.filter, Order: Slowest, Offset: 1, Limit: 100}), i)
	}
}
