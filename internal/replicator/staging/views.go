package staging

import (
	"context"
	"fmt"
	"regexp"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// tableReference also matches string literals, so that their contents are skipped.
var tableReference = regexp.MustCompile(`'(?:[^'\\]|\\.)*'|\b(FROM|JOIN) (` + sqltext.IdentifierPattern + `)\.(` + sqltext.IdentifierPattern + `)( AS )?`)

// replaceTableReferences rewrites query, which is in the server's canonical
// formatting, to read replacement instead of table.
func replaceTableReferences(query string, table, replacement db.TableName) string {
	return tableReference.ReplaceAllStringFunc(query, func(text string) string {
		match := tableReference.FindStringSubmatch(text)
		if (db.TableName{Database: sqltext.UnquoteIdentifier(match[2]), Table: sqltext.UnquoteIdentifier(match[3])}) != table {
			return text
		}
		alias := match[4]
		if alias == "" {
			alias = " AS " + schema.QuoteIdentifier(table.Table)
		}
		return match[1] + " " + replacement.SQL() + alias
	})
}

// stageWithViews stages an insert into t, and the output of t's materialized
// views, because MOVE PARTITION triggers no view. It returns the staging table
// that holds the rows as they were inserted.
func (b *Batch) stageWithViews(ctx context.Context, t *db.Table, buildInsert InsertBuilder, settings db.Settings) (inserted db.TableName, err error) {
	isNullEngine := t.Engine == "Null"
	if err := t.CheckEngine(); err != nil && !isNullEngine {
		return inserted, err
	}
	// Views must see every row, and engines other than MergeTree collapse rows on insert.
	needsIntermediate := isNullEngine || len(t.Views) > 0 && t.Engine != "MergeTree"
	if needsIntermediate {
		inserted = b.registerStagingTable(noDestination)
		err = b.writer.createTable(ctx, inserted, buildIntermediateDDL(t))
	} else {
		inserted, err = b.createStagingTable(ctx, t)
	}
	if err != nil {
		return inserted, err
	}
	if err := b.execInsert(ctx, buildInsert(inserted), settings); err != nil {
		return inserted, err
	}
	if needsIntermediate && !isNullEngine {
		if err := b.stageCopy(ctx, t, inserted, t.Columns); err != nil {
			return inserted, err
		}
	}
	for _, view := range t.Views {
		if err := b.stageViewOutput(ctx, view, t.Name, inserted); err != nil {
			return inserted, fmt.Errorf("materialized view %s: %w", view, err)
		}
	}
	return inserted, nil
}

// stageViewOutput runs the query of viewName over inserted, which holds the new rows of source.
func (b *Batch) stageViewOutput(ctx context.Context, viewName, source, inserted db.TableName) error {
	type view struct {
		query  string
		target db.TableName
	}
	client := b.writer.client
	views, err := db.QueryRows(ctx, client, "SELECT as_select, target_database, target_table FROM system.tables WHERE "+viewName.BuildPredicate("name"),
		nil, func(v *view) []any { return []any{&v.query, &v.target.Database, &v.target.Table} })
	if err != nil {
		return err
	}
	if len(views) == 0 {
		return fmt.Errorf("not visible: grant SELECT on %s", viewName)
	}
	query := replaceTableReferences(views[0].query, source, inserted)
	if query == views[0].query {
		return fmt.Errorf("its query must reference %s in a FROM clause", source)
	}
	subquery := "(" + query + ")"
	target, err := client.InspectTable(ctx, views[0].target)
	if err != nil {
		return err
	}
	columns, err := client.DescribeColumns(ctx, subquery, nil)
	if err != nil {
		return err
	}
	_, err = b.stageWithViews(ctx, target, func(stagingName db.TableName) string { return buildCopySQL(target, stagingName, subquery, columns) }, nil)
	return err
}
