package query

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/query/querymetric"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// newMarkedFixture returns data that puts marker in every response of callAllRoutes.
// All such fixtures share a trace ID, metric names and attribute keys.
func newMarkedFixture(marker string) *fixture {
	s := newFixture().startResource(marker, "lib")
	putAttribute(s.addAllSignals(marker, noon), "k", marker)
	putAttribute(s.resourceAttributes, marker, true)
	root := s.spans.At(0)
	s.addGauge("shared", noon, 1).Attributes().PutStr(marker, "v")
	s.addHistogram("shared.histogram", noon, 1).Attributes().PutStr("k", marker)
	s.addCounterWithExemplar(marker)
	s.startResource("callee", "lib").addChildSpan(root, "shared")
	s.addChildSpan(s.spans.At(0), marker)
	s.addSpan(0, "unshared", noon, 0).SetTraceID([16]byte([]byte(fmt.Sprintf("%-16s", marker))))
	return s
}

type callResult struct {
	// route is the queryLogic value of the request's query metric.
	route, queryID string
	ok             bool
	body           []byte
	// unauthenticated is set if the authenticator rejected the request.
	unauthenticated bool
}

// callAllRoutes calls every HTTP route and gRPC method, some with several parameter sets.
func (a apiClient) callAllRoutes() (results []callResult) {
	a.t.Helper()
	parameterSets := map[string][][]string{
		"attributes":         {nil, {"signal=logs"}},
		"attribute-values":   {{"key=k"}, {"key=k", "signal=logs"}},
		"services":           {nil, {"signal=logs"}},
		"metrics":            {{"metric_type=*"}, {"metric_type=*", "tag=k"}, {"metric_type=*", "step=1h", "field=count"}},
		"traces":             {nil, {"order=slowest"}},
		"spans/counts":       {{formatTimeTo(noon.Add(time.Minute)), "group_by=service"}, {formatTimeTo(noon.Add(time.Minute)), "group_by=attr:k"}},
		"logs/counts":        {{formatTimeTo(noon.Add(time.Minute)), "group_by=service"}, {formatTimeTo(noon.Add(time.Minute)), "group_by=attr:k"}},
		"metrics/tag-values": {{"tag_key=k"}},
	}
	for _, path := range slices.Sorted(maps.Keys(routes)) {
		route := strings.Replace(strings.TrimPrefix(path, "/api/v1/"), "{id}", formatTraceID(newTraceID(1)), 1)
		if parameterSets[route] == nil {
			parameterSets[route] = [][]string{nil}
		}
		for _, parameters := range parameterSets[route] {
			r := a.getRoute(route, parameters...)
			results = append(results, callResult{path, r.queryID, r.status == http.StatusOK, r.body, r.status == http.StatusUnauthorized})
		}
	}
	results = append(results, a.callAllJaegerRoutes()...)
	for service, methods := range jaegerServices {
		for method := range methods {
			response, id, err := a.callJaeger(service, method, map[string]jaeger.Message{"GetTraces": newGetTracesRequest(1)}[method])
			results = append(results, callResult{"/" + service + "/" + method, id, err == nil, slices.Concat(response...), status.Code(err) == codes.Unauthenticated})
		}
	}
	return append(results, a.callPrometheusRoutes()...)
}

