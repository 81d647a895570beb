package workload

import (
	"fmt"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
)

// Logs returns the next n log records. Most are in short sequences that share a trace ID. These IDs
// are unrelated to those that Traces generates.
func (g *Generator) Logs(n int) plog.Logs {
	request, recordsByPod := plog.NewLogs(), map[int]plog.LogRecordSlice{}
	for n > 0 {
		pod := g.choosePod(g.sampleSkewed(len(services)))
		records, ok := recordsByPod[pod]
		if !ok {
			resource := request.ResourceLogs().AppendEmpty()
			resource.SetSchemaUrl(schemaURL)
			g.fillPodResource(pod, resource.Resource())
			scope := resource.ScopeLogs().AppendEmpty()
			fillScope(scope.Scope(), "logger")
			records = scope.LogRecords()
			recordsByPod[pod] = records
		}
		traced, traceID, spanID := g.sampleBool(80), g.newTraceID(), g.newSpanID()
		for range min(n, 1+g.r.IntN(5)) {
			record := records.AppendEmpty()
			if traced {
				record.SetTraceID(traceID)
				record.SetSpanID(spanID)
				record.SetFlags(plog.DefaultLogRecordFlags.WithIsSampled(true))
			}
			g.fillLogRecord(record, services[pod%len(services)])
			n--
		}
	}
	return request
}

func (g *Generator) fillLogRecord(record plog.LogRecord, s service) {
	timestamp := g.sampleTimestamp(g.recordCount)
	g.recordCount++
	record.SetTimestamp(pcommon.NewTimestampFromTime(timestamp))
	record.SetObservedTimestamp(pcommon.NewTimestampFromTime(timestamp.Add(time.Duration(g.sampleSkewed(2_000_000)))))
	attributes := record.Attributes()
	attributes.PutStr("code.function.name", s.name+"."+chooseSkewed(g, []string{"handle", "load", "store", "notify", "refresh"}))
	attributes.PutInt("thread.id", int64(1+g.sampleSkewed(32)))
	severity := g.fillMessage(record.Body(), attributes, s)
	record.SetSeverityNumber(severity)
	record.SetSeverityText(severityTexts[severity])
	g.applyUniqueValues(attributes)
}

var severityTexts = map[plog.SeverityNumber]string{
	plog.SeverityNumberDebug: "DEBUG", plog.SeverityNumberInfo: "INFO", plog.SeverityNumberWarn: "WARN", plog.SeverityNumberError: "ERROR",
}

var searchWords = []string{
	"shoes", "lamp", "coffee", "red", "wireless", "kettle", "wool", "garden", "tent", "walnut", "telescope", "kayak", "théière",
}

func (g *Generator) fillMessage(body pcommon.Value, attributes pcommon.Map, s service) plog.SeverityNumber {
	switch percent := g.r.IntN(100); {
	case percent < 40:
		method, route, status := chooseSkewed(g, methods), chooseSkewed(g, s.routes), chooseSkewed(g, normalStatusCodes)
		body.SetStr(fmt.Sprintf("%s %q %d %d bytes in %.1f ms", g.sampleClientAddress(), method+" "+route, status, g.sampleSkewed(60_000), g.r.ExpFloat64()*40))
		attributes.PutStr("http.request.method", method)
		attributes.PutStr("http.route", route)
		attributes.PutInt("http.response.status_code", status)
	case percent < 55:
		user := g.sampleUserID()
		body.SetStr(fmt.Sprintf("added %d of %s to the cart of %s", 1+g.sampleSkewed(5), g.sampleProductID(), user))
		attributes.PutStr("user.id", user)
	case percent < 65:
		body.SetStr(fmt.Sprintf("search for '%s %s' found %d products", chooseSkewed(g, searchWords), chooseSkewed(g, searchWords), g.sampleSkewed(400)))
	case percent < 72:
		total := float64(199+g.sampleSkewed(90_000)) / 100
		body.SetStr(fmt.Sprintf("order %s placed, total %.2f EUR", generateUUID(g.r), total))
		attributes.PutDouble("shop.order.total", total)
	case percent < 75:
		event := body.SetEmptyMap()
		event.PutStr("event", "stock changed")
		event.PutStr("product", g.sampleProductID())
		event.PutInt("left", int64(g.r.IntN(300)))
	case percent < 92:
		body.SetStr("cache lookup for " + g.sampleProductID())
		attributes.PutBool("shop.cache.hit", g.sampleBool(80))
		return plog.SeverityNumberDebug
	case percent < 98:
		body.SetStr(fmt.Sprintf("slow reply from upstream after %d ms, retrying (attempt %d of 3)", 500+g.sampleSkewed(4500), 1+g.sampleSkewed(3)))
		return plog.SeverityNumberWarn
	default:
		body.SetStr("request failed: " + g.fillException(attributes, s))
		return plog.SeverityNumberError
	}
	return plog.SeverityNumberInfo
}
