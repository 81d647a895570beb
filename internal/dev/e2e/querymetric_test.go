package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/query/querymetric"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// queryMetricServer is a collector that serves the query metric API.
type queryMetricServer struct {
	*collectortest.Collector
	url    string
	client *http.Client
}

// authenticatedKeys enables basic authentication. Each user's password is its name followed by "-secret".
const authenticatedKeys = `
    http: {endpoint: %q, auth: {authenticator: basic_auth}}
    roles: {Administrator: [ops, root], MetricsAdministrator: [auditor, root]}`

// startQueryMetricServer starts a collector. keysFormat has the extension's keys, with %q for the listen
// address.
func startQueryMetricServer(t *testing.T, database, keysFormat string) *queryMetricServer {
	address := collectortest.FindFreeAddr(t)
	collector := collectortest.Start(t, fmt.Sprintf(`
extensions:
  basic_auth: {htpasswd: {inline: "ops:ops-secret\nauditor:auditor-secret\nroot:root-secret\nann:ann-secret\nbob:bob-secret"}}
  typehouse_query:
    clickhouse: {endpoint: %q, database: %s}%s
receivers:
  otlp: {protocols: {grpc: {endpoint: "127.0.0.1:0"}}}
exporters:
  typehouse: {endpoint: %[1]q, database: %[2]s}
service:
  extensions: [basic_auth, typehouse_query]
  pipelines:
    traces: {receivers: [otlp], exporters: [typehouse]}
`, chtest.SharedServer(t).Addr(), database, fmt.Sprintf(keysFormat, address)))
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}, Timeout: time.Minute}
	t.Cleanup(client.CloseIdleConnections)
	return &queryMetricServer{collector, "http://" + address, client}
}

type httpResponse struct {
	status int
	header http.Header
	body   string
}

// sendRequest sends a POST with body, or a GET if body is empty. The status is 0 if there was no response.
func (m *queryMetricServer) sendRequest(user, path, body string) httpResponse {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequest(method, m.url+path, strings.NewReader(body))
	if err != nil {
		return httpResponse{body: err.Error()}
	}
	if user != "" {
		request.SetBasicAuth(user, user+"-secret")
	}
	response, err := m.client.Do(request)
	if err != nil {
		return httpResponse{body: err.Error()}
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body) // a kill may truncate the body, but the status remains valid
	return httpResponse{response.StatusCode, response.Header, string(text)}
}

// getMetricsJSON returns the queryMetrics field of the response for id.
func (m *queryMetricServer) getMetricsJSON(t *testing.T, user, id string) string {
	t.Helper()
	response := m.sendRequest(user, "/querymetric/v1/id/"+id, "")
	require.Equal(t, http.StatusOK, response.status, response.body)
	var body struct{ QueryMetrics json.RawMessage }
	require.NoError(t, json.Unmarshal([]byte(response.body), &body))
	return string(body.QueryMetrics)
}

func (m *queryMetricServer) getMetric(t *testing.T, user, id string) querymetric.Combined {
	t.Helper()
	var metrics []querymetric.Combined
	require.NoError(t, json.Unmarshal([]byte(m.getMetricsJSON(t, user, id)), &metrics))
	require.Len(t, metrics, 1)
	return metrics[0]
}

