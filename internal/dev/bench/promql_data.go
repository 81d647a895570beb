package main

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

const (
	exportInterval = 15 * time.Second
	maxJitter      = 50 * time.Millisecond
	// seriesPerInstance is 30 counters, 15 gauges and 5 histograms.
	seriesPerInstance = 50
	// meanStepsPerRestart is the mean number of export intervals between counter resets of an instance.
	meanStepsPerRestart = 4000
)

var (
	promqlServices = []string{"cart", "checkout", "frontend", "payment", "catalog", "shipping", "search", "email", "currency", "ads"}
	promqlRoutes   = []string{
		"/api/cart", "/api/orders", "/api/orders/{id}", "/api/products", "/api/products/{id}",
		"/api/search", "/api/session", "/api/users/{id}", "/healthz", "/login",
	}
	durationBounds = []float64{0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10}
)

// A tsdbSeries caches the TSDB's reference to a series.
type tsdbSeries struct {
	labels labels.Labels
	ref    storage.SeriesRef
}

// A generatedSeries is one OTLP series and the Prometheus series that it translates to.
type generatedSeries struct {
	offset time.Duration
	// advance updates the OTLP point and writes one value for each element of outputs to values.
	advance func(start, timestamp pcommon.Timestamp, isReset bool, values []float64)
	outputs []tsdbSeries
}

// A generatedInstance is one resource. Its OTLP points are updated in place at each step.
type generatedInstance struct {
	random     *rand.Rand
	scope      pmetric.ScopeMetrics
	baseLabels []string
	startTime  pcommon.Timestamp
	series     []generatedSeries
	targetInfo tsdbSeries
}

func newGeneratedInstance(index int, resource pmetric.ResourceMetrics) *generatedInstance {
	service := promqlServices[index%len(promqlServices)]
	pod, node := fmt.Sprintf("%s-7d9f8b6c5-%05d", service, index), fmt.Sprintf("node-%02d", index%23)
	putStrings(resource.Resource().Attributes(), "service.namespace", "shop", "service.name", service, "service.instance.id", pod,
		"service.version", "1.4.2", "k8s.namespace.name", "production", "k8s.pod.name", pod, "k8s.node.name", node, "cloud.region", "eu-west-1")
	g := &generatedInstance{
		random: rand.New(rand.NewPCG(1, uint64(index))), scope: resource.ScopeMetrics().AppendEmpty(),
		baseLabels: []string{"job", "shop/" + service, "instance", pod},
	}
	g.scope.Scope().SetName("shop/instrumentation")
	g.targetInfo = g.newOutput("target_info",
		"service_version", "1.4.2", "k8s_namespace_name", "production", "k8s_pod_name", pod, "k8s_node_name", node, "cloud_region", "eu-west-1")

	requests := g.addMetric("http.server.requests", "{request}").SetEmptySum()
	requests.SetIsMonotonic(true)
	requests.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for _, route := range promqlRoutes {
		g.addCounter(requests.DataPoints().AppendEmpty(), route, 200, 600)
		g.addCounter(requests.DataPoints().AppendEmpty(), route, 404, 20)
		g.addCounter(requests.DataPoints().AppendEmpty(), route, 500, 3)
	}
	memory := g.addMetric("process.memory.usage", "By").SetEmptyGauge().DataPoints()
	for _, pool := range []string{"heap", "stack", "code", "metadata", "buffers"} {
		g.addGauge(memory.AppendEmpty(), "process_memory_usage_bytes", "pool", pool, func(level float64) float64 { return 4096 * math.Round(level*1e5) })
	}
	utilization := g.addMetric("worker.utilization", "1").SetEmptyGauge().DataPoints()
	for worker := range 10 {
		g.addGauge(utilization.AppendEmpty(), "worker_utilization_ratio", "worker", strconv.Itoa(worker), func(level float64) float64 { return level })
	}
	durations := g.addMetric("http.server.request.duration", "s").SetEmptyHistogram()
	durations.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for _, route := range promqlRoutes[:5] {
		g.addHistogram(durations.DataPoints().AppendEmpty(), route)
	}
	return g
}

// putStrings sets attributes from alternating keys and values.
func putStrings(attributes pcommon.Map, pairs ...string) {
	for pair := range slices.Chunk(pairs, 2) {
		attributes.PutStr(pair[0], pair[1])
	}
}

func (g *generatedInstance) addMetric(name, unit string) pmetric.Metric {
	metric := g.scope.Metrics().AppendEmpty()
	metric.SetName(name)
	metric.SetUnit(unit)
	return metric
}

func (g *generatedInstance) newOutput(name string, pairs ...string) tsdbSeries {
	return tsdbSeries{labels: labels.FromStrings(slices.Concat([]string{"__name__", name}, g.baseLabels, pairs)...)}
}

