package promql

import (
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// windowFunctions are the functions that take only a range vector, drop the metric name, and return nothing for an empty window.
var windowFunctions = []string{
	"rate", "increase", "delta", "irate", "idelta", "deriv", "changes", "resets", "avg_over_time", "sum_over_time",
	"count_over_time", "min_over_time", "max_over_time", "stddev_over_time", "stdvar_over_time", "present_over_time",
}

// stepValue is the value of a series at a step of a query.
type stepValue struct {
	stepIndex int
	value     float64
}

// windowEvaluator evaluates a selector, or a call of one of windowFunctions, for one series at a time.
type windowEvaluator struct {
	// call is nil for an instant selector.
	call *parser.Call
	// The window of the step i ends at firstEnd + i*step. Times are in milliseconds, and step is positive.
	firstEnd, step, window int64
	stepCount              int
	// timeOffset is the difference between the time of a step and the end of its window.
	timeOffset int64
	warnings   annotations.Annotations

	// These buffers are reused for each series.
	points       []promql.FPoint
	resetIndexes []int
	values       []stepValue
}

// evaluateSeries returns the values of item in the order of steps. The result is valid until the next call.
func (e *windowEvaluator) evaluateSeries(item *series) []stepValue {
	e.points, e.values = e.points[:0], e.values[:0]
	for _, sample := range item.floats {
		if e.call == nil || !value.IsStaleNaN(sample.Value) {
			e.points = append(e.points, promql.FPoint{T: sample.Time, F: sample.Value})
		}
	}
	evaluateWindow := e.buildWindowFunc(item)
	for points, stepIndex, start, end := e.points, 0, 0, 0; stepIndex < e.stepCount && start < len(points); {
		windowEnd := e.firstEnd + int64(stepIndex)*e.step
		for end < len(points) && points[end].T <= windowEnd {
			end++
		}
		for start < end && points[start].T <= windowEnd-e.window {
			start++
		}
		if start < end {
			if result, ok := evaluateWindow(start, end, windowEnd); ok {
				e.values = append(e.values, stepValue{stepIndex, result})
			}
			stepIndex++
		} else if end < len(points) {
			stepIndex = int(min(int64(e.stepCount), (points[end].T-e.firstEnd+e.step-1)/e.step))
		}
	}
	return e.values
}

// A windowFunc evaluates e.points[start:end], which is not empty. Calls are in the order of steps.
type windowFunc func(start, end int, windowEnd int64) (result float64, ok bool)

func (e *windowEvaluator) buildWindowFunc(item *series) windowFunc {
	points := e.points
	if e.call == nil {
		return func(_, end int, _ int64) (float64, bool) { return points[end-1].F, !value.IsStaleNaN(points[end-1].F) }
	}
	if name := e.call.Func.Name; name == "rate" || name == "increase" {
		return e.buildCounterFunc(name == "rate")
	}
	function, matrix, helper := promql.FunctionCalls[e.call.Func.Name], promql.Matrix{{Metric: item.labels}}, &promql.EvalNodeHelper{}
	return func(start, end int, windowEnd int64) (float64, bool) {
		matrix[0].Floats, helper.Ts = points[start:end], windowEnd+e.timeOffset
		result, warnings := function(nil, matrix, e.call.Args, helper)
		if helper.Out = result[:0]; len(warnings) > 0 {
			e.warnings.Merge(warnings)
		}
		if len(result) == 0 {
			return 0, false
		}
		return result[0].F, true
	}
}

// buildCounterFunc returns rate or increase. The engine's functions search every window for
// counter resets. This one searches the series once, and has the same floating-point result.
func (e *windowEvaluator) buildCounterFunc(isRate bool) windowFunc {
	points, windowSeconds := e.points, toDuration(e.window).Seconds()
	e.resetIndexes = e.resetIndexes[:0]
	for i := 1; i < len(points); i++ {
		if points[i].F < points[i-1].F {
			e.resetIndexes = append(e.resetIndexes, i)
		}
	}
	resets := e.resetIndexes
	return func(start, end int, windowEnd int64) (float64, bool) {
		if end-start < 2 {
			return 0, false
		}
		first, last := points[start], points[end-1]
		increase := last.F - first.F
		for len(resets) > 0 && resets[0] <= start {
			resets = resets[1:]
		}
		for i := 0; i < len(resets) && resets[i] < end; i++ {
			increase += points[resets[i]-1].F
		}
		// The increase is extrapolated to each boundary of the window that is within 1.1 mean
		// intervals of a sample, and otherwise by half an interval, but not to below zero.
		covered := float64(last.T-first.T) / 1000
		meanInterval := covered / float64(end-start-1)
		before, after := float64(first.T-(windowEnd-e.window))/1000, float64(windowEnd-last.T)/1000
		if before >= meanInterval*1.1 {
			before = meanInterval / 2
		}
		if after >= meanInterval*1.1 {
			after = meanInterval / 2
		}
		if increase > 0 && first.F >= 0 {
			if sinceZero := covered * (first.F / increase); sinceZero < before {
				before = sinceZero
			}
		}
		scale := (covered + before + after) / covered
		if isRate {
			scale /= windowSeconds
		}
		return increase * scale, true
	}
}

// minReducedInterval is the length, in milliseconds, below which an interval has too few samples for a reduction to save time.
const minReducedInterval = 60_000

// buildGrid returns the points that ClickHouse must send for e.
func (e *windowEvaluator) buildGrid() reader.Grid {
	grid := reader.Grid{FirstEnd: e.firstEnd, Window: e.window}
	if e.stepCount > 1 {
		grid.Step, grid.Interval = e.step, e.step
	}
	switch {
	case e.call == nil:
		grid.Reduction = reader.KeepLast
	case e.call.Func.Name == "min_over_time":
		grid.Reduction = reader.KeepMin
	case e.call.Func.Name == "max_over_time":
		grid.Reduction = reader.KeepMax
	}
	if e.call != nil && grid.Step < grid.Window {
		// No interval may cross the start of a window.
		for remainder := grid.Window; grid.Interval > 0 && remainder > 0; {
			grid.Interval, remainder = remainder, grid.Interval%remainder
		}
	}
	if grid.Interval > 0 && grid.Interval < minReducedInterval {
		grid.Reduction = reader.KeepAll
	}
	return grid
}
