package query

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// grafanaTrace has the fields of a trace that the tests inspect, with the types that Grafana decodes them into.
type grafanaTrace struct {
	TraceID string
	Spans   []struct {
		SpanID, OperationName, ProcessID string
		References                       []struct{ SpanID string }
		Tags                             []grafanaTag
		Logs                             []struct{ Fields []grafanaTag }
	}
	Processes map[string]struct{ Tags []grafanaTag }
}

type grafanaTag struct {
	Key   string
	Value json.RawMessage
}

// getJaegerRoute requests a route under /jaeger/api/. route may include an encoded query string.
func (a apiClient) getJaegerRoute(route string) httpResponse {
	a.t.Helper()
	r, err := a.sendRequest(a.t.Context(), "/jaeger/api/"+route)
	require.NoError(a.t, err)
	return r
}

// getJaegerData requires status 200 and returns the response's data, which must not be null.
func getJaegerData[T any](a apiClient, route string) []T {
	a.t.Helper()
	r := a.getJaegerRoute(route)
	require.Equal(a.t, http.StatusOK, r.status, "%s: %s", route, r.body)
	var response struct{ Data []T }
	require.NoError(a.t, json.Unmarshal(r.body, &response))
	require.NotNil(a.t, response.Data, route)
	return response.Data
}

// searchJaegerTraces returns the concatenated numbers of the traces that match query.
func (a apiClient) searchJaegerTraces(query string) (traceNumbers string) {
	a.t.Helper()
	for _, trace := range getJaegerData[grafanaTrace](a, "traces?"+query) {
		traceNumbers += strings.TrimLeft(trace.TraceID, "0")
	}
	return traceNumbers
}

// noonRangeQuery selects the hour before and after noon in searches and in dependencies.
var noonRangeQuery = fmt.Sprintf("start=%d&end=%d&endTs=%d&lookback=7200000", noon.Add(-time.Hour).UnixMicro(), noon.Add(time.Hour).UnixMicro(), noon.Add(time.Hour).UnixMilli())

// formatMarkedRoute returns the part of path after /jaeger/api/, with the path values of newMarkedFixture.
func formatMarkedRoute(path string) string {
	return strings.NewReplacer("/jaeger/api/", "", "{id}", "1", "{service}", "callee").Replace(path) + "?" + noonRangeQuery
}

// callAllJaegerRoutes is the part of callAllRoutes for jaegerRoutes.
func (a apiClient) callAllJaegerRoutes() (results []callResult) {
	a.t.Helper()
	for _, path := range slices.Sorted(maps.Keys(jaegerRoutes)) {
		r := a.getJaegerRoute(formatMarkedRoute(path))
		results = append(results, callResult{path, r.queryID, r.status == http.StatusOK, r.body, r.status == http.StatusUnauthorized})
	}
	return results
}

// addDetailedSpan adds a span that has every field and attribute type that Jaeger displays.
func (s *fixture) addDetailedSpan(traceNumber int) {
	s.startResource("cart", "db")
	s.traces.ResourceSpans().At(s.traces.ResourceSpans().Len() - 1).ScopeSpans().At(0).Scope().SetVersion("1.2")
	putAttribute(s.resourceAttributes, "host.id", []byte{4})
	span := s.addSpan(traceNumber, "load", noon.Add(1999), 2500*time.Microsecond)
	span.SetSpanID(pcommon.SpanID{7: 0xb})
	span.SetParentSpanID(pcommon.SpanID{7: 0xa})
	span.SetKind(ptrace.SpanKindClient)
	span.SetFlags(0x101)
	span.TraceState().FromRaw("a=b")
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Status().SetMessage("it's 100%s")
	attributes := span.Attributes()
	attributes.PutStr("str", "text")
	attributes.PutInt("int", -7)
	attributes.PutInt("large", 1<<53+1)
	attributes.PutDouble("double", 0.1)
	attributes.PutDouble("nan", math.NaN())
	attributes.PutDouble("inf", math.Inf(-1))
	attributes.PutBool("bool", false)
	attributes.PutEmptyBytes("bytes").Append(1, 2, 3)
	attributes.PutEmptySlice("slice").AppendEmpty().SetStr("a")
	attributes.PutEmptyMap("map").PutInt("k", 1)
	attributes.PutEmpty("empty")
	exception, renamed := span.Events().AppendEmpty(), span.Events().AppendEmpty()
	exception.SetName("exception")
	exception.SetTimestamp(toTimestamp(noon.Add(time.Millisecond)))
	exception.Attributes().PutEmptyBytes("payload").Append(5)
	renamed.SetName("log")
	renamed.Attributes().PutStr("event", "retry")
	link := span.Links().AppendEmpty()
	link.SetTraceID(newTraceID(9))
	link.SetSpanID(pcommon.SpanID{7: 0xc})
}

