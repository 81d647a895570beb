package promql

import (
	"encoding/binary"
	"fmt"
	"iter"
	"slices"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/prometheus/model/labels"
)

// identity determines which stored series merge. It excludes metadata such as the description and the scope version.
type identity struct {
	// source is a hash of the tenant, the resource, and the name and attributes of the scope.
	source uint64
	// stream is a hash of the metric name, the point attributes, and whether the temporality is delta.
	stream uint64
}

func combineHashes(hashes ...uint64) uint64 {
	buffer := make([]byte, 0, 32)
	for _, hash := range hashes {
		buffer = binary.LittleEndian.AppendUint64(buffer, hash)
	}
	return xxhash.Sum64(buffer)
}

// groupByLabels sorts list by labels, and yields each run of equal labels.
func groupByLabels(list []*series) iter.Seq[[]*series] {
	slices.SortFunc(list, func(a, b *series) int { return labels.Compare(a.labels, b.labels) })
	return func(yield func([]*series) bool) {
		for remaining := list; len(remaining) > 0; {
			length := 1
			for length < len(remaining) && labels.Equal(remaining[0].labels, remaining[length].labels) {
				length++
			}
			if !yield(remaining[:length]) {
				return
			}
			remaining = remaining[length:]
		}
	}
}

// resolveCollisions sets SeriesLabel on series that have equal labels and different identities. Where the source
// is enough to distinguish them, the value does not depend on the metric, so that binary operators still match.
func resolveCollisions(list []*series) {
	for group := range groupByLabels(list) {
		if !slices.ContainsFunc(group, func(s *series) bool { return s.identity != group[0].identity }) {
			continue
		}
		streamBySource, isAmbiguous := map[uint64]uint64{}, map[uint64]bool{}
		for _, s := range group {
			if stream, ok := streamBySource[s.source]; ok && stream != s.stream {
				isAmbiguous[s.source] = true
			}
			streamBySource[s.source] = s.stream
		}
		for _, s := range group {
			value := fmt.Sprintf("%016x", s.source)
			if isAmbiguous[s.source] {
				value += fmt.Sprintf("-%016x", s.stream)
			}
			s.labels = labels.NewBuilder(s.labels).Set(SeriesLabel, value).Labels()
		}
	}
}

// mergeSeries returns one series for each distinct set of labels, sorted by labels.
func mergeSeries(list []*series) (merged []*series) {
	for group := range groupByLabels(list) {
		first := group[0]
		for _, s := range group[1:] {
			first.floats = append(first.floats, s.floats...)
			first.histograms = append(first.histograms, s.histograms...)
			first.exemplars = append(first.exemplars, s.exemplars...)
		}
		merged = append(merged, first)
	}
	return merged
}
