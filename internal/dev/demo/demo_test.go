package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func newTestOptions(t *testing.T, dataDir string) options {
	o := options{dataDir: dataDir}
	for _, p := range o.portFlags() {
		*p.port = chtest.FindFreePort(t)
	}
	return o
}

// runDemo runs the demo, calls onReady once it is ready, stops it and returns its output.
func runDemo(t *testing.T, o options, onReady func(outputSoFar string)) string {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	reader, writer := io.Pipe()
	defer reader.Close()
	go func() { writer.CloseWithError(run(ctx, o, writer)) }()

	var output strings.Builder
	lines := bufio.NewScanner(reader)
	for lines.Scan() {
		fmt.Fprintln(&output, lines.Text())
		if strings.HasPrefix(lines.Text(), "Ctrl-C") {
			onReady(output.String())
			cancel()
		}
	}
	require.NoError(t, lines.Err(), output.String())
	return output.String()
}

func fetchBody(t *testing.T, target string) string {
	response, err := http.Get(target)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}

// assertPromQLExamples checks that the printed query has a result, and that printed exemplars refer to stored spans.
func assertPromQLExamples(t *testing.T, output, queryAddr string) {
	var bodies []string
	for _, curl := range regexp.MustCompile(`curl (\S+) --data-urlencode 'query=(.*)'`).FindAllStringSubmatch(output, -1) {
		bodies = append(bodies, fetchBody(t, curl[1]+"?query="+url.QueryEscape(curl[2])))
	}
	require.Len(t, bodies, 2)
	assert.Regexp(t, `"metric":\{"job":"[^"]+"\},"value":\[[\d.]+,"0\.\d+"\]`, bodies[0])
	exemplars := regexp.MustCompile(`"span_id":"(\w+)","trace_id":"(\w+)"`).FindAllStringSubmatch(bodies[1], 10)
	assert.Len(t, exemplars, 10)
	for _, ids := range exemplars {
		assert.Contains(t, fetchBody(t, "http://"+queryAddr+"/api/v1/traces/"+ids[2]), ids[1])
	}
}

func TestExamplesReturnRowsAndDataPersistsAcrossRuns(t *testing.T) {
	o := newTestOptions(t, t.TempDir())
	server := chtest.Server{Server: devserver.Attach("", devserver.FormatLoopbackAddr(o.clickhouseHTTPPort))}
	firstOutput := runDemo(t, o, func(output string) {
		curlCommands := regexp.MustCompile(`curl '(.*)'`).FindAllStringSubmatch(output, -1)
		assert.NotEmpty(t, curlCommands)
		for _, curl := range curlCommands {
			assert.Regexp(t, `"(traces|resourceSpans|logs|metrics|values)":\[\{`, fetchBody(t, curl[1]), curl[1])
		}
		assertPromQLExamples(t, output, devserver.FormatLoopbackAddr(o.queryPort))
		for _, query := range exampleQueries {
			assert.NotEmpty(t, server.QueryText(t, query), query)
		}
		assert.ErrorContains(t, run(t.Context(), newTestOptions(t, o.dataDir), io.Discard), "another demo")
	})
	assert.Contains(t, firstOutput, "http://"+server.HTTPAddr()+"/play")
	assert.NotContains(t, firstOutput, "earlier runs")
	logDirectories, err := filepath.Glob(filepath.Join(o.dataDir, "queue", "typehouse_*", "destination"))
	require.NoError(t, err)
	assert.Len(t, logDirectories, 3, "each signal's write-ahead log should be in the data directory")

	secondOutput := runDemo(t, o, func(string) {
		assert.Equal(t, 2*spanCount, server.QueryInt(t, "SELECT count() FROM otel.spans"))
	})
	assert.Contains(t, secondOutput, fmt.Sprintf("Found %d spans from earlier runs", spanCount))
}

func TestPortConflictErrorNamesFlag(t *testing.T) {
	o := newTestOptions(t, t.TempDir())
	listener, err := net.Listen("tcp", devserver.FormatLoopbackAddr(o.otlpGRPCPort))
	require.NoError(t, err)
	defer listener.Close()
	err = run(t.Context(), o, io.Discard)
	assert.ErrorContains(t, err, fmt.Sprintf("port %d is already in use", o.otlpGRPCPort))
	assert.ErrorContains(t, err, "-otlp-grpc-port")
}
