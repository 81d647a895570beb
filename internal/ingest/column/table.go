package column

import (
	"bytes"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// Table has the columns of one block in wire format.
type Table struct {
	// Abort must cancel the INSERT. It is called on a TypeError, after which ch-go
	// would wait until its read timeout for a reply that never arrives.
	Abort func()
	Input proto.Input

	wire []byte
	rows int
	// connectionBuffer is the connection's buffer, if the bytes were copied there to be compressed.
	connectionBuffer *proto.Buffer
}

// Build returns every column of b.
func Build(b batch.Block) *Table { return build(b, func(columnBuffer) bool { return true }, nil) }

// BuildNonDefault omits the columns that have only default values,
// which are about half. The first column is always kept, since an INSERT needs one.
// It adds storedMaps, which must be empty or schema.ListStoredMaps(b.Table).
func BuildNonDefault(b batch.Block, storedMaps []schema.Promoted) *Table {
	return build(b, func(v columnBuffer) bool { return !v.isDefault() }, storedMaps)
}

// build copies the columns out of their buffers, which are several times larger and
// so are released before the INSERT waits for the server.
func build(b batch.Block, isIncluded func(columnBuffer) bool, storedMaps []schema.Promoted) *Table {
	s := acquireBuffers(b.Table)
	defer s.releaseBuffers()
	s.read(b)

	t := &Table{rows: len(b.Rows)}
	var chunks [][]byte
	size := 0
	add := func(piece []byte) { chunks, size = append(chunks, piece), size+len(piece) }
	addColumn := func(name, sqlType string, v columnBuffer) {
		start := size
		v.writePrefix(add)
		v.writeData(add)
		t.Input = append(t.Input, proto.InputColumn{Name: name, Data: inputColumn{t, proto.ColumnType(sqlType), start, size}})
	}
	for g, group := range b.Table.Groups {
		for i, c := range group.Columns {
			if v := s.groups[g][i]; len(t.Input) == 0 || isIncluded(v) {
				addColumn(c.Name, c.Type.SQL, v)
			}
		}
	}
	for i, p := range storedMaps {
		s.textMaps[i].readBlock(s, b)
		addColumn(p.Column, p.TypeSQL(), s.textMaps[i])
	}
	t.wire = bytes.Join(chunks, nil)
	return t
}

// Release is for OnInput, which ch-go calls once the block is flushed. It leaves t with no
// rows and frees the bytes, of which each pooled connection would otherwise keep a copy.
func (t *Table) Release() {
	if t.connectionBuffer != nil && len(t.connectionBuffer.Buf) == 0 {
		t.connectionBuffer.Buf = nil
	}
	t.wire, t.rows, t.connectionBuffer = nil, 0, nil
}
