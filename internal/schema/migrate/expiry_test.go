package migrate

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestParseTTLRules(t *testing.T) {
	for definition, expected := range map[string][]string{
		"MergeTree ORDER BY a SETTINGS index_granularity = 8192":                   nil,
		"ReplicatedMergeTree('/a TTL b', 'r') ORDER BY (a, b) TTL f(a, [1, 2])":    {"f(a, [1, 2])"},
		`MergeTree ORDER BY a TTL a TO VOLUME 'x\', (', b SETTINGS c = 1, d = ' '`: {`a TO VOLUME 'x\', ('`, "b"},
		"MergeTree ORDER BY a TTL `a, SETTINGS b` + 1 SETTINGS c = 1":              {"`a, SETTINGS b` + 1"},
	} {
		assert.Equal(t, expected, parseTTLRules(definition), definition)
	}
}

func FuzzParseTTLRules(f *testing.F) {
	f.Add("MergeTree ORDER BY (a, b) TTL a TO VOLUME 'x', f(b, 1) SETTINGS c = 1")
	f.Add(" TTL ")
	f.Fuzz(func(t *testing.T, definition string) {
		for _, rule := range parseTTLRules(definition) {
			assert.True(t, strings.Contains(definition, rule), rule)
		}
	})
}
