package promql

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/promql/parser/posrange"
	"github.com/prometheus/prometheus/schema"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// pushdown is a subexpression that is evaluated while its samples are read, so that its memory depends
// on the size of its result. It is a window function, an aggregation of one, or an aggregation of a selector.
type pushdown struct {
	// aggregation and call are not both nil.
	aggregation *parser.AggregateExpr
	call        *parser.Call
	selector    *parser.VectorSelector
	// window is the range of the selector, or the lookback delta.
	window time.Duration
}

// matchPushdown returns the pushdown whose root is expr.
func matchPushdown(expr parser.Expr, lookbackDelta time.Duration) (p pushdown, ok bool) {
	p.window = lookbackDelta
	if aggregation, ok := expr.(*parser.AggregateExpr); ok && slices.Contains(streamedOperators, aggregation.Op) {
		p.aggregation, expr = aggregation, aggregation.Expr
	}
	if call, ok := expr.(*parser.Call); ok && slices.Contains(windowFunctions, call.Func.Name) {
		if matrix, ok := call.Args[0].(*parser.MatrixSelector); ok {
			p.call, p.window, expr = call, matrix.Range, matrix.VectorSelector
		}
	}
	p.selector, ok = expr.(*parser.VectorSelector)
	return p, ok && (p.aggregation != nil || p.call != nil) &&
		p.selector.Timestamp == nil && p.selector.StartOrEnd == 0 && !p.selector.Anchored && !p.selector.Smoothed
}

// listOperands returns the children of expr that are evaluated at the same steps as expr.
func listOperands(expr parser.Expr) (operands []*parser.Expr) {
	switch e := expr.(type) {
	case *parser.AggregateExpr:
		return []*parser.Expr{&e.Expr}
	case *parser.BinaryExpr:
		return []*parser.Expr{&e.LHS, &e.RHS}
	case *parser.ParenExpr:
		return []*parser.Expr{&e.Expr}
	case *parser.UnaryExpr:
		return []*parser.Expr{&e.Expr}
	case *parser.Call:
		for i := 0; i < len(e.Args) && e.Func.Name != "info"; i++ {
			operands = append(operands, &e.Args[i])
		}
	}
	return operands
}

// replacePushdowns evaluates each pushdown under expr, and replaces it with a selector of its result.
func (q *query) replacePushdowns(ctx context.Context, expr *parser.Expr) error {
	if p, ok := matchPushdown(*expr, q.statement.LookbackDelta); ok {
		result, err := q.evaluatePushdown(ctx, p)
		if err != nil {
			return err
		}
		if result != nil {
			// absent derives no label from a name matcher.
			matcher := labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, "pushdown")
			q.resultByMatcher[matcher] = result
			*expr = &parser.VectorSelector{LabelMatchers: []*labels.Matcher{matcher}, PosRange: (*expr).PositionRange()}
			return nil
		}
	}
	for _, operand := range listOperands(*expr) {
		if err := q.replacePushdowns(ctx, operand); err != nil {
			return err
		}
	}
	return nil
}

// maxPushdownTime bounds the absolute value of a time in milliseconds, so that no arithmetic on it overflows.
const maxPushdownTime = 1 << 60

func toDuration(millis int64) time.Duration { return time.Duration(millis) * time.Millisecond }

// evaluatePushdown returns nil if the engine must evaluate p.
func (q *query) evaluatePushdown(ctx context.Context, p pushdown) (*seriesSet, error) {
	s, sel, start, end := q.storage, selector(p.selector.LabelMatchers), q.statement.Start.UnixMilli(), q.statement.End.UnixMilli()
	if start < -maxPushdownTime || end > maxPushdownTime || end < start || s.options.ReadStartTimestamps {
		return nil, nil
	}
	offset := p.selector.OriginalOffset.Milliseconds()
	evaluator := windowEvaluator{
		call: p.call, firstEnd: start - offset, step: max(1, q.statement.Interval.Milliseconds()),
		window: p.window.Milliseconds(), stepCount: countSteps(end-start, q.statement.Interval), timeOffset: offset,
	}
	r := millisRange{evaluator.firstEnd - evaluator.window + 1, evaluator.firstEnd + int64(evaluator.stepCount-1)*evaluator.step}
	matched, err := s.matchSeries(ctx, r.extend(deltaMargin), sel)
	if err != nil || !canStream(matched) || p.call != nil && !haveEqualMetadata(matched) {
		return nil, err
	}
	p.selector.Offset = p.selector.OriginalOffset // the engine's functions read it

	result := &seriesSet{}
	addResult := func(l labels.Labels, values []stepValue) error {
		item := &series{labels: l, floats: toStepSamples(values, start, evaluator.step)}
		result.remaining = append(result.remaining, item)
		return s.reader.ConsumeBudget(item.estimateEmptySize() + len(item.floats)*reader.SampleSize)
	}
	addSeries, groups := addResult, newAggregator(p.aggregation)
	if p.aggregation != nil {
		charge, byteCount := s.reader.NewBufferCharge(), 0
		addSeries = func(l labels.Labels, values []stepValue) error {
			byteCount += groups.addSeries(l, values)
			return charge.Update(byteCount)
		}
	}
	result.warnings, err = s.streamSeries(ctx, matched, r, evaluator.buildGrid(), sel, func(item *series) error {
		values := evaluator.evaluateSeries(item)
		if len(values) == 0 {
			return nil
		}
		if p.call == nil {
			return addSeries(item.labels, values)
		}
		return addSeries(item.labels.DropReserved(schema.IsMetadataLabel), values)
	})
	if err != nil {
		return nil, err
	}
	var values []stepValue
	for _, g := range groups.groups {
		values, g.accumulators = groups.appendValues(values[:0], g), nil
		if err := addResult(g.labels, values); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(result.remaining, func(a, b *series) int { return labels.Compare(a.labels, b.labels) })
	if len(result.remaining) > 0 && p.call != nil {
		addCounterNameInfo(&result.warnings, p.call.Func.Name, matched[0].labels.Get(model.MetricNameLabel), p.call.Args[0].PositionRange())
	}
	result.warnings.Merge(evaluator.warnings)
	return result, nil
}

// haveEqualMetadata reports whether the series of list remain distinct without the labels that a function drops.
func haveEqualMetadata(list []*series) bool {
	return !slices.ContainsFunc(list, func(item *series) bool {
		return schema.NewMetadataFromLabels(item.labels) != schema.NewMetadataFromLabels(list[0].labels)
	})
}

// addCounterNameInfo adds the engine's annotation for rate or increase of a metric that is not named like a counter.
func addCounterNameInfo(notes *annotations.Annotations, functionName, metricName string, position posrange.PositionRange) {
	hasSuffix := func(suffix string) bool { return strings.HasSuffix(metricName, suffix) }
	if (functionName == "rate" || functionName == "increase") && metricName != "" && !slices.ContainsFunc([]string{"_total", "_sum", "_count", "_bucket"}, hasSuffix) {
		notes.Add(annotations.NewPossibleNonCounterInfo(metricName, position))
	}
}

// toStepSamples returns samples that an instant selector evaluates to values. A stale marker ends each run of consecutive steps.
func toStepSamples(values []stepValue, start, step int64) []reader.Sample {
	samples := make([]reader.Sample, 0, len(values)+1)
	for i, v := range values {
		t := start + int64(v.stepIndex)*step
		samples = append(samples, reader.Sample{Time: t, Value: v.value})
		if i+1 == len(values) || values[i+1].stepIndex != v.stepIndex+1 {
			samples = append(samples, reader.Sample{Time: t + step, Value: staleNaN})
		}
	}
	return samples
}
