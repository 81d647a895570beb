package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strconv"
	"time"
)

func init() {
	registerBenchmark("queue", benchmark{"CPU overhead of the write-ahead log, and throughput of synchronous mode (Typehouse only)", defineQueue})
}

const (
	// maxWALOverheadPercent is the target for queueWAL's total CPU over queueMemory's.
	maxWALOverheadPercent = 10
	// maxRequestsPerSender limits a synchronous run to a few seconds: each request waits 5 to 20 ms for its insert.
	maxRequestsPerSender = 300
)

var (
	queueRequestSizes       = []int{10, 8000}
	synchronousSenderCounts = []int{1, 64}
)

type queueBenchmark struct {
	writeBenchmark

	runCount int
	allModes bool
}

func defineQueue(flags *flag.FlagSet) func(context.Context) error {
	q := &queueBenchmark{harness: &harness{variants: []*variant{typehouse}, binaries: map[*variant]string{}}}
	// Both queues get the write benchmark's batch size, queue size and sender count.
	q.base.defineFlags(flag.NewFlagSet("", flag.PanicOnError))
	flags.StringVar((*string)(&q.base.signal), "signal", "", "traces, metrics or logs (default: all three)")
	flags.IntVar(&q.base.requestSize, "request", 0, "items per request (default: 10 and 8000)")
	flags.IntVar(&q.base.itemCount, "items", 0,
		fmt.Sprintf("items per run (default: a few seconds of load); synchronous runs send at most %d requests per sender", maxRequestsPerSender))
	flags.IntVar(&q.runCount, "runs", 3, "runs per mode; the median and the range are reported")
	flags.BoolVar(&q.allModes, "all-modes", false, "also measure the CPU of file_storage and of wal.fsync: always")
	return q.runScenarios
}

func (q *queueBenchmark) runScenarios(ctx context.Context) error {
	if q.runCount < 1 {
		return fmt.Errorf("-runs must be at least 1, got %d", q.runCount)
	}
	scenarios, err := expandQueueScenarios(q.base)
	if err != nil {
		return err
	}
	if err := q.buildCollectors(ctx); err != nil {
		return err
	}
	// A failed scenario does not cancel the remaining ones.
	var errs []error
	measureAll := func(measure func(context.Context, scenario) error) {
		for _, s := range scenarios {
			if ctx.Err() == nil {
				errs = append(errs, measure(ctx, s))
			}
		}
	}
	printTableHeader(fmt.Sprintf("CPU in µs per item: median (range) of %d runs. Overhead is the median total over that of %s (`wal.enabled: false`).", q.runCount, queueMemory),
		"Signal", "Items per request", "Queue", "Collector", "Server", "Total", "Overhead", fmt.Sprintf("At most %d%%", maxWALOverheadPercent))
	measureAll(q.compareQueueModes)
	printTableHeader(fmt.Sprintf("Throughput of synchronous mode with default settings: median (range) of %d runs.", q.runCount),
		"Signal", "Items per request", "Senders", "Requests per run", "Items/s", "Requests/s")
	measureAll(q.measureSynchronousMode)
	return errors.Join(append(errs, context.Cause(ctx))...)
}

// expandQueueScenarios returns one scenario per signal and request size that base leaves unset.
func expandQueueScenarios(base scenario) ([]scenario, error) {
	if err := base.validate(); err != nil {
		return nil, err
	}
	bySignal, err := base.splitBySignal()
	if err != nil || base.requestSize > 0 {
		return bySignal, err
	}
	var scenarios []scenario
	for _, s := range bySignal {
		for _, s.requestSize = range queueRequestSizes {
			scenarios = append(scenarios, s)
		}
	}
	return scenarios, nil
}

