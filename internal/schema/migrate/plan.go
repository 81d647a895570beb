package migrate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// State is the state of a migration on a server.
type State string

// The states of a migration.
const (
	Applied  State = "applied"
	Pending  State = "pending"
	Reversed State = "reversed"
	// Disabled is the state of a migration that the configuration does not enable.
	Disabled State = "off"
)

// State requires ReadHistory. An applied migration with a missing object is pending again.
func (s *Snapshot) State(m schema.Migration) State {
	record, isRecorded := s.History[m.Version]
	switch {
	case m.IsExtension && len(s.listMissing(m.Objects)) == 0:
		return Applied
	case isRecorded && record.Reversed:
		return Reversed
	case m.Disabled && !isRecorded:
		return Disabled
	case m.Disabled:
		return Applied
	case !isRecorded, m.DependsOnConfig && record.Checksum != m.Checksum(), len(s.listMissing(m.Objects)) > 0:
		return Pending
	case m.Name == schema.PromotedMigration && slices.ContainsFunc(s.Layout.Promoted, s.isPromotedMissing):
		return Pending
	case m.Name == schema.AliasesMigration && s.isAnyAliasMissing(), s.isAnyViewOutdated(m):
		return Pending
	case m.Name == schema.SignalMetaMigration && s.isMetaStateMissing(), m.Name == schema.ExpiryMigration && s.hasConditionalTTL():
		return Pending
	}
	return Applied
}

func (s *Snapshot) findMigration(name string) schema.Migration {
	all := s.Layout.Migrations()
	return all[slices.IndexFunc(all, func(m schema.Migration) bool { return m.Name == name })]
}

// planMigration is BuildUpSteps, except that it replaces owned objects, which may be
// outdated. ON CLUSTER replaces on every node, so that requires foreignClusterTables.
func (s *Snapshot) planMigration(m schema.Migration) []Step {
	steps := BuildUpSteps(s.Layout, m)
	for i, o := range m.Objects {
		if o.Replace != "" && s.Objects[o.Name].IsOwned && !s.clusterQueryFailed {
			steps[i].SQL = o.Replace
		}
	}
	if m.Name == schema.PromotedMigration {
		return append(s.planAliasReplacements(), steps...)
	}
	return steps
}

func (s *Snapshot) listMissing(objects []schema.Object) []schema.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o schema.Object) bool { return s.Objects[o.Name].IsOwned })
}

func (s *Snapshot) checkNameConflicts(objects []schema.Object) error {
	var errs []error
	for _, o := range objects {
		errs = append(errs, s.checkNameConflict(o.Name))
	}
	return errors.Join(errs...)
}

// Step is a statement of a plan.
type Step struct {
	Migration string
	SQL       string
	// Backfill is set if the step must wait for the inserts that started before its views existed.
	Backfill bool
}

// PlanUp returns the steps that apply the migrations that shouldApply selects. It
// returns an error if a foreign table has a name that they need.
func (s *Snapshot) PlanUp(shouldApply func(schema.Migration, State) bool) ([]Step, error) {
	history := s.Layout.HistoryObjects()
	requiredObjects := slices.Clone(history)
	var steps []Step
	var additions []schema.Addition
	// The views may reference only the promoted columns that exist after this plan.
	planned := *s
	if promoted := s.findMigration(schema.PromotedMigration); !promoted.Disabled && shouldApply(promoted, s.State(promoted)) {
		planned.Layout.Existing.HidePromoted = false
	} else {
		planned.Layout.Promoted = nil
	}
	for _, m := range planned.Layout.Migrations() {
		if !m.Disabled && (shouldApply(m, s.State(m)) || s.isOverwrittenBy(s.findMigration(m.Name), requiredObjects)) {
			m = s.resolveExpiryStatements(m, steps)
			requiredObjects, additions = append(requiredObjects, m.Objects...), append(additions, m.Additions...)
			steps = append(steps, s.planMigration(s.filterRedefinitions(m, requiredObjects))...)
		}
	}
	if len(steps) == 0 {
		return nil, nil
	}
	var setupSteps []Step
	if !s.HasDatabase || s.Layout.OnCluster() != "" {
		setupSteps = append(setupSteps, Step{SQL: s.Layout.CreateDatabaseStatement()})
	}
	for _, o := range s.listMissing(history) {
		setupSteps = append(setupSteps, Step{SQL: o.Create})
	}
	return append(setupSteps, s.useCurrentTTL(s.mergeAdditions(steps, additions))...), s.checkNameConflicts(requiredObjects)
}

// IsAppliedAtStartup selects the migrations that a collector applies. A reversed one stays reversed.
func IsAppliedAtStartup(_ schema.Migration, state State) bool { return state == Pending }

// BuildUpSteps applies m and then records it, so that an interrupted run leaves it pending.
func BuildUpSteps(l schema.Layout, m schema.Migration) []Step {
	var steps []Step
	for _, sql := range m.UpStatements() {
		steps = append(steps, Step{Migration: m.Name, SQL: sql, Backfill: slices.Contains(m.Backfill, sql)})
	}
	return append(steps, buildHistoryStep(l, m, Applied))
}

// BuildDownSteps records the reversal first, so that no collector recreates the objects.
// Reversing TablesMigration also drops the history, so the next startup recreates the schema.
func BuildDownSteps(l schema.Layout, m schema.Migration) []Step {
	steps := []Step{buildHistoryStep(l, m, Reversed)}
	if m.Name == schema.TablesMigration {
		steps, m.Objects = nil, append(l.HistoryObjects(), m.Objects...)
	}
	for _, sql := range l.DownStatements(m) {
		steps = append(steps, Step{Migration: m.Name, SQL: sql})
	}
	return steps
}

// PlanDown returns the steps that reverse m. It returns an error if they would drop a foreign table.
func (s *Snapshot) PlanDown(m schema.Migration) ([]Step, error) {
	var steps []Step
	// The views must stop referencing the promoted columns before those are dropped.
	if views := s.findMigration(schema.ViewsMigration); m.Name == schema.PromotedMigration && len(s.listMissing(views.Objects)) < len(views.Objects) {
		planned := *s
		planned.Layout.Existing.HidePromoted = true
		steps = s.planMigration(planned.findMigration(schema.ViewsMigration))
		steps = append(steps, s.planRedefinitions(&planned, views.Objects)...)
		if !s.clusterQueryFailed { // otherwise planMigration replaces no Merge table
			steps = append(steps, s.planDropInnerObjects(views, views.Objects)...)
		}
	}
	m = s.resolveExpiryStatements(m, nil)
	steps = slices.Concat(steps, s.useCurrentTTL(BuildDownSteps(s.Layout, s.filterRedefinitions(m, nil))), s.planDropInnerObjects(m, m.Objects))
	return steps, s.checkNameConflicts(append(s.Layout.HistoryObjects(), m.Objects...))
}

func buildHistoryStep(l schema.Layout, m schema.Migration, state State) Step {
	return Step{Migration: m.Name, SQL: buildHistoryInsert(l.HistoryTable(), m, state)}
}

func buildHistoryInsert(historyTable string, m schema.Migration, state State) string {
	return fmt.Sprintf(
		"INSERT INTO %s (%s) SETTINGS async_insert = 0, distributed_foreground_insert = 1\nSELECT %d, %s, '%s', %d, now64(9)",
		historyTable, schema.JoinColumnNames(schema.History.Columns()), m.Version, schema.QuoteLiteral(m.Name), state, m.Checksum())
}
