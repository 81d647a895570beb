package promql

import (
	"cmp"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/typehouse/typehouse/internal/query/reader"
)

var staleNaN = math.Float64frombits(value.StaleNaN)

// histogramSample is a native histogram. Its Value is unused.
type histogramSample struct {
	reader.Sample
	histogram *histogram.FloatHistogram
}

// series is one component of a stored series. Until its points are read,
// a component in keyLabels represents the series of all its keys.
type series struct {
	labels labels.Labels
	identity
	// id is the series id or, for targetInfo, the resource key.
	id         uint64
	descriptor reader.MetricDescriptor
	component  component

	// floats includes the stale markers of a histogram series.
	floats     []reader.Sample
	histograms []histogramSample
	exemplars  []exemplar.Exemplar
}

// estimateEmptySize returns the bytes that s occupies without its samples and exemplars.
func (s *series) estimateEmptySize() int {
	const structSize = 192
	return structSize + int(s.labels.ByteSize())
}

// withKey returns an empty series for one bucket bound or quantile of s.
func (s *series) withKey(key float64) *series {
	return &series{
		labels:   labels.NewBuilder(s.labels).Set(keyLabels[s.component], formatKey(key)).Labels(),
		identity: s.identity, id: s.id, descriptor: s.descriptor, component: s.component,
	}
}

// finishSamples converts the stored samples of s to those that the engine reads in r.
// It calls consumeBudget for the memory that it adds.
func (s *series) finishSamples(r millisRange, now time.Time, consumeBudget func(byteCount int) error) (err error) {
	if count := len(s.floats); count > 0 && len(s.histograms) == 0 && !s.descriptor.IsDelta &&
		s.floats[0].Time >= r.min && s.floats[count-1].Time <= r.max && hasIncreasingTimes(s.floats) {
		return nil
	}
	s.sortSamples()
	if s.descriptor.IsDelta {
		err = s.accumulateDeltas(now.UnixMilli(), consumeBudget)
	} else {
		s.setResetHints()
	}
	s.trimSamples(r)
	return err
}

// sortSamples orders by time. So that the result does not depend on the order of rows, it orders samples of one
// millisecond as reader.Grid does: a stale marker first, and the greatest non-negative value last.
func (s *series) sortSamples() {
	compareFloats := func(a, b reader.Sample) int {
		if a.Time != b.Time {
			return cmp.Compare(a.Time, b.Time)
		}
		return cmp.Compare(math.Float64bits(a.Value)-value.StaleNaN, math.Float64bits(b.Value)-value.StaleNaN)
	}
	if !hasIncreasingTimes(s.floats) {
		slices.SortFunc(s.floats, compareFloats)
	}
	slices.SortFunc(s.histograms, func(a, b histogramSample) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.histogram.Count, b.histogram.Count), cmp.Compare(a.histogram.Sum, b.histogram.Sum))
	})
}

func hasIncreasingTimes(samples []reader.Sample) bool {
	for i := 1; i < len(samples); i++ {
		if samples[i-1].Time >= samples[i].Time {
			return false
		}
	}
	return true
}

// trimSamples keeps the last sample of each millisecond in the range. The samples must be sorted.
func (s *series) trimSamples(r millisRange) {
	s.floats = trimSorted(s.floats, r, func(sample *reader.Sample) int64 { return sample.Time })
	s.histograms = trimSorted(s.histograms, r, func(sample *histogramSample) int64 { return sample.Time })
}

func trimSorted[T any](samples []T, r millisRange, getTime func(*T) int64) []T {
	kept, previousTime := samples[:0], int64(math.MinInt64)
	for i := range samples {
		switch t := getTime(&samples[i]); {
		case t < r.min || t > r.max:
		case t == previousTime:
			kept[len(kept)-1] = samples[i]
		default:
			kept, previousTime = append(kept, samples[i]), t
		}
	}
	return kept
}

// Labels implements storage.Series.
func (s *series) Labels() labels.Labels { return s.labels }

// Iterator implements storage.Series.
func (s *series) Iterator(reused chunkenc.Iterator) chunkenc.Iterator {
	it, ok := reused.(*sampleIterator)
	if !ok {
		it = &sampleIterator{}
	}
	*it = sampleIterator{floats: s.floats, histograms: s.histograms}
	return it
}

// sampleIterator merges the floats and histograms of a series. At equal times it returns the histogram.
type sampleIterator struct {
	// floats and histograms are the samples after current.
	floats     []reader.Sample
	histograms []histogramSample
	current    histogramSample
	valueType  chunkenc.ValueType
}

func (it *sampleIterator) Next() chunkenc.ValueType {
	switch {
	case len(it.floats) > 0 && (len(it.histograms) == 0 || it.floats[0].Time < it.histograms[0].Time):
		it.current.Sample, it.floats, it.valueType = it.floats[0], it.floats[1:], chunkenc.ValFloat
	case len(it.histograms) > 0:
		it.current, it.histograms, it.valueType = it.histograms[0], it.histograms[1:], chunkenc.ValFloatHistogram
		if len(it.floats) > 0 && it.floats[0].Time == it.current.Time {
			it.floats = it.floats[1:]
		}
	default:
		it.valueType = chunkenc.ValNone
	}
	return it.valueType
}

// unixMillis keeps go vet from expecting the signature of io.Seeker, which differs from that of chunkenc.Iterator.
type unixMillis = int64

func (it *sampleIterator) Seek(t unixMillis) chunkenc.ValueType {
	if it.valueType != chunkenc.ValNone && it.current.Time >= t {
		return it.valueType
	}
	it.floats = it.floats[sort.Search(len(it.floats), func(i int) bool { return it.floats[i].Time >= t }):]
	it.histograms = it.histograms[sort.Search(len(it.histograms), func(i int) bool { return it.histograms[i].Time >= t }):]
	return it.Next()
}

func (it *sampleIterator) At() (int64, float64) { return it.current.Time, it.current.Value }
func (it *sampleIterator) AtT() int64           { return it.current.Time }
func (it *sampleIterator) AtST() int64          { return it.current.Start }
func (*sampleIterator) Err() error              { return nil }

func (*sampleIterator) AtHistogram(*histogram.Histogram) (int64, *histogram.Histogram) {
	panic("AtHistogram called on an iterator that never returns ValHistogram")
}

func (it *sampleIterator) AtFloatHistogram(dest *histogram.FloatHistogram) (int64, *histogram.FloatHistogram) {
	if dest == nil {
		return it.current.Time, it.current.histogram.Copy()
	}
	it.current.histogram.CopyTo(dest)
	return it.current.Time, dest
}

// seriesSet implements storage.SeriesSet.
type seriesSet struct {
	remaining []*series
	current   *series
	warnings  annotations.Annotations
}

func (s *seriesSet) Next() bool {
	if len(s.remaining) == 0 {
		return false
	}
	s.current, s.remaining = s.remaining[0], s.remaining[1:]
	return true
}

func (s *seriesSet) At() storage.Series                { return s.current }
func (*seriesSet) Err() error                          { return nil }
func (s *seriesSet) Warnings() annotations.Annotations { return s.warnings }
