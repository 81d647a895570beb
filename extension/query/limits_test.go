package query

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/typehouse/typehouse/internal/query/jaeger"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

// newLargeFixture returns 2 MB of data per signal. All spans belong to trace 1.
func newLargeFixture() *fixture {
	s := newFixture()
	putAttribute(s.resourceAttributes, "padding", strings.Repeat("x", 1000))
	for i := range 2000 {
		timestamp := noon.Add(time.Duration(i) * time.Second)
		s.addSpan(1, "op", timestamp, 0)
		s.addLogRecord("body", timestamp)
		s.addGauge("g", timestamp, 1)
	}
	return s
}

func TestFailedReadReturnsNoPartialResponse(t *testing.T) {
	db := newTestDatabase(t).writeFixture(newLargeFixture())
	requireFailure := func(a apiClient, httpStatus int, code codes.Code, expectedMessage string) {
		t.Helper()
		assert.Contains(t, a.requireError(httpStatus, formatTraceRoute(1)).Message, expectedMessage)
		assert.Contains(t, a.requireError(httpStatus, "logs", "result_size=2000").Message, expectedMessage)
		assert.Contains(t, a.requireError(httpStatus, "metrics", "metric_type=g", "result_size=2000").Message, expectedMessage)
		chunks, _, err := a.callJaeger(jaeger.TraceReader, "GetTraces", newGetTracesRequest(1))
		assert.Empty(t, chunks)
		assert.Equal(t, code, status.Code(err))
	}
	sizeLimitedClient := db.startExtension("limits: {max_answer_mib: 1}")
	requireFailure(sizeLimitedClient, http.StatusUnprocessableEntity, codes.ResourceExhausted, "max_answer_mib")
	assert.Len(t, sizeLimitedClient.listFields("body", "logs"), defaultLogPageSize)

	// The first setting fails the query before any row is sent, and the second after five blocks.
	for settings, code := range map[string]string{"max_rows_to_read=1": "158", "max_block_size=100&max_result_rows=500": "396"} {
		requireFailure(db.startExtension(formatEndpointYAML("tcp://"+db.server.Addr()+"?"+settings)), http.StatusBadGateway, codes.Internal, code)
	}

	// At this bandwidth the first rows arrive before the timeout, and the full result would take 20 s.
	proxy := faultproxy.Start(t, db.server.Addr())
	proxy.Throttle(100_000)
	throttledClient := db.startExtension(formatEndpointYAML("tcp://"+proxy.Addr()+"?compress=false&max_block_size=10"), "limits: {timeout: 700ms}")
	assert.Contains(t, throttledClient.requireError(http.StatusGatewayTimeout, formatTraceRoute(1)).Message, "limits::timeout")
	_, _, err := throttledClient.callJaeger(jaeger.TraceReader, "GetTraces", newGetTracesRequest(1))
	assert.Equal(t, codes.DeadlineExceeded, status.Code(err))
}

func TestQueriesStopOnCancellationOrTimeout(t *testing.T) {
	const clientCount = 20
	db := newTestDatabase(t).writeFixture(newMarkedFixture("mark"))
	// This view simulates a table that takes an hour to read.
	db.execSQL("DROP TABLE db.logs")
	db.execSQL("CREATE VIEW db.logs AS SELECT '' AS tenant, toString(number) AS service_name FROM numbers(36000) WHERE NOT sleepEachRow(0.1)")
	waitUntilQueryCount := func(expected int) {
		t.Helper()
		sql := fmt.Sprintf("SELECT count() FROM system.processes WHERE query LIKE 'SELECT DISTINCT service_name FROM%%%s%%'", db.database)
		for deadline := time.Now().Add(20 * time.Second); db.server.QueryInt(t, sql) != expected; time.Sleep(20 * time.Millisecond) {
			require.True(t, time.Now().Before(deadline), "timed out waiting for %d running queries", expected)
		}
	}
	singleRowBlocksYAML := formatEndpointYAML("tcp://" + db.server.Addr() + "?max_block_size=1")
	a := db.startExtension(singleRowBlocksYAML)
	for range 100 / clientCount {
		ctx, cancel := context.WithCancel(t.Context())
		var calls sync.WaitGroup
		for range clientCount {
			calls.Go(func() {
				_, err := a.sendRequest(ctx, "/api/v1/services?signal=logs")
				assert.ErrorIs(t, err, context.Canceled)
			})
		}
		waitUntilQueryCount(a.service.config.Limits.MaxConcurrent)
		cancel()
		calls.Wait()
		waitUntilQueryCount(0)
	}
	assert.Contains(t, a.listFields("", "services"), "mark")

	db.startExtension(singleRowBlocksYAML, "limits: {timeout: 300ms}").requireError(http.StatusGatewayTimeout, "services", "signal=logs")
	waitUntilQueryCount(0)
}
