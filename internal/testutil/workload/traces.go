package workload

import (
	"math"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Traces returns the next n spans, as complete traces of 5 to 15 spans. The last may be smaller.
func (g *Generator) Traces(n int) ptrace.Traces {
	b := &traceBuilder{Generator: g, request: ptrace.NewTraces(), scopesByPod: map[int]ptrace.ScopeSpansSlice{}}
	for n > 0 {
		size := min(n, 5+g.r.IntN(11))
		b.addTrace(size)
		g.spanCount += size
		n -= size
	}
	return b.request
}

// Instrumentation libraries, in the order of each pod's scopes.
const (
	httpLibrary = iota
	databaseLibrary
	appLibrary
)

var libraries = []string{"http", "database", "app"}

type traceBuilder struct {
	*Generator

	request     ptrace.Traces
	scopesByPod map[int]ptrace.ScopeSpansSlice
}

// handler is a server span that can be the parent of further spans.
type handler struct {
	span ptrace.Span
	pod  int
}

func (h handler) service() service { return services[h.pod%len(services)] }

func (b *traceBuilder) addTrace(size int) {
	root := handler{pod: b.choosePod(0)}
	root.span = b.newSpan(root.pod, httpLibrary)
	root.span.SetTraceID(b.newTraceID())
	start := b.sampleTimestamp(b.spanCount)
	duration := time.Duration(math.Exp(b.r.NormFloat64()) * float64(60*time.Millisecond))
	root.span.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	root.span.SetEndTimestamp(pcommon.NewTimestampFromTime(start.Add(duration)))
	root.span.Attributes().PutStr("user.id", b.sampleUserID())
	root.span.Attributes().PutStr("user_agent.original", chooseSkewed(b.Generator, userAgents))
	root.span.Attributes().PutStr("http.request.header.x-request-id", generateUUID(b.r))
	b.fillServerSpan(root)

	handlers := []handler{root}
	for remaining := size - 1; remaining > 0; remaining-- {
		parent := handlers[b.r.IntN(len(handlers))]
		switch s := parent.service(); {
		case remaining >= 2 && len(s.dependencies) > 0 && b.sampleBool(70):
			handlers = append(handlers, b.addRemoteCall(parent, chooseSkewed(b.Generator, s.dependencies)))
			remaining--
		case s.table != "" && b.sampleBool(70):
			b.addDatabaseSpan(parent)
		default:
			b.addInternalSpan(parent)
		}
	}
}

func (b *traceBuilder) newSpan(pod, library int) ptrace.Span {
	scopes, ok := b.scopesByPod[pod]
	if !ok {
		resource := b.request.ResourceSpans().AppendEmpty()
		resource.SetSchemaUrl(schemaURL)
		b.fillPodResource(pod, resource.Resource())
		scopes = resource.ScopeSpans()
		b.scopesByPod[pod] = scopes
	}
	for scopes.Len() <= library {
		name := libraries[scopes.Len()]
		fillScope(scopes.AppendEmpty().Scope(), name)
	}
	span := scopes.At(library).Spans().AppendEmpty()
	span.SetSpanID(b.newSpanID())
	span.SetFlags(0x101) // sampled, and known not to have a remote parent
	return span
}

// newChildSpan returns a span whose time range is within parent's.
func (b *traceBuilder) newChildSpan(parent ptrace.Span, pod, library int) ptrace.Span {
	span := b.newSpan(pod, library)
	span.SetTraceID(parent.TraceID())
	span.SetParentSpanID(parent.SpanID())
	maxOffset := uint64(parent.EndTimestamp()-parent.StartTimestamp())/3 + 1
	span.SetStartTimestamp(parent.StartTimestamp() + pcommon.Timestamp(b.r.Uint64N(maxOffset)))
	span.SetEndTimestamp(parent.EndTimestamp() - pcommon.Timestamp(b.r.Uint64N(maxOffset)))
	return span
}

// fillServerSpan fills h.span, and returns its method, path and status for the client span.
func (b *traceBuilder) fillServerSpan(h handler) (method, path string, status int64) {
	route := chooseSkewed(b.Generator, h.service().routes)
	method, status = chooseSkewed(b.Generator, methods), chooseSkewed(b.Generator, normalStatusCodes)
	path = strings.Replace(route, "{id}", strconv.Itoa(b.sampleSkewed(50_000)), 1)
	if b.sampleBool(2) {
		status = chooseSkewed(b.Generator, serverErrorCodes)
		h.span.Status().SetCode(ptrace.StatusCodeError)
		h.span.Status().SetMessage(b.fillException(addEvent(h.span, "exception"), h.service()))
	}
	h.span.SetName(method + " " + route)
	h.span.SetKind(ptrace.SpanKindServer)
	attributes := h.span.Attributes()
	attributes.PutStr("http.request.method", method)
	attributes.PutStr("http.route", route)
	attributes.PutStr("url.path", path)
	attributes.PutStr("url.scheme", "http")
	attributes.PutStr("client.address", b.sampleClientAddress())
	attributes.PutStr("network.protocol.version", "1.1")
	attributes.PutInt("http.response.status_code", status)
	attributes.PutInt("http.response.body.size", int64(120+b.sampleSkewed(60_000)))
	b.applyUniqueValues(attributes)
	return method, path, status
}

// addRemoteCall adds a client span and the corresponding server span.
func (b *traceBuilder) addRemoteCall(caller handler, callee int) handler {
	client := b.newChildSpan(caller.span, caller.pod, httpLibrary)
	server := handler{pod: b.choosePod(callee)}
	server.span = b.newChildSpan(client, server.pod, httpLibrary)
	server.span.SetFlags(0x301) // the parent is remote
	method, path, status := b.fillServerSpan(server)
	client.SetName(method)
	client.SetKind(ptrace.SpanKindClient)
	client.Status().SetCode(server.span.Status().Code())
	host := services[callee].name + ".shop.svc"
	attributes := client.Attributes()
	attributes.PutStr("http.request.method", method)
	attributes.PutStr("url.full", "http://"+host+":8080"+path)
	attributes.PutStr("server.address", host)
	attributes.PutInt("server.port", 8080)
	attributes.PutInt("http.response.status_code", status)
	b.applyUniqueValues(attributes)
	return server
}

var statements = []struct{ operation, prefix, suffix string }{
	{"SELECT", "SELECT id, state, updated_at FROM ", " WHERE id = $1"},
	{"SELECT", "SELECT id, state FROM ", " WHERE owner = $1 ORDER BY updated_at DESC LIMIT 50"},
	{"UPDATE", "UPDATE ", " SET state = $2, updated_at = now() WHERE id = $1"},
	{"INSERT", "INSERT INTO ", " (id, owner, state) VALUES ($1, $2, $3)"},
}

func (b *traceBuilder) addDatabaseSpan(parent handler) {
	span := b.newChildSpan(parent.span, parent.pod, databaseLibrary)
	table, statement := parent.service().table, chooseSkewed(b.Generator, statements)
	span.SetName(statement.operation + " " + table)
	span.SetKind(ptrace.SpanKindClient)
	attributes := span.Attributes()
	attributes.PutStr("db.system.name", "postgresql")
	attributes.PutStr("db.namespace", parent.service().name)
	attributes.PutStr("db.operation.name", statement.operation)
	attributes.PutStr("db.query.text", statement.prefix+table+statement.suffix)
	attributes.PutInt("db.response.returned_rows", int64(b.sampleSkewed(50)))
	attributes.PutStr("server.address", "postgres.shop.svc")
	attributes.PutInt("server.port", 5432)
	b.applyUniqueValues(attributes)
}

var internalSpanNames = []string{"render", "price items", "check cache", "apply discounts", "score fraud"}

func (b *traceBuilder) addInternalSpan(parent handler) {
	span := b.newChildSpan(parent.span, parent.pod, appLibrary)
	span.SetName(chooseSkewed(b.Generator, internalSpanNames))
	span.SetKind(ptrace.SpanKindInternal)
	attributes := span.Attributes()
	attributes.PutStr("shop.product.id", b.sampleProductID())
	attributes.PutDouble("shop.cart.total", float64(199+b.sampleSkewed(90_000))/100)
	attributes.PutBool("shop.cache.hit", b.sampleBool(80))
	b.applyUniqueValues(attributes)
	if b.sampleBool(50) {
		event := addEvent(span, "feature_flag.evaluation")
		event.PutStr("feature_flag.key", chooseSkewed(b.Generator, []string{"new-search", "free-shipping", "dark-mode"}))
		event.PutBool("feature_flag.result.value", b.sampleBool(30))
	}
	if b.sampleBool(5) {
		link := span.Links().AppendEmpty()
		link.SetTraceID(b.newTraceID())
		link.SetSpanID(b.newSpanID())
		link.Attributes().PutStr("shop.link.reason", "cached result")
	}
}

// addEvent adds an event at the midpoint of span's time range and returns the event's attributes.
func addEvent(span ptrace.Span, name string) pcommon.Map {
	event := span.Events().AppendEmpty()
	event.SetName(name)
	event.SetTimestamp(span.StartTimestamp() + (span.EndTimestamp()-span.StartTimestamp())/2)
	return event.Attributes()
}
