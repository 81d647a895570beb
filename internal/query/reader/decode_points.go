package reader

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// readPoint appends a point to m. It returns the attributes of the point, which are empty, for the caller to fill.
func (d *decoder) readPoint(m pmetric.Metric) pcommon.Map {
	switch m.Type() {
	case pmetric.MetricTypeSum:
		return readDataPoint(d, m.Sum().DataPoints().AppendEmpty(), d.readNumberPoint)
	case pmetric.MetricTypeHistogram:
		return readDataPoint(d, m.Histogram().DataPoints().AppendEmpty(), d.readHistogramPoint)
	case pmetric.MetricTypeExponentialHistogram:
		return readDataPoint(d, m.ExponentialHistogram().DataPoints().AppendEmpty(), d.readExponentialHistogramPoint)
	case pmetric.MetricTypeSummary:
		return readDataPoint(d, m.Summary().DataPoints().AppendEmpty(), d.readSummaryPoint)
	}
	return readDataPoint(d, m.Gauge().DataPoints().AppendEmpty(), d.readNumberPoint)
}

type dataPoint interface {
	Attributes() pcommon.Map
	SetTimestamp(pcommon.Timestamp)
	SetStartTimestamp(pcommon.Timestamp)
	SetFlags(pmetric.DataPointFlags)
}

// readDataPoint reads the columns that all point tables have, and calls readValues for the others.
func readDataPoint[P dataPoint](d *decoder, p P, readValues func(P)) pcommon.Map {
	d.readTimestamp(p.SetTimestamp)
	d.Uint64() // series_id
	d.readTimestamp(p.SetStartTimestamp)
	p.SetFlags(pmetric.DataPointFlags(d.Uint32()))
	readValues(p)
	d.readExactTimes()
	return p.Attributes()
}

func (d *decoder) readNumberPoint(p pmetric.NumberDataPoint) {
	d.readNumberValue(p.SetIntValue, p.SetDoubleValue)
	d.Uint16() // rollup_days
	d.readExemplars(p.Exemplars())
}

func (d *decoder) readNumberValue(setInt func(int64), setDouble func(float64)) {
	switch valueType, intValue, doubleValue := pmetric.NumberDataPointValueType(d.Byte()), d.Int64(), d.Float64(); valueType {
	case pmetric.NumberDataPointValueTypeInt:
		setInt(intValue)
	case pmetric.NumberDataPointValueTypeDouble:
		setDouble(doubleValue)
	}
}

func (d *decoder) readHistogramPoint(p pmetric.HistogramDataPoint) {
	p.SetCount(d.Uint64())
	d.readNullableFloats(p.SetSum, p.SetMin, p.SetMax)
	d.readBucketCounts(p.BucketCounts())
	for range d.Len() {
		p.ExplicitBounds().Append(d.Float64())
	}
	d.readExemplars(p.Exemplars())
}

func (d *decoder) readExponentialHistogramPoint(p pmetric.ExponentialHistogramDataPoint) {
	p.SetCount(d.Uint64())
	d.readNullableFloats(p.SetSum, p.SetMin, p.SetMax)
	p.SetScale(d.Int32())
	p.SetZeroCount(d.Uint64())
	p.SetZeroThreshold(d.Float64())
	for _, buckets := range []pmetric.ExponentialHistogramDataPointBuckets{p.Positive(), p.Negative()} {
		buckets.SetOffset(d.Int32())
		d.readBucketCounts(buckets.BucketCounts())
	}
	d.readExemplars(p.Exemplars())
}

func (d *decoder) readSummaryPoint(p pmetric.SummaryDataPoint) {
	p.SetCount(d.Uint64())
	p.SetSum(d.Float64())
	for range d.Len() {
		quantile := p.QuantileValues().AppendEmpty()
		quantile.SetQuantile(d.Float64())
		quantile.SetValue(d.Float64())
	}
}

func (d *decoder) readNullableFloats(setters ...func(float64)) {
	for _, set := range setters {
		if !d.Null() {
			set(d.Float64())
		}
	}
}

func (d *decoder) readBucketCounts(dest pcommon.UInt64Slice) {
	for range d.Len() {
		dest.Append(d.Uint64())
	}
}

func (d *decoder) readExemplars(dest pmetric.ExemplarSlice) {
	count := d.Len()
	dest.EnsureCapacity(count) // a reallocation would invalidate d.timestampSetters
	for range count {
		exemplar := dest.AppendEmpty()
		d.readTimestamp(exemplar.SetTimestamp)
		d.readNumberValue(exemplar.SetIntValue, exemplar.SetDoubleValue)
		exemplar.SetTraceID(d.readTraceID())
		exemplar.SetSpanID(d.readSpanID())
		d.readJSONAttributes(exemplar.FilteredAttributes())
	}
}
