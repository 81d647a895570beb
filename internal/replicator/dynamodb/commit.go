package dynamodb

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/typehouse/typehouse/internal/replicator/convert"
	"github.com/typehouse/typehouse/internal/replicator/db"
	"github.com/typehouse/typehouse/internal/replicator/loaderror"
	"github.com/typehouse/typehouse/internal/replicator/state"
	"github.com/typehouse/typehouse/internal/schema"
)

// commit applies the valid pending changes, records the invalid ones as failures, and saves the position.
func (p *Poll) commit(ctx context.Context) error {
	batchChanges := p.pending.takeAll()
	for _, c := range batchChanges {
		delete(p.scannedChanges, c.key)
	}
	// Parsing detects most invalid items, and is much faster than staging.
	validators := []func(context.Context, []change) error{p.checkParsing, p.checkStaging}
	for attempt := 0; ; attempt++ {
		b := p.Writer.Begin()
		err := p.stageChanges(ctx, b, batchChanges)
		if err == nil {
			err = p.commitStaged(ctx, b, batchChanges)
			b.Discard(ctx)
			return err
		}
		b.Discard(ctx)
		if loaderror.Classify(err) != loaderror.Content || attempt == len(validators) || p.Writer.HasCommitConflict(ctx) {
			return err
		}
		if err := bisectFailures(ctx, batchChanges, validators[attempt]); err != nil {
			return err
		}
	}
}

// bisectFailures splits batchChanges recursively to isolate each change that fails validate, and sets its err.
func bisectFailures(ctx context.Context, batchChanges []change, validate func(context.Context, []change) error) error {
	err := validate(ctx, batchChanges)
	switch {
	case err == nil || loaderror.Classify(err) != loaderror.Content || len(batchChanges) == 0:
		return err
	case len(batchChanges) == 1:
		batchChanges[0].err = err
		return nil
	}
	if err := bisectFailures(ctx, batchChanges[:len(batchChanges)/2], validate); err != nil {
		return err
	}
	return bisectFailures(ctx, batchChanges[len(batchChanges)/2:], validate)
}

// buildSelect returns a SELECT that parses the valid changes whose Deleted field equals deleted, or "" if there
// are none.
func (p *Poll) buildSelect(batchChanges []change, deleted bool) string {
	var lines strings.Builder
	for _, c := range batchChanges {
		if c.err == nil && c.Deleted == deleted {
			lines.WriteString(c.line)
		}
	}
	if lines.Len() == 0 {
		return ""
	}
	columns := p.layout.inputs
	if deleted {
		columns = p.layout.keys
	}
	readPlan := convert.NewPlan(columns, convert.Input{Binary: true})
	return fmt.Sprintf("SELECT %s FROM format(JSONEachRow, %s, %s)", readPlan.SelectList, readPlan.Structure, schema.QuoteLiteral(lines.String()))
}

func (p *Poll) buildSettings() db.Settings {
	s := convert.NewParserSettings(p.Source.IgnoreUnknownFields)
	// The query text contains the items' data.
	s["log_queries"] = 0
	s["input_format_parallel_parsing"] = 0
	s["do_not_merge_across_partitions_select_final"] = 0
	return s
}

func (p *Poll) checkParsing(ctx context.Context, batchChanges []change) error {
	for _, deleted := range []bool{false, true} {
		if query := p.buildSelect(batchChanges, deleted); query != "" {
			if err := p.Writer.Client().ValidateQuery(ctx, query, p.buildSettings()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Poll) checkStaging(ctx context.Context, batchChanges []change) error {
	b := p.Writer.Begin()
	defer b.Discard(ctx)
	return p.stageChanges(ctx, b, batchChanges)
}

func (p *Poll) stageChanges(ctx context.Context, b *state.Batch, batchChanges []change) error {
	l := p.layout
	if upsertQuery := p.buildSelect(batchChanges, false); upsertQuery != "" {
		columns := db.QuoteColumnNames(append([]db.Column{l.version, l.deleted}, l.inputs...))
		if err := b.Insert(ctx, columns, fmt.Sprintf("SELECT %d, 0, %s", b.Version(), strings.TrimPrefix(upsertQuery, "SELECT ")), p.buildSettings()); err != nil {
			return err
		}
	}
	if deletedKeysQuery := p.buildSelect(batchChanges, true); deletedKeysQuery != "" {
		return p.insertTombstones(ctx, b, fmt.Sprintf("(%s) IN (%s)", db.QuoteColumnNames(l.keys), deletedKeysQuery))
	}
	return nil
}

// insertTombstones deletes the rows that match where. A tombstone is a copy of its row, so it belongs to the
// same partition, expires no earlier, and satisfies the same constraints.
func (p *Poll) insertTombstones(ctx context.Context, b *state.Batch, where string) error {
	l := p.layout
	copiedColumns := slices.DeleteFunc(slices.Clone(l.table.Columns), func(c db.Column) bool { return !c.IsStored() || c == l.version || c == l.deleted })
	return b.Insert(ctx, db.QuoteColumnNames(append([]db.Column{l.version, l.deleted}, copiedColumns...)),
		fmt.Sprintf("SELECT %d, 1, %s FROM %s FINAL WHERE %s", b.Version(), db.QuoteColumnNames(copiedColumns), l.table.Name.SQL(), where), p.buildSettings())
}

// commitStaged adds the failures and the position to a staged batch, and commits it.
func (p *Poll) commitStaged(ctx context.Context, b *state.Batch, batchChanges []change) error {
	for _, c := range batchChanges {
		if c.err != nil && !p.isDeleteOfInvalidKey(ctx, c) {
			content, err := json.Marshal(c)
			if err != nil {
				return err
			}
			b.RecordFailure(state.Failure{Key: c.key, State: state.Failed, Cause: loaderror.Redact(c.err), Content: string(content)})
			p.failures[c.key] = state.Failure{Key: c.key, Version: b.Version()}
		} else if _, failed := p.failures[c.key]; failed {
			b.ClearFailure(c.key)
			delete(p.failures, c.key)
		}
	}
	checkpoint, err := json.Marshal(p.position)
	if err != nil {
		return err
	}
	b.SetCheckpoint(string(checkpoint))
	p.positionDirty = false
	return b.Commit(ctx)
}

// isDeleteOfInvalidKey reports whether c deletes an item whose key the table cannot represent. Such an item has
// no row to delete.
func (p *Poll) isDeleteOfInvalidKey(ctx context.Context, c change) bool {
	if !c.Deleted {
		return false
	}
	c.err = nil
	err := p.checkParsing(ctx, []change{c})
	return err != nil && loaderror.Classify(err) == loaderror.Content
}
