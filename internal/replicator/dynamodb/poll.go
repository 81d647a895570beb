package dynamodb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/feature/dynamodb/attributevalue"

	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/staging"
	"github.com/typehouse/typehouse/internal/replicator/state"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	// maxScansPerPoll limits the Scans that one poll starts after stream gaps.
	maxScansPerPoll = 3
	// idleCheckpointInterval is how often the position of an idle stream is saved, to advance CaughtUp.
	idleCheckpointInterval = time.Hour
	// failureChunkSize is chosen so that this many items of the maximum size fit in one query.
	failureChunkSize = 200
)

// Poll synchronizes a table with its source.
type Poll struct {
	Source *Source
	Writer *state.Writer
	// RetryFailed also retries the items in the errors table.
	RetryFailed bool
	// OnRescan, if set, is called with the reason for each repeated Scan.
	OnRescan func(reason string)

	description *tableDescription
	layout      *tableLayout
	failures    map[string]state.Failure
	// position includes the pending changes. positionDirty is set while its shard offsets differ from the
	// checkpoint.
	position      position
	pending       *changeSet
	positionDirty bool
	// scannedChanges holds the current Scan chunk until the stream has been read up to the present.
	scannedChanges map[string]change
}

// Run returns once the table has every change made before the call.
func (p *Poll) Run(ctx context.Context) (err error) {
	if p.description, p.layout, err = p.Source.prepare(ctx, p.Writer.Table); err != nil {
		return err
	}
	if p.failures, err = p.Writer.ListFailures(ctx); err != nil {
		return err
	}
	checkpoint, err := p.Writer.ReadCheckpoint(ctx)
	if err != nil {
		return err
	}
	if p.position, err = parsePosition(checkpoint); err != nil {
		return err
	}
	if p.Source.iterators == nil {
		p.Source.iterators = map[shardOffset]string{}
	}
	p.pending = newChangeSet(p.description.keys, p.layout, p.Source.IgnoreUnknownFields)
	for gapCount := 0; ; gapCount++ {
		err = p.catchUp(ctx)
		gap, isGap := errors.AsType[*gapError](err)
		if !isGap || gapCount == maxScansPerPoll {
			break
		}
		if err := p.startScan(ctx, gap); err != nil {
			return err
		}
	}
	if err != nil || !p.RetryFailed {
		return err
	}
	return p.retryFailures(ctx)
}

func (p *Poll) catchUp(ctx context.Context) error {
	savedCaughtUp := p.position.CaughtUp
	switch {
	case p.position.TableID != p.Writer.Table.ID:
		return &gapError{reason: "the ClickHouse table is new"}
	case p.position.Stream != *p.description.table.LatestStreamArn:
		return &gapError{reason: "the stream was replaced"}
	case p.description.serverTime().Sub(savedCaughtUp) > streamRetention:
		return &gapError{reason: "the stream has not been read to its end since " + savedCaughtUp.UTC().Format(time.DateTime)}
	case p.position.Phase == phaseFollowing:
		if err := p.drainStream(ctx); err != nil || !p.positionDirty && p.position.CaughtUp.Sub(savedCaughtUp) < idleCheckpointInterval {
			return err
		}
		return p.commit(ctx)
	}
	for p.position.Phase == phaseScanning {
		if err := p.scanNextChunk(ctx); err != nil {
			return err
		}
	}
	return p.deleteStaleRows(ctx)
}

// startScan begins a new Scan. It discards all earlier stream records, because the Scan reflects their effects.
func (p *Poll) startScan(ctx context.Context, gap *gapError) error {
	if p.OnRescan != nil && p.position.Phase != "" {
		p.OnRescan(gap.reason)
	}
	now := p.description.serverTime()
	shards, err := p.listShards(ctx)
	if err != nil {
		return err
	}
	stream, sequences := *p.description.table.LatestStreamArn, map[string]string{}
	for _, s := range shards {
		if s.parent != "" {
			sequences[s.parent] = shardEnd
		}
		if s.closed {
			sequences[s.id] = shardEnd
		} else if stream == p.position.Stream && s.id != gap.shard && now.Sub(p.position.CaughtUp) <= streamRetention {
			sequences[s.id] = p.position.Shards[s.id]
		}
	}
	version := p.Writer.Begin().Version()
	newerVersions, err := db.QueryColumn[string](ctx, p.Writer.Client(), fmt.Sprintf("SELECT toString(%[1]s) FROM %s WHERE %[1]s >= %[3]d LIMIT 1",
		schema.QuoteIdentifier(p.layout.version.Name), p.layout.table.Name.SQL(), version), nil)
	if err != nil {
		return err
	}
	if len(newerVersions) > 0 {
		if p.Writer.HasCommitConflict(ctx) {
			return staging.ErrBusy
		}
		return fmt.Errorf("table %s has a row of version %s, which the replicator's versions (Unix microseconds) could not replace: truncate the table", p.layout.table.Name, newerVersions[0])
	}
	// If committed now, the pending changes would be mistaken for items that the Scan returned.
	p.pending.takeAll()
	p.position = position{TableID: p.Writer.Table.ID, Stream: stream, Shards: sequences, CaughtUp: now, ScanStart: now, ScanVersion: version, Phase: phaseScanning}
	return p.commit(ctx)
}

