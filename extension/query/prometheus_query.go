package query

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	prometheus "github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// maxRangeSteps is Prometheus's limit on the steps of a range query.
const maxRangeSteps = 11_000

// errTruncated has Prometheus's text, which clients match.
var errTruncated = errors.New("results truncated due to limit")

// truncateItems returns the first limit items, and adds a warning if there are more. A limit of 0 is no limit.
func truncateItems[S ~[]T, T any](items S, limit int, notes *annotations.Annotations) S {
	if limit == 0 || len(items) <= limit {
		return items
	}
	notes.Add(errTruncated)
	return items[:limit]
}

// evaluation holds the parameters that instant and range queries share.
type evaluation struct {
	query   string
	options prometheus.QueryOpts
	limit   int
	// timeout is 0 if only limits::timeout applies.
	timeout time.Duration
}

func (p *requestParams) parseEvaluation() evaluation {
	return evaluation{
		query:   p.getString("query"),
		options: prometheus.NewPrometheusQueryOpts(false, parseOrDefault(p, "lookback_delta", 0, parsePrometheusDuration), nil),
		limit:   p.parseLimit(),
		timeout: parseOrDefault(p, "timeout", 0, parsePrometheusDuration),
	}
}

func evaluateInstantQuery(p *requestParams) prometheusReadFunc {
	e, t := p.parseEvaluation(), parseOrDefault(p, "time", time.Now(), parsePrometheusTime)
	return func(ctx context.Context, b prometheusBackend) (prometheusResult, error) {
		return e.execute(ctx, b.reader, func() (prometheus.Query, error) {
			return b.engine.NewInstantQuery(ctx, b.storage, e.options, e.query, t)
		})
	}
}

func evaluateRangeQuery(p *requestParams) prometheusReadFunc {
	p.requireParameters("start", "end", "step")
	start, end := p.parseStartAndEnd(minPrometheusTime, maxPrometheusTime)
	e, step := p.parseEvaluation(), parseOrDefault(p, "step", 0, parsePrometheusDuration)
	if step == 0 {
		p.rejectParameter("step", "must be positive")
	} else if end.Sub(start)/step > maxRangeSteps {
		p.rejectParameter("step", "exceeded maximum resolution of 11,000 points per timeseries: increase step or reduce the time range")
	}
	return func(ctx context.Context, b prometheusBackend) (prometheusResult, error) {
		return e.execute(ctx, b.reader, func() (prometheus.Query, error) {
			return b.engine.NewRangeQuery(ctx, b.storage, e.options, e.query, start, end, step)
		})
	}
}

// execute evaluates the query that newQuery returns, and charges the result to the budget of store.
func (e evaluation) execute(ctx context.Context, store *reader.Reader, newQuery func() (prometheus.Query, error)) (prometheusResult, error) {
	if _, err := parseExpression(e.query); err != nil {
		return prometheusResult{}, err
	}
	// The query is not closed: Close only moves the result's slices to a pool, where they would outlive the request's budget.
	query, err := newQuery()
	if ctx.Err() != nil {
		return prometheusResult{}, ctx.Err()
	} else if err != nil {
		return prometheusResult{}, newParameterError("query", "%s", err)
	}
	if e.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, e.timeout, &apiError{Status: http.StatusGatewayTimeout, Message: fmt.Sprintf("the query timed out (timeout is %s)", e.timeout)})
		defer cancel()
	}
	result := query.Exec(ctx)
	if result.Err != nil {
		return prometheusResult{}, classifyEvaluationError(ctx, result.Err)
	}
	var data queryData
	itemCount, byteCount := 1, 0
	switch value := result.Value.(type) {
	case prometheus.Matrix:
		value = truncateItems(value, e.limit, &result.Warnings)
		data, itemCount, byteCount = queryData{parser.ValueTypeMatrix, matrixJSON(value)}, len(value), estimateMatrixSize(value)
	case prometheus.Vector:
		value = truncateItems(value, e.limit, &result.Warnings)
		data, itemCount, byteCount = queryData{parser.ValueTypeVector, vectorJSON(value)}, len(value), estimateVectorSize(value)
	default:
		data = queryData{value.Type(), value}
	}
	return newPrometheusResult(data, itemCount, result.Warnings), store.ConsumeBudget(byteCount)
}

// classifyEvaluationError returns an *apiError for an error of the expression, and leaves the others to toAPIError.
func classifyEvaluationError(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if readErr, ok := errors.AsType[promql.ReadError](err); ok {
		return readErr.Err
	}
	if _, ok := errors.AsType[prometheus.ErrQueryTimeout](err); ok {
		return context.DeadlineExceeded
	}
	message := err.Error()
	if _, ok := errors.AsType[prometheus.ErrTooManySamples](err); ok {
		message += ": increase step, select fewer series, or increase limits::max_answer_mib"
	}
	return &apiError{Status: http.StatusUnprocessableEntity, Message: message}
}

func estimateMatrixSize(matrix prometheus.Matrix) (byteCount int) {
	for _, series := range matrix {
		byteCount += int(series.Metric.ByteSize()) + promql.FloatPointSize*(len(series.Floats)+len(series.Histograms))
		for _, point := range series.Histograms {
			byteCount += point.H.Size()
		}
	}
	return byteCount
}

func estimateVectorSize(vector prometheus.Vector) (byteCount int) {
	for _, sample := range vector {
		byteCount += int(sample.Metric.ByteSize()) + promql.FloatPointSize
		if sample.H != nil {
			byteCount += sample.H.Size()
		}
	}
	return byteCount
}
