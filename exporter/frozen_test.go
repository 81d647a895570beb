package exporter

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// frozenSchema is a database as a release created it, dumped by the server. Once released
// it is never written again: a change of the schema is then a migration.
const frozenSchema = "../testdata/schema-v1.sql"

// frozenKeys enable the migrations that need no server configuration.
const frozenKeys = "retention_days: {rollup: 36500}\npromoted_attributes: [{key: http.response.status_code, type: int}]\n"

var rewriteSchema = flag.Bool("rewrite-schema", false, "write "+frozenSchema+" again with this build")

// dumpSchema lists tables before the views that read them.
func (s *testDatabase) dumpSchema() string {
	return "CREATE DATABASE " + s.database + ";\n\n" + s.queryText(`SELECT formatQuery(create_table_query) || ';\n' FROM system.tables
		WHERE database = '`+s.database+`' ORDER BY engine LIKE '%View', name FORMAT TSVRaw`) + "\n\n" +
		s.queryText(`SELECT format('INSERT INTO `+s.database+`.schema_migrations SETTINGS async_insert = 0 VALUES {};', toString((version, name, state, checksum, 0)))
		FROM db.schema_migrations GROUP BY version, name, state, checksum ORDER BY version FORMAT TSVRaw`) + "\n"
}

func TestFrozenSchemaAcceptsWrites(t *testing.T) {
	t.Parallel()
	db := newDedicatedDatabase(t, devserver.Options{})
	if *rewriteSchema {
		db.start(frozenKeys).stop()
		require.NoError(t, os.WriteFile(frozenSchema, []byte(db.dumpSchema()), 0o644))
		db.exec("DROP DATABASE " + db.database + " SYNC")
	}
	dump, err := os.ReadFile(frozenSchema)
	require.NoError(t, err)
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(dump), ";\n"), ";\n") {
		db.server.Exec(t, statement)
	}

	r := db.start(frozenKeys + noQueueConfig + "retry_on_failure: {enabled: false}").send(newFullData())
	db.requireStored(newFullData())
	assert.Regexp(t, `^(A schema migration is still running.*\s*)*$`, r.logText())
	for _, table := range []string{"metric_meta", "metric_meta_values", "metrics", "otel_traces", "otel_logs", "otel_metrics_sum"} {
		assert.Positive(t, db.countRows("db."+table+" WHERE NOT ignore(*)"), table)
	}
	r.send(newNumberedSample("a", 1, noon).Data)
	assert.Equal(t, 1, db.countRows("db.metric_rollup_hourly WHERE metric_name = 'a0'"))
}
