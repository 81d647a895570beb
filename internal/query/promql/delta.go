package promql

import (
	"math"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// Durations of delta accumulation, in milliseconds.
const (
	// deltaMargin is how long a total is repeated after a point, and how far beyond a query's range points are read.
	deltaMargin = int64(5 * time.Minute / time.Millisecond)
	// minRepeatInterval bounds the number of repeated totals.
	minRepeatInterval = int64(15 * time.Second / time.Millisecond)
	// ingestionDelay is the assumed maximum time between the end of a point's interval and its insertion.
	ingestionDelay = int64(time.Minute / time.Millisecond)
)

// accumulate converts sorted delta samples to the samples that a cumulative sender would have produced. It calls
// addDelta with the index of each sample, and emitTotal for each time at which the running total is a sample.
//
// A delta sender omits intervals without measurements. So that rate and increase count every point, the total is
// also emitted at the start of an interval that follows a gap, and repeated for up to deltaMargin into a gap.
// Times within ingestionDelay of now are not a gap. Stale markers end the repetition and are passed to emitStale.
func accumulate(samples []reader.Sample, now int64, addDelta func(index int), emitTotal, emitStale func(t int64)) {
	lastTime, repeatInterval := int64(math.MinInt64/2), int64(0) // repeatInterval is 0 if the series is absent
	repeatTotal := func(end int64) {
		for t := lastTime + repeatInterval; repeatInterval > 0 && t < end && t <= lastTime+deltaMargin; t += repeatInterval {
			emitTotal(t)
		}
	}
	for i, sample := range samples {
		if value.IsStaleNaN(sample.Value) {
			repeatTotal(sample.Time)
			emitStale(sample.Time)
			lastTime, repeatInterval = sample.Time, 0
			continue
		}
		if math.IsNaN(sample.Value) || math.IsInf(sample.Value, 0) {
			continue // every later total would be NaN or infinite
		}
		start := sample.Start
		if start <= 0 || start >= sample.Time {
			start = sample.Time - minRepeatInterval
			if repeatInterval > 0 && sample.Time-lastTime <= deltaMargin {
				start = lastTime
			}
		}
		// A gap much shorter than the interval is clock jitter.
		if start > lastTime && (repeatInterval == 0 || start-lastTime > (sample.Time-start)/2) {
			repeatTotal(start)
			emitTotal(start)
		}
		addDelta(i)
		emitTotal(sample.Time)
		lastTime, repeatInterval = sample.Time, max(sample.Time-start, minRepeatInterval)
	}
	repeatTotal(now - ingestionDelay)
}

// accumulateDeltas replaces the sorted samples of s with running totals, which start at 0.
// It calls consumeBudget for the memory that it adds.
func (s *series) accumulateDeltas(now int64, consumeBudget func(byteCount int) error) (err error) {
	floats, histograms := s.floats, s.histograms
	s.floats, s.histograms = nil, nil
	emitStale := func(t int64) { s.floats = append(s.floats, reader.Sample{Time: t, Value: staleNaN}) }
	if len(histograms) == 0 {
		var total float64
		accumulate(floats, now, func(i int) { total += floats[i].Value }, func(t int64) {
			s.floats = append(s.floats, reader.Sample{Time: t, Value: total})
		}, emitStale)
		return consumeBudget(max(0, len(s.floats)-len(floats)) * reader.SampleSize)
	}

	var samples []reader.Sample
	var deltas []*histogram.FloatHistogram
	for it := (sampleIterator{floats: floats, histograms: histograms}); it.Next() != chunkenc.ValNone; it.current.histogram = nil {
		if it.current.histogram != nil || value.IsStaleNaN(it.current.Value) {
			samples, deltas = append(samples, it.current.Sample), append(deltas, it.current.histogram)
		}
	}
	total := &histogram.FloatHistogram{Schema: histograms[0].histogram.Schema, ZeroThreshold: histograms[0].histogram.ZeroThreshold}
	addDelta := func(i int) {
		if err != nil {
			return
		}
		total = total.Copy()
		if _, _, _, err = total.Add(deltas[i]); err == nil {
			err = consumeBudget(total.Size())
		}
	}
	accumulate(samples, now, addDelta, func(t int64) {
		s.histograms = append(s.histograms, histogramSample{reader.Sample{Time: t}, total})
	}, emitStale)
	return err
}
