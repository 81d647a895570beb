package deletion

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/codec/otlpjson"
	"github.com/typehouse/typehouse/internal/schema"
)

// Attribute is a key and the text of a value of any type. Both must be valid UTF-8.
type Attribute struct{ Key, Value string }

const (
	jsonStringPattern = `"(?:[^"\\]|\\.)*"`
	// otlpArrayPrefixPattern matches an OTLP/JSON array up to any of its leading scalar elements.
	otlpArrayPrefixPattern = `(?:\{"arrayValue":\{"values":\[(?:\{(?:` + jsonStringPattern + `|[^"{}])*\},)*)?`
	// jsonArrayPrefixPattern is otlpArrayPrefixPattern for plain JSON.
	jsonArrayPrefixPattern = `(?:\[\s*(?:(?:` + jsonStringPattern + `|[\w.+-]+)\s*,\s*)*)?`
)

// parseValues returns the scalar values whose text is a.Value. "042" is therefore only a string.
func (a Attribute) parseValues() []pcommon.Value {
	values := []pcommon.Value{pcommon.NewValueStr(a.Value)}
	integer, _ := strconv.ParseInt(a.Value, 10, 64)
	double, _ := strconv.ParseFloat(a.Value, 64)
	for _, v := range []pcommon.Value{pcommon.NewValueInt(integer), pcommon.NewValueDouble(double), pcommon.NewValueBool(a.Value == "true")} {
		if string(new(otlpjson.Encoder).AppendText(nil, v)) == a.Value {
			values = append(values, v)
		}
	}
	return values
}

// buildStringPattern returns a regular expression for text as a stored JSON string.
func buildStringPattern(text string) string {
	encoded := string(new(otlpjson.Encoder).AppendValue(nil, pcommon.NewValueStr(text)))
	return regexp.QuoteMeta(strings.TrimSuffix(strings.TrimPrefix(encoded, `{"stringValue":`), "}"))
}

// buildOTLPValuePattern matches an OTLP/JSON AnyValue that is the value, or an array that contains it.
func (a Attribute) buildOTLPValuePattern() string {
	alternatives := []string{`\{"bytesValue":` + buildStringPattern(a.Value) + `\}`}
	for _, v := range a.parseValues() {
		alternatives = append(alternatives, regexp.QuoteMeta(string(new(otlpjson.Encoder).AppendValue(nil, v))))
	}
	return otlpArrayPrefixPattern + "(?:" + strings.Join(alternatives, "|") + ")"
}

func (a Attribute) buildJSONValuePattern() string {
	alternatives := buildStringPattern(a.Value)
	if len(a.parseValues()) > 1 {
		alternatives += "|" + regexp.QuoteMeta(a.Value) + `\s*[,}\]]`
	}
	return jsonArrayPrefixPattern + "(?:" + alternatives + ")"
}

func buildMatch(expression, pattern string) string {
	return fmt.Sprintf("match(%s, %s)", expression, schema.QuoteLiteral(pattern))
}

// buildOTLPCondition tests OTLP/JSON text for the attribute at any depth. Quotes are escaped
// inside JSON strings, so the content of a string cannot match.
func (a Attribute) buildOTLPCondition(expression string) string {
	return buildMatch(expression, `\{"key":`+buildStringPattern(a.Key)+`,"value":`+a.buildOTLPValuePattern())
}

// buildJSONCondition tests plain JSON text for the attribute at any depth.
func (a Attribute) buildJSONCondition(expression string) string {
	return buildMatch(expression, buildStringPattern(a.Key)+`\s*:\s*`+a.buildJSONValuePattern())
}

// buildTextCondition tests an attribute whose value is stored as text, with maps and arrays as plain JSON.
func (a Attribute) buildTextCondition(key, value string) string {
	return fmt.Sprintf("(%s = %s AND (%s = %s OR startsWith(%[3]s, '[') AND %[5]s) OR %s)", key, schema.QuoteLiteral(a.Key), value, schema.QuoteLiteral(a.Value),
		buildMatch(value, "^"+a.buildJSONValuePattern()), a.buildJSONCondition(value))
}

// buildTypedCondition tests the typed attribute arrays that formatColumn names.
func (a Attribute) buildTypedCondition(formatColumn func(typeName string) string) string {
	key, value := schema.QuoteLiteral(a.Key), schema.QuoteLiteral(a.Value)
	conditions := []string{
		fmt.Sprintf("arrayExists(a -> %s, %s)", a.buildTextCondition("a.1", "a.2"), formatColumn("str")),
		fmt.Sprintf("arrayExists(a -> a.1 = %s AND (a.2 = %s OR %s) OR %s, %s)", key, value,
			buildMatch("a.3", "^"+a.buildOTLPValuePattern()), a.buildOTLPCondition("a.3"), formatColumn("complex")),
	}
	for _, v := range a.parseValues()[1:] {
		test := "a.2 = " + a.Value
		if v.Type() == pcommon.ValueTypeDouble {
			test = buildDoubleCondition("a.2", v.Double())
		}
		conditions = append(conditions, fmt.Sprintf("arrayExists(a -> a.1 = %s AND %s, %s)", key, test, formatColumn(strings.ToLower(v.Type().String()))))
	}
	return joinOr(conditions...)
}

// buildRowCondition tests all attributes of a row of schema.Spans, schema.Logs or schema.Series.
func (a Attribute) buildRowCondition(t *schema.Table) string {
	conditions := []string{
		a.buildTypedCondition(func(typeName string) string { return typeName + "_attributes" }),
		a.buildTypedCondition(func(typeName string) string { return "resource_" + typeName + "_attributes" }),
		a.buildOTLPCondition("scope_attributes"),
	}
	switch t {
	case schema.Spans:
		conditions = append(conditions,
			a.buildTypedCondition(func(typeName string) string { return "arrayFlatten(event_" + typeName + "_attributes)" }),
			"arrayExists(l -> "+a.buildOTLPCondition("l.5")+", links)")
	case schema.Logs:
		conditions = append(conditions, a.buildOTLPCondition("body_value"), a.buildJSONCondition("body"))
	case schema.Series:
		conditions = append(conditions, a.buildOTLPCondition("metadata"))
	}
	return joinOr(conditions...)
}
