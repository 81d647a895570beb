package dashboard

// Sources has each tool's source for one signal.
type Sources struct{ Grafana, HyperDX Source }

// A Source is a table and the column or expression of each field, as a tool's settings name them.
// The zero value is the source for metrics, whose columns neither tool can configure.
type Source struct {
	Table string
	// TraceTimesTable is the table in which Grafana looks up a trace's time range. It is optional.
	TraceTimesTable                          string
	Timestamp, Service, TraceID              string
	SpanID, ParentSpanID, SpanName, Duration string
	Kind, StatusCode, StatusMessage          string
	TraceState, ScopeName, ScopeVersion      string
	Severity, Body                           string
	// Attributes and ResourceAttributes are Maps of all attributes as text.
	Attributes, ResourceAttributes string
	// DefaultSelect lists the columns of HyperDX's search results.
	DefaultSelect string
	// Events and Links are Nested columns, or arrays of tuples with the same field names.
	Events, Links string

	FilterMaps
	metadata tableMetadata
}

// FilterMaps are the Maps that a user names in a filter, by the type of the attribute.
type FilterMaps struct{ StringMap, IntegerMap, ResourceStringMap string }

// NewContribSources returns the tools' default sources, which have contrib's table and column names.
func NewContribSources(signal string) Sources {
	s := Source{Timestamp: "Timestamp", Service: "ServiceName", TraceID: "TraceId", SpanID: "SpanId", ResourceAttributes: "ResourceAttributes"}
	switch signal {
	case "traces":
		s.Table, s.TraceTimesTable, s.Attributes, s.Events = "otel_traces", "otel_traces_trace_id_ts", "SpanAttributes", "Events"
		s.Links, s.TraceState, s.ScopeName, s.ScopeVersion = "Links", "TraceState", "ScopeName", "ScopeVersion"
		s.ParentSpanID, s.SpanName, s.Duration = "ParentSpanId", "SpanName", "Duration"
		s.Kind, s.StatusCode, s.StatusMessage = "SpanKind", "StatusCode", "StatusMessage"
		s.DefaultSelect = "Timestamp, ServiceName, StatusCode, round(Duration / 1e6), SpanName"
	case "logs":
		s.Table, s.Attributes, s.Severity, s.Body = "otel_logs", "LogAttributes", "SeverityText", "Body"
		s.DefaultSelect = "Timestamp, ServiceName, SeverityText, Body"
	default:
		return Sources{}
	}
	s.FilterMaps = FilterMaps{s.Attributes, s.Attributes, s.ResourceAttributes}
	return Sources{s, s}
}
