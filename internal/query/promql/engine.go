package promql

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"
)

// EngineOptions configure an engine. A field with its zero value selects Prometheus's default.
type EngineOptions struct {
	// MaxSamples is the maximum number of samples that one evaluation holds in memory.
	MaxSamples int
	// Timeout is the maximum duration of one evaluation.
	Timeout time.Duration
	// LookbackDelta is the maximum age of the sample that an instant selector returns.
	LookbackDelta time.Duration
}

// NewParser returns a parser for the syntax that NewEngine accepts.
func NewParser() parser.Parser { return parser.NewParser(parser.Options{}) }

// defaultSubqueryStep is the step of a subquery that specifies none.
const defaultSubqueryStep = time.Minute

// NewEngine returns an engine that is safe for concurrent use and needs no shutdown. If the storage.Queryable
// of a query is a *Storage, common functions and aggregations are evaluated while their samples are read.
func NewEngine(o EngineOptions) promql.QueryEngine {
	maxSamples := cmp.Or(o.MaxSamples, 50_000_000)
	return pushdownEngine{maxSamples: maxSamples, engine: promql.NewEngine(promql.EngineOpts{
		MaxSamples:               maxSamples,
		Timeout:                  cmp.Or(o.Timeout, 2*time.Minute),
		LookbackDelta:            o.LookbackDelta,
		NoStepSubqueryIntervalFn: func(int64) int64 { return defaultSubqueryStep.Milliseconds() },
		EnableAtModifier:         true,
		EnableNegativeOffset:     true,
		Parser:                   NewParser(),
	})}
}

// pushdownEngine wraps each query on a Storage in a query.
type pushdownEngine struct {
	engine     *promql.Engine
	maxSamples int
}

func (e pushdownEngine) NewInstantQuery(ctx context.Context, q storage.Queryable, opts promql.QueryOpts, expr string, t time.Time) (promql.Query, error) {
	return e.wrapQuery(q, func(q storage.Queryable) (promql.Query, error) {
		return e.engine.NewInstantQuery(ctx, q, opts, expr, t)
	})
}

func (e pushdownEngine) NewRangeQuery(ctx context.Context, q storage.Queryable, opts promql.QueryOpts, expr string, start, end time.Time, step time.Duration) (promql.Query, error) {
	return e.wrapQuery(q, func(q storage.Queryable) (promql.Query, error) {
		return e.engine.NewRangeQuery(ctx, q, opts, expr, start, end, step)
	})
}

func (e pushdownEngine) wrapQuery(queryable storage.Queryable, newQuery func(storage.Queryable) (promql.Query, error)) (_ promql.Query, err error) {
	s, ok := queryable.(*Storage)
	if !ok {
		return newQuery(queryable)
	}
	q := &query{storage: s, resultByMatcher: map[*labels.Matcher]*seriesSet{}, unreservedBytes: e.maxSamples * FloatPointSize}
	if q.Query, err = newQuery(q); err != nil {
		return nil, err
	}
	if q.statement, ok = q.Statement().(*parser.EvalStmt); !ok {
		return nil, fmt.Errorf("the statement has the type %T, expected *parser.EvalStmt", q.Statement())
	}
	return q, nil
}
