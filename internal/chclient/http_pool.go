package chclient

import (
	"bytes"
	"context"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
)

const (
	// maxURLQueryBytes leaves room for more settings within 8 KiB, a common limit of proxies.
	maxURLQueryBytes = 6 << 10
	// minCompressedSQLBytes keeps ordinary statements readable by a proxy.
	minCompressedSQLBytes = 64 << 10
)

// routeThroughHTTPClient makes clickhouse-go send its requests through an httpClient. By itself
// the driver puts the password in the URL, ignores the body of a response to Exec,
// accepts any 200 status, and takes some truncated results for complete ones.
func (t Target) routeThroughHTTPClient(options *clickhouse.Options) {
	client := t.newHTTPClient()
	options.Auth, options.Settings, options.Compression = clickhouse.Auth{}, nil, nil
	options.TransportFunc = func(*http.Transport) (http.RoundTripper, error) {
		transport := client.newTransport()
		transport.ResponseHeaderTimeout = options.ReadTimeout
		transport.DialContext = func(ctx context.Context, _, address string) (net.Conn, error) {
			return options.DialContext(ctx, address)
		}
		return poolRoundTripper{client, transport}, nil
	}
}

// poolRoundTripper serves one connection of a clickhouse-go pool.
type poolRoundTripper struct {
	client    *httpClient
	transport *http.Transport
}

func (p poolRoundTripper) CloseIdleConnections() { p.transport.CloseIdleConnections() }

func (p poolRoundTripper) RoundTrip(original *http.Request) (*http.Response, error) {
	ctx := original.Context()
	request, err := p.convertRequest(original)
	// net/http quotes this URL in errors, and its query has users' values.
	original.URL.RawQuery = ""
	if err != nil {
		return nil, err
	}
	kind, _ := ctx.Value(statementKindKey{}).(statementKind)
	if kind == poolQuery {
		request.settings = httpQuerySettings
	}
	response, err := p.client.send(ctx, p.transport, request)
	if err != nil {
		return nil, err
	}
	if report, ok := ctx.Value(progressKey{}).(func(*clickhouse.Progress)); ok && !isHandshake(request) {
		progress, _ := parseSummary(response.Header)
		report(&progress)
	}
	if kind != poolQuery {
		content, err := readAndClose(response.Body)
		if err != nil {
			return nil, err
		}
		response.Body = io.NopCloser(bytes.NewReader(content))
	}
	return response, nil
}

// isHandshake recognizes the query with which the driver opens a connection. It has none of the statement's settings.
func isHandshake(request httpRequest) bool {
	return bytes.HasPrefix(request.content, []byte("SELECT displayName(), version()"))
}

func (p poolRoundTripper) convertRequest(original *http.Request) (request httpRequest, err error) {
	request = httpRequest{address: original.URL.Host, parameters: original.URL.Query()}
	if request.content, err = readAndClose(original.Body); err != nil {
		return request, err
	}
	switch {
	case isHandshake(request):
		for _, s := range pinnedSettings {
			if s.statements&poolQuery != 0 && s.enforcement == required {
				request.parameters.Set(s.name, s.value)
			}
		}
	case request.parameters.Has("query"), len(request.content) >= minCompressedSQLBytes:
		request.httpBody, err = p.client.compressor.compressBody(request.content)
	case len(original.URL.RawQuery) > maxURLQueryBytes:
		fields := url.Values{"query": {string(request.content)}}
		maps.DeleteFunc(request.parameters, func(name string, values []string) bool {
			if strings.HasPrefix(name, "param_") {
				fields[name] = values
			}
			return fields.Has(name)
		})
		request.httpBody = encodeForm(fields, "", nil)
	}
	return request, err
}
