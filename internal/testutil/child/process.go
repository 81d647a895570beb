// Package child runs subprocesses for development tools, and guarantees that neither they nor their
// temporary files outlive this process, even if it is killed. It starts no goroutine, so
// goroutine-leak checks pass while a shared server is running. It requires a Unix system.
package child

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"
	"time"
)

const pollInterval = 5 * time.Millisecond

// Process is a running or exited subprocess. Its methods are safe for concurrent use.
type Process struct {
	pid     int
	logPath string

	// mu serializes reaping and signaling, so that no signal is sent to a reused PID.
	mu     sync.Mutex
	guard  *guard // nil once the process is reaped
	status syscall.WaitStatus
}

// Start runs cmd with its output redirected to a new file at logPath. The subprocess has a separate
// process group, so Ctrl-C signals only this process, which can then stop its children in order.
func Start(cmd *exec.Cmd, logPath string) (*Process, error) {
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	p := &Process{pid: cmd.Process.Pid, logPath: logPath}
	if p.guard, err = startGuard(`kill -9 "$1"`, strconv.Itoa(p.pid)); err != nil {
		return nil, errors.Join(err, cmd.Process.Kill(), cmd.Wait())
	}
	// os.Process can only wait by blocking, so Exited reaps the process instead.
	return p, cmd.Process.Release()
}

// PID returns the process ID.
func (p *Process) PID() int { return p.pid }

// Exited reports whether the process has exited.
func (p *Process) Exited() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.guard == nil {
		return true
	}
	pid, err := syscall.Wait4(p.pid, &p.status, syscall.WNOHANG, nil)
	if pid == 0 || errors.Is(err, syscall.EINTR) {
		return false
	}
	p.guard.cancel()
	p.guard = nil
	return true
}

// ExitCode returns the exit status, or -1 if the process is running or was terminated by a signal.
func (p *Process) ExitCode() int {
	if !p.Exited() {
		return -1
	}
	return p.status.ExitStatus()
}

// Wait reports whether the process exited within timeout.
func (p *Process) Wait(timeout time.Duration) bool {
	for deadline := time.Now().Add(timeout); !p.Exited(); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// Signal sends sig unless the process has exited.
func (p *Process) Signal(sig syscall.Signal) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.guard != nil {
		_ = syscall.Kill(p.pid, sig) // cannot fail for an unreaped child
	}
}

// Kill sends SIGKILL and waits for the process to exit.
func (p *Process) Kill() {
	p.Signal(syscall.SIGKILL)
	for !p.Exited() {
		time.Sleep(pollInterval)
	}
}

// Output returns the standard output and standard error written so far.
func (p *Process) Output() string {
	out, err := os.ReadFile(p.logPath)
	if err != nil {
		return "(no output: " + err.Error() + ")"
	}
	return string(out)
}
