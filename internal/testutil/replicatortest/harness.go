// Package replicatortest runs polls inside the test process, against a real ClickHouse.
package replicatortest

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/replicator"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/state"
	"github.com/typehouse/typehouse/internal/testutil/awsserver"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

// Harness is a replicator with a dedicated database. Set its mappings before the first Poll.
type Harness struct {
	*replicator.Config
	Server   *chtest.Server
	Database string
	// RescanReasons has the reason for each DynamoDB scan after the first.
	RescanReasons []string
	// OnCommit, if set, is called after each commit and before its rows are visible.
	OnCommit func()

	t       testing.TB
	client  *db.Client
	pollers []*replicator.Poller
}

// New returns a Harness that sends every AWS request to awsEndpoint.
func New(t testing.TB, awsEndpoint string) *Harness {
	h := &Harness{Config: replicator.DefaultConfig(), Server: chtest.SharedServer(t), Database: chtest.NewDatabaseName(t), t: t}
	h.ClickHouse.Endpoint, h.ClickHouse.Database = configopaque.String(h.Server.Addr()), h.Database
	h.AWS = replicator.AWS{Region: awsserver.Region, Endpoint: awsEndpoint, AccessKeyID: awsserver.AccessKeyID, SecretAccessKey: awsserver.SecretAccessKey}
	h.Server.Exec(t, "CREATE DATABASE "+h.Database)
	return h
}

// RunSQL runs a statement in which `db.` stands for Database, and returns its unescaped output.
func (h *Harness) RunSQL(sql string) string {
	h.t.Helper()
	if strings.HasPrefix(sql, "SELECT") {
		sql += " FORMAT TSVRaw"
	}
	return h.Server.QueryText(h.t, strings.ReplaceAll(sql, "db.", h.Database+"."))
}

// ReadFailures returns "state: cause" for each key in the errors table.
func (h *Harness) ReadFailures() map[string]string {
	h.t.Helper()
	failures := map[string]string{}
	for row := range strings.SplitSeq(h.RunSQL(`SELECT concat(key, '\0', state, ': ', cause, '\0') FROM db.replicator_errors FINAL`)+"\n", "\x00\n") {
		if key, cause, found := strings.Cut(row, "\x00"); found {
			failures[key] = cause
		}
	}
	return failures
}

// Restart discards the replicator's in-memory state. The next poll reads Config again.
func (h *Harness) Restart() { h.pollers = nil }

// Poll polls each mapping once.
func (h *Harness) Poll() error { return h.pollAll(false) }

// Retry polls each mapping once as `typehouse table retry` does.
func (h *Harness) Retry() error { return h.pollAll(true) }

func (h *Harness) pollAll(retryFailed bool) (err error) {
	if h.pollers == nil {
		h.pollers, err = h.NewPollers(h.t.Context())
		require.NoError(h.t, err)
		client, err := db.Dial(context.Background(), &h.ClickHouse)
		require.NoError(h.t, err)
		h.t.Cleanup(func() { require.NoError(h.t, client.Close()) })
		h.client = client
	}
	for _, poller := range h.pollers {
		poller.RetryFailed = retryFailed
		poller.OnRescan = func(reason string) { h.RescanReasons = append(h.RescanReasons, reason) }
		poller.OnCommit = func(uint64, []state.Failure) {
			if h.OnCommit != nil {
				h.OnCommit()
			}
		}
		err = errors.Join(err, poller.Poll(h.t.Context(), h.client))
	}
	return err
}
