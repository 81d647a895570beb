package otlptest

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

var metricTypes = []pmetric.MetricType{
	pmetric.MetricTypeGauge, pmetric.MetricTypeSum, pmetric.MetricTypeHistogram,
	pmetric.MetricTypeExponentialHistogram, pmetric.MetricTypeSummary,
}

func (f filler) fillMetric(metric pmetric.Metric, kind pmetric.MetricType) {
	metric.SetName(f.nextString())
	metric.SetDescription(f.nextString())
	metric.SetUnit(f.nextString())
	f.fillAttributes(metric.Metadata())
	temporality := pmetric.AggregationTemporality(f.nextEnum(int32(pmetric.AggregationTemporalityCumulative)))
	previousAttributes := pcommon.NewMap()
	switch kind {
	case pmetric.MetricTypeGauge:
		f.fillNumberPoints(metric.SetEmptyGauge().DataPoints(), previousAttributes)
	case pmetric.MetricTypeSum:
		sum := metric.SetEmptySum()
		sum.SetAggregationTemporality(temporality)
		sum.SetIsMonotonic(f.isPresent())
		f.fillNumberPoints(sum.DataPoints(), previousAttributes)
	case pmetric.MetricTypeHistogram:
		metric.SetEmptyHistogram().SetAggregationTemporality(temporality)
		for range f.nextVariants(1) {
			f.fillHistogramPoint(metric.Histogram().DataPoints().AppendEmpty(), previousAttributes)
		}
	case pmetric.MetricTypeExponentialHistogram:
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
		for range f.nextVariants(1) {
			f.fillExponentialPoint(metric.ExponentialHistogram().DataPoints().AppendEmpty(), previousAttributes)
		}
	case pmetric.MetricTypeSummary:
		points := metric.SetEmptySummary().DataPoints()
		for range f.nextVariants(1) {
			f.fillSummaryPoint(points.AppendEmpty(), previousAttributes)
		}
	case pmetric.MetricTypeEmpty:
	}
}

type dataPoint interface {
	Attributes() pcommon.Map
	SetStartTimestamp(timestamp pcommon.Timestamp)
	SetTimestamp(timestamp pcommon.Timestamp)
	SetFlags(flags pmetric.DataPointFlags)
}

// fillDataPoint fills the fields common to all point types. It may reuse previousAttributes, so that
// a series can have several points.
func (f filler) fillDataPoint(p dataPoint, previousAttributes pcommon.Map) {
	p.SetStartTimestamp(f.nextTimestamp())
	p.SetTimestamp(f.nextTimestamp())
	p.SetFlags(pmetric.DataPointFlags(f.nextUint32()))
	if !f.shouldRepeat() {
		f.fillAttributes(previousAttributes)
	}
	previousAttributes.CopyTo(p.Attributes())
}

type numberSetter interface {
	SetIntValue(value int64)
	SetDoubleValue(value float64)
}

const numberVariants = 2

func (f filler) fillNumber(n numberSetter, variant int) {
	switch {
	case !f.isPresent():
	case variant == 0:
		n.SetIntValue(f.nextInt64())
	default:
		n.SetDoubleValue(f.nextFloat64())
	}
}

func (f filler) fillNumberPoints(points pmetric.NumberDataPointSlice, previousAttributes pcommon.Map) {
	for _, variant := range f.nextVariants(numberVariants) {
		p := points.AppendEmpty()
		f.fillDataPoint(p, previousAttributes)
		f.fillNumber(p, variant)
		f.fillExemplars(p.Exemplars())
	}
}

func (f filler) fillExemplars(exemplars pmetric.ExemplarSlice) {
	for _, variant := range f.nextVariants(numberVariants) {
		exemplar := exemplars.AppendEmpty()
		exemplar.SetTimestamp(f.nextTimestamp())
		exemplar.SetTraceID(f.nextTraceID())
		exemplar.SetSpanID(f.nextSpanID())
		f.fillNumber(exemplar, variant)
		f.fillAttributes(exemplar.FilteredAttributes())
	}
}

type distributionPoint interface {
	dataPoint
	SetCount(count uint64)
	SetSum(sum float64)
	SetMin(minimum float64)
	SetMax(maximum float64)
	Exemplars() pmetric.ExemplarSlice
}

func (f filler) fillDistribution(p distributionPoint, previousAttributes pcommon.Map) {
	f.fillDataPoint(p, previousAttributes)
	p.SetCount(f.nextUint64())
	for _, set := range []func(float64){p.SetSum, p.SetMin, p.SetMax} {
		if f.isPresent() {
			set(f.nextFloat64())
		}
	}
	f.fillExemplars(p.Exemplars())
}

func (f filler) fillHistogramPoint(p pmetric.HistogramDataPoint, previousAttributes pcommon.Map) {
	f.fillDistribution(p, previousAttributes)
	p.BucketCounts().FromRaw(generateSlice(f, f.nextUint64))
	p.ExplicitBounds().FromRaw(generateSlice(f, f.nextFloat64))
}

func (f filler) fillExponentialPoint(p pmetric.ExponentialHistogramDataPoint, previousAttributes pcommon.Map) {
	f.fillDistribution(p, previousAttributes)
	p.SetScale(f.nextInt32())
	p.SetZeroCount(f.nextUint64())
	p.SetZeroThreshold(f.nextFloat64())
	for _, buckets := range []pmetric.ExponentialHistogramDataPointBuckets{p.Positive(), p.Negative()} {
		buckets.SetOffset(f.nextInt32())
		buckets.BucketCounts().FromRaw(generateSlice(f, f.nextUint64))
	}
}

func (f filler) fillSummaryPoint(p pmetric.SummaryDataPoint, previousAttributes pcommon.Map) {
	f.fillDataPoint(p, previousAttributes)
	p.SetCount(f.nextUint64())
	p.SetSum(f.nextFloat64())
	for range f.nextVariants(1) {
		quantile := p.QuantileValues().AppendEmpty()
		quantile.SetQuantile(f.nextFloat64())
		quantile.SetValue(f.nextFloat64())
	}
}
