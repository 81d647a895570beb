package otlptest

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Signal is a telemetry type, named as in a collector's pipeline configuration.
type Signal string

// The signals.
const (
	Traces  Signal = "traces"
	Metrics Signal = "metrics"
	Logs    Signal = "logs"
)

// Request is one OTLP export request, marshalled to protobuf.
type Request struct {
	Signal Signal
	Body   []byte
	// Items counts spans, points or log records.
	Items int
}

// TracesRequest marshals traces.
func TracesRequest(traces ptrace.Traces) Request {
	return Request{Traces, must(new(ptrace.ProtoMarshaler).MarshalTraces(traces)), traces.SpanCount()}
}

// MetricsRequest marshals metrics.
func MetricsRequest(metrics pmetric.Metrics) Request {
	return Request{Metrics, must(new(pmetric.ProtoMarshaler).MarshalMetrics(metrics)), metrics.DataPointCount()}
}

// LogsRequest marshals logs.
func LogsRequest(logs plog.Logs) Request {
	return Request{Logs, must(new(plog.ProtoMarshaler).MarshalLogs(logs)), logs.LogRecordCount()}
}

// Regroup repartitions the items of requests, in order, into requests of size items; the last may have
// fewer. All requests must have the same signal and be marshaled by this package.
func Regroup(requests []Request, size int) []Request {
	var regrouped []Request
	for chunk := range slices.Chunk(flattenItems(requests), size) {
		regrouped = append(regrouped, Request{requests[0].Signal, assembleRequest(chunk), len(chunk)})
	}
	return regrouped
}

// must unwraps the result of pdata's protobuf marshalers, which never return an error.
func must(body []byte, err error) []byte {
	if err != nil {
		panic(err)
	}
	return body
}

func marshalAll[T any](data []T, marshal func(T) Request) []Request {
	requests := make([]Request, len(data))
	for i, d := range data {
		requests[i] = marshal(d)
	}
	return requests
}