// compareQueueModes interleaves the modes, so that drift in machine load affects them equally.
// Every run sends the same requests to a new collector and a new server.
func (q *queueBenchmark) compareQueueModes(ctx context.Context, s scenario) error {
	modes := []queueMode{queueMemory, queueWAL}
	if q.allModes {
		modes = append(modes, queueWALFsync, queueFileStorage)
	}
	in := input{requests: slices.Collect(s.generateRequests())}
	debug.FreeOSMemory() // keeps the generator's garbage collection out of the first run
	results := map[queueMode][]result{}
	for runIndex := range q.runCount {
		for _, mode := range modes {
			label := fmt.Sprintf("%s, requests of %d, %s, run %d/%d", s.signal, s.requestSize, mode, runIndex+1, q.runCount)
			logProgress("%s", label)
			s.queueOverride = mode
			runResult, err := q.measureVariant(ctx, typehouse, s, in, false)
			if err != nil {
				return fmt.Errorf("%s: %w", label, err)
			}
			results[mode] = append(results[mode], runResult)
		}
	}
	for _, mode := range modes {
		printMarkdownRow(os.Stdout, formatCPURow(s, mode, results))
	}
	return nil
}

// formatCPURow reports mode against queueMemory. Only queueWAL has a target.
func formatCPURow(s scenario, mode queueMode, results map[queueMode][]result) []string {
	totalCPU := func(r result) float64 { return r.collectorCPU + r.serverCPU }
	total := collectSamples(results[mode], totalCPU)
	overheadPercent := 100 * (total.median()/collectSamples(results[queueMemory], totalCPU).median() - 1)
	overhead, targetStatus := missingValue, missingValue
	if mode != queueMemory {
		overhead = fmt.Sprintf("%+.1f%%", overheadPercent)
	}
	if mode == queueWAL {
		targetStatus = formatTargetStatus(overheadPercent <= maxWALOverheadPercent)
	}
	return []string{
		string(s.signal), strconv.Itoa(s.requestSize), string(mode),
		collectSamples(results[mode], collectorCPU.getValue).formatSummary(2), collectSamples(results[mode], serverCPU.getValue).formatSummary(2),
		total.formatSummary(2), overhead, targetStatus,
	}
}

// newSynchronousScenario configures only the connection, as a user without a writable state directory would.
func newSynchronousScenario(s scenario, senderCount int) scenario {
	s.itemCount = min(s.computeItemCount(), maxRequestsPerSender*senderCount*s.requestSize)
	s.queueOverride, s.useDefaults, s.senderCount = queueSynchronous, true, senderCount
	return s
}

func (q *queueBenchmark) measureSynchronousMode(ctx context.Context, base scenario) error {
	for _, senderCount := range synchronousSenderCounts {
		s := newSynchronousScenario(base, senderCount)
		in := input{requests: slices.Collect(s.generateRequests())}
		debug.FreeOSMemory()
		var itemRates, requestRates samples
		for runIndex := range q.runCount {
			label := fmt.Sprintf("%s, requests of %d, %s, %d senders, run %d/%d", s.signal, s.requestSize, queueSynchronous, senderCount, runIndex+1, q.runCount)
			logProgress("%s", label)
			elapsed, err := q.timeSynchronousRun(ctx, s, in)
			if err != nil {
				return fmt.Errorf("%s: %w", label, err)
			}
			itemRates = append(itemRates, float64(countItems(in.requests))/elapsed.Seconds())
			requestRates = append(requestRates, float64(len(in.requests))/elapsed.Seconds())
		}
		printMarkdownRow(os.Stdout, []string{
			string(s.signal), strconv.Itoa(s.requestSize), strconv.Itoa(senderCount), strconv.Itoa(len(in.requests)),
			itemRates.formatSummary(0), requestRates.formatSummary(1),
		})
	}
	return nil
}

// timeSynchronousRun returns the time from the first request to the last acknowledgement. It counts
// the rows without waiting, so the run fails if acknowledged items are still queued.
func (q *queueBenchmark) timeSynchronousRun(ctx context.Context, s scenario, in input) (elapsed time.Duration, err error) {
	err = q.withTestbed(ctx, typehouse, s, func(tb *testbed) error {
		start := time.Now()
		if err := tb.sendRequests(ctx, slices.Values(in.requests)); err != nil {
			return err
		}
		elapsed = time.Since(start)
		if err := tb.verifyRowCount(ctx); err != nil {
			return fmt.Errorf("verify the row count at the last acknowledgement: %w", err)
		}
		return nil
	})
	return elapsed, err
}
