package encode

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

func (e *encoder) writeNumber(p pmetric.NumberDataPoint) {
	e.out.Byte(byte(p.ValueType()))
	e.out.Int64(p.IntValue())
	e.out.Float64(p.DoubleValue())
	e.out.Uint16(e.owner.RollupDays)
	e.writeExemplars(p.Exemplars())
}

func (e *encoder) writeHistogram(p pmetric.HistogramDataPoint) {
	writeDistribution(e, p)
	e.writeCounts(p.BucketCounts())
	e.out.Len(p.ExplicitBounds().Len())
	for _, bound := range p.ExplicitBounds().All() {
		e.out.Float64(bound)
	}
	e.writeExemplars(p.Exemplars())
}

func (e *encoder) writeExponentialHistogram(p pmetric.ExponentialHistogramDataPoint) {
	writeDistribution(e, p)
	e.out.Int32(p.Scale())
	e.out.Uint64(p.ZeroCount())
	e.out.Float64(p.ZeroThreshold())
	for _, side := range [...]pmetric.ExponentialHistogramDataPointBuckets{p.Positive(), p.Negative()} {
		e.out.Int32(side.Offset())
		e.writeCounts(side.BucketCounts())
	}
	e.writeExemplars(p.Exemplars())
}

func (e *encoder) writeSummary(p pmetric.SummaryDataPoint) {
	e.out.Uint64(p.Count())
	e.out.Float64(p.Sum())
	e.out.Len(p.QuantileValues().Len())
	for _, q := range p.QuantileValues().All() {
		e.out.Float64(q.Quantile())
		e.out.Float64(q.Value())
	}
}

type distributionPoint interface {
	Count() uint64
	Sum() float64
	HasSum() bool
	Min() float64
	HasMin() bool
	Max() float64
	HasMax() bool
}

func writeDistribution[P distributionPoint](e *encoder, p P) {
	e.out.Uint64(p.Count())
	e.out.NullableFloat64(p.Sum(), p.HasSum())
	e.out.NullableFloat64(p.Min(), p.HasMin())
	e.out.NullableFloat64(p.Max(), p.HasMax())
}

func (e *encoder) writeCounts(writeCounts pcommon.UInt64Slice) {
	e.out.Len(writeCounts.Len())
	for _, n := range writeCounts.All() {
		e.out.Uint64(n)
	}
}

func (e *encoder) writeExemplars(all pmetric.ExemplarSlice) {
	e.out.Len(all.Len())
	for _, x := range all.All() {
		e.writeTime(x.Timestamp())
		e.out.Byte(byte(x.ValueType()))
		e.out.Int64(x.IntValue())
		e.out.Float64(x.DoubleValue())
		e.writeIDs(x.TraceID(), x.SpanID())
		e.writeJSONAttributes(x.FilteredAttributes())
	}
}
