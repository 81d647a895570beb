package devserver

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"sync"
	"syscall"
)

const (
	loopbackHost = "127.0.0.1"
	// Allocated ports are below the kernel's ephemeral range, so that no outgoing connection can use
	// one while its server restarts.
	firstPort, portCount = 20000, 12000
)

// ErrPortInUse reports that another process listens on a port.
var ErrPortInUse = errors.New("already in use")

// allocatedPorts holds the ports that FindFreePort has selected, which may not be bound yet.
var allocatedPorts sync.Map

// FormatLoopbackAddr returns the host:port of a local port.
func FormatLoopbackAddr(port int) string {
	return net.JoinHostPort(loopbackHost, strconv.Itoa(port))
}

// CheckPort returns an error if a server could not listen on the loopback port.
func CheckPort(port int) error {
	listener, err := net.Listen("tcp", FormatLoopbackAddr(port))
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("port %d is %w", port, ErrPortInUse)
	}
	if err != nil {
		return err
	}
	return listener.Close()
}

// FindFreePort returns a currently unused loopback port. It never returns the same port twice.
func FindFreePort() (int, error) {
	err := ErrPortInUse
	for range 100 {
		port := firstPort + rand.IntN(portCount)
		if _, allocated := allocatedPorts.LoadOrStore(port, true); allocated {
			continue
		}
		if err = CheckPort(port); err == nil {
			return port, nil
		}
	}
	return 0, fmt.Errorf("find a free port: %w", err)
}
