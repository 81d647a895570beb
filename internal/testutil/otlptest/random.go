package otlptest

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"
)

// RandomTraces returns one to a few dozen spans with edge-case values: anything that OTLP's protobuf
// can encode. The timestamps of one call fall on at most five days between 1970 and 2554.
func RandomTraces(r *rand.Rand) ptrace.Traces {
	return generateNonEmpty(filler{newRandomSource(r)}.generateTraces, ptrace.Traces.SpanCount)
}

// RandomMetrics is like RandomTraces for data points of all five types.
func RandomMetrics(r *rand.Rand) pmetric.Metrics {
	return generateNonEmpty(filler{newRandomSource(r)}.generateMetrics, pmetric.Metrics.DataPointCount)
}

// RandomLogs is like RandomTraces for log records.
func RandomLogs(r *rand.Rand) plog.Logs {
	return generateNonEmpty(filler{newRandomSource(r)}.generateLogs, plog.Logs.LogRecordCount)
}

// RandomValue overwrites destination with an edge-case value of any type, nested up to three levels.
func RandomValue(r *rand.Rand, destination pcommon.Value) {
	(&randomSource{r: r}).fillValue(destination)
}

func generateNonEmpty[T any](generate func() T, count func(T) int) T {
	for {
		if data := generate(); count(data) > 0 {
			return data
		}
	}
}

const (
	day             = uint64(24 * time.Hour)
	maxNestingDepth = 3
)

var (
	edgeCaseStrings = []string{
		"", "", "a", "b", "a.b", "1", "1.0", "true", "null", "NaN", "{}", `{"intValue":"1"}`, " ", "A",
		"it's", `back\slash`, `"quoted"`, "`tick`", "?", "{p:String}", "%_", "tab\tline\r\n", "nul\x00", "\x00",
		"\xff\xfe", "cut\xe2\x82", "\xed\xa0\x80", "\ufffd", "\u2028<&>", "naïve 日本語 🙂", strings.Repeat("long ", 60),
	}
	edgeCaseKeys   = []string{"", "a", "a", "b", "a.b", "service.name", "service.name", "http.status_code", "\xff"}
	edgeCaseInts   = []int64{0, 1, -1, 42, 1<<53 + 1, math.MaxInt64, math.MinInt64}
	edgeCaseFloats = []float64{
		0, math.Copysign(0, -1), 1, -1, 0.1, 1e21, 1 << 53, math.MaxFloat64, math.SmallestNonzeroFloat64,
		math.Inf(1), math.Inf(-1), math.NaN(),
		math.Float64frombits(0x7ff0000000000002), // Prometheus's staleness marker
		math.Float64frombits(0xfff8dead0000beef),
	}
	// boundaryTimestamps are at the limits of ClickHouse's date and time types and of signed integers.
	boundaryTimestamps = []uint64{
		1, day - 1, 1 << 31 * 1e9, 1 << 32 * 1e9, 65536 * day, 84006 * day, 120530*day - 1, 120530 * day,
		math.MaxInt64, 1 << 63, math.MaxUint64,
	}
)

type randomSource struct {
	r *rand.Rand
	// Most timestamps are within one day of midnight; the others are 0 or one of boundaries.
	midnight   uint64
	boundaries [2]uint64
}

func newRandomSource(r *rand.Rand) *randomSource {
	const daysTo2024 = 19723
	return &randomSource{
		r:          r,
		midnight:   (daysTo2024 + r.Uint64N(4)) * day,
		boundaries: [2]uint64{chooseUniform(r, boundaryTimestamps), chooseUniform(r, boundaryTimestamps)},
	}
}

func chooseUniform[T any](r *rand.Rand, values []T) T { return values[r.IntN(len(values))] }

// chooseWeighted returns rare with probability 1/4, and otherwise an element of common.
func chooseWeighted[T any](r *rand.Rand, rare T, common ...T) T {
	if r.IntN(4) == 0 {
		return rare
	}
	return chooseUniform(r, common)
}

