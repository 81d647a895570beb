package schema

import (
	"fmt"
	"slices"
	"strings"
)

// ClickHouse drops an expired part without scanning it only if the TTL rule has no WHERE
// clause and the table has HorizontalTTLMergeSetting. The SQL of released migrations has
// the conditional rule, which ExpiryMigration replaces.

// HorizontalTTLMergeSetting prevents a vertical merge of an expired part, which reads every row.
const HorizontalTTLMergeSetting = horizontalTTLMergeSettingName + " = 0"

const (
	horizontalTTLMergeSettingName = "vertical_merge_optimize_ttl_delete"
	dropPartsSetting              = "ttl_only_drop_parts = 1"
	// unlimitedExpiry is the TTL of a row with retention_days = 0. Even if it is
	// truncated to 32 bits, as system.parts displays it, it is in the year 2105.
	unlimitedExpiry = "toDate32('2242-01-01')"
)

// ExpiringTable is a MergeTree table that has a DELETE rule.
type ExpiringTable struct {
	Name string
	// MoveRule is the configured rule of cold storage, or "".
	MoveRule string
	// expiry is the time at which a row with retention_days > 0 expires.
	expiry string
	// alter is the ALTER TABLE statement up to its first action.
	alter string
}

// ConditionalRule returns the DELETE rule that ExpiryMigration replaces.
func (t ExpiringTable) ConditionalRule() string { return t.expiry + " DELETE WHERE retention_days > 0" }

// UnconditionalRule returns the equivalent of ConditionalRule without a WHERE clause.
func (t ExpiringTable) UnconditionalRule() string {
	return fmt.Sprintf("if(retention_days = 0, %s, %s)", unlimitedExpiry, t.expiry)
}

// BuildModifyTTL returns DDL that sets otherRules and deleteRule. It starts no mutation:
// each part keeps its stored expiry, which both forms of the DELETE rule agree on.
func (t ExpiringTable) BuildModifyTTL(otherRules []string, deleteRule string) string {
	return t.alter + "MODIFY TTL " + strings.Join(append(slices.Clone(otherRules), deleteRule), ", ") + " SETTINGS materialize_ttl_after_modify = 0"
}

// BuildSettingStatements returns the DDL that adds HorizontalTTLMergeSetting, and the DDL that removes it.
func (t ExpiringTable) BuildSettingStatements() (modify, reset string) {
	return t.alter + "MODIFY SETTING " + HorizontalTTLMergeSetting, t.alter + "RESET SETTING " + horizontalTTLMergeSettingName
}

func (l Layout) newExpiringTable(t *Table) ExpiringTable {
	table := ExpiringTable{
		Name:   l.LocalName(t.Name),
		expiry: t.TTLBaseExpr + " + toIntervalDay(retention_days)",
		alter:  "ALTER TABLE " + l.QualifiedLocalName(t.Name) + l.OnCluster() + " ",
	}
	if l.Cold != (ColdStorage{}) && slices.Contains(coldTables, t) {
		table.MoveRule = fmt.Sprintf("%s + toIntervalDay(%d) TO VOLUME %s", t.TTLBaseExpr, l.Cold.AfterDays, QuoteLiteral(l.Cold.Volume))
	}
	return table
}

// ListExpiringTables returns every table that has a TTL, including those that may not exist.
func (l Layout) ListExpiringTables() []ExpiringTable {
	tables := []ExpiringTable{{Name: QueryMetricUpdates.Name, expiry: queryMetricExpiry, alter: "ALTER TABLE " + l.QualifiedName(QueryMetricUpdates.Name) + " "}}
	for _, t := range RetainedTables {
		tables = append(tables, l.newExpiringTable(t))
	}
	return tables
}

// buildExpiryMigration has the statements for the exporter's tables as the earlier migrations
// define them. A plan for a server derives its statements from the tables' actual rules.
func (l Layout) buildExpiryMigration() Migration {
	m := Migration{Version: 13, Name: ExpiryMigration, IsOptional: true}
	for _, t := range RetainedTables {
		table := l.newExpiringTable(t)
		var otherRules []string
		if table.MoveRule != "" {
			otherRules = []string{table.MoveRule}
		}
		modifySetting, resetSetting := table.BuildSettingStatements()
		m.Alter = append(m.Alter, modifySetting, table.BuildModifyTTL(otherRules, table.UnconditionalRule()))
		m.Revert = append(m.Revert, table.BuildModifyTTL(otherRules, table.ConditionalRule()), resetSetting)
	}
	return m
}

// NewExpiryReplacer returns a replacer that gives a statement of another migration the effect of ExpiryMigration.
func NewExpiryReplacer() *strings.Replacer {
	pairs := []string{dropPartsSetting + ",\n", dropPartsSetting + ",\n    " + HorizontalTTLMergeSetting + ",\n"}
	for _, t := range (Layout{}).ListExpiringTables() {
		pairs = append(pairs, t.ConditionalRule(), t.UnconditionalRule())
	}
	return strings.NewReplacer(pairs...)
}
