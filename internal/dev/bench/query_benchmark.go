package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/dev/dashboard"
	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// A queryBenchmark times queries on the same generated data in Typehouse's and contrib's schemas.
type queryBenchmark struct {
	*harness

	base             scenario
	runCount         int
	reloadsTypehouse bool
	// listVariantsToStart returns the variants that the current signal needs.
	listVariantsToStart func() []*variant
	testbeds            map[*variant]*testbed
}

func newQueryBenchmark(flags *flag.FlagSet, defaultItems string) *queryBenchmark {
	b := &queryBenchmark{harness: newHarness(flags), listVariantsToStart: func() []*variant { return []*variant{typehouse, contrib} }}
	b.base.defineFlags(flags)
	flags.Lookup("items").Usage = "items per signal (default " + defaultItems + ")"
	flags.Lookup("keep").Usage = "keep the data in `DIR`/VARIANT-SIGNAL, and reuse existing data"
	flags.IntVar(&b.runCount, "runs", 5, "runs per query; the minimum time is reported")
	flags.BoolVar(&b.reloadsTypehouse, "reload", false, "load Typehouse's data again with the current build, and reuse only contrib's from -keep")
	return b
}

// forEachSignal calls use, with the variants' servers running, for each selected signal in defaultItemCounts.
func (b *queryBenchmark) forEachSignal(ctx context.Context, defaultItemCounts map[otlptest.Signal]int, use func(context.Context) error) (err error) {
	if err := b.base.validate(); err != nil {
		return err
	}
	if b.runCount < 1 {
		return errors.New("-runs must be positive")
	}
	if b.keepDirectory == "" {
		dir, removeDirectory, tempErr := child.TempDir("typehouse-bench-")
		if tempErr != nil {
			return tempErr
		}
		defer func() { err = errors.Join(err, removeDirectory()) }()
		b.keepDirectory = dir
	}
	requested := b.base
	for _, signal := range signals {
		if defaultItemCounts[signal] == 0 || requested.signal != "" && requested.signal != signal {
			continue
		}
		if b.base.signal = signal; requested.itemCount == 0 {
			b.base.itemCount = defaultItemCounts[signal]
		}
		if err := b.withServers(ctx, use); err != nil {
			return err
		}
	}
	return nil
}

func (b *queryBenchmark) withServers(ctx context.Context, use func(context.Context) error) (err error) {
	variants := b.listVariantsToStart()
	for _, v := range variants {
		if err := b.loadData(ctx, v); err != nil {
			return err
		}
	}
	b.testbeds = map[*variant]*testbed{}
	defer func() {
		for _, tb := range b.testbeds {
			err = errors.Join(err, tb.server.Stop())
		}
	}()
	for _, v := range variants {
		tb := &testbed{variant: v, scenario: b.base}
		if tb.server, err = devserver.Start(ctx, devserver.Options{Dir: filepath.Join(b.keepDirectory, tb.name()), Log: os.Stderr}); err != nil {
			return err
		}
		b.testbeds[v] = tb
	}
	group, groupContext := errgroup.WithContext(ctx)
	for _, tb := range b.testbeds {
		group.Go(func() error { return tb.waitUntilIdle(groupContext) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return use(ctx)
}

// loadData stores the variant's data, unless -keep has it from a complete load of the same workload.
func (b *queryBenchmark) loadData(ctx context.Context, v *variant) error {
	name := (&testbed{variant: v, scenario: b.base}).name()
	dir := filepath.Join(b.keepDirectory, name)
	markerPath := filepath.Join(dir, "workload.txt")
	description := fmt.Sprintf("%s, %d items, seed %d, from %s\n", b.base, b.base.itemCount, b.base.seed, workloadStart.Format(time.DateOnly))
	if stored, err := os.ReadFile(markerPath); err == nil && string(stored) == description && (!b.reloadsTypehouse || !v.isTypehouse()) {
		return nil
	}
	// Only a directory that a benchmark has created is replaced.
	if _, err := os.Stat(filepath.Join(dir, collectorConfigFile)); err == nil {
		if err := os.RemoveAll(dir); err != nil {
			return err
		}
	}
	if err := b.buildVariant(ctx, v); err != nil {
		return err
	}
	logProgress("Loading %s", name)
	if err := b.withTestbed(ctx, v, b.base, func(tb *testbed) error { return tb.loadRequests(ctx, b.base.generateRequests()) }); err != nil {
		return err
	}
	return os.WriteFile(markerPath, []byte(description), 0o644)
}

// compareQuery returns each variant's minimum query time in milliseconds. It returns an error if the results differ.
func (b *queryBenchmark) compareQuery(ctx context.Context, name, typehouseSQL, contribSQL string) (typehouseMillis, contribMillis float64, err error) {
	var typehouseTimes, contribTimes []float64
	for range b.runCount {
		actual, typehouseTime, typehouseErr := timeQuery(ctx, b.testbeds[typehouse], typehouseSQL)
		expected, contribTime, contribErr := timeQuery(ctx, b.testbeds[contrib], contribSQL)
		if err := errors.Join(typehouseErr, contribErr); err != nil {
			return 0, 0, fmt.Errorf("%s: %w", name, err)
		}
		if !slices.Equal(actual, expected) {
			return 0, 0, fmt.Errorf("%s: results differ: Typehouse returned %d rows, contrib %d", name, len(actual), len(expected))
		}
		typehouseTimes, contribTimes = append(typehouseTimes, typehouseTime), append(contribTimes, contribTime)
	}
	return slices.Min(typehouseTimes), slices.Min(contribTimes), nil
}

// timeQuery disables the query condition cache, which lets a repeated query skip granules that the first run filtered out.
func timeQuery(ctx context.Context, tb *testbed, sql string) (rows []string, milliseconds float64, err error) {
	start := time.Now()
	output, err := tb.server.Query(ctx, sql+" SETTINGS use_query_condition_cache = 0")
	milliseconds = time.Since(start).Seconds() * 1000
	return dashboard.SortRows(output), milliseconds, err
}
