package promql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/prometheus/util/annotations"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/query/reader"
)

var (
	scalarFields = map[component]reader.ScalarField{
		numberValue:    reader.NumberValue,
		histogramCount: reader.HistogramCount, histogramSum: reader.HistogramSum,
		summaryCount: reader.SummaryCount, summarySum: reader.SummarySum,
	}
	vectorFields = map[component]reader.VectorField{histogramBuckets: reader.HistogramBuckets, summaryQuantiles: reader.SummaryQuantiles}
)

// batchKey is equal for series whose points can be read together.
type batchKey struct {
	component component
	isDelta   bool
}

// batch is a set of series with one batchKey.
type batch struct {
	batchKey
	query      reader.PointQuery
	seriesByID map[uint64]*series
}

// splitBatches partitions list. The batches of delta series and native histograms read beyond r.
func (s *Storage) splitBatches(list []*series, r millisRange, grid reader.Grid, sel selector) map[batchKey]*batch {
	batches := map[batchKey]*batch{}
	for _, item := range list {
		key := batchKey{item.component, item.descriptor.IsDelta}
		b := batches[key]
		if b == nil {
			b = &batch{key, reader.PointQuery{
				Tenants: s.tenants, TimeRange: r.toTimeRange(), MetricNameByID: map[uint64]string{}, IsWholeMetric: sel.hasOnlyNameMatchers(), Grid: grid,
			}, map[uint64]*series{}}
			if key.isDelta { // a running total depends on every point
				b.query.TimeRange, b.query.Grid = r.extend(deltaMargin).toTimeRange(), reader.Grid{}
			} else if key.component == nativeHistogram {
				b.query.From = r.extend(resetHintMargin).toTimeRange().From
			}
			batches[key] = b
		}
		b.query.MetricNameByID[item.id], b.seriesByID[item.id] = item.descriptor.Name, item
	}
	return batches
}

// selectLabels returns the series that match sel, without samples.
func (s *Storage) selectLabels(ctx context.Context, r millisRange, sel selector) ([]*series, error) {
	matched, err := s.matchSeries(ctx, r, sel)
	if err != nil {
		return nil, err
	}
	var list []*series
	for _, b := range s.splitBatches(matched, r, reader.Grid{}, sel) {
		if keyLabels[b.component] == "" {
			list = b.appendSeries(list)
			continue
		}
		splitter := vectorSplitter{batch: b, selector: sel, charge: s.reader.NewBufferCharge(), handleSeries: func(item *series) error {
			item.floats, list = nil, append(list, item)
			return s.reader.ConsumeBudget(item.estimateEmptySize())
		}}
		if err := errors.Join(s.reader.ScanVectors(ctx, b.query, vectorFields[b.component], true, false, splitter.addPoint), splitter.flush()); err != nil {
			return nil, err
		}
	}
	return finishSeries(list, sel), nil
}

func (b *batch) appendSeries(list []*series) []*series {
	for _, item := range b.seriesByID {
		list = append(list, item)
	}
	return list
}

// selectSamples returns the series that match sel and have samples in r.
func (s *Storage) selectSamples(ctx context.Context, r millisRange, grid reader.Grid, sel selector) (list []*series, warnings annotations.Annotations, err error) {
	matched, err := s.matchSeries(ctx, r.extend(deltaMargin), sel)
	if err != nil {
		return nil, nil, err
	}
	for _, b := range s.splitBatches(matched, r, grid, sel) {
		if list, err = s.readBatch(ctx, b, sel, list, &warnings); err != nil {
			return nil, nil, err
		}
	}
	list = finishSeries(list, sel)
	for _, item := range list {
		if err := item.finishSamples(r, s.now, s.reader.ConsumeBudget); err != nil {
			return nil, nil, err
		}
	}
	return slices.DeleteFunc(list, func(item *series) bool { return len(item.floats)+len(item.histograms) == 0 }), warnings, nil
}

