package dynamodb_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/replicator/dynamodb"
	"github.com/typehouse/typehouse/internal/testutil/replicatortest"
)

const (
	jobItemFormat = `{"id":{"S":"%v"},"n":{"N":"%v"}}`
	engineClause  = ", _version UInt64, _deleted UInt8) ENGINE = ReplacingMergeTree(_version, _deleted) "
)

func newHarness(t *testing.T, f *fakeDynamoDB, columns, clauses string) *replicatortest.Harness {
	h := replicatortest.New(t, f.url)
	h.DynamoDB = []dynamodb.Mapping{{Name: "jobs", Table: "jobs"}}
	h.RunSQL("CREATE TABLE db.jobs (" + columns + engineClause + clauses)
	return h
}

func newJobsHarness(t *testing.T) (*fakeDynamoDB, *replicatortest.Harness) {
	t.Parallel()
	f := newFakeDynamoDB(t, "id")
	return f, newHarness(t, f, "id String, n Int32", "ORDER BY id")
}

func queryRows(h *replicatortest.Harness) []string {
	return strings.Fields(h.RunSQL("SELECT concat(id, '=', n) FROM db.jobs FINAL ORDER BY 1"))
}

func pollAndQuery(t *testing.T, h *replicatortest.Harness) []string {
	t.Helper()
	require.NoError(t, h.Poll())
	return queryRows(h)
}

func (f *fakeDynamoDB) formatExpectedRows(t *testing.T) []string {
	expected := []string{}
	f.withLock(func() {
		for _, item := range f.items {
			var id, n struct{ S, N string }
			require.NoError(t, json.Unmarshal(item["id"], &id))
			require.NoError(t, json.Unmarshal(item["n"], &n))
			expected = append(expected, id.S+"="+n.N)
		}
	})
	slices.Sort(expected)
	return expected
}

func TestTableMatchesSourceAfterRandomChanges(t *testing.T) {
	for seed := range uint64(3) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			f, h := newJobsHarness(t)
			random := rand.New(rand.NewPCG(seed, 1))
			for round := range 12 {
				for step := range 60 {
					switch roll := random.IntN(100); {
					case roll < 25:
						f.deleteItem(jobItemFormat, random.IntN(30), 0)
					case roll < 28:
						f.withLock(func() { f.splitShard(f.listOpenShards()[random.IntN(len(f.listOpenShards()))]) })
					default:
						f.putItem(jobItemFormat, random.IntN(30), round*100+step)
					}
				}
				switch random.IntN(5) {
				case 0:
					h.Restart()
				case 1:
					f.withLock(func() { f.generation++ })
				}
				require.Equal(t, f.formatExpectedRows(t), pollAndQuery(t, h), "round %d", round)
				f.withLock(func() {
					for _, s := range f.shards {
						s.deleted = s.closed
					}
				})
			}
			assert.Empty(t, h.RescanReasons, "trimming a fully read shard must not cause a gap")
		})
	}
}

func TestGapTriggersScanThatDetectsDeletes(t *testing.T) {
	for reason, causeGap := range map[string]func(*fakeDynamoDB){
		"records of shard": (*fakeDynamoDB).trimStream,
		"was trimmed": func(f *fakeDynamoDB) {
			f.splitShard(f.listOpenShards()[0])
			f.splitShard(f.listOpenShards()[0])
			f.trimStream()
		},
		"stream was replaced": (*fakeDynamoDB).replaceStream,
		"has not been read":   func(f *fakeDynamoDB) { f.clockOffset += 25 * time.Hour; f.generation++; f.trimStream() },
	} {
		t.Run(reason, func(t *testing.T) {
			f, h := newJobsHarness(t)
			for _, id := range []string{"intact", "changed", "deleted", "invalidated"} {
				f.putItem(jobItemFormat, id, 1)
			}
			f.putItem(jobItemFormat, "invalid and deleted", 0.5)
			require.Len(t, pollAndQuery(t, h), 4)
			f.putItem(jobItemFormat, "changed", 2)
			f.putItem(jobItemFormat, "added", 3)
			f.putItem(jobItemFormat, "invalidated", 0.5)
			f.deleteItem(jobItemFormat, "deleted", 0)
			f.deleteItem(jobItemFormat, "invalid and deleted", 0)
			f.withLock(func() { causeGap(f) })

			assert.Equal(t, []string{"added=3", "changed=2", "intact=1", "invalidated=1"}, pollAndQuery(t, h))
			require.Len(t, h.RescanReasons, 1)
			assert.Contains(t, h.RescanReasons[0], reason)
			assert.Equal(t, `{"id":"invalidated"}`, h.RunSQL("SELECT key FROM db.replicator_errors FINAL"))
			f.putItem(jobItemFormat, "invalidated", 4)
			assert.Equal(t, f.formatExpectedRows(t), pollAndQuery(t, h))
			assert.Len(t, h.RescanReasons, 1)
		})
	}
}

