package writer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// ErrYielded is returned by Write when it stops so that another batch can run.
var ErrYielded = errors.New("the batch yielded to other batches")

// A Write may yield after this many inserts or bytes, which ordinary batches do not reach.
const (
	yieldInsertCount = 16
	yieldByteCount   = batch.MaxExpandedBytes / 2
)

// Job is a batch to store.
type Job struct {
	// ID is unique and stable across restarts. Every deduplication token starts with it.
	ID       string
	Requests batch.Batch
	// Checkpoints are those that earlier deliveries of the batch appended to Journal.
	Checkpoints [][]byte
	Journal     Journal
	// ShouldYield reports whether other batches are waiting.
	ShouldYield func() bool
}

// Delivery is the state of a batch between calls of Write. It is for one goroutine.
type Delivery struct {
	requests    batch.Batch
	journal     Journal
	shouldYield func() bool
	// restored has the states of the Job's checkpoints, and unsaved those of the next one.
	restored, unsaved map[blockKey]blockState

	items  []*pendingBlock
	series seriesPlan
	// hasProgress is set once any item is finished.
	hasProgress bool
	// ambiguousAttempts counts the consecutive failures on the address of an ambiguous block.
	ambiguousAttempts int
	// insertCount and byteCount measure the items sent since the latest yield check.
	insertCount, byteCount int
}

// NewDelivery plans the blocks of job that its checkpoints do not show as finished.
func NewDelivery(job Job) *Delivery {
	d := &Delivery{
		requests: job.Requests, journal: job.Journal, shouldYield: job.ShouldYield,
		restored: decodeCheckpoints(job.Checkpoints), unsaved: map[blockKey]blockState{},
	}
	isSplitByShard := map[string]bool{}
	for key := range d.restored {
		isSplitByShard[key.Block] = isSplitByShard[key.Block] || key.Shard != 0
	}
	for _, block := range sortByPriority(job.Requests.ItemBlocks(), time.Now()) {
		id := block.ID()
		p := &pendingBlock{rows: block, Block: id, End: unbounded, tokenPrefix: job.ID + "/" + id, isCheckpointed: true, needsShardSplit: isSplitByShard[id]}
		if state, ok := d.restored[p.blockKey]; ok {
			p.restore(state)
			d.hasProgress = d.hasProgress || state.Done || state.Start > 0 || p.needsShardSplit
		}
		if !p.Done {
			d.items = append(d.items, p)
		}
	}
	return d
}

// sortByPriority puts current data first, and then large blocks, so that thousands of tiny partitions delay neither.
func sortByPriority(blocks []batch.Block, now time.Time) []batch.Block {
	today := int(now.Unix() / (24 * 60 * 60))
	rankDay := func(b batch.Block) int { return min(max(b.Day()-today, today-b.Day()), 2) }
	slices.SortStableFunc(blocks, func(a, b batch.Block) int {
		return cmp.Or(cmp.Compare(rankDay(a), rankDay(b)), cmp.Compare(len(b.Rows), len(a.Rows)))
	})
	return blocks
}

// RemainingItems counts the items that are neither confirmed nor rejected.
func (d *Delivery) RemainingItems() int { return countRows(d.items) }

// MayBePartiallyWritten reports whether any item may have been stored.
func (d *Delivery) MayBePartiallyWritten() bool {
	return d.hasProgress || slices.ContainsFunc(d.items, (*pendingBlock).isAmbiguous)
}

// findAmbiguousAddress returns the address that may have stored a pending block, if any.
func (d *Delivery) findAmbiguousAddress() string {
	for _, blocks := range slices.AppendSeq([][]*pendingBlock{d.items}, maps.Values(d.series.pending)) {
		if index := slices.IndexFunc(blocks, (*pendingBlock).isAmbiguous); index >= 0 {
			return blocks[index].Address
		}
	}
	return ""
}

func countRows(blocks []*pendingBlock) (count int) {
	for _, p := range blocks {
		count += len(p.rows.Rows)
	}
	return count
}

