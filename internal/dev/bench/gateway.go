package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/typehouse/typehouse/internal/dev/devcollector"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// gatewayMemoryQueue replaces the gateway's write-ahead log with the memory queue. The exporter
// rejects wal.enabled: false while sending_queue.storage is set.
var gatewayMemoryQueue = []string{"wal::enabled: false", "sending_queue::storage: null"}

// withGateway calls use with a testbed that runs docs/configs/gateway.yaml as docs/deploy.md
// describes. Each entry of overrides sets one exporter key.
func withGateway(ctx context.Context, s scenario, overrides []string, use func(*testbed) error) (err error) {
	tb := &testbed{variant: typehouse, scenario: s}
	defer func() { err = errors.Join(err, tb.close()) }()
	dir, err := tb.createDirectory("")
	if err != nil {
		return err
	}
	if tb.server, err = devserver.Start(ctx, devserver.Options{Dir: dir, Log: os.Stderr}); err != nil {
		return err
	}
	tb.cleanups = append(tb.cleanups, tb.server.Stop)
	if err := tb.startGateway(ctx, dir, overrides); err != nil {
		return err
	}
	return use(tb)
}

func (tb *testbed) startGateway(ctx context.Context, dir string, overrides []string) error {
	root, err := devcollector.FindRepositoryRoot()
	if err != nil {
		return err
	}
	binary, err := devcollector.Build(ctx, os.Stderr)
	if err != nil {
		return err
	}
	var ports [4]int
	for i := range ports {
		if ports[i], err = devserver.FindFreePort(); err != nil {
			return err
		}
	}
	cmd := exec.Command(binary, "--config", filepath.Join(root, "docs", "configs", "gateway.yaml"))
	for _, override := range overrides {
		cmd.Args = append(cmd.Args, "--config", "yaml:exporters::typehouse::"+override)
	}
	cmd.Dir = dir
	cmd.Env = []string{
		"GOMEMLIMIT=1200MiB", "CLICKHOUSE_ADDR=" + tb.server.Addr(), "OTLP_HTTP_ADDR=" + devserver.FormatLoopbackAddr(ports[0]),
		"OTLP_GRPC_ADDR=" + devserver.FormatLoopbackAddr(ports[1]), "HEALTH_ADDR=" + devserver.FormatLoopbackAddr(ports[2]), fmt.Sprint("METRICS_PORT=", ports[3]),
		"QUEUE_DIR=" + filepath.Join(dir, "queue"), "STATE_DIRECTORY=" + dir,
	}
	if tb.collector, err = devcollector.Start(ctx, cmd, filepath.Join(dir, "collector.log")); err != nil {
		if tb.collector != nil {
			logProgress("Gateway log:\n%s", tb.collector.Output())
		}
		return err
	}
	tb.sender = otlptest.NewHTTPSender(devserver.FormatLoopbackAddr(ports[0]))
	tb.cleanups = append(tb.cleanups, func() error { tb.collector.Kill(); return tb.sender.Close() })
	return nil
}
