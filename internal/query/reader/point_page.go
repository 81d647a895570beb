package reader

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
)

const pointKeyColumns = seriesKeyColumns + ", timestamp"

// pointKey is the sorting key of a point. It is not unique.
type pointKey struct {
	seriesKey
	unixNano int64
}

// readPointPage reads a page of t, one of schema.PointTables. Every MergeTree part has points
// of the first series, so one query reads only the keys of the page, and a second reads
// complete rows from only the parts that contain those keys.
func (r *Reader) readPointPage(ctx context.Context, t *schema.Table, tenants []string, w *whereClause, page Page) (rows []encodedRow, err error) {
	precedingCount := min(page.Offset, 1) // the key before the page is read too, if there is one
	sql := fmt.Sprintf("SELECT %s, toUnixTimestamp64Nano(timestamp) FROM %s %s ORDER BY %s %s",
		seriesKeyColumns, r.qualifiedName(t), w, pointKeyColumns, Page{page.Offset - precedingCount, page.Limit + precedingCount}.buildLimitClause())
	keys, err := collectRows(ctx, r, sql, w, func(k *pointKey) []any { return []any{&k.tenant, &k.metricName, &k.seriesID, &k.unixNano} })
	if err != nil || len(keys) <= precedingCount {
		return nil, err
	}
	appendRow := func(row *encodedRow) error {
		rows = append(rows, *row)
		return nil
	}
	// A key identifies the start of the page only if the preceding point has a different key.
	if precedingCount == 0 || keys[0] != keys[1] {
		keys = keys[precedingCount:]
		err := r.selectPage(ctx, t, buildKeyRangeWhere(keys, tenants, w), pointKeyColumns, Page{Limit: len(keys)}, appendRow)
		if err != nil || len(rows) == len(keys) {
			return rows, err
		}
		rows = nil // points expired between the two queries
	}
	err = r.selectPage(ctx, t, w, pointKeyColumns, page, appendRow)
	return rows, err
}

// buildKeyRangeWhere returns conditions that select a subset of the points of w whose
// first rows, in sorting key order, are the points with the given keys.
func buildKeyRangeWhere(keys []pointKey, tenants []string, w *whereClause) *whereClause {
	var ids []uint64
	first := keys[0]
	minTime, maxTime, minName, maxName := first.unixNano, first.unixNano, first.metricName, first.metricName
	for _, k := range keys {
		ids = append(ids, k.seriesID)
		minTime, maxTime = min(minTime, k.unixNano), max(maxTime, k.unixNano)
		minName, maxName = min(minName, k.metricName), max(maxName, k.metricName)
	}
	if ids = slices.Compact(ids); len(ids) <= maxIDsPerQuery {
		w = newWhereClause(tenants) // the ids imply the series conditions of w
		w.addCondition("series_id IN %s", bindIntArray(w, "UInt64", ids))
	} else {
		w = w.clone()
	}
	w.addCondition("metric_name BETWEEN %s AND %s", w.bindString(minName), w.bindString(maxName))
	w.addCondition("timestamp BETWEEN %s AND %s", w.bindTime(time.Unix(0, minTime)), w.bindTime(time.Unix(0, maxTime)))
	w.addCondition("(%s) >= (%s, %s, %s, %s)", pointKeyColumns, w.bindString(first.tenant), w.bindString(first.metricName),
		w.bindParam("UInt64", strconv.FormatUint(first.seriesID, 10)), w.bindTime(time.Unix(0, first.unixNano)))
	return w
}
