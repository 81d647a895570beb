package migrate

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
)

const clusterQueryTimeout = 5 * time.Second

// queryForeignClusterTables returns the foreign tables of every node, which ON CLUSTER
// must not replace. If the query fails, as it does without the privilege, it returns
// nil and sets clusterQueryFailed.
func (s *Snapshot) queryForeignClusterTables(ctx context.Context, conn driver.Conn) []string {
	if s.Layout.OnCluster() == "" {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, clusterQueryTimeout)
	defer cancel()
	var names []string
	err := conn.QueryRow(ctx, `SELECT groupUniqArray(name) FROM clusterAllReplicas({cluster:String}, system.tables)
		WHERE database = {database:String} AND NOT startsWith(comment, {ownership_comment:String})`,
		clickhouse.Named("cluster", s.Layout.Cluster), clickhouse.Named("database", s.Layout.Database), clickhouse.Named("ownership_comment", schema.OwnershipComment)).Scan(&names)
	s.clusterQueryFailed = err != nil
	return names
}

// isForeign reports whether a table without the ownership comment has the name on any node.
func (s *Snapshot) isForeign(name string) bool {
	table, ok := s.Objects[name]
	return ok && !table.IsOwned || slices.Contains(s.foreignClusterTables, name)
}

// resolveViewConflicts excludes the views whose names are in use, and adds each
// remaining view's backup table to its definition.
func (s *Snapshot) resolveViewConflicts() {
	existing := &s.Layout.Existing
	existing.ConflictingViews, existing.Adopted = map[string]bool{}, map[string]map[string]string{}
	for _, view := range s.Layout.Views.List() {
		if slices.ContainsFunc(schema.ViewObjectNames(view), s.isForeign) {
			existing.ConflictingViews[view] = true
		} else if backup, ok := s.Objects[schema.BackupTableName(view)]; ok && s.Layout.CheckAdoptable(view, backup.Columns) == nil {
			existing.Adopted[view] = maps.Clone(backup.Columns)
			if strings.HasSuffix(backup.Engine, "MergeTree") {
				maps.Copy(existing.Adopted[view], schema.PartColumns)
			}
		}
	}
}

// FindViews detects the views' names on the server, for a caller without a configuration.
func (s *Snapshot) FindViews() {
	for _, name := range slices.Sorted(maps.Keys(s.Objects)) {
		if table := s.Objects[name]; table.IsOwned {
			columns := maps.Clone(table.Columns)
			maps.DeleteFunc(columns, func(column, _ string) bool { return table.Expressions[column] != "" })
			s.Layout.IdentifyView(name, columns)
		}
	}
	s.resolveViewConflicts()
}

// resolvePromotedConflicts skips a promoted column whose name a different column already has.
func (s *Snapshot) resolvePromotedConflicts() {
	for _, t := range schema.PromotableTables {
		comments := s.Objects[s.Layout.LocalName(t.Name)].Comments
		for _, column := range slices.Sorted(maps.Keys(comments)) {
			if p, ok := schema.ParsePromoted(t, column, comments[column]); ok {
				s.Layout.Existing.Promoted = append(s.Layout.Existing.Promoted, p)
			}
		}
	}
	s.Layout.Promoted = slices.DeleteFunc(slices.Clone(s.Layout.Promoted), func(p schema.Promoted) bool {
		_, columnExists := s.Objects[s.Layout.LocalName(p.Table.Name)].Columns[p.Column]
		if columnExists && s.isPromotedMissing(p) && !s.replacesAlias(p) {
			s.skippedPromoted = append(s.skippedPromoted, p)
			return true
		}
		return false
	})
}

func (s *Snapshot) isPromotedMissing(p schema.Promoted) bool {
	return !slices.Contains(s.Layout.Existing.Promoted, p)
}

// Notices describes the views, promoted columns and aliases that were skipped because of a
// name conflict, each with its fix. None of them prevents writes.
func (s *Snapshot) Notices() []string {
	var notices []string
	for _, view := range s.listConflictingViews() {
		advice := "Stop contrib's exporter and run `typehouse schema adopt` to create a view of both old and new rows, or give the view another name. " +
			"To keep contrib's exporter running, start with `typehouse schema adopt --prepare`."
		if err := s.checkAdoptable(view); err != nil {
			advice = fmt.Sprintf("It cannot be adopted: %v. Rename it, or give the view another name.", err)
		}
		notices = append(notices, fmt.Sprintf("%s is a table that Typehouse did not create, so it is not modified and does not contain new rows. %s",
			s.Layout.QualifiedName(view), advice))
	}
	for _, p := range s.skippedPromoted {
		notices = append(notices, fmt.Sprintf("promoted_attributes: %q is not promoted, because %s already has a column %s with a different definition. Set `column` to another name.",
			p.Key, s.Layout.QualifiedName(p.Table.Name), p.Column))
	}
	return append(notices, s.listAliasNotices()...)
}
