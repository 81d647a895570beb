package migrate

import (
	"cmp"
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// filterRedefinitions returns m without the redefinitions of views that neither exist nor are in createdObjects.
func (s *Snapshot) filterRedefinitions(m schema.Migration, createdObjects []schema.Object) schema.Migration {
	m.Redefinitions = slices.DeleteFunc(slices.Clone(m.Redefinitions), func(r schema.Redefinition) bool {
		// As in planMigration, a configurable name may belong to a foreign table on another node.
		if s.clusterQueryFailed && r.View != s.Layout.LocalName(schema.MetricsView) {
			return true
		}
		return !s.Objects[r.View].IsOwned && !containsObject(createdObjects, r.View)
	})
	return m
}

// isAnyViewOutdated reports whether a view of m has its original definition, which
// the migration that creates it restores whenever it runs again, in any release.
func (s *Snapshot) isAnyViewOutdated(m schema.Migration) bool {
	return slices.ContainsFunc(s.filterRedefinitions(m, nil).Redefinitions, func(r schema.Redefinition) bool {
		return s.Objects[r.View].Comment != cmp.Or(r.Comment, schema.RedefinedViewComment) ||
			slices.ContainsFunc(r.InnerObjects, func(name string) bool { return !s.Objects[name].IsOwned })
	})
}

// isOverwrittenBy reports whether creating objects undoes a redefinition of the applied migration m.
func (s *Snapshot) isOverwrittenBy(m schema.Migration, objects []schema.Object) bool {
	return s.State(m) == Applied && slices.ContainsFunc(m.Redefinitions, func(r schema.Redefinition) bool { return containsObject(objects, r.View) })
}

func containsObject(objects []schema.Object, name string) bool {
	return slices.ContainsFunc(objects, func(o schema.Object) bool { return o.Name == name })
}

// planRedefinitions applies again each migration whose redefinitions the creation of objects undoes.
// planned has the layout after that creation.
func (s *Snapshot) planRedefinitions(planned *Snapshot, objects []schema.Object) []Step {
	var steps []Step
	for _, m := range planned.Layout.Migrations() {
		if s.isOverwrittenBy(s.findMigration(m.Name), objects) {
			steps = append(steps, s.planMigration(s.filterRedefinitions(m, objects))...)
		}
	}
	return steps
}

// planDropInnerObjects drops the inner objects of the views in objects. No Merge table may read them any longer.
func (s *Snapshot) planDropInnerObjects(m schema.Migration, objects []schema.Object) []Step {
	var steps []Step
	for _, o := range objects {
		for _, name := range schema.InnerObjectNames(o.Name) {
			if s.Objects[name].IsOwned {
				steps = append(steps, Step{Migration: m.Name, SQL: s.Layout.DropStatement(schema.Object{Name: name})})
			}
		}
	}
	return steps
}
