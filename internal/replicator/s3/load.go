package s3

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/convert"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/sqltext"
	"github.com/typehouse/typehouse/internal/replicator/state"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	// maxGroupObjects and maxGroupBytes limit the objects in one INSERT. url() accepts at most 1,000 addresses.
	maxGroupObjects = 1000
	maxGroupBytes   = 32 << 20
	// maxConsecutiveFailures is the number of transient errors that aborts a poll.
	maxConsecutiveFailures = 5
)

// errRetriesRejected ends the retry phase of a poll. All other objects have been processed by then.
var errRetriesRejected = errors.New("retried objects are still rejected")

func (p *Poll) loadObjects(ctx context.Context, objects []Object) error {
	byEncoding := map[Encoding][]Object{}
	for _, o := range objects {
		e, _ := p.Bucket.DetectEncoding(o.Key)
		byEncoding[e] = append(byEncoding[e], o)
	}
	for e, remaining := range byEncoding {
		for len(remaining) > 0 {
			n, size := 1, remaining[0].Size
			for ; n < min(len(remaining), maxGroupObjects) && size+remaining[n].Size <= maxGroupBytes; n++ {
				size += remaining[n].Size
			}
			p.fieldCache = map[string][]db.Column{}
			if err := p.loadGroup(ctx, e, remaining[:n]); err != nil {
				return err
			}
			remaining = remaining[n:]
		}
	}
	return nil
}

// loadGroup commits group. On failure it splits the group recursively until each failing object is isolated.
func (p *Poll) loadGroup(ctx context.Context, e Encoding, group []Object) error {
	b := p.Writer.Begin()
	defer b.Discard(ctx)
	err := p.stageGroup(ctx, b, e, group)
	if err == nil {
		err = p.Bucket.checkUnchanged(ctx, group)
	}
	if err == nil {
		p.consecutiveFailures = 0
		for _, o := range group {
			b.MarkLoaded(p.Bucket.Bucket, o.Key, o.ETag)
			if _, failed := p.failures[o.Key]; failed {
				b.ClearFailure(o.Key)
			}
		}
		return b.Commit(ctx)
	}
	b.Discard(ctx)
	errorClass := loaderror.Classify(err)
	// A commit by another replicator drops this one's staging tables, which can cause any error.
	if errorClass == loaderror.Server || p.Writer.HasCommitConflict(ctx) {
		return err
	}
	if errorClass == loaderror.Content && e.Format != parquetFormat && !e.integersAsText {
		e.integersAsText = true
		return p.loadGroup(ctx, e, group)
	}
	if len(group) == 1 {
		hasBlankLines, scanErr := p.isCausedByBlankLines(ctx, e, group[0], err)
		if scanErr != nil {
			return p.commitFailure(ctx, group[0], loaderror.Classify(scanErr), scanErr)
		}
		if e.skipBlankLines = hasBlankLines; hasBlankLines {
			return p.loadGroup(ctx, e, group)
		}
		return p.commitFailure(ctx, group[0], errorClass, err)
	}
	for _, subgroup := range splitGroup(group, err) {
		if len(subgroup) > 0 {
			if err := p.loadGroup(ctx, e, subgroup); err != nil {
				return err
			}
		}
	}
	return nil
}

var failedPathPattern = regexp.MustCompile(`(?:in file/uri|remote server) '?(?:https?://[^/]+)?(/[^?\s')]*)`)

// splitGroup isolates the object that loadErr names, and bisects the objects after it, which may not have been
// read. If loadErr names no object, it bisects the whole group.
func splitGroup(group []Object, loadErr error) [][]Object {
	if match := failedPathPattern.FindStringSubmatch(loadErr.Error()); match != nil {
		path, _ := url.PathUnescape(match[1])
		if i := slices.IndexFunc(group, func(o Object) bool { return strings.HasSuffix(path, "/"+o.Key) }); i >= 0 {
			middle := (i + 1 + len(group)) / 2
			return [][]Object{group[:i], group[i : i+1], group[i+1 : middle], group[middle:]}
		}
	}
	return [][]Object{group[:len(group)/2], group[len(group)/2:]}
}

