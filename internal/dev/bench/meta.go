package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

func init() {
	registerBenchmark("meta-write", benchmark{"write CPU with and without the meta tables of spans and logs", defineMetaWrite})
	registerBenchmark("meta-read", benchmark{"latency of the lists of services, operations and attributes at two table sizes", defineMetaRead})
}

const (
	maxMetaOverheadPercent = 5
	maxMetaSlowdown        = 2
)

var blockingMemoryQueue = append([]string{"sending_queue::block_on_overflow: true"}, gatewayMemoryQueue...)

// metaWorkload is one row of the write benchmark.
type metaWorkload struct {
	name                   string
	signal                 otlptest.Signal
	itemCount, requestSize int
	// isUnbatched makes each request an INSERT.
	isUnbatched, hasUniqueValues bool
	resourceAttributeCount       int
}

var metaWorkloads = []metaWorkload{
	{name: "spans", signal: otlptest.Traces, itemCount: 400_000, requestSize: 1000},
	{name: "log records", signal: otlptest.Logs, itemCount: 400_000, requestSize: 1000},
	{name: "spans, unique values, wide resources", signal: otlptest.Traces, itemCount: 200_000, requestSize: 1000, hasUniqueValues: true, resourceAttributeCount: 55},
	{name: "spans, 50 in each INSERT", signal: otlptest.Traces, itemCount: 15_000, requestSize: 50, isUnbatched: true},
}

func (w metaWorkload) generateRequests() (requests []otlptest.Request) {
	g := workload.New(1, workload.Options{Start: workloadStart, UniqueValues: w.hasUniqueValues, ResourceAttributeCount: w.resourceAttributeCount})
	for range w.itemCount / w.requestSize {
		requests = append(requests, generateRequest(g, w.signal, w.requestSize))
	}
	return requests
}

func defineMetaWrite(flags *flag.FlagSet) func(context.Context) error {
	runCount := flags.Int("runs", 3, "runs with and without the meta tables, which alternate; the medians are reported")
	return func(ctx context.Context) error {
		if *runCount < 1 {
			return errors.New("-runs must be positive")
		}
		printTableHeader("Collector and server CPU, µs per item", "Data", "Without", "With", "Added", fmt.Sprintf("At most %d%%", maxMetaOverheadPercent))
		for _, w := range metaWorkloads {
			in, cpuByState := input{requests: w.generateRequests()}, map[bool]samples{}
			for run := range 2 * *runCount {
				hasMeta := run%2 == 1
				cpu, err := w.measureCPU(ctx, in, hasMeta)
				if err != nil {
					return err
				}
				cpuByState[hasMeta] = append(cpuByState[hasMeta], cpu)
			}
			percent := 100 * (cpuByState[true].median()/cpuByState[false].median() - 1)
			printMarkdownRow(os.Stdout, []string{
				w.name, cpuByState[false].formatSummary(2), cpuByState[true].formatSummary(2), fmt.Sprintf("%.1f%%", percent), formatTargetStatus(percent <= maxMetaOverheadPercent),
			})
		}
		return nil
	}
}

// measureCPU starts with an empty cache of meta rows, except for those of one warm-up item.
func (w metaWorkload) measureCPU(ctx context.Context, in input, hasMeta bool) (cpu float64, err error) {
	overrides := append(slices.Clone(blockingMemoryQueue), fmt.Sprint("record_meta: ", hasMeta))
	if w.isUnbatched {
		overrides = append(overrides, "sending_queue::enabled: false")
	}
	err = withGatewayConn(ctx, w.signal, overrides, func(tb *testbed, conn driver.Conn) error {
		warmUp := generateRequest(workload.New(2, workload.Options{Start: workloadStart}), w.signal, 1)
		if err := tb.loadRequests(ctx, slices.Values([]otlptest.Request{warmUp})); err != nil {
			return err
		}
		if err := tb.waitUntilIdle(ctx); err != nil {
			return err
		}
		layout := schema.Layout{Database: database}
		for _, m := range layout.Migrations() {
			if m.Name == schema.SignalMetaMigration && !hasMeta {
				if err := migrate.RunSteps(ctx, conn, database, migrate.BuildDownSteps(layout, m)); err != nil {
					return err
				}
			}
		}
		res, err := (&writeBenchmark{harness: &harness{}}).measureCPU(ctx, tb, in)
		cpu = res.collectorCPU + res.serverCPU
		return err
	})
	return cpu, err
}

func openServerConn(ctx context.Context, server *devserver.Server) (driver.Conn, error) {
	target, err := (&chclient.Config{Endpoint: configopaque.String(server.Addr())}).Resolve(ctx)
	if err != nil {
		return nil, err
	}
	return target.Open(ctx)
}

// withGatewayConn is withGateway with a connection to the server.
func withGatewayConn(ctx context.Context, signal otlptest.Signal, overrides []string, use func(*testbed, driver.Conn) error) error {
	return withGateway(ctx, scenario{signal: signal, senderCount: 4}, overrides, func(tb *testbed) error {
		conn, err := openServerConn(ctx, tb.server)
		if err != nil {
			return err
		}
		defer conn.Close()
		return use(tb, conn)
	})
}