func TestAllRoutesIsolateTenants(t *testing.T) {
	db := newTestDatabase(t)
	const escapedTenant = "o'k\\\t%"
	markers := []string{"of-default", "of-acme", "of-escaped"}
	db.writeFixture(newMarkedFixture(markers[0])).writeFixture(newMarkedFixture(markers[1]), "tenant: acme").writeFixture(newMarkedFixture(markers[2]), fmt.Sprintf("tenant: %q", escapedTenant))
	bindings := fmt.Sprintf(`tenants: {ann: [acme], bob: [%q], both: [acme, ""], none: [], wildcard: ["*", "acm_", "acme','"]}`, escapedTenant)
	bindings += "\nroles: {AllTenantsReader: [operator]}"
	authClient, noAuthClient := db.startExtension(bindings, authYAML), db.startExtension(bindings)

	for _, c := range []struct {
		client         apiClient
		visibleMarkers []string
	}{
		{authClient.withUser("ann"), markers[1:2]}, {authClient.withUser("bob"), markers[2:]}, {authClient.withUser("both"), markers[:2]},
		{authClient.withUser("operator"), markers}, {noAuthClient.withUser("operator"), markers[:1]},
		{authClient.withUser("none"), nil}, {authClient.withUser("wildcard"), nil}, {authClient.withUser("unbound"), markers[:1]}, {noAuthClient.withUser("ann"), markers[:1]},
	} {
		for _, call := range c.client.callAllRoutes() {
			assert.True(t, call.ok || c.visibleMarkers == nil && strings.HasSuffix(call.route, "/traces/{id}"), "%s: %s", call.route, call.body)
			for _, marker := range markers {
				assert.Equal(t, slices.Contains(c.visibleMarkers, marker), bytes.Contains(call.body, []byte(marker)), "%s, %s, %s", c.client.user, call.route, marker)
			}
		}
	}
	for _, call := range authClient.callAllRoutes() {
		assert.True(t, call.unauthenticated, call.route)
	}
	for path := range routes {
		e := authClient.withUser("bob").requireError(http.StatusForbidden, strings.TrimPrefix(path, "/api/v1/"), "tenant=acme")
		assert.Equal(t, "tenant", e.Parameter)
	}
	for user, expectedCount := range map[string]uint64{"none": 0, "ann": 1, "both": 2, "operator": 3} {
		assert.Equal(t, []uint64{expectedCount}, authClient.withUser(user).getCounts("logs", formatTimeFrom(noon), formatTimeTo(noon.Add(time.Minute))).Total, user)
	}
	assert.Equal(t, []string{"acme of-acme"}, authClient.withUser("both").listFields("tenant body", "logs", "tenant=acme"))
	assert.Equal(t, []string{"acme of-acme"}, authClient.withUser("operator").listFields("tenant body", "logs", "tenant=acme"))
}

func TestQuotesAndWildcardsMatchLiterally(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	// Each text has z only as its first and last character, so none is a substring of another.
	texts := []string{`z\z`, `z\\z`, `z\tz`, "z\tz", "z\nz", "z\r\x00z", `z'z`, `z\'z`, `z"z`, "z`z", "z?z", "z$1z", "z%z", "z_z", "z%sz", "z{p0:String}z", "z') OR ('1' = '1z", "zéz"}
	for _, text := range texts {
		s.startResource(text, text)
		putAttribute(slices.Concat(s.addAllSignals(text, noon), s.resourceAttributes), text, text)
		s.spans.At(0).Events().AppendEmpty().Attributes().PutStr(text, text)
	}
	a := db.writeFixture(s).startExtension()
	for i, text := range texts {
		key, err := json.Marshal(text)
		require.NoError(t, err)
		filter, expected := string(key)+"="+text, []string{text}
		for _, p := range []string{"service=", "name=", "text="} {
			assert.Equal(t, expected, a.listFields("root_name", "traces", p+text), p)
			assert.Equal(t, expected, a.listFields("body", "logs", p+text), p)
		}
		assert.Equal(t, expected, a.findNamesInAllSignals("attr="+filter, "resource_str="+filter))
		assert.Equal(t, expected, a.listFields("root_name", "traces", "event="+filter))
		if groups := a.getCounts("logs", "group_by=attr:"+text, "service="+text, formatTimeTo(noon.Add(1))).Groups; assert.Len(t, groups, 1) {
			assert.Equal(t, &text, groups[0].Value)
		}
		assert.Equal(t, expected, a.listFields("name", "operations", "service="+text))
		assert.Equal(t, expected, a.listFields("metric_key", "metrics", "metric_type="+text+"*"))
		assert.Equal(t, expected, a.listFields("metric_key", "metrics", "metric_type="+text, "service="+text, "use_case="+text, "step=1m"))
		assert.Equal(t, expected, a.listFields("key", "metrics/tags", "prefix="+text))
		assert.Equal(t, expected, a.listFields("value", "metrics/tag-values", "tag_key="+text, "service="+text, "use_case="+text, "metric_type="+text))
		assert.Equal(t, []string{formatTraceID(newTraceID(i + 1))}, a.findTraceIDs(newTagQuery(text, text).AppendString(1, text).AppendString(2, text)))
	}
	// * is a wildcard only in metric_type.
	for _, p := range []string{"service=z*", "attr=z*", "attr=z_z=*", `service=\N`} {
		assert.Empty(t, a.findNamesInAllSignals(p), p)
	}
	assert.Empty(t, a.listFields("body", "logs", "text=z*z"))
	assert.Empty(t, a.listFields("name", "metrics/names", "prefix=z*"))
}

