package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/ingest/encode"
)

const maxRetentionDays = 36500

// RetentionConfig sets the number of days that rows are retained.
type RetentionConfig struct {
	RetentionDays `mapstructure:",squash"`
	// Tenants overrides the retention for each tenant and signal that it sets.
	Tenants map[string]RetentionDays `mapstructure:"tenants"`
}

// RetentionDays has a retention for each signal. Unset or 0 is unlimited.
type RetentionDays struct {
	Traces  *int `mapstructure:"traces"`
	Metrics *int `mapstructure:"metrics"`
	Logs    *int `mapstructure:"logs"`
	// Rollup enables the hourly rollup. Unset or 0 disables it.
	Rollup *int `mapstructure:"rollup"`
}

// Validate checks the range of each number.
func (d RetentionDays) Validate() error {
	var errs []error
	for key, days := range map[string]*int{"traces": d.Traces, "metrics": d.Metrics, "logs": d.Logs, "rollup": d.Rollup} {
		if days != nil && (*days < 0 || *days > maxRetentionDays) {
			errs = append(errs, fmt.Errorf("%s: %d is not between 0 and %d days", key, *days, maxRetentionDays))
		}
	}
	return errors.Join(errs...)
}

// Owner returns the tenant and retention columns for a tenant's rows of a signal.
func (c *RetentionConfig) Owner(signal pipeline.Signal, tenant string) encode.Owner {
	overrides := c.Tenants[tenant]
	owner := encode.Owner{Tenant: tenant}
	switch signal {
	case pipeline.SignalTraces:
		owner.RetentionDays = resolveDays(overrides.Traces, c.Traces)
	case pipeline.SignalLogs:
		owner.RetentionDays = resolveDays(overrides.Logs, c.Logs)
	default:
		owner.RetentionDays, owner.RollupDays = resolveDays(overrides.Metrics, c.Metrics), resolveDays(overrides.Rollup, c.Rollup)
	}
	return owner
}

func resolveDays(override, general *int) uint16 {
	if selected := cmp.Or(override, general); selected != nil {
		return uint16(*selected)
	}
	return 0
}

func (c *RetentionConfig) isRollupEnabled() bool {
	return slices.ContainsFunc(append(slices.Collect(maps.Values(c.Tenants)), c.RetentionDays),
		func(d RetentionDays) bool { return resolveDays(d.Rollup, nil) > 0 })
}
