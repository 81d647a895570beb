package main

import (
	"fmt"
	"slices"
)

// samples holds one measurement per run. Its methods require at least one.
type samples []float64

func collectSamples(results []result, getValue func(result) float64) samples {
	values := make(samples, len(results))
	for i, r := range results {
		values[i] = getValue(r)
	}
	return values
}

// median is the mean of the two middle values if the count is even.
func (s samples) median() float64 {
	sorted := slices.Sorted(slices.Values(s))
	return (sorted[(len(s)-1)/2] + sorted[len(s)/2]) / 2
}

// formatSummary returns "median (min–max)".
func (s samples) formatSummary(decimals int) string {
	return fmt.Sprintf("%.*f (%.*f–%.*f)", decimals, s.median(), decimals, slices.Min(s), decimals, slices.Max(s))
}
