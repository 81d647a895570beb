package otlptest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/collector/pdata/ptrace/ptraceotlp"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
)

// ErrRetryable marks a response that OTLP defines as retryable, or an unreachable receiver.
var ErrRetryable = errors.New("retryable")

// Sender sends OTLP protobuf, uncompressed and without TLS. It is safe for concurrent use.
type Sender struct {
	// Header is sent with each request, as HTTP headers or gRPC metadata. Set it before sending.
	Header http.Header

	export func(ctx context.Context, request Request) (reply []byte, err error)
	close  func() error
}

// Send sends request without retries. A partial success with rejected items is an error.
func (s *Sender) Send(ctx context.Context, request Request) error {
	reply, err := s.export(ctx, request)
	if err != nil {
		return fmt.Errorf("send %s: %w", request.Signal, err)
	}
	// The responses of all three signals have the same wire format.
	response := ptraceotlp.NewExportResponse()
	if err := response.UnmarshalProto(reply); err != nil {
		return fmt.Errorf("send %s: read the reply: %w", request.Signal, err)
	}
	if partial := response.PartialSuccess(); partial.RejectedSpans() > 0 {
		return fmt.Errorf("send %s: %d items rejected: %s", request.Signal, partial.RejectedSpans(), partial.ErrorMessage())
	}
	return nil
}

// SendWithRetry sends request until it is accepted, fails permanently, or ctx is done.
func (s *Sender) SendWithRetry(ctx context.Context, request Request) error {
	retryBackoff := backoff.NewExponentialBackOff()
	retryBackoff.InitialInterval, retryBackoff.MaxInterval = 50*time.Millisecond, time.Second
	var lastErr error
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		if lastErr = s.Send(ctx, request); lastErr != nil && !errors.Is(lastErr, ErrRetryable) {
			return struct{}{}, backoff.Permanent(lastErr)
		}
		return struct{}{}, lastErr
	}, backoff.WithBackOff(retryBackoff), backoff.WithMaxElapsedTime(0))
	if err != nil && !errors.Is(err, lastErr) {
		return fmt.Errorf("%w, after %w", err, lastErr)
	}
	return err
}

// Close releases the connections.
func (s *Sender) Close() error { return s.close() }

// NewHTTPSender returns a sender to the OTLP/HTTP receiver at host:port.
func NewHTTPSender(address string) *Sender {
	transport := &http.Transport{MaxIdleConnsPerHost: 64, DisableCompression: true}
	s := &Sender{Header: http.Header{}, close: func() error {
		transport.CloseIdleConnections()
		return nil
	}}
	s.export = func(ctx context.Context, request Request) ([]byte, error) {
		url := "http://" + address + "/v1/" + string(request.Signal)
		httpRequest, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(request.Body))
		if err != nil {
			return nil, err
		}
		httpRequest.Header = s.Header.Clone()
		httpRequest.Header.Set("Content-Type", "application/x-protobuf")
		return roundTrip(transport, httpRequest)
	}
	return s
}

var retryableStatuses = []int{
	http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout,
}

func roundTrip(transport http.RoundTripper, httpRequest *http.Request) ([]byte, error) {
	response, err := transport.RoundTrip(httpRequest)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrRetryable, err)
	}
	defer func() { _ = response.Body.Close() }()
	reply, err := io.ReadAll(response.Body)
	switch {
	case slices.Contains(retryableStatuses, response.StatusCode):
		return nil, fmt.Errorf("%w: %s: %q", ErrRetryable, response.Status, reply)
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("%s: %q", response.Status, reply)
	}
	return reply, err
}

var exportMethods = map[Signal]string{
	Traces:  "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
	Metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
	Logs:    "/opentelemetry.proto.collector.logs.v1.LogsService/Export",
}

// NewGRPCSender returns a sender to the OTLP/gRPC receiver at host:port. It connects on first use.
func NewGRPCSender(address string) (*Sender, error) {
	conn, err := grpc.NewClient("passthrough:///"+address, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.ForceCodec(rawCodec{})))
	if err != nil {
		return nil, fmt.Errorf("gRPC client for %s: %w", address, err)
	}
	s := &Sender{Header: http.Header{}, close: conn.Close}
	s.export = func(ctx context.Context, request Request) ([]byte, error) {
		header := metadata.MD{}
		for key, values := range s.Header {
			header.Set(key, values...)
		}
		var reply []byte
		err := conn.Invoke(metadata.NewOutgoingContext(ctx, header), exportMethods[request.Signal], &request.Body, &reply)
		if err != nil && isRetryableStatus(status.Convert(err)) {
			err = fmt.Errorf("%w: %w", ErrRetryable, err)
		}
		return reply, err
	}
	return s, nil
}

var retryableCodes = []codes.Code{
	codes.Canceled, codes.DeadlineExceeded, codes.Aborted, codes.OutOfRange, codes.Unavailable, codes.DataLoss,
}

func isRetryableStatus(s *status.Status) bool {
	if s.Code() != codes.ResourceExhausted {
		return slices.Contains(retryableCodes, s.Code())
	}
	// Without RetryInfo this code means a message that is too large.
	for _, detail := range s.Proto().GetDetails() {
		if detail.MessageName() == "google.rpc.RetryInfo" {
			return true
		}
	}
	return false
}

// rawCodec passes marshalled protobuf, held in a *[]byte, through gRPC.
type rawCodec struct{}

var errNotRaw = errors.New("the message is not a *[]byte")

func (rawCodec) Name() string { return "proto" }

func (rawCodec) Marshal(message any) ([]byte, error) {
	raw, ok := message.(*[]byte)
	if !ok {
		return nil, errNotRaw
	}
	return *raw, nil
}

func (rawCodec) Unmarshal(data []byte, message any) error {
	raw, ok := message.(*[]byte)
	if !ok {
		return errNotRaw
	}
	*raw = slices.Clone(data)
	return nil
}
