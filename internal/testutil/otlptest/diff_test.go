package otlptest

import (
	"bytes"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"
)

// reversedSource reverses the order of top-level attributes.
type reversedSource struct{ valueSource }

func (r reversedSource) fillAttributes(destination pcommon.Map) {
	forward := pcommon.NewMap()
	r.valueSource.fillAttributes(forward)
	var keys []string
	var values []pcommon.Value
	for key, value := range forward.All() {
		keys, values = append(keys, key), append(values, value)
	}
	var builder xpdata.MapBuilder
	for i, key := range slices.Backward(keys) {
		values[i].CopyTo(builder.AppendEmpty(key))
	}
	builder.UnsafeIntoMap(destination)
}

func splitAndReverse[T any](t *testing.T, request Request, size int, unmarshal func([]byte) (T, error)) []T {
	t.Helper()
	var parts []T
	for _, part := range slices.Backward(Regroup([]Request{request}, size)) {
		require.LessOrEqual(t, part.Items, size)
		data, err := unmarshal(part.Body)
		require.NoError(t, err)
		parts = append(parts, data)
	}
	return parts
}

func TestDiffIgnoresOrderAndGrouping(t *testing.T) {
	for seed := range uint64(100) {
		expected := filler{newRandomSource(rand.New(rand.NewPCG(seed, 0)))}
		actual := filler{reversedSource{newRandomSource(rand.New(rand.NewPCG(seed, 0)))}}
		size := int(1 + seed%5)
		require.NoError(t, DiffTraces([]ptrace.Traces{expected.generateTraces()},
			splitAndReverse(t, TracesRequest(actual.generateTraces()), size, new(ptrace.ProtoUnmarshaler).UnmarshalTraces)))
		require.NoError(t, DiffMetrics([]pmetric.Metrics{expected.generateMetrics()},
			splitAndReverse(t, MetricsRequest(actual.generateMetrics()), size, new(pmetric.ProtoUnmarshaler).UnmarshalMetrics)))
		require.NoError(t, DiffLogs([]plog.Logs{expected.generateLogs()},
			splitAndReverse(t, LogsRequest(actual.generateLogs()), size, new(plog.ProtoUnmarshaler).UnmarshalLogs)))
	}
}

// assertDetectsChangedStrings modifies a sample of the strings in data, one at a time.
func assertDetectsChangedStrings[T any](t *testing.T, data T, request Request, unmarshal func([]byte) (T, error), diff func(expected, actual []T) error) {
	t.Helper()
	for n := 1; n < 400; n += 3 {
		text := []byte("text" + strconv.Itoa(n))
		if !bytes.Contains(request.Body, text) {
			continue
		}
		changed, err := unmarshal(bytes.Replace(request.Body, text, bytes.ToUpper(text), 1))
		require.NoError(t, err)
		require.Error(t, diff([]T{data}, []T{changed}), "%s in %s", text, reflect.TypeOf(data))
	}
}

func TestDiffDetectsChangeAtEveryLevel(t *testing.T) {
	assertDetectsChangedStrings(t, FullTraces(), TracesRequest(FullTraces()), new(ptrace.ProtoUnmarshaler).UnmarshalTraces, DiffTraces)
	assertDetectsChangedStrings(t, FullMetrics(), MetricsRequest(FullMetrics()), new(pmetric.ProtoUnmarshaler).UnmarshalMetrics, DiffMetrics)
	assertDetectsChangedStrings(t, FullLogs(), LogsRequest(FullLogs()), new(plog.ProtoUnmarshaler).UnmarshalLogs, DiffLogs)
}

func TestDiffDescribesDifference(t *testing.T) {
	buildLogs := func(fills ...func(pcommon.Value)) []plog.Logs {
		data := plog.NewLogs()
		records := data.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
		for _, fill := range fills {
			fill(records.AppendEmpty().Attributes().PutEmpty("k"))
		}
		return []plog.Logs{data}
	}
	setIntOne := func(v pcommon.Value) { v.SetInt(1) }
	setDouble := func(f float64) func(pcommon.Value) { return func(v pcommon.Value) { v.SetDouble(f) } }
	setMap := func(keys ...string) func(pcommon.Value) {
		return func(v pcommon.Value) {
			var builder xpdata.MapBuilder
			for _, key := range keys {
				builder.AppendEmpty(key)
			}
			builder.UnsafeIntoMap(v.SetEmptyMap())
		}
	}
	for name, c := range map[string]struct {
		expected, actual []plog.Logs
		message          string
	}{
		"type":              {buildLogs(setIntOne), buildLogs(setDouble(1)), "doubleValue"},
		"missing duplicate": {buildLogs(setIntOne, setIntOne), buildLogs(setIntOne), "1 missing, 0 unexpected"},
		"extra duplicate":   {buildLogs(setIntOne), buildLogs(setIntOne, setIntOne), "0 missing, 1 unexpected"},
		"NaN payload":       {buildLogs(setDouble(math.NaN())), buildLogs(setDouble(math.Float64frombits(0x7ff8000000000002))), "protobuf"},
		"negative zero":     {buildLogs(setDouble(0)), buildLogs(setDouble(math.Copysign(0, -1))), "1 missing"},
		"nested order":      {buildLogs(setMap("a", "b")), buildLogs(setMap("b", "a")), "1 missing"},
		"duplicate key":     {buildLogs(setMap("a", "a")), buildLogs(setMap("a")), "1 missing"},
	} {
		assert.ErrorContains(t, DiffLogs(c.expected, c.actual), c.message, name)
	}
}

func TestDiffDistinguishesGaugeFromSum(t *testing.T) {
	gauge, sum := pmetric.NewMetrics(), pmetric.NewMetrics()
	gauge.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty().SetEmptyGauge().DataPoints().AppendEmpty()
	sum.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty().SetEmptySum().DataPoints().AppendEmpty()
	assert.Error(t, DiffMetrics([]pmetric.Metrics{gauge}, []pmetric.Metrics{sum}))
}
