package metricjson

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// tagContainers name the objects whose fields become attributes without a prefix.
var tagContainers = []string{"tags", "labels", "attributes", "dimensions"}

// flattenAttributes replaces each object in attributes with its fields, because a tag filter
// matches only top-level attributes.
func flattenAttributes(attributes pcommon.Map) *messageError {
	objects := map[string]pcommon.Map{}
	var names []string
	attributes.RemoveIf(func(name string, value pcommon.Value) bool {
		if value.Type() != pcommon.ValueTypeMap {
			return false
		}
		objects[name], names = pcommon.NewMap(), append(names, name)
		value.Map().MoveTo(objects[name])
		return true
	})
	// Sorting makes the result of a name collision independent of the field order.
	slices.Sort(names)
	for _, name := range names {
		isContainer := slices.Contains(tagContainers, strings.ToLower(name))
		for key, value := range objects[name].All() {
			if _, exists := attributes.Get(key); exists || !isContainer {
				key = name + "." + key
			}
			if f := putFlattened(attributes, key, value); f != nil {
				return f
			}
		}
	}
	return nil
}

// putFlattened adds value to attributes as key, or each field of an object as key.field. It omits a null.
func putFlattened(attributes pcommon.Map, key string, value pcommon.Value) *messageError {
	_, exists := attributes.Get(key)
	switch {
	case len(key) > maxKeyLength:
		return tooLarge.errorf("the attribute name %.40q has more than %d bytes", key, maxKeyLength)
	case value.Type() == pcommon.ValueTypeEmpty:
	case value.Type() == pcommon.ValueTypeMap:
		for name, field := range value.Map().All() {
			if f := putFlattened(attributes, key+"."+name, field); f != nil {
				return f
			}
		}
	case exists:
		return badShape.errorf("%.40q is given twice", key)
	case attributes.Len() >= maxFields:
		return tooLarge.errorf("a message has more than %d attributes", maxFields)
	default:
		value.CopyTo(attributes.PutEmpty(key))
	}
	return nil
}
