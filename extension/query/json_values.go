package query

import (
	"bytes"
	"encoding/json"
	"math"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// jsonTime marshals as RFC 3339 in UTC, with fractional seconds only if they are nonzero.
type jsonTime pcommon.Timestamp

func (t jsonTime) MarshalText() ([]byte, error) {
	// Timestamp.AsTime overflows int64 after the year 2262.
	return time.Unix(int64(t/1e9), int64(t%1e9)).UTC().AppendFormat(nil, time.RFC3339Nano), nil
}

// jsonDouble always marshals with a fraction or an exponent, which distinguishes 1.0
// from the integer 1. NaN and infinities marshal as strings, as in OTLP/JSON.
type jsonDouble float64

func (d jsonDouble) MarshalJSON() ([]byte, error) {
	switch f := float64(d); {
	case math.IsNaN(f):
		return []byte(`"NaN"`), nil
	case math.IsInf(f, 1):
		return []byte(`"Infinity"`), nil
	case math.IsInf(f, -1):
		return []byte(`"-Infinity"`), nil
	}
	encoded, err := json.Marshal(float64(d))
	if !bytes.ContainsAny(encoded, ".e") {
		encoded = append(encoded, ".0"...)
	}
	return encoded, err
}

// toJSONValue converts v to the equivalent type for encoding/json. Bytes marshal as base64.
func toJSONValue(v pcommon.Value) any {
	switch v.Type() {
	case pcommon.ValueTypeDouble:
		return jsonDouble(v.Double())
	case pcommon.ValueTypeMap:
		return toJSONObject(v.Map())
	case pcommon.ValueTypeSlice:
		items := make([]any, v.Slice().Len())
		for i, item := range v.Slice().All() {
			items[i] = toJSONValue(item)
		}
		return items
	}
	return v.AsRaw()
}

// toJSONObject converts m to a map. For a duplicate key it uses the first value, as attribute filters do.
func toJSONObject(m pcommon.Map) map[string]any {
	members := make(map[string]any, m.Len())
	for key, v := range m.All() {
		if _, seen := members[key]; !seen {
			members[key] = toJSONValue(v)
		}
	}
	return members
}

func toJSONInteger(n int64) json.Number { return json.Number(strconv.FormatInt(n, 10)) }

func getServiceName(r pcommon.Resource) string {
	if name, ok := r.Attributes().Get("service.name"); ok {
		return name.AsString()
	}
	return ""
}
