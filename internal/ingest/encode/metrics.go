package encode

import (
	"encoding/binary"
	"iter"
	"time"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// Metrics encodes every point that can be stored, each after its series, and
// counts the others. A metric with no type counts as one.
func Metrics(md pmetric.Metrics, p Policy) (batch.Request, Drops) {
	return encodeRequest(md, p, (*encoder).writeMetrics)
}

func (e *encoder) writeMetrics(md pmetric.Metrics) {
	e.isHashing = true
	for _, rm := range md.ResourceMetrics().All() {
		resource, rejection := e.writeResource(rm.Resource(), rm.SchemaUrl())
		resource = e.combineHashes(xxhash.Sum64String(e.owner.Tenant), resource)
		pointsCutoff := e.retentionCutoff
		e.writeOwner(schema.SeriesOwnerPart, e.owner.SeriesDays())
		rollupCutoff := e.retentionCutoff
		for _, sm := range rm.ScopeMetrics().All() {
			scope, cause := e.writeScopeIfAccepted(rejection, sm.Scope(), sm.SchemaUrl())
			scope = e.combineHashes(resource, scope)
			for _, m := range sm.Metrics().All() {
				// A gauge or sum that is past its retention may still be within the rollup's.
				e.retentionCutoff = pointsCutoff
				if m.Type() == pmetric.MetricTypeGauge || m.Type() == pmetric.MetricTypeSum {
					e.retentionCutoff = rollupCutoff
				}
				e.writeMetric(m, sm.Scope().Name(), scope, cause)
			}
		}
	}
}

// SeriesDays returns the retention of a series: the longer of its points' and its rollup's.
func (o Owner) SeriesDays() uint16 {
	if o.RetentionDays == 0 {
		return 0
	}
	return max(o.RetentionDays, o.RollupDays)
}

// metricContext has the values that all points of one metric share.
type metricContext struct {
	name      string
	hash      uint64
	rejection Cause
}

func (e *encoder) writeMetric(m pmetric.Metric, scopeName string, scope uint64, rejection Cause) {
	shared := metricContext{name: m.Name(), rejection: rejection}
	if rejection == accepted {
		shared.hash, shared.rejection = e.writeMetricDescription(m, scopeName)
		shared.hash = e.combineHashes(scope, shared.hash)
	}
	switch m.Type() {
	case pmetric.MetricTypeGauge:
		writePoints(e, shared, schema.PointPart, m.Gauge().DataPoints().All(), (*encoder).writeNumber)
	case pmetric.MetricTypeSum:
		writePoints(e, shared, schema.PointPart, m.Sum().DataPoints().All(), (*encoder).writeNumber)
	case pmetric.MetricTypeHistogram:
		writePoints(e, shared, schema.HistogramPart, m.Histogram().DataPoints().All(), (*encoder).writeHistogram)
	case pmetric.MetricTypeExponentialHistogram:
		writePoints(e, shared, schema.ExponentialHistogramPart, m.ExponentialHistogram().DataPoints().All(), (*encoder).writeExponentialHistogram)
	case pmetric.MetricTypeSummary:
		writePoints(e, shared, schema.SummaryPart, m.Summary().DataPoints().All(), (*encoder).writeSummary)
	default:
		e.countItem(NoType, m.Name())
	}
}

func (e *encoder) writeMetricDescription(m pmetric.Metric, scopeName string) (hash uint64, _ Cause) {
	var (
		temporality pmetric.AggregationTemporality
		monotonic   bool
	)
	switch m.Type() {
	case pmetric.MetricTypeSum:
		temporality, monotonic = m.Sum().AggregationTemporality(), m.Sum().IsMonotonic()
	case pmetric.MetricTypeHistogram:
		temporality = m.Histogram().AggregationTemporality()
	case pmetric.MetricTypeExponentialHistogram:
		temporality = m.ExponentialHistogram().AggregationTemporality()
	}
	start := e.openEntry(schema.MetricNamePart)
	name := len(e.out)
	e.out.Text(m.Name())
	nameEnd := len(e.out)
	if cause := e.closeShared(schema.MetricNamePart, start); cause != accepted {
		return 0, cause
	}
	start = e.openEntry(schema.MetricPart)
	fields := len(e.out)
	e.out.Byte(byte(m.Type()))
	e.out.Text(m.Unit())
	e.out.Text(m.Description())
	e.out.Int32(int32(temporality))
	e.out.Bool(monotonic)
	fieldsEnd := len(e.out)
	sum := e.writeJSONAttributes(m.Metadata())
	e.out.Bool(e.RecordMeta(scopeName, m.Name()))
	return e.hashPart(sum, e.out[name:nameEnd], e.out[fields:fieldsEnd]), e.closeShared(schema.MetricPart, start)
}

type dataPoint interface {
	Attributes() pcommon.Map
	Timestamp() pcommon.Timestamp
	StartTimestamp() pcommon.Timestamp
	Flags() pmetric.DataPointFlags
}

func writePoints[P dataPoint](e *encoder, m metricContext, part schema.Part, all iter.Seq2[int, P], values func(*encoder, P)) {
	for _, p := range all {
		cause := m.rejection
		if cause == accepted {
			cause = writePoint(e, m.hash, part, p, values)
		}
		e.countItem(cause, m.name)
	}
}

func writePoint[P dataPoint](e *encoder, metric uint64, part schema.Part, p P, values func(*encoder, P)) Cause {
	timestamp := p.Timestamp()
	if e.isExpired(timestamp) {
		return Expired
	}
	series := e.openEntry(schema.SeriesPart)
	e.out.Uint32(uint32(clampTimestamp(timestamp) / pcommon.Timestamp(24*time.Hour)))
	idOffset := len(e.out)
	e.out.Uint64(0)
	id := e.combineHashes(metric, e.writeTypedAttributes(p.Attributes()))
	binary.LittleEndian.PutUint64(e.out[idOffset:], id)
	if cause := e.closeEntry(series, MaxRecordSize); cause != accepted {
		return cause
	}

	start := e.openEntry(part)
	e.writeTime(timestamp)
	e.out.Uint64(id)
	e.writeTime(p.StartTimestamp())
	e.out.Uint32(uint32(p.Flags()))
	values(e, p)
	e.out.Bytes(e.times.list)
	cause := e.closeEntry(start, MaxRecordSize)
	if cause != accepted {
		e.out = e.out[:series]
	}
	return cause
}
