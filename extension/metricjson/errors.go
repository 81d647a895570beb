package metricjson

import (
	"fmt"
	"strings"
)

// cause is the value of the `cause` label of the metric.
type cause string

const (
	notJSON  cause = "not_json"
	badShape cause = "bad_shape"
	badKey   cause = "bad_key"
	badValue cause = "bad_value"
	badTime  cause = "bad_time"
	tooLarge cause = "too_large"
)

// messageError describes why a message is skipped.
type messageError struct {
	cause  cause
	detail string
}

func (c cause) errorf(format string, args ...any) *messageError {
	return &messageError{c, fmt.Sprintf(format, args...)}
}

// formatExcerpt returns enough of a message to find its producer.
func formatExcerpt(message []byte) string {
	const length = 120
	return strings.ToValidUTF8(string(message[:min(len(message), length)]), "?")
}
