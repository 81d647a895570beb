package migrate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/typehouse/typehouse/internal/schema"
)

// CheckTables returns an error if the exporter cannot insert into tables. Extra
// columns are allowed.
func (s *Snapshot) CheckTables(tables ...*schema.Table) error {
	var errs []error
	for _, t := range tables {
		errs = append(errs, s.checkTable(t.Name, t))
		// The local tables are not visible to a user who has only INSERT.
		if local := s.Layout.LocalName(t.Name); local != t.Name && s.Objects[local].Engine != "" {
			errs = append(errs, s.checkTable(local, t))
		}
	}
	return errors.Join(errs...)
}

func (s *Snapshot) checkTable(name string, t *schema.Table) error {
	table, ok := s.Objects[name]
	if !ok {
		return fmt.Errorf("table %s is missing, or the user has no privilege on it: run `typehouse schema up`, or set create_schema: true", s.Layout.QualifiedName(name))
	}
	if err := s.checkNameConflict(name); err != nil {
		return err
	}
	var errs []error
	for _, c := range t.Columns() {
		if actual, ok := table.Columns[c.Name]; !ok {
			errs = append(errs, fmt.Errorf("table %s lacks the column %s %s: add it back", s.Layout.QualifiedName(name), c.Name, c.Type.SQL))
		} else if actual != c.Type.SQL {
			errs = append(errs, fmt.Errorf("column %s of table %s is %s: change it back to %s", c.Name, s.Layout.QualifiedName(name), actual, c.Type.SQL))
		}
	}
	return errors.Join(errs...)
}

// checkNameConflict returns an error if name belongs to a foreign table, or to a
// single-node table while the layout has a cluster.
func (s *Snapshot) checkNameConflict(name string) error {
	table, ok := s.Objects[name]
	if ok && !table.IsOwned {
		return fmt.Errorf("%s exists, and Typehouse did not create it: set `database` to another database, or rename that table", s.Layout.QualifiedName(name))
	}
	isTable := slices.ContainsFunc(schema.RetainedTables, func(t *schema.Table) bool { return t.Name == name })
	if ok && isTable && s.Layout.Cluster != "" && table.Engine != "Distributed" {
		return fmt.Errorf("%s was created without cluster_name: remove that key, or set `database` to another database", s.Layout.QualifiedName(name))
	}
	return nil
}

// UnknownMigrations lists the migrations that a later release has applied.
func (s *Snapshot) UnknownMigrations() []string {
	known := s.Layout.Migrations()
	latestVersion := max(known[len(known)-1].Version, schema.Extensions[len(schema.Extensions)-1].Version)
	var names []string
	for _, version := range slices.Sorted(maps.Keys(s.History)) {
		if record := s.History[version]; version > latestVersion && !record.Reversed {
			names = append(names, fmt.Sprintf("%d %s", version, record.Name))
		}
	}
	return names
}
