package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.yaml.in/yaml/v4"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/query/querymetric"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

// queryMetricHarness calls the query metric routes as a user with both roles. The
// end-to-end tests cover the other roles.
type queryMetricHarness struct {
	*queryMetrics
	t   *testing.T
	mux *http.ServeMux
}

func newQueryMetricHarness(t *testing.T, endpoint string, config QueryMetricsConfig) *queryMetricHarness {
	h := &queryMetricHarness{newQueryMetrics(&Config{QueryMetrics: config}, componenttest.NewNopTelemetrySettings()), t, http.NewServeMux()}
	target, err := (&chclient.Config{Endpoint: configopaque.String(endpoint), Database: chtest.NewDatabaseName(t)}).Resolve(t.Context())
	require.NoError(t, err)
	require.NoError(t, h.start(target, h.mux))
	t.Cleanup(func() { require.NoError(t, h.stop(context.Background())) })
	return h
}

func (h *queryMetricHarness) sendRequest(route, body string, header ...string) *httptest.ResponseRecorder {
	method := http.MethodGet
	if strings.HasPrefix(route, "update") {
		method = http.MethodPost
	}
	ctx := context.WithValue(h.t.Context(), callerKey{}, caller{name: "root", roles: []string{roleAdministrator, roleMetricsAdministrator}})
	request, recorder := httptest.NewRequestWithContext(ctx, method, "/querymetric/v1/"+route, strings.NewReader(body)), httptest.NewRecorder()
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	h.mux.ServeHTTP(recorder, request)
	return recorder
}

func (h *queryMetricHarness) readMetrics(route string) (response metricsResponse) {
	h.t.Helper()
	recorder := h.sendRequest(route, "")
	require.Equal(h.t, http.StatusOK, recorder.Code, recorder.Body)
	require.NoError(h.t, json.Unmarshal(recorder.Body.Bytes(), &response))
	return response
}

func (h *queryMetricHarness) readQueryIDs(route string) (ids []string) {
	for _, m := range h.readMetrics(route).QueryMetrics {
		ids = append(ids, m.QueryID)
	}
	return ids
}

func TestQueryMetricsOverHTTP(t *testing.T) {
	h := newQueryMetricHarness(t, "http://"+chtest.SharedServer(t).HTTPAddr()+"?compress=lz4", defaultQueryMetricsConfig())
	for range 2 {
		recorder := h.sendRequest("updateMetrics", `[{"queryId":"a'b","createDate":0,"lastUpdated":900}]`, "Idempotency-Key", "k")
		require.Contains(t, recorder.Body.String(), `"stored":1`)
	}
	assert.Equal(t, []string{"a'b"}, h.readQueryIDs("id/a'b"))
}

func TestQueryMetricRoutes(t *testing.T) {
	h := newQueryMetricHarness(t, chtest.SharedServer(t).Addr(), defaultQueryMetricsConfig())
	assert.JSONEq(t, `{"queryMetrics":[],"numResults":0,"HasResults":false,"OperationTimeMS":0}`, h.sendRequest("id/slow", "").Body.String())
	for range 2 {
		recorder := h.sendRequest("updateMetrics?metricType=distributed", `[{"queryId":"slow","createDate":0,"lastUpdated":900,"docSize":3}]`, "Idempotency-Key", "k")
		require.Contains(t, recorder.Body.String(), `"stored":1`)
	}
	require.Contains(t, h.sendRequest("updateMetrics", `[]`).Body.String(), `"stored":0`)
	require.Equal(t, http.StatusOK, h.sendRequest("updateMetric", `{"queryId":"a/b?","createDate":0,"lastUpdated":5,"user":"ann","queryType":"t","queryLogic":"l","errorCode":"504","lifecycle":"TIMEOUT"}`).Code)

	response := h.readMetrics("id/slow")
	assert.True(t, response.HasResults)
	require.Equal(t, 1, response.NumResults)
	assert.EqualValues(t, 3, response.QueryMetrics[0].DocSize)
	assert.NotNil(t, h.readMetrics("list?order=slowest").TimeFrom)
	for route, expected := range map[string][]string{
		"id/a%2Fb%3F": {"a/b?"},
		"list":        {"a/b?", "slow"},
		"list?user=ann&query_type=t&query_logic=l": {"a/b?"},
		"list?lifecycle=Timeout,closed":            {"a/b?"},
		"list?error=false":                         {"slow"},
		"list?min_duration=900ms":                  {"slow"},
		"list?order=SLOWEST":                       {"slow", "a/b?"},
		"list?result_size=1&start_from=1":          {"slow"},
		"list?time_to=2020-08-27T11:47:09Z":        nil,
		"list?time_from=2020-08-27T11:47:09Z":      {"a/b?", "slow"},
	} {
		assert.Equal(t, expected, h.readQueryIDs(route), route)
	}
}

