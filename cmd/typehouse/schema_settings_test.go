package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSchemaCommandsOverrideDSNSettings(t *testing.T) {
	t.Parallel()
	h := newHarness(t, "retention_days: {metrics: 30, rollup: 400}")
	h.startCollector().sendAllSignals("a", timestampDaysAgo(0), "ann", "bob").sendAllSignals("b", timestampDaysAgo(1), "ann", "bob")
	expectedDigest := h.computeDigest()
	h.endpoint = "tcp://" + h.server.Addr() + "?limit=1&offset=1&final=1&insert_deduplication_token=fixed&max_partitions_per_insert_block=1" +
		"&aggregate_functions_null_for_empty=1&empty_result_for_aggregation_by_empty_set=1&prefer_column_name_to_alias=1" +
		"&asterisk_include_alias_columns=1&data_type_default_nullable=1&force_primary_key=1&use_query_cache=1"
	h.writeConfig("retention_days: {metrics: 60, rollup: 500}")

	h.runSQL("DROP VIEW db.metric_meta_mv")
	h.runSQL("TRUNCATE TABLE db.metric_meta")
	require.NotEqual(t, expectedDigest, h.computeDigest())
	h.mustRunCommand("up") // backfills metric_meta
	h.mustRunCommand("retention", "--yes")
	h.mustRunCommand("status")
	assert.Equal(t, "ann:60 bob:60", h.queryRetentions()["metric_points"])
	assert.Equal(t, expectedDigest, h.computeDigest())
}
