package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/config"
	"github.com/typehouse/typehouse/internal/export"
	"github.com/typehouse/typehouse/internal/query/reader"
)

const (
	progressInterval = 2 * time.Second
	// exportGCPercent reduces the GC's CPU time: the live heap is small and the allocation rate is high.
	exportGCPercent = 400
)

type exportOptions struct {
	signal, outputPath, tenantAttribute string
	query                               reader.ExportQuery
}

func newExportCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "export --signal S", Short: "Write stored telemetry as OTLP/JSON lines", Args: cobra.NoArgs}
	configSource, flags := newConfigLoader(cmd), cmd.Flags()
	var options exportOptions
	flags.StringVar(&options.signal, "signal", "", "traces, metrics or logs")
	flags.StringVarP(&options.outputPath, "output", "o", "", "write to a new `FILE` instead of standard output")
	flags.StringVar(&options.query.Tenant, "tenant", "", "export only this tenant")
	flags.StringVar(&options.query.Service, "service", "", "export only this service")
	flags.StringVar(&options.tenantAttribute, "tenant-attribute", "", "set the resource attribute `KEY` to the tenant; required to export several tenants")
	addTimeRangeFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if _, ok := export.Signals[options.signal]; !ok {
			return fmt.Errorf("--signal is %q: set it to traces, metrics or logs", options.signal)
		}
		if options.query.TimeRange, err = parseTimeRangeFlags(cmd); err != nil {
			return err
		}
		if !flags.Changed("tenant") {
			options.query.Tenant = reader.AnyTenant
		}
		if os.Getenv("GOGC") == "" {
			defer debug.SetGCPercent(debug.SetGCPercent(exportGCPercent))
		}
		cfg, err := configSource.exporter(cmd.Context())
		if err != nil {
			return err
		}
		return runExport(cmd, cfg, options)
	}
	return cmd
}

func runExport(cmd *cobra.Command, cfg *config.Exporter, options exportOptions) (err error) {
	ctx := cmd.Context()
	target, err := cfg.Resolve(ctx)
	if err != nil {
		return err
	}
	conn, err := target.Open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	e := &export.Exporter{
		Reader: reader.New(conn, cfg.Layout().Database), Signal: export.Signals[options.signal],
		Output: cmd.OutOrStdout(), TenantAttribute: options.tenantAttribute,
	}
	itemCounts, err := e.Reader.CountRowsByTenant(ctx, e.Signal.Tables, options.query)
	if err != nil {
		return err
	}
	tenants := slices.Sorted(maps.Keys(itemCounts))
	if len(tenants) > 1 && options.tenantAttribute == "" {
		return fmt.Errorf("the selection has %d tenants, such as %q and %q, and OTLP has no tenant field: pass --tenant NAME or --tenant-attribute KEY", len(tenants), tenants[0], tenants[1])
	}
	if options.outputPath != "" {
		file, openErr := os.OpenFile(options.outputPath, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if openErr != nil {
			return fmt.Errorf("--output: %w", openErr)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		e.Output = file
	}
	var totalCount uint64
	for _, itemCount := range itemCounts {
		totalCount += itemCount
	}
	printProgress := func() {
		progress := e.Progress()
		cmd.PrintErrf("Exported %d of %d items, %.1f MiB\n", progress.ItemCount, totalCount, float64(progress.ByteCount)/(1<<20))
	}
	stopProgress := startProgressTicker(ctx, printProgress)
	for _, options.query.Tenant = range tenants {
		tenantErr := e.Run(ctx, options.query)
		if err = errors.Join(err, tenantErr); tenantErr != nil && !errors.Is(tenantErr, reader.ErrSeriesMissing) {
			break
		}
	}
	stopProgress()
	printProgress()
	if lineCount := e.Progress().OversizedLineCount; lineCount > 0 {
		cmd.PrintErrf("Warning: %d lines have a single item and exceed %d bytes; a receiver may need a higher request limit\n", lineCount, export.MaxLineBytes)
	}
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	return nil
}

// startProgressTicker calls printProgress every progressInterval, until stop returns.
func startProgressTicker(ctx context.Context, printProgress func()) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var ticker sync.WaitGroup
	ticker.Go(func() {
		for ticks := time.Tick(progressInterval); ; {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				printProgress()
			}
		}
	})
	return func() { cancel(); ticker.Wait() }
}
