package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/spf13/cobra"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/retention"
)

// drift lists the differences between a server and the declared schema. Harmful
// drift causes failed inserts or incorrect query results.
type drift struct{ harmful, harmless []string }

func findDrift(ctx context.Context, n node) (d drift, err error) {
	var indexes []string
	err = n.conn.QueryRow(ctx, "SELECT groupArray(table || ' ' || name) FROM system.data_skipping_indices WHERE database = {database:String}",
		clickhouse.Named("database", n.Layout.Database)).Scan(&indexes)
	if err != nil {
		return d, err
	}
	existingTables := slices.DeleteFunc(slices.Clone(schema.RetainedTables), func(t *schema.Table) bool { return n.Objects[t.Name].Engine == "" })
	if err := n.CheckTables(existingTables...); err != nil {
		d.harmful = strings.Split(err.Error(), "\n")
	}
	for _, m := range n.Layout.Migrations() {
		record, isRecorded := n.History[m.Version]
		for _, o := range m.Objects {
			switch isOwned := n.Objects[o.Name].IsOwned; {
			case !isOwned && isRecorded && !record.Reversed && !m.Disabled:
				d.harmful = append(d.harmful, fmt.Sprintf("%s is missing: run `typehouse schema up`", n.Layout.QualifiedName(o.Name)))
			case isOwned && o.Table != nil:
				d.compareTable(n, o, indexes)
			}
		}
	}
	if err := d.findBrokenViews(ctx, n); err != nil {
		return d, err
	}
	if steps, err := n.PlanMissingObjects(ctx, n.conn); err == nil && len(steps) > 0 {
		d.harmful = append(d.harmful, "a node of the cluster lacks objects that other nodes have: run `typehouse schema up`")
	}
	for _, name := range n.findWorkTables() {
		d.harmful = append(d.harmful, fmt.Sprintf("%s may contain rows that are not visible to queries: unless `typehouse schema retention` is running, run it again", n.Layout.QualifiedName(name)))
	}
	for _, name := range n.UnknownMigrations() {
		d.harmless = append(d.harmless, fmt.Sprintf("migration %s is from a later release", name))
	}
	d.harmless = append(d.harmless, n.Notices()...)
	return d, nil
}

// findBrokenViews adds each view that fails although the user may read it, for example because its table was dropped.
func (d *drift) findBrokenViews(ctx context.Context, n node) error {
	for _, name := range slices.Sorted(maps.Keys(n.Objects)) {
		if object := n.Objects[name]; !object.IsOwned || object.Engine != "View" && object.Engine != "Merge" {
			continue
		}
		rows, err := n.conn.Query(ctx, "EXPLAIN SELECT * FROM "+n.Layout.QualifiedName(name))
		if err == nil {
			err = rows.Close()
		}
		switch class := chclient.ClassifyError(err); {
		case err == nil, class == chclient.PermissionDenied:
		case !class.IsException():
			return err
		default:
			_, message, _ := chclient.ParseException(err)
			d.harmful = append(d.harmful, fmt.Sprintf("the view %s cannot be read (%.200s): restore what it reads, or drop it and run `typehouse schema up`",
				n.Layout.QualifiedName(name), strings.Join(strings.Fields(message), " ")))
		}
	}
	return nil
}

// compareTable adds the differences in aliases, extra columns and indexes, which Snapshot.CheckTables does not report.
func (d *drift) compareTable(n node, o schema.Object, indexes []string) {
	table, extraColumns := n.Layout.QualifiedName(o.Name), maps.Clone(n.Objects[o.Name].Columns)
	for _, c := range o.Table.Aliases {
		if _, ok := extraColumns[c.Name]; !ok {
			d.harmful = append(d.harmful, fmt.Sprintf("table %s lacks the column %s ALIAS %s: add the column", table, c.Name, c.Alias))
		}
	}
	for _, c := range slices.Concat(o.Table.Columns(), o.Table.Aliases) {
		delete(extraColumns, c.Name)
	}
	delete(extraColumns, schema.MetaStateColumn)
	for _, name := range slices.Sorted(maps.Keys(extraColumns)) {
		if _, isPromoted := schema.ParsePromoted(o.Table, name, n.Objects[o.Name].Comments[name]); !isPromoted && n.Objects[o.Name].Comments[name] != schema.AliasComment {
			d.harmless = append(d.harmless, fmt.Sprintf("table %s has the extra column %s %s", table, name, extraColumns[name]))
		}
	}
	for _, index := range o.Table.Indexes {
		if name, _, _ := strings.Cut(index, " "); o.HoldsRows && !slices.Contains(indexes, o.Name+" "+name) {
			d.harmless = append(d.harmless, fmt.Sprintf("table %s lacks the index %s, which slows searches", table, index))
		}
	}
}

func (d *drift) printReport(cmd *cobra.Command) {
	for _, message := range d.harmful {
		printf(cmd, "Harmful drift: %s\n", message)
	}
	for _, message := range d.harmless {
		printf(cmd, "Drift: %s\n", message)
	}
	if len(d.harmful)+len(d.harmless) == 0 {
		printf(cmd, "No drift.\n")
	}
}

// findWorkTables returns the work tables of a `schema retention` run that is in progress or was interrupted.
func (n node) findWorkTables() []string {
	return slices.DeleteFunc(retention.ListWorkTables(n.Layout), func(name string) bool { return !n.Objects[name].IsOwned })
}
