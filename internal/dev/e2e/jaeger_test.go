//go:build jaeger

package e2e

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// startJaeger runs bin/jaeger with docs/examples/jaeger.yaml and ann's credentials, and returns the URL of its
// API.
func startJaeger(t *testing.T, h readHarness) string {
	address := collectortest.FindFreeAddr(t)
	credentials := `yaml:extensions::jaeger_storage::backends::typehouse::grpc::headers::authorization: Basic ` + base64.StdEncoding.EncodeToString([]byte("ann:pw"))
	cmd := exec.Command(projectRoot+"/bin/jaeger", "--config", projectRoot+"/docs/examples/jaeger.yaml", "--config", credentials)
	cmd.Env = append(cmd.Environ(), "JAEGER_STORAGE_ADDR="+h.storageAddr, "JAEGER_HTTP_ADDR="+address, "JAEGER_GRPC_ADDR="+collectortest.FindFreeAddr(t),
		// By default Jaeger exports its internal traces to port 4317.
		"OTEL_TRACES_SAMPLER=always_off", "OTEL_EXPORTER_OTLP_ENDPOINT=http://"+h.otlpAddr)
	process, err := devcollector.Start(t.Context(), cmd, filepath.Join(t.TempDir(), "jaeger.log"))
	require.NotNil(t, process, "make test-jaeger builds Jaeger: %v", err)
	t.Cleanup(process.Kill)
	require.NoError(t, err, process.Output())
	return "http://" + address + "/api/"
}

func getJaegerData[T any](t *testing.T, url string) T {
	t.Helper()
	var response struct{ Data T }
	require.NoError(t, json.Unmarshal(getBody(t, url, http.StatusOK), &response))
	return response.Data
}

type jaegerTrace struct {
	TraceID string
	Spans   []struct{ SpanID string }
}

func TestJaegerReadsFromTheCollector(t *testing.T) {
	sent := []ptrace.Traces{workload.New(1, workload.Options{Start: time.Now().Add(-time.Minute)}).Traces(3000)}
	// This trace needs several gRPC messages.
	largeTrace := ptrace.NewTraces()
	rs := largeTrace.ResourceSpans().AppendEmpty()
	rs.Resource().Attributes().PutStr("service.name", "batch")
	spans := rs.ScopeSpans().AppendEmpty().Spans()
	for i := range 2000 {
		span := spans.AppendEmpty()
		span.SetName("step")
		span.SetTraceID(pcommon.TraceID{1})
		span.SetSpanID(pcommon.SpanID{1, byte(i), byte(i >> 8)})
		span.SetStartTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-time.Minute)))
		span.SetEndTimestamp(span.StartTimestamp() + 1000)
		span.Attributes().PutStr("padding", strings.Repeat("x", 1500))
	}
	sent = append(sent, largeTrace)
	apiURL := startJaeger(t, startReadHarness(t, sent))

	type dependency struct {
		Parent, Child string
		CallCount     int
	}
	spanCountByTrace, serviceBySpan, operations, callCounts := map[string]int{}, map[pcommon.SpanID]string{}, map[string]bool{}, map[dependency]int{}
	forEachSpan(sent, func(resource pcommon.Resource, span ptrace.Span) {
		service, _ := resource.Attributes().Get("service.name")
		spanCountByTrace[span.TraceID().String()]++
		if serviceBySpan[span.SpanID()] = service.Str(); service.Str() == "cart" {
			operations[span.Name()] = true
		}
	})
	assert.Equal(t, slices.Compact(slices.Sorted(maps.Values(serviceBySpan))), getJaegerData[[]string](t, apiURL+"services"))
	assert.ElementsMatch(t, slices.Collect(maps.Keys(operations)), getJaegerData[[]string](t, apiURL+"services/cart/operations"))

	forEachSpan(sent, func(_ pcommon.Resource, span ptrace.Span) {
		if parent, child := serviceBySpan[span.ParentSpanID()], serviceBySpan[span.SpanID()]; parent != "" && parent != child {
			callCounts[dependency{Parent: parent, Child: child}]++
		}
	})
	links := getJaegerData[[]dependency](t, apiURL+fmt.Sprintf("dependencies?endTs=%d&lookback=3600000", time.Now().UnixMilli()))
	assert.Len(t, links, len(callCounts))
	for _, link := range links {
		assert.Equal(t, callCounts[dependency{Parent: link.Parent, Child: link.Child}], link.CallCount, link)
	}

	hasAttribute := func(key, value string) func(ptrace.Span) bool {
		return func(span ptrace.Span) bool {
			v, ok := span.Attributes().Get(key)
			return ok && v.AsString() == value
		}
	}
	for _, c := range []struct {
		service, query string
		matches        func(ptrace.Span) bool
	}{
		{"frontend", "tag=http.route:/cart", hasAttribute("http.route", "/cart")},
		{"cart", "tags=" + url.QueryEscape(`{"server.port":"5432"}`), hasAttribute("server.port", "5432")},
		{"frontend", "tag=error:true", func(s ptrace.Span) bool { return s.Status().Code() == ptrace.StatusCodeError }},
		{"frontend", "minDuration=200ms&maxDuration=400ms", func(s ptrace.Span) bool {
			duration := time.Duration(s.EndTimestamp() - s.StartTimestamp())
			return duration >= 200*time.Millisecond && duration <= 400*time.Millisecond
		}},
		{"batch", "operation=step", func(ptrace.Span) bool { return true }},
	} {
		expected, actual := map[string]int{}, map[string]int{}
		forEachSpan(sent, func(_ pcommon.Resource, span ptrace.Span) {
			if id := span.TraceID().String(); serviceBySpan[span.SpanID()] == c.service && c.matches(span) {
				expected[id] = spanCountByTrace[id]
			}
		})
		require.NotEmpty(t, expected, c.query)
		for _, trace := range getJaegerData[[]jaegerTrace](t, apiURL+"traces?limit=1000&service="+c.service+"&"+c.query) {
			actual[trace.TraceID] = len(trace.Spans)
		}
		assert.Equal(t, expected, actual, c.query)
	}

	// With raw_traces=true, Jaeger's OTLP route returns the spans unmodified.
	var actual []ptrace.Traces
	for id := range spanCountByTrace {
		var response struct{ Result json.RawMessage }
		require.NoError(t, json.Unmarshal(getBody(t, apiURL+"v3/traces/"+id+"?raw_traces=true", http.StatusOK), &response))
		td, err := new(ptrace.JSONUnmarshaler).UnmarshalTraces(response.Result)
		require.NoError(t, err)
		actual = append(actual, td)
	}
	require.NoError(t, otlptest.DiffTraces(sent, actual))
	getBody(t, apiURL+"traces/"+pcommon.TraceID{2}.String(), http.StatusNotFound)
}
