package workload

import (
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// Metrics returns the next n data points. Each series reports once per Options.Interval, ordered by pod.
func (g *Generator) Metrics(n int) pmetric.Metrics {
	if g.seriesValues == nil {
		g.seriesValues = make([]float64, g.options.Series)
	}
	request := pmetric.NewMetrics()
	var (
		resource pmetric.ResourceMetrics
		scope    pmetric.ScopeMetrics
		metric   pmetric.Metric
	)
	for i := range n {
		round, series := g.pointCount/g.options.Series, g.pointCount%g.options.Series
		pod, slotIndex := series/len(seriesSlots), series%len(seriesSlots)
		s := seriesSlots[slotIndex]
		newPod := i == 0 || slotIndex == 0
		if newPod {
			resource = request.ResourceMetrics().AppendEmpty()
			resource.SetSchemaUrl(schemaURL)
			g.fillPodResource(g.findCurrentPod(round, pod), resource.Resource())
		}
		if newPod || s.library != seriesSlots[slotIndex-1].library {
			scope = resource.ScopeMetrics().AppendEmpty()
			fillScope(scope.Scope(), s.library)
		}
		if newPod || s.seriesIndex == 0 {
			metric = scope.Metrics().AppendEmpty()
			s.fillMetric(metric)
		}
		p := g.addPoint(metric, s.instrument, &g.seriesValues[series], g.computeReportTime(round, pod))
		s.fillSeriesAttributes(s.seriesIndex, p.Attributes())
		g.applyUniqueValues(p.Attributes())
		g.pointCount++
	}
	return request
}

func (g *Generator) countMetricPods() int {
	return (g.options.Series + len(seriesSlots) - 1) / len(seriesSlots)
}

// findCurrentPod returns the pod that has replaced originalPod by round. It belongs to the same service.
func (g *Generator) findCurrentPod(round, originalPod int) int {
	if g.options.PodLifetime == 0 {
		return originalPod
	}
	generation := (round + originalPod) / g.options.PodLifetime
	return originalPod + generation*g.countMetricPods()*len(services)
}

// computeReportTime distributes the pods evenly over the interval, and adds up to 1 ms of jitter.
func (g *Generator) computeReportTime(round, pod int) time.Time {
	podCount := g.countMetricPods()
	phase := g.options.Interval / time.Duration(podCount) * time.Duration(pod)
	jitter := time.Duration((uint64(round*podCount+pod) * 0x9e3779b97f4a7c15) >> 44)
	return g.options.Start.Add(time.Duration(round)*g.options.Interval + phase + jitter)
}

func (in *instrument) fillMetric(metric pmetric.Metric) {
	metric.SetName(in.name)
	metric.SetUnit(in.unit)
	metric.SetDescription(in.description)
	switch in.kind {
	case sum:
		metric.SetEmptySum().SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		metric.Sum().SetIsMonotonic(true)
	case histogram:
		metric.SetEmptyHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	case exponential:
		metric.SetEmptyExponentialHistogram().SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	case summary:
		metric.SetEmptySummary()
	default:
		metric.SetEmptyGauge()
	}
}

type point interface {
	Attributes() pcommon.Map
	SetStartTimestamp(timestamp pcommon.Timestamp)
	SetTimestamp(timestamp pcommon.Timestamp)
}

// addPoint updates seriesValue and appends a data point to metric.
func (g *Generator) addPoint(metric pmetric.Metric, in *instrument, seriesValue *float64, timestamp time.Time) point {
	var p point
	start := g.options.Start.Add(-g.options.Interval)
	switch in.kind {
	case sum:
		if g.sampleBool(70) {
			*seriesValue += g.r.ExpFloat64() * in.scale
		}
		p = addNumber(metric.Sum().DataPoints(), in, *seriesValue)
	case histogram:
		p, start = g.addHistogram(metric.Histogram().DataPoints(), in, timestamp), timestamp.Add(-g.options.Interval)
	case exponential:
		p, start = g.addExponential(metric.ExponentialHistogram().DataPoints(), in), timestamp.Add(-g.options.Interval)
	case summary:
		p = g.addSummary(metric.Summary().DataPoints(), in, seriesValue)
	default:
		*seriesValue = 0.9**seriesValue + 0.2*g.r.NormFloat64()
		p = addNumber(metric.Gauge().DataPoints(), in, in.scale*math.Exp(*seriesValue))
	}
	p.SetStartTimestamp(pcommon.NewTimestampFromTime(start))
	p.SetTimestamp(pcommon.NewTimestampFromTime(timestamp))
	return p
}

func addNumber(points pmetric.NumberDataPointSlice, in *instrument, value float64) pmetric.NumberDataPoint {
	p := points.AppendEmpty()
	if in.integer {
		p.SetIntValue(int64(value))
	} else {
		p.SetDoubleValue(value)
	}
	return p
}

// generateSamples returns one interval's measurements, sorted, and their sum.
func (g *Generator) generateSamples(in *instrument) (samples []float64, total float64) {
	samples = make([]float64, 1+g.r.IntN(30))
	for i := range samples {
		samples[i] = in.scale * math.Exp(g.r.NormFloat64())
		total += samples[i]
	}
	slices.Sort(samples)
	return samples, total
}

type distribution interface {
	SetCount(count uint64)
	SetSum(sum float64)
	SetMin(minimum float64)
	SetMax(maximum float64)
}

func (g *Generator) fillDistribution(p distribution, in *instrument) []float64 {
	samples, total := g.generateSamples(in)
	p.SetCount(uint64(len(samples)))
	p.SetSum(total)
	p.SetMin(samples[0])
	p.SetMax(samples[len(samples)-1])
	return samples
}

var histogramBounds = []float64{0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10}

func (g *Generator) addHistogram(points pmetric.HistogramDataPointSlice, in *instrument, timestamp time.Time) pmetric.HistogramDataPoint {
	p := points.AppendEmpty()
	counts := make([]uint64, len(histogramBounds)+1)
	for _, sample := range g.fillDistribution(p, in) {
		bucket, _ := slices.BinarySearch(histogramBounds, sample)
		counts[bucket]++
	}
	p.ExplicitBounds().FromRaw(histogramBounds)
	p.BucketCounts().FromRaw(counts)
	if g.sampleBool(20) {
		exemplar := p.Exemplars().AppendEmpty()
		exemplar.SetTimestamp(pcommon.NewTimestampFromTime(timestamp.Add(-time.Duration(g.r.Int64N(int64(g.options.Interval))))))
		exemplar.SetDoubleValue(p.Max())
		exemplar.SetTraceID(g.newTraceID())
		exemplar.SetSpanID(g.newSpanID())
	}
	return p
}

func (g *Generator) addExponential(points pmetric.ExponentialHistogramDataPointSlice, in *instrument) pmetric.ExponentialHistogramDataPoint {
	const scale = 2
	bucket := func(sample float64) int32 { return int32(math.Ceil(math.Log2(sample)*(1<<scale))) - 1 }
	p := points.AppendEmpty()
	samples := g.fillDistribution(p, in)
	offset := bucket(p.Min())
	counts := make([]uint64, bucket(p.Max())-offset+1)
	for _, sample := range samples {
		counts[bucket(sample)-offset]++
	}
	p.SetScale(scale)
	p.Positive().SetOffset(offset)
	p.Positive().BucketCounts().FromRaw(counts)
	return p
}

// addSummary stores the cumulative count in seriesValue.
func (g *Generator) addSummary(points pmetric.SummaryDataPointSlice, in *instrument, seriesValue *float64) pmetric.SummaryDataPoint {
	p := points.AppendEmpty()
	samples, _ := g.generateSamples(in)
	*seriesValue += float64(len(samples))
	p.SetCount(uint64(*seriesValue))
	p.SetSum(*seriesValue * in.scale * math.SqrtE)
	for _, q := range []float64{0.5, 0.9, 0.99} {
		quantile := p.QuantileValues().AppendEmpty()
		quantile.SetQuantile(q)
		quantile.SetValue(samples[int(q*float64(len(samples)))])
	}
	return p
}
