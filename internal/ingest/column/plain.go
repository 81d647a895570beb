package column

import (
	"bytes"
	"encoding/binary"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
)

// fixedColumn holds numbers, times and ids.
type fixedColumn struct {
	width int
	// hasNonZeroDefault is set for Date32, whose default is in 1900 and not its zero.
	hasNonZeroDefault bool
	data              rowbinary.Buffer
}

func (f *fixedColumn) read(row *rowbinary.Cursor, n int) {
	for range n {
		switch f.width {
		case 8:
			f.data.Uint64(row.Uint64())
		case 4:
			f.data.Uint32(row.Uint32())
		default:
			f.data.Raw(row.Raw(f.width))
		}
	}
}

func (f *fixedColumn) repeat(from, to, count int) {
	f.data = appendRepeats(f.data, from*f.width, to*f.width, count)
}

func (f *fixedColumn) isDefault() bool {
	return !f.hasNonZeroDefault && bytes.Count(f.data, []byte{0}) == len(f.data)
}

func (*fixedColumn) writePrefix(func([]byte))     {}
func (f *fixedColumn) writeData(out func([]byte)) { out(f.data) }
func (f *fixedColumn) reset()                     { f.data = f.data[:0] }

// nullableColumn holds a Nullable: every flag, then every value.
type nullableColumn struct {
	nulls fixedColumn
	fixedColumn
}

func (o *nullableColumn) read(row *rowbinary.Cursor, n int) {
	for range n {
		null := row.Null()
		o.nulls.data.Bool(null)
		if null {
			o.data = append(o.data, make([]byte, o.width)...)
		} else {
			o.fixedColumn.read(row, 1)
		}
	}
}

func (o *nullableColumn) repeat(from, to, count int) {
	o.nulls.repeat(from, to, count)
	o.fixedColumn.repeat(from, to, count)
}

func (o *nullableColumn) writeData(out func([]byte)) {
	o.nulls.writeData(out)
	o.fixedColumn.writeData(out)
}

func (o *nullableColumn) isDefault() bool { return bytes.IndexByte(o.nulls.data, 0) < 0 }

func (o *nullableColumn) reset() {
	o.nulls.reset()
	o.fixedColumn.reset()
}

// stringColumn holds strings, each after its length.
type stringColumn struct {
	data    rowbinary.Buffer
	offsets offsets
}

func (t *stringColumn) read(row *rowbinary.Cursor, n int) {
	for range n {
		t.appendValue(row.Bytes())
	}
}

func (t *stringColumn) appendValue(s []byte) {
	t.data = ensureCapacity(t.data, binary.MaxVarintLen64+len(s))
	t.data.Bytes(s)
	t.offsets = append(t.offsets, uint64(len(t.data)))
}

// ensureCapacity doubles a buffer that is full. With append alone, one of many megabytes
// would grow by 25% at a time, and leave four times its size in garbage.
func ensureCapacity(b []byte, more int) []byte {
	if cap(b)-len(b) >= more {
		return b
	}
	return append(make([]byte, 0, 2*len(b)+more), b...)
}

func (t *stringColumn) repeat(from, to, count int) {
	t.data = appendRepeats(t.data, t.offsets.start(from), t.offsets.start(to), count)
	t.offsets.repeat(from, to, count)
}

func (t *stringColumn) isDefault() bool            { return len(t.data) == len(t.offsets) }
func (*stringColumn) writePrefix(func([]byte))     {}
func (t *stringColumn) writeData(out func([]byte)) { out(t.data) }
func (t *stringColumn) reset()                     { t.data, t.offsets = t.data[:0], t.offsets[:0] }
