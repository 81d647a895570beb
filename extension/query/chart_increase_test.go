package query

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

func TestChartIncreaseAndRate(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	const cumulative, delta = pmetric.AggregationTemporalityCumulative, pmetric.AggregationTemporalityDelta
	// addSum adds a point every 30 s from noon, and returns the last one.
	addSum := func(name string, temporality pmetric.AggregationTemporality, isMonotonic bool, start time.Time, values ...int64) (p pmetric.NumberDataPoint) {
		sum := s.addMetric(name).SetEmptySum()
		sum.SetAggregationTemporality(temporality)
		sum.SetIsMonotonic(isMonotonic)
		for i, value := range values {
			p = sum.DataPoints().AppendEmpty()
			p.SetStartTimestamp(toTimestamp(start))
			p.SetTimestamp(toTimestamp(noon.Add(time.Duration(i) * 30 * time.Second)))
			p.SetIntValue(value)
		}
		return p
	}
	recentStart, oldStart := noon.Add(-time.Minute), noon.Add(-day)
	addSum("new", cumulative, true, recentStart, 6, 60, 120, 216)
	addSum("old", cumulative, true, oldStart, 1<<60, 1<<60+1, 1<<60+3, 1<<60+7)
	addSum("reset", cumulative, true, oldStart, 100, 110, 5, 8)
	addSum("restart", cumulative, true, oldStart, 1, 2, 50).SetStartTimestamp(toTimestamp(noon.Add(40 * time.Second)))
	addSum("double", cumulative, true, oldStart, 1, 2, 0).SetDoubleValue(2.5)
	addSum("updown", cumulative, false, oldStart, 10, 7, 9, 1)
	addSum("delta", delta, true, oldStart, 3, 3, 4, 2)
	for i, count := range []uint64{10, 14, 20} {
		s.addHistogram("histogram", noon.Add(time.Duration(i)*30*time.Second), count)
	}
	a := db.writeFixture(s).startExtension()
	for query, expected := range map[string]string{
		"new&aggregate=increase":                   "60 156",
		"new&aggregate=rate":                       "1.0 2.6",
		"old&aggregate=increase":                   "1 6",
		"old&aggregate=rate":                       "0.016666666666666666 0.1",
		"reset&aggregate=increase":                 "10 8",
		"restart&aggregate=increase":               "1 50",
		"double&aggregate=increase":                "1 0.5",
		"updown&aggregate=increase":                "-3 -6",
		"delta&aggregate=increase":                 "6 6",
		"histogram&aggregate=increase&field=count": "4 6",

		"new&aggregate=increase&service=shop&" + formatTimeFrom(noon.Add(time.Minute)): "156",
	} {
		assert.Equal(t, expected, strings.Join(a.listFields("metric_value", "metrics", strings.Split("step=1m&metric_type="+query, "&")...), " "), query)
	}
}
