package promql

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// textSet is a set of label names or values.
type textSet map[string]struct{}

// add ignores the empty string, which represents an absent label.
func (set textSet) add(text string) {
	if text != "" {
		set[text] = struct{}{}
	}
}

func (set textSet) addNames(l labels.Labels) { l.Range(func(l labels.Label) { set.add(l.Name) }) }

func (set textSet) toSorted() []string { return slices.Sorted(maps.Keys(set)) }

// readMetaKeys returns the attribute keys of the matching metrics. Without a matcher, it removes the list
// of names from match.query. isComplete is false if the meta tables do not describe exactly the series that sel selects.
func (s *Storage) readMetaKeys(ctx context.Context, match *metricMatch, sel selector) (keys []string, isComplete bool, err error) {
	if !sel.hasOnlyNameMatchers() || len(match.components) == 0 {
		return nil, false, nil
	}
	for _, entry := range match.catalog {
		_, isSelected := slices.BinarySearch(match.query.MetricNames, entry.Name)
		if isSelected && (!entry.RecordsMeta || match.components[entry.MetricDescriptor] == nil) {
			return nil, false, nil
		}
	}
	if len(sel) == 0 {
		match.query.MetricNames = nil
	}
	if isComplete, err = s.reader.CanUseMeta(ctx, match.query); !isComplete || err != nil {
		return nil, false, err
	}
	keys, err = s.reader.ListMetaKeys(ctx, match.query)
	return keys, err == nil, err
}

func (s *Storage) listLabelNames(ctx context.Context, r millisRange, sel selector) ([]string, error) {
	match, err := s.matchMetrics(ctx, r, sel)
	if err != nil {
		return nil, err
	}
	keys, isComplete, err := s.readMetaKeys(ctx, &match, sel)
	if err != nil {
		return nil, err
	}
	names := textSet{}
	listSeries := s.selectLabels
	if isComplete {
		listSeries = s.matchTargets
		names.add(model.MetricNameLabel)
		for _, key := range keys {
			names.add(s.translator.translateKey(key))
		}
		for _, components := range match.components {
			for _, c := range components {
				names.add(keyLabels[c.component])
			}
		}
		resources, err := s.listResources(ctx, match.query)
		if err != nil {
			return nil, err
		}
		for _, resource := range resources {
			b := labels.NewBuilder(labels.EmptyLabels())
			resource.setLabels(b)
			names.addNames(b.Labels())
		}
	}
	list, err := listSeries(ctx, r, sel)
	for _, item := range list {
		names.addNames(item.labels)
	}
	return names.toSorted(), err
}

func (s *Storage) listLabelValues(ctx context.Context, r millisRange, name string, sel selector) ([]string, error) {
	values := textSet{}
	isComplete, err := s.collectValuesWithoutSeries(ctx, r, name, sel, values)
	if err != nil {
		return nil, err
	}
	listSeries := s.selectLabels
	if isComplete {
		listSeries = s.matchTargets
	}
	list, err := listSeries(ctx, r, sel)
	for _, item := range list {
		values.add(item.labels.Get(name))
	}
	return values.toSorted(), err
}

// collectValuesWithoutSeries adds the values that a label has in all series except target_info, if the
// catalog, the resources and the meta tables determine them. Otherwise it adds nothing and returns false.
func (s *Storage) collectValuesWithoutSeries(ctx context.Context, r millisRange, name string, sel selector, values textSet) (isComplete bool, err error) {
	if !sel.hasOnlyNameMatchers() || slices.Contains([]string{model.BucketLabel, model.QuantileLabel, SeriesLabel}, name) {
		return false, nil
	}
	match, err := s.matchMetrics(ctx, r, sel)
	if err != nil {
		return false, err
	}
	if name == model.MetricNameLabel {
		for _, components := range match.components {
			for _, c := range components {
				values.add(c.name)
			}
		}
		return true, nil
	}
	keys, isComplete, err := s.readMetaKeys(ctx, &match, sel)
	if !isComplete {
		return false, err
	}
	keys = slices.DeleteFunc(keys, func(key string) bool { return s.translator.translateKey(key) != name })
	isResourceLabel := slices.Contains([]string{model.JobLabel, model.InstanceLabel, TenantLabel}, name) ||
		slices.ContainsFunc(s.options.PromoteResourceAttributes, func(key string) bool { return s.translator.translateKey(key) == name })
	switch {
	case len(keys) == 0 && isResourceLabel:
		resources, err := s.listResources(ctx, match.query)
		for _, resource := range resources {
			b := labels.NewBuilder(labels.EmptyLabels())
			resource.setLabels(b)
			values.add(b.Get(name))
		}
		return true, err
	case len(keys) == 1 && !isResourceLabel:
		entries, err := s.reader.ListMetaValues(ctx, match.query, keys[0])
		// ClickHouse and Prometheus format doubles differently.
		if err != nil || slices.ContainsFunc(entries, func(e reader.MetaEntry) bool { return e.Type == "double" || e.Type == "complex" }) {
			return false, err
		}
		for _, entry := range entries {
			values.add(entry.Text)
		}
		return true, nil
	default:
		// With several sources, the value depends on the combination in each series.
		return len(keys) == 0, nil
	}
}
