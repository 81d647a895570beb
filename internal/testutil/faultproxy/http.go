package faultproxy

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
)

// throttledWriter writes to a connection of a session within the proxy's bandwidth.
type throttledWriter struct {
	session     *session
	destination net.Conn
}

func (w throttledWriter) Write(data []byte) (int, error) {
	return len(data), w.session.writeThrottled(w.destination, data)
}

// serveHTTP forwards the client's requests until one fails.
func (s *session) serveHTTP() {
	requests := bufio.NewReader(s.client)
	for {
		request, err := http.ReadRequest(requests)
		if err != nil || s.forwardHTTPRequest(request) != nil {
			return
		}
	}
}

// readHTTPRequest returns the request in wire format, and its statement unless that is compressed or in a form.
func readHTTPRequest(request *http.Request) (wire []byte, statement string, err error) {
	body, err := io.ReadAll(request.Body)
	if err != nil {
		return nil, "", err
	}
	if statement = request.URL.Query().Get("query"); statement == "" {
		statement = strings.TrimSpace(string(body))
	}
	var buffer bytes.Buffer
	request.Body = io.NopCloser(bytes.NewReader(body))
	err = request.Write(&buffer)
	return buffer.Bytes(), statement, err
}

func (s *session) forwardHTTPRequest(request *http.Request) error {
	wire, statement, err := readHTTPRequest(request)
	if err != nil {
		return err
	}
	var claimed *rule
	if strings.HasPrefix(strings.ToUpper(statement), "INSERT") {
		claimed = s.proxy.claimRule(statement)
	}
	// injectFault reports whether f is the claimed fault, and then counts it.
	injectFault := func(f fault) bool {
		if claimed == nil || claimed.fault != f {
			return false
		}
		s.proxy.recordFault(f)
		claimed = nil
		return true
	}
	defer func() {
		if claimed != nil {
			s.proxy.releaseRule(claimed)
		}
	}()
	client := throttledWriter{s, s.client}
	if r := claimed; injectFault(faultReject) {
		text := fmt.Sprintf("Code: %d. DB::Exception: %s\n", int(r.exception.Code), r.exception.Message)
		_, err := fmt.Fprintf(client, "HTTP/1.1 500 Internal Server Error\r\nX-ClickHouse-Exception-Code: %d\r\nContent-Length: %d\r\n\r\n%s", int(r.exception.Code), len(text), text)
		return err
	}
	if injectFault(faultFail) {
		return errFault
	}

	// Each request has its own connection, so that the server's keep-alive timeout injects no fault.
	server, err := new(net.Dialer).DialContext(s.ctx, "tcp", s.target)
	if err != nil {
		return err
	}
	defer server.Close()
	defer context.AfterFunc(s.ctx, func() { server.Close() })()
	if injectFault(faultTruncate) {
		return errors.Join(errFault, s.writeThrottled(server, wire[:len(wire)-int(request.ContentLength+1)/2]))
	}
	if err := s.writeThrottled(server, wire); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(server), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	// The server sends the status of an INSERT once it has committed it.
	switch isCommitted := response.StatusCode == http.StatusOK; {
	case isCommitted && injectFault(faultDrop):
		return errFault
	case isCommitted && injectFault(faultStall):
		_, err := io.WriteString(client, "H")
		_, _ = io.Copy(io.Discard, s.client)
		return errors.Join(errFault, err)
	}
	return response.Write(client)
}
