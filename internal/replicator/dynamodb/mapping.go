// Package dynamodb replicates a DynamoDB table to a ReplacingMergeTree table.
//
// A batch contains the last change of each of its items, and the resulting position in the stream and in the
// Scan. Both are committed atomically, so no change is applied twice, and the batch's version is also the
// version of its rows.
package dynamodb

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
)

// Mapping maps a DynamoDB table to a ClickHouse table.
type Mapping struct {
	// Name is the DynamoDB table's name or ARN.
	Name string `mapstructure:"source"`
	// Table is `table` or `database.table`.
	Table string `mapstructure:"table"`
	// IgnoreUnknownFields skips attributes that have no column, instead of rejecting the item.
	IgnoreUnknownFields bool `mapstructure:"ignore_unknown_fields"`
	// ScanCapacity limits a Scan's read capacity units per second. Zero selects defaultScanCapacity.
	ScanCapacity float64 `mapstructure:"scan_capacity"`
	// Region defaults to aws::region.
	Region string `mapstructure:"region"`
}

// Source returns the mapping's identifier in the state tables.
func (m Mapping) Source() string { return "dynamodb://" + m.Name }

// Validate returns an error that names the invalid config key.
func (m Mapping) Validate() error {
	switch {
	case m.Name == "":
		return errors.New("source is required")
	case m.Table == "":
		return errors.New("table is required")
	case m.ScanCapacity < 0:
		return fmt.Errorf("scan_capacity: %v is not a positive number of read capacity units per second", m.ScanCapacity)
	}
	return nil
}

const (
	engineHint     = "it needs the columns `_version UInt64, _deleted UInt8` and ENGINE = ReplacingMergeTree(_version, _deleted)"
	sortingKeyHint = "ORDER BY must list exactly the columns of the DynamoDB table's primary key"
)

var (
	replacingEnginePattern = regexp.MustCompile(`^ReplacingMergeTree\((` + sqltext.IdentifierPattern + `), (` + sqltext.IdentifierPattern + `)\)`)
	// losslessKeyTypePattern matches the types in which distinct keys remain distinct.
	losslessKeyTypePattern = regexp.MustCompile(`^(String|FixedString|UUID|Enum|U?Int|Decimal)`)
)

// tableLayout groups the destination table's columns by role.
type tableLayout struct {
	table            *db.Table
	version, deleted db.Column
	// keys are the sorting key's columns. inputs are all columns that are populated from attributes.
	keys, inputs []db.Column
}

// CheckTable returns an error if t cannot be the destination of any DynamoDB table.
func CheckTable(t *db.Table) error {
	_, err := newTableLayout(t)
	return err
}

func newTableLayout(t *db.Table) (*tableLayout, error) {
	match := replacingEnginePattern.FindStringSubmatch(sqltext.RemoveReplication(t.EngineFull))
	if match == nil {
		return nil, fmt.Errorf("table %s has no version and deleted flag: %s", t.Name, engineHint)
	}
	l := &tableLayout{table: t}
	l.version, _ = t.FindColumn(sqltext.UnquoteIdentifier(match[1]))
	l.deleted, _ = t.FindColumn(sqltext.UnquoteIdentifier(match[2]))
	if !slices.Contains([]string{"UInt64", "UInt128", "UInt256", "Int64"}, l.version.Type) {
		return nil, fmt.Errorf("table %s has the version column %s, which must be a UInt64", t.Name, l.version.Definition())
	}
	l.inputs = t.InsertableColumns(l.version.Name, l.deleted.Name)
	for _, name := range sqltext.Split(t.SortingKey, ",") {
		column, found := t.FindColumn(sqltext.UnquoteIdentifier(name))
		if !found || !slices.Contains(l.inputs, column) {
			return nil, fmt.Errorf("table %s is sorted by %s: %s", t.Name, name, sortingKeyHint)
		}
		if !losslessKeyTypePattern.MatchString(sqltext.ParseType(column.Type).Name) {
			return nil, fmt.Errorf("table %s has the key column %s, in which distinct item keys could collide: use a String, an integer or a Decimal", t.Name, column.Definition())
		}
		l.keys = append(l.keys, column)
	}
	if len(l.keys) == 0 || len(l.keys) > 2 {
		return nil, fmt.Errorf("table %s is sorted by %d columns: %s", t.Name, len(l.keys), sortingKeyHint)
	}
	return l, nil
}

// checkKeys verifies that the sorting key equals the key attributes, so that two rows replace each other if and
// only if they belong to the same item.
func (l *tableLayout) checkKeys(attributes []string) error {
	unmatched := slices.Clone(l.keys)
	for _, attribute := range attributes {
		if i := indexByName(l.inputs, attribute, getColumnName); i >= 0 {
			unmatched = slices.DeleteFunc(unmatched, func(c db.Column) bool { return c == l.inputs[i] })
		}
	}
	if len(unmatched) > 0 || len(l.keys) != len(attributes) {
		return fmt.Errorf("table %s is sorted by (%s) and the items' key is (%s): %s", l.table.Name, l.table.SortingKey, strings.Join(attributes, ", "), sortingKeyHint)
	}
	return nil
}

func getColumnName(c db.Column) string { return c.Name }

// indexByName returns the index of the candidate with the given name, or -1. An exact match takes precedence
// over a case-insensitive one.
func indexByName[T any](candidates []T, name string, getName func(T) string) int {
	if i := slices.IndexFunc(candidates, func(candidate T) bool { return getName(candidate) == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(candidates, func(candidate T) bool { return strings.EqualFold(getName(candidate), name) })
}