// commitFailure records loadErr for o in the errors table. It returns an error after maxConsecutiveFailures
// transient failures.
func (p *Poll) commitFailure(ctx context.Context, o Object, errorClass loaderror.Class, loadErr error) error {
	failureState := state.Retrying
	if errorClass == loaderror.Content {
		failureState = state.Failed
	}
	if errorClass == loaderror.Network || errorClass == loaderror.Access && p.inRetryPhase && !isArchivedError(loadErr) {
		p.consecutiveFailures++
	}
	b := p.Writer.Begin()
	defer b.Discard(ctx)
	p.recordFailure(b, o, failureState, formatCause(loadErr))
	if err := b.Commit(ctx); err != nil || p.consecutiveFailures < maxConsecutiveFailures {
		return err
	}
	if errorClass == loaderror.Access {
		return errRetriesRejected
	}
	return fmt.Errorf("ClickHouse could not read %d consecutive objects: %w", maxConsecutiveFailures, loadErr)
}

const unknownFieldHint = "add the column, or set ignore_unknown_fields; CSV and TSV need a header as their first line, and CSV with another separator needs delimiter"

const archivedCause = "the object is archived: restore it with `aws s3api restore-object`, or add it to exclude"

func isArchivedError(err error) bool {
	return strings.Contains(err.Error(), "<Code>InvalidObjectState</Code>")
}

func formatCause(err error) string {
	if isArchivedError(err) {
		return archivedCause
	}
	cause := convert.SimplifyError(loaderror.Redact(err))
	if strings.Contains(cause, "Unknown field") {
		// ClickHouse's hint names a setting that the replicator's configuration does not expose.
		cause, _, _ = strings.Cut(cause, " Set the 'input_format_skip_unknown_fields'")
		return cause + " (" + unknownFieldHint + ")"
	}
	return cause
}

func (p *Poll) stageGroup(ctx context.Context, b *state.Batch, e Encoding, group []Object) error {
	columns := p.Writer.Table.InsertableColumns(metaColumn)
	input, err := p.validateGroup(ctx, e, group, columns)
	if err != nil {
		return err
	}
	urlPattern, paths, err := p.Bucket.BuildURLPattern(ctx, group)
	if err != nil {
		return err
	}
	keyExpr := schema.QuoteLiteral(group[0].Key)
	if len(group) > 1 {
		keyExpr = fmt.Sprintf("transform(_path, [%s], [%s], '')", sqltext.QuoteLiterals(paths), sqltext.QuoteLiterals(collectKeys(group)))
		keyExpr = fmt.Sprintf("if(throwIf((%s AS _meta_key) = '', 'the _path of a row matches no object key'), '', _meta_key)", keyExpr)
	}
	readPlan, settings := convert.NewPlan(columns, input), p.buildSettings(group)
	settings["input_format_csv_allow_variable_number_of_columns"] = e.skipBlankLines
	return b.Insert(ctx, db.QuoteColumnNames(columns)+", "+metaColumn, fmt.Sprintf("SELECT %s, (%s, %s) FROM url(%s, '%s', %s, '%s') WHERE %s",
		readPlan.SelectList, schema.QuoteLiteral(p.Bucket.Bucket), keyExpr, urlPattern, e.Format, readPlan.Structure, e.Compression, readPlan.Filter), settings)
}

func (p *Poll) buildSettings(group []Object) db.Settings {
	settings := p.Bucket.Settings()
	if len(group) > 1 {
		// Small objects are bound by network latency, so read several concurrently and do not split them.
		settings["max_threads"] = 8
		settings["max_download_threads"] = 1
		settings["input_format_parallel_parsing"] = 0
		settings["max_read_buffer_size"] = 64 << 10
	}
	return settings
}
