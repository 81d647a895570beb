package writer

import (
	"context"
	"time"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// newNodeCheckInterval is how often a writer looks for nodes without tables. A replica
// without them causes no error, because a Distributed table chooses another one.
const newNodeCheckInterval = time.Minute

// prepareEachNode migrates every address before the first write. An address that
// fails does not prevent writes, and is migrated in the background from then on.
func (w *Writer) prepareEachNode(ctx context.Context) error {
	for _, h := range w.hosts {
		if h.isMigratedInBackground.Load() {
			continue
		}
		if _, err := w.prepareHost(ctx, h); err != nil && ctx.Err() != nil {
			return h.wrapError(err)
		} else if err != nil {
			h.isMigratedInBackground.Store(true)
			w.startMigration(h)
		}
	}
	return nil
}

// handleShardError reacts to a failed INSERT that a new shard can have caused. The shard
// needs tables, and then the series of the points that it will receive.
func (s session) handleShardError(err error) {
	if class := chclient.ClassifyError(err); s.Layout.Cluster == "" || class != chclient.MissingTable && class != chclient.RemoteUnreachable {
		return
	}
	for _, h := range s.hosts {
		h.series.reset()
		if run := h.getFinishedMigration(); run != nil && (h == s.host || s.Layout.EachNode) && time.Since(run.finishedAt) >= tableRecheckInterval {
			s.startMigration(h)
		}
	}
}

// checkForNewNodes creates the schema on nodes that have joined since the latest successful migration.
func (w *Writer) checkForNewNodes(h *host) {
	if run := h.getFinishedMigration(); w.Layout.Cluster != "" && run != nil && run.err == nil && time.Since(run.finishedAt) >= newNodeCheckInterval {
		w.startMigrationRun(h, migrate.UpOnNewNodes)
	}
}
