// Package workload generates synthetic telemetry for an online store that runs on Kubernetes.
package workload

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Options configures a Generator. The zero value is a small workload that starts at the current time.
type Options struct {
	// Start is the time of the first item of each signal. The default is now.
	Start time.Time
	// Rate is the number of spans, and of log records, per second of simulated time. The default is 5,000.
	Rate int
	// Series is the number of metric series. The default is 2,000.
	Series int
	// Interval is the time between two points of a series. The default is 10 s.
	Interval time.Duration
	// UniqueValues appends a random suffix to each string attribute of each span, data point and log
	// record, so that no value repeats and every data point is a separate series.
	UniqueValues bool
	// ResourceAttributeCount pads each resource with Kubernetes labels to at least this many attributes.
	// Without padding a resource has 14 to 17.
	ResourceAttributeCount int
	// PodLifetime is the number of intervals after which a pod that sends metrics is replaced, with all its
	// series. The pods are replaced in turn. 0 is unlimited.
	PodLifetime int
}

// Generator produces a sequence of requests, determined by the seed, the options and the calls made.
// It is not safe for concurrent use.
type Generator struct {
	seed    uint64
	options Options
	r       *rand.Rand
	// pods caches the resources of the pods that send spans and logs.
	pods map[int]pcommon.Resource
	// The number of items generated so far determines each signal's simulated time.
	spanCount, pointCount, recordCount int
	// seriesValues holds the last value of each series.
	seriesValues []float64
}

// New returns a generator.
func New(seed uint64, options Options) *Generator {
	if options.Start.IsZero() {
		options.Start = time.Now()
	}
	if options.Rate <= 0 {
		options.Rate = 5000
	}
	if options.Series <= 0 {
		options.Series = 2000
	}
	if options.Interval <= 0 {
		options.Interval = 10 * time.Second
	}
	return &Generator{seed: seed, options: options, r: rand.New(rand.NewPCG(seed, 0)), pods: map[int]pcommon.Resource{}}
}

// sampleTimestamp returns the timestamp of the span or log record at itemIndex, with random jitter.
func (g *Generator) sampleTimestamp(itemIndex int) time.Time {
	step := time.Second / time.Duration(g.options.Rate)
	return g.options.Start.Add(time.Duration(itemIndex)*step + time.Duration(g.r.Int64N(int64(step)+1)))
}

func (g *Generator) sampleBool(percent float64) bool { return g.r.Float64()*100 < percent }

// sampleSkewed returns a random number in [0, n), strongly skewed toward 0.
func (g *Generator) sampleSkewed(n int) int {
	x := g.r.Float64()
	return int(x * x * x * float64(n))
}

// chooseSkewed returns a random element of values, skewed toward the first.
func chooseSkewed[T any](g *Generator, values []T) T { return values[g.sampleSkewed(len(values))] }

func (g *Generator) newTraceID() pcommon.TraceID { return pcommon.TraceID(generateBytes(g.r, 16)) }
func (g *Generator) newSpanID() pcommon.SpanID   { return pcommon.SpanID(generateBytes(g.r, 8)) }

func generateBytes(r *rand.Rand, n int) []byte {
	var b []byte
	for len(b) < n {
		b = binary.LittleEndian.AppendUint64(b, r.Uint64())
	}
	return b[:n]
}

func generateHex(r *rand.Rand, byteCount int) string {
	return hex.EncodeToString(generateBytes(r, byteCount))
}

func generateUUID(r *rand.Rand) string {
	h := generateHex(r, 16)
	return h[:8] + "-" + h[8:12] + "-" + h[12:16] + "-" + h[16:20] + "-" + h[20:]
}

// applyUniqueValues appends a random suffix to each string attribute if Options.UniqueValues is set.
func (g *Generator) applyUniqueValues(attributes pcommon.Map) {
	if !g.options.UniqueValues {
		return
	}
	for _, value := range attributes.All() {
		if value.Type() == pcommon.ValueTypeStr {
			value.SetStr(value.Str() + "-" + generateHex(g.r, 8))
		}
	}
}
