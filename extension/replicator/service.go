package replicator

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/otel/metric"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/extension/replicator/internal/metadata"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/staging"
)

const (
	initialRetryDelay = time.Second
	// maxConcurrentTables stays within the connection pool's size, and limits the load on the server.
	maxConcurrentTables = 16
)

type service struct {
	config    *Config
	logger    *zap.Logger
	telemetry *metadata.TelemetryBuilder

	client    *db.Client
	cancel    context.CancelFunc
	semaphore chan struct{}
	pollLoops sync.WaitGroup
}

// Start succeeds even if ClickHouse or AWS is unavailable.
func (s *service) Start(ctx context.Context, _ component.Host) error {
	pollers, err := s.config.NewPollers(ctx)
	if err != nil {
		return err
	}
	var lifetime context.Context
	lifetime, s.cancel = context.WithCancel(context.Background())
	if s.client, err = db.Dial(lifetime, &s.config.ClickHouse); err != nil {
		return err
	}
	s.semaphore = make(chan struct{}, maxConcurrentTables)
	// A table commits one batch at a time, so its sources are polled sequentially.
	byTable := map[db.TableName][]*observedPoller{}
	for _, poller := range pollers {
		byTable[poller.Table] = append(byTable[poller.Table], newObservedPoller(poller, s.logger, s.telemetry))
	}
	for _, pollers := range byTable {
		s.pollLoops.Go(func() { s.runPollLoop(lifetime, pollers) })
	}
	return s.telemetry.RegisterReplicatorLagCallback(func(_ context.Context, observer metric.Float64Observer) error {
		for _, pollers := range byTable {
			for _, poller := range pollers {
				observer.Observe(poller.lag().Seconds(), poller.labels)
			}
		}
		return nil
	})
}

// newRetryBackOff returns delays that are uniformly random between half of a limit
// and the limit. The limit starts at initialRetryDelay and doubles up to
// pollInterval. The jitter keeps two replicators from repeatedly conflicting.
func newRetryBackOff(pollInterval time.Duration) *backoff.ExponentialBackOff {
	// The library's intervals are the midpoints: 3/4 of the limit, plus or minus a third.
	return &backoff.ExponentialBackOff{
		InitialInterval: initialRetryDelay / 4 * 3, MaxInterval: pollInterval / 4 * 3,
		Multiplier: 2, RandomizationFactor: 1.0 / 3,
	}
}

// runPollLoop polls the sources of one table until ctx is cancelled.
func (s *service) runPollLoop(ctx context.Context, pollers []*observedPoller) {
	retryDelays := newRetryBackOff(s.config.PollInterval)
	for {
		delay := s.config.PollInterval
		if s.pollAll(ctx, pollers) {
			retryDelays.Reset()
		} else {
			delay = retryDelays.NextBackOff()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(delay):
		}
	}
}

func (s *service) pollAll(ctx context.Context, pollers []*observedPoller) (allSucceeded bool) {
	s.semaphore <- struct{}{}
	defer func() { <-s.semaphore }()
	allSucceeded = true
	for _, poller := range pollers {
		start := time.Now()
		err := poller.Poll(ctx, s.client)
		if ctx.Err() == nil && !errors.Is(err, staging.ErrBusy) {
			poller.recordPoll(start, err)
		}
		allSucceeded = allSucceeded && err == nil
	}
	return allSucceeded
}

// Shutdown cancels any uncommitted batch. Its input is loaded again after the next start.
func (s *service) Shutdown(context.Context) error {
	if s.cancel != nil {
		s.cancel()
	}
	s.pollLoops.Wait()
	s.telemetry.Shutdown()
	if s.client == nil {
		return nil
	}
	return s.client.Close()
}
