package exporter

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

const eachNodeConfig = fastRetryConfig + "cluster_name: '{cluster}'\nmigrate_each_node: true\n"

func TestClusterStoresRetriedBlocksOnce(t *testing.T) {
	t.Parallel()
	cluster := chtest.OpenCluster(t)
	db, proxy := &testDatabase{t, cluster.Nodes[1], cluster.Database}, faultproxy.Start(t, cluster.Nodes[0].Addr())
	for _, table := range []string{"`spans`", "`logs`", "`metric_points`"} {
		proxy.RejectInserts(1, table, proto.ErrTableIsReadOnly, "Table is in readonly mode")
		proxy.DropReplies(1, table)
	}
	data := concatData(newRandomData(3, 2), newNumberedSample("a", 100, toTimestamp(time.Now())).Data)
	db.startAt(proxy.Addr()+","+chtest.JoinAddrs(cluster.Nodes[1:]...), fastRetryConfig+strings.Join(cluster.Keys, "\n")).send(data).stop()
	assert.Positive(t, proxy.Counts().Rejected)
	cluster.SyncReplicas(t)
	db.requireStored(data)
}

func TestWritesSurviveClusterChanges(t *testing.T) {
	t.Parallel()
	// The second node is a replica that is down, and the first address of the endpoint.
	nodes := chtest.StartCluster(t, devserver.Options{UsersXML: `<users>
		<writer><password/><grants><query>GRANT INSERT ON *.*</query></grants></writer>
	</users>`}, 2, 1)
	require.NoError(t, nodes[1].Kill())
	endpoint, now := chtest.JoinAddrs(nodes[1], nodes[0], nodes[2]), toTimestamp(time.Now())

	t.Run("a shard without tables gets them, and the series of its points", func(t *testing.T) {
		db := &testDatabase{t, nodes[0], "new_shard"}
		r := db.startAt(endpoint, eachNodeConfig+noQueueConfig+"retention_days: {rollup: 400}").send(newNumberedSample("a", 50, now).Data)
		pointCount, spanCount := 50+db.countRows("db.metric_points_local"), 50+db.countRows("db.spans_local")
		nodes[2].Exec(t, "DROP DATABASE new_shard SYNC")
		r.send(newNumberedSample("a", 50, now+1).Data).stop()
		assert.Equal(t, fmt.Sprintf("%[1]d\t%[1]d", pointCount), db.queryText("SELECT count(), countIf(metric_type = 'gauge') FROM db.metrics"))
		assert.Equal(t, fmt.Sprintf("%d\t2", spanCount), db.queryText("SELECT count(), uniqExact(_shard_num) FROM db.spans"))
	})
	t.Run("cached series are written again if they are on another shard than their points", func(t *testing.T) {
		for _, isResharded := range []bool{false, true} {
			db, data := &testDatabase{t, nodes[0], chtest.NewDatabaseName(t)}, otlptest.Data{Metrics: newNumberedSample("a", 50, now).Metrics}
			r := db.startAt(endpoint, eachNodeConfig+noQueueConfig).send(data)
			if isResharded {
				// The state after a shard is added: the first shard has every series.
				db.exec("INSERT INTO db.metric_series_local SELECT * FROM db.metric_series")
				(&testDatabase{t, nodes[2], db.database}).exec("TRUNCATE TABLE db.metric_series_local")
			}
			r.send(data).stop()
			assert.Equal(t, 100, db.countRows("db.metrics WHERE metric_type = 'gauge'"))
			assert.Equal(t, isResharded, strings.Contains(r.logText(), "Cached series are missing"))
		}
	})
	for _, c := range []struct{ user, constraint string }{
		{"writer", "CONSTRAINT c CHECK span_name NOT LIKE 'a1_'"},
		{"writer", "COLUMN c UInt8 MATERIALIZED throwIf(span_name LIKE 'a1_')"},
		{"default", "COLUMN c UInt8 MATERIALIZED throwIf(span_name LIKE 'a1_')"},
	} {
		t.Run(c.user+" isolates the rows that fail a "+c.constraint, func(t *testing.T) {
			db := &testDatabase{t, nodes[0], chtest.NewDatabaseName(t)}
			db.startAt(endpoint, eachNodeConfig).send(otlptest.Data{Logs: newNumberedSample("a", 1, now).Logs}).stop()
			(&testDatabase{t, nodes[2], db.database}).exec("ALTER TABLE db.spans_local ADD " + c.constraint)
			r := db.startAt("tcp://"+c.user+"@"+endpoint, eachNodeConfig+"create_schema: false")
			r.send(otlptest.Data{Traces: newNumberedSample("a", 40, now).Traces}).stop()
			assert.Equal(t, "30", db.queryText("SELECT uniqExact(span_name) FROM db.spans WHERE span_name NOT LIKE 'a1_'"))
			assert.Positive(t, r.countDropped("refused"))
			if c.user == "writer" && strings.HasPrefix(c.constraint, "COLUMN") {
				assert.Contains(t, r.logText(), "SELECT on system.clusters")
			} else {
				assert.Equal(t, 30, db.countRows("db.spans WHERE span_name NOT LIKE 'a1_'"))
			}
		})
	}
}

