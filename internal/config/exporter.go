// Package config has the exporter's configuration, which the command reads too.
package config

import (
	"errors"
	"fmt"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/exporter/exporterhelper"

	"github.com/typehouse/typehouse/internal/chclient"
)

// Connection holds the keys endpoint, database, username, password, tls,
// compress and connection_params.
type Connection = chclient.Config

// Exporter configures the exporter. Only the endpoint is required.
type Exporter struct {
	Connection `mapstructure:",squash"`
	Storage    `mapstructure:",squash"`
	Contrib    `mapstructure:",squash"`

	// CreateSchema runs additive schema migrations at startup. Default true.
	CreateSchema bool `mapstructure:"create_schema"`
	// Timeout is the initial timeout of each INSERT; it doubles after one times
	// out. Default 10s; 0 is unlimited.
	Timeout time.Duration `mapstructure:"timeout"`
	// InsertQuorum is the number of replicas that must store a block, or "auto" for a majority. By default one does.
	InsertQuorum string `mapstructure:"insert_quorum"`
	// Retry backs off from 1s to 10s, by default without a limit on the elapsed time.
	Retry configretry.BackOffConfig `mapstructure:"retry_on_failure"`
	// Queue holds 256 MiB by default, and flushes within 1s.
	Queue configoptional.Optional[exporterhelper.QueueBatchConfig] `mapstructure:"sending_queue"`
	// WAL makes the queue durable, and is on by default.
	WAL WALConfig `mapstructure:"wal"`

	RecordMeta RecordMetaConfig `mapstructure:"record_meta"`
	Retention  RetentionConfig  `mapstructure:"retention_days"`
	Tenant     TenantConfig     `mapstructure:"tenant"`
}

// NewDefaultRetry returns the default of retry_on_failure.
func NewDefaultRetry() configretry.BackOffConfig {
	retry := configretry.NewDefaultBackOffConfig()
	retry.InitialInterval, retry.MaxInterval, retry.MaxElapsedTime = time.Second, 10*time.Second, 0
	return retry
}

// NewExporter returns the default configuration.
func NewExporter() *Exporter {
	return &Exporter{
		CreateViews:  true,
		CreateSchema: true,
		Timeout:      10 * time.Second,
		Retry:        NewDefaultRetry(),
		WAL:          WALConfig{Enabled: true, Fsync: fsyncInterval},
		Queue:        newDefaultQueue(),
		RecordMeta:   RecordMetaConfig{Enabled: true},
	}
}

// Unmarshal accepts the short forms, and adjusts the queue's defaults to the keys
// that were set.
func (c *Exporter) Unmarshal(conf *confmap.Conf) error {
	if err := checkUnits(conf); err != nil {
		return err
	}
	if err := conf.Merge(expandShortForms(conf)); err != nil {
		return err
	}
	if err := conf.Unmarshal(c); err != nil {
		return err
	}
	c.applyTTL()
	if queue := c.Queue.Get(); queue != nil {
		adjustQueueDefaults(queue, func(key string) bool { return conf.IsSet("sending_queue::" + key) })
	}
	return nil
}

// expandShortForms returns the long forms of `record_meta: false`, `retention_days: 30` and `tenant: acme`.
func expandShortForms(conf *confmap.Conf) *confmap.Conf {
	expanded := map[string]any{}
	if enabled, ok := conf.Get("record_meta").(bool); ok {
		expanded["record_meta"] = map[string]any{"enabled": enabled}
	}
	if days, ok := conf.Get("retention_days").(int); ok {
		expanded["retention_days"] = map[string]any{"traces": days, "metrics": days, "logs": days}
	}
	if name, ok := conf.Get("tenant").(string); ok {
		expanded["tenant"] = map[string]any{"name": name}
	}
	if replicaCount, ok := conf.Get("insert_quorum").(int); ok {
		expanded["insert_quorum"] = strconv.Itoa(replicaCount)
	}
	return confmap.NewFromStringMap(expanded)
}

// Validate checks the keys that have no type of their own.
func (c *Exporter) Validate() error {
	errs := []error{c.checkTTL(), c.checkQueueStorage()}
	if c.CreateViews {
		errs = append(errs, c.checkViewNames())
	}
	if _, err := strconv.ParseUint(c.InsertQuorum, 10, 16); err != nil && c.InsertQuorum != "" && c.InsertQuorum != "auto" {
		errs = append(errs, fmt.Errorf("insert_quorum: %q is neither a number of replicas nor auto", c.InsertQuorum))
	}
	if c.Timeout < 0 {
		errs = append(errs, fmt.Errorf("timeout: %s is negative", c.Timeout))
	}
	if c.Timeout > 0 && c.Timeout < time.Millisecond {
		errs = append(errs, fmt.Errorf("timeout: %s is too short for any INSERT; add a unit, such as 10s", c.Timeout))
	}
	return errors.Join(errs...)
}
