package s3

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/convert"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
)

// validateGroup detects invalid input that ClickHouse's parsers accept silently, and returns the options for
// reading group.
func (p *Poll) validateGroup(ctx context.Context, e Encoding, group []Object, columns []db.Column) (input convert.Input, err error) {
	input = p.Bucket.describeInput(e)
	if input.Typed || input.Delimited && p.Bucket.IgnoreUnknownFields {
		for i, o := range group {
			fields, err := p.checkFields(ctx, e, o, columns)
			if err != nil {
				return input, err
			}
			if textColumns := findTextColumns(fields, columns); i == 0 && input.Typed {
				input.TextColumns = textColumns
			} else if input.Typed && !slices.Equal(textColumns, input.TextColumns) {
				return input, loaderror.ContentError("the objects have different field types")
			}
		}
	}
	if e.Format == csvFormat {
		err = p.checkQuotes(ctx, e, group)
	}
	if e.Format == jsonFormat && p.Bucket.IgnoreUnknownFields {
		err = p.checkJSONRows(ctx, e, group, columns)
	}
	return input, err
}

func (m Mapping) describeInput(e Encoding) convert.Input {
	return convert.Input{
		Typed:          e.Format == parquetFormat,
		Delimited:      e.Format == csvFormat || e.Format == tsvFormat,
		Unquoted:       e.Format == tsvFormat && m.Format == "",
		IntegersAsText: e.integersAsText,
	}
}

// checkJSONRows rejects a row that has fields of which none matches a column, such as {"records": [...]}.
// A parser that skips unknown fields would insert a row of default values instead.
func (p *Poll) checkJSONRows(ctx context.Context, e Encoding, group []Object, columns []db.Column) error {
	urlPattern, _, err := p.Bucket.BuildURLPattern(ctx, group)
	if err != nil {
		return err
	}
	var names, quotedNames []string
	for _, c := range columns {
		parentName, _, _ := strings.Cut(c.Name, ".")
		names = append(names, c.Name, parentName)
		quotedNames = append(quotedNames, `"`+c.Name+`"`, `"`+parentName+`"`)
	}
	// JSONExtractKeys returns no keys for a row that only JSONEachRow accepts, such as one with a 128-bit integer.
	rows, err := db.QueryColumn[string](ctx, p.Writer.Client(), fmt.Sprintf(`SELECT left(json, 100) FROM url(%s, 'JSONAsString', 'json String', '%s')
		WHERE position(json, '"') > 0 AND NOT if(empty(JSONExtractKeys(json) AS keys), arrayExists(name -> positionCaseInsensitive(json, name) > 0, [%s]),
			hasAny(arrayMap(name -> lower(name), keys), arrayMap(name -> lower(name), [%s]))) LIMIT 1`,
		urlPattern, e.Compression, sqltext.QuoteLiterals(quotedNames), sqltext.QuoteLiterals(names)), p.buildSettings(group))
	if len(rows) > 0 {
		return loaderror.ContentError("no field of a row matches a column (write the records as JSON lines or a top-level array, with no enclosing object): " + rows[0])
	}
	return err
}

// describeObject returns the field names and types that ClickHouse infers for o.
func (b *Bucket) describeObject(ctx context.Context, client *db.Client, e Encoding, o Object, settings db.Settings) ([]db.Column, error) {
	urlPattern, _, err := b.BuildURLPattern(ctx, []Object{o})
	if err != nil {
		return nil, err
	}
	return client.DescribeColumns(ctx, fmt.Sprintf("url(%s, '%s', 'auto', '%s')", urlPattern, e.Format, e.Compression), settings)
}

// checkFields returns the fields of o. It fails if none matches a column, or if one has no column and
// IgnoreUnknownFields is unset. A parser that skips unknown fields would insert rows of default values instead.
func (p *Poll) checkFields(ctx context.Context, e Encoding, o Object, columns []db.Column) (fields []db.Column, err error) {
	if fields = p.fieldCache[o.Key]; fields == nil {
		if fields, err = p.Bucket.describeObject(ctx, p.Writer.Client(), e, o, p.Bucket.Settings()); err != nil {
			return nil, err
		}
		p.fieldCache[o.Key] = fields
	}
	unknownFields := slices.DeleteFunc(slices.Clone(fields), func(field db.Column) bool {
		return slices.ContainsFunc(columns, func(c db.Column) bool {
			parentName, _, _ := strings.Cut(c.Name, ".")
			return strings.EqualFold(c.Name, field.Name) || strings.EqualFold(parentName, field.Name)
		})
	})
	if len(unknownFields) == len(fields) || len(unknownFields) > 0 && !p.Bucket.IgnoreUnknownFields {
		return nil, loaderror.ContentError(fmt.Sprintf("there is no column for %s (%s)", db.QuoteColumnNames(unknownFields), unknownFieldHint))
	}
	return fields, nil
}

// findTextColumns returns the names of the columns whose source fields have a string, float or decimal type.
func findTextColumns(fields, columns []db.Column) (names []string) {
	for _, c := range columns {
		if slices.ContainsFunc(fields, func(field db.Column) bool {
			return strings.EqualFold(c.Name, field.Name) && slices.Contains([]string{"String", "Float32", "Float64", "Decimal"}, sqltext.ParseType(field.Type).Name)
		}) {
			names = append(names, c.Name)
		}
	}
	return names
}
