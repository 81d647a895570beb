// Package column turns rows into the columns of ClickHouse's native protocol.
package column

import (
	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/schema"
)

// columnBuffer accumulates a column of one shape in wire format.
type columnBuffer interface {
	// read appends the next n values of a row.
	read(row *rowbinary.Cursor, n int)
	// repeat appends count copies of the values in [from, to).
	repeat(from, to, count int)
	// writePrefix passes the column's serialization state to out.
	writePrefix(out func([]byte))
	// writeData passes the data to out in slices, which stay valid until reset.
	writeData(out func([]byte))
	// isDefault reports whether every value is the type's default.
	isDefault() bool
	// reset keeps the capacity and drops all references to rows.
	reset()
}

func newColumnBuffer(t schema.Type) columnBuffer {
	switch t.Shape {
	case schema.Fixed:
		return &fixedColumn{width: t.Width, hasNonZeroDefault: t.SQL == "Date32"}
	case schema.Text:
		return &stringColumn{}
	case schema.Dictionary:
		return newDictionary()
	case schema.List:
		return &arrayColumn{elements: newColumnBuffer(t.Elems[0])}
	case schema.Optional:
		return &nullableColumn{nulls: fixedColumn{width: 1}, width: t.Width}
	case schema.Record:
		fields := make(tupleColumn, len(t.Elems))
		for i, field := range t.Elems {
			fields[i] = newColumnBuffer(field)
		}
		return fields
	}
	panic("column: unsupported type " + t.SQL)
}

// appendRepeats appends count copies of s[from:to] to s.
func appendRepeats[T byte | uint32](s []T, from, to, count int) []T {
	start, end := len(s), len(s)+(to-from)*count
	if end == start {
		return s
	}
	s = append(s, s[from:to]...)
	for len(s) < end {
		s = append(s, s[start:start+min(len(s)-start, end-len(s))]...)
	}
	return s
}
