// Package devserver runs a real ClickHouse on loopback for the demo, the tests and the benchmarks.
//
// The server is a clickhouse executable on PATH of at least minVersion or, by default, chDB,
// ClickHouse's embeddable build. On first use, the chDB library is downloaded and
// internal/dev/chdbhost is compiled, both into the user cache directory. chdbhost runs the library
// as `clickhouse local` with its listeners enabled. chDB has no TLS listener, CREATE USER,
// ON CLUSTER or replication. Its database `default` reports the engine Overlay, and stores its
// tables in an underlying Atomic database.
package devserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/typehouse/typehouse/internal/testutil/child"
)

const (
	startTimeout = 2 * time.Minute
	stopTimeout  = time.Minute
	pollInterval = 20 * time.Millisecond
	// portAttempts allows for another process binding an allocated port before the server does.
	portAttempts = 3
)

// Options configures a server. The zero value selects a temporary directory and unused ports.
type Options struct {
	// Dir is the directory for the data, configuration and log. If empty, a temporary directory is
	// used, which is removed by Close or when this process exits.
	Dir string
	// TCPPort and HTTPPort are allocated automatically if 0.
	TCPPort, HTTPPort int
	// ConfigXML is merged into the <clickhouse> element of the server's configuration, for
	// example "<remote_servers>…</remote_servers>".
	ConfigXML string
	// UsersXML is merged into the <clickhouse> element of the users file, for example
	// "<users><ann><password>x</password></ann></users>". The user `default` must retain its
	// empty password and its grants, because the readiness probe and Stop connect as that user.
	UsersXML string
	// Timezone is the server's IANA zone, UTC if empty.
	Timezone string
	// QueryLog and PartLog enable system.query_log and system.part_log.
	QueryLog, PartLog bool
	// Log, if set, receives progress messages for slow steps. The server's output goes to server.log in Dir.
	Log io.Writer
}

// Server is a ClickHouse subprocess that is killed when this process exits. It starts no goroutine.
// Its methods are safe for concurrent use.
type Server struct {
	opts           Options
	addr, httpAddr string
	program        *program // nil for an attached server
	removeDir      func() error

	mu   sync.Mutex
	proc *child.Process
}

var errAttached = errors.New("devserver: an attached server cannot be stopped or restarted")

