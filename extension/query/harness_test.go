package query

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/extension/extensiontest"

	"github.com/typehouse/typehouse/exporter"
	"github.com/typehouse/typehouse/extension/query/internal/metadata"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// loadConfig merges the YAML fragments, unmarshals them into config and validates it, as the collector does.
func loadConfig(t *testing.T, config component.Config, fragments ...string) error {
	merged := confmap.New()
	for _, fragment := range fragments {
		retrieved, err := confmap.NewRetrievedFromYAML([]byte(fragment))
		require.NoError(t, err)
		conf, err := retrieved.AsConf()
		require.NoError(t, err)
		require.NoError(t, merged.Merge(conf))
	}
	if err := merged.Unmarshal(config); err != nil {
		return err
	}
	return confmap.Validate(config)
}

// testDatabase is a ClickHouse database that only one test uses.
type testDatabase struct {
	t        *testing.T
	server   *chtest.Server
	database string
}

func newTestDatabase(t *testing.T) *testDatabase {
	t.Parallel()
	return &testDatabase{t, chtest.SharedServer(t), chtest.NewDatabaseName(t)}
}

// execSQL executes sql after replacing each "db." with the test database's name.
func (db *testDatabase) execSQL(sql string) {
	db.t.Helper()
	db.server.Exec(db.t, strings.ReplaceAll(sql, "db.", db.database+"."))
}

// writeFixture writes data through the exporter. yaml is additional exporter configuration.
func (db *testDatabase) writeFixture(data *fixture, yaml ...string) *testDatabase {
	t, ctx, factory := db.t, db.t.Context(), exporter.NewFactory()
	t.Helper()
	config, settings := factory.CreateDefaultConfig(), exportertest.NewNopSettings(factory.Type())
	require.NoError(t, loadConfig(t, config, append([]string{fmt.Sprintf("{endpoint: %q, database: %s, create_views: false, wal: {enabled: false}}", db.server.Addr(), db.database)}, yaml...)...))
	traces, err := factory.CreateTraces(ctx, settings, config)
	require.NoError(t, err)
	metrics, err := factory.CreateMetrics(ctx, settings, config)
	require.NoError(t, err)
	logs, err := factory.CreateLogs(ctx, settings, config)
	require.NoError(t, err)
	host := componenttest.NewNopHost()
	chtest.StartAndWaitForSchema(t, db.database, func() {
		require.NoError(t, errors.Join(traces.Start(ctx, host), metrics.Start(ctx, host), logs.Start(ctx, host)))
	})
	require.NoError(t, errors.Join(
		traces.ConsumeTraces(ctx, data.traces), metrics.ConsumeMetrics(ctx, data.metrics), logs.ConsumeLogs(ctx, data.logs),
		traces.Shutdown(ctx), metrics.Shutdown(ctx), logs.Shutdown(ctx),
	))
	return db
}

const userHeader = "x-user"

// headerAuthenticator accepts any user name in userHeader. It also implements
// component.Host. The end-to-end tests use basic_auth.
type headerAuthenticator struct {
	component.StartFunc
	component.ShutdownFunc
}

const authYAML = "{http: {auth: {authenticator: test}}, grpc: {auth: {authenticator: test}}}"

func (a headerAuthenticator) GetExtensions() map[component.ID]component.Component {
	return map[component.ID]component.Component{component.MustNewID("test"): a}
}

func (headerAuthenticator) Authenticate(ctx context.Context, headers map[string][]string) (context.Context, error) {
	for name, values := range headers {
		if strings.EqualFold(name, userHeader) && values[0] != "" {
			return client.NewContext(ctx, client.Info{Auth: userAuthData(values[0])}), nil
		}
	}
	return ctx, errors.New("missing " + userHeader + " header")
}

type userAuthData string

func (userAuthData) GetAttributeNames() []string { return []string{"username"} }

func (i userAuthData) GetAttribute(name string) any {
	if name == "username" {
		return string(i)
	}
	return nil
}

// apiClient is an HTTP and gRPC client of a running extension.
type apiClient struct {
	*testDatabase
	service            *service
	httpAddr, grpcAddr string
	user               string
}

