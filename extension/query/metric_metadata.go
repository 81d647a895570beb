package query

import (
	"context"

	"github.com/typehouse/typehouse/internal/query/reader"
)

// A metaListFunc has the signature of the method expression (*reader.Reader).ListMetricNames.
type metaListFunc func(*reader.Reader, context.Context, reader.MetaFilter) ([]reader.MetaEntry, error)

// newMetaListRead parses the parameters that all metadata routes share, and responds with one page of list's entries.
func newMetaListRead[T any](p *requestParams, name string, list metaListFunc, convert func(reader.MetaEntry) T) readFunc {
	filter := reader.MetaFilter{
		Tenants: p.resolveTenants(), Metric: p.getUTF8String("metric_type"), Service: p.getString("service"), Scope: p.getString("use_case"), Prefix: p.getString("prefix"),
	}
	timeRange, page := p.parseTimeRange(), p.parsePage(defaultPageSize)
	filter.From, filter.To, filter.Offset, filter.Limit = timeRange.From, timeRange.To, page.Offset, page.Limit
	fetch := func(ctx context.Context, r *reader.Reader) ([]reader.MetaEntry, error) { return list(r, ctx, filter) }
	return newListRead(name, page, fetch, convert)
}

func listMetricNames(p *requestParams) readFunc {
	type item struct {
		Name   string `json:"name"`
		Series uint64 `json:"series"`
	}
	return newMetaListRead(p, "names", (*reader.Reader).ListMetricNames, func(e reader.MetaEntry) item { return item{e.Text, e.Series} })
}

func listTagKeys(p *requestParams) readFunc {
	type item struct {
		Key    string `json:"key"`
		Series uint64 `json:"series"`
	}
	return newMetaListRead(p, "tags", (*reader.Reader).ListTagKeys, func(e reader.MetaEntry) item { return item{e.Text, e.Series} })
}

func listTagValues(p *requestParams) readFunc {
	type item struct {
		Value  string `json:"value"`
		Type   string `json:"type"`
		Series uint64 `json:"series"`
	}
	key := p.getString("tag_key")
	if !p.queryValues.Has("tag_key") { // the empty string is a valid key
		p.rejectParameter("tag_key", "required")
	}
	list := func(r *reader.Reader, ctx context.Context, filter reader.MetaFilter) ([]reader.MetaEntry, error) {
		return r.ListTagValues(ctx, filter, key)
	}
	return newMetaListRead(p, "values", list, func(e reader.MetaEntry) item { return item{e.Text, e.Type, e.Series} })
}
