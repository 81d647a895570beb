package chclient

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
)

// idleConnectionTimeout is below ClickHouse's keep_alive_timeout, so that the server does not close a connection as it is reused.
const idleConnectionTimeout = 9 * time.Second

// httpClient sends the HTTP requests of the block transport and of clickhouse-go.
// It authenticates them, follows no redirect, and turns every kind of failure into an error.
type httpClient struct {
	options    clickhouse.Options
	compressor *requestCompressor
	// rejectedNames is the set of optional settings that the server lacks, or that the user may not change.
	rejectedNames sync.Map
}

// httpRequest is one statement.
type httpRequest struct {
	address string
	// parameters go in the URL. They override the DSN's settings.
	parameters url.Values
	// settings override parameters. One that is not Important is omitted after the server rejects it.
	settings []ch.Setting
	httpBody
}

type httpBody struct {
	content []byte
	header  http.Header
	// hasCompressedBlocks is set if content is in ClickHouse's own compressed format.
	hasCompressedBlocks bool
}

func (t Target) newHTTPClient() *httpClient {
	return &httpClient{options: t.options, compressor: newRequestCompressor(*t.options.Compression)}
}

func (c *httpClient) newTransport() *http.Transport {
	transport := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		TLSClientConfig:     c.options.TLS,
		TLSHandshakeTimeout: handshakeTimeout,
		IdleConnTimeout:     idleConnectionTimeout,
		DisableCompression:  true,
	}
	if c.options.HTTPProxyURL != nil {
		transport.Proxy = http.ProxyURL(c.options.HTTPProxyURL)
	}
	return transport
}

// send returns a 200 response from ClickHouse. Its body is decompressed, and
// ends with io.EOF only if the statement succeeded and the body is complete.
func (c *httpClient) send(ctx context.Context, transport *http.Transport, request httpRequest) (*http.Response, error) {
	for {
		settings := slices.DeleteFunc(slices.Concat(httpSettings, request.settings), func(s ch.Setting) bool {
			_, isRejected := c.rejectedNames.Load(s.Key)
			return isRejected && !s.Important
		})
		response, err := c.sendOnce(ctx, transport, request, settings)
		// The server checks settings before it executes a statement, so the retry repeats no work.
		index := slices.IndexFunc(settings, func(s ch.Setting) bool { return !s.Important && isSettingRejected(err, s.Key) })
		if index < 0 {
			return response, err
		}
		c.rejectedNames.Store(settings[index].Key, true)
	}
}

func isSettingRejected(err error, name string) bool {
	code, message, _ := ParseException(err)
	return parseRejectedSetting(err) == name || code == proto.ErrUnknownSetting && strings.Contains(message, name)
}

func (c *httpClient) sendOnce(ctx context.Context, transport *http.Transport, request httpRequest, settings []ch.Setting) (*http.Response, error) {
	parameters := url.Values{}
	for name, value := range c.options.Settings {
		parameters.Set(name, fmt.Sprint(value))
	}
	maps.Copy(parameters, request.parameters)
	for _, s := range settings {
		parameters.Set(s.Key, s.Value)
	}
	parameters.Set("default_format", "Native")
	if request.hasCompressedBlocks {
		parameters.Set("decompress", "1")
	}
	location := url.URL{Scheme: "http", Host: request.address, Path: cmp.Or(c.options.HttpUrlPath, "/")}
	if c.options.TLS != nil {
		location.Scheme = "https"
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, location.String(), bytes.NewReader(request.content))
	if err != nil {
		return nil, err
	}
	post.URL.RawQuery = parameters.Encode()
	post.Host = strings.TrimSuffix(request.address, ":"+selectDefaultPort(clickhouse.HTTP, c.options.TLS != nil))
	post.Header.Set("Content-Type", "application/octet-stream")
	post.Header.Set("User-Agent", "typehouse")
	post.Header.Set("Accept-Encoding", responseEncoding)
	maps.Copy(post.Header, request.header)
	c.setCredentials(post)
	response, err := transport.RoundTrip(post)
	if err != nil {
		return nil, err
	}
	if err := checkResponse(response); err != nil {
		_ = response.Body.Close()
		return nil, err
	}
	return response, nil
}

func (c *httpClient) setCredentials(request *http.Request) {
	auth, tls := c.options.Auth, c.options.TLS
	hasCertificate := tls != nil && (tls.GetClientCertificate != nil || len(tls.Certificates) > 0)
	switch {
	case hasCertificate && auth.Password == "" && auth.Username != "default":
		request.Header.Set("X-ClickHouse-User", auth.Username)
		request.Header.Set("X-ClickHouse-SSL-Certificate-Auth", "on")
	case strings.Contains(auth.Username, ":"): // basic authentication cannot represent it
		request.Header.Set("X-ClickHouse-User", auth.Username)
		request.Header.Set("X-ClickHouse-Key", auth.Password)
	default:
		request.SetBasicAuth(auth.Username, auth.Password)
	}
}

// encodeForm returns a multipart body with fields and then, unless it is nil, the data of the external table tableName.
func encodeForm(fields url.Values, tableName string, tableData []byte) httpBody {
	var content bytes.Buffer // whose writes cannot fail
	form := multipart.NewWriter(&content)
	for name := range fields {
		_ = form.WriteField(name, fields.Get(name))
	}
	if tableData != nil {
		file, _ := form.CreateFormFile(tableName, tableName)
		_, _ = file.Write(tableData)
	}
	_ = form.Close()
	return httpBody{content: content.Bytes(), header: http.Header{"Content-Type": {form.FormDataContentType()}}}
}

// readAndClose returns the whole body, or the error that ends it.
func readAndClose(body io.ReadCloser) ([]byte, error) {
	defer body.Close()
	return io.ReadAll(body)
}
