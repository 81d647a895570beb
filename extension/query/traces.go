package query

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
)

const defaultTracePageSize = 20

var (
	parseSpanKind = newEnumParser(map[string]ptrace.SpanKind{
		"unspecified": ptrace.SpanKindUnspecified, "internal": ptrace.SpanKindInternal, "server": ptrace.SpanKindServer,
		"client": ptrace.SpanKindClient, "producer": ptrace.SpanKindProducer, "consumer": ptrace.SpanKindConsumer,
	})
	parseStatusCode = newEnumParser(map[string]ptrace.StatusCode{"unset": ptrace.StatusCodeUnset, "ok": ptrace.StatusCodeOk, "error": ptrace.StatusCodeError})
	parseTraceOrder = newEnumParser(map[string]reader.TraceOrder{"latest": reader.Latest, "slowest": reader.Slowest})
	parseBool       = newEnumParser(map[string]bool{"true": true, "false": false})
)

func formatSpanKind(kind ptrace.SpanKind) string { return strings.ToLower(kind.String()) }

func getTrace(p *requestParams) readFunc {
	tenants, text := p.resolveTenants(), p.request.PathValue("id")
	p.consumedValues.Set("id", text)
	id, err := parseTraceID(strings.TrimSpace(text))
	if err != nil {
		p.rejectParameter("id", "%q is not %s", text, err)
	}
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		traces, err := r.ReadTracesByID(ctx, tenants, []pcommon.TraceID{id})
		if err != nil {
			return readResult{}, err
		}
		if len(traces) == 0 {
			return readResult{}, &apiError{Status: http.StatusNotFound, Parameter: "id", Message: "id: no such trace"}
		}
		body, err := (&ptrace.JSONMarshaler{}).MarshalTraces(traces[0])
		return readResult{json.RawMessage(body), traces[0].SpanCount()}, err
	}
}

type traceItem struct {
	TraceID     string   `json:"trace_id"`
	StartTime   jsonTime `json:"start_time"`
	EndTime     jsonTime `json:"end_time"`
	DurationNs  uint64   `json:"duration_ns"`
	RootService string   `json:"root_service"`
	RootName    string   `json:"root_name"`
	SpanCount   uint64   `json:"span_count"`
	ErrorCount  uint64   `json:"error_count"`
	Services    []string `json:"services"`
	// MatchedDurationNs is the sort key of order=slowest.
	MatchedDurationNs *uint64 `json:"matched_duration_ns,omitzero"`
}

func (p *requestParams) parseSpanQuery() reader.SpanQuery {
	q := reader.SpanQuery{
		Tenants: p.resolveTenants(), Services: p.getStrings("service"), Name: p.getString("name"), TimeRange: p.parseTimeRange(),
		MinDuration: parseOptional(p, "min_duration", parseDuration), MaxDuration: parseOptional(p, "max_duration", parseDuration),
		Kinds: parseList(p, "kind", parseSpanKind), Statuses: parseList(p, "status", parseStatusCode), Failed: parseOptional(p, "error", parseBool),
		Text:    p.getUTF8String("text"),
		Filters: slices.Concat(p.parseFilters("attr", reader.RecordAttributes), p.parseFilters("resource", reader.ResourceAttributes), p.parseFilters("event", reader.EventAttributes)),
	}
	if q.MinDuration != nil && q.MaxDuration != nil && *q.MaxDuration < *q.MinDuration {
		p.rejectParameter("max_duration", "must not be less than min_duration")
	}
	return q
}

func findTraces(p *requestParams) readFunc {
	q := p.parseSpanQuery()
	q.Order = parseOrDefault(p, "order", reader.Latest, parseTraceOrder)
	page := p.parsePage(defaultTracePageSize)
	return newListRead("traces", page,
		func(ctx context.Context, r *reader.Reader) ([]reader.TraceSummary, error) {
			return r.FindTraces(ctx, q, page)
		},
		func(s reader.TraceSummary) traceItem {
			return traceItem{formatTraceID(s.ID), jsonTime(s.Start), jsonTime(s.End), uint64(s.End - s.Start), s.RootService, s.RootName, s.Spans, s.Errors, s.Services, s.MatchedDuration}
		})
}

// formatTraceID differs from TraceID.String, which returns "" for the all-zero ID.
func formatTraceID(id pcommon.TraceID) string { return hex.EncodeToString(id[:]) }

func (p *requestParams) parseSignalTable() *schema.Table {
	return parseOrDefault(p, "signal", schema.Spans, newEnumParser(map[string]*schema.Table{"traces": schema.Spans, "logs": schema.Logs}))
}

func listServices(p *requestParams) readFunc {
	table := p.parseSignalTable()
	tenants, timeRange, page := p.resolveTenants(), p.parseTimeRange(), p.parsePage(defaultPageSize)
	return newListRead("services", page,
		func(ctx context.Context, r *reader.Reader) ([]string, error) {
			return r.ListServices(ctx, table, tenants, timeRange, page)
		},
		func(name string) string { return name })
}

type operationItem struct {
	Name string `json:"name"`
	Kind string `json:"kind"`
}

func listOperations(p *requestParams) readFunc {
	q := reader.OperationQuery{Tenants: p.resolveTenants(), Services: p.getStrings("service"), Kinds: parseList(p, "kind", parseSpanKind), TimeRange: p.parseTimeRange()}
	page := p.parsePage(defaultPageSize)
	return newListRead("operations", page,
		func(ctx context.Context, r *reader.Reader) ([]reader.Operation, error) {
			return r.ListOperations(ctx, q, page)
		},
		func(o reader.Operation) operationItem { return operationItem{o.Name, formatSpanKind(o.Kind)} })
}
