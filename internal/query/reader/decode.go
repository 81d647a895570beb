package reader

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/typehouse/typehouse/internal/codec/otlpjson"
	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/schema"
)

var errSchemaMismatch = errors.New("a stored row does not match the schema: run `typehouse schema status`")

// decoder reads the columns of one part, in the order in which package schema declares them.
type decoder struct {
	rowbinary.Cursor
	// err is the first error recorded.
	err error
	// timestampSetters has a setter for each timestamp read so far, so that exact_times can override it.
	timestampSetters []func(pcommon.Timestamp)
}

// decodePart calls readColumns, and returns errSchemaMismatch if part is
// truncated or has trailing bytes.
func decodePart(part string, readColumns func(*decoder)) error {
	d := &decoder{Cursor: rowbinary.NewCursor([]byte(part))}
	if readColumns(d); d.IsTruncated() || len(d.Remaining()) > 0 {
		return errSchemaMismatch
	}
	return d.err
}

func (d *decoder) recordError(err error) { d.err = cmp.Or(d.err, err) }

func (d *decoder) readTraceID() pcommon.TraceID { return pcommon.TraceID(d.Raw(16)) }
func (d *decoder) readSpanID() pcommon.SpanID   { return pcommon.SpanID(d.Raw(8)) }

func (d *decoder) readTimestamp(set func(pcommon.Timestamp)) { d.readRelativeTimestamp(0, set) }

// readRelativeTimestamp reads a timestamp that is stored as an offset from base.
func (d *decoder) readRelativeTimestamp(base pcommon.Timestamp, set func(pcommon.Timestamp)) {
	set(base + pcommon.Timestamp(d.Uint64()))
	d.timestampSetters = append(d.timestampSetters, set)
}

// readExactTimes restores the timestamps that their columns could not store exactly.
func (d *decoder) readExactTimes() {
	for i, text := range strings.Split(d.Text(), ",") {
		if text != "" && i < len(d.timestampSetters) {
			nanoseconds, err := strconv.ParseUint(text, 10, 64)
			d.recordError(err)
			d.timestampSetters[i](pcommon.Timestamp(nanoseconds))
		}
	}
}

func (d *decoder) readJSONAttributes(dest pcommon.Map) {
	d.recordError(otlpjson.ParseAttributes(d.Bytes(), dest))
}

// valueReaders has one function per attribute column, in column order.
var valueReaders = []func(*decoder, pcommon.Value){
	func(d *decoder, v pcommon.Value) { v.SetStr(d.Text()) },
	func(d *decoder, v pcommon.Value) { v.SetInt(d.Int64()) },
	func(d *decoder, v pcommon.Value) { v.SetDouble(d.Float64()) },
	func(d *decoder, v pcommon.Value) { v.SetBool(d.Bool()) },
	func(d *decoder, v pcommon.Value) {
		d.Bytes() // text, which is derived from value
		d.recordError(otlpjson.ParseValue(d.Bytes(), v))
	},
}

func (d *decoder) readTypedAttributes(dest pcommon.Map) {
	d.readAttributeColumns([]pcommon.Map{dest}, func() {})
}

// readAttributeColumns reads the typed attribute arrays of several maps, in column-major order.
// readColumnPrefix consumes the bytes that precede each column's arrays.
func (d *decoder) readAttributeColumns(maps []pcommon.Map, readColumnPrefix func()) {
	builders := make([]xpdata.MapBuilder, len(maps))
	for _, readValue := range valueReaders {
		readColumnPrefix()
		for i := range maps {
			for range d.Len() {
				readValue(d, builders[i].AppendEmpty(d.Text()))
			}
		}
	}
	for i, m := range maps {
		builders[i].UnsafeIntoMap(m)
	}
}

func decodeResource(part string, r pcommon.Resource, setSchemaURL func(string)) error {
	return decodePart(part, func(d *decoder) {
		d.Bytes() // service_name, which duplicates an attribute
		d.readTypedAttributes(r.Attributes())
		r.SetDroppedAttributesCount(d.Uint32())
		setSchemaURL(d.Text())
		d.recordError(otlpjson.ParseEntityRefs(d.Bytes(), entity.ResourceEntityRefs(r)))
	})
}

func decodeScope(part string, s pcommon.InstrumentationScope, setSchemaURL func(string)) error {
	return decodePart(part, func(d *decoder) {
		s.SetName(d.Text())
		s.SetVersion(d.Text())
		d.readJSONAttributes(s.Attributes())
		s.SetDroppedAttributesCount(d.Uint32())
		setSchemaURL(d.Text())
	})
}

// decodeResourceAndScope decodes both parts of row, and discards their schema URLs.
func decodeResourceAndScope(row *encodedRow, r pcommon.Resource, s pcommon.InstrumentationScope) error {
	discardSchemaURL := func(string) {}
	return errors.Join(
		decodeResource(row.sharedParts[schema.ResourcePart], r, discardSchemaURL),
		decodeScope(row.sharedParts[schema.ScopePart], s, discardSchemaURL),
	)
}