func TestIdleStreamCausesNoGap(t *testing.T) {
	f, h := newJobsHarness(t)
	f.putItem(jobItemFormat, "a", 1)
	for range 4 {
		assert.Equal(t, []string{"a=1"}, pollAndQuery(t, h))
		f.withLock(func() { f.clockOffset += 20 * time.Hour; f.generation++ })
		h.Restart()
	}
	assert.Empty(t, h.RescanReasons)
}

func TestRecordsAfterEmptyPagesAreRead(t *testing.T) {
	f, h := newJobsHarness(t)
	require.Empty(t, pollAndQuery(t, h))
	appendEmptyPages := func(pages int) {
		f.withLock(func() {
			f.listOpenShards()[0].records = append(f.listOpenShards()[0].records, make([]*fakeRecord, pages)...)
		})
	}
	appendEmptyPages(35)
	f.putItem(jobItemFormat, "a", 1)
	for range 3 {
		require.NoError(t, h.Poll())
	}
	assert.Equal(t, []string{"a=1"}, pollAndQuery(t, h), "each poll must resume from the previous poll's iterator")

	appendEmptyPages(100)
	f.putItem(jobItemFormat, "a", 2)
	f.putItem(jobItemFormat, "b", 2)
	f.withLock(func() { f.splitShard(f.listOpenShards()[0]) })
	f.putItem(jobItemFormat, "a", 3)
	assert.Equal(t, []string{"a=3", "b=2"}, pollAndQuery(t, h), "a closed shard is read to its end, before its children")
}

func TestShardSplitDuringPollIsFollowed(t *testing.T) {
	f, h := newJobsHarness(t)
	require.Empty(t, pollAndQuery(t, h))
	var once sync.Once
	f.beforeOperation = func(operation string) string {
		if operation == "GetRecords" {
			once.Do(func() {
				f.putItem(jobItemFormat, "a", 1)
				f.withLock(func() { f.splitShard(f.listOpenShards()[0]) })
				f.putItem(jobItemFormat, "a", 2)
			})
		}
		return ""
	}
	assert.Equal(t, []string{"a=2"}, pollAndQuery(t, h))
}

func TestThrottledRequestsAreRetried(t *testing.T) {
	f, h := newJobsHarness(t)
	f.putItem(jobItemFormat, "a", 1)
	var throttled sync.Map
	f.beforeOperation = func(operation string) string {
		if _, alreadyThrottled := throttled.LoadOrStore(operation, true); alreadyThrottled {
			return ""
		}
		return map[string]string{"Scan": "ProvisionedThroughputExceededException", "GetRecords": "LimitExceededException", "DescribeStream": "ThrottlingException"}[operation]
	}
	assert.Equal(t, []string{"a=1"}, pollAndQuery(t, h))
}

