//go:build replicator

package replicatore2e

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"fmt"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	runColumns   = "name String, n Int8, at DateTime('UTC'), cost Decimal(9, 2), ok Bool"
	expectedRuns = "[('a, b',1,'2024-01-02 03:04:05',1.5,true),('é',-2,'2024-11-30 00:00:00',0,false)]"

	runsCSV   = "name,n,at,cost,ok\n\"a, b\",1,2024-01-02 03:04:05,1.50,true\né,-2,2024-11-30,0,false\n"
	runsTSV   = "name\tn\tat\tcost\tok\na, b\t1\t2024-01-02 03:04:05\t1.50\ttrue\né\t-2\t2024-11-30\t0\tfalse\n"
	firstRun  = `{"name":"a, b","n":1,"at":"2024-01-02T03:04:05Z","cost":1.50,"ok":true}`
	secondRun = `{"ok":false,"at":"2024-11-30","n":-2,"name":"é"}`
	runsJSON  = firstRun + "\n" + secondRun + "\n"
)

func compressGzip(t *testing.T, text string) string {
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return compressed.String()
}

// encodeParquet returns the sample runs as a Parquet file, projected through selectList.
func (h *s3Harness) encodeParquet(selectList string) string {
	// QueryText trims whitespace, which is safe because a Parquet file starts and ends with "PAR1".
	return h.Server.QueryText(h.t, fmt.Sprintf("SELECT %s FROM format(CSVWithNames, $$%s$$, unhex('%s')) FORMAT Parquet", selectList, runColumns, hex.EncodeToString([]byte(runsCSV))))
}

func TestFormatsLoadIdenticalRowsOrRecordCause(t *testing.T) {
	t.Parallel()
	h := newS3Harness(t, getSeaweedFS(t), runColumns)
	replaceAll := func(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }
	encoder, err := zstd.NewWriter(nil)
	require.NoError(t, err)
	validFiles := map[string]string{
		"lines.json": runsJSON, "lines.ndjson": runsJSON, "array.json": "[\n  " + firstRun + ",\n  " + secondRun + "\n]\n",
		"plain.csv": runsCSV, "plain.tsv": runsTSV, "plain.parquet": h.encodeParquet("*"),
		"UPPER.JSON.GZ": compressGzip(t, runsJSON), "compressed.csv.zst": string(encoder.EncodeAll([]byte(runsCSV), nil)),
		"case.json": replaceAll(runsJSON, `"name"`, `"Name"`), "case.csv": replaceAll(runsCSV, "name,n,", "NAME, N ,", "true", "TRUE"), "case.tsv": replaceAll(runsTSV, "name", "Name"),
		"case.parquet": h.encodeParquet("name AS NAME, n, at, cost, ok"), "converted.parquet": h.encodeParquet("name, n::Float64 AS n, formatDateTime(at, '%FT%TZ') AS at, cost::Float64 AS cost, ok"),
		"crlf.json": replaceAll(runsJSON, "\n", "\r\n"), "crlf.csv": replaceAll(runsCSV, "\n", "\r\n"), "crlf.tsv": replaceAll(runsTSV, "\n", "\r\n"), "cr.csv": replaceAll(runsCSV, "\n", "\r"),
		"quoted.csv": replaceAll(runsCSV, "true", `"true"`, "-2", `"-2"`, "1.50", `"1.50"`),
		"bom.json":   "\uFEFF" + runsJSON, "bom.csv": "\uFEFF" + runsCSV, "bom.tsv": "\uFEFF" + runsTSV,
		"empty rows.csv": runsCSV + ",,,,\n\n", "empty rows.tsv": runsTSV + "\t\t\t\t\n", "no final newline.csv": strings.TrimSpace(runsCSV),
		"blank lines.csv": replaceAll(runsCSV, "true\n", "true\n\n  \n"), "cr cr lf.csv.gz": compressGzip(t, replaceAll(runsCSV, "\n", "\r\r\n")),
		"dates.csv":  replaceAll(runsCSV, "2024-01-02 03:04:05", "2 Jan 2024 3:04:05 AM", "2024-11-30", "2024/11/30"),
		"dates.json": replaceAll(runsJSON, `"2024-01-02T03:04:05Z"`, "1704164645", "2024-11-30", "2024-11-30T01:00:00+01:00"),
	}
	invalidFiles := map[string][2]string{
		"semicolons.csv":    {"name;n\na;1\n", "delimiter"},
		"no header.csv":     {"a,1,2024-01-02,1,true\n", "header"},
		"day first.csv":     {replaceAll(runsCSV, "2024-11-30", "01/02/2024"), "column at has a date"},
		"short day.csv":     {replaceAll(runsCSV, "2024-11-30", "01-2-2024"), "column at has a date"},
		"no such day.csv":   {replaceAll(runsCSV, "2024-11-30", "2024-02-30"), "column at has a date"},
		"too early.csv":     {replaceAll(runsCSV, "2024-11-30", "1960-01-01"), "out of bounds"},
		"comma.csv":         {replaceAll(runsCSV, "1.50", `"1,50"`), "column cost"},
		"invalid bool.csv":  {replaceAll(runsCSV, "true", "true-ish"), "column ok"},
		"latin-1.csv":       {replaceAll(runsCSV, "é", "\xe9"), "not UTF-8"},
		"open quote.csv":    {"n,name\n1,\"a\n2,b\n", "never closed"},
		"short row.csv":     {replaceAll(runsCSV, "true\n", "true\n\n", ",0,false", ",0"), "expected"},
		"long row.csv":      {replaceAll(runsCSV, "true\n", "true\n\n", "false", "false,1"), "expected"},
		"quotes.tsv":        {replaceAll(runsTSV, "a, b", `"a, b"`), "double quotes"},
		"overflow.json":     {`{"n":300}`, "column n has a number"},
		"rounds.json":       {`{"cost":1.239}`, "holds exactly"},
		"wrapped.json":      {`{"runs":[` + firstRun + `]}`, "Unknown field"},
		"truncated.json":    {"[" + firstRun, "expected ']'"},
		"truncated.json.gz": {compressGzip(t, runsJSON)[:len(compressGzip(t, runsJSON))-9], ""},
		"renamed.parquet":   {h.encodeParquet("name AS title, n"), "no column for `title`"},
		"fraction.parquet":  {h.encodeParquet("name, n / 2 AS n"), "column n has a number"},
		"text.parquet":      {runsCSV, "Parquet"},
	}
	h.putObjects(validFiles)
	for key, c := range invalidFiles {
		h.putObjects(map[string]string{key: c[0]})
	}
	require.NoError(t, h.Poll())
	loaded := map[string]string{}
	for line := range strings.Lines(h.RunSQL("SELECT _meta.key, arraySort(groupArray((name, n, at, cost, ok))) FROM db.runs GROUP BY 1")) {
		key, rows, _ := strings.Cut(strings.TrimSpace(line), "\t")
		loaded[strings.TrimPrefix(key, h.prefix)] = rows
	}
	causes := h.readCauses()
	for key := range validFiles {
		assert.Equal(t, expectedRuns, loaded[key], "%s %s", key, causes[key])
	}
	for key, c := range invalidFiles {
		assert.Empty(t, loaded[key], key)
		assert.Regexp(t, `^failed: .*\Q`+c[1]+`\E`, causes[key], key)
	}
}

