package migrate

import (
	"fmt"
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// resolveAliasConflicts excludes each alias whose name another column has, in the local or the Distributed table.
func (s *Snapshot) resolveAliasConflicts() {
	conflicts := map[schema.ColumnRef]bool{}
	for _, t := range schema.AliasedTables {
		for _, c := range t.AddedAliases {
			if slices.ContainsFunc(s.listTableInfos(t), func(table TableInfo) bool {
				comment, exists := table.Comments[c.Name]
				return exists && comment != schema.AliasComment
			}) {
				conflicts[schema.ColumnRef{Table: t.Name, Column: c.Name}] = true
			}
		}
	}
	s.Layout.Existing.ConflictingAliases = conflicts
}

// listTableInfos returns t's local table and its Distributed table, which are the same on a single node.
func (s *Snapshot) listTableInfos(t *schema.Table) []TableInfo {
	return []TableInfo{s.Objects[s.Layout.LocalName(t.Name)], s.Objects[t.Name]}
}

func (s *Snapshot) isAnyAliasMissing() bool {
	for _, t := range schema.AliasedTables {
		for _, c := range s.Layout.ListAddedAliases(t) {
			if slices.ContainsFunc(s.listTableInfos(t), func(table TableInfo) bool { return table.Columns[c.Name] == "" }) {
				return true
			}
		}
	}
	return false
}

// replacesAlias reports whether p is a stored map whose name an alias with the same values has.
func (s *Snapshot) replacesAlias(p schema.Promoted) bool {
	return slices.Contains(schema.StoredMaps(), p) && s.Objects[s.Layout.LocalName(p.Table.Name)].Comments[p.Column] == schema.AliasComment
}

// planAliasReplacements returns the steps that must precede PromotedMigration, which would keep the aliases.
func (s *Snapshot) planAliasReplacements() []Step {
	var steps []Step
	for _, p := range s.Layout.Promoted {
		if !s.replacesAlias(p) {
			continue
		}
		for _, sql := range s.Layout.BuildAliasReplacementStatements(p) {
			steps = append(steps, Step{Migration: schema.PromotedMigration, SQL: sql})
		}
	}
	return steps
}

// listAliasNotices omits the stored maps, which have the values of the aliases that they replace.
func (s *Snapshot) listAliasNotices() []string {
	var notices []string
	for _, t := range schema.AliasedTables {
		for _, c := range t.AddedAliases {
			isStoredMap := slices.ContainsFunc(schema.StoredMaps(), func(p schema.Promoted) bool {
				return p.Table == t && p.Column == c.Name && !s.isPromotedMissing(p)
			})
			if s.Layout.Existing.ConflictingAliases[schema.ColumnRef{Table: t.Name, Column: c.Name}] && !isStoredMap {
				notices = append(notices, fmt.Sprintf("%s already has a column %s, so the alias of that name is not added. To get the alias, rename that column and run `typehouse schema up`.",
					s.Layout.QualifiedName(t.Name), c.Name))
			}
		}
	}
	return notices
}