// The items are large so that the Scan needs several batches, and they are modified throughout the Scan.
func TestInterruptedScanResumesWithoutStaleWrites(t *testing.T) {
	t.Parallel()
	f := newFakeDynamoDB(t, "id")
	h := newHarness(t, f, "id String, n Int32", "ORDER BY id")
	h.DynamoDB[0].IgnoreUnknownFields = true
	h.RunSQL("CREATE TABLE db.history (id String, n Int32, _version UInt64, _deleted UInt8) ENGINE = MergeTree ORDER BY id")
	h.RunSQL("CREATE MATERIALIZED VIEW db.log TO db.history AS SELECT * FROM db.jobs")
	const itemCount = 70
	for id := range itemCount {
		f.putItem(`{"id":{"S":"%02d"},"n":{"N":"0"},"pad":{"S":%q}}`, id, strings.Repeat("x", 380_000))
	}
	f.withLock(func() { f.clockOffset += time.Hour })
	var scanCount atomic.Int32
	f.beforeOperation = func(operation string) string {
		if operation != "Scan" {
			return ""
		}
		n := scanCount.Add(1)
		f.putItem(jobItemFormat, "00", 2*n)
		f.putItem(jobItemFormat, "69", 2*n)
		f.putItem(jobItemFormat, "69", 2*n+1)
		f.deleteItem(jobItemFormat, fmt.Sprintf("%02d", 69-n), 0)
		if n == 8 {
			return "AccessDeniedException"
		}
		return ""
	}
	require.ErrorContains(t, h.Poll(), "AccessDenied")
	require.NotEmpty(t, queryRows(h))
	h.Restart()
	// A poll reads the stream only up to its own start, so the changes made during it may need another.
	require.NoError(t, h.Poll())
	actual := pollAndQuery(t, h)
	assert.Equal(t, f.formatExpectedRows(t), actual)
	assert.LessOrEqual(t, scanCount.Load(), int32(itemCount/fakePageSize+2), "the Scan must not restart")
	assert.Equal(t, "0", h.RunSQL(`SELECT count() FROM db.history AS a JOIN db.history AS b USING id
		WHERE a._version < b._version AND (a.n > b.n OR a._deleted > b._deleted)`))
}

func TestAllAttributeTypesAreConverted(t *testing.T) {
	t.Parallel()
	f := newFakeDynamoDB(t, "k", "sort")
	h := newHarness(t, f, `k String, sort Decimal(76, 38), s String, big Int128, tiny String, huge Decimal(76, 0), float Float64, yes Bool, none Nullable(Int8), b String,
		ss Array(String), ns Array(Decimal(10, 2)), bs Array(String), l Array(Nullable(Int16)), m Map(String, UInt64), t Tuple(at DateTime('UTC'), b String),
		doc String, json JSON, at DateTime64(3, 'UTC'), ttl DateTime('UTC'), Other_Case String, absent String DEFAULT 'default'`, "ORDER BY (sort, k)")
	item := `{"k":{"B":"%s"},"sort":{"N":"1234567890123456789.0123456789012345678"},"s":{"S":"it's \\ \"é\"\u0001?$1{a:b}"},
		"big":{"N":"-99999999999999999999999999999999999999"},"tiny":{"N":"1E-40"},"huge":{"N":"1.5E+50"},"float":{"N":"0.1"},"yes":{"BOOL":true},"none":{"NULL":true},
		"b":{"B":"AP8iXAo="},"ss":{"SS":["b","a"]},"ns":{"NS":["10","9.50"]},"bs":{"BS":["/w==","AA=="]},"l":{"L":[{"N":"2"},{"NULL":true},{"N":"1"}]},
		"m":{"M":{"x":{"N":"18446744073709551615"}}},"t":{"M":{"AT":{"S":"2024-01-02T03:04:05+01:00"},"b":{"B":"QUI="}}},
		"doc":{"M":{"n":{"N":"0.12345678901234567890123456789012345678"},"b":{"B":"/w=="},"l":{"L":[{"S":"x"},{"BOOL":false},{"M":{}}]}}},
		"json":{"M":{"a":{"M":{"b":{"N":"7"}}}}},"at":{"S":"2024-01-02T03:04:05.678Z"},"ttl":{"N":"1700000000"},"other_case":{"S":""}}`
	f.putItem(item, "/wA=")
	f.withLock(func() { f.clockOffset += time.Hour })
	require.NoError(t, h.Poll())
	f.putItem(item, "/wE=")
	require.NoError(t, h.Poll())
	require.Empty(t, h.ReadFailures())
	for _, key := range []string{"FF00", "FF01"} {
		assert.Equal(t, []string{
			"1234567890123456789.0123456789012345678", "it's \\ \"é\"\x01?$1{a:b}", "-99999999999999999999999999999999999999",
			"0." + strings.Repeat("0", 39) + "1", "15" + strings.Repeat("0", 49), "0.1", "true", `\N`, "00FF225C0A", "['a','b']", "[9.5,10]", "['00','FF']", "[2,NULL,1]",
			"{'x':18446744073709551615}", "('2024-01-02 02:04:05','AB')", `{"b":"/w==","l":["x",false,{}],"n":0.12345678901234567890123456789012345678}`,
			`{"a":{"b":7}}`, "2024-01-02 03:04:05.678", "2023-11-14 22:13:20", "", "default",
		}, strings.Split(h.RunSQL(`SELECT sort, s, big, tiny, huge, float, yes, none, hex(b), ss, ns, arrayMap(hex, bs), l, m, t, doc, json, at, ttl, Other_Case, absent
			FROM db.jobs FINAL WHERE hex(k) = '`+key+"'"), "\t"))
	}
	f.deleteItem(item, "/wA=")
	require.NoError(t, h.Poll())
	assert.Equal(t, "FF01", h.RunSQL("SELECT hex(k) FROM db.jobs FINAL"))

	// The inferred table stores the same item.
	awsConfig, err := h.AWS.LoadSDKConfig(t.Context())
	require.NoError(t, err)
	inferredDDL, err := dynamodb.OpenSource(awsConfig, dynamodb.Mapping{Name: "jobs", Table: h.Database + ".jobs"}).InferDDL(t.Context())
	require.NoError(t, err)
	h.RunSQL("DROP TABLE db.jobs")
	h.RunSQL(inferredDDL)
	require.NoError(t, h.Poll())
	assert.Equal(t, "1234567890123456789.0123456789012345678\t-99999999999999999999999999999999999999\t[9.5,10]\tDecimal(76, 38)",
		h.RunSQL("SELECT sort, big, ns, toTypeName(float) FROM db.jobs FINAL"), inferredDDL)
}

