package query

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/query/reader"
)

const (
	jaegerOperationsRoute = "/jaeger/api/services/{service}/operations"
	// The default lengths of a time range are Jaeger's.
	defaultSearchLookback     = 48 * time.Hour
	defaultDependencyLookback = 24 * time.Hour
)

// jaegerRoutes maps each of Jaeger's JSON routes to its handler. Like Jaeger, they ignore unknown parameters.
var jaegerRoutes = map[string]func(*requestParams) readFunc{
	"/jaeger/api/services":     listJaegerServices,
	jaegerOperationsRoute:      listJaegerOperations,
	"/jaeger/api/traces":       findJaegerTraces,
	"/jaeger/api/traces/{id}":  getJaegerTrace,
	"/jaeger/api/dependencies": listJaegerDependencies,
}

// jaegerResponse is the body of every response. Data is null if Errors is not.
type jaegerResponse[T any] struct {
	Data   []T           `json:"data"`
	Total  int           `json:"total"`
	Limit  int           `json:"limit"`
	Offset int           `json:"offset"`
	Errors []jaegerError `json:"errors"`
}

type jaegerError struct {
	Code    int    `json:"code"`
	Message string `json:"msg"`
}

func newJaegerResult[T any](items []T) readResult {
	return readResult{jaegerResponse[T]{Data: append([]T{}, items...), Total: len(items)}, len(items)}
}

func (s *service) registerJaegerRoutes(mux *http.ServeMux) {
	for route := range jaegerRoutes {
		mux.HandleFunc("GET "+route, func(w http.ResponseWriter, r *http.Request) { s.serveJaegerRoute(w, r, route) })
	}
	// Grafana does not escape the slashes in a service name.
	mux.HandleFunc("GET /jaeger/api/services/{path...}", func(w http.ResponseWriter, r *http.Request) {
		service, ok := strings.CutSuffix(r.PathValue("path"), "/operations")
		if !ok {
			http.NotFound(muxErrorWriter{w}, r)
			return
		}
		r.SetPathValue("service", service)
		s.serveJaegerRoute(w, r, jaegerOperationsRoute)
	})
}

func (s *service) serveJaegerRoute(w http.ResponseWriter, r *http.Request, route string) {
	p := newRequestParams(r, s.config)
	read := jaegerRoutes[route](p)
	var result readResult
	queryID, err := s.executeRead(r.Context(), route, p.consumedValues, func(ctx context.Context, store *reader.Reader) (_ int, err error) {
		if p.firstErr != nil {
			return 0, p.firstErr
		}
		result, err = read(ctx, store)
		return result.itemCount, err
	})
	w.Header().Set(queryIDHeader, queryID)
	if apiErr, ok := errors.AsType[*apiError](err); ok {
		writeJSON(w, apiErr.Status, jaegerResponse[struct{}]{Errors: []jaegerError{{apiErr.Status, apiErr.Message}}})
		return
	}
	writeJSON(w, http.StatusOK, result.body)
}

func listJaegerServices(p *requestParams) readFunc {
	tenants := p.resolveTenants()
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		names, err := readJaegerServices(ctx, r, tenants)
		return newJaegerResult(names), err
	}
}

func listJaegerOperations(p *requestParams) readFunc {
	service := p.request.PathValue("service")
	p.consumedValues.Set("service", service)
	q := reader.OperationQuery{Tenants: p.resolveTenants(), Services: toStoredServices(service)}
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		operations, err := r.ListOperations(ctx, q, reader.Page{})
		names := make([]string, len(operations))
		for i, operation := range operations {
			names[i] = operation.Name
		}
		return newJaegerResult(slices.Compact(names)), err
	}
}

// getJaegerTrace ignores the hints start and end, which could truncate the trace.
// Grafana also sends them in milliseconds, where Jaeger expects microseconds.
func getJaegerTrace(p *requestParams) readFunc {
	tenants, text := p.resolveTenants(), p.request.PathValue("id")
	p.consumedValues.Set("id", text)
	id, err := parseJaegerTraceID(text)
	if err != nil {
		p.rejectParameter("id", "%q is not %s", text, err)
	}
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		result, err := readJSONTraces(ctx, r, tenants, []pcommon.TraceID{id})
		if err == nil && result.itemCount == 0 {
			err = &apiError{Status: http.StatusNotFound, Message: "trace not found"}
		}
		return result, err
	}
}

func findJaegerTraces(p *requestParams) readFunc {
	q := reader.SpanQuery{
		Tenants: p.resolveTenants(), Services: toStoredServices(p.getString("service")), Name: p.getString("operation"), Tags: p.parseJaegerTags(),
		MinDuration: p.parseJaegerDuration("minDuration"), MaxDuration: p.parseJaegerDuration("maxDuration"),
	}
	if q.MinDuration != nil && q.MaxDuration != nil && *q.MaxDuration < *q.MinDuration {
		p.rejectParameter("maxDuration", "must not be less than minDuration")
	}
	end := parseOrDefault(p, "end", time.Now(), newEpochParser(time.Microsecond))
	q.From = parseOrDefault(p, "start", end.Add(-defaultSearchLookback), newEpochParser(time.Microsecond))
	q.To = end.Add(time.Microsecond) // end is inclusive
	if end.Before(q.From) {
		p.rejectParameter("end", "must not be before start")
	}
	maxLimit := p.config.Limits.MaxResultSize
	page := reader.Page{Limit: cmp.Or(parseOrDefault(p, "limit", 0, newIntParser(0, maxLimit)), min(defaultSearchDepth, maxLimit))}
	ids := parseList(p, "traceID", parseJaegerTraceID)
	return func(ctx context.Context, r *reader.Reader) (_ readResult, err error) {
		if len(ids) == 0 {
			if ids, err = r.FindTraceIDs(ctx, q, page); err != nil {
				return readResult{}, err
			}
		}
		return readJSONTraces(ctx, r, q.Tenants, ids)
	}
}

// readJSONTraces returns a result whose item count is the number of spans.
func readJSONTraces(ctx context.Context, r *reader.Reader, tenants []string, ids []pcommon.TraceID) (readResult, error) {
	traces, err := r.ReadTracesByID(ctx, tenants, ids)
	items, spanCount := make([]jaeger.JSONTrace, len(traces)), 0
	for i, trace := range traces {
		items[i] = jaeger.NewJSONTrace(trace)
		spanCount += len(items[i].Spans)
	}
	return readResult{newJaegerResult(items).body, spanCount}, err
}

type jaegerDependency struct {
	Parent    string `json:"parent"`
	Child     string `json:"child"`
	CallCount uint64 `json:"callCount"`
}

func listJaegerDependencies(p *requestParams) readFunc {
	q := reader.DependencyQuery{Tenants: p.resolveTenants(), Services: toStoredServices(p.getString("service"))}
	q.To = parseOrDefault(p, "endTs", time.Now(), newEpochParser(time.Millisecond))
	q.From = q.To.Add(-parseOrDefault(p, "lookback", defaultDependencyLookback, newUnitCountParser(time.Millisecond)))
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		dependencies, err := r.ListDependencies(ctx, q, reader.Page{})
		items := make([]jaegerDependency, len(dependencies))
		for i, d := range dependencies {
			items[i] = jaegerDependency{jaeger.FormatService(d.Parent), jaeger.FormatService(d.Child), d.Calls}
		}
		return newJaegerResult(items), err
	}
}
