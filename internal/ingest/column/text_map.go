package column

import (
	"bytes"
	"slices"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// textMapColumn holds one of schema.StoredMaps: the attributes of every type as text, sorted by key.
// Its values equal those of the column's MATERIALIZED expression, which costs the server more CPU.
type textMapColumn struct {
	arrayColumn

	// source locates the first of the attribute arrays, which are consecutive.
	source rowbinary.Field
	keys   *dictionaryColumn
	values *stringColumn

	// entries and numberText belong to the row that is being read.
	entries    []textMapEntry
	numberText []byte
}

type textMapEntry struct{ key, value []byte }

func newTextMapColumn(p schema.Promoted) *textMapColumn {
	m := &textMapColumn{source: rowbinary.LocateField(p.Table, p.FirstSourceColumn()), keys: newDictionary(), values: &stringColumn{}}
	m.elements = tupleColumn{m.keys, m.values}
	return m
}

func (m *textMapColumn) readBlock(s *blockBuffers, b batch.Block) {
	if m.source.Part != b.Table.RowPart() {
		s.readShared(b, m.source.Part, m.appendMap, m.repeat)
		return
	}
	for i := range b.Rows {
		m.appendMap(b.Rows[i].Own)
	}
}

// appendMap appends the map of the attributes in an encoded part.
func (m *textMapColumn) appendMap(part []byte) {
	m.readEntries(m.source.Seek(part))
	slices.SortStableFunc(m.entries, func(a, b textMapEntry) int { return bytes.Compare(a.key, b.key) })
	for _, e := range m.entries {
		m.keys.appendValue(e.key)
		m.values.appendValue(e.value)
	}
	m.offsets = append(m.offsets, uint64(len(m.values.offsets)))
}

// readEntries orders the types as the server's expression does, which decides among duplicate keys.
func (m *textMapColumn) readEntries(c *rowbinary.Cursor) {
	m.entries, m.numberText = m.entries[:0], m.numberText[:0]
	for range c.Len() {
		m.entries = append(m.entries, textMapEntry{c.Bytes(), c.Bytes()})
	}
	for range c.Len() {
		key, start := c.Bytes(), len(m.numberText)
		m.numberText = strconv.AppendInt(m.numberText, c.Int64(), 10)
		m.entries = append(m.entries, textMapEntry{key, m.numberText[start:]})
	}
	boolIndex := len(m.entries)
	for range c.Len() {
		key, start := c.Bytes(), len(m.numberText)
		m.numberText = append(m.numberText, pcommon.NewValueDouble(c.Float64()).AsString()...)
		m.entries = append(m.entries, textMapEntry{key, m.numberText[start:]})
	}
	for i := range c.Len() {
		key, start := c.Bytes(), len(m.numberText)
		m.numberText = strconv.AppendBool(m.numberText, c.Bool())
		m.entries = slices.Insert(m.entries, boolIndex+i, textMapEntry{key, m.numberText[start:]})
	}
	for range c.Len() {
		m.entries = append(m.entries, textMapEntry{c.Bytes(), c.Bytes()})
		c.Bytes() // the value as OTLP/JSON
	}
}

func (m *textMapColumn) reset() {
	m.arrayColumn.reset()
	clear(m.entries[:cap(m.entries)])
}
