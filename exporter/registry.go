package exporter

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/typehouse/typehouse/internal/ingest/queue"
)

// registry has the exporters that one factory has created and that are not shut
// down. The Collector creates them all before it starts any.
type registry struct {
	mutex     sync.Mutex
	exporters []*signalExporter
}

// sharedState is common to the signals of one configured exporter.
type sharedState struct {
	// warnings has each message that was logged, as a key.
	warnings sync.Map
	// shutdownStall is the time.Duration that shutdown has already waited without
	// progress. The Collector shuts the signals down in series, under one deadline.
	shutdownStall atomic.Int64
}

// add also sets e.shared.
func (r *registry) add(e *signalExporter) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	e.shared = &sharedState{}
	for _, other := range r.exporters {
		if other.config == e.config {
			e.shared = other.shared
		}
	}
	r.exporters = append(r.exporters, e)
}

func (r *registry) remove(e *signalExporter) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	r.exporters = slices.DeleteFunc(r.exporters, func(other *signalExporter) bool { return other == e })
}

// listOwners returns the logs that this process uses or is about to open.
func (r *registry) listOwners() []queue.Owner {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	owners := make([]queue.Owner, len(r.exporters))
	for i, e := range r.exporters {
		owners[i] = e.owner()
	}
	return owners
}
