package state

import (
	"context"
	"fmt"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// MarkLoaded records an object as loaded.
func (b *Batch) MarkLoaded(bucket, key, etag string) {
	b.appendStateRow(schema.ReplicatorObjects, b.writer.Table.ID, bucket, key, etag)
}

// buildObjectsFrom returns a table and a WHERE clause for the objects of bucket
// that were loaded into any table with the target's name.
func (w *Writer) buildObjectsFrom(bucket string) string {
	return fmt.Sprintf("%s WHERE target = %s AND bucket = %s", w.Client().QualifyTable(schema.ReplicatorObjects.Name).SQL(), schema.QuoteLiteral(w.Table.Name.String()), schema.QuoteLiteral(bucket))
}

// ReadLoadedETags returns the ETag of each of keys that was loaded into the target,
// by any mapping. The ETag is empty for an object that another program loaded.
func (w *Writer) ReadLoadedETags(ctx context.Context, bucket string, keys []string) (map[string]string, error) {
	etags := make(map[string]string, len(keys))
	if len(keys) == 0 {
		return etags, nil
	}
	type object struct{ key, etag string }
	objects, err := db.QueryRows(ctx, w.Client(), fmt.Sprintf("SELECT key, etag FROM %s AND table_id = '%s' AND key IN (%s)", w.buildObjectsFrom(bucket), w.Table.ID, sqltext.QuoteLiterals(keys)),
		nil, func(o *object) []any { return []any{&o.key, &o.etag} })
	for _, o := range objects {
		etags[o.key] = o.etag
	}
	return etags, err
}

// AdoptExistingObjects marks as loaded the objects that already have rows in the
// target. It does so once for each source and table UUID, and reports whether this
// call did. A recreated table is thus loaded again, and one that was filled by a
// copy or by another program gets no duplicate rows.
func (w *Writer) AdoptExistingObjects(ctx context.Context, bucket, prefix string) (isNewTable bool, err error) {
	if adoptedTableID, err := w.ReadCheckpoint(ctx); err != nil || adoptedTableID == w.Table.ID {
		return false, err
	}
	b := w.Begin()
	defer b.Discard(ctx)
	err = b.InsertState(ctx, w.Client().QualifyTable(schema.ReplicatorObjects.Name), func(stagingName db.TableName) string {
		return fmt.Sprintf(`INSERT INTO %s (target, source, table_id, bucket, key, etag) SELECT %s, key, etag
			FROM (SELECT DISTINCT toString(tupleElement(_meta, 'key')) AS key FROM %s WHERE tupleElement(_meta, 'bucket') = %s AND startsWith(tupleElement(_meta, 'key'), %s)) AS present
			LEFT JOIN (SELECT key, argMax(etag, time) AS etag, countIf(table_id = '%s') AS known FROM %s GROUP BY key) AS earlier USING (key) WHERE known = 0`,
			stagingName.SQL(), sqltext.QuoteLiterals([]string{w.Table.Name.String(), w.source, w.Table.ID, bucket}), w.Table.Name.SQL(),
			schema.QuoteLiteral(bucket), schema.QuoteLiteral(prefix), w.Table.ID, w.buildObjectsFrom(bucket))
	})
	if err != nil {
		return false, err
	}
	b.SetCheckpoint(w.Table.ID)
	return true, b.Commit(ctx)
}
