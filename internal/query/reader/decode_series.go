package reader

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/schema"
)

// decodeSeriesWithPoints fills m from a row of schema.Series and the row parts of its points.
func decodeSeriesWithPoints(seriesRow *encodedRow, pointParts []string, m pmetric.Metric) error {
	attributes := pcommon.NewMap()
	err := decodeSeries(seriesRow, m, attributes)
	for i := 0; i < len(pointParts) && err == nil; i++ {
		err = decodePart(pointParts[i], func(d *decoder) { attributes.CopyTo(d.readPoint(m)) })
	}
	return err
}

// decodeSeries reads a row of schema.Series into a metric without points, and the attributes of those points.
func decodeSeries(row *encodedRow, m pmetric.Metric, attributes pcommon.Map) error {
	return decodePart(row.sharedParts[schema.MetricNamePart]+row.sharedParts[schema.MetricPart]+row.rowPart, func(d *decoder) {
		d.readMetric(m)
		d.Int32()  // day
		d.Uint64() // series_id
		d.readTypedAttributes(attributes)
	})
}

func (d *decoder) readMetric(m pmetric.Metric) {
	m.SetName(d.Text())
	metricType := pmetric.MetricType(d.Byte())
	m.SetUnit(d.Text())
	m.SetDescription(d.Text())
	temporality, isMonotonic := pmetric.AggregationTemporality(d.Int32()), d.Bool()
	d.readJSONAttributes(m.Metadata())
	d.Bool() // record_meta
	switch metricType {
	case pmetric.MetricTypeSum:
		m.SetEmptySum().SetAggregationTemporality(temporality)
		m.Sum().SetIsMonotonic(isMonotonic)
	case pmetric.MetricTypeHistogram:
		m.SetEmptyHistogram().SetAggregationTemporality(temporality)
	case pmetric.MetricTypeExponentialHistogram:
		m.SetEmptyExponentialHistogram().SetAggregationTemporality(temporality)
	case pmetric.MetricTypeSummary:
		m.SetEmptySummary()
	default:
		m.SetEmptyGauge()
	}
}
