package dynamodb

import (
	"encoding/base64"
	"fmt"
	"maps"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
)

// maxNumberDigits is DynamoDB's numeric precision. An Int128 represents any integer with this many digits.
const maxNumberDigits = 38

// rowEncoder encodes items as JSONEachRow lines. Binary values for string columns are written as raw bytes,
// which ClickHouse accepts and encoding/json cannot produce.
type rowEncoder struct {
	// rowType is a Tuple whose elements are the row's columns.
	rowType       sqltext.Type
	ignoreUnknown bool
}

func newRowEncoder(columns []db.Column, ignoreUnknown bool) rowEncoder {
	enc := rowEncoder{sqltext.Type{Name: "Tuple"}, ignoreUnknown}
	for _, c := range columns {
		element := sqltext.ParseType(c.Type)
		element.Field = c.Name
		enc.rowType.Elements = append(enc.rowType.Elements, element)
	}
	return enc
}

func (enc rowEncoder) encodeLine(attributes item) (string, error) {
	line, err := enc.appendObject(nil, attributes, enc.rowType)
	return string(append(line, '\n')), err
}

// appendValue appends v, encoded for a column of type t. The zero Type denotes JSON that is stored as text.
func (enc rowEncoder) appendValue(dst []byte, v types.AttributeValue, t sqltext.Type) ([]byte, error) {
	if list, ok := listElements(v); ok {
		return enc.appendArray(dst, list, t)
	}
	switch v := v.(type) {
	case *types.AttributeValueMemberS:
		return appendString(dst, v.Value), nil
	case *types.AttributeValueMemberN:
		number, err := normalizeNumber(v.Value)
		return append(dst, number...), err
	case *types.AttributeValueMemberB:
		if t.Name == "String" || t.Name == "FixedString" {
			return appendString(dst, string(v.Value)), nil
		}
		return appendString(dst, base64.StdEncoding.EncodeToString(v.Value)), nil
	case *types.AttributeValueMemberBOOL:
		return strconv.AppendBool(dst, v.Value), nil
	case *types.AttributeValueMemberNULL:
		return append(dst, "null"...), nil
	case *types.AttributeValueMemberM:
		return enc.appendObject(dst, v.Value, t)
	}
	return dst, fmt.Errorf("a value has the unknown type %T", v)
}

// listElements returns the elements of a list or a set. A set is unordered, so it is sorted for a deterministic
// encoding.
func listElements(v types.AttributeValue) (list []types.AttributeValue, ok bool) {
	switch v := v.(type) {
	case *types.AttributeValueMemberL:
		return v.Value, true
	case *types.AttributeValueMemberSS:
		for _, s := range slices.Sorted(slices.Values(v.Value)) {
			list = append(list, &types.AttributeValueMemberS{Value: s})
		}
	case *types.AttributeValueMemberNS:
		for _, n := range slices.SortedFunc(slices.Values(v.Value), compareNumbers) {
			list = append(list, &types.AttributeValueMemberN{Value: n})
		}
	case *types.AttributeValueMemberBS:
		for _, b := range slices.SortedFunc(slices.Values(v.Value), slices.Compare) {
			list = append(list, &types.AttributeValueMemberB{Value: b})
		}
	default:
		return nil, false
	}
	return list, true
}

func (enc rowEncoder) appendArray(dst []byte, list []types.AttributeValue, t sqltext.Type) (_ []byte, err error) {
	var element sqltext.Type
	if t.Name == "Array" {
		element = t.Elements[0]
	}
	dst = append(dst, '[')
	for i, v := range list {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = enc.appendValue(dst, v, element); err != nil {
			return dst, err
		}
	}
	return append(dst, ']'), nil
}

func (enc rowEncoder) appendObject(dst []byte, attributes item, t sqltext.Type) (_ []byte, err error) {
	dst = append(dst, '{')
	attributeByField := map[string]string{}
	for _, attribute := range slices.Sorted(maps.Keys(attributes)) {
		name, element := attribute, sqltext.Type{}
		switch t.Name {
		case "Map":
			element = t.Elements[1]
		case "Tuple":
			i := indexByName(t.Elements, attribute, func(e sqltext.Type) string { return e.Field })
			if i >= 0 {
				name, element = t.Elements[i].Field, t.Elements[i]
			}
			if i < 0 || name != attribute && attributes[name] != nil || attributeByField[name] != "" {
				if enc.ignoreUnknown {
					continue
				}
				return dst, fmt.Errorf("there is no column for the attribute %q (add the column, or set ignore_unknown_fields)", attribute)
			}
		}
		if len(attributeByField) > 0 {
			dst = append(dst, ',')
		}
		attributeByField[name] = attribute
		if dst, err = enc.appendValue(append(appendString(dst, name), ':'), attributes[attribute], element); err != nil {
			return dst, err
		}
	}
	return append(dst, '}'), nil
}

func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for i := range len(s) {
		switch c := s[i]; {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c < ' ':
			dst = fmt.Appendf(dst, `\u%04x`, c)
		default:
			dst = append(dst, c)
		}
	}
	return append(dst, '"')
}

// normalizeNumber returns the canonical decimal form of text. It uses an exponent only for an integer with more
// than maxNumberDigits digits.
func normalizeNumber(text string) (string, error) {
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return strconv.FormatInt(n, 10), nil
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return "", fmt.Errorf("%q is not a number", text)
	}
	fractionDigits, _ := number.FloatPrec()
	normalized := number.FloatString(fractionDigits)
	if mantissa := strings.TrimRight(normalized, "0"); fractionDigits == 0 && len(strings.TrimPrefix(normalized, "-")) > maxNumberDigits {
		return mantissa + "e" + strconv.Itoa(len(normalized)-len(mantissa)), nil
	}
	return normalized, nil
}

func compareNumbers(a, b string) int {
	x, xOK := new(big.Rat).SetString(a)
	y, yOK := new(big.Rat).SetString(b)
	if !xOK || !yOK {
		return strings.Compare(a, b)
	}
	return x.Cmp(y)
}
