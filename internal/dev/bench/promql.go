package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func init() {
	registerBenchmark("promql", benchmark{"latency of PromQL queries on Typehouse and on Prometheus's TSDB, with the same samples", definePromQL})
}

// The exporter's settings shorten the load. The extension has its default limits.
const promqlCollectorConfig = `
extensions:
  typehouse_query:
    clickhouse: {endpoint: %[1]q, database: %[2]s}
    http: {endpoint: %[4]q}
receivers:
  otlp: {protocols: {http: {endpoint: %[3]q}}}
exporters:
  typehouse:
    endpoint: %[1]q
    database: %[2]s
    timeout: 2m
    wal: {enabled: false}
    sending_queue:
      sizer: items
      queue_size: 600000
      block_on_overflow: true
      batch: {sizer: items, min_size: 200000, max_size: 0, flush_timeout: 2s}
service:
  telemetry: {metrics: {level: none}}
  extensions: [typehouse_query]
  pipelines:
    metrics: {receivers: [otlp], exporters: [typehouse]}
`

// largeQuerySampleCount is the sample count from which Typehouse must be twice as fast as Prometheus.
const largeQuerySampleCount = 10_000_000

type promqlBenchmark struct {
	pointCount, seriesCount, runCount int
	keepDirectory                     string
	namePattern                       *regexp.Regexp
	queryLogEnabled                   bool
}

func definePromQL(flags *flag.FlagSet) func(context.Context) error {
	b := &promqlBenchmark{namePattern: regexp.MustCompile("")}
	flags.IntVar(&b.pointCount, "points", 100_000_000, "OTLP points, a multiple of -series")
	flags.IntVar(&b.seriesCount, "series", 10_000, "OTLP series, a multiple of 50, each with one point per 15 s")
	flags.IntVar(&b.runCount, "runs", 5, "timed runs per query, after one untimed run; the median time is reported")
	flags.BoolVar(&b.queryLogEnabled, "query-log", false, "enable ClickHouse's system.query_log")
	flags.Func("keep", "keep the data in `DIR`/clickhouse and DIR/tsdb, and reuse existing data", newAbsolutePathSetter(&b.keepDirectory))
	flags.Func("queries", "run only the queries whose name matches `REGEXP`", func(pattern string) (err error) {
		b.namePattern, err = regexp.Compile(pattern)
		return err
	})
	return b.run
}

func (b *promqlBenchmark) stepCount() int { return b.pointCount / b.seriesCount }

func (b *promqlBenchmark) dataDuration() time.Duration {
	return time.Duration(b.stepCount()) * exportInterval
}

// formatSizeFlags returns the content of the file that marks a complete load.
func (b *promqlBenchmark) formatSizeFlags() string {
	return fmt.Sprintf("-series %d -points %d", b.seriesCount, b.pointCount)
}

// checkLoadMarker reports whether the directory of markerPath has data of the requested size. Other data is an error.
func (b *promqlBenchmark) checkLoadMarker(markerPath string) (isLoaded bool, err error) {
	directory := filepath.Dir(markerPath)
	sizeFlags, err := os.ReadFile(markerPath)
	if errors.Is(err, fs.ErrNotExist) {
		if entries, _ := os.ReadDir(directory); len(entries) > 0 {
			return false, fmt.Errorf("-keep: %s is not empty and has no complete load", directory)
		}
		return false, nil
	}
	if err == nil && string(sizeFlags) != b.formatSizeFlags() {
		err = fmt.Errorf("-keep: %s was loaded with %s", directory, sizeFlags)
	}
	return err == nil, err
}

