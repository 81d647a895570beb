package promql

import (
	"context"
	"fmt"
	"sync"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// Cache holds translated series between requests, because dashboards repeat their selectors. An entry is used
// only while the fingerprint of its stored rows is unchanged, so a result is never stale. It is safe for
// concurrent use by Storages that have the same database and Options. The zero value is an empty cache.
type Cache struct {
	catalogs  cacheTable[[]reader.CatalogEntry]
	resources cacheTable[map[uint64]*resource]
	series    cacheTable[[]storedSeries]
}

// maxCacheTableBytes bounds each table of a Cache.
const maxCacheTableBytes = 16 << 20

// cacheTable maps the key of a query to its result. Values are immutable.
type cacheTable[T any] struct {
	mutex     sync.Mutex
	entries   map[string]cacheEntry[T]
	byteCount int
}

type cacheEntry[T any] struct {
	value       T
	fingerprint uint64
	byteCount   int
}

func (t *cacheTable[T]) get(key string, fingerprint uint64) (value T, ok bool) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	entry, ok := t.entries[key]
	return entry.value, ok && entry.fingerprint == fingerprint
}

// put evicts arbitrary entries until entry fits. It ignores an entry that is larger than the table.
func (t *cacheTable[T]) put(key string, entry cacheEntry[T]) {
	if entry.byteCount > maxCacheTableBytes {
		return
	}
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.entries == nil {
		t.entries = map[string]cacheEntry[T]{}
	}
	t.byteCount += entry.byteCount - t.entries[key].byteCount
	delete(t.entries, key)
	for evictedKey, evicted := range t.entries {
		if t.byteCount <= maxCacheTableBytes {
			break
		}
		t.byteCount -= evicted.byteCount
		delete(t.entries, evictedKey)
	}
	t.entries[key] = entry
}

func formatCacheKey(q reader.SeriesQuery) string {
	return fmt.Sprintf("%q %d %d %q %q %q %q", q.Tenants, q.From.Unix(), q.To.Unix(), q.MetricNames, q.NamePattern, q.FirstTokens, q.ValueSets)
}

// loadCached returns the result of q from table, and otherwise calls load, which must consume the budget for its result.
func loadCached[T any](ctx context.Context, s *Storage, table *cacheTable[T], q reader.SeriesQuery, load func() (T, error)) (value T, err error) {
	key := formatCacheKey(q)
	q.ValueSets = nil // they would read the attributes
	fingerprint, ok := s.fingerprintByKey[formatCacheKey(q)]
	if !ok {
		// It is read before the rows. A row that is inserted in between only causes a miss.
		if fingerprint, err = s.reader.ReadFingerprint(ctx, q); err != nil {
			return value, err
		}
		s.fingerprintByKey[formatCacheKey(q)] = fingerprint
	}
	if value, ok = table.get(key, fingerprint); ok {
		return value, nil
	}
	consumedBefore := s.reader.ConsumedBytes()
	if value, err = load(); err == nil {
		const entryOverhead = 256
		table.put(key, cacheEntry[T]{value, fingerprint, s.reader.ConsumedBytes() - consumedBefore + len(key) + entryOverhead})
	}
	return value, err
}
