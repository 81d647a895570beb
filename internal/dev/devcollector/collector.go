// Package devcollector builds and runs this repository's collector for the demo and the tests.
package devcollector

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/typehouse/typehouse/internal/testutil/child"
)

const (
	// ReadyLine is logged at info level once every component has started.
	ReadyLine    = "Everything is ready"
	startTimeout = 2 * time.Minute
	// signalHandlerDelay covers the interval between ReadyLine and the installation of the collector's
	// signal handlers, which is not logged. A SIGTERM or SIGHUP in that interval kills the process.
	signalHandlerDelay = 30 * time.Millisecond
	// stopTimeout exceeds the exporter's drain time when ClickHouse is unavailable.
	stopTimeout = 90 * time.Second
)

// ErrExited is returned if the collector exits before it is ready.
var ErrExited = errors.New("the collector exited")

// FindRepositoryRoot returns the root of the repository that contains the working directory.
func FindRepositoryRoot() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "builder-config.yaml")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("no builder-config.yaml in the working directory or its parents: run this command inside the Typehouse repository")
}

// Build builds the collector if it is stale and returns its path. A file lock serializes concurrent builds.
func Build(ctx context.Context, log io.Writer) (string, error) {
	root, err := FindRepositoryRoot()
	if err != nil {
		return "", err
	}
	unlock, err := child.Lock(ctx, filepath.Join(root, "bin", ".lock"))
	if err != nil {
		return "", err
	}
	defer unlock()
	cmd := exec.CommandContext(ctx, "make", "--silent", "collector")
	cmd.Dir, cmd.Stdout, cmd.Stderr = root, log, log
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("make collector: %w", err)
	}
	return filepath.Join(root, "bin", "otelcol-typehouse"), nil
}

// Start runs cmd, a collector that logs at info level or below, and blocks until it is ready. If
// startup fails after the launch, Start returns the exited process with the error, so that the
// caller can read its output.
func Start(ctx context.Context, cmd *exec.Cmd, logPath string) (*child.Process, error) {
	proc, err := child.Start(cmd, logPath)
	if err != nil {
		return nil, err
	}
	return proc, WaitReady(ctx, proc)
}

// WaitReady waits until the collector logs ReadyLine. After an error, the process has exited.
func WaitReady(ctx context.Context, proc *child.Process) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	for !proc.Wait(20 * time.Millisecond) {
		if strings.Contains(proc.Output(), ReadyLine) {
			time.Sleep(signalHandlerDelay)
			return nil
		}
		if ctx.Err() != nil {
			proc.Kill()
			return fmt.Errorf("wait for the collector: %w", ctx.Err())
		}
	}
	return ErrExited
}

// Stop sends SIGTERM and waits for the process to exit. A nonzero exit code is an error.
func Stop(proc *child.Process) error {
	proc.Signal(syscall.SIGTERM)
	if !proc.Wait(stopTimeout) {
		proc.Kill()
		return fmt.Errorf("the collector did not stop within %s and was killed", stopTimeout)
	}
	if code := proc.ExitCode(); code != 0 {
		return fmt.Errorf("the collector exited with code %d", code)
	}
	return nil
}
