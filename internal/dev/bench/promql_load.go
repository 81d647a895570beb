package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pmetric"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

const instancesPerRequest = 100

// loadSamples writes the same samples to the collector at otlpAddr and to reference, in time order.
func (b *promqlBenchmark) loadSamples(ctx context.Context, otlpAddr string, reference *referenceServer) error {
	type batch struct {
		metrics   pmetric.Metrics
		instances []*generatedInstance
	}
	var batches []*batch
	for index := range b.seriesCount / seriesPerInstance {
		if index%instancesPerRequest == 0 {
			batches = append(batches, &batch{metrics: pmetric.NewMetrics()})
		}
		last := batches[len(batches)-1]
		last.instances = append(last.instances, newGeneratedInstance(index, last.metrics.ResourceMetrics().AppendEmpty()))
	}
	sender := otlptest.NewHTTPSender(otlpAddr)
	defer sender.Close()
	group, sendCtx := errgroup.WithContext(ctx)
	group.SetLimit(2)
	dataStart := readDataEnd.Add(-b.dataDuration())
	for step := 0; step < b.stepCount() && sendCtx.Err() == nil; step++ {
		if step%500 == 0 {
			logProgress("Sent %d of %d points.", step*b.seriesCount, b.pointCount)
		}
		appender := reference.db.Appender(ctx)
		for _, batch := range batches {
			for _, instance := range batch.instances {
				if err := instance.advance(dataStart.Add(time.Duration(step)*exportInterval), appender); err != nil {
					_ = appender.Rollback()
					return err
				}
			}
			request := otlptest.MetricsRequest(batch.metrics)
			group.Go(func() error {
				ctx, cancel := context.WithTimeout(sendCtx, stallTimeout)
				defer cancel()
				return sender.SendWithRetry(ctx, request)
			})
		}
		if err := appender.Commit(); err != nil {
			return err
		}
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return reference.db.Compact(ctx)
}

// waitForPoints blocks until server has exactly expectedCount metric points.
func waitForPoints(ctx context.Context, server *devserver.Server, expectedCount int) error {
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	for {
		storedCount, err := countRows(ctx, server, database, schema.PointTables...)
		if err == nil && storedCount == expectedCount {
			return nil
		}
		if waitErr := waitPollInterval(ctx); waitErr != nil {
			return fmt.Errorf("%d points are stored, expected %d: %w", storedCount, expectedCount, errors.Join(err, waitErr))
		}
	}
}
