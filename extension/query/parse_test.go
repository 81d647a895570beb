package query

import (
	"encoding/json"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/query/reader"
)

func TestParseTime(t *testing.T) {
	for _, text := range []string{"2026-03-04 12:00", "2026-03-04T14:00:00+02:00", "2026-03-04T14:00:00 02:00", "2026-03-04 13:00:00.0  01", "1772625600", "1772625600.0"} {
		actual, err := parseTime(text)
		require.NoError(t, err, text)
		assert.Equal(t, noon, actual.UTC(), text)
	}
	earliest, err := parseTime("0001-01-01")
	require.NoError(t, err)
	assert.Equal(t, time.Unix(0, 0), earliest)
}

func TestParseRelativeAndEpochTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // synctest stops the clock
		now := time.Now()
		for text, expected := range map[string]time.Time{
			"now": now, "now-15m": now.Add(-15 * time.Minute), "now - 7d": now.Add(-7 * day), "now+1h": now.Add(time.Hour), "now 1h": now.Add(time.Hour),
			"1772625600.000000001": noon.Add(1), "1772625600.25": noon.Add(250 * time.Millisecond), "0": time.Unix(0, 0), "20260304": noon.Add(-12 * time.Hour),
		} {
			actual, err := parseTime(text)
			require.NoError(t, err, text)
			assert.Equal(t, expected.UTC(), actual.UTC(), text)
		}
	})
	for _, text := range []string{"now-", "now-15", "now--1h", "now-1M", "now-1d/d", "2026", "1772625600000"} {
		_, err := parseTime(text)
		assert.Error(t, err, text)
	}
}

func FuzzParseFilter(f *testing.F) {
	f.Add("a=b", " <c")
	f.Add(`"\`, "\n")
	f.Add("http.route", "/a?b=c")
	f.Fuzz(func(t *testing.T, key, value string) {
		_ = parseFilter(key + value).Validate() // any input may be rejected, but must not cause a panic
		if !utf8.ValidString(key) {
			return
		}
		expected := reader.Filter{Key: key, Operator: reader.NotEqual, Value: value}
		quoted, err := json.Marshal(key)
		require.NoError(t, err)
		require.Equal(t, expected, parseFilter(string(quoted)+"!="+value))
		if !strings.ContainsAny(key, `"!<>= `) {
			require.Equal(t, expected, parseFilter(key+"!="+value))
		}
	})
}
