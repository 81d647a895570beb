package writer

import (
	"context"
	"fmt"

	"github.com/ClickHouse/ch-go"
	"github.com/ClickHouse/ch-go/proto"

	"github.com/typehouse/typehouse/internal/chclient"
	"github.com/typehouse/typehouse/internal/ingest/batch"
	"github.com/typehouse/typehouse/internal/ingest/column"
)

// externalTable is the name under which a query reads the rows that are sent with it.
const externalTable = "_data"

// runQuery sends rows, if there are any, as externalTable.
func (s session) runQuery(ctx context.Context, query ch.Query, rows batch.Block) error {
	if len(rows.Rows) > 0 {
		query.ExternalTable, query.ExternalData = externalTable, column.Build(rows).Input
	}
	return s.timeout.run(ctx, func(ctx context.Context) error { return s.host.transport.Query(ctx, query) })
}

// queryUInt32Column runs a query with one UInt32 column. A result that is selected from externalTable is in the order of rows.
func (s session) queryUInt32Column(ctx context.Context, sql string, rows batch.Block) (values []uint32, err error) {
	var block proto.ColUInt32
	err = chclient.RunWithQuerySettings(func(settings []ch.Setting) error {
		return s.runQuery(ctx, ch.Query{
			Body:     sql,
			Settings: settings,
			Result:   proto.Results{{Data: &block}},
			OnResult: func(context.Context, proto.Block) error {
				values = append(values, block...)
				return nil
			},
		}, rows)
	})
	return values, err
}

// queryEachRow is queryUInt32Column for a query that returns one value for each of rows.
func (s session) queryEachRow(ctx context.Context, sql string, rows batch.Block) ([]uint32, error) {
	values, err := s.queryUInt32Column(ctx, sql, rows)
	if err == nil && len(values) != len(rows.Rows) {
		return nil, fmt.Errorf("the server returned %d values for %d rows", len(values), len(rows.Rows))
	}
	return values, err
}

// queryUInt32 runs a query that returns one value.
func (s session) queryUInt32(ctx context.Context, sql string) (uint32, error) {
	values, err := s.queryUInt32Column(ctx, sql, batch.Block{})
	if err != nil {
		return 0, err
	}
	if len(values) != 1 {
		return 0, fmt.Errorf("the server returned %d values, expected 1", len(values))
	}
	return values[0], nil
}