func TestRejectedQueryMetricRequestsStoreNothing(t *testing.T) {
	h := newQueryMetricHarness(t, chtest.SharedServer(t).Addr(), defaultQueryMetricsConfig())
	for _, c := range []struct {
		route, body string
		status      int
		expected    string
	}{
		{"updateMetrics", `[{"queryId":"a"},{"queryId":"b","docSize":"x"}]`, 400, `"parameter":"[1].docSize"`},
		{"updateMetric?metricType=PARTIAL", `{"queryId":"a"}`, 400, `"parameter":"metricType"`},
		{"updateMetric", `{"queryId":"a"}` + strings.Repeat(" ", querymetric.MaxBodyBytes), 413, "limit of 8388608 bytes"},
		{"updateMetric", `{"queryId":"a","pageMetrics":[{}` + strings.Repeat(",{}", querymetric.MaxListLength) + `]}`, 413, "pageMetrics: has more than the limit of 10000"},
		{"list?order=oldest", "", 400, `"parameter":"order"`},
		{"list?lifecycle=open", "", 400, `"parameter":"lifecycle"`},
		{"list?result_size=1001", "", 400, `"parameter":"result_size"`},
		{"list?time_from=invalid", "", 400, `"parameter":"time_from"`},
		{"list?unknown=x", "", 400, `"parameter":"unknown"`},
	} {
		recorder := h.sendRequest(c.route, c.body)
		assert.Equal(t, c.status, recorder.Code, c.expected)
		assert.Contains(t, recorder.Body.String(), c.expected)
	}
	assert.Empty(t, h.readQueryIDs("list"))
}

func TestQueryMetricsUnavailableWithoutWritableServer(t *testing.T) {
	server := chtest.Start(t, devserver.Options{UsersXML: `<profiles><ro><readonly>1</readonly></ro></profiles>
		<users><ro><password>hunter2</password><profile>ro</profile></ro></users>`})
	h := newQueryMetricHarness(t, "tcp://ro:hunter2@"+server.Addr(), defaultQueryMetricsConfig())
	recorder := h.sendRequest("updateMetric", `{"queryId":"a"}`)
	assert.Equal(t, http.StatusServiceUnavailable, recorder.Code)
	assert.Contains(t, recorder.Body.String(), "read-only")
	assert.Empty(t, h.readQueryIDs("list"))

	require.NoError(t, server.Kill())
	for _, route := range []string{"updateMetric", "id/a", "list"} {
		recorder := h.sendRequest(route, `{"queryId":"a"}`)
		assert.Equal(t, http.StatusServiceUnavailable, recorder.Code, route)
		assert.NotContains(t, recorder.Body.String(), server.Addr())
	}
}

func TestReadsAreRecordedWithLifecycleAndError(t *testing.T) {
	h := newQueryMetricHarness(t, chtest.SharedServer(t).Addr(), defaultQueryMetricsConfig())
	canceledCtx, cancel := context.WithCancel(t.Context())
	cancel()
	expected := map[string]string{}
	for summary, c := range map[string]struct {
		ctx context.Context
		err error
	}{
		`["CLOSED",null,null]`:              {t.Context(), nil},
		`["CLOSED","400","step: invalid"]`:  {t.Context(), newParameterError("step", "invalid")},
		`["CLOSED","500","internal error"]`: {t.Context(), errors.New("dial tcp db.internal:9000")},
		`["TIMEOUT","504","too slow"]`:      {t.Context(), &apiError{Status: http.StatusGatewayTimeout, Message: "too slow"}},
		`["CANCELLED",null,null]`:           {canceledCtx, context.Canceled},
	} {
		_, id, recordResult := h.startRecording(c.ctx, caller{name: "ann"}, "/api/v1/logs", url.Values{"text": {"a"}})
		recordResult(7, c.err)
		expected[id] = summary
	}
	require.Eventually(t, func() bool { return len(h.readQueryIDs("list")) == len(expected) }, 20*time.Second, 50*time.Millisecond)
	for _, m := range h.readMetrics("list").QueryMetrics {
		summary, err := json.Marshal([]any{m.Lifecycle, m.ErrorCode, m.ErrorMessage})
		require.NoError(t, err)
		assert.Equal(t, expected[m.QueryID], string(summary))
		assert.Equal(t, "ann /api/v1/logs [{text a}] 7", fmt.Sprintf("%s %s %v %d", *m.User, *m.QueryLogic, m.Parameters, m.NumResults))
		assert.EqualValues(t, m.PageMetrics[0].CallTime, m.ElapsedTime)
	}
}

