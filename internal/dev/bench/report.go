package main

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/typehouse/typehouse/internal/testutil/otlptest"
)

// A result contains one variant's measurements. A zero field was not measured.
type result struct {
	// collectorCPU and serverCPU are in microseconds per item.
	collectorCPU, serverCPU float64
	// itemsPerSecond is measured from the first request until the last row is stored.
	itemsPerSecond float64
	// peakMemoryMiB is the collector's peak resident set size.
	peakMemoryMiB    float64
	diskBytesPerItem float64
}

func newResult(before, after resourceUsage, itemCount int, elapsed time.Duration) result {
	n := float64(itemCount)
	return result{
		collectorCPU:   (after.collectorCPUSeconds - before.collectorCPUSeconds) * 1e6 / n,
		serverCPU:      (after.serverCPUSeconds - before.serverCPUSeconds) * 1e6 / n,
		itemsPerSecond: n / elapsed.Seconds(),
		peakMemoryMiB:  float64(after.peakMemoryBytes) / (1 << 20),
	}
}

// A measurement is one row of a report.
type measurement struct {
	name     string
	decimals int
	getValue func(result) float64
	// higherIsBetter inverts the ratio, so that a ratio above 1 always favors Typehouse.
	higherIsBetter bool
	// targetRatios are the minimum ratios in a reference scenario. See selectTargetRatio.
	// It is nil for a measurement that is a component of another.
	targetRatios map[otlptest.Signal]float64
}

func newTargetRatios(traces, metrics, logs float64) map[otlptest.Signal]float64 {
	return map[otlptest.Signal]float64{otlptest.Traces: traces, otlptest.Metrics: metrics, otlptest.Logs: logs}
}

var (
	collectorCPU        = measurement{"collector CPU, µs per item", 2, func(r result) float64 { return r.collectorCPU }, false, nil}
	serverCPU           = measurement{"server CPU, µs per item", 2, func(r result) float64 { return r.serverCPU }, false, nil}
	totalCPUMeasurement = measurement{"CPU, µs per item", 2, func(r result) float64 { return r.collectorCPU + r.serverCPU }, false, newTargetRatios(3.5, 7, 3)}
	// targetedMeasurements are the measurements that have target ratios.
	targetedMeasurements = []measurement{
		totalCPUMeasurement,
		{"items per second", 0, func(r result) float64 { return r.itemsPerSecond }, true, newTargetRatios(1, 1, 1)},
		{"peak collector memory, MiB", 0, func(r result) float64 { return r.peakMemoryMiB }, false, newTargetRatios(3, 5, 1)},
		{"disk, bytes per item", 2, func(r result) float64 { return r.diskBytesPerItem }, false, newTargetRatios(1, 1, 1)},
	}
)

type comparison struct {
	scenario  scenario
	itemCount int
	// results has one element for each run.
	results map[*variant][]result
}

// listSamples returns the values of m in the runs of v that measured it.
func (c comparison) listSamples(m measurement, v *variant) samples {
	return slices.DeleteFunc(collectSamples(c.results[v], m.getValue), func(value float64) bool { return value == 0 })
}

// computeMedian returns 0 if no run of v measured m.
func (c comparison) computeMedian(m measurement, v *variant) float64 {
	if values := c.listSamples(m, v); len(values) > 0 {
		return values.median()
	}
	return 0
}

const missingValue = "-"

func (c comparison) formatValue(m measurement, variant *variant) string {
	switch values := c.listSamples(m, variant); len(values) {
	case 0:
		return missingValue
	case 1:
		return strconv.FormatFloat(values[0], 'f', m.decimals, 64)
	default:
		return values.formatSummary(m.decimals)
	}
}

// selectTargetRatio returns the minimum ratio of m. A reference scenario has equal batch sizes,
// large requests, durable queues, and series that have many points.
func (s scenario) selectTargetRatio(m measurement) float64 {
	isCPU, isMetrics := m.name == totalCPUMeasurement.name, s.signal == otlptest.Metrics
	switch {
	case s.useDefaults || s.hasSmallRequests() || s.queue != "disk" || s.podLifetime > 0:
		return 1
	case isCPU && isMetrics && s.uniqueValues:
		return 1.25
	case isCPU && isMetrics && s.seriesCount > defaultSeriesCount:
		return 2.5
	case s.uniqueValues || s.seriesCount > defaultSeriesCount:
		return 1
	case isCPU && isMetrics && s.file != "":
		return 5
	}
	return m.targetRatios[s.signal]
}

