package batch

import "github.com/typehouse/typehouse/internal/schema"

// The rules in this file decide which block a row belongs to, and so its
// deduplication token. They are part of the queue format: a change would
// duplicate or lose the rows of a batch that is replayed after an upgrade.

// MaxExpandedBytes bounds the size of a batch when each row is counted with the
// shared parts of its table, and so the memory of an INSERT on both sides.
const MaxExpandedBytes = 64 << 20

// Limit bounds a batch. A zero field is unlimited.
type Limit struct{ Items, Bytes int }

// Size is the size of a sequence of items, in each unit that is limited.
type Size struct{ Items, Bytes, ExpandedBytes int }

// Add returns the sum of s and other.
func (s Size) Add(other Size) Size {
	return Size{s.Items + other.Items, s.Bytes + other.Bytes, s.ExpandedBytes + other.ExpandedBytes}
}

// Allows reports whether size is within l and MaxExpandedBytes.
func (l Limit) Allows(size Size) bool {
	return (l.Items == 0 || size.Items <= l.Items) && (l.Bytes == 0 || size.Bytes <= l.Bytes) && size.ExpandedBytes <= MaxExpandedBytes
}

// Size measures r.
func (r Request) Size() (size Size) {
	var sizer itemSizer
	for part, data := range r.entries() {
		size = size.Add(sizer.measure(part, data))
	}
	return size
}

// itemSizer measures the items of one request, entry by entry.
type itemSizer struct {
	sharedBytes [schema.SharedPartCount]int
	// pendingBytes is the size of the entries since the previous item.
	pendingBytes int
}

// measure returns the size of the item that the entry completes, or zero if the entry is not an item.
func (s *itemSizer) measure(part schema.Part, data []byte) Size {
	s.pendingBytes += entryHeaderSize + len(data)
	if !isItem(part) {
		if part < schema.SharedPartCount {
			s.sharedBytes[part] = len(data)
		}
		return Size{}
	}
	size := Size{Items: 1, Bytes: s.pendingBytes, ExpandedBytes: len(data)}
	groups := tablesByPart[part].Groups
	for i := range len(groups) - 1 {
		size.ExpandedBytes += s.sharedBytes[groups[i].Part]
	}
	s.pendingBytes = 0
	return size
}

// slicer divides a request that exceeds its limit into slices that do not. A
// slice is identified by the index of its first item, except that the first
// slice of every request is slice 0. Slices never depend on another request, so
// a damaged record does not move the rows of the intact ones.
type slicer struct {
	itemSizer
	limit Limit
	slice int
	size  Size
}

// advance consumes an entry. index is the batch index that the next item has.
func (s *slicer) advance(part schema.Part, data []byte, index int) {
	item := s.measure(part, data)
	if item.Items == 0 {
		return
	}
	if s.size = s.size.Add(item); s.size.Items > 1 && !s.limit.Allows(s.size) {
		s.slice, s.size = index, item
	}
}
