package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/schema"
)

const (
	minLookupSpeedup   = 10
	maxRowsReadPercent = 1
	traceSampleSize    = 50
	largestMetric      = "http.server.requests"
	firstPageSize      = 1000
)

func (b *readBenchmark) compareFirstPages(ctx context.Context) error {
	columns := []string{"Metric"}
	for _, db := range []string{smallDatabase, largeDatabase} {
		points, err := countRows(ctx, b.server, db, schema.PointTables...)
		if err != nil {
			return err
		}
		parts, err := b.server.Query(ctx, "SELECT count() FROM system.parts WHERE active AND table = 'metric_points' AND database = '"+db+"'")
		if err != nil {
			return err
		}
		columns = append(columns, fmt.Sprintf("%d points (%s parts), ms", points, parts))
	}
	printTableHeader("First page of one metric, without a time range", append(columns, "Ratio", fmt.Sprint("At most ", maxLargeTableSlowdown))...)
	for _, metric := range []string{largestMetric, "process.thread.count", "http.server.request.duration"} {
		newPageFetcher := func(address string) func() error {
			return func() error {
				body, _, err := callReadAPI(ctx, address, "/api/v1/metrics?metric_type="+metric)
				if itemCount := bytes.Count(body, []byte(`"metric_key"`)); err == nil && itemCount != firstPageSize {
					err = fmt.Errorf("the first page of %s has %d items, expected %d", metric, itemCount, firstPageSize)
				}
				return err
			}
		}
		ms, err := measureMedians(4*b.runCount, newPageFetcher(b.smallAPIAddr), newPageFetcher(b.largeAPIAddr))
		if err != nil {
			return err
		}
		fmt.Printf("| `%s` | %.1f | %.1f | %.2f | %s |\n", metric, ms[0], ms[1], ms[1]/ms[0], formatTargetStatus(ms[1] <= ms[0]*maxLargeTableSlowdown))
	}
	return nil
}

// compareMetadataLookups compares the metadata routes with the fastest known SQL on the point tables,
// which reads only metric names and series ids, and reads each series' tags once.
func (b *readBenchmark) compareMetadataLookups(ctx context.Context) error {
	const (
		points = "merge('many', '^metric_(points|histograms|exponential_histograms|summaries)$')"
		tags   = "FROM many.metric_series ARRAY JOIN arrayConcat(CAST(str_attributes, 'Array(Tuple(String, String))'), CAST(int_attributes, 'Array(Tuple(String, String))')) AS tag " +
			"WHERE metric_name = '" + largestMetric + "' AND series_id IN (SELECT series_id FROM many.metric_points WHERE metric_name = '" + largestMetric + "')"
	)
	printTableHeader("Metadata lookups: read API compared with SQL on raw points", "Route", "API, ms", "Raw points, ms", "Ratio", fmt.Sprint("At least ", minLookupSpeedup))
	for _, q := range []struct{ route, sql string }{
		{"names", "SELECT metric_name, uniq(series_id) FROM " + points},
		{"tags?metric_type=" + largestMetric, "SELECT tag.1, uniq(series_id) " + tags},
		{"tag-values?metric_type=" + largestMetric + "&tag_key=http.route", "SELECT tag.2, uniq(series_id) " + tags + " AND tag.1 = 'http.route'"},
	} {
		var body []byte
		var sqlOutput string
		ms, err := measureMedians(b.runCount,
			func() (err error) {
				body, _, err = callReadAPI(ctx, b.largeAPIAddr, "/api/v1/metrics/"+q.route)
				return err
			},
			func() (err error) { sqlOutput, err = b.server.Query(ctx, q.sql+" GROUP BY 1 ORDER BY 1"); return err })
		if err != nil {
			return err
		}
		var response struct {
			Names, Tags, Values []struct{ Name, Key, Value string }
		}
		if err := json.Unmarshal(body, &response); err != nil {
			return err
		}
		var actual, expected []string
		for _, item := range slices.Concat(response.Names, response.Tags, response.Values) {
			actual = append(actual, item.Name+item.Key+item.Value)
		}
		for line := range strings.Lines(sqlOutput) {
			expected = append(expected, strings.Split(line, "\t")[0])
		}
		if len(actual) == 0 || !slices.Equal(actual, expected) {
			return fmt.Errorf("%s: results differ: the API returned %q, SQL on raw points %q", q.route, actual, expected)
		}
		fmt.Printf("| `%s` | %.1f | %.0f | %.0f | %s |\n", q.route, ms[0], ms[1], ms[1]/ms[0], formatTargetStatus(ms[1] >= ms[0]*minLookupSpeedup))
	}
	return nil
}

// measureTraceLookups reports the latency of lookups by trace id, and the rows read according to each call's query metric.
func (b *readBenchmark) measureTraceLookups(ctx context.Context) error {
	spanCount, err := countRows(ctx, b.server, largeDatabase, schema.Spans)
	if err != nil {
		return err
	}
	// The ids are hashes, so the smallest are a random sample.
	output, err := b.server.Query(ctx, fmt.Sprintf("SELECT lower(hex(trace_id)) FROM (SELECT trace_id FROM many.spans WHERE empty(parent_span_id) ORDER BY trace_id LIMIT %d)", traceSampleSize))
	if err != nil {
		return err
	}
	traceIDs, queryIDs := strings.Fields(output), []string{}
	ms, err := measureMedians(len(traceIDs), func() error {
		_, queryID, err := callReadAPI(ctx, b.largeAPIAddr, "/api/v1/traces/"+traceIDs[len(queryIDs)])
		queryIDs = append(queryIDs, queryID)
		return err
	})
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	var rowsReadPercents []float64
	for len(rowsReadPercents) < len(queryIDs) {
		body, _, err := callReadAPI(ctx, b.largeAPIAddr, "/querymetric/v1/id/"+queryIDs[len(rowsReadPercents)])
		if err != nil {
			return err
		}
		var response struct{ QueryMetrics []struct{ RowsRead float64 } }
		if err := json.Unmarshal(body, &response); err != nil {
			return err
		}
		if len(response.QueryMetrics) > 0 {
			rowsReadPercents = append(rowsReadPercents, 100*response.QueryMetrics[0].RowsRead/float64(spanCount))
		}
	}
	slices.Sort(rowsReadPercents)
	median, maximum := rowsReadPercents[len(rowsReadPercents)/2], rowsReadPercents[len(rowsReadPercents)-1]
	printTableHeader(fmt.Sprintf("%d traces by id, of %d spans", len(traceIDs), spanCount),
		"Median, ms", "Rows read, median", "Rows read, maximum", fmt.Sprintf("Median under %d%%", maxRowsReadPercent), fmt.Sprintf("Maximum under %d%%", maxRowsReadPercent))
	fmt.Printf("| %.1f | %.2f%% | %.2f%% | %s | %s |\n", ms[0], median, maximum, formatTargetStatus(median < maxRowsReadPercent), formatTargetStatus(maximum < maxRowsReadPercent))
	return nil
}
