//go:build replicator

package replicatore2e

import (
	"context"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	awss3 "github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/replicator/s3"
	"github.com/typehouse/typehouse/internal/testutil/awsserver"
	"github.com/typehouse/typehouse/internal/testutil/replicatortest"
)

const (
	metaColumnDefinition = "_meta Tuple(bucket String, key String)"
	// bucket is shared because SeaweedFS creates buckets slowly. Each test uses a unique prefix.
	bucket = awsserver.Bucket
)

var (
	getSeaweedFS = newSharedServerGetter(awsserver.SeaweedFS)
	getMoto      = newSharedServerGetter(awsserver.Moto)
)

func newSharedServerGetter(start func(context.Context) (*awsserver.Server, error)) func(*testing.T) *awsserver.Server {
	once := sync.OnceValues(func() (*awsserver.Server, error) { return start(context.Background()) })
	return func(t *testing.T) *awsserver.Server {
		server, err := once()
		require.NoError(t, err)
		return server
	}
}

// s3Harness maps a unique prefix to the table db.runs.
type s3Harness struct {
	*replicatortest.Harness
	t        *testing.T
	s3Client *awss3.Client
	prefix   string
}

func newS3Harness(t *testing.T, server *awsserver.Server, columns string) *s3Harness {
	h := &s3Harness{Harness: replicatortest.New(t, server.Endpoint), t: t, s3Client: server.S3()}
	h.prefix = h.Database + "/"
	h.S3 = []s3.Mapping{{Bucket: bucket, Prefix: h.prefix, Table: "runs"}}
	h.RunSQL("CREATE TABLE db.runs (" + columns + ", " + metaColumnDefinition + ") ENGINE = MergeTree ORDER BY tuple()")
	return h
}

func (h *s3Harness) putObjects(contents map[string]string) {
	h.t.Helper()
	var group errgroup.Group
	group.SetLimit(4)
	for _, key := range slices.Sorted(maps.Keys(contents)) {
		group.Go(func() error {
			_, err := h.s3Client.PutObject(h.t.Context(), &awss3.PutObjectInput{Bucket: &h.S3[0].Bucket, Key: new(h.prefix + key), Body: strings.NewReader(contents[key])})
			return err
		})
	}
	require.NoError(h.t, group.Wait())
}

func (h *s3Harness) deleteObject(key string) {
	_, err := h.s3Client.DeleteObject(h.t.Context(), &awss3.DeleteObjectInput{Bucket: &h.S3[0].Bucket, Key: new(h.prefix + key)})
	require.NoError(h.t, err)
}

// readCauses returns the errors table's causes by object key, without the prefix.
func (h *s3Harness) readCauses() map[string]string {
	causes := map[string]string{}
	for key, cause := range h.ReadFailures() {
		causes[strings.TrimPrefix(key, h.prefix)] = cause
	}
	return causes
}

// pollAndQuery polls once and returns the sorted values of column n.
func (h *s3Harness) pollAndQuery() string {
	h.t.Helper()
	require.NoError(h.t, h.Poll())
	return h.queryNumbers("runs")
}

func (h *s3Harness) queryNumbers(table string) string {
	return h.RunSQL("SELECT arraySort(groupArray(n)) FROM db." + table)
}

// interceptS3 routes S3 requests through a proxy. handle reports whether it wrote the response; otherwise the
// request is forwarded.
func (h *s3Harness) interceptS3(handle func(http.ResponseWriter, *http.Request) bool) {
	target, err := url.Parse(h.AWS.Endpoint)
	require.NoError(h.t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !handle(w, r) {
			forward.ServeHTTP(w, r)
		}
	}))
	h.t.Cleanup(proxy.Close)
	h.AWS.Endpoint = proxy.URL
}

// specialKeyParts are key fragments with metacharacters of SQL, URLs or ClickHouse globs.
var specialKeyParts = []string{
	"plain", "a b", "a+b", "100%", "%41", "{a,b}", "{1..3}", "a..b", "*", "**", "?", "a|b", "it's", `"quoted"`, "a&b=c", "#hash", "$1", "é世界🙂",
	"a;b", "`tick`", "day=1/n=2", "[x]", "(y)", "a::b", "a.zip :: b", "~^!@", "<tag>", "tab\there", `back\slash`,
}
