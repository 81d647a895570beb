package migrate

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// nextAliasSuffix names the replacement of a write alias until the two are exchanged.
const nextAliasSuffix = "_next"

// findContribTable returns the current name of contrib's table for view, or "" if there is none.
func (s *Snapshot) findContribTable(view string) string {
	if s.hasBackupTable(view) {
		return schema.BackupTableName(view)
	}
	if table, ok := s.Objects[view]; ok && !table.IsOwned {
		return view
	}
	return ""
}

// listInsertTargets returns the original names of the tables that contrib's exporter inserts into.
func (s *Snapshot) listInsertTargets() []string {
	return slices.DeleteFunc(s.Layout.Views.List(), func(view string) bool { return view == s.Layout.Views.TraceTimesName() })
}

func (s *Snapshot) hasWriteAlias(view string) bool {
	return s.Objects[view+schema.WriteAliasSuffix].Engine == "Alias"
}

func (s *Snapshot) hasWriteBuffer(view string) bool {
	return s.Objects[schema.WriteBufferName(view)].IsOwned
}

var errInterrupted = errors.New("`typehouse schema adopt` was interrupted, and rows may be buffered in memory: first run it again with the same flags")

// checkWriteAliasNames returns an error if another kind of table has the name of a write
// alias. Contrib's exporter creates one if it starts with that name before the alias exists.
func (s *Snapshot) checkWriteAliasNames() error {
	var errs []error
	for _, view := range s.listInsertTargets() {
		name := view + schema.WriteAliasSuffix
		if table, ok := s.Objects[name]; ok && !s.hasWriteAlias(view) {
			errs = append(errs, fmt.Errorf("%s is a %s table, not an alias of %s: set create_schema: false in contrib's exporter, move the rows to contrib's table, and drop it",
				s.Layout.QualifiedName(name), table.Engine, view))
		}
		if s.isForeign(schema.WriteBufferName(view)) {
			errs = append(errs, fmt.Errorf("adoption needs the name %s: rename that table", s.Layout.QualifiedName(schema.WriteBufferName(view))))
		}
		if table, ok := s.Objects[name+nextAliasSuffix]; ok && table.Engine != "Alias" {
			errs = append(errs, fmt.Errorf("adoption needs the name %s: rename that table", s.Layout.QualifiedName(name+nextAliasSuffix)))
		}
	}
	return errors.Join(errs...)
}

// hasContribTraceTimesView reports whether contrib's materialized view exists and selects from
// the traces table. Users who shard that table redefine it on their local table.
func (s *Snapshot) hasContribTraceTimesView() bool {
	query := strings.ReplaceAll(s.Objects[s.Layout.Views.TraceTimesName()+"_mv"].Query, "`", "")
	return strings.Contains(query, " FROM "+s.Layout.Database+"."+s.Layout.Views.Traces+" ")
}

// needsAdoptedTraceTimesView reports whether spans that are inserted through the alias would lack their lookup rows.
func (s *Snapshot) needsAdoptedTraceTimesView() bool {
	views := s.Layout.Views
	return s.hasContribTraceTimesView() && s.hasBackupTable(views.Traces) && s.hasBackupTable(views.TraceTimesName())
}

func (s *Snapshot) buildDropTraceTimesViewStatements() []string {
	if view := s.Layout.BuildAdoptedTraceTimesView(); s.Objects[view.Name].IsOwned {
		return []string{s.Layout.DropStatement(view)}
	}
	return nil
}

// buildRetargetStatements atomically points the write alias of each of views at getTarget(view).
// DROP … SYNC returns when the inserts through the previous alias have finished.
func (s *Snapshot) buildRetargetStatements(views []string, getTarget func(view string) string) []string {
	var exchanges, drops []string
	for _, view := range views {
		next := s.Layout.BuildAlias(view+schema.WriteAliasSuffix+nextAliasSuffix, getTarget(view))
		exchanges = append(exchanges, next.Replace, s.Layout.BuildExchangeStatement(view+schema.WriteAliasSuffix, next.Name))
		drops = append(drops, s.Layout.DropStatement(next))
	}
	return append(exchanges, drops...)
}

// wrapInWriteBuffers redirects the write aliases to Buffer tables during exchanges, and then to the
// table names in planned. No insert may fail: contrib's exporter writes a request to up to five
// metric tables, and its retry would duplicate the rows in those that had succeeded.
func (s *Snapshot) wrapInWriteBuffers(exchanges []string, planned *Snapshot) ([]string, error) {
	var bufferedViews, creates, flushes []string
	for _, view := range s.listInsertTargets() {
		table, destination := s.findContribTable(view), planned.findContribTable(view)
		if !s.hasWriteAlias(view) || table == destination && !s.hasWriteBuffer(view) {
			continue
		}
		buffer := s.Layout.BuildWriteBuffer(view, table, destination)
		if s.hasWriteBuffer(view) && s.Objects[buffer.Name].Comment != schema.FormatWriteBufferComment(destination) {
			return nil, errInterrupted
		}
		bufferedViews, creates = append(bufferedViews, view), append(creates, buffer.Create)
		flushes = append(flushes, s.Layout.BuildFlushStatement(buffer.Name), s.Layout.DropStatement(buffer))
	}
	if !planned.needsAdoptedTraceTimesView() {
		exchanges = append(s.buildDropTraceTimesViewStatements(), exchanges...)
	} else if slices.Contains(bufferedViews, s.Layout.Views.Traces) {
		exchanges = append(exchanges, s.Layout.BuildAdoptedTraceTimesView().Create)
	}
	return slices.Concat(creates, s.buildRetargetStatements(bufferedViews, schema.WriteBufferName), exchanges,
		s.buildRetargetStatements(bufferedViews, planned.findContribTable), flushes), nil
}

// PlanWriteAliases creates a write alias for each of contrib's tables, adopted or not.
func (s *Snapshot) PlanWriteAliases() ([]Step, error) {
	if err := s.checkAllAdoptable(); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(s.listInsertTargets(), s.hasWriteBuffer) {
		return nil, errInterrupted
	}
	var statements []string
	if s.needsAdoptedTraceTimesView() {
		statements = append(statements, s.Layout.BuildAdoptedTraceTimesView().Create)
	}
	for _, view := range s.listInsertTargets() {
		if target := s.findContribTable(view); target != "" {
			statements = append(statements, s.Layout.BuildAlias(view+schema.WriteAliasSuffix, target).Create)
		}
	}
	if len(statements) == 0 {
		return nil, fmt.Errorf("database %s has no table of contrib's exporter: check `database` and the table names in the config", s.Layout.Database)
	}
	return buildAdoptionSteps(statements), nil
}

// PlanDropWriteAliases reverses PlanWriteAliases.
func (s *Snapshot) PlanDropWriteAliases() ([]Step, error) {
	if err := s.checkAdoptionPreconditions(); err != nil {
		return nil, err
	}
	var statements []string
	for _, view := range s.listInsertTargets() {
		if s.hasWriteBuffer(view) {
			return nil, errInterrupted
		}
		if s.hasWriteAlias(view) {
			statements = append(statements, s.Layout.DropStatement(schema.Object{Name: view + schema.WriteAliasSuffix}))
		}
	}
	return buildAdoptionSteps(append(statements, s.buildDropTraceTimesViewStatements()...)), nil
}
