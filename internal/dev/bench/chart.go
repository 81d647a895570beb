package main

import (
	"fmt"
	"html"
	"strings"
)

// renderChart returns an SVG with two bars per scenario, each split into collector and server CPU.
func renderChart(comparisons []comparison) string {
	const (
		width, leftMargin, maxBarWidth  = 760, 100, 520.0
		topMargin, rowHeight, barHeight = 44, 66, 17
	)
	var maxCPU float64
	for _, c := range comparisons {
		for v := range c.results {
			maxCPU = max(maxCPU, c.computeMedian(totalCPUMeasurement, v))
		}
	}
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="12" y="22" font-size="15">CPU microseconds per item: collector (dark) and server (light). Shorter is better.</text>
`, width, topMargin+rowHeight*len(comparisons))
	colors := map[*variant]string{typehouse: "#0b6e99", contrib: "#777777"}
	for i, c := range comparisons {
		y := topMargin + i*rowHeight
		fmt.Fprintf(&svg, "<text x=\"12\" y=\"%d\" font-weight=\"bold\">%s: %s</text>\n", y+8, c.scenario.signal, html.EscapeString(c.scenario.describeData()))
		for j, v := range []*variant{typehouse, contrib} {
			cpu, y := c.computeMedian(totalCPUMeasurement, v), y+15+j*(barHeight+2)
			barWidth, label := maxBarWidth*cpu/maxCPU, fmt.Sprintf("%.1f", cpu)
			if ratio, _ := c.formatRatio(totalCPUMeasurement); v == typehouse && ratio != missingValue {
				label += " (" + ratio + " less)"
			}
			fmt.Fprintf(&svg, `<text x="12" y="%[1]d">%[2]s</text>
<rect x="%[3]d" y="%[4]d" width="%.1[5]f" height="%[6]d" fill="%[7]s" opacity="0.45"/>
<rect x="%[3]d" y="%[4]d" width="%.1[8]f" height="%[6]d" fill="%[7]s"/>
<text x="%.1[9]f" y="%[1]d">%[10]s</text>
`, y+13, v.name, leftMargin, y, barWidth, barHeight, colors[v], maxBarWidth*c.computeMedian(collectorCPU, v)/maxCPU, leftMargin+barWidth+6, label)
		}
	}
	return svg.String() + "</svg>\n"
}
