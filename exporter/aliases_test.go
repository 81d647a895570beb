package exporter

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componentstatus"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func TestAnyTypeMapsCoverEveryValueType(t *testing.T) {
	t.Parallel()
	newData := func() otlptest.Data {
		s := newSample()
		for _, attributes := range append(s.addItems("a", toTimestamp(time.Now())), s.resourceAttributes()...) {
			require.NoError(t, attributes.FromRaw(map[string]any{
				"int": 503, "double": 1.5, "digits": "503", "padded": " -2.5e1 ", "word": "5xx", "nan": "NaN", "inf": "inf", "blank": "", "bool": true, "list": []any{1},
			}))
		}
		return s.Data
	}
	runOnBothLayouts(t, newData, func(t *testing.T, db *testDatabase) {
		for _, table := range []string{"spans", "logs", "metric_series", "metrics"} {
			for _, prefix := range []string{"attr", "resource"} {
				assert.Equal(t, "{'blank':'','bool':'true','digits':'503','double':'1.5','inf':'inf','int':'503','list':'[1]','nan':'NaN','padded':' -2.5e1 ','word':'5xx'}\t"+
					"{'digits':503,'double':1.5,'int':503,'padded':-25}",
					db.queryText(fmt.Sprintf("SELECT %[1]s_text, mapSort(%[1]s_number) FROM db.%[2]s LIMIT 1", prefix, table)), "%s in %s", prefix, table)
				assert.Positive(t, db.countRows(fmt.Sprintf("db.%[2]s WHERE %[1]s_number['digits'] = %[1]s_number['int'] AND %[1]s_text['int'] = '503' "+
					"AND NOT mapContains(%[1]s_number, 'word')", prefix, table)), "%s in %s", prefix, table)
			}
		}
	})
}

func TestTraceIDHexFilterUsesIndex(t *testing.T) {
	t.Parallel()
	traceID := pcommon.TraceID{0xab, 15: 0xcd}
	newData := func() otlptest.Data {
		s, now := newSample(), toTimestamp(time.Now())
		s.addSpan("with id", now).SetTraceID(traceID)
		s.addLogRecord("with id", now).SetTraceID(traceID)
		s.addSpan("without id", now).SetTraceID(pcommon.TraceID{})
		s.addLogRecord("without id", now)
		return s.Data
	}
	runOnBothLayouts(t, newData, func(t *testing.T, db *testDatabase) {
		for _, table := range []string{"spans", "logs"} {
			for _, filter := range []string{"= '%s'", "IN ('%s', 'ff')"} {
				assert.Equal(t, 1, db.countRows("db."+table+" WHERE trace_id_hex "+fmt.Sprintf(filter, traceID)+" SETTINGS force_data_skipping_indices = 'by_trace_hex'"), table)
			}
			assert.Equal(t, 1, db.countRows("db."+table+" WHERE trace_id_hex = '' AND span_id_hex = ''"), table)
		}
	})
}

func TestKindAndStatusNames(t *testing.T) {
	t.Parallel()
	newData := func() otlptest.Data {
		s, now := newSample(), toTimestamp(time.Now())
		for number := range 7 {
			span := s.addSpan(fmt.Sprint(number), now)
			span.SetKind(ptrace.SpanKind(number))
			span.Status().SetCode(ptrace.StatusCode(number))
		}
		return s.Data
	}
	runOnBothLayouts(t, newData, func(t *testing.T, db *testDatabase) {
		assert.Equal(t, "Unspecified/Unset\nInternal/Ok\nServer/Error\nClient/\nProducer/\nConsumer/\n/",
			db.queryText("SELECT concat(kind_name, '/', status_name) FROM db.spans ORDER BY span_name"))
	})
}

func TestSessionSettingsDoNotChangeViews(t *testing.T) {
	t.Parallel()
	runOnBothLayouts(t, newFullData, func(t *testing.T, db *testDatabase) {
		for _, view := range append(schema.DefaultViewNames.List(), schema.MetricsView) {
			queryRows := func(settings string) []string {
				return slices.Sorted(strings.SplitSeq(db.queryText("SELECT * FROM db."+view+" SETTINGS "+settings+" FORMAT TSVWithNamesAndTypes"), "\n"))
			}
			expected := queryRows("join_use_nulls = 0")
			require.Greater(t, len(expected), 2, view)
			for _, settings := range []string{
				"join_use_nulls = 1, readonly = 1",
				"join_algorithm = 'full_sorting_merge', join_default_strictness = 'ANY', any_join_distinct_right_table_keys = 1",
				"aggregate_functions_null_for_empty = 1, group_by_use_nulls = 1, transform_null_in = 1, cast_keep_nullable = 1, " +
					"prefer_column_name_to_alias = 1, union_default_mode = 'DISTINCT', final = 1",
			} {
				assert.Equal(t, expected, queryRows(settings), "%s with %s", view, settings)
			}
		}
	})
}

func TestUpgradeWithoutAlterGrantOnlyWarns(t *testing.T) {
	t.Parallel()
	// These are the grants that release 0.1.0 documented, except those that only create tables.
	const user = `<users><owner><password>x</password><grants>
		<query>GRANT CREATE DATABASE, CREATE TABLE, DROP VIEW, SELECT, INSERT ON otel.*</query>
		<query>GRANT DROP TABLE ON otel._tmp_replace_*</query>
	</grants></owner></users>`
	db := &testDatabase{t, chtest.Start(t, devserver.Options{UsersXML: user}), "otel"}
	dump, err := os.ReadFile(frozenSchema)
	require.NoError(t, err)
	for statement := range strings.SplitSeq(strings.TrimSuffix(string(dump), ";\n"), ";\n") {
		db.server.Exec(t, statement)
	}

	r := db.startAt("owner:x@"+db.server.Addr(), frozenKeys+noQueueConfig+"retry_on_failure: {enabled: false}").send(newFullData())
	r.waitForLog("ALTER ADD COLUMN")
	db.requireStored(newFullData())
	assert.NotContains(t, r.logText(), "will be retried")
	if event := r.host.latest.Load(); event != nil {
		assert.Equal(t, componentstatus.StatusOK, event.Status())
	}
	assert.Positive(t, db.countRows("db.metrics WHERE NOT ignore(attr_text, service_name) SETTINGS join_use_nulls = 1"))

	db.start(frozenKeys).send(newFullData()).stop()
	assert.Positive(t, db.countRows("db.spans WHERE trace_id_hex != ''"))
}
