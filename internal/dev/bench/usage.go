package main

import (
	"fmt"

	"github.com/prometheus/procfs"
)

// resourceUsage is the cumulative resource usage of a testbed's processes.
type resourceUsage struct {
	// collectorCPUSeconds and serverCPUSeconds are user plus system time.
	collectorCPUSeconds, serverCPUSeconds float64
	// peakMemoryBytes is the collector's peak resident set size.
	peakMemoryBytes uint64
}

func (tb *testbed) readUsage() (u resourceUsage, err error) {
	if u.collectorCPUSeconds, u.peakMemoryBytes, err = readProcessUsage(tb.collector.PID()); err == nil && tb.server != nil {
		u.serverCPUSeconds, _, err = readProcessUsage(tb.server.PID())
	}
	return u, err
}

// readProcessUsage reads the peak RSS from /proc, because getrusage includes the parent's RSS at fork time.
func readProcessUsage(pid int) (cpuSeconds float64, peakMemoryBytes uint64, err error) {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return 0, 0, fmt.Errorf("read process %d from /proc (requires Linux): %w", pid, err)
	}
	stat, err := process.Stat()
	if err != nil {
		return 0, 0, err
	}
	status, err := process.NewStatus()
	return stat.CPUTime(), status.VmHWM, err
}
