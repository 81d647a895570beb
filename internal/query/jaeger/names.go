package jaeger

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// UnnamedService is Jaeger's name for a resource without service.name.
const UnnamedService = "missing-service-name"

// FormatService returns the name that Jaeger displays for a stored service name.
func FormatService(name string) string { return cmp.Or(name, UnnamedService) }

// FormatSpanKind returns the value of the span.kind tag, which is empty for an unspecified or unknown kind.
func FormatSpanKind(kind ptrace.SpanKind) string {
	if kind == ptrace.SpanKindUnspecified {
		return ""
	}
	return strings.ToLower(kind.String())
}
