package exporter

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

const storedMapsConfig = "store_view_maps: true\n"

// recordMapsByView names the Map of the record's own attributes.
var recordMapsByView = map[string]string{"otel_traces": "SpanAttributes", "otel_logs": "LogAttributes"}

func TestSentMapsEqualComputedMaps(t *testing.T) {
	t.Parallel()
	newData := func() otlptest.Data {
		s := newSample()
		for i, number := range []float64{0, math.Copysign(0, -1), 1e-6, 9.9e-7, 1.5e-10, 1e20, 1e21, -1.25e300, math.SmallestNonzeroFloat64, math.NaN(), math.Inf(1), math.Inf(-1)} {
			for _, attributes := range s.addItems("number", noon) {
				attributes.PutDouble(fmt.Sprint(i), number)
			}
		}
		data := concatData(newRandomData(7, 12), s.Data)
		data.Metrics = nil
		return data
	}
	sent, computed := newTestDatabase(t), newTestDatabase(t)
	computed.start("").send(newData()).stop()
	sent.start(storedMapsConfig).stop()
	for _, table := range []string{"spans", "logs"} {
		for _, column := range []string{"attr_text", "resource_text"} {
			sent.exec(fmt.Sprintf("ALTER TABLE db.%s MODIFY COLUMN %s MATERIALIZED map('not sent', '')", table, column))
		}
	}
	sent.start(storedMapsConfig).send(newData()).stop()
	sent.requireStored(newData())

	for view, recordMap := range recordMapsByView {
		query := fmt.Sprintf("SELECT toString(%s) AS record, toString(ResourceAttributes) AS resource FROM db.%s ORDER BY record, resource", recordMap, view)
		assert.Equal(t, computed.queryText(query), sent.queryText(query), view)
	}
}

func TestViewsHaveColumnsThatSelectAllOmits(t *testing.T) {
	t.Parallel()
	newData := func() otlptest.Data {
		s := newSample()
		s.Traces[0].ResourceSpans().At(0).ScopeSpans().At(0).Scope().Attributes().PutInt("scope", 1)
		for _, attributes := range append(s.addItems("a", noon), s.resourceAttributes()...) {
			attributes.PutInt("k", 7)
		}
		return s.Data
	}
	checkColumns := func(t *testing.T, db *testDatabase) {
		for view, items := range map[string]string{"otel_traces": "SpanAttributeItems", "otel_logs": "LogAttributeItems"} {
			assert.Equal(t, "{'scope':'1'}", db.queryText("SELECT ScopeAttributes FROM db.otel_traces"))
			assert.Equal(t, "['k=7']\t['k=7']\t1\t0", db.queryText(fmt.Sprintf("SELECT %s, ResourceAttributeItems, _part LIKE '%%_1_1_0', _part_offset FROM db.%s", items, view)))
			assert.NotRegexp(t, "Items|_part", db.queryText("DESCRIBE (SELECT * FROM db."+view+")"))
			assert.Equal(t, "['k']\t1", db.queryText(fmt.Sprintf("SELECT %[1]s.keys, length(%[1]s) FROM db.%[2]s WHERE TraceId != 'x' AND ScopeName = ''", recordMapsByView[view], view)))
			_, err := db.server.Query(t.Context(), db.expandSQL("SELECT count() FROM db."+view+" PREWHERE ServiceName = ''"))
			assert.ErrorContains(t, err, "PREWHERE", "docs/switching.md lists this limitation")
		}
	}
	for name, keys := range map[string]string{"computed maps": "", "stored maps": storedMapsConfig} {
		t.Run(name+", one node", func(t *testing.T) {
			db := newTestDatabase(t)
			db.start(keys).send(newData()).stop()
			checkColumns(t, db)
		})
	}
	t.Run("stored maps, two shards", func(t *testing.T) {
		db, r := startOnTwoShards(t, storedMapsConfig)
		r.send(newData()).stop()
		checkColumns(t, db)
		assert.Equal(t, 1, db.countRows("db.otel_traces WHERE SpanAttributes['k'] = '7' SETTINGS force_data_skipping_indices = 'promoted_attr_text'"))
	})
}