// fillMetaTables records the rows that SQL has copied into db.
func fillMetaTables(ctx context.Context, server *devserver.Server, db string) error {
	conn, err := openServerConn(ctx, server)
	if err != nil {
		return err
	}
	defer conn.Close()
	fill := migrate.MetaFill{Conn: conn, Layout: schema.Layout{Database: db}, ReportProgress: func(string, string) {}}
	return errors.Join(fill.Run(ctx, schema.SpanMeta), fill.Run(ctx, schema.LogMeta))
}

func defineMetaRead(flags *flag.FlagSet) func(context.Context) error {
	const smallSpanCount, runCount = 100_000, 31
	largeSpanCount := flags.Int("spans", 10_000_000, "spans in the large database")
	return func(ctx context.Context) error {
		return withGatewayConn(ctx, otlptest.Traces, blockingMemoryQueue, func(tb *testbed, conn driver.Conn) error {
			requests := metaWorkload{signal: otlptest.Traces, itemCount: smallSpanCount, requestSize: defaultRequestSize}.generateRequests()
			if err := tb.loadRequests(ctx, slices.Values(requests)); err != nil {
				return err
			}
			if err := copyToLargeDatabase(ctx, tb.server, conn, *largeSpanCount/smallSpanCount); err != nil {
				return err
			}
			// The query condition cache would let a repeated query skip the granules that its first run filtered out.
			ctx = chclient.WithSettings(ctx, map[string]any{"use_query_condition_cache": 0})
			printTableHeader("Lists, ms", "List", fmt.Sprint(smallSpanCount, " spans"), fmt.Sprint(*largeSpanCount, " spans"), "Ratio", fmt.Sprint("At most ", maxMetaSlowdown))
			small, large := reader.New(conn, database), reader.New(conn, largeDatabase)
			for _, list := range metaLists {
				millis, err := measureMedians(runCount, func() error { return list.run(ctx, small) }, func() error { return list.run(ctx, large) })
				if err != nil {
					return fmt.Errorf("%s: %w", list.name, err)
				}
				ratio := millis[1] / millis[0]
				printMarkdownRow(os.Stdout, []string{list.name, fmt.Sprintf("%.1f", millis[0]), fmt.Sprintf("%.1f", millis[1]), fmt.Sprintf("%.2f", ratio), formatTargetStatus(ratio <= maxMetaSlowdown)})
			}
			return nil
		})
	}
}

// copyToLargeDatabase copies the stored spans into each of hourCount hours, and fills the meta table.
func copyToLargeDatabase(ctx context.Context, server *devserver.Server, conn driver.Conn, hourCount int) error {
	if err := migrate.UpAtStartup(ctx, conn, schema.Layout{Database: largeDatabase}); err != nil {
		return err
	}
	for hour := range hourCount {
		if _, err := server.Query(ctx, fmt.Sprintf("INSERT INTO %s.spans SELECT * REPLACE (timestamp - toIntervalHour(%d) AS timestamp, 0 AS %s) FROM %s.spans SETTINGS deduplicate_insert = 'disable'",
			largeDatabase, hour, schema.MetaStateColumn, database)); err != nil {
			return err
		}
	}
	if err := waitForMerges(ctx, server); err != nil {
		return err
	}
	startedAt := time.Now()
	if err := fillMetaTables(ctx, server, largeDatabase); err != nil {
		return err
	}
	fmt.Printf("Filling the meta table took %.0f s.\n", time.Since(startedAt).Seconds())
	return waitForMerges(ctx, server)
}

// metaList is a lookup that returns its number of items.
type metaList struct {
	name       string
	countItems func(context.Context, *reader.Reader) (int, error)
}

func (l metaList) run(ctx context.Context, r *reader.Reader) error {
	itemCount, err := l.countItems(ctx, r)
	if err == nil && itemCount == 0 {
		return errors.New("the list is empty")
	}
	return err
}

var defaultTenant = []string{""}

var metaLists = []metaList{
	{"services", func(ctx context.Context, r *reader.Reader) (int, error) {
		services, err := r.ListServices(ctx, schema.Spans, defaultTenant, reader.TimeRange{}, reader.Page{})
		return len(services), err
	}},
	{"operations of a service", func(ctx context.Context, r *reader.Reader) (int, error) {
		operations, err := r.ListOperations(ctx, reader.OperationQuery{Tenants: defaultTenant, Services: []string{"frontend"}}, reader.Page{})
		return len(operations), err
	}},
	{"attribute keys", func(ctx context.Context, r *reader.Reader) (int, error) {
		keys, err := r.ListAttributeKeys(ctx, reader.AttributeQuery{Meta: schema.SpanMeta, Tenants: defaultTenant}, reader.Page{})
		return len(keys.Items), err
	}},
	{"values of a key", func(ctx context.Context, r *reader.Reader) (int, error) {
		values, err := r.ListAttributeValues(ctx, reader.AttributeQuery{Meta: schema.SpanMeta, Tenants: defaultTenant}, "k8s.pod.name", reader.Page{})
		return len(values.Items), err
	}},
}