func (b *promqlBenchmark) run(ctx context.Context) (err error) {
	if min(b.pointCount, b.seriesCount, b.runCount) < 1 || b.seriesCount%seriesPerInstance != 0 || b.pointCount%b.seriesCount != 0 {
		return fmt.Errorf("-runs must be positive, -series a positive multiple of %d, and -points a positive multiple of -series", seriesPerInstance)
	}
	queries := slices.DeleteFunc(listPromQLQueries(b.dataDuration()), func(q promqlQuery) bool { return !b.namePattern.MatchString(q.name) })
	if len(queries) == 0 {
		return fmt.Errorf("-queries: no query name matches %q", b.namePattern)
	}
	tempDirectory, removeDirectory, err := child.TempDir("typehouse-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeDirectory()) }()
	dataDirectory := cmp.Or(b.keepDirectory, filepath.Join(tempDirectory, "data"))
	markerPath := filepath.Join(dataDirectory, "loaded")
	isLoaded, err := b.checkLoadMarker(markerPath)
	if err != nil {
		return err
	}
	binary, err := devcollector.Build(ctx, os.Stderr)
	if err != nil {
		return err
	}
	reference, err := startReferenceServer(filepath.Join(dataDirectory, "tsdb"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, reference.close()) }()
	server, err := devserver.Start(ctx, devserver.Options{
		Dir: filepath.Join(dataDirectory, "clickhouse"), UsersXML: disableConditionCacheXML, QueryLog: b.queryLogEnabled, Log: os.Stderr,
	})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, server.Stop()) }()

	var otlpAddr, apiAddr string
	for _, address := range []*string{&otlpAddr, &apiAddr} {
		if *address, err = findFreeAddr(); err != nil {
			return err
		}
	}
	config := fmt.Sprintf(promqlCollectorConfig, server.Addr(), database, otlpAddr, apiAddr)
	collector, err := devcollector.Start(ctx, newCollectorCommand(binary, "yaml:"+config, tempDirectory), filepath.Join(tempDirectory, "collector.log"))
	if collector != nil {
		defer func() {
			if collector.Kill(); err != nil {
				logProgress("%s", collector.Output())
			}
		}()
	}
	if err != nil {
		return err
	}
	if !isLoaded {
		if err := b.loadSamples(ctx, otlpAddr, reference); err != nil {
			return err
		}
	}
	if err := waitForPoints(ctx, server, b.pointCount); err != nil {
		return err
	}
	if err := os.WriteFile(markerPath, []byte(b.formatSizeFlags()), 0o644); err != nil {
		return err
	}
	logProgress("Waiting for merges.")
	if err := waitForMerges(ctx, server); err != nil {
		return err
	}
	printTableHeader(fmt.Sprintf("PromQL on %d points of %d series. A ratio above 1 favors Typehouse.", b.pointCount, b.seriesCount),
		"Query", "Samples", "Typehouse, ms", "Prometheus, ms", "Ratio", "Limit, ms", "Target", "Result")
	for _, query := range queries {
		if err := b.measureQuery(ctx, query, apiAddr, reference); err != nil {
			return fmt.Errorf("%s: %w", query.name, err)
		}
	}
	return nil
}

// measureQuery prints one row. A failure of Typehouse is part of the row, and a failure of reference is an error.
func (b *promqlBenchmark) measureQuery(ctx context.Context, query promqlQuery, apiAddr string, reference *referenceServer) error {
	sampleCount, err := query.countSamples(ctx, reference, b.dataDuration())
	if err != nil {
		return err
	}
	path := query.buildPath()
	var actualBody, expectedBody []byte
	var typehouseErr error
	callTypehouse := func() error {
		if typehouseErr == nil {
			actualBody, _, typehouseErr = callReadAPI(ctx, apiAddr, path)
		}
		return ctx.Err()
	}
	callReference := func() (err error) {
		expectedBody, _, err = callReadAPI(ctx, reference.http.Listener.Addr().String(), path)
		return err
	}
	if err := errors.Join(callTypehouse(), callReference()); err != nil {
		return err
	}
	medians, err := measureMedians(b.runCount, callTypehouse, callReference)
	if err != nil {
		return err
	}
	typehouseMillis, referenceMillis := medians[0], medians[1]
	limitMillis := 2*referenceMillis + 25
	if sampleCount >= largeQuerySampleCount {
		limitMillis = referenceMillis / 2
	}
	typehouseCell, ratioCell, resultCell := fmt.Sprintf("%.1f", typehouseMillis), fmt.Sprintf("%.2f×", referenceMillis/typehouseMillis), "equal"
	isMet := typehouseMillis <= limitMillis
	if typehouseErr != nil {
		message := strings.TrimPrefix(typehouseErr.Error(), path+": ")
		typehouseCell, ratioCell, resultCell, isMet = missingValue, missingValue, "FAILED: "+strings.Join(strings.Fields(message), " "), false
	} else if err := comparePrometheusResponses(actualBody, expectedBody, query.isLookup()); err != nil {
		resultCell, isMet = "DIFFERENT: "+err.Error(), false
	}
	printMarkdownRow(os.Stdout, []string{
		query.name, strconv.Itoa(sampleCount), typehouseCell, fmt.Sprintf("%.1f", referenceMillis), ratioCell,
		fmt.Sprintf("%.1f", limitMillis), formatTargetStatus(isMet), resultCell,
	})
	return nil
}
