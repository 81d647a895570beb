package query

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/typehouse/typehouse/internal/query/reader"
)

func getMetrics(p *requestParams) readFunc {
	q := reader.MetricQuery{
		Tenants: p.resolveTenants(), Name: p.getUTF8String("metric_type"), Service: p.getString("service"), Scope: p.getString("use_case"), TimeRange: p.parseTimeRange(),
		Filters: slices.Concat(p.parseFilters("tag", reader.RecordAttributes), p.parseFilters("resource", reader.ResourceAttributes)),
	}
	if q.Name == "" {
		p.rejectParameter("metric_type", "required: a metric name, in which * is a wildcard")
	}
	chart, page := p.parseChart(), p.parsePage(defaultPageSize)
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		var (
			items        []metricItem
			expiredRange reader.ExpiredRange
			err          error
		)
		if chart.Step > 0 {
			items, expiredRange, err = readSteps(ctx, r, q, chart, page)
		} else {
			items, expiredRange, err = readPoints(ctx, r, q, page)
		}
		if err != nil {
			return readResult{}, err
		}
		body, itemCount := buildPageBody("metrics", items, page)
		body["partial"] = !expiredRange.IsZero()
		if !expiredRange.IsZero() {
			body["warning"] = fmt.Sprintf("points between %s and %s have expired; the hourly rollup is used when step, time_from and time_to are whole hours",
				expiredRange.From.UTC().Format(time.RFC3339), expiredRange.To.UTC().Format(time.RFC3339))
		}
		return readResult{body, itemCount}, nil
	}
}

// parseChart returns a Chart whose Step is zero if the request is for raw points.
func (p *requestParams) parseChart() reader.Chart {
	c := reader.Chart{
		Step:      parseOrDefault(p, "step", 0, parseDuration),
		Aggregate: parseOrDefault(p, "aggregate", reader.Aggregates["avg"], newEnumParser(reader.Aggregates)),
		Field:     parseOrDefault(p, "field", "", newEnumParser(map[string]reader.DistributionField{"count": reader.FieldCount, "sum": reader.FieldSum})),
	}
	if c.Step == 0 && (p.consumedValues.Has("step") || p.consumedValues.Has("aggregate") || p.consumedValues.Has("field")) {
		p.rejectParameter("step", "a chart requires a positive step, such as 5m")
	}
	return c
}

func readPoints(ctx context.Context, r *reader.Reader, q reader.MetricQuery, page reader.Page) ([]metricItem, reader.ExpiredRange, error) {
	allSeries, err := r.ReadPoints(ctx, q, page)
	if err != nil {
		return nil, reader.ExpiredRange{}, err
	}
	var items []metricItem
	for _, series := range allSeries {
		if items, err = appendPoints(items, series, r.ReserveMemory); err != nil {
			return nil, reader.ExpiredRange{}, err
		}
	}
	expiredRange, err := r.FindExpiredRange(ctx, q)
	return items, expiredRange, errors.Join(err, consumeLabelBudget(r, items))
}

func readSteps(ctx context.Context, r *reader.Reader, q reader.MetricQuery, c reader.Chart, page reader.Page) ([]metricItem, reader.ExpiredRange, error) {
	steps, expiredRange, err := r.ReadSteps(ctx, q, c, page)
	if distributionErr, ok := errors.AsType[*reader.DistributionError](err); ok {
		err = newParameterError("field", "%s: set field to count or sum", distributionErr)
	}
	if err != nil {
		return nil, expiredRange, err
	}
	items := make([]metricItem, len(steps))
	for i, step := range steps {
		if i > 0 && step.Series == steps[i-1].Series {
			items[i] = items[i-1]
		} else {
			items[i] = newSeriesItem(step.Series)
		}
		items[i].UpdateTime, items[i].Value = jsonTime(step.Start), jsonDouble(step.Float)
		if step.Integer != "" {
			items[i].Value = json.Number(step.Integer)
		}
	}
	return items, expiredRange, consumeLabelBudget(r, items)
}

// consumeLabelBudget charges each item's tags and resource to the response size limit,
// because they are read once per series but serialized once per item.
func consumeLabelBudget(r *reader.Reader, items []metricItem) error {
	labelBytes := 0
	for _, item := range items {
		labelBytes += len(item.Tags) + len(item.Resource)
	}
	return r.ConsumeBudget(labelBytes)
}
