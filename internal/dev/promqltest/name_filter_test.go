package promqltest

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/otlptranslator"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"
)

func TestNameMatcherFindsEveryTranslatedName(t *testing.T) {
	t.Parallel()
	seed := rand.Uint64()
	random := rand.New(rand.NewPCG(seed, 0))
	parts := []string{"http", "sub", "total", "total", "ratio", "per_second", "seconds", "5", ".", ".", "_", ":", "é", "\n"}
	md := pmetric.NewMetrics()
	scope := addScope(md)
	for i := range 15 {
		var name strings.Builder
		for range 1 + random.IntN(4) {
			name.WriteString(parts[random.IntN(len(parts))])
		}
		m := addMetric(scope, name.String(), []string{"", "1", "s", "By/s"}[random.IntN(4)])
		points := m.SetEmptyGauge().DataPoints()
		if random.IntN(2) == 0 {
			m.SetEmptySum().SetIsMonotonic(true)
			points = m.Sum().DataPoints()
		}
		addNumber(points, 0, 1, "index", strconv.Itoa(i))
	}
	addNumber(addCounter(scope, "http.subtotal", cumulative), 0, 1)
	db := newDatabase(t, "").write(md)
	for _, strategy := range []otlptranslator.TranslationStrategyOption{otlptranslator.UnderscoreEscapingWithSuffixes, otlptranslator.NoUTF8EscapingWithSuffixes} {
		db.options.TranslationStrategy = strategy
		all, err := db.evaluate(`{__name__=~".+"}`, 0).Vector()
		require.NoError(t, err)
		require.Len(t, all, 16)
		for _, sample := range all {
			selector := "{__name__=" + strconv.Quote(sample.Metric.Get("__name__")) + "}"
			require.Contains(t, db.query(selector, 0), sample.Metric.String()+" 1", "seed %d", seed)
		}
	}
}
