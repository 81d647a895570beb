package main

import (
	"context"
	"crypto/md5"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/query/querymetric"
	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func init() {
	registerBenchmark("querymetric", benchmark{"insert batching and latency of reads by id and lists in the query metric service", defineQueryMetric})
}

const (
	metricWriterCount     = 200
	updatesPerQuery       = 5
	smallTableUpdateCount = 100_000
	metricUserCount       = 100
	metricDayCount        = 30
	readByIDCount         = 300
	minUpdatesPerInsert   = 50
	maxLargeTableSlowdown = 2
)

const metricCollectorConfig = `
extensions:
  basic_auth: {htpasswd: {inline: "ops:pw\nuser7:pw\nrare:pw"}}
  typehouse_query:
    clickhouse: {endpoint: %q, database: %s}
    http: {endpoint: %q, auth: {authenticator: basic_auth}}
    roles: {Administrator: [ops], MetricsAdministrator: [ops]}
receivers:
  otlp: {protocols: {grpc: {endpoint: "127.0.0.1:0"}}}
exporters:
  typehouse: {endpoint: %[1]q, database: %[2]s}
service:
  telemetry: {metrics: {level: none}}
  extensions: [basic_auth, typehouse_query]
  pipelines:
    logs: {receivers: [otlp], exporters: [typehouse]}
`

// insertUpdatesSQL generates one day of updates. Query n has the id hex(MD5(n)) and one of metricUserCount users.
const insertUpdatesSQL = `INSERT INTO %[1]s (query_id, arrived, position, update_id, first_arrived, user, create_date, last_updated, body)
WITH intDiv(number, %[2]d) AS n, number %% %[2]d AS step, lower(hex(MD5(toString(n)))) AS id, concat('user', toString(n %% %[3]d)) AS name,
    %[4]d + intDiv(n * %[5]d, %[6]d) AS created, created + step * (intHash32(n) %% 2000) AS updated
SELECT id, fromUnixTimestamp64Milli(updated), step, rand64(), if(step = 0, NULL, fromUnixTimestamp64Milli(created)), name, created, updated,
    concat('{"queryId":"', id, '","user":"', name, '","createDate":', toString(created), ',"lastUpdated":', toString(updated),
        ',"nextCount":1,"lifecycle":"RESULTS","pageMetrics":[{"pagesize":100,"callTime":', toString(n %% 900), '}]}')
FROM numbers(%[7]d, %[8]d)`

// A queryMetricService is a collector with a dedicated database on the shared server.
type queryMetricService struct {
	server      *devserver.Server
	collector   *child.Process
	client      *http.Client
	table, url  string
	updateCount int
}

func defineQueryMetric(flags *flag.FlagSet) func(context.Context) error {
	largeTableUpdateCount := flags.Int("updates", 10_000_000, "number of updates in the large table")
	writeDuration := flags.Duration("write", 5*time.Second, "duration of the write phase")
	return func(ctx context.Context) (err error) {
		binary, err := devcollector.Build(ctx, os.Stderr)
		if err != nil {
			return err
		}
		server, err := devserver.Start(ctx, devserver.Options{Log: os.Stderr})
		if err != nil {
			return err
		}
		dir, removeDirectory, err := child.TempDir("typehouse-bench")
		if err != nil {
			return errors.Join(err, server.Close())
		}
		defer func() { err = errors.Join(err, server.Close(), removeDirectory()) }()
		services := []*queryMetricService{{server: server, updateCount: smallTableUpdateCount}, {server: server, updateCount: *largeTableUpdateCount}}
		for i, s := range services {
			if err := s.start(ctx, binary, dir, fmt.Sprint("metrics", i)); err != nil {
				return err
			}
			defer s.collector.Kill()
			if err := s.populateTable(ctx); err != nil {
				return err
			}
		}
		if err := waitForMerges(ctx, server); err != nil {
			return err
		}
		if err := compareReadsByID(ctx, services); err != nil {
			return err
		}
		for _, s := range services {
			if err := errors.Join(s.timeListRequests(ctx), s.measureWrites(ctx, *writeDuration)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (s *queryMetricService) start(ctx context.Context, binary, dir, database string) error {
	address, err := findFreeAddr()
	if err != nil {
		return err
	}
	s.table, s.url = database+"."+querymetric.Table, "http://"+address+"/querymetric/v1/"
	s.client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: metricWriterCount}}
	config := fmt.Sprintf(metricCollectorConfig, s.server.Addr(), database, address)
	s.collector, err = devcollector.Start(ctx, newCollectorCommand(binary, "yaml:"+config, dir), filepath.Join(dir, database+".log"))
	if err != nil && s.collector != nil {
		logProgress("%s", s.collector.Output())
	}
	return err
}

// callRoute sends a POST with body, or a GET if body is empty, and returns the latency. The response
// must have status 200 and contain expectedText.
func (s *queryMetricService) callRoute(ctx context.Context, user, route, body, expectedText string) (time.Duration, error) {
	method := http.MethodGet
	if body != "" {
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.url+route, strings.NewReader(body))
	if err != nil {
		return 0, err
	}
	request.SetBasicAuth(user, "pw")
	start := time.Now()
	response, err := s.client.Do(request)
	if err != nil {
		return 0, err
	}
	defer response.Body.Close()
	responseBody, err := io.ReadAll(response.Body)
	elapsed := time.Since(start)
	if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(responseBody), expectedText)) {
		err = fmt.Errorf("%s: expected status 200 and a body containing %q, got %s: %.300s", route, expectedText, response.Status, responseBody)
	}
	return elapsed, err
}

// populateTable distributes the updates evenly over the last metricDayCount days, with one insert per day.
func (s *queryMetricService) populateTable(ctx context.Context) error {
	logProgress("Storing %d updates.", s.updateCount)
	if _, err := s.callRoute(ctx, "ops", "updateMetric", `{"queryId":"creates the table","user":"rare"}`, ""); err != nil {
		return err
	}
	const timeRange = metricDayCount * 24 * time.Hour
	start := time.Now().Add(-timeRange - 10*time.Second).UnixMilli()
	for day := range metricDayCount {
		from, to := s.updateCount*day/metricDayCount, s.updateCount*(day+1)/metricDayCount
		sql := fmt.Sprintf(insertUpdatesSQL, s.table, updatesPerQuery, metricUserCount, start, timeRange.Milliseconds(), s.updateCount/updatesPerQuery, from, to-from)
		if _, err := s.server.Query(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

// waitForMerges waits for background merges without forcing any, so that reads see a realistic part count.
func waitForMerges(ctx context.Context, server *devserver.Server) error {
	for idlePollCount := 0; idlePollCount < requiredIdlePolls; idlePollCount++ {
		mergeCount, err := server.Query(ctx, "SELECT count() FROM system.merges")
		if err = errors.Join(err, waitPollInterval(ctx)); err != nil {
			return err
		}
		if mergeCount != "0" {
			idlePollCount = 0
		}
	}
	return nil
}

func computeMedianMillis(durations []time.Duration) float64 {
	slices.Sort(durations)
	return durations[len(durations)/2].Seconds() * 1000
}

// compareReadsByID alternates between the tables, so that background load affects both equally.
func compareReadsByID(ctx context.Context, services []*queryMetricService) error {
	random, durations := rand.New(rand.NewPCG(1, 0)), make([][]time.Duration, len(services))
	for range readByIDCount {
		for i, s := range services {
			id := md5.Sum(fmt.Append(nil, random.IntN(s.updateCount/updatesPerQuery)))
			elapsed, err := s.callRoute(ctx, "ops", fmt.Sprintf("id/%x", id), "", fmt.Sprintf(`"numPages":%d,`, updatesPerQuery))
			if err != nil {
				return err
			}
			durations[i] = append(durations[i], elapsed)
		}
	}
	small, large := computeMedianMillis(durations[0]), computeMedianMillis(durations[1])
	fmt.Printf("read by id, median of %d: %.1f ms at %d updates, %.1f ms at %d: %.2f× (at most %d×: %s)\n",
		readByIDCount, small, services[0].updateCount, large, services[1].updateCount,
		large/small, maxLargeTableSlowdown, formatTargetStatus(large <= small*maxLargeTableSlowdown))
	return nil
}

// timeListRequests lists as an administrator (all queries), as user7 (1% of them) and as rare (one query).
func (s *queryMetricService) timeListRequests(ctx context.Context) error {
	fmt.Printf("\n%d updates\n", s.updateCount)
	for _, query := range []string{"order=latest", "order=slowest", "order=slowest&time_from=0"} {
		for _, user := range []string{"ops", "user7", "rare"} {
			durations := make([]time.Duration, 5)
			for i := range durations {
				var err error
				if durations[i], err = s.callRoute(ctx, user, "list?"+query, "", `"HasResults":true`); err != nil {
					return err
				}
			}
			fmt.Printf("  list?%-26s as %-5s %7.0f ms\n", query, user, computeMedianMillis(durations))
		}
	}
	return nil
}

// measureWrites runs concurrent writers. Each waits for a 200 response before it sends its next update.
func (s *queryMetricService) measureWrites(ctx context.Context, duration time.Duration) error {
	var acknowledgedCount atomic.Int64
	var writers errgroup.Group
	start := time.Now()
	for writer := range metricWriterCount {
		writers.Go(func() error {
			for i := 0; time.Since(start) < duration; i++ {
				id := md5.Sum(fmt.Append(nil, "writer", writer, i/updatesPerQuery))
				body := fmt.Sprintf(`{"queryId":"%x","user":"writer","nextCount":1,"pageMetrics":[{"pagesize":100}]}`, id)
				if _, err := s.callRoute(ctx, "ops", "updateMetric", body, ""); err != nil {
					return err
				}
				acknowledgedCount.Add(1)
			}
			return nil
		})
	}
	if err := writers.Wait(); err != nil {
		return err
	}
	elapsed := time.Since(start)
	// position restarts at 0 in each insert, so the rows with position 0 count the inserts.
	counts, err := s.server.Query(ctx, "SELECT count(), countIf(position = 0) FROM "+s.table+" WHERE user = 'writer'")
	if err != nil {
		return err
	}
	var storedCount, insertCount int64
	if _, err := fmt.Sscan(counts, &storedCount, &insertCount); err != nil {
		return err
	}
	if storedCount != acknowledgedCount.Load() {
		return fmt.Errorf("%d updates were acknowledged, but %d are stored", acknowledgedCount.Load(), storedCount)
	}
	updatesPerInsert := float64(storedCount) / float64(insertCount)
	fmt.Printf("  %d writers: %.0f updates per second, %.0f per insert (at least %d: %s)\n",
		metricWriterCount, float64(storedCount)/elapsed.Seconds(), updatesPerInsert, minUpdatesPerInsert, formatTargetStatus(updatesPerInsert >= minUpdatesPerInsert))
	return nil
}
