package query

import (
	"encoding/json"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// parseJaegerTags parses each tag parameter as KEY:VALUE, and each tags parameter as a JSON object of strings.
func (p *requestParams) parseJaegerTags() (tags []reader.SpanTag) {
	for _, text := range p.getStrings("tag") {
		key, value, ok := strings.Cut(text, ":")
		if !ok {
			p.rejectParameter("tag", "%q is not KEY:VALUE", text)
		}
		tags = append(tags, reader.SpanTag{Key: key, Value: value})
	}
	for _, text := range p.getStrings("tags") {
		var values map[string]string
		if json.Unmarshal([]byte(text), &values) != nil {
			p.rejectParameter("tags", "%q is not a JSON object with string values", text)
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			tags = append(tags, reader.SpanTag{Key: key, Value: values[key]})
		}
	}
	if len(tags) > maxFilters {
		p.rejectParameter("tags", "%d tags exceed the limit of %d", len(tags), maxFilters)
	}
	return tags
}

// parseJaegerDuration returns nil if the parameter is absent or zero, which Jaeger treats as unset.
func (p *requestParams) parseJaegerDuration(name string) *time.Duration {
	if d := parseOrDefault(p, name, 0, parseDuration); d != 0 {
		return &d
	}
	return nil
}

// parseJaegerTraceID also accepts an ID without its leading zeros, as Jaeger does.
func parseJaegerTraceID(text string) (pcommon.TraceID, error) {
	const digitCount = 2 * len(pcommon.TraceID{})
	text = strings.TrimSpace(text)
	id, err := parseTraceID(strings.Repeat("0", max(0, digitCount-len(text))) + text)
	if err != nil || text == "" {
		return id, newFormatError("a trace id of 1 to %d hex digits", digitCount)
	}
	return id, nil
}

// newUnitCountParser returns a parser for an integer multiple of unit. The result saturates at the maximum duration.
func newUnitCountParser(unit time.Duration) func(string) (time.Duration, error) {
	return func(text string) (time.Duration, error) {
		count, err := strconv.ParseUint(text, 10, 64)
		switch {
		case err != nil:
			return 0, newFormatError("a non-negative integer in units of %s", unit)
		case count > uint64(math.MaxInt64/unit):
			return math.MaxInt64, nil
		}
		return time.Duration(count) * unit, nil
	}
}

// newEpochParser returns a parser for a time since the Unix epoch, in multiples of unit.
func newEpochParser(unit time.Duration) func(string) (time.Time, error) {
	return func(text string) (time.Time, error) {
		sinceEpoch, err := newUnitCountParser(unit)(text)
		return time.Unix(0, int64(sinceEpoch)), err
	}
}
