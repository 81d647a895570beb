package replicator

import (
	"context"
	"sync/atomic"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/extension/replicator/internal/metadata"
	"github.com/typehouse/typehouse/internal/replicator"
	"github.com/typehouse/typehouse/internal/replicator/state"
)

// observedPoller adds logs and metrics to a Poller.
type observedPoller struct {
	*replicator.Poller
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder
	labels    metric.MeasurementOption
	// lastSuccessStart is the start of the last successful poll, and initially the creation time.
	lastSuccessStart atomic.Pointer[time.Time]
	// isCaughtUp is set if the last poll succeeded.
	isCaughtUp bool
}

func newObservedPoller(poller *replicator.Poller, logger *zap.Logger, telemetry *metadata.TelemetryBuilder) *observedPoller {
	p := &observedPoller{
		Poller:    poller,
		logger:    logger.With(zap.String("source", poller.Source), zap.Stringer("table", poller.Table)).WithOptions(zap.AddStacktrace(zap.DPanicLevel)),
		telemetry: telemetry,
		labels:    metric.WithAttributes(attribute.String("source", poller.Source), attribute.Stringer("table", poller.Table)),
	}
	p.lastSuccessStart.Store(new(time.Now()))
	poller.OnCommit = p.recordCommit
	poller.OnRescan = func(reason string) {
		p.logger.Warn("Scanning the DynamoDB table again", zap.String("cause", reason))
	}
	// Export the counters at 0, so that rate() includes their first increment.
	telemetry.ReplicatorRows.Add(context.Background(), 0, p.labels)
	telemetry.ReplicatorFailedPolls.Add(context.Background(), 0, p.labels)
	return p
}

func (p *observedPoller) lag() time.Duration { return time.Since(*p.lastSuccessStart.Load()) }

func (p *observedPoller) recordCommit(rowCount uint64, failures []state.Failure) {
	p.telemetry.ReplicatorRows.Add(context.Background(), int64(rowCount), p.labels)
	for _, f := range failures {
		p.telemetry.ReplicatorFailures.Add(context.Background(), 1, p.labels, metric.WithAttributes(attribute.String("state", f.State)))
		p.logger.Warn("Recorded a failure in replicator_errors", zap.String("key", f.Key), zap.String("state", f.State), zap.String("cause", f.Cause))
	}
}

func (p *observedPoller) recordPoll(start time.Time, err error) {
	if err != nil {
		p.isCaughtUp = false
		p.telemetry.ReplicatorFailedPolls.Add(context.Background(), 1, p.labels)
		p.logger.Error("A poll failed and will be retried", zap.Error(err))
		return
	}
	p.lastSuccessStart.Store(&start)
	if !p.isCaughtUp {
		p.isCaughtUp = true
		p.logger.Info("Caught up", zap.Duration("duration", time.Since(start)))
	}
}
