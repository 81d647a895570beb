package e2e

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

const (
	// A round is one request for each signal, of itemsPerRequest numbered items.
	itemsPerRequest = 100
	// backlogRounds makes a backlog of 1,002 requests.
	backlogRounds = 334
	// deliveryTimeout bounds each wait for data to be accepted or stored.
	deliveryTimeout = 90 * time.Second
	// rollupKeys enables the hourly rollup.
	rollupKeys = "retention_days: {metrics: 30, rollup: 400}"
)

var signals = []otlptest.Signal{otlptest.Traces, otlptest.Metrics, otlptest.Logs}

// buildRound returns spans, points and logs numbered from round*itemsPerRequest. The
// points of a round form one series, so that the rollup can be checked for each round.
func buildRound(round int) []otlptest.Request {
	td, md, ld := ptrace.NewTraces(), pmetric.NewMetrics(), plog.NewLogs()
	spans := td.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
	logs := ld.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	metric := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName("numbered")
	points := metric.SetEmptyGauge().DataPoints()
	for i := range itemsPerRequest {
		// Every tenth item is one day old, so that a batch spans two partitions.
		number, itemTime := int64(round*itemsPerRequest+i), time.Now()
		if i%10 == 0 {
			itemTime = itemTime.AddDate(0, 0, -1)
		}
		timestamp := pcommon.NewTimestampFromTime(itemTime)
		// Distinct trace ids spread the items over the shards of a cluster.
		traceID := pcommon.TraceID{1, byte(number), byte(number >> 8), byte(number >> 16)}
		span, point, log := spans.AppendEmpty(), points.AppendEmpty(), logs.AppendEmpty()
		span.SetTraceID(traceID)
		span.SetStartTimestamp(timestamp)
		span.SetEndTimestamp(timestamp)
		span.Attributes().PutInt("n", number)
		point.SetTimestamp(timestamp)
		point.SetIntValue(number)
		point.Attributes().PutInt("round", int64(round))
		log.SetTraceID(traceID)
		log.SetTimestamp(timestamp)
		log.Attributes().PutInt("n", number)
	}
	return []otlptest.Request{otlptest.TracesRequest(td), otlptest.MetricsRequest(md), otlptest.LogsRequest(ld)}
}

type requestID struct {
	signal otlptest.Signal
	round  int
}

// roundSender sends consecutive rounds over OTLP/HTTP. It never resends a request that got no
// response, because OTLP cannot detect a duplicate request.
type roundSender struct {
	*otlptest.Sender
	roundCount int
	// unacknowledged has the requests that got no response. Each may or may not have been accepted.
	unacknowledged map[requestID]bool
}

func newRoundSender(t *testing.T, httpAddr string) *roundSender {
	s := &roundSender{Sender: otlptest.NewHTTPSender(httpAddr), unacknowledged: map[requestID]bool{}}
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s
}

// isRejected reports whether err is a retryable response, as opposed to a transport error.
func isRejected(err error) bool {
	return errors.Is(err, otlptest.ErrRetryable) && strings.Contains(err.Error(), "503 Service Unavailable")
}

// sendAtMostOnce retries only while request is known not to have been accepted.
func (s *roundSender) sendAtMostOnce(ctx context.Context, request otlptest.Request) (isAcknowledged bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, deliveryTimeout)
	defer cancel()
	for ; ; time.Sleep(20 * time.Millisecond) {
		err := s.Send(ctx, request)
		switch {
		case err == nil:
			return true, nil
		case ctx.Err() != nil || !errors.Is(err, otlptest.ErrRetryable):
			return false, err
		case !isRejected(err) && !errors.Is(err, syscall.ECONNREFUSED):
			return false, nil
		}
	}
}

// sendRound sends the requests of the next round concurrently.
func (s *roundSender) sendRound(ctx context.Context) error {
	var (
		group errgroup.Group
		mutex sync.Mutex
	)
	for _, request := range buildRound(s.roundCount) {
		group.Go(func() error {
			isAcknowledged, err := s.sendAtMostOnce(ctx, request)
			if !isAcknowledged {
				mutex.Lock()
				defer mutex.Unlock()
				s.unacknowledged[requestID{request.Signal, s.roundCount}] = true
			}
			return err
		})
	}
	err := group.Wait()
	s.roundCount++
	return err
}