func TestJaegerTraceFormat(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addDetailedSpan(1)
	s.startResource("", "").addSpan(2, "invalid \xff", noon, -time.Second)
	a := db.writeFixture(s).startExtension()
	const expected = `{"total": 1, "limit": 0, "offset": 0, "errors": null, "data": [{
		"traceID": "00000000000000000000000000000001",
		"processes": {"p1": {"serviceName": "cart", "tags": [{"key": "host.id", "type": "binary", "value": "BA=="}]}},
		"spans": [{
			"traceID": "00000000000000000000000000000001", "spanID": "000000000000000b", "flags": 1, "operationName": "load",
			"startTime": 1772625600000001, "duration": 2500, "processID": "p1",
			"references": [
				{"refType": "CHILD_OF", "traceID": "00000000000000000000000000000001", "spanID": "000000000000000a"},
				{"refType": "FOLLOWS_FROM", "traceID": "00000000000000000000000000000009", "spanID": "000000000000000c"}],
			"tags": [
				{"key": "str", "type": "string", "value": "text"},
				{"key": "int", "type": "int64", "value": -7},
				{"key": "large", "type": "int64", "value": "9007199254740993"},
				{"key": "double", "type": "float64", "value": 0.1},
				{"key": "nan", "type": "float64", "value": "NaN"},
				{"key": "inf", "type": "float64", "value": "-Infinity"},
				{"key": "bool", "type": "bool", "value": false},
				{"key": "bytes", "type": "binary", "value": "AQID"},
				{"key": "slice", "type": "string", "value": "[\"a\"]"},
				{"key": "map", "type": "string", "value": "{\"k\":1}"},
				{"key": "empty", "type": "string", "value": ""},
				{"key": "otel.scope.name", "type": "string", "value": "db"},
				{"key": "otel.scope.version", "type": "string", "value": "1.2"},
				{"key": "span.kind", "type": "string", "value": "client"},
				{"key": "otel.status_code", "type": "string", "value": "ERROR"},
				{"key": "error", "type": "bool", "value": true},
				{"key": "otel.status_description", "type": "string", "value": "it's 100%s"},
				{"key": "w3c.tracestate", "type": "string", "value": "a=b"}],
			"logs": [
				{"timestamp": 1772625600001000, "fields": [{"key": "event", "type": "string", "value": "exception"}, {"key": "payload", "type": "binary", "value": "BQ=="}]},
				{"timestamp": 0, "fields": [{"key": "event", "type": "string", "value": "retry"}]}]}]}]}`
	// Grafana sends the start and end of a trace request in milliseconds.
	for _, route := range []string{formatTraceRoute(1), fmt.Sprintf("traces/1?start=%d&end=%[1]d", noon.UnixMilli()), "traces?traceID=01", "traces?service=cart&" + noonRangeQuery} {
		assert.JSONEq(t, expected, string(a.getJaegerRoute(route).body), route)
	}
	assert.JSONEq(t, `{
		"traceID": "00000000000000000000000000000002", "processes": {"p1": {"serviceName": "missing-service-name", "tags": []}},
		"spans": [{"traceID": "00000000000000000000000000000002", "spanID": "0000000000000002", "operationName": "invalid \ufffd",
			"startTime": 1772625600000000, "duration": 0, "processID": "p1", "references": [], "tags": [], "logs": []}]}`,
		string(getJaegerData[json.RawMessage](a, "traces/2")[0]))
}

func TestEveryDisplayedTagIsSearchable(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addDetailedSpan(1)
	// Trace 2 has attributes with the keys of span fields, and trace 3 has no tags.
	attributes := s.startResource("legacy", "").addSpan(2, "attributes", noon, 0).Attributes()
	for _, key := range []string{"error", "event", "span.kind", "otel.status_code", "otel.status_description", "otel.scope.name", "otel.scope.version", "w3c.tracestate"} {
		attributes.PutStr(key, "custom")
	}
	s.addSpan(3, "no tags", noon, 0)
	a := db.writeFixture(s).startExtension()
	for traceNumber, expectedTagCount := range map[string]int{"1": 22, "2": 8} {
		trace := getJaegerData[grafanaTrace](a, "traces/"+traceNumber)[0]
		span := trace.Spans[0]
		tags := slices.Concat(span.Tags, trace.Processes[span.ProcessID].Tags)
		for _, log := range span.Logs {
			tags = append(tags, log.Fields...)
		}
		require.Len(t, tags, expectedTagCount)
		for _, tag := range tags {
			value := string(tag.Value)
			if strings.HasPrefix(value, `"`) {
				require.NoError(t, json.Unmarshal(tag.Value, &value))
			}
			assert.Equal(t, traceNumber, a.searchJaegerTraces(noonRangeQuery+"&tags="+url.QueryEscape(fmt.Sprintf("{%q:%q}", tag.Key, value))), "%s=%s", tag.Key, value)
			assert.Len(t, a.findTraceIDs(newTagQuery(tag.Key, value)), 1, "%s=%s", tag.Key, value)
			assert.Empty(t, a.findTraceIDs(newTagQuery(tag.Key, "AAAA")), tag.Key)
		}
	}
}

