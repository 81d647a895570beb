package deletion

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/schema"
	"github.com/typehouse/typehouse/internal/schema/migrate"
)

// CountUnflushedBuffers returns the number of collectors' buffers of meta values that were last
// stored before since. Such a buffer can store a value after its deletion. Lost buffers are not counted.
func CountUnflushedBuffers(ctx context.Context, conn driver.Conn, snapshot *migrate.Snapshot, s Selector, since time.Time) (totalCount uint64, err error) {
	for _, m := range schema.SignalMetas {
		if !snapshot.Objects[m.Table.Name].IsOwned {
			continue
		}
		from := fmt.Sprintf("%s WHERE %s AND %s", snapshot.Layout.QualifiedName(m.Table.Name), s.buildTenantCondition(), s.buildOverlapCondition("day", dayDuration))
		var bufferCount uint64
		err := conn.QueryRow(ctx, fmt.Sprintf(`SELECT count() FROM (SELECT name FROM %s AND entry IN (%s, %s) AND name GLOBAL NOT IN (SELECT name FROM (%s))
GROUP BY name HAVING countIf(entry = %[3]s) = 0 AND max(renewed_at) < %[5]s)`,
			from, schema.BufferOpenedEntry.SQL(), schema.BufferClosedEntry.SQL(), schema.BuildLostBuffersQuery(from), formatTimestamp(since))).Scan(&bufferCount)
		if err != nil {
			return 0, err
		}
		totalCount += bufferCount
	}
	return totalCount, nil
}

// InvalidateCaches changes the comments of the tables whose rows running collectors cache,
// which makes them clear those caches. Call it after all steps.
func InvalidateCaches(ctx context.Context, conn driver.Conn, snapshot *migrate.Snapshot) error {
	l := snapshot.Layout
	for _, t := range []*schema.Table{schema.Series, schema.SpanMeta.Table, schema.LogMeta.Table} {
		// A collector reads the comment of the table that it inserts into.
		if !snapshot.Objects[t.Name].IsOwned {
			continue
		}
		err := conn.Exec(ctx, fmt.Sprintf("ALTER TABLE %s%s MODIFY COMMENT '%s:deletion-%d'", l.QualifiedName(t.Name), l.OnCluster(), schema.OwnershipComment, time.Now().UnixNano()))
		if err != nil {
			return fmt.Errorf("invalidate the collectors' caches of %s: %w", t.Name, err)
		}
	}
	return nil
}
