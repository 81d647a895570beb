package query

import (
	"context"
	_ "embed"
	"net/http"

	"github.com/typehouse/typehouse/internal/query/reader"
)

//go:embed openapi.yaml
var openAPISpec []byte

// readResult is a JSON response body and the number of items in it.
type readResult struct {
	body      any
	itemCount int
}

// A readFunc executes a request whose parameters passed validation.
type readFunc func(context.Context, *reader.Reader) (readResult, error)

// routes maps each path to its handler. A handler must read every parameter that it
// supports, regardless of the values, because validate rejects the unread ones as unknown.
var routes = map[string]func(*requestParams) readFunc{
	"/api/v1/traces/{id}":        getTrace,
	"/api/v1/traces":             findTraces,
	"/api/v1/spans/counts":       countSpans,
	"/api/v1/logs/counts":        countLogs,
	"/api/v1/logs":               findLogs,
	"/api/v1/services":           listServices,
	"/api/v1/operations":         listOperations,
	"/api/v1/attributes":         listAttributes,
	"/api/v1/attribute-values":   listAttributeValues,
	"/api/v1/dependencies":       listDependencies,
	"/api/v1/metrics":            getMetrics,
	"/api/v1/metrics/names":      listMetricNames,
	"/api/v1/metrics/tags":       listTagKeys,
	"/api/v1/metrics/tag-values": listTagValues,
}

func (s *service) registerRoutes(mux *http.ServeMux) {
	for path, handler := range routes {
		mux.HandleFunc("GET "+path, func(w http.ResponseWriter, r *http.Request) {
			p := newRequestParams(r, s.config)
			read := handler(p)
			var result readResult
			queryID, err := s.executeRead(r.Context(), path, p.consumedValues, func(ctx context.Context, store *reader.Reader) (_ int, err error) {
				if err = p.validate(); err == nil {
					result, err = read(ctx, store)
				}
				return result.itemCount, err
			})
			w.Header().Set(queryIDHeader, queryID)
			if err != nil {
				writeError(w, err)
				return
			}
			writeJSON(w, http.StatusOK, result.body)
		})
	}
	mux.HandleFunc("GET /api/v1/openapi.yaml", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/yaml")
		_, _ = w.Write(openAPISpec) // a write error means that the client disconnected
	})
}
