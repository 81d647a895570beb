package reader

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
)

// bindParam adds a query parameter and returns its placeholder. The other bind
// functions also return an SQL expression for their value.
func (w *whereClause) bindParam(sqlType, value string) string {
	name := "p" + strconv.Itoa(len(w.params))
	w.params[name] = value
	return "{" + name + ":" + sqlType + "}"
}

// tsvEscaper escapes a string parameter, which the server parses as a TabSeparated field.
var tsvEscaper = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`, "\x00", `\0`)

func (w *whereClause) bindString(s string) string {
	return w.bindParam("String", tsvEscaper.Replace(s))
}

func (w *whereClause) bindInt(n int64) string { return w.bindParam("Int64", strconv.FormatInt(n, 10)) }

// bindFloat sends the IEEE 754 bits of f, because the server's decimal parsing is not exact.
func (w *whereClause) bindFloat(f float64) string {
	return "reinterpretAsFloat64(" + w.bindInt(int64(math.Float64bits(f))) + ")"
}

// bindTime binds t, clamped to the range from the Unix epoch to maxTimestamp.
func (w *whereClause) bindTime(t time.Time) string {
	// Sub saturates, which applies the upper bound.
	return "fromUnixTimestamp64Nano(" + w.bindInt(max(0, int64(t.Sub(time.Unix(0, 0))))) + ", 'UTC')"
}

// bindDate binds the UTC date of t, clamped to a range that contains the date of every row.
func (w *whereClause) bindDate(t time.Time) string {
	const secondsPerDay, minUnixDay, maxUnixDay = 86400, -14, 110_000
	unixDay := t.Truncate(24*time.Hour).Unix() / secondsPerDay
	return "(toDate32('1970-01-01') + " + w.bindInt(min(max(unixDay, minUnixDay), maxUnixDay)) + ")"
}

func (w *whereClause) bindArray(elementType string, literals []string) string {
	return w.bindParam("Array("+elementType+")", "["+strings.Join(literals, ",")+"]")
}

func (w *whereClause) bindStringArray(values []string) string {
	literals := make([]string, len(values))
	for i, s := range values {
		literals[i] = schema.QuoteLiteral(s)
	}
	return w.bindArray("String", literals)
}

func bindIntArray[N ~int32 | ~uint64](w *whereClause, elementType string, values []N) string {
	literals := make([]string, len(values))
	for i, n := range values {
		literals[i] = fmt.Sprintf("%d", n)
	}
	return w.bindArray(elementType, literals)
}
