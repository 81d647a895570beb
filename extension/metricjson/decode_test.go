package metricjson

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

var arrival = time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)

type decodeResult struct {
	// points are each "name type value time".
	points  []string
	metrics []pmetric.Metric
	causes  []cause
}

func decodeRecord(record string) (o decodeResult) {
	md := decode([]byte(record), arrival, func(f *messageError, _ []byte) { o.causes = append(o.causes, f.cause) })
	for _, resource := range md.ResourceMetrics().All() {
		for _, metric := range resource.ScopeMetrics().At(0).Metrics().All() {
			p := metric.Gauge().DataPoints().At(0)
			value := fmt.Sprint(p.DoubleValue())
			if p.ValueType() == pmetric.NumberDataPointValueTypeInt {
				value = fmt.Sprint(p.IntValue())
			}
			o.metrics = append(o.metrics, metric)
			o.points = append(o.points, fmt.Sprint(metric.Name(), " ", p.ValueType(), " ", value, " ", p.Timestamp().AsTime().Format(time.RFC3339Nano)))
		}
	}
	return o
}

func formatMessage(value, timestamp string) string {
	return `{"metric_key":"a.b","metric_value":` + value + `,"update_time":` + timestamp + `}`
}

var (
	validMessage = formatMessage("28", `"2020-10-24T12:42:11Z"`)
	validPoint   = "a.b Int 28 2020-10-24T12:42:11Z"
)

func TestValuesKeepTheirType(t *testing.T) {
	for value, expected := range map[string]string{
		`28`: "Int 28", `"28"`: "Int 28", `" +28 "`: "Int 28", `28.0`: "Double 28", `"2.5"`: "Double 2.5", `1e3`: "Double 1000",
		`9007199254740993`: "Int 9007199254740993", `"-9223372036854775808"`: "Int -9223372036854775808",
		`100000000000000000000`: "Double 1e+20", `"NaN"`: "Double NaN", `"-Infinity"`: "Double -Inf",
	} {
		assert.Equal(t, []string{"a.b " + expected + " 2026-01-02T03:04:05Z"}, decodeRecord(formatMessage(value, "null")).points, value)
	}
}

func TestTimeFormats(t *testing.T) {
	for expected, formats := range map[string][]string{
		"2020-10-24T12:42:11Z": {
			`"2020-10-24T14:42:11+02:00"`, `"2020-10-24T07:12:11-0530"`, `"2020-10-24 14:42:11+02"`, `"2020-10-24 12:42:11"`,
			`"2020-10-24T12:42:11"`, `" 2020-10-24t12:42:11z "`, `"2020-10-24 12:42:11 UTC"`, `"2020-10-24 14:42:11 +0200 CEST"`,
			`"2020-10-24T14:42:11+02:00[Europe/Paris]"`, `"2020-10-24T12:42:11Z[UTC]"`, `"2020/10/24 12:42:11"`, `"20201024T124211Z"`,
			`"Sat, 24 Oct 2020 12:42:11 GMT"`, `1603543331`, `"1603543331"`, `1603543331000`, `1603543331000000`, `1.603543331E9`,
		},
		"2020-10-24T12:42:11.123456789Z": {`"2020-10-24T12:42:11.123456789Z"`, `"2020-10-24 12:42:11,123456789"`, `1603543331.123456789`, `1603543331123456789`},
		"2020-01-04T09:42:00Z":           {`"2020-01-04T09:42Z"`, `"2020-1-4 9:42"`},
		"2020-10-24T00:00:00Z":           {`"2020-10-24"`, `20201024`},
		"2026-01-02T03:04:05Z":           {`null`, `""`},
	} {
		for _, timestamp := range formats {
			assert.Equal(t, []string{"a.b Int 1 " + expected}, decodeRecord(formatMessage("1", timestamp)).points, timestamp)
		}
	}
	assert.Equal(t, []string{"a Int 1 2026-01-02T03:04:05Z"}, decodeRecord(`{"metric_key":"a","metric_value":1}`).points)
}

var records = map[string]int{
	validMessage: 1, "\uFEFF" + validMessage + "\r\n": 1, "[" + validMessage + ",\n" + validMessage + "]": 2, validMessage + "\n" + validMessage: 2, "": 0, " [ ] ": 0,
	`{"UpdateTime":"2020-10-24T12:42:11Z", "METRIC_VALUE":28, "metricKey":" a.b "}`: 1,
}

func TestRecordsHoldAnyNumberOfMessages(t *testing.T) {
	for record, points := range records {
		o := decodeRecord(record)
		assert.Empty(t, o.causes, record)
		assert.Equal(t, strings.Repeat(validPoint, points), strings.Join(o.points, ""), record)
	}
}

func TestExtraFieldsAreTypedAttributes(t *testing.T) {
	o := decodeRecord(`{"metric_key":"a","s":"1","i":9007199254740993,"d":1.0,"b":true,"none":null,"huge":18446744073709551615,
		"nested":{"list":[1,"x",null,{}]},"metric_value":1}`)
	require.Len(t, o.metrics, 1)
	assert.Equal(t, map[string]any{
		"s": "1", "i": int64(9007199254740993), "d": 1.0, "b": true, "huge": "18446744073709551615",
		"nested.list": []any{int64(1), "x", nil, map[string]any{}},
	}, o.metrics[0].Gauge().DataPoints().At(0).Attributes().AsRaw())
}

