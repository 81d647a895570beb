package writer

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// A series stays cached for one to two generations: under an hour, and under
// about 80 MiB in total.
const (
	generationAge  = 25 * time.Minute
	generationSize = 1_500_000
	// samplesPerGeneration is large enough to cover each shard of a small cluster.
	samplesPerGeneration = 8
	maxSampleNameLength  = 256
)

// seriesCache holds the series rows that one server has confirmed. A hit does not
// renew an entry, so a row that is deleted on the server is eventually rewritten.
type seriesCache struct {
	mutex             sync.RWMutex
	current, previous generation
	rotatedAt         time.Time
	// epoch increases at each reset.
	epoch int
	// unverified has the batches with cache hits since the samples were last found on the server.
	unverified      []cachedBatch
	unverifiedBytes int
	// commentChecksum is the last value that detectDeletion read.
	commentChecksum atomic.Uint32
}

type generation struct {
	keys map[batch.SeriesKey]struct{}
	// samples are some of the oldest keys. If the server lacks one, the cache is stale.
	samples []seriesSample
}

type seriesSample struct {
	tenant, metricName string
	seriesRef
}

// seriesRef identifies the series row that a point needs.
type seriesRef struct {
	id  uint64
	day int
}

type cachedBatch struct {
	requests batch.Batch
	// epoch is the cache's epoch when the batch was looked up.
	epoch int
}

func newGeneration() generation { return generation{keys: map[batch.SeriesKey]struct{}{}} }

func newSeriesCache() *seriesCache {
	return &seriesCache{current: newGeneration(), rotatedAt: time.Now()}
}

// findMissing returns the series of b that are not known to be stored.
func (c *seriesCache) findMissing(b batch.Batch, now time.Time) (missing []batch.Block, epoch int) {
	c.mutex.Lock()
	c.rotate(now)
	c.mutex.Unlock()

	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return b.SeriesBlocks(func(key batch.SeriesKey) bool {
		_, ok := c.current.keys[key]
		if !ok {
			_, ok = c.previous.keys[key]
		}
		return ok
	}), c.epoch
}

func (c *seriesCache) add(series batch.Block, now time.Time) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.rotate(now)
	for i := range series.Rows {
		row := &series.Rows[i]
		c.current.keys[series.SeriesKey(row)] = struct{}{}
		if len(c.current.samples) < samplesPerGeneration && len(series.MetricName(row)) <= maxSampleNameLength {
			c.current.samples = append(c.current.samples, seriesSample{series.Tenant(row), series.MetricName(row), seriesRef{series.SeriesID(row), series.Day()}})
		}
	}
}

func (c *seriesCache) rotate(now time.Time) {
	age := now.Sub(c.rotatedAt)
	if age < generationAge && len(c.current.keys) < generationSize {
		return
	}
	c.previous, c.current = c.current, newGeneration()
	// A generation starts on schedule, however late the first call after that.
	c.rotatedAt = now.Add(-(age % generationAge))
	if age >= 2*generationAge {
		c.previous = generation{}
	} else if age < generationAge {
		c.rotatedAt = now
	}
}

func (c *seriesCache) reset() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.current, c.previous = newGeneration(), generation{}
	c.epoch++
}

func (c *seriesCache) getEpoch() int {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	return c.epoch
}

// getSamples returns the distinct samples, and a lower bound of the server's row count.
func (c *seriesCache) getSamples() (samples []seriesSample, minRowCount int) {
	c.mutex.RLock()
	defer c.mutex.RUnlock()
	distinct := map[seriesRef]seriesSample{}
	for _, sample := range slices.Concat(c.previous.samples, c.current.samples) {
		distinct[sample.seriesRef] = sample
	}
	return slices.Collect(maps.Values(distinct)), max(len(c.previous.keys), len(c.current.keys))
}

// addUnverified returns the size of all unverified batches.
func (c *seriesCache) addUnverified(batches ...cachedBatch) (byteCount int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	for _, b := range batches {
		c.unverified = append(c.unverified, b)
		c.unverifiedBytes += b.requests.ByteCount()
	}
	return c.unverifiedBytes
}

func (c *seriesCache) takeUnverified() (batches []cachedBatch, byteCount int) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	batches, byteCount = c.unverified, c.unverifiedBytes
	c.unverified, c.unverifiedBytes = nil, 0
	return batches, byteCount
}
