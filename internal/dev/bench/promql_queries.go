package main

import (
	"context"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/promql/parser"
)

const prometheusAPIPrefix = "/prometheus/api/v1/"

// A promqlQuery is a request whose time range ends at readDataEnd.
type promqlQuery struct {
	name string
	// expression is the match[] parameter if lookupRoute is set.
	expression, lookupRoute string
	// timeRange and step are 0 for an instant query. window is the range of the expression's selectors.
	timeRange, step, window time.Duration
}

// listPromQLQueries returns the queries for data that covers dataDuration.
func listPromQLQueries(dataDuration time.Duration) (queries []promqlQuery) {
	// The window is at least the step, so that a query depends on every sample in its time range.
	timeRanges := map[string]promqlQuery{
		"instant": {window: 5 * time.Minute},
		"1h":      {timeRange: time.Hour, step: 15 * time.Second, window: 5 * time.Minute},
		"6h":      {timeRange: 6 * time.Hour, step: time.Minute, window: 5 * time.Minute},
		"all":     {timeRange: dataDuration, step: 10 * time.Minute, window: 10 * time.Minute},
		"day":     {window: 24 * time.Hour},
	}
	// In expression, $window is a placeholder.
	addQueries := func(name, expression string, rangeNames ...string) {
		for _, rangeName := range rangeNames {
			query := timeRanges[rangeName]
			query.name, query.expression = name+"-"+rangeName, strings.ReplaceAll(expression, "$window", model.Duration(query.window).String())
			queries = append(queries, query)
		}
	}
	const oneInstance = `instance="cart-7d9f8b6c5-00000"`
	addQueries("selector", `process_memory_usage_bytes{`+oneInstance+`}`, "instant", "1h", "all")
	addQueries("raw-samples", `process_memory_usage_bytes{`+oneInstance+`}[$window]`, "day")
	addQueries("rate-one-job", `sum by (http_route) (rate(http_server_requests_total{job="shop/cart"}[$window]))`, "1h", "all")
	addQueries("sum-rate", `sum by (job) (rate(http_server_requests_total[$window]))`, "instant", "1h", "6h", "all")
	addQueries("sum-increase", `sum by (http_route) (increase(http_server_requests_total[$window]))`, "day")
	addQueries("avg-gauge", `avg by (job) (worker_utilization_ratio)`, "instant", "6h", "all")
	addQueries("max-over-time", `max by (job) (max_over_time(worker_utilization_ratio[$window]))`, "6h", "all", "day")
	addQueries("error-ratio", `sum by (job) (rate(http_server_requests_total{http_response_status_code="500"}[$window]))`+
		` / sum by (job) (rate(http_server_requests_total[$window]))`, "1h", "all")
	addQueries("quantile", `histogram_quantile(0.95, sum by (le) (rate(http_server_request_duration_seconds_bucket[$window])))`, "instant", "1h", "6h", "all")
	addQueries("topk", `topk(5, sum by (instance) (rate(http_server_requests_total[$window])))`, "instant", "6h", "all")
	for _, lookup := range []promqlQuery{
		{name: "label-names", lookupRoute: "labels"},
		{name: "label-names-of-metric", lookupRoute: "labels", expression: "http_server_requests_total"},
		{name: "metric-names", lookupRoute: "label/__name__/values"},
		{name: "label-values", lookupRoute: "label/http_route/values"},
		{name: "label-values-of-job", lookupRoute: "label/instance/values", expression: `http_server_requests_total{job="shop/cart"}`},
		{name: "series", lookupRoute: "series", expression: `http_server_requests_total{job="shop/cart"}`},
	} {
		lookup.timeRange = dataDuration
		queries = append(queries, lookup)
	}
	return queries
}

func (q promqlQuery) isLookup() bool { return q.lookupRoute != "" }

func (q promqlQuery) buildPath() string {
	end := strconv.FormatInt(readDataEnd.Unix(), 10)
	route, parameters := q.lookupRoute, url.Values{"start": {strconv.FormatInt(readDataEnd.Add(-q.timeRange).Unix(), 10)}, "end": {end}}
	switch {
	case q.isLookup():
		if q.expression != "" {
			parameters.Set("match[]", q.expression)
		}
	case q.step > 0:
		route = "query_range"
		parameters.Set("query", q.expression)
		parameters.Set("step", fmt.Sprint(q.step.Seconds()))
	default:
		route, parameters = "query", url.Values{"query": {q.expression}, "time": {end}}
	}
	return prometheusAPIPrefix + route + "?" + parameters.Encode()
}

// countSamples returns the number of Prometheus samples in the time range of q's selectors. Each
// series has one sample per exportInterval.
func (q promqlQuery) countSamples(ctx context.Context, reference *referenceServer, dataDuration time.Duration) (sampleCount int, err error) {
	if q.isLookup() {
		return 0, nil
	}
	expression, err := promqlParser.ParseExpr(q.expression)
	if err != nil {
		return 0, err
	}
	duration := min(q.timeRange+q.window, dataDuration)
	for _, matchers := range parser.ExtractSelectors(expression) {
		series, err := reference.listSeries(ctx, readDataEnd.Add(-duration).UnixMilli(), readDataEnd.UnixMilli(), matchers)
		if err != nil {
			return 0, err
		}
		sampleCount += len(series) * int(duration/exportInterval)
	}
	return sampleCount, nil
}
