package reader

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/typehouse/typehouse/internal/codec/otlpjson"
)

func decodeLogRecord(rowPart string, r plog.LogRecord) error {
	return decodePart(rowPart, func(d *decoder) { d.readLogRecord(r) })
}

func (d *decoder) readLogRecord(r plog.LogRecord) {
	d.readTimestamp(r.SetTimestamp)
	d.readTimestamp(r.SetObservedTimestamp)
	r.SetTraceID(d.readTraceID())
	r.SetSpanID(d.readSpanID())
	r.SetFlags(plog.LogRecordFlags(d.Uint32()))
	r.SetSeverityNumber(plog.SeverityNumber(d.Int32()))
	r.SetSeverityText(d.Text())
	r.SetEventName(d.Text())
	if bodyType, text := pcommon.ValueType(d.Byte()), d.Bytes(); bodyType == pcommon.ValueTypeStr {
		r.Body().SetStr(string(text))
	}
	d.recordError(otlpjson.ParseValue(d.Bytes(), r.Body()))
	d.readTypedAttributes(r.Attributes())
	r.SetDroppedAttributesCount(d.Uint32())
	d.readExactTimes()
}
