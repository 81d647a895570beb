package metricjson

import (
	"encoding/json"
	"math"
	"math/big"
	"net/http"
	"strconv"
	"time"

	"github.com/typehouse/typehouse/internal/codec/timeparse"
)

// maxTimeLength bounds the cost of the arbitrary-precision arithmetic.
const maxTimeLength = 100

// parseTime returns arrival for a time that is absent, null or empty.
func parseTime(token json.Token, arrival time.Time) (time.Time, *messageError) {
	text, ok := formatScalar(token)
	if token == nil || ok && text == "" {
		return arrival, nil
	}
	timestamp, ok := parseTimeText(text)
	switch {
	case !ok:
		return timestamp, badTime.errorf("update_time %.40q is not an unambiguous time: write it as 2020-10-24T12:42:11Z", text)
	case !timestamp.After(time.Unix(0, 0)) || timestamp.After(time.Unix(0, math.MaxInt64)):
		return timestamp, badTime.errorf("update_time %q is not between 1970 and 2262: omit it to use the time of arrival", text)
	}
	return timestamp, nil
}

func parseTimeText(text string) (time.Time, bool) {
	if len(text) > maxTimeLength {
		return time.Time{}, false
	}
	if timestamp, ok := timeparse.Parse(text); ok {
		return timestamp, true
	}
	for _, layout := range []string{http.TimeFormat, time.RFC1123Z} {
		if timestamp, err := time.Parse(layout, text); err == nil {
			return timestamp, true
		}
	}
	return parseEpoch(text)
}

// parseEpoch infers the unit from the magnitude: from 2001 to 2262 the ranges do not overlap.
func parseEpoch(text string) (time.Time, bool) {
	size, err := strconv.ParseFloat(text, 64)
	for unit := time.Second; err == nil && unit > 0; unit /= 1000 {
		if nanoseconds := size * float64(unit); nanoseconds >= 1e18 && nanoseconds < 9.2e18 {
			exact, ok := new(big.Rat).SetString(text)
			if !ok {
				break
			}
			exact.Mul(exact, big.NewRat(int64(unit), 1))
			return time.Unix(0, new(big.Int).Quo(exact.Num(), exact.Denom()).Int64()), true
		}
	}
	return time.Time{}, false
}
