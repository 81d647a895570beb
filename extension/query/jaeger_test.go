package query

import (
	"errors"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/emptypb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/typehouse/typehouse/internal/query/jaeger"
)

// callJaeger calls a gRPC method with the default client limit on message size.
func (a apiClient) callJaeger(service, method string, request jaeger.Message) (response []jaeger.Message, id string, err error) {
	conn, err := grpc.NewClient(a.grpcAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(a.t, err)
	defer conn.Close()
	ctx := metadata.AppendToOutgoingContext(a.t.Context(), userHeader, a.user)
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/"+service+"/"+method)
	require.NoError(a.t, err)
	var rawMessage emptypb.Empty
	rawMessage.ProtoReflect().SetUnknown([]byte(request))
	_ = stream.SendMsg(&rawMessage) // RecvMsg returns the error
	for {
		var rawMessage emptypb.Empty
		if err = stream.RecvMsg(&rawMessage); err != nil {
			break
		}
		response = append(response, jaeger.Message(rawMessage.ProtoReflect().GetUnknown()))
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	header, _ := stream.Header() // an unauthenticated call has no header
	return response, strings.Join(header.Get(queryIDHeader), ""), err
}

func (a apiClient) mustCallJaeger(service, method string, request jaeger.Message) []jaeger.Message {
	a.t.Helper()
	response, _, err := a.callJaeger(service, method, request)
	require.NoError(a.t, err)
	return response
}

// listJaegerItems returns the items of a unary response.
func (a apiClient) listJaegerItems(service, method string, request jaeger.Message) (items []jaeger.Message) {
	a.t.Helper()
	response := a.mustCallJaeger(service, method, request)
	require.Len(a.t, response, 1)
	require.NoError(a.t, response[0].ForEachField(func(f jaeger.Field) error {
		items = append(items, f.Bytes)
		return nil
	}))
	return items
}

func (a apiClient) findTraceIDs(query jaeger.Message) (ids []string) {
	a.t.Helper()
	for _, item := range a.listJaegerItems(jaeger.TraceReader, "FindTraceIDs", jaeger.Message{}.AppendBytes(1, query)) {
		ids = append(ids, formatTraceID(pcommon.TraceID(item[2:])))
	}
	return ids
}

func (a apiClient) parseChunks(chunks []jaeger.Message) (traces []ptrace.Traces) {
	for _, chunk := range chunks {
		td, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(chunk)
		require.NoError(a.t, err)
		require.Positive(a.t, td.SpanCount())
		traces = append(traces, td)
	}
	return traces
}

func newGetTracesRequest(traces ...int) (request jaeger.Message) {
	for _, n := range traces {
		id := newTraceID(n)
		request = request.AppendBytes(1, jaeger.Message{}.AppendBytes(1, id[:]))
	}
	return request
}

func marshalProto(m proto.Message) []byte {
	encoded, _ := proto.Marshal(m) // marshaling a Timestamp or a Duration cannot fail
	return encoded
}

func marshalTimestamp(t time.Time) []byte { return marshalProto(timestamppb.New(t)) }

// newTagQuery returns a query for a string tag, the only value type that Jaeger sends.
func newTagQuery(key, value string) jaeger.Message {
	return jaeger.Message{}.AppendBytes(3, jaeger.Message{}.AppendString(1, key).AppendBytes(2, jaeger.Message{}.AppendString(1, value)))
}

func TestJaegerMethods(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	root := s.addSpan(1, "checkout", noon, time.Second)
	root.SetKind(ptrace.SpanKindServer)
	root.Status().SetCode(ptrace.StatusCodeOk)
	root.Attributes().PutInt("code", 123)
	s.addChildSpan(root, "render").Attributes().PutBool("cached", true)
	failed := s.startResource("cart", "db").addSpan(2, "sweep", noon.Add(time.Minute), time.Millisecond)
	failed.Status().SetCode(ptrace.StatusCodeError)
	failed.Events().AppendEmpty().Attributes().PutDouble("ratio", 0.1)
	putAttribute(s.resourceAttributes, "zone", "b")
	s.addChildSpan(root, "load")
	s.addChildSpan(root, "load")
	s.startResource("", "").addSpan(3, "unnamed", noon.Add(time.Hour), 0).Attributes().PutStr("code", "123")
	a, empty := db.writeFixture(s).startExtension(), jaeger.Message{}

	assert.Equal(t, []jaeger.Message{jaeger.Message("cart"), jaeger.Message(jaeger.UnnamedService), jaeger.Message("shop")}, a.listJaegerItems(jaeger.TraceReader, "GetServices", nil))
	checkout := empty.AppendString(1, "checkout").AppendString(2, "server")
	assert.Equal(t, []jaeger.Message{checkout, empty.AppendString(1, "render").AppendString(2, "")}, a.listJaegerItems(jaeger.TraceReader, "GetOperations", empty.AppendString(1, "shop")))
	assert.Equal(t, []jaeger.Message{checkout}, a.listJaegerItems(jaeger.TraceReader, "GetOperations", empty.AppendString(1, "shop").AppendString(2, "server")))
	assert.Equal(t, []jaeger.Message{empty.AppendString(1, "shop").AppendString(2, "cart").AppendVarint(3, 2)},
		a.listJaegerItems(jaeger.DependencyReader, "GetDependencies", empty.AppendBytes(1, marshalTimestamp(noon.Add(1))).AppendBytes(2, marshalTimestamp(noon.Add(time.Hour)))))
	assert.Empty(t, a.listJaegerItems(jaeger.DependencyReader, "GetDependencies", empty.AppendBytes(1, marshalTimestamp(noon.Add(time.Second)))))

	second := marshalProto(durationpb.New(time.Second))
	for name, c := range map[string]struct {
		query    jaeger.Message
		expected string
	}{
		"all":              {empty.AppendBytes(4, marshalTimestamp(time.Time{})).AppendBytes(5, marshalTimestamp(time.Time{})).AppendBytes(7, nil), "321"},
		"no service name":  {empty.AppendString(1, jaeger.UnnamedService), "3"},
		"operation":        {empty.AppendString(1, "cart").AppendString(2, "load"), "1"},
		"number or string": {newTagQuery("code", "123"), "31"},
		"typed number":     {empty.AppendBytes(3, empty.AppendString(1, "code").AppendBytes(2, empty.AppendVarint(3, 123))), "31"},
		"bool":             {newTagQuery("cached", "true"), "1"},
		"on one span":      {append(newTagQuery("code", "123"), newTagQuery("cached", "true")...), ""},
		"resource":         {newTagQuery("zone", "b"), "21"},
		"event":            {newTagQuery("ratio", "0.1"), "2"},
		"error":            {newTagQuery("error", "true"), "2"},
		"no error":         {newTagQuery("error", "false"), "31"},
		"status":           {newTagQuery("otel.status_code", "OK"), "1"},
		"kind":             {newTagQuery("span.kind", "server"), "1"},
		"scope":            {newTagQuery("otel.scope.name", "db"), "21"},
		"page size":        {empty.AppendBytes(10, empty.AppendVarint(1, 2)), "32"},
		"duration":         {empty.AppendBytes(6, second).AppendBytes(7, second), "1"},
	} {
		var ids, fullTraceIDs string
		for _, id := range a.findTraceIDs(c.query) {
			ids += strings.TrimLeft(id, "0")
		}
		for _, td := range a.parseChunks(a.mustCallJaeger(jaeger.TraceReader, "FindTraces", empty.AppendBytes(1, c.query))) {
			n := td.ResourceSpans().At(0).ScopeSpans().At(0).Spans().At(0).TraceID()[15]
			fullTraceIDs += fmt.Sprint(n)
			assert.Equal(t, map[byte]int{1: 4, 2: 1, 3: 1}[n], td.SpanCount(), name)
		}
		assert.Equal(t, c.expected, ids, name)
		assert.Equal(t, c.expected, fullTraceIDs, name)
	}

	for expectedMessage, query := range map[string]jaeger.Message{
		"search_depth": empty.AppendVarint(8, math.MaxInt32), "filter": empty.AppendBytes(9, nil), "protobuf": {0xff},
		"page_token": empty.AppendBytes(10, empty.AppendString(2, "next")),
	} {
		_, _, err := a.callJaeger(jaeger.TraceReader, "FindTraces", empty.AppendBytes(1, query))
		assert.Equal(t, codes.InvalidArgument, status.Code(err))
		assert.ErrorContains(t, err, expectedMessage)
	}
}

func TestJaegerTimeRangesExcludeTheirEnd(t *testing.T) {
	a := newTestDatabase(t).writeFixture(newFixture().addSpanRows(1, noon, spanRow{service: "a", id: 1}, spanRow{service: "b", id: 2, parentID: 1})).startExtension()
	childStart, empty := noon.Add(time.Millisecond), jaeger.Message{}
	for offset, expectedCount := range map[time.Duration]int{0: 0, time.Nanosecond: 1} {
		end := marshalTimestamp(childStart.Add(offset))
		assert.Len(t, a.findTraceIDs(empty.AppendString(1, "b").AppendBytes(5, end)), expectedCount)
		assert.Len(t, a.listJaegerItems(jaeger.DependencyReader, "GetDependencies", empty.AppendBytes(2, end)), expectedCount)
	}
}

func TestFindTraceSummaries(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	s.addSpanRows(1, noon, spanRow{service: "shop", name: "checkout", id: 1}, spanRow{id: 2, parentID: 1}, spanRow{service: jaeger.UnnamedService, id: 3, parentID: 9})
	s.addSpanRows(1, noon.Add(time.Second), spanRow{service: "cart", id: 4, parentID: 9}).spans.At(0).Status().SetCode(ptrace.StatusCodeError)
	// Together, these summaries exceed the client's message size limit.
	const largeTraceCount = 5
	for i := range largeTraceCount {
		s.startResource("large", "lib").addSpan(2+i, strings.Repeat("x", 1<<20), noon, 0)
	}
	a, empty, id := db.writeFixture(s).startExtension(), jaeger.Message{}, newTraceID(1)
	findSummaries := func(service string) []jaeger.Message {
		return a.mustCallJaeger(jaeger.TraceReader, "FindTraceSummaries", empty.AppendBytes(1, empty.AppendString(1, service)))
	}
	expected := empty.AppendBytes(1, id[:]).AppendString(2, "shop").AppendString(3, "checkout").AppendFixed64(4, uint64(noon.UnixNano())).AppendFixed64(5, uint64(noon.Add(time.Second).UnixNano())).
		AppendVarint(6, 4).AppendVarint(7, 1).AppendVarint(8, 2).
		AppendBytes(9, empty.AppendString(1, "cart").AppendVarint(2, 1).AppendVarint(3, 1)).
		AppendBytes(9, empty.AppendString(1, jaeger.UnnamedService).AppendVarint(2, 2).AppendVarint(3, 0)).
		AppendBytes(9, empty.AppendString(1, "shop").AppendVarint(2, 1).AppendVarint(3, 0))
	assert.Equal(t, []jaeger.Message{empty.AppendBytes(1, expected)}, findSummaries("cart"))
	assert.Empty(t, findSummaries("unknown"))
	assert.Len(t, findSummaries("large"), largeTraceCount)
}

func TestGetCapabilitiesNeedsCredentialsButNoTables(t *testing.T) {
	a := newTestDatabase(t).startExtension(authYAML)
	assert.Equal(t, []jaeger.Message{{0x0a, 4, 0x08, 1, 0x10, 1}}, a.withUser("ann").mustCallJaeger(jaeger.Capabilities, "GetCapabilities", nil))
	_, _, err := a.callJaeger(jaeger.Capabilities, "GetCapabilities", nil)
	assert.Equal(t, codes.Unauthenticated, status.Code(err))
}
