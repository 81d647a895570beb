package s3

import (
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/klauspost/compress/zstd"

	"github.com/typehouse/typehouse/internal/replicator/convert"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	maxSampleObjects = 20
	maxSampleBytes   = 64 << 20
)

// SchemaInferrer infers a table's columns from sample objects and files.
type SchemaInferrer struct {
	Client  *db.Client
	columns []db.Column
	samples []sample
}

// sample is an object or a file that contributed to the inferred columns.
type sample struct {
	name     string
	mapping  Mapping
	encoding Encoding
	fields   []db.Column
	// buildSource returns a table function that reads the sample with the quoted structure.
	buildSource func(structure string) (string, error)
}

func buildInferenceSettings(m Mapping) db.Settings {
	s := m.Settings()
	s["schema_inference_make_columns_nullable"] = "auto"
	s["input_format_try_infer_datetimes_only_datetime64"] = 1
	s["input_format_try_infer_exponent_floats"] = 1
	s["input_format_max_rows_to_read_for_schema_inference"] = maxSampleBytes
	s["input_format_max_bytes_to_read_for_schema_inference"] = maxSampleBytes
	s["input_format_json_use_string_type_for_ambiguous_paths_in_named_tuples_inference_from_objects"] = 1
	return s
}

var longIntegerPattern = regexp.MustCompile(`expected '.' before: '\d`)

var typeConflictPattern = regexp.MustCompile(`for column '(.+?)' in row \d+ differs from type defined by previous rows`)

// inferFields calls describe, and repeats the call with other settings while they can resolve its error.
// A field whose values have no common type becomes a String.
func inferFields(m Mapping, describe func(db.Settings) ([]db.Column, error)) ([]db.Column, error) {
	settings := buildInferenceSettings(m)
	var hints []string
	hasLongInteger := false
	for {
		fields, err := describe(settings)
		if err == nil {
			for i, field := range fields {
				if hasLongInteger && strings.Contains(field.Type, "Float64") {
					fields[i].Type = sqltext.Type{Text: "String", Nullable: sqltext.ParseType(field.Type).Nullable}.String()
				}
			}
			return fields, nil
		}
		// ClickHouse's inference stops inside a JSON integer that overflows 64 bits. Without integer inference every
		// number is a Float64, which would round it, so all numeric fields become Strings.
		if !hasLongInteger && longIntegerPattern.MatchString(err.Error()) {
			hasLongInteger, settings["input_format_try_infer_integers"] = true, 0
			continue
		}
		match := typeConflictPattern.FindStringSubmatch(err.Error())
		if match == nil {
			return nil, err
		}
		hint := schema.QuoteIdentifier(match[1]) + " String"
		if slices.Contains(hints, hint) {
			return nil, err
		}
		hints = append(hints, hint)
		settings["schema_inference_hints"] = strings.Join(hints, ", ")
	}
}

// AddBucket samples the first objects under the bucket's prefix.
func (s *SchemaInferrer) AddBucket(ctx context.Context, b *Bucket) error {
	sampleCount := 0
	for page, err := range b.ListPages(ctx) {
		if err != nil {
			return err
		}
		for _, o := range page {
			e, err := b.DetectEncoding(o.Key)
			if err != nil || o.Size == 0 || o.isArchived {
				continue
			}
			fields, err := inferFields(b.Mapping, func(settings db.Settings) ([]db.Column, error) {
				return b.describeObject(ctx, s.Client, e, o, settings)
			})
			if err == nil {
				err = s.mergeFields(fields)
			}
			if err != nil {
				return fmt.Errorf("%q: %s", o.Key, loaderror.Redact(err))
			}
			s.samples = append(s.samples, sample{o.Key, b.Mapping, e, fields, func(structure string) (string, error) {
				urlPattern, _, err := b.BuildURLPattern(ctx, []Object{o})
				return fmt.Sprintf("url(%s, '%s', %s, '%s')", urlPattern, e.Format, structure, e.Compression), err
			}})
			if sampleCount++; sampleCount == maxSampleObjects {
				return nil
			}
		}
	}
	if sampleCount == 0 {
		return errors.New("no object under the prefix has a known format")
	}
	return nil
}

// AddFile samples a local file.
func (s *SchemaInferrer) AddFile(ctx context.Context, m Mapping, path string) error {
	e, err := m.DetectEncoding(path)
	if err != nil {
		return err
	}
	content, err := readSample(path, e.Compression)
	if err != nil {
		return err
	}
	fields, err := inferFields(m, func(settings db.Settings) ([]db.Column, error) {
		return s.Client.DescribeColumns(ctx, fmt.Sprintf("format(%s, %s)", e.Format, schema.QuoteLiteral(string(content))), settings)
	})
	if err != nil {
		return errors.New(loaderror.Redact(err))
	}
	s.samples = append(s.samples, sample{path, m, e, fields, func(structure string) (string, error) {
		return fmt.Sprintf("format(%s, %s, %s)", e.Format, structure, schema.QuoteLiteral(string(content))), nil
	}})
	return s.mergeFields(fields)
}

