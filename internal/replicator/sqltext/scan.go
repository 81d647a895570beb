// Package sqltext parses and rewrites fragments of ClickHouse SQL: statement
// lists, identifiers, column types and engine clauses. It needs no server.
package sqltext

import (
	"regexp"
	"strings"
)

// IdentifierPattern matches an identifier in the server's canonical formatting.
const IdentifierPattern = "(?:`(?:[^`\\\\]|\\\\.)*`|\\w+)"

var (
	quotedOrComment = regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`(?:[^`\\\\]|\\\\.)*`" + `|(?:--|//|#[ !])[^\n]*|/\*.*?\*/`)
	escapeSequence  = regexp.MustCompile(`\\(.)`)
)

// UnquoteIdentifier decodes a match of IdentifierPattern.
func UnquoteIdentifier(identifier string) string {
	if !strings.HasPrefix(identifier, "`") {
		return identifier
	}
	return escapeSequence.ReplaceAllString(identifier[1:len(identifier)-1], "$1")
}

// MaskNested replaces comments with spaces, and quoted or parenthesized text
// with underscores. Byte offsets in the result are valid in sql.
func MaskNested(sql string) string {
	masked := []byte(quotedOrComment.ReplaceAllStringFunc(sql, func(text string) string {
		if strings.ContainsAny(text[:1], "'\"`") {
			return strings.Repeat("_", len(text))
		}
		return strings.Repeat(" ", len(text))
	}))
	depth := 0
	for i, c := range masked {
		if c == ')' {
			depth--
		}
		if depth > 0 {
			masked[i] = '_'
		}
		if c == '(' {
			depth++
		}
	}
	return string(masked)
}

// Split splits sql at each separator outside quotes, comments and parentheses.
// It trims the parts, and omits those that hold only whitespace and comments.
func Split(sql, separator string) (parts []string) {
	offset := 0
	for part := range strings.SplitSeq(MaskNested(sql), separator) {
		if strings.TrimSpace(part) != "" {
			parts = append(parts, strings.TrimSpace(sql[offset:offset+len(part)]))
		}
		offset += len(part) + len(separator)
	}
	return parts
}
