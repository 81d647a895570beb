package querymetric

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/cenkalti/backoff/v7"
	"github.com/cespare/xxhash/v2"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	attemptTimeout = 10 * time.Second
	// maxRetryDuration is the time after an insert's first attempt in which another may start.
	maxRetryDuration = 15 * time.Second
	retryInterval    = 100 * time.Millisecond
	// maxUnsentAttempts limits the attempts while no rows have been sent, so that
	// clients get an error quickly when the server is unavailable.
	maxUnsentAttempts = 3
)

// ErrUnconfirmed marks a failure after which it is unknown whether the updates are stored.
var ErrUnconfirmed = errors.New("ClickHouse did not confirm the insert, so the updates may or may not be stored")

type row struct {
	queryID                 string
	updateID                uint64
	mode                    Mode
	user                    *string
	createDate, lastUpdated *Date
	body                    []byte
}

func newRows(metrics []Metric, mode Mode, key string) ([]row, error) {
	if key == "" {
		key = rand.Text()
	}
	rows := make([]row, len(metrics))
	for i := range metrics {
		m := &metrics[i]
		body, err := json.Marshal(m)
		if err != nil {
			return nil, err
		}
		id := xxhash.Sum64(fmt.Appendf(nil, "%d %s %x %s", i, mode, xxhash.Sum64(body), key))
		rows[i] = row{m.QueryID, id, mode, m.User, m.CreateDate, m.LastUpdated, body}
	}
	return rows, nil
}

// queryRetention is the values that a query's new rows copy from its existing rows.
type queryRetention struct {
	firstArrived  *time.Time
	retentionDays uint16
}

// retentionLoader returns, by query id, the retention of each query in rows that has stored rows.
type retentionLoader func(ctx context.Context, conn driver.Conn, rows []row) (map[string]queryRetention, error)

func (s *Store) loadRetentions(ctx context.Context, conn driver.Conn, rows []row) (map[string]queryRetention, error) {
	ids := map[string]bool{}
	for i := range rows {
		ids[rows[i].queryID] = true
	}
	result, err := conn.Query(ctx, "SELECT query_id, "+firstArrivalExpr+", "+retentionDaysExpr+" FROM "+s.table+" WHERE query_id IN {ids:Array(String)} GROUP BY query_id",
		clickhouse.Named("ids", slices.Collect(maps.Keys(ids))))
	if err != nil {
		return nil, err
	}
	defer result.Close()
	retentions := map[string]queryRetention{}
	for result.Next() {
		var id string
		retention := queryRetention{firstArrived: new(time.Time)}
		if err := result.Scan(&id, retention.firstArrived, &retention.retentionDays); err != nil {
			return nil, err
		}
		retentions[id] = retention
	}
	return retentions, result.Err()
}

// pendingInsert is a batch across its attempts. Every attempt sends the same rows, and
// reads deduplicate them by update_id. An insert_deduplication_token would be unsafe:
// a server that crashes can persist the token without the rows.
type pendingInsert struct {
	*Store
	rows []row
	// loadRetentions is nil if all of the queries are new.
	loadRetentions retentionLoader
	// retentionDays applies to the new queries.
	retentionDays uint16
	// isSent is set once the server may have received the rows.
	isSent bool
}

func (s *Store) insertWithRetry(rows []row, retentionDays uint16, loadRetentions retentionLoader) error {
	in := pendingInsert{Store: s, rows: rows, retentionDays: retentionDays, loadRetentions: loadRetentions}
	start, attemptCount := time.Now(), 0
	// Store.lifetime ends the retries through isPermanent, so that the error is the last attempt's.
	_, err := backoff.Retry(context.Background(), func() (struct{}, error) {
		attemptCount++
		err := in.runAttempt()
		isExhausted := !in.isSent && (attemptCount == maxUnsentAttempts || time.Since(start) > attemptTimeout)
		if isExhausted || s.isPermanent(err) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(backoff.NewConstantBackOff(retryInterval)), backoff.WithMaxElapsedTime(maxRetryDuration))
	if err = backoff.LastError(err); err != nil && in.isSent {
		return errors.Join(ErrUnconfirmed, err)
	}
	return err
}

// isPermanent reports whether an insert that failed with err must not be retried.
func (s *Store) isPermanent(err error) bool {
	return chclient.ClassifyError(err) == chclient.PermissionDenied || errors.Is(err, ErrForeignTable) || errors.Is(err, ErrNoTable) || s.lifetime.Err() != nil
}

func (in *pendingInsert) runAttempt() error {
	attemptCtx, cancel := context.WithTimeout(in.lifetime, attemptTimeout)
	defer cancel()
	ctx := chclient.WithoutDeadline(attemptCtx)
	conn, err := in.ensureTable(ctx)
	if err != nil {
		return err
	}
	var retentions map[string]queryRetention
	if in.loadRetentions != nil {
		if retentions, err = in.loadRetentions(ctx, conn, in.rows); err != nil {
			return err
		}
	}
	block, err := conn.PrepareBatch(attemptCtx, "INSERT INTO "+in.table+" ("+strings.Join(schema.QueryMetricUpdates.InsertColumnNames(), ", ")+")")
	if err != nil {
		return err
	}
	defer block.Close()
	for i, r := range in.rows {
		retention, exists := retentions[r.queryID]
		if !exists {
			retention.retentionDays = in.retentionDays
		}
		err := block.Append(r.queryID, uint32(i), r.updateID, retention.firstArrived, retention.retentionDays,
			string(r.mode), r.user, (*int64)(r.createDate), (*int64)(r.lastUpdated), r.body)
		if err != nil {
			return err
		}
	}
	in.isSent = true
	return block.Send()
}