func (s *randomSource) nextVariants(variants int) []int {
	list := make([]int, s.r.IntN(4))
	for i := range list {
		list[i] = s.r.IntN(variants)
	}
	return list
}

func (s *randomSource) isPresent() bool    { return s.r.IntN(4) != 0 }
func (s *randomSource) shouldRepeat() bool { return s.r.IntN(3) == 0 }

func (s *randomSource) nextString() string {
	return chooseWeighted(s.r, strconv.FormatUint(s.r.Uint64(), 36), edgeCaseStrings...)
}

func (s *randomSource) nextUint32() uint32 {
	return chooseWeighted(s.r, s.r.Uint32(), 0, 0, 1, 256, math.MaxUint32)
}
func (s *randomSource) nextUint64() uint64 {
	return chooseWeighted(s.r, s.r.Uint64(), 0, 1, 1<<53+1, math.MaxUint64)
}
func (s *randomSource) nextInt64() int64 {
	return chooseWeighted(s.r, int64(s.r.Uint64()), edgeCaseInts...)
}

func (s *randomSource) nextInt32() int32 {
	return chooseWeighted(s.r, int32(s.r.Uint32()), 0, 1, -1, 128, 256, math.MaxInt32, math.MinInt32)
}

func (s *randomSource) nextFloat64() float64 {
	return chooseWeighted(s.r, math.Float64frombits(s.r.Uint64()), edgeCaseFloats...)
}

func (s *randomSource) nextEnum(maxValue int32) int32 {
	return chooseWeighted(s.r, s.nextInt32(), s.r.Int32N(maxValue+1))
}

func (s *randomSource) nextTimestamp() pcommon.Timestamp {
	nearMidnight := s.midnight - day + s.r.Uint64N(2*day)
	return pcommon.Timestamp(chooseWeighted(s.r, chooseUniform(s.r, s.boundaries[:]), 0, s.midnight, s.midnight-1, nearMidnight, nearMidnight, nearMidnight))
}

func (s *randomSource) fillID(destination []byte) {
	switch s.r.IntN(6) {
	case 0: // all zero
	case 1: // shared with other items, and padded with zeros at both ends
		destination[len(destination)/2] = 1
	default:
		for i := range destination {
			destination[i] = byte(s.r.Uint32())
		}
	}
}

func (s *randomSource) fillValue(destination pcommon.Value) {
	s.fillNestedValue(destination, maxNestingDepth)
}
func (s *randomSource) fillAttributes(destination pcommon.Map) {
	s.fillNestedMap(destination, s.r.IntN(7), maxNestingDepth)
}

func (s *randomSource) fillNestedValue(destination pcommon.Value, depth int) {
	variants := 9
	if depth == 0 {
		variants = 7
	}
	switch s.r.IntN(variants) {
	case 0, 1:
		destination.SetStr(s.nextString())
	case 2:
		destination.SetInt(s.nextInt64())
	case 3:
		destination.SetDouble(s.nextFloat64())
	case 4:
		destination.SetBool(s.r.IntN(2) == 0)
	case 5:
		destination.SetEmptyBytes().FromRaw([]byte(s.nextString()))
	case 6:
		pcommon.NewValueEmpty().CopyTo(destination)
	case 7:
		slice := destination.SetEmptySlice()
		for range s.r.IntN(4) {
			s.fillNestedValue(slice.AppendEmpty(), depth-1)
		}
	default:
		s.fillNestedMap(destination.SetEmptyMap(), s.r.IntN(4), depth-1)
	}
}

// fillNestedMap uses a MapBuilder because Put would merge duplicate keys.
func (s *randomSource) fillNestedMap(destination pcommon.Map, size, depth int) {
	var builder xpdata.MapBuilder
	for range size {
		s.fillNestedValue(builder.AppendEmpty(chooseWeighted(s.r, s.nextString(), edgeCaseKeys...)), depth)
	}
	builder.UnsafeIntoMap(destination)
}
