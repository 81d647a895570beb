package promql

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// selector is a conjunction of matchers.
type selector []*labels.Matcher

// matchesValue applies the matchers of one label.
func (sel selector) matchesValue(labelName, value string) bool {
	return !slices.ContainsFunc(sel, func(m *labels.Matcher) bool { return m.Name == labelName && !m.Matches(value) })
}

// matches applies all matchers except those of ignoredNames.
func (sel selector) matches(l labels.Labels, ignoredNames ...string) bool {
	return !slices.ContainsFunc(sel, func(m *labels.Matcher) bool {
		return !slices.Contains(ignoredNames, m.Name) && !m.Matches(l.Get(m.Name))
	})
}

func (sel selector) hasOnlyNameMatchers() bool {
	return !slices.ContainsFunc(sel, func(m *labels.Matcher) bool { return m.Name != model.MetricNameLabel })
}

// listMatchingValues returns all values that m matches, or nil if they are not known.
func listMatchingValues(m *labels.Matcher) []string {
	switch m.Type {
	case labels.MatchEqual:
		return []string{m.Value}
	case labels.MatchRegexp:
		return m.SetMatches()
	default:
		return nil
	}
}

var tokenPattern = regexp.MustCompile(`[a-zA-Z0-9]+`)

// maxFilterLength bounds the total length of the values that one matcher adds to a query.
const maxFilterLength = 4096

// addNameFilter restricts q to a superset of the metrics that sel names. It returns false if sel has no such matcher.
// Translation preserves the tokens of a name and their order, except that it can move "total", "ratio"
// and a unit that starts with "per" to the end, and drop the character before them.
func (sel selector) addNameFilter(q *reader.SeriesQuery) bool {
	for _, m := range sel {
		if m.Name == model.MetricNameLabel && m.Type == labels.MatchEqual && len(m.Value) <= maxFilterLength {
			if tokens := tokenPattern.FindAllString(m.Value, -1); len(tokens) > 0 {
				q.NamePattern = "(?s)^(?:[^a-zA-Z0-9]|.?(?:total|ratio|per)|" + strings.Join(tokens, "|") + ")*$"
				if strings.HasPrefix(m.Value, tokens[0]) {
					q.FirstTokens = []string{tokens[0], "total", "ratio"}
				}
				return true
			}
		}
	}
	return false
}

// listValueSets returns reader.SeriesQuery.ValueSets, for the matchers whose values can come only from one string attribute.
func (sel selector) listValueSets() (sets [][]string) {
	const maxSetCount = 8
	canBeDerived := func(value string) bool {
		_, err := strconv.ParseFloat(value, 64)
		// The separators are those of joined values, a job with a namespace, and a derived instance.
		return err == nil || value == "" || value == "true" || value == "false" || strings.ContainsAny(value, ";/#")
	}
	for _, m := range sel {
		values := listMatchingValues(m)
		if len(values) > 0 && len(strings.Join(values, ",")) <= maxFilterLength && len(sets) < maxSetCount &&
			!slices.Contains([]string{model.MetricNameLabel, TenantLabel, SeriesLabel}, m.Name) && !slices.ContainsFunc(values, canBeDerived) {
			sets = append(sets, values)
		}
	}
	return sets
}

// namedComponent is a component of a metric, with its Prometheus name.
type namedComponent struct {
	name      string
	component component
}

// metricMatch is the result of applying the name matchers of a selector to the catalog.
type metricMatch struct {
	// query selects the series of the matching metrics.
	query      reader.SeriesQuery
	catalog    []reader.CatalogEntry
	components map[reader.MetricDescriptor][]namedComponent
}

// buildSeriesQuery selects whole days, so that selectors and requests share cached results.
func (s *Storage) buildSeriesQuery(r millisRange) reader.SeriesQuery {
	const day = 24 * time.Hour
	timeRange := r.toTimeRange()
	return reader.SeriesQuery{Tenants: s.tenants, TimeRange: reader.TimeRange{
		From: timeRange.From.Truncate(day), To: timeRange.To.Add(day - 1).Truncate(day),
	}}
}

// matchComponents returns the components of a metric whose names match sel.
func (s *Storage) matchComponents(descriptor reader.MetricDescriptor, sel selector) (components []namedComponent) {
	familyName := s.translator.translateName(descriptor)
	for _, c := range listComponents(descriptor.Type) {
		if name := familyName + nameSuffixes[c]; sel.matchesValue(model.MetricNameLabel, name) {
			components = append(components, namedComponent{name, c})
		}
	}
	return components
}

func (s *Storage) matchMetrics(ctx context.Context, r millisRange, sel selector) (metricMatch, error) {
	q := s.buildSeriesQuery(r)
	catalogQuery := q
	sel.addNameFilter(&catalogQuery)
	catalog, err := loadCached(ctx, s, &s.cache.catalogs, catalogQuery, func() ([]reader.CatalogEntry, error) { return s.reader.ReadCatalog(ctx, catalogQuery) })
	match := metricMatch{q, catalog, map[reader.MetricDescriptor][]namedComponent{}}
	for _, entry := range catalog {
		if components := s.matchComponents(entry.MetricDescriptor, sel); len(components) > 0 {
			match.components[entry.MetricDescriptor] = components
			match.query.MetricNames = append(match.query.MetricNames, entry.Name)
		}
	}
	match.query.MetricNames = sortUnique(match.query.MetricNames)
	return match, err
}

