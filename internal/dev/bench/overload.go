package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func init() {
	registerBenchmark("overload", benchmark{"memory and backpressure of the gateway config at 10x load while ClickHouse is unavailable", defineOverload})
}

const (
	// overloadMemoryLimit is the memory bound that docs/deploy.md documents.
	overloadMemoryLimit = 1500 << 20
	// overloadPoolSize is the number of distinct items per signal, which are sent repeatedly.
	overloadPoolSize = 40_000
)

type overloadBenchmark struct {
	base           scenario
	loadMultiplier int

	*testbed
	// peakAnonymousRSS excludes memory-mapped files, which the kernel can reclaim. peakRSS includes them.
	peakAnonymousRSS, peakRSS atomic.Uint64
}

func defineOverload(flags *flag.FlagSet) func(context.Context) error {
	o := &overloadBenchmark{}
	// loadMultiplier scales the write benchmark's default load.
	o.base.defineFlags(flag.NewFlagSet("", flag.PanicOnError))
	flags.IntVar(&o.loadMultiplier, "times", 10, "multiplier of the write benchmark's item count and sender count")
	flags.StringVar(&o.base.queue, "queue", "disk", "disk (the write-ahead log, as in gateway.yaml) or memory")
	return o.run
}

func (o *overloadBenchmark) run(ctx context.Context) error {
	if err := o.base.validate(); err != nil {
		return err
	}
	var overrides []string
	if o.base.queue == "memory" {
		overrides = gatewayMemoryQueue
	}
	return withGateway(ctx, o.base, overrides, func(tb *testbed) error {
		o.testbed = tb
		return o.measureOverload(ctx)
	})
}

func (o *overloadBenchmark) measureOverload(ctx context.Context) (err error) {
	if err := o.server.Stop(); err != nil {
		return err
	}
	var sampler sync.WaitGroup
	ctx, cancel := context.WithCancel(ctx)
	defer sampler.Wait()
	defer cancel()
	sampler.Go(func() { o.sampleMemory(ctx) })

	var testbeds []*testbed
	for _, signal := range signals {
		tb := &testbed{variant: typehouse, scenario: o.base, server: o.server, collector: o.collector}
		tb.scenario.signal = signal
		if tb.sentItemCount, err = o.sendWithoutRetry(ctx, tb.scenario); err != nil {
			return err
		}
		testbeds = append(testbeds, tb)
	}
	o.printPeakMemory("while ClickHouse was unavailable")
	if err := o.server.Restart(ctx); err != nil {
		return err
	}
	for _, tb := range testbeds {
		if err := errors.Join(tb.waitUntilStored(ctx), tb.verifyRowCount(ctx)); err != nil {
			return err
		}
	}
	o.printPeakMemory("until all accepted items were stored")
	switch peak := o.peakAnonymousRSS.Load(); {
	case peak == 0:
		return errors.New("cannot read the collector's memory usage from /proc (requires Linux)")
	case peak > overloadMemoryLimit:
		return fmt.Errorf("peak collector memory of %d MiB exceeds the limit of %d MiB", peak>>20, overloadMemoryLimit>>20)
	}
	return nil
}

// sendWithoutRetry sends each request once and returns the number of accepted items.
func (o *overloadBenchmark) sendWithoutRetry(ctx context.Context, s scenario) (int, error) {
	requestCount := o.loadMultiplier * s.computeItemCount() / s.computeRequestSize()
	s.itemCount = overloadPoolSize
	pool := slices.Collect(s.generateRequests())
	var accepted, rejected atomic.Int64
	start := time.Now()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(o.loadMultiplier * s.senderCount)
	for i := 0; i < requestCount && ctx.Err() == nil; i++ {
		group.Go(func() error {
			request := pool[i%len(pool)]
			switch err := o.sender.Send(ctx, request); {
			case err == nil:
				accepted.Add(int64(request.Items))
			case errors.Is(err, otlptest.ErrRetryable) && !o.collector.Exited():
				rejected.Add(int64(request.Items))
			default:
				return err
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return 0, err
	}
	fmt.Printf("%s: %d items accepted and %d rejected with a retryable error, in %.0f s\n", s.signal, accepted.Load(), rejected.Load(), time.Since(start).Seconds())
	if rejected.Load() == 0 {
		return 0, errors.New("the queue never filled: increase -times")
	}
	return int(accepted.Load()), nil
}

// sampleMemory polls RssAnon, because Linux tracks a peak only for the total RSS.
func (o *overloadBenchmark) sampleMemory(ctx context.Context) {
	process, err := procfs.NewProc(o.collector.PID())
	for ; err == nil && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		var status procfs.ProcStatus
		status, err = process.NewStatus()
		o.peakAnonymousRSS.Store(max(o.peakAnonymousRSS.Load(), status.RssAnon))
		o.peakRSS.Store(max(o.peakRSS.Load(), status.VmHWM))
	}
}

func (o *overloadBenchmark) printPeakMemory(phase string) {
	fmt.Printf("peak memory %s: %d MiB, or %d MiB with mapped files\n", phase, o.peakAnonymousRSS.Load()>>20, o.peakRSS.Load()>>20)
}
