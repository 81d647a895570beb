package promql

import (
	"context"
	"math"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// Storage is the view of one request on the metrics of its tenants. It is not safe for concurrent use.
//
// Errors of the reader, such as reader.ErrTooLarge, are wrapped so that errors.Is finds them.
// Times are inclusive Unix milliseconds, and any int64 is valid.
type Storage struct {
	reader     *reader.Reader
	tenants    []string
	options    Options
	translator *translator
	now        time.Time

	cache *Cache
	// fingerprintByKey has the fingerprints that this request has read.
	fingerprintByKey map[string]uint64
}

var (
	_ storage.Queryable         = (*Storage)(nil)
	_ storage.ExemplarQueryable = (*Storage)(nil)
)

// NewStorage returns a Storage whose reads consume the budget of r. options must be valid.
func NewStorage(r *reader.Reader, tenants []string, options Options, cache *Cache) *Storage {
	return &Storage{
		reader: r, tenants: tenants, options: options, translator: newTranslator(options, tenants), now: time.Now(),
		cache: cache, fingerprintByKey: map[string]uint64{},
	}
}

// millisRange is an inclusive range of Unix milliseconds.
type millisRange struct{ min, max int64 }

// clampMillis limits t to the times that can be stored, plus one millisecond on each side.
func clampMillis(t int64) int64 { return min(max(t, -1), math.MaxInt64/int64(time.Millisecond)+1) }

func (r millisRange) extend(margin int64) millisRange {
	return millisRange{clampMillis(r.min) - margin, clampMillis(r.max) + margin}
}

func (r millisRange) toTimeRange() reader.TimeRange {
	return reader.TimeRange{From: time.UnixMilli(clampMillis(r.min)), To: time.UnixMilli(clampMillis(r.max) + 1)}
}

// Querier returns a querier for the time range. Its Select always sorts by labels, and reads no samples
// if SelectHints.Func is "series". Its LabelNames and LabelValues return sorted results. All three apply the
// Limit of their hints. Lookups have the resolution of a day or, from the meta tables, of a week.
func (s *Storage) Querier(minTime, maxTime int64) (storage.Querier, error) {
	return querier{storage: s, timeRange: millisRange{minTime, maxTime}}, nil
}

type querier struct {
	storage   *Storage
	timeRange millisRange
}

func (q querier) Select(ctx context.Context, _ bool, hints *storage.SelectHints, matchers ...*labels.Matcher) storage.SeriesSet {
	set, err := q.selectSeries(ctx, hints, reader.Grid{}, matchers)
	if err != nil {
		return storage.ErrSeriesSet(ReadError{err})
	}
	return set
}

func (q querier) selectSeries(ctx context.Context, hints *storage.SelectHints, grid reader.Grid, sel selector) (set *seriesSet, err error) {
	if set = new(seriesSet); hints == nil {
		hints = &storage.SelectHints{Start: q.timeRange.min, End: q.timeRange.max}
	}
	if r := (millisRange{hints.Start, hints.End}); hints.Func == "series" {
		set.remaining, err = q.storage.selectLabels(ctx, r, sel)
	} else {
		set.remaining, set.warnings, err = q.storage.selectSamples(ctx, r, grid, sel)
	}
	set.remaining = applyLimit(set.remaining, hints.Limit)
	return set, err
}

func (q querier) LabelNames(ctx context.Context, hints *storage.LabelHints, matchers ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	names, err := q.storage.listLabelNames(ctx, q.timeRange, matchers)
	names, _ = hints.ApplyLimit(names)
	return names, nil, err
}

func (q querier) LabelValues(ctx context.Context, name string, hints *storage.LabelHints, matchers ...*labels.Matcher) ([]string, annotations.Annotations, error) {
	values, err := q.storage.listLabelValues(ctx, q.timeRange, name, matchers)
	values, _ = hints.ApplyLimit(values)
	return values, nil, err
}

func (querier) Close() error { return nil }

// applyLimit returns the first limit items, or all items if limit is not positive.
func applyLimit[T any](items []T, limit int) []T {
	if limit > 0 && len(items) > limit {
		return items[:limit]
	}
	return items
}
