package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

func TestStatusListsOnlyExtensionMigrationsWithTables(t *testing.T) {
	h := newHarness(t)
	h.mustRunCommand("up")
	assert.NotContains(t, h.mustRunCommand("status"), schema.QueryMetrics.Name)

	_, err := migrate.ApplyExtension(t.Context(), h.openConn(), h.database, schema.QueryMetrics)
	require.NoError(t, err)
	output := h.mustRunCommand("status")
	assert.Regexp(t, `7 +query_metrics +applied +\d{4}-`, output)
	assert.NotContains(t, output, schema.ReplicatorState.Name)
	assert.Contains(t, output, "No drift")
}
