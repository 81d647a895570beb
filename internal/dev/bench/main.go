// Bench compares Typehouse with contrib's ClickHouse exporter. Each collector runs as a separate
// process against a new ClickHouse server. Bench reads /proc, so it requires Linux.
//
//	go run . [flags] [files...]    the write benchmark
//	go run . NAME [flags]          another benchmark; -h lists them
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/signal"
	"slices"
	"syscall"
)

// A benchmark is a subcommand. Each is defined in a separate file that calls registerBenchmark from init.
type benchmark struct {
	summary string
	// defineFlags declares the flags and returns the function to run after they are parsed.
	defineFlags func(flags *flag.FlagSet) func(ctx context.Context) error
}

const defaultBenchmark = "write"

var benchmarks = map[string]benchmark{}

func registerBenchmark(name string, b benchmark) { benchmarks[name] = b }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := runSubcommand(ctx, os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func runSubcommand(ctx context.Context, args []string) error {
	name := defaultBenchmark
	if len(args) > 0 && benchmarks[args[0]].defineFlags != nil {
		name, args = args[0], args[1:]
	}
	flags := flag.NewFlagSet(name, flag.ExitOnError)
	flags.Usage = func() {
		fmt.Fprintf(os.Stderr, "Usage: bench [NAME] [flags] [files...]\n\nBenchmarks (default %s):\n", defaultBenchmark)
		for _, benchmarkName := range slices.Sorted(maps.Keys(benchmarks)) {
			fmt.Fprintf(os.Stderr, "  %-10s %s\n", benchmarkName, benchmarks[benchmarkName].summary)
		}
		fmt.Fprintf(os.Stderr, "\nFlags of %s:\n", name)
		flags.PrintDefaults()
	}
	run := benchmarks[name].defineFlags(flags)
	if err := flags.Parse(args); err != nil {
		return err
	}
	return run(ctx)
}

// logProgress writes to standard error, so that standard output contains only results.
func logProgress(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }
