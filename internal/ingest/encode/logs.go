package encode

import (
	"cmp"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// Logs encodes every record that can be stored, and counts the others.
func Logs(ld plog.Logs, p Policy) (batch.Request, Drops) {
	return encodeRequest(ld, p, (*encoder).writeLogs)
}

func (e *encoder) writeLogs(ld plog.Logs) {
	arrival := pcommon.NewTimestampFromTime(e.Now)
	for _, rl := range ld.ResourceLogs().All() {
		_, rejection := e.writeResource(rl.Resource(), rl.SchemaUrl())
		for _, sl := range rl.ScopeLogs().All() {
			_, cause := e.writeScopeIfAccepted(rejection, sl.Scope(), sl.SchemaUrl())
			if cause != accepted {
				e.drops.add(cause, sl.LogRecords().Len(), sl.Scope().Name())
				continue
			}
			for _, record := range sl.LogRecords().All() {
				e.countItem(e.writeLogRecord(record, arrival), sl.Scope().Name())
			}
		}
	}
}

func (e *encoder) writeLogRecord(r plog.LogRecord, arrival pcommon.Timestamp) Cause {
	storedTime := cmp.Or(r.Timestamp(), r.ObservedTimestamp(), arrival)
	if e.isExpired(storedTime) {
		return Expired
	}
	start := e.openEntry(schema.LogPart)
	e.writeStoredTime(r.Timestamp(), storedTime)
	e.writeTime(r.ObservedTimestamp())
	e.writeIDs(r.TraceID(), r.SpanID())
	e.out.Uint32(uint32(r.Flags()))
	e.out.Int32(int32(r.SeverityNumber()))
	e.out.Text(r.SeverityText())
	e.out.Text(r.EventName())
	body := r.Body()
	e.out.Byte(byte(body.Type()))
	if t := body.Type(); t == pcommon.ValueTypeStr || t == pcommon.ValueTypeEmpty {
		e.out.Text(body.Str())
		e.out.Text("")
	} else {
		e.writeTextAndValue(&e.out, body)
	}
	e.writeTypedAttributes(r.Attributes())
	e.out.Uint32(r.DroppedAttributesCount())
	e.out.Bytes(e.times.list)
	return e.closeEntry(start, MaxRecordSize)
}
