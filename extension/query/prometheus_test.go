package query

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/querymetric"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// These parameters select noon, which is Unix time 1772625600, and the minute before it.
const (
	atNoon    = "time=1772625600"
	startTime = "start=1772625540"
	endTime   = "end=1772625600"
)

// callPrometheus sends unencoded NAME=VALUE parameters in the query string of a GET, or in the body of a POST.
func (a apiClient) callPrometheus(method, route string, parameters ...string) httpResponse {
	a.t.Helper()
	values := url.Values{}
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		values.Add(name, value)
	}
	target, body := "http://"+a.httpAddr+prometheusPathPrefix+route, values.Encode()
	if method == http.MethodGet {
		target, body = target+"?"+body, ""
	}
	request, err := http.NewRequestWithContext(a.t.Context(), method, target, strings.NewReader(body))
	require.NoError(a.t, err)
	request.Header.Set(userHeader, a.user)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	response, err := httpClient.Do(request)
	require.NoError(a.t, err)
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	require.NoError(a.t, err)
	return httpResponse{response.StatusCode, response.Header.Get(queryIDHeader), responseBody}
}

// assertPrometheusData compares the responses to GET and POST byte by byte. expected is the text after "data":.
func (a apiClient) assertPrometheusData(expected, route string, parameters ...string) {
	a.t.Helper()
	for _, method := range []string{http.MethodGet, http.MethodPost} {
		r := a.callPrometheus(method, route, parameters...)
		assert.Equal(a.t, `200 {"status":"success","data":`+expected+"}\n", fmt.Sprintf("%d %s", r.status, r.body), "%s %s %q", method, route, parameters)
	}
}

// assertPrometheusError requires a prefix of "STATUS ERROR_TYPE: MESSAGE".
func (a apiClient) assertPrometheusError(expectedPrefix, route string, parameters ...string) httpResponse {
	a.t.Helper()
	r := a.callPrometheus(http.MethodPost, route, parameters...)
	var response prometheusResponse
	require.NoError(a.t, json.Unmarshal(r.body, &response))
	actual := fmt.Sprintf("%d %s: %s", r.status, response.ErrorType, response.Error)
	assert.Equal(a.t, "error "+expectedPrefix, response.Status+" "+actual[:min(len(actual), len(expectedPrefix))], "%s %.100q: %.300s", route, parameters, r.body)
	return r
}

func (s *fixture) addCounterWithExemplar(description string) {
	metric := s.addMetric("requests")
	metric.SetDescription(description)
	metric.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	metric.Sum().SetIsMonotonic(true)
	point := metric.Sum().DataPoints().AppendEmpty()
	point.SetTimestamp(toTimestamp(noon))
	point.SetIntValue(7)
	exemplar := point.Exemplars().AppendEmpty()
	exemplar.SetTimestamp(toTimestamp(noon.Add(-50 * time.Millisecond)))
	exemplar.SetDoubleValue(0.25)
	exemplar.SetTraceID(newTraceID(1))
}

// callPrometheusRoutes calls each route that reads data, with parameters that select the marker of newMarkedFixture.
func (a apiClient) callPrometheusRoutes() (results []callResult) {
	a.t.Helper()
	parameterSets := map[string][][]string{
		"query":               {{"query=requests_total", atNoon}, {"query=shared_histogram_count[1m]", atNoon}},
		"query_range":         {{"query=sum by (job) (sum_over_time(requests_total[5m]))", startTime, endTime, "step=60"}},
		"query_exemplars":     {{"query=requests_total"}},
		"labels":              {nil, {`match[]={job!=""}`}},
		"label/{name}/values": {nil, {`match[]={job!=""}`}},
		"series":              {{"match[]=requests_total"}},
		"metadata":            {{"metric=requests_total"}},
		"status/tsdb":         {{endTime, "limit=1000"}},
		"status/buildinfo":    {},
		"rules":               {},
	}
	require.ElementsMatch(a.t, slices.Collect(maps.Keys(prometheusRoutes)), slices.Collect(maps.Keys(parameterSets)))
	for _, route := range slices.Sorted(maps.Keys(parameterSets)) {
		for _, parameters := range parameterSets[route] {
			r := a.callPrometheus(http.MethodPost, strings.Replace(route, "{name}", "k", 1), parameters...)
			body := bytes.ReplaceAll(r.body, []byte("of_"), []byte("of-")) // reverses the translation of a marker in a name
			results = append(results, callResult{prometheusPathPrefix + route, r.queryID, r.status == http.StatusOK, body, r.status == http.StatusUnauthorized})
		}
	}
	return results
}

