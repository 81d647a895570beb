package query

import (
	"context"

	"github.com/typehouse/typehouse/internal/query/reader"
	"github.com/typehouse/typehouse/internal/schema"
)

func (p *requestParams) parseAttributeQuery() reader.AttributeQuery {
	meta := schema.FindSignalMeta(p.parseSignalTable())
	scopes := map[string]string{schema.ResourceScope: schema.ResourceScope, schema.SpanMeta.RecordScope: schema.SpanMeta.RecordScope, schema.LogMeta.RecordScope: schema.LogMeta.RecordScope}
	q := reader.AttributeQuery{
		Meta: meta, Tenants: p.resolveTenants(), Services: p.getStrings("service"), TimeRange: p.parseTimeRange(),
		Scope: parseOrDefault(p, "scope", "", newEnumParser(scopes)), Prefix: p.getString("prefix"),
	}
	if q.Scope != "" && q.Scope != schema.ResourceScope && q.Scope != meta.RecordScope {
		p.rejectParameter("scope", "%q does not apply to this signal: use resource or %s, or change signal", q.Scope, meta.RecordScope)
	}
	return q
}

// buildAttributeResult returns one page of list, with the fields that state whether the list is complete.
func buildAttributeResult[S, T any](name string, page reader.Page, list reader.AttributeList[S], convert func(S) T) readResult {
	items := make([]T, len(list.Items))
	for i, item := range list.Items {
		items[i] = convert(item)
	}
	body, itemCount := buildPageBody(name, items, page)
	body["complete"], body["incomplete_reasons"] = len(list.IncompleteReasons) == 0, append([]reader.IncompleteReason{}, list.IncompleteReasons...)
	return readResult{body, itemCount}
}

func listAttributes(p *requestParams) readFunc {
	type item struct {
		Key   string   `json:"key"`
		Scope string   `json:"scope"`
		Types []string `json:"types"`
	}
	q, page := p.parseAttributeQuery(), p.parsePage(defaultPageSize)
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		list, err := r.ListAttributeKeys(ctx, q, page)
		return buildAttributeResult("attributes", page, list, func(k reader.AttributeKey) item { return item(k) }), err
	}
}

func listAttributeValues(p *requestParams) readFunc {
	type item struct {
		Value string `json:"value"`
		Type  string `json:"type"`
	}
	q, page, key := p.parseAttributeQuery(), p.parsePage(defaultPageSize), p.getString("key")
	if !p.queryValues.Has("key") { // the empty string is a valid key
		p.rejectParameter("key", "required")
	}
	return func(ctx context.Context, r *reader.Reader) (readResult, error) {
		list, err := r.ListAttributeValues(ctx, q, key, page)
		return buildAttributeResult("values", page, list, func(v reader.AttributeValue) item { return item(v) }), err
	}
}
