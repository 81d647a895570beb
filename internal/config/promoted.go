package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// maxPromotedAttributes bounds the columns that each INSERT computes.
const maxPromotedAttributes = 100

// PromotedAttribute is an attribute that gets a column and an index of its own.
type PromotedAttribute struct {
	// Key is required.
	Key string `mapstructure:"key"`
	// Type is string, int, double or bool. Required.
	Type string `mapstructure:"type"`
	// Resource selects a resource attribute. Default false: an attribute of the span or log record.
	Resource bool `mapstructure:"resource"`
	// Signals is traces, logs or, by default, both.
	Signals []string `mapstructure:"signals"`
	// Column defaults to the key, with _ replacing each character that is not a letter or digit.
	Column string `mapstructure:"column"`
}

var (
	promotedTypes = map[string]string{
		"string": "str", "str": "str", "int": "int", "int64": "int", "double": "double", "float64": "double", "bool": "bool",
	}
	promotedTables         = map[string]*schema.Table{"traces": schema.Spans, "logs": schema.Logs}
	invalidColumnCharacter = regexp.MustCompile(`[^A-Za-z0-9]`)
	// Names that start with _ are reserved for virtual columns and for lambda parameters in the generated SQL.
	validColumnName = regexp.MustCompile(`^[A-Za-z]\w{0,127}$`)
)

func normalizeKeyword(word string) string { return strings.ToLower(strings.TrimSpace(word)) }

func (a PromotedAttribute) buildColumns() ([]schema.Promoted, error) {
	p := schema.Promoted{
		Key: a.Key, Type: promotedTypes[normalizeKeyword(a.Type)], Resource: a.Resource,
		Column: cmp.Or(a.Column, invalidColumnCharacter.ReplaceAllString(a.Key, "_")),
	}
	switch {
	case p.Key == "":
		return nil, errors.New("key is required")
	case p.Type == "":
		return nil, fmt.Errorf("type: %q is not one of string, int, double and bool", a.Type)
	case !validColumnName.MatchString(p.Column):
		return nil, fmt.Errorf("%q cannot name a column: set column to a letter and up to 127 letters, digits and _", p.Column)
	}
	signals := a.Signals
	if len(signals) == 0 {
		signals = []string{"traces", "logs"}
	}
	var columns []schema.Promoted
	for _, signal := range signals {
		if p.Table = promotedTables[normalizeKeyword(signal)]; p.Table == nil {
			return nil, fmt.Errorf("signals: %q is not traces or logs", signal)
		}
		if schema.IsColumnNameReserved(p.Table, p.Column) {
			return nil, fmt.Errorf("%s or its view already has a column %s: set column to another name", p.Table.Name, p.Column)
		}
		columns = append(columns, p)
	}
	return columns, nil
}

func (s *Storage) buildPromotedColumns() ([]schema.Promoted, error) {
	if len(s.Promoted) > maxPromotedAttributes {
		return nil, fmt.Errorf("promoted_attributes has %d entries, and the limit is %d", len(s.Promoted), maxPromotedAttributes)
	}
	var all []schema.Promoted
	if s.StoreViewMaps != nil && *s.StoreViewMaps {
		all = schema.StoredMaps()
	}
	for i, attribute := range s.Promoted {
		columns, err := attribute.buildColumns()
		if err != nil {
			return nil, fmt.Errorf("promoted_attributes::%d: %w", i, err)
		}
		for _, p := range columns {
			if slices.ContainsFunc(all, func(other schema.Promoted) bool { return other.Table == p.Table && other.Column == p.Column }) {
				return nil, fmt.Errorf("promoted_attributes::%d: %s would have two columns %s: set column to another name", i, p.Table.Name, p.Column)
			}
			all = append(all, p)
		}
	}
	return all, nil
}
