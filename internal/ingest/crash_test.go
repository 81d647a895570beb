package ingest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/ingest/queue"
	"github.com/typehouse/typehouse/internal/ingest/writer"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

var errCrashed = errors.New("injected crash")

// crashingStorage crashes at a write point: before or after an Append or a Delete.
type crashingStorage struct {
	queue.Storage
	// crash stops the pipeline, as the death of its process would.
	crash           context.CancelFunc
	mutex           sync.Mutex
	remainingPoints int
}

func (s *crashingStorage) write(operation func() error) error {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if s.remainingPoints--; s.remainingPoints >= 0 {
		err := operation()
		if s.remainingPoints--; s.remainingPoints >= 0 {
			return err
		}
	}
	s.crash()
	return errCrashed
}

func (s *crashingStorage) Append(summary queue.Summary, record queue.Record) error {
	return s.write(func() error { return s.Storage.Append(summary, record) })
}

func (s *crashingStorage) Delete(summary queue.Summary) error {
	return s.write(func() error { return s.Storage.Delete(summary) })
}

// mapClient is a storage extension's client. The end-to-end tests use file_storage.
type mapClient struct {
	storage.Client
	mutex  sync.Mutex
	values map[string][]byte
}

func (c *mapClient) Close(context.Context) error { return nil }

func (c *mapClient) Batch(_ context.Context, operations ...*storage.Operation) error {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, operation := range operations {
		switch operation.Type {
		case storage.Get:
			operation.Value = c.values[operation.Key]
		case storage.Set:
			c.values[operation.Key] = operation.Value
		case storage.Delete:
			delete(c.values, operation.Key)
		}
	}
	return nil
}

type nopObserver struct{}

func (nopObserver) RowsInserted(string, int, int, time.Duration) {}
func (nopObserver) ItemsRejected(int, string, error)             {}
func (nopObserver) ItemsResent(int, string)                      {}
func (nopObserver) SeriesLookedUp(int, int)                      {}
func (nopObserver) MigrationFinished(error)                      {}
func (nopObserver) WarnOnce(string)                              {}
func (nopObserver) Retrying(error)                               {}
func (nopObserver) WriteStatusChanged(error)                     {}
func (nopObserver) BatchFinished(int, int)                       {}
func (nopObserver) ItemsDiscarded(int, error)                    {}
func (nopObserver) DamageFound(string, queue.Damage)             {}
func (nopObserver) StorageFailed(error)                          {}

const (
	requestCount     = 3
	pointsPerRequest = 4
	// rejectedValue makes a computed column throw, so that its block is bisected.
	rejectedValue = 5
)

// encodePoints returns points numbered from request*pointsPerRequest, on two days.
func encodePoints(metricName string, request int) batch.Request {
	md := pmetric.NewMetrics()
	metric := md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics().AppendEmpty()
	metric.SetName(metricName)
	points := metric.SetEmptyGauge().DataPoints()
	for index := range pointsPerRequest {
		point := points.AppendEmpty()
		point.SetIntValue(int64(request*pointsPerRequest + index))
		point.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().AddDate(0, 0, -index/3)))
	}
	encoded, _ := encode.Metrics(md, encode.Policy{
		Owner:      func(pcommon.Resource) (encode.Owner, bool) { return encode.Owner{RollupDays: 400}, true },
		RecordMeta: func(string, string) bool { return false },
	})
	return encoded
}

func startPipeline(t *testing.T, endpoint string, options queue.Options) *Pipeline {
	const database = "otel"
	target, err := (&chclient.Config{Endpoint: configopaque.String(endpoint), Database: database}).Resolve(t.Context())
	require.NoError(t, err)
	w, err := writer.New(writer.Options{
		Target: target, Layout: schema.Layout{Database: database, Rollup: true}, Tables: []*schema.Table{schema.Series, schema.Points},
		CreateSchema: options.Storage == nil, Connections: 1, Observer: nopObserver{}, Logger: zap.NewNop(),
	})
	require.NoError(t, err)
	options.QueueSizer = func(s queue.Summary) int { return s.ItemCount }
	options.BatchSizer, options.Capacity, options.MaxBatchRequests, options.FlushTimeout = options.QueueSizer, math.MaxInt, math.MaxInt, time.Hour
	q := queue.New(options)
	if options.Storage != nil {
		require.NoError(t, q.Recover(options.Storage))
	}
	return Start(t.Context(), Options{Queue: q, Writer: w, Consumers: 1, Retry: config.NewExporter().Retry, Observer: nopObserver{}})
}