// readBatch reads the points of b, and appends its series to list.
func (s *Storage) readBatch(ctx context.Context, b *batch, sel selector, list []*series, warnings *annotations.Annotations) ([]*series, error) {
	switch b.component {
	case nativeHistogram:
		return b.appendSeries(list), s.readNativeHistograms(ctx, b, warnings)
	case targetInfo:
		return b.appendSeries(list), s.readTargetInfo(ctx, b)
	}
	err := s.scanFloats(ctx, b, sel, warnings, func(item *series) error {
		item.floats, list = slices.Clone(item.floats), append(list, item)
		byteCount := len(item.floats) * reader.SampleSize
		if keyLabels[b.component] != "" {
			byteCount += item.estimateEmptySize()
		}
		return s.reader.ConsumeBudget(byteCount)
	})
	return list, err
}

// scanFloats calls handleSeries for each series of b that has samples. The array of its floats is reused after the call.
func (s *Storage) scanFloats(ctx context.Context, b *batch, sel selector, warnings *annotations.Annotations, handleSeries func(*series) error) error {
	needsStart := b.isDelta || s.options.ReadStartTimestamps
	if field, ok := vectorFields[b.component]; ok {
		splitter := vectorSplitter{batch: b, selector: sel, handleSeries: handleSeries, charge: s.reader.NewBufferCharge()}
		if err := s.reader.ScanVectors(ctx, b.query, field, false, needsStart, splitter.addPoint); err != nil {
			return err
		}
		return splitter.flush()
	}
	// The check has its own reader and goroutine, since its latency equals that of a small read.
	var expired reader.ExpiredRange
	group, ctx := errgroup.WithContext(ctx)
	if b.component == numberValue {
		group.Go(func() (err error) {
			expired, err = s.reader.WithoutLimits().FindExpiredSamples(ctx, b.query)
			return err
		})
	}
	scanErr := s.reader.ScanSamples(ctx, b.query, scalarFields[b.component], needsStart, func(id uint64, samples []reader.Sample) error {
		item := b.seriesByID[id]
		if item == nil {
			return nil
		}
		item.floats = samples
		return handleSeries(item)
	})
	if err := cmp.Or(group.Wait(), scanErr); err != nil || expired.IsZero() {
		return err
	}
	warnings.Add(fmt.Errorf("points from %s to %s have expired and are missing from the result; PromQL does not read their hourly rollup",
		expired.From.UTC().Format(time.RFC3339), expired.To.UTC().Format(time.RFC3339)))
	return nil
}

func (s *Storage) readTargetInfo(ctx context.Context, b *batch) error {
	keys := make([]uint64, 0, len(b.seriesByID))
	for key := range b.seriesByID {
		keys = append(keys, key)
	}
	return s.reader.ScanResourceActivity(ctx, s.tenants, b.query.TimeRange, keys, func(key uint64, first, last int64) {
		if item := b.seriesByID[key]; item != nil {
			item.floats = append(item.floats, reader.Sample{Time: first, Value: 1}, reader.Sample{Time: last, Value: 1})
		}
	})
}

func (s *Storage) readNativeHistograms(ctx context.Context, b *batch, warnings *annotations.Annotations) error {
	return s.reader.ScanExponentialPoints(ctx, b.query, func(p *reader.ExponentialPoint) error {
		item := b.seriesByID[p.SeriesID]
		if item == nil {
			return nil
		}
		if p.IsStale {
			item.floats = append(item.floats, reader.Sample{Time: p.Time, Value: staleNaN})
			return s.reader.ConsumeBudget(reader.SampleSize)
		}
		h := convertExponential(p)
		if h == nil {
			warnings.Add(fmt.Errorf("points of %q are omitted: a native histogram cannot have the scale %d", item.descriptor.Name, p.Scale))
			return nil
		}
		item.histograms = append(item.histograms, histogramSample{reader.Sample{Time: p.Time, Start: p.Start}, h})
		return s.reader.ConsumeBudget(reader.SampleSize + h.Size())
	})
}
