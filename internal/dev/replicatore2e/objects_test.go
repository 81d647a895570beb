//go:build replicator

package replicatore2e

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configopaque"

	"github.com/typehouse/typehouse/internal/replicator/s3"
	"github.com/typehouse/typehouse/internal/testutil/awsserver"
	"github.com/typehouse/typehouse/internal/testutil/faultproxy"
)

func newNumbersHarness(t *testing.T) *s3Harness {
	t.Parallel()
	return newS3Harness(t, getSeaweedFS(t), "n Int32")
}

func TestSpecialKeysLoadIndividuallyAndGrouped(t *testing.T) {
	t.Parallel()
	keys := append([]string{"a//b", "./a", "a/../b", "../up", "bell\a", "cr\r", strings.Repeat("long/", 190)}, specialKeyParts...)
	for grouped, keys := range map[bool][]string{true: keys, false: {strings.Join(specialKeyParts, ""), "../a//./b\a"}} {
		h := newS3Harness(t, getMoto(t), "n Int32, hex String")
		for i, key := range keys {
			key += ".json"
			if h.putObjects(map[string]string{key: fmt.Sprintf(`{"n":%d,"hex":"%X"}`, i, h.prefix+key)}); !grouped {
				require.NoError(t, h.Poll())
			}
		}
		require.NoError(t, h.Poll())
		assert.Empty(t, h.readCauses())
		assert.Equal(t, fmt.Sprintf("%d\t%[1]d\t%[1]d", len(keys)), h.RunSQL("SELECT count(), uniqExact(n), countIf(hex = hex(_meta.key) AND _meta.bucket = '"+bucket+"') FROM db.runs"))
		if grouped {
			assert.Equal(t, "1", h.RunSQL("SELECT uniqExact(time) FROM db.replicator_objects"), "no key should have split the group")
		}
	}
}

func TestObjectsAreImmutable(t *testing.T) {
	h := newNumbersHarness(t)
	h.putObjects(map[string]string{"m.json": `{"n":1}`, "duplicate.json": `{"n":1}`, "z.json": `{"n":2}`, "_SUCCESS": "", "none.json": "[]"})
	require.Equal(t, "[1,1,2]", h.pollAndQuery())
	h.putObjects(map[string]string{"a.json": `{"n":3}`, "m.json": `{"n":4}`})
	h.deleteObject("z.json")
	assert.Equal(t, "[1,1,2,3]", h.pollAndQuery(), "a new key may sort before the loaded keys")
	assert.Len(t, h.readCauses(), 1)
	assert.Contains(t, h.readCauses()["m.json"], "overwritten: it changed after it was loaded")
	h.putObjects(map[string]string{"z.json": `{"n":2}`})
	require.NoError(t, h.Retry())
	assert.Equal(t, "[1,1,2,3]", h.queryNumbers("runs"))
}

func TestLongestPrefixTakesPrecedence(t *testing.T) {
	h := newNumbersHarness(t)
	h.RunSQL("CREATE TABLE db.nightly AS db.runs")
	h.S3 = append(h.S3, s3.Mapping{Bucket: bucket, Prefix: h.prefix + "night", Table: h.Database + ".nightly", Format: "CSV", Delimiter: ";"})
	h.putObjects(map[string]string{"day.json": `{"n":1}`, "nightly/no-ending": "n\n2\n"})
	assert.Equal(t, "[1]", h.pollAndQuery())
	assert.Equal(t, "[2]", h.queryNumbers("nightly"))
	assert.Empty(t, h.readCauses())
}

func TestInvalidObjectInsertsNoRowsAndCanBeRetried(t *testing.T) {
	h := newNumbersHarness(t)
	h.putObjects(map[string]string{
		"good.json": `{"n":1}`, "late.json": strings.Repeat(`{"n":9}`+"\n", 1_200_000) + "{oops", "wider.json": `{"n":2,"m":0}`, "deleted.json": "{", "notes.txt": "hello",
	})
	require.Equal(t, "[1]", h.pollAndQuery())
	assert.Len(t, h.readCauses(), 4)
	assert.Contains(t, h.readCauses()["wider.json"], "ignore_unknown_fields")
	assert.Contains(t, h.readCauses()["notes.txt"], "set the format")

	h.RunSQL("ALTER TABLE db.runs ADD COLUMN m Int8")
	h.putObjects(map[string]string{"late.json": `{"n":3}`})
	h.deleteObject("deleted.json")
	h.deleteObject("notes.txt")
	assert.Equal(t, "[1,3]", h.pollAndQuery())
	require.NoError(t, h.Retry())
	assert.Equal(t, "[1,2,3]", h.queryNumbers("runs"))
	assert.Empty(t, h.readCauses())
}

func TestTransientErrorsAreRetriedAndRedacted(t *testing.T) {
	h := newNumbersHarness(t)
	var recovered atomic.Bool
	h.interceptS3(func(w http.ResponseWriter, r *http.Request) bool {
		switch name := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]; {
		case recovered.Load():
			return false
		case name == "slow.json":
			http.Error(w, "<Error><Code>SlowDown</Code></Error>", http.StatusServiceUnavailable)
		case name == "denied.json":
			http.Error(w, "<Error><Code>AccessDenied</Code><Key>"+awsserver.AccessKeyID+"</Key>"+r.URL.RawQuery+"</Error>", http.StatusForbidden)
		case name == "truncated.json":
			// The body ends at a row boundary, so only Content-Length reveals the truncation.
			w.Header().Set("Content-Length", "15")
			fmt.Fprintln(w, `{"n":4}`)
		default:
			return false
		}
		return true
	})
	h.putObjects(map[string]string{"good.json": `{"n":1}`, "slow.json": `{"n":2}`, "denied.json": `{"n":3}`, "truncated.json": `{"n":4}` + "\n" + `{"n":5}`, "broken.json": "{"})
	require.Equal(t, "[1]", h.pollAndQuery())
	causes := h.readCauses()
	for key, cause := range map[string]string{"slow.json": "retrying: .*503", "denied.json": "retrying: .*AccessDenied", "truncated.json": "retrying: ", "broken.json": "failed: "} {
		assert.Regexp(t, cause, causes[key])
		assert.NotRegexp(t, "(?i)x-amz|"+awsserver.AccessKeyID, causes[key])
	}
	h.RunSQL("SYSTEM FLUSH LOGS")
	assert.Equal(t, "0", h.RunSQL("SELECT count() FROM system.query_log WHERE position(concat(query, exception), concat('X-Amz-', 'Signature'))"))
	recovered.Store(true)
	assert.Equal(t, "[1,2,3,4,5]", h.pollAndQuery())
	assert.Len(t, h.readCauses(), 1)
}

