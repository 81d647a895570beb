package s3

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/s3/types"
	smithyhttp "github.com/aws/smithy-go/transport/http"

	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/schema"
)

// Object is an entry of a ListObjectsV2 response.
type Object struct {
	Key, ETag string
	Size      int64

	modifiedAt time.Time
	// isArchived is set if the object must be restored before a download.
	isArchived bool
	// previousKey precedes Key in the listing. It is empty for the first object.
	previousKey string
}

// Bucket reads the objects of a mapping.
type Bucket struct {
	Mapping
	client *s3.Client
	// unsignedErrorSuffix is appended to errors if requests are anonymous because credentials are missing.
	unsignedErrorSuffix string
}

// OpenBucket returns a client for m. Without credentials it falls back to anonymous requests, which a public
// bucket accepts.
func OpenBucket(ctx context.Context, config aws.Config, m Mapping) *Bucket {
	b := &Bucket{Mapping: m}
	if !m.Anonymous {
		if _, err := config.Credentials.Retrieve(ctx); err != nil {
			b.Anonymous, b.unsignedErrorSuffix = true, fmt.Sprintf(" (sent unsigned, because no AWS credentials were found: %v)", err)
		}
	}
	b.client = s3.NewFromConfig(config, func(o *s3.Options) {
		o.UsePathStyle = o.BaseEndpoint != nil
		// Checksum validation adds a signed header, which ClickHouse would have to send with the presigned URL.
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		if m.Region != "" {
			o.Region = m.Region
		}
		if b.Anonymous {
			o.Credentials = aws.AnonymousCredentials{}
		}
	})
	return b
}

// ListPages lists the objects under the prefix, except directory markers and excluded keys. Each call starts at
// the first key, because a new key can sort anywhere.
func (b *Bucket) ListPages(ctx context.Context) iter.Seq2[[]Object, error] {
	return b.listRange(ctx, b.Prefix, "")
}

// listRange lists the keys that have prefix and sort after previousKey.
func (b *Bucket) listRange(ctx context.Context, prefix, previousKey string) iter.Seq2[[]Object, error] {
	return func(yield func([]Object, error) bool) {
		// URL encoding is required because XML cannot represent every key.
		input := &s3.ListObjectsV2Input{
			Bucket: &b.Bucket, Prefix: &prefix, EncodingType: types.EncodingTypeUrl, RequestPayer: b.getRequestPayer(),
			OptionalObjectAttributes: []types.OptionalObjectAttributes{types.OptionalObjectAttributesRestoreStatus},
		}
		if previousKey != "" {
			input.StartAfter = new(previousKey)
		}
		for paginator := s3.NewListObjectsV2Paginator(b.client, input); paginator.HasMorePages(); {
			page, err := b.readNextPage(ctx, paginator)
			if err != nil {
				err = fmt.Errorf("list %s: %w%s%s", b.Source(), err, b.formatListHint(err), b.unsignedErrorSuffix)
			}
			for i := range page {
				page[i].previousKey, previousKey = previousKey, page[i].Key
			}
			if !yield(page, err) || err != nil {
				return
			}
		}
	}
}

func (b *Bucket) getRequestPayer() types.RequestPayer {
	if b.RequesterPays {
		return types.RequestPayerRequester
	}
	return ""
}

// formatListHint returns a suffix that names the config key that may fix err.
func (b *Bucket) formatListHint(err error) string {
	response, ok := errors.AsType[*smithyhttp.ResponseError](err)
	if !ok || response.Response == nil || response.Response.Response == nil {
		return ""
	}
	if region := response.Response.Header.Get("X-Amz-Bucket-Region"); region != "" && region != b.client.Options().Region {
		return fmt.Sprintf(" (the bucket is in %s, not %s: set `region: %[1]s` in its mapping)", region, b.client.Options().Region)
	}
	if strings.Contains(err.Error(), "AccessDenied") && !b.RequesterPays {
		return " (grant s3:ListBucket; for a Requester Pays bucket, set `requester_pays: true`)"
	}
	return ""
}

