package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/prometheus/client_golang/api"
	prometheus "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"

	"github.com/typehouse/typehouse/internal/dev/collectortest"
	"github.com/typehouse/typehouse/internal/testutil/chtest"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// startPrometheusAPI starts a collector, stores metrics through it, and returns Prometheus's client for it.
// Two servers are the result of startTwoShards. prometheusYAML is the value of the extension's prometheus key.
func startPrometheusAPI(t *testing.T, servers []*chtest.Server, prometheusYAML string, metrics ...pmetric.Metrics) prometheus.API {
	database, otlpAddr, queryAddr := chtest.NewDatabaseName(t), collectortest.FindFreeAddr(t), collectortest.FindFreeAddr(t)
	exporterKeys := fmt.Sprintf("endpoint: %q", servers[0].Addr())
	if len(servers) == 2 {
		exporterKeys = fmt.Sprintf("endpoint: '%s,%s', cluster_name: shards, migrate_each_node: true", servers[0].Addr(), servers[1].Addr())
	}
	collectortest.Start(t, fmt.Sprintf(`
extensions:
  basic_auth: {htpasswd: {inline: "ann:pw"}}
  typehouse_query:
    clickhouse: {endpoint: %q, database: %s}
    http: {endpoint: %q, auth: {authenticator: basic_auth}}
    tenants: {ann: [acme]}
    prometheus: %s
receivers:
  otlp: {protocols: {http: {endpoint: %q}}}
exporters:
  typehouse: {%s, database: %[2]s, tenant: acme}
service:
  extensions: [basic_auth, typehouse_query]
  pipelines:
    metrics: {receivers: [otlp], exporters: [typehouse]}
`, servers[0].Addr(), database, queryAddr, prometheusYAML, otlpAddr, exporterKeys))
	sender, requests := otlptest.NewHTTPSender(otlpAddr), otlptest.Data{Metrics: metrics}.Requests()
	defer func() { require.NoError(t, sender.Close()) }()
	for _, request := range requests {
		require.NoError(t, sender.SendWithRetry(t.Context(), request))
	}
	waitForItems(t, servers[0], database, requests)
	if len(servers) == 2 {
		require.Equal(t, 2, servers[0].QueryInt(t, "SELECT uniqExact(_shard_num) FROM "+database+".metric_points"))
	}
	client, err := api.NewClient(api.Config{Address: "http://ann:pw@" + queryAddr + "/prometheus"})
	require.NoError(t, err)
	return prometheus.NewAPI(client)
}

const (
	podCount        = 20
	exemplarTraceID = "01000000000000000000000000000000"
)

// newPodMetrics returns a point every 10 s for the 10 minutes up to end. In each interval, each
// pod counts 20 requests, in a cumulative sum and in a delta histogram of each type.
func newPodMetrics(end time.Time) pmetric.Metrics {
	metrics := pmetric.NewMetrics()
	for pod := range podCount {
		resource := metrics.ResourceMetrics().AppendEmpty()
		resource.Resource().Attributes().PutStr("service.name", "cart")
		resource.Resource().Attributes().PutStr("service.instance.id", fmt.Sprint("pod-", pod))
		scope := resource.ScopeMetrics().AppendEmpty()
		addMetric := func(name, unit string) pmetric.Metric {
			metric := scope.Metrics().AppendEmpty()
			metric.SetName(name)
			metric.SetUnit(unit)
			return metric
		}
		sum, explicit, exponential := addMetric("app.requests", "").SetEmptySum(), addMetric("app.latency", "s").SetEmptyHistogram(), addMetric("app.size", "By").SetEmptyExponentialHistogram()
		sum.SetIsMonotonic(true)
		sum.SetAggregationTemporality(pmetric.AggregationTemporalityCumulative)
		explicit.SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		exponential.SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
		for i := range 61 {
			pointTime := end.Add(time.Duration(i-60) * 10 * time.Second)
			start, timestamp := pcommon.NewTimestampFromTime(pointTime.Add(-10*time.Second)), pcommon.NewTimestampFromTime(pointTime)
			total := sum.DataPoints().AppendEmpty()
			total.SetTimestamp(timestamp)
			total.SetIntValue(int64(20 * i))

			latency := explicit.DataPoints().AppendEmpty()
			latency.SetStartTimestamp(start)
			latency.SetTimestamp(timestamp)
			latency.SetCount(20)
			latency.ExplicitBounds().FromRaw([]float64{1, 2})
			latency.BucketCounts().FromRaw([]uint64{10, 10, 0})
			if pod == 0 && i == 60 {
				exemplar := latency.Exemplars().AppendEmpty()
				exemplar.SetTimestamp(timestamp)
				exemplar.SetDoubleValue(1.5)
				exemplar.SetTraceID(pcommon.TraceID{1})
			}

			size := exponential.DataPoints().AppendEmpty()
			size.SetStartTimestamp(start)
			size.SetTimestamp(timestamp)
			size.SetCount(20)
			size.SetSum(30)
			size.Positive().BucketCounts().FromRaw([]uint64{20})
		}
	}
	return metrics
}

