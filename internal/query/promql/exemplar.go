package promql

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// exemplarMargin is the maximum number of milliseconds between a range and a point whose exemplars are found in it.
const exemplarMargin = int64(5 * time.Minute / time.Millisecond)

// metricTypeByComponent has the components that have exemplars.
var metricTypeByComponent = map[component]pmetric.MetricType{
	numberValue:      pmetric.MetricTypeSum,
	histogramBuckets: pmetric.MetricTypeHistogram,
	nativeHistogram:  pmetric.MetricTypeExponentialHistogram,
}

// ExemplarQuerier returns a querier whose reads use ctx.
func (s *Storage) ExemplarQuerier(ctx context.Context) (storage.ExemplarQuerier, error) {
	return exemplarQuerier{ctx, s}, nil
}

type exemplarQuerier struct {
	ctx     context.Context
	storage *Storage
}

// Select returns the distinct exemplars of the series that match any selector, sorted by labels and time.
func (q exemplarQuerier) Select(start, end int64, selectors ...[]*labels.Matcher) ([]exemplar.QueryResult, error) {
	var list []*series
	for _, sel := range selectors {
		selected, err := q.storage.selectExemplars(q.ctx, millisRange{start, end}, sel)
		if err != nil {
			return nil, err
		}
		list = append(list, selected...)
	}
	compareExemplars := func(a, b exemplar.Exemplar) int {
		return cmp.Or(cmp.Compare(a.Ts, b.Ts), cmp.Compare(a.Value, b.Value), labels.Compare(a.Labels, b.Labels))
	}
	results := []exemplar.QueryResult{}
	for _, item := range mergeSeries(list) {
		if len(item.exemplars) > 0 {
			slices.SortFunc(item.exemplars, compareExemplars)
			distinct := slices.CompactFunc(item.exemplars, func(a, b exemplar.Exemplar) bool { return compareExemplars(a, b) == 0 })
			results = append(results, exemplar.QueryResult{SeriesLabels: item.labels, Exemplars: distinct})
		}
	}
	return results, nil
}

func (s *Storage) selectExemplars(ctx context.Context, r millisRange, sel selector) (list []*series, err error) {
	pointRange := r.extend(exemplarMargin)
	matched, err := s.matchSeries(ctx, pointRange, sel)
	if err != nil {
		return nil, err
	}
	for _, b := range s.splitBatches(matched, pointRange, reader.Grid{}, sel) {
		metricType, ok := metricTypeByComponent[b.component]
		if !ok {
			continue
		}
		if b.component != histogramBuckets {
			list = b.appendSeries(list)
		}
		err := s.reader.ScanExemplars(ctx, b.query, metricType, func(p reader.ExemplarPoint) {
			for _, stored := range p.Exemplars.All() {
				item, e := b.seriesByID[p.SeriesID], convertExemplar(stored, p.Time)
				if item == nil || e.Ts < r.min || e.Ts > r.max {
					continue
				}
				if b.component == histogramBuckets {
					bound := math.Inf(1)
					if i := slices.IndexFunc(p.Bounds, func(bound float64) bool { return e.Value <= bound }); i >= 0 {
						bound = p.Bounds[i]
					}
					item = item.withKey(bound)
					list = append(list, item)
				}
				item.exemplars = append(item.exemplars, e)
			}
		})
		if err != nil {
			return nil, err
		}
	}
	return finishSeries(list, sel), nil
}

// convertExemplar uses pointTime if e has no timestamp.
func convertExemplar(e pmetric.Exemplar, pointTime int64) exemplar.Exemplar {
	b := labels.NewBuilder(labels.EmptyLabels())
	for key, value := range e.FilteredAttributes().All() {
		b.Set(key, value.AsString())
	}
	if !e.TraceID().IsEmpty() {
		b.Set("trace_id", e.TraceID().String())
	}
	if !e.SpanID().IsEmpty() {
		b.Set("span_id", e.SpanID().String())
	}
	result := exemplar.Exemplar{Labels: b.Labels(), Value: e.DoubleValue(), Ts: cmp.Or(e.Timestamp().AsTime().UnixMilli(), pointTime), HasTs: true}
	if e.ValueType() == pmetric.ExemplarValueTypeInt {
		result.Value = float64(e.IntValue())
	}
	return result
}
