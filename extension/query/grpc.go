package query

import (
	"context"
	"errors"
	"net/http"
	"net/url"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// A jaegerReadFunc returns the response messages and the number of items in them.
type jaegerReadFunc func(context.Context, *reader.Reader) ([]jaeger.Message, int, error)

// A jaegerHandler parses a request and records its parameters in jaegerCall.params.
type jaegerHandler func(*jaegerCall) (jaegerReadFunc, error)

type jaegerCall struct {
	request jaeger.Message
	tenants []string
	limits  LimitsConfig
	params  url.Values
}

var jaegerServices = map[string]map[string]jaegerHandler{
	jaeger.TraceReader: {
		"GetTraces": handleGetTraces, "FindTraces": handleFindTraces, "FindTraceIDs": handleFindTraceIDs, "FindTraceSummaries": handleFindTraceSummaries,
		"GetServices": handleGetServices, "GetOperations": handleGetOperations,
	},
	jaeger.DependencyReader: {"GetDependencies": handleGetDependencies},
}

var grpcCodeByHTTPStatus = map[int]codes.Code{
	http.StatusBadRequest:          codes.InvalidArgument,
	http.StatusUnprocessableEntity: codes.ResourceExhausted,
	statusClientClosedRequest:      codes.Canceled,
	http.StatusBadGateway:          codes.Internal,
	http.StatusServiceUnavailable:  codes.Unavailable,
	http.StatusGatewayTimeout:      codes.DeadlineExceeded,
}

// registerJaegerServices registers every method as a stream: on the wire, a unary call is a
// stream of one message.
func (s *service) registerJaegerServices(server *grpc.Server) {
	for name, methods := range jaegerServices {
		serviceDesc := grpc.ServiceDesc{ServiceName: name}
		for methodName, handler := range methods {
			serviceDesc.Streams = append(serviceDesc.Streams, grpc.StreamDesc{
				StreamName: methodName, ServerStreams: true,
				Handler: func(_ any, stream grpc.ServerStream) error {
					return s.serveJaeger("/"+name+"/"+methodName, handler, stream)
				},
			})
		}
		server.RegisterService(&serviceDesc, nil)
	}
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: jaeger.Capabilities,
		Streams:     []grpc.StreamDesc{{StreamName: "GetCapabilities", ServerStreams: true, Handler: serveCapabilities}},
	}, nil)
}

// serveCapabilities bypasses executeRead: Jaeger may cache the response, so it must not depend on ClickHouse or on load.
func serveCapabilities(_ any, stream grpc.ServerStream) error {
	if err := stream.RecvMsg(&emptypb.Empty{}); err != nil {
		return err
	}
	return sendMessage(stream, jaeger.NewCapabilitiesResponse())
}

func sendMessage(stream grpc.ServerStream, message jaeger.Message) error {
	var rawMessage emptypb.Empty
	rawMessage.ProtoReflect().SetUnknown([]byte(message))
	return stream.SendMsg(&rawMessage)
}

// serveJaeger transports each message as the unknown fields of an emptypb.Empty, which every protobuf codec preserves.
func (s *service) serveJaeger(route string, handler jaegerHandler, stream grpc.ServerStream) error {
	var rawMessage emptypb.Empty
	if err := stream.RecvMsg(&rawMessage); err != nil {
		return err
	}
	ctx := s.config.withCaller(stream.Context(), s.config.GRPC.Get().Auth.HasValue())
	call := &jaegerCall{jaeger.Message(rawMessage.ProtoReflect().GetUnknown()), callerFromContext(ctx).tenants, s.config.Limits, url.Values{}}
	read, parseErr := handler(call)
	var response []jaeger.Message
	queryID, err := s.executeRead(ctx, route, call.params, func(ctx context.Context, r *reader.Reader) (itemCount int, err error) {
		if parseErr != nil {
			return 0, &apiError{Status: http.StatusBadRequest, Message: parseErr.Error()}
		}
		response, itemCount, err = read(ctx, r)
		return itemCount, err
	})
	if err := stream.SetHeader(metadata.Pairs(queryIDHeader, queryID)); err != nil {
		return err
	}
	if apiErr, ok := errors.AsType[*apiError](err); ok {
		return status.Error(grpcCodeByHTTPStatus[apiErr.Status], apiErr.Message)
	}
	for _, message := range response {
		if err := sendMessage(stream, message); err != nil {
			return err
		}
	}
	return nil
}
