package chclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"time"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

const (
	dialTimeout = 5 * time.Second
	// handshakeTimeout is long enough for an idle ClickHouse Cloud service to resume.
	handshakeTimeout = 30 * time.Second
)

var compressions = map[clickhouse.CompressionMethod]ch.Compression{
	clickhouse.CompressionNone:  ch.CompressionDisabled,
	clickhouse.CompressionLZ4:   ch.CompressionLZ4,
	clickhouse.CompressionLZ4HC: ch.CompressionLZ4HC,
	clickhouse.CompressionZSTD:  ch.CompressionZSTD,
}

// WithAddress returns the same target with one address.
func (t Target) WithAddress(address string) Target {
	t.Addresses = []string{address}
	return t
}

// Open returns a clickhouse-go pool that tries the addresses in order. It dials
// on first use. Its queries must name the database, and are bounded by their
// contexts. When lifetime ends its sockets close, which also ends a stalled query.
// Every statement carries the pinned settings. Add others with WithSettings: the
// pool discards those of clickhouse.WithSettings.
func (t Target) Open(lifetime context.Context) (driver.Conn, error) {
	options := t.options
	options.Addr = t.Addresses
	options.DialTimeout = cmp.Or(options.DialTimeout, handshakeTimeout)
	options.ReadTimeout = cmp.Or(options.ReadTimeout, 24*time.Hour)
	options.MaxOpenConns = cmp.Or(options.MaxOpenConns, 32)
	options.DialContext = func(ctx context.Context, address string) (net.Conn, error) {
		var dialer ch.Dialer = t.newDialer()
		if options.TLS != nil && !t.IsHTTP() {
			dialer = &tls.Dialer{NetDialer: t.newDialer(), Config: options.TLS}
		}
		conn, err := dialer.DialContext(ctx, "tcp", address)
		if err != nil {
			return nil, err
		}
		return lifetimeConn{conn, context.AfterFunc(lifetime, func() { _ = conn.Close() })}, nil
	}
	if t.IsHTTP() {
		t.routeThroughHTTPClient(&options)
	}
	pool, err := clickhouse.Open(&options)
	if err != nil {
		return nil, err
	}
	return &pinnedPool{Conn: pool}, nil
}

// WithoutDeadline hides a deadline from clickhouse-go, which would send it as a setting
// that a read-only user may not change. The context still ends on time.
func WithoutDeadline(ctx context.Context) context.Context { return noDeadlineContext{ctx} }

type noDeadlineContext struct{ context.Context }

func (noDeadlineContext) Deadline() (time.Time, bool) { return time.Time{}, false }

func (t Target) newDialer() *net.Dialer {
	return &net.Dialer{Timeout: cmp.Or(t.options.DialTimeout, dialTimeout)}
}

type lifetimeConn struct {
	net.Conn
	stopWatching func() bool
}

func (c lifetimeConn) Close() error {
	c.stopWatching()
	return c.Conn.Close()
}

// NativeOptions returns ch-go's options for the first address.
func (t Target) NativeOptions() ch.Options {
	options := ch.Options{
		Address:          t.Addresses[0],
		Database:         t.Database,
		User:             t.options.Auth.Username,
		Password:         t.options.Auth.Password,
		TLS:              t.options.TLS,
		Compression:      compressions[t.options.Compression.Method],
		ClientName:       "typehouse",
		Dialer:           t.newDialer(),
		ReadTimeout:      handshakeTimeout,
		HandshakeTimeout: handshakeTimeout,
	}
	for key, value := range t.options.Settings {
		options.Settings = append(options.Settings, ch.Setting{Key: key, Value: fmt.Sprint(value), Important: true})
	}
	return options
}
