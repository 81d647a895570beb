package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/testutil/devserver"
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
	"github.com/typehouse/typehouse/internal/testutil/workload"
)

// The exporter stores one hour of the generated workload. INSERT SELECT then copies it to each
// preceding hour, with one insert per hour and new trace ids. No merge is forced.

const (
	pointsPerHour = 60 // per series
	// spansPerSecond is also the rate of log records.
	spansPerSecond = 50
	spansPerHour   = spansPerSecond * 3600
)

// readDataEnd is the end of the data's time range.
var readDataEnd = time.Date(2026, 3, 5, 0, 0, 0, 0, time.UTC)

// sendLastHour stores the same data in both databases.
func (b *readBenchmark) sendLastHour(ctx context.Context, address string) error {
	generator := workload.New(1, workload.Options{Start: readDataEnd.Add(-time.Hour), Rate: spansPerSecond, Series: b.seriesCount, Interval: time.Hour / pointsPerHour})
	sender := otlptest.NewHTTPSender(address)
	defer sender.Close()
	totalCount := 0
	for _, signal := range signals {
		itemCount := spansPerHour
		if signal == otlptest.Metrics {
			itemCount = b.seriesCount * pointsPerHour
		}
		for totalCount += itemCount; itemCount > 0; itemCount -= defaultRequestSize {
			if err := sender.SendWithRetry(ctx, generateRequest(generator, signal, min(itemCount, defaultRequestSize))); err != nil {
				return err
			}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, stallTimeout)
	defer cancel()
	for _, db := range []string{smallDatabase, largeDatabase} {
		for storedCount := 0; storedCount < totalCount; {
			if err := waitPollInterval(ctx); err != nil {
				return fmt.Errorf("only %d of %d items were stored: %w", storedCount, totalCount, err)
			}
			storedCount, _ = countRows(ctx, b.server, db, append([]*schema.Table{schema.Spans, schema.Logs}, schema.PointTables...)...) // fails until the schema exists
		}
	}
	return nil
}

func countRows(ctx context.Context, server *devserver.Server, db string, tables ...*schema.Table) (int, error) {
	counts := make([]string, len(tables))
	for i, t := range tables {
		counts[i] = fmt.Sprintf("(SELECT count() FROM %s.%s)", db, t.Name)
	}
	text, err := server.Query(ctx, "SELECT "+strings.Join(counts, " + "))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

// duplicateRows inserts copyCount copies of t's rows. In replacements, $n is the 1-based index of the copy.
func (b *readBenchmark) duplicateRows(ctx context.Context, db string, t *schema.Table, copyCount int, replacements string) error {
	table := db + "." + t.Name
	statements := []string{"CREATE TABLE original ENGINE = Memory AS SELECT * FROM " + table}
	for n := 1; n <= copyCount; n++ {
		statements = append(statements, fmt.Sprintf("INSERT INTO %s SELECT * REPLACE (%s) FROM original SETTINGS deduplicate_insert = 'disable'",
			table, strings.ReplaceAll(replacements, "$n", strconv.Itoa(n))))
	}
	for _, sql := range append(statements, "DROP TABLE original") {
		if _, err := b.server.Query(ctx, sql); err != nil {
			return err
		}
	}
	return nil
}

func buildTimeShiftSQL(column string) string {
	return fmt.Sprintf("%[1]s - toIntervalHour($n) AS %[1]s", column)
}

// countExtraHours returns the number of hours to add to the first one to reach totalItems.
func countExtraHours(totalItems, itemsPerHour int) int { return (totalItems - 1) / itemsPerHour }

func (b *readBenchmark) backfillTables(ctx context.Context) error {
	for db, points := range map[string]int{smallDatabase: b.pointCount / 10, largeDatabase: b.pointCount} {
		logProgress("Storing %d points.", points)
		hours := countExtraHours(points, b.seriesCount*pointsPerHour)
		if err := b.duplicateRows(ctx, db, schema.Series, hours/24, "day - $n AS day"); err != nil {
			return err
		}
		for _, t := range schema.PointTables {
			if err := b.duplicateRows(ctx, db, t, hours, buildTimeShiftSQL("timestamp")+", "+buildTimeShiftSQL("start_timestamp")); err != nil {
				return err
			}
		}
	}
	logProgress("Storing %d spans and %d log records.", b.spanCount, b.logCount)
	commonReplacements := buildTimeShiftSQL("timestamp") + ", if(empty(trace_id), trace_id, sipHash128(trace_id, $n)) AS trace_id, 0 AS " + schema.MetaStateColumn + ", "
	if err := b.duplicateRows(ctx, largeDatabase, schema.Logs, countExtraHours(b.logCount, spansPerHour), commonReplacements+buildTimeShiftSQL("observed_timestamp")); err != nil {
		return err
	}
	if err := b.duplicateRows(ctx, largeDatabase, schema.Spans, countExtraHours(b.spanCount, spansPerHour), commonReplacements+"arrayMap(e -> (e.1 - toIntervalHour($n), e.2, e.3), events) AS events"); err != nil {
		return err
	}
	return fillMetaTables(ctx, b.server, largeDatabase)
}
