package devserver

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
)

// minVersion is the release that the tests are written against.
var minVersion = []int{26, 7}

// chdbhost exits when its statements complete, so the last one runs until Stop kills it.
const (
	keepAliveQuery     = "SELECT sleepEachRow(0.2) AS devserver_keep_alive"
	keepAlivePredicate = "startsWith(query, '" + keepAliveQuery + "')"
	startupStatements  = "SYSTEM START LISTEN TCP; SYSTEM START LISTEN HTTP; " + keepAliveQuery +
		" FROM system.numbers SETTINGS max_block_size = 1, log_queries = 0 FORMAT Null"
)

// program is a clickhouse executable or, if libraryPath is set, chdbhost with that chDB library.
type program struct {
	path, libraryPath string
}

func (p *program) isEmbedded() bool { return p.libraryPath != "" }

func (p *program) buildCommand(opts Options, configFile string) *exec.Cmd {
	args := []string{"server", "--config-file", configFile}
	if p.isEmbedded() {
		// Without --log-level, `clickhouse local` logs at trace level regardless of the config file.
		args = []string{p.libraryPath, "--config-file", configFile, "--path", getDataDir(opts), "--log-level", "warning", "--query", startupStatements}
	}
	cmd := exec.Command(p.path, args...)
	cmd.Env = append(os.Environ(),
		"TZ="+cmp.Or(opts.Timezone, "UTC"), // `clickhouse local` ignores the <timezone> setting
		"AWS_EC2_METADATA_DISABLED=true",   // prevents the AWS client from probing the instance metadata service
		"CLICKHOUSE_WATCHDOG_ENABLE=0",     // prevents a fork, after which the child's PID is not the server's
	)
	return cmd
}

func findProgram(ctx context.Context, log io.Writer) (*program, error) {
	if path, err := exec.LookPath("clickhouse"); err == nil {
		if isSupportedVersion(ctx, path) {
			return &program{path: path}, nil
		}
		fmt.Fprintf(log, "Not using %s: it is not ClickHouse %d.%d or later.\n", path, minVersion[0], minVersion[1])
	}
	library, err := fetchLibrary(ctx, log)
	if err != nil {
		return nil, fmt.Errorf("get ClickHouse: %w", err)
	}
	host, err := buildHost(ctx, log)
	if err != nil {
		return nil, fmt.Errorf("build the chDB host: %w", err)
	}
	return &program{path: host, libraryPath: library}, nil
}

func isSupportedVersion(ctx context.Context, path string) bool {
	out, err := exec.CommandContext(ctx, path, "local", "--query", "SELECT version()").Output()
	if err != nil {
		return false
	}
	var major, minor int
	_, err = fmt.Sscanf(string(out), "%d.%d", &major, &minor)
	return err == nil && slices.Compare([]int{major, minor}, minVersion) >= 0
}