func TestTwoCollectorsCombineInterleavedUpdates(t *testing.T) {
	t.Parallel()
	database := chtest.NewDatabaseName(t)
	instances := []*queryMetricServer{startQueryMetricServer(t, database, authenticatedKeys), startQueryMetricServer(t, database, authenticatedKeys)}
	for i, update := range []struct{ route, body string }{
		{"updateMetric", `{"queryId":"q","user":"ann","query":"A==1","createDate":"2020-08-27T11:47:09Z","lifecycle":"DEFINED","plan":"draft",
			"parameters":[{"name":"size","value":"10"}]}`},
		{"updateMetric", `{"queryId":"q","user":"bob","host":"b","lastUpdated":1598528831000,"plan":"final","setupTime":40,"nextCount":5,
			"lifecycle":"RESULTS","pageMetrics":[{"pageUuid":"x","pageNumber":9,"pagesize":10}]}`},
		{"updateMetrics", `[{"queryId":"q","host":"a","lastUpdated":1598528830000,"plan":"late","setupTime":30,"nextCount":7,"lifecycle":"INITIALIZED"},
			{"queryId":"q","pageMetrics":[{"pageUuid":"x","pagesize":99,"callTime":8},{"pageUuid":"y","pagesize":4}]}]`},
		{"updateMetric?metricType=COMPLETE", `{"queryId":"q","nextCount":100,"seekCount":3,"lifecycle":"CLOSED","pageMetrics":[{"pageNumber":2,"bytesWritten":64}]}`},
		{"updateMetric", `{"queryId":"q","nextCount":1,"lifecycle":"TIMEOUT"}`},
	} {
		response := instances[i%2].sendRequest("ops", "/querymetric/v1/"+update.route, update.body)
		require.Equal(t, http.StatusOK, response.status, response.body)
		require.Equal(t, instances[(i+1)%2].getMetricsJSON(t, "auditor", "q"), instances[i%2].getMetricsJSON(t, "ann", "q"))
	}
	const unset = `"pageRequested":0,"pageReturned":0,"returnTime":-1,"serializationTime":-1,"loginTime":-1`
	for _, instance := range instances {
		assert.JSONEq(t, `[{"queryId":"q","user":"ann","query":"A==1","host":"b","createDate":1598528829000,"lastUpdated":1598528831000,
			"parameters":[{"name":"size","value":"10"}],"plan":"final","lifecycle":"CLOSED","setupTime":40,"createCallTime":-1,"loginTime":-1,
			"sourceCount":0,"nextCount":101,"seekCount":3,"yieldCount":0,"docSize":0,"docRanges":0,"fiRanges":0,"rowsRead":0,"bytesRead":0,
			"pageMetrics":[{"pageUuid":"x","pageNumber":1,"pagesize":10,"callTime":8,"bytesWritten":-1,`+unset+`},
				{"pageUuid":"y","pageNumber":2,"pagesize":4,"callTime":-1,"bytesWritten":64,`+unset+`}],
			"numPages":2,"numResults":14,"elapsedTime":2000}]`, instance.getMetricsJSON(t, "ann", "q"))
	}
}

func TestQueryMetricAuthorizationByRouteAndRole(t *testing.T) {
	t.Parallel()
	database := chtest.NewDatabaseName(t)
	authenticated := startQueryMetricServer(t, database, authenticatedKeys)
	unauthenticated := startQueryMetricServer(t, database, strings.Replace(authenticatedKeys, ", auth: {authenticator: basic_auth}", "", 1))
	require.Equal(t, http.StatusOK, authenticated.sendRequest("ops", "/querymetric/v1/updateMetric", `{"queryId":"owned","user":"ann"}`).status)
	notFoundBody := authenticated.sendRequest("bob", "/querymetric/v1/id/unknown", "").body

	for name, c := range map[string]struct {
		instance                 *queryMetricServer
		user                     string
		updateStatus, readStatus int
		isVisible                bool
	}{
		"no credentials":       {authenticated, "", 401, 401, false},
		"bad credentials":      {authenticated, "eve", 401, 401, false},
		"another user":         {authenticated, "bob", 403, 200, false},
		"the owner":            {authenticated, "ann", 403, 200, true},
		"Administrator":        {authenticated, "ops", 200, 200, false},
		"MetricsAdministrator": {authenticated, "auditor", 403, 200, true},
		"both roles":           {authenticated, "root", 200, 200, true},
		"no authenticator":     {unauthenticated, "", 403, 200, false},
		"unchecked role":       {unauthenticated, "root", 403, 200, false},
		"unchecked owner":      {unauthenticated, "ann", 403, 200, false},
	} {
		for route, body := range map[string]string{"updateMetric": `{"queryId":%q}`, "updateMetrics": `[{"queryId":%q}]`} {
			t.Run(name+"/"+route, func(t *testing.T) {
				id := route + "-" + c.user + fmt.Sprint(c.instance == unauthenticated)
				assert.Equal(t, c.updateStatus, c.instance.sendRequest(c.user, "/querymetric/v1/"+route, fmt.Sprintf(body, id)).status)
				assert.Equal(t, c.updateStatus == http.StatusOK, authenticated.getMetricsJSON(t, "auditor", id) != "[]")
			})
		}
		for _, route := range []string{"id/owned", "list", "list?order=slowest"} {
			t.Run(name+"/"+route, func(t *testing.T) {
				response := c.instance.sendRequest(c.user, "/querymetric/v1/"+route, "")
				assert.Equal(t, c.readStatus, response.status)
				assert.Equal(t, c.isVisible, strings.Contains(response.body, `"owned"`), response.body)
				if route == "id/owned" && c.readStatus == http.StatusOK && !c.isVisible {
					assert.Equal(t, notFoundBody, response.body)
				}
			})
		}
		t.Run(name+"/openapi.yaml", func(t *testing.T) {
			assert.Equal(t, c.readStatus, c.instance.sendRequest(c.user, "/querymetric/v1/openapi.yaml", "").status)
		})
	}
}