func formatNestedMessage(depth int) string {
	return `{"metric_key":"a","metric_value":1,"x":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
}

func TestInvalidMessageAffectsNoOther(t *testing.T) {
	for expected, messages := range map[cause][]string{
		notJSON:  {"{\"metric_key\":\"caf\xe9\",\"metric_value\":1}"},
		badShape: {`28`, `null`, `"text"`, `[[]]`, `{"metric_key":"a","metricKey":"b","metric_value":1}`},
		badKey:   {`{}`, `{"metric_key":" ","metric_value":1}`, `{"metric_key":{"a":1},"metric_value":1}`},
		badValue: {
			`{"metric_key":"a"}`, formatMessage("null", "null"), formatMessage("true", "null"), formatMessage("[1]", "null"), formatMessage(`"1,234"`, "null"),
			formatMessage(`"28ms"`, "null"), formatMessage(`""`, "null"), formatMessage("18446744073709551615", "null"), formatMessage("1e999", "null"),
		},
		badTime: {
			formatMessage("1", `"01/02/2020"`), formatMessage("1", `"2020-02-30"`), formatMessage("1", `"2020-10-24 12:42:11 CST"`), formatMessage("1", "true"),
			formatMessage("1", `"2020-10-24T12:42:11[Europe/Paris]"`), formatMessage("1", `"0001-01-01T00:00:00Z"`), formatMessage("1", `"2300-01-01"`),
			formatMessage("1", "0"), formatMessage("1", "20201024124211"), formatMessage("1", "1e999999999"), formatMessage("1", "{}"),
		},
		tooLarge: {formatNestedMessage(maxDepth + 1), "{" + strings.Repeat(`"a":1,`, maxFields) + `"b":1}`, `{"metric_key":"` + strings.Repeat("k", maxKeyLength+1) + `"}`},
	} {
		for _, bad := range messages {
			o := decodeRecord("[" + validMessage + "," + bad + "," + validMessage + "]")
			assert.Equal(t, []cause{expected}, o.causes, bad)
			assert.Equal(t, []string{validPoint, validPoint}, o.points, bad)
		}
	}
	assert.Len(t, decodeRecord(formatNestedMessage(maxDepth)).points, 1)
}

func TestMalformedRecords(t *testing.T) {
	for _, malformed := range []string{`{"metric_key":`, `{'metric_key': 'a'}`, "]", "\x00\x01", formatMessage("NaN", "null"), strings.Repeat("[", 1<<20)} {
		o := decodeRecord(validMessage + malformed)
		assert.Equal(t, []cause{notJSON}, o.causes, "%.40s", malformed)
		assert.Equal(t, []string{validPoint}, o.points)
	}
	assert.Equal(t, []cause{tooLarge}, decodeRecord(validMessage+strings.Repeat(" ", maxRecordSize)).causes)
}

// FuzzDecode requires that each accepted message decodes to the same point when it is rewritten in canonical form.
func FuzzDecode(f *testing.F) {
	for record := range records {
		f.Add(record)
	}
	f.Add(formatNestedMessage(3) + formatMessage(`"1e3"`, "1603543331.5") + formatMessage("-0.0", `"2020-10-24 14:42:11,5 +0200 CEST"`))
	f.Fuzz(func(t *testing.T, record string) {
		o := decodeRecord(record)
		for i, metric := range o.metrics {
			p := metric.Gauge().DataPoints().At(0)
			require.NotEmpty(t, metric.Name())
			require.True(t, p.Timestamp() > 0 && p.Timestamp() <= math.MaxInt64)
			value := strconv.FormatFloat(p.DoubleValue(), 'e', -1, 64)
			if p.ValueType() == pmetric.NumberDataPointValueTypeInt {
				value = strconv.FormatInt(p.IntValue(), 10)
			}
			again := decodeRecord(formatMessage(strconv.Quote(value), strconv.Quote(p.Timestamp().AsTime().Format(time.RFC3339Nano))))
			require.Equal(t, []string{"a.b" + strings.TrimPrefix(o.points[i], metric.Name())}, again.points)
		}
	})
}

func TestObjectsBecomeTopLevelAttributes(t *testing.T) {
	for fields, expected := range map[string]map[string]any{
		`"tags":{"team":"a"}`:               {"team": "a"},
		`"Labels":{"team":"a","none":null}`: {"team": "a"},
		`"tags":{"team":"a"},"team":"b"`:    {"team": "b", "tags.team": "a"},
		`"host":{"os":{"bits":64}}`:         {"host.os.bits": int64(64)},
	} {
		o := decodeRecord(`{"metric_key":"a","metric_value":1,` + fields + "}")
		require.Len(t, o.metrics, 1, fields)
		assert.Equal(t, expected, o.metrics[0].Gauge().DataPoints().At(0).Attributes().AsRaw(), fields)
	}
	assert.Equal(t, []cause{badShape}, decodeRecord(`{"metric_key":"a","metric_value":1,"a.b":1,"a":{"b":2}}`).causes)
}
