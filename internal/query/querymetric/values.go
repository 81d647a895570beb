package querymetric

import (
	"encoding/json/v2"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/codec/timeparse"
)

// These types decode the encodings that different JSON producers use, and encode
// in one canonical form. A null leaves the value unchanged.
type (
	// Int is an integer, quoted or unquoted.
	Int int64
	// Count is an Int that is not negative.
	Count int64
	// Float is a finite number, quoted or unquoted.
	Float float64
	// Text is a string. A number or a boolean decodes as its literal text.
	Text string
	// Date is Unix time in milliseconds. It also decodes from RFC 3339.
	Date int64
)

// typeDescriptions completes "must be …" for the types whose reflect.Kind is not specific enough.
var typeDescriptions = map[reflect.Type]string{
	reflect.TypeFor[Int]():       "an integer of 64 bits",
	reflect.TypeFor[Count]():     "an integer from 0 to 2^63-1",
	reflect.TypeFor[Float]():     "a finite number",
	reflect.TypeFor[Date]():      "integer epoch milliseconds or an RFC 3339 time such as 2020-08-27T11:47:09Z",
	reflect.TypeFor[Lifecycle](): "one of " + strings.Join(lifecycleNames, ", "),
}

// The range of RFC 3339. The difference of two dates in it cannot overflow.
const (
	minDate Date = -62167219200000
	maxDate Date = 253402300799999
)

// newTypeError returns an error to which the decoder adds the field's name.
func newTypeError[T any](data []byte) error {
	return &json.SemanticError{JSONValue: data, GoType: reflect.TypeFor[T]()}
}

// unmarshalScalar sets target from the text of a JSON string, number or boolean.
func unmarshalScalar[T any](data []byte, target *T, parse func(text string) (T, bool)) error {
	text := string(data)
	switch data[0] {
	case 'n':
		return nil
	case '[', '{':
		return newTypeError[T](data)
	case '"':
		if err := json.Unmarshal(data, &text, lenientOptions); err != nil {
			return err
		}
	}
	value, ok := parse(text)
	if !ok {
		return newTypeError[T](data)
	}
	*target = value
	return nil
}

func parseFloat(text string) (Float, bool) {
	f, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	return Float(f), err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
}

// parseInt also accepts 12.0 and 1.2e1, in the range in which a float64 is exact.
func parseInt(text string) (Int, bool) {
	if n, err := strconv.ParseInt(strings.TrimSpace(text), 10, 64); err == nil {
		return Int(n), true
	}
	f, ok := parseFloat(text)
	return Int(f), ok && math.Abs(float64(f)) < 1<<53 && Float(Int(f)) == f
}

// ParseDate parses epoch milliseconds or RFC 3339.
func ParseDate(text string) (Date, bool) {
	if n, ok := parseInt(text); ok {
		return Date(n), minDate <= Date(n) && Date(n) <= maxDate
	}
	t, ok := timeparse.Parse(text)
	return DateFromTime(t), ok && minDate <= DateFromTime(t) && DateFromTime(t) <= maxDate
}

// DateFromTime truncates t to milliseconds.
func DateFromTime(t time.Time) Date { return Date(t.UnixMilli()) }

// ParseMode parses a metricType case-insensitively. The empty string means Distributed.
func ParseMode(text string) (Mode, bool) {
	mode := Mode(strings.ToUpper(strings.TrimSpace(text)))
	if mode == "" {
		return Distributed, true
	}
	return mode, mode == Distributed || mode == Complete
}

func (n *Int) UnmarshalJSON(data []byte) error { return unmarshalScalar(data, n, parseInt) }

func (f *Float) UnmarshalJSON(data []byte) error { return unmarshalScalar(data, f, parseFloat) }

func (d *Date) UnmarshalJSON(data []byte) error { return unmarshalScalar(data, d, ParseDate) }

func (c *Count) UnmarshalJSON(data []byte) error {
	return unmarshalScalar(data, c, func(text string) (Count, bool) {
		n, ok := parseInt(text)
		return Count(n), ok && n >= 0
	})
}

func (t *Text) UnmarshalJSON(data []byte) error {
	return unmarshalScalar(data, t, func(text string) (Text, bool) { return Text(text), true })
}

// LifecyclesByName maps each state's lowercase name to the state.
var LifecyclesByName = func() map[string]Lifecycle {
	states := map[string]Lifecycle{}
	for i, name := range lifecycleNames {
		states[strings.ToLower(name)] = Lifecycle(i)
	}
	return states
}()

func (l *Lifecycle) UnmarshalJSON(data []byte) error {
	return unmarshalScalar(data, l, func(text string) (Lifecycle, bool) {
		state, ok := LifecyclesByName[strings.ToLower(strings.TrimSpace(text))]
		return state, ok
	})
}

func (l Lifecycle) MarshalText() ([]byte, error) { return []byte(lifecycleNames[l]), nil }
