package column

import (
	"runtime"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// blockBuffers has the column buffers of a table, which successive blocks reuse.
type blockBuffers struct {
	table  *schema.Table
	groups []tupleColumn
	// textMaps has a buffer for each of the table's stored maps.
	textMaps []*textMapColumn

	cursor rowbinary.Cursor
	// firstRow is, for each shared part, the first row that has it.
	firstRow map[int32]int
}

// bufferPools keeps a few blockBuffers for each table. A sync.Pool would lose them
// to the garbage collections that decoding OTLP causes between any two blocks.
var bufferPools = func() map[*schema.Table]chan *blockBuffers {
	byTable := map[*schema.Table]chan *blockBuffers{}
	for _, t := range schema.InsertTables {
		byTable[t] = make(chan *blockBuffers, 4)
	}
	return byTable
}()

// bufferSemaphore limits the blockBuffers in use. Filling one is CPU-bound, so
// more of them than there are processors would only use memory.
var bufferSemaphore = make(chan struct{}, runtime.GOMAXPROCS(0))

func acquireBuffers(table *schema.Table) *blockBuffers {
	bufferSemaphore <- struct{}{}
	select {
	case s := <-bufferPools[table]:
		return s
	default:
	}
	s := &blockBuffers{table: table, firstRow: map[int32]int{}}
	for _, g := range table.Groups {
		var group tupleColumn
		for _, c := range g.Columns {
			group = append(group, newColumnBuffer(c.Type))
		}
		s.groups = append(s.groups, group)
	}
	for _, p := range schema.ListStoredMaps(table) {
		s.textMaps = append(s.textMaps, newTextMapColumn(p))
	}
	return s
}

func (s *blockBuffers) read(b batch.Block) {
	own := len(s.groups) - 1
	for g, group := range s.groups[:own] {
		s.readShared(b, b.Table.Groups[g].Part, func(part []byte) {
			s.cursor = rowbinary.NewCursor(part)
			group.read(&s.cursor, 1)
		}, group.repeat)
	}
	for i := range b.Rows {
		s.cursor = rowbinary.NewCursor(b.Rows[i].Own)
		s.groups[own].read(&s.cursor, 1)
	}
}

// readShared reads each distinct part once, and copies it for its other rows.
func (s *blockBuffers) readShared(b batch.Block, part schema.Part, readPart func([]byte), repeat func(from, to, count int)) {
	clear(s.firstRow)
	for row := 0; row < len(b.Rows); {
		index, end := b.Rows[row].Shared[part], row+1
		for end < len(b.Rows) && b.Rows[end].Shared[part] == index {
			end++
		}
		first, seen := s.firstRow[index]
		if !seen {
			first, s.firstRow[index] = row, row
			readPart(b.Parts[index])
			row++
		}
		if row < end {
			repeat(first, first+1, end-row)
		}
		row = end
	}
}

func (s *blockBuffers) releaseBuffers() {
	for _, group := range s.groups {
		group.reset()
	}
	for _, m := range s.textMaps {
		m.reset()
	}
	s.cursor = rowbinary.Cursor{}
	select {
	case bufferPools[s.table] <- s:
	default:
	}
	<-bufferSemaphore
}
