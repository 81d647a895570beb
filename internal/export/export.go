// Package export streams stored telemetry as OTLP/JSON lines.
package export

import (
	"context"
	"errors"
	"io"
	"runtime"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"golang.org/x/sync/errgroup"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
)

// MaxLineBytes limits a line, including its newline, unless it has only one item. It is
// below the OTLP receiver's default limits: 4 MiB for gRPC and 20 MiB for HTTP.
const MaxLineBytes = 1 << 20

const maxWorkerCount = 8

// Signal is the tables of a signal and the encoder of their rows.
type Signal struct {
	Tables []*schema.Table
	// marshal calls editResource for each resource before it encodes the chunk.
	marshal func(c reader.Chunk, editResource func(pcommon.Resource)) ([]byte, error)
}

// Signals maps each signal's name to its Signal.
var Signals = map[string]Signal{
	"traces":  {[]*schema.Table{schema.Spans}, marshalTraces},
	"logs":    {[]*schema.Table{schema.Logs}, marshalLogs},
	"metrics": {schema.PointTables, marshalMetrics},
}

func marshalTraces(c reader.Chunk, editResource func(pcommon.Resource)) ([]byte, error) {
	td, err := c.DecodeTraces()
	if err != nil {
		return nil, err
	}
	for _, rs := range td.ResourceSpans().All() {
		editResource(rs.Resource())
	}
	return new(ptrace.JSONMarshaler).MarshalTraces(td)
}

func marshalLogs(c reader.Chunk, editResource func(pcommon.Resource)) ([]byte, error) {
	ld, err := c.DecodeLogs()
	if err != nil {
		return nil, err
	}
	for _, rl := range ld.ResourceLogs().All() {
		editResource(rl.Resource())
	}
	return new(plog.JSONMarshaler).MarshalLogs(ld)
}

func marshalMetrics(c reader.Chunk, editResource func(pcommon.Resource)) ([]byte, error) {
	md, err := c.DecodeMetrics()
	if err != nil {
		return nil, err
	}
	for _, rm := range md.ResourceMetrics().All() {
		editResource(rm.Resource())
	}
	return new(pmetric.JSONMarshaler).MarshalMetrics(md)
}

// Progress counts what an Exporter has written.
type Progress struct {
	ItemCount, ByteCount uint64
	// OversizedLineCount is the number of items that alone exceed MaxLineBytes.
	OversizedLineCount uint64
}

// Exporter writes one OTLP/JSON request per line to Output.
type Exporter struct {
	Reader *reader.Reader
	Signal Signal
	Output io.Writer
	// TenantAttribute, unless it is empty, is a resource attribute that is set to the tenant.
	TenantAttribute string

	// mutex guards Output and progress.
	mutex    sync.Mutex
	progress Progress
}

// Progress is safe to call during Run.
func (e *Exporter) Progress() Progress {
	e.mutex.Lock()
	defer e.mutex.Unlock()
	return e.progress
}

// Run exports the items that match q. If it returns reader.ErrSeriesMissing, all other items were written.
func (e *Exporter) Run(ctx context.Context, q reader.ExportQuery) error {
	editResource := func(r pcommon.Resource) {
		if e.TenantAttribute != "" {
			r.Attributes().PutStr(e.TenantAttribute, q.Tenant)
		}
	}
	workers, workerCtx := errgroup.WithContext(ctx)
	workers.SetLimit(min(runtime.GOMAXPROCS(0), maxWorkerCount))
	var scanErr error
	for _, t := range e.Signal.Tables {
		err := e.Reader.ScanChunks(workerCtx, t, q, func(c reader.Chunk) error {
			workers.Go(func() error { return e.writeChunk(c, editResource) })
			return nil
		})
		if err != nil && !errors.Is(err, reader.ErrSeriesMissing) {
			scanErr = err
			break
		}
		scanErr = errors.Join(scanErr, err)
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return scanErr
}

func (e *Exporter) writeChunk(c reader.Chunk, editResource func(pcommon.Resource)) error {
	line, err := e.Signal.marshal(c, editResource)
	if err != nil {
		return err
	}
	isOversized := len(line) >= MaxLineBytes
	if isOversized && c.Len() > 1 {
		first, second := c.Split()
		if err := e.writeChunk(first, editResource); err != nil {
			return err
		}
		return e.writeChunk(second, editResource)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	if _, err := e.Output.Write(append(line, '\n')); err != nil {
		return err
	}
	e.progress.ItemCount += uint64(c.Len())
	e.progress.ByteCount += uint64(len(line) + 1)
	if isOversized {
		e.progress.OversizedLineCount++
	}
	return nil
}
