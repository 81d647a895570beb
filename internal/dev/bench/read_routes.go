package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/typehouse/typehouse/internal/query/jaeger"
)

// In timedRoutes, HOUR and DAY are placeholders for the time range of the last hour and the last day.
var timedRoutes = []string{
	"services", "operations?service=frontend",
	"traces", "traces?service=frontend&HOUR", "traces?service=frontend&error=true&DAY", "traces?min_duration=1s",
	"traces?attr_int=http.response.status_code>=500&DAY", "traces?attr=http.route=/cart&DAY", "traces?text=/orders/7&DAY",
	"traces?service=frontend&order=slowest&DAY", "spans/counts?group_by=service&DAY", "logs/counts?group_by=severity&DAY",
	"logs", "logs?service=cart&min_severity=error&HOUR", "logs?text=telescope", "logs?attr=thread.id>30&DAY",
	"metrics?metric_type=process.*&HOUR", "metrics?metric_type=" + largestMetric + "&tag=http.route=/healthz&service=cart&DAY",
	"metrics?metric_type=" + largestMetric + "&start_from=100000",
	"metrics?metric_type=process.memory.usage&service=cart&step=1h&DAY", "metrics?metric_type=" + largestMetric + "&step=1d",
	"metrics/names", "metrics/tags", "metrics/tag-values?tag_key=http.route&prefix=/api",
}

var nonEmptyListPattern = regexp.MustCompile(`"(services|operations|traces|logs|metrics|names|tags|values|groups)":\[[^]]`)

func (b *readBenchmark) timeRoutes(ctx context.Context) error {
	printTableHeader("Latency by route on the large database", "Call", "ms")
	timeCall := func(name string, call func() error) error {
		ms, err := measureMedians(b.runCount, call)
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		fmt.Printf("| `%s` | %.0f |\n", name, ms[0])
		return nil
	}
	formatTimeRange := func(d time.Duration) string {
		return "time_from=" + readDataEnd.Add(-d).Format(time.RFC3339) + "&time_to=" + readDataEnd.Format(time.RFC3339)
	}
	bounds := strings.NewReplacer("HOUR", formatTimeRange(time.Hour), "DAY", formatTimeRange(24*time.Hour))
	for _, route := range timedRoutes {
		err := timeCall(route, func() error {
			body, _, err := callReadAPI(ctx, b.largeAPIAddr, "/api/v1/"+bounds.Replace(route))
			if err == nil && !nonEmptyListPattern.Match(body) {
				err = errors.New("empty result")
			}
			return err
		})
		if err != nil {
			return err
		}
	}

	conn, err := grpc.NewClient(b.jaegerAddr, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	var emptyMessage jaeger.Message
	encodeStartTime := func(d time.Duration) jaeger.Message {
		return emptyMessage.AppendVarint(1, uint64(readDataEnd.Add(-d).Unix()))
	}
	encodeTag := func(key, value string) jaeger.Message {
		return emptyMessage.AppendString(1, key).AppendBytes(2, emptyMessage.AppendString(1, value))
	}
	encodeSearch := func(d time.Duration) jaeger.Message {
		return emptyMessage.AppendString(1, "frontend").AppendBytes(4, encodeStartTime(d)).AppendVarint(8, 20)
	}
	for _, c := range []struct {
		service, method, description string
		request                      jaeger.Message
	}{
		{jaeger.TraceReader, "GetServices", "", nil},
		{jaeger.TraceReader, "GetOperations", " frontend", emptyMessage.AppendString(1, "frontend")},
		{jaeger.TraceReader, "FindTraceIDs", " frontend HOUR", emptyMessage.AppendBytes(1, encodeSearch(time.Hour))},
		{jaeger.TraceReader, "FindTraces", " frontend http.route=/cart HOUR", emptyMessage.AppendBytes(1, encodeSearch(time.Hour).AppendBytes(3, encodeTag("http.route", "/cart")))},
		{jaeger.TraceReader, "FindTraceIDs", " frontend error=true DAY", emptyMessage.AppendBytes(1, encodeSearch(24*time.Hour).AppendBytes(3, encodeTag("error", "true")))},
		{jaeger.DependencyReader, "GetDependencies", " DAY", emptyMessage.AppendBytes(1, encodeStartTime(24*time.Hour))},
	} {
		if err := timeCall("Jaeger "+c.method+c.description, func() error { return callJaeger(ctx, conn, "/"+c.service+"/"+c.method, c.request) }); err != nil {
			return err
		}
	}
	return nil
}

// callJaeger reads the whole response stream. An empty response is an error.
func callJaeger(ctx context.Context, conn *grpc.ClientConn, method string, request jaeger.Message) error {
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, method)
	if err != nil {
		return err
	}
	var sent, received emptypb.Empty
	sent.ProtoReflect().SetUnknown([]byte(request))
	size := 0
	for err = stream.SendMsg(&sent); err == nil; err = stream.RecvMsg(&received) {
		size += len(received.ProtoReflect().GetUnknown())
	}
	switch {
	case !errors.Is(err, io.EOF):
		return err
	case size == 0:
		return errors.New("empty result")
	}
	return nil
}
