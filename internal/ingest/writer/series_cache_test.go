package writer

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/encode"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

var keepAll = encode.Policy{
	Owner:      func(pcommon.Resource) (encode.Owner, bool) { return encode.Owner{}, true },
	RecordMeta: func(string, string) bool { return true },
}

func encodePoints(n int) batch.Batch {
	b, _ := encode.Metrics(workload.New(1, workload.Options{Series: n}).Metrics(n), keepAll)
	return batch.Batch{b}
}

func findMissing(cache *seriesCache, b batch.Batch, now time.Time) []batch.Block {
	missing, _ := cache.findMissing(b, now)
	return missing
}

func TestSeriesExpireWithinAnHourDespiteHits(t *testing.T) {
	b := encodePoints(10)
	for _, interval := range []time.Duration{time.Minute, 24 * time.Minute, 49 * time.Minute, 59 * time.Minute} {
		for offset := time.Duration(0); offset < time.Hour; offset += 7 * time.Minute {
			cache := newSeriesCache()
			confirmed := cache.rotatedAt.Add(offset)
			for _, block := range findMissing(cache, b, confirmed) {
				cache.add(block, confirmed)
			}
			for age := time.Duration(0); age < time.Hour; age += interval {
				if missing := findMissing(cache, b, confirmed.Add(age)); age < generationAge {
					assert.Empty(t, missing)
				}
			}
			assert.NotEmpty(t, findMissing(cache, b, confirmed.Add(time.Hour)))
		}
	}
}

func TestSeriesCacheIsBounded(t *testing.T) {
	cache := newSeriesCache()
	block := findMissing(cache, encodePoints(10), cache.rotatedAt)[0]
	for round := range 3 {
		for key := range generationSize {
			cache.current.keys[batch.SeriesKey(round*generationSize+key)] = struct{}{}
		}
		cache.add(block, cache.rotatedAt)
		assert.LessOrEqual(t, len(cache.current.keys)+len(cache.previous.keys), generationSize+2*len(block.Rows))
	}
}
