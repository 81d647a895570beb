package e2e

import (
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/otlptranslator"
	"github.com/prometheus/prometheus/config"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/storage/remote/otlptranslator/prometheusremotewrite"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/query/promql"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// textSet is a set of formatted series, samples or exemplars.
type textSet map[string]bool

// listMissingFrom returns the sorted elements of set that other does not contain.
func (set textSet) listMissingFrom(other textSet) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(set)), func(text string) bool { return other[text] })
}

// translation is the series, samples and exemplars that one implementation derives from OTLP input.
type translation struct {
	// sampleTimes has each sample without its value, because only one of several values for a time is returned.
	series, sampleTimes, samples, exemplars textSet
}

func newTranslation() translation { return translation{textSet{}, textSet{}, textSet{}, textSet{}} }

// addSample records only the series for target_info, whose sample times depend on request boundaries in Prometheus.
func (tr translation) addSample(series string, millis int64, formattedValue string) {
	tr.series[series] = true
	if !strings.HasPrefix(series, "target_info{") {
		key := fmt.Sprint(series, " @", millis)
		tr.sampleTimes[key], tr.samples[key+" "+formattedValue] = true, true
	}
}

// oracleAppender records the output of Prometheus's translator.
type oracleAppender struct {
	storage.AppenderTransaction
	translation

	minMillis, maxMillis int64
}

func toLabelSet(list labels.Labels) model.LabelSet {
	set := model.LabelSet{}
	list.Range(func(l labels.Label) { set[model.LabelName(l.Name)] = model.LabelValue(l.Value) })
	return set
}

func (a *oracleAppender) Append(_ storage.SeriesRef, list labels.Labels, _, millis int64, number float64, h *histogram.Histogram, _ *histogram.FloatHistogram, options storage.AppendV2Options) (storage.SeriesRef, error) {
	series := model.Metric(toLabelSet(list.WithoutEmpty())).String()
	a.minMillis, a.maxMillis = min(a.minMillis, millis), max(a.maxMillis, millis)
	if h != nil && !value.IsStaleNaN(h.Sum) {
		converted := model.SampleHistogram{Count: model.FloatString(h.Count), Sum: model.FloatString(h.Sum)}
		for buckets := h.ToFloat(nil).AllBucketIterator(); buckets.Next(); {
			if b := buckets.At(); b.Count != 0 {
				converted.Buckets = append(converted.Buckets, &model.HistogramBucket{Lower: model.FloatString(b.Lower), Upper: model.FloatString(b.Upper), Count: model.FloatString(b.Count)})
			}
		}
		a.addSample(series, millis, formatHistogram(&converted))
	} else if h == nil && !value.IsStaleNaN(number) {
		a.addSample(series, millis, fmt.Sprint(number))
	}
	for _, e := range options.Exemplars {
		a.exemplars[fmt.Sprint(series, " @", e.Ts, " ", e.Value, " ", toLabelSet(e.Labels))] = true
	}
	return 0, nil
}

func formatHistogram(h *model.SampleHistogram) string {
	text := fmt.Sprint(h.Count, " ", h.Sum)
	for _, b := range h.Buckets {
		text += fmt.Sprintf(" %v..%v:%v", b.Lower, b.Upper, b.Count)
	}
	return text
}

var derivedInstancePattern = regexp.MustCompile(`#[0-9a-f]{16}$`)

// formatOriginalSeries omits the labels that separate series which Prometheus merges.
func formatOriginalSeries(set model.LabelSet) string {
	set = set.Clone()
	delete(set, promql.SeriesLabel)
	if derivedInstancePattern.MatchString(string(set[model.InstanceLabel])) {
		delete(set, model.InstanceLabel)
	}
	return model.Metric(set).String()
}

// markCumulative relabels delta metrics, which Prometheus rejects, and returns their point count.
func markCumulative(requests []pmetric.Metrics) (deltaPointCount int) {
	type aggregation interface {
		AggregationTemporality() pmetric.AggregationTemporality
		SetAggregationTemporality(temporality pmetric.AggregationTemporality)
	}
	mark := func(a aggregation, pointCount int) {
		if a.AggregationTemporality() == pmetric.AggregationTemporalityDelta {
			a.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
			deltaPointCount += pointCount
		}
	}
	for _, request := range requests {
		for _, resource := range request.ResourceMetrics().All() {
			for _, scope := range resource.ScopeMetrics().All() {
				for _, m := range scope.Metrics().All() {
					switch m.Type() {
					case pmetric.MetricTypeSum:
						mark(m.Sum(), m.Sum().DataPoints().Len())
					case pmetric.MetricTypeHistogram:
						mark(m.Histogram(), m.Histogram().DataPoints().Len())
					case pmetric.MetricTypeExponentialHistogram:
						mark(m.ExponentialHistogram(), m.ExponentialHistogram().DataPoints().Len())
					default:
					}
				}
			}
		}
	}
	return deltaPointCount
}

