package promql

import (
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/schema"
	"github.com/prometheus/prometheus/util/kahansum"
)

// streamedOperators are the aggregations whose state has a constant size for each group and step.
var streamedOperators = []parser.ItemType{parser.SUM, parser.AVG, parser.MIN, parser.MAX, parser.COUNT, parser.GROUP}

// accumulator is the state of a group at one step.
type accumulator struct {
	// value is the sum or the extreme, and compensation is the rounding error of the sum.
	value, compensation float64
	// scaledSum is the sum multiplied by overflowScale, for a mean whose sum overflows.
	scaledSum float64
	count     int
}

const (
	accumulatorSize = 32
	overflowScale   = 0x1p-64
)

// group holds the accumulators of consecutive steps.
type group struct {
	labels         labels.Labels
	firstStepIndex int
	accumulators   []accumulator
}

// extend adds accumulators so that g covers the steps from first to last, and returns their number.
func (g *group) extend(first, last int) (addedCount int) {
	previousLength := len(g.accumulators)
	if previousLength == 0 {
		g.firstStepIndex = first
	} else if first < g.firstStepIndex {
		g.accumulators, g.firstStepIndex = slices.Concat(make([]accumulator, g.firstStepIndex-first), g.accumulators), first
	}
	if missingCount := last + 1 - g.firstStepIndex - len(g.accumulators); missingCount > 0 {
		g.accumulators = append(g.accumulators, make([]accumulator, missingCount)...)
	}
	return len(g.accumulators) - previousLength
}

// aggregator applies one of streamedOperators to series that it receives one at a time.
type aggregator struct {
	expr *parser.AggregateExpr
	// groups is indexed by the bytes of the labels.
	groups  map[string]*group
	builder *labels.Builder
	key     []byte
}

func newAggregator(expr *parser.AggregateExpr) *aggregator {
	return &aggregator{expr: expr, groups: map[string]*group{}, builder: labels.NewBuilder(labels.EmptyLabels())}
}

// addSeries adds values, which must not be empty, to the group of seriesLabels. It returns the bytes that it allocated.
func (a *aggregator) addSeries(seriesLabels labels.Labels, values []stepValue) (byteCount int) {
	if a.builder.Reset(seriesLabels); a.expr.Without {
		schema.Metadata{}.SetToLabels(a.builder.Del(a.expr.Grouping...))
	} else {
		a.builder.Keep(a.expr.Grouping...)
	}
	groupLabels := a.builder.Labels()
	a.key = groupLabels.Bytes(a.key)
	g := a.groups[string(a.key)]
	if g == nil {
		g = &group{labels: groupLabels}
		a.groups[string(a.key)], byteCount = g, 2*len(a.key)
	}
	byteCount += accumulatorSize * g.extend(values[0].stepIndex, values[len(values)-1].stepIndex)
	operator := a.expr.Op
	for _, v := range values {
		state := &g.accumulators[v.stepIndex-g.firstStepIndex]
		state.count++
		state.scaledSum += v.value * overflowScale
		switch {
		case state.count == 1:
			state.value = v.value
		case operator == parser.SUM, operator == parser.AVG:
			state.value, state.compensation = kahansum.Inc(v.value, state.value, state.compensation)
		case math.IsNaN(state.value), operator == parser.MIN && v.value < state.value, operator == parser.MAX && v.value > state.value:
			state.value = v.value
		}
	}
	return byteCount
}

// appendValues appends the results of g to values.
func (a *aggregator) appendValues(values []stepValue, g *group) []stepValue {
	for i, state := range g.accumulators {
		if state.count == 0 {
			continue
		}
		result, count := state.value, float64(state.count)
		switch a.expr.Op {
		case parser.SUM:
			result += state.compensation
		case parser.AVG:
			if result = result/count + state.compensation/count; math.IsInf(result, 0) || math.IsNaN(result) {
				result = state.scaledSum / count / overflowScale
			}
		case parser.COUNT:
			result = count
		case parser.GROUP:
			result = 1
		}
		values = append(values, stepValue{g.firstStepIndex + i, result})
	}
	return values
}