func TestAllRoutesSupportReadOnlyUser(t *testing.T) {
	t.Parallel()
	server := chtest.Start(t, devserver.Options{UsersXML: `<profiles><ro><readonly>1</readonly></ro></profiles>
		<users><ro><password>pw</password><profile>ro</profile><grants><query>GRANT SELECT ON otel.*</query></grants></ro></users>`})
	db := &testDatabase{t, server, "otel"}
	a := db.writeFixture(newMarkedFixture("mark")).startExtension(formatEndpointYAML("tcp://ro:pw@"+server.Addr()), "query_metrics: {record_reads: true}")
	assertAllRoutesSucceed := func() {
		for _, call := range a.callAllRoutes() {
			assert.True(t, call.ok, "%s: %s", call.route, call.body)
			assert.Contains(t, string(call.body), "mark", call.route)
		}
	}
	assertAllRoutesSucceed()
	assert.Eventually(t, func() bool { return !a.service.queryMetrics.store.IsRecording() }, time.Minute, 20*time.Millisecond)

	require.NoError(t, server.Kill())
	assert.NotContains(t, a.requireError(http.StatusServiceUnavailable, "services").Message, server.Addr())
	require.NoError(t, server.Restart(t.Context()))
	assertAllRoutesSucceed()
}

// waitForQueryMetric polls until the query metric with the given id is readable, and returns it.
func (a apiClient) waitForQueryMetric(id string) querymetric.Combined {
	a.t.Helper()
	require.NotEmpty(a.t, id)
	var response metricsResponse
	require.EventuallyWithT(a.t, func(c *assert.CollectT) {
		r, err := a.sendRequest(a.t.Context(), "/querymetric/v1/id/"+id)
		require.NoError(c, err)
		require.NoError(c, json.Unmarshal(r.body, &response))
		require.Len(c, response.QueryMetrics, 1)
	}, time.Minute, 20*time.Millisecond)
	return response.QueryMetrics[0]
}

func TestRequestsAreRecordedUnderQueryIDHeader(t *testing.T) {
	a := newTestDatabase(t).writeFixture(newMarkedFixture("mark")).startExtension(authYAML, "query_metrics: {record_reads: true}").withUser("ann")
	for _, call := range a.callAllRoutes() {
		m := a.waitForQueryMetric(call.queryID)
		assert.Equal(t, []string{"ann", call.route}, []string{*m.User, *m.QueryLogic})
		assert.Equal(t, querymetric.Closed, m.Lifecycle, call.route)
		assert.Nil(t, m.ErrorCode, call.route)
		assert.Positive(t, m.NumResults, call.route)
		assert.Positive(t, m.RowsRead, call.route)
		assert.Positive(t, m.BytesRead, call.route)
	}
	failed := a.waitForQueryMetric(a.getRoute("logs", "service=cart", "time_to=invalid").queryID)
	assert.Equal(t, "400 [{service cart} {time_to invalid}]", fmt.Sprint(*failed.ErrorCode, " ", failed.Parameters))
	_, id, err := a.callJaeger(jaeger.TraceReader, "FindTraces", jaeger.Message{}.AppendBytes(1, newTagQuery("span.kind", "x").AppendString(1, "cart").AppendVarint(8, 999_999)))
	require.Error(t, err)
	assert.Equal(t, "[{attr span.kind=x} {result_size 999999} {service cart}]", fmt.Sprint(a.waitForQueryMetric(id).Parameters))
}
