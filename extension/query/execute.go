package query

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"

	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/query/memory"
	"github.com/typehouse/typehouse/internal/query/reader"
)

const (
	queryIDHeader = "X-Query-Id"
	// statusClientClosedRequest is nginx's status code for a request that the client canceled.
	statusClientClosedRequest = 499
)

// executeRead runs readItems for the caller in ctx under the configured limits and records
// a query metric. readItems returns its item count. A non-nil err is always an *apiError.
func (s *service) executeRead(ctx context.Context, route string, params url.Values, readItems func(context.Context, *reader.Reader) (int, error)) (queryID string, err error) {
	state, ok := ctx.Value(requestStateKey{}).(*requestState)
	if !ok {
		ctx, state = s.startRequest(ctx)
		defer state.reservation.Release()
		defer state.recordResults(nil)
	}
	ctx, queryID, recordResult := s.queryMetrics.startRecording(ctx, callerFromContext(ctx), route, params)
	ctx, cancel := context.WithTimeout(ctx, s.config.Limits.Timeout)
	defer cancel()
	itemCount := 0
	if err = s.readSemaphore.Acquire(ctx, 1); err == nil {
		defer s.readSemaphore.Release(1)
		reserveMemory := func(byteCount int) error { return state.reservation.Grow(ctx, byteCount) }
		itemCount, err = readItems(ctx, s.reader.WithBudget(s.config.Limits.MaxAnswerMiB<<20).WithMemoryLimit(reserveMemory))
	}
	if err == nil {
		state.resultRecorders = append(state.resultRecorders, func(encodeErr error) {
			if encodeErr != nil {
				itemCount = 0
			}
			recordResult(itemCount, encodeErr)
		})
		return queryID, nil
	}
	apiErr := s.toAPIError(err)
	if apiErr.Status >= http.StatusInternalServerError {
		s.telemetry.Logger.Warn("Read request failed", zap.String("route", route), zap.String("query_id", queryID), zap.Error(chclient.AddAdvice(err)))
	}
	recordResult(0, apiErr)
	return queryID, apiErr
}

// toAPIError maps err to an HTTP status and message. It omits ClickHouse's exception
// text, which can contain host names and other tenants' data and is only logged.
func (s *service) toAPIError(err error) *apiError {
	if apiErr, ok := errors.AsType[*apiError](err); ok {
		return apiErr
	}
	newError := func(status int, format string, args ...any) *apiError {
		return &apiError{Status: status, Message: fmt.Sprintf(format, args...)}
	}
	const logHint = "; the collector logs the cause under this request's " + queryIDHeader
	class := chclient.ClassifyError(err)
	switch {
	case errors.Is(err, context.Canceled):
		return newError(statusClientClosedRequest, "the client canceled the request")
	case errors.Is(err, context.DeadlineExceeded), class == chclient.ServerTimeout:
		return newError(http.StatusGatewayTimeout, "the query timed out (limits::timeout is %s): reduce the time range or add filters", s.config.Limits.Timeout)
	case errors.Is(err, reader.ErrTooLarge):
		return newError(http.StatusUnprocessableEntity, "the response exceeds limits::max_answer_mib (%d): reduce result_size or add filters", s.config.Limits.MaxAnswerMiB)
	case errors.Is(err, memory.ErrLimitExceeded):
		return newError(http.StatusUnprocessableEntity, "the response needs more than three quarters of limits::max_memory_mib (%d): reduce result_size or add filters", s.config.Limits.resolveMaxMemoryMiB())
	case errors.Is(err, reader.ErrSeriesMissing):
		return newError(http.StatusServiceUnavailable, "%s", err)
	case class == chclient.MissingTable:
		return newError(http.StatusServiceUnavailable, "the tables do not exist yet: the exporter creates them; check clickhouse::database")
	case class.IsException():
		code, _, _ := chclient.ParseException(err)
		return newError(http.StatusBadGateway, "the ClickHouse query failed with code %d"+logHint, int(code))
	}
	return newError(http.StatusServiceUnavailable, "reading from ClickHouse failed"+logHint)
}
