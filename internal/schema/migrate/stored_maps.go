package migrate

import (
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// resolveStoredMapsDefault implements Layout.StoresMapsAfterSwitch.
func (s *Snapshot) resolveStoredMapsDefault() {
	l := &s.Layout
	hasContribTable := func(view string) bool {
		_, isAdopted := l.Existing.Adopted[view]
		return isAdopted || l.Existing.ConflictingViews[view] && l.CheckAdoptable(view, s.Objects[view].Columns) == nil
	}
	if l.StoresMapsAfterSwitch && (hasContribTable(l.Views.Traces) || hasContribTable(l.Views.Logs)) {
		l.Promoted, l.StoresMapsAfterSwitch = slices.Concat(schema.StoredMaps(), l.Promoted), false
	}
}

// FindStoredMaps returns schema.ListStoredMaps(t) if t has all of those columns, and otherwise nil.
func (s *Snapshot) FindStoredMaps(t *schema.Table) []schema.Promoted {
	storedMaps, table := schema.ListStoredMaps(t), s.Objects[t.Name]
	for _, p := range storedMaps {
		if actual, _ := schema.ParsePromoted(t, p.Column, table.Comments[p.Column]); actual != p || table.Columns[p.Column] != p.TypeSQL() {
			return nil
		}
	}
	return storedMaps
}