func TestEveryViewColumnCanBeTestedForEmptiness(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{"", storedMapsConfig} {
		db := newTestDatabase(t)
		db.start(keys).send(newFullData()).stop()
		for view := range recordMapsByView {
			counters := db.queryText(fmt.Sprintf("SELECT arrayStringConcat(groupArray(format('countIf(empty(`{}`))', name)), ', ') FROM system.columns "+
				"WHERE database = '%s' AND table = '%s' AND match(type, 'String|Array')", db.database, view))
			query := "SELECT " + counters + " FROM db." + view
			assert.Equal(t, db.queryText(query+" SETTINGS optimize_functions_to_subcolumns = 0"), db.queryText(query), "%s with %q", view, keys)
		}
	}
}

func TestViewFiltersSkipOtherDays(t *testing.T) {
	t.Parallel()
	const dayCount, rowsPerDay = 20, 50
	s := newSample()
	for i := range dayCount * rowsPerDay {
		timestamp := noon - day*pcommon.Timestamp(i%dayCount)
		for _, attributes := range []pcommon.Map{s.addSpan("s", timestamp).Attributes(), s.addLogRecord("r", timestamp).Attributes()} {
			attributes.PutInt("id", int64(i))
		}
	}
	db := newTestDatabase(t)
	db.start(storedMapsConfig).send(otlptest.Data{Traces: s.Traces, Logs: s.Logs}).stop()
	const readLimit = " SETTINGS max_rows_to_read = 150"
	for _, timezone := range []string{"UTC", "Asia/Kathmandu"} {
		assert.Equal(t, rowsPerDay, db.countRows(fmt.Sprintf("db.otel_traces_trace_id_ts WHERE Start >= toDateTime(%d)%s, session_timezone = '%s'",
			noon.AsTime().Add(-time.Hour).Unix(), readLimit, timezone)))
	}
	for _, view := range []string{"otel_traces", "otel_traces_trace_id_ts"} {
		assert.Equal(t, 1, db.countRows(fmt.Sprintf("db.%s WHERE TraceId = '%s' SETTINGS max_rows_to_read = %d, force_data_skipping_indices = 'by_trace_text'",
			view, s.spans.At(7).TraceID(), rowsPerDay)), view)
	}
	for view, recordMap := range recordMapsByView {
		assert.Equal(t, 1, db.countRows(fmt.Sprintf("db.%s WHERE %s['id'] = '7' AND indexHint(mapContains(%[2]s, 'id'))%s", view, recordMap, readLimit)), view)
	}
}

func TestRowPoliciesApplyToMergeTables(t *testing.T) {
	t.Parallel()
	// A policy can be on the table, on the released name, or on every object of the database.
	tablesByUser := map[string][]string{
		"table": {"logs"}, "released": {"otel_logs"}, "every": {"logs", "otel_logs", "otel_logs_typehouse_view", "otel_logs_typehouse_empty"},
	}
	users := `<narrow><password>x</password><grants><query>GRANT SELECT ON otel.otel_logs</query><query>GRANT SELECT ON otel.logs</query></grants></narrow>`
	for user, tables := range tablesByUser {
		var filters string
		for _, table := range tables {
			filters += fmt.Sprintf("<%[1]s><filter>tenant = 'ann'</filter></%[1]s>", table)
		}
		users += fmt.Sprintf("<%[1]s><password>x</password><databases><otel>%[2]s</otel></databases></%[1]s>", user, filters)
	}
	db := &testDatabase{t, chtest.Start(t, devserver.Options{UsersXML: "<users>" + users + "</users>"}), "otel"}
	for _, tenant := range []string{"ann", "bob"} {
		s := newSample()
		s.addLogRecord(tenant, noon).Attributes().PutStr("k", "v")
		db.start(storedMapsConfig + "tenant: " + tenant).send(otlptest.Data{Logs: s.Logs}).stop()
	}
	const query = "SELECT concat(count(), min(Body), max(Body)) FROM otel.otel_logs WHERE LogAttributes['k'] = 'v'"
	require.Equal(t, "2annbob", db.queryText(query))
	for user := range tablesByUser {
		var bodies string
		require.NoError(t, db.openConnAt(user+":x@"+db.server.Addr()).QueryRow(t.Context(), query).Scan(&bodies))
		assert.Equal(t, "1annann", bodies, user)
	}
	var bodies string
	require.NoError(t, db.openConnAt("narrow:x@"+db.server.Addr()).QueryRow(t.Context(), query).Scan(&bodies))
	assert.Equal(t, "0", bodies, "docs/switching.md states that a reader needs a grant on the inner view")
}