// scanNextChunk reads and commits the next chunk of the Scan. It drains the stream before the commit, and omits
// each item that the stream changed. Otherwise an older stream record could overwrite the newer scanned state.
func (p *Poll) scanNextChunk(ctx context.Context) (err error) {
	var startKey item
	if p.position.ScanKey != nil {
		if startKey, err = attributevalue.UnmarshalMapJSON(p.position.ScanKey); err != nil {
			return err
		}
	}
	chunk := newChangeSet(p.description.keys, p.layout, p.Source.IgnoreUnknownFields)
	for hasMore := true; hasMore && !chunk.isFull(); hasMore = len(startKey) > 0 {
		var page []item
		if page, startKey, err = p.Source.scanPage(ctx, startKey); err != nil {
			return err
		}
		for _, attributes := range page {
			if err := chunk.addItem(attributes, false); err != nil {
				return err
			}
		}
	}
	itemCount := len(chunk.byKey)
	p.scannedChanges = chunk.byKey
	defer func() { p.scannedChanges = nil }()
	if err := p.drainStream(ctx); err != nil {
		return err
	}
	for key, c := range p.scannedChanges {
		if _, changed := p.pending.byKey[key]; !changed {
			p.pending.putChange(c)
		}
	}
	p.position.ScannedCount += itemCount
	if len(startKey) == 0 {
		p.position.Phase, p.position.ScanKey = phaseSweeping, nil
	} else if p.position.ScanKey, err = attributevalue.MarshalMapJSON(startKey); err != nil {
		return err
	}
	return p.commit(ctx)
}

// deleteStaleRows deletes the rows and clears the failures that have not been written since the Scan began.
func (p *Poll) deleteStaleRows(ctx context.Context) error {
	b := p.Writer.Begin()
	defer b.Discard(ctx)
	for key, f := range p.failures {
		if f.Version < p.position.ScanVersion {
			b.ClearFailure(key)
			delete(p.failures, key)
		}
	}
	// A failed item still exists in DynamoDB, so its last valid row is retained.
	var retained []change
	err := p.forEachFailure(ctx, true, func(c change) error {
		retained = append(retained, change{Deleted: true, line: c.line})
		return nil
	})
	if err == nil {
		err = bisectFailures(ctx, retained, p.checkParsing)
	}
	if err != nil {
		return err
	}
	where := fmt.Sprintf("%s < %d", schema.QuoteIdentifier(p.layout.version.Name), p.position.ScanVersion)
	if keys := p.buildSelect(retained, true); keys != "" {
		where += fmt.Sprintf(" AND (%s) NOT IN (%s)", db.QuoteColumnNames(p.layout.keys), keys)
	}
	if err := p.insertTombstones(ctx, b, where); err != nil {
		return err
	}
	p.position.Phase = phaseFollowing
	return p.commitStaged(ctx, b, nil)
}

// retryFailures reapplies the changes in the errors table. It does not call DynamoDB, because any later change
// of an item has replaced its failure.
func (p *Poll) retryFailures(ctx context.Context) error {
	err := p.forEachFailure(ctx, false, func(c change) error {
		if p.pending.putChange(c); p.pending.isFull() {
			return p.commit(ctx)
		}
		return nil
	})
	if err != nil || len(p.pending.byKey) == 0 {
		return err
	}
	return p.commit(ctx)
}

func (p *Poll) forEachFailure(ctx context.Context, asDelete bool, visit func(change) error) error {
	for keys := range slices.Chunk(slices.Sorted(maps.Keys(p.failures)), failureChunkSize) {
		failures, err := p.Writer.ReadFailures(ctx, keys)
		if err != nil {
			return err
		}
		for _, f := range failures {
			c, err := p.pending.parseFailure(f.Content, asDelete)
			if err == nil {
				err = visit(c)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
