package loaderror

import (
	"regexp"
	"strings"

	"github.com/typehouse/typehouse/internal/chclient"
)

const maxMessageBytes = 2000

var (
	// S3's error documents contain the access key id, the session token and the signature.
	responseBody = regexp.MustCompile(`(?s), body length: (?:.*?<Code>(\w+)</Code>)?.*`)
	// DynamoDB's signature errors contain the canonical request.
	signature = regexp.MustCompile(`(?is)[?&]?(?:X-Amz-[a-z-]+|x-id)=[^&\s'),]*|Credential=\S*|Signature=\S*|The Canonical String.*`)
	// ClickHouse appends the query text or its execution pipeline after these phrases.
	queryDetails = regexp.MustCompile(`(?is)[:.,]? (?:while executing|in scope) .*`)
)

// Redact returns the message of err without credentials or signatures, for logs and state tables.
func Redact(err error) string {
	// The advice for PermissionDenied lists the exporter's grants, not the replicator's.
	if chclient.ClassifyError(err) != chclient.PermissionDenied {
		err = chclient.AddAdvice(err)
	}
	message := responseBody.ReplaceAllString(err.Error(), " $1")
	message = queryDetails.ReplaceAllString(signature.ReplaceAllString(message, ""), "")
	message = strings.Join(strings.Fields(message), " ")
	return strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "?")
}
