package chclient

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/klauspost/compress/zstd"
)

const (
	// responseEncoding is requested whatever the compress key says, because it detects truncation.
	responseEncoding = "zstd"
	// maxExceptionBytes covers the server's response buffer, whose content can precede an exception.
	maxExceptionBytes = 4 << 20
	readBufferBytes   = 64 << 10
)

// proxyResponseError is a response that ClickHouse did not produce, so the outcome of the
// statement is unknown. It omits the body and the Location header, which can echo credentials.
type proxyResponseError struct{ statusCode int }

func (e *proxyResponseError) Error() string {
	return fmt.Sprintf("HTTP response %d %s is not from ClickHouse", e.statusCode, http.StatusText(e.statusCode))
}

func (e *proxyResponseError) getAdvice() string {
	switch code := e.statusCode; {
	case code < 300:
		return "check the endpoint and http_path, and that the proxy forwards X-ClickHouse-* response headers"
	case code < 400:
		return "redirects are not followed: set the endpoint to the final address"
	case code == http.StatusUnauthorized, code == http.StatusForbidden, code == http.StatusProxyAuthRequired:
		return "check the credentials and access rules of the proxy"
	case code == http.StatusRequestEntityTooLarge, code == http.StatusRequestURITooLong:
		return "raise the proxy's limit on the size of a request"
	case code == http.StatusTooManyRequests:
		return "raise the proxy's rate limit"
	case code < 500:
		return "check http_path, and that the endpoint is ClickHouse's HTTP port, usually 8123, or 8443 for https://"
	}
	return "check that the proxy can reach ClickHouse, and its timeouts"
}

// earlyExceptionError is an exception that the server raised before it read any row.
type earlyExceptionError struct{ error }

func (e earlyExceptionError) Unwrap() error { return e.error }

// checkResponse returns the error that the status and headers announce. It replaces the body with a responseBody.
func checkResponse(response *http.Response) error {
	header := response.Header
	code, _ := strconv.ParseInt(header.Get("X-ClickHouse-Exception-Code"), 10, 32)
	isFromServer := header.Get("X-ClickHouse-Summary") != "" || header.Get("X-ClickHouse-Query-Id") != ""
	if code == 0 && (response.StatusCode != http.StatusOK || !isFromServer) {
		return &proxyResponseError{response.StatusCode}
	}
	body, err := newResponseBody(response)
	if err != nil {
		return err
	}
	response.Body, response.ContentLength = body, -1
	if code == 0 {
		return nil
	}
	text, err := io.ReadAll(io.LimitReader(body, maxExceptionBytes))
	if err != nil {
		// An incomplete message could be misclassified, since it says whether a view failed.
		return err
	}
	start := bytes.Index(text, fmt.Appendf(nil, "Code: %d", code))
	if start < 0 { // a proxy has replaced the body
		return &proxyResponseError{response.StatusCode}
	}
	err = parseExceptionText(string(text[start:]))
	if progress, ok := parseSummary(header); ClassifyError(err) == AuthenticationFailed || ok && progress.Rows == 0 && progress.WroteRows == 0 {
		return earlyExceptionError{err}
	}
	return err
}

// parseSummary returns the progress of the statement when the response began.
func parseSummary(header http.Header) (progress clickhouse.Progress, ok bool) {
	var summary struct {
		ReadRows    uint64 `json:"read_rows,string"`
		ReadBytes   uint64 `json:"read_bytes,string"`
		WrittenRows uint64 `json:"written_rows,string"`
	}
	err := json.Unmarshal([]byte(header.Get("X-ClickHouse-Summary")), &summary)
	return clickhouse.Progress{Rows: summary.ReadRows, Bytes: summary.ReadBytes, WroteRows: summary.WrittenRows}, err == nil
}

var (
	exceptionPrefix = regexp.MustCompile(`^Code: (\d{1,9})[.,] (?:([\w:]*Exception): )?`)
	exceptionSuffix = regexp.MustCompile(`\.? \([A-Z_0-9]+\) \(version [^\n]*\)\s*$`)
)

// parseExceptionText returns the exception that the native protocol would report.
func parseExceptionText(text string) error {
	match := exceptionPrefix.FindStringSubmatch(text)
	if match == nil {
		return errors.New("the HTTP response ends with an exception that has no code")
	}
	code, _ := strconv.ParseInt(match[1], 10, 32)
	return &clickhouse.Exception{Code: int32(code), Name: match[2], Message: exceptionSuffix.ReplaceAllString(text[len(match[0]):], "")}
}