// WidenColumns parses every sample as a load would, and changes to String each column whose inferred type
// rejects a value. It returns an error if a sample still cannot be loaded.
func (s *SchemaInferrer) WidenColumns(ctx context.Context) error {
	for _, input := range s.samples {
		err := s.parseSample(ctx, input, s.columns)
		if err != nil && loaderror.Classify(err) == loaderror.Content {
			for i, c := range s.columns {
				if err := s.parseSample(ctx, input, []db.Column{c}); err != nil && loaderror.Classify(err) == loaderror.Content {
					s.columns[i].Type = sqltext.Type{Text: "String", Nullable: sqltext.ParseType(c.Type).Nullable}.String()
				}
			}
			err = s.parseSample(ctx, input, s.columns)
		}
		if err != nil {
			return fmt.Errorf("sample %q cannot be loaded: %s", input.name, formatCause(err))
		}
	}
	return nil
}

// parseSample converts the fields of input that match columns, and discards the rows.
func (s *SchemaInferrer) parseSample(ctx context.Context, input sample, columns []db.Column) error {
	options := input.mapping.describeInput(input.encoding)
	if options.IntegersAsText = !options.Typed; options.Typed {
		options.TextColumns = findTextColumns(input.fields, columns)
	}
	readPlan := convert.NewPlan(columns, options)
	source, err := input.buildSource(readPlan.Structure)
	if err != nil {
		return err
	}
	settings := input.mapping.Settings()
	settings["input_format_skip_unknown_fields"] = 1
	// A load skips blank lines.
	settings["input_format_csv_allow_variable_number_of_columns"] = 1
	return s.Client.ValidateQuery(ctx, fmt.Sprintf("SELECT %s FROM %s", readPlan.SelectList, source), settings)
}

func readSample(path, compression string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var reader io.Reader = file
	switch compression {
	case "none":
	case "gzip":
		reader, err = gzip.NewReader(file)
	case "bz2":
		reader = bzip2.NewReader(file)
	case "zstd":
		reader, err = zstd.NewReader(file, zstd.WithDecoderConcurrency(1))
	default:
		err = fmt.Errorf("%s compression is not supported for a local sample: decompress the file, or use an s3:// URL", compression)
	}
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(io.LimitReader(reader, maxSampleBytes+1))
	if len(content) > maxSampleBytes {
		return nil, fmt.Errorf("local sample exceeds %d MiB: use its first lines, or an s3:// URL", maxSampleBytes>>20)
	}
	return content, err
}

func (s *SchemaInferrer) mergeFields(fields []db.Column) error {
	if len(fields) == 1 && strings.ContainsAny(fields[0].Name, ";|\t") {
		return fmt.Errorf("the header has a single field, %q: set the delimiter", fields[0].Name)
	}
	for _, field := range fields {
		if strings.EqualFold(field.Name, metaColumn) {
			return fmt.Errorf("the field name %s is reserved for the source object of each row: rename the field", metaColumn)
		}
		i := slices.IndexFunc(s.columns, func(c db.Column) bool { return strings.EqualFold(c.Name, field.Name) })
		if i < 0 {
			s.columns = append(s.columns, field)
		} else {
			s.columns[i].Type = findCommonType(s.columns[i].Type, field.Type)
		}
	}
	return nil
}

// findCommonType returns a type that represents both arguments. It falls back to String, which stores any JSON
// value as text.
func findCommonType(first, second string) string {
	a, b := sqltext.ParseType(first), sqltext.ParseType(second)
	common := sqltext.Type{Text: "String", Nullable: a.Nullable || b.Nullable}
	switch pair := min(a.Text, b.Text) + " " + max(a.Text, b.Text); {
	case a.Text == b.Text:
		common.Text = a.Text
	case pair == "Float64 Int64":
		common.Text = "Float64"
	case pair == "Date DateTime64(9)":
		common.Text = "DateTime64(9)"
	}
	return common.String()
}

// FormatDDL returns the CREATE TABLE statement. The sorting key is the first date or time column, if any.
func (s *SchemaInferrer) FormatDDL(table string) string {
	sortingKey := "tuple()"
	for _, c := range slices.Backward(s.columns) {
		if strings.HasPrefix(c.Type, "Date") {
			sortingKey = schema.QuoteIdentifier(c.Name)
		}
	}
	return db.FormatCreateTable(table, append(slices.Clone(s.columns), db.Column{Name: metaColumn, Type: metaType}), "MergeTree", sortingKey)
}
