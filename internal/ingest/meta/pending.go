package meta

import (
	"crypto/rand"
	"slices"
	"time"

	"github.com/typehouse/typehouse/internal/codec/rowbinary"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/schema"
)

// New services, operations and keys are stored before the rows that have them. New values can
// arrive with every batch, and an INSERT for each would nearly double the cost of small batches.
// They are buffered, after a schema.BufferOpenedEntry has made their loss detectable.

const (
	// FlushInterval is how often RenewBuffers should be called and its rows stored.
	FlushInterval = 20 * time.Second
	// maxBufferedRows is the number of pending rows that requires an INSERT.
	maxBufferedRows = 10_000
)

// metaRow has the columns of a schema.SignalMeta table.
type metaRow struct {
	serviceID
	entry                   schema.MetaEntry
	name                    string
	kind                    int32
	scope, valueType, value string
	renewedAtNanos          int64
}

// pendingRow is an encoded metaRow.
type pendingRow struct {
	partition
	data []byte
}

func (r *Recorder) addRow(row metaRow) {
	var out rowbinary.Buffer
	out.Text(row.tenant)
	out.Uint16(row.retentionDays)
	out.Int32(row.day)
	out.Text(row.serviceID.name)
	out.Byte(byte(row.entry))
	out.Text(row.name)
	out.Int32(row.kind)
	out.Text(row.scope)
	out.Text(row.valueType)
	out.Text(row.value)
	out.Int64(row.renewedAtNanos)
	r.pending = append(r.pending, pendingRow{row.partition, out})
	canBuffer := row.entry == schema.ValueEntry || row.entry == schema.ValuesOmittedEntry
	r.isInsertRequired = r.isInsertRequired || !canBuffer || len(r.pending) >= maxBufferedRows
}

func (r *Recorder) addBufferRow(p partition, entry schema.MetaEntry, now time.Time) {
	r.addRow(metaRow{serviceID: serviceID{partition: p}, entry: entry, name: r.openBuffers[p], renewedAtNanos: now.UnixNano()})
}

func (r *Recorder) openBuffer(p partition, now time.Time) {
	if _, isOpen := r.openBuffers[p]; !isOpen {
		r.openBuffers[p] = rand.Text()
		r.addBufferRow(p, schema.BufferOpenedEntry, now)
	}
}

// RenewBuffers adds the pending rows that renew the buffers that hold a value, and close the others.
func (r *Recorder) RenewBuffers(now time.Time) {
	for p := range r.openBuffers {
		if slices.ContainsFunc(r.pending, func(row pendingRow) bool { return row.partition == p }) {
			r.addBufferRow(p, schema.BufferOpenedEntry, now)
		} else {
			r.closeBuffer(p, now)
		}
	}
}

func (r *Recorder) closeBuffer(p partition, now time.Time) {
	r.addBufferRow(p, schema.BufferClosedEntry, now)
	delete(r.openBuffers, p)
}

// CloseBuffers adds the pending rows that close the buffers.
func (r *Recorder) CloseBuffers(now time.Time) {
	for p := range r.openBuffers {
		r.closeBuffer(p, now)
	}
}

// IsInsertRequired reports whether the pending rows must be stored before any further span or log record.
func (r *Recorder) IsInsertRequired() bool { return r.isInsertRequired }

// StorePending calls insert with the pending rows of each day and retention, so that
// each INSERT creates one part. After an error, the remaining rows stay pending.
func (r *Recorder) StorePending(insert func(batch.Block) error) error {
	for len(r.pending) > 0 {
		first, block := r.pending[0], batch.Block{Table: r.table.Table, Parts: [][]byte{nil}}
		var remaining []pendingRow
		for _, row := range r.pending {
			if row.day == first.day && row.retentionDays == first.retentionDays {
				block.Rows = append(block.Rows, batch.Row{Own: row.data})
			} else {
				remaining = append(remaining, row)
			}
		}
		if err := insert(block); err != nil {
			r.isInsertRequired = true
			return err
		}
		r.pending = remaining
	}
	r.isInsertRequired = false
	return nil
}
