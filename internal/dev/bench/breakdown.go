package main

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// In these queries $db is the database, $items the number of items sent and $cpu microseconds of CPU.
var (
	cpuQueries = []string{
		`SELECT arrayStringConcat(arrayMap(t -> splitByChar('.', t)[-1], tables), ' + ') AS target_tables, query_kind AS kind,
			count() AS inserts, round(avg(written_rows)) AS rows_per_insert, round(sum($cpu) / $items, 2) AS cpu_us_per_item
		FROM system.query_log WHERE type = 'QueryFinish' AND query_kind IN ('Insert', 'AsyncInsertFlush')
		GROUP BY ALL ORDER BY cpu_us_per_item DESC`,
		`SELECT table AS merged_table, merge_algorithm AS algorithm, count() AS merges,
			round(sum(rows) / $items, 2) AS rows_per_item, round(sum($cpu) / $items, 2) AS cpu_us_per_item
		FROM system.part_log WHERE database = '$db' AND event_type = 'MergeParts'
		GROUP BY ALL ORDER BY cpu_us_per_item DESC`,
	}
	diskQueries = []string{
		`SELECT table, sum(rows) AS row_count, count() AS parts, any(part_type) AS part_type,
			round(sum(bytes_on_disk) / $items, 2) AS bytes_per_item
		FROM system.parts WHERE database = '$db' AND active GROUP BY table ORDER BY bytes_per_item DESC`,
		// Compact parts do not report per-column sizes.
		`SELECT table, item, round(bytes / $items, 2) AS bytes_per_item FROM (
			SELECT table, name AS item, data_compressed_bytes AS bytes FROM system.columns WHERE database = '$db'
			UNION ALL
			SELECT table, 'index ' || name, data_compressed_bytes FROM system.data_skipping_indices WHERE database = '$db'
		) WHERE bytes_per_item >= 0.02 ORDER BY bytes DESC`,
	}
)

// printBreakdown prints a table for each query.
func (tb *testbed) printBreakdown(ctx context.Context, title string, queries []string) error {
	if _, err := tb.server.Query(ctx, "SYSTEM FLUSH LOGS"); err != nil {
		return err
	}
	replacer := strings.NewReplacer("$db", database, "$items", strconv.Itoa(tb.sentItemCount),
		"$cpu", "ProfileEvents['UserTimeMicroseconds'] + ProfileEvents['SystemTimeMicroseconds']")
	fmt.Printf("\n%s: %s\n", tb.name(), title)
	for _, query := range queries {
		table, err := tb.server.Query(ctx, replacer.Replace(query)+" FORMAT Markdown")
		if err != nil {
			return err
		}
		fmt.Printf("\n%s\n", table)
	}
	return nil
}
