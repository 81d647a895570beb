package metricjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

const (
	maxDepth = 20
	// maxFields also bounds the cost of pcommon.Map, whose inserts are linear.
	maxFields = 1000
)

// parser walks JSON that is known to be well-formed, keeping numbers as text.
type parser struct{ tokens *json.Decoder }

func newParser(message []byte) parser {
	tokens := json.NewDecoder(bytes.NewReader(message))
	tokens.UseNumber()
	return parser{tokens}
}

func (p parser) readToken() json.Token {
	token, _ := p.tokens.Token()
	return token
}

// readFields reads the rest of an object. readField receives a value's first token, and reads the remaining ones.
func (p parser) readFields(readField func(name string, first json.Token) *messageError) *messageError {
	for n := 0; p.tokens.More(); n++ {
		if n == maxFields {
			return tooLarge.errorf("an object has more than %d fields", maxFields)
		}
		name, _ := p.readToken().(string)
		if f := readField(name, p.readToken()); f != nil {
			return f
		}
	}
	p.readToken()
	return nil
}

// readAttribute omits a null, so that it gives the same series as a missing field.
func (p parser) readAttribute(name string, first json.Token, dest pcommon.Map) *messageError {
	if first == nil {
		return nil
	}
	return p.readValue(first, dest.PutEmpty(name), 1)
}

func (p parser) readValue(first json.Token, dest pcommon.Value, depth int) *messageError {
	switch token := first.(type) {
	case string:
		dest.SetStr(token)
	case bool:
		dest.SetBool(token)
	case json.Number:
		if number, err := parseNumber(token.String()); err == nil {
			number.MoveTo(dest)
		} else {
			dest.SetStr(token.String())
		}
	case json.Delim:
		if depth > maxDepth {
			return tooLarge.errorf("a field is nested more than %d deep", maxDepth)
		}
		if token == '{' {
			object := dest.SetEmptyMap()
			return p.readFields(func(name string, first json.Token) *messageError {
				return p.readValue(first, object.PutEmpty(name), depth+1)
			})
		}
		for array := dest.SetEmptySlice(); p.tokens.More(); {
			if f := p.readValue(p.readToken(), array.AppendEmpty(), depth+1); f != nil {
				return f
			}
		}
		p.readToken()
	}
	return nil
}

// formatScalar returns the text of a number, or a trimmed string.
func formatScalar(token json.Token) (string, bool) {
	switch t := token.(type) {
	case json.Number:
		return t.String(), true
	case string:
		return strings.TrimSpace(t), true
	}
	return "", false
}

var (
	errNotNumber = errors.New("is not a number: write it as 1234.5, with no unit or separator")
	errInexact   = errors.New("fits neither a 64-bit integer nor a float: it would not be stored exactly")
)

// parseNumber returns an integer or a double, depending on the notation. An integer
// outside int64 is accepted only if a double formats to exactly that text.
func parseNumber(text string) (pcommon.Value, error) {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil {
		return pcommon.NewValueInt(integer), nil
	}
	double, err := strconv.ParseFloat(text, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return pcommon.Value{}, errNotNumber
	}
	isInteger := strings.Trim(text, "+-0123456789") == ""
	if err != nil || isInteger && text != strconv.FormatFloat(double, 'f', -1, 64) {
		return pcommon.Value{}, errInexact
	}
	return pcommon.NewValueDouble(double), nil
}
