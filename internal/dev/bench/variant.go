package main

import (
	"context"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// database is the ClickHouse database that both exporters write to.
const database = "otel"

// A variant is one of the collector builds under comparison.
type variant struct {
	name string
	// exporter is the exporter's component type.
	exporter string
	// tables lists the tables that have one row per item. It is nil for nopBaseline, which runs without a server.
	tables map[otlptest.Signal][]string
	// base, if set, is the variant whose collector this variant runs, after prepareSchema has run on the new server.
	base          *variant
	prepareSchema func(ctx context.Context, tb *testbed, h *harness, dir string) error
}

func (v *variant) withSchema(name string, prepareSchema func(context.Context, *testbed, *harness, string) error) *variant {
	return &variant{name: name, exporter: v.exporter, tables: v.tables, base: v, prepareSchema: prepareSchema}
}

func (v *variant) isTypehouse() bool { return v.exporter == typehouse.exporter }

var (
	typehouse = &variant{name: "typehouse", exporter: "typehouse", tables: map[otlptest.Signal][]string{
		otlptest.Traces:  {"spans"},
		otlptest.Logs:    {"logs"},
		otlptest.Metrics: {"metric_points", "metric_histograms", "metric_exponential_histograms", "metric_summaries"},
	}}
	contrib = &variant{name: "contrib", exporter: "clickhouse", tables: map[otlptest.Signal][]string{
		otlptest.Traces: {"otel_traces"},
		otlptest.Logs:   {"otel_logs"},
		otlptest.Metrics: {
			"otel_metrics_gauge", "otel_metrics_sum", "otel_metrics_histogram",
			"otel_metrics_exponential_histogram", "otel_metrics_summary",
		},
	}}
	// nopBaseline measures the cost of the receiver alone. Flags and reports call it "floor".
	nopBaseline = &variant{name: "floor", exporter: "nop"}

	contribV167      = contrib.withSchema("v167", createV167Schema)
	typehouseAdopted = typehouse.withSchema("adopted", adoptContribTables)

	defaultVariants = []*variant{typehouse, contrib, nopBaseline}
	allVariants     = []*variant{typehouse, contrib, nopBaseline, contribV167, typehouseAdopted}
)
