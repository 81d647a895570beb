package exporter

import (
	"math"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"

	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

var noon = toTimestamp(time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC))

func TestIntegerResourceAttributeComparesAsANumber(t *testing.T) {
	var all sample
	for _, restarts := range []int64{9, 11, 100} {
		s := newSample()
		s.resourceAttributes()[0].PutInt("container.restart.count", restarts)
		s.addSpan(strconv.FormatInt(restarts, 10), noon)
		all.Data = concatData(all.Data, s.Data)
	}
	db := requireRoundTrip(t, all.Data)
	assert.Equal(t, "100\n11", db.queryText("SELECT span_name FROM (SELECT * FROM db.spans WHERE resource_int['container.restart.count'] > 10) ORDER BY 1"))
}

func TestAttributeTypesStayDistinct(t *testing.T) {
	const big = 1<<53 + 1
	s := newSample()
	for _, value := range []any{1, 1.0, "1", big} {
		for _, m := range s.addItems("m", noon) {
			require.NoError(t, m.PutEmpty("k").FromRaw(value))
		}
	}
	s.addGauge("big", noon).SetIntValue(big)
	db := requireRoundTrip(t, s.Data)
	for _, table := range []string{"spans", "logs", "metric_series"} {
		assert.Equal(t, "1\t1\t1\t1", db.queryText(`SELECT countIf(attr_int['k'] = 1), countIf(attr_double['k'] = 1),
			countIf(attr_str['k'] = '1'), countIf(attr_int['k'] = 9007199254740993) FROM db.`+table))
	}
	assert.Equal(t, "9007199254740993", db.queryText("SELECT int_value FROM db.metrics WHERE metric_name = 'big'"))
}

func TestEdgeCaseAttributes(t *testing.T) {
	s := newSample()
	for _, m := range append(s.addItems("m", noon), s.resourceAttributes()...) {
		var b xpdata.MapBuilder
		b.AppendEmpty("a.b").SetInt(1)
		b.AppendEmpty("a").SetEmptyMap().PutInt("b", 2)
		require.NoError(t, b.AppendEmpty("mixed").FromRaw([]any{"x", 1, true}))
		require.NoError(t, b.AppendEmpty("odd").FromRaw([]any{math.NaN(), math.Inf(1), math.Inf(-1), "\xff"}))
		b.AppendEmpty("bytes").SetEmptyBytes().Append(0, 255)
		b.AppendEmpty("empty")
		b.AppendEmpty("twice").SetStr("first")
		b.AppendEmpty("twice").SetStr("second")
		b.AppendEmpty("\xfe").SetStr("\xff")
		b.AppendEmpty("nan").SetDouble(math.NaN())
		b.AppendEmpty("inf").SetDouble(math.Inf(-1))
		b.UnsafeIntoMap(m)
	}
	db := requireRoundTrip(t, s.Data)
	assert.Equal(t, `{"b":2}`+"\t"+`["x",1,true]`+"\t"+`{"bytesValue":"AP8="}`,
		db.queryText("SELECT complex_attributes.text[1], complex_attributes.text[2], complex_attributes.value[4] FROM db.spans"))
}

func TestAttributeOrderMakesNoNewSeries(t *testing.T) {
	s := newSample()
	for _, keys := range [][]string{{"a", "b"}, {"b", "a"}} {
		attributes := s.addGauge("m", noon).Attributes()
		for _, key := range keys {
			attributes.PutStr(key, key)
		}
	}
	assert.Equal(t, 1, requireRoundTrip(t, s.Data).countRows("db.metric_series"))
}

func TestAbsentValuesStayAbsent(t *testing.T) {
	s := newSample()
	s.addGauge("g", noon).SetIntValue(5)
	gap := s.addGauge("g", noon+1)
	gap.SetIntValue(0)
	gap.SetFlags(pmetric.DefaultDataPointFlags.WithNoRecordedValue(true))
	s.addGauge("g", noon+2).SetIntValue(7)
	s.addGauge("g", noon+3).SetDoubleValue(math.NaN())
	s.addGauge("g", noon+4)
	s.addMetric("h").SetEmptyHistogram().DataPoints().AppendEmpty().SetTimestamp(noon)
	db := requireRoundTrip(t, s.Data)
	assert.Equal(t, "5\n\\N\n7\nnan\n\\N", db.queryText("SELECT value FROM db.metrics WHERE metric_name = 'g' ORDER BY timestamp"))
	assert.Equal(t, "\\N\t\\N\t\\N\t[]", db.queryText("SELECT sum, min, max, bucket_counts FROM db.metric_histograms"))
}

func TestMissingOrNumericServiceNames(t *testing.T) {
	none, number := newSample(), newSample()
	none.addItems("m", noon)
	number.addItems("m", noon)
	for _, r := range number.resourceAttributes() {
		r.PutInt("service.name", 42)
	}
	db := requireRoundTrip(t, concatData(none.Data, number.Data))
	for _, table := range []string{"spans", "logs", "metrics"} {
		assert.Equal(t, `['','42']`, db.queryText("SELECT arraySort(groupArray(service_name)) FROM db."+table))
	}
}

func TestInvalidEndTimeGivesZeroDuration(t *testing.T) {
	s := newSample()
	s.addSpan("backwards", noon).SetEndTimestamp(noon - 1)
	s.addSpan("unended", noon).SetEndTimestamp(0)
	s.addSpan("unknown kind", noon).SetKind(ptrace.SpanKind(-77))
	assert.Equal(t, "0\t-77", requireRoundTrip(t, s.Data).queryText("SELECT max(duration_ns), min(kind) FROM db.spans"))
}

func TestLogTimestampFallsBackToObservedThenArrivalTime(t *testing.T) {
	s := newSample()
	s.addLogRecord("", noon).Body().SetEmptyMap().PutInt("a", 1)
	s.addLogRecord("observed", 0).SetObservedTimestamp(noon + 5)
	s.addLogRecord("arrived", 0)
	db := requireRoundTrip(t, s.Data)
	assert.Equal(t, "map\t{\"a\":1}\t2026-03-04 12:00:00.000000000\nstr\tobserved\t2026-03-04 12:00:00.000000005",
		db.queryText("SELECT body_type, body, timestamp FROM db.logs WHERE body != 'arrived' ORDER BY timestamp"))
	assert.Equal(t, 1, db.countRows("db.logs WHERE body = 'arrived' AND abs(dateDiff('second', timestamp, now())) < 120"))
}

func TestDictionariesAtEachKeyWidthSurviveARetry(t *testing.T) {
	db := newTestDatabase(t)
	proxy := faultproxy.Start(t, db.server.Addr())
	r := db.startAt(proxy.Addr(), fastRetryConfig+"sending_queue: {enabled: false}")
	sizes := []int{255, 256, 257, 65535, 65536, 65537}
	for _, distinct := range sizes {
		s := newSample()
		for i := range distinct {
			span := s.addSpan(strconv.Itoa(i), noon+pcommon.Timestamp(i))
			span.SetFlags(uint32(distinct))
			span.Attributes().PutInt(strconv.Itoa(i), int64(i))
		}
		proxy.TruncateInserts(1, "spans")
		r.send(s.Data)
		assert.Equal(t, distinct, db.countRows(`db.spans WHERE flags = `+strconv.Itoa(distinct)+`
			AND span_name = toString(toUnixTimestamp64Nano(timestamp) % 1000000) AND int_attributes.key = [span_name]`))
	}
	assert.Equal(t, len(sizes), proxy.Counts().Truncated)
}
