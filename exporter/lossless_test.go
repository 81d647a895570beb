package exporter

import (
	"math/rand/v2"
	"testing"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func newFullData() otlptest.Data {
	return otlptest.Data{
		Traces:  []ptrace.Traces{otlptest.FullTraces()},
		Metrics: []pmetric.Metrics{otlptest.FullMetrics()},
		Logs:    []plog.Logs{otlptest.FullLogs()},
	}
}

func newRandomData(seed uint64, requests int) (data otlptest.Data) {
	r := rand.New(rand.NewPCG(seed, 0))
	for range requests {
		data.Traces = append(data.Traces, otlptest.RandomTraces(r))
		data.Metrics = append(data.Metrics, otlptest.RandomMetrics(r))
		data.Logs = append(data.Logs, otlptest.RandomLogs(r))
	}
	return data
}

// Package otlptest fails when pdata has a field that its full data leaves unset.
func TestEveryFieldRoundTrips(t *testing.T) { requireRoundTrip(t, newFullData()) }

func TestRandomDataRoundTrips(t *testing.T) {
	for seed, yaml := range []string{
		"",
		"compress: lz4\nsending_queue: {batch: {max_size: 37}}",
		"compress: zstd\nsending_queue: {batch: {sizer: bytes, max_size: 20000}}",
		"sending_queue: {enabled: false}",
	} {
		t.Run(yaml, func(t *testing.T) {
			s, data := newTestDatabase(t), newRandomData(uint64(seed), 12)
			s.start(yaml).send(data).stop()
			s.requireStored(data)
			s.exec("OPTIMIZE TABLE db.metric_series FINAL")
			s.requireStored(data)
		})
	}
}
