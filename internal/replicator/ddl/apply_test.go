package ddl

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/typehouse/typehouse/internal/replicator/db"
)

func TestLossyConversionIsCommentedOutWithAWarning(t *testing.T) {
	for types, isLossy := range map[[2]string]bool{
		{"Float64", "Int64"}: true, {"Int64", "Float64"}: true, {"Int8", "UInt64"}: true, {"UInt8", "Int8"}: true, {"Nullable(Int8)", "Int16"}: true,
		{"String", "Date"}: true, {"DateTime64(9)", "DateTime64(3)"}: true, {"Array(Int16)", "Array(Int8)"}: true,
		{"UInt8", "Int16"}: false, {"Int32", "Float64"}: false, {"String", "LowCardinality(String)"}: false, {"Array(Int8)", "Array(Nullable(Int16))"}: false,
	} {
		err := compareTables(&db.Table{Columns: []db.Column{{Name: "n", Type: types[0]}}}, &db.Table{Columns: []db.Column{{Name: "n", Type: types[1]}}})
		require.Error(t, err)
		assert.Equal(t, isLossy, strings.Contains(err.Error(), "can lose data; to keep the data, declare "+types[0]), err)
		assert.Equal(t, isLossy, strings.Contains(err.Error(), "-- ALTER TABLE"), err)
	}
}
