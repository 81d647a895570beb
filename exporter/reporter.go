package exporter

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/pipeline"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/typehouse/typehouse/exporter/internal/metadata"
	"github.com/typehouse/typehouse/internal/ingest"
	"github.com/typehouse/typehouse/internal/ingest/queue"
	"github.com/typehouse/typehouse/internal/ingest/writer"
)

// logInterval is the minimum time between two log lines with the same message.
const logInterval = 30 * time.Second

// reporter turns the write path's events into metrics, log lines and component status.
type reporter struct {
	metrics  *metadata.TelemetryBuilder
	standard *standardMetrics
	// exporterID is a label of every metric. signalLabels adds data_type.
	exporterID   attribute.KeyValue
	signalLabels metric.MeasurementOption

	logger *zap.Logger
	// sampledLogger logs each message at most once each logInterval.
	sampledLogger *zap.Logger
	warnings      *sync.Map
	drops         dropLogger
	status        statusReporter
	// loggedFailure is set when the latest line about writes was a warning.
	loggedFailure atomic.Bool

	lastInsertUnixNano atomic.Int64
	// progress receives a value when an INSERT succeeds.
	progress chan struct{}
}

var (
	_ writer.Observer = (*reporter)(nil)
	_ ingest.Observer = (*reporter)(nil)
)

func newReporter(settings exporter.Settings, signal pipeline.Signal, warnings *sync.Map) (*reporter, error) {
	metrics, metricsErr := metadata.NewTelemetryBuilder(settings.TelemetrySettings)
	standard, standardErr := newStandardMetrics(metadata.Meter(settings.TelemetrySettings), signal)
	logger := settings.Logger.WithOptions(zap.AddStacktrace(zap.DPanicLevel))
	r := &reporter{
		metrics: metrics, standard: standard, exporterID: attribute.String("exporter", settings.ID.String()),
		logger: logger,
		sampledLogger: logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
			return zapcore.NewSamplerWithOptions(core, logInterval, 1, 0)
		})),
		warnings: warnings,
		drops:    dropLogger{logger: logger, summaries: map[string]*dropSummary{}},
		progress: make(chan struct{}, 1),
	}
	r.signalLabels = r.withLabel("data_type", signal.String())
	return r, errors.Join(metricsErr, standardErr)
}

func (r *reporter) withLabel(key, value string) metric.MeasurementOption {
	return metric.WithAttributes(r.exporterID, attribute.String(key, value))
}

// observeQueue registers the gauges. The standard ones exist only if sending_queue is enabled.
func (r *reporter) observeQueue(q *queue.Queue, isQueueEnabled bool) error {
	observeSeconds := func(read func() time.Duration) metric.Float64Callback {
		return func(_ context.Context, observer metric.Float64Observer) error {
			observer.Observe(read().Seconds(), r.signalLabels)
			return nil
		}
	}
	errs := []error{
		r.metrics.RegisterTypehouseQueueOldestItemAgeCallback(observeSeconds(func() time.Duration { return q.Stats().OldestAge })),
		r.metrics.RegisterTypehouseLastInsertTimeCallback(observeSeconds(func() time.Duration { return time.Duration(r.lastInsertUnixNano.Load()) })),
	}
	if isQueueEnabled {
		errs = append(errs, r.standard.observeQueue(q, r.signalLabels))
	}
	return errors.Join(errs...)
}

func (r *reporter) close() error {
	r.drops.close()
	r.metrics.Shutdown()
	return r.standard.close()
}

// WarnOnce logs message once for all signals of the exporter.
func (r *reporter) WarnOnce(message string) { r.warnOnceWith(message, nil) }

func (r *reporter) warnOnceWith(message string, err error) {
	if _, wasLogged := r.warnings.LoadOrStore(message, true); !wasLogged {
		r.logger.Warn(message, zap.Error(err))
	}
}

func (r *reporter) enqueueFinished(itemCount int, err error) {
	isStorageError := errors.Is(err, queue.ErrStorage)
	if err == nil || isStorageError {
		r.status.set(enqueueErrors, err)
	}
	if isStorageError || errors.Is(err, exporterhelper.ErrQueueIsFull) {
		r.standard.enqueueFailed.Add(context.Background(), int64(itemCount), metric.WithAttributes(r.exporterID))
		r.sampledLogger.Warn("Refused a request with a retryable error.", zap.Error(err), zap.Int("rejected_items", itemCount))
	}
}

