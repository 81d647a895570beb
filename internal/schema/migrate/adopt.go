package migrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// ErrNoViews reports that adoption is impossible because the views are disabled.
var ErrNoViews = errors.New("the views are disabled: remove create_views: false from the config")

// checkAdoptable returns an error if the foreign table named view cannot be adopted.
func (s *Snapshot) checkAdoptable(view string) error {
	if strings.HasSuffix(view, schema.WriteAliasSuffix) {
		return fmt.Errorf("names that end in %s are only for the config of contrib's exporter; remove the suffix in Typehouse's config", schema.WriteAliasSuffix)
	}
	for _, name := range schema.ViewObjectNames(view)[1:] {
		if s.isForeign(name) {
			return fmt.Errorf("the view also needs the name %s", name)
		}
	}
	if table, ok := s.Objects[view]; !ok || table.IsOwned {
		return errors.New("it exists on another node of the cluster, but not on this node")
	}
	if s.hasBackupTable(view) {
		return fmt.Errorf("%s also exists; is contrib's exporter still running? Move the rows into one of the two, and drop the other", schema.BackupTableName(view))
	}
	return s.Layout.CheckAdoptable(view, s.Objects[view].Columns)
}

// checkAdoptionPreconditions returns an error if no table can be adopted or restored.
func (s *Snapshot) checkAdoptionPreconditions() error {
	if s.Layout.Views == (schema.ViewNames{}) {
		return ErrNoViews
	}
	if s.clusterQueryFailed {
		return fmt.Errorf("system.tables cannot be read on every node of cluster %s: check that all nodes are available, and that the user has the REMOTE privilege", s.Layout.Cluster)
	}
	return nil
}

// checkAllAdoptable returns an error that names each of contrib's tables that cannot be adopted.
func (s *Snapshot) checkAllAdoptable() error {
	if err := s.checkAdoptionPreconditions(); err != nil {
		return err
	}
	var errs []error
	for _, view := range s.listConflictingViews() {
		if err := s.checkAdoptable(view); err != nil {
			errs = append(errs, fmt.Errorf("%s cannot be adopted: %w", s.Layout.QualifiedName(view), err))
		}
	}
	return errors.Join(append(errs, s.checkWriteAliasNames())...)
}

func (s *Snapshot) listConflictingViews() []string {
	return slices.Sorted(maps.Keys(s.Layout.Existing.ConflictingViews))
}

func (s *Snapshot) isPlaceholder(name string) bool {
	return s.Objects[name].Comment == schema.PlaceholderComment
}

func (s *Snapshot) hasBackupTable(view string) bool {
	_, exists := s.Objects[schema.BackupTableName(view)]
	return exists && !s.isPlaceholder(schema.BackupTableName(view))
}

// cloneObjects returns a copy of s whose tables a plan may change.
func (s *Snapshot) cloneObjects() *Snapshot {
	planned := *s
	planned.Objects, planned.foreignClusterTables = maps.Clone(s.Objects), slices.Clone(s.foreignClusterTables)
	return &planned
}

func buildAdoptionSteps(statements []string) []Step {
	steps := make([]Step, len(statements))
	for i, sql := range statements {
		steps[i] = Step{Migration: schema.ViewsMigration, SQL: sql}
	}
	return steps
}

// PlanAdopt moves contrib's tables to their backup names and creates views of both old and
// new rows under the original names. After every step, each original name returns each of
// contrib's rows exactly once. It fails if any table cannot be adopted.
func (s *Snapshot) PlanAdopt() ([]Step, error) {
	if err := s.checkAllAdoptable(); err != nil {
		return nil, err
	}
	planned := s.cloneObjects()
	var placeholders, exchanges []string
	for _, view := range s.listConflictingViews() {
		backup := schema.BackupTableName(view)
		// The placeholder must not match view: a query that resolved it just before
		// its replacement would read the backup table a second time, through the new view.
		placeholders = append(placeholders, s.Layout.BuildPlaceholderStatement(backup, view, backup))
		exchanges = append(exchanges, s.Layout.BuildExchangeStatement(view, backup))
		planned.Objects[backup] = s.Objects[view]
		planned.Objects[view] = TableInfo{Engine: "Merge", IsOwned: true, Comment: schema.PlaceholderComment}
		planned.foreignClusterTables = slices.DeleteFunc(planned.foreignClusterTables, func(name string) bool { return name == view })
	}
	planned.resolveViewConflicts()
	renames, err := s.wrapInWriteBuffers(exchanges, planned)
	if err != nil {
		return nil, err
	}
	hasPlaceholder := slices.ContainsFunc(s.Layout.Views.List(), planned.isPlaceholder)
	steps, err := planned.PlanUp(func(m schema.Migration, state State) bool {
		return state == Pending || m.Name == schema.ViewsMigration && (state == Reversed || hasPlaceholder)
	})
	// The renames run as late as possible, so that a failure of an earlier migration leaves contrib's tables as they are.
	viewsIndex := slices.IndexFunc(steps, func(step Step) bool { return step.Migration == schema.ViewsMigration })
	return slices.Insert(steps, max(viewsIndex, 0), buildAdoptionSteps(append(placeholders, renames...))...), err
}

// PlanUnadopt drops the views and restores the backup tables' original names, which
// return contrib's rows after every step.
func (s *Snapshot) PlanUnadopt() ([]Step, error) {
	if err := errors.Join(s.checkAdoptionPreconditions(), s.checkWriteAliasNames()); err != nil {
		return nil, err
	}
	planned := s.cloneObjects()
	var placeholders, exchanges, drops []string
	appendDrop := func(name string) { drops = append(drops, s.Layout.DropStatement(schema.Object{Name: name})) }
	for _, view := range s.Layout.Views.List() {
		backup := schema.BackupTableName(view)
		if _, ok := s.Objects[backup]; !ok {
			continue
		}
		// A placeholder under the backup name remains from an interrupted run, and is only dropped.
		if s.hasBackupTable(view) {
			if s.isForeign(view) {
				return nil, fmt.Errorf("%s cannot be renamed to its original name: Typehouse did not create the existing %s", s.Layout.QualifiedName(backup), view)
			}
			// The placeholder matches both names, for a query that resolves it just before the exchange.
			placeholders = append(placeholders, s.Layout.BuildPlaceholderStatement(view, backup, view, backup))
			exchanges = append(exchanges, s.Layout.BuildExchangeStatement(view, backup))
			planned.Objects[view] = s.Objects[backup]
		}
		delete(planned.Objects, backup)
		for _, name := range schema.ViewObjectNames(view)[1:] {
			if s.Objects[name].IsOwned && !s.isForeign(name) {
				appendDrop(name)
			}
		}
		appendDrop(backup)
	}
	renames, err := s.wrapInWriteBuffers(exchanges, planned)
	return buildAdoptionSteps(slices.Concat(placeholders, renames, drops)), err
}
