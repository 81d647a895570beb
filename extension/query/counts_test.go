package query

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

type decodedCounts struct {
	Times   []time.Time
	Total   []uint64
	Groups  []groupItem
	HasMore bool `json:"has_more"`
}

// getCounts calls the counts route of signal, which is spans or logs.
func (a apiClient) getCounts(signal string, parameters ...string) (counts decodedCounts) {
	a.t.Helper()
	a.getJSON(&counts, signal+"/counts", parameters...)
	return counts
}

// formatCounts returns the total and each group, followed by "more" if has_more is set.
func (a apiClient) formatCounts(signal string, parameters ...string) string {
	a.t.Helper()
	counts := a.getCounts(signal, parameters...)
	parts := []string{fmt.Sprint("total ", counts.Total)}
	for _, group := range counts.Groups {
		if group.Value == nil {
			group.Value = new("null")
		}
		parts = append(parts, fmt.Sprint(*group.Value, " ", group.Counts))
	}
	if counts.HasMore {
		parts = append(parts, "more")
	}
	return strings.Join(parts, "; ")
}

func TestCountsByGroup(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	for i, value := range []any{200, "200", 200.0, 0.5, true, "", []any{1}} {
		putAttribute(s.addAllSignals("get", noon.Add(time.Duration(i)*10*time.Second)), "code", value)
	}
	s.startResource("cart", "db").addAllSignals("put", noon.Add(2*time.Minute))
	putAttribute(s.resourceAttributes, "zone", "b")
	s.spans.At(0).SetKind(ptrace.SpanKindServer)
	s.spans.At(0).Status().SetCode(ptrace.StatusCodeError)
	s.addSpan(99, "invalid", noon.Add(time.Hour), time.Second).SetKind(17)
	for text, number := range map[string]plog.SeverityNumber{" Warning": 0, "ERROR": 16, "a": 1, "b": 17, "c": 99, "d": -9, "e": 0} {
		record := s.addLogRecord("body", noon.Add(time.Hour))
		record.SetSeverityText(text)
		record.SetSeverityNumber(number)
	}
	a := db.writeFixture(s).startExtension()
	formatCounts := func(signal, query string, start time.Time, duration time.Duration) string {
		return a.formatCounts(signal, append(strings.Split(query, "&"), formatTimeFrom(start), formatTimeTo(start.Add(duration)))...)
	}

	for query, expected := range map[string]string{
		"step=":                             "total [6 1 1]",
		"step=2m":                           "total [7 1]",
		"attr=code=200":                     "total [3 0 0]",
		"service=absent&group_by=name":      "total [0 0 0]",
		"group_by=Service":                  "total [6 1 1]; shop [6 1 0]; cart [0 0 1]",
		"group_by=name&max_groups=1":        "total [6 1 1]; get [6 1 0]; more",
		"group_by=name&max_groups=2":        "total [6 1 1]; get [6 1 0]; put [0 0 1]",
		"group_by=resource:zone":            "total [6 1 1]; null [6 1 0]; b [0 0 1]",
		"group_by=ATTR: code&max_groups=4":  "total [6 1 1]; 200 [3 0 0];  [1 0 0]; 0.5 [1 0 0]; [1] [0 1 0]; more",
		"group_by=attr:code&attr_bool=code": "total [1 0 0]; true [1 0 0]",
	} {
		for _, signal := range []string{"spans", "logs"} {
			assert.Equal(t, expected, formatCounts(signal, query, noon, 3*time.Minute), "%s %s", signal, query)
		}
	}
	assert.Equal(t, "total [8 1]; unset [7 1]; error [1 0]", formatCounts("spans", "group_by=status&step=1h", noon, 2*time.Hour))
	assert.Equal(t, "total [8 1]; unspecified [7 0]; 17 [0 1]; server [1 0]", formatCounts("spans", "group_by=kind&step=1h", noon, 2*time.Hour))
	assert.Equal(t, "total [0 1]", formatCounts("spans", "min_duration=1s&step=1h", noon, 2*time.Hour))
	assert.Equal(t, "total [7]; unspecified [2]; warn [2]; error [1]; fatal [1]; trace [1]", formatCounts("logs", "group_by=severity", noon.Add(time.Hour), 1))
	assert.Equal(t, "total [4]", formatCounts("logs", "min_severity=warn", noon.Add(time.Hour), 1))
	assert.Equal(t, "total []", formatCounts("logs", "group_by=service", noon, 0))
}

