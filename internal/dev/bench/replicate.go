package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/s3"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/awsserver"
	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func init() {
	registerBenchmark("replicate", benchmark{"S3 replication compared with direct inserts, and the cost of an idle poll; requires `make aws-servers`", defineReplicate})
}

const (
	maxLargeObjectSlowdown = 1.3
	minSmallObjectsSpeedup = 5
	smallObjectRows        = 10
	measuredIdlePolls      = 3

	runsColumns        = "time DateTime64(3, 'UTC'), run_id UInt64, attempt UInt8, suite String, test String, status String, seconds Float64, message String"
	createRunsTableSQL = "CREATE TABLE %s.runs (" + runsColumns + ", _meta Tuple(bucket String, key String)) ENGINE = MergeTree ORDER BY (suite, time)"
	generateRunsSQL    = `SELECT formatDateTime(toDateTime(1700000000 + intDiv(number, 10), 'UTC'), '%%FT%%T.123Z') AS time, 7000000000 + intDiv(number, 500) AS run_id,
		1 + number %% 3 AS attempt, concat('suite_', toString(intHash32(number) %% 200)) AS suite, concat('test_case_', toString(intHash64(number) %% 50000)) AS test,
		['passed', 'passed', 'passed', 'failed', 'skipped'][1 + number %% 5] AS status, intHash32(number + 1) %% 100000 / 1000 AS seconds,
		concat('finished on runner ', lower(hex(intHash64(number)))) AS message FROM numbers(%d) FORMAT %s`
)

const replicatorConfig = `
extensions:
  typehouse_replicator:
    clickhouse: {endpoint: %q, database: %s}
    poll_interval: %s
    aws: %s
    s3: [{bucket: %s, prefix: %s, table: runs}]
receivers:
  otlp: {protocols: {grpc: {endpoint: "127.0.0.1:0"}}}
exporters:
  otlp_grpc: {endpoint: "127.0.0.1:1"}
service:
  telemetry: {metrics: {level: none}}
  extensions: [typehouse_replicator]
  pipelines:
    logs: {receivers: [otlp], exporters: [otlp_grpc]}
`

// A replicateBenchmark uses one ClickHouse server and one SeaweedFS server. Each load runs in a new database.
type replicateBenchmark struct {
	binary, dir   string
	server        *devserver.Server
	objectStore   *awsserver.Server
	s3            *s3.Client
	databaseCount int
}

func defineReplicate(flags *flag.FlagSet) func(context.Context) error {
	rowCount := flags.Int("rows", 2_000_000, "row count of the large object")
	smallObjectCount := flags.Int("small", 1000, "number of small objects to load")
	idleObjectCount := flags.Int("idle", 100_000, "number of already loaded objects that the idle poll lists")
	runCount := flags.Int("runs", 3, "runs per load method; the median time is reported")
	return func(ctx context.Context) (err error) {
		b := &replicateBenchmark{}
		if b.binary, err = devcollector.Build(ctx, os.Stderr); err != nil {
			return err
		}
		var removeDirectory func() error
		if b.dir, removeDirectory, err = child.TempDir("typehouse-bench"); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, removeDirectory()) }()
		if b.server, err = devserver.Start(ctx, devserver.Options{Log: os.Stderr}); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, b.server.Close()) }()
		if b.objectStore, err = awsserver.SeaweedFS(ctx); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, b.objectStore.Close()) }()
		b.s3 = b.objectStore.S3()

		fmt.Println("| Objects | Direct insert | Replicator | Ratio | Target | Peak collector memory |\n|---|---|---|---|---|---|")
		for _, set := range []objectSet{
			{"json", "JSONEachRow", 1, *rowCount / 10}, {"json", "JSONEachRow", 1, *rowCount}, {"json.gz", "JSONEachRow", 1, *rowCount},
			{"csv", "CSVWithNames", 1, *rowCount}, {"parquet", "Parquet", 1, *rowCount}, {"json", "JSONEachRow", *smallObjectCount, smallObjectRows},
		} {
			if err := b.compareLoadMethods(ctx, set, *runCount); err != nil {
				return err
			}
		}
		return b.measureIdlePoll(ctx, *idleObjectCount)
	}
}

// An objectSet is objectCount identical objects under a unique key prefix.
type objectSet struct {
	extension, format     string
	objectCount, rowCount int
}