// deliver sends the pending blocks to h. It skips the blocks of a table that fails
// with a blockError, and stops at any other error.
func (w *Writer) deliver(ctx context.Context, h *host, tables *tableStatus, d *Delivery) error {
	s := session{Writer: w, host: h, tables: tables, delivery: d}
	var (
		skippedTables []*schema.Table
		blockErr      error
	)
	for index := 0; index < len(d.items); {
		p := d.items[index]
		table := p.rows.Table
		if slices.Contains(skippedTables, table) {
			index++
			continue
		}
		if d.isYieldDue() {
			return ErrYielded
		}
		replacement, err := s.sendItems(ctx, p)
		switch {
		case err == nil:
			d.items = slices.Replace(d.items, index, index+1, replacement...)
		case IsBlockError(err):
			skippedTables, blockErr = append(skippedTables, table), cmp.Or(blockErr, err)
		default:
			return err
		}
	}
	s.trackCachedSeries(ctx)
	return blockErr
}

func (d *Delivery) isYieldDue() bool {
	// A single block of the maximum size is not a reason to yield.
	if d.insertCount < yieldInsertCount && (d.insertCount < 2 || d.byteCount < yieldByteCount) {
		return false
	}
	d.insertCount, d.byteCount = 0, 0
	return d.shouldYield()
}

// session is one pass over a delivery on one host.
type session struct {
	*Writer
	host     *host
	tables   *tableStatus
	delivery *Delivery
}

// sendItems makes one step on a block of items. It first stores the series of a block of points.
func (s session) sendItems(ctx context.Context, p *pendingBlock) ([]*pendingBlock, error) {
	table := p.rows.Table
	isPointTable := slices.Contains(schema.PointTables, table)
	if err := s.tables.errs[table]; err != nil {
		return nil, blockError{err}
	}
	if isPointTable {
		if err := s.sendSeriesOf(ctx, p); err != nil {
			return nil, err
		}
	}
	replacement, err := s.step(ctx, p, func(rows batch.Block, rejection error) {
		s.delivery.hasProgress, s.delivery.ambiguousAttempts = true, 0
		if rejection != nil {
			s.Observer.ItemsRejected(len(rows.Rows), rows.Describe(&rows.Rows[0]), rejection)
		}
	})
	// Metrics have four tables of items, so a grant or a column can be missing on one alone.
	if cause := FindCause(err); err != nil && (isViewError(err) || isPointTable && (cause == Schema || cause == Access)) {
		return nil, blockError{err}
	}
	return replacement, err
}

// completionFunc receives rows that are finished: stored, or rejected if rejection is not nil.
type completionFunc func(rows batch.Block, rejection error)

// step tries the current range of p once, and returns the blocks that replace p.
// After an error, p must be retried.
func (s session) step(ctx context.Context, p *pendingBlock, complete completionFunc) (replacement []*pendingBlock, err error) {
	replacement = []*pendingBlock{p}
	switch rows := p.currentRange(); {
	case p.needsShardSplit:
		replacement, err = s.splitByShard(ctx, p)
	case len(p.rows.Rows) == 0:
		p.Done, p.ambiguity = true, ambiguity{}
		s.delivery.noteProgress(p)
		return nil, nil
	case len(rows.Rows) == 0:
		p.advance()
	default:
		var deduplication chclient.Deduplication
		if deduplication, err = s.insert(ctx, p, rows); err == nil {
			replacement, err = s.confirm(ctx, p, deduplication, complete)
		} else {
			err = s.isolateRejectedRows(ctx, p, rows, err, complete)
		}
	}
	if err != nil {
		if FindCause(err) == Schema {
			s.host.invalidateSchema(s.tables)
		}
		s.handleShardError(err)
		return nil, fmt.Errorf("insert into %s: %w", p.rows.Table.Name, err)
	}
	return replacement, nil
}

// invalidateSchema also resets the series cache, because the tables may have been dropped.
func (h *host) invalidateSchema(tables *tableStatus) {
	if h.tables.CompareAndSwap(tables, nil) {
		h.series.reset()
	}
}
