package timeparse

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEquivalentFormats(t *testing.T) {
	for _, text := range []string{
		"2026-03-04T12:00:00Z", "2026-03-04t12:00:00.000z", " 2026-03-04 12:00:00 ", "2026/3/4 12:00", "20260304T120000Z",
		"2026-03-04 12:00:00 UTC", "2026-03-04T06:30:00-0530", "2026-03-04 13:00:00,0 +01", "2026-03-04 13:00:00 +0100 CET",
		"2026-03-04T13:00+01:00[Europe/Paris]", "2026-03-04T12:00Z[UTC]",
	} {
		actual, ok := Parse(text)
		require.True(t, ok, text)
		assert.Equal(t, time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC), actual.UTC(), text)
	}
}

func TestAmbiguousTimesAreRejected(t *testing.T) {
	for _, text := range []string{
		"", "2026-02-30", "04/03/2026", "1772625600", "2026-03-04T25:00:00Z", "2026-03-04 12:00 CST", "2026-03-04T12:00[Europe/Paris]",
	} {
		_, ok := Parse(text)
		assert.False(t, ok, text)
	}
}

func FuzzParseAgreesWithRFC3339(f *testing.F) {
	f.Add("2026-03-04T14:00:00.5+02:00")
	f.Add("0001-01-01T00:00:00Z")
	f.Fuzz(func(t *testing.T, text string) {
		actual, ok := Parse(text)
		if expected, err := time.Parse(time.RFC3339, text); err == nil {
			require.True(t, ok && expected.Equal(actual), actual)
		}
	})
}
