package replicator

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestRetryDelayDoublesUpToThePollInterval(t *testing.T) {
	for pollInterval, expectedLimits := range map[time.Duration][]time.Duration{
		5 * time.Second:       {time.Second, 2 * time.Second, 4 * time.Second, 5 * time.Second, 5 * time.Second},
		10 * time.Millisecond: {10 * time.Millisecond, 10 * time.Millisecond},
	} {
		delays := newRetryBackOff(pollInterval)
		for range 100 {
			for _, limit := range expectedLimits {
				delay := delays.NextBackOff()
				require.GreaterOrEqual(t, delay, limit/2)
				require.LessOrEqual(t, delay, limit)
			}
			delays.Reset()
		}
	}
}
