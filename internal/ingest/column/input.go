package column

import (
	"fmt"
	"slices"

	"github.com/ClickHouse/ch-go/proto"
)

// inputColumn implements ch-go's input column.
type inputColumn struct {
	table *Table
	sql   proto.ColumnType
	// start and end are its offsets in table.wire.
	start, end int
}

var (
	_ proto.ColInput  = inputColumn{}
	_ proto.Inferable = inputColumn{}
)

func (c inputColumn) Type() proto.ColumnType      { return c.sql }
func (c inputColumn) Rows() int                   { return c.table.rows }
func (c inputColumn) WriteColumn(w *proto.Writer) { w.ChainWrite(c.table.wire[c.start:c.end]) }

// EncodeColumn is called in place of WriteColumn when the block is compressed.
// It grows b for the rest of the block at once.
func (c inputColumn) EncodeColumn(b *proto.Buffer) {
	c.table.connectionBuffer = b
	if remaining := len(c.table.wire) - c.start; cap(b.Buf)-len(b.Buf) < remaining {
		// The margin is for the columns' headers, and for one byte per row that the caller may add.
		const headerBytes = 8 << 10
		b.Buf = slices.Grow(b.Buf, remaining+headerBytes+c.table.rows)
	}
	b.PutRaw(c.table.wire[c.start:c.end])
}

// Infer receives the column's type on the server before each INSERT. The server
// would silently convert to it, truncating values that do not fit.
func (c inputColumn) Infer(actual proto.ColumnType) error {
	if actual != c.sql {
		c.table.Abort()
		return &TypeError{Expected: string(c.sql), Actual: string(actual)}
	}
	return nil
}

// TypeError reports that a column on the server differs from its declared type.
type TypeError struct{ Expected, Actual string }

func (e *TypeError) Error() string {
	return fmt.Sprintf("the column is %s, not %s", e.Actual, e.Expected)
}
