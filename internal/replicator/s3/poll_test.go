package s3_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/testutil/replicatortest"
)

func pollAndQuery(t *testing.T, h *replicatortest.Harness) string {
	t.Helper()
	require.NoError(t, h.Poll())
	return h.RunSQL("SELECT arraySort(groupArray(n)) FROM db.runs")
}

func TestJSONRowWithoutKnownFieldFails(t *testing.T) {
	_, h := newHarness(t, "n Int64", map[string]string{
		"wrapped.json": `{"records":[{"n":2},{"n":3}]}`, "late.json": `{"n":4}` + "\n" + `{"m":5}`,
		"array.json": "\uFEFF[{\"N\":1,\"x\":2},\r\n{\"n\":6,\"x\":123456789012345678901234567890}]",
	})
	h.S3[0].IgnoreUnknownFields = true
	assert.Equal(t, "[1,6]", pollAndQuery(t, h), h.ReadFailures())
	assert.Regexp(t, `^failed: no field of a row matches a column.*"records"`, h.ReadFailures()["wrapped.json"])
	assert.Regexp(t, `^failed: .*"m"`, h.ReadFailures()["late.json"])
}

func TestIntegralFloatsLoadIntoIntegerColumns(t *testing.T) {
	objects := map[string]string{
		"a.csv": "n,m\n2.0,\n9007199254740993.00,1.0\n", "a.tsv": "n\n-3.0\n1e+16\n",
		"a.json": `{"n":4.0,"m":null,"list":[1.0,null]}{"n":"5.0","m":true}{"m":0.0}`,
	}
	invalidValues := []string{"2.5", "0.5", "2e-1", "9223372036854775808.0", "1e300", "2.0000000000000000001"}
	for _, value := range invalidValues {
		objects[value+".csv"], objects[value+".json"] = "n\n1\n"+value+"\n", `{"n":`+value+"}"
	}
	_, h := newHarness(t, "n Int64, m Nullable(UInt8), list Array(Int8)", objects)
	require.NoError(t, h.Poll())
	failures := h.ReadFailures()
	assert.Equal(t, "[(-3,NULL,[]),(0,0,[]),(2,NULL,[]),(4,NULL,[1,0]),(5,1,[]),(9007199254740993,1,[]),(10000000000000000,NULL,[])]",
		h.RunSQL("SELECT arraySort(groupArray((n, m, list))) FROM db.runs"), failures)
	for _, value := range invalidValues {
		for _, extension := range []string{".csv", ".json"} {
			assert.Equal(t, "failed: column n has a number that Int64 cannot hold, or text: "+value, failures[value+extension])
		}
	}
}

func TestMarkersAndExcludedKeysAreSkipped(t *testing.T) {
	f, h := newHarness(t, "n Int64", map[string]string{
		"_a.json": `{"n":1}`, "day/_SUCCESS": `{"committer":"magic"}`, "day/.a.json.crc": "crc", "_temporary/0/a.json": `{"n":9}`, "day/notes.txt": "text",
	})
	assert.Equal(t, "[1]", pollAndQuery(t, h))
	assert.Len(t, h.ReadFailures(), 1)
	f.withLock(func() { f.objects["day/drafts/x/a.json"], f.objects["drafts/a.json"] = `{"n":9}`, `{"n":2}` })
	h.S3[0].Exclude = []string{"*.txt", "day/drafts/*"}
	h.Restart()
	assert.Equal(t, "[1,2]", pollAndQuery(t, h))
	assert.Empty(t, h.ReadFailures())
	h.S3[0].Exclude = []string{"["}
	assert.ErrorContains(t, h.S3[0].Validate(), "exclude")
}

func TestObjectOverwrittenDuringDownloadIsLoadedOnceWithItsNewETag(t *testing.T) {
	f, h := newHarness(t, "n Int64", map[string]string{"a.json": `{"n":1}`, "b.json": `{"n":2}`})
	f.intercept = func(_ http.ResponseWriter, _ *http.Request, key string) bool {
		if key == "b.json" {
			f.objects[key] = `{"n":3}`
		}
		return false
	}
	assert.Equal(t, "[1]", pollAndQuery(t, h))
	assert.Regexp(t, "^retrying: .*overwritten", h.ReadFailures()["b.json"])
	assert.Equal(t, "[1,3]", pollAndQuery(t, h))
	assert.Empty(t, h.ReadFailures())
}

func TestArchivedObjectsBlockNoRetryAndLoadAfterRestore(t *testing.T) {
	const tieredCount = 8
	f, h := newHarness(t, "n Int64", map[string]string{"glacier.json": `{"n":1}`})
	f.listingXML["glacier.json"] = "<StorageClass>GLACIER</StorageClass>"
	// The listing does not show that an Intelligent-Tiering object is archived.
	for i := range tieredCount {
		f.objects[fmt.Sprint("tiered", i, ".json")] = `{"n":9}`
	}
	requestedKeys := map[string]bool{}
	f.intercept = func(w http.ResponseWriter, _ *http.Request, key string) bool {
		requestedKeys[key] = true
		return key != "" && key != "glacier.json" && writeError(w, http.StatusForbidden, "InvalidObjectState")
	}
	require.Equal(t, "[]", pollAndQuery(t, h))
	require.Len(t, h.ReadFailures(), tieredCount+1)
	for _, cause := range h.ReadFailures() {
		assert.Contains(t, cause, "retrying: the object is archived")
	}
	f.withLock(func() {
		assert.NotContains(t, requestedKeys, "glacier.json")
		clear(requestedKeys)
		f.listingXML["glacier.json"] += "<RestoreStatus><RestoreExpiryDate>2100-01-01T00:00:00Z</RestoreExpiryDate></RestoreStatus>"
	})
	assert.Equal(t, "[1]", pollAndQuery(t, h))
	f.withLock(func() { assert.Len(t, requestedKeys, tieredCount+2, "the listing and every object must be requested") })
}

func TestRequesterPaysIsSentWithListingAndDownload(t *testing.T) {
	f, h := newHarness(t, "n Int64", map[string]string{"a.json": `{"n":1}`})
	f.intercept = func(w http.ResponseWriter, r *http.Request, _ string) bool {
		return r.Header.Get("X-Amz-Request-Payer")+r.FormValue("x-amz-request-payer") != "requester" && writeError(w, http.StatusForbidden, "AccessDenied")
	}
	require.ErrorContains(t, h.Poll(), "requester_pays: true")
	h.S3[0].RequesterPays = true
	h.Restart()
	assert.Equal(t, "[1]", pollAndQuery(t, h), h.ReadFailures())
}

func TestWrongRegionErrorNamesTheBucketRegion(t *testing.T) {
	f, h := newHarness(t, "n Int64", nil)
	f.intercept = func(w http.ResponseWriter, _ *http.Request, _ string) bool {
		w.Header().Set("X-Amz-Bucket-Region", "eu-west-3")
		return writeError(w, http.StatusMovedPermanently, "PermanentRedirect")
	}
	assert.ErrorContains(t, h.Poll(), "set `region: eu-west-3`")
}
