package chtest

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// dedicatedServers is the set of the running servers that Start returned.
var dedicatedServers sync.Map

// StartAndWaitForSchema calls start, which starts an exporter. An exporter starts after at most 5 s, and then
// migrates in the background. In that case this function blocks until no server runs a statement on database.
func StartAndWaitForSchema(t testing.TB, database string, start func()) {
	const startTimeout, pollInterval, requiredIdlePolls = 5 * time.Second, 100 * time.Millisecond, 10
	startedAt := time.Now()
	if start(); time.Since(startedAt) < startTimeout {
		return
	}
	ctx, cancel := context.WithTimeout(t.Context(), queryTimeout)
	defer cancel()
	for idlePollCount := 0; idlePollCount < requiredIdlePolls && ctx.Err() == nil; time.Sleep(pollInterval) {
		if idlePollCount++; isRunningStatement(ctx, database) {
			idlePollCount = 0
		}
	}
}

func isRunningStatement(ctx context.Context, database string) (isRunning bool) {
	checkServer := func(server *devserver.Server) {
		// A stopped server returns an error.
		count, err := server.Query(ctx, "SELECT count() FROM system.processes WHERE query_kind != 'Select' AND position(query, '`"+database+"`') > 0")
		isRunning = isRunning || err == nil && count != "0"
	}
	if shared := sharedServer.Load(); shared != nil {
		checkServer(shared.Server)
	}
	for key := range dedicatedServers.Range {
		if server, ok := key.(*devserver.Server); ok {
			checkServer(server)
		}
	}
	return isRunning
}
