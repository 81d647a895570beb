package encode

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/column"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

func newPolicy(owner Owner) Policy {
	return Policy{
		Owner:      func(pcommon.Resource) (Owner, bool) { return owner, true },
		RecordMeta: func(string, string) bool { return true },
		Now:        time.Unix(0, 0),
	}
}

// series is a sum with one point, with references to its parts.
type series struct {
	owner    Owner
	resource pmetric.ResourceMetrics
	scope    pmetric.ScopeMetrics
	metric   pmetric.Metric
	point    pmetric.NumberDataPoint
}

func computeSeriesID(t *testing.T, change func(*series)) uint64 {
	md := pmetric.NewMetrics()
	s := series{resource: md.ResourceMetrics().AppendEmpty()}
	s.resource.Resource().Attributes().PutStr("service.name", "cart")
	s.scope = s.resource.ScopeMetrics().AppendEmpty()
	s.scope.Scope().SetName("lib")
	s.metric = s.scope.Metrics().AppendEmpty()
	s.metric.SetName("requests")
	s.point = s.metric.SetEmptySum().DataPoints().AppendEmpty()
	s.point.Attributes().PutInt("a", 0)
	s.point.Attributes().PutBool("b", true)
	s.point.Attributes().PutEmptySlice("c").AppendEmpty().SetDouble(1.5)
	s.point.Attributes().PutDouble("d", 2)
	change(&s)
	b, _ := Metrics(md, newPolicy(s.owner))
	require.Equal(t, 1, b.ItemCount)
	row := rowbinary.NewCursor(batch.Batch{b}.ItemBlocks()[0].Rows[0].Own)
	row.Uint64()
	return row.Uint64()
}

func TestSeriesID(t *testing.T) {
	const pinned = uint64(0xb992f0e36cb0d264) // stored rows join on it
	for name, change := range map[string]func(*series){
		"nothing":   func(*series) {},
		"day":       func(s *series) { s.point.SetTimestamp(1 << 60) },
		"value":     func(s *series) { s.point.SetIntValue(3) },
		"retention": func(s *series) { s.owner.RetentionDays, s.owner.RollupDays = 7, 9 },
		"order":     func(s *series) { s.point.Attributes().Remove("a"); s.point.Attributes().PutInt("a", 0) },
	} {
		assert.Equal(t, pinned, computeSeriesID(t, change), name)
	}
	namesByID := map[uint64]string{pinned: "nothing"}
	for name, change := range map[string]func(*series){
		"tenant":           func(s *series) { s.owner.Tenant = "acme" },
		"double":           func(s *series) { s.point.Attributes().PutDouble("a", 0) },
		"string":           func(s *series) { s.point.Attributes().PutStr("a", "0") },
		"point tag":        func(s *series) { s.point.Attributes().PutStr("x", "y") },
		"resource tag":     func(s *series) { s.resource.Resource().Attributes().PutStr("x", "y") },
		"scope tag":        func(s *series) { s.scope.Scope().Attributes().PutStr("x", "y") },
		"metadata":         func(s *series) { s.metric.Metadata().PutStr("x", "y") },
		"resource schema":  func(s *series) { s.resource.SetSchemaUrl("x") },
		"resource dropped": func(s *series) { s.resource.Resource().SetDroppedAttributesCount(1) },
		"scope schema":     func(s *series) { s.scope.SetSchemaUrl("x") },
		"scope version":    func(s *series) { s.scope.Scope().SetVersion("x") },
		"name":             func(s *series) { s.metric.SetName("x") },
		"unit":             func(s *series) { s.metric.SetUnit("x") },
		"description":      func(s *series) { s.metric.SetDescription("x") },
		"monotonic":        func(s *series) { s.metric.Sum().SetIsMonotonic(true) },
		"temporality":      func(s *series) { s.metric.Sum().SetAggregationTemporality(1) },
	} {
		id := computeSeriesID(t, change)
		assert.Empty(t, namesByID[id], name)
		namesByID[id] = name
	}
}

// A block allocates for each of its columns, so the test compares two sizes.
func TestNoAllocationForEachRow(t *testing.T) {
	const items = 10_000
	allocations := func(items int) map[string]float64 {
		shop := workload.New(1, workload.Options{})
		td, md, ld, p := shop.Traces(items), shop.Metrics(items), shop.Logs(items), newPolicy(Owner{})
		counts := map[string]float64{}
		for name, rows := range map[string]func() (batch.Request, Drops){
			"traces":  func() (batch.Request, Drops) { return Traces(td, p) },
			"metrics": func() (batch.Request, Drops) { return Metrics(md, p) },
			"logs":    func() (batch.Request, Drops) { return Logs(ld, p) },
		} {
			counts[name] = testing.AllocsPerRun(5, func() {
				request, _ := rows()
				b := batch.Batch{request}
				for _, block := range append(b.SeriesBlocks(func(batch.SeriesKey) bool { return false }), b.ItemBlocks()...) {
					column.Build(block)
				}
			})
		}
		return counts
	}
	smallCounts := allocations(items)
	for name, largeCount := range allocations(2 * items) {
		assert.Less(t, largeCount-smallCounts[name], float64(items/100), name)
	}
}