func TestNestedValuesAreValidated(t *testing.T) {
	t.Parallel()
	h := newS3Harness(t, getSeaweedFS(t), "a Array(UInt8), m Map(String, Date), t Tuple(n Int8, `the day` Date, s LowCardinality(Nullable(String))), steps Nested(name String, ms UInt16), d Array(Int8) DEFAULT [7]")
	h.putObjects(map[string]string{
		"good.json":  `{"a":[1,2],"m":{"k":"2 Jan 2024"},"t":{"n":3},"steps":{"name":["x"],"ms":[4]}}`,
		"array.json": `{"a":[256]}`, "map.json": `{"m":{"k":"01/02/2024"}}`, "tuple.json": `{"t":{"n":128}}`, "element.json": `{"t":{"other":1}}`,
	})
	require.NoError(t, h.Poll())
	assert.Equal(t, "[1,2]\t{'k':'2024-01-02'}\t(3,'1970-01-01',NULL)\t['x']\t[4]\t[7]", h.RunSQL("SELECT * EXCEPT _meta FROM db.runs"), h.readCauses())
	assert.Len(t, h.readCauses(), 4)
}

func TestEmptyRowsAreSkippedDespiteColumnDefaults(t *testing.T) {
	t.Parallel()
	h := newS3Harness(t, getSeaweedFS(t), "n Int8 DEFAULT 5, a Array(Int8) DEFAULT [7], s Nullable(String) DEFAULT 'none'")
	h.putObjects(map[string]string{"a.csv": "n,a,s\n1,,\n,,\n\n,[2],\n,,x\n"})
	require.NoError(t, h.Poll())
	assert.Equal(t, "[(1,[7],'none'),(5,[2],'none'),(5,[7],'x')]", h.RunSQL("SELECT arraySort(groupArray((n, a, s))) FROM db.runs"), h.readCauses())
}

func TestUnknownFieldsCanBeIgnored(t *testing.T) {
	h := newNumbersHarness(t)
	h.S3[0].IgnoreUnknownFields = true
	h.putObjects(map[string]string{"a.json": `{"n":1,"x":{"y":[]}}`, "b.csv": "x,n\n5\" disk,2\n", "c.parquet": h.encodeParquet("name, n + 5 AS n"), "none.csv": "x;n\na;9\n"})
	assert.Equal(t, "[1,2,3,6]", h.pollAndQuery())
	assert.Contains(t, h.readCauses()["none.csv"], "delimiter")
}
