package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

func init() {
	registerBenchmark("export", benchmark{"time and memory of `typehouse export`, against SELECT … FORMAT JSONEachRow", defineExport})
}

const (
	maxExportTimeRatio = 2
	exportSeedSpans    = 100_000
)

func defineExport(flags *flag.FlagSet) func(context.Context) error {
	spanCount := flags.Int("spans", 10_000_000, "spans to export; half as many are measured first")
	program := flags.String("command", "../../../bin/typehouse", "the path of the typehouse command")
	return func(ctx context.Context) error {
		return withGateway(ctx, scenario{signal: otlptest.Traces, senderCount: 1}, nil, func(tb *testbed) error {
			generator := workload.New(1, workload.Options{Start: time.Now().Add(-time.Hour), Rate: spansPerSecond})
			for range exportSeedSpans / 1000 {
				if err := tb.sender.SendWithRetry(ctx, generateRequest(generator, otlptest.Traces, 1000)); err != nil {
					return err
				}
				tb.sentItemCount += 1000
			}
			if err := tb.waitUntilStored(ctx); err != nil {
				return err
			}
			fmt.Println("| Spans | SELECT, s | Export, s | Ratio | Export's peak RSS, MiB |\n|---|---|---|---|---|")
			copier := &readBenchmark{server: tb.server}
			for _, copyCount := range []int{countExtraHours(*spanCount/2, exportSeedSpans), 1} {
				if err := copier.duplicateRows(ctx, database, schema.Spans, copyCount, buildTimeShiftSQL("timestamp")+", sipHash128(trace_id, rand()) AS trace_id"); err != nil {
					return err
				}
				if err := measureExport(ctx, tb, *program); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

func measureExport(ctx context.Context, tb *testbed, program string) error {
	if err := tb.waitUntilIdle(ctx); err != nil {
		return err
	}
	spanCount, err := countRows(ctx, tb.server, database, schema.Spans)
	if err != nil {
		return err
	}
	start := time.Now()
	if err := discardQueryResult(ctx, tb.server.HTTPAddr(), "SELECT * FROM "+database+".spans FORMAT JSONEachRow"); err != nil {
		return err
	}
	selectSeconds := time.Since(start).Seconds()

	cmd := exec.CommandContext(ctx, program, "export", "--signal", "traces", "--dsn", "tcp://"+tb.server.Addr()+"/"+database)
	cmd.Stdout, cmd.Stderr, start = io.Discard, os.Stderr, time.Now()
	if err := cmd.Start(); err != nil {
		return err
	}
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	for peakBytes := uint64(0); ; {
		select {
		case <-time.After(50 * time.Millisecond):
			_, sampleBytes, _ := readProcessUsage(cmd.Process.Pid) // fails once the process has exited
			peakBytes = max(peakBytes, sampleBytes)
		case err := <-exited:
			exportSeconds := time.Since(start).Seconds()
			fmt.Printf("| %d | %.1f | %.1f | %.2f | %d |\n", spanCount, selectSeconds, exportSeconds, exportSeconds/selectSeconds, peakBytes>>20)
			if exportSeconds > maxExportTimeRatio*selectSeconds {
				logProgress("The export exceeds %d times the duration of the SELECT.", maxExportTimeRatio)
			}
			return err
		}
	}
}

func discardQueryResult(ctx context.Context, address, sql string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address, strings.NewReader(sql))
	if err != nil {
		return err
	}
	request.Header.Set("Accept-Encoding", "identity")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: HTTP status %s", sql, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
