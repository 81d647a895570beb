package writer

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/column"
	"github.com/typehouse/typehouse/internal/schema"
)

// insert sends rows, the current range of p, and updates p's ambiguity if that fails.
func (s session) insert(ctx context.Context, p *pendingBlock, rows batch.Block) (chclient.Deduplication, error) {
	metaStates, err := s.recordMeta(ctx, rows)
	if err != nil {
		return chclient.NotDeduplicated, err
	}
	startedAt := time.Now()
	var result chclient.InsertResult
	err = s.timeout.run(ctx, func(ctx context.Context) (err error) {
		result, err = s.host.transport.Insert(ctx, s.buildInsert(p, rows, metaStates))
		return err
	})
	byteCount := rows.ExpandedBytes()
	if p.isCheckpointed {
		s.delivery.insertCount++
		s.delivery.byteCount += byteCount
		if result.WasSent && p.isAmbiguous() && p.Address != s.host.address && s.tables.isUnreplicated && s.Layout.Cluster == "" {
			s.Observer.ItemsResent(len(rows.Rows), "failover from "+p.Address+", which may have stored them")
		}
	}
	if err == nil {
		s.Observer.RowsInserted(rows.Table.Name, len(rows.Rows), byteCount, time.Since(startedAt))
		return result.Deduplication, nil
	}
	switch cause := FindCause(err); {
	case result.WasSent && (!cause.isRejection() || isViewError(err)):
		if p.Address != s.host.address {
			s.delivery.ambiguousAttempts = 0
		}
		p.blockState = p.withAmbiguousAttempt(s.host.address, startedAt)
		if s.Layout.Cluster != "" && mayBeShardCrash(err) && !p.ShardFailed {
			p.ShardFailed = true
			s.delivery.noteProgress(p)
		}
	case cause == Network && !p.isAmbiguous() && p.saved.isAmbiguous():
		s.delivery.noteProgress(p) // the checkpoint announced an attempt that sent nothing
	}
	return chclient.NotDeduplicated, err
}

func (s session) buildInsert(p *pendingBlock, rows batch.Block, metaStates proto.ColUInt8) chclient.Insert {
	storedMaps := s.tables.snapshot.FindStoredMaps(rows.Table)
	insert := chclient.Insert{
		Table:                  s.Layout.QualifiedName(rows.Table.Name),
		Token:                  p.token(),
		Quorum:                 s.InsertQuorum,
		HasMaterializedColumns: storedMaps != nil,
		BeforeSend:             func() error { return s.delivery.saveAttempt(p, s.host.address) },
		BuildBlock: func(abort func()) (proto.Input, func()) {
			columns := column.BuildNonDefault(rows, storedMaps)
			if metaStates != nil {
				columns.Input = append(columns.Input, proto.InputColumn{Name: schema.MetaStateColumn, Data: metaStates})
			}
			columns.Abort = abort
			return columns.Input, columns.Release
		},
	}
	if p.skipsRollup {
		insert.QueryID = schema.SkipRollupQueryIDPrefix + rand.Text()
	}
	return insert
}
