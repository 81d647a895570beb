package state

import (
	"context"
	"fmt"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/schema"
)

// The values of Failure.State.
const (
	// Failed input is loaded again when its content changes, or by `typehouse table retry`.
	Failed = "failed"
	// Retrying input is loaded again at each poll.
	Retrying = "retrying"
	// Overwritten input changed after it was loaded.
	Overwritten = "overwritten"
)

// Failure is an object or an item in the errors table.
type Failure struct {
	Key, State, Cause string
	// Content is the ETag of an object, or the encoded change of an item.
	Content string
	// Version is the version of the batch that recorded the failure.
	Version uint64
}

// RecordFailure replaces any earlier failure with the same key.
func (b *Batch) RecordFailure(f Failure) {
	b.failures = append(b.failures, f)
	b.appendStateRow(schema.ReplicatorErrors, f.Key, f.State, f.Cause, f.Content, fmt.Sprint(b.Version()), "0")
}

// ClearFailure deletes key from the errors table.
func (b *Batch) ClearFailure(key string) {
	b.appendStateRow(schema.ReplicatorErrors, key, "", "", "", fmt.Sprint(b.Version()), "1")
}

// ListFailures returns the source's failures by key. Content is empty if it is too long to be an ETag.
func (w *Writer) ListFailures(ctx context.Context) (map[string]Failure, error) {
	failures, err := queryFailures(ctx, w.Client(), w.Table.Name, w.source, "if(length(content) > 256, '', content)", "")
	byKey := make(map[string]Failure, len(failures))
	for _, f := range failures {
		byKey[f.Key] = f
	}
	return byKey, err
}

// ReadFailures returns the failures of keys, with their complete Content.
func (w *Writer) ReadFailures(ctx context.Context, keys []string) ([]Failure, error) {
	return queryFailures(ctx, w.Client(), w.Table.Name, w.source, "content", "AND key IN ("+sqltext.QuoteLiterals(keys)+")")
}

// queryFailures selects contentExpr as Content, and appends suffix to the WHERE clause.
func queryFailures(ctx context.Context, client *db.Client, target db.TableName, source, contentExpr, suffix string) ([]Failure, error) {
	return db.QueryRows(ctx, client, fmt.Sprintf("SELECT key, state, cause, %s, version FROM %s FINAL WHERE %s %s",
		contentExpr, client.QualifyTable(schema.ReplicatorErrors.Name).SQL(), buildMappingPredicate(target, source), suffix),
		nil, func(f *Failure) []any { return []any{&f.Key, &f.State, &f.Cause, &f.Content, &f.Version} })
}
