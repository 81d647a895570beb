package sqltext

import (
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

// FormatList returns the formatted items, separated by commas.
func FormatList[T any](items []T, format func(T) string) string {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = format(item)
	}
	return strings.Join(parts, ", ")
}

// QuoteLiterals returns values as string literals, separated by commas.
func QuoteLiterals(values []string) string { return FormatList(values, schema.QuoteLiteral) }
