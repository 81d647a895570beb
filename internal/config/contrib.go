package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
)

const oneDay = 24 * time.Hour

// Contrib has the keys of contrib's clickhouseexporter that have no native equivalent.
type Contrib struct {
	// TTL, rounded up to days, is the retention of each signal that retention_days does not set.
	TTL time.Duration `mapstructure:"ttl"`

	// The table names are the names of the views. They default to otel_traces, otel_logs and otel_metrics_<type>.
	TracesTableName string              `mapstructure:"traces_table_name"`
	LogsTableName   string              `mapstructure:"logs_table_name"`
	MetricsTables   MetricsTablesConfig `mapstructure:"metrics_tables"`

	// These have no effect.
	AsyncInsert       *bool  `mapstructure:"async_insert"`
	JSON              *bool  `mapstructure:"json"`
	MetricsTableName  string `mapstructure:"metrics_table_name"`
	ProfilesTableName string `mapstructure:"profiles_table_name"`
}

// MetricsTablesConfig names the view of each type of metric.
type MetricsTablesConfig struct {
	Gauge                TableNameConfig `mapstructure:"gauge"`
	Sum                  TableNameConfig `mapstructure:"sum"`
	Histogram            TableNameConfig `mapstructure:"histogram"`
	ExponentialHistogram TableNameConfig `mapstructure:"exponential_histogram"`
	Summary              TableNameConfig `mapstructure:"summary"`
}

// TableNameConfig names a view.
type TableNameConfig struct {
	Name string `mapstructure:"name"`
}

func (c *Contrib) viewNames() schema.ViewNames {
	defaults, metrics := schema.DefaultViewNames, c.MetricsTables
	return schema.ViewNames{
		Traces:               cmp.Or(c.TracesTableName, defaults.Traces),
		Logs:                 cmp.Or(c.LogsTableName, defaults.Logs),
		Gauge:                cmp.Or(metrics.Gauge.Name, defaults.Gauge),
		Sum:                  cmp.Or(metrics.Sum.Name, defaults.Sum),
		Histogram:            cmp.Or(metrics.Histogram.Name, defaults.Histogram),
		ExponentialHistogram: cmp.Or(metrics.ExponentialHistogram.Name, defaults.ExponentialHistogram),
		Summary:              cmp.Or(metrics.Summary.Name, defaults.Summary),
	}
}

func (c *Contrib) checkViewNames() error {
	const keys = "traces_table_name, logs_table_name and metrics_tables"
	names, reserved := c.viewNames().List(), schema.ReservedNames()
	for i, name := range names {
		if slices.Contains(reserved, name) {
			return fmt.Errorf("%s set view names, and %q is one of Typehouse's own tables: choose another name", keys, name)
		}
		if slices.Contains(names[:i], name) {
			return fmt.Errorf("%s give two views the name %q", keys, name)
		}
	}
	return nil
}

func (c *Contrib) checkTTL() error {
	switch {
	case c.TTL < 0 || c.TTL > maxRetentionDays*oneDay:
		return fmt.Errorf("ttl: %s is not between 0 and %d days", c.TTL, maxRetentionDays)
	case c.TTL > 0 && c.TTL < time.Second:
		return errors.New("ttl needs a unit, such as 72h")
	}
	return nil
}

func (c *Contrib) ttlDays() int { return int((c.TTL + oneDay - 1) / oneDay) }

func (c *Exporter) applyTTL() {
	if c.TTL == 0 || c.checkTTL() != nil {
		return
	}
	r, days := &c.Retention, c.ttlDays()
	r.Traces, r.Metrics, r.Logs = cmp.Or(r.Traces, &days), cmp.Or(r.Metrics, &days), cmp.Or(r.Logs, &days)
}

// Notices returns a warning for each key that is accepted but has no effect, or another effect than in contrib's exporter.
func (c *Exporter) Notices() []string {
	var notices []string
	addNotice := func(applies bool, text string) {
		if applies {
			notices = append(notices, text)
		}
	}
	addNotice(c.AsyncInsert != nil, "async_insert has no effect: the exporter batches by itself, and inserts synchronously so that a retry is deduplicated.")
	addNotice(c.JSON != nil, "json has no effect: attributes always keep their types, and the views show them as Maps.")
	addNotice(c.MetricsTableName != "", "metrics_table_name has no effect: metrics_tables names the views.")
	addNotice(c.ProfilesTableName != "", "profiles_table_name has no effect: Typehouse does not store profiles.")
	addNotice(c.TTL%oneDay != 0, fmt.Sprintf("ttl: %s is rounded up to whole days: %d.", c.TTL, c.ttlDays()))
	addNotice(c.DatabaseEngine.Name != "" && c.DatabaseName() == "default", "database_engine has no effect: the database `default` always exists.")
	addNotice(c.WAL.SyncsAlways() && c.WAL.Directory == "" && c.StorageID() != nil,
		"wal::fsync has no effect on sending_queue::storage: set fsync in that extension, or set wal::directory.")
	return notices
}
