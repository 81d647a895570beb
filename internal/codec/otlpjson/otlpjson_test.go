package otlpjson

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

func TestAgreesWithPdata(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	var (
		e           Encoder
		marshaler   xpdata.JSONMarshaler
		unmarshaler xpdata.JSONUnmarshaler
	)
	for range 20_000 {
		v := pcommon.NewValueEmpty()
		otlptest.RandomValue(r, v)
		require.Equal(t, v.AsString(), string(e.AppendText(nil, v)))

		encoded := e.AppendValue(nil, v)
		read, err := unmarshaler.UnmarshalValue(encoded)
		require.NoError(t, err, "%s", encoded)
		expected, err := marshaler.MarshalValue(v)
		require.NoError(t, err)
		actual, err := marshaler.MarshalValue(read)
		require.NoError(t, err)
		require.Equal(t, string(expected), string(actual))

		reparsed := pcommon.NewValueEmpty()
		require.NoError(t, ParseValue(encoded, reparsed))
		require.Equal(t, string(encoded), string(e.AppendValue(nil, reparsed)))
	}
}

func TestExceedsMaxDepth(t *testing.T) {
	root := pcommon.NewValueEmpty()
	leaf := root
	for range MaxDepth {
		leaf = leaf.SetEmptySlice().AppendEmpty()
	}
	assert.False(t, ExceedsMaxDepth(root))
	leaf.SetEmptyMap()
	assert.True(t, ExceedsMaxDepth(root))
}

// Any value that parses must survive a round trip through AppendValue.
func FuzzParse(f *testing.F) {
	f.Add([]byte(`{"kvlistValue":{"values":[{"key":"a","value":{"doubleValue":"NaN","nanBits":"7ff8000000000001"}}]}}`))
	f.Add([]byte(`[{"key":"a","value":{"arrayValue":{"values":[{"bytesValue":"AP8="},{}]}},"text":"x"}]`))
	f.Add([]byte(`[{"schemaUrl":"u","type":"t","idKeys":["a"],"descriptionKeys":[]}]`))
	f.Fuzz(func(t *testing.T, data []byte) {
		_ = ParseAttributes(data, pcommon.NewMap())
		_ = ParseEntityRefs(data, entity.ResourceEntityRefs(pcommon.NewResource()))
		first, second := pcommon.NewValueEmpty(), pcommon.NewValueEmpty()
		if ParseValue(data, first) != nil {
			return
		}
		var e Encoder
		written := e.AppendValue(nil, first)
		require.NoError(t, ParseValue(written, second))
		require.Equal(t, written, e.AppendValue(nil, second))
	})
}