func TestRecordReadsOption(t *testing.T) {
	for _, enabled := range []bool{true, false} {
		proxy := faultproxy.Start(t, chtest.SharedServer(t).Addr())
		h := newQueryMetricHarness(t, proxy.Addr(), QueryMetricsConfig{RecordReads: enabled, CreateSchema: true})
		_, _, recordResult := h.startRecording(t.Context(), caller{}, "/api/v1/logs", nil)
		recordResult(0, nil)
		require.NoError(t, h.stop(t.Context()))
		assert.Equal(t, enabled, proxy.Counts().Inserts == 1)
	}
}

func TestSanitizeParameters(t *testing.T) {
	for query, expected := range map[string]string{
		"service=cart&attr=a>1&attr=b":                    "[{attr a>1} {attr b} {service cart}]",
		"text=invalid token":                              "[{text invalid token}]",
		"access_token=hunter2":                            "[{access_token [redacted]}]",
		"X-Api-Key=hunter2":                               "[{X-Api-Key [redacted]}]",
		"attr=http.request.header.Authorization!=hunter2": "[{attr http.request.header.Authorization!=[redacted]}]",
		`text={"password": "hunter2"}`:                    `[{text {"password":[redacted]}]`,
		"text=sent Bearer hunter2":                        "[{text sent Bearer [redacted]}]",
		"attr=url=https://ann:hunter2@host/":              "[{attr url=https://[redacted]}]",
	} {
		values, err := url.ParseQuery(query)
		require.NoError(t, err)
		assert.Equal(t, expected, fmt.Sprint(sanitizeParameters(values)))
	}
	truncated := sanitizeParameters(url.Values{"a": slices.Repeat([]string{strings.Repeat("€", 9000)}, 9000)})
	require.Len(t, truncated, maxRecordedParameters)
	assert.EqualValues(t, strings.Repeat("€", maxRecordedBytes/3)+"…", truncated[0].Value)
}

func TestQueryMetricRetentionValidation(t *testing.T) {
	for _, days := range []int{-1, maxQueryMetricRetentionDays + 1} {
		assert.ErrorContains(t, (&QueryMetricsConfig{RetentionDays: days}).Validate(), "retention_days")
	}
}

func TestQueryMetricSpecMatchesRoutes(t *testing.T) {
	var spec struct {
		Paths map[string]map[string]struct {
			Parameters []struct {
				Name, In string
				Schema   struct{ Maximum int }
			}
		}
		Components struct {
			Schemas map[string]struct{ Properties map[string]yaml.Node }
		}
	}
	require.NoError(t, yaml.Unmarshal(queryMetricSpec, &spec))
	var routes []string
	for path, methods := range spec.Paths {
		for method := range methods {
			routes = append(routes, strings.ToUpper(method)+" "+path)
		}
	}
	assert.ElementsMatch(t, slices.Collect(maps.Keys((&queryMetrics{}).routes())), routes)

	h := newQueryMetricHarness(t, chtest.SharedServer(t).Addr(), defaultQueryMetricsConfig())
	for _, p := range spec.Paths["/querymetric/v1/list"]["get"].Parameters {
		assert.Contains(t, h.sendRequest("list?"+p.Name+"=x&"+p.Name+"=y", "").Body.String(), p.Name+": ")
		assert.NotContains(t, h.sendRequest("list?"+p.Name+"=x", "").Body.String(), "unknown parameter")
		if maxValue := p.Schema.Maximum; maxValue > 0 {
			assert.Equal(t, http.StatusOK, h.sendRequest(fmt.Sprint("list?", p.Name, "=", maxValue), "").Code, p.Name)
			assert.Equal(t, http.StatusBadRequest, h.sendRequest(fmt.Sprint("list?", p.Name, "=", maxValue+1), "").Code, p.Name)
		}
	}

	for name, model := range map[string]reflect.Type{
		"Metric": reflect.TypeFor[querymetric.Combined](), "Page": reflect.TypeFor[querymetric.Page](),
		"Parameter": reflect.TypeFor[querymetric.Parameter](), "Prediction": reflect.TypeFor[querymetric.Prediction](),
		"Metrics": reflect.TypeFor[metricsResponse](), "Stored": reflect.TypeFor[updateResponse](), "Error": reflect.TypeFor[apiError](),
	} {
		var fields []string
		for _, field := range reflect.VisibleFields(model) {
			if key, _, _ := strings.Cut(field.Tag.Get("json"), ","); key != "" && key != "-" {
				fields = append(fields, key)
			}
		}
		assert.ElementsMatch(t, fields, slices.Collect(maps.Keys(spec.Components.Schemas[name].Properties)), name)
	}
}
