package chclient

import (
	"context"
	"io"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/chpool"
)

// nativeBlockTransport is the BlockTransport of the native protocol.
type nativeBlockTransport struct{ pool *chpool.Pool }

func newNativeBlockTransport(t Target, maxConnections int) (BlockTransport, error) {
	pool, err := chpool.New(context.Background(), chpool.Options{ClientOptions: t.NativeOptions(), MaxConns: int32(maxConnections)})
	if err != nil {
		return nil, err
	}
	return nativeBlockTransport{pool}, nil
}

func (n nativeBlockTransport) Close() { n.pool.Close() }

func (n nativeBlockTransport) Query(ctx context.Context, query ch.Query) error {
	client, err := n.pool.Acquire(ctx)
	if err != nil {
		return err
	}
	return executeQuery(ctx, client, query)
}

func (n nativeBlockTransport) Insert(ctx context.Context, insert Insert) (result InsertResult, err error) {
	err = RetryStaleConnections(int(n.pool.Stat().IdleResources()), func() (isRepeatable bool, err error) {
		result, err = n.sendBlock(ctx, insert)
		return !result.WasSent && ctx.Err() == nil, err
	})
	return result, err
}

// sendBlock builds the columns for each connection, since ch-go can write them to
// a dead connection before it detects the failure.
func (n nativeBlockTransport) sendBlock(ctx context.Context, insert Insert) (result InsertResult, err error) {
	client, err := n.pool.Acquire(ctx)
	if err != nil {
		return result, err
	}
	if err := insert.BeforeSend(); err != nil {
		client.Release()
		return result, err
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	columns, release := insert.BuildBlock(abort)
	err = executeQuery(ctx, client, ch.Query{
		Body:     "INSERT INTO " + insert.Table + " " + columns.Columns() + " VALUES",
		QueryID:  insert.QueryID,
		Input:    columns,
		Settings: insert.buildSettings(),
		// ch-go has flushed the block, so its memory is free while the server works.
		OnInput: func(context.Context) error {
			result.WasSent = true
			release()
			return io.EOF
		},
		OnProfileEvents: func(_ context.Context, events []ch.ProfileEvent) error {
			for _, event := range events {
				if event.Name == "DuplicatedInsertedBlocks" && event.Value > 0 {
					result.Deduplication = Deduplicated
				}
			}
			return nil
		},
	})
	return result, err
}

// executeQuery runs query and releases client. Pool.Do would reuse a connection that
// failed in the middle of a block, and would block past ctx on a peer that stalls
// in the middle of a packet.
func executeQuery(ctx context.Context, client *chpool.Client, query ch.Query) error {
	closed := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		defer close(closed)
		_ = client.Close()
	})
	err := client.Do(ctx, query)
	switch {
	case !stop():
		<-closed
	case err != nil:
		_ = client.Close()
	default:
		client.Release()
	}
	return err
}
