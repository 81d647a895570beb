package encode

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/codec/otlpjson"
	"github.com/typehouse/typehouse/internal/codec/rowbinary"
)

// The types of attribute, in the order of their columns.
const (
	strType = iota
	intType
	doubleType
	boolType
	complexType
	attributeColumns
)

// attributes is one map, grouped by type into the elements of its columns.
type attributes struct {
	columns [attributeColumns]rowbinary.Buffer
	counts  [attributeColumns]int
}

func (a *attributes) writeColumn(dest *rowbinary.Buffer, column int) {
	dest.Len(a.counts[column])
	if a.counts[column] > 0 {
		dest.Raw(a.columns[column])
	}
}

// groupByType fills e.attrs from m. If isHashing, it returns the sum of the attributes'
// hashes, which is independent of their order.
func (e *encoder) groupByType(m pcommon.Map) (sum uint64) {
	a := &e.attrs
	a.counts = [attributeColumns]int{}
	for key, v := range m.All() {
		t := typeOf(v)
		column := &a.columns[t]
		if a.counts[t]++; a.counts[t] == 1 {
			*column = (*column)[:0]
		}
		start := len(*column)
		column.Text(key)
		switch t {
		case strType:
			column.Text(v.Str())
		case intType:
			column.Int64(v.Int())
		case doubleType:
			column.Float64(v.Double())
		case boolType:
			column.Bool(v.Bool())
		default:
			e.writeTextAndValue(column, v)
		}
		if e.isHashing {
			sum += hashAttribute(t, (*column)[start:])
		}
	}
	return sum
}

func typeOf(v pcommon.Value) int {
	switch v.Type() {
	case pcommon.ValueTypeStr:
		return strType
	case pcommon.ValueTypeInt:
		return intType
	case pcommon.ValueTypeDouble:
		return doubleType
	case pcommon.ValueTypeBool:
		return boolType
	}
	return complexType
}

// writeTextAndValue writes v as plain text and then as OTLP/JSON.
func (e *encoder) writeTextAndValue(dest *rowbinary.Buffer, v pcommon.Value) {
	if otlpjson.ExceedsMaxDepth(v) {
		e.exceedsDepth = true
		return
	}
	e.scratch = e.json.AppendText(e.scratch[:0], v)
	dest.Bytes(e.scratch)
	e.scratch = e.json.AppendValue(e.scratch[:0], v)
	dest.Bytes(e.scratch)
}

// writeTypedAttributes writes m as an array of keys and values for each type.
func (e *encoder) writeTypedAttributes(m pcommon.Map) (sum uint64) {
	sum = e.groupByType(m)
	for column := range attributeColumns {
		e.attrs.writeColumn(&e.out, column)
	}
	return sum
}

// writeJSONAttributes writes m as one string, for scopes, links, exemplars and metadata, which have few.
func (e *encoder) writeJSONAttributes(m pcommon.Map) (sum uint64) {
	if m.Len() == 0 {
		e.out.Len(0)
		return 0
	}
	if sum = e.groupByType(m); !e.exceedsDepth {
		e.scratch = e.json.AppendAttributes(e.scratch[:0], m)
		e.out.Bytes(e.scratch)
	}
	return sum
}
