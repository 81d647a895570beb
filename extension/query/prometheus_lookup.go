package query

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"
)

// A selectFunc returns the items of the series that match all matchers, or of all series if there are none.
type selectFunc[T any] func(context.Context, storage.Querier, []*labels.Matcher) ([]T, annotations.Annotations, error)

// newLookup parses start, end, match[] and limit. The function that it returns
// responds with the sorted union of the items of each selector.
func newLookup[T any](p *requestParams, selectItems selectFunc[T], compare func(a, b T) int) prometheusReadFunc {
	start, end := p.parseStartAndEnd(minPrometheusTime, maxPrometheusTime)
	selectors, limit := p.parseSelectors(), p.parseLimit()
	if len(selectors) == 0 {
		selectors = [][]*labels.Matcher{nil}
	}
	return func(ctx context.Context, b prometheusBackend) (prometheusResult, error) {
		querier, err := b.storage.Querier(start.UnixMilli(), end.UnixMilli())
		if err != nil {
			return prometheusResult{}, err
		}
		defer querier.Close()
		var notes annotations.Annotations
		union := []T{}
		for _, matchers := range selectors {
			items, selectorNotes, err := selectItems(ctx, querier, matchers)
			if err != nil {
				return prometheusResult{}, err
			}
			notes.Merge(selectorNotes)
			union = append(union, items...)
			slices.SortFunc(union, compare)
			union = slices.CompactFunc(union, func(a, b T) bool { return compare(a, b) == 0 })
		}
		union = truncateItems(union, limit, &notes)
		return newPrometheusResult(union, len(union), notes), nil
	}
}

func listLabelNames(p *requestParams) prometheusReadFunc {
	return newLookup(p, func(ctx context.Context, q storage.Querier, matchers []*labels.Matcher) ([]string, annotations.Annotations, error) {
		return q.LabelNames(ctx, &storage.LabelHints{}, matchers...)
	}, strings.Compare)
}

func listLabelValues(p *requestParams) prometheusReadFunc {
	// UnescapeName returns a name without the prefix U__ unchanged.
	name := model.UnescapeName(p.request.PathValue("name"), model.ValueEncodingEscaping)
	if !model.UTF8Validation.IsValidLabelName(name) {
		p.rejectParameter("name", "%q is not a valid label name", name)
	}
	p.consumedValues.Set("name", name)
	return newLookup(p, func(ctx context.Context, q storage.Querier, matchers []*labels.Matcher) ([]string, annotations.Annotations, error) {
		return q.LabelValues(ctx, name, &storage.LabelHints{}, matchers...)
	}, strings.Compare)
}

func listSeries(p *requestParams) prometheusReadFunc {
	if len(p.getStrings("match[]")) == 0 {
		p.rejectParameter("match[]", "required")
	}
	start, end := p.parseStartAndEnd(minPrometheusTime, maxPrometheusTime)
	return newLookup(p, func(ctx context.Context, q storage.Querier, matchers []*labels.Matcher) (items []labels.Labels, _ annotations.Annotations, _ error) {
		set := q.Select(ctx, true, &storage.SelectHints{Start: start.UnixMilli(), End: end.UnixMilli(), Func: "series"}, matchers...)
		for set.Next() {
			items = append(items, set.At().Labels())
		}
		return items, set.Warnings(), set.Err()
	}, labels.Compare)
}

// listMetricMetadata applies no limit if limit is negative, or if limit_per_metric is not positive.
func listMetricMetadata(p *requestParams) prometheusReadFunc {
	metric := p.getString("metric")
	limit, limitPerMetric := parseOrDefault(p, "limit", -1, parseSignedInt), parseOrDefault(p, "limit_per_metric", 0, parseSignedInt)
	return func(ctx context.Context, b prometheusBackend) (prometheusResult, error) {
		families, err := b.storage.ListMetadata(ctx, metric)
		for i, name := range slices.Sorted(maps.Keys(families)) {
			if limit >= 0 && i >= limit {
				delete(families, name)
			} else if limitPerMetric > 0 {
				families[name] = families[name][:min(limitPerMetric, len(families[name]))]
			}
		}
		return newPrometheusResult(families, len(families), nil), err
	}
}

func findExemplars(p *requestParams) prometheusReadFunc {
	query := p.getString("query")
	start, end := p.parseStartAndEnd(minPrometheusTime, maxPrometheusTime)
	return func(ctx context.Context, b prometheusBackend) (prometheusResult, error) {
		expr, err := parseExpression(query)
		if err != nil {
			return prometheusResult{}, err
		}
		querier, err := b.storage.ExemplarQuerier(ctx)
		if err != nil {
			return prometheusResult{}, err
		}
		results, err := querier.Select(start.UnixMilli(), end.UnixMilli(), parser.ExtractSelectors(expr)...)
		data := make([]seriesExemplarsJSON, len(results))
		for i, result := range results {
			data[i] = seriesExemplarsJSON{result.SeriesLabels, result.Exemplars}
		}
		return newPrometheusResult(data, len(data), nil), err
	}
}