func TestReadOnlyReplicaReceivesNoInsert(t *testing.T) {
	t.Parallel()
	nodes := chtest.StartCluster(t, devserver.Options{ConfigXML: chtest.StartZooKeeper(t), UsersXML: `<profiles><default>
		<load_balancing>in_order</load_balancing><prefer_localhost_replica>0</prefer_localhost_replica>
		<fallback_to_stale_replicas_for_distributed_queries>1</fallback_to_stale_replicas_for_distributed_queries>
		<max_replica_delay_for_distributed_queries>0</max_replica_delay_for_distributed_queries>
	</default></profiles>`}, 2)
	readOnly, writable := &testDatabase{t, nodes[0], "otel"}, &testDatabase{t, nodes[1], "otel"}
	data := otlptest.Data{Traces: newNumberedSample("a", 10, toTimestamp(time.Now())).Traces}
	r := writable.startAt(chtest.JoinAddrs(nodes[1], nodes[0]), eachNodeConfig+noQueueConfig).send(data)
	// A replicated table of chDB is always read-only.
	readOnly.exec("RENAME TABLE db.spans_local TO db.original")
	readOnly.exec("CREATE TABLE db.spans_local AS db.original ENGINE = ReplicatedMergeTree('/spans', 'r1') COMMENT 'typehouse'")
	rowCount := writable.countRows("db.spans_local")
	r.send(data)
	assert.Equal(t, rowCount+10, writable.countRows("db.spans_local"))
}

func TestInsertQuorumIsSentAndItsErrorsAreRetried(t *testing.T) {
	t.Parallel()
	db := newTestDatabase(t)
	r, proxy := db.startProxied("insert_quorum: 2\ndeduplication_window: 1234")
	for _, code := range []proto.Error{285, 286, 319, 999} { // too few replicas, unsatisfied quorum, unknown status, Keeper
		proxy.RejectInserts(1, "`spans`", code, "replication error")
	}
	data := newNumberedSample("a", 10, noon).Data
	r.send(data).stop()
	assert.Equal(t, 4, proxy.Counts().Rejected)
	db.requireStored(data)
	assert.Contains(t, db.queryText("SHOW CREATE db.spans"), "non_replicated_deduplication_window = 1234")
	db.exec("SYSTEM FLUSH LOGS")
	assert.Equal(t, "2", db.queryText("SELECT DISTINCT Settings['insert_quorum'] FROM system.query_log WHERE startsWith(query, 'INSERT INTO db.`spans`')"))
}

func TestRejectedTuningSettingsAreOmitted(t *testing.T) {
	t.Parallel()
	var constraints string
	for _, name := range []string{
		"merge_tree_ttl_only_drop_parts", "merge_tree_min_bytes_for_wide_part", "merge_tree_string_serialization_version", "merge_tree_index_granularity",
		"merge_tree_vertical_merge_optimize_ttl_delete", "optimize_on_insert", "distributed_ddl_output_mode", "distributed_insert_skip_read_only_replicas",
	} {
		constraints += "<" + name + "><const/></" + name + ">"
	}
	server := chtest.Start(t, devserver.Options{UsersXML: `<profiles>
		<tuned><compatibility>25.8</compatibility><constraints>` + constraints + `</constraints></tuned>
		<undeduplicated><constraints><merge_tree_non_replicated_deduplication_window><const/></merge_tree_non_replicated_deduplication_window></constraints></undeduplicated>
	</profiles><users>
		<tuned><password/><profile>tuned</profile></tuned>
		<undeduplicated><password/><profile>undeduplicated</profile></undeduplicated>
	</users>`})
	for database, endpoint := range map[string]string{"native": "tcp://tuned@" + server.Addr(), "http": "http://tuned@" + server.HTTPAddr()} {
		db := &testDatabase{t, server, database}
		// Retries are enabled, since the server closes the connection after it rejects a setting,
		// and ch-go can then report its failed write instead of the server's exception.
		r := db.startAt(endpoint, noQueueConfig+fastRetryConfig).send(newFullData())
		db.requireStored(newFullData())
		assert.NotContains(t, strings.ToLower(r.logText()), "setting")
		definition := db.queryText("SHOW CREATE db.logs")
		assert.NotContains(t, definition, "min_bytes_for_wide_part")
		assert.Contains(t, definition, "min_level_for_wide_part = 1")
	}
	(&testDatabase{t, server, "otel"}).startAt("tcp://undeduplicated@"+server.Addr(), "").waitForLog("non_replicated_deduplication_window")
}
