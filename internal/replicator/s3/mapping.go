// Package s3 loads the objects of an S3 bucket into a table.
package s3

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/convert"
	"github.com/typehouse/typehouse/internal/replicator/db"
)

// Mapping maps the objects under a prefix to a table.
type Mapping struct {
	Bucket string `mapstructure:"bucket"`
	// Prefix is matched literally. A key belongs to the bucket's mapping with the longest matching prefix.
	Prefix string `mapstructure:"prefix"`
	// Table is `table` or `database.table`.
	Table string `mapstructure:"table"`
	// Format is json, csv, tsv or parquet. It defaults to the key's file extension.
	Format string `mapstructure:"format"`
	// Compression is none, gzip, zstd, bz2, xz, lz4, br or deflate. It defaults to the key's file extension.
	Compression string `mapstructure:"compression"`
	// Delimiter separates CSV fields. It defaults to a comma.
	Delimiter string `mapstructure:"delimiter"`
	// IgnoreUnknownFields skips fields that have no column, instead of rejecting the object.
	IgnoreUnknownFields bool `mapstructure:"ignore_unknown_fields"`
	// Anonymous reads a public bucket with unsigned requests.
	Anonymous bool `mapstructure:"anonymous"`
	// RequesterPays accepts the request charges of a Requester Pays bucket.
	RequesterPays bool `mapstructure:"requester_pays"`
	// Exclude lists path.Match patterns of keys to skip, in addition to markerPatterns.
	Exclude []string `mapstructure:"exclude"`
	// Region defaults to aws::region.
	Region string `mapstructure:"region"`
}

// Source returns the mapping's identifier in the state tables.
func (m Mapping) Source() string { return "s3://" + m.Bucket + "/" + m.Prefix }

// FindMapping returns the mapping of bucket with the longest prefix of key.
func FindMapping(mappings []Mapping, bucket, key string) (best Mapping, found bool) {
	for _, m := range mappings {
		if m.Bucket == bucket && strings.HasPrefix(key, m.Prefix) && len(m.Prefix) >= len(best.Prefix) {
			best, found = m, true
		}
	}
	return best, found
}

// Validate returns an error that names the invalid config key.
func (m Mapping) Validate() error {
	switch {
	case m.Bucket == "" || strings.Contains(m.Bucket, "/"):
		return errors.New("bucket must be a bucket's name, without s3:// or a prefix")
	case m.Table == "":
		return errors.New("table is required")
	case m.Format != "" && formats[strings.ToLower(m.Format)] == "":
		return fmt.Errorf("format: %q is not one of json, csv, tsv and parquet", m.Format)
	case m.Compression != "" && compressions[strings.ToLower(m.Compression)] == "":
		return fmt.Errorf("compression: %q is not one of none, gzip, zstd, bz2, xz, lz4, br and deflate", m.Compression)
	case len(m.Delimiter) > 1:
		return fmt.Errorf("delimiter: %q is not one ASCII character", m.Delimiter)
	case m.RequesterPays && m.Anonymous:
		return errors.New("requester_pays needs signed requests: remove anonymous")
	}
	for _, pattern := range m.Exclude {
		if _, err := path.Match(pattern, ""); err != nil || pattern == "" {
			return fmt.Errorf("exclude: %q is not a glob pattern such as *.tmp or drafts/*", pattern)
		}
	}
	return nil
}

// markerPatterns match the metadata and temporary files of Hadoop, Spark and macOS.
var markerPatterns = []string{"_SUCCESS", "_started_*", "_committed_*", "_metadata", "_common_metadata", "_temporary", "_spark_metadata", ".*.crc", "*_$folder$", ".DS_Store"}

// isExcluded reports whether a pattern matches a segment of key, or its leading segments. It ignores
// the part of key up to the last slash of Prefix.
func (m Mapping) isExcluded(key string) bool {
	relativeKey := strings.TrimPrefix(key, m.Prefix[:strings.LastIndex(m.Prefix, "/")+1])
	end := -1
	for segment := range strings.SplitSeq(relativeKey, "/") {
		end += 1 + len(segment)
		matchesPattern := func(pattern string) bool {
			name := segment
			if pattern = strings.TrimSuffix(pattern, "/"); strings.Contains(pattern, "/") {
				name = relativeKey[:end]
			}
			isMatch, _ := path.Match(pattern, name)
			return isMatch
		}
		if slices.ContainsFunc(markerPatterns, matchesPattern) || slices.ContainsFunc(m.Exclude, matchesPattern) {
			return true
		}
	}
	return false
}

