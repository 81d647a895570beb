package reader

import (
	"context"
	"sync/atomic"

	"github.com/ClickHouse/clickhouse-go/v2"

	"github.com/typehouse/typehouse/internal/chclient"
)

// Progress accumulates the rows and bytes read that the server reports, over any number of queries.
type Progress struct {
	Rows, Bytes atomic.Uint64
}

type progressKey struct{}

// WithProgress returns a context whose queries add their progress to p.
func WithProgress(ctx context.Context, p *Progress) context.Context {
	return context.WithValue(ctx, progressKey{}, p)
}

// trackProgress makes the queries of ctx add to its Progress, if it has one.
func trackProgress(ctx context.Context) context.Context {
	total, _ := ctx.Value(progressKey{}).(*Progress)
	return chclient.WithProgress(ctx, func(delta *clickhouse.Progress) {
		if total != nil {
			total.Rows.Add(delta.Rows)
			total.Bytes.Add(delta.Bytes)
		}
	})
}
