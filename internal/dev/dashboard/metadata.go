package dashboard

import (
	"context"
	"fmt"
	"strings"
)

// tableMetadata is what the tools read from the system tables. With the zero value, a query uses no optional feature.
type tableMetadata struct {
	// usesPartOffsets is set unless the engine is Distributed or Merge.
	usesPartOffsets  bool
	hasTimestampTime bool
	// aliasExpressions maps the name of each ALIAS column to its expression.
	aliasExpressions map[string]string
	// textIndexes maps the expression of each text index with the array tokenizer to its name.
	textIndexes map[string]string
}

// ReadMetadata returns s with the engine, columns and indexes of its table in database.
func (s Sources) ReadMetadata(ctx context.Context, runQuery QueryFunc, database string) (Sources, error) {
	for _, source := range []*Source{&s.Grafana, &s.HyperDX} {
		rows, err := runQuery(ctx, fmt.Sprintf(`SELECT * FROM (
			SELECT 'engine', engine, '' FROM system.tables WHERE database = '%[1]s' AND name = '%[2]s'
			UNION ALL SELECT if(default_kind = 'ALIAS', 'alias', 'column'), name, default_expression FROM system.columns WHERE database = '%[1]s' AND table = '%[2]s'
			UNION ALL SELECT 'index', name, expr FROM system.data_skipping_indices
			WHERE database = '%[1]s' AND table = '%[2]s' AND type = 'text' AND type_full LIKE '%%array%%') FORMAT TSVRaw`, database, source.Table))
		if err != nil {
			return s, err
		}
		source.metadata = parseMetadata(rows)
	}
	return s, nil
}

func parseMetadata(rows string) tableMetadata {
	m := tableMetadata{aliasExpressions: map[string]string{}, textIndexes: map[string]string{}}
	for row := range strings.SplitSeq(rows, "\n") {
		kind, rest, _ := strings.Cut(row, "\t")
		name, expression, _ := strings.Cut(rest, "\t")
		switch kind {
		case "engine":
			m.usesPartOffsets = name != "Distributed" && name != "Merge"
		case "alias":
			m.aliasExpressions[name] = expression
		case "index":
			m.textIndexes[expression] = name
		}
		m.hasTimestampTime = m.hasTimestampTime || name == "TimestampTime"
	}
	return m
}

// findItemsColumn returns the indexed ALIAS column of the key=value pairs of mapColumn, or "".
func (m tableMetadata) findItemsColumn(mapColumn string) string {
	for name, expression := range m.aliasExpressions {
		// The server reports an index on an alias with the alias's expression.
		if m.textIndexes[name]+m.textIndexes[expression] != "" && strings.Contains(expression, "'='") && strings.Contains(expression, mapColumn) {
			return name
		}
	}
	return ""
}
