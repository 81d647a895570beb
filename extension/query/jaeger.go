package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
)

const defaultSearchDepth = 100

func (c *jaegerCall) recordParameter(name, value string) {
	if value != "" {
		c.params.Add(name, value)
	}
}

// toTimeRange returns the half-open range from start to end and records both as parameters.
func (c *jaegerCall) toTimeRange(start, end time.Time) reader.TimeRange {
	if !start.IsZero() {
		c.recordParameter("time_from", start.Format(time.RFC3339Nano))
	}
	if !end.IsZero() {
		c.recordParameter("time_to", end.Format(time.RFC3339Nano))
	}
	return reader.TimeRange{From: start, To: end}
}

func (c *jaegerCall) newSpanQuery(service string) reader.SpanQuery {
	c.recordParameter("service", service)
	return reader.SpanQuery{Tenants: c.tenants, Services: toStoredServices(service)}
}

// toStoredServices returns the stored service names that Jaeger displays as service, or nil if service is empty.
func toStoredServices(service string) []string {
	switch service {
	case "":
		return nil
	case jaeger.UnnamedService:
		return []string{service, ""}
	}
	return []string{service}
}

// readJaegerServices returns the sorted service names as Jaeger displays them.
func readJaegerServices(ctx context.Context, r *reader.Reader, tenants []string) ([]string, error) {
	names, err := r.ListServices(ctx, schema.Spans, tenants, reader.TimeRange{}, reader.Page{})
	for i, name := range names {
		names[i] = jaeger.FormatService(name)
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// newUnaryRead returns the read function of a unary method, whose response has one repeated field of items.
func newUnaryRead[T any](fetch func(context.Context, *reader.Reader) ([]T, error), appendItem func(jaeger.Message, T) jaeger.Message) jaegerReadFunc {
	return func(ctx context.Context, r *reader.Reader) ([]jaeger.Message, int, error) {
		items, err := fetch(ctx, r)
		var response jaeger.Message
		for _, item := range items {
			response = appendItem(response, item)
		}
		return []jaeger.Message{response}, len(items), err
	}
}

func handleGetServices(c *jaegerCall) (jaegerReadFunc, error) {
	return newUnaryRead(func(ctx context.Context, r *reader.Reader) ([]string, error) {
		return readJaegerServices(ctx, r, c.tenants)
	}, jaeger.AppendService), nil
}

func handleGetOperations(c *jaegerCall) (jaegerReadFunc, error) {
	service, kind, err := jaeger.ParseGetOperations(c.request)
	c.recordParameter("service", service)
	q := reader.OperationQuery{Tenants: c.tenants, Services: toStoredServices(service)}
	if err == nil && kind != "" {
		c.recordParameter("kind", kind)
		q.Kinds = make([]ptrace.SpanKind, 1)
		if q.Kinds[0], err = parseSpanKind(kind); err != nil {
			err = fmt.Errorf("span_kind: %q is not %w", kind, err)
		}
	}
	return newUnaryRead(
		func(ctx context.Context, r *reader.Reader) ([]reader.Operation, error) {
			return r.ListOperations(ctx, q, reader.Page{})
		},
		func(response jaeger.Message, o reader.Operation) jaeger.Message {
			return jaeger.AppendOperation(response, o.Name, jaeger.FormatSpanKind(o.Kind))
		}), err
}

func handleGetDependencies(c *jaegerCall) (jaegerReadFunc, error) {
	start, end, err := jaeger.ParseGetDependencies(c.request)
	q := reader.DependencyQuery{Tenants: c.tenants, TimeRange: c.toTimeRange(start, end)}
	return newUnaryRead(
		func(ctx context.Context, r *reader.Reader) ([]reader.Dependency, error) {
			return r.ListDependencies(ctx, q, reader.Page{})
		},
		func(response jaeger.Message, d reader.Dependency) jaeger.Message {
			return jaeger.AppendDependency(response, jaeger.FormatService(d.Parent), jaeger.FormatService(d.Child), d.Calls)
		}), err
}

func handleGetTraces(c *jaegerCall) (jaegerReadFunc, error) {
	ids, err := jaeger.ParseGetTraces(c.request)
	for _, id := range ids[:min(len(ids), maxFilters)] {
		c.recordParameter("id", formatTraceID(id))
	}
	return func(ctx context.Context, r *reader.Reader) ([]jaeger.Message, int, error) {
		return c.readTraces(ctx, r, ids)
	}, err
}

func (c *jaegerCall) readTraces(ctx context.Context, r *reader.Reader, ids []pcommon.TraceID) (chunks []jaeger.Message, spanCount int, err error) {
	traces, err := r.ReadTracesByID(ctx, c.tenants, ids)
	for i := 0; i < len(traces) && err == nil; i++ {
		spanCount += traces[i].SpanCount()
		chunks, err = jaeger.AppendChunks(chunks, traces[i])
	}
	return chunks, spanCount, err
}

func handleFindTraces(c *jaegerCall) (jaegerReadFunc, error) {
	q, page, err := c.parseSearch()
	return func(ctx context.Context, r *reader.Reader) ([]jaeger.Message, int, error) {
		ids, err := r.FindTraceIDs(ctx, q, page)
		if err != nil {
			return nil, 0, err
		}
		return c.readTraces(ctx, r, ids)
	}, err
}

func handleFindTraceIDs(c *jaegerCall) (jaegerReadFunc, error) {
	q, page, err := c.parseSearch()
	return newUnaryRead(
		func(ctx context.Context, r *reader.Reader) ([]reader.TraceSummary, error) {
			return r.FindTraces(ctx, q, page)
		},
		func(response jaeger.Message, s reader.TraceSummary) jaeger.Message {
			return jaeger.AppendTraceID(response, s.ID, s.Start, s.End)
		}), err
}

func handleFindTraceSummaries(c *jaegerCall) (jaegerReadFunc, error) {
	q, page, err := c.parseSearch()
	return func(ctx context.Context, r *reader.Reader) (chunks []jaeger.Message, traceCount int, err error) {
		summaries, err := r.FindTraces(ctx, q, page)
		for _, s := range summaries {
			chunks = jaeger.AppendTraceSummary(chunks, toJaegerSummary(s))
		}
		return chunks, len(summaries), err
	}, err
}

func toJaegerSummary(s reader.TraceSummary) jaeger.TraceSummary {
	countsByService := make(map[string]jaeger.SpanCounts, len(s.Services))
	for i, service := range s.Services {
		name := jaeger.FormatService(service)
		countsByService[name] = jaeger.SpanCounts{Spans: countsByService[name].Spans + s.ServiceSpans[i], Errors: countsByService[name].Errors + s.ServiceErrors[i]}
	}
	return jaeger.TraceSummary{
		ID: s.ID, RootService: jaeger.FormatService(s.RootService), RootOperation: s.RootName, Start: s.Start, End: s.End,
		Total: jaeger.SpanCounts{Spans: s.Spans, Errors: s.Errors}, OrphanSpans: s.OrphanSpans, CountsByService: countsByService,
	}
}

func (c *jaegerCall) parseSearch() (q reader.SpanQuery, page reader.Page, err error) {
	request, err := jaeger.ParseFindTraces(c.request)
	switch {
	case err != nil:
		return q, page, err
	case len(request.Tags) > maxFilters:
		return q, page, fmt.Errorf("attributes: %d attributes exceed the limit of %d", len(request.Tags), maxFilters)
	}
	q = c.newSpanQuery(request.Service)
	q.Name, q.TimeRange = request.Operation, c.toTimeRange(request.StartMin, request.StartMax)
	q.MinDuration, q.MaxDuration = request.DurationMin, request.DurationMax
	page.Limit = cmp.Or(request.SearchDepth, defaultSearchDepth)
	c.recordParameter("name", q.Name)
	c.recordParameter("result_size", strconv.Itoa(page.Limit))
	for name, d := range map[string]*time.Duration{"min_duration": q.MinDuration, "max_duration": q.MaxDuration} {
		if d != nil {
			c.recordParameter(name, d.String())
		}
	}
	for _, tag := range request.Tags {
		c.recordParameter("attr", tag.Key+"="+tag.Value)
		q.Tags = append(q.Tags, reader.SpanTag(tag))
	}
	if request.SearchDepth < 0 || request.SearchDepth > c.limits.MaxResultSize {
		err = fmt.Errorf("search_depth: %d is not between 0 and %d", request.SearchDepth, c.limits.MaxResultSize)
	}
	return q, page, err
}
