package retention

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pipeline"

	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/schema"
)

// Policy is the configured retention.
type Policy struct {
	// Default applies to every tenant that is not in Tenants.
	Default TenantPolicy
	Tenants map[string]TenantPolicy
}

// TenantPolicy returns the retention that the exporter assigns to a tenant's new rows of a signal.
type TenantPolicy func(pipeline.Signal) encode.Owner

// metadataTables are the tables whose rows must not expire before the rows that they describe.
var metadataTables = []*schema.Table{schema.Series, schema.Meta, schema.MetaValues, schema.SpanMeta.Table, schema.LogMeta.Table}

// buildDaysExpr returns SQL for the target retention_days of a row of t. Applying it is
// idempotent. maxRollupDays maps each tenant to the maximum retention of its stored rollup rows.
func (p Policy) buildDaysExpr(t *schema.Table, maxRollupDays map[string]uint16) string {
	signal := pipeline.SignalMetrics
	switch {
	case t == schema.Spans, t == schema.SpanMeta.Table:
		signal = pipeline.SignalTraces
	case t == schema.Logs, t == schema.LogMeta.Table:
		signal = pipeline.SignalLogs
	case t == schema.Rollup:
		// A configured value of 0 disables the rollup. Existing rows then keep their retention.
		return fmt.Sprintf("if(%[1]s = 0, retention_days, %[1]s)", p.buildConfiguredDaysExpr(signal, func(o encode.Owner) uint16 { return o.RollupDays }))
	case slices.Contains(metadataTables, t):
		return p.buildMetadataDaysExpr(maxRollupDays)
	}
	return p.buildConfiguredDaysExpr(signal, func(o encode.Owner) uint16 { return o.RetentionDays })
}

// buildMetadataDaysExpr is buildDaysExpr for the metadataTables of metrics. The result also
// covers the stored rollup rows of tenants that have since disabled the rollup.
func (p Policy) buildMetadataDaysExpr(maxRollupDays map[string]uint16) string {
	disabledRollupDays := maps.Clone(maxRollupDays)
	maps.DeleteFunc(disabledRollupDays, func(tenant string, _ uint16) bool {
		tenantPolicy, ok := p.Tenants[tenant]
		if !ok {
			tenantPolicy = p.Default
		}
		return tenantPolicy(pipeline.SignalMetrics).RollupDays > 0
	})
	return fmt.Sprintf("if(%[1]s = 0, 0, greatest(%[1]s, if(retention_days = 0, %[2]s, least(retention_days, %[2]s))))",
		p.buildConfiguredDaysExpr(pipeline.SignalMetrics, encode.Owner.SeriesDays), buildTenantLookupExpr(disabledRollupDays, 0))
}

func (p Policy) buildConfiguredDaysExpr(signal pipeline.Signal, selectDays func(encode.Owner) uint16) string {
	daysByTenant := map[string]uint16{}
	for tenant, tenantPolicy := range p.Tenants {
		daysByTenant[tenant] = selectDays(tenantPolicy(signal))
	}
	return buildTenantLookupExpr(daysByTenant, selectDays(p.Default(signal)))
}

// buildTenantLookupExpr returns SQL that maps the tenant column to its number of days.
func buildTenantLookupExpr(daysByTenant map[string]uint16, defaultDays uint16) string {
	var tenants, values []string
	for _, tenant := range slices.Sorted(maps.Keys(daysByTenant)) {
		if days := daysByTenant[tenant]; days != defaultDays {
			tenants, values = append(tenants, schema.QuoteLiteral(tenant)), append(values, strconv.Itoa(int(days)))
		}
	}
	if len(tenants) == 0 {
		return fmt.Sprintf("toUInt16(%d)", defaultDays)
	}
	return fmt.Sprintf("transform(CAST(tenant, 'String'), [%s], CAST([%s], 'Array(UInt16)'), toUInt16(%d))",
		strings.Join(tenants, ", "), strings.Join(values, ", "), defaultDays)
}

// buildExtendOnlyExpr returns SQL for the longer of daysExpr and the row's retention. 0 means unlimited.
func buildExtendOnlyExpr(daysExpr string) string {
	return fmt.Sprintf("if(retention_days = 0 OR %[1]s = 0, 0, greatest(retention_days, %[1]s))", daysExpr)
}

const currentTimeExpr = "now64(0)"

// buildExpiredPredicate returns SQL that selects the rows of t that have expired at timeExpr if their retention changes to daysExpr.
func buildExpiredPredicate(t *schema.Table, daysExpr, timeExpr string) string {
	return fmt.Sprintf("(%[1]s != 0 AND %[1]s != retention_days AND (%[2]s) + toIntervalDay(%[1]s) <= %[3]s)", daysExpr, t.TTLBaseExpr, timeExpr)
}
