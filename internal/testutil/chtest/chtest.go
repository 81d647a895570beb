// Package chtest provides a real ClickHouse server to tests. It needs no TestMain and leaks no
// goroutine. If no server can be started, the test fails.
package chtest

import (
	"context"
	"crypto/rand"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// These environment variables, both host:port, specify an external server for SharedServer. Its user
// `default` must have no password. Start always starts a dedicated server.
const (
	TCPEnv  = "TYPEHOUSE_TEST_CLICKHOUSE_TCP"
	HTTPEnv = "TYPEHOUSE_TEST_CLICKHOUSE_HTTP"
)

const queryTimeout = 2 * time.Minute

// Server is a ClickHouse server whose query helpers fail the test on an error.
type Server struct {
	*devserver.Server
}

// sharedServer is nil until the first call to SharedServer.
var sharedServer atomic.Pointer[Server]

var startShared = sync.OnceValues(func() (*devserver.Server, error) {
	addr, httpAddr := os.Getenv(TCPEnv), os.Getenv(HTTPEnv)
	switch {
	case addr == "" && httpAddr == "":
		return devserver.Start(context.Background(), devserver.Options{QueryLog: true, Log: os.Stderr})
	case addr == "" || httpAddr == "":
		return nil, errors.New("set both " + TCPEnv + " and " + HTTPEnv + ", or neither")
	default:
		return devserver.Attach(addr, httpAddr), nil
	}
})

// SharedServer returns the server that all tests in this binary share, with system.query_log enabled.
// Each test must use a database from NewDatabaseName and must not stop the server. When the binary
// exits, the server is killed and its data is removed.
func SharedServer(t testing.TB) *Server {
	t.Helper()
	server, err := startShared()
	require.NoError(t, err)
	sharedServer.CompareAndSwap(nil, &Server{server})
	return sharedServer.Load()
}

// Start returns a dedicated server that the test may stop, kill and restart. Test cleanup closes it.
func Start(t testing.TB, opts devserver.Options) *Server {
	t.Helper()
	server, err := devserver.Start(t.Context(), opts)
	require.NoError(t, err)
	dedicatedServers.Store(server, true)
	t.Cleanup(func() {
		dedicatedServers.Delete(server)
		require.NoError(t, server.Close())
	})
	return &Server{server}
}

// NewDatabaseName returns a unique name that needs no quoting. It does not create the database, but
// drops it from the shared server when the test ends.
func NewDatabaseName(t testing.TB) string {
	name := "test_" + strings.ToLower(rand.Text()[:12])
	t.Cleanup(func() {
		if server := sharedServer.Load(); server != nil {
			// A killed collector's last CREATE can still be running, which fails the first attempt.
			_, _ = server.Query(context.Background(), "DROP DATABASE IF EXISTS "+name)
			server.Exec(t, "DROP DATABASE IF EXISTS "+name)
		}
	})
	return name
}

// FindFreePort returns a currently unused loopback port. It never returns the same port twice.
func FindFreePort(t testing.TB) int {
	t.Helper()
	port, err := devserver.FindFreePort()
	require.NoError(t, err)
	return port
}

// Exec runs one statement.
func (s *Server) Exec(t testing.TB, sql string) {
	t.Helper()
	s.QueryText(t, sql)
}

// QueryText returns a query's result as trimmed tab-separated text.
func (s *Server) QueryText(t testing.TB, sql string) string {
	t.Helper()
	// t.Context is already canceled when cleanup functions run.
	ctx, cancel := context.WithTimeout(context.Background(), queryTimeout)
	defer cancel()
	text, err := s.Query(ctx, sql)
	require.NoError(t, err, sql)
	return text
}

// QueryInt returns the result of a query that selects one integer.
func (s *Server) QueryInt(t testing.TB, sql string) int {
	t.Helper()
	n, err := strconv.Atoi(s.QueryText(t, sql))
	require.NoError(t, err, sql)
	return n
}