// sendRounds requires that every request of the next roundCount rounds is acknowledged.
func (s *roundSender) sendRounds(t *testing.T, roundCount int) {
	t.Helper()
	require.NoError(t, s.Close()) // idle connections may belong to an earlier process
	unacknowledgedCount := len(s.unacknowledged)
	for range roundCount {
		require.NoError(t, s.sendRound(t.Context()))
	}
	require.Len(t, s.unacknowledged, unacknowledgedCount, "some requests got no response")
}

// startLoad sends a round every interval. s must not be used until stop has returned.
func (s *roundSender) startLoad(t *testing.T, interval time.Duration) (stop func()) {
	var (
		isStopped atomic.Bool
		group     errgroup.Group
	)
	group.Go(func() (err error) {
		for ticks := time.Tick(interval); err == nil && !isStopped.Load(); <-ticks {
			err = s.sendRound(t.Context())
		}
		return err
	})
	return func() {
		isStopped.Store(true)
		require.NoError(t, group.Wait())
	}
}

// deliveryErrors counts acknowledged items that are missing, and extra copies of any item.
type deliveryErrors struct{ Lost, Duplicated int }

var exactlyOnce = map[otlptest.Signal]deliveryErrors{otlptest.Traces: {}, otlptest.Metrics: {}, otlptest.Logs: {}}

type storedRound struct{ rowCount, distinctCount int }

// queryRounds runs a query that selects a round, its row count and its distinct item count.
func queryRounds(t *testing.T, server *chtest.Server, query string) map[int]storedRound {
	rounds := map[int]storedRound{}
	for line := range strings.Lines(server.QueryText(t, query)) {
		var (
			round  int
			stored storedRound
		)
		_, err := fmt.Sscan(line, &round, &stored.rowCount, &stored.distinctCount)
		require.NoError(t, err)
		rounds[round] = stored
	}
	return rounds
}

func (s *roundSender) compareRounds(signal otlptest.Signal, rounds map[int]storedRound) (counts deliveryErrors) {
	for round := range s.roundCount {
		if !s.unacknowledged[requestID{signal, round}] {
			counts.Lost += itemsPerRequest - rounds[round].distinctCount
		}
	}
	for _, stored := range rounds {
		counts.Duplicated += stored.rowCount - stored.distinctCount
	}
	return counts
}

// countErrors compares database with what s has sent. A point without its series counts as lost.
func (s *roundSender) countErrors(t *testing.T, server *chtest.Server, database string) map[otlptest.Signal]deliveryErrors {
	counts := map[otlptest.Signal]deliveryErrors{}
	for signal, numbersQuery := range map[otlptest.Signal]string{
		otlptest.Traces:  "SELECT attr_int['n'] AS n FROM %s.spans",
		otlptest.Logs:    "SELECT attr_int['n'] AS n FROM %s.logs",
		otlptest.Metrics: "SELECT toInt64(value) AS n FROM %s.metrics WHERE mapContains(attr_int, 'round')",
	} {
		counts[signal] = s.compareRounds(signal, queryRounds(t, server, fmt.Sprintf(
			"SELECT intDiv(n, %d) AS round, count(), uniqExact(n) FROM (%s) GROUP BY round", itemsPerRequest, fmt.Sprintf(numbersQuery, database))))
	}
	return counts
}

// countRollupErrors is countErrors for the point counts in the hourly rollup.
func (s *roundSender) countRollupErrors(t *testing.T, server *chtest.Server, database string) deliveryErrors {
	return s.compareRounds(otlptest.Metrics, queryRounds(t, server, fmt.Sprintf(`SELECT round, point_count, least(point_count, %d)
		FROM (SELECT series_id, sum(count) AS point_count FROM %[2]s.metric_rollup_hourly GROUP BY series_id) AS rollup
		JOIN (SELECT DISTINCT series_id, attr_int['round'] AS round FROM %[2]s.metric_series) AS series USING series_id`, itemsPerRequest, database)))
}

// waitForQueryResult retries query, which may fail at first, until it returns expected.
func waitForQueryResult(t *testing.T, server *chtest.Server, query, expected string) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		actual, err := server.Query(t.Context(), query)
		require.NoError(c, err)
		require.Equal(c, expected, actual)
	}, deliveryTimeout, 200*time.Millisecond, query)
}
