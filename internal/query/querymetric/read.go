package querymetric

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
)

// Viewer is the identity that a read is authorized for. The zero Viewer can read nothing.
type Viewer struct {
	// User can read the queries whose combined user field equals it.
	User       string
	CanViewAll bool
}

// visibilityPredicate is the only implementation of authorization and expiry, as a
// HAVING condition on a query's rows.
const visibilityPredicate = "(" + retentionDaysExpr + " = 0 OR " + firstArrivalExpr + " + toIntervalDay(" + retentionDaysExpr + ") > now64(9))" +
	" AND ({can_view_all:Bool} OR ({viewer:String} != '' AND " + userExpr + " = {viewer:String}))"

// userExpr computes Combined.User in SQL. argMin skips nulls, as Combine does.
const userExpr = "argMin(user, " + updateOrderKey + ")"

// elapsedTimeExpr computes Combined.ElapsedTime in SQL.
const elapsedTimeExpr = "greatest(0, ifNull(max(last_updated) - argMin(ifNull(create_date, toUnixTimestamp64Milli(arrived)), " + updateOrderKey + "), 0))"

// Order is the sort order of a list.
type Order string

const (
	// Latest sorts by the arrival time of a query's first update, descending.
	Latest Order = "latest"
	// Slowest sorts by elapsed time, descending.
	Slowest Order = "slowest"
)

var orderKeys = map[Order]string{Latest: firstArrivalExpr + " DESC", Slowest: elapsedTimeExpr + " DESC, " + firstArrivalExpr + " DESC"}

// ListOptions selects a page of queries.
type ListOptions struct {
	Filter
	Order Order
	// From (inclusive) and To (exclusive) bound the arrival time of the first update. Nil means unbounded.
	From, To      *Date
	Offset, Limit int
}

// raceWindow exceeds the interval between two concurrent first updates of a query,
// which is at most attemptTimeout.
const raceWindow = Date(time.Minute / time.Millisecond)

// lookbackWindows are searched in order for the latest queries, which are usually recent.
var lookbackWindows = []time.Duration{time.Minute, time.Hour, 24 * time.Hour, 30 * 24 * time.Hour}

// MaxListBytes limits the size of the stored updates that one List call combines.
const MaxListBytes = 256 << 20

// ErrListTooLarge reports a list that exceeds MaxListBytes.
var ErrListTooLarge = fmt.Errorf("the updates of these queries exceed the limit of %d MiB: request fewer queries", MaxListBytes>>20)

// tableReader runs the queries of one read request.
type tableReader struct {
	conn   driver.Conn
	table  string
	viewer Viewer
}

// runRead treats a missing table as empty, and never creates it.
func (s *Store) runRead(ctx context.Context, viewer Viewer, read func(context.Context, tableReader) ([]Combined, error)) ([]Combined, error) {
	ctx = chclient.WithoutDeadline(ctx)
	location := s.cachedLocation.Load()
	if location == nil {
		uncached, err := s.locateTable(ctx)
		if err != nil || uncached.tableEngine == "" {
			return nil, err
		}
		location = &uncached
	}
	metrics, err := read(ctx, tableReader{location.conn, s.table, viewer})
	if err != nil {
		s.cachedLocation.Store(nil)
	}
	if chclient.ClassifyError(err) == chclient.MissingTable {
		return nil, nil
	}
	return metrics, err
}

// Get returns one metric, or none if the query is unknown, expired or not visible to viewer.
func (s *Store) Get(ctx context.Context, viewer Viewer, queryID string) ([]Combined, error) {
	return s.runRead(ctx, viewer, func(ctx context.Context, r tableReader) ([]Combined, error) {
		return r.loadMetrics(ctx, []string{queryID}, math.MaxInt)
	})
}

// List returns a page of the queries that are visible to viewer.
func (s *Store) List(ctx context.Context, viewer Viewer, options ListOptions) ([]Combined, error) {
	return s.runRead(ctx, viewer, func(ctx context.Context, r tableReader) ([]Combined, error) {
		ids, err := r.selectQueryIDs(ctx, options)
		if err != nil || len(ids) == 0 {
			return nil, err
		}
		return r.loadMetrics(ctx, ids, MaxListBytes)
	})
}

func (r tableReader) query(ctx context.Context, sql string, parameters ...any) (driver.Rows, error) {
	return r.conn.Query(ctx, sql, append(parameters, clickhouse.Named("viewer", r.viewer.User), clickhouse.Named("can_view_all", r.viewer.CanViewAll))...)
}

