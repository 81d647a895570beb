package query

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/query/querymetric"
)

//go:embed querymetric.openapi.yaml
var queryMetricSpec []byte

const (
	metricReadTimeout = 30 * time.Second

	defaultListSize = 100
	maxListSize     = 1000
	maxListOffset   = 1_000_000
	// defaultSlowestWindow is the time range of order=slowest when time_from is absent.
	defaultSlowestWindow = 24 * time.Hour
)

func (q *queryMetrics) routes() map[string]http.HandlerFunc {
	return map[string]http.HandlerFunc{
		"POST /querymetric/v1/updateMetric":  q.newUpdateHandler(querymetric.ParseOne),
		"POST /querymetric/v1/updateMetrics": q.newUpdateHandler(querymetric.ParseMany),
		"GET /querymetric/v1/id/{queryId}":   q.newReadHandler(q.readByID),
		"GET /querymetric/v1/list":           q.newReadHandler(q.readList),
		"GET /querymetric/v1/openapi.yaml": func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "application/yaml")
			_, _ = w.Write(queryMetricSpec) // a write error means that the client disconnected
		},
	}
}

type updateResponse struct {
	Stored          int   `json:"stored"`
	OperationTimeMS int64 `json:"OperationTimeMS"`
}

type metricParser func(body []byte) ([]querymetric.Metric, error)

func (q *queryMetrics) newUpdateHandler(parse metricParser) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start := time.Now()
		storedCount, err := q.storeUpdates(w, r, parse)
		if err != nil {
			writeError(w, err)
			return
		}
		writeJSON(w, http.StatusOK, updateResponse{storedCount, time.Since(start).Milliseconds()})
	}
}

func (q *queryMetrics) storeUpdates(w http.ResponseWriter, r *http.Request, parse metricParser) (int, error) {
	if !callerFromContext(r.Context()).hasRole(roleAdministrator) {
		return 0, &apiError{Status: http.StatusForbidden, Message: "updates require the role " + roleAdministrator + ": configure an authenticator and list the user under roles"}
	}
	mode, ok := querymetric.ParseMode(r.URL.Query().Get("metricType"))
	if !ok {
		return 0, newParameterError("metricType", "must be %s or %s", querymetric.Distributed, querymetric.Complete)
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, querymetric.MaxBodyBytes))
	if tooLarge, ok := errors.AsType[*http.MaxBytesError](err); ok {
		return 0, &apiError{Status: http.StatusRequestEntityTooLarge, Message: fmt.Sprintf("the request body exceeds the limit of %d bytes", tooLarge.Limit)}
	}
	if err != nil {
		return 0, &apiError{Status: http.StatusBadRequest, Message: "read request body: " + err.Error()}
	}
	metrics, err := parse(body)
	if validationErr, ok := errors.AsType[*querymetric.ValidationError](err); ok {
		status := http.StatusBadRequest
		if validationErr.TooLarge {
			status = http.StatusRequestEntityTooLarge
		}
		return 0, &apiError{Status: status, Message: validationErr.Error(), Parameter: validationErr.Path}
	}
	if err != nil {
		return 0, err
	}
	if err := q.store.Append(r.Context(), metrics, mode, r.Header.Get("Idempotency-Key")); err != nil {
		w.Header().Set("Retry-After", "1")
		return 0, newStoreUnavailableError(err)
	}
	return len(metrics), nil
}

// newStoreUnavailableError omits ClickHouse's exception text, which contains host and
// user names and is only logged.
func newStoreUnavailableError(err error) *apiError {
	apiErr := &apiError{Status: http.StatusServiceUnavailable, Message: "ClickHouse is unavailable; the collector logs the cause"}
	if chclient.ClassifyError(err) == chclient.PermissionDenied {
		apiErr.Message = "the collector's database user is read-only or lacks a grant"
	}
	for _, sentinel := range []error{querymetric.ErrQueueFull, querymetric.ErrForeignTable, querymetric.ErrNoTable, querymetric.ErrUnconfirmed} {
		if errors.Is(err, sentinel) {
			apiErr.Message = sentinel.Error()
		}
	}
	return apiErr
}

// metricsResponse uses DataWave's JSON field names.
type metricsResponse struct {
	QueryMetrics    []querymetric.Combined `json:"queryMetrics"`
	NumResults      int                    `json:"numResults"`
	HasResults      bool                   `json:"HasResults"`
	OperationTimeMS int64                  `json:"OperationTimeMS"`
	// TimeFrom is the lower bound of a list's time range, or nil if it is unbounded.
	TimeFrom *querymetric.Date `json:"timeFrom,omitzero"`
}

