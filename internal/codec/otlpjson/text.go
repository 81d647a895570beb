package otlpjson

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

type member struct {
	key   string
	value pcommon.Value
}

// AppendText appends what v.AsString returns, without its allocations.
func (e *Encoder) AppendText(b []byte, v pcommon.Value) []byte {
	switch v.Type() {
	case pcommon.ValueTypeEmpty:
		return b
	case pcommon.ValueTypeStr:
		return append(b, v.Str()...)
	case pcommon.ValueTypeDouble:
		return appendNumber(b, v.Double())
	case pcommon.ValueTypeBytes:
		return e.appendBase64(b, v.Bytes())
	}
	start := len(b)
	b, ok := e.appendPlain(b, v)
	if !ok {
		return b[:start]
	}
	return b
}

// appendPlain appends v as ordinary JSON. It fails on a NaN or an infinity.
func (e *Encoder) appendPlain(b []byte, v pcommon.Value) (_ []byte, ok bool) {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		return appendPlainString(b, v.Str()), true
	case pcommon.ValueTypeInt:
		return strconv.AppendInt(b, v.Int(), 10), true
	case pcommon.ValueTypeBool:
		return strconv.AppendBool(b, v.Bool()), true
	case pcommon.ValueTypeDouble:
		f := v.Double()
		return appendNumber(b, f), !math.IsNaN(f) && !math.IsInf(f, 0)
	case pcommon.ValueTypeBytes:
		if v.Bytes().Len() > 0 {
			return append(e.appendBase64(append(b, '"'), v.Bytes()), '"'), true
		}
	case pcommon.ValueTypeSlice:
		b = append(b, '[')
		for _, element := range v.Slice().All() {
			if b, ok = e.appendPlain(b, element); !ok {
				return b, false
			}
			b = append(b, ',')
		}
		return closeList(b, ']'), true
	case pcommon.ValueTypeMap:
		return e.appendPlainMap(b, v.Map())
	}
	return append(b, "null"...), true
}

// appendPlainMap sorts the keys, and keeps the last of any duplicates.
func (e *Encoder) appendPlainMap(b []byte, m pcommon.Map) (_ []byte, ok bool) {
	base := len(e.members)
	for key, value := range m.All() {
		e.members = append(e.members, member{key, value})
	}
	members := e.members[base:]
	defer func() {
		clear(e.members[base:])
		e.members = e.members[:base]
	}()
	slices.SortStableFunc(members, func(a, b member) int { return strings.Compare(a.key, b.key) })
	b = append(b, '{')
	for i, m := range members {
		if i+1 < len(members) && members[i+1].key == m.key {
			continue
		}
		if b, ok = e.appendPlain(append(appendPlainString(b, m.key), ':'), m.value); !ok {
			return b, false
		}
		b = append(b, ',')
	}
	return closeList(b, '}'), true
}

// appendPlainString quotes s as encoding/json does with HTML escapes off.
func appendPlainString(b []byte, s string) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r < ' ' || r == '"' || r == '\\':
			b = appendEscape(b, byte(r))
		case r == '\u2028' || r == '\u2029':
			b = strconv.AppendInt(append(b, `\u`...), int64(r), 16)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}

// appendNumber formats f as JavaScript does.
func appendNumber(b []byte, f float64) []byte {
	size := math.Abs(f)
	switch {
	case math.IsInf(f, 1):
		return append(b, "Infinity"...)
	case math.IsInf(f, -1):
		return append(b, "-Infinity"...)
	case size >= 1e21 || size < 1e-6 && size > 0:
		b = strconv.AppendFloat(b, f, 'e', -1, 64)
		if zero := len(b) - 2; string(b[zero-2:zero+1]) == "e-0" {
			b = slices.Delete(b, zero, zero+1)
		}
		return b
	}
	return strconv.AppendFloat(b, f, 'f', -1, 64)
}