// selectQueryIDs returns the ids of one page. The local clock affects only performance:
// a full page from a shorter window equals the page from the entire range.
func (r tableReader) selectQueryIDs(ctx context.Context, options ListOptions) ([]string, error) {
	from, to := Date(0), maxDate
	if options.From != nil {
		from = *options.From
	}
	if options.To != nil {
		to = *options.To
	}
	for _, lookback := range lookbackWindows {
		windowStart := min(to, DateFromTime(time.Now())) - Date(lookback.Milliseconds())
		if options.Order != Latest || windowStart <= from {
			break
		}
		if ids, err := r.rankQueryIDs(ctx, options, windowStart, to); err != nil || len(ids) == options.Limit {
			return ids, err
		}
	}
	return r.rankQueryIDs(ctx, options, from, to)
}

// rankQueryIDs reads only the rows that arrived since from. They include all rows of
// the queries that started since then, and first_arrived identifies the older queries.
func (r tableReader) rankQueryIDs(ctx context.Context, options ListOptions, from, to Date) ([]string, error) {
	// DateTime64(9) ends in 2262, so no row has a later arrival time.
	since := min(max(0, from-raceWindow), math.MaxInt64/Date(time.Millisecond))
	recentIDsQuery := "SELECT query_id FROM " + r.table + " WHERE arrived >= fromUnixTimestamp64Milli({since:Int64}, 'UTC')"
	if !r.viewer.CanViewAll {
		// An optimization only: it avoids grouping the queries that have no row of this user.
		recentIDsQuery += " AND query_id IN (" + recentIDsQuery + " AND user = {viewer:String})"
	}
	filterPredicate, parameters := options.buildPredicate()
	parameters = append(parameters, clickhouse.Named("since", int64(since)), clickhouse.Named("from", int64(from)), clickhouse.Named("to", int64(to)),
		clickhouse.Named("limit", options.Limit), clickhouse.Named("offset", options.Offset))
	rows, err := r.query(ctx, recentIDsQuery+
		" GROUP BY query_id HAVING toUnixTimestamp64Milli("+firstArrivalExpr+") BETWEEN {from:Int64} AND {to:Int64} - 1 AND "+visibilityPredicate+" AND "+filterPredicate+
		" ORDER BY "+orderKeys[options.Order]+", query_id LIMIT {limit:UInt32} OFFSET {offset:UInt32}", parameters...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var ids []string
	for rows.Next() {
		var id string
		if err := rows.Scan(&id); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, rows.Err()
}

// loadMetrics combines the visible queries among ids, in the order of ids. The server
// filters out the other queries' rows. Of an update that a retry duplicated, only the
// first copy is used.
func (r tableReader) loadMetrics(ctx context.Context, ids []string, maxBytes int) ([]Combined, error) {
	fromClause := " FROM " + r.table + " WHERE query_id IN {ids:Array(String)}"
	rows, err := r.query(ctx, "SELECT query_id, metric_type, arrived, body"+fromClause+
		" AND query_id IN (SELECT query_id"+fromClause+" GROUP BY query_id HAVING "+visibilityPredicate+")"+
		" ORDER BY query_id, "+updateOrderKey+" LIMIT 1 BY query_id, update_id", clickhouse.Named("ids", ids))
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	c := cursor{rows: rows, remainingBytes: maxBytes}
	byID := map[string]Combined{}
	for c.next(); c.isValid; {
		metric := Combine(c.yieldQueryUpdates)
		byID[metric.QueryID] = metric
	}
	if c.err != nil {
		return nil, c.err
	}
	var metrics []Combined
	for _, id := range ids {
		if metric, ok := byID[id]; ok {
			metrics = append(metrics, metric)
		}
	}
	return metrics, nil
}

// cursor iterates over stored updates. update is the current one while isValid is set.
type cursor struct {
	rows           driver.Rows
	remainingBytes int
	update         Update
	isValid        bool
	err            error
}

func (c *cursor) next() {
	if c.isValid = c.rows.Next(); !c.isValid {
		c.err = c.rows.Err()
		return
	}
	c.update, c.err = c.scan()
	c.isValid = c.err == nil
}

func (c *cursor) scan() (Update, error) {
	var id, mode, body string
	var arrived time.Time
	if err := c.rows.Scan(&id, &mode, &arrived, &body); err != nil {
		return Update{}, err
	}
	if c.remainingBytes -= len(body); c.remainingBytes < 0 {
		return Update{}, ErrListTooLarge
	}
	metric, err := decodeMetric([]byte(body))
	if err != nil {
		return Update{}, fmt.Errorf("a stored update of %q is corrupt: %w", id, err)
	}
	return Update{Metric: metric, Mode: Mode(mode), Arrived: DateFromTime(arrived)}, nil
}

// yieldQueryUpdates yields the current update and the following ones of the same query.
func (c *cursor) yieldQueryUpdates(yield func(Update) bool) {
	for id := c.update.QueryID; c.isValid && c.update.QueryID == id && yield(c.update); {
		c.next()
	}
}
