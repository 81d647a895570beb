// Command demo implements `make run`: it starts ClickHouse and the collector, and loads sample data.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

type options struct {
	dataDir                                                                                  string
	otlpGRPCPort, otlpHTTPPort, queryPort, jaegerPort, clickhouseTCPPort, clickhouseHTTPPort int
}

type portFlag struct {
	name, description string
	port              *int
	defaultPort       int
}

func (o *options) portFlags() []portFlag {
	return []portFlag{
		{"otlp-grpc-port", "OTLP/gRPC", &o.otlpGRPCPort, 4317},
		{"otlp-http-port", "OTLP/HTTP", &o.otlpHTTPPort, 4318},
		{"query-port", "the read API", &o.queryPort, 4380},
		{"jaeger-port", "Jaeger's remote storage", &o.jaegerPort, 17271},
		{"clickhouse-port", "ClickHouse's native protocol", &o.clickhouseTCPPort, 9000},
		{"clickhouse-http-port", "ClickHouse's HTTP interface", &o.clickhouseHTTPPort, 8123},
	}
}

// checkPorts runs before the server download and the collector build, so that a port conflict fails fast.
func (o *options) checkPorts() error {
	var errs []error
	flagsByPort := map[int]string{}
	for _, p := range o.portFlags() {
		port := *p.port
		if port < 1 || port > 65535 {
			errs = append(errs, fmt.Errorf("-%s is %d, but must be between 1 and 65535", p.name, port))
		} else if otherFlag, isDuplicate := flagsByPort[port]; isDuplicate {
			errs = append(errs, fmt.Errorf("-%s and -%s are both %d", otherFlag, p.name, port))
		} else if err := devserver.CheckPort(port); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w. Free the port or choose another: make run ARGS='-%s %d'",
				p.description, err, p.name, p.defaultPort+10000))
		}
		flagsByPort[port] = p.name
	}
	return errors.Join(errs...)
}

func main() {
	var o options
	flag.StringVar(&o.dataDir, "data", ".data", "directory for the database, the queue and the logs")
	for _, p := range o.portFlags() {
		flag.IntVar(p.port, p.name, p.defaultPort, "loopback port for "+p.description)
	}
	flag.Parse()
	if flag.NArg() > 0 {
		fmt.Fprintf(os.Stderr, "unexpected argument %q\n", flag.Arg(0))
		flag.Usage()
		os.Exit(2)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	// Restore default signal handling, so that a second Ctrl-C kills this process and its child processes.
	context.AfterFunc(ctx, stop)
	if err := run(ctx, o, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
