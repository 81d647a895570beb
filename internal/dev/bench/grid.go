package main

import (
	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// A gridParameter is a scenario parameter with two levels. Setting the flag flagName fixes its value.
type gridParameter struct {
	flagName              string
	setBase, setAlternate func(*scenario)
	// applies is nil if the parameter applies to every scenario.
	applies func(scenario) bool
}

var gridParameters = []gridParameter{
	{
		"unique", func(s *scenario) { s.uniqueValues = false }, func(s *scenario) { s.uniqueValues = true },
		func(s scenario) bool { return s.file == "" },
	},
	{
		"series", func(s *scenario) { s.seriesCount = defaultSeriesCount }, func(s *scenario) { s.seriesCount = 1_000_000 },
		// With unique values every point is already a new series.
		func(s scenario) bool { return s.file == "" && s.signal == otlptest.Metrics && !s.uniqueValues },
	},
	{"defaults", func(s *scenario) { s.useDefaults = false }, func(s *scenario) { s.useDefaults = true }, nil},
	{"request", func(s *scenario) { s.requestSize = 8000 }, func(s *scenario) { s.requestSize = 10 }, nil},
	{
		"queue", func(s *scenario) { s.queue = "memory" }, func(s *scenario) { s.queue = "disk" },
		// With -defaults each exporter uses its default queue, so both values would run the same config.
		func(s scenario) bool { return !s.useDefaults },
	},
	{"transport", func(s *scenario) { s.transport = "http" }, func(s *scenario) { s.transport = "grpc" }, nil},
}

// expandGrid returns the Cartesian product of scenarios and both levels of each parameter that is not in fixedFlags.
func expandGrid(scenarios []scenario, fixedFlags map[string]bool) []scenario {
	for _, parameter := range gridParameters {
		var expanded []scenario
		for _, s := range scenarios {
			if fixedFlags[parameter.flagName] || parameter.applies != nil && !parameter.applies(s) {
				expanded = append(expanded, s)
				continue
			}
			base, alternate := s, s
			parameter.setBase(&base)
			parameter.setAlternate(&alternate)
			expanded = append(expanded, base, alternate)
		}
		scenarios = expanded
	}
	return scenarios
}

// expandOneAtATime returns each scenario with all parameters at their base level, followed by one
// scenario per parameter with only that parameter at its alternate level.
func expandOneAtATime(scenarios []scenario, fixedFlags map[string]bool) (expanded []scenario) {
	for _, base := range scenarios {
		base = expandGrid([]scenario{base}, fixedFlags)[0]
		expanded = append(expanded, base)
		for _, parameter := range gridParameters {
			if !fixedFlags[parameter.flagName] && (parameter.applies == nil || parameter.applies(base)) {
				varied := base
				parameter.setAlternate(&varied)
				expanded = append(expanded, varied)
			}
		}
	}
	return expanded
}
