package chclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"
)

// httpRevision is the protocol revision of the Native format in HTTP bodies, which have no block info.
const httpRevision = 0

// httpBlockTransport is the BlockTransport of HTTP.
type httpBlockTransport struct {
	client            *httpClient
	transport         *http.Transport
	address, database string
}

func newHTTPBlockTransport(t Target, maxConnections int) httpBlockTransport {
	client := t.newHTTPClient()
	transport := client.newTransport()
	transport.DialContext = t.newDialer().DialContext
	transport.MaxConnsPerHost, transport.MaxIdleConnsPerHost = maxConnections, maxConnections
	return httpBlockTransport{client, transport, t.Addresses[0], t.Database}
}

func (h httpBlockTransport) Close() { h.transport.CloseIdleConnections() }

func (h httpBlockTransport) Insert(ctx context.Context, insert Insert) (InsertResult, error) {
	result := InsertResult{Deduplication: DeduplicationUnknown}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	request, err := h.buildInsertRequest(insert, abort)
	if err != nil {
		return result, err
	}
	var beforeSendErr error
	trace := &httptrace.ClientTrace{GotConn: func(info httptrace.GotConnInfo) {
		if !result.WasSent && beforeSendErr == nil {
			beforeSendErr = insert.BeforeSend()
		}
		if result.WasSent = beforeSendErr == nil; !result.WasSent {
			abort()
			_ = info.Conn.Close()
		}
	}}
	_, err = h.fetchBody(httptrace.WithClientTrace(ctx, trace), request)
	if _, isEarly := errors.AsType[earlyExceptionError](err); isEarly {
		result.WasSent = false
	}
	return result, cmp.Or(beforeSendErr, err)
}

func (h httpBlockTransport) buildInsertRequest(insert Insert, abort func()) (request httpRequest, err error) {
	columns, release := insert.BuildBlock(abort)
	defer release()
	request = h.newRequest(slices.Concat(insert.buildSettings(), httpInsertSettings))
	request.parameters.Set("query", "INSERT INTO "+insert.Table+" "+columns.Columns()+" FORMAT Native")
	if insert.QueryID != "" {
		request.parameters.Set("query_id", insert.QueryID)
	}
	block, err := encodeBlock(columns)
	if err == nil {
		request.httpBody, err = h.client.compressor.compressBody(block)
	}
	return request, err
}

func (h httpBlockTransport) Query(ctx context.Context, query ch.Query) error {
	request := h.newRequest(query.Settings)
	request.content = []byte(query.Body)
	if len(query.ExternalData) > 0 {
		block, err := encodeBlock(query.ExternalData)
		if err != nil {
			return err
		}
		request.httpBody = encodeForm(url.Values{
			"query":                            {query.Body},
			query.ExternalTable + "_format":    {"Native"},
			query.ExternalTable + "_structure": {formatStructure(query.ExternalData)},
		}, query.ExternalTable, block)
	}
	content, err := h.fetchBody(ctx, request)
	if err != nil || query.Result == nil {
		return err
	}
	return decodeBlocks(ctx, content, query)
}

func (h httpBlockTransport) newRequest(settings []ch.Setting) httpRequest {
	return httpRequest{address: h.address, parameters: url.Values{"database": {h.database}}, settings: settings}
}

func (h httpBlockTransport) fetchBody(ctx context.Context, request httpRequest) ([]byte, error) {
	response, err := h.client.send(ctx, h.transport, request) //nolint:bodyclose // readAndClose closes it
	if err != nil {
		return nil, err
	}
	return readAndClose(response.Body)
}

func encodeBlock(columns proto.Input) ([]byte, error) {
	var buffer proto.Buffer
	err := proto.Block{Columns: len(columns), Rows: columns[0].Data.Rows()}.EncodeRawBlock(&buffer, httpRevision, columns)
	return buffer.Buf, err
}

// formatStructure returns the names and types of columns, as in CREATE TABLE.
func formatStructure(columns proto.Input) string {
	definitions := make([]string, len(columns))
	for i, c := range columns {
		definitions[i] = fmt.Sprintf("%q %s", c.Name, c.Data.Type())
	}
	return strings.Join(definitions, ", ")
}

// decodeBlocks decodes each block of content into query.Result, and calls query.OnResult.
func decodeBlocks(ctx context.Context, content []byte, query ch.Query) error {
	// A block of no columns and no rows marks the end, so that io.EOF always means truncation.
	reader := proto.NewReader(bytes.NewReader(append(content, 0, 0)))
	for {
		var block proto.Block
		if err := block.DecodeRawBlock(reader, httpRevision, query.Result); err != nil {
			return fmt.Errorf("decode the HTTP response: %w", err)
		}
		if block.End() {
			return nil
		}
		if query.OnResult != nil {
			if err := query.OnResult(ctx, block); err != nil {
				return err
			}
		}
	}
}
