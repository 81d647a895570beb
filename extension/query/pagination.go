package query

import (
	"context"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// buildPageBody builds a paginated response body. page must come from parsePage, whose Limit includes one extra item.
func buildPageBody[T any](name string, items []T, page reader.Page) (body map[string]any, itemCount int) {
	pageSize := page.Limit - 1
	itemCount = min(len(items), pageSize)
	return map[string]any{
		name:          append([]T{}, items[:itemCount]...),
		"start_from":  page.Offset,
		"result_size": pageSize,
		"has_more":    len(items) > pageSize,
	}, itemCount
}

// newListRead returns a readFunc that responds with one page of fetch's results, each mapped by convert.
func newListRead[S, T any](name string, page reader.Page, fetch func(context.Context, *reader.Reader) ([]S, error), convert func(S) T) readFunc {
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		records, err := fetch(ctx, r)
		if err != nil {
			return readResult{}, err
		}
		items := make([]T, len(records))
		for i, record := range records {
			items[i] = convert(record)
		}
		body, itemCount := buildPageBody(name, items, page)
		return readResult{body, itemCount}, nil
	}
}
