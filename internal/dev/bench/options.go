package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"slices"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func init() {
	registerBenchmark("options", benchmark{"write cost of the gateway config with the rollup, a promoted attribute or store_view_maps", defineOptions})
}

const noOption = "none"

var (
	attributeOptions = []string{"promoted_attributes: [{key: http.response.status_code, type: int}]", "store_view_maps: true"}
	// optionsBySignal lists the exporter options to measure. All are disabled by default.
	optionsBySignal = map[otlptest.Signal][]string{
		otlptest.Traces: attributeOptions, otlptest.Logs: attributeOptions, otlptest.Metrics: {"retention_days::rollup: 400"},
	}
)

func defineOptions(flags *flag.FlagSet) func(context.Context) error {
	var base scenario
	base.defineFlags(flag.NewFlagSet("", flag.PanicOnError))
	flags.StringVar((*string)(&base.signal), "signal", "", "traces, metrics or logs (default: all three)")
	flags.IntVar(&base.seriesCount, "series", base.seriesCount, "metric series to generate")
	flags.IntVar(&base.itemCount, "items", 0, "items to send (default: a few seconds of load)")
	return func(ctx context.Context) error {
		if err := base.validate(); err != nil {
			return err
		}
		scenarios, err := base.splitBySignal()
		if err != nil {
			return err
		}
		printMarkdownRow(os.Stdout, []string{"Signal", "Option", "Collector, µs per item", "Server, µs per item", "Bytes per item"})
		fmt.Println("|---|---|---|---|---|")
		for _, s := range scenarios {
			in := input{requests: slices.Collect(s.generateRequests())}
			for _, option := range append([]string{noOption}, optionsBySignal[s.signal]...) {
				// The cost of disk queue fsyncs and of decoding retried requests would mask the option's cost.
				overrides := append([]string{"sending_queue::block_on_overflow: true"}, gatewayMemoryQueue...)
				if option != noOption {
					overrides = append(overrides, option)
				}
				if err := withGateway(ctx, s, overrides, func(tb *testbed) error { return measureOption(ctx, tb, in, option) }); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

func measureOption(ctx context.Context, tb *testbed, in input, option string) error {
	w := &writeBenchmark{harness: &harness{}}
	res, err := w.measureCPU(ctx, tb, in)
	if err != nil {
		return err
	}
	if res.diskBytesPerItem, err = tb.measureBytesPerItem(ctx); err == nil {
		printMarkdownRow(os.Stdout, []string{
			string(tb.scenario.signal), option, fmt.Sprintf("%.2f", res.collectorCPU), fmt.Sprintf("%.2f", res.serverCPU), fmt.Sprintf("%.1f", res.diskBytesPerItem),
		})
	}
	return err
}
