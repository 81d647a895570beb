package query

import (
	"context"

	"github.com/typehouse/typehouse/internal/query/reader"
)

type dependencyItem struct {
	Parent    string `json:"parent"`
	Child     string `json:"child"`
	CallCount uint64 `json:"call_count"`
}

func listDependencies(p *requestParams) readFunc {
	q := reader.DependencyQuery{Tenants: p.resolveTenants(), Services: p.getStrings("service"), TimeRange: p.parseTimeRange()}
	page := p.parsePage(defaultPageSize)
	return newListRead("dependencies", page,
		func(ctx context.Context, r *reader.Reader) ([]reader.Dependency, error) {
			return r.ListDependencies(ctx, q, page)
		},
		func(d reader.Dependency) dependencyItem { return dependencyItem{d.Parent, d.Child, d.Calls} })
}
