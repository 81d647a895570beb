package query

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/query/memory"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// startHeapMonitor samples the live heap. The returned function stops it and returns the peak
// growth in MiB. A test that uses it must not be parallel.
func startHeapMonitor() (stop func() int) {
	readHeapMiB := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc >> 20)
	}
	runtime.GC() // the second collection, in readHeapMiB, empties each sync.Pool
	baselineMiB, peakMiB := readHeapMiB(), 0
	var isStopped atomic.Bool
	var sampler sync.WaitGroup
	sampler.Go(func() {
		for ; !isStopped.Load(); time.Sleep(100 * time.Millisecond) {
			peakMiB = max(peakMiB, readHeapMiB()-baselineMiB)
		}
	})
	return func() int {
		isStopped.Store(true)
		sampler.Wait()
		return peakMiB
	}
}

// largeLogsPath returns all records of newLargeLogsFixture, in 19 MiB of JSON.
const largeLogsPath = "/api/v1/logs?result_size=20000"

func newLargeLogsFixture() *fixture {
	s := newFixture()
	for i := range 18_000 {
		s.addLogRecord(strings.Repeat("x", 940), noon.Add(time.Duration(i)))
	}
	return s
}

// sendWithoutReading sends a request on a new connection, from which the caller can read the response.
func (a apiClient) sendWithoutReading(path string) net.Conn {
	conn, err := new(net.Dialer).DialContext(a.t.Context(), "tcp", a.httpAddr)
	require.NoError(a.t, err)
	a.t.Cleanup(func() { _ = conn.Close() })
	_, err = fmt.Fprintf(conn, "GET %s HTTP/1.1\r\nHost: localhost\r\n\r\n", path)
	require.NoError(a.t, err)
	return conn
}

func TestStalledClientsShareTheMemoryLimit(t *testing.T) {
	const maxMemoryMiB, clientCount = 256, 64
	db := (&testDatabase{t, chtest.SharedServer(t), chtest.NewDatabaseName(t)}).writeFixture(newLargeLogsFixture())
	a := db.startExtension(fmt.Sprintf("limits: {max_memory_mib: %d, timeout: 5s}", maxMemoryMiB))
	stopHeapMonitor := startHeapMonitor()
	var conns []net.Conn
	for range clientCount {
		conns = append(conns, a.sendWithoutReading(largeLogsPath))
	}
	statusCounts := map[int]int{}
	for _, conn := range conns {
		response, err := http.ReadResponse(bufio.NewReader(conn), nil) //nolint:bodyclose // Close would read the body
		require.NoError(t, err)
		statusCounts[response.StatusCode]++
	}
	peakMiB := stopHeapMonitor()
	t.Logf("peak heap growth: %d MiB; statuses: %v", peakMiB, statusCounts)
	assert.Less(t, peakMiB, maxMemoryMiB*3/2) // the driver's buffers are not charged
	assert.Positive(t, statusCounts[http.StatusGatewayTimeout])
	assert.Equal(t, clientCount, statusCounts[http.StatusOK]+statusCounts[http.StatusGatewayTimeout])
}

func TestConcurrentLargeResponsesWaitForMemory(t *testing.T) {
	a := newTestDatabase(t).writeFixture(newLargeFixture()).startExtension("limits: {max_memory_mib: 16}")
	var clients sync.WaitGroup
	for range 2 * a.service.config.Limits.MaxConcurrent {
		clients.Go(func() {
			response, err := a.sendRequest(t.Context(), "/api/v1/logs?result_size=2000")
			assert.NoError(t, err)
			assert.Equal(t, 2000, strings.Count(string(response.body), `"body":"body"`), "%.500s", response.body)
		})
	}
	clients.Wait()
}