// Start returns once the server accepts queries. ctx limits startup, not the server's lifetime.
func Start(ctx context.Context, opts Options) (*Server, error) {
	if opts.Log == nil {
		opts.Log = io.Discard
	}
	prog, err := findProgram(ctx, opts.Log)
	if err != nil {
		return nil, err
	}
	s := &Server{program: prog}
	if opts.Dir == "" {
		opts.Dir, s.removeDir, err = child.TempDir("typehouse-clickhouse-")
	} else {
		opts.Dir, err = filepath.Abs(opts.Dir)
	}
	if err != nil {
		return nil, err
	}
	for range portAttempts {
		if err = s.assignPorts(opts); err == nil {
			err = s.startProcess(ctx)
		}
		if !errors.Is(err, ErrPortInUse) {
			break
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// Attach returns a handle to an external server whose user `default` has no password.
func Attach(addr, httpAddr string) *Server {
	return &Server{addr: addr, httpAddr: httpAddr}
}

func (s *Server) assignPorts(opts Options) error {
	for _, port := range []*int{&opts.TCPPort, &opts.HTTPPort} {
		if *port != 0 {
			continue
		}
		var err error
		if *port, err = FindFreePort(); err != nil {
			return err
		}
	}
	s.opts, s.addr, s.httpAddr = opts, FormatLoopbackAddr(opts.TCPPort), FormatLoopbackAddr(opts.HTTPPort)
	return nil
}

// startProcess requires that no process is running, and that s.mu is held or s is not yet shared.
func (s *Server) startProcess(ctx context.Context) error {
	if err := errors.Join(CheckPort(s.opts.TCPPort), CheckPort(s.opts.HTTPPort)); err != nil {
		return err
	}
	configFile, err := writeConfig(s.opts)
	if err != nil {
		return err
	}
	proc, err := child.Start(s.program.buildCommand(s.opts, configFile), filepath.Join(s.opts.Dir, "server.log"))
	if err != nil {
		return fmt.Errorf("start ClickHouse: %w", err)
	}
	if err := s.waitUntilReady(ctx, proc); err != nil {
		proc.Kill()
		output := proc.Output()
		if strings.Contains(output, "Address already in use") {
			err = ErrPortInUse
		}
		return fmt.Errorf("start ClickHouse: %w\n%s", err, output)
	}
	s.proc = proc
	return nil
}

func (s *Server) waitUntilReady(ctx context.Context, proc *child.Process) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	// The ID distinguishes this server from another that bound the port first.
	probeQuery := "SELECT getMacro('devserver')"
	if s.program.isEmbedded() {
		probeQuery += " FROM system.processes WHERE " + keepAlivePredicate
	}
	for !proc.Wait(pollInterval) {
		serverID, err := s.Query(ctx, probeQuery)
		if err == nil && serverID == computeServerID(s.opts) {
			return nil
		}
		if ctx.Err() != nil {
			return errors.Join(ctx.Err(), err)
		}
	}
	return errors.New("the server exited")
}

// Addr returns the host:port of the native protocol.
func (s *Server) Addr() string { return s.addr }

// HTTPAddr returns the host:port of the HTTP interface.
func (s *Server) HTTPAddr() string { return s.httpAddr }

// PID returns the server's process ID, or 0 if it is not running.
func (s *Server) PID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proc == nil || s.proc.Exited() {
		return 0
	}
	return s.proc.PID()
}

// Without keep-alives no goroutine outlives a query, which goroutine-leak checks rely on.
var httpClient = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// Query runs one statement over HTTP and returns its trimmed output, tab-separated by default.
func (s *Server) Query(ctx context.Context, sql string) (string, error) {
	// Server-side buffering turns a failure partway through the result into an HTTP error status.
	url := "http://" + s.httpAddr + "/?wait_end_of_query=1"
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(sql))
	if err != nil {
		return "", err
	}
	resp, err := httpClient.Do(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(string(body))
	if resp.StatusCode != http.StatusOK {
		return "", errors.New(text)
	}
	return text, nil
}

// Stop shuts the server down gracefully and preserves its data. Running queries have five seconds to
// finish. It is a no-op on a stopped server.
func (s *Server) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stopLocked()
}

func (s *Server) stopLocked() error {
	if s.program == nil {
		return errAttached
	}
	if s.proc == nil || s.proc.Exited() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
	defer cancel()
	var err error
	if s.program.isEmbedded() {
		// chDB has no graceful shutdown on a signal. The response may be lost during shutdown, so only
		// the process exit indicates success.
		_, err = s.Query(ctx, "KILL QUERY WHERE "+keepAlivePredicate+" ASYNC")
	} else {
		s.proc.Signal(syscall.SIGTERM)
	}
	if s.proc.Wait(stopTimeout) {
		return nil
	}
	s.proc.Kill()
	return errors.Join(fmt.Errorf("ClickHouse did not stop within %s and was killed", stopTimeout), err)
}

// Kill simulates a crash with SIGKILL and preserves the data.
func (s *Server) Kill() error {
	if s.program == nil {
		return errAttached
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.proc != nil {
		s.proc.Kill()
	}
	return nil
}

// Restart stops the server if it is running, then starts it with the same ports and data.
func (s *Server) Restart(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := s.stopLocked(); err != nil {
		return err
	}
	return s.startProcess(ctx)
}

// Close kills the server and removes its data if that is temporary.
func (s *Server) Close() error {
	if err := s.Kill(); err != nil || s.removeDir == nil {
		return err
	}
	return s.removeDir()
}
