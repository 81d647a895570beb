package promqltest

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/teststorage"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// corpusSample is a float, or a histogram if that field is set.
type corpusSample struct {
	start, time int64
	float       float64
	histogram   *histogram.FloatHistogram
}

// findExclusionReason returns why no OTLP point translates to s, or "" if one does.
func (s corpusSample) findExclusionReason() string {
	h := s.histogram
	isNotCount := func(f float64) bool { return f < 0 || f >= math.MaxUint64 || f != math.Trunc(f) }
	switch {
	case s.time < 0 || s.start < 0:
		return "negative time"
	case h == nil:
		return ""
	case h.UsesCustomBuckets():
		return "custom buckets"
	case slices.ContainsFunc(slices.Concat(h.PositiveBuckets, h.NegativeBuckets, []float64{h.Count, h.ZeroCount}), isNotCount):
		return "non-integer count"
	case h.CounterResetHint != histogram.UnknownCounterReset:
		return "reset hint"
	default:
		return ""
	}
}

// appendTo appends a gauge or an exponential histogram with one point.
func (s corpusSample) appendTo(scope pmetric.ScopeMetrics, l labels.Labels) {
	m := addMetric(scope, l.Get(model.MetricNameLabel), "")
	var point interface {
		SetTimestamp(pcommon.Timestamp)
		SetStartTimestamp(pcommon.Timestamp)
		Attributes() pcommon.Map
	}
	if h := s.histogram; h != nil {
		m.SetEmptyExponentialHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		p := m.ExponentialHistogram().DataPoints().AppendEmpty()
		p.SetScale(h.Schema)
		p.SetCount(uint64(h.Count))
		p.SetSum(h.Sum)
		p.SetZeroCount(uint64(h.ZeroCount))
		p.SetZeroThreshold(h.ZeroThreshold)
		copyBuckets(p.Positive(), h.PositiveSpans, h.PositiveBuckets)
		copyBuckets(p.Negative(), h.NegativeSpans, h.NegativeBuckets)
		point = p
	} else {
		p := m.SetEmptyGauge().DataPoints().AppendEmpty()
		if value.IsStaleNaN(s.float) {
			p.SetFlags(noRecordedValue)
		} else {
			p.SetDoubleValue(s.float)
		}
		point = p
	}
	// OTLP reserves the timestamp 0, so each point is one nanosecond into its millisecond.
	point.SetTimestamp(pcommon.Timestamp(s.time*int64(time.Millisecond) + 1))
	point.SetStartTimestamp(pcommon.Timestamp(s.start * int64(time.Millisecond)))
	l.Range(func(l labels.Label) {
		if l.Name != model.MetricNameLabel {
			point.Attributes().PutStr(l.Name, l.Value)
		}
	})
}

func copyBuckets(dest pmetric.ExponentialHistogramDataPointBuckets, spans []histogram.Span, counts []float64) {
	for i, span := range spans {
		if i == 0 {
			dest.SetOffset(span.Offset - 1)
		} else {
			dest.BucketCounts().Append(make([]uint64, span.Offset)...)
		}
		for _, count := range counts[:span.Length] {
			dest.BucketCounts().Append(uint64(count))
		}
		counts = counts[span.Length:]
	}
}

// corpusStorage writes series through the exporter, to a tenant of its own. It writes a series that OTLP cannot
// express to Prometheus's TSDB instead, because the corpus runner cannot skip an evaluation, and reports each read of one.
type corpusStorage struct {
	// Storage is nil. The corpus runner calls only the methods that corpusStorage declares.
	storage.Storage

	t               testing.TB
	db              *database
	tenant          string
	reportExclusion func(reason string)

	stored *promql.Storage
	// selectCache is keyed by the time range and the matchers. The runner repeats each evaluation with several @ modifiers.
	selectCache map[string][]storage.Series
	// fallback is nil until a series is excluded.
	fallback       *teststorage.TestStorage
	reasonByLabels map[string]string
}

func (s *corpusStorage) resetCaches() {
	options := promql.Options{TranslationStrategy: otlptranslator.NoTranslation, ReadStartTimestamps: true}
	s.stored = promql.NewStorage(reader.New(s.db.conn, s.db.name), []string{s.tenant}, options, new(promql.Cache))
	s.selectCache = map[string][]storage.Series{}
}

// Close does nothing, because the test's cleanup closes the fallback.
func (*corpusStorage) Close() error { return nil }

func (s *corpusStorage) AppenderV2(ctx context.Context) storage.AppenderV2 {
	return &corpusAppender{ctx, s, map[string]*corpusSeries{}}
}

