package otlptest

import (
	"bytes"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"math/bits"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// excludedFields lists the pdata fields and variants that no span, data point or log record uses.
var excludedFields = []string{
	// Indexes into the string table of profiles.
	"KeyValue.KeyStrindex", "AnyValue_StringValueStrindex",
	// The receiver migrates these to the fields that replaced them.
	"ResourceSpans.DeprecatedScopeSpans", "ResourceMetrics.DeprecatedScopeMetrics", "ResourceLogs.DeprecatedScopeLogs",
}

// coverage records the types, fields and values found by a traversal of pdata's underlying structs.
type coverage struct {
	types map[string]bool
	// unset holds the fields that were zero in some message.
	unset map[string]bool
	set   map[string]bool
	// values counts the occurrences of each string and number, excluding enums.
	values map[string]int
}

func measureCoverage(data ...any) coverage {
	c := coverage{map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]int{}}
	for _, d := range data {
		c.walk(reflect.ValueOf(d).FieldByName("orig"))
	}
	return c
}

func (c coverage) walk(v reflect.Value) {
	switch kind := v.Kind(); {
	case kind == reflect.Pointer || kind == reflect.Interface:
		if !v.IsNil() {
			c.walk(v.Elem())
		}
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		for i := range v.Len() {
			c.walk(v.Index(i))
		}
	case kind == reflect.Struct:
		c.types[v.Type().Name()] = true
		for i := range v.NumField() {
			name, value := v.Type().Field(i).Name, v.Field(i)
			path := v.Type().Name() + "." + name
			c.unset[path] = c.unset[path] || value.IsZero()
			c.set[path] = c.set[path] || !value.IsZero()
			if name != "metadata" { // the presence bits of optional fields
				c.walk(value)
			} else if bits.OnesCount64(value.Index(0).Uint()) < 3 {
				c.unset[path] = true
			}
		}
	case kind == reflect.Bool, v.IsZero(), kind == reflect.Int32 && v.Type().Name() != "int32":
	default:
		c.values[fmt.Sprint(v)]++
	}
}

// findMissingVariants reads pdata's source, since reflection cannot list the variants of a oneof:
// they are the types named Message_Variant.
func (c coverage) findMissingVariants(t *testing.T) []string {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "list", "-f", "{{.Dir}}", "go.opentelemetry.io/collector/pdata/internal").Output()
	require.NoError(t, err)
	paths, err := filepath.Glob(filepath.Join(string(bytes.TrimSpace(dir)), "generated_proto_*.go"))
	require.NoError(t, err)
	var missing []string
	for _, path := range paths {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		require.NoError(t, err)
		for n := range ast.Preorder(file) {
			if spec, ok := n.(*ast.TypeSpec); ok {
				message, _, isVariant := strings.Cut(spec.Name.Name, "_")
				if isVariant && c.types[message] && !c.types[spec.Name.Name] {
					missing = append(missing, spec.Name.Name)
				}
			}
		}
	}
	return missing
}

func TestFullDataSetsEveryFieldOfPdata(t *testing.T) {
	c := measureCoverage(FullTraces(), FullMetrics(), FullLogs())
	missing := c.findMissingVariants(t)
	for path, unset := range c.unset {
		if unset {
			missing = append(missing, path)
		}
	}
	assert.ElementsMatch(t, excludedFields, missing, "pdata's fields changed: fill, store and read the new ones")
}

func TestFullDataRepeatsNoValue(t *testing.T) {
	for _, data := range []any{FullTraces(), FullMetrics(), FullLogs()} {
		for value, count := range measureCoverage(data).values {
			require.Equal(t, 1, count, "%T has %s", data, value)
		}
	}
}

func TestRandomDataHasEveryFieldBothSetAndUnset(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	var data []any
	for range 100 {
		data = append(data, RandomTraces(r), RandomMetrics(r), RandomLogs(r))
	}
	c := measureCoverage(data...)
	for path, set := range c.set {
		assert.Equal(t, !slices.Contains(excludedFields, path), set, path)
	}
	for _, path := range []string{
		"Span.TraceId", "Span.EndTimeUnixNano", "KeyValue.Key", "AnyValue.Value", "NumberDataPoint.Value",
		"Exemplar.Value", "HistogramDataPoint.metadata", "LogRecord.TimeUnixNano", "ScopeSpans.Spans",
	} {
		assert.True(t, c.unset[path], path)
	}
}

func TestRandomDataIsDeterministic(t *testing.T) {
	generate := func(seed uint64) Request { return MetricsRequest(RandomMetrics(rand.New(rand.NewPCG(seed, 0)))) }
	first := generate(1)
	assert.Equal(t, first, generate(1))
	assert.NotEqual(t, first, generate(2))
}
