package query

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/config/configgrpc"
	"go.opentelemetry.io/collector/config/confighttp"
	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/typehouse/typehouse/internal/query/memory"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// drainTimeout is the maximum time that shutdown waits for in-flight requests.
const drainTimeout = 5 * time.Second

// service implements the extension. It connects to ClickHouse lazily, so it can start
// before the server is reachable or the schema exists.
type service struct {
	config       *Config
	telemetry    component.TelemetrySettings
	queryMetrics *queryMetrics

	conn             driver.Conn
	cancelConnCtx    context.CancelFunc
	reader           *reader.Reader
	readSemaphore    *semaphore.Weighted
	memoryPool       *memory.Pool
	httpServer       *http.Server
	grpcServer       *grpc.Server
	serverGoroutines sync.WaitGroup
}

func (s *service) Start(ctx context.Context, host component.Host) error {
	target, err := s.config.ClickHouse.Resolve(ctx)
	if err != nil {
		return fmt.Errorf("clickhouse: %w", err)
	}
	var connCtx context.Context
	connCtx, s.cancelConnCtx = context.WithCancel(context.Background())
	if s.conn, err = target.Open(connCtx); err != nil {
		return fmt.Errorf("clickhouse: %w", err)
	}
	s.reader = reader.New(s.conn, target.Database)
	s.readSemaphore = semaphore.NewWeighted(int64(s.config.Limits.MaxConcurrent))
	s.memoryPool = memory.NewPool(s.config.Limits.resolveMaxMemoryMiB() << 20)

	mux := http.NewServeMux()
	s.registerRoutes(mux)
	s.registerJaegerRoutes(mux)
	if err := s.queryMetrics.start(target, mux); err != nil {
		return fmt.Errorf("query_metrics: %w", err)
	}
	s.registerPrometheusRoutes(mux)
	if err := s.startHTTP(ctx, host, mux); err != nil {
		return fmt.Errorf("http: %w", err)
	}
	if err := s.startGRPC(ctx, host); err != nil {
		return fmt.Errorf("grpc: %w", err)
	}
	return nil
}

func (s *service) startHTTP(ctx context.Context, host component.Host, mux *http.ServeMux) error {
	config := s.config.HTTP
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, pattern := mux.Handler(r); pattern == "" {
			w = muxErrorWriter{w}
		}
		mux.ServeHTTP(w, r.WithContext(s.config.withCaller(r.Context(), config.Auth.HasValue())))
	})
	server, err := config.ToServer(ctx, host.GetExtensions(), s.telemetry, s.limitHTTPMemory(handler), confighttp.WithErrorHandler(writeServerError))
	if err != nil {
		return err
	}
	listener, err := config.ToListener(ctx)
	if err != nil {
		return err
	}
	server.Handler = s.config.checkHost(listener.Addr(), server.Handler)
	s.httpServer = server
	s.startServing(host, func() error { return server.Serve(listener) })
	return nil
}

func (s *service) startGRPC(ctx context.Context, host component.Host) error {
	if !s.config.GRPC.HasValue() {
		return nil
	}
	config := s.config.GRPC.Get()
	server, err := config.ToServer(ctx, host.GetExtensions(), s.telemetry, configgrpc.WithGrpcServerOption(grpc.ChainStreamInterceptor(s.limitGRPCMemory)))
	if err != nil {
		return err
	}
	listener, err := config.NetAddr.Listen(ctx)
	if err != nil {
		return err
	}
	s.registerJaegerServices(server)
	s.grpcServer = server
	s.startServing(host, func() error { return server.Serve(listener) })
	return nil
}

func (s *service) startServing(host component.Host, run func() error) {
	s.serverGoroutines.Go(func() {
		if err := run(); err != nil && !errors.Is(err, http.ErrServerClosed) && !errors.Is(err, grpc.ErrServerStopped) {
			componentstatus.ReportStatus(host, componentstatus.NewFatalErrorEvent(err))
		}
	})
}

// Dependencies makes the Collector start the authenticators first.
func (s *service) Dependencies() []component.ID {
	var ids []component.ID
	if auth := s.config.HTTP.Auth; auth.HasValue() {
		ids = append(ids, auth.Get().Config.AuthenticatorID)
	}
	if s.config.GRPC.HasValue() && s.config.GRPC.Get().Auth.HasValue() {
		ids = append(ids, s.config.GRPC.Get().Auth.Get().AuthenticatorID)
	}
	return ids
}

// Shutdown is safe to call if Start failed or was never called.
func (s *service) Shutdown(ctx context.Context) error {
	s.stopServers(ctx)
	err := s.queryMetrics.stop(ctx)
	if s.cancelConnCtx != nil {
		defer s.cancelConnCtx()
	}
	if s.conn != nil {
		err = errors.Join(err, s.conn.Close())
	}
	return err
}

func (s *service) stopServers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, drainTimeout)
	defer cancel()
	if s.grpcServer != nil {
		defer context.AfterFunc(ctx, s.grpcServer.Stop)()
		s.serverGoroutines.Go(s.grpcServer.GracefulStop)
	}
	if s.httpServer != nil && s.httpServer.Shutdown(ctx) != nil {
		_ = s.httpServer.Close() // Close only reports listener errors, and Shutdown already closed the listener
	}
	s.serverGoroutines.Wait()
}