// formatRatio returns the ratio between Typehouse and contrib, and the target with its status.
func (c comparison) formatRatio(m measurement) (ratio, targetStatus string) {
	var target float64
	if m.targetRatios != nil {
		target = c.scenario.selectTargetRatio(m)
		targetStatus = fmt.Sprintf("%g×", target)
	}
	typehouseValue, contribValue := c.computeMedian(m, typehouse), c.computeMedian(m, contrib)
	if typehouseValue == 0 || contribValue == 0 {
		return missingValue, targetStatus
	}
	ratioValue := contribValue / typehouseValue
	if m.higherIsBetter {
		ratioValue = typehouseValue / contribValue
	}
	if m.targetRatios != nil {
		targetStatus += " " + formatTargetStatus(ratioValue >= target)
	}
	return fmt.Sprintf("%.2f×", ratioValue), targetStatus
}

func (c comparison) printTable(out io.Writer) {
	fmt.Fprintf(out, "\n%s: %d items\n\n", c.scenario, c.itemCount)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "\ttypehouse\tcontrib\tfloor\tratio\ttarget")
	for _, m := range append([]measurement{collectorCPU, serverCPU}, targetedMeasurements...) {
		ratio, targetStatus := c.formatRatio(m)
		fmt.Fprintln(table, strings.Join([]string{m.name, c.formatValue(m, typehouse), c.formatValue(m, contrib), c.formatValue(m, nopBaseline), ratio, targetStatus}, "\t"))
	}
	_ = table.Flush()
	c.printSchemaVariants(out)
}

// maxAdoptedCPUShare is the target for the CPU time of typehouseAdopted divided by contrib's.
const maxAdoptedCPUShare = 0.5

// printSchemaVariants prints a line for each measured variant that printTable has no column for.
func (c comparison) printSchemaVariants(out io.Writer) {
	for _, v := range allVariants {
		if c.results[v] == nil || v.base == nil {
			continue
		}
		fmt.Fprintf(out, "\n%s:\n", v.name)
		for _, m := range append([]measurement{collectorCPU, serverCPU}, targetedMeasurements...) {
			fmt.Fprintf(out, "  %s: %s\n", m.name, c.formatValue(m, v))
		}
		if c.results[contrib] != nil && v == typehouseAdopted {
			share := c.computeMedian(totalCPUMeasurement, v) / c.computeMedian(totalCPUMeasurement, contrib)
			fmt.Fprintf(out, "  share of contrib's CPU: %.2f (at most %g: %s)\n", share, maxAdoptedCPUShare, formatTargetStatus(share <= maxAdoptedCPUShare))
		}
	}
}

func printMarkdownRow(out io.Writer, cells []string) {
	fmt.Fprintf(out, "| %s |\n", strings.Join(cells, " | "))
}

func printTableHeader(title string, columns ...string) {
	fmt.Printf("\n%s\n\n", title)
	printMarkdownRow(os.Stdout, columns)
	for range columns {
		fmt.Print("|---")
	}
	fmt.Println("|")
}

func formatTargetStatus(met bool) string {
	if met {
		return "met"
	}
	return "MISSED"
}

func printGridHeader(out io.Writer) {
	fmt.Fprint(out, "Each cell is Typehouse / contrib, then the ratio and its target.\n\n")
	cells := []string{"scenario", "items", "floor CPU, µs per item"}
	for _, m := range targetedMeasurements {
		cells = append(cells, m.name)
	}
	printMarkdownRow(out, cells)
	fmt.Fprintln(out, strings.Repeat("|---", len(cells))+"|")
}

func (c comparison) printGridRow(out io.Writer) {
	cells := []string{c.scenario.String(), strconv.Itoa(c.itemCount), c.formatValue(collectorCPU, nopBaseline)}
	for _, m := range targetedMeasurements {
		ratio, targetStatus := c.formatRatio(m)
		cells = append(cells, fmt.Sprintf("%s / %s: %s (%s)", c.formatValue(m, typehouse), c.formatValue(m, contrib), ratio, targetStatus))
	}
	printMarkdownRow(out, cells)
}
