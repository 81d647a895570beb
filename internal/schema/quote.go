package schema

import "strings"

var (
	identifierEscapes = strings.NewReplacer(`\`, `\\`, "`", "\\`")
	literalEscapes    = strings.NewReplacer(`\`, `\\`, `'`, `\'`)
)

// QuoteIdentifier quotes name as a SQL identifier.
func QuoteIdentifier(name string) string { return "`" + identifierEscapes.Replace(name) + "`" }

// QuoteLiteral quotes s as a string literal, for SQL that cannot take a parameter.
func QuoteLiteral(s string) string { return "'" + literalEscapes.Replace(s) + "'" }

// JoinColumnNames returns the columns' quoted names, separated by commas.
func JoinColumnNames(columns []Column) string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = QuoteIdentifier(c.Name)
	}
	return strings.Join(names, ", ")
}
