package writer

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// minOversizedRow is the size below which a memory limit that rejects a single
// row is treated as a misconfiguration. The row is then retried, not dropped.
const minOversizedRow = 1 << 20

// isolateRejectedRows handles a failed INSERT of rows, the current range of p. It
// drops the rows at fault or narrows the range, or else returns an error.
func (s session) isolateRejectedRows(ctx context.Context, p *pendingBlock, rows batch.Block, rejection error, complete completionFunc) error {
	cause := FindCause(rejection)
	// Series inserts are idempotent, so it does not matter what an earlier attempt stored.
	isSeries := rows.Table == schema.Series
	isDistributed := s.Layout.Cluster != "" && !isSeries
	switch {
	case !cause.isRejection(), isViewError(rejection) && !isSeries:
		return rejection
	case len(rows.Rows) == 1 && cause == Size && rows.ExpandedBytes() < minOversizedRow:
		return rejection
	case len(rows.Rows) == 1:
		complete(rows, rejection)
		if p.isAmbiguous() && !isSeries && p.Shard != allShards {
			// The next row takes over the token, and so finds out whether it is stored.
			p.removeRows(rows)
			p.resize(1)
		} else {
			p.advance()
		}
		s.delivery.noteProgress(p)
		return nil
	case isDistributed && p.Shard == 0:
		p.needsShardSplit = true
		return nil
	}
	if removed, err := s.removeConstraintViolations(ctx, p, rows, rejection, complete); removed || err != nil {
		return err
	}
	// A Distributed table does not report duplicates, and this shard may have stored the
	// range in an earlier attempt. A memory limit can be transient, so retry before splitting.
	if isDistributed && cause == Size && (p.isAmbiguous() || p.Start == 0 && p.End == unbounded) {
		if p.sizeRejections++; p.sizeRejections < maxAmbiguousAttempts {
			return rejection
		}
		s.Observer.ItemsResent(len(rows.Rows), "a memory limit required splitting a block that a shard may have stored")
	}
	if p.Shard == allShards && cause == Content && p.Start == 0 && p.End == unbounded {
		s.Observer.ItemsResent(len(rows.Rows), "a shard rejected a block, and dividing it by shard requires SELECT on system.clusters")
	}
	p.resize(len(rows.Rows) / 2)
	s.delivery.noteProgress(p)
	return nil
}

// splitByShard returns each shard's rows of p, all under p's token. A shard that
// stored its rows while another shard rejected the block then deduplicates them.
func (s session) splitByShard(ctx context.Context, p *pendingBlock) ([]*pendingBlock, error) {
	if len(p.rows.Rows) == 0 {
		return nil, nil
	}
	if s.delivery.hasRestoredShard(p, func(shard uint32) bool { return shard == allShards }) {
		return s.groupByShard(p, slices.Repeat([]uint32{allShards}, len(p.rows.Rows))), nil
	}
	shards, err := s.queryEachRow(ctx, fmt.Sprintf(`WITH (
		SELECT arrayFlatten(groupArray(arrayWithConstant(shard_weight, shard_num)))
		FROM (SELECT DISTINCT shard_num, shard_weight FROM system.clusters WHERE cluster = %s ORDER BY shard_num)
	) AS slots SELECT slots[%s %% length(slots) + 1] FROM %s`, s.Layout.ClusterNameExpr(), p.rows.Table.ShardBy, externalTable), p.rows)
	if FindCause(err) == Access && !s.delivery.hasRestoredShard(p, isSingleShard) {
		return s.groupByShard(p, slices.Repeat([]uint32{allShards}, len(p.rows.Rows))), nil
	}
	if err != nil {
		return nil, fmt.Errorf("find the shard of each row: %w", err)
	}
	return s.groupByShard(p, shards), nil
}

// allShards is the Shard of a block whose rows' shards are unknown, because the user may not read
// system.clusters. Bisecting such a block can duplicate rows on a shard that has accepted it.
const allShards = math.MaxUint32

func isSingleShard(shard uint32) bool { return shard != 0 && shard != allShards }

// hasRestoredShard reports whether a checkpoint has a state of p's block whose Shard matches.
// The tokens of that state are valid only for the same division of the rows.
func (d *Delivery) hasRestoredShard(p *pendingBlock, matches func(shard uint32) bool) bool {
	for key := range d.restored {
		if key.Block == p.Block && matches(key.Shard) {
			return true
		}
	}
	return false
}

// groupByShard returns a block for each distinct value of shards, which has one for each row of p.
func (s session) groupByShard(p *pendingBlock, shards []uint32) []*pendingBlock {
	rowsByShard := map[uint32][]batch.Row{}
	for i, shard := range shards {
		rowsByShard[shard] = append(rowsByShard[shard], p.rows.Rows[i])
	}
	var blocks []*pendingBlock
	for _, shard := range slices.Sorted(maps.Keys(rowsByShard)) {
		block := *p
		block.rows, block.Shard, block.needsShardSplit = p.rows.With(rowsByShard[shard]), shard, false
		if state, ok := s.delivery.restored[block.blockKey]; ok {
			block.restore(state)
		}
		blocks = append(blocks, &block)
	}
	return blocks
}
