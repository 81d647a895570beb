package otlptest

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

func writeAndReadFile(t *testing.T, name, text string) (Data, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return ReadFile(path)
}

func TestReadFile(t *testing.T) {
	long := FullLogs()
	long.ResourceLogs().At(0).SetSchemaUrl(strings.Repeat("x", 1<<20))
	expected := Data{[]ptrace.Traces{FullTraces()}, []pmetric.Metrics{FullMetrics()}, []plog.Logs{long}}
	lines := []string{
		string(must(new(plog.JSONMarshaler).MarshalLogs(long))),
		string(must(new(ptrace.JSONMarshaler).MarshalTraces(FullTraces()))),
		"{}",
		string(must(new(pmetric.JSONMarshaler).MarshalMetrics(FullMetrics()))),
	}
	plain := strings.Join(lines, "\n")
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, err := writer.Write([]byte(plain))
	require.NoError(t, err)
	require.NoError(t, writer.Close())

	for name, text := range map[string]string{
		"plain.jsonl":   plain,
		"windows.jsonl": "\ufeff" + strings.Join(lines, "\r\n\r\n") + "\r\n",
		"zipped.GZ":     zipped.String(),
	} {
		actual, err := writeAndReadFile(t, name, text)
		require.NoError(t, err, name)
		assert.Equal(t, expected.Requests(), actual.Requests(), name)
	}
}

func TestReadFileReportsInvalidRequestNumber(t *testing.T) {
	for _, invalid := range []string{`{"spans":[]}`, `{"resourceSpans":[`, `[1]`, `{"resourceLogs":7}`} {
		_, err := writeAndReadFile(t, "bad.jsonl", "{}\n"+invalid)
		assert.ErrorContains(t, err, "bad.jsonl: request 2", invalid)
	}
}
