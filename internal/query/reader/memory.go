package reader

import (
	"context"

	"github.com/ClickHouse/ch-go/proto"
	"github.com/ClickHouse/clickhouse-go/v2"
	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/typehouse/typehouse/internal/chclient"
)

// These constants estimate the memory of a row, as pdata and as an item of a response.
const (
	decodedSizeFactor      = 3
	rowOverheadBytes       = 256
	attributeOverheadBytes = 128
)

// rowsPerBlock limits the blocks that the driver buffers before their rows can be charged.
const rowsPerBlock = 1024

const errSettingConstraintViolation proto.Error = 452

// WithMemoryLimit returns a Reader that calls reserve for the estimated memory of the rows
// that it reads. reserve may block, and its error fails the read.
func (r *Reader) WithMemoryLimit(reserve func(byteCount int) error) *Reader {
	limited := *r
	limited.reserveMemory = reserve
	return &limited
}

// WithoutLimits returns a Reader with no budget and no memory limit, which is safe for concurrent use.
func (r *Reader) WithoutLimits() *Reader {
	unlimited := *r
	unlimited.remainingBytes, unlimited.reserveMemory = nil, nil
	return &unlimited
}

// ReserveMemory charges byteCount to the memory limit, but not to the budget of stored bytes.
func (r *Reader) ReserveMemory(byteCount int) error {
	if r.reserveMemory == nil {
		return nil
	}
	return r.reserveMemory(byteCount)
}

func (r *Reader) consumeRowBudget(storedBytes int) error {
	if err := r.ConsumeBudget(storedBytes); err != nil {
		return err
	}
	return r.ReserveMemory(rowOverheadBytes)
}

// BufferCharge accounts for a buffer that a scan reuses.
type BufferCharge struct {
	reader    *Reader
	peakBytes int
}

// NewBufferCharge returns the charge of an empty buffer.
func (r *Reader) NewBufferCharge() *BufferCharge { return &BufferCharge{reader: r} }

// Update reserves memory if byteCount is the buffer's greatest size so far. It consumes
// no budget, but returns ErrTooLarge if byteCount exceeds the remaining budget.
func (c *BufferCharge) Update(byteCount int) error {
	growth := byteCount - c.peakBytes
	if growth <= 0 {
		return nil
	}
	if remaining := c.reader.remainingBytes; remaining != nil && byteCount > *remaining {
		return ErrTooLarge
	}
	c.peakBytes = byteCount
	return c.reader.ReserveMemory(growth * decodedSizeFactor)
}

// runQueryInSmallBlocks is runQueryInBlocks with rowsPerBlock.
func (r *Reader) runQueryInSmallBlocks(ctx context.Context, sql string, params clickhouse.Parameters, scanRow func(driver.Rows) error) error {
	return r.runQueryInBlocks(ctx, sql, params, rowsPerBlock, scanRow)
}

// runQueryInBlocks is runQuery with max_block_size set to rowCount, if the user may change that setting.
func (r *Reader) runQueryInBlocks(ctx context.Context, sql string, params clickhouse.Parameters, rowCount int, scanRow func(driver.Rows) error) error {
	if r.isBlockSizeLocked.Load() {
		return r.runQuery(ctx, sql, params, scanRow)
	}
	err := r.runQuery(chclient.WithSettings(ctx, clickhouse.Settings{"max_block_size": rowCount}), sql, params, scanRow)
	if chclient.HasCode(err, proto.ErrReadonly, errSettingConstraintViolation) {
		err = r.runQuery(ctx, sql, params, scanRow)
		r.isBlockSizeLocked.Store(err == nil)
	}
	return err
}
