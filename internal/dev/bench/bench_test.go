package main

import (
	"bytes"
	"flag"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

func parseScenario(t *testing.T, args ...string) scenario {
	t.Helper()
	var s scenario
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	s.defineFlags(flags)
	require.NoError(t, flags.Parse(args))
	return s
}

func indexSpansByID(traces ptrace.Traces) map[pcommon.SpanID]ptrace.Span {
	spans := map[pcommon.SpanID]ptrace.Span{}
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				spans[span.SpanID()] = span
			}
		}
	}
	return spans
}

func TestRewriteForNextPassShiftsTimestampsAndPreservesParents(t *testing.T) {
	options := workload.Options{Start: workloadStart}
	original, replayed := indexSpansByID(workload.New(1, options).Traces(200)), workload.New(1, options).Traces(200)
	rewriteForNextPass(otlptest.Data{Traces: []ptrace.Traces{replayed}}, rand.New(rand.NewPCG(1, 1)))

	var lastStart pcommon.Timestamp
	originalTraceIDs := map[pcommon.TraceID]bool{}
	for _, span := range original {
		lastStart, originalTraceIDs[span.TraceID()] = max(lastStart, span.StartTimestamp()), true
	}
	spans, rootCount := indexSpansByID(replayed), 0
	for id, span := range spans {
		require.NotContains(t, original, id)
		require.False(t, originalTraceIDs[span.TraceID()])
		require.Greater(t, span.StartTimestamp(), lastStart)
		if span.ParentSpanID().IsEmpty() {
			rootCount++
		} else {
			require.Equal(t, span.TraceID(), spans[span.ParentSpanID()].TraceID())
		}
	}
	assert.Len(t, originalTraceIDs, rootCount)
}

func TestLoadInputRepeatsAndRegroupsFile(t *testing.T) {
	line, err := new(ptrace.JSONMarshaler).MarshalTraces(workload.New(1, workload.Options{}).Traces(70))
	require.NoError(t, err)
	s := parseScenario(t, "-items", "200", "-request", "50")
	s.file = filepath.Join(t.TempDir(), "traces.jsonl")
	require.NoError(t, os.WriteFile(s.file, line, 0o600))

	scenarios, err := s.splitBySignal()
	require.NoError(t, err)
	require.Len(t, scenarios, 1)
	in, err := scenarios[0].loadInput()
	require.NoError(t, err)
	assert.Len(t, in.requests, 4)
	assert.Equal(t, 200, countItems(in.requests))
	assert.Equal(t, 70, countItems(in.singlePass))

	s.signal = otlptest.Logs
	_, err = s.loadInput()
	assert.ErrorContains(t, err, "contains no logs")
}

func TestExpandGridReturnsEachCombinationOnce(t *testing.T) {
	bases, err := parseScenario(t).splitBySignal()
	require.NoError(t, err)
	names := map[string]bool{}
	scenarios := expandGrid(bases, nil)
	for _, s := range scenarios {
		require.NoError(t, s.validate())
		names[s.String()] = true
	}
	assert.Len(t, scenarios, 12*(2+3+2))
	assert.Len(t, names, len(scenarios))
	assert.Len(t, expandGrid(bases, map[string]bool{"queue": true, "transport": true}), 4*(2+3+2))
}

func TestReportFormatsRatiosAndTargetStatus(t *testing.T) {
	c := comparison{scenario: parseScenario(t, "-signal", "traces", "-queue", "disk"), results: map[*variant][]result{
		typehouse: {newResult(resourceUsage{1, 1, 0}, resourceUsage{3, 4, 100 << 20}, 1e6, 2*time.Second)},
		contrib:   {newResult(resourceUsage{}, resourceUsage{12, 8, 150 << 20}, 1e6, 10*time.Second)},
	}}
	var out bytes.Buffer
	c.printGridRow(&out)
	assert.Contains(t, out.String(),
		"| 5.00 / 20.00: 4.00× (3.5× met) | 500000 / 100000: 5.00× (1× met) | 100 / 150: 1.50× (3× MISSED) | - / -: - (1×) |")

	c.scenario.useDefaults = true
	c.printTable(&out)
	assert.Regexp(t, `memory, MiB +100 +150 +- +1.50× +1× met`, out.String())

	c.results[contrib] = append(c.results[contrib], result{peakMemoryMiB: 400}, result{peakMemoryMiB: 200})
	c.printTable(&out)
	assert.Regexp(t, `memory, MiB +100 +200 \(150–400\) +- +2.00×`, out.String())
}

func TestProcessUsageIncreasesUnderLoad(t *testing.T) {
	before, _, err := readProcessUsage(os.Getpid())
	require.NoError(t, err)
	workload.New(1, workload.Options{}).Traces(100_000)
	after, peak, err := readProcessUsage(os.Getpid())
	require.NoError(t, err)
	assert.Greater(t, after, before)
	assert.Greater(t, peak, uint64(30<<20))
}
