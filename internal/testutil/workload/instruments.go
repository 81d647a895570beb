package workload

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

// instrument is a metric that every pod reports, with one series per combination of dimension values.
type instrument struct {
	library, name, unit, description string
	kind                             pmetric.MetricType
	integer                          bool
	// scale is the typical value of a gauge, increment of a sum, or sample of a distribution.
	scale      float64
	dimensions []dimension
}

// dimension is an attribute key and its values: either stringValues or intValues.
type dimension struct {
	key          string
	stringValues []string
	intValues    []int64
}

func newStringDimension(key, values string) dimension {
	return dimension{key: key, stringValues: strings.Fields(values)}
}

func (d dimension) cardinality() int { return len(d.stringValues) + len(d.intValues) }

func (in *instrument) countSeries() int {
	n := 1
	for _, d := range in.dimensions {
		n *= d.cardinality()
	}
	return n
}

func (in *instrument) fillSeriesAttributes(series int, attributes pcommon.Map) {
	for _, d := range in.dimensions {
		if i := series % d.cardinality(); d.stringValues != nil {
			attributes.PutStr(d.key, d.stringValues[i])
		} else {
			attributes.PutInt(d.key, d.intValues[i])
		}
		series /= d.cardinality()
	}
}

const (
	gauge       = pmetric.MetricTypeGauge
	sum         = pmetric.MetricTypeSum
	histogram   = pmetric.MetricTypeHistogram
	exponential = pmetric.MetricTypeExponentialHistogram
	summary     = pmetric.MetricTypeSummary
)

var (
	methodDimension = newStringDimension("http.request.method", "GET POST")
	statusDimension = dimension{key: "http.response.status_code", intValues: []int64{200, 404, 500}}
	routeDimension  = newStringDimension("http.route", "/api/items /api/items/{id} /api/search /healthz")
	schemeDimension = newStringDimension("url.scheme", "http")
	systemDimension = newStringDimension("db.system.name", "postgresql")
)

// instruments is grouped by library, and yields 100 series per pod.
var instruments = []instrument{
	{"http", "http.server.request.duration", "s", "Duration of HTTP server requests.", histogram, false, 0.06, []dimension{methodDimension, statusDimension, schemeDimension}},
	{"http", "http.server.requests", "{request}", "Requests served.", sum, true, 40, []dimension{methodDimension, statusDimension, routeDimension, schemeDimension}},
	{"http", "http.server.active_requests", "{request}", "Requests being served.", gauge, true, 12, []dimension{methodDimension, routeDimension, schemeDimension}},
	{"database", "db.client.operation.duration", "s", "Duration of database calls.", exponential, false, 0.004, []dimension{systemDimension, newStringDimension("db.operation.name", "SELECT UPDATE INSERT")}},
	{"database", "db.client.connection.count", "{connection}", "Connections in the pool.", gauge, true, 10, []dimension{systemDimension, newStringDimension("db.client.connection.state", "idle used"), newStringDimension("db.client.connection.pool.name", "primary replica")}},
	{"runtime", "process.gc.pause", "s", "Pauses for garbage collection.", summary, false, 0.002, []dimension{newStringDimension("gc.generation", "young old")}},
	{"runtime", "process.cpu.time", "s", "CPU time used.", sum, false, 1.5, []dimension{newStringDimension("cpu.mode", "user system wait")}},
	{"runtime", "process.cpu.utilization", "1", "Share of a CPU in use.", gauge, false, 0.2, []dimension{newStringDimension("cpu.mode", "user system"), {key: "cpu.logical_number", intValues: []int64{0, 1, 2, 3}}}},
	{"runtime", "process.memory.usage", "By", "Memory in use.", gauge, true, 9e7, []dimension{newStringDimension("memory.pool", "heap stack code metadata buffers")}},
	{"runtime", "process.thread.count", "{thread}", "Threads alive.", gauge, true, 30, nil},
	{"runtime", "network.io", "By", "Bytes sent and received.", sum, true, 4e5, []dimension{newStringDimension("network.io.direction", "receive transmit"), newStringDimension("network.interface.name", "eth0 lo")}},
	{"app", "shop.cache.lookups", "{lookup}", "Cache lookups.", sum, true, 150, []dimension{newStringDimension("shop.cache.name", "products prices sessions stock"), newStringDimension("shop.cache.result", "hit miss")}},
	{"app", "shop.revenue", "{EUR}", "Value of the orders handled.", sum, false, 90, []dimension{newStringDimension("shop.country", "DE FR NL ES IT PL"), newStringDimension("shop.channel", "web app partner")}},
	{"app", "shop.queue.depth", "{message}", "Messages waiting.", gauge, true, 25, []dimension{newStringDimension("messaging.destination.name", "orders emails refunds"), newStringDimension("shop.priority", "normal high")}},
}

// seriesSlot identifies one series within a pod.
type seriesSlot struct {
	*instrument

	seriesIndex int
}

var seriesSlots = func() (all []seriesSlot) {
	for i := range instruments {
		for seriesIndex := range instruments[i].countSeries() {
			all = append(all, seriesSlot{&instruments[i], seriesIndex})
		}
	}
	return all
}()
