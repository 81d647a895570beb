package promql

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/util/annotations"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// maxMergedSeriesPerQuery bounds the stored series that are in memory until they are merged.
const maxMergedSeriesPerQuery = 128

// canStream reports whether streamSeries accepts list. The labels of a bucket or a quantile are
// final when it is read only if no series of another component can collide with it.
func canStream(list []*series) bool {
	return !slices.ContainsFunc(list, func(item *series) bool {
		isKeyed := keyLabels[item.component] != "" || keyLabels[list[0].component] != ""
		return item.component == nativeHistogram || item.component == targetInfo || isKeyed && item.component != list[0].component
	})
}

// streamSeries calls handleSeries for each series that selectSamples would return, without retaining its samples.
// matched is the result of matchSeries.
func (s *Storage) streamSeries(ctx context.Context, matched []*series, r millisRange, grid reader.Grid, sel selector, handleSeries func(*series) error) (warnings annotations.Annotations, err error) {
	deltaCharge := s.reader.NewBufferCharge()
	finishAndHandle := func(item *series) error {
		defer func() { item.floats = nil }()
		if !sel.matchesValue(SeriesLabel, item.labels.Get(SeriesLabel)) {
			return nil
		}
		if err := item.finishSamples(r, s.now, deltaCharge.Update); err != nil || len(item.floats) == 0 {
			return err
		}
		return handleSeries(item)
	}
	// Stored series with equal labels are parts of one series, so they are read together.
	var unmerged []*series
	var mergedChunks [][]*series
	for group := range groupByLabels(matched) {
		if last := len(mergedChunks) - 1; len(group) == 1 {
			unmerged = append(unmerged, group[0])
		} else if last >= 0 && len(mergedChunks[last])+len(group) <= maxMergedSeriesPerQuery {
			mergedChunks[last] = append(mergedChunks[last], group...)
		} else {
			mergedChunks = append(mergedChunks, slices.Clone(group))
		}
	}
	for _, b := range s.splitBatches(unmerged, r, grid, sel) {
		b.query.IsWholeMetric = b.query.IsWholeMetric && len(unmerged) > len(matched)/2
		if err := s.scanFloats(ctx, b, sel, &warnings, finishAndHandle); err != nil {
			return nil, err
		}
	}
	if grid.Reduction != reader.KeepLast {
		grid.Reduction = reader.KeepAll // the extremes of two parts could get the same time, and one would be dropped
	}
	mergeCharge := s.reader.NewBufferCharge()
	for _, chunk := range mergedChunks {
		var parts []*series
		byteCount := 0
		for _, b := range s.splitBatches(chunk, r, grid, sel) {
			b.query.IsWholeMetric = false
			err := s.scanFloats(ctx, b, sel, &warnings, func(item *series) error {
				part := *item
				part.floats, item.floats = slices.Clone(item.floats), nil
				parts, byteCount = append(parts, &part), byteCount+part.estimateEmptySize()+len(part.floats)*reader.SampleSize
				return mergeCharge.Update(byteCount)
			})
			if err != nil {
				return nil, err
			}
		}
		for _, item := range mergeSeries(parts) {
			if err := finishAndHandle(item); err != nil {
				return nil, err
			}
		}
	}
	return warnings, nil
}
