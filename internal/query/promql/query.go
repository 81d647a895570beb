package promql

import (
	"cmp"
	"context"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// query is a query on a Storage. It evaluates pushdowns before the engine runs, tells the Storage at which times the other
// selectors are evaluated, which storage.SelectHints alone do not, and reserves memory for the engine's intermediate results.
type query struct {
	promql.Query

	storage   *Storage
	statement *parser.EvalStmt
	// resultByMatcher has the result of each pushdown, under the matcher of the selector that replaces it.
	resultByMatcher map[*labels.Matcher]*seriesSet
	// maxStepCount is the greatest number of steps of the statement and its subqueries.
	maxStepCount int
	// unreservedBytes is the part of the engine's sample limit for which no memory is reserved.
	unreservedBytes int
}

// Exec implements promql.Query.
func (q *query) Exec(ctx context.Context) *promql.Result {
	q.maxStepCount = countMaxSteps(q.statement)
	err := q.reserveEngineMemory(1, 0) // for scalars
	if err == nil {
		err = q.replacePushdowns(ctx, &q.statement.Expr)
	}
	if err != nil {
		return &promql.Result{Err: ReadError{err}}
	}
	return q.Query.Exec(ctx)
}

// Querier implements storage.Queryable.
func (q *query) Querier(minTime, maxTime int64) (storage.Querier, error) {
	return evaluationQuerier{querier{q.storage, millisRange{minTime, maxTime}}, q}, nil
}

// evaluationQuerier is the storage.Querier of a query.
type evaluationQuerier struct {
	querier

	query *query
}

func (q evaluationQuerier) Select(ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	var set *seriesSet
	var err error
	if len(matchers) > 0 {
		set = q.query.resultByMatcher[matchers[0]]
	}
	if set == nil {
		set, err = q.selectSeries(ctx, hints, q.query.buildGrid(hints), matchers)
	}
	if err == nil {
		histogramBytes := 0
		for _, item := range set.remaining {
			if count := len(item.histograms); count > 0 {
				histogramBytes += item.histograms[count-1].histogram.Size()
			}
		}
		err = q.query.reserveEngineMemory(len(set.remaining), histogramBytes)
	}
	if err != nil {
		return storage.ErrSeriesSet(ReadError{err})
	}
	return set
}

// FloatPointSize is the size of a promql.FPoint in bytes, and the unit of EngineOptions.MaxSamples.
const FloatPointSize = 16

// reserveEngineMemory reserves the input and the output of an operator for seriesCount series.
// histogramBytes is the size of their histograms at one step.
func (q *query) reserveEngineMemory(seriesCount, histogramBytes int) error {
	// The product can overflow an int.
	byteCount := int(min(float64(q.unreservedBytes), 2*float64(q.maxStepCount)*float64(seriesCount*FloatPointSize+histogramBytes)))
	q.unreservedBytes -= byteCount
	return q.storage.reader.ReserveMemory(byteCount)
}

// countSteps returns the number of evaluations in a time range.
func countSteps(rangeMillis int64, step time.Duration) int {
	return int(rangeMillis/max(1, step.Milliseconds())) + 1
}

func countMaxSteps(statement *parser.EvalStmt) int {
	rangeMillis := statement.End.Sub(statement.Start).Milliseconds()
	stepCount := countSteps(rangeMillis, statement.Interval)
	parser.Inspect(statement.Expr, func(node parser.Node, ancestors []parser.Node) error {
		if subquery, ok := node.(*parser.SubqueryExpr); ok {
			totalMillis := rangeMillis + subquery.Range.Milliseconds()
			for _, ancestor := range ancestors {
				if outer, ok := ancestor.(*parser.SubqueryExpr); ok {
					totalMillis += outer.Range.Milliseconds()
				}
			}
			stepCount = max(stepCount, countSteps(totalMillis, cmp.Or(subquery.Step, defaultSubqueryStep)))
		}
		return nil
	})
	return stepCount
}

// hasRegularWindows reports whether each selector reads exactly one window for each step of the query.
func hasRegularWindows(expr parser.Expr) bool {
	isRegular := true
	parser.Inspect(expr, func(node parser.Node, _ []parser.Node) error {
		switch n := node.(type) {
		case *parser.SubqueryExpr:
			isRegular = false
		case *parser.VectorSelector:
			isRegular = isRegular && !n.Anchored && !n.Smoothed
		case *parser.Call:
			isRegular = isRegular && n.Func.Name != "info"
		}
		return nil
	})
	return isRegular
}

// buildGrid returns the windows of a selector that the engine evaluates, or the zero Grid if they are unknown.
func (q *query) buildGrid(hints *storage.SelectHints) reader.Grid {
	// The arithmetic on times outside the range of stored times could overflow.
	if hints == nil || hints.Start != clampMillis(hints.Start) || !hasRegularWindows(q.statement.Expr) {
		return reader.Grid{}
	}
	grid := reader.Grid{Step: hints.Step, Window: hints.Range}
	if hints.Range == 0 {
		grid.Window = q.statement.LookbackDelta.Milliseconds()
		if hints.Step == 0 || hints.Step >= minReducedInterval {
			grid.Reduction, grid.Interval = reader.KeepLast, hints.Step
		}
	}
	grid.FirstEnd = hints.Start + grid.Window - 1
	return grid
}
