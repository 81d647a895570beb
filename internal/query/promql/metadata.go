package promql

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/metadata"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// ListMetadata returns the distinct metadata of each metric family, by translated
// name. If familyName is not empty, it returns only that family.
func (s *Storage) ListMetadata(ctx context.Context, familyName string) (map[string][]metadata.Metadata, error) {
	var sel selector
	if familyName != "" {
		sel = selector{labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, familyName)}
	}
	q := reader.SeriesQuery{Tenants: s.tenants}
	sel.addNameFilter(&q)
	catalog, err := s.reader.ReadCatalog(ctx, q)
	if err != nil {
		return nil, err
	}
	families := map[string][]metadata.Metadata{}
	var unitNamer otlptranslator.UnitNamer
	for _, entry := range catalog {
		if name := s.translator.translateName(entry.MetricDescriptor); sel.matchesValue(model.MetricNameLabel, name) {
			families[name] = append(families[name], metadata.Metadata{Type: translateType(entry.MetricDescriptor), Unit: unitNamer.Build(entry.Unit), Help: entry.Description})
		}
	}
	// Listing the resources of every stored day would cost more than the catalog, so only today's are tested.
	targets, err := s.matchTargets(ctx, millisRange{s.now.UnixMilli(), s.now.UnixMilli()}.extend(deltaMargin), sel)
	if len(targets) > 0 {
		families[targetInfoName] = append(families[targetInfoName], metadata.Metadata{Type: model.MetricTypeGauge, Help: "Target metadata"})
	}
	for name, list := range families {
		slices.SortFunc(list, func(a, b metadata.Metadata) int {
			return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Unit, b.Unit), cmp.Compare(a.Help, b.Help))
		})
		families[name] = slices.Compact(list)
	}
	return families, err
}

// translateType does not depend on the temporality, because deltas are accumulated.
func translateType(d reader.MetricDescriptor) model.MetricType {
	switch {
	case d.Type == pmetric.MetricTypeSum && d.IsMonotonic:
		return model.MetricTypeCounter
	case d.Type == pmetric.MetricTypeHistogram || d.Type == pmetric.MetricTypeExponentialHistogram:
		return model.MetricTypeHistogram
	case d.Type == pmetric.MetricTypeSummary:
		return model.MetricTypeSummary
	default:
		return model.MetricTypeGauge
	}
}
