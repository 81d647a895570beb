package batch

import (
	"hash/maphash"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
)

// SeriesKey identifies one row of the series table, within this process.
type SeriesKey uint64

// seed prevents one tenant from crafting a key that collides with another tenant's series.
var seed = maphash.MakeSeed()

func hashSeries(owner, name, series []byte) SeriesKey {
	key := struct{ day, id uint64 }{uint64(seriesFields.time.Seek(series).Uint32()), seriesFields.seriesID.Seek(series).Uint64()}
	return SeriesKey(maphash.Bytes(seed, owner)*3 + maphash.Bytes(seed, name)*5 + maphash.Comparable(seed, key))
}

// SeriesKey returns the key of a row of a block of series.
func (b Block) SeriesKey(r *Row) SeriesKey {
	return hashSeries(b.Parts[r.Shared[schema.SeriesOwnerPart]], b.Parts[r.Shared[schema.MetricNamePart]], r.Own)
}

// SeriesBlocks returns the distinct series of b's points for which isStored is false.
func (b Batch) SeriesBlocks(isStored func(SeriesKey) bool) []Block {
	p := newPlanner()
	planned := map[SeriesKey]struct{}{}
	for _, request := range b {
		for part, data := range request.entries() {
			if part < schema.SharedPartCount {
				p.setShared(part, data)
			} else if part == schema.SeriesPart {
				key := hashSeries(p.current[schema.SeriesOwnerPart], p.current[schema.MetricNamePart], data)
				if _, seen := planned[key]; !seen && !isStored(key) {
					p.addRow(part, data, len(planned), 0)
					planned[key] = struct{}{}
				}
			}
		}
	}
	return p.buildBlocks()
}

// ItemBlocks returns the items of b: one block for each table, partition and slice.
func (b Batch) ItemBlocks() []Block {
	p := newPlanner()
	for _, request := range b {
		slicer, index := slicer{limit: request.Limit}, request.FirstIndex
		for part, data := range request.entries() {
			slicer.advance(part, data, index)
			if part < schema.SharedPartCount {
				p.setShared(part, data)
			} else if isItem(part) {
				// These tables receive most of their signal's items.
				if p.rows[part] == nil && part <= schema.PointPart {
					p.rows[part] = make([]Row, 0, b.ItemCount())
				}
				p.addRow(part, data, index, slicer.slice)
				index++
			}
		}
	}
	return p.buildBlocks()
}

// planner groups rows by table, and interns their shared parts.
type planner struct {
	current [schema.SharedPartCount][]byte
	// currentIndex is the index of current in parts, or 0 until a row refers to it.
	currentIndex [schema.SharedPartCount]int32
	interned     [schema.SharedPartCount]map[string]int32
	parts        [][]byte
	rows         [256][]Row
}

func newPlanner() *planner {
	p := &planner{parts: [][]byte{nil}}
	for part := range p.interned {
		p.interned[part] = map[string]int32{}
	}
	return p
}

func (p *planner) setShared(part schema.Part, data []byte) {
	p.current[part], p.currentIndex[part] = data, 0
}

func (p *planner) intern(part schema.Part) int32 {
	if p.currentIndex[part] == 0 {
		data := p.current[part]
		key := unsafeString(data)
		index, ok := p.interned[part][key]
		if !ok {
			index = int32(len(p.parts))
			p.interned[part][key], p.parts = index, append(p.parts, data)
		}
		p.currentIndex[part] = index
	}
	return p.currentIndex[part]
}

func (p *planner) addRow(part schema.Part, data []byte, index, slice int) {
	groups := tablesByPart[part].Groups
	row := Row{Own: data, Index: uint32(index)}
	for i := range len(groups) - 1 {
		row.Shared[groups[i].Part] = p.intern(groups[i].Part)
	}
	fields := fieldsByPart[part]
	retentionDays := fields.retentionDays.Seek(p.current[fields.retentionDays.Part]).Uint16()
	if part == schema.SeriesPart {
		row.key = newBlockKey(slice, retentionDays, uint64(fields.time.Seek(data).Uint32()))
	} else {
		row.key = newBlockKey(slice, retentionDays, fields.time.Seek(data).Uint64()/uint64(24*time.Hour))
	}
	p.rows[part] = append(p.rows[part], row)
}

func (p *planner) buildBlocks() []Block {
	var blocks []Block
	for _, t := range schema.InsertTables {
		all := Block{Table: t, Rows: p.rows[t.RowPart()], Parts: p.parts}
		rows := all.sortRows()
		start, seriesBytes := 0, 0
		for i := range rows {
			// Slices bound the blocks of items. Series have no slices, because their inserts are idempotent.
			if t == schema.Series {
				seriesBytes += all.measureRow(&rows[i])
			}
			if next := i + 1; next == len(rows) || seriesBytes >= MaxExpandedBytes || rows[next].key != rows[i].key {
				blocks = append(blocks, Block{Table: t, Rows: rows[start:next], Parts: p.parts, key: rows[i].key})
				start, seriesBytes = next, 0
			}
		}
	}
	return blocks
}
