package query

import (
	"encoding/json"
	"math"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/reader"
)

type metricItem struct {
	Key string `json:"metric_key"`
	// Value is a json.Number, a jsonDouble or nil.
	Value      any             `json:"metric_value"`
	UpdateTime jsonTime        `json:"update_time"`
	Tags       json.RawMessage `json:"tags"`

	Count     *uint64     `json:"count,omitempty"`
	Sum       *jsonDouble `json:"sum,omitempty"`
	Min       *jsonDouble `json:"min,omitempty"`
	Max       *jsonDouble `json:"max,omitempty"`
	Buckets   []bucket    `json:"buckets,omitzero"`
	Quantiles []quantile  `json:"quantiles,omitzero"`
	Exemplars []exemplar  `json:"exemplars,omitzero"`

	Type        string          `json:"type"`
	Temporality string          `json:"temporality,omitempty"`
	Unit        string          `json:"unit,omitempty"`
	Tenant      string          `json:"tenant,omitempty"`
	Service     string          `json:"service,omitempty"`
	UseCase     string          `json:"use_case,omitempty"`
	Resource    json.RawMessage `json:"resource"`
}

// bucket is a histogram bucket. Count is not cumulative.
type bucket struct {
	Lower jsonDouble `json:"lower"`
	Upper jsonDouble `json:"upper"`
	Count uint64     `json:"count"`
}

type quantile struct {
	Quantile jsonDouble `json:"quantile"`
	Value    jsonDouble `json:"value"`
}

type exemplar struct {
	Time jsonTime `json:"time"`
	// Value is a json.Number, a jsonDouble or nil.
	Value      any             `json:"value"`
	TraceID    string          `json:"trace_id,omitempty"`
	SpanID     string          `json:"span_id,omitempty"`
	Attributes json.RawMessage `json:"attributes"`
}

// bucketBytes is the memory of a bucket, and exemplarBytes is an estimate for an exemplar without attributes.
const bucketBytes, exemplarBytes = 24, 192

var temporalityNames = map[pmetric.AggregationTemporality]string{
	pmetric.AggregationTemporalityDelta: "delta", pmetric.AggregationTemporalityCumulative: "cumulative",
}

// newSeriesItem returns an item with only the fields that all points of the series have in common.
func newSeriesItem(s *reader.Series) metricItem {
	m := s.Metric
	item := metricItem{
		Key: m.Name(), Unit: m.Unit(), Tenant: s.Tenant, Service: getServiceName(s.Resource), UseCase: s.Scope.Name(),
		Tags: marshalAttributes(s.Tags), Resource: marshalAttributes(s.Resource.Attributes()),
	}
	switch m.Type() {
	case pmetric.MetricTypeSum:
		item.Type, item.Temporality = "sum", temporalityNames[m.Sum().AggregationTemporality()]
	case pmetric.MetricTypeHistogram:
		item.Type, item.Temporality = "histogram", temporalityNames[m.Histogram().AggregationTemporality()]
	case pmetric.MetricTypeExponentialHistogram:
		item.Type, item.Temporality = "exponential_histogram", temporalityNames[m.ExponentialHistogram().AggregationTemporality()]
	case pmetric.MetricTypeSummary:
		item.Type = "summary"
	default:
		item.Type = "gauge"
	}
	return item
}

func marshalAttributes(m pcommon.Map) json.RawMessage {
	encoded, _ := json.Marshal(toJSONObject(m)) // every value from toJSONObject can be marshaled
	return encoded
}

// appendPoints appends an item for each point of s, and calls reserveMemory with the size of its arrays.
func appendPoints(items []metricItem, s *reader.Series, reserveMemory func(byteCount int) error) ([]metricItem, error) {
	switch m, template := s.Metric, newSeriesItem(s); m.Type() {
	case pmetric.MetricTypeSum:
		return appendDataPoints(items, template, m.Sum().DataPoints(), (*metricItem).setNumber, reserveMemory)
	case pmetric.MetricTypeHistogram:
		return appendDataPoints(items, template, m.Histogram().DataPoints(), (*metricItem).setHistogram, reserveMemory)
	case pmetric.MetricTypeExponentialHistogram:
		return appendDataPoints(items, template, m.ExponentialHistogram().DataPoints(), (*metricItem).setExponentialHistogram, reserveMemory)
	case pmetric.MetricTypeSummary:
		return appendDataPoints(items, template, m.Summary().DataPoints(), (*metricItem).setSummary, reserveMemory)
	default:
		return appendDataPoints(items, template, m.Gauge().DataPoints(), (*metricItem).setNumber, reserveMemory)
	}
}

