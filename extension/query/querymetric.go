package query

import (
	"cmp"
	"context"
	"fmt"
	"net/http"

	"go.opentelemetry.io/collector/component"
	"go.uber.org/zap"
	"golang.org/x/sync/semaphore"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/query/querymetric"
)

// QueryMetricsConfig configures the query metrics service.
type QueryMetricsConfig struct {
	// RecordReads records a query metric for each read API and Jaeger request. The default is true.
	RecordReads bool `mapstructure:"record_reads"`
	// RetentionDays is measured from the arrival of a query's first update. The
	// default, 0, disables expiry.
	RetentionDays int `mapstructure:"retention_days"`
	// ReadRetentionDays is the retention of the recorded reads. 0 disables expiry. If it is
	// nil, RetentionDays applies, or defaultReadRetentionDays if that is 0.
	ReadRetentionDays *int `mapstructure:"read_retention_days"`
	// CreateSchema creates the table on first use. The default is true.
	CreateSchema bool `mapstructure:"create_schema"`
}

const (
	maxQueryMetricRetentionDays = 36500
	// defaultReadRetentionDays is finite because search parameters can contain personal data.
	defaultReadRetentionDays = 30
)

func (c *QueryMetricsConfig) resolveReadRetentionDays() int {
	if c.ReadRetentionDays != nil {
		return *c.ReadRetentionDays
	}
	return cmp.Or(c.RetentionDays, defaultReadRetentionDays)
}

func defaultQueryMetricsConfig() QueryMetricsConfig {
	return QueryMetricsConfig{RecordReads: true, CreateSchema: true}
}

// Validate checks that the retentions are in range.
func (c *QueryMetricsConfig) Validate() error {
	if c.RetentionDays < 0 || c.RetentionDays > maxQueryMetricRetentionDays {
		return fmt.Errorf("retention_days: %d is not between 0 and %d", c.RetentionDays, maxQueryMetricRetentionDays)
	}
	if days := c.resolveReadRetentionDays(); days < 0 || days > maxQueryMetricRetentionDays {
		return fmt.Errorf("read_retention_days: %d is not between 0 and %d", days, maxQueryMetricRetentionDays)
	}
	return nil
}

// maxConcurrentMetricReads reserves half of the store's connections for inserts.
const maxConcurrentMetricReads = 16

type queryMetrics struct {
	config        *Config
	logger        *zap.Logger
	readSemaphore *semaphore.Weighted
	store         *querymetric.Store
}

func newQueryMetrics(config *Config, telemetry component.TelemetrySettings) *queryMetrics {
	return &queryMetrics{config: config, logger: telemetry.Logger, readSemaphore: semaphore.NewWeighted(maxConcurrentMetricReads)}
}

// start opens the store and registers the /querymetric/v1/ routes. Call it before the
// server listens. The store has a separate connection pool, so it cannot starve the read API.
func (q *queryMetrics) start(target chclient.Target, mux *http.ServeMux) (err error) {
	q.store, err = querymetric.Open(target, querymetric.Options{
		RetentionDays: uint16(q.config.QueryMetrics.RetentionDays), CreateSchema: q.config.QueryMetrics.CreateSchema, Logger: q.logger,
		RecordRetentionDays: uint16(q.config.QueryMetrics.resolveReadRetentionDays()),
	})
	for pattern, handler := range q.routes() {
		mux.HandleFunc(pattern, handler)
	}
	return err
}

// stop closes the store. Call it after the servers have stopped. It is safe without a prior start.
func (q *queryMetrics) stop(ctx context.Context) error {
	if q.store == nil {
		return nil
	}
	return q.store.Close(ctx)
}
