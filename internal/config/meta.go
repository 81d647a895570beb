package config

import (
	"regexp"
	"strings"
)

// RecordMetaConfig selects the series, spans and log records that the meta tables describe. Its
// patterns match whole names, and * matches any sequence of characters.
type RecordMetaConfig struct {
	// Enabled defaults to true.
	Enabled        bool     `mapstructure:"enabled"`
	ExcludeScopes  []string `mapstructure:"exclude_scopes"`
	ExcludeMetrics []string `mapstructure:"exclude_metrics"`
}

// Compile returns a function that reports whether a metric is recorded.
func (c RecordMetaConfig) Compile() func(scope, metric string) bool {
	scopes, metrics := compilePatterns(c.ExcludeScopes), compilePatterns(c.ExcludeMetrics)
	return func(scope, metric string) bool { return c.Enabled && !scopes(scope) && !metrics(metric) }
}

// CompileScopes returns a function that reports whether the spans and log records of a scope are recorded.
// It returns nil if none are.
func (c RecordMetaConfig) CompileScopes() func(scope string) bool {
	if !c.Enabled {
		return nil
	}
	isExcluded := compilePatterns(c.ExcludeScopes)
	return func(scope string) bool { return !isExcluded(scope) }
}

func compilePatterns(patterns []string) func(string) bool {
	if len(patterns) == 0 {
		return func(string) bool { return false }
	}
	return regexp.MustCompile(FormatPatterns(patterns)).MatchString
}

// FormatPatterns returns an RE2 expression that matches what any pattern of a RecordMetaConfig does.
func FormatPatterns(patterns []string) string {
	alternatives := make([]string, len(patterns))
	for i, pattern := range patterns {
		alternatives[i] = strings.ReplaceAll(regexp.QuoteMeta(strings.ToValidUTF8(pattern, "\ufffd")), `\*`, ".*")
	}
	return `(?s)^(?:` + strings.Join(alternatives, "|") + `)$`
}