func TestSeriesEqualPrometheusTranslation(t *testing.T) {
	t.Parallel()
	for _, strategy := range []otlptranslator.TranslationStrategyOption{
		otlptranslator.UnderscoreEscapingWithSuffixes, otlptranslator.UnderscoreEscapingWithoutSuffixes,
		otlptranslator.NoUTF8EscapingWithSuffixes, otlptranslator.NoTranslation,
	} {
		t.Run(string(strategy), func(t *testing.T) {
			generator := workload.New(1, workload.Options{Series: 300, Start: time.Now().Add(-time.Hour)})
			compareTranslations(t, strategy, []string{"k8s.namespace.name", "service.name", "absent"}, []pmetric.Metrics{generator.Metrics(1500)})
		})
	}
	files, err := filepath.Glob(os.Getenv(filesEnv))
	require.NoError(t, err)
	for _, file := range files {
		data, err := otlptest.ReadFile(file)
		require.NoError(t, err)
		if len(data.Metrics) > 0 {
			t.Run(file, func(t *testing.T) {
				compareTranslations(t, otlptranslator.UnderscoreEscapingWithSuffixes, nil, data.Metrics)
			})
		}
	}
}

// compareTranslations allows only the differences that docs/promql.md lists.
func compareTranslations(t *testing.T, strategy otlptranslator.TranslationStrategyOption, promotedKeys []string, requests []pmetric.Metrics) {
	deltaPointCount := markCumulative(requests)
	client := startPrometheusAPI(t, []*chtest.Server{chtest.SharedServer(t)},
		fmt.Sprintf("{translation_strategy: %s, promote_resource_attributes: [%s]}", strategy, strings.Join(promotedKeys, ", ")), requests...)

	expected := &oracleAppender{translation: newTranslation(), minMillis: math.MaxInt64}
	for _, request := range requests {
		_, err := prometheusremotewrite.NewPrometheusConverter(expected).FromMetrics(t.Context(), request, prometheusremotewrite.Settings{
			AddMetricSuffixes: strategy.ShouldAddSuffixes(), AllowUTF8: !strategy.ShouldEscape(), LookbackDelta: 5 * time.Minute,
			PromoteResourceAttributes:            prometheusremotewrite.NewPromoteResourceAttributes(config.OTLPConfig{PromoteResourceAttributes: promotedKeys}),
			LabelNameUnderscoreSanitization:      config.DefaultOTLPConfig.LabelNameUnderscoreSanitization,
			LabelNamePreserveMultipleUnderscores: config.DefaultOTLPConfig.LabelNamePreserveMultipleUnderscores,
		})
		require.NoError(t, err)
	}
	require.NotEmpty(t, expected.samples)

	const allSeries = `{__name__=~".+"}`
	result, _, _, err := client.Query(t.Context(), fmt.Sprintf("%s[%dms]", allSeries, expected.maxMillis-expected.minMillis+1), time.UnixMilli(expected.maxMillis))
	require.NoError(t, err)
	actual, matrix := newTranslation(), result.(model.Matrix)
	for _, stream := range matrix {
		series := formatOriginalSeries(model.LabelSet(stream.Metric))
		for _, sample := range stream.Values {
			actual.addSample(series, int64(sample.Timestamp), fmt.Sprint(float64(sample.Value)))
		}
		for _, sample := range stream.Histograms {
			actual.addSample(series, int64(sample.Timestamp), formatHistogram(sample.Histogram))
		}
	}
	exemplars, err := client.QueryExemplars(t.Context(), allSeries, time.Time{}, time.Time{})
	require.NoError(t, err)
	for _, item := range exemplars {
		for _, e := range item.Exemplars {
			actual.exemplars[fmt.Sprint(formatOriginalSeries(item.SeriesLabels), " @", int64(e.Timestamp), " ", float64(e.Value), " ", e.Labels)] = true
		}
	}

	for description, differences := range map[string][]string{
		"missing series":       expected.series.listMissingFrom(actual.series),
		"unexpected series":    actual.series.listMissingFrom(expected.series),
		"missing samples":      expected.sampleTimes.listMissingFrom(actual.sampleTimes),
		"unexpected samples":   actual.samples.listMissingFrom(expected.samples),
		"missing exemplars":    expected.exemplars.listMissingFrom(actual.exemplars),
		"unexpected exemplars": actual.exemplars.listMissingFrom(expected.exemplars),
	} {
		assert.Empty(t, differences[:min(len(differences), 3)], "%d %s", len(differences), description)
	}
	t.Logf("%d series (%d in Prometheus), %d samples, %d exemplars; %d conflicting values omitted; %d delta points sent as cumulative",
		len(matrix), len(expected.series), len(actual.samples), len(actual.exemplars), len(expected.samples)-len(actual.samples), deltaPointCount)
}
