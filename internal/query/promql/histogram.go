package promql

import (
	"time"

	"github.com/prometheus/prometheus/model/histogram"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// resetHintMargin is how many milliseconds before a range the predecessor of its
// first histogram is searched. It is the default export interval of the SDKs.
const resetHintMargin = int64(time.Minute / time.Millisecond)

// setResetHints marks each histogram that continues its predecessor, as Prometheus's TSDB does. The samples must be sorted.
func (s *series) setResetHints() {
	for i := 1; i < len(s.histograms); i++ {
		previous, current := s.histograms[i-1], s.histograms[i]
		// trimSamples removes a predecessor with the same time.
		if previous.Time < current.Time && !current.histogram.DetectReset(previous.histogram) {
			current.histogram.CounterResetHint = histogram.NotCounterReset
		}
	}
}

// convertExponential returns the native histogram of p, or nil if its scale is below the minimum schema.
// Buckets of a scale above the maximum schema are merged.
func convertExponential(p *reader.ExponentialPoint) *histogram.FloatHistogram {
	if p.Scale < histogram.ExponentialSchemaMin {
		return nil
	}
	h := &histogram.FloatHistogram{
		Schema:    min(p.Scale, histogram.ExponentialSchemaMax),
		Count:     float64(p.Count),
		Sum:       p.Sum,
		ZeroCount: float64(p.ZeroCount),
	}
	// FloatHistogram.Add does not terminate for a threshold that is NaN.
	if p.ZeroThreshold > 0 {
		h.ZeroThreshold = p.ZeroThreshold
	}
	h.PositiveSpans, h.PositiveBuckets = convertBuckets(p.Positive, p.Scale-h.Schema)
	h.NegativeSpans, h.NegativeBuckets = convertBuckets(p.Negative, p.Scale-h.Schema)
	return h
}

// convertBuckets omits empty buckets, and merges each 2^scaleReduction buckets into one.
func convertBuckets(buckets reader.ExponentialBuckets, scaleReduction int32) (spans []histogram.Span, counts []float64) {
	var nextIndex int64
	for i, count := range buckets.Counts {
		if count == 0 {
			continue
		}
		// OTLP indexes a bucket by its lower bound, and Prometheus by its upper bound.
		index := (int64(buckets.Offset)+int64(i))>>scaleReduction + 1
		if len(spans) > 0 && index < nextIndex {
			counts[len(counts)-1] += float64(count)
			continue
		}
		if len(spans) == 0 || index > nextIndex {
			spans = append(spans, histogram.Span{Offset: int32(index - nextIndex)})
		}
		spans[len(spans)-1].Length++
		counts, nextIndex = append(counts, float64(count)), index+1
	}
	return spans, counts
}