func newPrometheusFixture() *fixture {
	s := newFixture()
	s.addCounterWithExemplar("Requests served.")
	for i, room := range []string{"a", "b"} {
		s.addGauge("room.load", noon.Add(-time.Minute), int64(i+1)).Attributes().PutStr("room.name", room)
		s.addGauge("room.load", noon, int64(i+11)).Attributes().PutStr("room.name", room)
	}
	histogram := s.addMetric("latency").SetEmptyExponentialHistogram()
	histogram.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	point := histogram.DataPoints().AppendEmpty()
	point.SetTimestamp(toTimestamp(noon))
	point.SetCount(10)
	point.SetSum(20.5)
	point.SetZeroCount(1)
	point.SetZeroThreshold(0.001)
	point.Negative().BucketCounts().FromRaw([]uint64{2})
	point.Positive().BucketCounts().FromRaw([]uint64{3, 0, 4})
	return s
}

func TestPrometheusResponses(t *testing.T) {
	a := newTestDatabase(t).writeFixture(newPrometheusFixture()).startExtension()
	const (
		roomA     = `{"__name__":"room_load","job":"shop","room_name":"a"}`
		roomB     = `{"__name__":"room_load","job":"shop","room_name":"b"}`
		requests  = `{"__name__":"requests_total","job":"shop"}`
		latency   = `{"metric":{"__name__":"latency","job":"shop"},`
		histogram = `[1772625600,{"count":"10","sum":"20.5","buckets":[[1,"-2","-1","2"],[3,"-0.001","0.001","1"],[0,"1","2","3"],[0,"4","8","4"]]}]`
		truncated = `,"warnings":["results truncated due to limit"]`
	)
	formatResult := func(resultType, result string) string {
		return `{"resultType":"` + resultType + `","result":[` + result + `]}`
	}
	a.assertPrometheusData(formatResult("scalar", `4,"2"`), "query", "query=1+1", "time=4", "unknown=ignored")
	a.assertPrometheusData(formatResult("string", `1772625600,"x"`), "query", `query="x"`, "time=2026-03-04T13:00:00+01:00")
	a.assertPrometheusData(formatResult("vector", ""), "query", "query=absent_metric")
	a.assertPrometheusData(formatResult("vector", `{"metric":`+roomA+`,"value":[1772625600.050,"11"]}`)+truncated, "query", "query=room_load", "time=1772625600.05", "limit=1")
	a.assertPrometheusData(formatResult("vector", ""), "query", "query=room_load", "time=1772625602", "lookback_delta=1s")
	for expr, expected := range map[string]string{"1e21": "1e+21", "1e20": "100000000000000000000", "1e-7": "1e-07", "0": "0", "-Inf": "-Inf", "NaN": "NaN"} {
		a.assertPrometheusData(formatResult("vector", `{"metric":{},"value":[-1.500,"`+expected+`"]}`), "query", "query=vector("+expr+")", "time=-1.5")
	}
	a.assertPrometheusData(formatResult("vector", latency+`"histogram":`+histogram+"}"), "query", "query=latency", atNoon)
	a.assertPrometheusData(formatResult("vector", `{"metric":{"job":"shop"},"histogram":[1772625600,{"count":"0","sum":"0"}]}`), "query", "query=latency * 0", atNoon)
	a.assertPrometheusData(formatResult("matrix", latency+`"histograms":[`+histogram+"]}"), "query_range", "query=latency", startTime, endTime, "step=1m")
	a.assertPrometheusData(formatResult("matrix", `{"metric":{},"values":[[1772625540,"3"],[1772625570,"3"],[1772625600,"23"]]}`), "query_range", "query=sum(room_load)", startTime, endTime, "step=30")
	a.assertPrometheusData(formatResult("matrix", `{"metric":`+roomA+`,"values":[[1772625540,"1"],[1772625600,"11"]]}`)+truncated, "query_range", "query=room_load", startTime, endTime, "step=60", "limit=1")
	a.assertPrometheusData(formatResult("matrix", ""), "query_range", "query=absent_metric", "start=0", "end=11000", "step=1")
	assert.Regexp(t, `"warnings":\["PromQL warning: quantile value [^]]*\(1:10\)"\],"infos":\["PromQL info: metric might not be a counter`,
		string(a.callPrometheus(http.MethodGet, "query", "query=quantile(2, rate(room_load[5m]))", atNoon).body))

	a.assertPrometheusData(`["__name__","job","room_name"]`, "labels")
	a.assertPrometheusData(`["__name__","job"]`, "labels", "match[]=latency", "match[]=requests_total", "limit=2")
	a.assertPrometheusData(`["__name__"]`+truncated, "labels", "limit=1", "start=-292273086-05-16T16:47:06Z", "end=292277025-08-18T07:12:54.999999999Z")
	a.assertPrometheusData(`[]`, "labels", "start=0", "end=1")
	a.assertPrometheusData(`["latency","requests_total","room_load"]`, "label/__name__/values", "start=-1e30", "end=1e30")
	a.assertPrometheusData(`["b"]`, "label/room_name/values", `match[]={room_name=~"b|c"}`)
	a.assertPrometheusData(`[]`, "label/absent/values")
	a.assertPrometheusData("["+requests+","+roomA+","+roomB+"]", "series", "match[]=room_load", `match[]={room_name="a"}`, "match[]=requests_total", startTime, endTime)
	a.assertPrometheusData("["+roomA+"]"+truncated, "series", "match[]=room_load", "limit=1")
	a.assertPrometheusData(`{"requests_total":[{"type":"counter","unit":"","help":"Requests served."}]}`, "metadata", "metric=requests_total")
	a.assertPrometheusData(`{"latency":[{"type":"histogram","unit":"","help":""}]}`, "metadata", "limit=1", "limit_per_metric=1")
	a.assertPrometheusData(`{}`, "metadata", "metric=absent")
	a.assertPrometheusData(`[{"seriesLabels":`+requests+`,"exemplars":[{"labels":{"trace_id":"00000000000000000000000000000001"},"value":"0.25","timestamp":1772625599.950}]}]`,
		"query_exemplars", "query=sum(rate(requests_total[5m]))", startTime, endTime)
	a.assertPrometheusData(`[]`, "query_exemplars", "query=1")
	a.assertPrometheusData(`{"headStats":{"numSeries":4,"numLabelPairs":6,"chunkCount":0,"minTime":1772618400000,"maxTime":1772625600000},`+
		`"seriesCountByMetricName":[{"name":"room_load","value":2}],"labelValueCountByLabelName":[{"name":"__name__","value":3}],`+
		`"memoryInBytesByLabelName":[{"name":"__name__","value":39}],"seriesCountByLabelValuePair":[{"name":"job=shop","value":4}]}`, "status/tsdb", endTime, "limit=1")
	a.assertPrometheusData(`{"groups":[]}`, "rules")
	assert.Contains(t, string(a.callPrometheus(http.MethodGet, "status/buildinfo").body), `"version":"`+prometheusVersion+`"`)
}