func TestInvalidItemDoesNotBlockOthers(t *testing.T) {
	t.Parallel()
	f := newFakeDynamoDB(t, "id")
	h := newHarness(t, f, "id UInt8, n Int8, price Decimal(5, 2), CONSTRAINT allowed_n CHECK n != 13", "ORDER BY id")
	invalidItems := map[int][2]string{
		1:   {`"n":{"N":"128"}`, "column n has a number that its type cannot hold"},
		2:   {`"n":{"S":"many"}`, "key n"},
		3:   {`"price":{"N":"0.001"}`, "Decimal(5, 2) holds exactly"},
		4:   {`"extra":{"N":"1"}`, `no column for the attribute "extra"`},
		5:   {`"n":{"N":"13"}`, "allowed_n"},
		6:   {`"n":{"N":"8E+125"}`, "Cannot parse"},
		256: {`"n":{"N":"1"}`, "column id"},
	}
	f.putItem(`{"id":{"N":"0"},"n":{"N":"7"}}`)
	for id, c := range invalidItems {
		f.putItem(`{"id":{"N":"%d"},%s}`, id, c[0])
	}
	assert.Equal(t, []string{"0=7"}, pollAndQuery(t, h))
	causes := h.ReadFailures()
	assert.Len(t, causes, len(invalidItems))
	for id, c := range invalidItems {
		assert.Contains(t, causes[fmt.Sprintf(`{"id":%d}`, id)], c[1])
	}

	f.putItem(`{"id":{"N":"2"},"n":{"N":"2"}}`)
	for _, id := range []int{3, 6, 256} {
		f.deleteItem(`{"id":{"N":"%d"}}`, id)
	}
	h.RunSQL("ALTER TABLE db.jobs MODIFY COLUMN n Int16, MODIFY COLUMN price Decimal(9, 3), ADD COLUMN extra Int8")
	assert.Equal(t, []string{"0=7", "2=2"}, pollAndQuery(t, h))
	require.NoError(t, h.Retry())
	assert.Equal(t, []string{"0=7", "1=128", "2=2", "4=0"}, queryRows(h))
	assert.Equal(t, `{"id":5}`, h.RunSQL("SELECT key FROM db.replicator_errors FINAL"))
}

