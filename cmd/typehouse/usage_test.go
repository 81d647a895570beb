package main

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/plog"
)

func TestUsageAddsUpToTheTables(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	collector := h.startCollector().sendAllSignals("a\x1b[2J", timestampDaysAgo(0), "ann", "bob")
	logs := plog.NewLogs()
	for service, wordCount := range map[string]int{"terse": 2, "verbose": 40} {
		resource := logs.ResourceLogs().AppendEmpty()
		resource.Resource().Attributes().PutStr("tenant", "ann")
		resource.Resource().Attributes().PutStr("service.name", service)
		records := resource.ScopeLogs().AppendEmpty().LogRecords()
		for range 200 {
			record := records.AppendEmpty()
			record.SetTimestamp(timestampDaysAgo(0))
			record.Body().SetStr(strings.Repeat(rand.Text(), wordCount))
		}
	}
	require.NoError(t, collector.logs.ConsumeLogs(t.Context(), logs))
	metrics, list := newTenantMetrics("bob")
	metrics.ResourceMetrics().At(0).Resource().Attributes().PutStr("service.name", "sensor")
	addGauge(list, "temperature", timestampDaysAgo(0)).SetIntValue(1)
	require.NoError(t, collector.metrics.ConsumeMetrics(t.Context(), metrics))
	for table := range strings.FieldsSeq(h.runSQL("SELECT name FROM system.tables WHERE engine LIKE '%MergeTree' AND database = '" + h.database + "'")) {
		h.runSQL("SYSTEM STOP MERGES db." + table)
	}

	report, err := runReport[map[string][]usageReport](t, "usage", "--config", h.configPath)
	require.NoError(t, err)
	var total uint64
	bytesByKey := map[string]uint64{}
	for _, p := range report["nodes"][0].Parts {
		total, bytesByKey[fmt.Sprint(p.Table, p.usageKey)] = total+p.Bytes, p.Bytes
	}
	assert.Equal(t, h.runSQL("SELECT sum(total_bytes) FROM system.tables WHERE engine LIKE '%MergeTree' AND database = '"+h.database+"'"), strconv.FormatUint(total, 10))
	assert.Positive(t, bytesByKey["logs{ann terse }"])
	assert.Greater(t, bytesByKey["logs{ann verbose }"], 4*bytesByKey["logs{ann terse }"])
	assert.Positive(t, bytesByKey["metric_points{bob sensor temperature}"])

	var out strings.Builder
	root := newRootCommand()
	root.SetOut(&out)
	root.SetArgs([]string{"usage", "--limit", "6", "--config", h.configPath})
	require.NoError(t, root.ExecuteContext(t.Context()))
	assert.Regexp(t, `(?m)^verbose +\d+ `, out.String())
	assert.Regexp(t, `(?m)^\(\d+ more\) `, out.String())
	assert.NotContains(t, out.String(), "\x1b")
}

func TestApportionIsExact(t *testing.T) {
	random := mathrand.New(mathrand.NewPCG(1, 0))
	for range 1000 {
		total, weights, weightSum := random.Uint64N(1<<50), make([]float64, 1+random.IntN(20)), 0.0
		for i := range weights {
			weights[i] = 1 + random.ExpFloat64()*1e6
			weightSum += weights[i]
		}
		var sum uint64
		for i, share := range apportion(total, weights) {
			require.InDelta(t, float64(total)*weights[i]/weightSum, float64(share), 4)
			sum += share
		}
		require.Equal(t, total, sum)
	}
}