func sortUnique(values []string) []string {
	slices.Sort(values)
	return slices.Compact(values)
}

func (s *Storage) listResources(ctx context.Context, q reader.SeriesQuery) (map[uint64]*resource, error) {
	return loadCached(ctx, s, &s.cache.resources, q, func() (map[uint64]*resource, error) {
		rows, err := s.reader.ListResources(ctx, q)
		resources := make(map[uint64]*resource, len(rows))
		for _, row := range rows {
			resources[row.Key] = s.translator.translateResource(row)
		}
		return resources, err
	})
}

// storedSeries is a translated row of the series table. Its labels have no metric name.
type storedSeries struct {
	id         uint64
	descriptor reader.MetricDescriptor
	labels     labels.Labels
	identity   identity
}

// listStoredSeries returns a superset of the stored series that match sel on the days of timeRange.
func (s *Storage) listStoredSeries(ctx context.Context, timeRange millisRange, sel selector) ([]storedSeries, error) {
	q := s.buildSeriesQuery(timeRange)
	if !sel.addNameFilter(&q) {
		match, err := s.matchMetrics(ctx, timeRange, sel)
		if err != nil || len(match.components) == 0 {
			return nil, err
		}
		q = match.query
	}
	q.ValueSets = sel.listValueSets()
	return loadCached(ctx, s, &s.cache.series, q, func() (list []storedSeries, err error) {
		var r *resource
		b := labels.NewBuilder(labels.EmptyLabels())
		err = s.reader.ScanSeries(ctx, q, func(row reader.ResourceRow) { r = s.translator.translateResource(row) }, func(row reader.SeriesRow) {
			b.Reset(labels.EmptyLabels())
			s.translator.addAttributes(b, row.Attributes)
			r.setLabels(b)
			id := identity{
				source: combineHashes(r.identity, xxhash.Sum64String(row.ScopeName), hashAttributes(row.ScopeAttributes)),
				stream: combineHashes(xxhash.Sum64String(row.Name), hashAttributes(row.Attributes)),
			}
			if row.IsDelta {
				id.stream = combineHashes(id.stream)
			}
			list = append(list, storedSeries{row.ID, row.MetricDescriptor, b.Labels(), id})
		})
		return list, err
	})
}

// matchTargets returns the target_info series that match sel, except for its matchers of SeriesLabel.
func (s *Storage) matchTargets(ctx context.Context, r millisRange, sel selector) (list []*series, err error) {
	if !sel.matchesValue(model.MetricNameLabel, targetInfoName) {
		return nil, nil
	}
	resources, err := s.listResources(ctx, s.buildSeriesQuery(r))
	for _, r := range resources {
		if !r.infoLabels.IsEmpty() && sel.matches(r.infoLabels, SeriesLabel) {
			list = append(list, &series{labels: r.infoLabels, identity: identity{source: r.identity}, id: r.key, component: targetInfo})
		}
	}
	return list, err
}

// matchSeries returns the series of the days of r that can match sel, without samples.
// It does not apply the matchers of SeriesLabel and of keyLabels.
func (s *Storage) matchSeries(ctx context.Context, r millisRange, sel selector) ([]*series, error) {
	list, err := s.matchTargets(ctx, r, sel)
	if err != nil {
		return nil, err
	}
	stored, err := s.listStoredSeries(ctx, r, sel)
	if err != nil {
		return nil, err
	}
	b, componentsByDescriptor := labels.NewBuilder(labels.EmptyLabels()), map[reader.MetricDescriptor][]namedComponent{}
	for _, row := range stored {
		components, ok := componentsByDescriptor[row.descriptor]
		if !ok {
			components = s.matchComponents(row.descriptor, sel)
			componentsByDescriptor[row.descriptor] = components
		}
		for _, c := range components {
			if !sel.matches(row.labels, model.MetricNameLabel, SeriesLabel, keyLabels[c.component]) {
				continue
			}
			b.Reset(row.labels)
			if keyLabel := keyLabels[c.component]; keyLabel != "" {
				b.Del(keyLabel)
			}
			l := b.Set(model.MetricNameLabel, c.name).Labels()
			list = append(list, &series{labels: l, identity: row.identity, id: row.id, descriptor: row.descriptor, component: c.component})
		}
	}
	resolveCollisions(list)
	byteCount := 0
	for _, item := range list {
		byteCount += item.estimateEmptySize()
	}
	return list, s.reader.ConsumeBudget(byteCount)
}

// finishSeries returns the series of list that match sel, merged and sorted by labels.
func finishSeries(list []*series, sel selector) []*series {
	// A bucket or a quantile can collide with a series that has its key as an attribute.
	resolveCollisions(list)
	return mergeSeries(slices.DeleteFunc(list, func(s *series) bool { return !sel.matches(s.labels) }))
}
