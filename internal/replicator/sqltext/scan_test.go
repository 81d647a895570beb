package sqltext

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSplitIgnoresSeparatorsInQuotesCommentsAndParentheses(t *testing.T) {
	assert.Equal(t, []string{"a ';\\'' `;` \";\"", "-- it's;\nb(;) /* ; */"}, Split("a ';\\'' `;` \";\";; -- it's;\nb(;) /* ; */; -- end", ";"))
}

func FuzzSyntax(f *testing.F) {
	f.Add("Map(LowCardinality(String), Tuple(`a, b` Nullable(Enum8('),' = 1)), c Array(Decimal(9, 2))))")
	f.Add("a; '\xff; /*")
	f.Fuzz(func(t *testing.T, text string) {
		require.Len(t, MaskNested(text), len(text))
		for _, part := range Split(text, ";") {
			require.Contains(t, text, part)
		}
		require.True(t, strings.HasPrefix(ParseType(text).Text, ParseType(text).Name))
	})
}
