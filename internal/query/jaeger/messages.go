package jaeger

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// The fully qualified gRPC service names.
const (
	TraceReader      = "jaeger.storage.v2.TraceReader"
	DependencyReader = "jaeger.storage.v2.DependencyReader"
	Capabilities     = "jaeger.storage.v2.Capabilities"
)

// NewCapabilitiesResponse returns a GetCapabilitiesResponse that sets without_service_name and same_span_conjunction.
func NewCapabilitiesResponse() Message {
	return Message{}.AppendBytes(1, Message{}.AppendVarint(1, 1).AppendVarint(2, 1))
}

// ParseGetTraces returns the requested trace IDs. It ignores the start and end times,
// which are only hints and could truncate a trace.
func ParseGetTraces(request Message) (ids []pcommon.TraceID, err error) {
	err = request.ForEachField(func(query Field) error {
		if query.FieldNumber != 1 {
			return nil
		}
		return query.Bytes.ForEachField(func(f Field) error {
			if f.FieldNumber != 1 {
				return nil
			}
			if len(f.Bytes) != len(pcommon.TraceID{}) {
				return fmt.Errorf("trace_id: length is %d bytes, expected 16", len(f.Bytes))
			}
			ids = append(ids, pcommon.TraceID(f.Bytes))
			return nil
		})
	})
	return ids, err
}

// ParseGetOperations parses a GetOperationsRequest. An empty kind matches every span kind.
func ParseGetOperations(request Message) (service, kind string, err error) {
	err = request.ForEachField(func(f Field) error {
		switch f.FieldNumber {
		case 1:
			service = string(f.Bytes)
		case 2:
			kind = string(f.Bytes)
		}
		return nil
	})
	return service, kind, err
}

// ParseGetDependencies parses a GetDependenciesRequest. end is exclusive, and a zero time means unbounded.
func ParseGetDependencies(request Message) (start, end time.Time, err error) {
	err = request.ForEachField(func(f Field) (err error) {
		switch f.FieldNumber {
		case 1:
			start, err = f.Bytes.parseTimestamp()
		case 2:
			end, err = f.Bytes.parseTimestamp()
		}
		return err
	})
	return start, end, err
}

// Tag is an attribute filter whose value is formatted as a string.
type Tag struct{ Key, Value string }

// Query is a decoded TraceQueryParameters message. StartMax is exclusive, and the other bounds are inclusive.
type Query struct {
	Service, Operation       string
	Tags                     []Tag
	StartMin, StartMax       time.Time
	DurationMin, DurationMax *time.Duration
	SearchDepth              int
}

// ParseFindTraces parses a FindTraces, FindTraceIDs or FindTraceSummaries request.
func ParseFindTraces(request Message) (q Query, err error) {
	err = request.ForEachField(func(f Field) error {
		if f.FieldNumber != 1 {
			return nil
		}
		return f.Bytes.ForEachField(q.decodeField)
	})
	return q, err
}

func (q *Query) decodeField(f Field) (err error) {
	switch f.FieldNumber {
	case 1:
		q.Service = string(f.Bytes)
	case 2:
		q.Operation = string(f.Bytes)
	case 3:
		q.Tags = append(q.Tags, Tag{})
		err = f.Bytes.ForEachField(q.Tags[len(q.Tags)-1].decodeField)
	case 4:
		q.StartMin, err = f.Bytes.parseTimestamp()
	case 5:
		q.StartMax, err = f.Bytes.parseTimestamp()
	case 6:
		q.DurationMin, err = f.Bytes.parseDuration()
	case 7:
		q.DurationMax, err = f.Bytes.parseDuration()
	case 8:
		q.SearchDepth = int(int32(f.Scalar))
	case 9:
		// Ignoring the filter field would return traces that do not match.
		err = errors.New("filter: expressions are not supported; use attributes")
	case 10:
		err = f.Bytes.ForEachField(q.decodePaginationField)
	}
	return err
}

// decodePaginationField implements what the API requires of a backend without
// pagination: the page size is the search depth, and a page token is an error.
func (q *Query) decodePaginationField(f Field) error {
	switch {
	case f.FieldNumber == 1:
		q.SearchDepth = int(uint32(f.Scalar))
	case f.FieldNumber == 2 && len(f.Bytes) > 0:
		return errors.New("page_token: pagination is not supported")
	}
	return nil
}

func (t *Tag) decodeField(f Field) error {
	switch f.FieldNumber {
	case 1:
		t.Key = string(f.Bytes)
	case 2:
		return f.Bytes.ForEachField(t.decodeValueField)
	}
	return nil
}

func (t *Tag) decodeValueField(f Field) error {
	switch f.FieldNumber {
	case 1:
		t.Value = string(f.Bytes)
	case 2:
		t.Value = strconv.FormatBool(f.Scalar != 0)
	case 3:
		t.Value = strconv.FormatInt(int64(f.Scalar), 10)
	case 4:
		t.Value = strconv.FormatFloat(math.Float64frombits(f.Scalar), 'g', -1, 64)
	default:
		return errors.New("attributes: a value must be a string, a bool or a number")
	}
	return nil
}

// AppendService appends a service name to a GetServicesResponse.
func AppendService(response Message, name string) Message { return response.AppendString(1, name) }

// AppendOperation appends an operation to a GetOperationsResponse.
func AppendOperation(response Message, name, kind string) Message {
	return response.AppendBytes(1, Message{}.AppendString(1, name).AppendString(2, kind))
}

// AppendTraceID appends a trace ID and its time range to a FindTraceIDsResponse.
func AppendTraceID(response Message, id pcommon.TraceID, start, end pcommon.Timestamp) Message {
	encodeTimestamp := func(t pcommon.Timestamp) Message {
		return Message{}.AppendVarint(1, uint64(t/1e9)).AppendVarint(2, uint64(t%1e9))
	}
	return response.AppendBytes(1, Message{}.AppendBytes(1, id[:]).AppendBytes(2, encodeTimestamp(start)).AppendBytes(3, encodeTimestamp(end)))
}

// AppendDependency appends a dependency link to a GetDependenciesResponse.
func AppendDependency(response Message, parent, child string, callCount uint64) Message {
	return response.AppendBytes(1, Message{}.AppendString(1, parent).AppendString(2, child).AppendVarint(3, callCount))
}