const (
	jsonFormat    = "JSONEachRow" // reads lines, an array and a single object
	csvFormat     = "CSVWithNames"
	tsvFormat     = "TSVWithNames"
	parquetFormat = "Parquet"
)

// formats and compressions are keyed by both config values and file extensions.
var (
	formats = map[string]string{
		"json": jsonFormat, "jsonl": jsonFormat, "ndjson": jsonFormat, "jsonlines": jsonFormat, "jsoneachrow": jsonFormat,
		"csv": csvFormat, "csvwithnames": csvFormat, "tsv": tsvFormat, "tab": tsvFormat, "tsvwithnames": tsvFormat,
		"parquet": parquetFormat,
	}
	compressions = map[string]string{
		"none": "none", "gz": "gzip", "gzip": "gzip", "zst": "zstd", "zstd": "zstd", "bz2": "bz2", "bzip2": "bz2",
		"xz": "xz", "lz4": "lz4", "br": "br", "brotli": "br", "deflate": "deflate",
	}
)

// Encoding is a ClickHouse format name and compression method.
type Encoding struct {
	Format, Compression string
	// skipBlankLines is set for CSV whose non-blank lines are known to have equal field counts.
	skipBlankLines bool
	// integersAsText is set after the default integer parser has failed.
	integersAsText bool
}

// DetectEncoding returns the configured format and compression, defaulting to the file extensions of key.
func (m Mapping) DetectEncoding(key string) (Encoding, error) {
	name := strings.ToLower(key)
	getExtension := func() string { return strings.TrimPrefix(path.Ext(name), ".") }
	compression := compressions[getExtension()]
	if compression != "" {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	e := Encoding{
		Format:      cmp.Or(formats[strings.ToLower(m.Format)], formats[getExtension()]),
		Compression: cmp.Or(compressions[strings.ToLower(m.Compression)], compression, "none"),
	}
	if e.Format == "" {
		return e, errors.New("the name does not end in .json, .jsonl, .ndjson, .csv, .tsv or .parquet: set the format")
	}
	return e, nil
}

func (m Mapping) delimiter() string { return cmp.Or(m.Delimiter, ",") }

// Settings returns the ClickHouse settings for reading the mapping's objects.
func (m Mapping) Settings() db.Settings {
	s := convert.NewParserSettings(m.IgnoreUnknownFields)
	s["format_csv_delimiter"] = m.delimiter()
	// The query contains presigned URLs, which the query log and these caches would retain.
	s["log_queries"] = 0
	s["schema_inference_use_cache_for_url"] = 0
	s["use_cache_for_count_from_files"] = 0
	// A presigned URL is valid only for GET.
	s["http_make_head_request"] = 0
	// A resumed download could concatenate two versions of an object.
	s["http_max_tries"] = 1
	s["http_skip_not_found_url_for_globs"] = 0
	s["enable_url_encoding"] = 0
	// Otherwise a path segment such as day=1 overrides the column `day`.
	s["use_hive_partitioning"] = 0
	return s
}

const (
	metaColumn = "_meta"
	metaType   = "Tuple(bucket String, key String)"
)

// CheckTable returns an error if t cannot be the destination of an S3 mapping.
func CheckTable(t *db.Table) error {
	if err := t.CheckEngine(); err != nil {
		return err
	}
	meta, found := t.FindColumn(metaColumn)
	normalizedType := strings.ReplaceAll(strings.Join(strings.Fields(meta.Type), " "), "LowCardinality(String)", "String")
	switch {
	case !found:
		return fmt.Errorf("table %s has no column for the source object of each row. Run: ALTER TABLE %s ADD COLUMN %s %s", t.Name, t.Name.SQL(), metaColumn, metaType)
	case normalizedType != metaType || !meta.IsInsertable():
		return fmt.Errorf("table %s has %s. Run: ALTER TABLE %s MODIFY COLUMN %s %s", t.Name, meta.Definition(), t.Name.SQL(), metaColumn, metaType)
	case len(t.InsertableColumns(metaColumn)) == 0:
		return fmt.Errorf("table %s has no insertable column other than %s", t.Name, metaColumn)
	}
	return nil
}
