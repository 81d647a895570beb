package deletion

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
)

const (
	dayDuration  = 24 * time.Hour
	weekDuration = 7 * dayDuration
)

// Selector selects the rows that satisfy all of its fields. A nil pointer or a zero time does not filter.
type Selector struct {
	Tenant    *string
	Attribute *Attribute
	// From is inclusive and To is exclusive.
	From, To time.Time
}

func joinAnd(conditions ...string) string { return "(" + strings.Join(conditions, " AND ") + ")" }
func joinOr(conditions ...string) string  { return "(" + strings.Join(conditions, " OR ") + ")" }

// buildDoubleCondition compares bits, because the server's decimal parsing is not exact.
func buildDoubleCondition(expression string, value float64) string {
	if math.IsNaN(value) {
		return "isNaN(" + expression + ")"
	}
	return fmt.Sprintf("reinterpretAsUInt64(%s) = %d", expression, math.Float64bits(value))
}

func (s Selector) hasTimeRange() bool { return !s.From.IsZero() || !s.To.IsZero() }

func (s Selector) buildTenantCondition() string {
	if s.Tenant == nil {
		return "1"
	}
	return "tenant = " + schema.QuoteLiteral(*s.Tenant)
}

// buildAttributeCondition returns the result of build, or a true condition if s has no attribute.
func (s Selector) buildAttributeCondition(build func(Attribute) string) string {
	if s.Attribute == nil {
		return "1"
	}
	return build(*s.Attribute)
}

func (s Selector) buildRowCondition(t *schema.Table) string {
	return joinAnd(s.buildTenantCondition(), s.buildAttributeCondition(func(a Attribute) string { return a.buildRowCondition(t) }))
}

// buildRange tests that column is in [from, to), for the bounds that s has.
func (s Selector) buildRange(column string, from, to time.Time, formatTime func(time.Time) string) string {
	conditions := []string{"1"}
	if !s.From.IsZero() {
		conditions = append(conditions, column+" >= "+formatTime(from))
	}
	if !s.To.IsZero() {
		conditions = append(conditions, column+" < "+formatTime(to))
	}
	return joinAnd(conditions...)
}

func formatTimestamp(t time.Time) string {
	return fmt.Sprintf("fromUnixTimestamp64Nano(toInt64(%d), 'UTC')", max(0, t.Sub(time.Unix(0, 0)).Nanoseconds()))
}

func formatDate(t time.Time) string { return "toDate32('" + t.UTC().Format(time.DateOnly) + "')" }

func (s Selector) buildTimeCondition(column string) string {
	return s.buildRange(column, s.From, s.To, formatTimestamp)
}

// buildContainedCondition tests that the time range contains the whole period that starts on the date in column.
func (s Selector) buildContainedCondition(column string, period time.Duration) string {
	return s.buildRange(column, s.From.Add(dayDuration-1), s.To.Add(dayDuration-period), formatDate)
}

// buildOverlapCondition tests that the time range overlaps the period that starts on the date in column.
func (s Selector) buildOverlapCondition(column string, period time.Duration) string {
	return s.buildRange(column, s.From.Add(dayDuration-period), s.To.Add(dayDuration-1), formatDate)
}

// buildHourCondition tests that the time range overlaps the hour of a rollup row.
func (s Selector) buildHourCondition() string {
	return s.buildRange("hour", s.From.Truncate(time.Hour), s.To, formatTimestamp)
}
