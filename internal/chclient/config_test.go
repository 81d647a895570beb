package chclient

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"
)

func formatTarget(t Target) string {
	o := t.options
	return fmt.Sprintf("%v %s %s:%s tls=%t %s", t.Addresses, t.Database, o.Auth.Username, o.Auth.Password, o.TLS != nil, o.Compression.Method)
}

func TestEndpoints(t *testing.T) {
	for endpoint, expected := range map[configopaque.String]string{
		"localhost:9000":           "[localhost:9000] default default: tls=false none",
		" TCP://db.example:9001\n": "[db.example:9001] default default: tls=false lz4",
		"[::1]":                    "[[::1]:9000] default default: tls=false none",
		"clickhouse://u:p@a:9440, b/otel?secure=true":                      "[a:9440 b:9440] otel u:p tls=true lz4",
		"tcp://otel.example:9000/otel?compress=zstd":                       "[otel.example:9000] otel default: tls=false zstd",
		"tcp://u:a%40b%2F@h/my-db":                                         "[h:9000] my-db u:a@b/ tls=false lz4",
		"tcp://u:a@b/c:d%e#f?g@h:1/db":                                     "[h:1] db u:a@b/c:d%e#f?g tls=false lz4",
		"tcp://h:1?username=u&password=a@b&database=x":                     "[h:1] x u:a@b tls=false lz4",
		"http://localhost:8123":                                            "[localhost:8123] default default: tls=false none",
		"HTTP://u:p@a,b:8123/otel?compress=br":                             "[a:80 b:8123] otel u:p tls=false br",
		"https://u:p@a/otel?http_path=ch&http_proxy=http://v:q@proxy:3128": "[a:443] otel u:p tls=true lz4",
		"tcp://a:1?alt_hosts=b:2&dial_timeout=1s":                          "[a:1 b:2] default default: tls=false lz4",
	} {
		target, err := (&Config{Endpoint: endpoint}).Resolve(t.Context())
		require.NoError(t, err, string(endpoint))
		assert.Equal(t, expected, formatTarget(target))
	}
}

func TestKeysOverrideTheDSN(t *testing.T) {
	cfg := Config{Endpoint: "tcp://u:p@h/db", Database: "other", Username: "v", Password: "q"}
	target, err := cfg.Resolve(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "[h:9000] other v:q tls=false lz4", formatTarget(target))
}

func TestInvalidEndpointErrorsOmitThePassword(t *testing.T) {
	for endpoint, expected := range map[configopaque.String]string{
		"http://u:hunter2@h?secure=true":               "TLS",
		"http://h?http_proxy=http://u:hunter2@proxy:x": "http_proxy",
		"tcp://u:hunter2@h:8123":                       "9000",
		"ftp://u:hunter2@h":                            "tcp://",
		"tcp://u:hunter2":                              "address 1",
		"tcp://u:hunter2@h,:1":                         "address 2",
		"tcp://h?password=hunter2%":                    "query",
		"tcp://h?password=hunter2&secure=nope":         "secure",
		"tcp://u:hunter2@h?compress=gzip":              "compress",
	} {
		err := (&Config{Endpoint: endpoint}).Validate()
		require.ErrorContains(t, err, expected)
		assert.ErrorContains(t, err, "endpoint")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func FuzzEndpoint(f *testing.F) {
	f.Add("clickhouse://u:p@a:9440,b:9440/db?secure=true&hosts=c")
	f.Fuzz(func(t *testing.T, endpoint string) {
		target, err := (&Config{Endpoint: configopaque.String(endpoint)}).parse()
		if err == nil {
			require.NotEmpty(t, target.NativeOptions().Address)
			require.NotEmpty(t, target.Database)
		}
	})
}
