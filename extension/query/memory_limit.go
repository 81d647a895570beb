package query

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/typehouse/typehouse/internal/query/memory"
)

// writeStallTimeout is how long one write to a client may block while another request waits for memory.
const writeStallTimeout = 5 * time.Second

var errWriteStalled = errors.New("the client is not reading the response, and other requests are waiting for limits::max_memory_mib")

// requestState is the state that a request's middleware shares with executeRead.
type requestState struct {
	reservation *memory.Reservation
	// resultRecorders record the successful reads once the response is encoded, or has failed to encode.
	resultRecorders []func(error)
}

type requestStateKey struct{}

// startRequest returns a context for executeRead. The caller must call recordResults, and release the reservation.
func (s *service) startRequest(ctx context.Context) (context.Context, *requestState) {
	state := &requestState{reservation: s.memoryPool.NewReservation()}
	return context.WithValue(ctx, requestStateKey{}, state), state
}

func (state *requestState) recordResults(err error) {
	for _, record := range state.resultRecorders {
		record(err)
	}
	state.resultRecorders = nil
}

// limitHTTPMemory buffers the response of next. Once next has returned, the rows that it read are
// unreachable, so the request reserves only the part of the buffer that is not yet sent.
func (s *service) limitHTTPMemory(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		ctx, state := s.startRequest(r.Context())
		defer state.reservation.Release()
		encodeCtx, cancel := context.WithTimeout(ctx, s.config.Limits.Timeout)
		defer cancel()
		buffer := &responseBuffer{header: w.Header(), reserve: func(byteCount int) error {
			if err := encodeCtx.Err(); err != nil {
				return s.toAPIError(err)
			}
			if err := state.reservation.Grow(encodeCtx, byteCount); err != nil {
				return s.toAPIError(err)
			}
			return nil
		}}
		next.ServeHTTP(buffer, r.WithContext(ctx))
		state.recordResults(buffer.err)
		if buffer.err != nil {
			state.reservation.Release()
			w.Header().Del("Content-Encoding")
			w.Header().Del("Content-Length")
			if apiErr, ok := errors.AsType[*apiError](buffer.err); ok && strings.HasPrefix(r.URL.Path, prometheusPathPrefix) {
				writePrometheusError(w, apiErr)
			} else {
				writeError(w, buffer.err)
			}
			return
		}
		s.sendResponse(w, buffer, state.reservation)
	})
}

// sendResponse releases each chunk of buffer after it is written.
func (s *service) sendResponse(w http.ResponseWriter, buffer *responseBuffer, reservation *memory.Reservation) {
	buffer.copyHeaderTo(w)
	for i, chunk := range buffer.chunks {
		reservation.ShrinkTo((len(buffer.chunks) - i) * responseChunkBytes)
		buffer.chunks[i] = nil
		result := startWrite(func() error {
			_, err := w.Write(chunk)
			return err
		})
		err := s.waitForWrite(result)
		if errors.Is(err, errWriteStalled) {
			// An expired deadline fails the write. SetWriteDeadline fails only if the connection is closed.
			_ = http.NewResponseController(w).SetWriteDeadline(time.Now())
			err = <-result
		}
		if err != nil {
			return
		}
	}
}

// limitGRPCMemory is a stream interceptor that holds a call's reservation until its last message is sent.
func (s *service) limitGRPCMemory(server any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, state := s.startRequest(stream.Context())
	defer state.reservation.Release()
	defer state.recordResults(nil)
	return handler(server, &limitedStream{stream, ctx, s})
}

type limitedStream struct {
	grpc.ServerStream
	ctx     context.Context
	service *service
}

func (l *limitedStream) Context() context.Context { return l.ctx }

// SendMsg abandons a stalled write, which gRPC cancels when the handler returns.
func (l *limitedStream) SendMsg(message any) error {
	err := l.service.waitForWrite(startWrite(func() error { return l.ServerStream.SendMsg(message) }))
	if errors.Is(err, errWriteStalled) {
		return status.Error(codes.ResourceExhausted, err.Error())
	}
	return err
}

func startWrite(write func() error) <-chan error {
	result := make(chan error, 1)
	go func() { result <- write() }()
	return result
}

// waitForWrite returns the result of a write, or errWriteStalled while the write is still blocked.
func (s *service) waitForWrite(result <-chan error) error {
	timer := time.NewTimer(writeStallTimeout)
	defer timer.Stop()
	for {
		select {
		case err := <-result:
			return err
		case <-timer.C:
			if s.memoryPool.HasWaiters() {
				return errWriteStalled
			}
			timer.Reset(writeStallTimeout / 10)
		}
	}
}
