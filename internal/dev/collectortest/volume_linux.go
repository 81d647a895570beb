package collectortest

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

// Volume is a small tmpfs that a test can fill.
type Volume struct {
	t testing.TB
	// Path is valid in every process of this user until the test ends.
	Path string
}

// MountVolume mounts a tmpfs of sizeBytes. It requires unprivileged user namespaces, but not root. A child
// process mounts it in a new mount namespace, and other processes access it through /proc/PID/root.
func MountVolume(t testing.TB, sizeBytes int) *Volume {
	t.Helper()
	const requirement = "mount a tmpfs in a user namespace: this test requires unprivileged user namespaces"
	mountPoint := t.TempDir()
	// The shell exits when its stdin closes, which also happens if this process is killed.
	shell := exec.Command("/bin/sh", "-c", `mount -t tmpfs -o "size=$1" tmpfs "$2" 2>&1 && echo mounted && read -r _`,
		"volume", strconv.Itoa(sizeBytes), mountPoint)
	shell.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	stdin, err := shell.StdinPipe()
	require.NoError(t, err)
	stdout, err := shell.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, shell.Start(), requirement)
	t.Cleanup(func() {
		_ = stdin.Close()
		_ = shell.Wait() // read exits with status 1 at end of file
	})
	output, _ := bufio.NewReader(stdout).ReadString('\n')
	require.Equal(t, "mounted\n", output, requirement)
	return &Volume{t: t, Path: fmt.Sprintf("/proc/%d/root%s", shell.Process.Pid, mountPoint)}
}

func (v *Volume) fillerPath() string { return filepath.Join(v.Path, "filler") }

// Fill allocates all free space to one file.
func (v *Volume) Fill() {
	v.t.Helper()
	file, err := os.OpenFile(v.fillerPath(), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(v.t, err)
	defer file.Close()
	for block := make([]byte, 1<<20); err == nil; {
		_, err = file.Write(block)
	}
	require.ErrorIs(v.t, err, syscall.ENOSPC)
}

// Free releases the space that Fill allocated.
func (v *Volume) Free() {
	v.t.Helper()
	require.NoError(v.t, os.Remove(v.fillerPath()))
}
