package loaderror

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRedactRemovesCredentials(t *testing.T) {
	for _, message := range []string{
		"read http://s3/b/k?X-Amz-Credential=SECRET%2F2024&X-Amz-Security-Token=SECRET&X-Amz-Signature=SECRET: refused",
		"refused, body length: 99 bytes, body: '<Error><Code>Denied</Code><AWSAccessKeyId>SECRET</AWSAccessKeyId></Error>'",
		"refused.\n\nThe Canonical String for this request should have been\n'POST\nx-amz-security-token:SECRET'",
		"refused: Authorization=AWS4-HMAC-SHA256 Credential=SECRET/2024, Signature=SECRET",
	} {
		redacted := Redact(errors.New(message))
		assert.Contains(t, redacted, "refused")
		assert.NotContains(t, redacted, "SECRET")
	}
}