func (o objectSet) prefix() string {
	return fmt.Sprintf("%s-%d-%d/", o.extension, o.objectCount, o.rowCount)
}
func (o objectSet) formatKey(i int) string {
	return fmt.Sprintf("%s%d/run-%d.%s", o.prefix(), i%100, i, o.extension)
}

func (b *replicateBenchmark) uploadObjects(ctx context.Context, o objectSet) (size int, err error) {
	logProgress("Uploading %s", o.prefix())
	content, err := b.generateContent(ctx, o)
	if err != nil {
		return 0, err
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(8)
	for i := range o.objectCount {
		group.Go(func() error {
			_, err := b.s3.PutObject(ctx, &s3.PutObjectInput{Bucket: new(awsserver.Bucket), Key: new(o.formatKey(i)), Body: bytes.NewReader(content)})
			return err
		})
	}
	return len(content), group.Wait()
}

func (b *replicateBenchmark) generateContent(ctx context.Context, o objectSet) ([]byte, error) {
	sql := fmt.Sprintf(generateRunsSQL, o.rowCount, o.format)
	if o.format == "Parquet" {
		sql = "SELECT * REPLACE (parseDateTime64BestEffort(time, 3, 'UTC') AS time) FROM (" + strings.Replace(sql, " FORMAT", ") FORMAT", 1)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+b.server.HTTPAddr(), strings.NewReader(sql))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if !strings.HasSuffix(o.extension, ".gz") {
		return io.ReadAll(response.Body)
	}
	var compressed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&compressed, gzip.BestSpeed) // the level is valid
	_, err = io.Copy(w, response.Body)
	err = errors.Join(err, w.Close())
	return compressed.Bytes(), err
}

func (b *replicateBenchmark) compareLoadMethods(ctx context.Context, o objectSet, runCount int) error {
	size, err := b.uploadObjects(ctx, o)
	if err != nil {
		return err
	}
	var directSeconds, replicatorSeconds []float64
	var peakMemoryBytes uint64
	for range runCount {
		err := b.withDatabase(ctx, o, func(database string) error {
			seconds, err := b.insertDirectly(ctx, o, database)
			directSeconds = append(directSeconds, seconds)
			return err
		})
		if err != nil {
			return err
		}
		err = b.withDatabase(ctx, o, func(database string) error {
			return b.runReplicator(ctx, o, database, time.Hour, func(collector *child.Process, seconds float64) error {
				_, memory, err := readProcessUsage(collector.PID())
				replicatorSeconds, peakMemoryBytes = append(replicatorSeconds, seconds), max(peakMemoryBytes, memory)
				return err
			})
		})
		if err != nil {
			return err
		}
	}
	computeMedian := func(seconds []float64) float64 { return slices.Sorted(slices.Values(seconds))[len(seconds)/2] }
	ratio := computeMedian(replicatorSeconds) / computeMedian(directSeconds)
	summary, met := fmt.Sprintf("%.2f times as long | at most %v", ratio, maxLargeObjectSlowdown), ratio <= maxLargeObjectSlowdown
	if o.objectCount > 1 {
		summary, met = fmt.Sprintf("%.1f times as fast | at least %v", 1/ratio, minSmallObjectsSpeedup), 1/ratio >= minSmallObjectsSpeedup
	}
	fmt.Printf("| %d × %s, %d rows, %d KiB | %.2f s | %.2f s | %s: %s | %d MiB |\n", o.objectCount, o.extension, o.rowCount, size>>10,
		computeMedian(directSeconds), computeMedian(replicatorSeconds), summary, formatTargetStatus(met), peakMemoryBytes>>20)
	return nil
}

// withDatabase creates a database and its table, calls load, verifies the row and object counts, and drops the database.
func (b *replicateBenchmark) withDatabase(ctx context.Context, o objectSet, load func(database string) error) error {
	b.databaseCount++
	database := fmt.Sprint("load", b.databaseCount)
	for _, sql := range []string{"CREATE DATABASE %s", createRunsTableSQL} {
		if _, err := b.server.Query(ctx, fmt.Sprintf(sql, database)); err != nil {
			return err
		}
	}
	if err := load(database); err != nil {
		return err
	}
	actual, err := b.server.Query(ctx, "SELECT count(), uniqExact(_meta.key) FROM "+database+".runs")
	if expected := fmt.Sprintf("%d\t%d", o.objectCount*o.rowCount, o.objectCount); err == nil && actual != expected {
		return fmt.Errorf("database %s: row and object counts are %q, expected %q", database, actual, expected)
	}
	_, dropErr := b.server.Query(ctx, "DROP DATABASE "+database+" SYNC")
	return errors.Join(err, dropErr)
}

