package jaeger

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

const (
	serviceNameKey = "service.name"
	// maxSafeInteger is the largest integer that JavaScript represents exactly.
	maxSafeInteger = 1<<53 - 1
	sampledFlag    = 1
)

// JSONTrace is a trace in the format of Jaeger's JSON routes.
type JSONTrace struct {
	TraceID   string                 `json:"traceID"`
	Spans     []jsonSpan             `json:"spans"`
	Processes map[string]jsonProcess `json:"processes"`
}

type jsonProcess struct {
	ServiceName string    `json:"serviceName"`
	Tags        []jsonTag `json:"tags"`
}

// NewJSONTrace converts the spans of one trace. The result references trace, and span IDs that
// a client span and a server span share are modified in it.
func NewJSONTrace(trace ptrace.Traces) JSONTrace {
	result := JSONTrace{Spans: make([]jsonSpan, 0, trace.SpanCount()), Processes: map[string]jsonProcess{}}
	for i, rs := range trace.ResourceSpans().All() {
		processID, process := "p"+strconv.Itoa(i+1), newJSONProcess(rs.Resource())
		result.Processes[processID] = process
		for _, ss := range rs.ScopeSpans().All() {
			for _, span := range ss.Spans().All() {
				result.Spans = append(result.Spans, jsonSpan{span, ss.Scope(), processID, process.ServiceName})
			}
		}
	}
	if len(result.Spans) > 0 {
		result.TraceID = formatTraceID(result.Spans[0].span.TraceID())
	}
	separateSharedSpanIDs(result.Spans)
	return result
}

func newJSONProcess(resource pcommon.Resource) jsonProcess {
	process := jsonProcess{ServiceName: UnnamedService, Tags: []jsonTag{}}
	if name, ok := resource.Attributes().Get(serviceNameKey); ok {
		process.ServiceName = FormatService(name.AsString())
	}
	for key, value := range resource.Attributes().All() {
		if key != serviceNameKey {
			process.Tags = append(process.Tags, newJSONTag(key, value))
		}
	}
	return process
}

// jsonSpan is converted while it is marshaled, so a response holds the tags of only one span at a time.
type jsonSpan struct {
	span               ptrace.Span
	scope              pcommon.InstrumentationScope
	processID, service string
}

type jsonReference struct {
	RefType string `json:"refType"`
	TraceID string `json:"traceID"`
	SpanID  string `json:"spanID"`
}

type jsonLog struct {
	Timestamp uint64    `json:"timestamp"`
	Fields    []jsonTag `json:"fields"`
}

// MarshalJSONTo implements json.MarshalerTo. Times and durations are in microseconds.
func (s jsonSpan) MarshalJSONTo(encoder *jsontext.Encoder) error {
	start, end := s.span.StartTimestamp(), s.span.EndTimestamp()
	return json.MarshalEncode(encoder, struct {
		TraceID       string          `json:"traceID"`
		SpanID        string          `json:"spanID"`
		Flags         uint32          `json:"flags,omitzero"`
		OperationName string          `json:"operationName"`
		References    []jsonReference `json:"references"`
		StartTime     uint64          `json:"startTime"`
		Duration      uint64          `json:"duration"`
		Tags          []jsonTag       `json:"tags"`
		Logs          []jsonLog       `json:"logs"`
		ProcessID     string          `json:"processID"`
	}{
		formatTraceID(s.span.TraceID()), formatSpanID(s.span.SpanID()), s.span.Flags() & sampledFlag, s.span.Name(), s.buildReferences(),
		toMicroseconds(start), toMicroseconds(max(end, start) - start), s.buildTags(), s.buildLogs(), s.processID,
	})
}

// buildReferences lists the parent first, because clients use the first CHILD_OF reference as the parent.
func (s jsonSpan) buildReferences() []jsonReference {
	references := []jsonReference{}
	traceID, parentID := s.span.TraceID(), s.span.ParentSpanID()
	if !parentID.IsEmpty() {
		references = append(references, jsonReference{"CHILD_OF", formatTraceID(traceID), formatSpanID(parentID)})
	}
	for _, link := range s.span.Links().All() {
		if link.TraceID() == traceID && link.SpanID() == parentID {
			continue
		}
		refType := "FOLLOWS_FROM"
		if value, ok := link.Attributes().Get("opentracing.ref_type"); ok && value.Str() == "child_of" {
			refType = "CHILD_OF"
		}
		references = append(references, jsonReference{refType, formatTraceID(link.TraceID()), formatSpanID(link.SpanID())})
	}
	return references
}

