package exporter

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/ingest/encode"
)

const endpointConfig = "endpoint: localhost:9000\n"

func TestInvalidConfigIsReported(t *testing.T) {
	_, err := loadConfig(t, "database: otel")
	require.ErrorContains(t, err, "endpoint is required")
	for yaml, expectedText := range map[string]string{
		"databse: otel":                              "databse",
		"create_schema: maybe":                       "create_schema",
		"timeout: -1s":                               "timeout",
		"timeout: 5":                                 "timeout",
		"compress: snappy":                           "compress",
		"tls: {ca_flie: x}":                          "ca_flie",
		"tls: {min_version: '9'}":                    "tls",
		"retry_on_failure: {multiplier: -1}":         "multiplier",
		"sending_queue: {queue_size: 0}":             "queue_size",
		"sending_queue: {sizer: rows}":               "sizer",
		"sending_queue: {batch: {max_size: -1}}":     "max_size",
		"record_meta: {exclude: [a]}":                "exclude",
		"retention_days: -1":                         "retention_days",
		"retention_days: {logs: 70000}":              "logs: 70000",
		"retention_days: {tenants: {a: {x: 1}}}":     "x",
		"retention_days: {tenants: {a: {logs: -2}}}": "logs: -2",
		"tenant: {name: a, from_header: b}":          "tenant: name",
		"tenant: {fallback: a}":                      "tenant: fallback",
		"cold_storage: {policy: p}":                  "cold_storage",
		"insert_quorum: all":                         "insert_quorum",
		"deduplication_window: -1":                   "deduplication_window",
		"table_engine: {name: ReplacingMergeTree}":   "table_engine::name",
		"table_engine: {name: ReplicatedMergeTree, params: \"'/one/path', 'r'\"}": "{table}",
		"database_engine: {name: Replicated, params: \"'a'); DROP\"}":             "database_engine: params",
		"wal: {fsync: never}":     "interval and always",
		"wal: {directory: ~/wal}": "${env:HOME}",
		"wal: {enabled: false}\nsending_queue: {storage: file_storage}": "remove one",
		"ttl: 30d":            "ttl: \"30d\" is not a duration, whose largest unit is h: for 30 days, write `ttl: 720h`",
		"ttl: 2 Weeks":        "`ttl: 336h`",
		"retention_days: 30d": `retention_days: "30d" is not an integer: for 30 days, write 30`,
		"retention_days: {tenants: {a: {logs: 72h}}}":          `retention_days::tenants::a::logs: "72h" is not an integer: for 3 days, write 3`,
		"cold_storage: {policy: p, volume: v, after_days: 1y}": "write 365",
		"migrate_each_node: true":                              "cluster_name",
	} {
		_, err := loadConfig(t, endpointConfig+yaml)
		assert.ErrorContains(t, err, expectedText, yaml)
	}
}

func TestUnlistedStorageIsReported(t *testing.T) {
	cfg, err := loadConfig(t, endpointConfig+"sending_queue: {storage: file_storage/queue}")
	require.NoError(t, err)
	_, err = (&signalExporter{config: cfg}).openExtension(t.Context(), componenttest.NewNopHost())
	require.ErrorContains(t, err, `"file_storage/queue" is not in service::extensions`)
}

func TestDefaultRetriesAreUnlimited(t *testing.T) {
	cfg, err := loadConfig(t, endpointConfig)
	require.NoError(t, err)
	assert.True(t, cfg.Retry.Enabled)
	assert.Zero(t, cfg.Retry.MaxElapsedTime)
	assert.Equal(t, time.Second, cfg.Queue.Get().Batch.Get().FlushTimeout)
}

func TestQueueKeysKeepTheOtherDefaults(t *testing.T) {
	for yaml, expected := range map[string]string{
		"{}":                      "268435456 bytes, 50000 items",
		"{storage: file_storage}": "268435456 bytes, 50000 items",
		"{queue_size: 500}":       "500 requests, 50000 items",
		"{sizer: requests, batch: {min_size: 10}}": "1000 requests, 10 items",
		"{sizer: items}":                                  "1000000 items, 50000 items",
		"{sizer: items, queue_size: 4000}":                "4000 items, 1000 items",
		"{sizer: bytes, batch: {flush_timeout: 5s}}":      "268435456 bytes, 50000 items",
		"{sizer: bytes, batch: {min_size: 1000}}":         "268435456 bytes, 1000 bytes",
		"{batch: {sizer: bytes}}":                         "268435456 bytes, 16777216 bytes",
		"{batch: {max_size: 100}}":                        "268435456 bytes, 100 items",
		"{block_on_overflow: true, batch: {max_size: 0}}": "268435456 bytes, 50000 items",
	} {
		cfg, err := loadConfig(t, endpointConfig+"sending_queue: "+yaml)
		require.NoError(t, err, yaml)
		queue := cfg.Queue.Get()
		batch := queue.Batch.Get()
		assert.Equal(t, expected, fmt.Sprintf("%d %s, %d %s", queue.QueueSize, &queue.Sizer, batch.MinSize, &batch.Sizer), yaml)
	}
}

func TestRetentionOverridesOnlyWhatATenantSets(t *testing.T) {
	cfg, err := loadConfig(t, endpointConfig+"retention_days: {traces: 7, metrics: 30, tenants: {acme: {traces: 0, rollup: 400}}}")
	require.NoError(t, err)
	assert.Equal(t, encode.Owner{Tenant: "other", RetentionDays: 7}, cfg.Retention.Owner(pipeline.SignalTraces, "other"))
	assert.Equal(t, encode.Owner{Tenant: "acme"}, cfg.Retention.Owner(pipeline.SignalTraces, "acme"))
	assert.Equal(t, encode.Owner{Tenant: "acme", RetentionDays: 30, RollupDays: 400}, cfg.Retention.Owner(pipeline.SignalMetrics, "acme"))
	assert.True(t, cfg.Layout().Rollup)

	t.Setenv("DAYS", "14")
	cfg, err = loadConfig(t, endpointConfig+"retention_days: ${env:DAYS}\ntenant: ${env:DAYS}x")
	require.NoError(t, err)
	assert.Equal(t, encode.Owner{RetentionDays: 14}, cfg.Retention.Owner(pipeline.SignalLogs, ""))
	assert.Equal(t, "14x", cfg.Tenant.Name)
	assert.False(t, cfg.Layout().Rollup)
}

// A secret from the environment that YAML would read as a number is still text.
func TestNumericPasswordFromTheEnvironment(t *testing.T) {
	t.Setenv("SECRET", "0123")
	cfg, err := loadConfig(t, endpointConfig+"password: ${env:SECRET}\nrecord_meta: false")
	require.NoError(t, err)
	assert.Equal(t, "0123", string(cfg.Password))
}