// responseBody decompresses a response. It returns an exception that the server
// appends after a 200 status as the error of Read, and never as data.
type responseBody struct {
	raw io.ReadCloser
	// decoder is nil if the response is not compressed.
	decoder *zstd.Decoder
	// tag is random for each response, so a result cannot contain marker.
	tag    string
	marker []byte

	buffer []byte
	// buffer[start:ready] is result data. The bytes after it may be the start of marker.
	start, ready int
	// err is returned once the result data has been read.
	err error
}

var zstdDecoders sync.Pool

func newResponseBody(response *http.Response) (*responseBody, error) {
	body := &responseBody{raw: response.Body, tag: response.Header.Get("X-ClickHouse-Exception-Tag")}
	body.marker = []byte("\r\n__exception__\r\n" + body.tag)
	switch encoding := strings.ToLower(response.Header.Get("Content-Encoding")); encoding {
	case "", "identity":
		return body, nil
	case responseEncoding:
		var err error
		if body.decoder, _ = zstdDecoders.Get().(*zstd.Decoder); body.decoder != nil {
			return body, body.decoder.Reset(body.raw)
		}
		body.decoder, err = zstd.NewReader(body.raw, zstd.WithDecoderConcurrency(1))
		return body, err
	default:
		return nil, fmt.Errorf("the HTTP response has the Content-Encoding %q, expected %s", encoding, responseEncoding)
	}
}

func (b *responseBody) Read(p []byte) (int, error) {
	for b.start == b.ready {
		if b.err != nil {
			return 0, b.err
		}
		b.fillBuffer()
	}
	n := copy(p, b.buffer[b.start:b.ready])
	b.start += n
	return n, nil
}

func (b *responseBody) getSource() io.Reader {
	if b.decoder != nil {
		return b.decoder
	}
	return b.raw
}

func (b *responseBody) fillBuffer() {
	if b.buffer == nil {
		b.buffer = make([]byte, 0, len(b.marker)+readBufferBytes/64) // most responses are small
	}
	held := b.buffer[b.ready:]
	if len(b.buffer) == cap(b.buffer) && cap(b.buffer) < readBufferBytes {
		b.buffer = make([]byte, 0, len(b.marker)+readBufferBytes)
	}
	b.buffer = append(b.buffer[:0], held...)
	n, err := b.getSource().Read(b.buffer[len(b.buffer):cap(b.buffer)])
	b.buffer = b.buffer[:len(b.buffer)+n]
	b.start, b.ready, b.err = 0, len(b.buffer), err
	if index := bytes.Index(b.buffer, b.marker); index >= 0 {
		b.ready, b.err = index, b.readException(b.buffer[index+len(b.marker):])
	} else if err == nil {
		b.ready -= countOverlap(b.buffer, b.marker)
	}
}

// countOverlap returns the length of the longest suffix of data that is a prefix of marker.
func countOverlap(data, marker []byte) int {
	length := min(len(data), len(marker))
	for !bytes.HasSuffix(data, marker[:length]) {
		length--
	}
	return length
}

// readException parses what follows marker: the message, a line with its length and the tag, and a closing line.
func (b *responseBody) readException(buffered []byte) error {
	// The server ends the body abruptly on purpose, so an error is expected.
	rest, err := io.ReadAll(io.LimitReader(b.getSource(), maxExceptionBytes))
	text, isComplete := strings.CutSuffix(string(buffered)+string(rest), " "+b.tag+"\r\n__exception__\r\n")
	if !isComplete {
		return fmt.Errorf("read the exception at the end of the HTTP response: %w", cmp.Or(err, io.ErrUnexpectedEOF))
	}
	return parseExceptionText(strings.TrimSpace(strings.TrimRight(text, "0123456789")))
}

// Close must not be called concurrently with Read.
func (b *responseBody) Close() error {
	if b.decoder != nil && b.decoder.Reset(nil) == nil {
		zstdDecoders.Put(b.decoder)
	}
	b.decoder, b.start, b.err = nil, b.ready, http.ErrBodyReadAfterClose
	return b.raw.Close()
}
