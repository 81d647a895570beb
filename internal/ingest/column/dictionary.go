package column

import (
	"encoding/binary"
	"math"
	"unsafe"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
)

// dictionaryColumn holds a LowCardinality(String): each distinct string once, and a
// key for each value.
type dictionaryColumn struct {
	// The strings alias the rows, which outlive the insert and never change.
	lookup  map[string]uint32
	entries []dictionaryEntry
	keys    []uint32
	wire    rowbinary.Buffer
}

type dictionaryEntry struct {
	text string
	// next is the key that last followed this one. Attribute keys usually
	// repeat in the same order, so this prediction avoids most hashing.
	next uint32
}

func newDictionary() *dictionaryColumn { return &dictionaryColumn{lookup: map[string]uint32{}} }

func (d *dictionaryColumn) read(row *rowbinary.Cursor, n int) {
	for range n {
		d.appendValue(row.Bytes())
	}
}

// appendValue retains raw until reset.
func (d *dictionaryColumn) appendValue(raw []byte) {
	s := unsafe.String(unsafe.SliceData(raw), len(raw))
	if len(d.keys) == 0 {
		d.keys = append(d.keys, d.internKey(s))
		return
	}
	last := d.keys[len(d.keys)-1]
	key := d.entries[last].next
	if d.entries[key].text != s {
		key = d.internKey(s)
		d.entries[last].next = key
	}
	d.keys = append(d.keys, key)
}

func (d *dictionaryColumn) internKey(s string) uint32 {
	key, ok := d.lookup[s]
	if !ok {
		key = uint32(len(d.entries))
		d.lookup[s] = key
		d.entries = append(d.entries, dictionaryEntry{text: s, next: key})
	}
	return key
}

func (d *dictionaryColumn) repeat(from, to, count int) {
	d.keys = appendRepeats(d.keys, from, to, count)
}

func (d *dictionaryColumn) isDefault() bool { return len(d.entries) == 1 && d.entries[0].text == "" }

var sharedDictionariesWithAdditionalKeys = binary.LittleEndian.AppendUint64(nil, 1)

func (*dictionaryColumn) writePrefix(out func([]byte)) { out(sharedDictionariesWithAdditionalKeys) }

func (d *dictionaryColumn) writeData(out func([]byte)) {
	if len(d.keys) == 0 {
		return
	}
	const hasAdditionalKeys, updatesDictionary = 1 << 9, 1 << 10
	width := proto.KeyUInt32
	if len(d.entries) <= math.MaxUint8 {
		width = proto.KeyUInt8
	} else if len(d.entries) <= math.MaxUint16 {
		width = proto.KeyUInt16
	}
	wire := d.wire[:0]
	wire.Int64(hasAdditionalKeys | updatesDictionary | int64(width))
	wire.Int64(int64(len(d.entries)))
	for _, e := range d.entries {
		wire.Text(e.text)
	}
	wire.Int64(int64(len(d.keys)))
	for _, key := range d.keys {
		switch width {
		case proto.KeyUInt8:
			wire.Byte(byte(key))
		case proto.KeyUInt16:
			wire.Uint16(uint16(key))
		default:
			wire.Uint32(key)
		}
	}
	d.wire = wire
	out(wire)
}

func (d *dictionaryColumn) reset() {
	clear(d.lookup)
	clear(d.entries)
	d.entries, d.keys = d.entries[:0], d.keys[:0]
}
