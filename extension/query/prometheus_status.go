package query

import (
	"context"
	"runtime"
	"time"

	"github.com/typehouse/typehouse/internal/query/promql"
)

const (
	// prometheusVersion is the release that the linked engine belongs to. Clients enable features by it.
	prometheusVersion = "3.16.0"
	// defaultCardinalityRange approximates the head block, which status/tsdb describes in Prometheus.
	defaultCardinalityRange = 2 * time.Hour

	defaultCardinalityLimit, maxCardinalityLimit = 10, 10_000
)

type headStatsJSON struct {
	SeriesCount    uint64 `json:"numSeries"`
	LabelPairCount uint64 `json:"numLabelPairs"`
	// ChunkCount is always 0.
	ChunkCount int   `json:"chunkCount"`
	MinTime    int64 `json:"minTime"`
	MaxTime    int64 `json:"maxTime"`
}

type cardinalityJSON struct {
	HeadStats                   headStatsJSON      `json:"headStats"`
	SeriesCountByMetricName     []promql.Statistic `json:"seriesCountByMetricName"`
	LabelValueCountByLabelName  []promql.Statistic `json:"labelValueCountByLabelName"`
	ValueBytesByLabelName       []promql.Statistic `json:"memoryInBytesByLabelName"`
	SeriesCountByLabelValuePair []promql.Statistic `json:"seriesCountByLabelValuePair"`
}

func getCardinality(p *requestParams) prometheusReadFunc {
	defaultEnd := parseOrDefault(p, "end", time.Now(), parsePrometheusTime)
	start, end := p.parseStartAndEnd(defaultEnd.Add(-defaultCardinalityRange), defaultEnd)
	limit := parseOrDefault(p, "limit", defaultCardinalityLimit, parseSignedInt)
	if limit < 1 || limit > maxCardinalityLimit {
		p.rejectParameter("limit", "must be between 1 and %d", maxCardinalityLimit)
	}
	return func(ctx context.Context, b prometheusBackend) (prometheusResult, error) {
		c, err := b.storage.ComputeCardinality(ctx, start.UnixMilli(), end.UnixMilli(), limit)
		return newPrometheusResult(cardinalityJSON{
			headStatsJSON{SeriesCount: c.SeriesCount, LabelPairCount: c.LabelPairCount, MinTime: start.UnixMilli(), MaxTime: end.UnixMilli()},
			c.SeriesCountByMetricName, c.LabelValueCountByLabelName, c.ValueBytesByLabelName, c.SeriesCountByLabelValuePair,
		}, len(c.SeriesCountByMetricName), nil), err
	}
}

func getBuildInfo(*requestParams) prometheusReadFunc {
	return newConstantReadFunc(map[string]string{
		"version": prometheusVersion, "revision": "", "branch": "", "buildUser": "", "buildDate": "", "goVersion": runtime.Version(),
	})
}

// listRules returns no groups, because Typehouse evaluates no recording or alerting rules.
func listRules(*requestParams) prometheusReadFunc {
	return newConstantReadFunc(map[string][]struct{}{"groups": {}})
}

func newConstantReadFunc(data any) prometheusReadFunc {
	return func(context.Context, prometheusBackend) (prometheusResult, error) {
		return newPrometheusResult(data, 0, nil), nil
	}
}
