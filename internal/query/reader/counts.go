package reader

import (
	"context"
	"fmt"
	"time"

	"github.com/typehouse/typehouse/internal/schema"
)

// CountOptions specifies how rows are counted over time.
type CountOptions struct {
	// Step is the width of a bucket. Buckets are aligned to the Unix epoch.
	Step time.Duration
	// GroupBy is nil if only the total is counted.
	GroupBy Grouping
	// MaxGroups is the number of largest groups that are returned.
	MaxGroups int
}

// Counts has the number of matching rows in each bucket. Every slice of counts is parallel to BucketStarts.
type Counts struct {
	BucketStarts []time.Time
	// Total includes the rows of omitted groups.
	Total []uint64
	// Groups is sorted by row count, descending, and then by value.
	Groups           []GroupCounts
	HasOmittedGroups bool
}

// GroupCounts has the counts of the rows that share a value.
type GroupCounts struct {
	// Value is nil for the rows without the attribute.
	Value  *string
	Counts []uint64
}

// MaxCountTime is the maximum end of a time range whose rows can be counted by bucket.
var MaxCountTime = maxTimestamp

// CountBuckets returns the number of buckets that overlap r, which must be between the Unix epoch and MaxCountTime.
func (r TimeRange) CountBuckets(step time.Duration) int64 {
	if !r.From.Before(r.To) {
		return 0
	}
	return (r.To.UnixNano()-1)/int64(step) - r.From.UnixNano()/int64(step) + 1
}

// CountSpans counts the matching spans by start time. The caller must limit q.CountBuckets.
func (r *Reader) CountSpans(ctx context.Context, q SpanQuery, options CountOptions) (Counts, error) {
	return r.countByBucket(ctx, schema.Spans, q.buildWhere(), q.TimeRange, options)
}

// CountLogs counts the matching log records. The caller must limit q.CountBuckets.
func (r *Reader) CountLogs(ctx context.Context, q LogQuery, options CountOptions) (Counts, error) {
	return r.countByBucket(ctx, schema.Logs, q.buildWhere(), q.TimeRange, options)
}

// countByBucket selects the groups before it counts by bucket, so that the server
// holds no counter per bucket for the omitted groups, whose number is unbounded.
func (r *Reader) countByBucket(ctx context.Context, t *schema.Table, w *whereClause, timeRange TimeRange, options CountOptions) (Counts, error) {
	step, bucketCount := int64(options.Step), timeRange.CountBuckets(options.Step)
	firstBucket := timeRange.From.UnixNano() / step
	counts := Counts{Total: make([]uint64, bucketCount)}
	for i := range bucketCount {
		counts.BucketStarts = append(counts.BucketStarts, time.Unix(0, (firstBucket+i)*step))
	}
	groupNumberExpr := "0"
	if options.GroupBy != nil {
		valueExpr := options.GroupBy(w)
		groups, err := r.selectLargestGroups(ctx, t, w, valueExpr, options.MaxGroups+1)
		if err != nil || len(groups) == 0 {
			return counts, err
		}
		counts.HasOmittedGroups = len(groups) > options.MaxGroups
		var hashes []uint64
		for _, group := range groups[:min(len(groups), options.MaxGroups)] {
			hashes = append(hashes, group.hash)
			counts.Groups = append(counts.Groups, GroupCounts{Counts: make([]uint64, bucketCount)})
			if group.hasValue {
				counts.Groups[len(hashes)-1].Value = &group.value
			}
		}
		groupNumberExpr = fmt.Sprintf("indexOf(%s, %s)", bindIntArray(w, "UInt64", hashes), buildGroupHashExpr(valueExpr))
	}

	type cell struct {
		// groupNumber is an index of counts.Groups plus 1, or 0 for the other rows.
		groupNumber, bucketIndex, rowCount uint64
	}
	sql := fmt.Sprintf(`SELECT toUInt64(%s) AS group_number, toUInt64(intDiv(toUnixTimestamp64Nano(timestamp), %s) - %s) AS bucket_index, count()
FROM %s %s GROUP BY group_number, bucket_index`, groupNumberExpr, w.bindInt(step), w.bindInt(firstBucket), r.qualifiedName(t), w)
	cells, err := collectRows(ctx, r, sql, w, func(c *cell) []any { return []any{&c.groupNumber, &c.bucketIndex, &c.rowCount} })
	if err != nil {
		return counts, err
	}
	for _, c := range cells {
		counts.Total[c.bucketIndex] += c.rowCount
		if c.groupNumber > 0 {
			counts.Groups[c.groupNumber-1].Counts[c.bucketIndex] = c.rowCount
		}
	}
	return counts, nil
}

type groupValue struct {
	hasValue bool
	value    string
	hash     uint64
}

// buildGroupHashExpr identifies a group in a query, because the values themselves can exceed max_query_size.
func buildGroupHashExpr(valueExpr string) string { return "ifNull(sipHash64(" + valueExpr + "), 0)" }

func (r *Reader) selectLargestGroups(ctx context.Context, t *schema.Table, w *whereClause, valueExpr string, limit int) ([]groupValue, error) {
	sql := fmt.Sprintf(`SELECT toBool(isNotNull(group_value)), ifNull(group_value, ''), %s
FROM (SELECT %s AS group_value, count() AS row_count FROM %s %s GROUP BY group_value)
ORDER BY row_count DESC, group_value LIMIT %d`, buildGroupHashExpr("group_value"), valueExpr, r.qualifiedName(t), w, limit)
	return collectRows(ctx, r, sql, w, func(g *groupValue) []any { return []any{&g.hasValue, &g.value, &g.hash} })
}
