package promql

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/model/labels"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/reader"
)

const targetInfoName = "target_info"

// Resource attributes that become the labels job and instance.
const (
	serviceNamespaceKey = "service.namespace"
	serviceNameKey      = "service.name"
	serviceInstanceKey  = "service.instance.id"
)

// component is the part of a point that a Prometheus series holds.
type component uint8

const (
	numberValue component = iota
	histogramCount
	histogramSum
	histogramBuckets
	summaryCount
	summarySum
	summaryQuantiles
	nativeHistogram
	targetInfo
)

// listComponents returns the components of a metric type.
func listComponents(t pmetric.MetricType) []component {
	switch t {
	case pmetric.MetricTypeGauge, pmetric.MetricTypeSum:
		return []component{numberValue}
	case pmetric.MetricTypeHistogram:
		return []component{histogramCount, histogramSum, histogramBuckets}
	case pmetric.MetricTypeSummary:
		return []component{summaryCount, summarySum, summaryQuantiles}
	case pmetric.MetricTypeExponentialHistogram:
		return []component{nativeHistogram}
	default:
		return nil
	}
}

var (
	nameSuffixes = map[component]string{
		histogramCount: "_count", histogramSum: "_sum", histogramBuckets: "_bucket", summaryCount: "_count", summarySum: "_sum",
	}
	// keyLabels has the label whose values are stored in the points, not in the series.
	keyLabels = map[component]string{histogramBuckets: model.BucketLabel, summaryQuantiles: model.QuantileLabel}
)

func formatKey(key float64) string { return strconv.FormatFloat(key, 'f', -1, 64) }

// translator converts OTLP names and attributes to labels.
type translator struct {
	metricNamer    otlptranslator.MetricNamer
	labelNamer     otlptranslator.LabelNamer
	promotedKeys   []string
	hasTenantLabel bool
	// labelNameByKey caches translateKey.
	labelNameByKey map[string]string
}

func newTranslator(o Options, tenants []string) *translator {
	strategy := cmp.Or(o.TranslationStrategy, otlptranslator.UnderscoreEscapingWithSuffixes)
	allowsUTF8 := !strategy.ShouldEscape()
	return &translator{
		metricNamer: otlptranslator.MetricNamer{WithMetricSuffixes: strategy.ShouldAddSuffixes(), UTF8Allowed: allowsUTF8},
		//nolint:staticcheck // UnderscoreLabelSanitization is deprecated, but is Prometheus's default.
		labelNamer:     otlptranslator.LabelNamer{UTF8Allowed: allowsUTF8, UnderscoreLabelSanitization: true, PreserveMultipleUnderscores: true},
		promotedKeys:   o.PromoteResourceAttributes,
		hasTenantLabel: len(tenants) > 1 || slices.Contains(tenants, reader.AnyTenant),
		labelNameByKey: map[string]string{},
	}
}

// translateName returns the name of the metric family. A name that has no valid translation is unchanged.
func (t *translator) translateName(d reader.MetricDescriptor) string {
	metric := otlptranslator.Metric{Name: d.Name, Unit: d.Unit}
	// The other types add no suffix.
	if d.Type == pmetric.MetricTypeGauge {
		metric.Type = otlptranslator.MetricTypeGauge
	} else if d.Type == pmetric.MetricTypeSum && d.IsMonotonic {
		metric.Type = otlptranslator.MetricTypeMonotonicCounter
	}
	name, err := t.metricNamer.Build(metric)
	if err != nil {
		return d.Name
	}
	return name
}

// translateKey returns the label name of an attribute key, or "" if it has none.
func (t *translator) translateKey(key string) string {
	name, ok := t.labelNameByKey[key]
	if !ok {
		var err error
		if name, err = t.labelNamer.Build(key); err != nil || name == model.MetricNameLabel {
			name = ""
		}
		t.labelNameByKey[key] = name
	}
	return name
}

