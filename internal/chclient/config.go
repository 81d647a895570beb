// Package chclient has what every component needs to talk to ClickHouse: the
// connection keys, both drivers, the pinned settings and the error classifier.
package chclient

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	_ "time/tzdata" // both drivers load the server's time zone

	"github.com/ClickHouse/clickhouse-go/v2"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configtls"
)

// Config has the connection keys.
type Config struct {
	// Endpoint is host:port, or a DSN with one or more hosts. The schemes http and
	// https select HTTP. It is opaque because a DSN can hold a password. Required.
	Endpoint configopaque.String `mapstructure:"endpoint"`
	// Database defaults to the DSN's, and then to "default".
	Database string `mapstructure:"database"`
	// Username and Password default to the DSN's.
	Username string              `mapstructure:"username"`
	Password configopaque.String `mapstructure:"password"`
	// TLS is used if any of its keys is set, or the DSN has secure=true.
	TLS configtls.ClientConfig `mapstructure:"tls"`
	// Compress is lz4, zstd or none, and over HTTP also gzip, deflate or br.
	// It defaults to none on loopback, else lz4.
	Compress string `mapstructure:"compress"`
	// ConnectionParams are added to the DSN's query.
	ConnectionParams map[string]configopaque.String `mapstructure:"connection_params"`
}

// Target is a resolved Config.
type Target struct {
	Addresses []string
	Database  string
	// options never name a database, which may not exist yet.
	options clickhouse.Options
}

// IsHTTP reports whether the endpoint starts with http:// or https://.
func (t Target) IsHTTP() bool { return t.options.Protocol == clickhouse.HTTP }

// Validate reads no file and opens no connection.
func (c *Config) Validate() error {
	_, err := c.parse()
	return err
}

// DatabaseName returns the database that a valid Config selects.
func (c *Config) DatabaseName() string {
	t, _ := c.parse()
	return t.Database
}

// Destination identifies the addresses and the database that a valid Config selects. It has no credentials.
func (c *Config) Destination() string {
	t, _ := c.parse()
	addresses := slices.Sorted(slices.Values(t.Addresses))
	return strings.ToLower(strings.Join(addresses, ",")) + t.options.HttpUrlPath + "/" + t.Database
}

func (c *Config) parse() (Target, error) {
	options, err := parseEndpoint(string(c.Endpoint), c.ConnectionParams)
	if err != nil {
		return Target{}, err
	}
	if c.TLS.Insecure && options.TLS != nil {
		return Target{}, errors.New("tls::insecure turns TLS off, but the endpoint has https:// or secure=true: remove one")
	}
	if options.Protocol == clickhouse.HTTP && options.TLS == nil && c.isTLSConfigured() {
		return Target{}, errors.New("tls is set, but the endpoint starts with http://: use https://, or remove tls")
	}
	if err := completeAddresses(options.Addr, options.Protocol, options.TLS != nil || c.isTLSConfigured()); err != nil {
		return Target{}, err
	}
	if err := c.resolveCompression(options); err != nil {
		return Target{}, err
	}
	database := c.Database
	if database == "" || database == "default" {
		database = cmp.Or(options.Auth.Database, "default")
	}
	options.Auth = clickhouse.Auth{
		Username: cmp.Or(c.Username, options.Auth.Username, "default"),
		Password: cmp.Or(string(c.Password), options.Auth.Password),
	}
	if options.Protocol == clickhouse.Native {
		options.HttpUrlPath = ""
	}
	return Target{Addresses: options.Addr, Database: database, options: *options}, nil
}

func (c *Config) isTLSConfigured() bool { return !c.TLS.Insecure && !reflect.ValueOf(c.TLS).IsZero() }

func (c *Config) resolveCompression(options *clickhouse.Options) error {
	method := clickhouse.CompressionLZ4
	switch strings.ToLower(c.Compress) {
	case "":
		if areAllLoopback(options.Addr) {
			method = clickhouse.CompressionNone
		}
	case "lz4", "true":
	case "zstd":
		method = clickhouse.CompressionZSTD
	case "none", "false":
		method = clickhouse.CompressionNone
	case "gzip":
		method = clickhouse.CompressionGZIP
	case "deflate":
		method = clickhouse.CompressionDeflate
	case "br":
		method = clickhouse.CompressionBrotli
	default:
		return fmt.Errorf("compress: %q is not one of lz4, zstd, none, gzip, deflate and br", c.Compress)
	}
	if options.Compression == nil {
		options.Compression = &clickhouse.Compression{Method: method}
	}
	if _, ok := compressions[options.Compression.Method]; !ok && options.Protocol == clickhouse.Native {
		return fmt.Errorf("compress: %s requires an http:// or https:// endpoint; the native protocol supports lz4, zstd and none", options.Compression.Method)
	}
	return nil
}

// Resolve loads the TLS files. It opens no connection.
func (c *Config) Resolve(ctx context.Context) (Target, error) {
	t, err := c.parse()
	if err != nil || !c.isTLSConfigured() {
		return t, err
	}
	loaded, err := c.TLS.LoadTLSConfig(ctx)
	if err != nil {
		return Target{}, fmt.Errorf("tls: %w", err)
	}
	fromDSN := cmp.Or(t.options.TLS, &tls.Config{})
	loaded.ServerName = cmp.Or(loaded.ServerName, fromDSN.ServerName)
	loaded.InsecureSkipVerify = loaded.InsecureSkipVerify || fromDSN.InsecureSkipVerify
	t.options.TLS = loaded
	return t, nil
}
