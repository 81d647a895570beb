package promql

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/query/reader"
)

func TestAccumulateDeltas(t *testing.T) {
	newDelta := func(startSeconds, endSeconds int64, value float64) reader.Sample {
		return reader.Sample{Start: startSeconds * 1000, Time: endSeconds * 1000, Value: value}
	}
	for name, test := range map[string]struct {
		deltas     []reader.Sample
		nowSeconds int64
		// expected lists seconds=total.
		expected string
	}{
		"contiguous":        {[]reader.Sample{newDelta(10, 20, 1), newDelta(20, 30, 2)}, 30, "10=0 20=1 30=3"},
		"unknown start":     {[]reader.Sample{newDelta(0, 100, 1), newDelta(0, 160, 2)}, 160, "85=0 100=1 160=3"},
		"gap":               {[]reader.Sample{newDelta(10, 30, 1), newDelta(90, 110, 2)}, 110, "10=0 30=1 50=1 70=1 90=1 110=3"},
		"long gap":          {[]reader.Sample{newDelta(100, 250, 1), newDelta(2000, 2150, 2)}, 2150, "100=0 250=1 400=1 550=1 2000=1 2150=3"},
		"ingestion delay":   {[]reader.Sample{newDelta(10, 30, 1)}, 140, "10=0 30=1 50=1 70=1"},
		"equal timestamps":  {[]reader.Sample{newDelta(10, 20, 1), newDelta(10, 20, 2)}, 20, "10=0 20=3"},
		"non-finite deltas": {[]reader.Sample{newDelta(10, 20, math.NaN()), newDelta(20, 30, math.Inf(1)), newDelta(30, 40, 2)}, 40, "30=0 40=2"},
		"stale marker":      {[]reader.Sample{newDelta(10, 20, 1), newDelta(20, 30, staleNaN), newDelta(90, 100, 2)}, 100, "10=0 20=1 30=NaN 90=1 100=3"},
	} {
		s := series{floats: test.deltas}
		require.NoError(t, s.accumulateDeltas(test.nowSeconds*1000, func(int) error { return nil }))
		s.trimSamples(millisRange{0, math.MaxInt64})
		var actual []string
		for _, sample := range s.floats {
			actual = append(actual, fmt.Sprintf("%d=%v", sample.Time/1000, sample.Value))
		}
		assert.Equal(t, test.expected, strings.Join(actual, " "), name)
	}
}