func (g *generatedInstance) addSeries(series generatedSeries) {
	series.offset = time.Duration(g.random.Int64N(int64(exportInterval - maxJitter)))
	g.series = append(g.series, series)
}

func (g *generatedInstance) addCounter(point pmetric.NumberDataPoint, route string, statusCode, maxIncrement int64) {
	putStrings(point.Attributes(), "http.request.method", "GET", "http.route", route)
	point.Attributes().PutInt("http.response.status_code", statusCode)
	incrementLimit := 2 + g.random.Int64N(maxIncrement)
	g.addSeries(generatedSeries{
		outputs: []tsdbSeries{g.newOutput("http_server_requests_total",
			"http_request_method", "GET", "http_route", route, "http_response_status_code", strconv.FormatInt(statusCode, 10))},
		advance: func(start, timestamp pcommon.Timestamp, isReset bool, values []float64) {
			if isReset {
				point.SetIntValue(0)
			}
			point.SetStartTimestamp(start)
			point.SetTimestamp(timestamp)
			point.SetIntValue(point.IntValue() + g.random.Int64N(incrementLimit))
			values[0] = float64(point.IntValue())
		},
	})
}

// addGauge adds a mean-reverting random walk between 0 and 1, which toValue converts to the gauge's value.
func (g *generatedInstance) addGauge(point pmetric.NumberDataPoint, name, key, value string, toValue func(level float64) float64) {
	point.Attributes().PutStr(key, value)
	mean := 0.2 + 0.6*g.random.Float64()
	level := mean
	g.addSeries(generatedSeries{
		outputs: []tsdbSeries{g.newOutput(name, key, value)},
		advance: func(_, timestamp pcommon.Timestamp, _ bool, values []float64) {
			level += 0.1*(mean-level) + 0.04*(g.random.Float64()-0.5)
			values[0] = toValue(level)
			point.SetTimestamp(timestamp)
			point.SetDoubleValue(values[0])
		},
	})
}

func (g *generatedInstance) addHistogram(point pmetric.HistogramDataPoint, route string) {
	const name = "http_server_request_duration_seconds"
	putStrings(point.Attributes(), "http.request.method", "GET", "http.route", route)
	point.ExplicitBounds().FromRaw(durationBounds)
	counts := make([]uint64, len(durationBounds)+1)
	pairs := []string{"http_request_method", "GET", "http_route", route}
	outputs := []tsdbSeries{g.newOutput(name+"_sum", pairs...), g.newOutput(name+"_count", pairs...)}
	for _, bound := range slices.Concat(durationBounds, []float64{math.Inf(1)}) {
		outputs = append(outputs, g.newOutput(name+"_bucket", slices.Concat(pairs, []string{"le", strconv.FormatFloat(bound, 'f', -1, 64)})...))
	}
	modeIndex, sum := 1+g.random.IntN(5), 0.0
	g.addSeries(generatedSeries{outputs: outputs, advance: func(start, timestamp pcommon.Timestamp, isReset bool, values []float64) {
		if isReset {
			clear(counts)
			sum = 0
		}
		var totalCount uint64
		for i := range counts {
			// The mean increment falls by a factor of 4 with each bucket from modeIndex.
			increment := g.random.Uint64N(1 + 256>>(2*max(i-modeIndex, modeIndex-i)))
			counts[i] += increment
			sum += 0.8 * float64(increment) * durationBounds[min(i, len(durationBounds)-1)]
			totalCount += counts[i]
			values[2+i] = float64(totalCount)
		}
		values[0], values[1] = sum, float64(totalCount)
		point.SetStartTimestamp(start)
		point.SetTimestamp(timestamp)
		point.SetSum(sum)
		point.SetCount(totalCount)
		point.BucketCounts().FromRaw(counts)
	}})
}

// advance updates every OTLP point for the export interval that begins at stepTime, and appends the same samples to appender.
func (g *generatedInstance) advance(stepTime time.Time, appender storage.Appender) error {
	stepTimestamp := pcommon.NewTimestampFromTime(stepTime)
	isReset := g.startTime == 0 || g.random.IntN(meanStepsPerRestart) == 0
	if isReset {
		g.startTime = stepTimestamp
	}
	var errs error
	appendSample := func(output *tsdbSeries, timestamp pcommon.Timestamp, value float64) {
		var err error
		if output.ref, err = appender.Append(output.ref, output.labels, int64(timestamp)/int64(time.Millisecond), value); err != nil {
			errs = errors.Join(errs, err)
		}
	}
	values := make([]float64, len(durationBounds)+3)
	for _, series := range g.series {
		timestamp := stepTimestamp + pcommon.Timestamp(int64(series.offset)+g.random.Int64N(int64(maxJitter)))
		series.advance(g.startTime, timestamp, isReset, values)
		for i := range series.outputs {
			appendSample(&series.outputs[i], timestamp, values[i])
		}
	}
	appendSample(&g.targetInfo, stepTimestamp, 1)
	return errs
}
