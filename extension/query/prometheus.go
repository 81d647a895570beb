package query

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/prometheus/otlptranslator"
	prometheus "github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/query/reader"
)

const (
	prometheusPathPrefix = "/prometheus/api/v1/"
	// maxAnnotations is the maximum number of warnings, and of infos, in a response.
	maxAnnotations = 10
)

// PrometheusConfig controls how the Prometheus API translates stored metrics. The keys
// have the same meaning as in the otlp section of Prometheus's configuration.
type PrometheusConfig struct {
	// TranslationStrategy is the translation of metric and label names. The default is UnderscoreEscapingWithSuffixes.
	TranslationStrategy string `mapstructure:"translation_strategy"`
	// PromoteResourceAttributes lists the resource attributes that become labels of every series.
	PromoteResourceAttributes []string `mapstructure:"promote_resource_attributes"`
}

// Validate rejects an unknown strategy, and empty or duplicate attribute keys.
func (c *PrometheusConfig) Validate() error { return c.toOptions().Validate() }

func (c *PrometheusConfig) toOptions() promql.Options {
	return promql.Options{
		TranslationStrategy:       otlptranslator.TranslationStrategyOption(c.TranslationStrategy),
		PromoteResourceAttributes: c.PromoteResourceAttributes,
	}
}

// prometheusBackend is what one request reads from.
type prometheusBackend struct {
	engine  prometheus.QueryEngine
	storage *promql.Storage
	reader  *reader.Reader
}

// prometheusResult is the data and the annotations of a successful response.
type prometheusResult struct {
	readResult

	annotations annotations.Annotations
}

func newPrometheusResult(data any, itemCount int, notes annotations.Annotations) prometheusResult {
	return prometheusResult{readResult{data, itemCount}, notes}
}

// A prometheusReadFunc executes a request whose parameters passed validation.
type prometheusReadFunc func(context.Context, prometheusBackend) (prometheusResult, error)

// prometheusRoutes maps each path under prometheusPathPrefix to its handler. As in Prometheus, unknown parameters are ignored.
var prometheusRoutes = map[string]func(*requestParams) prometheusReadFunc{
	"query":               evaluateInstantQuery,
	"query_range":         evaluateRangeQuery,
	"query_exemplars":     findExemplars,
	"labels":              listLabelNames,
	"label/{name}/values": listLabelValues,
	"series":              listSeries,
	"metadata":            listMetricMetadata,
	"status/tsdb":         getCardinality,
	"status/buildinfo":    getBuildInfo,
	"rules":               listRules,
}

type prometheusResponse struct {
	Status    string   `json:"status"`
	Data      any      `json:"data,omitempty"`
	ErrorType string   `json:"errorType,omitempty"`
	Error     string   `json:"error,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`
	Infos     []string `json:"infos,omitempty"`
}

func (s *service) registerPrometheusRoutes(mux *http.ServeMux) {
	engine := promql.NewEngine(promql.EngineOptions{MaxSamples: s.config.Limits.MaxAnswerMiB << 20 / promql.FloatPointSize, Timeout: s.config.Limits.Timeout})
	cache := &promql.Cache{}
	for route, handler := range prometheusRoutes {
		path := prometheusPathPrefix + route
		serve := func(w http.ResponseWriter, r *http.Request) {
			p := newRequestParams(r, s.config)
			p.mergeFormBody()
			tenants, read := p.resolveTenants(), handler(p)
			var result prometheusResult
			queryID, err := s.executeRead(r.Context(), path, p.consumedValues, func(ctx context.Context, store *reader.Reader) (_ int, err error) {
				if p.firstErr != nil {
					return 0, p.firstErr
				}
				result, err = read(ctx, prometheusBackend{engine, promql.NewStorage(store, tenants, s.config.Prometheus.toOptions(), cache), store})
				return result.itemCount, err
			})
			w.Header().Set(queryIDHeader, queryID)
			if apiErr, ok := errors.AsType[*apiError](err); ok {
				writePrometheusError(w, apiErr)
				return
			}
			warnings, infos := result.annotations.AsStrings(p.queryValues.Get("query"), maxAnnotations, maxAnnotations)
			writeJSON(w, http.StatusOK, prometheusResponse{Status: "success", Data: result.body, Warnings: warnings, Infos: infos})
		}
		mux.HandleFunc("GET "+path, serve)
		mux.HandleFunc("POST "+path, serve)
	}
}

// mergeFormBody adds the parameters of a URL-encoded POST body, which override those of the query string.
func (p *requestParams) mergeFormBody() {
	if p.firstErr != nil {
		return
	}
	p.request.Body = http.MaxBytesReader(nil, p.request.Body, maxQueryBytes)
	err := p.request.ParseForm()
	if _, isTooLarge := errors.AsType[*http.MaxBytesError](err); isTooLarge {
		p.firstErr = &apiError{Status: http.StatusRequestEntityTooLarge, Message: "the request body exceeds 64 KiB"}
	} else if err != nil {
		p.firstErr = &apiError{Status: http.StatusBadRequest, Message: "the request body is not URL-encoded: " + err.Error()}
	}
	maps.Copy(p.queryValues, p.request.PostForm)
}

// writePrometheusError converts the read API's status code to Prometheus's error type and status code.
func writePrometheusError(w http.ResponseWriter, err *apiError) {
	status, response := err.Status, prometheusResponse{Status: "error", ErrorType: "bad_data", Error: err.Message}
	switch status {
	case http.StatusUnprocessableEntity:
		response.ErrorType = "execution"
	case statusClientClosedRequest:
		response.ErrorType = "canceled"
	case http.StatusGatewayTimeout:
		status, response.ErrorType = http.StatusServiceUnavailable, "timeout"
	case http.StatusServiceUnavailable:
		response.ErrorType = "unavailable"
	case http.StatusBadGateway:
		status, response.ErrorType = http.StatusInternalServerError, "internal"
	}
	if err.Parameter != "" {
		response.Error = fmt.Sprintf("invalid parameter %q%s", err.Parameter, strings.TrimPrefix(err.Message, err.Parameter))
	}
	writeJSON(w, status, response)
}
