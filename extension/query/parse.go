package query

import (
	"cmp"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/codec/timeparse"
	"github.com/typehouse/typehouse/internal/query/reader"
)

// newFormatError returns a parser error that describes the expected format. Callers
// append it to "VALUE is not ".
func newFormatError(format string, args ...any) error { return fmt.Errorf(format, args...) }

// unescapedPlusPattern matches a UTC offset whose unescaped + was URL-decoded to a space.
var unescapedPlusPattern = regexp.MustCompile(`(:\d\d(?:[.,]\d+)?) +(\d\d(?::?\d\d)?)$`)

// epochSecondsPattern matches neither a year, a date such as 20200827, nor epoch milliseconds.
var epochSecondsPattern = regexp.MustCompile(`^(0|\d{9,10})(?:\.(\d{1,9}))?$`)

func parseEpochSeconds(text string) (time.Time, bool) {
	groups := epochSecondsPattern.FindStringSubmatch(text)
	if groups == nil {
		return time.Time{}, false
	}
	// The pattern guarantees that both numbers are valid.
	seconds, _ := strconv.ParseInt(groups[1], 10, 64)
	nanoseconds, _ := strconv.ParseInt((groups[2] + "000000000")[:9], 10, 64)
	return time.Unix(seconds, nanoseconds), true
}

// relativeTimePattern accepts a space for the sign, because URL decoding converts an unescaped + to a space.
var relativeTimePattern = regexp.MustCompile(`(?i)^now(?: *([-+ ]) *(\d.*))?$`)

func parseRelativeTime(text string) (time.Time, bool) {
	groups := relativeTimePattern.FindStringSubmatch(text)
	// Grafana's unit M is a month, which parseDuration would read as a minute.
	if groups == nil || strings.HasSuffix(text, "M") {
		return time.Time{}, false
	}
	offset, err := parseDuration(cmp.Or(groups[2], "0"))
	if groups[1] == "-" {
		offset = -offset
	}
	return time.Now().Add(offset), err == nil
}

func parseTime(text string) (time.Time, error) {
	t, ok := timeparse.Parse(unescapedPlusPattern.ReplaceAllString(text, "$1+$2"))
	if !ok {
		t, ok = parseEpochSeconds(text)
	}
	if !ok {
		t, ok = parseRelativeTime(text)
	}
	if !ok {
		return t, newFormatError("a time such as 2020-08-27T11:47:09Z, now-15m or 1598528829")
	}
	return clampToEpoch(t), nil
}

// clampToEpoch returns the later of t and the Unix epoch. No stored timestamp is
// earlier, and year 1 is Go's zero time, which means unbounded.
func clampToEpoch(t time.Time) time.Time {
	if t.Unix() < 0 {
		return time.Unix(0, 0)
	}
	return t
}

// parseDuration accepts Go durations and whole days, such as 7d. It rejects a nonzero number without a unit.
func parseDuration(text string) (time.Duration, error) {
	text = strings.ToLower(strings.ReplaceAll(text, " ", ""))
	if days, ok := strings.CutSuffix(text, "d"); ok {
		if n, err := strconv.ParseUint(days, 10, 16); err == nil {
			return time.Duration(n) * 24 * time.Hour, nil
		}
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return 0, newFormatError("a duration such as 250ms, 1.5s, 5m, 1h or 7d")
	}
	return d, nil
}

// parseTraceID also accepts the 64-bit IDs of Jaeger and Zipkin, which OTLP left-pads with zeros.
func parseTraceID(text string) (id pcommon.TraceID, err error) {
	raw, err := hex.DecodeString(text)
	if err != nil || len(raw) != len(id) && len(raw) != len(id)/2 {
		return id, newFormatError("a trace id of 32 or 16 hex digits")
	}
	copy(id[len(id)-len(raw):], raw)
	return id, nil
}

// newEnumParser returns a case-insensitive parser for the keys of choices.
func newEnumParser[T any](choices map[string]T) func(string) (T, error) {
	return func(text string) (T, error) {
		value, ok := choices[strings.ToLower(text)]
		if !ok {
			return value, newFormatError("one of %s", strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
		}
		return value, nil
	}
}

var filterPattern = regexp.MustCompile(`(?s)^("(?:[^"\\]|\\.)*"|.*?)(?:( *)(!=|<=|>=|=|<|>)(.*))?$`)

// parseFilter parses KEY or KEY OPERATOR VALUE. KEY may be a JSON string. VALUE is used
// verbatim, except that its leading spaces are trimmed if a space precedes the operator.
func parseFilter(text string) reader.Filter {
	groups := filterPattern.FindStringSubmatch(text)
	f := reader.Filter{Key: groups[1], Operator: reader.Operator(groups[3]), Value: groups[4]}
	if unquoted := ""; strings.HasPrefix(f.Key, `"`) && json.Unmarshal([]byte(f.Key), &unquoted) == nil {
		f.Key = unquoted
	}
	if groups[2] != "" {
		f.Value = strings.TrimLeft(f.Value, " ")
	}
	return f
}
