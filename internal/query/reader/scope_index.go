package reader

import (
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/typehouse/typehouse/internal/schema"
)

// resourceContainer is ResourceSpans, ResourceLogs or ResourceMetrics.
type resourceContainer interface {
	Resource() pcommon.Resource
	SetSchemaUrl(string)
}

// scopeContainer is ScopeSpans, ScopeLogs or ScopeMetrics.
type scopeContainer interface {
	Scope() pcommon.InstrumentationScope
	SetSchemaUrl(string)
}

// scopeKey is the encoded resource and scope of a row.
type scopeKey struct{ resourcePart, scopePart string }

// scopeIndex groups rows by resource and scope, and decodes each distinct one once.
type scopeIndex[R resourceContainer, S scopeContainer] struct {
	appendResource func() R
	appendScope    func(R) S
	resources      map[string]R
	scopes         map[scopeKey]S
}

func newScopeIndex[R resourceContainer, S scopeContainer](appendResource func() R, appendScope func(R) S) *scopeIndex[R, S] {
	return &scopeIndex[R, S]{appendResource, appendScope, map[string]R{}, map[scopeKey]S{}}
}

// getOrCreate returns the container for the resource and scope of row.
func (index *scopeIndex[R, S]) getOrCreate(row *encodedRow) (S, error) {
	key := scopeKey{row.sharedParts[schema.ResourcePart], row.sharedParts[schema.ScopePart]}
	scope, ok := index.scopes[key]
	if ok {
		return scope, nil
	}
	resource, ok := index.resources[key.resourcePart]
	if !ok {
		resource = index.appendResource()
		if err := decodeResource(key.resourcePart, resource.Resource(), resource.SetSchemaUrl); err != nil {
			return scope, err
		}
		index.resources[key.resourcePart] = resource
	}
	scope = index.appendScope(resource)
	index.scopes[key] = scope
	return scope, decodeScope(key.scopePart, scope.Scope(), scope.SetSchemaUrl)
}
