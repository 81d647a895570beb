package child

import (
	"errors"
	"os"
	"os/exec"
	"sync"
	"syscall"
)

// guard is a shell process that runs a cleanup script when this process exits. It blocks reading a
// pipe whose write end only this process holds, and which the kernel closes even after SIGKILL.
type guard struct {
	shell *exec.Cmd // holds the write end of the pipe until Wait
}

// activeGuards keeps guards reachable: garbage collection would close the pipe and run the script.
var activeGuards sync.Map

// startGuard passes arg to the script as $1.
func startGuard(script, arg string) (*guard, error) {
	shell := exec.Command("/bin/sh", "-c", "read -r _; "+script, "guard", arg)
	shell.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if _, err := shell.StdinPipe(); err != nil {
		return nil, err
	}
	if err := shell.Start(); err != nil {
		return nil, err
	}
	g := &guard{shell: shell}
	activeGuards.Store(g, true)
	return g, nil
}

// cancel terminates the guard without running its script.
func (g *guard) cancel() {
	_ = g.shell.Process.Kill()
	_ = g.shell.Wait() // reports the kill
	activeGuards.Delete(g)
}

// TempDir creates a temporary directory that is deleted when remove is called or this process exits.
func TempDir(prefix string) (dir string, remove func() error, err error) {
	if dir, err = os.MkdirTemp("", prefix); err != nil {
		return "", nil, err
	}
	// The delay lets other guards kill the processes that still write to dir.
	g, err := startGuard(`sleep 1; rm -rf "$1"`, dir)
	if err != nil {
		return "", nil, errors.Join(err, os.Remove(dir))
	}
	return dir, sync.OnceValue(func() error {
		g.cancel()
		return os.RemoveAll(dir)
	}), nil
}