// startExtension starts the extension on the test database. yaml is additional extension configuration.
func (db *testDatabase) startExtension(yaml ...string) apiClient {
	t := db.t
	t.Helper()
	a := apiClient{testDatabase: db, httpAddr: devserver.FormatLoopbackAddr(chtest.FindFreePort(t)), grpcAddr: devserver.FormatLoopbackAddr(chtest.FindFreePort(t))}
	config := createDefaultConfig()
	base := fmt.Sprintf("{clickhouse: {endpoint: %q, database: %s}, http: {endpoint: %q}, grpc: {endpoint: %q}, query_metrics: {record_reads: false}}",
		db.server.Addr(), db.database, a.httpAddr, a.grpcAddr)
	require.NoError(t, loadConfig(t, config, append([]string{base}, yaml...)...))
	created, err := createExtension(t.Context(), extensiontest.NewNopSettings(metadata.Type), config)
	require.NoError(t, err)
	a.service = created.(*service)
	t.Cleanup(func() { require.NoError(t, a.service.Shutdown(context.Background())) })
	require.NoError(t, a.service.Start(t.Context(), headerAuthenticator{}))
	return a
}

func formatEndpointYAML(address string) string {
	return fmt.Sprintf("clickhouse: {endpoint: %q}", address)
}

func (a apiClient) withUser(user string) apiClient {
	a.user = user
	return a
}

type httpResponse struct {
	status  int
	queryID string
	body    []byte
}

var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

func (a apiClient) sendRequest(ctx context.Context, path string) (httpResponse, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+a.httpAddr+path, nil)
	if err != nil {
		return httpResponse{}, err
	}
	request.Header.Set(userHeader, a.user)
	response, err := httpClient.Do(request)
	if err != nil {
		return httpResponse{}, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return httpResponse{response.StatusCode, response.Header.Get(queryIDHeader), body}, err
}

// getRoute requests a route under /api/v1/ with unencoded NAME=VALUE parameters and
// validates the response against openapi.yaml.
func (a apiClient) getRoute(route string, parameters ...string) httpResponse {
	a.t.Helper()
	values := url.Values{}
	for _, parameter := range parameters {
		name, value, _ := strings.Cut(parameter, "=")
		values.Add(name, value)
	}
	r, err := a.sendRequest(a.t.Context(), "/api/v1/"+route+"?"+values.Encode())
	require.NoError(a.t, err)
	require.NoError(a.t, loadSpec(a.t).validateResponse(route, r), "%s %q: %.500s", route, parameters, r.body)
	return r
}

// getJSON requires status 200 and unmarshals the response body into target.
func (a apiClient) getJSON(target any, route string, parameters ...string) {
	a.t.Helper()
	r := a.getRoute(route, parameters...)
	require.Equal(a.t, http.StatusOK, r.status, "%s %q: %s", route, parameters, r.body)
	require.NoError(a.t, json.Unmarshal(r.body, target))
}

// listFields returns one line per item of a page: the values of the space-separated
// fields, joined with spaces. Strings are unquoted, and other values are raw JSON.
func (a apiClient) listFields(fields, route string, parameters ...string) (lines []string) {
	a.t.Helper()
	var page map[string]json.RawMessage
	a.getJSON(&page, route, parameters...)
	formatValue := func(raw json.RawMessage) (s string) {
		if !bytes.HasPrefix(raw, []byte(`"`)) {
			return string(raw)
		}
		require.NoError(a.t, json.Unmarshal(raw, &s))
		return s
	}
	var items []json.RawMessage
	require.NoError(a.t, json.Unmarshal(page[route[strings.LastIndexAny(route, "/-")+1:]], &items))
	for _, raw := range items {
		values := []string{formatValue(raw)}
		if fields != "" {
			var item map[string]json.RawMessage
			require.NoError(a.t, json.Unmarshal(raw, &item))
			values = nil
			for field := range strings.FieldsSeq(fields) {
				values = append(values, formatValue(item[field]))
			}
		}
		lines = append(lines, strings.Join(values, " "))
	}
	return lines
}

// listAllPages concatenates the results of listFields for all pages of pageSize items.
func (a apiClient) listAllPages(pageSize int, fields, route string, parameters ...string) (lines []string) {
	a.t.Helper()
	for {
		page := a.listFields(fields, route, slices.Concat(parameters, []string{fmt.Sprint("start_from=", len(lines)), fmt.Sprint("result_size=", pageSize)})...)
		if lines = append(lines, page...); len(page) < pageSize {
			return lines
		}
	}
}

// requireError requires an error response with the given status and returns its body.
func (a apiClient) requireError(status int, route string, parameters ...string) (apiErr apiError) {
	a.t.Helper()
	r := a.getRoute(route, parameters...)
	require.Equal(a.t, status, r.status, "%s %.200q: %.500s", route, parameters, r.body)
	require.NoError(a.t, json.Unmarshal(r.body, &apiErr))
	return apiErr
}
