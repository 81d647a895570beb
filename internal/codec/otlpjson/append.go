// Package otlpjson turns attribute values into OTLP/JSON and plain text, and
// back. Unlike pdata's own marshaler it allocates nothing, and it keeps the bits
// of a NaN, in a member "nanBits" that other readers ignore.
package otlpjson

import (
	"encoding/base64"
	"math"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"
)

// MaxDepth is the nesting limit of maps and slices in a value. OTLP's protobuf
// decoder has a lower limit, so only a value that arrived as JSON can exceed it.
const MaxDepth = 100

// quietNaN is the NaN that most languages produce, and needs no "nanBits".
const quietNaN = 0x7FF8000000000000

// ExceedsMaxDepth reports whether v is nested deeper than MaxDepth. The functions that write a
// value recurse without a limit, so call this first.
func ExceedsMaxDepth(v pcommon.Value) bool { return exceedsDepth(v, MaxDepth) }

func exceedsDepth(v pcommon.Value, remainingDepth int) bool {
	switch v.Type() {
	case pcommon.ValueTypeMap:
		if remainingDepth == 0 {
			return true
		}
		for _, member := range v.Map().All() {
			if exceedsDepth(member, remainingDepth-1) {
				return true
			}
		}
	case pcommon.ValueTypeSlice:
		if remainingDepth == 0 {
			return true
		}
		for _, element := range v.Slice().All() {
			if exceedsDepth(element, remainingDepth-1) {
				return true
			}
		}
	}
	return false
}

// Encoder holds scratch space. Its zero value is ready to use. It is not safe for concurrent use.
type Encoder struct {
	raw     []byte
	members []member
	text    []byte
}

// AppendValue appends v as an OTLP/JSON AnyValue.
func (e *Encoder) AppendValue(b []byte, v pcommon.Value) []byte {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		b = appendString(append(b, `{"stringValue":`...), v.Str())
	case pcommon.ValueTypeInt:
		b = append(strconv.AppendInt(append(b, `{"intValue":"`...), v.Int(), 10), '"')
	case pcommon.ValueTypeDouble:
		b = appendDouble(append(b, `{"doubleValue":`...), v.Double())
	case pcommon.ValueTypeBool:
		b = strconv.AppendBool(append(b, `{"boolValue":`...), v.Bool())
	case pcommon.ValueTypeBytes:
		b = append(e.appendBase64(append(b, `{"bytesValue":"`...), v.Bytes()), '"')
	case pcommon.ValueTypeSlice:
		b = append(b, `{"arrayValue":{"values":[`...)
		for _, element := range v.Slice().All() {
			b = append(e.AppendValue(b, element), ',')
		}
		b = append(closeList(b, ']'), '}')
	case pcommon.ValueTypeMap:
		b = append(b, `{"kvlistValue":{"values":[`...)
		for key, value := range v.Map().All() {
			b = append(e.openKeyValue(b, key, value), "},"...)
		}
		b = append(closeList(b, ']'), '}')
	default:
		b = append(b, '{')
	}
	return append(b, '}')
}

// AppendAttributes appends m as an OTLP/JSON list of KeyValue, or nothing if m
// is empty. A value that is not a string also gets its plain text, as "text".
func (e *Encoder) AppendAttributes(b []byte, m pcommon.Map) []byte {
	if m.Len() == 0 {
		return b
	}
	b = append(b, '[')
	for key, value := range m.All() {
		b = e.openKeyValue(b, key, value)
		if value.Type() != pcommon.ValueTypeStr {
			e.text = e.AppendText(e.text[:0], value)
			b = appendString(append(b, `,"text":`...), e.text)
		}
		b = append(b, "},"...)
	}
	return closeList(b, ']')
}

// AppendEntityRefs appends refs as an OTLP/JSON list, or nothing if it is empty.
func AppendEntityRefs(b []byte, refs entity.EntityRefSlice) []byte {
	if refs.Len() == 0 {
		return b
	}
	b = append(b, '[')
	for _, ref := range refs.All() {
		b = appendString(append(b, `{"schemaUrl":`...), ref.SchemaUrl())
		b = appendString(append(b, `,"type":`...), ref.Type())
		b = appendStrings(append(b, `,"idKeys":`...), ref.IdKeys())
		b = appendStrings(append(b, `,"descriptionKeys":`...), ref.DescriptionKeys())
		b = append(b, "},"...)
	}
	return closeList(b, ']')
}

func (e *Encoder) openKeyValue(b []byte, key string, value pcommon.Value) []byte {
	b = appendString(append(b, `{"key":`...), key)
	return e.AppendValue(append(b, `,"value":`...), value)
}

func (e *Encoder) appendBase64(b []byte, v pcommon.ByteSlice) []byte {
	e.raw = e.raw[:0]
	for _, c := range v.All() {
		e.raw = append(e.raw, c)
	}
	return base64.StdEncoding.AppendEncode(b, e.raw)
}

// closeList ends a list whose elements were each followed by a comma.
func closeList(b []byte, end byte) []byte {
	if b[len(b)-1] == ',' {
		b = b[:len(b)-1]
	}
	return append(b, end)
}

func appendStrings(b []byte, list pcommon.StringSlice) []byte {
	b = append(b, '[')
	for _, s := range list.All() {
		b = append(appendString(b, s), ',')
	}
	return closeList(b, ']')
}

func appendDouble(b []byte, f float64) []byte {
	if !math.IsNaN(f) && !math.IsInf(f, 0) {
		return appendNumber(b, f)
	}
	b = append(appendNumber(append(b, '"'), f), '"')
	if bits := math.Float64bits(f); math.IsNaN(f) && bits != quietNaN {
		b = append(strconv.AppendUint(append(b, `,"nanBits":"`...), bits, 16), '"')
	}
	return b
}

// appendString quotes s. Bytes that are not UTF-8 pass through unchanged.
func appendString[S string | []byte](b []byte, s S) []byte {
	b = append(b, '"')
	start := 0
	for i := range len(s) {
		if c := s[i]; c < ' ' || c == '"' || c == '\\' {
			b = appendEscape(append(b, s[start:i]...), c)
			start = i + 1
		}
	}
	return append(append(b, s[start:]...), '"')
}

var shortEscapes = [...]byte{'\b': 'b', '\f': 'f', '\n': 'n', '\r': 'r', '\t': 't', '"': '"', '\\': '\\'}

func appendEscape(b []byte, c byte) []byte {
	if short := shortEscapes[c]; short != 0 {
		return append(b, '\\', short)
	}
	const hex = "0123456789abcdef"
	return append(b, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
}
