// Package ddl reads, checks and applies directories of CREATE TABLE statements.
package ddl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
)

// Statement is a CREATE TABLE statement.
type Statement struct {
	File string
	Name db.TableName
	// onCluster is the ON CLUSTER clause, if any. body is the rest of the statement.
	onCluster, body string
}

var (
	createTable = regexp.MustCompile(`(?s)^CREATE TABLE (?:IF NOT EXISTS )?(?:(` + sqltext.IdentifierPattern + `)\.)?(` + sqltext.IdentifierPattern + `)` +
		`( ON CLUSTER (?:'[^']*'|` + sqltext.IdentifierPattern + `))? (\(.*)$`)
	createDatabase  = regexp.MustCompile(`^CREATE DATABASE (?:IF NOT EXISTS )?` + sqltext.IdentifierPattern + `$`)
	mergeTreeEngine = regexp.MustCompile(` ENGINE = (\w*MergeTree)\b`)
	asSelect        = regexp.MustCompile(` AS \(?(SELECT|WITH|_)`)
)

// ReadStatements returns the statements of every .sql file under paths. If some are
// invalid, it returns the valid ones and an error that lists the others.
func ReadStatements(ctx context.Context, client *db.Client, paths []string) ([]Statement, error) {
	files, err := findSQLFiles(paths)
	if err != nil {
		return nil, err
	}
	var statements []Statement
	var errs []error
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		for _, sql := range sqltext.Split(strings.TrimPrefix(string(text), "\uFEFF"), ";") {
			formatted, err := client.FormatStatement(ctx, sql)
			if err != nil && loaderror.Classify(err) != loaderror.Content && chclient.ClassifyError(err) != chclient.UnknownException {
				return nil, err
			}
			if createDatabase.MatchString(formatted) {
				continue // Apply creates each table's database
			}
			var s Statement
			if err == nil {
				s, err = parseStatement(formatted, client.Database())
			}
			if i := slices.IndexFunc(statements, func(other Statement) bool { return other.Name == s.Name }); err == nil && i >= 0 {
				err = fmt.Errorf("table %s is also declared in %s", s.Name, statements[i].File)
			}
			if s.File = file; err != nil {
				errs = append(errs, s.wrapError(err))
			} else {
				statements = append(statements, s)
			}
		}
	}
	return statements, errors.Join(errs...)
}

func findSQLFiles(paths []string) (files []string, err error) {
	for _, root := range paths {
		previousCount := len(files)
		err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && strings.EqualFold(filepath.Ext(path), ".sql") {
				files = append(files, path)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if len(files) == previousCount {
			return nil, fmt.Errorf("%s contains no .sql file", root)
		}
	}
	return files, nil
}

// parseStatement parses sql, which is in the server's canonical formatting.
func parseStatement(sql, defaultDatabase string) (Statement, error) {
	match := createTable.FindStringSubmatch(sql)
	if match == nil || asSelect.MatchString(sqltext.MaskNested(match[4])) {
		return Statement{}, fmt.Errorf("only CREATE TABLE name (columns) ENGINE = … is supported, found: %.60s", sql)
	}
	s := Statement{Name: db.TableName{Database: sqltext.UnquoteIdentifier(match[1]), Table: sqltext.UnquoteIdentifier(match[2])}, onCluster: match[3], body: match[4]}
	if s.Name.Database == "" {
		s.Name.Database = defaultDatabase
	}
	if !mergeTreeEngine.MatchString(sqltext.MaskNested(s.body)) {
		return s, fmt.Errorf("table %s needs an ENGINE of the MergeTree family", s.Name)
	}
	return s, nil
}

// wrapError prefixes err with the statement's file name.
func (s Statement) wrapError(err error) error {
	if _, message, ok := chclient.ParseException(err); ok {
		return fmt.Errorf("%s: %s", s.File, message)
	}
	return fmt.Errorf("%s: %w", s.File, err)
}
