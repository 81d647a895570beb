// Package reader queries stored telemetry through clickhouse-go. It decodes rows
// into pdata, and runs searches, aggregations and metric metadata lookups.
//
// Only the decode*.go files depend on the order of a table's columns: they mirror
// the encoders in internal/ingest/encode. Other code reads a column through fields.go.
package reader

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

// ErrTooLarge is returned when a result exceeds the budget set by WithBudget.
var ErrTooLarge = errors.New("the query result exceeds the size limit")

// Reader queries one database. It requires only the connection's pinned settings,
// so it works for a user with readonly=1.
type Reader struct {
	conn   driver.Conn
	layout schema.Layout
	// remainingBytes is the unused budget, or nil if there is no limit.
	remainingBytes *int
	// budgetBytes is the initial value of remainingBytes.
	budgetBytes int
	// reserveMemory is nil if there is no memory limit.
	reserveMemory func(byteCount int) error
	// isBlockSizeLocked is set once the server has rejected max_block_size.
	isBlockSizeLocked *atomic.Bool
}

// New returns a Reader without a budget. The caller remains responsible for closing conn.
func New(conn driver.Conn, database string) *Reader {
	return &Reader{conn: conn, layout: schema.Layout{Database: database}, isBlockSizeLocked: new(atomic.Bool)}
}

// WithBudget returns a Reader that reads at most maxBytes of rows over all its
// queries. It is not safe for concurrent use.
func (r *Reader) WithBudget(maxBytes int) *Reader {
	limited := *r
	limited.remainingBytes, limited.budgetBytes = &maxBytes, maxBytes
	return &limited
}

// ConsumeBudget subtracts byteCount from the budget, and returns ErrTooLarge once the budget is exceeded.
// It also reserves the estimated memory of the decoded bytes.
func (r *Reader) ConsumeBudget(byteCount int) error {
	if r.remainingBytes != nil {
		if *r.remainingBytes -= byteCount; *r.remainingBytes < 0 {
			return ErrTooLarge
		}
	}
	return r.ReserveMemory(byteCount * decodedSizeFactor)
}

// ConsumedBytes returns the part of the budget that is used, or 0 if there is no budget.
func (r *Reader) ConsumedBytes() int {
	if r.remainingBytes == nil {
		return 0
	}
	return r.budgetBytes - *r.remainingBytes
}

func (r *Reader) qualifiedName(t *schema.Table) string { return r.layout.QualifiedName(t.Name) }

// runQuery calls scanRow for each row of the result. It returns an error if the result is truncated.
func (r *Reader) runQuery(ctx context.Context, sql string, params clickhouse.Parameters, scanRow func(driver.Rows) error) error {
	queryCtx, cancel := context.WithCancel(chclient.WithoutDeadline(ctx))
	defer cancel()
	err := func() error {
		rows, err := r.startQuery(clickhouse.Context(trackProgress(queryCtx), clickhouse.WithParameters(params)), sql)
		if err != nil {
			return err
		}
		defer func() {
			cancel() // otherwise Close drains the remaining rows
			_ = rows.Close()
		}()
		for rows.Next() {
			if err := scanRow(rows); err != nil {
				return err
			}
		}
		return rows.Err()
	}()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

func (r *Reader) startQuery(ctx context.Context, sql string) (rows driver.Rows, err error) {
	err = chclient.RetryStaleConnections(r.conn.Stats().Idle, func() (isRepeatable bool, err error) {
		rows, err = r.conn.Query(ctx, sql)
		return true, err
	})
	return rows, err
}

// collectRows scans each row of the result into a T. bindColumns returns
// pointers to the fields of a T, in the order of the SELECT list.
func collectRows[T any](ctx context.Context, r *Reader, sql string, w *whereClause, bindColumns func(*T) []any) ([]T, error) {
	items := []T{}
	err := r.runQuery(ctx, sql, w.params, func(rows driver.Rows) error {
		var item T
		targets := bindColumns(&item)
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		items = append(items, item)
		byteCount := 8 * len(targets)
		for _, target := range targets {
			if text, ok := target.(*string); ok {
				byteCount += len(*text)
			}
		}
		return r.consumeRowBudget(byteCount)
	})
	return items, err
}

// bindSingleColumn is the bindColumns argument of collectRows for a result with one column.
func bindSingleColumn[T any](item *T) []any { return []any{item} }
