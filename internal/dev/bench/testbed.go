package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

const (
	// pollInterval is the period of progress queries to the server. It is equal for all variants.
	pollInterval = 250 * time.Millisecond
	// stallTimeout aborts a run that makes no progress.
	stallTimeout = 2 * time.Minute
)

// A testbed is one variant's collector, a dedicated ClickHouse server and an OTLP sender.
type testbed struct {
	variant  *variant
	scenario scenario
	// server is nil for nopBaseline.
	server    *devserver.Server
	collector *child.Process
	sender    *otlptest.Sender
	// sentItemCount is the number of acknowledged items, including the warm-up item.
	sentItemCount int
	cleanups      []func() error
}

func (tb *testbed) name() string { return tb.variant.name + "-" + string(tb.scenario.signal) }

func (tb *testbed) start(ctx context.Context, h *harness) error {
	dir, err := tb.createDirectory(h.keepDirectory)
	if err != nil {
		return err
	}
	if tb.variant.tables != nil {
		if tb.server, err = devserver.Start(ctx, devserver.Options{Dir: dir, QueryLog: h.serverLogsEnabled, PartLog: h.serverLogsEnabled, Log: os.Stderr}); err != nil {
			return err
		}
		tb.cleanups = append(tb.cleanups, tb.server.Stop)
	}
	if tb.variant.prepareSchema != nil {
		if err := tb.variant.prepareSchema(ctx, tb, h, dir); err != nil {
			return err
		}
	}
	address, err := tb.startCollector(h, dir)
	if err != nil {
		return err
	}
	if tb.scenario.transport == "http" {
		tb.sender = otlptest.NewHTTPSender(address)
	} else if tb.sender, err = otlptest.NewGRPCSender(address); err != nil {
		return err
	}
	tb.cleanups = append(tb.cleanups, tb.sender.Close)
	if h.skipWarmUp {
		return nil
	}
	// Storing one item keeps collector startup and schema creation out of the measurement.
	warmUp := generateRequest(workload.New(tb.scenario.seed+1, workload.Options{Start: workloadStart}), tb.scenario.signal, 1)
	return tb.loadRequests(ctx, slices.Values([]otlptest.Request{warmUp}))
}

func (tb *testbed) createDirectory(keepDirectory string) (string, error) {
	if keepDirectory == "" {
		dir, removeDirectory, err := child.TempDir("typehouse-bench-")
		if err == nil {
			tb.cleanups = append(tb.cleanups, removeDirectory)
		}
		return dir, err
	}
	if err := os.MkdirAll(keepDirectory, 0o755); err != nil {
		return "", err
	}
	dir := filepath.Join(keepDirectory, tb.name())
	if err := os.Mkdir(dir, 0o755); err != nil {
		return "", fmt.Errorf("-keep requires a new directory for each run: %w", err)
	}
	return dir, nil
}

// collectorConfig is the data of collector.yaml.tmpl. A zero field omits its section.
type collectorConfig struct {
	Signal                     otlptest.Signal
	Transport, Receiver        string
	Exporter, Server, Database string
	Batch, QueueSize           int
	Storage, Pprof, Profile    string
	WAL                        *walConfig
}

func findFreeAddr() (string, error) {
	port, err := devserver.FindFreePort()
	return devserver.FormatLoopbackAddr(port), err
}

func (tb *testbed) buildConfig(h *harness, dir string) (c collectorConfig, err error) {
	s := tb.scenario
	c = collectorConfig{Signal: s.signal, Transport: s.transport, Exporter: tb.variant.exporter, Database: database}
	if tb.server != nil {
		c.Server = "tcp://" + tb.server.Addr()
		if s.useClickHouseHTTP {
			c.Server = "http://" + tb.server.HTTPAddr()
		}
	}
	if !s.useDefaults {
		c.Batch, c.QueueSize = s.batchSize, s.queueBatchCount*max(s.batchSize, s.requestSize)
	}
	c.setQueue(tb.variant, s.selectQueueMode(tb.variant), filepath.Join(dir, "queue"))
	if h.profileDirectory != "" {
		c.Profile = filepath.Join(h.profileDirectory, tb.name()+".pprof")
		if c.Pprof, err = findFreeAddr(); err != nil {
			return c, err
		}
		if err := os.MkdirAll(h.profileDirectory, 0o755); err != nil {
			return c, err
		}
	}
	c.Receiver, err = findFreeAddr()
	return c, err
}

const collectorConfigFile = "collector.yaml"

// writeCollectorConfig writes collectorConfigFile in dir, and returns the receiver's address.
func (tb *testbed) writeCollectorConfig(h *harness, dir string) (address string, err error) {
	config, err := tb.buildConfig(h, dir)
	if err != nil {
		return "", err
	}
	var yaml bytes.Buffer
	if err := templates.ExecuteTemplate(&yaml, "collector.yaml.tmpl", config); err != nil {
		return "", err
	}
	return config.Receiver, os.WriteFile(filepath.Join(dir, collectorConfigFile), yaml.Bytes(), 0o600)
}

func (tb *testbed) startCollector(h *harness, dir string) (address string, err error) {
	if address, err = tb.writeCollectorConfig(h, dir); err != nil {
		return "", err
	}
	path := filepath.Join(dir, collectorConfigFile)
	stateDirectory, err := prepareStateDirectory(dir, tb.scenario.selectQueueMode(tb.variant))
	if err != nil {
		return "", err
	}
	if tb.collector, err = child.Start(newCollectorCommand(h.binaries[tb.variant], path, stateDirectory), filepath.Join(dir, "collector.log")); err != nil {
		return "", err
	}
	tb.cleanups = append(tb.cleanups, func() error {
		// The pprof extension writes the profile only on graceful shutdown.
		if tb.collector.Signal(syscall.SIGTERM); !tb.collector.Wait(10 * time.Second) {
			tb.collector.Kill()
		}
		return nil
	})
	return address, nil
}

func (tb *testbed) close() error {
	var errs []error
	for _, cleanup := range slices.Backward(tb.cleanups) {
		errs = append(errs, cleanup())
	}
	return errors.Join(errs...)
}

// loadRequests sends requests and blocks until the server has stored their items. Merges may still be running.
func (tb *testbed) loadRequests(ctx context.Context, requests iter.Seq[otlptest.Request]) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	go func() {
		for waitPollInterval(ctx) == nil {
			if tb.collector.Exited() {
				cancel(errors.New("the collector exited"))
			}
		}
	}()
	if err := tb.sendRequests(ctx, requests); err != nil {
		return err
	}
	return tb.waitUntilStored(ctx)
}

func (tb *testbed) sendRequests(ctx context.Context, requests iter.Seq[otlptest.Request]) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(tb.scenario.senderCount)
	start, itemCountAtStart := time.Now(), tb.sentItemCount
	for request := range requests {
		if rate := tb.scenario.itemsPerSecond; rate > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(tb.sentItemCount-itemCountAtStart) * time.Second / time.Duration(rate))))
		}
		tb.sentItemCount += request.Items
		group.Go(func() error {
			ctx, cancel := context.WithTimeout(ctx, stallTimeout)
			defer cancel()
			return tb.sender.SendWithRetry(ctx, request)
		})
		if ctx.Err() != nil {
			break
		}
	}
	return group.Wait()
}

// waitPollInterval sleeps for pollInterval. It returns the cause if ctx is canceled first.
func waitPollInterval(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollInterval):
		return nil
	}
}
