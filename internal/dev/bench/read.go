package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

func init() {
	registerBenchmark("read", benchmark{"latency of each read API route and Jaeger storage method on large tables", defineRead})
}

// Database names. largeDatabase has ten times the metric points, and the full count of spans and logs.
const (
	smallDatabase = "few"
	largeDatabase = "many"
)

const readCollectorConfig = `
extensions:
  basic_auth: {htpasswd: {inline: "reader:pw"}}
  typehouse_query/few:
    clickhouse: {endpoint: %[1]q, database: few}
    http: {endpoint: %[3]q, auth: {authenticator: basic_auth}}
  typehouse_query/many:
    clickhouse: {endpoint: %[1]q, database: many}
    http: {endpoint: %[4]q, auth: {authenticator: basic_auth}}
    grpc: {endpoint: %[5]q}
receivers:
  otlp: {protocols: {http: {endpoint: %[2]q}}}
exporters:
  typehouse/few: {endpoint: %[1]q, database: few, sending_queue: {block_on_overflow: true}}
  typehouse/many: {endpoint: %[1]q, database: many, sending_queue: {block_on_overflow: true}}
service:
  telemetry: {metrics: {level: none}}
  extensions: [basic_auth, typehouse_query/few, typehouse_query/many]
  pipelines:
    traces: &both {receivers: [otlp], exporters: [typehouse/few, typehouse/many]}
    metrics: *both
    logs: *both
`

// The query condition cache lets a repeated query skip granules that its first run filtered out.
const disableConditionCacheXML = "<profiles><default><use_query_condition_cache>0</use_query_condition_cache></default></profiles>"

type readBenchmark struct {
	pointCount, seriesCount, spanCount, logCount, runCount int
	keepDirectory                                          string

	server *devserver.Server
	// smallAPIAddr and largeAPIAddr serve the read API on each database; jaegerAddr serves Jaeger's gRPC storage API.
	smallAPIAddr, largeAPIAddr, jaegerAddr string
}

func defineRead(flags *flag.FlagSet) func(context.Context) error {
	b := &readBenchmark{}
	flags.IntVar(&b.pointCount, "points", 100_000_000, "metric points; a second database gets a tenth as many")
	flags.IntVar(&b.seriesCount, "series", 10_000, "metric series, each with one point per minute")
	flags.IntVar(&b.spanCount, "spans", 10_000_000, "spans")
	flags.IntVar(&b.logCount, "logs", 2_000_000, "log records")
	flags.IntVar(&b.runCount, "runs", 5, "runs per query; the median time is reported")
	flags.Func("keep", "keep the data in `DIR`, and reuse existing data", newAbsolutePathSetter(&b.keepDirectory))
	return b.run
}

func (b *readBenchmark) run(ctx context.Context) (err error) {
	if min(b.pointCount, b.seriesCount, b.spanCount, b.logCount, b.runCount) < 1 {
		return errors.New("-points, -series, -spans, -logs and -runs must be positive")
	}
	binary, err := devcollector.Build(ctx, os.Stderr)
	if err != nil {
		return err
	}
	dir, removeDirectory, err := child.TempDir("typehouse-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, removeDirectory()) }()
	_, statErr := os.Stat(b.keepDirectory)
	if b.server, err = devserver.Start(ctx, devserver.Options{Dir: b.keepDirectory, UsersXML: disableConditionCacheXML, Log: os.Stderr}); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, b.server.Close()) }()

	var otlpAddr string
	for _, address := range []*string{&otlpAddr, &b.smallAPIAddr, &b.largeAPIAddr, &b.jaegerAddr} {
		if *address, err = findFreeAddr(); err != nil {
			return err
		}
	}
	config := fmt.Sprintf(readCollectorConfig, b.server.Addr(), otlpAddr, b.smallAPIAddr, b.largeAPIAddr, b.jaegerAddr)
	collector, err := devcollector.Start(ctx, newCollectorCommand(binary, "yaml:"+config, dir), filepath.Join(dir, "collector.log"))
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
	if statErr != nil {
		if err := b.sendLastHour(ctx, otlpAddr); err != nil {
			return err
		}
		if err := b.backfillTables(ctx); err != nil {
			return err
		}
	}
	logProgress("Waiting for merges.")
	if err := waitForMerges(ctx, b.server); err != nil {
		return err
	}
	for _, measure := range []func(context.Context) error{b.compareFirstPages, b.compareMetadataLookups, b.measureTraceLookups, b.timeRoutes} {
		if err := measure(ctx); err != nil {
			return err
		}
	}
	return nil
}

// callReadAPI returns the response body and the X-Query-Id header. A status other than 200 is an error.
func callReadAPI(ctx context.Context, address, path string) (body []byte, queryID string, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://reader:pw@"+address+path, nil)
	if err != nil {
		return nil, "", err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, "", err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %.300s", path, response.Status, body)
	}
	return body, response.Header.Get("X-Query-Id"), err
}

// measureMedians returns each call's median duration in milliseconds. It interleaves the calls, so
// that background load affects them equally.
func measureMedians(runCount int, calls ...func() error) ([]float64, error) {
	durations := make([][]time.Duration, len(calls))
	for range runCount {
		for i, call := range calls {
			start := time.Now()
			if err := call(); err != nil {
				return nil, err
			}
			durations[i] = append(durations[i], time.Since(start))
		}
	}
	medians := make([]float64, len(calls))
	for i := range calls {
		medians[i] = computeMedianMillis(durations[i])
	}
	return medians, nil
}
