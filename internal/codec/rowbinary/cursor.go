package rowbinary

import (
	"encoding/binary"
	"math"
)

// Cursor reads a row. A column past the row's end reads as its zero value,
// which is how a row queued by an older release gains the columns added since.
type Cursor struct {
	remaining   []byte
	isTruncated bool
}

// NewCursor starts at the first column of row.
func NewCursor(row []byte) Cursor { return Cursor{remaining: row} }

// Remaining returns the unread bytes.
func (c *Cursor) Remaining() []byte { return c.remaining }

// IsTruncated reports whether the row ended in the middle of a value.
func (c *Cursor) IsTruncated() bool { return c.isTruncated }

var zeros [16]byte

// Raw reads n bytes, at most 16. The result aliases the row.
func (c *Cursor) Raw(n int) []byte {
	if n > len(c.remaining) {
		c.isTruncated = c.isTruncated || len(c.remaining) > 0
		c.remaining = nil
		return zeros[:n]
	}
	v := c.remaining[:n]
	c.remaining = c.remaining[n:]
	return v
}

// Byte reads a UInt8 or an Enum8.
func (c *Cursor) Byte() byte { return c.Raw(1)[0] }

// Bool reads a Bool.
func (c *Cursor) Bool() bool { return c.Byte() != 0 }

// Null reads the flag of a Nullable, whose zero value is NULL.
func (c *Cursor) Null() bool { return len(c.remaining) == 0 || c.Bool() }

// Uint16 reads two bytes.
func (c *Cursor) Uint16() uint16 { return binary.LittleEndian.Uint16(c.Raw(2)) }

// Uint32 reads four bytes.
func (c *Cursor) Uint32() uint32 { return binary.LittleEndian.Uint32(c.Raw(4)) }

// Int32 reads four bytes.
func (c *Cursor) Int32() int32 { return int32(c.Uint32()) }

// Uint64 reads eight bytes.
func (c *Cursor) Uint64() uint64 { return binary.LittleEndian.Uint64(c.Raw(8)) }

// Int64 reads eight bytes.
func (c *Cursor) Int64() int64 { return int64(c.Uint64()) }

// Float64 reads eight bytes.
func (c *Cursor) Float64() float64 { return math.Float64frombits(c.Uint64()) }

// Len reads the length of an array or a string. It never exceeds the remaining
// bytes of the row, since every element takes a byte or more.
func (c *Cursor) Len() int {
	if remaining := c.remaining; len(remaining) > 0 && remaining[0] < 0x80 && int(remaining[0]) < len(remaining) {
		c.remaining = remaining[1:]
		return int(remaining[0])
	}
	return c.readMultiByteLen()
}

func (c *Cursor) readMultiByteLen() int {
	n, width := binary.Uvarint(c.remaining)
	if width <= 0 || n > uint64(len(c.remaining)-width) {
		c.isTruncated = c.isTruncated || len(c.remaining) > 0
		c.remaining = nil
		return 0
	}
	c.remaining = c.remaining[width:]
	return int(n)
}

// Bytes reads a String. The result aliases the row.
func (c *Cursor) Bytes() []byte {
	n := c.Len()
	v := c.remaining[:n]
	c.remaining = c.remaining[n:]
	return v
}

// Text reads a String.
func (c *Cursor) Text() string { return string(c.Bytes()) }
