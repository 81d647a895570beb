package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// requiredIdlePolls is the number of consecutive polls with no merge and no new part after which
// the server is considered idle.
const requiredIdlePolls = 6

// queryInt runs a query that returns one integer.
func (tb *testbed) queryInt(ctx context.Context, sql string) (int, error) {
	text, err := tb.server.Query(ctx, sql)
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(text)
}

func (tb *testbed) itemTables() []string { return tb.variant.tables[tb.scenario.signal] }

// waitUntilStored polls total_rows in system.tables, which reads no table data.
func (tb *testbed) waitUntilStored(ctx context.Context) error {
	if tb.server == nil {
		return nil
	}
	sql := fmt.Sprintf("SELECT sum(ifNull(total_rows, 0)) FROM system.tables WHERE database = '%s' AND name IN ('%s')",
		database, strings.Join(tb.itemTables(), "', '"))
	previous, changedAt := 0, time.Now()
	for {
		storedCount, err := tb.queryInt(ctx, sql)
		if err != nil || storedCount >= tb.sentItemCount {
			return err
		}
		if storedCount != previous {
			previous, changedAt = storedCount, time.Now()
		}
		if time.Since(changedAt) > stallTimeout {
			return fmt.Errorf("only %d of %d items were stored", storedCount, tb.sentItemCount)
		}
		if err := waitPollInterval(ctx); err != nil {
			return err
		}
	}
}

// waitUntilIdle blocks until no merge is running and the part count is stable.
func (tb *testbed) waitUntilIdle(ctx context.Context) error {
	if tb.server == nil {
		return nil
	}
	sql := fmt.Sprintf(`SELECT (SELECT count() FROM system.merges WHERE database = '%[1]s'), sum(active_parts)
		FROM system.tables WHERE database = '%[1]s'`, database)
	for idlePollCount, previous := 0, ""; idlePollCount < requiredIdlePolls; {
		if err := waitPollInterval(ctx); err != nil {
			return err
		}
		state, err := tb.server.Query(ctx, sql)
		if err != nil {
			return err
		}
		if idlePollCount++; state != previous || !strings.HasPrefix(state, "0\t") {
			idlePollCount = 0
		}
		previous = state
	}
	return nil
}

// verifyRowCount returns an error unless the server has exactly one row per item sent.
func (tb *testbed) verifyRowCount(ctx context.Context) error {
	if tb.server == nil {
		return nil
	}
	storedCount := 0
	for _, table := range tb.itemTables() {
		rowCount, err := tb.queryInt(ctx, fmt.Sprintf("SELECT count() FROM %s.%s", database, table))
		if err != nil {
			return err
		}
		storedCount += rowCount
	}
	if storedCount != tb.sentItemCount {
		return fmt.Errorf("row count mismatch: %d items sent, %d rows stored", tb.sentItemCount, storedCount)
	}
	return nil
}

// optimizeTables merges each partition of each table into one part.
func (tb *testbed) optimizeTables(ctx context.Context) error {
	statements, err := tb.server.Query(ctx, fmt.Sprintf(
		`SELECT DISTINCT format('OPTIMIZE TABLE "{}"."{}" FINAL', database, table) FROM system.parts WHERE database = '%s' AND active FORMAT TSVRaw`, database))
	if err != nil {
		return err
	}
	for statement := range strings.Lines(statements) {
		if _, err := tb.server.Query(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// measureBytesPerItem optimizes all tables and returns their size on disk per item, including
// indexes and projections.
func (tb *testbed) measureBytesPerItem(ctx context.Context) (float64, error) {
	if err := tb.optimizeTables(ctx); err != nil {
		return 0, err
	}
	byteCount, err := tb.queryInt(ctx, fmt.Sprintf("SELECT sum(bytes_on_disk) FROM system.parts WHERE database = '%s' AND active", database))
	return float64(byteCount) / float64(tb.sentItemCount), err
}
