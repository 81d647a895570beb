package query

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRecordedReadsExpireByDefault(t *testing.T) {
	for expected, config := range map[int]QueryMetricsConfig{
		30: defaultQueryMetricsConfig(),
		7:  {RetentionDays: 7},
		0:  {RetentionDays: 7, ReadRetentionDays: new(0)},
	} {
		assert.Equal(t, expected, config.resolveReadRetentionDays())
	}
}