// insertDirectly runs one INSERT … SELECT FROM s3() per object, as a Lambda function would.
func (b *replicateBenchmark) insertDirectly(ctx context.Context, o objectSet, database string) (seconds float64, err error) {
	start := time.Now()
	for i := range o.objectCount {
		_, err := b.server.Query(ctx, fmt.Sprintf(`INSERT INTO %s.runs SELECT *, ('%s', '%s') FROM s3('%s/%[2]s/%[3]s', '%[5]s', '%s', '%s', $$%s$$)
			SETTINGS date_time_input_format = 'best_effort', async_insert = 0`,
			database, awsserver.Bucket, o.formatKey(i), b.objectStore.Endpoint, awsserver.AccessKeyID, awsserver.SecretAccessKey, o.format, runsColumns))
		if err != nil {
			return 0, err
		}
	}
	return time.Since(start).Seconds(), nil
}

// runReplicator starts a collector and calls use with the duration of its first poll in seconds, which
// includes state table creation, listing, staging and the commit.
func (b *replicateBenchmark) runReplicator(ctx context.Context, o objectSet, database string, interval time.Duration, use func(*child.Process, float64) error) error {
	config := fmt.Sprintf(replicatorConfig, b.server.Addr(), database, interval, b.objectStore.YAML(), awsserver.Bucket, o.prefix())
	collector, err := devcollector.Start(ctx, newCollectorCommand(b.binary, "yaml:"+config, b.dir), filepath.Join(b.dir, database+".log"))
	if err != nil {
		return err
	}
	defer collector.Kill()
	if err := waitForLog(ctx, collector, "Caught up"); err != nil {
		return err
	}
	_, seconds, err := b.queryLastPoll(ctx, database)
	if err != nil {
		return err
	}
	return use(collector, seconds)
}

func waitForLog(ctx context.Context, collector *child.Process, text string) error {
	for !strings.Contains(collector.Output(), text) {
		if log := collector.Output(); collector.Wait(50*time.Millisecond) || ctx.Err() != nil || strings.Contains(log, "A poll failed") {
			return fmt.Errorf("the collector did not log %q:\n%s", text, log)
		}
	}
	return nil
}

func (b *replicateBenchmark) queryLastPoll(ctx context.Context, database string) (end string, seconds float64, err error) {
	row, err := b.server.Query(ctx, "SELECT max(time), argMax(seconds, time) FROM "+database+".replicator_polls")
	if err != nil {
		return "", 0, err
	}
	end, pollSeconds, _ := strings.Cut(row, "\t")
	seconds, err = strconv.ParseFloat(pollSeconds, 64)
	return end, seconds, err
}

func (b *replicateBenchmark) measureIdlePoll(ctx context.Context, objectCount int) error {
	o := objectSet{"json", "JSONEachRow", objectCount, 1}
	if _, err := b.uploadObjects(ctx, o); err != nil {
		return err
	}
	return b.withDatabase(ctx, o, func(database string) error {
		return b.runReplicator(ctx, o, database, time.Second, func(collector *child.Process, loadSeconds float64) error {
			var before, after resourceUsage
			var seconds float64
			previousEnd, _, err := b.queryLastPoll(ctx, database)
			// The first idle poll is excluded, because it overlaps with merges of the loaded data.
			for pollCount := -1; pollCount < measuredIdlePolls && err == nil; time.Sleep(250 * time.Millisecond) {
				var end string
				var pollSeconds float64
				if end, pollSeconds, err = b.queryLastPoll(ctx, database); err != nil || end == previousEnd {
					continue
				}
				after, err = (&testbed{collector: collector, server: b.server}).readUsage()
				if previousEnd, pollCount = end, pollCount+1; pollCount == 0 {
					before = after
				} else {
					seconds += pollSeconds
				}
			}
			if err == nil {
				fmt.Printf("\nLoaded %d single-row objects in %.1f s. Idle poll: %.2f s elapsed, %.2f s collector CPU, %.2f s ClickHouse CPU. Peak collector memory: %d MiB.\n",
					objectCount, loadSeconds, seconds/measuredIdlePolls,
					(after.collectorCPUSeconds-before.collectorCPUSeconds)/measuredIdlePolls,
					(after.serverCPUSeconds-before.serverCPUSeconds)/measuredIdlePolls, after.peakMemoryBytes>>20)
			}
			return err
		})
	})
}
