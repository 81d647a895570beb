package writer

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/schema"
)

// A point whose series is cached is invisible if the series table has been
// truncated since. Such batches are therefore kept until a query has found the
// cache's samples on the server. If it does not, their series are written again.

// maxUnverifiedBytes is the size of the kept batches at which they are verified without waiting for Maintain.
const maxUnverifiedBytes = 8 << 20

// trackCachedSeries is called when the points of the delivery have been sent.
func (s session) trackCachedSeries(ctx context.Context) {
	plan := s.delivery.series
	if plan.hasHits && plan.cache.addUnverified(cachedBatch{s.delivery.requests, plan.epoch}) >= maxUnverifiedBytes {
		s.verifyCachedSeries(ctx, s.host, s.tables)
	}
}

func (w *Writer) verifyCachedSeries(ctx context.Context, h *host, tables *tableStatus) {
	batches, byteCount := h.series.takeUnverified()
	if len(batches) == 0 {
		return
	}
	s := session{Writer: w, host: h, tables: tables}
	err := s.resetStaleCache(ctx)
	for _, b := range batches {
		if err == nil && b.epoch != h.series.getEpoch() {
			s.delivery = &Delivery{requests: b.requests}
			err = s.rewriteSeries(ctx)
		}
	}
	if err != nil {
		w.Logger.Debug("Cannot verify the cached series.", zap.Error(err))
		// Above the limit the batches are released, and their series are rewritten when the cache entries expire.
		if byteCount < maxUnverifiedBytes {
			h.series.addUnverified(batches...)
		}
	}
}

func (s session) rewriteSeries(ctx context.Context) error {
	s.planSeries()
	for day := range s.delivery.series.pending {
		if err := s.sendSeriesOfDay(ctx, day); err != nil {
			return err
		}
	}
	return nil
}

func (s session) resetStaleCache(ctx context.Context) error {
	isStale, err := s.isCacheStale(ctx)
	if err == nil && isStale {
		s.Logger.Info("Cached series are missing from metric_series, and are written again.")
		s.host.series.reset()
	}
	return err
}

func (s session) isCacheStale(ctx context.Context) (bool, error) {
	if isDeleted, err := s.detectDeletion(ctx); isDeleted || err != nil {
		return isDeleted, err
	}
	samples, minRowCount := s.host.series.getSamples()
	if len(samples) > 0 && !s.tables.lacksSelect.Load() {
		foundCount, err := s.queryUInt32(ctx, buildSampleQuery(s.Layout, samples))
		if err == nil || FindCause(err) != Access {
			return int(foundCount) < len(samples), err
		}
		s.tables.lacksSelect.Store(true)
	}
	// A user who may only insert can still read a table's row count, which is NULL for a Distributed table.
	isStale, err := s.queryUInt32(ctx, fmt.Sprintf("SELECT toUInt32(countIf(total_rows < %d)) FROM system.tables WHERE database = %s AND name = %s",
		minRowCount, schema.QuoteLiteral(s.Layout.Database), schema.QuoteLiteral(schema.Series.Name)))
	return isStale > 0, err
}

func buildSampleQuery(layout schema.Layout, samples []seriesSample) string {
	keys, ids := make([]string, len(samples)), make([]string, len(samples))
	for i, sample := range samples {
		day := time.Unix(0, 0).UTC().AddDate(0, 0, sample.day).Format(time.DateOnly)
		keys[i] = fmt.Sprintf("(%s, %s, %d, toDate32('%s'))", schema.QuoteLiteral(sample.tenant), schema.QuoteLiteral(sample.metricName), sample.id, day)
		ids[i] = strconv.FormatUint(sample.id, 10)
	}
	query := fmt.Sprintf("SELECT toUInt32(uniqExact(series_id, day)) FROM %s WHERE (tenant, metric_name, series_id, day) IN (%s)",
		layout.QualifiedName(schema.Series.Name), strings.Join(keys, ", "))
	if layout.Cluster != "" {
		// Each shard is asked only for the ids that it receives now, so a change of the shards makes the cache stale.
		query += " AND series_id IN (" + strings.Join(ids, ", ") + ") SETTINGS optimize_skip_unused_shards = 1, optimize_skip_unused_shards_rewrite_in = 1"
	}
	return query
}