func (s *corpusStorage) Querier(minTime, maxTime int64) (storage.Querier, error) {
	stored, err := s.stored.Querier(minTime, maxTime)
	if err != nil || s.fallback == nil {
		return cachingQuerier{stored, s}, err
	}
	fallback, err := s.fallback.Querier(minTime, maxTime)
	queriers := []storage.Querier{cachingQuerier{stored, s}, reportingQuerier{fallback, s}}
	return sequentialQuerier{storage.NewMergeQuerier(queriers, nil, storage.ChainedSeriesMerge), queriers}, err
}

// sequentialQuerier merges the results of Select without starting a goroutine.
type sequentialQuerier struct {
	storage.Querier
	queriers []storage.Querier
}

func (q sequentialQuerier) Select(ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	var sets []storage.SeriesSet
	for _, querier := range q.queriers {
		sets = append(sets, querier.Select(ctx, true, hints, matchers...))
	}
	return storage.NewMergeSeriesSet(sets, 0, storage.ChainedSeriesMerge)
}

type cachingQuerier struct {
	storage.Querier
	storage *corpusStorage
}

func (q cachingQuerier) Select(ctx context.Context, isSorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	key := fmt.Sprint(hints.Start, hints.End, matchers)
	list, ok := q.storage.selectCache[key]
	if !ok {
		var err error
		if list, err = collectSeries(q.Querier.Select(ctx, isSorted, hints, matchers...)); err != nil {
			return storage.ErrSeriesSet(err)
		}
		q.storage.selectCache[key] = list
	}
	return &listSeriesSet{SeriesSet: storage.EmptySeriesSet(), remaining: list}
}

type reportingQuerier struct {
	storage.Querier
	storage *corpusStorage
}

func (q reportingQuerier) Select(ctx context.Context, isSorted bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	list, err := collectSeries(q.Querier.Select(ctx, isSorted, hints, matchers...))
	if err != nil {
		return storage.ErrSeriesSet(err)
	}
	for _, series := range list {
		q.storage.reportExclusion(q.storage.reasonByLabels[series.Labels().String()])
	}
	return &listSeriesSet{SeriesSet: storage.EmptySeriesSet(), remaining: list}
}

func collectSeries(set storage.SeriesSet) (list []storage.Series, err error) {
	for set.Next() {
		list = append(list, set.At())
	}
	return list, set.Err()
}

type listSeriesSet struct {
	storage.SeriesSet
	remaining []storage.Series
	current   storage.Series
}

func (s *listSeriesSet) Next() bool {
	if len(s.remaining) == 0 {
		return false
	}
	s.current, s.remaining = s.remaining[0], s.remaining[1:]
	return true
}

func (s *listSeriesSet) At() storage.Series { return s.current }

type corpusSeries struct {
	labels          labels.Labels
	samples         []corpusSample
	exclusionReason string
}

type corpusAppender struct {
	ctx            context.Context
	storage        *corpusStorage
	seriesByLabels map[string]*corpusSeries
}

func (a *corpusAppender) Append(_ storage.SeriesRef, l labels.Labels, start, t int64, f float64, _ *histogram.Histogram, h *histogram.FloatHistogram, _ storage.AppendV2Options) (storage.SeriesRef, error) {
	series := a.seriesByLabels[l.String()]
	if series == nil {
		series = &corpusSeries{labels: l}
		a.seriesByLabels[l.String()] = series
	}
	sample := corpusSample{start, t, f, h}
	series.samples = append(series.samples, sample)
	if series.exclusionReason == "" {
		series.exclusionReason = sample.findExclusionReason()
	}
	return 0, nil
}

func (*corpusAppender) Rollback() error { return nil }

func (a *corpusAppender) Commit() error {
	s := a.storage
	s.resetCaches()
	md := pmetric.NewMetrics()
	scope := addScope(md)
	var fallback storage.AppenderV2
	for key, series := range a.seriesByLabels {
		if series.exclusionReason == "" {
			for _, sample := range series.samples {
				sample.appendTo(scope, series.labels)
			}
			continue
		}
		if s.fallback == nil {
			s.fallback = promqltest.NewBuiltinTestStorage(s.t)
		}
		if fallback == nil {
			fallback = s.fallback.AppenderV2(a.ctx)
		}
		s.reasonByLabels[key] = series.exclusionReason
		for _, sample := range series.samples {
			if _, err := fallback.Append(0, series.labels, sample.start, sample.time, sample.float, nil, sample.histogram, storage.AppendV2Options{}); err != nil {
				return err
			}
		}
	}
	if fallback != nil {
		if err := fallback.Commit(); err != nil {
			return err
		}
	}
	return s.db.exporter.ConsumeMetrics(withTenant(a.ctx, s.tenant), md)
}
