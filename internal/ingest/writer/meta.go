package writer

import (
	"context"
	"fmt"
	"time"

	"github.com/ClickHouse/ch-go/proto"
	"go.uber.org/zap"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/meta"
	"github.com/typehouse/typehouse/internal/schema"
)

const (
	// metaRecheckInterval is how often a meta table is checked for having been recreated or truncated.
	metaRecheckInterval = time.Minute
	// metaRetryInterval is how long rows stay unrecorded after the meta table was absent or rejected an INSERT.
	metaRetryInterval = 5 * time.Second
)

// metaWriter writes the meta table of spans or logs on one host.
type metaWriter struct {
	table *schema.SignalMeta
	// lock is a mutex that a context can interrupt. It guards the fields below.
	lock     chan struct{}
	recorder *meta.Recorder
	// identity is the latest result of queryMetaIdentity for the table.
	identity    uint32
	isAvailable bool
	// checkedTables is the host's schema status at the latest check. Another status requires a new check.
	checkedTables          *tableStatus
	nextCheckAt, flushedAt time.Time
}

// newMetaWriter returns nil if the writer records no spans or log records.
func newMetaWriter(options Options) *metaWriter {
	table := schema.FindSignalMeta(options.Tables[0])
	if table == nil || options.RecordsScope == nil {
		return nil
	}
	return &metaWriter{table: table, lock: make(chan struct{}, 1), recorder: meta.NewRecorder(table, options.RecordsScope)}
}

func (m *metaWriter) runLocked(ctx context.Context, action func() error) error {
	select {
	case m.lock <- struct{}{}:
		defer func() { <-m.lock }()
		return action()
	case <-ctx.Done():
		return ctx.Err()
	}
}

// recordMeta stores the meta rows that describe rows, and returns their schema.MetaStateColumn, or nil to omit
// it. It fails only if the server is unreachable: after any other error, the rows are stored as unrecorded.
func (s session) recordMeta(ctx context.Context, rows batch.Block) (states proto.ColUInt8, err error) {
	m := s.host.meta
	if m == nil || rows.Table != m.table.Source {
		return nil, nil
	}
	err = m.runLocked(ctx, func() error {
		storeRequiredRows := func() error {
			if !m.recorder.IsInsertRequired() {
				return nil
			}
			return s.storePendingMeta(ctx)
		}
		err := s.checkMetaTable(ctx)
		if err == nil && m.isAvailable {
			// The rows of a failed INSERT go first, so that they cannot accumulate.
			if err = storeRequiredRows(); err == nil {
				states = m.recorder.Record(rows, time.Now())
				err = storeRequiredRows()
			}
		}
		if err == nil || FindCause(err) == Network || FindCause(err) == Timeout {
			return err
		}
		states, m.isAvailable, m.checkedTables, m.nextCheckAt = nil, false, s.tables, time.Now().Add(metaRetryInterval)
		if chclient.ClassifyError(err) == chclient.MissingTable { // its migration was reversed
			return nil
		}
		s.Observer.WarnOnce(fmt.Sprintf("Cannot write to %s (cause: %s). Rows are stored as unrecorded until that is fixed: then run `typehouse schema fill-meta`.", m.table.Table.Name, FindCause(err)))
		s.Logger.Debug("Cannot write to the meta table.", zap.Error(err))
		return nil
	})
	return states, err
}

// checkMetaTable updates isAvailable, and clears the cache if the table may have lost its rows.
func (s session) checkMetaTable(ctx context.Context) error {
	m := s.host.meta
	if m.checkedTables == s.tables && time.Now().Before(m.nextCheckAt) {
		return nil
	}
	identity, err := s.queryMetaIdentity(ctx)
	if err != nil {
		return err
	}
	if identity != m.identity|hasRowsBit {
		m.recorder.ClearCache()
	}
	m.identity, m.isAvailable, m.checkedTables, m.nextCheckAt = identity, identity != 0, s.tables, time.Now().Add(metaRecheckInterval)
	if !m.isAvailable {
		m.nextCheckAt = time.Now().Add(metaRetryInterval)
	}
	return nil
}

// hasRowsBit of a table's identity is set unless the table is known to be empty.
const hasRowsBit = 1

// queryMetaIdentity returns a hash of the meta table's UUID and of its comment, which
// `typehouse delete` changes, or 0 unless its migration is applied. It requires no privilege.
func (s session) queryMetaIdentity(ctx context.Context) (uint32, error) {
	table := s.host.meta.table
	return s.queryUInt32(ctx, fmt.Sprintf(`SELECT toUInt32(sum(bitShiftLeft(toUInt32(cityHash64(toString(uuid), comment)), 2) + 2 + (ifNull(total_rows, 1) > 0))) FROM system.tables
WHERE database = %[1]s AND name = %[2]s AND startsWith(comment, %[3]s)
AND (SELECT count() FROM system.columns WHERE database = %[1]s AND table = %[4]s AND name = %[5]s) > 0`,
		schema.QuoteLiteral(s.Layout.Database), schema.QuoteLiteral(table.Table.Name), schema.QuoteLiteral(schema.OwnershipComment),
		schema.QuoteLiteral(table.Source.Name), schema.QuoteLiteral(schema.MetaStateColumn)))
}

// storePendingMeta uses random deduplication tokens, because the table replaces equal rows.
func (s session) storePendingMeta(ctx context.Context) error {
	return s.host.meta.recorder.StorePending(func(rows batch.Block) error {
		_, err := s.insert(ctx, newUncheckpointedBlock(rows), rows)
		return err
	})
}

// flushMeta calls updateBuffers and stores the pending rows, unless it has done so within minInterval.
func (w *Writer) flushMeta(ctx context.Context, h *host, minInterval time.Duration, updateBuffers func(*meta.Recorder, time.Time)) {
	m, tables := h.meta, h.tables.Load()
	if m == nil || tables == nil {
		return
	}
	err := m.runLocked(ctx, func() error {
		if time.Since(m.flushedAt) < minInterval {
			return nil
		}
		s := session{Writer: w, host: h, tables: tables, delivery: &Delivery{}}
		if m.recorder.IsInsertRequired() {
			if err := s.storePendingMeta(ctx); err != nil {
				return err
			}
		}
		m.flushedAt = time.Now()
		updateBuffers(m.recorder, m.flushedAt)
		return s.storePendingMeta(ctx)
	})
	if err != nil {
		w.Logger.Debug("Cannot store the buffered attribute values.", zap.Error(err))
	}
}
