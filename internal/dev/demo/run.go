package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/child"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

const pollInterval = 200 * time.Millisecond

// demo holds the running processes. server and collector are nil until they are started.
type demo struct {
	options
	out       io.Writer
	server    *devserver.Server
	collector *child.Process
	// collectorLog follows the collector's log, starting at the offset at which it became ready.
	collectorLog *os.File
	// traceID identifies one of the sample traces.
	traceID string
}

// run serves until ctx is canceled. Cancellation is not an error, even during startup.
func run(ctx context.Context, o options, out io.Writer) error {
	if err := o.checkPorts(); err != nil {
		return err
	}
	lockCtx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	unlock, err := child.Lock(lockCtx, filepath.Join(o.dataDir, "lock"))
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another demo is using %s. Stop it, or choose another directory with -data", o.dataDir)
	} else if err != nil {
		return err
	}
	defer unlock()

	d := &demo{options: o, out: out}
	err = d.serve(ctx)
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, d.stop())
}

func (d *demo) printLine(format string, args ...any) { fmt.Fprintf(d.out, format+"\n", args...) }

func (d *demo) serve(ctx context.Context) error {
	d.printLine("Starting ClickHouse, with its data in %s.", d.dataDir)
	var err error
	d.server, err = devserver.Start(ctx, devserver.Options{
		Dir: filepath.Join(d.dataDir, "clickhouse"), TCPPort: d.clickhouseTCPPort, HTTPPort: d.clickhouseHTTPPort, Log: d.out,
	})
	if err != nil {
		return err
	}
	if err := d.startCollector(ctx); err != nil {
		return err
	}
	if err := d.sendWorkload(ctx); err != nil {
		return err
	}
	d.printUsage()
	for {
		if err := d.pollProcesses(ctx); err != nil {
			return err
		}
	}
}

func (d *demo) startCollector(ctx context.Context) error {
	d.printLine("Building the collector. The first build takes a few minutes.")
	binary, err := devcollector.Build(ctx, d.out)
	if err != nil {
		return err
	}
	root, err := devcollector.FindRepositoryRoot()
	if err != nil {
		return err
	}
	d.printLine("Starting the collector with docs/configs/local.yaml.")
	cmd := exec.Command(binary, "--config", filepath.Join(root, "docs", "configs", "local.yaml"))
	cmd.Env = append(os.Environ(),
		"OTLP_GRPC_ADDR="+devserver.FormatLoopbackAddr(d.otlpGRPCPort),
		"OTLP_HTTP_ADDR="+devserver.FormatLoopbackAddr(d.otlpHTTPPort),
		"QUERY_ADDR="+devserver.FormatLoopbackAddr(d.queryPort),
		"JAEGER_STORAGE_ADDR="+devserver.FormatLoopbackAddr(d.jaegerPort),
		"CLICKHOUSE_ADDR="+d.server.Addr(),
		"QUEUE_DIR="+filepath.Join(d.dataDir, "queue"),
	)
	logPath := filepath.Join(d.dataDir, "collector.log")
	if d.collector, err = devcollector.Start(ctx, cmd, logPath); err != nil {
		if d.collector != nil {
			err = fmt.Errorf("%w:\n%s", err, d.collector.Output())
		}
		return err
	}
	if d.collectorLog, err = os.Open(logPath); err != nil {
		return err
	}
	_, err = d.collectorLog.Seek(0, io.SeekEnd)
	return err
}

// pollProcesses waits for pollInterval, copies new collector log output to d.out, and returns an
// error if the collector or ClickHouse has exited.
func (d *demo) pollProcesses(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(pollInterval):
	}
	if _, err := io.Copy(d.out, d.collectorLog); err != nil {
		return err
	}
	if d.collector.Exited() {
		return fmt.Errorf("the collector exited: see %s", d.collectorLog.Name())
	}
	if d.server.PID() == 0 {
		return fmt.Errorf("ClickHouse exited: see %s", filepath.Join(d.dataDir, "clickhouse", "server.log"))
	}
	return nil
}

// stop stops the collector before ClickHouse, so that it can drain its queue.
func (d *demo) stop() error {
	var err error
	if d.collectorLog != nil {
		d.collectorLog.Close()
	}
	if d.collector != nil && !d.collector.Exited() {
		d.printLine("\nStopping the collector.")
		err = devcollector.Stop(d.collector)
	}
	if d.server != nil {
		d.printLine("Stopping ClickHouse.")
		err = errors.Join(err, d.server.Stop())
		d.printLine("Stopped. The data remains in %s.", d.dataDir)
	}
	return err
}
