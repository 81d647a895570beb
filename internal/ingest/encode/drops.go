package encode

import "iter"

// Cause is the reason that an item was not encoded.
type Cause uint8

// The causes. String returns the value of the `cause` label.
const (
	accepted Cause = iota
	NoTenant
	TooLarge
	TooDeep
	Expired
	NoType
	causeCount
)

func (c Cause) String() string {
	return [causeCount]string{"kept", "no_tenant", "too_large", "too_deep", "expired", "no_type"}[c]
}

// Drop counts the items dropped for one cause.
type Drop struct {
	Items int
	// Example is the name of the first one, or of its scope.
	Example string
}

// Drops counts the items that were dropped from a request.
type Drops [causeCount]Drop

func (d *Drops) add(cause Cause, items int, name string) {
	if d[cause].Items == 0 {
		d[cause].Example = name
	}
	d[cause].Items += items
}

// All yields the causes for which something was dropped.
func (d Drops) All() iter.Seq2[Cause, Drop] {
	return func(yield func(Cause, Drop) bool) {
		for cause, drop := range d {
			if drop.Items > 0 && !yield(Cause(cause), drop) {
				return
			}
		}
	}
}
