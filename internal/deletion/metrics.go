package deletion

import (
	"context"
	"fmt"

	"github.com/typehouse/typehouse/internal/schema"
)

const (
	seriesHash    = "cityHash64(tenant, metric_name, series_id)"
	seriesDayHash = "cityHash64(tenant, metric_name, series_id, day)"
)

func (p *planner) planMetrics(ctx context.Context) {
	seriesTable, matchCondition := p.qualifyTable(schema.Series), p.buildRowCondition(schema.Series)
	seriesConditions := []string{p.buildTenantCondition()}
	if p.Attribute != nil {
		seriesConditions = p.queryHashConditions(ctx, p.buildTenantCondition()+" AND "+seriesHash, fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %s", seriesHash, seriesTable, matchCondition))
	}
	// A series row of a partly selected day is kept if a point or a rollup row of that day remains.
	buildPartialDayCondition := func(day string) string {
		return joinAnd(p.buildOverlapCondition(day, dayDuration), "NOT "+p.buildContainedCondition(day, dayDuration))
	}
	unreferencedCondition := "1"
	for _, t := range append([]*schema.Table{schema.Rollup}, schema.PointTables...) {
		timeCondition, day := p.buildTimeCondition("timestamp"), "toDate32(timestamp)"
		if t == schema.Rollup {
			timeCondition, day = p.buildHourCondition(), "toDate32(hour)"
		}
		if p.Attribute != nil && t != schema.Rollup && t != schema.Summaries {
			isMatch := p.Attribute.buildOTLPCondition("e.7")
			p.addMutation(ctx, t, Step{IsUpdate: true}, "UPDATE exemplars = arrayMap(e -> (e.1, e.2, e.3, e.4, e.5, e.6, if("+isMatch+", '', e.7)), exemplars)",
				joinAnd(p.buildTenantCondition(), timeCondition, "arrayExists(e -> "+isMatch+", exemplars)"))
		}
		conditions := make([]string, len(seriesConditions))
		for i, condition := range seriesConditions {
			conditions[i] = joinAnd(timeCondition, condition)
		}
		p.addDelete(ctx, t, DependentRows, conditions...)
		if p.hasTimeRange() && p.hasTable(t) {
			unreferencedCondition += fmt.Sprintf(" AND %s GLOBAL NOT IN (SELECT cityHash64(tenant, metric_name, series_id, %s) FROM %s WHERE %s AND %s AND NOT %s)",
				seriesDayHash, day, p.qualifyTable(t), p.buildTenantCondition(), buildPartialDayCondition(day), timeCondition)
		}
	}
	deletedCondition := joinAnd(matchCondition, p.buildOverlapCondition("day", dayDuration), unreferencedCondition)
	p.planMetricMeta(ctx, deletedCondition)
	conditions := []string{joinAnd(matchCondition, p.buildContainedCondition("day", dayDuration))}
	if p.hasTimeRange() {
		conditions = append(conditions, p.queryHashConditions(ctx, seriesDayHash,
			fmt.Sprintf("SELECT DISTINCT %s FROM %s WHERE %s AND %s", seriesDayHash, seriesTable, buildPartialDayCondition("day"), deletedCondition))...)
	}
	p.addDelete(ctx, schema.Series, SourceRows, conditions...)
}

// planMetricMeta plans the metric meta tables. deletedCondition selects the deleted rows of schema.Series.
func (p *planner) planMetricMeta(ctx context.Context, deletedCondition string) {
	const hashFormat = "cityHash64(tenant, metric_name, service_name, scope_name, %s, %s)"
	week := schema.WeekStartExpr("day")
	for _, t := range []*schema.Table{schema.Meta, schema.MetaValues} {
		metaColumns, sourceColumns := "tag_key", "e.1"
		if t == schema.MetaValues {
			metaColumns, sourceColumns = "tag_key, tag_value", "e.1, e.2"
		}
		sourceSQL := fmt.Sprintf("SELECT "+hashFormat+" AS hash, is_deleted FROM (SELECT tenant, metric_name, service_name, scope_name, day, %s AS entries, %s AS is_deleted FROM %s WHERE %s AND %s) LEFT ARRAY JOIN entries AS e",
			week, sourceColumns, buildEntriesExpr("", "(k, v)"), deletedCondition, p.qualifyTable(schema.Series), p.buildTenantCondition(), p.buildOverlapCondition(week, weekDuration))
		directCondition := joinAnd(p.buildTenantCondition(), p.buildContainedCondition("week", weekDuration), p.buildAttributeCondition(func(a Attribute) string {
			condition := joinAnd("service_name != ''", a.buildTextCondition("'service.name'", "service_name"))
			if t == schema.MetaValues {
				return joinOr(condition, a.buildTextCondition("tag_key", "tag_value"))
			}
			return condition
		}))
		p.addMetaDelete(ctx, t, directCondition, p.buildOverlapCondition("week", weekDuration), fmt.Sprintf(hashFormat, "week", metaColumns), sourceSQL)
	}
}
