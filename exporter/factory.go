package exporter

import (
	"context"

	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/exporter/internal/metadata"
	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/schema"
)

// NewFactory returns the factory of the typehouse exporter.
func NewFactory() exporter.Factory {
	r := &registry{}
	return exporter.NewFactory(metadata.Type, createDefaultConfig,
		exporter.WithTraces(r.createTraces, metadata.TracesStability),
		exporter.WithMetrics(r.createMetrics, metadata.MetricsStability),
		exporter.WithLogs(r.createLogs, metadata.LogsStability))
}

func (r *registry) createTraces(_ context.Context, settings exporter.Settings, config component.Config) (exporter.Traces, error) {
	e, err := r.newExporter(settings, config.(*Config), pipeline.SignalTraces, schema.Spans)
	return struct {
		*signalExporter
		consumer.ConsumeTracesFunc
	}{e, newConsumeFunc(e, encode.Traces)}, err
}

func (r *registry) createMetrics(_ context.Context, settings exporter.Settings, config component.Config) (exporter.Metrics, error) {
	e, err := r.newExporter(settings, config.(*Config), pipeline.SignalMetrics, append([]*schema.Table{schema.Series}, schema.PointTables...)...)
	return struct {
		*signalExporter
		consumer.ConsumeMetricsFunc
	}{e, newConsumeFunc(e, encode.Metrics)}, err
}

func (r *registry) createLogs(_ context.Context, settings exporter.Settings, config component.Config) (exporter.Logs, error) {
	e, err := r.newExporter(settings, config.(*Config), pipeline.SignalLogs, schema.Logs)
	return struct {
		*signalExporter
		consumer.ConsumeLogsFunc
	}{e, newConsumeFunc(e, encode.Logs)}, err
}
