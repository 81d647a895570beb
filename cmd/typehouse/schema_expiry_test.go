package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

const coldStorageKey = "cold_storage: {policy: tiered, volume: cold, after_days: 7}"

func startTieredServer(t *testing.T) *chtest.Server {
	return chtest.Start(t, devserver.Options{PartLog: true, ConfigXML: fmt.Sprintf(`<storage_configuration>
		<disks><slow><path>%s/</path></slow></disks>
		<policies><tiered><move_factor>0</move_factor><volumes>
			<default><disk>default</disk></default><cold><disk>slow</disk></cold>
		</volumes></tiered></policies></storage_configuration>`, t.TempDir())})
}

// countTables counts the tables whose engine clauses contain text.
func (h *harness) countTables(text string) string {
	return h.runSQL("SELECT count() FROM system.tables WHERE database = '" + h.database + "' AND position(engine_full, '" + text + "') > 0")
}

func TestExpiredPartsAreDroppedWithoutAScan(t *testing.T) {
	t.Parallel()
	const rowCount, maxReadRowCount = 200_000, 2 * 8192
	server := startTieredServer(t)
	released, upgraded := newHarnessWithServer(t, server), newHarnessWithServer(t, server)
	created, tiered := newHarnessWithServer(t, server), newHarnessWithServer(t, server, coldStorageKey)
	released.restoreFrozenDump()
	upgraded.restoreFrozenDump()
	all := []*harness{released, upgraded, created, tiered}
	for _, h := range all[1:] {
		h.mustRunCommand("up")
	}
	for _, h := range all {
		// The merges are stopped, so that the rows can be inserted shortly before they expire.
		h.runSQL("SYSTEM STOP MERGES db.spans")
		h.runSQL("ALTER TABLE db.spans MODIFY SETTING min_level_for_wide_part = 0, min_bytes_for_wide_part = 0")
		h.runSQL(fmt.Sprintf("INSERT INTO db.spans (retention_days, timestamp) SELECT 1, now() - INTERVAL 1 DAY + 1 FROM numbers(%d) "+
			"SETTINGS optimize_on_insert = 0, max_block_size = %[1]d", rowCount))
		h.runSQL("INSERT INTO db.spans (retention_days, timestamp) SELECT 0, arrayJoin([toDateTime64(0, 9), now64(9), toDateTime64('2262-01-01', 9)])")
	}
	created.waitUntilResult(fmt.Sprintf("SELECT toUnixTimestamp(now()) > %d", time.Now().Unix()+1), "1")
	for _, h := range all {
		h.runSQL("SYSTEM START MERGES db.spans")
	}
	for _, h := range all {
		h.waitUntilResult("SELECT count() FROM db.spans", "3")
		query := "FROM system.part_log WHERE database = '" + h.database + "' AND table = 'spans' AND event_type = 'MergeParts' AND startsWith(partition_id, '1-')"
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			_, err := server.Query(t.Context(), "SYSTEM FLUSH LOGS")
			require.NoError(c, err)
			count, _ := server.Query(t.Context(), "SELECT count() "+query)
			assert.Equal(c, "1", count)
		}, time.Minute, 50*time.Millisecond)
		if readRowCount := server.QueryInt(t, "SELECT sum(read_rows) "+query); h == released {
			assert.Equal(t, rowCount, readRowCount)
		} else {
			assert.LessOrEqual(t, readRowCount, maxReadRowCount)
		}
	}
}

func TestExpiryMigrationRewritesNothingAndKeepsOtherRules(t *testing.T) {
	t.Parallel()
	const conditionalRule = "WHERE retention_days > 0"
	h := newHarnessWithServer(t, startTieredServer(t), "create_schema: false", "retention_days: {rollup: 400, tenants: {bob: {traces: 36500}}}")
	h.restoreFrozenDump()
	h.runSQL("ALTER TABLE db.logs MODIFY SETTING storage_policy = 'tiered'")
	h.runSQL("ALTER TABLE db.logs MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(9) TO VOLUME 'cold', " +
		"toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE " + conditionalRule)
	h.runSQL("ALTER TABLE db.metric_summaries MODIFY TTL toDate32(timestamp) + 3 WHERE tenant = 'custom'")
	c := h.startCollector().sendAllSignals("1970", 1, "ann").sendAllSignals("now", timestampDaysAgo(0), "ann", "bob")
	digest, originalDDL := h.computeDigest(), h.dumpDDL()
	countMutations := func() string { return h.runSQL("SELECT count() FROM system.mutations") }
	mutationCount := countMutations()

	h.mustRunCommand("up", "part_expiry")
	assert.Equal(t, mutationCount, countMutations())
	assert.Equal(t, "0", h.countTables(conditionalRule))
	assert.Equal(t, "1", h.countTables("toIntervalDay(9) TO VOLUME"))
	assert.Contains(t, h.runSQL("SHOW CREATE db.metric_summaries"), "custom")
	h.applyTTL()
	assert.Equal(t, digest, h.computeDigest())
	c.sendAllSignals("later", timestampDaysAgo(0), "ann")

	h.mustRunCommand("down", "part_expiry")
	assert.Equal(t, originalDDL, h.dumpDDL())
	h.writeConfig(coldStorageKey).mustRunCommand("up")
	assert.Equal(t, "0", h.countTables(conditionalRule))
	assert.Equal(t, "7", h.countTables("toIntervalDay(7) TO VOLUME"))

	// Release 0.1.0 restores the conditional rule when it applies cold_storage.
	h.runSQL("ALTER TABLE db.spans MODIFY TTL toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(7) TO VOLUME 'cold', " +
		"toDateTime64(timestamp, 0, 'UTC') + toIntervalDay(retention_days) DELETE " + conditionalRule)
	assert.Regexp(t, `part_expiry +pending`, h.mustRunCommand("status"))
	h.writeConfig().mustRunCommand("up")
	assert.Equal(t, "7", h.countTables("toIntervalDay(7) TO VOLUME"))
	h.mustRunCommand("down", "cold_storage")
	assert.Equal(t, "0", h.countTables(conditionalRule))
	assert.Equal(t, "0", h.countTables("TO VOLUME"))
}
