package ddl

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// DryRun creates the tables in a temporary database, and returns their definitions
// under their real names. With an error it still returns the tables that it could create.
func DryRun(ctx context.Context, client *db.Client, statements []Statement) (tables map[db.TableName]*db.Table, err error) {
	tempDatabase := "typehouse_check_" + rand.Text()[:12]
	if err := client.EnsureDatabase(ctx, tempDatabase); err != nil {
		return nil, err
	}
	defer func() {
		err = errors.Join(err, client.Exec(context.WithoutCancel(ctx), "DROP DATABASE "+schema.QuoteIdentifier(tempDatabase)+" SYNC", nil))
	}()
	tables = map[db.TableName]*db.Table{}
	var errs []error
	for i, s := range statements {
		name := db.TableName{Database: tempDatabase, Table: fmt.Sprint("table", i)}
		engineOffset := mergeTreeEngine.FindStringSubmatchIndex(sqltext.MaskNested(s.body))[2]
		var table *db.Table
		err := client.ExecUserDDL(ctx, fmt.Sprintf("CREATE TABLE %s %s%s", name.SQL(), s.body[:engineOffset], sqltext.RemoveReplication(s.body[engineOffset:])))
		if err == nil {
			table, err = client.InspectTable(ctx, name)
		}
		if err != nil {
			errs = append(errs, s.wrapError(err))
			continue
		}
		table.Name, tables[s.Name] = s.Name, table
	}
	return tables, errors.Join(errs...)
}

// Apply creates a table and its database. It never alters an existing table, and
// returns an error if that differs from expected, the statement's result in DryRun.
func (s Statement) Apply(ctx context.Context, client *db.Client, expected *db.Table) (created bool, err error) {
	existing, err := client.InspectTable(ctx, s.Name)
	switch {
	case err == nil:
		err = compareTables(existing, expected)
	case errors.Is(err, db.ErrTableNotFound):
		if s.onCluster == "" {
			err = client.EnsureDatabase(ctx, s.Name.Database)
		} else {
			err = client.Exec(ctx, "CREATE DATABASE IF NOT EXISTS "+schema.QuoteIdentifier(s.Name.Database)+s.onCluster, nil)
		}
		if err == nil {
			created, err = true, client.ExecUserDDL(ctx, fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s%s %s", s.Name.SQL(), s.onCluster, s.body))
		}
	}
	if err != nil {
		return false, s.wrapError(err)
	}
	return created, nil
}

func compareTables(existing, expected *db.Table) error {
	var differences []string
	alter := "ALTER TABLE " + existing.Name.SQL()
	for _, c := range expected.Columns {
		if actual, found := existing.FindColumn(c.Name); !found {
			differences = append(differences, fmt.Sprintf("%s ADD COLUMN %s;", alter, c.Definition()))
		} else if actual != c {
			statement := fmt.Sprintf("%s MODIFY COLUMN %s; -- currently %s", alter, c.Definition(), actual.Definition())
			if !isLosslessConversion(sqltext.ParseType(actual.Type), sqltext.ParseType(c.Type)) {
				statement = fmt.Sprintf("-- converting %s from %s to %s can lose data; to keep the data, declare %[2]s in the file\n  -- %[4]s",
					schema.QuoteIdentifier(c.Name), actual.Type, c.Type, statement)
			}
			differences = append(differences, statement)
		}
	}
	for _, c := range existing.Columns {
		if _, found := expected.FindColumn(c.Name); !found {
			differences = append(differences, fmt.Sprintf("-- the file lacks the column %s", c.Definition()))
		}
	}
	if actualEngine, expectedEngine := normalizeEngine(existing), normalizeEngine(expected); actualEngine != expectedEngine {
		differences = append(differences, fmt.Sprintf("-- the engine is %s, but the file declares %s", actualEngine, expectedEngine))
	}
	if len(differences) == 0 {
		return nil
	}
	return fmt.Errorf("table %s exists and differs from the file; it was not changed:\n  %s", existing.Name, strings.Join(differences, "\n  "))
}

// normalizeEngine returns the engine clause without replication and SETTINGS, which a server may extend.
func normalizeEngine(t *db.Table) string {
	clauses, _, _ := strings.Cut(sqltext.RemoveReplication(t.EngineFull), " SETTINGS ")
	return strings.Replace(clauses, "MergeTree()", "MergeTree", 1)
}

var integerType = regexp.MustCompile(`^(U?)Int(\d+)$`)

// isLosslessConversion reports whether target is known to represent every value of source.
func isLosslessConversion(source, target sqltext.Type) bool {
	switch {
	case source.Nullable && !target.Nullable:
		return false
	case source.Text == target.Text, target.Text == "String", source.Text == "Float32" && target.Text == "Float64", source.Text == "Date" && target.Text == "Date32":
		return true
	case len(source.Elements) > 0:
		return source.Name == target.Name && slices.EqualFunc(source.Elements, target.Elements, func(a, b sqltext.Type) bool {
			return a.Field == b.Field && isLosslessConversion(a, b)
		})
	}
	sourceMatch, targetMatch := integerType.FindStringSubmatch(source.Text), integerType.FindStringSubmatch(target.Text)
	if sourceMatch == nil {
		return false
	}
	sourceBits, _ := strconv.Atoi(sourceMatch[2])
	if targetMatch == nil {
		return target.Text == "Float64" && sourceBits <= 32 || target.Text == "Float32" && sourceBits <= 16
	}
	targetBits, _ := strconv.Atoi(targetMatch[2])
	return targetBits > sourceBits && (sourceMatch[1] == "U" || targetMatch[1] == "")
}