// addAttributes sets a label for each attribute. Values whose keys have the same translation are joined in key order.
func (t *translator) addAttributes(b *labels.Builder, attributes pcommon.Map, ignoredKeys ...string) {
	pairs := make([]labels.Label, 0, attributes.Len())
	for key, value := range attributes.All() {
		if !slices.Contains(ignoredKeys, key) {
			pairs = append(pairs, labels.Label{Name: key, Value: value.AsString()})
		}
	}
	slices.SortStableFunc(pairs, func(a, b labels.Label) int { return cmp.Compare(a.Name, b.Name) })
	for _, pair := range pairs {
		name := t.translateKey(pair.Name)
		if name == "" {
			continue
		}
		if previous := b.Get(name); previous != "" {
			pair.Value = previous + ";" + pair.Value
		}
		b.Set(name, pair.Value)
	}
}

// resource is a translated resource.
type resource struct {
	key uint64
	// identity is a hash of the tenant and the attributes, in any order.
	identity uint64
	// overrides replace the labels of a point's attributes, and defaults do not.
	overrides, defaults []labels.Label
	// infoLabels is empty if the resource has no target_info series.
	infoLabels labels.Labels
}

// setLabels adds the labels of r to those of a point's attributes.
func (r *resource) setLabels(b *labels.Builder) {
	for _, l := range r.defaults {
		if b.Get(l.Name) == "" {
			b.Set(l.Name, l.Value)
		}
	}
	for _, l := range r.overrides {
		b.Set(l.Name, l.Value)
	}
}

func (t *translator) translateResource(row reader.ResourceRow) *resource {
	r := &resource{key: row.Key, identity: combineHashes(xxhash.Sum64String(row.Tenant), hashAttributes(row.Attributes))}
	getText := func(key string) string {
		if value, ok := row.Attributes.Get(key); ok {
			return value.AsString()
		}
		return ""
	}
	appendLabel := func(list *[]labels.Label, name, value string) {
		if name != "" && value != "" {
			*list = append(*list, labels.Label{Name: name, Value: value})
		}
	}
	job, instance := getText(serviceNameKey), getText(serviceInstanceKey)
	_, hasName := row.Attributes.Get(serviceNameKey)
	if _, hasNamespace := row.Attributes.Get(serviceNamespaceKey); hasName && hasNamespace {
		job = getText(serviceNamespaceKey) + "/" + job
	}
	appendLabel(&r.overrides, model.JobLabel, job)
	appendLabel(&r.overrides, model.InstanceLabel, instance)
	if t.hasTenantLabel {
		// An empty value removes an attribute that has the name of this label.
		r.overrides = append(r.overrides, labels.Label{Name: TenantLabel, Value: row.Tenant})
	}

	identifyingKeys := []string{serviceNamespaceKey, serviceNameKey, serviceInstanceKey}
	hasOtherAttributes := false
	for key := range row.Attributes.All() {
		hasOtherAttributes = hasOtherAttributes || !slices.Contains(identifyingKeys, key)
	}
	if hasOtherAttributes {
		if instance == "" {
			host := cmp.Or(getText("k8s.pod.name"), getText("container.name"), getText("host.name"))
			appendLabel(&r.defaults, model.InstanceLabel, fmt.Sprintf("%s#%016x", host, hashAttributes(row.Attributes)))
		}
		b := labels.NewBuilder(labels.EmptyLabels())
		t.addAttributes(b, row.Attributes, identifyingKeys...)
		r.setLabels(b)
		r.infoLabels = b.Set(model.MetricNameLabel, targetInfoName).Labels()
	}
	var promoted []labels.Label
	for _, key := range t.promotedKeys {
		appendLabel(&promoted, t.translateKey(key), getText(key))
	}
	r.defaults = append(promoted, r.defaults...)
	return r
}

// hashAttributes returns a hash of the keys, types and values that does not depend on their order.
func hashAttributes(attributes pcommon.Map) (hash uint64) {
	for key, value := range attributes.All() {
		hash += combineHashes(xxhash.Sum64String(key), uint64(value.Type()), xxhash.Sum64String(value.AsString()))
	}
	return hash
}
