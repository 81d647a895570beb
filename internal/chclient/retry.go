package chclient

import (
	"context"
	"errors"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/cenkalti/backoff/v7"
)

// RetryStaleConnections repeats attempt at once, up to idleCount times, while it
// finds its connection closed. Neither pool checks its idle connections, so each
// fails once after a server restart. Over HTTP it stays bound to its address, and
// fails to dial it. attempt reports whether repeating it is safe.
func RetryStaleConnections(idleCount int, attempt func() (isRepeatable bool, err error)) error {
	for ; ; idleCount-- {
		isRepeatable, err := attempt()
		if idleCount == 0 || !isRepeatable || ClassifyError(err) != ConnectionClosed && !isDialError(err) {
			return err
		}
	}
}

// ErrQueryIDInUse reports that another query kept the id for the whole timeout.
var ErrQueryIDInUse = errors.New("another query with the same id is running")

// RunExclusive runs a clickhouse-go statement under queryID. The server runs one
// query with an id at a time, and frees the id when the query ends, so the id is a
// lock that a killed client cannot leak. RunExclusive waits for it for up to
// timeout; 0 is unlimited. An id is freed slightly after its query's reply.
func RunExclusive(ctx context.Context, queryID string, timeout time.Duration, statement func(context.Context) error) error {
	delays := &backoff.ExponentialBackOff{InitialInterval: 10 * time.Millisecond, MaxInterval: 100 * time.Millisecond, Multiplier: 2}
	result := ErrQueryIDInUse
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := statement(clickhouse.Context(ctx, clickhouse.WithQueryID(queryID)))
		if HasCode(err, proto.ErrQueryWithSameIDIsAlreadyRunning) {
			return struct{}{}, err
		}
		result = err
		return struct{}{}, nil
	}, backoff.WithBackOff(delays), backoff.WithMaxElapsedTime(timeout))
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return result
}
