package otlptest

import (
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

func newQueue[T any](values ...T) chan T {
	queue := make(chan T, len(values))
	for _, value := range values {
		queue <- value
	}
	return queue
}

// checkSender expects these responses in order: retryable, permanent error, retryable, success.
func checkSender(t *testing.T, sender *Sender) {
	t.Helper()
	sender.Header.Set("X-Tenant", "acme")
	request := TracesRequest(FullTraces())
	require.ErrorIs(t, sender.Send(t.Context(), request), ErrRetryable)
	err := sender.SendWithRetry(t.Context(), request)
	require.Error(t, err)
	require.NotErrorIs(t, err, ErrRetryable)
	require.NoError(t, sender.SendWithRetry(t.Context(), request))
	require.NoError(t, sender.Close())
}

func TestHTTPSender(t *testing.T) {
	statuses := newQueue(http.StatusServiceUnavailable, http.StatusBadRequest, http.StatusTooManyRequests, http.StatusOK)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		assert.Equal(t, TracesRequest(FullTraces()).Body, body)
		assert.Equal(t, "/v1/traces", r.URL.Path)
		assert.Equal(t, "acme", r.Header.Get("X-Tenant"))
		w.WriteHeader(<-statuses)
	}))
	defer server.Close()
	checkSender(t, NewHTTPSender(server.Listener.Addr().String()))
	assert.Empty(t, statuses)
}

type traceReceiver struct {
	ptraceotlp.UnimplementedGRPCServer

	t        *testing.T
	statuses chan codes.Code
}

func (r *traceReceiver) Export(ctx context.Context, request ptraceotlp.ExportRequest) (ptraceotlp.ExportResponse, error) {
	assert.Equal(r.t, TracesRequest(FullTraces()), TracesRequest(request.Traces()))
	assert.Equal(r.t, []string{"acme"}, metadata.ValueFromIncomingContext(ctx, "x-tenant"))
	return ptraceotlp.NewExportResponse(), status.Error(<-r.statuses, "scripted")
}

func TestGRPCSender(t *testing.T) {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	statuses := newQueue(codes.Unavailable, codes.ResourceExhausted, codes.Unavailable, codes.OK)
	server := grpc.NewServer()
	ptraceotlp.RegisterGRPCServer(server, &traceReceiver{t: t, statuses: statuses})
	go func() { _ = server.Serve(listener) }()
	defer server.Stop()
	sender, err := NewGRPCSender(listener.Addr().String())
	require.NoError(t, err)
	checkSender(t, sender)
	assert.Empty(t, statuses)
}
