package query

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"
)

type spec struct {
	Paths map[string]struct {
		Get struct {
			Parameters []specParameter
			Responses  map[string]struct {
				Content map[string]struct{ Schema specSchema }
			}
		}
	}
	Components struct {
		Parameters map[string]specParameter
		Schemas    map[string]specSchema
	}
}

type specParameter struct {
	Ref      string `yaml:"$ref"`
	Name, In string
	Required bool
	Schema   specSchema
}

type specSchema struct {
	Ref        string `yaml:"$ref"`
	Type       yaml.Node
	Enum       []string
	Required   []string
	Properties map[string]specSchema
	Items      *specSchema
}

var parseSpec = sync.OnceValues(func() (s *spec, err error) { return s, yaml.Unmarshal(openAPISpec, &s) })

func loadSpec(t *testing.T) *spec {
	s, err := parseSpec()
	require.NoError(t, err)
	return s
}

func (s *spec) resolveQueryParameters(route string) (parameters []specParameter) {
	for _, p := range s.Paths[route].Get.Parameters {
		if p.Ref != "" {
			p = s.Components.Parameters[path.Base(p.Ref)]
		}
		if p.In != "path" {
			parameters = append(parameters, p)
		}
	}
	return parameters
}

// validateResponse validates r against the route's response schema and rejects undeclared fields.
func (s *spec) validateResponse(route string, r httpResponse) error {
	if strings.HasPrefix(route, "traces/") {
		route = "traces/{id}"
	}
	schema := s.Components.Schemas["Error"]
	if r.status == http.StatusOK {
		schema = s.Paths["/api/v1/"+route].Get.Responses["200"].Content["application/json"].Schema
	}
	decoder := json.NewDecoder(bytes.NewReader(r.body))
	decoder.UseNumber()
	var body any
	if err := decoder.Decode(&body); err != nil {
		return err
	}
	return s.validateValue("response", body, schema)
}

func (s *spec) validateValue(location string, value any, schema specSchema) error {
	if schema.Ref != "" {
		schema = s.Components.Schemas[path.Base(schema.Ref)]
	}
	var errs []error
	types := []string{"null"}
	switch v := value.(type) {
	case bool:
		types = []string{"boolean"}
	case json.Number:
		if types = []string{"number"}; !strings.ContainsAny(string(v), ".e") {
			types = append(types, "integer")
		}
	case string:
		if types = []string{"string"}; schema.Enum != nil && !slices.Contains(schema.Enum, v) {
			return fmt.Errorf("%s: %q is not in the enum", location, v)
		}
	case []any:
		types = []string{"array"}
		for i := 0; i < len(v) && schema.Items != nil; i++ {
			errs = append(errs, s.validateValue(location, v[i], *schema.Items))
		}
	case map[string]any:
		types = []string{"object"}
		for _, name := range schema.Required {
			if _, ok := v[name]; !ok {
				return fmt.Errorf("%s: required field %s is missing", location, name)
			}
		}
		for name, field := range v {
			if schema.Properties != nil {
				errs = append(errs, s.validateValue(name, field, schema.Properties[name]))
			}
		}
	}
	if !slices.ContainsFunc(append([]*yaml.Node{&schema.Type}, schema.Type.Content...), func(n *yaml.Node) bool { return slices.Contains(types, n.Value) }) {
		return fmt.Errorf("openapi.yaml does not declare %s with type %s", location, types[0])
	}
	return errors.Join(errs...)
}

func TestOpenAPISpecMatchesRoutes(t *testing.T) {
	s := loadSpec(t)
	require.ElementsMatch(t, append(slices.Collect(maps.Keys(routes)), "/api/v1/openapi.yaml"), slices.Collect(maps.Keys(s.Paths)))
	for name, route := range routes {
		parseQuery := func(query string) *requestParams {
			request := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/?"+query, nil)
			request.SetPathValue("id", formatTraceID(newTraceID(1)))
			p := newRequestParams(request, createDefaultConfig().(*Config))
			route(p)
			return p
		}
		var names []string
		required := ""
		for _, p := range s.resolveQueryParameters(name) {
			if names = append(names, p.Name); p.Required {
				assert.ErrorContains(t, parseQuery("").validate(), p.Name+": required", name)
				required = p.Name + "=x&"
			}
		}
		assert.NoError(t, parseQuery(required).validate(), name)
		assert.ElementsMatch(t, parseQuery("").knownNames, names, name)

		for _, p := range s.resolveQueryParameters(name) {
			if p.Schema.Items != nil {
				p.Schema = *p.Schema.Items
			}
			if choices := p.Schema.Enum; choices != nil {
				assert.EqualError(t, parseQuery(required+p.Name+"=x").validate(),
					fmt.Sprintf(`%s: "x" is not one of %s`, p.Name, strings.Join(slices.Sorted(slices.Values(choices)), ", ")))
			}
		}
	}
	for name, model := range map[string]reflect.Type{
		"TraceSummary": reflect.TypeFor[traceItem](), "Log": reflect.TypeFor[logItem](), "Metric": reflect.TypeFor[metricItem](),
	} {
		assert.Len(t, s.Components.Schemas[name].Properties, model.NumField(), name)
	}
}
