package query

import (
	"context"
	"slices"

	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/typehouse/typehouse/internal/query/reader"
)

const defaultLogPageSize = 100

var parseSeverityName = newEnumParser(map[string]plog.SeverityNumber{
	"trace": plog.SeverityNumberTrace, "debug": plog.SeverityNumberDebug, "info": plog.SeverityNumberInfo,
	"warn": plog.SeverityNumberWarn, "warning": plog.SeverityNumberWarn, "error": plog.SeverityNumberError, "fatal": plog.SeverityNumberFatal,
})

func parseSeverity(text string) (plog.SeverityNumber, error) {
	if n, err := newIntParser(0, int(plog.SeverityNumberFatal4))(text); err == nil {
		return plog.SeverityNumber(n), nil
	}
	return parseSeverityName(text)
}

type logItem struct {
	Time           jsonTime       `json:"time"`
	ObservedTime   jsonTime       `json:"observed_time,omitzero"`
	Tenant         string         `json:"tenant,omitempty"`
	Service        string         `json:"service"`
	Scope          string         `json:"scope,omitempty"`
	Name           string         `json:"name,omitempty"`
	SeverityNumber int32          `json:"severity_number"`
	SeverityText   string         `json:"severity_text"`
	Body           any            `json:"body"`
	TraceID        string         `json:"trace_id,omitempty"`
	SpanID         string         `json:"span_id,omitempty"`
	Attributes     map[string]any `json:"attributes"`
	Resource       map[string]any `json:"resource"`
}

func (p *requestParams) parseLogQuery() reader.LogQuery {
	return reader.LogQuery{
		Tenants: p.resolveTenants(), Service: p.getString("service"), EventName: p.getString("name"), TimeRange: p.parseTimeRange(),
		MinSeverity: parseOrDefault(p, "min_severity", 0, parseSeverity),
		TraceID:     parseOptional(p, "trace_id", parseTraceID),
		Text:        p.getUTF8String("text"),
		Filters:     slices.Concat(p.parseFilters("attr", reader.RecordAttributes), p.parseFilters("resource", reader.ResourceAttributes)),
	}
}

func findLogs(p *requestParams) readFunc {
	q, page := p.parseLogQuery(), p.parsePage(defaultLogPageSize)
	return newListRead("logs", page,
		func(ctx context.Context, r *reader.Reader) ([]reader.Log, error) { return r.FindLogs(ctx, q, page) },
		func(l reader.Log) logItem {
			r := l.Record
			return logItem{
				Time: jsonTime(max(l.Time, r.Timestamp())), ObservedTime: jsonTime(r.ObservedTimestamp()),
				Tenant: l.Tenant, Service: getServiceName(l.Resource), Scope: l.Scope.Name(), Name: r.EventName(),
				SeverityNumber: int32(r.SeverityNumber()), SeverityText: r.SeverityText(), Body: toJSONValue(r.Body()),
				TraceID: r.TraceID().String(), SpanID: r.SpanID().String(),
				Attributes: toJSONObject(r.Attributes()), Resource: toJSONObject(l.Resource.Attributes()),
			}
		})
}
