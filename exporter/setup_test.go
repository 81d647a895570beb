package exporter

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema/migrate"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

// dumpDDL returns the database's schema, without its name and the checksums in comments, which depend on the name.
func (s *testDatabase) dumpDDL() string {
	return strings.ReplaceAll(s.queryText("SELECT replaceRegexpOne(create_table_query, ':v2:[0-9a-f]+', '') FROM system.tables WHERE database = '"+s.database+"' ORDER BY name"), s.database, "")
}

func TestFourCollectorsStartingTogetherMakeOneSchema(t *testing.T) {
	reference, shared, data := newTestDatabase(t), newTestDatabase(t), newNumberedSample("a", 2, noon).Data
	reference.start("").stop()
	var starting sync.WaitGroup
	for range 4 {
		starting.Go(func() { shared.start(fastRetryConfig).send(data).stop() })
	}
	starting.Wait()
	assert.Equal(t, reference.dumpDDL(), shared.dumpDDL())
	shared.requireStored(concatData(data, data, data, data))
}

func TestInterruptedMigrationResumesAtStartup(t *testing.T) {
	t.Parallel()
	reference := newTestDatabase(t)
	reference.start("").stop()
	for stepCount := 1; ; stepCount += 5 {
		db := newTestDatabase(t)
		cfg, err := loadConfig(t, endpointConfig+"database: "+db.database)
		require.NoError(t, err)
		conn := db.openConn()
		server, err := migrate.ReadSnapshot(t.Context(), conn, cfg.Layout())
		require.NoError(t, err)
		steps, err := server.PlanUp(migrate.IsAppliedAtStartup)
		require.NoError(t, err)
		if stepCount >= len(steps) {
			return
		}
		require.NoError(t, migrate.RunSteps(t.Context(), conn, db.database, steps[:stepCount]))
		db.start(noQueueConfig).send(newNumberedSample("a", 1, noon).Data).stop()
		require.Equal(t, reference.dumpDDL(), db.dumpDDL(), "after %d steps", stepCount)
	}
}

func TestMigrationSlowerThanTheTimeoutFinishesWhileAnotherWrites(t *testing.T) {
	t.Parallel()
	db, first, second := newTestDatabase(t), newNumberedSample("a", 3, noon).Data, newNumberedSample("b", 3, noon).Data
	writing := db.start(noQueueConfig)
	db.exec("DROP VIEW db.metric_meta_mv")
	// The backfill inserts into this table, which now takes a second.
	db.exec("ALTER TABLE db.metric_meta ADD CONSTRAINT slow CHECK sleep(1) = 0")
	writing.send(first)
	var migrating sync.WaitGroup
	migrating.Go(func() { db.start(fastRetryConfig + "timeout: 100ms").stop() })
	writing.send(second)
	migrating.Wait()
	db.requireStored(concatData(first, second))
	assert.Equal(t, "6", db.queryText("SELECT uniqExact(metric_name) FROM db.metric_meta"))
}

func TestUsersAndNames(t *testing.T) {
	t.Parallel()
	const password = "p@ss/w:o%rd#?"
	server := chtest.Start(t, devserver.Options{Timezone: "Asia/Shanghai", UsersXML: `<users>
		<owner><password>` + password + `</password></owner>
		<inserter><password>x</password><grants><query>GRANT INSERT ON *.*</query></grants></inserter>
		<viewer><password>x</password><profile>viewer</profile></viewer>
	</users><profiles><viewer><readonly>1</readonly></viewer></profiles>`})
	data := newNumberedSample("a", 2, toTimestamp(time.Date(2026, 3, 8, 23, 0, 0, 0, time.UTC))).Data // Monday in Shanghai

	t.Run("special characters in the database and password", func(t *testing.T) {
		for i, credentials := range []string{"owner:" + password + "@", url.UserPassword("owner", password).String() + "@", ""} {
			db := &testDatabase{t, server, []string{"my-db", "127", "it's {a:b}?"}[i]}
			keys := ""
			if credentials == "" {
				keys = fmt.Sprintf("username: owner\npassword: %q", password)
			}
			db.startAt("tcp://"+credentials+selectAddr(t, server), keys).send(data).stop()
			db.requireStored(data)
			assert.Equal(t, "2026-03-08\t2026-03-02\t(0,'2026-03-08')", db.queryText(`SELECT (SELECT any(day) FROM db.metric_series),
				(SELECT any(week) FROM db.metric_meta), any(_partition_value) FROM db.spans`))
		}
	})
	t.Run("wrong password", func(t *testing.T) {
		r := (&testDatabase{t, server, "x"}).startAt("tcp://owner:hunter2@"+selectAddr(t, server), "")
		r.waitForLog("check username and password")
		assert.NotContains(t, r.logText(), "hunter2")
	})
	t.Run("minimal grants", func(t *testing.T) {
		db := &testDatabase{t, server, "made"}
		r := db.startAt("inserter:x@"+selectAddr(t, server), fastRetryConfig+"create_schema: false").send(data)
		r.waitForLog("typehouse schema up")
		db.start("").stop()
		r.stop()
		db.requireStored(data)
		names := collectTexts(t)(reader.New(db.openConnAt("viewer:x@"+server.Addr()), db.database).ListMetricNames(t.Context(), defaultTenantFilter))
		assert.Equal(t, []string{"a0", "a1"}, names)
	})
}

