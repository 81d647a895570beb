// Package rowbinary writes and reads ClickHouse's RowBinary format, in which
// rows are queued and are read from the server.
package rowbinary

import (
	"encoding/binary"
	"math"
)

// Buffer accumulates an encoded row. Its zero value is ready to use.
type Buffer []byte

// Byte appends a UInt8 or an Enum8.
func (b *Buffer) Byte(v byte) { *b = append(*b, v) }

// Bool appends a Bool, or the null flag of a Nullable.
func (b *Buffer) Bool(v bool) {
	if v {
		b.Byte(1)
	} else {
		b.Byte(0)
	}
}

// Uint16 appends two bytes.
func (b *Buffer) Uint16(v uint16) { *b = binary.LittleEndian.AppendUint16(*b, v) }

// Uint32 appends four bytes.
func (b *Buffer) Uint32(v uint32) { *b = binary.LittleEndian.AppendUint32(*b, v) }

// Int32 appends four bytes.
func (b *Buffer) Int32(v int32) { b.Uint32(uint32(v)) }

// Uint64 appends eight bytes.
func (b *Buffer) Uint64(v uint64) { *b = binary.LittleEndian.AppendUint64(*b, v) }

// Int64 appends eight bytes.
func (b *Buffer) Int64(v int64) { b.Uint64(uint64(v)) }

// Float64 preserves every bit, including a NaN's payload.
func (b *Buffer) Float64(v float64) { b.Uint64(math.Float64bits(v)) }

// NullableFloat64 appends a Nullable(Float64).
func (b *Buffer) NullableFloat64(v float64, present bool) {
	b.Bool(!present)
	if present {
		b.Float64(v)
	}
}

// Len appends the length of an array or a string.
func (b *Buffer) Len(n int) { *b = binary.AppendUvarint(*b, uint64(n)) }

// Text appends a String.
func (b *Buffer) Text(s string) {
	b.Len(len(s))
	*b = append(*b, s...)
}

// Bytes appends a String.
func (b *Buffer) Bytes(s []byte) {
	b.Len(len(s))
	b.Raw(s)
}

// Raw appends a FixedString, or values that are already encoded.
func (b *Buffer) Raw(s []byte) { *b = append(*b, s...) }
