// Command chdbhost runs `clickhouse local` from the chDB shared library and exits when the
// statements in --query complete or one of them fails. internal/testutil/devserver builds it on
// first use.
//
// Usage:
//
//	chdbhost LIBRARY [clickhouse-local arguments]
package main

import (
	"fmt"
	"os"
	"runtime"
	"slices"

	"github.com/creack/pty"
	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// In batch mode, `clickhouse local` aborts on any exception that terminates a client connection,
// such as a failed authentication. In interactive mode it only logs the exception, as a full
// server does. Interactive mode requires --interactive and a terminal as standard input.
var interactiveArgs = []string{
	"--interactive",
	"--disable_suggestion",
	"--history_file", os.DevNull,
	// Progress output goes to /dev/tty, and the progress table consumes standard input.
	"--progress", "off",
	"--progress-table", "off",
}

func main() {
	if len(os.Args) < 2 {
		fmt.Fprintln(os.Stderr, "usage: chdbhost LIBRARY [clickhouse-local arguments]")
		os.Exit(2)
	}
	if err := runInteractive(os.Args[1], os.Args[2:]); err != nil {
		fmt.Fprintln(os.Stderr, "chdbhost:", err)
		os.Exit(1)
	}
}

func runInteractive(libraryPath string, args []string) error {
	master, terminal, err := pty.Open()
	if err != nil {
		return fmt.Errorf("open a pseudo-terminal: %w", err)
	}
	defer master.Close()
	defer terminal.Close()
	if err := unix.Dup2(int(terminal.Fd()), unix.Stdin); err != nil {
		return fmt.Errorf("redirect standard input: %w", err)
	}
	// The prompt that follows --query reads this buffered command.
	if _, err := master.WriteString("exit\n"); err != nil {
		return fmt.Errorf("write to the pseudo-terminal: %w", err)
	}
	return runClickHouseLocal(libraryPath, slices.Concat(interactiveArgs, args))
}

// runClickHouseLocal loads the library into this process and blocks until `clickhouse local` returns.
func runClickHouseLocal(libraryPath string, args []string) error {
	library, err := purego.Dlopen(libraryPath, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return fmt.Errorf("load %s: %w", libraryPath, err)
	}
	var runCommandLine func(argc int32, argv **byte) uintptr
	var getResultError func(result uintptr) string
	purego.RegisterLibFunc(&runCommandLine, library, "chdb_query_cmdline")
	purego.RegisterLibFunc(&getResultError, library, "chdb_result_error")

	var argv []*byte
	for _, arg := range append([]string{"clickhouse"}, args...) {
		argv = append(argv, &[]byte(arg + "\x00")[0])
	}
	argv = append(argv, nil)
	message := getResultError(runCommandLine(int32(len(argv)-1), &argv[0]))
	runtime.KeepAlive(argv)
	if message != "" {
		return fmt.Errorf("clickhouse: %s", message)
	}
	return nil
}