func TestDrift(t *testing.T) {
	s := newNumberedSample("a", 2, noon)
	s.spans.At(0).SetFlags(1 << 20)
	s.spans.At(0).TraceState().FromRaw("k=v")
	data := s.Data
	for name, c := range map[string]struct{ change, logged, fix string }{
		"extra column":   {change: "ALTER TABLE db.spans ADD COLUMN mine UInt8 FIRST"},
		"newer schema":   {change: "INSERT INTO db.schema_migrations VALUES (999, 'future', 'applied', 0, now())", logged: "999 future"},
		"missing column": {"ALTER TABLE db.spans DROP COLUMN trace_state", "lacks the column trace_state", "ALTER TABLE db.spans ADD COLUMN trace_state String"},
		"retyped column": {"ALTER TABLE db.spans MODIFY COLUMN flags UInt8", "column flags of table", "ALTER TABLE db.spans MODIFY COLUMN flags UInt32"},
	} {
		t.Run(name, func(t *testing.T) {
			db := newTestDatabase(t)
			running := db.start(fastRetryConfig + fastFlushConfig)
			db.exec(c.change)
			started := db.start(fastRetryConfig + fastFlushConfig)
			running.send(data)
			started.send(data).waitForLog(c.logged)
			if c.fix != "" {
				waitUntil(t, "a retry", func() bool { return running.sumCounter("retries", "cause", "schema") > 0 })
				assert.Zero(t, db.countRows("db.spans"))
				db.exec(c.fix)
			}
			running.stop()
			started.stop()
			db.requireStored(concatData(data, data))
		})
	}
}

func TestForeignTableIsNotModified(t *testing.T) {
	db := newTestDatabase(t)
	db.exec("CREATE DATABASE " + db.database)
	db.exec("CREATE TABLE db.spans (x UInt8) ENGINE = Memory")
	before := db.dumpDDL()
	db.start(fastFlushConfig).send(newNumberedSample("a", 1, noon).Data).waitForLog("`spans` exists, and Typehouse did not create it")
	assert.Equal(t, before, db.dumpDDL())
	assert.Zero(t, db.countRows("db.spans"))
}

func TestNoticesAreLoggedOnceAndStopNothing(t *testing.T) {
	db, data := newTestDatabase(t), newNumberedSample("a", 2, noon).Data
	db.exec("CREATE DATABASE " + db.database)
	db.exec("CREATE TABLE db.otel_logs (x UInt8) ENGINE = Memory")
	r := db.start("async_insert: true").send(data)
	r.stop()
	assert.Equal(t, 1, strings.Count(r.logText(), "async_insert has no effect"))
	assert.Equal(t, 1, strings.Count(r.logText(), "`otel_logs` is a table that Typehouse did not create"))
	db.requireStored(data)
}

func TestTLSIsVerifiedByBothDrivers(t *testing.T) {
	data := newNumberedSample("a", 2, noon).Data
	proxy, untrusted := faultproxy.StartTLS(t, chtest.SharedServer(t).Addr()), faultproxy.StartTLS(t, chtest.SharedServer(t).Addr())
	for _, keys := range []string{fmt.Sprintf("tls: {ca_file: %q}", proxy.CAFile()), fmt.Sprintf("tls: {ca_pem: %q}", proxy.CAPEM())} {
		db := newTestDatabase(t)
		db.startAt(proxy.Addr(), keys).send(data).stop()
		db.requireStored(data)

		refused := newTestDatabase(t)
		refused.startAt(untrusted.Addr(), keys).waitForLog("tls::ca_file")
		assert.Empty(t, refused.dumpDDL())
	}
}

func TestHTTPPortIsReported(t *testing.T) {
	db := newTestDatabase(t)
	db.startAt(db.server.HTTPAddr(), "").waitForLog("tcp://host:9000")
}
