package writer

import (
	"context"
	"slices"
	"time"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// seriesPlan is the series of a batch that one host's cache lacked.
type seriesPlan struct {
	cache *seriesCache
	epoch int
	// pending is by day, so that a block of points waits only for its own series.
	pending map[int][]*pendingBlock
	hasHits bool

	// rejected has the series that the server does not accept. Their points are dropped.
	rejected         map[seriesRef]bool
	rejectionExample string
	rejection        error
}

// planSeries looks up the batch's series, unless it already has in this epoch of this host's cache.
func (s session) planSeries() (missCount int, isNew bool) {
	plan, cache := &s.delivery.series, s.host.series
	if plan.cache == cache && plan.epoch == cache.getEpoch() {
		return 0, false
	}
	missing, epoch := cache.findMissing(s.delivery.requests, time.Now())
	*plan = seriesPlan{cache: cache, epoch: epoch, pending: map[int][]*pendingBlock{}, rejected: map[seriesRef]bool{}}
	for _, block := range missing {
		plan.pending[block.Day()] = append(plan.pending[block.Day()], newUncheckpointedBlock(block))
		missCount += len(block.Rows)
	}
	plan.hasHits = missCount < s.delivery.requests.ItemCount()
	return missCount, true
}

// sendSeriesOf stores the series of a block of points, so that no point is ever without its series.
func (s session) sendSeriesOf(ctx context.Context, points *pendingBlock) error {
	if missCount, isNew := s.planSeries(); isNew {
		s.Observer.SeriesLookedUp(s.delivery.requests.ItemCount()-missCount, missCount)
	}
	plan, day := &s.delivery.series, points.rows.Day()
	if err := s.sendSeriesOfDay(ctx, day); err != nil || len(plan.rejected) == 0 {
		return err
	}
	orphans, accepted := points.rows.Partition(func(_ int, row *batch.Row) bool {
		return plan.rejected[seriesRef{points.rows.SeriesID(row), day}]
	})
	if points.rows = accepted; len(orphans.Rows) > 0 {
		s.Observer.ItemsRejected(len(orphans.Rows), plan.rejectionExample, plan.rejection)
	}
	return nil
}

func (s session) sendSeriesOfDay(ctx context.Context, day int) error {
	plan := &s.delivery.series
	for len(plan.pending[day]) > 0 {
		replacement, err := s.step(ctx, plan.pending[day][0], s.completeSeries)
		if err != nil {
			return err
		}
		plan.pending[day] = slices.Replace(plan.pending[day], 0, 1, replacement...)
	}
	return nil
}

func (s session) completeSeries(series batch.Block, rejection error) {
	if rejection == nil {
		s.host.series.add(series, time.Now())
		return
	}
	plan := &s.delivery.series
	if plan.rejection == nil {
		plan.rejectionExample, plan.rejection = series.Describe(&series.Rows[0]), rejection
	}
	for i := range series.Rows {
		plan.rejected[seriesRef{series.SeriesID(&series.Rows[i]), series.Day()}] = true
	}
}
