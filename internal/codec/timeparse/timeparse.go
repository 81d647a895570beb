// Package timeparse parses the common date and time formats.
package timeparse

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// yearFirstPattern is ISO 8601 and its common variants. A zone name is accepted only
// after an offset, as Go and Java print it: alone, CST is one of three zones.
var yearFirstPattern = regexp.MustCompile(`(?i)^(\d{4})(?:[-/.](\d\d?)[-/.](\d\d?)|(\d\d)(\d\d))` +
	`(?:(?:T|\s+)(\d\d?):?(\d\d)(?::?(\d\d)([.,]\d+)?)?` +
	`\s*(Z|UTC|GMT)?(?:([+-]\d\d)(?::?(\d\d))?(?: [A-Z]+)?)?(\[[\w/+-]+\])?)?$`)

// Parse reads a time that starts with its year, and so is unambiguous.
// The default zone is UTC.
func Parse(text string) (time.Time, bool) {
	m := yearFirstPattern.FindStringSubmatch(strings.TrimSpace(text))
	if m == nil {
		return time.Time{}, false
	}
	year, month, day := m[1], m[2]+m[4], m[3]+m[5]
	hour, minute, second, fraction := m[6], m[7], m[8], m[9]
	utc, offsetHours, offsetMinutes, zoneName := m[10], m[11], m[12], m[13]
	if zoneName != "" && utc+offsetHours == "" {
		return time.Time{}, false
	}
	t, err := time.Parse(time.RFC3339, fmt.Sprintf("%s-%02s-%02sT%02s:%02s:%02s%s%s:%02s",
		year, month, day, hour, minute, second, fraction, cmp.Or(offsetHours, "+00"), offsetMinutes))
	return t, err == nil
}