func TestPrometheusErrors(t *testing.T) {
	db := newTestDatabase(t)
	a := db.startExtension(authYAML, "{limits: {max_answer_mib: 1}, tenants: {ann: ['']}}").withUser("ann")
	a.assertPrometheusError("503 unavailable: the tables do not exist", "query", "query=room_load")
	db.writeFixture(newPrometheusFixture())
	a = db.startExtension(authYAML, "{limits: {max_answer_mib: 1}, query_metrics: {record_reads: true}}").withUser("ann")

	for _, c := range [][]string{
		{"query", "query"},
		{"query", "query", "query=sum("},
		{"query", "query", "query=" + strings.Repeat("(", 1001) + "1" + strings.Repeat(")", 1001)},
		{"query", "query_range", "query=room_load[1m]", startTime, endTime, "step=1"},
		{"query", "query_exemplars", "query={"},
		{"time", "query", "query=1", "time=NaN"},
		{"limit", "query", "query=1", "limit=-1"},
		{"timeout", "query", "query=1", "timeout=soon"},
		{"start", "query_range", "query=1", endTime, "step=1"},
		{"end", "query_range", "query=1", startTime, "end=1", "step=1"},
		{"step", "query_range", "query=1", startTime, endTime, "step=0"},
		{"step", "query_range", "query=1", "start=1", "end=1.001", "step=0.0001"},
		{"step", "query_range", "query=1", "start=0", "end=11001", "step=1"},
		{"match[]", "series"},
		{"match[]", "labels", `match[]={job=""}`},
		{"match[]", "labels", "match[]=sum(x)"},
		{"name", "label/%FF/values"},
		{"limit", "status/tsdb", "limit=0"},
	} {
		a.assertPrometheusError(fmt.Sprintf("400 bad_data: invalid parameter %q: ", c[0]), c[1], c[2:]...)
	}
	a.assertPrometheusError("413 bad_data", "query", "query="+strings.Repeat("x", maxQueryBytes))
	a.assertPrometheusError("422 execution: found duplicate series", "query", "query=room_load + on (job) room_load", atNoon)
	a.assertPrometheusError("422 execution: query processing would load too many samples", "query", "query=count_over_time(vector(1)[1d:1s])")
	// 60,000 samples are within the engine's limit of 65,536, and with their labels exceed 1 MiB.
	a.assertPrometheusError("422 execution: the response exceeds limits::max_answer_mib", "query",
		`query=label_join(label_replace(vector(1), "a", "`+strings.Repeat("x", 50_000)+`", "", ""), "b", "", "a", "a")[60000s:1s]`)
	r := a.assertPrometheusError("503 timeout: the query timed out (timeout is 1ms)", "query_range", "query=sum_over_time(room_load[8h:1s])", startTime, endTime, "step=0.01", "timeout=1ms")
	assert.Equal(t, querymetric.Timeout, a.waitForQueryMetric(r.queryID).Lifecycle)

	for route := range prometheusRoutes {
		route = strings.Replace(route, "{name}", "job", 1)
		a.assertPrometheusError(`403 bad_data: invalid parameter "tenant"`, route, "tenant=acme")
		assert.Equal(t, http.StatusUnauthorized, a.withUser("").callPrometheus(http.MethodGet, route).status, route)
	}

	unreachableAddr := devserver.FormatLoopbackAddr(chtest.FindFreePort(t))
	a = db.startExtension(formatEndpointYAML(unreachableAddr))
	for _, query := range []string{"query=room_load", "query=sum(rate(requests_total[5m]))", "query=max_over_time(room_load[5m:1m])"} {
		r = a.assertPrometheusError("503 unavailable: reading from ClickHouse failed", "query", query)
		assert.NotContains(t, string(r.body), unreachableAddr)
	}
}

