package querymetric

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.uber.org/zap/zaptest"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
)

var auditor = Viewer{CanViewAll: true}

// harness is a Store in a separate database.
type harness struct {
	*Store
	t        *testing.T
	server   *chtest.Server
	database string
}

func newHarness(t *testing.T) *harness {
	h := &harness{t: t, server: chtest.SharedServer(t), database: chtest.NewDatabaseName(t)}
	return h.newInstance(h.server.Addr(), 0)
}

// newInstance opens another Store on the same database.
func (h *harness) newInstance(endpoint string, retentionDays uint16) *harness {
	config := chclient.Config{Endpoint: configopaque.String(endpoint), Database: h.database}
	target, err := config.Resolve(h.t.Context())
	require.NoError(h.t, err)
	store, err := Open(target, Options{RetentionDays: retentionDays, CreateSchema: true, Logger: zaptest.NewLogger(h.t)})
	require.NoError(h.t, err)
	h.t.Cleanup(func() { require.NoError(h.t, store.Close(context.Background())) })
	return &harness{store, h.t, h.server, h.database}
}

func (h *harness) tryAppend(body string) error {
	return h.Append(h.t.Context(), parseUpdate(h.t, body), Distributed, "")
}

func (h *harness) appendUpdate(format string, args ...any) {
	h.t.Helper()
	require.NoError(h.t, h.tryAppend(fmt.Sprintf(format, args...)))
}

func (h *harness) getMetrics(viewer Viewer, id string) []Combined {
	h.t.Helper()
	metrics, err := h.Get(h.t.Context(), viewer, id)
	require.NoError(h.t, err)
	return metrics
}

func (h *harness) getMetric(id string) Combined {
	h.t.Helper()
	metrics := h.getMetrics(auditor, id)
	require.Len(h.t, metrics, 1)
	return metrics[0]
}

func (h *harness) listIDs(viewer Viewer, options ListOptions) (ids []string) {
	h.t.Helper()
	metrics, err := h.List(h.t.Context(), viewer, options)
	require.NoError(h.t, err)
	for _, m := range metrics {
		ids = append(ids, m.QueryID)
	}
	return ids
}

func (h *harness) countRows() int { return h.server.QueryInt(h.t, "SELECT count() FROM "+h.table) }

// ageRows moves every row's times back by days, and applies the TTL.
func (h *harness) ageRows(days int) {
	aged := h.database + ".aged"
	h.server.Exec(h.t, "CREATE TABLE "+aged+" ENGINE = Memory AS SELECT * FROM "+h.table)
	h.server.Exec(h.t, "TRUNCATE TABLE "+h.table)
	h.server.Exec(h.t, fmt.Sprintf(`INSERT INTO %s SELECT * REPLACE (arrived - toIntervalDay(%d) AS arrived,
		first_arrived - toIntervalDay(%[2]d) AS first_arrived) FROM %s`, h.table, days, aged))
	h.server.Exec(h.t, "DROP TABLE "+aged)
	h.server.Exec(h.t, "OPTIMIZE TABLE "+h.table+" FINAL")
}
