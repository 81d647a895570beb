package query

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"uuid"

	"github.com/typehouse/typehouse/internal/query/querymetric"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// These limits on the parameter count and the length of each string bound the recording overhead per request.
const (
	maxRecordedParameters = 64
	maxRecordedBytes      = 1024
)

const (
	redacted       = "[redacted]"
	secretKeywords = `passw|pwd|secret|token|authorization|credential|cookie|signature|(?:api|access|private)[-_.]?key`
)

var (
	secretNamePattern = regexp.MustCompile(`(?i)` + secretKeywords)
	// secretValuePattern matches the start of a secret in a filter, a search text or a URL.
	secretValuePattern = regexp.MustCompile(`(?i)(?:` + secretKeywords + `)[\w.-]*["']?\s*[!<>=:]+|\bbearer\s|://[^/\s:@]*:[^/\s@]*@`)

	getHostname = sync.OnceValue(func() *string {
		if name, err := os.Hostname(); err == nil {
			return &name
		}
		return nil
	})
)

// startRecording begins the query metric of a read API or Jaeger request. The handler must
// query with the returned context, send queryID as X-Query-Id, and call recordResult exactly
// once. recordResult does not block.
func (q *queryMetrics) startRecording(ctx context.Context, principal caller, route string, parameters url.Values) (_ context.Context, queryID string, recordResult func(itemCount int, err error)) {
	queryID = uuid.NewV4().String()
	if !q.config.QueryMetrics.RecordReads || !q.store.IsRecording() {
		return ctx, queryID, func(int, error) {}
	}
	var progress reader.Progress
	start := time.Now()
	return reader.WithProgress(ctx, &progress), queryID, func(itemCount int, err error) {
		elapsedMillis := querymetric.Int(time.Since(start).Milliseconds())
		page := querymetric.NewPage()
		page.PageNumber, page.Pagesize, page.CallTime = 1, querymetric.Count(itemCount), elapsedMillis
		page.PageRequested = querymetric.DateFromTime(start)
		page.PageReturned = page.PageRequested + querymetric.Date(elapsedMillis)

		m := querymetric.NewMetric(queryID)
		m.QueryType, m.QueryLogic, m.Host = new("typehouse"), &route, getHostname()
		if principal.name != "" {
			m.User = &principal.name
		}
		m.Parameters = sanitizeParameters(parameters)
		m.CreateDate, m.LastUpdated, m.PageMetrics = &page.PageRequested, &page.PageReturned, []querymetric.Page{page}
		m.RowsRead, m.BytesRead = querymetric.Count(progress.Rows.Load()), querymetric.Count(progress.Bytes.Load())
		m.Lifecycle, m.ErrorCode, m.ErrorMessage = classifyResult(ctx, err)
		q.store.Record(m)
	}
}

// classifyResult returns the query metric's lifecycle, error code and error message.
// The message exposes no more than the error response that the client received.
func classifyResult(ctx context.Context, err error) (lifecycle querymetric.Lifecycle, code, message *string) {
	if err == nil {
		return querymetric.Closed, nil, nil
	}
	apiErr, ok := errors.AsType[*apiError](err)
	if !ok {
		apiErr = &apiError{Status: http.StatusInternalServerError, Message: "internal error"}
	}
	switch {
	case errors.Is(ctx.Err(), context.Canceled):
		return querymetric.Cancelled, nil, nil
	case apiErr.Status == http.StatusGatewayTimeout:
		lifecycle = querymetric.Timeout
	default:
		lifecycle = querymetric.Closed
	}
	return lifecycle, new(strconv.Itoa(apiErr.Status)), new(sanitizeText(apiErr.Message))
}

// sanitizeParameters returns the parameters sorted by name, truncated, and with secrets
// redacted. Request headers are never recorded.
func sanitizeParameters(values url.Values) []querymetric.Parameter {
	var parameters []querymetric.Parameter
	for _, name := range slices.Sorted(maps.Keys(values)) {
		for _, value := range values[name] {
			if len(parameters) == maxRecordedParameters {
				return parameters
			}
			if secretNamePattern.MatchString(truncateText(name)) {
				value = redacted
			}
			parameters = append(parameters, querymetric.Parameter{Name: sanitizeText(name), Value: querymetric.Text(sanitizeText(value))})
		}
	}
	return parameters
}

// sanitizeText truncates text and redacts everything from the first match of secretValuePattern.
func sanitizeText(text string) string {
	text = truncateText(text)
	match := secretValuePattern.FindStringIndex(text)
	switch {
	case match == nil:
		return text
	case text[match[0]] == ':':
		return text[:match[0]] + "://" + redacted
	}
	return text[:match[1]] + redacted
}

func truncateText(text string) string {
	if len(text) <= maxRecordedBytes {
		return text
	}
	return strings.ToValidUTF8(text[:maxRecordedBytes], "") + "…"
}