type point interface {
	Timestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

type pointSlice[P point] interface {
	Len() int
	At(int) P
}

func appendDataPoints[P point](items []metricItem, template metricItem, points pointSlice[P], setValue func(*metricItem, P), reserveMemory func(int) error) ([]metricItem, error) {
	for i := range points.Len() {
		p, item := points.At(i), template
		item.UpdateTime = jsonTime(p.Timestamp())
		if !p.Flags().NoRecordedValue() {
			setValue(&item, p)
		}
		if err := reserveMemory(cap(item.Buckets)*bucketBytes + len(item.Exemplars)*exemplarBytes); err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	return items, nil
}

func (item *metricItem) setNumber(p pmetric.NumberDataPoint) {
	switch p.ValueType() {
	case pmetric.NumberDataPointValueTypeInt:
		item.Value = toJSONInteger(p.IntValue())
	case pmetric.NumberDataPointValueTypeDouble:
		item.Value = jsonDouble(p.DoubleValue())
	}
	item.setExemplars(p.Exemplars())
}

func (item *metricItem) setExemplars(exemplars pmetric.ExemplarSlice) {
	for _, e := range exemplars.All() {
		converted := exemplar{Time: jsonTime(e.Timestamp()), TraceID: e.TraceID().String(), SpanID: e.SpanID().String(), Attributes: marshalAttributes(e.FilteredAttributes())}
		switch e.ValueType() {
		case pmetric.ExemplarValueTypeInt:
			converted.Value = toJSONInteger(e.IntValue())
		case pmetric.ExemplarValueTypeDouble:
			converted.Value = jsonDouble(e.DoubleValue())
		}
		item.Exemplars = append(item.Exemplars, converted)
	}
}

type histogramPoint interface {
	Count() uint64
	HasSum() bool
	Sum() float64
	HasMin() bool
	Min() float64
	HasMax() bool
	Max() float64
	Exemplars() pmetric.ExemplarSlice
}

func (item *metricItem) setHistogramStats(p histogramPoint) {
	toOptional := func(isSet bool, f float64) *jsonDouble {
		if isSet {
			return new(jsonDouble(f))
		}
		return nil
	}
	item.Count, item.Buckets = new(p.Count()), []bucket{}
	item.Sum, item.Min, item.Max = toOptional(p.HasSum(), p.Sum()), toOptional(p.HasMin(), p.Min()), toOptional(p.HasMax(), p.Max())
	item.setExemplars(p.Exemplars())
}

func (item *metricItem) setHistogram(p pmetric.HistogramDataPoint) {
	item.setHistogramStats(p)
	lower := math.Inf(-1)
	for i, count := range p.BucketCounts().All() {
		upper := math.Inf(1)
		if i < p.ExplicitBounds().Len() {
			upper = p.ExplicitBounds().At(i)
		}
		item.Buckets, lower = append(item.Buckets, bucket{jsonDouble(lower), jsonDouble(upper), count}), upper
	}
}

func (item *metricItem) setExponentialHistogram(p pmetric.ExponentialHistogramDataPoint) {
	item.setHistogramStats(p)
	computeBound := func(buckets pmetric.ExponentialHistogramDataPointBuckets, i int) jsonDouble {
		return jsonDouble(math.Exp2(math.Ldexp(float64(int(buckets.Offset())+i), -int(p.Scale()))))
	}
	negative, positive := p.Negative(), p.Positive()
	item.Buckets = make([]bucket, 0, negative.BucketCounts().Len()+1+positive.BucketCounts().Len())
	for i := negative.BucketCounts().Len() - 1; i >= 0; i-- {
		item.Buckets = append(item.Buckets, bucket{-computeBound(negative, i+1), -computeBound(negative, i), negative.BucketCounts().At(i)})
	}
	if p.ZeroCount() > 0 {
		item.Buckets = append(item.Buckets, bucket{0 - jsonDouble(p.ZeroThreshold()), jsonDouble(p.ZeroThreshold()), p.ZeroCount()})
	}
	for i, count := range positive.BucketCounts().All() {
		item.Buckets = append(item.Buckets, bucket{computeBound(positive, i), computeBound(positive, i+1), count})
	}
}

func (item *metricItem) setSummary(p pmetric.SummaryDataPoint) {
	item.Count, item.Sum, item.Quantiles = new(p.Count()), new(jsonDouble(p.Sum())), []quantile{}
	for _, q := range p.QuantileValues().All() {
		item.Quantiles = append(item.Quantiles, quantile{jsonDouble(q.Quantile()), jsonDouble(q.Value())})
	}
}