func TestPrometheusClient(t *testing.T) {
	t.Parallel()
	t.Run("single server", func(t *testing.T) { checkPrometheusClient(t, []*chtest.Server{chtest.SharedServer(t)}) })
	t.Run("two shards", func(t *testing.T) { checkPrometheusClient(t, startTwoShards(t)) })
}

func checkPrometheusClient(t *testing.T, servers []*chtest.Server) {
	ctx, end := t.Context(), time.Now().Truncate(time.Second)
	start, client := end.Add(-4*time.Minute), startPrometheusAPI(t, servers, "{}", newPodMetrics(end))

	for query, expected := range map[string]float64{
		"sum(rate(app_requests_total[5m]))":                                            2 * podCount,
		"sum(increase(app_latency_seconds_count[1m]))":                                 120 * podCount,
		"histogram_quantile(0.95, sum by (le) (rate(app_latency_seconds_bucket[5m])))": 1.9,
		"histogram_avg(sum(rate(app_size_bytes[5m])))":                                 1.5,
		`count(app_requests_total{instance=~"pod-1.*"})`:                               11,
	} {
		value, warnings, _, err := client.QueryRange(ctx, query, prometheus.Range{Start: start, End: end, Step: time.Minute}, prometheus.WithTimeout(time.Minute))
		require.NoError(t, err, query)
		assert.Empty(t, warnings, query)
		require.Len(t, value, 1, query)
		samples := value.(model.Matrix)[0].Values
		assert.Len(t, samples, 5, query)
		for _, sample := range samples {
			assert.InDelta(t, expected, float64(sample.Value), 1e-9, query)
		}
	}

	value, warnings, _, err := client.Query(ctx, "increase(app_size_bytes[1m])", end, prometheus.WithLimit(1))
	require.NoError(t, err)
	assert.Equal(t, prometheus.Warnings{"results truncated due to limit"}, warnings)
	require.Len(t, value, 1)
	buckets := value.(model.Vector)[0].Histogram.Buckets
	require.Len(t, buckets, 1)
	assert.InDeltaSlice(t, []float64{1, 2, 120}, []float64{float64(buckets[0].Lower), float64(buckets[0].Upper), float64(buckets[0].Count)}, 1e-9)

	_, _, _, err = client.Query(ctx, "sum(", end)
	var apiErr *prometheus.Error
	require.ErrorAs(t, err, &apiErr)
	assert.Equal(t, prometheus.ErrBadData, apiErr.Type)

	names, _, _, err := client.LabelNames(ctx, nil, start, end)
	require.NoError(t, err)
	assert.Equal(t, model.LabelNames{"__name__", "instance", "job", "le"}, names)
	values, _, _, err := client.LabelValues(ctx, "instance", []string{"app_requests_total"}, time.Time{}, time.Time{})
	require.NoError(t, err)
	assert.Len(t, values, podCount)
	series, _, _, err := client.Series(ctx, []string{`app_latency_seconds_bucket{le="+Inf"}`}, start, end)
	require.NoError(t, err)
	assert.Len(t, series, podCount)
	metadata, err := client.Metadata(ctx, "app_size_bytes", "")
	require.NoError(t, err)
	assert.Equal(t, map[string][]prometheus.Metadata{"app_size_bytes": {{Type: prometheus.MetricTypeHistogram, Unit: "bytes"}}}, metadata)

	exemplars, err := client.QueryExemplars(ctx, "rate(app_latency_seconds_bucket[5m])", start, end)
	require.NoError(t, err)
	assert.Equal(t, []prometheus.ExemplarQueryResult{{
		SeriesLabels: model.LabelSet{"__name__": "app_latency_seconds_bucket", "job": "cart", "instance": "pod-0", "le": "2"},
		Exemplars:    []prometheus.Exemplar{{Labels: model.LabelSet{"trace_id": exemplarTraceID}, Value: 1.5, Timestamp: model.TimeFromUnix(end.Unix())}},
	}}, exemplars)

	cardinality, err := client.TSDB(ctx)
	require.NoError(t, err)
	assert.Contains(t, cardinality.SeriesCountByMetricName, prometheus.Stat{Name: "app_latency_seconds_bucket", Value: 3 * podCount})
	buildInfo, err := client.Buildinfo(ctx)
	require.NoError(t, err)
	assert.Regexp(t, `^3\.\d+\.\d+$`, buildInfo.Version)
	rules, err := client.Rules(ctx, nil)
	require.NoError(t, err)
	assert.Empty(t, rules.Groups)
}
