package column

import (
	"encoding/binary"
	"slices"
	"unsafe"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
)

// offsets has the end offset of each value.
type offsets []uint64

func (e offsets) start(index int) int {
	if index == 0 {
		return 0
	}
	return int(e[index-1])
}

func (e *offsets) repeat(from, to, count int) {
	all := slices.Grow(*e, (to-from)*count)
	end := uint64(all.start(len(all)))
	for range count {
		for i := from; i < to; i++ {
			end += all[i] - uint64(all.start(i))
			all = append(all, end)
		}
	}
	*e = all
}

var littleEndian = binary.NativeEndian.Uint16([]byte{1, 0}) == 1

func (e offsets) bytes() []byte {
	if littleEndian {
		return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(e))), 8*len(e))
	}
	var b rowbinary.Buffer
	for _, end := range e {
		b.Uint64(end)
	}
	return b
}

// arrayColumn holds an Array: the end offsets, then all the elements.
type arrayColumn struct {
	offsets  offsets
	elements columnBuffer
}

func (l *arrayColumn) read(row *rowbinary.Cursor, n int) {
	end := l.offsets.start(len(l.offsets))
	for range n {
		if count := row.Len(); count > 0 {
			l.elements.read(row, count)
			end += count
		}
		l.offsets = append(l.offsets, uint64(end))
	}
}

func (l *arrayColumn) repeat(from, to, count int) {
	if first, last := l.offsets.start(from), l.offsets.start(to); first < last {
		l.elements.repeat(first, last, count)
	}
	l.offsets.repeat(from, to, count)
}

func (l *arrayColumn) isDefault() bool              { return l.offsets.start(len(l.offsets)) == 0 }
func (l *arrayColumn) writePrefix(out func([]byte)) { l.elements.writePrefix(out) }

func (l *arrayColumn) writeData(out func([]byte)) {
	out(l.offsets.bytes())
	l.elements.writeData(out)
}

func (l *arrayColumn) reset() {
	l.offsets = l.offsets[:0]
	l.elements.reset()
}

// tupleColumn holds a Tuple: each field's column in turn.
type tupleColumn []columnBuffer

func (r tupleColumn) read(row *rowbinary.Cursor, n int) {
	for range n {
		for _, field := range r {
			field.read(row, 1)
		}
	}
}

func (r tupleColumn) repeat(from, to, count int) {
	for _, field := range r {
		field.repeat(from, to, count)
	}
}

func (r tupleColumn) writePrefix(out func([]byte)) {
	for _, field := range r {
		field.writePrefix(out)
	}
}

func (r tupleColumn) writeData(out func([]byte)) {
	for _, field := range r {
		field.writeData(out)
	}
}

func (r tupleColumn) isDefault() bool {
	return !slices.ContainsFunc(r, func(field columnBuffer) bool { return !field.isDefault() })
}

func (r tupleColumn) reset() {
	for _, field := range r {
		field.reset()
	}
}
