// Package faultproxy is a TCP proxy for tests that injects faults into ClickHouse's native protocol or HTTP.
//
// It parses enough of the protocol to identify an INSERT and the server's acknowledgment, so each
// fault occurs at a deterministic point. It counts only the faults that were injected: a test
// should assert on Counts, or it may pass without exercising any fault.
package faultproxy

import (
	"context"
	"crypto/tls"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// Proxy forwards connections to one server until its test ends. Its methods are safe for
// concurrent use.
type Proxy struct {
	t       testing.TB
	addr    string
	tls     *tls.Config
	caPEM   []byte
	workers sync.WaitGroup

	mu             sync.Mutex
	target         string
	isHTTP         bool
	listener       net.Listener // nil after StopListening
	sessions       map[*session]struct{}
	rules          []*rule
	injector       *randomInjector
	counts         Counts
	bytesPerSecond int       // 0 is unlimited
	nextSendTime   time.Time // when the bandwidth reserved so far is used up
}

// Counts holds the proxy's cumulative counters.
type Counts struct {
	Connections       int // accepted
	Inserts           int // received from clients, with or without a fault
	ClosedConnections int // closed by CloseConnections or StopListening
	Dropped           int
	Stalled           int
	Failed            int
	Rejected          int
	Truncated         int
}

// Start returns a proxy to the native port at target (host:port).
func Start(t testing.TB, target string) *Proxy {
	t.Helper()
	return startProxy(&Proxy{t: t, target: target})
}

// StartTLS is like Start, but with a TLS listener. Its certificate is valid for 127.0.0.1 and
// localhost, and signed by a new CA that CAPEM and CAFile return.
func StartTLS(t testing.TB, target string) *Proxy {
	t.Helper()
	cert, caPEM := newCertificate(t)
	return startProxy(&Proxy{t: t, target: target, caPEM: caPEM, tls: &tls.Config{Certificates: []tls.Certificate{cert}}})
}

// StartHTTP returns a proxy to the HTTP port at target (host:port).
func StartHTTP(t testing.TB, target string) *Proxy {
	t.Helper()
	p := Start(t, target)
	p.SwitchToHTTP(target)
	return p
}

// StartHTTPS is like StartHTTP, with the listener of StartTLS.
func StartHTTPS(t testing.TB, target string) *Proxy {
	t.Helper()
	p := StartTLS(t, target)
	p.SwitchToHTTP(target)
	return p
}

// SwitchToHTTP forwards new connections to the HTTP port at target.
func (p *Proxy) SwitchToHTTP(target string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.target, p.isHTTP = target, true
}

func startProxy(p *Proxy) *Proxy {
	port, err := devserver.FindFreePort()
	require.NoError(p.t, err)
	p.addr, p.sessions = devserver.FormatLoopbackAddr(port), map[*session]struct{}{}
	p.StartListening()
	p.t.Cleanup(func() {
		p.StopListening()
		p.workers.Wait()
	})
	return p
}

// Addr returns the host:port that clients dial. StopListening and StartListening do not change it.
func (p *Proxy) Addr() string { return p.addr }

// Counts returns a snapshot of the counters. A fault is counted before the client can observe it.
func (p *Proxy) Counts() Counts {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.counts
}

// CloseConnections closes every open connection. New ones are still accepted.
func (p *Proxy) CloseConnections() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closeSessionsLocked()
}

func (p *Proxy) closeSessionsLocked() {
	p.counts.ClosedConnections += len(p.sessions)
	for s := range p.sessions {
		s.cancel()
	}
	clear(p.sessions)
}

// StopListening closes every connection and refuses new ones until StartListening.
func (p *Proxy) StopListening() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		p.listener.Close()
		p.listener = nil
	}
	p.closeSessionsLocked()
}

// StartListening accepts connections again.
func (p *Proxy) StartListening() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.listener != nil {
		return
	}
	listener, err := net.Listen("tcp", p.addr)
	if err != nil {
		p.t.Errorf("faultproxy: %v", err) // not Fatal: the soak test calls this outside the test goroutine
		return
	}
	p.listener = listener
	p.workers.Go(func() { p.acceptConnections(listener) })
}

func (p *Proxy) acceptConnections(listener net.Listener) {
	for {
		client, err := listener.Accept()
		if err != nil {
			return
		}
		ctx, cancel := context.WithCancel(context.Background())
		p.mu.Lock()
		s := &session{proxy: p, target: p.target, isHTTP: p.isHTTP, ctx: ctx, cancel: cancel}
		if p.listener == listener {
			p.sessions[s] = struct{}{}
			p.counts.Connections++
		} else {
			s.cancel() // accepted concurrently with StopListening
		}
		p.mu.Unlock()
		p.workers.Go(func() {
			s.serve(client)
			p.mu.Lock()
			defer p.mu.Unlock()
			delete(p.sessions, s)
		})
	}
}

// Throttle limits the combined bandwidth of all connections in both directions. 0 removes the limit.
func (p *Proxy) Throttle(bytesPerSecond int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.bytesPerSecond, p.nextSendTime = bytesPerSecond, time.Time{}
}

// reserveBandwidth returns how many of n bytes may be sent next, and the delay before sending them.
func (p *Proxy) reserveBandwidth(n int) (int, time.Duration) {
	const slicesPerSecond = 50
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bytesPerSecond == 0 {
		return n, 0
	}
	n = min(n, max(1, p.bytesPerSecond/slicesPerSecond))
	if now := time.Now(); p.nextSendTime.Before(now) {
		p.nextSendTime = now
	}
	p.nextSendTime = p.nextSendTime.Add(time.Duration(n) * time.Second / time.Duration(p.bytesPerSecond))
	return n, time.Until(p.nextSendTime)
}
