package s3_test

import (
	"fmt"
	"hash/crc32"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/typehouse/typehouse/internal/replicator/s3"
	"github.com/typehouse/typehouse/internal/testutil/replicatortest"
)

// fakeBucket serves the bucket "b". It simulates what SeaweedFS and moto do not: archived objects, Requester Pays,
// a redirect to another region, and an overwrite between the listing and the download.
type fakeBucket struct {
	mu      sync.Mutex
	objects map[string]string
	// listingXML is appended to an object's entry in the listing.
	listingXML map[string]string
	// intercept, if set, is called with mu held. key is empty for a listing. It reports whether it wrote the response.
	intercept func(w http.ResponseWriter, r *http.Request, key string) bool
}

// newHarness maps a fakeBucket with objects to the table db.runs.
func newHarness(t *testing.T, columns string, objects map[string]string) (*fakeBucket, *replicatortest.Harness) {
	t.Parallel()
	f := &fakeBucket{objects: objects, listingXML: map[string]string{}}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	h := replicatortest.New(t, server.URL)
	h.S3 = []s3.Mapping{{Bucket: "b", Table: "runs"}}
	h.RunSQL("CREATE TABLE db.runs (" + columns + ", _meta Tuple(bucket String, key String)) ENGINE = MergeTree ORDER BY tuple()")
	return f, h
}

func (f *fakeBucket) withLock(mutate func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	mutate()
}

func (f *fakeBucket) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, key, _ := strings.Cut(r.URL.Path[1:], "/")
	if f.intercept != nil && f.intercept(w, r, key) {
		return
	}
	if key != "" {
		fmt.Fprint(w, f.objects[key])
		return
	}
	fmt.Fprint(w, "<ListBucketResult><EncodingType>url</EncodingType>")
	for _, key := range slices.Sorted(maps.Keys(f.objects)) {
		if strings.HasPrefix(key, r.FormValue("prefix")) && key > r.FormValue("start-after") {
			fmt.Fprintf(w, "<Contents><Key>%s</Key><ETag>%x</ETag><Size>%d</Size>%s</Contents>",
				url.QueryEscape(key), crc32.ChecksumIEEE([]byte(f.objects[key])), len(f.objects[key]), f.listingXML[key])
		}
	}
	fmt.Fprint(w, "</ListBucketResult>")
}

func writeError(w http.ResponseWriter, status int, code string) bool {
	http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
	return true
}
