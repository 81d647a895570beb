package query

import (
	"encoding/json/jsontext"
	jsonv2 "encoding/json/v2"
	"fmt"
	"math"
	"strconv"

	promexemplar "github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	prometheus "github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// queryData is the data of a query response. Scalars and strings use the engine's own JSON encoding.
type queryData struct {
	ResultType parser.ValueType `json:"resultType"`
	Result     any              `json:"result"`
}

// encodeArray encodes one element at a time, so that only one converted element is in memory.
func encodeArray[T, Converted any](encoder *jsontext.Encoder, items []T, convert func(T) Converted) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	for _, item := range items {
		if err := jsonv2.MarshalEncode(encoder, convert(item)); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// seriesJSON is an element of a vector, with Value or Histogram, or of a matrix, with Values, Histograms or both.
type seriesJSON struct {
	Metric     labels.Labels       `json:"metric"`
	Value      jsontext.Value      `json:"value,omitzero"`
	Histogram  jsontext.Value      `json:"histogram,omitzero"`
	Values     floatPointsJSON     `json:"values,omitempty"`
	Histograms histogramPointsJSON `json:"histograms,omitempty"`
}

type vectorJSON prometheus.Vector

func (v vectorJSON) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encodeArray(encoder, v, func(sample prometheus.Sample) seriesJSON {
		if sample.H != nil {
			return seriesJSON{Metric: sample.Metric, Histogram: appendHistogramPoint(nil, prometheus.HPoint{T: sample.T, H: sample.H})}
		}
		return seriesJSON{Metric: sample.Metric, Value: appendFloatPoint(nil, prometheus.FPoint{T: sample.T, F: sample.F})}
	})
}

type matrixJSON prometheus.Matrix

func (m matrixJSON) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encodeArray(encoder, m, func(series prometheus.Series) seriesJSON {
		return seriesJSON{Metric: series.Metric, Values: series.Floats, Histograms: series.Histograms}
	})
}

type floatPointsJSON []prometheus.FPoint

func (points floatPointsJSON) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encodePoints(encoder, points, appendFloatPoint)
}

type histogramPointsJSON []prometheus.HPoint

func (points histogramPointsJSON) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encodePoints(encoder, points, appendHistogramPoint)
}

// encodePoints is encodeArray without reflection or an allocation for each point.
func encodePoints[T any](encoder *jsontext.Encoder, points []T, appendPoint func([]byte, T) []byte) error {
	if err := encoder.WriteToken(jsontext.BeginArray); err != nil {
		return err
	}
	var buffer []byte
	for _, point := range points {
		buffer = appendPoint(buffer[:0], point)
		if err := encoder.WriteValue(buffer); err != nil {
			return err
		}
	}
	return encoder.WriteToken(jsontext.EndArray)
}

// appendSeconds appends Unix milliseconds as a number of seconds with zero or three decimals.
func appendSeconds(b []byte, millis int64) []byte {
	if millis%1000 == 0 {
		return strconv.AppendInt(b, millis/1000, 10)
	}
	return strconv.AppendFloat(b, float64(millis)/1000, 'f', 3, 64)
}

// appendSampleValue appends a JSON string, because a JSON number cannot be NaN or infinite.
func appendSampleValue(b []byte, value float64) []byte {
	format := byte('e')
	if magnitude := math.Abs(value); magnitude == 0 || 1e-6 <= magnitude && magnitude < 1e21 {
		format = 'f'
	}
	return append(strconv.AppendFloat(append(b, '"'), value, format, -1, 64), '"')
}

func appendFloatPoint(b []byte, point prometheus.FPoint) []byte {
	b = append(appendSeconds(append(b, '['), point.T), ',')
	return append(appendSampleValue(b, point.F), ']')
}

// appendHistogramPoint omits empty buckets, and the key buckets if all are empty.
func appendHistogramPoint(b []byte, point prometheus.HPoint) []byte {
	b = appendSeconds(append(b, '['), point.T)
	b = appendSampleValue(append(b, `,{"count":`...), point.H.Count)
	b = appendSampleValue(append(b, `,"sum":`...), point.H.Sum)
	separator, suffix := `,"buckets":[`, "}]"
	for buckets := point.H.AllBucketIterator(); buckets.Next(); {
		if bucket := buckets.At(); bucket.Count != 0 {
			b = fmt.Appendf(b, "%s[%d", separator, encodeBoundaryRule(bucket))
			for _, value := range [...]float64{bucket.Lower, bucket.Upper, bucket.Count} {
				b = appendSampleValue(append(b, ','), value)
			}
			b, separator, suffix = append(b, ']'), ",", "]}]"
		}
	}
	return append(b, suffix...)
}

// encodeBoundaryRule returns the API's code for which bounds of a bucket are inclusive.
func encodeBoundaryRule(bucket histogram.Bucket[float64]) int {
	switch {
	case bucket.LowerInclusive && bucket.UpperInclusive:
		return 3
	case bucket.LowerInclusive:
		return 1
	case bucket.UpperInclusive:
		return 0
	default:
		return 2
	}
}

type exemplarJSON struct {
	Labels    labels.Labels  `json:"labels"`
	Value     jsontext.Value `json:"value"`
	Timestamp jsontext.Value `json:"timestamp"`
}

type exemplarsJSON []promexemplar.Exemplar

func (list exemplarsJSON) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return encodeArray(encoder, list, func(e promexemplar.Exemplar) exemplarJSON {
		return exemplarJSON{e.Labels, appendSampleValue(nil, e.Value), appendSeconds(nil, e.Ts)}
	})
}

type seriesExemplarsJSON struct {
	SeriesLabels labels.Labels `json:"seriesLabels"`
	Exemplars    exemplarsJSON `json:"exemplars"`
}
