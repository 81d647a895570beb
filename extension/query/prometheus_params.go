package query

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/typehouse/typehouse/internal/query/promql"
)

// The times that Prometheus and its clients use for an unbounded range. Their Unix milliseconds fit in an int64.
var (
	minPrometheusTime = time.Date(-292273086, time.May, 16, 16, 47, 6, 0, time.UTC)
	maxPrometheusTime = time.Date(292277025, time.August, 18, 7, 12, 54, 999_999_999, time.UTC)
)

// maxExpressionDepth bounds the recursion of the engine, whose stack does not count toward the memory limits.
const maxExpressionDepth = 1000

// parsePrometheusTime accepts Unix seconds, which it rounds to milliseconds, and RFC 3339.
func parsePrometheusTime(text string) (time.Time, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(seconds) {
		whole, fraction := math.Modf(min(max(seconds, float64(minPrometheusTime.Unix())), float64(maxPrometheusTime.Unix())))
		return time.Unix(int64(whole), int64(math.Round(fraction*1000))*int64(time.Millisecond)), nil
	}
	if t, err := time.Parse(time.RFC3339Nano, text); err == nil {
		return t, nil
	}
	for _, bound := range []time.Time{minPrometheusTime, maxPrometheusTime} {
		if text == bound.Format(time.RFC3339Nano) {
			return bound, nil
		}
	}
	return time.Time{}, newFormatError("a time such as 1598528829.5 or 2020-08-27T11:47:09Z")
}

// parsePrometheusDuration accepts seconds and PromQL durations of at least 1 ms, the engine's resolution, and 0.
func parsePrometheusDuration(text string) (time.Duration, error) {
	if seconds, err := strconv.ParseFloat(text, 64); err == nil && (seconds == 0 || seconds >= 0.001 && seconds < math.MaxInt64/1e9) {
		return time.Duration(math.Round(seconds * 1e9)), nil
	}
	if duration, err := model.ParseDuration(text); err == nil {
		return time.Duration(duration), nil
	}
	return 0, newFormatError("a duration of at least 1ms, such as 15, 0.5 or 1h30m")
}

func parseSignedInt(text string) (int, error) {
	value, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, newFormatError("a 32-bit integer")
	}
	return int(value), nil
}

// parseLimit returns 0 if there is no limit.
func (p *requestParams) parseLimit() int {
	limit := parseOrDefault(p, "limit", 0, parseSignedInt)
	if limit < 0 {
		p.rejectParameter("limit", "must not be negative")
	}
	return limit
}

// parseStartAndEnd returns an inclusive range.
func (p *requestParams) parseStartAndEnd(defaultStart, defaultEnd time.Time) (start, end time.Time) {
	start, end = parseOrDefault(p, "start", defaultStart, parsePrometheusTime), parseOrDefault(p, "end", defaultEnd, parsePrometheusTime)
	if end.Before(start) {
		p.rejectParameter("end", "must not be before start")
	}
	return start, end
}

func (p *requestParams) requireParameters(names ...string) {
	for _, name := range names {
		if p.getString(name) == "" {
			p.rejectParameter(name, "required")
		}
	}
}

// parseSelectors returns the matchers of each match[] parameter.
func (p *requestParams) parseSelectors() [][]*labels.Matcher {
	selectors, err := promql.NewParser().ParseMetricSelectors(p.getStrings("match[]"))
	if err != nil {
		p.rejectParameter("match[]", "%s", err)
	}
	for _, matchers := range selectors {
		if !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return m != nil && !m.Matches("") }) {
			p.rejectParameter("match[]", "each selector needs a matcher that does not match the empty string")
		}
	}
	return selectors
}

// parseExpression parses the query parameter. An error is an *apiError.
func parseExpression(text string) (parser.Expr, error) {
	expr, err := promql.NewParser().ParseExpr(text)
	if err == nil {
		parser.Inspect(expr, func(_ parser.Node, ancestors []parser.Node) error {
			if len(ancestors) > maxExpressionDepth {
				err = errors.New("the expression has more than 1,000 levels of nesting")
			}
			return err
		})
	}
	if err != nil {
		return nil, newParameterError("query", "%s", err)
	}
	return expr, nil
}