// A metricReadFunc sets response.QueryMetrics.
type metricReadFunc func(r *http.Request, viewer querymetric.Viewer, response *metricsResponse) error

func (q *queryMetrics) newReadHandler(read metricReadFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start, principal := time.Now(), callerFromContext(r.Context())
		ctx, cancel := context.WithTimeout(r.Context(), metricReadTimeout)
		defer cancel()
		var response metricsResponse
		err := q.readSemaphore.Acquire(ctx, 1)
		if err == nil {
			defer q.readSemaphore.Release(1)
			err = read(r.WithContext(ctx), querymetric.Viewer{User: principal.name, CanViewAll: principal.hasRole(roleMetricsAdministrator)}, &response)
		}
		if err != nil {
			writeError(w, q.toAPIError(ctx, err))
			return
		}
		// An empty response omits the elapsed time, which would distinguish another user's query ID from an unknown ID.
		if response.NumResults = len(response.QueryMetrics); response.NumResults == 0 {
			response.QueryMetrics = []querymetric.Combined{}
		} else {
			response.HasResults, response.OperationTimeMS = true, time.Since(start).Milliseconds()
		}
		writeJSON(w, http.StatusOK, response)
	}
}

func (q *queryMetrics) toAPIError(ctx context.Context, err error) *apiError {
	if apiErr, ok := errors.AsType[*apiError](err); ok {
		return apiErr
	}
	switch {
	case errors.Is(err, querymetric.ErrListTooLarge):
		return newParameterError("result_size", "%v", err)
	case ctx.Err() != nil:
		return &apiError{Status: http.StatusGatewayTimeout, Message: fmt.Sprint("the query timed out after ", metricReadTimeout)}
	}
	q.logger.Warn("Failed to read query metrics", zap.Error(chclient.AddAdvice(err)))
	return newStoreUnavailableError(err)
}

func (q *queryMetrics) readByID(r *http.Request, viewer querymetric.Viewer, response *metricsResponse) (err error) {
	if id := r.PathValue("queryId"); len(id) <= querymetric.MaxIDBytes {
		response.QueryMetrics, err = q.store.Get(r.Context(), viewer, id)
	}
	return err
}

func (q *queryMetrics) readList(r *http.Request, viewer querymetric.Viewer, response *metricsResponse) error {
	listing, err := newRequestParams(r, q.config).parseListOptions()
	if err != nil {
		return err
	}
	response.TimeFrom = listing.From
	response.QueryMetrics, err = q.store.List(r.Context(), viewer, listing)
	return err
}

var parseOrder = newEnumParser(map[string]querymetric.Order{"latest": querymetric.Latest, "slowest": querymetric.Slowest})

func parseDate(text string) (querymetric.Date, error) {
	if date, ok := querymetric.ParseDate(text); ok {
		return date, nil
	}
	return 0, newFormatError("epoch milliseconds or RFC 3339")
}

func (p *requestParams) parseListOptions() (querymetric.ListOptions, error) {
	options := querymetric.ListOptions{
		Order:  parseOrDefault(p, "order", querymetric.Latest, parseOrder),
		Offset: parseOrDefault(p, "start_from", 0, newIntParser(0, maxListOffset)),
		Limit:  parseOrDefault(p, "result_size", defaultListSize, newIntParser(1, maxListSize)),
		From:   parseOptional(p, "time_from", parseDate),
		To:     parseOptional(p, "time_to", parseDate),
		Filter: querymetric.Filter{
			User: p.getString("user"), QueryType: p.getString("query_type"), QueryLogic: p.getString("query_logic"),
			Lifecycles:     parseList(p, "lifecycle", newEnumParser(querymetric.LifecyclesByName)),
			HasError:       parseOptional(p, "error", parseBool),
			MinElapsedTime: parseOrDefault(p, "min_duration", 0, parseDuration),
		},
	}
	if options.Order == querymetric.Slowest && options.From == nil {
		end := querymetric.DateFromTime(time.Now())
		if options.To != nil {
			end = min(end, *options.To)
		}
		options.From = new(end - querymetric.Date(defaultSlowestWindow.Milliseconds()))
	}
	return options, p.validate()
}
