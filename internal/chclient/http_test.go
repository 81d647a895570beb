package chclient

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// httpClients are both users of httpClient, for one endpoint.
type httpClients struct {
	pool   driver.Conn
	blocks BlockTransport
}

func openHTTPClients(t *testing.T, endpoint string) httpClients {
	target := resolveEndpoint(t, endpoint)
	pool, err := target.Open(t.Context())
	require.NoError(t, err)
	blocks, err := target.OpenBlockTransport(1)
	require.NoError(t, err)
	t.Cleanup(func() {
		blocks.Close()
		require.NoError(t, pool.Close())
	})
	return httpClients{pool, blocks}
}

// runEach runs a query of one UInt64 column in every way, and returns the errors by method.
func (c httpClients) runEach(ctx context.Context, sql string) map[string]error {
	var rows []struct {
		N uint64 `ch:"n"`
	}
	return map[string]error{
		"Exec":   c.pool.Exec(ctx, sql),
		"Select": c.pool.Select(ctx, &rows, sql),
		"Query":  c.blocks.Query(ctx, ch.Query{Body: sql, Result: proto.Results{{Data: new(proto.ColUInt64)}}}),
	}
}

func newInsert(table string, values ...uint64) Insert {
	return Insert{
		Table: table, Token: "token", BeforeSend: func() error { return nil },
		BuildBlock: func(func()) (proto.Input, func()) {
			return proto.Input{{Name: "n", Data: proto.ColUInt64(values)}}, func() {}
		},
	}
}

func createTable(t *testing.T, columnType string) string {
	server, database := chtest.SharedServer(t), chtest.NewDatabaseName(t)
	server.Exec(t, "CREATE DATABASE "+database)
	server.Exec(t, "CREATE TABLE "+database+".t (n "+columnType+") ENGINE = MergeTree ORDER BY n")
	return database + ".t"
}

// startHandler returns the host:port of an HTTP server.
func startHandler(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func newReverseProxy(t *testing.T) *httputil.ReverseProxy {
	transport := &http.Transport{DisableCompression: true, DisableKeepAlives: true}
	address := chtest.SharedServer(t).HTTPAddr()
	return &httputil.ReverseProxy{Transport: transport, Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL = &url.URL{Scheme: "http", Host: address, Path: "/", RawQuery: r.In.URL.RawQuery}
	}}
}

func TestExceptionAfterStatus200IsAnError(t *testing.T) {
	const sql = "SELECT number + throwIf(number = 900000, 'late') AS n FROM numbers(1000000) SETTINGS max_block_size = 1000"
	for _, acceptEncoding := range []string{responseEncoding, "identity"} {
		proxy := newReverseProxy(t)
		proxy.ModifyResponse = func(response *http.Response) error {
			assert.Equal(t, http.StatusOK, response.StatusCode)
			// The server ends the body abruptly, and this proxy ends it cleanly.
			content, _ := readAndClose(response.Body)
			response.Body = io.NopCloser(bytes.NewReader(content))
			return nil
		}
		address := startHandler(t, func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Accept-Encoding", acceptEncoding)
			proxy.ServeHTTP(w, r)
		})
		for method, err := range openHTTPClients(t, "http://"+address).runEach(t.Context(), sql) {
			code, message, _ := ParseException(err)
			assert.Equal(t, proto.ErrFunctionThrowIfValueIsNonZero, code, "%s: %v", method, err)
			assert.True(t, strings.HasPrefix(message, "late"), message)
		}
	}
}

func TestResponseThatAProxyTruncatesIsAnError(t *testing.T) {
	var removedBytes atomic.Int64
	proxy := newReverseProxy(t)
	proxy.ModifyResponse = func(response *http.Response) error {
		content, err := readAndClose(response.Body)
		if len(content) > 5000 {
			content = content[:len(content)-int(removedBytes.Load())]
		}
		response.Body = io.NopCloser(bytes.NewReader(content))
		return err
	}
	clients := openHTTPClients(t, "http://"+startHandler(t, proxy.ServeHTTP))
	// The last 7 bytes end the zstd frame, so without them the result ends between two blocks.
	for _, byteCount := range []int64{0, 1, 7, 100, 4000} {
		removedBytes.Store(byteCount)
		for method, err := range clients.runEach(t.Context(), "SELECT cityHash64(number) AS n FROM numbers(1000) SETTINGS max_block_size = 100") {
			if byteCount == 0 {
				assert.NoError(t, err, method)
			} else {
				assert.Equal(t, ConnectionClosed, ClassifyError(err), "%s without %d bytes: %v", method, byteCount, err)
			}
		}
	}
}

