package s3

import (
	"context"
	"fmt"
	"regexp"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/schema"
)

// queryLines runs SELECT selectList with clauses over group, read as a table with the single column `line`.
func (p *Poll) queryLines(ctx context.Context, e Encoding, group []Object, selectList, clauses string) ([]string, error) {
	urlPattern, _, err := p.Bucket.BuildURLPattern(ctx, group)
	if err != nil {
		return nil, err
	}
	sql := fmt.Sprintf("SELECT %s FROM url(%s, 'LineAsString', 'line String', '%s') %s", selectList, urlPattern, e.Compression, clauses)
	return db.QueryColumn[string](ctx, p.Writer.Client(), sql, p.buildSettings(group))
}

// buildQuotedFieldPattern returns a regular expression that matches a quoted field without its closing quote.
func (m Mapping) buildQuotedFieldPattern() string {
	return `(^|` + regexp.QuoteMeta(m.delimiter()) + `) *"(?:[^"]|"")*`
}

// checkQuotes rejects an unterminated quote in a row's last field. ClickHouse would read the remainder of the
// CSV file as that field's value.
func (p *Poll) checkQuotes(ctx context.Context, e Encoding, group []Object) error {
	lines, err := p.queryLines(ctx, e, group,
		fmt.Sprintf("anyLastIf(left(line, 100), match(line, %s) AS opens)", schema.QuoteLiteral(p.Bucket.buildQuotedFieldPattern()+"$")),
		`WHERE countSubstrings(line, '"') % 2 = 1 GROUP BY _path HAVING count() % 2 = 1 AND max(opens) LIMIT 1`)
	if len(lines) > 0 {
		return loaderror.ContentError("a double quote is never closed, perhaps that of the line: " + lines[0])
	}
	return err
}

var shortRowErrorPattern = regexp.MustCompile(`expected '.+?' before: '\\[nr]`)

// isCausedByBlankLines reports whether loadErr is due only to blank lines in o. ClickHouse skips blank lines
// only under a setting that also accepts rows with too few or too many fields, so this verifies that all other
// lines have the same field count.
func (p *Poll) isCausedByBlankLines(ctx context.Context, e Encoding, o Object, loadErr error) (bool, error) {
	// In a single-column table, a blank line is a value.
	if e.Format != csvFormat || e.skipBlankLines || !shortRowErrorPattern.MatchString(loadErr.Error()) || len(p.Writer.Table.InsertableColumns(metaColumn)) == 1 {
		return false, nil
	}
	unquotedLineExpr := fmt.Sprintf(`replaceRegexpAll(line, %s, '\\1')`, schema.QuoteLiteral(p.Bucket.buildQuotedFieldPattern()+`"`))
	matches, err := p.queryLines(ctx, e, []Object{o}, "'even'", fmt.Sprintf(
		`WHERE match(line, '\\S') HAVING uniqExact(countSubstrings(%s, %s)) = 1 AND NOT max(countSubstrings(line, '"') %% 2 = 1 OR match(line, '\\r[^\\r]'))`,
		unquotedLineExpr, schema.QuoteLiteral(p.Bucket.delimiter())))
	return len(matches) > 0, err
}
