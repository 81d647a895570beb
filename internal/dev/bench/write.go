package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"
)

func init() {
	registerBenchmark(defaultBenchmark, benchmark{"CPU, throughput, memory and disk usage for writing generated data or OTLP/JSON files", defineWrite})
}

type writeBenchmark struct {
	*harness

	base                                        scenario
	diskEnabled, gridEnabled, oneAtATimeEnabled bool
	chartPath                                   string
	runCount                                    int
}

func defineWrite(flags *flag.FlagSet) func(context.Context) error {
	w := &writeBenchmark{harness: newHarness(flags)}
	w.base.defineFlags(flags)
	flags.BoolVar(&w.serverLogsEnabled, "breakdown", false, "print the server's CPU by table for inserts and merges, and its bytes by column")
	flags.BoolVar(&w.diskEnabled, "disk", true, "measure the bytes on disk")
	flags.BoolVar(&w.gridEnabled, "grid", false, "run every combination of signal, transport, request size, queue, settings and data (takes hours); an explicit flag fixes its parameter")
	flags.BoolVar(&w.oneAtATimeEnabled, "star", false, "run a baseline scenario, then vary one -grid parameter at a time (takes minutes)")
	flags.IntVar(&w.runCount, "runs", 3, "alternating runs of each variant; the median and the range are reported")
	flags.StringVar(&w.chartPath, "chart", "", "write a chart of each scenario's CPU time to this SVG `FILE`")
	return func(ctx context.Context) error {
		if w.keepDirectory != "" {
			w.runCount = 1 // each run needs a new directory
		}
		scenarios, err := w.buildScenarios(flags)
		if err != nil {
			return err
		}
		if err := w.buildCollectors(ctx); err != nil {
			return err
		}
		return w.run(ctx, scenarios)
	}
}

func (w *writeBenchmark) buildScenarios(flags *flag.FlagSet) ([]scenario, error) {
	files := flags.Args()
	if len(files) == 0 {
		files = []string{""}
	}
	var scenarios []scenario
	for _, file := range files {
		s := w.base
		s.file = file
		if err := s.validate(); err != nil {
			return nil, err
		}
		bySignal, err := s.splitBySignal()
		if err != nil {
			return nil, err
		}
		scenarios = append(scenarios, bySignal...)
	}
	if w.gridEnabled || w.oneAtATimeEnabled {
		fixedFlags := map[string]bool{}
		flags.Visit(func(f *flag.Flag) { fixedFlags[f.Name] = true })
		expand := expandGrid
		if w.oneAtATimeEnabled {
			expand = expandOneAtATime
		}
		scenarios = expand(scenarios, fixedFlags)
	}
	return scenarios, nil
}

// run continues after a scenario fails, so that one failure does not abort a whole grid.
func (w *writeBenchmark) run(ctx context.Context, scenarios []scenario) error {
	isGridReport := w.gridEnabled || w.oneAtATimeEnabled
	if isGridReport {
		printGridHeader(os.Stdout)
	}
	var (
		errs        []error
		comparisons []comparison
	)
	for i, s := range scenarios {
		logProgress("[%d/%d] %s", i+1, len(scenarios), s)
		c, err := w.compareVariants(ctx, s)
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", s, err))
		}
		comparisons = append(comparisons, c)
		if isGridReport {
			c.printGridRow(os.Stdout)
		} else if len(c.results) > 0 {
			c.printTable(os.Stdout)
		}
	}
	if w.chartPath != "" {
		errs = append(errs, os.WriteFile(w.chartPath, []byte(renderChart(comparisons)), 0o644))
	}
	return errors.Join(errs...)
}

// compareVariants returns the results of the variants that succeeded, even if it returns an error.
func (w *writeBenchmark) compareVariants(ctx context.Context, s scenario) (comparison, error) {
	c := comparison{scenario: s, results: map[*variant][]result{}}
	in, err := s.loadInput()
	if err == nil && s.useGzip {
		err = compressRequests(in.requests)
	}
	if err != nil {
		return c, err
	}
	c.itemCount = countItems(in.requests)
	debug.FreeOSMemory() // keeps this garbage collection out of the first variant's run
	var errs []error
	for run := 0; run < w.runCount && len(errs) == 0; run++ {
		for _, v := range w.variants {
			// Byte counts are stable, so only the first run measures them.
			if res, err := w.measureVariant(ctx, v, s, in, run == 0 && w.diskEnabled && v.tables != nil); err != nil {
				errs = append(errs, err)
			} else {
				c.results[v] = append(c.results[v], res)
			}
		}
	}
	return c, errors.Join(errs...)
}

func (w *writeBenchmark) measureVariant(ctx context.Context, v *variant, s scenario, in input, shouldMeasureDisk bool) (res result, err error) {
	err = w.withTestbed(ctx, v, s, func(tb *testbed) (err error) {
		if res, err = w.measureCPU(ctx, tb, in); err == nil && shouldMeasureDisk && in.singlePass == nil {
			res.diskBytesPerItem, err = w.measureDisk(ctx, tb)
		}
		return err
	})
	if err != nil || !shouldMeasureDisk || in.singlePass == nil {
		return res, err
	}
	// -keep and -profile apply only to the first run.
	diskHarness := *w.harness
	diskHarness.keepDirectory, diskHarness.profileDirectory, diskHarness.skipWarmUp = "", "", true
	err = diskHarness.withTestbed(ctx, v, s, func(tb *testbed) (err error) {
		if err := tb.loadRequests(ctx, slices.Values(in.singlePass)); err != nil {
			return err
		}
		if err := tb.verifyRowCount(ctx); err != nil {
			return err
		}
		res.diskBytesPerItem, err = w.measureDisk(ctx, tb)
		return err
	})
	return res, err
}

// measureCPU measures from the first request until the server's merges have finished.
func (w *writeBenchmark) measureCPU(ctx context.Context, tb *testbed, in input) (result, error) {
	before, err := tb.readUsage()
	if err != nil {
		return result{}, err
	}
	if tb.scenario.useGzip {
		tb.sender.Header.Set("Content-Encoding", "gzip")
	}
	start := time.Now()
	if err := tb.loadRequests(ctx, slices.Values(in.requests)); err != nil {
		return result{}, err
	}
	elapsed := time.Since(start)
	if err := tb.waitUntilIdle(ctx); err != nil {
		return result{}, err
	}
	after, err := tb.readUsage()
	if err != nil {
		return result{}, err
	}
	if err = tb.verifyRowCount(ctx); err == nil && w.serverLogsEnabled && tb.server != nil {
		err = tb.printBreakdown(ctx, "server CPU", cpuQueries)
	}
	return newResult(before, after, countItems(in.requests), elapsed), err
}

func (w *writeBenchmark) measureDisk(ctx context.Context, tb *testbed) (float64, error) {
	bytesPerItem, err := tb.measureBytesPerItem(ctx)
	if err == nil && w.serverLogsEnabled {
		err = tb.printBreakdown(ctx, "disk usage of one pass", diskQueries)
	}
	return bytesPerItem, err
}
