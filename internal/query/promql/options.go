// Package promql presents stored metrics to Prometheus's query engine. It translates
// OTLP series to Prometheus series at query time, as Prometheus's OTLP receiver
// does at ingestion time.
package promql

import (
	"fmt"
	"slices"

	"github.com/prometheus/otlptranslator"
)

// Labels that Prometheus's OTLP receiver does not produce.
const (
	// TenantLabel is the tenant of a series. It is set if a Storage reads more than one tenant.
	TenantLabel = "typehouse_tenant"
	// SeriesLabel distinguishes series that would otherwise have equal labels.
	SeriesLabel = "typehouse_series"
)

// Options control the translation of series. The zero value selects Prometheus's defaults.
type Options struct {
	// TranslationStrategy is the name translation. The default is UnderscoreEscapingWithSuffixes.
	TranslationStrategy otlptranslator.TranslationStrategyOption
	// PromoteResourceAttributes lists the resource attributes that become labels of every series.
	PromoteResourceAttributes []string
	// ReadStartTimestamps provides the start time of each cumulative sample, for an engine that uses them.
	ReadStartTimestamps bool
}

var translationStrategies = []otlptranslator.TranslationStrategyOption{
	otlptranslator.UnderscoreEscapingWithSuffixes,
	otlptranslator.UnderscoreEscapingWithoutSuffixes,
	otlptranslator.NoUTF8EscapingWithSuffixes,
	otlptranslator.NoTranslation,
}

// Validate returns an error that names the invalid configuration key.
func (o Options) Validate() error {
	if o.TranslationStrategy != "" && !slices.Contains(translationStrategies, o.TranslationStrategy) {
		return fmt.Errorf("translation_strategy is %q, expected one of %v", o.TranslationStrategy, translationStrategies)
	}
	for i, key := range o.PromoteResourceAttributes {
		if key == "" || slices.Contains(o.PromoteResourceAttributes[:i], key) {
			return fmt.Errorf("promote_resource_attributes[%d] is %q, expected a non-empty, unique attribute key", i, key)
		}
	}
	return nil
}
