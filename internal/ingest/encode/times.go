package encode

import (
	"math"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// exactTimes builds the exact_times column of the open row.
type exactTimes struct {
	list      []byte
	timeCount int // the number of times recorded
	commas    int
}

func (x *exactTimes) reset() { x.list, x.timeCount, x.commas = x.list[:0], 0, 0 }

// record adds the row's next time, as it was sent and as its column stores it.
func (x *exactTimes) record(sent, stored pcommon.Timestamp) {
	if sent != stored {
		for ; x.commas < x.timeCount; x.commas++ {
			x.list = append(x.list, ',')
		}
		x.list = strconv.AppendUint(x.list, uint64(sent), 10)
	}
	x.timeCount++
}

// clampTimestamp returns the nearest time that a DateTime64(9) holds, which ends in 2262.
func clampTimestamp(t pcommon.Timestamp) pcommon.Timestamp { return min(t, math.MaxInt64) }

func (e *encoder) writeTime(t pcommon.Timestamp) { e.writeStoredTime(t, t) }

func (e *encoder) writeStoredTime(sent, storedTime pcommon.Timestamp) {
	storedTime = clampTimestamp(storedTime)
	e.out.Uint64(uint64(storedTime))
	e.times.record(sent, storedTime)
}
