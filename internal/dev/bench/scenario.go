package main

import (
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// A scenario is the input and the configuration that every variant runs with.
type scenario struct {
	// file is the OTLP/JSON file to replay. If it is empty, the items are generated.
	file   string
	signal otlptest.Signal
	// itemCount and requestSize are 0 to select their defaults.
	itemCount, requestSize int
	transport, queue       string
	// useClickHouseHTTP makes the exporters connect over HTTP instead of the native protocol.
	useClickHouseHTTP bool
	// queueOverride, if set, takes precedence over queue and useDefaults in selectQueueMode.
	queueOverride queueMode
	// useDefaults selects each exporter's default batching, queue and timeout.
	useDefaults bool
	// batchSize and queueBatchCount apply to both exporters unless useDefaults is set.
	batchSize, queueBatchCount int
	senderCount                int
	seriesCount                int
	uniqueValues               bool
	seed                       uint64
	// resourceAttributeCount and podLifetime are fields of workload.Options.
	resourceAttributeCount, podLifetime int
	// useGzip compresses each OTLP/HTTP request.
	useGzip bool
	// itemsPerSecond paces the requests. 0 sends them as fast as they are accepted.
	itemsPerSecond int
}

var signals = []otlptest.Signal{otlptest.Traces, otlptest.Metrics, otlptest.Logs}

const (
	defaultRequestSize = 1000
	defaultSeriesCount = 2000
)

func (s *scenario) defineFlags(flags *flag.FlagSet) {
	flags.StringVar((*string)(&s.signal), "signal", "", "traces, metrics or logs (default: all three, or those in the file)")
	flags.IntVar(&s.itemCount, "items", 0, "items to send (default: a few seconds of load)")
	flags.IntVar(&s.requestSize, "request", 0, "items per request (default: 1000, or as in the file)")
	flags.StringVar(&s.transport, "transport", "http", "http or grpc")
	flags.BoolVar(&s.useClickHouseHTTP, "clickhouse-http", false, "connect to ClickHouse over HTTP instead of the native protocol")
	flags.StringVar(&s.queue, "queue", "memory", "memory, or disk: Typehouse's write-ahead log and contrib's file_storage (ignored with -defaults)")
	flags.BoolVar(&s.useDefaults, "defaults", false, "use each exporter's default settings instead of equal batches and queues")
	flags.IntVar(&s.batchSize, "batch", 20_000, "items per batch")
	flags.IntVar(&s.queueBatchCount, "queue-batches", 5, "queue capacity in batches; a full queue blocks the senders")
	flags.IntVar(&s.senderCount, "senders", 4, "requests in flight")
	flags.IntVar(&s.seriesCount, "series", defaultSeriesCount, "metric series to generate")
	flags.BoolVar(&s.uniqueValues, "unique", false, "generate string attribute values that never repeat")
	flags.IntVar(&s.resourceAttributeCount, "resource-attributes", 0, "attributes of each generated resource (default: 14 to 17)")
	flags.IntVar(&s.podLifetime, "churn", 0, "replace each generated metric series after this many points (default: never)")
	flags.BoolVar(&s.useGzip, "gzip", false, "compress the requests, as the SDKs do; requires -transport http")
	flags.IntVar(&s.itemsPerSecond, "rate", 0, "items to send per second (default: as many as are accepted)")
	flags.Uint64Var(&s.seed, "seed", 1, "seed of the generated data and of replayed ids")
}

func (s scenario) validate() error {
	switch {
	case s.signal != "" && !slices.Contains(signals, s.signal):
		return fmt.Errorf("-signal %q: expected traces, metrics or logs", s.signal)
	case s.transport != "http" && s.transport != "grpc":
		return fmt.Errorf("-transport %q: expected http or grpc", s.transport)
	case s.queue != "memory" && s.queue != "disk":
		return fmt.Errorf("-queue %q: expected memory or disk", s.queue)
	case min(s.itemCount, s.requestSize, s.resourceAttributeCount, s.podLifetime, s.itemsPerSecond) < 0:
		return errors.New("-items, -request, -resource-attributes, -churn and -rate must not be negative")
	case s.useGzip && s.transport != "http":
		return errors.New("-gzip requires -transport http")
	case min(s.batchSize, s.senderCount, s.seriesCount) < 1:
		return errors.New("-batch, -senders and -series must be positive")
	case s.queueBatchCount < 2:
		return errors.New("-queue-batches must be at least 2")
	case s.file != "" && (s.uniqueValues || s.seriesCount != defaultSeriesCount || s.resourceAttributeCount > 0 || s.podLifetime > 0):
		return errors.New("-unique, -series, -resource-attributes and -churn apply only to generated data, not to files")
	}
	return nil
}

func (s scenario) hasSmallRequests() bool { return s.requestSize > 0 && s.requestSize < 100 }

// computeItemCount returns itemCount, or by default a count that takes the slowest variant a few seconds.
func (s scenario) computeItemCount() int {
	hasSmallRequests := s.hasSmallRequests()
	switch {
	case s.itemCount > 0:
		return s.itemCount
	case hasSmallRequests && s.useDefaults: // with its defaults, contrib runs one insert per request
		return 40_000
	case s.signal == otlptest.Metrics && hasSmallRequests:
		return max(240_000, s.seriesCount)
	case s.signal == otlptest.Metrics:
		return max(1_920_000, 2*s.seriesCount)
	case hasSmallRequests:
		return 240_000
	}
	return 960_000
}

func (s scenario) describeData() string {
	switch {
	case s.file != "":
		return filepath.Join(filepath.Base(filepath.Dir(s.file)), filepath.Base(s.file))
	case s.uniqueValues:
		return "unique values"
	case s.signal == otlptest.Metrics:
		return fmt.Sprintf("%d series", s.seriesCount)
	}
	return "repeated values"
}

func (s scenario) String() string {
	request, settings := "requests as in the file", fmt.Sprintf("%s queue, batches of %d", s.queue, s.batchSize)
	if size := s.computeRequestSize(); size > 0 {
		request = fmt.Sprintf("requests of %d", size)
	}
	if s.useDefaults {
		settings = "default settings"
	}
	if s.useClickHouseHTTP {
		settings += ", ClickHouse over HTTP"
	}
	if s.resourceAttributeCount > 0 {
		request += fmt.Sprintf(", %d resource attributes", s.resourceAttributeCount)
	}
	if s.podLifetime > 0 {
		request += fmt.Sprintf(", %d points per series", s.podLifetime)
	}
	if s.useGzip {
		request += ", gzip"
	}
	if s.itemsPerSecond > 0 {
		request += fmt.Sprintf(", %d items per second", s.itemsPerSecond)
	}
	return strings.Join([]string{string(s.signal), s.describeData(), s.transport, request, settings}, ", ")
}

// computeRequestSize returns 0 if a file's requests are sent without regrouping.
func (s scenario) computeRequestSize() int {
	if s.requestSize == 0 && s.file == "" {
		return defaultRequestSize
	}
	return s.requestSize
}