func (r *reporter) itemsDropped(cause string, itemCount int, example string) {
	r.metrics.TypehouseDroppedItems.Add(context.Background(), int64(itemCount), r.withLabel("cause", cause))
	r.drops.add(cause, itemCount, example)
}

func (r *reporter) RowsInserted(table string, rowCount, byteCount int, duration time.Duration) {
	ctx, labels := context.Background(), r.withLabel("table", table)
	r.metrics.TypehouseInsertedRows.Add(ctx, int64(rowCount), labels)
	r.metrics.TypehouseInsertedBytes.Add(ctx, int64(byteCount), labels)
	r.metrics.TypehouseInsertDuration.Record(ctx, duration.Seconds(), labels)
	r.lastInsertUnixNano.Store(time.Now().UnixNano())
	select {
	case r.progress <- struct{}{}:
	default:
	}
}

func (r *reporter) ItemsRejected(itemCount int, example string, err error) {
	r.itemsDropped(causeRefused, itemCount, fmt.Sprintf("%s: %.500s", example, err))
}

func (r *reporter) ItemsResent(itemCount int, reason string) {
	r.metrics.TypehousePossibleDuplicates.Add(context.Background(), int64(itemCount), r.signalLabels)
	r.sampledLogger.Warn("Sending items again that may already be stored.", zap.Int("items", itemCount), zap.String("reason", reason))
}

func (r *reporter) ItemsDiscarded(itemCount int, err error) {
	r.itemsDropped(causeGaveUp, itemCount, err.Error())
}

func (r *reporter) SeriesLookedUp(hits, misses int) {
	r.metrics.TypehouseSeriesCacheLookups.Add(context.Background(), int64(hits), r.withLabel("result", "hit"))
	r.metrics.TypehouseSeriesCacheLookups.Add(context.Background(), int64(misses), r.withLabel("result", "miss"))
}

func (r *reporter) BatchFinished(sentItems, failedItems int) {
	labels := metric.WithAttributes(r.exporterID)
	r.standard.sent.Add(context.Background(), int64(sentItems), labels)
	if failedItems > 0 {
		r.standard.sendFailed.Add(context.Background(), int64(failedItems), labels)
	}
}

func (r *reporter) Retrying(err error) {
	cause := string(writer.FindCause(err))
	r.metrics.TypehouseRetries.Add(context.Background(), 1, r.withLabel("cause", cause))
	if entry := r.sampledLogger.Check(zap.WarnLevel, "Cannot write to ClickHouse ("+cause+"). The data stays in the queue and is retried."); entry != nil {
		r.loggedFailure.Store(true)
		entry.Write(zap.String("error", err.Error()))
	}
}

func (r *reporter) WriteStatusChanged(err error) {
	if r.status.set(writeErrors, err); err == nil && r.loggedFailure.CompareAndSwap(true, false) {
		r.logger.Info("Writing to ClickHouse again.")
	}
}

func (r *reporter) MigrationFinished(err error) {
	if r.status.set(migrationErrors, err); err != nil {
		r.sampledLogger.Error("A schema migration failed and will be retried. Tables that accept writes still receive them.", zap.String("error", err.Error()))
	}
}

func (r *reporter) DamageFound(location string, damage queue.Damage) {
	r.metrics.TypehouseQueueCorruptRecords.Add(context.Background(), int64(damage.CorruptRecords), r.signalLabels)
	r.logger.Error("A write-ahead log segment is damaged. Its intact records are sent.", zap.String("file", location),
		zap.Int("corrupt_records", damage.CorruptRecords+damage.UnreadableRequests), zap.Int("lost_items", damage.LostItems))
	if damage.LostItems > 0 {
		r.itemsDropped(causeCorrupt, damage.LostItems, location)
	}
	if damage.UnreadableRequests > 0 {
		r.itemsDropped(causeUnreadable, damage.UnreadableRequests, location)
	}
}

func (r *reporter) StorageFailed(err error) {
	r.sampledLogger.Error("A write-ahead log operation failed and will be retried.", zap.Error(err))
}

// backlogUnreadable reports queued data that this process cannot send.
func (r *reporter) backlogUnreadable(err error) {
	if errors.Is(err, queue.ErrStorageCorrupt) {
		r.metrics.TypehouseQueueCorruptRecords.Add(context.Background(), 1, r.signalLabels)
	}
	r.status.set(backlogErrors, err)
	r.logger.Error("Cannot read data that an earlier run queued. It is left unchanged. Repair or remove it, and restart the collector.", zap.Error(err))
}
