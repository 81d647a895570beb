package encode

import "github.com/cespare/xxhash/v2"

// A series id is XXH64 over the tenant, resource, scope, metric and attributes.
// Stored rows join on it, so its inputs must never change.

// hashAttribute takes a key and its value as they are encoded. The odd factor
// distinguishes an integer from a double that have the same bits.
func hashAttribute(attributeType int, encoded []byte) uint64 {
	return xxhash.Sum64(encoded) * uint64(2*attributeType+1)
}

// hashPart hashes a part: the sum of its attributes' hashes, and the encoded
// fields on either side of them.
func (e *encoder) hashPart(attributes uint64, before, after []byte) uint64 {
	if !e.isHashing {
		return 0
	}
	e.hashed = e.hashed[:0]
	e.hashed.Uint64(attributes)
	e.hashed.Raw(before)
	e.hashed.Raw(after)
	return xxhash.Sum64(e.hashed)
}

// combineHashes returns the hash of inner within outer.
func (e *encoder) combineHashes(outer, inner uint64) uint64 {
	e.hashed = e.hashed[:0]
	e.hashed.Uint64(outer)
	e.hashed.Uint64(inner)
	return xxhash.Sum64(e.hashed)
}
