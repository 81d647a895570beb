package querymetric

import (
	"bytes"
	"cmp"
	"encoding/json"
	jsonv2 "encoding/json/v2"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of one request.
const (
	MaxBodyBytes = 8 << 20
	// MaxListLength applies to every JSON array: updates, an update's pages, and the others.
	MaxListLength = 10_000
	// MaxPages limits the total number of pages in a request's updates.
	MaxPages   = 100_000
	MaxIDBytes = 256
)

// ValidationError describes an invalid request body and the location of the error.
type ValidationError struct {
	// Path is a JSON path such as [2].pageMetrics[0].pagesize, or empty for the entire body.
	Path   string
	Reason string
	// TooLarge is set if a size limit was exceeded.
	TooLarge bool
}

func (e *ValidationError) Error() string {
	if e.Path == "" {
		return "the body " + e.Reason
	}
	return e.Path + ": " + e.Reason
}

// lenientOptions matches names case-insensitively, ignores nulls, and returns errors that name the field.
var lenientOptions = jsonv2.JoinOptions(json.DefaultOptionsV1(), json.ReportErrorsWithLegacySemantics(false))

var kindNames = map[byte]string{'{': "object", '[': "array"}

// newValidationError converts a decoding error, and prepends prefix to its path.
func newValidationError(prefix string, err error) *ValidationError {
	r := ValidationError{Reason: err.Error()}
	if inner, ok := errors.AsType[*ValidationError](err); ok {
		r = *inner
	} else if e, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		actual := cmp.Or(string(e.JSONValue), kindNames[byte(e.JSONKind)], e.JSONKind.String())
		r = ValidationError{Path: e.JSONPointer.LastToken(), Reason: fmt.Sprintf("must be %s, not %.60s", describeType(e.GoType), actual)}
	}
	if prefix != "" && r.Path != "" && r.Path[0] != '[' {
		prefix += "."
	}
	r.Path = prefix + r.Path
	return &r
}

func describeType(t reflect.Type) string {
	switch {
	case typeDescriptions[t] != "":
		return typeDescriptions[t]
	case t.Kind() == reflect.Slice:
		return "a JSON array"
	case t.Kind() == reflect.Struct:
		return "a JSON object"
	}
	return "a string"
}

// ParseOne parses the body of updateMetric. An error is a *ValidationError.
func ParseOne(body []byte) ([]Metric, error) {
	text, err := normalizeJSON(body)
	if err != nil {
		return nil, err
	}
	if text[0] == '[' {
		return nil, &ValidationError{Reason: "must be one JSON object: send an array to updateMetrics"}
	}
	m, err := decodeMetric(text)
	if err != nil {
		return nil, newValidationError("", err)
	}
	return []Metric{m}, nil
}

// ParseMany parses the body of updateMetrics. An error is a *ValidationError.
func ParseMany(body []byte) ([]Metric, error) {
	text, err := normalizeJSON(body)
	if err != nil {
		return nil, err
	}
	if text[0] != '[' {
		return nil, &ValidationError{Reason: "must be a JSON array: send one object to updateMetric"}
	}
	pageCount := 0
	return decodeList(text, func(item []byte) (Metric, error) {
		m, err := decodeMetric(item)
		if pageCount += len(m.PageMetrics); err == nil && pageCount > MaxPages {
			err = &ValidationError{Path: "pageMetrics", Reason: fmt.Sprintf("exceeds the limit of %d pages per request", MaxPages), TooLarge: true}
		}
		return m, err
	})
}

// normalizeJSON returns body as valid JSON in UTF-8, without surrounding whitespace.
func normalizeJSON(body []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), body)
	// encoding/json would silently replace invalid bytes, including those in ids and names.
	if err != nil || !utf8.Valid(text) {
		return nil, &ValidationError{Reason: "is not UTF-8"}
	}
	if text = bytes.TrimSpace(text); len(text) == 0 {
		return nil, &ValidationError{Reason: "is empty"}
	}
	if text[0] == '<' {
		return nil, &ValidationError{Reason: "looks like XML, and only JSON is accepted"}
	}
	if e, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, &struct{}{})); ok {
		return nil, &ValidationError{Reason: fmt.Sprintf("is not JSON: %v, at byte %d", e, e.Offset)}
	}
	return text, nil
}

func decodeMetric(data []byte) (Metric, error) {
	m := NewMetric("")
	// These fields shadow the metric's lists, which are then decoded with a length limit.
	raw := struct {
		*Metric
		ProxyServers      json.RawMessage `json:"proxyServers"`
		PositiveSelectors json.RawMessage `json:"positiveSelectors"`
		NegativeSelectors json.RawMessage `json:"negativeSelectors"`
		Parameters        json.RawMessage `json:"parameters"`
		Predictions       json.RawMessage `json:"predictions"`
		PageMetrics       json.RawMessage `json:"pageMetrics"`
	}{Metric: &m}
	if err := jsonv2.Unmarshal(data, &raw, lenientOptions); err != nil {
		return m, err
	}
	err := cmp.Or(
		decodeField("proxyServers", raw.ProxyServers, &m.ProxyServers),
		decodeField("positiveSelectors", raw.PositiveSelectors, &m.PositiveSelectors),
		decodeField("negativeSelectors", raw.NegativeSelectors, &m.NegativeSelectors),
		decodeField("parameters", raw.Parameters, &m.Parameters),
		decodeField("predictions", raw.Predictions, &m.Predictions),
		decodeField("pageMetrics", raw.PageMetrics, &m.PageMetrics),
	)
	switch {
	case err != nil:
		return m, err
	case strings.TrimSpace(m.QueryID) == "":
		return m, &ValidationError{Path: "queryId", Reason: "is required"}
	case len(m.QueryID) > MaxIDBytes:
		return m, &ValidationError{Path: "queryId", Reason: fmt.Sprintf("is longer than the limit of %d bytes", MaxIDBytes)}
	}
	return m, nil
}

func (p *Page) UnmarshalJSON(data []byte) error {
	type fields Page // has no UnmarshalJSON
	*p = NewPage()
	return jsonv2.Unmarshal(data, (*fields)(p), lenientOptions)
}

// decodeList stops at the first item that is invalid or exceeds MaxListLength.
func decodeList[T any](array []byte, decode func(item []byte) (T, error)) ([]T, error) {
	decoder := json.NewDecoder(bytes.NewReader(array))
	if _, err := decoder.Token(); err != nil {
		return nil, newValidationError("", err)
	}
	items := []T{}
	var raw json.RawMessage
	for i := 0; decoder.More(); i++ {
		if i == MaxListLength {
			return nil, &ValidationError{Reason: fmt.Sprintf("has more than the limit of %d items", MaxListLength), TooLarge: true}
		}
		var item T
		err := decoder.Decode(&raw)
		if err == nil && raw[0] == 'n' {
			err = newTypeError[T](raw)
		}
		if err == nil {
			item, err = decode(raw)
		}
		if err != nil {
			return nil, newValidationError(fmt.Sprintf("[%d]", i), err)
		}
		items = append(items, item)
	}
	return items, nil
}

// decodeField leaves target unchanged if the list is null or absent.
func decodeField[T any](name string, array json.RawMessage, target *[]T) error {
	if len(array) == 0 || array[0] == 'n' {
		return nil
	}
	if array[0] != '[' {
		return newValidationError(name, newTypeError[[]T](array))
	}
	items, err := decodeList(array, func(raw []byte) (item T, err error) {
		err = jsonv2.Unmarshal(raw, &item, lenientOptions)
		return item, err
	})
	if err != nil {
		return newValidationError(name, err)
	}
	*target = items
	return nil
}