// buildTags returns the attributes and a tag for each span field that Jaeger's model lacks.
// reader.SpanTag must be able to match each of them.
func (s jsonSpan) buildTags() []jsonTag {
	tags, status := appendAttributes([]jsonTag{}, s.span.Attributes()), s.span.Status()
	tags = appendNonEmptyTag(tags, "otel.scope.name", s.scope.Name())
	tags = appendNonEmptyTag(tags, "otel.scope.version", s.scope.Version())
	tags = appendNonEmptyTag(tags, "span.kind", FormatSpanKind(s.span.Kind()))
	if status.Code() != ptrace.StatusCodeUnset {
		tags = appendNonEmptyTag(tags, "otel.status_code", strings.ToUpper(status.Code().String()))
	}
	if status.Code() == ptrace.StatusCodeError {
		tags = append(tags, jsonTag{"error", "bool", jsonToken(jsontext.True)})
	}
	tags = appendNonEmptyTag(tags, "otel.status_description", status.Message())
	return appendNonEmptyTag(tags, "w3c.tracestate", s.span.TraceState().AsRaw())
}

func (s jsonSpan) buildLogs() []jsonLog {
	logs := make([]jsonLog, s.span.Events().Len())
	for i, event := range s.span.Events().All() {
		fields := []jsonTag{}
		if _, hasEventAttribute := event.Attributes().Get("event"); !hasEventAttribute {
			fields = appendNonEmptyTag(fields, "event", event.Name())
		}
		logs[i] = jsonLog{toMicroseconds(event.Timestamp()), appendAttributes(fields, event.Attributes())}
	}
	return logs
}

type jsonTag struct {
	Key   string    `json:"key"`
	Type  string    `json:"type"`
	Value jsonToken `json:"value"`
}

// jsonToken is a JSON string, number or boolean.
type jsonToken jsontext.Token

// MarshalJSONTo implements json.MarshalerTo.
func (t jsonToken) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encoder.WriteToken(jsontext.Token(t))
}

// newJSONTag uses a JSON string for bytes (base64), a map or slice (JSON), NaN, an infinity,
// and an integer whose magnitude exceeds maxSafeInteger.
func newJSONTag(key string, value pcommon.Value) jsonTag {
	switch value.Type() {
	case pcommon.ValueTypeBool:
		return jsonTag{key, "bool", jsonToken(jsontext.Bool(value.Bool()))}
	case pcommon.ValueTypeDouble:
		return jsonTag{key, "float64", jsonToken(jsontext.Float(value.Double()))}
	case pcommon.ValueTypeInt:
		if n := value.Int(); -maxSafeInteger <= n && n <= maxSafeInteger {
			return jsonTag{key, "int64", jsonToken(jsontext.Int(n))}
		}
		return jsonTag{key, "int64", jsonToken(jsontext.String(value.AsString()))}
	case pcommon.ValueTypeBytes:
		return jsonTag{key, "binary", jsonToken(jsontext.String(value.AsString()))}
	}
	return jsonTag{key, "string", jsonToken(jsontext.String(value.AsString()))}
}

func appendAttributes(tags []jsonTag, attributes pcommon.Map) []jsonTag {
	for key, value := range attributes.All() {
		tags = append(tags, newJSONTag(key, value))
	}
	return tags
}

func appendNonEmptyTag(tags []jsonTag, key, value string) []jsonTag {
	if value == "" {
		return tags
	}
	return append(tags, jsonTag{key, "string", jsonToken(jsontext.String(value))})
}

func toMicroseconds(t pcommon.Timestamp) uint64 { return uint64(t) / 1000 }

// formatTraceID and formatSpanID differ from the String methods, which return "" for an all-zero ID.
func formatTraceID(id pcommon.TraceID) string { return hex.EncodeToString(id[:]) }
func formatSpanID(id pcommon.SpanID) string   { return hex.EncodeToString(id[:]) }
