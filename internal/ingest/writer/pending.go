package writer

import (
	"crypto/rand"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/typehouse/typehouse/internal/ingest/batch"
)

// unbounded is the End of a range that covers all remaining rows.
const unbounded = math.MaxUint32

// blockState is the progress of one block. Its JSON form is stored in checkpoints.
//
// A block is sent as consecutive ranges of row indexes: normally one, and several
// if the server rejects it. A range's token depends only on its Start, so a range
// can shrink without a new token, and no row is sent under a second token before
// the server has confirmed the first.
type blockState struct {
	blockKey
	// Rows below Start are finished. The next INSERT has the rows below End.
	Start uint32 `json:"start"`
	End   uint32 `json:"end"`
	Done  bool   `json:"done,omitzero"`
	ambiguity
}

type blockKey struct {
	Block string `json:"block"`
	// Shard is set once a block of a Distributed table has been split by shard.
	Shard uint32 `json:"shard,omitzero"`
}

// ambiguity describes the attempts under the current token whose outcome is unknown.
type ambiguity struct {
	// AmbiguousEnd is the smallest End of those attempts, or 0 if there were none. End never exceeds it.
	AmbiguousEnd uint32 `json:"ambiguous_end,omitzero"`
	// HasLargerAttempt is set if one of them had a greater End.
	HasLargerAttempt bool      `json:"larger_attempt,omitzero"`
	AmbiguousSince   time.Time `json:"ambiguous_since,omitzero"`
	Address          string    `json:"address,omitzero"`
	// ShardFailed is set if one of them may have ended with a shard's crash.
	ShardFailed bool `json:"shard_failed,omitzero"`
}

func (a ambiguity) isAmbiguous() bool { return a.AmbiguousEnd > 0 }

// withAmbiguousAttempt returns the state after an attempt with an unknown outcome.
func (s blockState) withAmbiguousAttempt(address string, startedAt time.Time) blockState {
	if !s.isAmbiguous() {
		s.AmbiguousSince = startedAt
	}
	s.HasLargerAttempt = s.HasLargerAttempt || s.AmbiguousEnd > s.End
	s.AmbiguousEnd, s.Address = s.End, address
	return s
}

// pendingBlock is the unfinished rows of a block, and their progress.
type pendingBlock struct {
	rows batch.Block
	blockState
	tokenPrefix string
	// isCheckpointed is false for series and for resent rows, whose tokens are random.
	isCheckpointed bool
	// saved is the state that the latest checkpoint before an INSERT recorded.
	saved blockState

	// needsShardSplit is set if the checkpoints have a state for each shard.
	needsShardSplit bool
	// skipsRollup is set if the rollup already has these points.
	skipsRollup bool
	// skipsConstraintCheck is set once evaluating a constraint has failed.
	skipsConstraintCheck bool
	sizeRejections       int
}

// newUncheckpointedBlock returns a block under a random token.
func newUncheckpointedBlock(rows batch.Block) *pendingBlock {
	return &pendingBlock{rows: rows, End: unbounded, tokenPrefix: rand.Text()}
}

// token returns the insert_deduplication_token of the current range.
func (p *pendingBlock) token() string {
	return p.tokenPrefix + "/" + strconv.FormatUint(uint64(p.Start), 10)
}

func (p *pendingBlock) splitAt(index uint32) (below, rest batch.Block) {
	if index == unbounded {
		return p.rows, p.rows.With(nil)
	}
	return p.rows.Partition(func(_ int, row *batch.Row) bool { return row.Index < index })
}

// currentRange returns the rows of the next INSERT.
func (p *pendingBlock) currentRange() batch.Block {
	rows, _ := p.splitAt(p.End)
	return rows
}

// resize sets End so that the current range has at most rowCount rows.
func (p *pendingBlock) resize(rowCount int) {
	p.End = unbounded
	if rowCount < len(p.rows.Rows) {
		p.End = p.rows.SortedIndexes()[rowCount]
	}
	if p.isAmbiguous() {
		p.End = min(p.End, p.AmbiguousEnd)
	}
}

// advance finishes the current range, and starts one of twice its size under a new token.
func (p *pendingBlock) advance() {
	finished, rest := p.splitAt(p.End)
	p.rows, p.Start, p.ambiguity = rest, p.End, ambiguity{}
	p.resize(max(1, 2*len(finished.Rows)))
}

// removeRows removes rows from the block and keeps its token.
func (p *pendingBlock) removeRows(rows batch.Block) {
	indexes := rows.SortedIndexes()
	_, p.rows = p.rows.Partition(func(_ int, row *batch.Row) bool {
		_, found := slices.BinarySearch(indexes, row.Index)
		return found
	})
}

// restore resumes from a checkpoint.
func (p *pendingBlock) restore(state blockState) {
	p.blockState, p.saved = state, state
	if state.Done {
		p.rows = p.rows.With(nil)
	} else if state.Start > 0 {
		_, p.rows = p.splitAt(state.Start)
	}
}
