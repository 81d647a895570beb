package exporter

import (
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// cookbookTraceID is the id in the cookbook's query for a trace's logs.
var cookbookTraceID = pcommon.TraceID{0x5b, 0x8e, 0xff, 0xf7, 0x98, 0x03, 0x81, 0x03, 0xd2, 0x69, 0xb6, 0x33, 0x81, 0x3f, 0xc6, 0x0c}

// cookbookData is the input of the cookbook's queries. Its times are offsets from start.
type cookbookData struct {
	start            time.Time
	front, cart, pay *sample
}

func newServiceSample(serviceName string) *sample {
	s := newSample()
	for _, attributes := range s.resourceAttributes() {
		attributes.PutStr("service.name", serviceName)
	}
	return s
}

func (d *cookbookData) computeTimestamp(offset time.Duration) pcommon.Timestamp {
	return toTimestamp(d.start.Add(offset))
}

// getTraceID returns the id of the trace whose root span lasts number milliseconds.
func getTraceID(number int) pcommon.TraceID {
	if number == 60 {
		return cookbookTraceID
	}
	return pcommon.TraceID{byte(number)}
}

// addTraces adds 60 requests to front, of 1 to 60 ms. Every second one calls cart, and every tenth one calls pay twice.
func (d *cookbookData) addTraces() {
	for number := 1; number <= 60; number++ {
		addSpan := func(service *sample, name string, kind ptrace.SpanKind, id, parentID byte, duration time.Duration) ptrace.Span {
			offset := time.Duration(id) * time.Second
			if number > 45 {
				offset += time.Minute
			}
			span := service.addSpan(name, d.computeTimestamp(offset))
			span.SetEndTimestamp(d.computeTimestamp(offset + duration))
			span.SetKind(kind)
			span.SetTraceID(getTraceID(number))
			span.SetSpanID(pcommon.SpanID{id})
			span.SetParentSpanID(pcommon.SpanID{parentID})
			return span
		}
		root := addSpan(d.front, "GET /", ptrace.SpanKindServer, 1, 0, time.Duration(number)*time.Millisecond)
		status := 200
		if number > 54 {
			status = 503
			root.Status().SetCode(ptrace.StatusCodeError)
		}
		if number%2 == 1 {
			root.Attributes().PutStr("http.status_code", fmt.Sprint(status))
			continue
		}
		root.Attributes().PutInt("http.status_code", int64(status))
		addSpan(d.front, "call", ptrace.SpanKindClient, 2, 1, 2*time.Millisecond)
		addSpan(d.cart, "GetCart", ptrace.SpanKindServer, 3, 2, time.Millisecond).Attributes().PutInt("http.response.status_code", int64(status))
		if number%10 == 0 {
			addSpan(d.pay, "Charge", ptrace.SpanKindConsumer, 4, 3, time.Second).Status().SetCode(ptrace.StatusCodeError)
			addSpan(d.pay, "Charge", ptrace.SpanKindConsumer, 5, 3, time.Second)
		}
	}
	outOfRange := d.front.addSpan("GET /", d.computeTimestamp(-2*time.Hour))
	outOfRange.SetEndTimestamp(d.computeTimestamp(-time.Hour))
	outOfRange.SetKind(ptrace.SpanKindServer)
}

func (d *cookbookData) addLogs() {
	failure := d.pay.addLogRecord("declined", d.computeTimestamp(time.Second))
	failure.SetTraceID(cookbookTraceID)
	failure.SetSpanID(pcommon.SpanID{4})
	failure.SetSeverityText("ERROR")
	d.front.addLogRecord("received", d.computeTimestamp(0)).SetTraceID(cookbookTraceID)
	d.front.addLogRecord("another trace", d.computeTimestamp(0)).SetTraceID(getTraceID(1))
	d.front.addLogRecord("no trace", d.computeTimestamp(0))
}

// addRequestMetrics adds a point to the counter and to the histogram, whose bounds are 0.1, 0.5 and 1.
func (d *cookbookData) addRequestMetrics(service *sample, temporality pmetric.AggregationTemporality, instance int64, startOffset, offset time.Duration, bucketCounts ...uint64) pmetric.HistogramDataPoint {
	var count uint64
	for _, bucketCount := range bucketCounts {
		count += bucketCount
	}
	flags := pmetric.DefaultDataPointFlags.WithNoRecordedValue(len(bucketCounts) == 0)

	sum := service.addMetric("http.server.request.count").SetEmptySum()
	sum.SetAggregationTemporality(temporality)
	sum.SetIsMonotonic(true)
	counterPoint := sum.DataPoints().AppendEmpty()
	counterPoint.SetStartTimestamp(d.computeTimestamp(startOffset))
	counterPoint.SetTimestamp(d.computeTimestamp(offset))
	counterPoint.SetFlags(flags)
	counterPoint.SetIntValue(int64(count))
	counterPoint.Attributes().PutInt("instance", instance)
	counterPoint.Attributes().PutStr("method", "GET")

	histogram := service.addMetric("http.server.request.duration").SetEmptyHistogram()
	histogram.SetAggregationTemporality(temporality)
	point := histogram.DataPoints().AppendEmpty()
	point.SetStartTimestamp(d.computeTimestamp(startOffset))
	point.SetTimestamp(d.computeTimestamp(offset))
	point.SetFlags(flags)
	point.SetCount(count)
	point.ExplicitBounds().FromRaw([]float64{0.1, 0.5, 1})
	point.BucketCounts().FromRaw(bucketCounts)
	point.Attributes().PutInt("instance", instance)
	return point
}

// addMetrics adds increases of {50, 40, 10, 0} to front, {20, 0, 0, 0} to cart and {1, 0, 0, 9} to pay.
func (d *cookbookData) addMetrics() {
	const cumulative, delta, day = pmetric.AggregationTemporalityCumulative, pmetric.AggregationTemporalityDelta, 24 * time.Hour
	// A series that started before the range, has a point without a value, and restarts with a higher count.
	d.addRequestMetrics(d.front, cumulative, 1, -2*day, -day, 0, 0, 0, 1)
	d.addRequestMetrics(d.front, cumulative, 1, -2*day, 0, 1, 1, 1, 7)
	d.addRequestMetrics(d.front, cumulative, 1, -2*day, time.Minute)
	d.addRequestMetrics(d.front, cumulative, 1, -2*day, 2*time.Minute, 11, 6, 1, 7)
	d.addRequestMetrics(d.front, cumulative, 1, 3*time.Minute, 4*time.Minute, 20, 15, 5, 0)
	// A series that starts in the range, and is reset without a new start time.
	d.addRequestMetrics(d.front, cumulative, 2, 0, time.Minute, 15, 15, 5, 0)
	d.addRequestMetrics(d.front, cumulative, 2, 0, 2*time.Minute, 5, 5, 0, 0)

	d.addRequestMetrics(d.cart, delta, 3, -day, 0, 8, 0, 0, 0)
	d.addRequestMetrics(d.cart, delta, 3, 0, time.Minute, 12, 0, 0, 0)
	exemplars := d.addRequestMetrics(d.pay, delta, 3, 0, time.Minute, 1, 0, 0, 9).Exemplars()
	for traceID, value := range map[pcommon.TraceID]float64{getTraceID(1): 0.05, getTraceID(2): 3, {}: 4} {
		exemplar := exemplars.AppendEmpty()
		exemplar.SetTraceID(traceID)
		exemplar.SetDoubleValue(value)
	}
}

func newCookbookData(start time.Time) otlptest.Data {
	d := &cookbookData{start, newServiceSample("front"), newServiceSample("cart"), newServiceSample("pay")}
	d.addTraces()
	d.addLogs()
	d.addMetrics()
	return concatData(d.front.Data, d.cart.Data, d.pay.Data)
}

// buildExpectedResults returns the rows of each section's query, with | between the columns.
func buildExpectedResults(start time.Time) map[string][]string {
	firstMinute, secondMinute := start.Format(time.DateTime), start.Add(time.Minute).Format(time.DateTime)
	return map[string][]string{
		"Request rate from spans": {
			fmt.Sprint(firstMinute, "|cart|", 22.0/60), firstMinute + "|front|0.75",
			fmt.Sprint(secondMinute, "|cart|", 8.0/60), secondMinute + "|front|0.25",
		},
		"Request count from a counter": {"cart|20", "front|100", "pay|10"},
		"Errors":                       {"front|GET /|60|6|10|6", "cart|GetCart|30|0|0|3"},
		"Requests by attribute value":  {"200|54", "503|6"},
		"p95 latency from spans":       {"front|GET /|57.05", "cart|GetCart|1"},
		"p95 latency from a histogram": {"cart|20|0.095", "front|100|0.75", "pay|10|1"},
		"Slowest traces": {
			cookbookTraceID.String() + "|front|GET /|60", getTraceID(59).String() + "|front|GET /|59", getTraceID(58).String() + "|front|GET /|58",
			getTraceID(57).String() + "|front|GET /|57", getTraceID(56).String() + "|front|GET /|56",
		},
		"A trace's logs": {
			firstMinute + ".000000000|front|||received",
			start.Add(time.Second).Format(time.DateTime) + ".000000000|pay|0400000000000000|ERROR|declined",
		},
		"Exemplar to trace": {
			getTraceID(2).String() + "|0100000000000000||front|GET /|2",
			getTraceID(2).String() + "|0200000000000000|0100000000000000|front|call|2",
			getTraceID(2).String() + "|0300000000000000|0200000000000000|cart|GetCart|1",
		},
		"Attributes of a service": {"resource|service.name|['str']|['front']|0", "span|http.status_code|['int','str']|['200','503']|0"},
		"Service map":             {"front|cart|30|0", "cart|pay|12|6"},
		"Cardinality by label":    {"http.server.request.count|instance|3|4", "http.server.request.duration|instance|3|4", "http.server.request.count|method|1|4"},
	}
}

// readCookbookQueries returns the SQL block of each section, by heading.
func readCookbookQueries(t *testing.T) map[string]string {
	page, err := os.ReadFile("../docs/cookbook.md")
	require.NoError(t, err)
	queries := map[string]string{}
	for _, match := range regexp.MustCompile("(?s)\n## ([^\n]+)\n.*?```sql\n(.*?)```").FindAllStringSubmatch(string(page), -1) {
		queries[match[1]] = strings.ReplaceAll(match[2], "otel.", "db.")
	}
	require.Len(t, queries, strings.Count(string(page), "```sql"), "each section must have one query")
	return queries
}

// startOnTwoShards returns the database on the first of two new servers, and an exporter that has created it on both.
func startOnTwoShards(t *testing.T, keys string) (*testDatabase, *harness) {
	ports := []int{chtest.FindFreePort(t), chtest.FindFreePort(t)}
	topology := fmt.Sprintf(`<remote_servers><pair>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
		<shard><replica><host>127.0.0.1</host><port>%d</port></replica></shard>
	</pair></remote_servers>`, ports[0], ports[1])
	db := &testDatabase{t, chtest.Start(t, devserver.Options{TCPPort: ports[0], ConfigXML: topology}), "otel"}
	secondShard := chtest.Start(t, devserver.Options{TCPPort: ports[1], ConfigXML: topology})
	return db, db.startAt(db.server.Addr()+","+secondShard.Addr(), fastRetryConfig+keys+"cluster_name: pair\nmigrate_each_node: true")
}

// runOnBothLayouts stores data on one node and on two shards, and calls check with each database.
func runOnBothLayouts(t *testing.T, newData func() otlptest.Data, check func(*testing.T, *testDatabase)) {
	t.Run("one node", func(t *testing.T) {
		db := newTestDatabase(t)
		db.start("").send(newData()).stop()
		check(t, db)
	})
	t.Run("two shards", func(t *testing.T) {
		db, r := startOnTwoShards(t, "")
		r.send(newData()).stop()
		check(t, db)
	})
}

func TestCookbookQueriesReturnExpectedValues(t *testing.T) {
	t.Parallel()
	start := time.Now().UTC().Truncate(time.Minute).Add(-5 * time.Minute)
	queries, expected := readCookbookQueries(t), buildExpectedResults(start)
	require.Equal(t, slices.Sorted(maps.Keys(expected)), slices.Sorted(maps.Keys(queries)))
	runOnBothLayouts(t, func() otlptest.Data { return newCookbookData(start) }, func(t *testing.T, db *testDatabase) {
		for heading, query := range queries {
			result, err := db.server.Query(t.Context(), db.expandSQL(query))
			assert.NoError(t, err, heading)
			assert.Equal(t, expected[heading], strings.Split(strings.ReplaceAll(result, "\t", "|"), "\n"), heading)
		}
	})
}
