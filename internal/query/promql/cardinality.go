package promql

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
)

// Statistic is a named count.
type Statistic struct {
	Name  string `json:"name"`
	Value uint64 `json:"value"`
}

// Cardinality holds the statistics of Prometheus's status/tsdb route. Each list is in descending order of Value.
type Cardinality struct {
	SeriesCount, LabelPairCount uint64
	SeriesCountByMetricName     []Statistic
	LabelValueCountByLabelName  []Statistic
	// ValueBytesByLabelName is the total length of a label's values over all series.
	ValueBytesByLabelName []Statistic
	// SeriesCountByLabelValuePair has names of the form name=value.
	SeriesCountByLabelValuePair []Statistic
}

// ComputeCardinality counts the series of the days that overlap the time range. limit is the maximum length of each list.
func (s *Storage) ComputeCardinality(ctx context.Context, minTime, maxTime int64, limit int) (Cardinality, error) {
	list, err := s.selectLabels(ctx, millisRange{minTime, maxTime}, nil)
	if err != nil {
		return Cardinality{}, err
	}
	seriesCounts := map[labels.Label]uint64{}
	for _, item := range list {
		item.labels.Range(func(l labels.Label) { seriesCounts[l]++ })
	}
	byMetric, valueCounts, valueBytes, byPair := map[string]uint64{}, map[string]uint64{}, map[string]uint64{}, map[string]uint64{}
	for l, seriesCount := range seriesCounts {
		if l.Name == model.MetricNameLabel {
			byMetric[l.Value] = seriesCount
		}
		valueCounts[l.Name]++
		valueBytes[l.Name] += seriesCount * uint64(len(l.Value))
		byPair[l.Name+"="+l.Value] += seriesCount
	}
	return Cardinality{
		SeriesCount: uint64(len(list)), LabelPairCount: uint64(len(seriesCounts)),
		SeriesCountByMetricName:     listLargest(byMetric, limit),
		LabelValueCountByLabelName:  listLargest(valueCounts, limit),
		ValueBytesByLabelName:       listLargest(valueBytes, limit),
		SeriesCountByLabelValuePair: listLargest(byPair, limit),
	}, nil
}

func listLargest(counts map[string]uint64, limit int) []Statistic {
	list := make([]Statistic, 0, len(counts))
	for name, count := range counts {
		list = append(list, Statistic{name, count})
	}
	slices.SortFunc(list, func(a, b Statistic) int { return cmp.Or(cmp.Compare(b.Value, a.Value), cmp.Compare(a.Name, b.Name)) })
	return applyLimit(list, limit)
}