func TestJaegerRoutes(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	root := s.addSpan(1, "checkout", noon.Add(999), time.Second)
	root.SetKind(ptrace.SpanKindServer)
	root.Attributes().PutStr("url", "http://shop")
	s.addChildSpan(root, "checkout")
	s.startResource("team/cart api", "db").addChildSpan(root, "load")
	s.addSpan(2, "sweep", noon.Add(time.Minute), time.Millisecond).Status().SetCode(ptrace.StatusCodeError)
	s.startResource("", "").addChildSpan(root, "unnamed")
	s.addSpan(3, "recent", time.Now().Add(-47*time.Hour), 0)
	a := db.writeFixture(s).startExtension()

	assert.Equal(t, []string{"missing-service-name", "shop", "team/cart api"}, getJaegerData[string](a, "services"))
	for service, expected := range map[string][]string{
		"shop": {"checkout"}, "team%2Fcart%20api": {"load", "sweep"}, "team/cart%20api": {"load", "sweep"}, "missing-service-name": {"recent", "unnamed"}, "unknown": {},
	} {
		assert.Equal(t, expected, getJaegerData[string](a, "services/"+service+"/operations"), service)
	}

	for query, expected := range map[string]string{
		"lookback=custom&tags=%7B%7D&limit=0&maxDuration=0": "21", "limit=1": "2", "service=shop": "1", "service=missing-service-name": "1",
		"service=team/cart+api&operation=sweep": "2", "service=shop&operation=sweep": "", "minDuration=1s": "1", "minDuration=100us&maxDuration=0.5s": "2",
		"tag=url:http://shop": "1", "tag=error:true": "2", "tag=error:true&tag=url:http://shop": "", "traceID=1&traceID=3&traceID=4": "13",
	} {
		assert.Equal(t, expected, a.searchJaegerTraces(query+"&"+strings.ReplaceAll(noonRangeQuery, "lookback", "unknown")), query)
	}
	assert.Equal(t, "3", a.searchJaegerTraces(""))
	assert.Equal(t, "1", a.searchJaegerTraces(fmt.Sprintf("start=%d&end=%[1]d", noon.UnixMicro())))
	assert.Empty(t, a.searchJaegerTraces(fmt.Sprintf("end=%d", noon.UnixMicro()-1)))
	assert.Equal(t, "321", a.searchJaegerTraces("start=0&end=9223372036854775807"))

	assert.JSONEq(t, `{"total": 2, "limit": 0, "offset": 0, "errors": null, "data": [
		{"parent": "shop", "child": "missing-service-name", "callCount": 1}, {"parent": "shop", "child": "team/cart api", "callCount": 1}]}`,
		string(a.getJaegerRoute("dependencies?"+noonRangeQuery).body))
	assert.Len(t, getJaegerData[jaegerDependency](a, "dependencies?service=missing-service-name&"+noonRangeQuery), 1)
	assert.Len(t, getJaegerData[jaegerDependency](a, fmt.Sprint("dependencies?endTs=", noon.Add(day).UnixMilli())), 2)
	assert.Empty(t, getJaegerData[jaegerDependency](a, fmt.Sprint("dependencies?lookback=1000&endTs=", noon.Add(time.Minute).UnixMilli())))
}

func TestJaegerRouteErrors(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addSpan(1, "large", noon, 0).Attributes().PutStr("filler", strings.Repeat("x", 2<<20))
	a := db.writeFixture(s).startExtension("limits: {max_answer_mib: 1, max_result_size: 10}")
	expectedErrors := map[string]string{
		"traces/2": "404 trace not found", "traces/1": "422 the response exceeds", "traces?" + noonRangeQuery: "422 the response exceeds",
		"traces/xyz": "400 id:", "traces/" + strings.Repeat("1", 33): "400 id:", "traces?traceID=x": "400 traceID:", "traces?limit=11": "400 limit:",
		"traces?tags=x": "400 tags:", "traces?tag=x": "400 tag:", "traces?" + strings.Repeat("tag=k:v&", maxFilters+1): "400 tags:",
		"traces?start=-1": "400 start:", "traces?start=2&end=1": "400 end:", "traces?minDuration=5": "400 minDuration:",
		"traces?minDuration=2s&maxDuration=1s": "400 maxDuration:", "dependencies?lookback=1h": "400 lookback:",
	}
	for path := range jaegerRoutes {
		expectedErrors[formatMarkedRoute(path)+"&tenant=acme"] = "403 tenant:"
	}
	for route, expected := range expectedErrors {
		r := a.getJaegerRoute(route)
		var response jaegerResponse[json.RawMessage]
		require.NoError(t, json.Unmarshal(r.body, &response), route)
		require.Len(t, response.Errors, 1, route)
		assert.Nil(t, response.Data, route)
		assert.Equal(t, r.status, response.Errors[0].Code, route)
		assert.Contains(t, fmt.Sprint(r.status, " ", response.Errors[0].Message), expected, route)
	}
	unknown := a.getJaegerRoute("services/shop/unknown")
	assert.Equal(t, http.StatusNotFound, unknown.status)
	assert.True(t, json.Valid(unknown.body), "%s", unknown.body)
}
