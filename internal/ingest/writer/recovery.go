package writer

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"time"

	"github.com/ClickHouse/ch-go"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// An unreplicated table logs a block's token just before it commits the block. A
// server that crashes in between confirms every retry as a duplicate, without the
// rows. A retry that spans a server restart is therefore verified against the rows.

// rollupLag bounds the time between a concurrent INSERT's commit of points and of their rollup.
const rollupLag = 2 * time.Second

// confirm finishes the current range of p after a successful INSERT, and returns
// the blocks that replace p. After an error, p must be retried.
func (s session) confirm(ctx context.Context, p *pendingBlock, deduplication chclient.Deduplication, complete completionFunc) ([]*pendingBlock, error) {
	isDuplicate := deduplication == chclient.Deduplicated
	if deduplication == chclient.DeduplicationUnknown && p.isAmbiguous() && p.rows.Table != schema.Series {
		var err error
		if isDuplicate, err = s.isAmbiguousAttemptStored(ctx, p); err != nil {
			return nil, wrapVerificationError("verify the rows of an INSERT with an unknown outcome", err)
		}
	}
	if isDuplicate && p.isAmbiguous() && p.rows.Table != schema.Series {
		// The token belongs to the ambiguous attempt, which may have had more rows than this one.
		p.End = p.AmbiguousEnd
		if _, rest := p.splitAt(p.End); p.HasLargerAttempt && len(rest.Rows) > 0 {
			s.Observer.ItemsResent(len(rest.Rows), "two attempts with different rows under one token had an unknown outcome")
		}
	}
	rows := p.currentRange()
	stored, resent := rows, (*pendingBlock)(nil)
	// A Distributed table does not report duplicates.
	if p.isAmbiguous() && s.tables.isUnreplicated && (deduplication != chclient.NotDeduplicated || s.Layout.Cluster != "") {
		var err error
		if stored, resent, err = s.verifyRows(ctx, p, rows); err != nil {
			return nil, wrapVerificationError("verify the rows after a server restart", err)
		}
	}
	complete(stored, nil)
	p.advance()
	if resent != nil {
		// The checkpoint of p stays ambiguous until resent is stored, so a replay verifies the rows again.
		return []*pendingBlock{resent, p}, nil
	}
	s.delivery.noteProgress(p)
	return []*pendingBlock{p}, nil
}

func wrapVerificationError(operation string, err error) error {
	err = fmt.Errorf("%s: %w", operation, err)
	if FindCause(err).isRejection() {
		return blockError{err}
	}
	return err
}

// isAmbiguousAttemptStored replaces the server's report of a duplicate, which HTTP lacks.
// The answer matters only if the range has shrunk since the ambiguous attempt: that
// attempt holds the token if the rows that only it had are stored.
func (s session) isAmbiguousAttemptStored(ctx context.Context, p *pendingBlock) (bool, error) {
	omitted, _ := p.rows.Partition(func(_ int, row *batch.Row) bool { return row.Index >= p.End && row.Index < p.AmbiguousEnd })
	if len(omitted.Rows) == 0 {
		return true, nil
	}
	isPresent, err := s.queryEachRow(ctx, s.Layout.BuildPresenceQuery(omitted.Table, externalTable), omitted)
	if cause := FindCause(err); err != nil && (cause == Access || cause == Size) {
		s.Observer.ItemsResent(len(omitted.Rows), "a block that may be stored was split, and a missing SELECT grant or a memory limit prevents verifying it")
		return false, nil
	}
	return err == nil && !slices.Contains(isPresent, 0), err
}

// verifyRows looks for missing rows only if a server has restarted, because rows
// can be invisible for other reasons, such as a row policy.
func (s session) verifyRows(ctx context.Context, p *pendingBlock, rows batch.Block) (stored batch.Block, resent *pendingBlock, err error) {
	if !p.ShardFailed {
		uptime, err := s.queryUInt32(ctx, "SELECT uptime()")
		if err != nil || time.Duration(uptime)*time.Second > time.Since(p.AmbiguousSince) {
			return rows, nil, err
		}
	}
	if rows.Table == schema.Series { // idempotent, in the meta tables too
		return rows.With(nil), newUncheckpointedBlock(rows), nil
	}
	isPresent, err := s.queryEachRow(ctx, s.Layout.BuildPresenceQuery(rows.Table, externalTable), rows)
	switch {
	case err != nil && FindCause(err) == Access:
		s.Observer.ItemsResent(len(rows.Rows), "ClickHouse restarted during their INSERT, and the user lacks SELECT to verify them")
		resent = newUncheckpointedBlock(rows)
		resent.skipsRollup = p.skipsRollup
		return rows.With(nil), resent, nil
	case err != nil:
		return rows, nil, err
	case !slices.Contains(isPresent, 0):
		return rows, nil, s.repairRollup(ctx, p, rows)
	}
	missing, stored := rows.Partition(func(index int, _ *batch.Row) bool { return isPresent[index] == 0 })
	s.Logger.Info("ClickHouse restarted during an INSERT. The missing rows are sent again.",
		zap.String("table", rows.Table.Name), zap.Int("rows", len(missing.Rows)))
	resent = newUncheckpointedBlock(missing)
	resent.skipsRollup = true
	return stored, resent, nil
}

// repairRollup adds the points of a token that the rollup table logged without its rows.
func (s session) repairRollup(ctx context.Context, p *pendingBlock, points batch.Block) error {
	if points.Table != schema.Points || !s.Layout.Rollup || p.skipsRollup {
		return nil
	}
	selectMissing := s.Layout.BuildMissingRollupQuery(externalTable)
	found, err := s.queryUInt32Column(ctx, "SELECT toUInt32(1) FROM ("+selectMissing+") LIMIT 1", points)
	if err != nil && FindCause(err) == Access {
		s.Logger.Warn("ClickHouse restarted during an INSERT, and the rollup cannot be verified.", zap.Error(err))
		return nil
	}
	if len(found) == 0 {
		return err
	}
	select {
	case <-time.After(rollupLag):
	case <-ctx.Done():
		return ctx.Err()
	}
	s.Logger.Info("ClickHouse restarted during an INSERT. The missing rollup rows are added.", zap.Int("points", len(points.Rows)))
	return s.runQuery(ctx, ch.Query{
		Body:     fmt.Sprintf("INSERT INTO %s (%s) %s", s.Layout.QualifiedName(schema.Rollup.Name), schema.JoinColumnNames(schema.Rollup.Columns()), selectMissing),
		Settings: chclient.InsertSettings(rand.Text()), // a retry of the query finds nothing missing
	}, points)
}