func TestPrometheusConfig(t *testing.T) {
	s := newPrometheusFixture()
	putAttribute(s.resourceAttributes, "cloud.region", "eu")
	putAttribute(s.resourceAttributes, "service.instance.id", "1")
	a := newTestDatabase(t).writeFixture(s).startExtension("prometheus: {translation_strategy: NoTranslation, promote_resource_attributes: [cloud.region]}")
	a.assertPrometheusData(`[{"__name__":"room.load","cloud.region":"eu","instance":"1","job":"shop","room.name":"a"}]`, "series", `match[]={"room.load", "room.name"="a"}`)
	for _, name := range []string{"room.name", "U__room_2e_name"} {
		a.assertPrometheusData(`["a","b"]`, "label/"+name+"/values")
	}
	for key, value := range map[string]string{"translation_strategy": "Unknown", "promote_resource_attributes": "[a, a]"} {
		assert.ErrorContains(t, loadConfig(t, createDefaultConfig(), formatEndpointYAML("localhost"), fmt.Sprintf("prometheus: {%s: %s}", key, value)), key)
	}
}

func TestPrometheusVersionMatchesModule(t *testing.T) {
	goMod, err := os.ReadFile("../../go.mod")
	require.NoError(t, err)
	// Release 3.16.0 has the module version v0.316.0.
	assert.Contains(t, string(goMod), "github.com/prometheus/prometheus v0."+strings.Replace(prometheusVersion, ".", "", 1))
}
