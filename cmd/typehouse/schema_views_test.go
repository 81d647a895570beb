package main

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	frozenPromotedKey = "promoted_attributes: [{key: http.response.status_code, type: int}]"
	forceMapIndex     = " SETTINGS force_data_skipping_indices = 'promoted_attr_text'"
)

// startReleasedInserts inserts spans and log records as release 0.1.0 does: it names only the columns
// that have a value, and none of the stored maps. stop returns the number of rows of each table.
func (h *harness) startReleasedInserts() (stop func() int) {
	ctx, cancel := context.WithCancel(h.t.Context())
	var (
		writer   sync.WaitGroup
		rowCount int
		err      error
	)
	insertRows := func() {
		for _, table := range []string{"spans", "logs"} {
			if err == nil {
				_, err = h.server.Query(h.t.Context(), fmt.Sprintf("INSERT INTO %s.%s (tenant, service_name, resource_str_attributes, timestamp, str_attributes, int_attributes) "+
					"SETTINGS async_insert = 0, insert_deduplication_token = '%[3]d' VALUES ('ann', 'released', [('host', 'h')], now64(9), [('z', 'text')], [('k', 7)])", h.database, table, rowCount))
			}
		}
		rowCount++
	}
	insertRows()
	writer.Go(func() {
		for isLast := false; err == nil && !isLast; insertRows() {
			isLast = ctx.Err() != nil
		}
	})
	return func() int {
		cancel()
		writer.Wait()
		require.NoError(h.t, err)
		return rowCount
	}
}

// describeSelectAll returns the columns of SELECT * on the views of spans and logs. It omits the
// name of the session's time zone, which some expressions add to a type.
func (h *harness) describeSelectAll() (columns string) {
	for _, view := range []string{"otel_traces", "otel_traces_trace_id_ts", "otel_logs"} {
		columns += h.runSQL("DESCRIBE (SELECT * FROM db."+view+") SETTINGS session_timezone = 'UTC' FORMAT TSVRaw") + "\n"
	}
	return strings.NewReplacer(", 'UTC'", "", "('UTC')", "").Replace(columns)
}

func TestReleasedDatabasesAreUpgradedDuringInserts(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		storeMapsKey             string
		isAdopted, hasStoredMaps bool
	}{
		"created":                {},
		"adopted":                {isAdopted: true, hasStoredMaps: true},
		"adopted, with maps off": {storeMapsKey: "store_view_maps: false", isAdopted: true},
		"stored maps":            {storeMapsKey: "store_view_maps: true", hasStoredMaps: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			h := newHarness(t, frozenPromotedKey, fmt.Sprint("store_view_maps: ", c.hasStoredMaps && !c.isAdopted))
			h.createFrozenSchema()
			if c.isAdopted {
				h.createLegacyLogsTable("otel_logs_before_typehouse").mustRunCommand("up", "contrib_views")
			}
			releasedColumns, stop := h.describeSelectAll(), h.startReleasedInserts()
			h.writeConfig(frozenPromotedKey, c.storeMapsKey).startCollector().sendValues("k", 7)
			rowCount := fmt.Sprint(stop() + 1)

			assert.Regexp(t, `(?s)span_log_views +applied.*No drift`, h.mustRunCommand("status"))
			assert.Contains(t, h.mustRunCommand("up"), "nothing to do")
			assert.Equal(t, releasedColumns, h.describeSelectAll())
			assert.Equal(t, "0", h.runSQL("SELECT count() FROM system.mutations WHERE database = '"+h.database+"'"))
			assert.Equal(t, c.hasStoredMaps, h.queryColumnKind("logs", "attr_text") == "MATERIALIZED")
			assert.Equal(t, rowCount, h.runSQL("SELECT count() FROM db.otel_logs WHERE LogAttributes['k'] = '7'"))
			assert.Equal(t, "{'k':'7','z':'text'}\t{'host':'h'}", h.runSQL("SELECT DISTINCT LogAttributes, ResourceAttributes FROM db.otel_logs WHERE ServiceName = 'released'"))
			query := "SELECT count() FROM db.otel_traces WHERE SpanAttributes['k'] = '7'"
			if c.hasStoredMaps {
				query += forceMapIndex
			}
			assert.Equal(t, rowCount, h.runSQL(query))
			if c.isAdopted {
				assert.Equal(t, "all_1_1_0\t1", h.runSQL("SELECT _part, TimestampTime > now() - 7200 FROM db.otel_logs WHERE Body = 'old'"))
			}
		})
	}
}

func TestMergeTablesFollowReversals(t *testing.T) {
	t.Parallel()
	const countQuery = "SELECT count() FROM db.otel_logs WHERE LogAttributes['k'] = '7'"
	h := newHarness(t).createLegacyLogsTable("otel_logs")
	collector := h.startCollector()
	collector.sendValues("k", 7)
	assert.Equal(t, "MATERIALIZED", h.queryColumnKind("spans", "attr_text"), "contrib's table enables the stored maps before it is adopted")
	h.runSQL("RENAME TABLE db.otel_logs TO db.otel_logs_before_typehouse")
	h.mustRunCommand("up")

	for i, migration := range []string{"span_log_views", "contrib_views", "promoted_attributes"} {
		require.Contains(t, strings.Fields(h.listTables()), "otel_logs_typehouse_view")
		h.mustRunCommand("down", migration)
		assert.NotContains(t, h.listTables(), "_typehouse_", migration)
		collector.sendValues("k", 7)
		if migration != "contrib_views" {
			assert.Equal(t, fmt.Sprint(i+2), h.runSQL(countQuery), migration)
		}
		h.mustRunCommand("up")
		assert.Equal(t, fmt.Sprint(i+2), h.runSQL(countQuery), migration)
	}

	h.runSQL("DROP VIEW db.otel_logs_typehouse_view")
	assert.Regexp(t, `span_log_views +pending`, h.mustRunCommand("status"))
	h.mustRunCommand("down", "tables", "--yes")
	assert.Equal(t, "otel_logs_before_typehouse", h.listTables())
}