func TestAcknowledgedUpdatesSurviveAKill(t *testing.T) {
	t.Parallel()
	database := chtest.NewDatabaseName(t)
	instances := []*queryMetricServer{startQueryMetricServer(t, database, authenticatedKeys), startQueryMetricServer(t, database, authenticatedKeys)}
	// Each update adds a page with a unique host, so a duplicate update would appear as a second page.
	var acknowledged sync.Map
	var successCounts [2]atomic.Int64
	var failureCount atomic.Int64
	var isStopped atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer isStopped.Store(true)
	for writer := range 60 {
		writers.Go(func() {
			for i := 0; !isStopped.Load(); i++ {
				name := fmt.Sprint(writer, "-", i)
				response := instances[writer%2].sendRequest("ops", "/querymetric/v1/updateMetric", `{"queryId":"q","nextCount":1,"pageMetrics":[{"host":"`+name+`"}]}`)
				if response.status != http.StatusOK {
					failureCount.Add(1)
					return
				}
				acknowledged.Store(name, true)
				successCounts[writer%2].Add(1)
			}
		})
	}
	waitForSuccesses := func(instance int, n int64) {
		require.Eventually(t, func() bool { return successCounts[instance].Load() >= n }, time.Minute, time.Millisecond)
	}
	waitForSuccesses(0, 500)
	instances[0].Kill()
	waitForSuccesses(1, successCounts[1].Load()+200)
	isStopped.Store(true)
	writers.Wait()
	require.EqualValues(t, 30, failureCount.Load())

	instances[0].Restart()
	for _, instance := range instances {
		metric, pageCountByHost := instance.getMetric(t, "auditor", "q"), map[string]int{}
		for _, page := range metric.PageMetrics {
			pageCountByHost[*page.Host]++
		}
		for name := range acknowledged.Range {
			require.Equal(t, 1, pageCountByHost[name.(string)], name)
		}
		assert.Len(t, pageCountByHost, metric.NumPages)
		assert.EqualValues(t, metric.NumPages, metric.NextCount)
	}
}

func TestReadAPIRecordsQueryMetrics(t *testing.T) {
	t.Parallel()
	database, server := chtest.NewDatabaseName(t), chtest.SharedServer(t)
	instance := startQueryMetricServer(t, database, authenticatedKeys)
	require.Eventually(t, func() bool { return server.QueryInt(t, "EXISTS TABLE "+database+".spans") == 1 }, time.Minute, 20*time.Millisecond)
	server.Exec(t, "INSERT INTO "+database+".spans (service_name, span_name, timestamp) SELECT 'cart', 'get', now64(9) - 60 FROM numbers(10)")

	response := instance.sendRequest("ann", "/api/v1/operations?service=cart", "")
	require.Equal(t, http.StatusOK, response.status, response.body)
	id := response.header.Get("X-Query-Id")
	require.Eventually(t, func() bool { return instance.getMetricsJSON(t, "ann", id) != "[]" }, time.Minute, 50*time.Millisecond)
	metric := instance.getMetric(t, "ann", id)
	assert.Equal(t, []querymetric.Parameter{{Name: "service", Value: "cart"}}, metric.Parameters)
	assert.Equal(t, querymetric.Closed, metric.Lifecycle)
	assert.EqualValues(t, 1, metric.NumResults)
	assert.Positive(t, metric.RowsRead)
	assert.Positive(t, metric.BytesRead)
	assert.Equal(t, "[]", instance.getMetricsJSON(t, "bob", id))
	assert.NotContains(t, instance.getMetricsJSON(t, "auditor", id), "secret")
}