func TestPublicBucketNeedsNoCredentials(t *testing.T) {
	h := newNumbersHarness(t)
	h.AWS.SecretAccessKey = "wrong"
	h.S3[0].Bucket = awsserver.PublicBucket
	h.putObjects(map[string]string{"a b.json": `{"n":1}`, "c.json": `{"n":2}`})
	require.ErrorContains(t, h.Poll(), "SignatureDoesNotMatch")
	h.S3[0].Anonymous = true
	h.Restart()
	assert.Equal(t, "[1,2]", h.pollAndQuery())
}

func TestMergeTreeVariantsAreSupported(t *testing.T) {
	h := newNumbersHarness(t)
	h.putObjects(map[string]string{"a.json": `{"n":1}{"n":2}{"n":2}`})
	h.RunSQL("ALTER TABLE db.runs DROP COLUMN _meta")
	_, alter, found := strings.Cut(fmt.Sprint(h.Poll()), "Run: ")
	require.True(t, found)
	h.RunSQL(alter)
	require.Equal(t, "[1,2,2]", h.pollAndQuery())

	// Each definition creates a new table, so the object is loaded again.
	for definition, expected := range map[string]string{
		") ENGINE = ReplacingMergeTree PARTITION BY n ORDER BY n":                                                                                                "[1,2]",
		") ENGINE = MergeTree ORDER BY n SETTINGS non_replicated_deduplication_window = 100":                                                                     "[1,2,2]",
		", twice Int64 MATERIALIZED 2 * n, other ALIAS n, INDEX i n TYPE minmax, PROJECTION p (SELECT n, count() GROUP BY n)) ENGINE = MergeTree ORDER BY twice": "[1,2,2]",
		", one UInt8 DEFAULT 1, at DateTime DEFAULT now()) ENGINE = SummingMergeTree(n) ORDER BY one TTL at + INTERVAL 1 DAY":                                    "[5]",
	} {
		h.RunSQL("CREATE OR REPLACE TABLE db.runs (n Int32, " + metaColumnDefinition + definition)
		assert.Equal(t, expected, h.pollAndQuery(), definition)
		assert.Empty(t, h.readCauses(), definition)
	}
}

func TestPrepopulatedTableGetsNoDuplicates(t *testing.T) {
	h := newNumbersHarness(t)
	h.putObjects(map[string]string{"existing.json": `{"n":1}`, "new.json": `{"n":2}`})
	h.RunSQL(fmt.Sprintf("INSERT INTO db.runs VALUES (1, ('%s', '%sexisting.json'))", bucket, h.prefix))
	require.Equal(t, "[1,2]", h.pollAndQuery())
	h.RunSQL("CREATE TABLE db.copy ENGINE = MergeTree ORDER BY n AS SELECT * FROM db.runs")
	h.putObjects(map[string]string{"after the copy.json": `{"n":3}`})
	require.Equal(t, "[1,2,3]", h.pollAndQuery())
	h.RunSQL("EXCHANGE TABLES db.runs AND db.copy")
	assert.Equal(t, "[1,2,3]", h.pollAndQuery())
	assert.Empty(t, h.readCauses())
}

func TestViewsReceiveEachRowOnceDespiteLostResponses(t *testing.T) {
	h := newNumbersHarness(t)
	h.RunSQL("CREATE TABLE db.doubled (n Int64) ENGINE = MergeTree ORDER BY n")
	h.RunSQL("CREATE MATERIALIZED VIEW db.view TO db.doubled AS SELECT 2 * n AS n FROM db.runs")
	proxy := faultproxy.Start(t, h.Server.Addr())
	h.ClickHouse.Endpoint = configopaque.String(proxy.Addr())
	require.Equal(t, "[]", h.pollAndQuery())
	for i, injectFault := range []func(){
		func() { proxy.DropReplies(1, "url(") },
		func() { proxy.DropReplies(1, "format(Values") },
		func() { h.OnCommit = proxy.StopListening },
		func() {
			h.OnCommit = func() { h.OnCommit = nil; h.RunSQL("ALTER TABLE db.runs ADD COLUMN m Int8"); proxy.StopListening() }
		},
	} {
		h.putObjects(map[string]string{fmt.Sprint(i, ".json"): fmt.Sprintf(`{"n":%d}`, i)})
		injectFault()
		require.Error(t, h.Poll(), i)
		h.OnCommit = nil
		proxy.ClearFaults()
		h.Restart()
		require.Eventually(t, func() bool { return h.Poll() == nil }, waitTimeout, pollInterval)
	}
	assert.Equal(t, "[0,1,2,3]", h.queryNumbers("runs"))
	assert.Equal(t, "[0,2,4,6]", h.queryNumbers("doubled"))
}