func TestDeleteAppliesWithPartitionsAndTTL(t *testing.T) {
	t.Parallel()
	f := newFakeDynamoDB(t, "id")
	h := newHarness(t, f, "id String, n UInt32", "PARTITION BY n ORDER BY id TTL toDateTime(n) + INTERVAL 1 DAY")
	f.putItem(jobItemFormat, "a", time.Now().Unix())
	require.Len(t, pollAndQuery(t, h), 1)
	f.deleteItem(jobItemFormat, "a", 0)
	require.NoError(t, h.Poll())
	h.RunSQL("OPTIMIZE TABLE db.jobs FINAL")
	assert.Empty(t, queryRows(h))
}

func TestInvalidStreamOrTableIsReported(t *testing.T) {
	f, h := newJobsHarness(t)
	for viewType, message := range map[string]string{"": "is off: set its StreamSpecification to StreamEnabled=true", "KEYS_ONLY": "StreamViewType=KEYS_ONLY", "OLD_IMAGE": "StreamViewType=NEW_IMAGE"} {
		f.withLock(func() { f.viewType = viewType })
		assert.ErrorContains(t, h.Poll(), message)
	}
	f.withLock(func() { f.viewType = "NEW_AND_OLD_IMAGES" })
	for definition, message := range map[string]string{
		"(id String) ENGINE = ReplacingMergeTree ORDER BY id":                                                      "ReplacingMergeTree(_version, _deleted)",
		"(id String, n Int8" + engineClause + "ORDER BY (id, n)":                                                   "the items' key is (id)",
		"(id String, n Int8" + engineClause + "ORDER BY n":                                                         "the items' key is (id)",
		"(id String" + engineClause + "ORDER BY lower(id)":                                                         "is sorted by lower(id)",
		"(id Float64" + engineClause + "ORDER BY id":                                                               "distinct item keys could collide",
		"(id String" + engineClause + "ORDER BY id AS SELECT 'a' AS id, toUInt64(1e19) AS _version, 0 AS _deleted": "could not replace",
		"(id String, v UInt32, d UInt8) ENGINE = ReplacingMergeTree(v, d) ORDER BY id":                             "must be a UInt64",
	} {
		h.RunSQL("CREATE OR REPLACE TABLE db.jobs " + definition)
		assert.ErrorContains(t, h.Poll(), message)
	}
}

func TestRecordsAfterEmptyPagesAreReadDespiteExpiringIterators(t *testing.T) {
	f, h := newJobsHarness(t)
	require.Empty(t, pollAndQuery(t, h))
	f.withLock(func() { f.shards[0].records = make([]*fakeRecord, 300) })
	f.putItem(jobItemFormat, "a", 1)
	for range 2 {
		f.withLock(func() { f.generation++ })
		require.NoError(t, h.Poll())
	}
	assert.Equal(t, []string{"a=1"}, queryRows(h))
}

func TestScanAndDescribeStreamAreRateLimited(t *testing.T) {
	f, h := newJobsHarness(t)
	// The fake charges one capacity unit for each item, so a page costs 500 ms.
	h.DynamoDB[0].ScanCapacity = 2 * fakePageSize
	for id := range fakePageSize + 1 {
		f.putItem(jobItemFormat, id, 1)
	}
	callTimes := map[string][]time.Time{}
	f.beforeOperation = func(operation string) string {
		f.withLock(func() { callTimes[operation] = append(callTimes[operation], time.Now()) })
		return ""
	}
	f.withLock(func() {
		for range fakePageSize {
			f.splitShard(f.listOpenShards()[0])
		}
	})
	require.Len(t, pollAndQuery(t, h), fakePageSize+1)
	f.withLock(func() {
		// The bounds are half of the intervals, because the first request may be delayed in transit.
		assert.Greater(t, callTimes["Scan"][1].Sub(callTimes["Scan"][0]), 250*time.Millisecond)
		assert.Greater(t, callTimes["DescribeStream"][2].Sub(callTimes["DescribeStream"][0]), 200*time.Millisecond)
	})
}