func TestProxyPageIsNeitherSuccessNorInvalidData(t *testing.T) {
	redirectTarget := startHandler(t, func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") })
	for status, advice := range map[int]string{
		200: "X-ClickHouse-", 204: "X-ClickHouse-", 302: "redirects", 307: "redirects", 400: "HTTP port", 401: "credentials",
		403: "credentials", 404: "http_path", 413: "size of a request", 429: "rate limit", 502: "reach ClickHouse", 504: "timeouts",
	} {
		address := startHandler(t, func(w http.ResponseWriter, r *http.Request) {
			user, password, _ := r.BasicAuth()
			assert.Equal(t, "writer hunter2", user+" "+password)
			assert.NotContains(t, r.RequestURI, "hunter2")
			w.Header().Set("Location", "http://"+redirectTarget+"/?"+password)
			w.WriteHeader(status)
			_, _ = io.WriteString(w, "Code: 469. DB::Exception: "+password)
		})
		clients := openHTTPClients(t, "http://writer:hunter2@"+address)
		errs := clients.runEach(t.Context(), "SELECT 1")
		var result InsertResult
		result, errs["Insert"] = clients.blocks.Insert(t.Context(), newInsert("t", 1))
		assert.True(t, result.WasSent)
		for method, err := range errs {
			assert.Equal(t, Unreachable, ClassifyError(err), "%s, status %d: %v", method, status, err)
			require.ErrorContains(t, AddAdvice(err), advice)
			assert.NotRegexp(t, "hunter2|default_format", err.Error())
		}
	}
}

func TestForwardProxyAndPath(t *testing.T) {
	proxy := newReverseProxy(t)
	address := startHandler(t, func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "clickhouse.invalid /prefix Basic dTpw", r.Host+" "+r.URL.Path+" "+r.Header.Get("Proxy-Authorization"))
		assert.Less(t, len(r.RequestURI), 8<<10)
		proxy.ServeHTTP(w, r)
	})
	clients := openHTTPClients(t, "http://clickhouse.invalid?http_path=prefix&http_proxy=http://u:p@"+address)
	for method, err := range clients.runEach(t.Context(), "SELECT number AS n FROM numbers(3)") {
		assert.NoError(t, err, method)
	}
	for _, repeatCount := range []int{1, 5000} {
		var actual string
		expected := strings.Repeat("a&b=\\'\r\n\t\x00\xff+%", repeatCount)
		require.NoError(t, clients.pool.QueryRow(t.Context(), "SELECT {text:String}", clickhouse.Named("text", expected)).Scan(&actual))
		assert.Equal(t, expected, actual)
	}
}

func TestHTTPInsertResults(t *testing.T) {
	server, table := chtest.SharedServer(t), createTable(t, "UInt64")
	blocks := openHTTPClients(t, "http://"+server.HTTPAddr()).blocks

	canceled, errJournal := newInsert(table, 1), errors.New("the journal is full")
	canceled.BeforeSend = func() error { return errJournal }
	result, err := blocks.Insert(t.Context(), canceled)
	require.ErrorIs(t, err, errJournal)
	assert.False(t, result.WasSent)

	result, err = blocks.Insert(t.Context(), newInsert(table+"_missing", 1))
	assert.Equal(t, MissingTable, ClassifyError(err))
	assert.False(t, result.WasSent)

	_, err = blocks.Insert(t.Context(), newInsert(createTable(t, "UInt8"), 1000))
	assert.True(t, IsBlockTypeMismatch(err), err)

	result, err = blocks.Insert(t.Context(), newInsert(table, 2, 3))
	require.NoError(t, err)
	assert.Equal(t, InsertResult{WasSent: true, Deduplication: DeduplicationUnknown}, result)
	assert.Equal(t, "[2,3]", server.QueryText(t, "SELECT groupArray(n) FROM "+table))
}

func TestUnknownSettingIsOmittedUnlessImportant(t *testing.T) {
	blocks := openHTTPClients(t, "http://"+chtest.SharedServer(t).HTTPAddr()).blocks
	query := ch.Query{Body: "SELECT 1", Settings: []ch.Setting{{Key: "setting_of_a_later_release", Value: "1"}}}
	require.NoError(t, blocks.Query(t.Context(), query))
	query.Settings[0].Important = true
	assert.True(t, HasCode(blocks.Query(t.Context(), query), proto.ErrUnknownSetting))
}

func TestQueryIDLockOverHTTPEndsWithItsClient(t *testing.T) {
	pool, queryID := openHTTPClients(t, "http://"+chtest.SharedServer(t).HTTPAddr()).pool, chtest.NewDatabaseName(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var rows driver.Rows
	require.NoError(t, RunExclusive(ctx, queryID, 0, func(ctx context.Context) (err error) {
		rows, err = pool.Query(ctx, "SELECT sleep(0.05) FROM system.numbers SETTINGS max_block_size = 1")
		return err
	}))
	execStatement := func(ctx context.Context) error { return pool.Exec(ctx, "SELECT 1") }
	require.ErrorIs(t, RunExclusive(t.Context(), queryID, 50*time.Millisecond, execStatement), ErrQueryIDInUse)
	cancel()
	_ = rows.Close()
	require.NoError(t, RunExclusive(t.Context(), queryID, time.Minute, execStatement))
}

func FuzzResponseBody(f *testing.F) {
	f.Add([]byte("\r\n__exception__\r\nother\r\n\r"), "in row 12")
	f.Add(bytes.Repeat([]byte("\r\n_"), 1000), "")
	f.Fuzz(func(t *testing.T, data []byte, message string) {
		const tag = "dbgavqqfehanykjm"
		if bytes.Contains(data, []byte(tag)) {
			return
		}
		exception := ""
		if message != "" {
			exception = "\r\n__exception__\r\n" + tag + "\r\nCode: 395. DB::Exception: " + message + ". (NAME) (version 26.7)\n9 " + tag + "\r\n__exception__\r\n"
		}
		content := string(data) + exception
		for _, source := range []io.Reader{strings.NewReader(content), iotest.OneByteReader(strings.NewReader(content))} {
			body, err := newResponseBody(&http.Response{Body: io.NopCloser(source), Header: http.Header{"X-Clickhouse-Exception-Tag": {tag}}})
			require.NoError(t, err)
			actual, err := readAndClose(body)
			require.Equal(t, string(data), string(actual))
			require.Equal(t, message != "", err != nil, err)
			_, actualMessage, _ := ParseException(err)
			require.Equal(t, message, actualMessage)
		}
	})
}
