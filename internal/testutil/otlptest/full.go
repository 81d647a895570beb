package otlptest

import (
	"encoding/binary"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// FullTraces returns traces with every field set to a non-zero value that is unique, as far as its
// type allows. Every call returns the same data, with timestamps on 1 March 2026.
func FullTraces() ptrace.Traces { return filler{&sequentialSource{}}.generateTraces() }

// FullMetrics is like FullTraces for all five metric types.
func FullMetrics() pmetric.Metrics { return filler{&sequentialSource{}}.generateMetrics() }

// FullLogs is like FullTraces for logs. The bodies cover every value type.
func FullLogs() plog.Logs { return filler{&sequentialSource{}}.generateLogs() }

var baseTimestamp = pcommon.NewTimestampFromTime(time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC))

// sequentialSource derives every value from one counter.
type sequentialSource struct {
	counter    uint32
	enumCount  int32
	valueCount int
}

// nextVariants returns at least two elements, so that tests detect swapped adjacent elements.
func (*sequentialSource) nextVariants(variants int) []int {
	list := make([]int, max(2, variants))
	for i := range list {
		list[i] = i % variants
	}
	return list
}

func (s *sequentialSource) nextUint32() uint32 {
	s.counter++
	return s.counter
}

func (*sequentialSource) isPresent() bool        { return true }
func (*sequentialSource) shouldRepeat() bool     { return false }
func (s *sequentialSource) nextString() string   { return "text" + strconv.Itoa(int(s.nextUint32())) }
func (s *sequentialSource) nextInt32() int32     { return int32(s.nextUint32()) }
func (s *sequentialSource) nextUint64() uint64   { return uint64(s.nextUint32()) }
func (s *sequentialSource) nextInt64() int64     { return int64(s.nextUint32()) }
func (s *sequentialSource) nextFloat64() float64 { return float64(s.nextUint32()) + 0.5 }

func (s *sequentialSource) nextEnum(maxValue int32) int32 {
	s.enumCount++
	return 1 + (s.enumCount+s.enumCount/2)%maxValue
}

func (s *sequentialSource) nextTimestamp() pcommon.Timestamp {
	return baseTimestamp + pcommon.Timestamp(s.nextUint64()*1_000_001)
}

func (s *sequentialSource) fillID(destination []byte) {
	for i := 0; i < len(destination); i += 4 {
		binary.BigEndian.PutUint32(destination[i:], 0xa0b00000+s.nextUint32())
	}
}

// valueTypeCount is the number of types that fillValue cycles through.
const valueTypeCount = 7

func (s *sequentialSource) fillValue(destination pcommon.Value) {
	s.valueCount++
	switch s.valueCount % valueTypeCount {
	case 0:
		destination.SetStr(s.nextString())
	case 1:
		destination.SetInt(s.nextInt64())
	case 2:
		destination.SetDouble(s.nextFloat64())
	case 3:
		destination.SetBool(true)
	case 4:
		destination.SetEmptyBytes().FromRaw([]byte(s.nextString()))
	case 5:
		slice := destination.SetEmptySlice()
		slice.AppendEmpty().SetStr(s.nextString())
		slice.AppendEmpty().SetInt(s.nextInt64())
	default:
		nested := destination.SetEmptyMap()
		nested.PutDouble(s.nextString(), s.nextFloat64())
		nested.PutEmptySlice(s.nextString()).AppendEmpty().SetStr(s.nextString())
	}
}

func (s *sequentialSource) fillAttributes(destination pcommon.Map) {
	destination.Clear()
	for range valueTypeCount {
		s.fillValue(destination.PutEmpty(s.nextString()))
	}
}
