package writer

import (
	"sync"
	"sync/atomic"

	"github.com/typehouse/typehouse/internal/chclient"
)

// host is one address. Addresses are not assumed to share anything: each has its
// schema checked, and its own series cache.
type host struct {
	address   string
	target    chclient.Target
	transport chclient.BlockTransport
	series    *seriesCache
	// meta is nil unless spans or log records are recorded in a meta table.
	meta *metaWriter

	// tables is nil until the schema has been checked, and again after an INSERT fails on it.
	tables atomic.Pointer[tableStatus]
	// inspectionLock is a mutex that a context can interrupt.
	inspectionLock chan struct{}

	// isMigratedInBackground is set once prepareEachNode has failed on this host.
	isMigratedInBackground atomic.Bool

	migrationMutex sync.Mutex
	// migration is the latest run of the migrations, or nil.
	migration *migrationRun
}

func newHost(target chclient.Target, connections int) (*host, error) {
	transport, err := target.OpenBlockTransport(connections)
	return &host{address: target.Addresses[0], target: target, transport: transport, series: newSeriesCache(), inspectionLock: make(chan struct{}, 1)}, err
}

// getFinishedMigration returns the latest run of the migrations, or nil if there is none or it is in progress.
func (h *host) getFinishedMigration() *migrationRun {
	h.migrationMutex.Lock()
	defer h.migrationMutex.Unlock()
	if h.migration == nil || !h.migration.isFinished() {
		return nil
	}
	return h.migration
}
