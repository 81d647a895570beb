package deletion

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// planAdoptedTable plans a table of contrib's exporter, whose attributes are Maps of text.
func (p *planner) planAdoptedTable(ctx context.Context, name string) {
	table := p.Objects[name]
	if p.Tenant != nil && *p.Tenant != "" {
		p.Skipped = append(p.Skipped, name+": adopted rows have no tenant; omit --tenant to include them")
		return
	}
	timeCondition, attributeConditions := "", []string{"0"}
	for _, column := range slices.Sorted(maps.Keys(table.Columns)) {
		quoted, columnType := schema.QuoteIdentifier(column), table.Columns[column]
		switch {
		case column == "Timestamp" || column == "TimeUnix" || column == "Start":
			timeCondition = p.buildTimeCondition(quoted)
		case p.Attribute == nil:
		case column == "Body":
			attributeConditions = append(attributeConditions, p.Attribute.buildJSONCondition(quoted))
		case strings.HasSuffix(column, "Attributes") && strings.HasPrefix(columnType, "Map("):
			attributeConditions = append(attributeConditions, p.Attribute.buildMapCondition(quoted))
		case strings.HasSuffix(column, "Attributes") && strings.HasPrefix(columnType, "Array(Map("):
			attributeConditions = append(attributeConditions, "arrayExists(m -> "+p.Attribute.buildMapCondition("m")+", "+quoted+")")
		}
	}
	if !strings.HasSuffix(table.Engine, "MergeTree") || timeCondition == "" {
		p.Skipped = append(p.Skipped, fmt.Sprintf("%s: not a MergeTree table with contrib's columns (engine %s); delete from its underlying tables", name, table.Engine))
		return
	}
	countedTable := p.Layout.QualifiedName(name)
	if p.Layout.OnCluster() != "" {
		countedTable = fmt.Sprintf("clusterAllReplicas(%s, %s)", schema.QuoteLiteral(p.Layout.Cluster), countedTable)
	}
	p.addStep(ctx, Step{Table: name, localTable: name}, countedTable, p.Layout.OnCluster()+" DELETE",
		[]string{joinAnd(timeCondition, p.buildAttributeCondition(func(Attribute) string { return joinOr(attributeConditions...) }))})
}

func (a Attribute) buildMapCondition(column string) string {
	return fmt.Sprintf("arrayExists((k, v) -> %s, mapKeys(%s), mapValues(%[2]s))", a.buildTextCondition("k", "v"), column)
}
