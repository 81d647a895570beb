package query

import (
	"context"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/query/reader"
)

const (
	defaultCountWindow = time.Hour
	defaultCountStep   = time.Minute
	maxBucketCount     = 2000
	defaultGroupCount  = 10
	maxGroupCount      = 100
)

type countsResponse struct {
	Times   []jsonTime  `json:"times"`
	Total   []uint64    `json:"total"`
	Groups  []groupItem `json:"groups"`
	HasMore bool        `json:"has_more"`
}

type groupItem struct {
	Value  *string  `json:"value"`
	Counts []uint64 `json:"counts"`
}

func countSpans(p *requestParams) readFunc {
	q := p.parseSpanQuery()
	options := p.parseCountOptions(&q.TimeRange, reader.SpanGroupings)
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		counts, err := r.CountSpans(ctx, q, options)
		return newCountsResult(counts), err
	}
}

func countLogs(p *requestParams) readFunc {
	q := p.parseLogQuery()
	options := p.parseCountOptions(&q.TimeRange, reader.LogGroupings)
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		counts, err := r.CountLogs(ctx, q, options)
		return newCountsResult(counts), err
	}
}

func newCountsResult(counts reader.Counts) readResult {
	body := countsResponse{Times: []jsonTime{}, Total: counts.Total, Groups: []groupItem{}, HasMore: counts.HasOmittedGroups}
	for _, start := range counts.BucketStarts {
		body.Times = append(body.Times, jsonTime(start.UnixNano()))
	}
	for _, group := range counts.Groups {
		body.Groups = append(body.Groups, groupItem(group))
	}
	return readResult{body, len(body.Times)}
}

// parseCountOptions also sets each unbounded side of timeRange to its default.
func (p *requestParams) parseCountOptions(timeRange *reader.TimeRange, groupings map[string]reader.Grouping) reader.CountOptions {
	options := reader.CountOptions{
		Step:      parseOrDefault(p, "step", defaultCountStep, parseDuration),
		GroupBy:   parseOrDefault(p, "group_by", nil, newGroupingParser(groupings)),
		MaxGroups: parseOrDefault(p, "max_groups", defaultGroupCount, newIntParser(1, maxGroupCount)),
	}
	if timeRange.To.IsZero() {
		timeRange.To = time.Now()
	}
	if timeRange.From.IsZero() {
		timeRange.From = clampToEpoch(timeRange.To.Add(-defaultCountWindow))
	}
	switch {
	case timeRange.To.After(reader.MaxCountTime):
		p.rejectParameter("time_to", "must not be after %s", reader.MaxCountTime.UTC().Format(time.RFC3339))
	case timeRange.From.After(timeRange.To):
		p.rejectParameter("time_from", "must not be after time_to, which defaults to now")
	case options.Step == 0:
		p.rejectParameter("step", "must be positive")
	case timeRange.CountBuckets(options.Step) > maxBucketCount:
		p.rejectParameter("step", "%s divides the time range into %d buckets, and the limit is %d: increase step or reduce the time range",
			options.Step, timeRange.CountBuckets(options.Step), maxBucketCount)
	}
	return options
}

var attributeScopesByPrefix = map[string]reader.AttributeScope{"attr": reader.RecordAttributes, "resource": reader.ResourceAttributes}

// newGroupingParser returns a parser for the keys of groupings, attr:KEY and resource:KEY.
func newGroupingParser(groupings map[string]reader.Grouping) func(string) (reader.Grouping, error) {
	return func(text string) (reader.Grouping, error) {
		prefix, key, _ := strings.Cut(text, ":")
		if scope, ok := attributeScopesByPrefix[strings.ToLower(strings.TrimSpace(prefix))]; ok && key != "" {
			return reader.NewAttributeGrouping(scope, strings.TrimSpace(key)), nil
		}
		grouping, err := newEnumParser(groupings)(text)
		if err != nil {
			return nil, newFormatError("attr:KEY, resource:KEY or %s", err)
		}
		return grouping, nil
	}
}
