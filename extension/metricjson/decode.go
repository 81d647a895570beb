package metricjson

import (
	"bytes"
	"encoding/json"
	"strings"
	"time"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const (
	maxRecordSize = 16 << 20
	maxKeyLength  = 4096
)

// decode reads a Kafka record: messages, or arrays of them, concatenated.
// It calls onInvalid for each invalid message. A tombstone record has no messages.
func decode(record []byte, arrival time.Time, onInvalid func(f *messageError, message []byte)) pmetric.Metrics {
	md := pmetric.NewMetrics()
	if len(record) > maxRecordSize {
		onInvalid(tooLarge.errorf("the record has %d bytes, and the limit is %d", len(record), maxRecordSize), record)
		return md
	}
	metrics := pmetric.NewMetricSlice()
	add := func(message []byte) {
		if metric, f := parseMessage(message, arrival); f != nil {
			onInvalid(f, message)
		} else {
			metric.MoveTo(metrics.AppendEmpty())
		}
	}
	record = bytes.TrimPrefix(record, []byte("\uFEFF"))
	for values := json.NewDecoder(bytes.NewReader(record)); ; {
		rest := bytes.TrimSpace(record[values.InputOffset():])
		if len(rest) == 0 {
			break
		}
		var value json.RawMessage
		if err := values.Decode(&value); err != nil {
			onInvalid(notJSON.errorf("%v; send JSON in UTF-8", err), rest)
			break
		}
		var elements []json.RawMessage
		if value[0] != '[' || json.Unmarshal(value, &elements) != nil {
			add(value)
		}
		for _, element := range elements {
			add(element)
		}
	}
	if metrics.Len() > 0 {
		metrics.MoveAndAppendTo(md.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty().Metrics())
	}
	return md
}

// The fields that are not attributes, in lower case and without separators.
const (
	keyField   = "metrickey"
	valueField = "metricvalue"
	timeField  = "updatetime"
)

var separatorRemover = strings.NewReplacer("_", "", "-", "", " ", "")

// parseMessage takes one well-formed JSON value.
func parseMessage(message []byte, arrival time.Time) (pmetric.Metric, *messageError) {
	metric := pmetric.NewMetric()
	point := metric.SetEmptyGauge().DataPoints().AppendEmpty()
	if message[0] != '{' {
		return metric, badShape.errorf("a message must be an object with metric_key and metric_value")
	}
	// encoding/json would replace the invalid bytes, and so merge different names.
	if !utf8.Valid(message) {
		return metric, notJSON.errorf("the text is not UTF-8")
	}
	p := newParser(message)
	p.readToken()
	knownFields := map[string]json.Token{}
	f := p.readFields(func(name string, first json.Token) *messageError {
		field := strings.ToLower(separatorRemover.Replace(name))
		if field != keyField && field != valueField && field != timeField {
			return p.readAttribute(name, first, point.Attributes())
		}
		if _, seen := knownFields[field]; seen {
			return badShape.errorf("%.40q is given twice", name)
		}
		knownFields[field] = first
		return p.readValue(first, pcommon.NewValueEmpty(), 1)
	})
	if f == nil {
		f = flattenAttributes(point.Attributes())
	}
	if f != nil {
		return metric, f
	}

	key, _ := knownFields[keyField].(string)
	switch key = strings.TrimSpace(key); {
	case key == "":
		return metric, badKey.errorf("metric_key must be a string that is not empty")
	case len(key) > maxKeyLength:
		return metric, tooLarge.errorf("metric_key has %d bytes, and the limit is %d", len(key), maxKeyLength)
	}
	metric.SetName(key)
	if f := setValue(point, knownFields[valueField]); f != nil {
		return metric, f
	}
	timestamp, f := parseTime(knownFields[timeField], arrival)
	point.SetTimestamp(pcommon.NewTimestampFromTime(timestamp))
	return metric, f
}

func setValue(point pmetric.NumberDataPoint, token json.Token) *messageError {
	text, ok := formatScalar(token)
	if !ok {
		return badValue.errorf("metric_value must be a number, with or without quotes")
	}
	number, err := parseNumber(text)
	switch {
	case err != nil:
		return badValue.errorf("metric_value %.40q %v", text, err)
	case number.Type() == pcommon.ValueTypeInt:
		point.SetIntValue(number.Int())
	default:
		point.SetDoubleValue(number.Double())
	}
	return nil
}