func TestStalledClientIsDisconnectedWhenMemoryIsNeeded(t *testing.T) {
	db, s := newTestDatabase(t), newLargeLogsFixture()
	for range 15_000 {
		s.addSpan(1, strings.Repeat("x", 1000), noon, 0)
	}
	db.writeFixture(s)
	requireCompleteResponse := func(a apiClient) {
		response, err := a.sendRequest(t.Context(), largeLogsPath)
		require.NoError(t, err)
		require.Equal(t, http.StatusOK, response.status, "%.500s", response.body)
		require.Greater(t, len(response.body), 18<<20)
	}

	a := db.startExtension("limits: {max_memory_mib: 128, timeout: 2m}")
	// This reservation fills the shared capacity, so a stalled client retains the exclusive capacity.
	require.NoError(t, a.service.memoryPool.NewReservation().Grow(t.Context(), 27<<20))
	stalledResponse, err := http.ReadResponse(bufio.NewReader(a.sendWithoutReading(largeLogsPath)), nil)
	require.NoError(t, err)
	defer stalledResponse.Body.Close()
	assert.Len(t, a.listFields("body", "logs"), defaultLogPageSize)
	requireCompleteResponse(a)
	_, err = io.Copy(io.Discard, stalledResponse.Body)
	require.Error(t, err)

	conn, err := grpc.NewClient(a.grpcAddr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithStaticStreamWindowSize(1<<16))
	require.NoError(t, err)
	defer conn.Close()
	stream, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ServerStreams: true}, "/"+jaeger.TraceReader+"/GetTraces")
	require.NoError(t, err)
	var message emptypb.Empty
	message.ProtoReflect().SetUnknown([]byte(newGetTracesRequest(1)))
	require.NoError(t, stream.SendMsg(&message))
	_, err = stream.Header()
	require.NoError(t, err)
	requireCompleteResponse(a)
	for err == nil {
		err = stream.RecvMsg(&message)
	}
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	assert.ErrorContains(t, err, errWriteStalled.Error())
}

func TestLargeHistogramResponseFailsWithinTheMemoryLimit(t *testing.T) {
	const maxMemoryMiB = 128
	db, s := &testDatabase{t, chtest.SharedServer(t), chtest.NewDatabaseName(t)}, newFixture()
	points := s.addMetric("latency").SetEmptyExponentialHistogram().DataPoints()
	for i := range 24_000 {
		p := points.AppendEmpty()
		p.SetTimestamp(toTimestamp(noon.Add(time.Duration(i))))
		p.SetScale(3)
		p.Positive().BucketCounts().FromRaw(make([]uint64, 160))
	}
	a := db.writeFixture(s).startExtension(fmt.Sprintf("{limits: {max_memory_mib: %d}, query_metrics: {record_reads: true}}", maxMemoryMiB), authYAML).withUser("ann")
	stopHeapMonitor := startHeapMonitor()
	// The first request exceeds the limit while it reads rows, and the second while it encodes JSON.
	for _, resultSize := range []string{"24000", "7000"} {
		response := a.getRoute("metrics", "metric_type=latency", "result_size="+resultSize)
		require.Equal(t, http.StatusUnprocessableEntity, response.status)
		assert.Contains(t, string(response.body), "max_memory_mib")
		assert.Equal(t, new("422"), a.waitForQueryMetric(response.queryID).ErrorCode)
	}
	peakMiB := stopHeapMonitor()
	t.Logf("peak heap growth: %d MiB", peakMiB)
	assert.Less(t, peakMiB, maxMemoryMiB)
	assert.Len(t, a.listFields("count", "metrics", "metric_type=latency", "result_size=100"), 100)
}

func TestEncodingFailureReplacesTheResponse(t *testing.T) {
	s := &service{config: createDefaultConfig().(*Config), memoryPool: memory.NewPool(64 << 20)}
	largeText := strings.Repeat("x", 4*responseChunkBytes)
	getResponse := func(ctx context.Context, body ...any) *httptest.ResponseRecorder {
		recorder := httptest.NewRecorder()
		handler := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { writeJSON(w, http.StatusOK, body) })
		s.limitHTTPMemory(handler).ServeHTTP(recorder, httptest.NewRequestWithContext(ctx, http.MethodGet, "/", nil))
		return recorder
	}
	assert.Equal(t, `["`+largeText+"\"]\n", getResponse(t.Context(), largeText).Body.String())
	assert.JSONEq(t, `{"error": "internal error"}`, getResponse(t.Context(), largeText, math.NaN()).Body.String())
	expiredCtx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	assert.Equal(t, http.StatusGatewayTimeout, getResponse(expiredCtx, largeText).Code)
}
