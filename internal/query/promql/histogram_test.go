package promql

import (
	"math"
	"testing"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/stretchr/testify/assert"

	"github.com/typehouse/typehouse/internal/query/reader"
)

func TestConvertExponentialReducesScale(t *testing.T) {
	h := convertExponential(&reader.ExponentialPoint{Scale: 9, Positive: reader.ExponentialBuckets{Offset: -3, Counts: []uint64{1, 2, 3, 0, 0, 4, 5}}})
	assert.EqualValues(t, 8, h.Schema)
	assert.Equal(t, []histogram.Span{{Offset: -1, Length: 2}, {Offset: 1, Length: 1}}, h.PositiveSpans)
	assert.Equal(t, []float64{1, 5, 9}, h.PositiveBuckets)
	assert.Nil(t, convertExponential(&reader.ExponentialPoint{Scale: -5}))
}

func TestConvertExponentialIgnoresInvalidZeroThreshold(t *testing.T) {
	for _, threshold := range []float64{math.NaN(), -1} {
		assert.Zero(t, convertExponential(&reader.ExponentialPoint{ZeroThreshold: threshold}).ZeroThreshold)
	}
}
