package query

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/plog"
)

func TestLogSearch(t *testing.T) {
	db, s := newTestDatabase(t), newFixture()
	failure := s.addLogRecord("Payment FAILED: card_declined (100%)", noon.Add(time.Second))
	failure.SetSeverityNumber(plog.SeverityNumberError)
	failure.SetSeverityText("ERROR")
	failure.SetTraceID(newTraceID(7))
	failure.Attributes().PutDouble("amount", 12)
	observed := s.addLogRecord("", time.Unix(0, 0))
	observed.SetObservedTimestamp(toTimestamp(noon.Add(time.Millisecond)))
	observed.Body().SetEmptyMap().PutInt("left", 3)
	s.startResource("cart", "lib")
	var ties []string
	for i := range 12 {
		ties = append(ties, fmt.Sprint("tie ", i))
		s.addLogRecord(ties[i], noon)
	}
	a := db.writeFixture(s).startExtension()

	assert.JSONEq(t, `{"start_from":0,"result_size":2,"has_more":true,"logs":[
		{"time":"2026-03-04T12:00:01Z","service":"shop","scope":"lib","severity_number":17,"severity_text":"ERROR","body":"Payment FAILED: card_declined (100%)",
			"trace_id":"00000000000000000000000000000007","attributes":{"amount":12.0},"resource":{"service.name":"shop"}},
		{"time":"2026-03-04T12:00:00.001Z","observed_time":"2026-03-04T12:00:00.001Z","service":"shop","scope":"lib","severity_number":0,"severity_text":"",
			"body":{"left":3},"attributes":{},"resource":{"service.name":"shop"}}]}`, string(a.getRoute("logs", "result_size=2").body))
	for query, expected := range map[string]int{
		"text=failed": 1, "text=AILE": 1, "text=ment failed: car": 1, "text=100%": 1, "text=card declined": 0, "text=left": 1,
		"min_severity=WARN": 1, "min_severity=18": 0, "trace_id=0000000000000007": 1, "service=cart": 12,
	} {
		assert.Len(t, a.listFields("body", "logs", query), expected, query)
	}
	assert.ElementsMatch(t, ties, a.listAllPages(5, "body", "logs", "service=cart"))
}
