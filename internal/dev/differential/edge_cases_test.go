package differential

import (
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

var edgeCaseDoubles = []float64{
	0, math.Copysign(0, -1), 1, 0.1, 1e-6, 1e-7, -1.5e-10, 1e20, 1e21, -1.5e300, 1 << 53, 1 << 60, 1 << 63, 123456789012345678,
	math.MaxFloat64, math.SmallestNonzeroFloat64, math.Inf(1), math.Inf(-1), math.NaN(),
}

func putEdgeCaseAttributes(r *rand.Rand, maps ...pcommon.Map) {
	for _, m := range maps {
		for _, key := range []string{"z", "", "é", "service.name", "k8s.pod.name", "A", "a'\"\\\n\xff"} {
			if r.IntN(3) > 0 {
				otlptest.RandomValue(r, m.PutEmpty(key))
			}
		}
		m.PutDouble("edge_case", edgeCaseDoubles[r.IntN(len(edgeCaseDoubles))])
		m.PutDouble("bits", math.Float64frombits(r.Uint64()))
		m.PutDouble("scaled", r.Float64()*math.Pow10(r.IntN(34)-10))
	}
}

// generateEdgeCaseData returns data with edge-case values in every attribute map, missing ids and values,
// and undefined enum values. Its timestamps are in the range that contrib's exporter can store.
func generateEdgeCaseData() otlptest.Data {
	r, now := rand.New(rand.NewPCG(4, 4)), pcommon.NewTimestampFromTime(time.Now())
	td, md, ld := ptrace.NewTraces(), pmetric.NewMetrics(), plog.NewLogs()
	for i := range 300 {
		rs := td.ResourceSpans().AppendEmpty()
		span := rs.ScopeSpans().AppendEmpty().Spans().AppendEmpty()
		span.SetTraceID(pcommon.TraceID{15: byte(i % 7)})
		span.SetStartTimestamp(now + pcommon.Timestamp(i)*1e8)
		span.SetEndTimestamp(now + 1e10)
		span.SetKind(ptrace.SpanKind(i%9 - 1))
		span.Status().SetCode(ptrace.StatusCode(i%5 - 1))
		span.Events().AppendEmpty().SetTimestamp(now)
		span.Links().AppendEmpty()
		putEdgeCaseAttributes(r, rs.Resource().Attributes(), span.Attributes(), span.Events().AppendEmpty().Attributes(), span.Links().AppendEmpty().Attributes())

		rl := ld.ResourceLogs().AppendEmpty()
		sl := rl.ScopeLogs().AppendEmpty()
		record := sl.LogRecords().AppendEmpty()
		record.SetObservedTimestamp(now)
		record.SetSeverityNumber(plog.SeverityNumber(i - 10))
		record.SetFlags(plog.LogRecordFlags(i))
		otlptest.RandomValue(r, record.Body())
		putEdgeCaseAttributes(r, rl.Resource().Attributes(), sl.Scope().Attributes(), record.Attributes())

		rm := md.ResourceMetrics().AppendEmpty()
		sm := rm.ScopeMetrics().AppendEmpty()
		putEdgeCaseAttributes(r, rm.Resource().Attributes(), sm.Scope().Attributes())
		gauge, histogram := sm.Metrics().AppendEmpty(), sm.Metrics().AppendEmpty()
		gauge.SetName(fmt.Sprint("gauge", i%3))
		points := gauge.SetEmptyGauge().DataPoints()
		point := points.AppendEmpty()
		point.SetTimestamp(now)
		point.SetFlags(pmetric.DataPointFlags(i % 2))
		if i%3 > 0 {
			point.SetIntValue(r.Int64())
		}
		putEdgeCaseAttributes(r, point.Attributes(), point.Exemplars().AppendEmpty().FilteredAttributes())
		// The same series has a second row on the previous day.
		earlier := points.AppendEmpty()
		point.CopyTo(earlier)
		earlier.SetTimestamp(now - pcommon.Timestamp(24*time.Hour))
		histogram.SetEmptyHistogram().DataPoints().AppendEmpty().SetTimestamp(now)
	}
	return otlptest.Data{Traces: []ptrace.Traces{td}, Metrics: []pmetric.Metrics{md}, Logs: []plog.Logs{ld}}
}
