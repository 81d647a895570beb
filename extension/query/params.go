package query

import (
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	maxQueryBytes   = 64 << 10
	maxFilters      = 64
	maxStartFrom    = 1_000_000_000
	defaultPageSize = 1000
)

// requestParams parses a request's query parameters and retains the first error. An
// empty parameter is treated as absent, because forms and dashboards send unset fields that way.
type requestParams struct {
	request     *http.Request
	config      *Config
	queryValues url.Values
	// knownNames lists the parameters that the route reads. consumedValues holds their non-empty values.
	knownNames     []string
	consumedValues url.Values
	firstErr       *apiError
}

func newRequestParams(r *http.Request, config *Config) *requestParams {
	p := &requestParams{request: r, config: config, consumedValues: url.Values{}}
	if len(r.URL.RawQuery) > maxQueryBytes {
		p.firstErr = &apiError{Status: http.StatusRequestURITooLong, Message: "the query string exceeds 64 KiB"}
		return p
	}
	var err error
	if p.queryValues, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		p.firstErr = &apiError{Status: http.StatusBadRequest, Message: "the query string is not URL-encoded: " + err.Error()}
	}
	if config.HTTP.Auth.HasValue() {
		for _, name := range config.HTTP.Auth.Get().RequestParameters {
			delete(p.queryValues, name)
		}
	}
	return p
}

func (p *requestParams) rejectParameter(name, format string, args ...any) {
	if p.firstErr == nil {
		p.firstErr = newParameterError(name, format, args...)
	}
}

// validate returns an error for an unknown parameter, or else firstErr. Ignoring a
// misspelled filter would return more results than the client requested.
func (p *requestParams) validate() error {
	for _, name := range slices.Sorted(maps.Keys(p.queryValues)) {
		if !slices.Contains(p.knownNames, name) {
			return newParameterError(name, "unknown parameter; this route accepts %s", strings.Join(p.knownNames, ", "))
		}
	}
	if p.firstErr != nil {
		return p.firstErr
	}
	return nil
}

func (p *requestParams) getStrings(name string) []string {
	p.knownNames = append(p.knownNames, name)
	values := slices.DeleteFunc(slices.Clone(p.queryValues[name]), func(v string) bool { return v == "" })
	if len(values) > 0 {
		p.consumedValues[name] = values
	}
	return values
}

func (p *requestParams) getString(name string) string {
	values := slices.Compact(slices.Clone(p.getStrings(name)))
	if len(values) == 0 {
		return ""
	}
	if len(values) > 1 {
		p.rejectParameter(name, "specified more than once with different values")
	}
	return values[0]
}

// getUTF8String reads a parameter that ClickHouse matches by code point, so it must be valid UTF-8.
func (p *requestParams) getUTF8String(name string) string {
	text := p.getString(name)
	if !utf8.ValidString(text) {
		p.rejectParameter(name, "not valid UTF-8")
	}
	return text
}

// parseOptional returns nil if the parameter is absent or invalid.
func parseOptional[T any](p *requestParams, name string, parse func(string) (T, error)) *T {
	text := strings.TrimSpace(p.getString(name))
	if text == "" {
		return nil
	}
	value, err := parse(text)
	if err != nil {
		p.rejectParameter(name, "%q is not %s", text, err)
		return nil
	}
	return &value
}

func parseOrDefault[T any](p *requestParams, name string, defaultValue T, parse func(string) (T, error)) T {
	if value := parseOptional(p, name, parse); value != nil {
		return *value
	}
	return defaultValue
}

// parseList parses a parameter that may be repeated or contain comma-separated values.
func parseList[T any](p *requestParams, name string, parse func(string) (T, error)) []T {
	var values []T
	for _, rawValue := range p.getStrings(name) {
		for text := range strings.SplitSeq(rawValue, ",") {
			value, err := parse(strings.TrimSpace(text))
			if err != nil {
				p.rejectParameter(name, "%q is not %s", text, err)
			}
			values = append(values, value)
		}
	}
	return values
}

// resolveTenants returns the tenant parameter if the caller is authorized for it, or
// all of the caller's tenants if the parameter is absent.
func (p *requestParams) resolveTenants() []string {
	principal, requested := callerFromContext(p.request.Context()), p.getString("tenant")
	if requested == "" {
		return principal.tenants
	}
	if !principal.canReadTenant(requested) {
		p.firstErr = newParameterError("tenant", "user %q is not authorized for tenant %q", principal.name, requested)
		p.firstErr.Status = http.StatusForbidden
		return nil
	}
	return []string{requested}
}

func (p *requestParams) parseTimeRange() (r reader.TimeRange) {
	r.From, r.To = parseOrDefault(p, "time_from", r.From, parseTime), parseOrDefault(p, "time_to", r.To, parseTime)
	if !r.To.IsZero() && r.To.Before(r.From) {
		p.rejectParameter("time_to", "must not be before time_from")
	}
	return r
}

// parsePage sets Limit to result_size + 1. The extra item determines has_more.
func (p *requestParams) parsePage(defaultSize int) reader.Page {
	maxSize := p.config.Limits.MaxResultSize
	return reader.Page{
		Offset: parseOrDefault(p, "start_from", 0, newIntParser(0, maxStartFrom)),
		Limit:  parseOrDefault(p, "result_size", min(defaultSize, maxSize), newIntParser(0, maxSize)) + 1,
	}
}

// parseFilters parses the parameter name, which matches attributes of any type, and
// its typed variants such as name_str and name_int.
func (p *requestParams) parseFilters(name string, scope reader.AttributeScope) []reader.Filter {
	var filters []reader.Filter
	appendFilters := func(name, valueType string) {
		for _, text := range p.getStrings(name) {
			f := parseFilter(text)
			f.Scopes, f.Type = []reader.AttributeScope{scope}, valueType
			if err := f.Validate(); err != nil {
				p.rejectParameter(name, "%s", err)
			}
			if filters = append(filters, f); len(filters) > maxFilters {
				p.rejectParameter(name, "more than %d filters", maxFilters)
			}
		}
	}
	appendFilters(name, "")
	for _, t := range schema.ScalarTypes {
		appendFilters(name+"_"+t.Name, t.Name)
	}
	return filters
}

func newIntParser(minValue, maxValue int) func(string) (int, error) {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < minValue || n > maxValue {
			return 0, newFormatError("an integer from %d to %d", minValue, maxValue)
		}
		return n, nil
	}
}
