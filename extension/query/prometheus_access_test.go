package query

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
)

// newScaledFixture returns a gauge, a counter and a histogram for the hour up to noon. All such
// fixtures have the same series and timestamps, and their values are proportional to scale.
func newScaledFixture(scale int) *fixture {
	s := newFixture().startResource("cart", "lib")
	counter, histogram := s.addMetric("hits").SetEmptySum(), s.addMetric("wait").SetEmptyHistogram()
	counter.SetIsMonotonic(true)
	counter.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	histogram.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
	for seconds := 0; seconds <= 3600; seconds += 15 {
		pointTime, total := noon.Add(time.Duration(seconds-3600)*time.Second), uint64(scale*seconds)
		s.addGauge("level", pointTime, int64(scale))
		counterPoint, histogramPoint := counter.DataPoints().AppendEmpty(), histogram.DataPoints().AppendEmpty()
		counterPoint.SetTimestamp(toTimestamp(pointTime))
		counterPoint.SetIntValue(int64(total))
		histogramPoint.SetTimestamp(toTimestamp(pointTime))
		histogramPoint.SetCount(total)
		histogramPoint.ExplicitBounds().Append(float64(2 * scale))
		histogramPoint.BucketCounts().Append(total, 0)
	}
	return s
}

// scaleExpressions evaluate to the scale of newScaledFixture, with no labels but the tenant's.
var scaleExpressions = []string{
	"sum without (job) (level)",
	"avg by (typehouse_tenant) (level)",
	"max by (typehouse_tenant) (max_over_time(level[5m]))",
	"sum by (typehouse_tenant) (rate(hits_total[5m]))",
	"sum without (job) (increase(hits_total[5m])) / 300",
	"histogram_quantile(0.5, sum by (typehouse_tenant, le) (rate(wait_bucket[5m])))",
}

// assertPromQLValues evaluates expression as an instant query and as a range query. expected maps
// each label set to its value at every step.
func (a apiClient) assertPromQLValues(expected map[string]float64, expression string, parameters ...string) {
	a.t.Helper()
	for route, expectedSampleCount := range map[string]int{"query": 1, "query_range": 4} {
		r := a.callPrometheus(http.MethodPost, route, append([]string{
			"query=" + expression, atNoon, fmt.Sprint("start=", noon.Add(-30*time.Minute).Unix()), fmt.Sprint("end=", noon.Unix()), "step=600",
		}, parameters...)...)
		description := fmt.Sprintf("%s %s: %s", route, expression, r.body)
		require.Equal(a.t, http.StatusOK, r.status, description)
		var response struct {
			Data struct {
				Result []struct {
					Metric model.Metric
					Value  *model.SamplePair
					Values []model.SamplePair
				}
			}
		}
		require.NoError(a.t, json.Unmarshal(r.body, &response))
		assert.Len(a.t, response.Data.Result, len(expected), description)
		for _, series := range response.Data.Result {
			if series.Value != nil {
				series.Values = append(series.Values, *series.Value)
			}
			assert.Contains(a.t, expected, series.Metric.String(), description)
			assert.Len(a.t, series.Values, expectedSampleCount, description)
			for _, sample := range series.Values {
				assert.InDelta(a.t, expected[series.Metric.String()], float64(sample.Value), 1e-9, description)
			}
		}
	}
}

func TestPromQLSeparatesTenantsForAllTenantsReader(t *testing.T) {
	db := newTestDatabase(t).writeFixture(newScaledFixture(1)).writeFixture(newScaledFixture(10), "tenant: acme").writeFixture(newScaledFixture(100), "tenant: beta")
	a := db.startExtension("roles: {AllTenantsReader: [operator]}", authYAML).withUser("operator")
	// The default tenant's name is empty, so its series have no tenant label.
	for _, expression := range scaleExpressions {
		a.assertPromQLValues(map[string]float64{"{}": 1, `{typehouse_tenant="acme"}`: 10, `{typehouse_tenant="beta"}`: 100}, expression)
	}
	for expression, expected := range map[string]float64{
		"count(level)":                                        3,
		"sum(rate(hits_total[5m]))":                           111,
		"sum(resets(hits_total[30m]))":                        0,
		"max(count_over_time(level[5m]))":                     20,
		`sum(rate(hits_total{typehouse_tenant="acme"}[5m]))`:  10,
		`sum(rate(hits_total{typehouse_tenant!="acme"}[5m]))`: 101,
		`sum(rate(hits_total{typehouse_tenant=""}[5m]))`:      1,
	} {
		a.assertPromQLValues(map[string]float64{"{}": expected}, expression)
	}
	a.assertPromQLValues(map[string]float64{"{}": 100}, "sum(rate(hits_total[5m]))", "tenant=beta")
	a.assertPrometheusData(`["acme","beta"]`, "label/typehouse_tenant/values")
	assert.Contains(t, string(a.callPrometheus(http.MethodGet, "labels").body), `"typehouse_tenant"`)
	assert.Contains(t, string(a.callPrometheus(http.MethodGet, "series", "match[]=level").body), `"typehouse_tenant":"beta"`)

	a.withUser("unbound").assertPromQLValues(map[string]float64{"{}": 1}, "sum(rate(hits_total[5m]))")
	a.withUser("unbound").assertPromQLValues(nil, `sum(rate(hits_total{typehouse_tenant="acme"}[5m]))`)
}

func TestPromQLSupportsReadOnlyUser(t *testing.T) {
	t.Parallel()
	server := chtest.Start(t, devserver.Options{UsersXML: `<profiles><ro><readonly>1</readonly></ro></profiles>
		<users><ro><password>pw</password><profile>ro</profile><grants><query>GRANT SELECT ON otel.*</query></grants></ro></users>`})
	db := &testDatabase{t, server, "otel"}
	a := db.writeFixture(newScaledFixture(7)).startExtension(formatEndpointYAML("tcp://ro:pw@" + server.Addr()))
	for _, expression := range scaleExpressions {
		a.assertPromQLValues(map[string]float64{"{}": 7}, expression)
	}
	a.assertPrometheusData(`["cart"]`, "label/job/values", "match[]=hits_total")
}
