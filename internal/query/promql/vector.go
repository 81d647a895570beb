package promql

import (
	"math"
	"slices"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// vectorSplitter converts the points of histograms or summaries, which must be grouped by
// stored series, to one series for each bucket bound or quantile that the selector matches.
type vectorSplitter struct {
	batch    *batch
	selector selector
	// handleSeries receives each complete series. The array of its floats is reused after the call.
	handleSeries func(*series) error
	charge       *reader.BufferCharge

	// parent is the current stored series, and children are the series of its keys.
	parent   *series
	children []*series
	// childByKey maps the bits of a key to its series, or to nil if the selector excludes the key.
	childByKey map[uint64]*series
	// keys and targets are the keys of the previous point and their series.
	keys    []float64
	targets []*series
	// staleMarkers apply to all keys, because a point without a value can omit them.
	staleMarkers []reader.Sample
	// byteCount is the size of children.
	byteCount   int
	freeBuffers [][]reader.Sample
}

func (v *vectorSplitter) addPoint(p *reader.VectorPoint) error {
	if v.parent == nil || v.parent.id != p.SeriesID {
		if err := v.flush(); err != nil {
			return err
		}
		if v.parent = v.batch.seriesByID[p.SeriesID]; v.parent == nil {
			return nil
		}
		v.childByKey = map[uint64]*series{}
	}
	if !slices.Equal(v.keys, p.Keys) {
		v.setKeys(p.Keys)
	}
	if p.IsStale {
		v.staleMarkers = append(v.staleMarkers, reader.Sample{Time: p.Time, Value: staleNaN})
	}
	for i, child := range v.targets {
		// Of equal keys, such as an explicit bound +Inf and the total count, the last applies.
		if !p.IsStale && child != nil && (i+1 == len(v.targets) || v.targets[i+1] != child) {
			child.floats = append(child.floats, reader.Sample{Time: p.Time, Start: p.Start, Value: p.Values[i]})
			v.byteCount += reader.SampleSize
		}
	}
	return v.charge.Update(v.byteCount + len(v.staleMarkers)*max(1, len(v.children))*reader.SampleSize)
}

func (v *vectorSplitter) setKeys(keys []float64) {
	v.keys, v.targets = append(v.keys[:0], keys...), v.targets[:0]
	for _, key := range keys {
		child, ok := v.childByKey[math.Float64bits(key)]
		if !ok && v.selector.matchesValue(keyLabels[v.batch.component], formatKey(key)) {
			child = v.parent.withKey(key)
			if last := len(v.freeBuffers) - 1; last >= 0 {
				child.floats, v.freeBuffers = v.freeBuffers[last], v.freeBuffers[:last]
			}
			v.children, v.byteCount = append(v.children, child), v.byteCount+child.estimateEmptySize()
		}
		v.childByKey[math.Float64bits(key)] = child
		v.targets = append(v.targets, child)
	}
}

// flush passes the series of the current stored series to handleSeries.
func (v *vectorSplitter) flush() error {
	children, staleMarkers := v.children, v.staleMarkers
	v.parent, v.children, v.keys, v.targets, v.staleMarkers, v.byteCount = nil, nil, v.keys[:0], v.targets[:0], nil, 0
	for _, child := range children {
		child.floats = append(child.floats, staleMarkers...)
		v.freeBuffers = append(v.freeBuffers, child.floats[:0])
		if err := v.handleSeries(child); err != nil {
			return err
		}
	}
	return nil
}
