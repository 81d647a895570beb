package writer

import (
	"encoding/json"
	"maps"
	"slices"
	"time"
)

// A checkpoint is a JSON array of blockState. The latest state of each block counts.

// Journal stores checkpoints with their batch.
type Journal interface {
	AppendCheckpoint(checkpoint []byte, sync bool) error
}

// decodeCheckpoints skips a checkpoint that does not parse, like a corrupt record.
func decodeCheckpoints(checkpoints [][]byte) map[blockKey]blockState {
	latest := map[blockKey]blockState{}
	for _, checkpoint := range checkpoints {
		var states []blockState
		if json.Unmarshal(checkpoint, &states) == nil {
			for _, state := range states {
				latest[state.blockKey] = state
			}
		}
	}
	return latest
}

// saveAttempt records, before an INSERT, that its outcome is unknown.
//
// For a whole block the record is optional, so that a full disk still drains: a
// replay would send the same rows under the same token anyway. For a smaller range
// it is required, because the server would drop a larger replay as a duplicate.
func (d *Delivery) saveAttempt(p *pendingBlock, address string) error {
	// A retry keeps the earlier time, so that it appends no further checkpoint.
	startedAt := p.saved.AmbiguousSince
	if !p.saved.isAmbiguous() || p.saved.Start != p.Start {
		startedAt = time.Now()
	}
	state := p.withAmbiguousAttempt(address, startedAt)
	if !p.isCheckpointed || state == p.saved {
		return nil
	}
	isRequired := p.Start > 0 || p.End != unbounded
	d.unsaved[p.blockKey] = state
	err := d.appendCheckpoint(isRequired)
	if err != nil && isRequired {
		return blockError{err}
	}
	p.saved = state
	return nil
}

// noteProgress adds p's state to the next checkpoint.
func (d *Delivery) noteProgress(p *pendingBlock) {
	if p.isCheckpointed {
		d.unsaved[p.blockKey], p.saved = p.blockState, blockState{}
	}
}

// flushProgress is optional: without it, a resumed delivery repeats an INSERT under its token.
func (d *Delivery) flushProgress() {
	if len(d.unsaved) > 0 && len(d.items) > 0 {
		_ = d.appendCheckpoint(false)
	}
}

func (d *Delivery) appendCheckpoint(sync bool) error {
	checkpoint, err := json.Marshal(slices.Collect(maps.Values(d.unsaved)))
	if err != nil {
		return err
	}
	clear(d.unsaved)
	return d.journal.AppendCheckpoint(checkpoint, sync)
}
