package faultproxy

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ClickHouse/ch-go/proto"
)

const chunkSize = 64 << 10

// errFault terminates a session when a fault is injected.
var errFault = errors.New("injected fault")

type halfCloser interface {
	net.Conn
	CloseWrite() error
}

// session is a client connection and the corresponding server connection.
//
// The protocol is synchronous: a client sends a query only after the complete reply to the previous
// one. A pendingFault stored before its query is forwarded therefore applies to the server's next byte.
type session struct {
	proxy  *Proxy
	target string
	isHTTP bool
	ctx    context.Context
	cancel context.CancelFunc
	client halfCloser
	server net.Conn

	pendingFault atomic.Pointer[pendingFault]
	truncateNext atomic.Bool // set if the client's next bytes are INSERT data to truncate
}

// pendingFault is a fault to inject at a specific packet of the server's reply.
type pendingFault struct {
	rule       *rule
	revision   int
	compressed bool
}

func (s *session) serve(client net.Conn) {
	defer s.cancel()
	context.AfterFunc(s.ctx, func() { client.Close() })
	s.client = client.(halfCloser)
	if s.proxy.tls != nil {
		s.client = tls.Server(client, s.proxy.tls)
	}
	if s.isHTTP {
		s.serveHTTP()
		return
	}
	var err error
	if s.server, err = new(net.Dialer).DialContext(s.ctx, "tcp", s.target); err != nil {
		return
	}
	context.AfterFunc(s.ctx, func() { s.server.Close() })

	var forwarders sync.WaitGroup
	for _, forward := range []func() error{s.forwardRequests, s.forwardReplies} {
		forwarders.Go(func() {
			_ = forward() // an error in either direction terminates the session
			s.cancel()
		})
	}
	forwarders.Wait()
	if unused := s.pendingFault.Swap(nil); unused != nil {
		s.proxy.releaseRule(unused.rule)
	}
}

func (s *session) forwardRequests() error {
	buf := make([]byte, chunkSize)
	for revision := 0; ; {
		n, err := s.client.Read(buf)
		if err != nil {
			return err
		}
		chunk := buf[:n]
		if revision == 0 {
			revision = parseHelloRevision(chunk)
		}
		if s.truncateNext.Load() {
			s.proxy.recordFault(faultTruncate)
			return errors.Join(errFault, s.writeThrottled(s.server, chunk[:n/2]))
		}
		if query, ok := findInsert(chunk); ok {
			if chunk, err = query.readRemainder(chunk, s.client); err != nil {
				return err
			}
			if err := s.handleInsert(string(chunk[query.start:query.end]), pendingFault{revision: revision, compressed: query.compressed}); err != nil {
				return err
			}
		}
		if err := s.writeThrottled(s.server, chunk); err != nil {
			return err
		}
	}
}

// handleInsert returns an error if the INSERT must not be forwarded to the server.
func (s *session) handleInsert(query string, pending pendingFault) error {
	if pending.rule = s.proxy.claimRule(query); pending.rule == nil {
		return nil
	}
	switch pending.rule.fault {
	case faultFail:
		s.proxy.recordFault(faultFail)
		return errFault
	case faultReject:
		s.proxy.recordFault(faultReject)
		var packet proto.Buffer
		proto.ServerCodeException.Encode(&packet)
		pending.rule.exception.EncodeAware(&packet, pending.revision)
		err := errors.Join(s.writeThrottled(s.client, packet.Buf), s.client.CloseWrite())
		// Closing with input unread would reset the connection and could lose the exception.
		_, _ = io.Copy(io.Discard, s.client)
		return errors.Join(errFault, err)
	default:
		s.pendingFault.Store(&pending)
		return nil
	}
}

func (s *session) forwardReplies() error {
	replies := bufio.NewReaderSize(s.server, chunkSize)
	buf := make([]byte, chunkSize)
	for {
		if _, err := replies.Peek(1); err != nil {
			return err
		}
		if pending := s.pendingFault.Swap(nil); pending != nil {
			if err := s.forwardInsertReply(replies, pending); err != nil {
				return err
			}
			continue
		}
		n, err := replies.Read(buf)
		if err == nil {
			err = s.writeThrottled(s.client, buf[:n])
		}
		if err != nil {
			return err
		}
	}
}

// forwardInsertReply forwards the reply to an INSERT packet by packet, until the fault is injected.
func (s *session) forwardInsertReply(replies io.ByteReader, p *pendingFault) error {
	packets := newPacketReader(replies, p.revision, p.compressed)
	for {
		code, packet, err := packets.readPacket()
		switch fault := p.rule.fault; {
		case err != nil:
			if !packets.closed {
				s.proxy.t.Errorf("faultproxy: decode the server's reply: %v", err)
			}
			s.proxy.releaseRule(p.rule)
			return err
		case code == proto.ServerCodeData && fault == faultTruncate:
			// This is the table's header, for which the client waits before it sends data.
			s.truncateNext.Store(true)
			return s.writeThrottled(s.client, packet)
		case code == proto.ServerCodeEndOfStream && fault == faultDrop:
			s.proxy.recordFault(faultDrop)
			return errFault
		case code == proto.ServerCodeEndOfStream && fault == faultStall:
			s.proxy.recordFault(faultStall)
			err := s.writeThrottled(s.client, []byte{byte(proto.ServerCodeProgress)})
			<-s.ctx.Done()
			return errors.Join(errFault, err)
		case code == proto.ServerCodeEndOfStream, code == proto.ServerCodeException:
			s.proxy.releaseRule(p.rule)
			return s.writeThrottled(s.client, packet)
		}
		if err := s.writeThrottled(s.client, packet); err != nil {
			s.proxy.releaseRule(p.rule)
			return err
		}
	}
}

func (s *session) writeThrottled(destination net.Conn, data []byte) error {
	for len(data) > 0 {
		n, delay := s.proxy.reserveBandwidth(len(data))
		if delay > 0 {
			select {
			case <-time.After(delay):
			case <-s.ctx.Done():
				return s.ctx.Err()
			}
		}
		if _, err := destination.Write(data[:n]); err != nil {
			return err
		}
		data = data[n:]
	}
	return nil
}
