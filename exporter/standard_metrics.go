package exporter

import (
	"context"
	"errors"

	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/otel/metric"

	"github.com/typehouse/typehouse/internal/ingest/queue"
)

// standardMetrics are the metrics that every Collector exporter has, under their
// usual names and units. exporterhelper records them only for its own queue.
type standardMetrics struct {
	meter                           metric.Meter
	sent, sendFailed, enqueueFailed metric.Int64Counter
	queueGauges                     metric.Registration
}

var itemNames = map[pipeline.Signal]struct{ suffix, unit string }{
	pipeline.SignalTraces:  {"spans", "{span}"},
	pipeline.SignalMetrics: {"metric_points", "{datapoint}"},
	pipeline.SignalLogs:    {"log_records", "{record}"},
}

func newStandardMetrics(meter metric.Meter, signal pipeline.Signal) (*standardMetrics, error) {
	var errs []error
	newCounter := func(name, description string) metric.Int64Counter {
		items := itemNames[signal]
		counter, err := meter.Int64Counter("otelcol_exporter_"+name+"_"+items.suffix, metric.WithUnit(items.unit), metric.WithDescription(description))
		errs = append(errs, err)
		return counter
	}
	m := &standardMetrics{
		meter:         meter,
		sent:          newCounter("sent", "Items that were sent to the destination."),
		sendFailed:    newCounter("send_failed", "Items whose last attempt to be sent failed."),
		enqueueFailed: newCounter("enqueue_failed", "Items that the queue did not accept."),
	}
	return m, errors.Join(errs...)
}

func (m *standardMetrics) observeQueue(q *queue.Queue, labels metric.ObserveOption) error {
	size, sizeErr := m.meter.Int64ObservableGauge("otelcol_exporter_queue_size",
		metric.WithUnit("{batch}"), metric.WithDescription("Size of the queue, in the unit of its sizer."))
	capacity, capacityErr := m.meter.Int64ObservableGauge("otelcol_exporter_queue_capacity",
		metric.WithUnit("{batch}"), metric.WithDescription("Capacity of the queue, in the unit of its sizer."))
	var err error
	m.queueGauges, err = m.meter.RegisterCallback(func(_ context.Context, observer metric.Observer) error {
		stats := q.Stats()
		observer.ObserveInt64(size, int64(stats.Size), labels)
		observer.ObserveInt64(capacity, int64(stats.Capacity), labels)
		return nil
	}, size, capacity)
	return errors.Join(sizeErr, capacityErr, err)
}

func (m *standardMetrics) close() error {
	if m.queueGauges == nil {
		return nil
	}
	return m.queueGauges.Unregister()
}