func (b *Bucket) readNextPage(ctx context.Context, paginator *s3.ListObjectsV2Paginator) ([]Object, error) {
	response, err := paginator.NextPage(ctx)
	if err != nil {
		return nil, err
	}
	page := make([]Object, 0, len(response.Contents))
	for _, entry := range response.Contents {
		o := Object{Key: aws.ToString(entry.Key), ETag: strings.Trim(aws.ToString(entry.ETag), `"`), Size: aws.ToInt64(entry.Size), modifiedAt: aws.ToTime(entry.LastModified)}
		isRestored := entry.RestoreStatus != nil && entry.RestoreStatus.RestoreExpiryDate != nil
		o.isArchived = !isRestored && (entry.StorageClass == types.ObjectStorageClassGlacier || entry.StorageClass == types.ObjectStorageClassDeepArchive)
		if response.EncodingType == types.EncodingTypeUrl {
			if o.Key, err = url.QueryUnescape(o.Key); err != nil {
				return nil, err
			}
		}
		if (o.Size > 0 || !strings.HasSuffix(o.Key, "/")) && !b.isExcluded(o.Key) {
			page = append(page, o)
		}
	}
	return page, nil
}

// checkUnchanged lists objects again after their download, and returns loaderror.ErrInputChanged if one has another
// version. If-Match is not usable, because url() sends the same headers for every object of a group.
func (b *Bucket) checkUnchanged(ctx context.Context, objects []Object) error {
	current := map[string]Object{}
	for _, o := range objects {
		// The first request usually covers the whole group. The second finds a key that new keys moved to a later page.
		for _, pages := range []iter.Seq2[[]Object, error]{b.listRange(ctx, b.Prefix, o.previousKey), b.listRange(ctx, o.Key, "")} {
			if _, found := current[o.Key]; found {
				break
			}
			clear(current)
			for page, err := range pages {
				if err != nil {
					return err
				}
				for _, listed := range page {
					current[listed.Key] = listed
				}
				break
			}
		}
		if listed, found := current[o.Key]; !found || listed.ETag != o.ETag || !listed.modifiedAt.Equal(o.modifiedAt) {
			return loaderror.ErrInputChanged
		}
	}
	return nil
}

// presignExpiry only has to exceed the delay before a download starts.
const presignExpiry = 15 * time.Minute

// BuildURLPattern returns one quoted url() argument that matches all objects, and each object's `_path` value.
// The s3() table function is unsuitable because it expands globs in keys.
func (b *Bucket) BuildURLPattern(ctx context.Context, objects []Object) (urlPattern string, paths []string, err error) {
	signer := s3.NewPresignClient(b.client, s3.WithPresignExpires(presignExpiry))
	if b.Anonymous {
		// The SDK builds only signed object URLs, so sign with placeholder credentials and strip the query.
		signer = s3.NewPresignClient(s3.New(b.client.Options(), func(o *s3.Options) {
			o.Credentials = credentials.NewStaticCredentialsProvider("none", "none", "")
		}))
	}
	var origin string
	var requests []string
	for _, o := range objects {
		signed, err := signer.PresignGetObject(ctx, &s3.GetObjectInput{Bucket: &b.Bucket, Key: &o.Key, RequestPayer: b.getRequestPayer()})
		if err != nil {
			return "", nil, err
		}
		scheme, hostAndPath, _ := strings.Cut(signed.URL, "://")
		host, request, _ := strings.Cut(hostAndPath, "/")
		// ".." denotes a range in a glob. The SDK has escaped all other metacharacters.
		request = strings.ReplaceAll(request, "..", "%2E%2E")
		path, _, _ := strings.Cut(request, "?")
		if b.Anonymous {
			request = path
		}
		origin, requests, paths = scheme+"://"+host+"/", append(requests, request), append(paths, "/"+path)
	}
	if len(requests) == 1 {
		return schema.QuoteLiteral(origin + requests[0]), paths, nil
	}
	return schema.QuoteLiteral(origin + "{" + strings.Join(requests, ",") + "}"), paths, nil
}

// Check verifies access to the bucket by listing the first page.
func (b *Bucket) Check(ctx context.Context) (err error) {
	for _, err = range b.ListPages(ctx) {
		break
	}
	return err
}