func TestCountsMatchRandomRecords(t *testing.T) {
	db, s, random := newTestDatabase(t), newFixture(), rand.New(rand.NewPCG(7, 8))
	newTime := func() time.Time { return noon.Add(time.Duration(random.IntN(3000)) * time.Minute) }
	for range 2000 {
		// The values together exceed max_query_size.
		s.addLogRecord("body", newTime()).Attributes().PutStr("k", fmt.Sprint(random.IntN(40), strings.Repeat("x", 10_000)))
	}
	records := plog.NewLogRecordSlice()
	s.records.CopyTo(records)
	a := db.writeFixture(s).startExtension()
	for range 6 {
		bounds, step := []time.Time{newTime(), newTime()}, time.Duration(100+random.IntN(9000))*time.Second
		slices.SortFunc(bounds, time.Time.Compare)
		counts := a.getCounts("logs", formatTimeFrom(bounds[0]), formatTimeTo(bounds[1]), "step="+step.String(), "group_by=attr:k", "max_groups=40")
		require.Zero(t, counts.Times[0].UnixNano()%int64(step))
		require.Less(t, bounds[0].Sub(counts.Times[0]), step)
		require.True(t, counts.Times[len(counts.Times)-1].Before(bounds[1]))

		expectedTotal, expectedGroups, actualGroups := make([]uint64, len(counts.Times)), map[string][]uint64{}, map[string][]uint64{}
		for _, record := range records.All() {
			if timestamp := record.Timestamp().AsTime(); !timestamp.Before(bounds[0]) && timestamp.Before(bounds[1]) {
				value, _ := record.Attributes().Get("k")
				if expectedGroups[value.Str()] == nil {
					expectedGroups[value.Str()] = make([]uint64, len(counts.Times))
				}
				index := timestamp.Sub(counts.Times[0]) / step
				expectedTotal[index]++
				expectedGroups[value.Str()][index]++
			}
		}
		for _, group := range counts.Groups {
			actualGroups[*group.Value] = group.Counts
		}
		assert.Equal(t, expectedTotal, counts.Total)
		assert.Equal(t, expectedGroups, actualGroups)
	}
}

func TestCountDefaultsAndLimits(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addAllSignals("recent", time.Now().Add(-time.Minute))
	s.addAllSignals("old", time.Now().Add(-2*time.Hour))
	a := db.writeFixture(s).startExtension()
	if groups := a.getCounts("spans", "group_by=name").Groups; assert.Len(t, groups, 1) {
		assert.Equal(t, new("recent"), groups[0].Value)
	}
	assert.Len(t, a.getCounts("logs", formatTimeTo(noon)).Times, 60)
	assert.Len(t, a.getCounts("logs", "time_to=1970-01-01T00:02:00Z").Times, 2)
	assert.Len(t, a.getCounts("logs", formatTimeFrom(noon), formatTimeTo(noon.Add(maxBucketCount*time.Minute))).Times, maxBucketCount)
	for query, expectedParameter := range map[string]string{
		formatTimeFrom(noon) + "&" + formatTimeTo(noon.Add(maxBucketCount*time.Minute+1)): "step",
		"time_from=0&step=1ns": "step",
		"step=0":               "step",
		"time_from=now+1h":     "time_from",
		"time_to=9999-12-31":   "time_to",
		"max_groups=101":       "max_groups",
		"max_groups=0":         "max_groups",
		"group_by=status":      "group_by",
		"group_by=attr:":       "group_by",
		"result_size=1":        "result_size",
	} {
		assert.Equal(t, expectedParameter, a.requireError(http.StatusBadRequest, "logs/counts", strings.Split(query, "&")...).Parameter, query)
	}
}
