package query

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// A spanRow describes a span by its IDs. The ID 0 is empty.
type spanRow struct {
	service, name string
	kind          ptrace.SpanKind
	id, parentID  byte
}

// addSpanRows adds one trace that starts at start, with each span 1 ms after the previous one.
func (s *fixture) addSpanRows(traceNumber int, start time.Time, rows ...spanRow) *fixture {
	for i, row := range rows {
		span := s.startResource(row.service, "lib").addSpan(traceNumber, row.name, start.Add(time.Duration(i)*time.Millisecond), 0)
		span.SetKind(row.kind)
		span.SetSpanID(pcommon.SpanID{7: row.id})
		span.SetParentSpanID(pcommon.SpanID{7: row.parentID})
	}
	return s
}

func TestSharedSpanIDs(t *testing.T) {
	const client, server, internal = ptrace.SpanKindClient, ptrace.SpanKindServer, ptrace.SpanKindInternal
	cases := []struct {
		name            string
		rows            []spanRow
		expectedCalls   []string
		expectedParents map[string]string
	}{
		{
			"chain",
			[]spanRow{{"front", "a", server, 1, 0}, {"front", "b", client, 2, 1}, {"middle", "c", server, 2, 1}, {"middle", "d", client, 3, 2}, {"back", "e", server, 3, 2}},
			[]string{"front middle 1", "middle back 1"}, map[string]string{"b": "a", "c": "b", "d": "c", "e": "d"},
		},
		{
			"shared root with a child on each side",
			[]spanRow{{"front", "a", client, 1, 0}, {"front", "b", internal, 2, 1}, {"back", "c", server, 1, 0}, {"back", "d", internal, 3, 1}},
			[]string{"front back 1"}, map[string]string{"b": "a", "c": "a", "d": "c"},
		},
		{
			"callback",
			[]spanRow{{"front", "a", client, 1, 0}, {"back", "b", server, 1, 0}, {"back", "c", client, 2, 1}, {"front", "d", server, 2, 1}},
			[]string{"back front 1", "front back 1"}, map[string]string{"b": "a", "c": "b", "d": "c"},
		},
		{
			"missing client span",
			[]spanRow{{"front", "a", client, 1, 0}, {"middle", "b", server, 1, 0}, {"back", "c", server, 2, 1}},
			[]string{"front middle 1", "middle back 1"}, map[string]string{"b": "a", "c": "b"},
		},
		{
			"unique IDs",
			[]spanRow{{"front", "a", client, 1, 0}, {"middle", "b", server, 2, 1}, {"middle", "c", client, 3, 2}, {"back", "d", server, 4, 3}},
			[]string{"front middle 1", "middle back 1"}, map[string]string{"b": "a", "c": "b", "d": "c"},
		},
		{"empty IDs", []spanRow{{"front", "a", client, 0, 0}, {"back", "b", server, 0, 0}}, nil, map[string]string{}},
	}
	// The cases are a day apart, so that a query for unique IDs reads no shared ID.
	db, s := newTestDatabase(t), newFixture()
	for i, c := range cases {
		s.addSpanRows(i+1, noon.Add(time.Duration(i)*day), c.rows...)
	}
	a := db.writeFixture(s).startExtension()
	for i, c := range cases {
		start := noon.Add(time.Duration(i) * day)
		assert.Equal(t, c.expectedCalls, a.listFields("parent child call_count", "dependencies", formatTimeFrom(start), formatTimeTo(start.Add(time.Minute))), c.name)

		spans := getJaegerData[grafanaTrace](a, formatTraceRoute(i+1))[0].Spans
		namesByID, parents := map[string]string{}, map[string]string{}
		for _, span := range spans {
			namesByID[span.SpanID] += span.OperationName
		}
		for _, span := range spans {
			for _, reference := range span.References {
				parents[span.OperationName] += namesByID[reference.SpanID]
			}
		}
		assert.Equal(t, c.expectedParents, parents, c.name)
	}
}

func TestDependenciesFiltersAndPages(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	rows := []spanRow{{service: "a", id: 1}, {service: "b", id: 2, parentID: 1}, {service: "b", id: 3, parentID: 1}, {service: "c", id: 4, parentID: 2}, {id: 5, parentID: 4}, {service: "orphan", id: 6, parentID: 9}}
	a := db.writeFixture(s.addSpanRows(1, noon, rows...)).startExtension()
	const fields = "parent child call_count"
	assert.Equal(t, []string{"a b 2", "b c 1", "c  1"}, a.listAllPages(2, fields, "dependencies"))
	assert.Equal(t, []string{"a b 2", "b c 1"}, a.listFields(fields, "dependencies", "service=b"))
	assert.Equal(t, []string{"a b 1"}, a.listFields(fields, "dependencies", formatTimeFrom(noon.Add(2*time.Millisecond)), formatTimeTo(noon.Add(3*time.Millisecond))))
}