func TestCrashAtEachWritePointStoresEachPointOnce(t *testing.T) {
	server := chtest.Start(t, devserver.Options{
		UsersXML: `<users><inserter><password>x</password><grants><query>GRANT INSERT ON *.*</query></grants></inserter></users>`,
	})
	setup := startPipeline(t, server.Addr(), queue.Options{})
	require.NoError(t, setup.Writer.Prepare(t.Context()))
	_, err := setup.Shutdown(t.Context())
	require.NoError(t, err)
	server.Exec(t, "ALTER TABLE otel.metric_points ADD COLUMN guard UInt8 MATERIALIZED 0")
	// The writer cannot tell a server in its first seconds from one that has restarted.
	require.Eventually(t, func() bool { return server.QueryInt(t, "SELECT uptime()") >= 2 }, time.Minute, 50*time.Millisecond)
	endpoint, random := "inserter:x@"+server.Addr(), rand.New(rand.NewPCG(1, 2))

	for crashPoint := 0; ; crashPoint++ {
		root, client := t.TempDir(), &mapClient{values: map[string][]byte{}}
		usesExtension, removesGuard := random.IntN(2) == 0, random.IntN(2) == 0
		openStorage := func() (s queue.Storage) {
			if usesExtension {
				s, err = queue.OpenExtension("test", func() (storage.Client, error) { return client, nil })
			} else {
				s, err = queue.CreateDirectory(root, queue.Owner{})
			}
			require.NoError(t, err)
			return s
		}
		server.Exec(t, fmt.Sprintf("ALTER TABLE otel.metric_points MODIFY COLUMN guard UInt8 MATERIALIZED throwIf(int_value = %d)", rejectedValue))
		metricName := fmt.Sprint("crash", crashPoint)

		crashing := &crashingStorage{Storage: openStorage(), remainingPoints: crashPoint}
		first := startPipeline(t, endpoint, queue.Options{Storage: crashing, MinBatchSize: 2 * pointsPerRequest})
		crashing.crash = first.abort
		acknowledgedCount := 0
		for acknowledgedCount < requestCount && first.Queue.Enqueue(t.Context(), encodePoints(metricName, acknowledgedCount)) == nil {
			acknowledgedCount++
		}
		_, _ = first.Shutdown(t.Context())

		// Without the guard, the server would accept a block that it had rejected.
		if removesGuard {
			server.Exec(t, "ALTER TABLE otel.metric_points MODIFY COLUMN guard UInt8 MATERIALIZED 0")
		}
		second := startPipeline(t, endpoint, queue.Options{Storage: openStorage(), BatchLimit: batch.Limit{Items: 1 + random.IntN(5)}})
		_, err = second.Shutdown(t.Context())
		require.NoError(t, err)
		require.Zero(t, second.Queue.Stats().Size)

		label := fmt.Sprintf("crash point %d, extension %t", crashPoint, usesExtension)
		stored := strings.Fields(server.QueryText(t, "SELECT int_value FROM otel.metric_points WHERE metric_name = '"+metricName+"'"))
		copies := map[string]int{}
		for _, value := range stored {
			copies[value]++
		}
		for value := range requestCount * pointsPerRequest {
			if value < acknowledgedCount*pointsPerRequest && value != rejectedValue {
				require.Equal(t, 1, copies[fmt.Sprint(value)], "%s, value %d", label, value)
			}
			require.LessOrEqual(t, copies[fmt.Sprint(value)], 1, "%s, value %d", label, value)
		}
		require.Equal(t, len(stored), server.QueryInt(t, "SELECT sum(count) FROM otel.metric_rollup_hourly WHERE metric_name = '"+metricName+"'"), label)
		require.LessOrEqual(t, len(client.values), 1, "only the extension's index remains")
		if crashing.remainingPoints >= 0 {
			require.Greater(t, crashPoint, 20)
			return
		}
	}
}
